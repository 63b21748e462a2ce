"""Tells a condition that is false from one that is not decided yet.

A slot may still come to be needed if a rule for it holds once the undecided parts of its body are left out.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Set

from lineage.nodes.forms.rule_names import OF_ITEMS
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

    def fall_with(self, ruled_out: Set[str], among: Set[str]) -> frozenset[str]:
        """The slots `among` whose every rule needs a value of a slot that is ruled out, and so on down.

        This follows a chain of conditions to its end in one pass, where each link would take an evaluation.
        """
        standing = Counter(rule.head.terms[1] for rule in self._needs)
        if not all(isinstance(slot, str) for slot in standing):
            return frozenset()
        fallen, dead = list(ruled_out), set[int]()
        for slot in fallen:
            for index in self._resting_on.get(slot, set()) - dead:
                dead.add(index)
                needed = str(self._needs[index].head.terms[1])
                standing[needed] -= 1
                if not standing[needed] and needed in among:
                    fallen.append(needed)
        return frozenset(fallen)

    @functools.cached_property
    def _resting_on(self) -> dict[str, set[int]]:
        """For each slot, the `needs` rules that cannot hold without a value of it."""
        direct = [
            {s for a in r.atoms if not a.negated for s in _read_directly(a)} for r in self._program.rules
        ]
        # A relation in between counts if it reads one slot only, and each of its rules needs that slot.
        through: dict[str, set[str]] = {}
        for rule, slots in zip(self._program.rules, direct, strict=True):
            read = self._reads[rule.head.relation]
            through[rule.head.relation] = slots & through.get(
                rule.head.relation, read if len(read) == 1 else set()
            )
        resting: dict[str, set[int]] = {}
        for index, rule in enumerate(self._needs):
            for atom in (atom for atom in rule.atoms if not atom.negated):
                for slot in through.get(atom.relation) or _read_directly(atom):
                    resting.setdefault(slot, set()).add(index)
        return resting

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
    of_items = atom.relation in OF_ITEMS and len(atom.terms) == 4
    if (
        atom.relation in ("present", "amount")
        or of_items
        or (atom.relation == "today" and len(atom.terms) == 3)
    ):
        return {atom.terms[1] if isinstance(atom.terms[1], str) else _EVERY_SLOT}
    return set()
