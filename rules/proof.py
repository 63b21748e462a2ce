"""Why a row holds. pyrewire keeps no provenance, so each rule is asked for the values that satisfied it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from lineage.rules.checker import variable_types
from lineage.rules.engine import Engine
from lineage.rules.syntax import (
    WILDCARD,
    Aggregate,
    Atom,
    Constant,
    Declaration,
    Facts,
    Program,
    Row,
    Rule,
    Variable,
    name_wildcards,
)

Key = tuple[str, Row]


@dataclass(frozen=True)
class Fact:
    """A row of a relation. An `absent` one is known not to exist, and `None` in it stands for any value."""

    relation: str
    row: tuple[Constant | None, ...]
    absent: bool = False

    def __str__(self) -> str:
        values = ("_" if value is None else json.dumps(value, ensure_ascii=False) for value in self.row)
        return f"{'!' if self.absent else ''}{self.relation}({', '.join(values)})"


@dataclass(frozen=True)
class Proof:
    """The rules that derive a row, the last one applied first, and the facts that they start from."""

    rules: tuple[Rule, ...]
    facts: tuple[Fact, ...]


@dataclass
class _Step:
    rule: Rule
    premises: list[Key]
    absences: list[Fact]


class Prover:
    """Compiled once for a program; one evaluation then answers for any number of rows."""

    def __init__(self, program: Program) -> None:
        declarations = dict(program.declarations)
        self._witnesses: dict[str, tuple[Rule, Rule, list[Variable]]] = {}
        rules = list(program.rules)
        for index, original in enumerate(rule for rule in program.rules if rule.body):
            rule, name = name_wildcards(original), f"witness {index}"
            types = variable_types(rule, program.declarations)
            declared = program.declarations[rule.head.relation]
            columns = (*(v.name for v in types), *declared.columns)
            declarations[name] = Declaration(name, columns, (*types.values(), *declared.types))
            # An aggregate's value is not in the body, so it is read back from the head.
            head = tuple(Variable("the total") if isinstance(t, Aggregate) else t for t in rule.head.terms)
            total = tuple(t if isinstance(t, Variable | str | int) else WILDCARD for t in head)
            body = (*rule.body, Atom(rule.head.relation, total)) if rule.aggregates else rule.body
            rules.append(Rule(Atom(name, (*types, *head), place=rule.place), body))
            self._witnesses[name] = (original, rule, list(types))
        self._engine = Engine(Program(declarations, tuple(rules)))

    def prove(self, facts: Facts, goals: Iterable[Key]) -> dict[Key, Proof]:
        """A proof for each goal that holds."""
        given = {(name, each) for name, rows in self._engine.given(facts).items() for each in rows}
        steps = _well_founded(list(self._steps(facts)), given)
        return {goal: _proof(goal, steps) for goal in goals if goal in steps or goal in given}

    def _steps(self, facts: Facts) -> Iterator[tuple[Key, _Step]]:
        for name, rows in self._engine.evaluate(facts, list(self._witnesses)).items():
            original, rule, names = self._witnesses[name]
            totals: dict[Key, _Step] = {}
            for row in rows:
                key, step = (rule.head.relation, row[len(names) :]), _Step(original, [], [])
                step = totals.setdefault(key, step) if rule.aggregates else step
                _add_premises(step, rule, dict(zip(names, row, strict=False)))
                yield key, step


def _proof(goal: Key, steps: Mapping[Key, _Step]) -> Proof:
    rules: dict[Rule, None] = {}
    leaves: dict[Fact, None] = {}
    pending, seen = [goal], {goal}
    for key in pending:
        if step := steps.get(key):
            rules[step.rule] = None
            leaves.update(dict.fromkeys(step.absences))
            pending += [premise for premise in dict.fromkeys(step.premises) if premise not in seen]
            seen.update(step.premises)
        else:
            leaves[Fact(*key)] = None
    return Proof(tuple(rules), tuple(leaves))


def _well_founded(candidates: list[tuple[Key, _Step]], given: set[Key]) -> dict[Key, _Step]:
    """One step for each derived row, such that no row rests on itself."""
    chosen: dict[Key, _Step] = {}
    known = set(given)
    while ready := [(k, s) for k, s in candidates if k not in known and known.issuperset(s.premises)]:
        for key, step in ready:
            chosen.setdefault(key, step)
        known.update(chosen)
    return chosen


def _add_premises(step: _Step, rule: Rule, values: Mapping[Variable, Constant]) -> None:
    for atom in rule.atoms:
        row = tuple(t if isinstance(t, str | int) else values.get(t) for t in atom.terms)  # type: ignore[arg-type]
        if atom.negated:
            step.absences.append(Fact(atom.relation, row, absent=True))
        else:
            step.premises.append((atom.relation, tuple(value for value in row if value is not None)))
