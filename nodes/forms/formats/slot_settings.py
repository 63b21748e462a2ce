"""Reads one slot's settings."""

from __future__ import annotations

import datetime
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from lineage.base.document import Element
from lineage.errors import suggest
from lineage.nodes.forms.fitting import item_problem, with_currency
from lineage.nodes.forms.formats.limit_settings import with_limits
from lineage.nodes.forms.slot import PYTHON_TYPES, Slot, SlotType, Texts
from lineage.nodes.values import ANY, TOTAL, Duration, Money, find

_KEYS = (
    *("type", "label", "ask", "description", "choices", "many"),
    *("min", "max", "default", "required", "words", "example", "slots", "pattern", "currency"),
)
_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*", re.IGNORECASE)
_OTHER_TYPE_NAMES = {
    **dict.fromkeys(("str", "string"), "text"),
    **dict.fromkeys(("enum", "categorical", "select", "list"), "choice"),
    **dict.fromkeys(("float", "decimal"), "number"),
}
_BROKEN = {"too_early": "min", "too_late": "max", "other_currency": "currency", "pattern": "pattern"}
# `find` wants the current time, which money and durations do not depend on.
_NO_CLOCK = datetime.datetime(2000, 1, 1, tzinfo=datetime.UTC)


def read_slot(name: str, element: Element) -> tuple[Slot, Element | None]:
    """The slot, and its condition, which can only be read once the other slots are known."""
    what = f"slot {name!r}"
    if "." in name:
        raise element.error(f"{what} cannot have a '.' in its name: that marks a lookup's field.")
    settings = {"type": element} if isinstance(element.value, str) else element.mapping(what, _KEYS)
    empty = Element(None, element.place)
    choices, choice_labels = _choices(settings.get("choices", empty), what)
    slot = Slot(
        name,
        _type(settings["type"], what) if "type" in settings else _implied_type(settings, choices),
        labels=read_texts(settings.get("label", empty), f"the label of {what}"),
        questions=read_texts(settings.get("ask", empty), f"the question of {what}"),
        description=read_description(settings, what),
        choices=choices,
        choice_labels=choice_labels,
        many="many" in settings and settings["many"].flag(f"'many' of {what}"),
        words=read_words(settings.get("words", empty), f"a word of {what}"),
        examples=read_texts(settings.get("example", empty), f"the example of {what}"),
    )
    _check_settings_fit_type(slot, settings, element)
    slot = with_limits(slot, settings)
    if "default" in settings:
        slot = replace(slot, default=_default(slot, settings["default"]), required=False)
    if (required := settings.get("required")) is None:
        return slot, None
    if isinstance(required.value, dict) and required.value:
        return slot, required
    return replace(slot, required=required.flag(f"'required' of {what}, unless it is a condition,")), None


def read_description(settings: dict[str, Element], what: str) -> str:
    element = settings.get("description")
    if element is None or element.value == "":
        return ""
    return " / ".join(read_texts(element, f"the description of {what}").values())


def read_texts(element: Element, what: str) -> Texts:
    """One text, or one for each language."""
    if not isinstance(element.value, dict):
        return {} if element.value is None else {"": element.text(what)}
    return {_language(key, child, what): child.text(what) for key, child in element.value.items()}


def read_words(element: Element, what: str) -> tuple[str, ...]:
    """A word or a list of words, or such for each language."""
    groups = [element]
    if isinstance(element.value, dict):
        groups = [child for key, child in element.value.items() if _language(key, child, what)]
    return tuple(dict.fromkeys(item.text(what) for group in groups for item in group.items()))


def _language(key: str, element: Element, what: str) -> str:
    if match := _LANGUAGE.fullmatch(key):
        return match[1].lower()
    hint = "Put quotes around text that has a comma or a colon."
    raise element.error(f"in {what}, {key!r} is not a language code such as 'en' or 'ko'. {hint}")


def _implied_type(settings: dict[str, Element], choices: object) -> SlotType:
    return "choice" if choices else "money" if "currency" in settings else "text"


def _type(element: Element, what: str) -> SlotType:
    name = element.text(f"the type of {what}")
    if name == "group":
        raise element.error(f"{what} is a group, so it needs 'slots', the parts of each item.")
    if name not in PYTHON_TYPES:
        hint = suggest(_OTHER_TYPE_NAMES.get(name.lower(), name), PYTHON_TYPES)
        raise element.error(f"{what} has the unknown type {name!r}.{hint}")
    return cast(SlotType, name)


