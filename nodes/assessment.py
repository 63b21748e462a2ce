"""The third step: Datalog decides what a request still lacks, and what is wrong with it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from lineage.nodes.forms.form import Form
from lineage.nodes.forms.form_rules import built_in, rules_of
from lineage.nodes.forms.rule_names import DAY_OF, TODAY
from lineage.nodes.forms.slot import condition_of
from lineage.nodes.forms.spec import chosen_task
from lineage.nodes.item_rules import item_rows, with_missing_parts
from lineage.nodes.values import Value, as_amount, as_text
from lineage.nodes.values.types import Item
from lineage.rules.proof import Fact, Proof
from lineage.rules.syntax import INT_MAX, INT_MIN, Row

Values = Mapping[str, Value]

_REQUEST = "this request"
_NOTHING: Values = MappingProxyType({})
_REQUIRED_FOR, _MISSING = built_in("required_for"), built_in("missing")


class Breach(NamedTuple):
    slot: str
    message: str


@dataclass(frozen=True)
class Assessment:
    """Each part is in the form's order. The lapsed values play no part in the other three."""

    missing: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    lapsed: tuple[str, ...] = ()
    violations: tuple[Breach, ...] = ()


class CitedRule(NamedTuple):
    place: str
    text: str


@dataclass(frozen=True)
class Requirement:
    """The rules and facts that make a slot required."""

    rules: tuple[CitedRule, ...]
    facts: tuple[str, ...]


def assess(form: Form, task: str | None, facts: Values, looked_up: Values = _NOTHING) -> Assessment:
    """`facts` holds every value given, lapsed or not; `looked_up` maps "lookup.field" to a value."""
    task = chosen_task(form, task)
    filled = {name: facts[name] for name in form.slots if facts.get(name) is not None}
    found = _derive(form, task, filled, looked_up)
    lapsed = _lapsed(form, task, filled, looked_up) if _may_lapse(form, filled, found) else set()
    while lapsed:
        without = _derive(form, task, _without(filled, lapsed), looked_up)
        # A value stays if removing it would have it asked for again.
        if not (needed := lapsed & _slots(without[_REQUIRED_FOR])):
            found = without
            break
        lapsed -= needed
    order = {name: position for position, name in enumerate(form.slots)}
    violations = (Breach(str(slot), str(message)) for _, slot, message in found["violation"])
    return Assessment(
        missing=tuple(with_missing_parts(form, _without(filled, lapsed), _slots(found[_MISSING]), _lacks)),
        required=tuple(filter(_slots(found[_REQUIRED_FOR]).__contains__, form.slots)),
        lapsed=tuple(filter(lapsed.__contains__, form.slots)),
        violations=tuple(sorted(violations, key=lambda each: order.get(each.slot, len(order)))),
    )


def _lacks(item_form: Form, item: Values) -> tuple[str, ...]:
    return assess(item_form, None, item).missing


def explain_conditional(
    form: Form, task: str | None, values: Values, slots: Iterable[str]
) -> dict[str, Requirement]:
    """For those of `slots` that a rule requires. `values` has the lookups' fields, and nothing lapsed."""
    rules = rules_of(form)
    proofs = {slot: _by_condition(form, task, values, slot) for slot in slots}
    if goals := [("needs", (_REQUEST, slot)) for slot, proof in proofs.items() if proof is None]:
        found = rules.prover.prove(_relations(form, task, values), goals)
        proofs |= {str(row[1]): proof for (_, row), proof in found.items()}
    return {slot: _requirement(proof) for slot, proof in proofs.items() if proof}


def _by_condition(form: Form, task: str | None, values: Values, slot: str) -> Proof | None:
    """A slot's own condition needs no search for a proof."""
    listed_by = [each.name for each in form.tasks.values() if slot in each.slots]
    if not condition_of(form.slots[slot]) or (0 < len(listed_by) < len(form.tasks) and task not in listed_by):
        return None
    facts = []
    parts = [row for relation, row in item_rows(form, _REQUEST, values) if relation == "present"]
    for other, accepted in condition_of(form.slots[slot]).items():
        held = [*map(as_text, _items(values.get(other))), *(row[2] for row in parts if row[1] == other)]
        if not (matching := [text for text in held if text in accepted]):
            return None
        facts.append(Fact("present", (_REQUEST, other, matching[0])))
    return Proof((rules_of(form).requiring[slot][-1],), tuple(facts))


