"""Step three as a node: the rules' verdict, and the facts as branches may see them."""

import os
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, cast

from pydantic import BaseModel, Field

from lineage.errors import DefinitionError, suggest
from lineage.nodes.assessment import Assessment, assess, explain_conditional
from lineage.nodes.entries import Record
from lineage.nodes.forms import Form
from lineage.nodes.forms.form_rules import rules_of
from lineage.nodes.forms.groups import with_defaults
from lineage.nodes.forms.rule_names import DAY_OF, reads_today
from lineage.nodes.state import Retelling, Source
from lineage.nodes.values import ANY, Duration, Money, Value

# Before a lookup's name as a keyword, so that it cannot be taken for another parameter.
LOOKUP = "lookup "
# The field under which rules read a result that is a single value or a list.
WHOLE = "value"


class Violation(Record):
    slot: str
    message: str


class Rejection(Record):
    """What a lookup returns to refuse the value of `slot`. The user is told `reason`, and asked again."""

    slot: str
    reason: str

    def __init__(self, slot: str, reason: str) -> None:
        BaseModel.__init__(self, slot=slot, reason=reason)


class Grounds(Record):
    """The rules and facts that require a slot; for one that is not required, the rules that could."""

    rules: tuple[tuple[str, str], ...]
    """Place and text. A place names no folder, so that the result is the same on every machine."""
    facts: tuple[str, ...] = ()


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
    required: tuple[str, ...] = ()
    """This and the rest let `why` answer from the store alone."""
    optional: tuple[str, ...] = ()
    grounds: dict[str, Grounds] = Field(default_factory=dict)
    lookup_slots: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    needs_words: bool = False
    """Whether there is a question to ask, or a reply to put into another language."""


def completeness(
    form: Form,
    task: str | None,
    values: dict[str, Value],
    lookup_slots: Mapping[str, tuple[str, ...]],
    language: str = "en",
    retelling: Retelling | None = None,
    sources: Mapping[str, Source] | None = None,
    **lookups: Any,
) -> Status:
    """Ask the rules. `lookup_slots` has the slots that each lookup reads, and `lookups` its result."""
    results = {
        name: lookups[LOOKUP + name] for name in lookup_slots if lookups.get(LOOKUP + name) is not None
    }
    dated = sources.items() if sources and reads_today(form) else ()
    days = {DAY_OF + name: each.day for name, each in dated if each.day}
    while True:
        looked_up = {
            f"{name}.{WHOLE}" if slot == name else slot: value
            for name, result in results.items()
            for slot, value in _fields(name, result)
        }
        verdict = assess(form, task, values, looked_up | days)
        # What was looked up for a value lapses with it.
        stale = [name for name in results if set(lookup_slots[name]) & set(verdict.lapsed)]
        if not stale:
            break
        results = {name: result for name, result in results.items() if name not in stale}
    violations = [
        _rejected(form, name, each) for name, each in results.items() if isinstance(each, Rejection)
    ]
    violations += [
        Violation(slot=slot, message=_worded(form, text, language)) for slot, text in verdict.violations
    ]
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
        values=with_defaults(form, filled),
        definite=with_defaults(
            form, {name: value for name, value in filled.items() if value is not ANY}, definite=True
        ),
        looked_up=looked_up,
        required=verdict.required,
        optional=tuple(name for name in form.slots if name not in verdict.required),
        grounds=_grounds(form, task, {**facts, **looked_up, **days}, verdict),
        lookup_slots=dict(lookup_slots),
        needs_words=not complete or retelling is not None,
    )


def _rejected(form: Form, lookup: str, rejection: Rejection) -> Violation:
    if rejection.slot not in form.slots:
        hint = suggest(rejection.slot, form.slots)
        raise DefinitionError(f"Lookup {lookup!r} rejects the unknown slot {rejection.slot!r}.{hint}")
    return Violation(slot=rejection.slot, message=rejection.reason)


def _worded(form: Form, message: str, language: str) -> str:
    texts = form.messages.get(message, {})
    return texts.get(language) or texts.get("") or texts.get("en") or message


def _grounds(
    form: Form, task: str | None, values: Mapping[str, Value], verdict: Assessment
) -> dict[str, Grounds]:
    requiring = rules_of(form).requiring
    always = set(form.tasks[task].required if task else ())
    conditional = [name for name in form.slots if name in requiring and name not in always]
    proven = explain_conditional(form, task, values, set(verdict.required).intersection(conditional))
    grounds = {}
    for name in conditional:
        found = proven.get(name)
        rules = found.rules if found else [(str(rule.place), rule.text) for rule in requiring[name]]
        cited = tuple((os.path.basename(place), text) for place, text in rules)
        grounds[name] = Grounds(rules=cited, facts=found.facts if found else ())
    return grounds


def _fields(name: str, result: Any) -> Iterator[tuple[str, Value]]:
    """A result as slots: `lookup.field`, or the lookup's own name for a single value."""
    if result is None or isinstance(result, Rejection):
        return
    if isinstance(result, tuple) and hasattr(result, "_asdict"):
        yield from _fields(name, result._asdict())
    elif isinstance(result, list | tuple | set | frozenset):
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