def _choices(element: Element, what: str) -> tuple[dict[str, tuple[str, ...]], dict[str, Texts]]:
    if isinstance(element.value, str):
        raise element.error(f"the choices of {what} must be a list, as in [small, large].")
    entries: list[tuple[str, Element]] = []
    for item in element.items():
        if isinstance(item.value, dict):
            entries += item.value.items()
        else:
            entries.append((item.text(f"a choice of {what}"), Element(None, item.place)))
    choices: dict[str, tuple[str, ...]] = {}
    labels: dict[str, Texts] = {}
    owners: dict[str, str] = {}
    for key, child in entries:
        if key in choices:
            raise child.error(f"{what} has the choice {key!r} twice.")
        choices[key] = read_words(child, f"a synonym of {key!r} in {what}")
        if isinstance(child.value, dict):
            groups = {_language(code, words, what): words.items() for code, words in child.value.items()}
            labels[key] = {code: words[0].text(what) for code, words in groups.items() if words}
        for word in (key, *choices[key]):
            if (owner := owners.setdefault(word.casefold(), key)) != key:
                raise child.error(f"in {what}, {word!r} would mean both {owner!r} and {key!r}.")
    return choices, labels


def _check_settings_fit_type(slot: Slot, settings: dict[str, Element], element: Element) -> None:
    what = f"slot {slot.name!r}"
    if slot.type == "choice" and not slot.choices:
        raise element.error(f"{what} is a choice, so it needs 'choices'.")
    if slot.type != "choice" and slot.choices:
        raise settings["choices"].error(f"{what} has choices, so its type must be 'choice'.")
    if slot.many and slot.type == "bool":
        raise settings["many"].error(f"{what} is a bool, so it cannot have 'many'.")


def _default(slot: Slot, element: Element) -> Any:
    if isinstance(element.value, dict) and list(element.value) == ["any"]:
        return ANY
    what = f"the default of slot {slot.name!r}"
    return (
        [read_value(slot, item, what) for item in element.items()]
        if slot.many
        else read_value(slot, element, what)
    )


def read_value(slot: Slot, element: Element, what: str) -> Any:
    """A single value of the slot, as a form's author writes it."""
    value = with_currency(slot, _typed(slot, element, what), str(element.value))
    problem = item_problem(slot, value)
    if problem is None:
        return value
    if problem.code == "choice":
        by_synonym = (key for key, words in slot.choices.items() if value in words)
        hint = suggest(next(by_synonym, value), slot.choices)
        raise element.error(f"{what} is {value!r}, which is not a choice of {slot.name!r}.{hint}")
    if problem.limit is not None:
        raise element.error(f"{what} is outside the range of {slot.name!r}, which ends at {problem.limit}.")
    if setting := _BROKEN.get(problem.code):
        raise element.error(f"{what} does not fit the {setting!r} of {slot.name!r}.")
    raise element.error(f"{what} is not a valid {slot.type}.")


def _typed(slot: Slot, element: Element, what: str) -> object:
    """The value, or `None` if it cannot be read as the slot's type."""
    if slot.type == "bool":
        return element.flag(what)
    if slot.type in ("int", "number"):
        number = element.number(what)
        return int(number) if slot.type == "int" and number == int(number) else number
    if slot.type == "datetime":
        with suppress(ValueError):
            if (moment := datetime.datetime.fromisoformat(element.text(what))).tzinfo:
                return moment
        raise element.error(f"{what} must be a datetime, written like 2026-03-31T14:30+09:00.")
    if slot.type in ("date", "time"):
        parse = datetime.date.fromisoformat if slot.type == "date" else datetime.time.fromisoformat
        try:
            return parse(re.sub(r"^(?=\d:)", "0", element.text(what)))
        except ValueError:
            shape = "2026-03-31" if slot.type == "date" else "14:30"
            raise element.error(f"{what} must be a {slot.type}, written like {shape}.") from None
    if slot.type not in ("money", "duration"):
        return element.text(what)
    try:
        if isinstance(element.value, dict):
            fields = {key: child.value for key, child in element.value.items()}
            return TypeAdapter(PYTHON_TYPES[slot.type]).validate_python(fields)
        if slot.type == "duration" and element.text(what).startswith("P"):
            return Duration.model_validate({"length": element.value})
    except ValidationError:
        return None
    found = find(
        "money" if slot.type == "money" else "duration", element.text(what), now=_NO_CLOCK, asked=True
    )
    if len(found) != 1 or found[0].alternatives:
        return None
    value = found[0].value
    if isinstance(value, Money) and value.per == TOTAL:
        return value.model_copy(update={"per": None})
    # A user's "0 days" is a slip, but an author's is meant.
    return Duration(length=datetime.timedelta(0)) if found[0].problem == "no_length" else value
