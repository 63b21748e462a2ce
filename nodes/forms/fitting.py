"""Which values fit a slot."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from lineage.nodes.forms.bounds import side_of
from lineage.nodes.forms.own_patterns import matches
from lineage.nodes.forms.slot import PYTHON_TYPES, Slot
from lineage.nodes.patterns import Pattern
from lineage.nodes.values.currencies import in_currency
from lineage.nodes.values.types import ANY, Money

_SHAPES = {
    "email": Pattern(r"[^@\s]+@[^@\s.]+(\.[^@\s.]+)+"),
    "phone": Pattern(r"\+?[\d\s().-]*\d"),
    "name": Pattern(r"(?=.{0,20}[^\W\d_])[^\d@?!<>{}=$/:;\n]{1,100}"),
    "address": Pattern(r"(?s)(?=.{0,40}[^\W\d_])(?!\S+@\S+$).{3,500}"),
}


@dataclass(frozen=True)
class Problem:
    """Why a value does not fit. `value` is the offending item; `limit` is the bound that it crossed."""

    code: Literal[
        "type",
        "empty",
        "format",
        "choice",
        "too_small",
        "too_large",
        "too_early",
        "too_late",
        "other_currency",
        "needs_both",
        "pattern",
    ]
    value: object
    limit: Decimal | None = None


def problem_with(
    slot: Slot, value: object, now: datetime.datetime | None = None, held: object = None
) -> Problem | None:
    """Why a typed value does not fit, or `None` if it does. A slot with `many` takes a list.

    Bounds that count from today hold only if `now`, when the value was given, is known. They do not hold
    for what a list has `held` since an earlier day.
    """
    if value is ANY:
        return None
    if not slot.many:
        return item_problem(slot, value, now)
    if not isinstance(value, list):
        return Problem("type", value)
    old = held if isinstance(held, list) and now and _is_dated(slot) else []
    problems = (
        item_problem(slot, item) or item_problem(slot, _new_in(item, old), now)
        for item in value
        if item not in old
    )
    return next(filter(None, problems), None)


def _is_dated(slot: Slot) -> bool:
    return any(each.earliest or each.latest for each in (slot, *slot.slots.values()))


def _new_in(item: object, old: list[Any]) -> object:
    """Of a group's item, the parts that no earlier item had."""
    if not isinstance(item, dict):
        return item
    return {name: part for name, part in item.items() if all(each.get(name) != part for each in old)}


def item_problem(slot: Slot, value: object, now: datetime.datetime | None = None) -> Problem | None:
    """The same for a single value, or for one item of a list."""
    if not _has_type(slot, value):
        is_half = slot.type == "datetime" and type(value) in (datetime.date, datetime.time)
        return Problem("needs_both" if is_half else "type", value)
    if isinstance(value, dict):
        parts = (
            problem_with(slot.slots[k], v, now) if k in slot.slots else Problem("type", k)
            for k, v in value.items()
        )
        return next(filter(None, parts), None)
    if isinstance(value, str):
        return _text_problem(slot, value)
    if isinstance(value, datetime.date):
        if side_of(value, slot.earliest, now) < 0:
            return Problem("too_early", value)
        return Problem("too_late", value) if side_of(value, slot.latest, now) > 0 else None
    if isinstance(value, Money):
        if slot.currency and value.currency not in (None, slot.currency):
            return Problem("other_currency", value)
        return _range_problem(slot, value, value.amount, value.upper or value.amount)
    if isinstance(value, int | Decimal):
        return _range_problem(slot, value, value, value)
    return None


def with_currency(slot: Slot, value: Any, words: str | None = None) -> Any:
    """The value with the slot's currency in each amount that names no other."""
    if isinstance(value, list):  # no slot holds a list of lists, and its check says so
        return [item if isinstance(item, list) else with_currency(slot, item, words) for item in value]
    if isinstance(value, dict):
        return {k: with_currency(slot.slots[k], v, words) if k in slot.slots else v for k, v in value.items()}
    return in_currency(value, slot.currency, words) if slot.currency and isinstance(value, Money) else value


def _has_type(slot: Slot, value: object) -> bool:
    # To Python a bool is an int and a datetime is a date; to a form they are not.
    if isinstance(value, bool):
        return slot.type == "bool"
    if isinstance(value, datetime.datetime):
        return slot.type == "datetime" and value.tzinfo is not None
    if isinstance(value, Decimal) and not value.is_finite():
        return False
    return isinstance(value, PYTHON_TYPES[slot.type])


def _text_problem(slot: Slot, text: str) -> Problem | None:
    if slot.type == "choice":
        return None if text in slot.choices else Problem("choice", text)
    if not text.strip():
        return Problem("empty", text)
    if slot.type in _SHAPES and not _SHAPES[slot.type].fullmatch(text):
        return Problem("format", text)
    return Problem("pattern", text) if slot.pattern and not matches(slot.pattern, text) else None


def _range_problem(slot: Slot, value: object, low: Decimal | int, high: Decimal | int) -> Problem | None:
    if slot.min is not None and low < slot.min:
        return Problem("too_small", value, slot.min)
    if slot.max is not None and high > slot.max:
        return Problem("too_large", value, slot.max)
    return None
