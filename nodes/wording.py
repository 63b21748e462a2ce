"""Filling in the stock phrases, and wording values for them."""

import re

from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.slot import _in_language, example_of
from lineage.nodes.phrases import AFTER_VOWEL, PARTICLES, PHRASES, PLACEHOLDER
from lineage.nodes.values import ANY, Value, place_name, show

_EXAMPLES = {
    "int": ("3", "3"),
    "number": ("2.5", "2.5"),
    "money": ("$500", "50만원"),
    "duration": ("3 days", "3일"),
    "date": ("March 14", "3월 14일"),
    "time": ("3:30 pm", "오후 3시 30분"),
    "email": ("name@example.com", "name@example.com"),
    "phone": ("202-555-0143", "010-1234-5678"),
    "place": ("Lisbon", "리스본"),
    "bool": ("yes", "예"),
}
_RIEUL = 8


def sentence(key: str, language: str, form: Form | None = None, /, **fields: str) -> str:
    """The phrase of that name, filled in. Give the form, whose own wording comes first."""
    own = _in_language(getattr(form, "phrases", {}).get(key, {}), language) if form else None
    template = own or PHRASES[key][language == "ko"]
    text = PLACEHOLDER.sub(lambda match: with_particle(fields[match[1]], PARTICLES.get(match[2])), template)
    return text[:1].upper() + text[1:] if template.startswith("{") else text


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
    if isinstance(value, list) and value:
        return ", ".join(describe(item, language, slot) for item in value)
    if isinstance(value, str) and slot.type == "choice":
        return slot.choice_label(value, language)
    if isinstance(value, str) and slot.type == "place":
        return place_name(value, language)
    return show(value, language)


def either(options: list[str], language: str) -> str:
    if language == "ko" or len(options) < 2:
        return ", ".join(options)
    return f"{', '.join(options[:-1])} or {options[-1]}"


def reason(problem: str, words: str, slot: Slot, language: str) -> str:
    """Why the words are no value for the slot."""
    unbounded = problem == "too_large" and slot.max is None
    return sentence(
        "type" if problem not in PHRASES or unbounded else problem,
        language,
        words=f'"{words if len(words) < 60 else words[:57] + "..."}"',
        label=slot.label(language),
        least=show(slot.min or 0, language),
        most=show(slot.max or 0, language),
    )


def help_for(slot: Slot, language: str) -> str:
    """The slot's choices, or an example of an answer."""
    if slot.choices:
        options = [slot.choice_label(key, language) for key in list(slot.choices)[:20]]
        return sentence("choices", language, options=either(options, language))
    example = example_of(slot, language) or _EXAMPLES.get(slot.type, ("", ""))[language == "ko"]
    if slot.type in ("int", "number") and not example_of(slot, language):
        example = next(
            (show(bound, language) for bound in (slot.min, slot.max) if bound is not None), example
        )
    return sentence("example", language, example=example or f"{slot.label(language)}: ...")
