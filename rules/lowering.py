"""Rewrites checked rules into the few shapes that pyrewire is known to answer rightly.

The text it gets holds generated names and integers only: each symbol is replaced by its number.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from lineage.rules.syntax import (
    WILDCARD,
    Aggregate,
    Arithmetic,
    Atom,
    Clause,
    Comparison,
    Program,
    Rule,
    Term,
    Variable,
    assignment,
    is_positive,
    name_wildcards,
    reads,
    recursive_atoms,
    variables,
)

# One row, for a rule that has no positive atom to start from. No user's name holds a space.
UNIT = "the unit"


def seed_of(relation: str) -> str:
    """pyrewire takes no rows for a derived relation, so its facts go into this one and are copied."""
    return f"{relation} as given"


@dataclass(frozen=True)
class Lowered:
    text: str
    names: Mapping[str, str]
    """Relation to its name in `text`. One that no rule mentions is absent."""
    symbols: Mapping[str, int]


def lower(program: Program) -> Lowered:
    writer = _Writer()
    dependencies = reads(program.rules)
    derived = {rule.head.relation for rule in program.rules if rule.body}
    for relation in sorted(derived & {rule.head.relation for rule in program.rules if not rule.body}):
        columns = tuple(Variable(str(i)) for i in range(len(program.declarations[relation].types)))
        writer.emit(Atom(relation, columns), [Atom(seed_of(relation), columns)])
    for rule in program.rules:
        if rule.body:
            rule = name_wildcards(rule) if rule.aggregates else rule
            _Chain(writer, rule, recursive_atoms(rule, dependencies)).write()
    return Lowered("\n".join(writer.lines) + "\n", writer.names, writer.symbols)


class _Chain:
    """One rule, as a chain of steps.

    Each calculation gets a step of its own, in a head: there pyrewire reports an overflow or a division by
    zero, which in a comparison would only drop the row.
    """

    def __init__(self, writer: _Writer, rule: Rule, recursive: Sequence[Atom]) -> None:
        self._writer = writer
        self._rule = rule
        # pyrewire loses rows when a filtered atom comes before the recursive one.
        self._atoms = sorted((a for a in rule.atoms if not a.negated), key=lambda atom: atom not in recursive)
        self._body: list[Clause] = []
        self._bound: list[Variable] = []

    def write(self) -> None:
        self._join()
        pending = [clause for clause in self._rule.body if not is_positive(clause)]
        while pending:
            # Plain tests go first, so that `N != 0` protects a division wherever it is written.
            clause = min(filter(self._is_ready, pending), key=self._calculates)
            pending.remove(clause)
            self._add(clause)
        head = tuple(map(self._simplify, self._rule.head.terms))
        head = tuple(self._aggregate(t, head) if isinstance(t, Aggregate) else t for t in head)
        self._writer.emit(Atom(self._rule.head.relation, head), self._body)

    def _join(self) -> None:
        """Two atoms at a time: pyrewire fails on some longer joins."""
        pending = self._atoms or [Atom(UNIT, (WILDCARD,))]
        while pending:
            if len(self._body) == 2:
                self._forget_all_but(pending)
                self._step()
            atom = next((a for a in pending if set(variables(*a.terms)) & set(self._bound)), pending[0])
            pending.remove(atom)
            self._body.append(atom)
            self._bound = list(dict.fromkeys((*self._bound, *variables(*atom.terms))))

    def _forget_all_but(self, pending: Sequence[Atom]) -> None:
        """Drop the variables that nothing later reads. An aggregate counts matches, so it needs them all."""
        if not self._rule.aggregates:
            later = (self._rule.head, *pending, *(c for c in self._rule.body if not is_positive(c)))
            needed = {variable for clause in later for variable in variables(*clause.terms)}
            self._bound = [variable for variable in self._bound if variable in needed]

    def _aggregate(self, term: Aggregate, head: Sequence[Term]) -> Variable:
        """A step grouped by variables only: pyrewire overwrites a constant beside an aggregate."""
        self._step()
        self._bound = list(dict.fromkeys(each for each in head if isinstance(each, Variable)))
        return self._named(term)

    def _is_ready(self, clause: Clause) -> bool:
        return set(variables(*clause.terms)) <= set(self._bound) or bool(assignment(clause, self._bound))

    def _calculates(self, clause: Clause) -> bool:
        return any(isinstance(term, Arithmetic) for term in clause.terms)

    def _add(self, clause: Clause) -> None:
        if found := assignment(clause, self._bound):
            target, source = found
            self._step((target, self._simplify(source)))
        elif isinstance(clause, Comparison):
            left, right = self._simplify(clause.left), self._simplify(clause.right)
            self._body.append(Comparison(clause.operator, left, right))
        else:
            self._body.append(clause)

    def _simplify(self, term: Term) -> Term:
        if not isinstance(term, Arithmetic):
            return term
        return self._named(Arithmetic(term.operator, self._simplify(term.left), self._simplify(term.right)))

    def _named(self, term: Term) -> Variable:
        result = Variable(self._writer.fresh_name())
        self._step((result, term))
        return result

    def _step(self, new: tuple[Variable, Term] | None = None) -> None:
        """Store the body so far in a relation of its own, with one more column if `new` is given."""
        name = self._writer.fresh_name()
        columns: tuple[Term, ...] = (*self._bound, new[1]) if new else tuple(self._bound)
        self._writer.emit(Atom(name, columns or (0,)), self._body)
        self._bound += [new[0]] if new else []
        self._body = [Atom(name, tuple(self._bound) or (WILDCARD,))]


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[str, str] = {}
        self.symbols: dict[str, int] = {}
        self._counter = itertools.count()

    def fresh_name(self) -> str:
        return f"step {next(self._counter)}"

    def emit(self, head: Atom, body: Iterable[Clause]) -> None:
        scope: dict[Variable, int] = {}
        clauses = ", ".join(self._clause(clause, scope) for clause in body)
        self.lines.append(f"{self._clause(head, scope)} :- {clauses}.")

    def _clause(self, clause: Clause, scope: dict[Variable, int]) -> str:
        terms = [self._term(term, scope) for term in clause.terms]
        if isinstance(clause, Comparison):
            return f" {clause.operator} ".join(terms)
        if clause.relation not in self.names:
            name = self.names[clause.relation] = f"r{len(self.names)}"
            self.lines.append(f".decl {name}({', '.join(f'c{i}: int64' for i in range(len(terms)))})")
        return f"{'!' if clause.negated else ''}{self.names[clause.relation]}({', '.join(terms)})"

    def _term(self, term: Term, scope: dict[Variable, int]) -> str:
        if isinstance(term, Variable):
            return "_" if term == WILDCARD else f"v{scope.setdefault(term, len(scope))}"
        if isinstance(term, Arithmetic):
            return f"{self._term(term.left, scope)} {term.operator} {self._term(term.right, scope)}"
        if isinstance(term, Aggregate):
            return f"{term.function}({self._term(term.over, scope)})"
        return str(self.symbols.setdefault(term, len(self.symbols)) if isinstance(term, str) else term)