def _requirement(proof: Proof) -> Requirement:
    # The request itself, and the tables made for a condition (named with spaces), tell the reader nothing.
    shown = (fact for fact in proof.facts if fact.relation != "request" and " " not in fact.relation)
    rules = tuple(CitedRule(str(rule.place), rule.text) for rule in proof.rules)
    return Requirement(rules, tuple(map(_show, shown)))


def _show(fact: Fact) -> str:
    """As a rule would spell it."""
    return str(fact).replace(f'("{_REQUEST}"', "(R", 1)


def _derive(form: Form, task: str | None, facts: Values, looked_up: Values) -> dict[str, list[Row]]:
    relations = _relations(form, task, {**facts, **looked_up})
    relations[built_in("required")] = [(task, slot) for slot in form.tasks[task].required] if task else []
    relations[built_in("property_label")] = [(name, slot.label("en")) for name, slot in form.slots.items()]
    return rules_of(form).engine.evaluate(relations, (_REQUIRED_FOR, _MISSING, "violation"))


def _relations(form: Form, task: str | None, values: Values) -> dict[str, list[Row]]:
    present: list[Row] = []
    amounts: list[Row] = []
    days: list[Row] = []
    for name, value in values.items():
        if name.startswith(DAY_OF):
            if (slot := name.removeprefix(DAY_OF)) in values:
                days.append((_REQUEST, slot, as_amount(value) or 0))
            continue
        for item in _items(value):
            present.append((_REQUEST, name, as_text(item)))
            if not isinstance(item, dict) and (amount := as_amount(item)) is not None:
                # Clamped, an enormous number still compares as larger than any other.
                amounts.append((_REQUEST, name, max(INT_MIN, min(amount, INT_MAX))))
    tasks: list[Row] = [] if task is None else [(_REQUEST, task)]
    relations: dict[str, list[Row]] = {
        "request": [(_REQUEST,)],
        "task": tasks,
        "present": present,
        "amount": amounts,
    }
    for relation, row in item_rows(form, _REQUEST, values):
        relations.setdefault(relation, []).append(row)
    return relations | ({TODAY: days} if days else {})


def _items(value: Value | None) -> Iterator[Value | Item]:
    if isinstance(value, list | tuple):
        # An empty list is the answer "none", so it too needs a row.
        yield from value or [""]
    elif value is not None:
        yield value


def _may_lapse(form: Form, filled: Values, found: Mapping[str, list[Row]]) -> bool:
    return bool((rules_of(form).possibilities.conditional & filled.keys()) - _slots(found[_REQUIRED_FOR]))


def _lapsed(form: Form, task: str | None, filled: Values, looked_up: Values) -> set[str]:
    """The filled slots that no rule can come to require. Ruling one out can rule out its dependants."""
    possibilities = rules_of(form).possibilities
    conditional = possibilities.conditional.difference(form.tasks[task].required if task else ())
    lookups = {name.partition(".")[0] for name in looked_up}
    ruled_out: set[str] = set()
    while True:
        relations = _relations(form, task, {**_without(filled, ruled_out), **looked_up})
        undecided = form.slots.keys() - filled.keys() - ruled_out
        groups = {name for name, slot in form.slots.items() if slot.slots and name not in undecided}
        new = conditional - ruled_out - possibilities.possibly_needed(relations, undecided, lookups | groups)
        new |= possibilities.fall_with(new, among=conditional) - ruled_out
        ruled_out |= new
        if not possibilities.depend_on(new) or ruled_out >= conditional & filled.keys():
            return ruled_out & filled.keys()


def _without(values: Values, names: set[str]) -> Values:
    return {name: value for name, value in values.items() if name not in names}


def _slots(rows: list[Row]) -> set[str]:
    return {str(row[1]) for row in rows}
