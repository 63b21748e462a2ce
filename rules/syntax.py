"""A Datalog program as data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from lineage.base.document import Place

INT_MIN, INT_MAX = -(2**63) + 1, 2**63 - 1

ColumnType: TypeAlias = Literal["symbol", "int64"]
Constant: TypeAlias = str | int
Row: TypeAlias = tuple[Constant, ...]
Facts: TypeAlias = Mapping[str, Iterable[Iterable[Constant]]]


@dataclass(frozen=True)
class Variable:
    name: str


WILDCARD = Variable("_")


@dataclass(frozen=True)
class Arithmetic:
    operator: str
    left: Term
    right: Term


@dataclass(frozen=True)
class Aggregate:
    function: str
    over: Variable


Term: TypeAlias = Constant | Variable | Arithmetic | Aggregate


@dataclass(frozen=True)
class Atom:
    relation: str
    terms: tuple[Term, ...]
    negated: bool = False
    place: Place = field(default=Place(), compare=False)


@dataclass(frozen=True)
class Comparison:
    operator: str
    left: Term
    right: Term
    place: Place = field(default=Place(), compare=False)

    @property
    def terms(self) -> tuple[Term, Term]:
        return self.left, self.right


Clause: TypeAlias = Atom | Comparison


@dataclass(frozen=True)
class Rule:
    """With an empty body, a fact."""

    head: Atom
    body: tuple[Clause, ...] = ()
    text: str = ""

    @property
    def place(self) -> Place:
        return self.head.place

    @property
    def atoms(self) -> list[Atom]:
        return [clause for clause in self.body if isinstance(clause, Atom)]

    @property
    def aggregates(self) -> bool:
        return any(isinstance(term, Aggregate) for term in self.head.terms)


@dataclass(frozen=True)
class Declaration:
    name: str
    columns: tuple[str, ...]
    types: tuple[ColumnType, ...]
    place: Place = field(default=Place())

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map('{}: {}'.format, self.columns, self.types))})"


@dataclass(frozen=True)
class Program:
    declarations: Mapping[str, Declaration]
    rules: tuple[Rule, ...]


def variables(*terms: Term) -> Iterator[Variable]:
    """Each occurrence of a named variable."""
    for term in terms:
        if isinstance(term, Arithmetic):
            yield from variables(term.left, term.right)
        elif isinstance(term, Aggregate):
            yield from variables(term.over)
        elif isinstance(term, Variable) and term != WILDCARD:
            yield term


def is_positive(clause: Clause) -> bool:
    return isinstance(clause, Atom) and not clause.negated


def assignment(clause: Clause, bound: Iterable[Variable]) -> tuple[Variable, Term] | None:
    """The variable that `X = expression` gives a value to, if X has none yet and the expression has."""
    if isinstance(clause, Comparison) and clause.operator == "=":
        known = set(bound)
        for target, source in ((clause.left, clause.right), (clause.right, clause.left)):
            if isinstance(target, Variable) and target not in known and known >= set(variables(source)):
                return target, source
    return None


def bound_variables(body: Iterable[Clause]) -> list[Variable]:
    """The variables that get a value from a positive atom or an assignment, in that order."""
    clauses = list(body)
    bound = dict.fromkeys(v for clause in clauses if is_positive(clause) for v in variables(*clause.terms))
    while found := next(filter(None, (assignment(clause, bound) for clause in clauses)), None):
        bound[found[0]] = None
    return list(bound)


def name_wildcards(rule: Rule) -> Rule:
    """The rule with a fresh variable for each `_` of a positive atom, so that every matching row shows."""
    body: list[Clause] = []
    for index, clause in enumerate(rule.body):
        if isinstance(clause, Atom) and not clause.negated:
            terms = (Variable(f"_ {index} {i}") if t == WILDCARD else t for i, t in enumerate(clause.terms))
            clause = Atom(clause.relation, tuple(terms), place=clause.place)
        body.append(clause)
    return Rule(rule.head, tuple(body), rule.text)


def reads(rules: Iterable[Rule]) -> dict[str, set[str]]:
    """For each derived relation, the relations that it depends on, directly or not."""
    direct: dict[str, set[str]] = {}
    for rule in rules:
        direct.setdefault(rule.head.relation, set()).update(atom.relation for atom in rule.atoms)
    closure: dict[str, set[str]] = {}
    for relation, first in direct.items():
        seen, pending = set(first), list(first)
        while pending:
            new = direct.get(pending.pop(), set()) - seen
            seen |= new
            pending += new
        closure[relation] = seen
    return closure


def recursive_atoms(rule: Rule, dependencies: Mapping[str, set[str]]) -> list[Atom]:
    """The atoms of the body that depend on the rule's own head."""
    return [atom for atom in rule.atoms if rule.head.relation in dependencies.get(atom.relation, ())]
