"""Which values fit a slot."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from lineage.nodes.forms.slot import PYTHON_TYPES, Slot
from lineage.nodes.patterns import Pattern
from lineage.nodes.values.types import ANY, Money

_SHAPES = {"email": Pattern(r"[^@\s]+@[^@\s.]+(\.[^@\s.]+)+"), "phone": Pattern(r"\+?[\d\s().-]*\d")}


@dataclass(frozen=True)
class Problem:
    """Why a value does not fit. `value` is the offending item; `limit` is the bound that it crossed."""

    code: Literal["type", "empty", "format", "choice", "too_small", "too_large"]
    value: object
    limit: Decimal | None = None


def problem_with(slot: Slot, value: object) -> Problem | None:
    """Why a typed value does not fit, or `None` if it does. A slot with `many` takes a list."""
    if value is ANY:
        return None
    if not slot.many:
        return item_problem(slot, value)
    if not isinstance(value, list):
        return Problem("type", value)
    return next(filter(None, (item_problem(slot, item) for item in value)), None)


def item_problem(slot: Slot, value: object) -> Problem | None:
    """The same for a single value, or for one item of a list."""
    if not _has_type(slot, value):
        return Problem("type", value)
    if isinstance(value, dict):
        parts = (
            problem_with(slot.slots[k], v) if k in slot.slots else Problem("type", k)
            for k, v in value.items()
        )
        return next(filter(None, parts), None)
    if isinstance(value, str):
        return _text_problem(slot, value)
    if isinstance(value, Money):
        return _range_problem(slot, value, value.amount, value.upper or value.amount)
    if isinstance(value, int | Decimal):
        return _range_problem(slot, value, value, value)
    return None


def _has_type(slot: Slot, value: object) -> bool:
    # To Python a bool is an int and a datetime is a date; to a form they are not.
    if isinstance(value, bool):
        return slot.type == "bool"
    if isinstance(value, datetime.datetime) or (isinstance(value, Decimal) and not value.is_finite()):
        return False
    return isinstance(value, PYTHON_TYPES[slot.type])


def _text_problem(slot: Slot, text: str) -> Problem | None:
    if slot.type == "choice":
        return None if text in slot.choices else Problem("choice", text)
    if not text.strip():
        return Problem("empty", text)
    if slot.type in _SHAPES and not _SHAPES[slot.type].fullmatch(text):
        return Problem("format", text)
    return None


def _range_problem(slot: Slot, value: object, low: Decimal | int, high: Decimal | int) -> Problem | None:
    if slot.min is not None and low < slot.min:
        return Problem("too_small", value, slot.min)
    if slot.max is not None and high > slot.max:
        return Problem("too_large", value, slot.max)
    return None
