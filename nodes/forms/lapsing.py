"""Tells a condition that is false from one that is not decided yet.

A slot may still come to be needed if a rule for it holds once the undecided parts of its body are left out.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Set

from lineage.rules.engine import Engine
from lineage.rules.syntax import (
    WILDCARD,
    Atom,
    Clause,
    Declaration,
    Facts,
    Program,
    Rule,
    Variable,
    bound_variables,
    reads,
    variables,
)

_POSSIBLE = "possibly needed"
# Beside slots' names, what an atom may read: a slot picked by a variable, or what never lapses a value.
_EVERY_SLOT = ".every"
_NEVER_DECIDED = ".never"


class Possibilities:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._needs = [rule for rule in program.rules if rule.head.relation == "needs"]
        direct: dict[str, set[str]] = {}
        for rule in program.rules:
            direct.setdefault(rule.head.relation, set()).update(*map(_read_directly, rule.atoms))
        self._reads = {
            relation: direct[relation].union(*(direct.get(other, ()) for other in others))
            for relation, others in reads(program.rules).items()
        }
        self._sources = frozenset(self._reads.get("needs", ()))
        self._engine: Callable[[frozenset[str]], Engine] = functools.lru_cache(maxsize=64)(self._compile)

    @functools.cached_property
    def conditional(self) -> frozenset[str]:
        """The slots that some rule can require."""
        named = [rule.head.terms[1] for rule in self._needs]
        if all(isinstance(name, str) for name in named):
            return frozenset(map(str, named))
        return self._evaluate(self._sources, {"request": [("",)]})

    def possibly_needed(self, facts: Facts, undecided: Set[str], lookups: Set[str]) -> frozenset[str]:
        """The slots that are needed, or could be once the `undecided` slots and other lookups are known."""
        waiting = {name for name in self._sources if "." in name and name.partition(".")[0] not in lookups}
        unknown = (self._sources & undecided) | waiting
        return self._evaluate(unknown if undecided else unknown - {_EVERY_SLOT}, facts)

    def depend_on(self, slots: Set[str]) -> bool:
        return bool(slots) and (_EVERY_SLOT in self._sources or not self._sources.isdisjoint(slots))

    def _evaluate(self, unknown: Iterable[str], facts: Facts) -> frozenset[str]:
        rows = self._engine(frozenset(unknown)).evaluate(facts, [_POSSIBLE])[_POSSIBLE]
        return frozenset(str(slot) for (slot,) in rows)

    def _compile(self, unknown: frozenset[str]) -> Engine:
        relaxed = filter(None, (self._relax(rule, unknown) for rule in self._needs))
        declarations = {
            **self._program.declarations,
            _POSSIBLE: Declaration(_POSSIBLE, ("slot",), ("symbol",)),
        }
        return Engine(Program(declarations, (*self._program.rules, *relaxed)))

    def _relax(self, rule: Rule, unknown: frozenset[str]) -> Rule | None:
        def is_decided(clause: Clause) -> bool:
            if not isinstance(clause, Atom):
                return True
            return unknown.isdisjoint(self._reads.get(clause.relation) or _read_directly(clause))

        decided = list(filter(is_decided, rule.body))
        bound = set(bound_variables(decided))
        slot = rule.head.terms[1]
        if isinstance(slot, Variable) and slot not in bound:
            return None
        body = tuple(clause for clause in decided if bound >= set(variables(*clause.terms)))
        return Rule(Atom(_POSSIBLE, (slot,), place=rule.place), body)


def _read_directly(atom: Atom) -> set[str]:
    # Facts outlive a change of task. And under "an email unless there is a phone", giving both is no mistake.
    if atom.relation == "task" or (atom.relation == "present" and atom.negated and atom.terms[2] == WILDCARD):
        return {_NEVER_DECIDED}
    if atom.relation in ("present", "amount"):
        return {atom.terms[1] if isinstance(atom.terms[1], str) else _EVERY_SLOT}
    return set()
