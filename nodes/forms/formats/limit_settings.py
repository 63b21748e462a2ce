"""Reads the settings that narrow a slot's values: `min`, `max`, `pattern` and `currency`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from lineage.base.document import Element
from lineage.nodes.forms.bounds import day_of, is_fixed, read_bound
from lineage.nodes.forms.own_patterns import pattern_fault
from lineage.nodes.forms.slot import Slot

_DATED = ("date", "datetime")
_TYPES = {
    **dict.fromkeys(("min", "max"), ("int", "number", "money", *_DATED)),
    "pattern": ("text", "name", "address", "email", "phone"),
    "currency": ("money",),
}
_ANY_DAY = date(2001, 1, 1)


def with_limits(slot: Slot, settings: Mapping[str, Element]) -> Slot:
    what = f"slot {slot.name!r}"
    for key, (*others, last) in _TYPES.items():
        if key in settings and slot.type not in (*others, last):
            types = f"{', '.join(others)} and {last}" if others else last
            raise settings[key].error(f"{key!r} is for {types}, but {what} is {slot.type}.")
    if "pattern" in settings:
        slot = replace(slot, pattern=_pattern(settings["pattern"], f"the pattern of {what}"))
    if "currency" in settings:
        slot = replace(slot, currency=_currency(settings["currency"], f"the currency of {what}"))
    if slot.type in _DATED:
        return _with_days(slot, settings, what)
    low, high = (settings[k].number(f"{k!r} of {what}") if k in settings else None for k in ("min", "max"))
    if low is not None and high is not None and low > high:
        raise settings["min"].error(f"in {what}, min ({low}) is above max ({high}).")
    return replace(slot, min=low, max=high)


def _with_days(slot: Slot, settings: Mapping[str, Element], what: str) -> Slot:
    first, last = (_day(settings[k], f"{k!r} of {what}") if k in settings else "" for k in ("min", "max"))
    comparable = first and last and is_fixed(first) == is_fixed(last)
    if comparable and day_of(first, _ANY_DAY) > day_of(last, _ANY_DAY):
        raise settings["min"].error(f"in {what}, min ({first}) is after max ({last}).")
    return replace(slot, earliest=first, latest=last)


def _day(element: Element, what: str) -> str:
    if bound := read_bound(text := element.text(what)):
        return bound
    raise element.error(
        f"{what} must be a day, such as today, +90 days, -18 years or 2026-03-31, but is {text[:60]!r}."
    )


def _pattern(element: Element, what: str) -> str:
    if isinstance(element.value, list | dict):
        raise element.error(f"{what} must be text. Put single quotes around it.")
    pattern = element.text(what)
    if "\b" in pattern:
        raise element.error(f"{what} holds a backspace, which is what \\b means inside double quotes.")
    if fault := pattern_fault(pattern):
        raise element.error(f"{what} cannot be used: {fault}.")
    return pattern


def _currency(element: Element, what: str) -> str:
    from lineage.nodes.values.currencies import CODES

    code = element.text(what).upper()
    if code not in CODES:
        raise element.error(f"{what} must be an ISO 4217 code, such as USD or KRW, but is {code[:60]!r}.")
    return code
