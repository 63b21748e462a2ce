"""Filling in the stock phrases, and wording values for them."""

import re

from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.bounds import bound_in_words
from lineage.nodes.forms.groups import head_of, items_in
from lineage.nodes.forms.slot import example_of, in_language
from lineage.nodes.item_wording import show_items
from lineage.nodes.labels import label_of
from lineage.nodes.phrases import AFTER_VOWEL, PARTICLES, PHRASES, PLACEHOLDER
from lineage.nodes.values import ANY, Value, place_name, show
from lineage.nodes.values.display import currency_name

_EXAMPLES = {
    "int": ("3", "3"),
    "number": ("2.5", "2.5"),
    "money": ("$500", "50만원"),
    "duration": ("3 days", "3일"),
    "date": ("March 14", "3월 14일"),
    "time": ("3:30 pm", "오후 3시 30분"),
    "datetime": ("tomorrow at 3:30 pm", "내일 오후 3시 30분"),
    "name": ("Alex Kim", "홍길동"),
    "address": ("12 Oak Street, Springfield", "서울시 중구 세종대로 110"),
    "email": ("name@example.com", "name@example.com"),
    "phone": ("202-555-0143", "010-1234-5678"),
    "place": ("Lisbon", "리스본"),
    "bool": ("yes", "예"),
}
_RIEUL = 8


def sentence(key: str, language: str, form: Form | None = None, /, **fields: str) -> str:
    """The phrase of that name, filled in. Give the form, whose own wording comes first."""
    text = _filled(key, language, form, fields)
    # A label that opens a sentence takes a capital, but a user's address or code stays as it was given.
    opens = _template(key, language, form).startswith("{label")
    return text[:1].upper() + text[1:] if opens else text


def _template(key: str, language: str, form: Form | None) -> str:
    own = in_language(form.phrases.get(key, {}), language) if form else None
    return own or PHRASES[key][language == "ko"]


def _filled(key: str, language: str, form: Form | None, fields: dict[str, str]) -> str:
    template = _template(key, language, form)
    return PLACEHOLDER.sub(lambda match: with_particle(fields[match[1]], PARTICLES.get(match[2])), template)


def with_particle(word: str, particle: str | None) -> str:
    """The word with the form of a Korean particle that its last sound takes."""
    if not particle:
        return word
    last = re.sub(r"\s*\([^)]*\)\W*$|\W+$", "", word)[-1:]
    last = "영일이삼사오육칠팔구"[int(last)] if last.isdecimal() else last
    if not "가" <= last <= "힣":
        # Spelling does not tell how a foreign word ends when spoken.
        return f"{word}(으)로" if particle == "으로" else f"{word}{particle}({AFTER_VOWEL[particle]})"
    final = (ord(last) - ord("가")) % 28
    return word + (
        AFTER_VOWEL[particle] if not final or (final == _RIEUL and particle == "으로") else particle
    )


def describe(value: Value, language: str, slot: Slot | None = None) -> str:
    """A value as a reply words it. Given its slot, choices and places are named in the language too."""
    if slot is None or value is ANY:
        return show(value, language)
    if items := items_in(value):
        return show_items(slot, items, language, describe)
    if isinstance(value, list) and value:
        return ", ".join(describe(item, language, slot) for item in value if not isinstance(item, dict))
    if isinstance(value, str) and slot.type == "choice":
        return slot.choice_label(value, language)
    if isinstance(value, str) and slot.type == "place":
        return place_name(value, language)
    return show(value, language)


def either(options: list[str], language: str) -> str:
    if language == "ko" or len(options) < 2:
        return ", ".join(options)
    return f"{', '.join(options[:-1])} or {options[-1]}"


def together(parts: list[str], language: str) -> str:
    if language != "en" or len(parts) < 2:
        return ", ".join(parts)
    return f"{', '.join(parts[:-1])}{',' if ',' in parts[-2] else ''} and {parts[-1]}"


def is_count(slot: Slot, language: str) -> bool:
    """Whether the label is what a number counts, as "guests" is."""
    return slot.type == "int" and bool(re.fullmatch(r"\w+[^su]s|children|people", slot.label(language)))


def fact(slot: Slot, value: Value, language: str, form: Form | None = None, *, brief: bool = False) -> str:
    """A value with what it is for. If `brief`, a value that tells that by itself stands alone."""
    shown, label = describe(value, language, slot), label_of(slot, language, form)
    if value is ANY or value == []:
        key = "fact"
    elif slot.slots or (brief and form and _speaks_for_itself(slot, value, form)):
        return shown
    elif slot.type == "bool":
        key = "fact_bool"
    else:
        key = "fact_count" if is_count(slot, language) and value != 1 else "fact"
    return _filled(key, language, form, {"value": shown, "label": label})


def _speaks_for_itself(slot: Slot, value: Value, form: Form) -> bool:
    rivals = [each for each in form.slots.values() if each.type == slot.type and each.name != slot.name]
    if slot.type != "choice":
        return slot.type not in ("text", "bool", "int", "number") and not rivals
    keys = map(str, value if isinstance(value, list) else [value])
    shared = {
        "yes",
        "no",
        "true",
        "false",
        "none",
        "other",
        *(key for each in rivals for key in each.choices),
    }
    return all(key[:1].isalpha() and key not in shared and key.lower() not in shared for key in keys)


def reason(problem: str, words: str, slot: Slot, language: str, form: Form | None = None) -> str:
    """Why the words are no value for the slot."""
    unbounded = problem == "too_large" and slot.max is None
    return sentence(
        "type" if problem not in PHRASES or unbounded else problem,
        language,
        form,
        words=f'"{words if len(words) < 60 else words[:57] + "..."}"',
        label=label_of(slot, language, form),
        least=bound_in_words(slot.earliest, language) or show(slot.min or 0, language),
        most=bound_in_words(slot.latest, language) or show(slot.max or 0, language),
        currency=currency_name(slot.currency, language),
    )


def help_for(slot: Slot, language: str, form: Form | None = None, most: int = 20) -> str:
    """The slot's choices, or an example of an answer."""
    slot = head_of(slot) if slot.slots and not slot.examples else slot
    if slot.choices:
        options = [slot.choice_label(key, language) for key in list(slot.choices)[:most]]
        return sentence("choices", language, form, options=either(options, language))
    example = example_of(slot, language) or _EXAMPLES.get(slot.type, ("", ""))[language == "ko"]
    if slot.type in ("int", "number") and not example_of(slot, language):
        example = next(
            (show(bound, language) for bound in (slot.min, slot.max) if bound is not None), example
        )
    return sentence("example", language, form, example=example or f"{label_of(slot, language, form)}: ...")
