"""Step three as a node: the rules' verdict, and the facts as branches may see them."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, cast

from pydantic import BaseModel

from lineage.nodes.completeness import assess
from lineage.nodes.entries import Record
from lineage.nodes.forms import Form
from lineage.nodes.values import ANY, Duration, Money, Value

# Before a lookup's name as a keyword, so that it cannot be taken for another parameter.
LOOKUP = "lookup "


class Violation(Record):
    slot: str
    message: str


class Rejection(Record):
    """What a lookup returns to refuse the value of `slot`. The user is told `reason`, and asked again."""

    slot: str
    reason: str

    def __init__(self, slot: str, reason: str) -> None:
        BaseModel.__init__(self, slot=slot, reason=reason)


class Status(Record):
    complete: bool
    incomplete: bool
    """For `when=`, which has no "not"."""
    missing: tuple[str, ...]
    violations: tuple[Violation, ...]
    lapsed: tuple[str, ...]
    facts: dict[str, Value]
    """What the user gave, less what has lapsed."""
    values: dict[str, Value]
    """`facts` with the form's defaults."""
    definite: dict[str, Value]
    """`values` without `ANY`."""
    looked_up: dict[str, Value]


def completeness(
    form: Form,
    task: str | None,
    values: dict[str, Value],
    lookup_slots: Mapping[str, tuple[str, ...]],
    **lookups: Any,
) -> Status:
    """Ask the rules. `lookup_slots` has the slots that each lookup reads, and `lookups` its result."""
    results = {
        name: lookups[LOOKUP + name] for name in lookup_slots if lookups.get(LOOKUP + name) is not None
    }
    while True:
        looked_up = {slot: value for name, result in results.items() for slot, value in _fields(name, result)}
        verdict = assess(form, task, values, looked_up)
        # What was looked up for a value lapses with it.
        stale = [name for name in results if set(lookup_slots[name]) & set(verdict.lapsed)]
        if not stale:
            break
        results = {name: result for name, result in results.items() if name not in stale}
    violations = [
        Violation(slot=each.slot, message=each.reason)
        for each in results.values()
        if isinstance(each, Rejection)
    ]
    violations += [Violation(slot=slot, message=message) for slot, message in verdict.violations]
    facts = {name: value for name, value in values.items() if name not in verdict.lapsed}
    filled = {
        name: facts.get(name, slot.default) for name, slot in form.slots.items() if name not in verdict.lapsed
    }
    filled = {name: value for name, value in filled.items() if value is not None}
    complete = task is not None and not verdict.missing and not violations
    return Status(
        complete=complete,
        incomplete=not complete,
        missing=tuple(verdict.missing),
        violations=tuple(violations),
        lapsed=tuple(verdict.lapsed),
        facts=facts,
        values=filled,
        definite={name: value for name, value in filled.items() if value is not ANY},
        looked_up=looked_up,
    )


def _fields(name: str, result: Any) -> Iterator[tuple[str, Value]]:
    """A result as slots: `lookup.field`, or the lookup's own name for a single value."""
    if result is None or isinstance(result, Rejection):
        return
    if isinstance(result, list | tuple | set | frozenset):
        items = [value for item in result for slot, value in _fields(name, item) if slot == name]
        yield name, cast(Value, items if isinstance(result, list | tuple) else sorted(items, key=str))
    elif isinstance(result, Enum):
        yield from _fields(name, result.value)
    elif isinstance(result, timedelta):
        yield name, Duration(length=abs(result))
    elif isinstance(result, Money | Duration):
        yield name, result
    elif isinstance(result, Mapping | BaseModel) or hasattr(result, "__dataclass_fields__"):
        names = getattr(result, "__dataclass_fields__", None)
        parts = {each: getattr(result, each) for each in names} if names is not None else dict(result)
        for field, value in parts.items():
            yield from _fields(f"{name}.{field}", value)
    elif isinstance(result, datetime):
        yield name, result.date()
    else:
        yield name, result if isinstance(result, int | float | Decimal | date | time) else str(result)
