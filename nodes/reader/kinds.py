"""What a text slot holds, going by its name and description. Imported forms often have no other type."""

import re
from dataclasses import replace
from datetime import time
from functools import lru_cache

from lineage.nodes.entries import Command
from lineage.nodes.forms import Form, Slot, SlotType
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader.vocabulary import name_words
from lineage.nodes.values import ANY, Money

# The first pattern that "name: description" matches gives the kind. A pattern that ends in ":" is about the
# name's head noun, so "date format" is no date; an agent noun ("editor", "florist") or "made by" is a person.
_KINDS = (
    (
        "int",
        r"^(?:number|num|no) (?:of )?\w+s\b|(?:count|quantity):|: (?:the )?(?:number|length) of (?!the )",
    ),
    ("date", r"^(?:[^:]* )?date(?: of[^:]*)?:"),
    ("time", r"^(?:[^:]* )?time(?: of[^:]*)?:"),
    ("number", r"^(?:[^:]* )?(?:rating|score):"),
    ("money", r"^(?:[^:]* )?amount:"),
    ("town", r"^[^:]*\b(?:city|town)\b|^(?![^:]*\b(?:name|address|station|airport)\b).*\b(?:city|town)\b"),
    ("town", r"^(?:location|destination|origin|area|where(?: \w+)?):"),
    ("category", r"^(?:[^:]* )?(?:\w*category|genre|type|kind|style)(?: of[^:]*)?:"),
    ("person", r"^(?:\w+ by|\w{3,}(?:[^e]or|ist)s?)(?: name)?:|: (?:the )?name of (?:an? |the )?\w+ors?\b"),
    ("person", r"\b(?:who|person|recipient|receiver|contact)\b(?!.*\b(?:number|address)\b)"),
    ("name", r"\b(?:name|title)\b|^(?:[^:]* )?location:"),
)
_TYPES: dict[str, SlotType] = {
    "int": "int",
    "number": "number",
    "date": "date",
    "time": "time",
    "money": "money",
}
_SHAPES = [
    (shape, Pattern(pattern, re.IGNORECASE))
    for shape, pattern in (
        ("code", r"(?:number|code|\bid|번호|코드)$"),
        ("address", r"address|street|주소"),
        (
            "account",
            r"problem|issue|descri|reason|detail|comment|feedback|complaint|message|summary|question",
        ),
        ("account", r"문제|증상|내용|사유|이유|설명|문의|의견"),
        (
            "person",
            r"^(?:(?:your|full|customer|patient|guest|recipient|payee)(?:'s)? ?)+(?:name)?$|^name$|성함|성명",
        ),
        ("name", r"name|이름|company|insurer|회사"),
    )
]
NAMED = ("town", "category", "person", "name", "thing")


def kind_of(slot: Slot) -> str | None:
    """One of `NAMED` or a slot type; None for prose, and for a slot that has a type of its own."""
    if slot.type != "text" or slot.many or slot.pattern or slot._shape:
        return None
    return _kind(" ".join(name_words(slot.name)), slot.description.casefold())


@lru_cache(maxsize=4096)
def _kind(name: str, description: str) -> str | None:
    found = next((kind for kind, pattern in _KINDS if re.search(pattern, f"{name}: {description}")), None)
    # "Shelf the book stands on": a noun that is one thing among others of the subject.
    return found or (
        "thing" if re.match(rf"(?:the )?{re.escape(name)} (?:the|that|which|of) ", description) else None
    )


def shape_of(slot: Slot) -> str | None:
    """What a value of a text or place slot looks like, going by all that the slot is called."""
    if slot.type != "text":
        return "name" if slot.type == "place" else None
    if slot._shape or slot.pattern:
        return slot._shape or "code"
    called = [" ".join(name_words(slot.name)), *slot.labels.values()]
    found = (shape for shape, pattern in _SHAPES if any(map(pattern.search, called)))
    asks_who = any(re.search(r"(?i)^who|\bname\b|성함|누구", each) for each in slot.questions.values())
    proper = asks_who or kind_of(slot) in ("town", "person", "name")
    return next(found, "name" if proper else "phrase")


@lru_cache(maxsize=64)
def as_read(form: Form) -> Form:
    """The form with its text slots typed, and without the slots that nothing can ask for."""
    slots = {
        name: replace(slot, type=_TYPES.get(kind_of(slot) or "", slot.type))
        for name, slot in form.slots.items()
        if _is_input(form, slot)
    }
    return replace(form, slots=slots)


def _is_input(form: Form, slot: Slot) -> bool:
    """False for a slot that only describes results: no task has it, and no rule can require it."""
    return bool(form.rules or slot.required) or any(slot.name in task.slots for task in form.tasks.values())


def as_written(command: Command, form: Form) -> Command:
    """A typed reading as the text that its slot holds: in a standard spelling if certain, else as said."""
    value = command.value
    if not command.slots or form.slots[command.slots[0]].type != "text" or isinstance(value, str | list):
        return command
    if value is None or value is ANY:
        return command
    if command.alternatives or (
        isinstance(value, Money) and (value.upper or value.currency not in (None, "USD"))
    ):
        text = command.words
    elif isinstance(value, time):
        text = f"{value:%H:%M}"
    else:
        text = f"{value.amount:f}" if isinstance(value, Money) else str(value)
    return command.model_copy(update={"value": text, "alternatives": ()})
