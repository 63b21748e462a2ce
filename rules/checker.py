"""Refuses, with a line number, the programs that pyrewire would answer wrongly without a word."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping

from lineage.base.document import Place
from lineage.errors import suggest
from lineage.rules.syntax import (
    WILDCARD,
    Aggregate,
    Arithmetic,
    Atom,
    Clause,
    ColumnType,
    Comparison,
    Declaration,
    Program,
    Rule,
    Term,
    Variable,
    assignment,
    bound_variables,
    reads,
    recursive_atoms,
    variables,
)

_MAX_CLAUSES = 100
_IN_WORDS = {"symbol": "text", "int64": "a number"}
# Names that nobody would mistake for a constant.
_PLAINLY_A_VARIABLE = re.compile(r"_.*|[A-Za-z][0-9]*")

Declarations = Mapping[str, Declaration]


def check(program: Program) -> None:
    dependencies = reads(program.rules)
    definitions = Counter(rule.head.relation for rule in program.rules)
    for rule in program.rules:
        _check_shape(rule, program.declarations)
        _check_bare_words(rule, program.declarations)
        _check_bound(rule)
        _check_types(rule, program.declarations)
        _check_recursion(rule, recursive_atoms(rule, dependencies))
        if rule.aggregates and definitions[rule.head.relation] > 1:
            raise rule.place.error(
                f"{rule.head.relation!r} aggregates, so it can have no other rule or fact."
            )


def _check_shape(rule: Rule, declarations: Declarations) -> None:
    if len(rule.body) > _MAX_CLAUSES:
        raise rule.place.error(f"the rule is past the limit of {_MAX_CLAUSES} conditions.")
    for atom in (rule.head, *rule.atoms):
        name = atom.relation
        if name not in declarations:
            hint = f"{suggest(name, declarations)} A relation of your own needs a .decl line."
            raise atom.place.error(f"{name!r} is not declared.{hint}")
        if len(atom.terms) != len(declarations[name].types):
            raise atom.place.error(f"{declarations[name]} is used with {len(atom.terms)} arguments.")
    for atom in rule.atoms:
        if any(isinstance(term, Arithmetic | Aggregate) for term in atom.terms):
            raise atom.place.error(f"{atom.relation!r} takes no formula. Name it first, as in 'M = N + 1'.")
    if not rule.body and any(isinstance(term, Arithmetic) for term in rule.head.terms):
        raise rule.place.error("a fact holds only numbers and text, not a formula.")
    if sum(isinstance(term, Aggregate) for term in rule.head.terms) > 1:
        raise rule.place.error("a rule can have only one aggregate.")
    for term in rule.head.terms:
        _check_value(term.over if isinstance(term, Aggregate) else term, rule.place)
    for clause in rule.body:
        if isinstance(clause, Comparison):
            _check_value(clause.left, clause.place)
            _check_value(clause.right, clause.place)


def _check_value(term: Term, place: Place) -> None:
    if term == WILDCARD:
        raise place.error("'_' has no value, so it cannot stand in a head or a comparison.")
    if isinstance(term, Aggregate):
        raise place.error(f"{term.function} can only be a whole argument of a rule's head.")
    if isinstance(term, Arithmetic):
        _check_value(term.left, place)
        _check_value(term.right, place)


def _check_bare_words(rule: Rule, declarations: Declarations) -> None:
    """A word that is used once matches anything, and was most likely meant as a constant."""
    clauses: tuple[Clause, ...] = (rule.head, *rule.body)
    uses = Counter(variable for clause in clauses for variable in variables(*clause.terms))
    for clause in clauses:
        columns = declarations[clause.relation].columns if isinstance(clause, Atom) else ()
        for index, term in enumerate(clause.terms):
            if not isinstance(term, Variable) or uses[term] != 1 or _PLAINLY_A_VARIABLE.fullmatch(term.name):
                continue
            if not columns or term.name.casefold() != columns[index].casefold():
                raise clause.place.error(
                    f"{term.name} is a variable, and the rule uses it nowhere else. "
                    f'Write "{term.name}" in quotes for the text, or _ for any value.'
                )


def _check_bound(rule: Rule) -> None:
    bound = set(bound_variables(rule.body))
    for clause in (rule.head, *rule.body):
        for variable in variables(*clause.terms):
            if variable not in bound:
                negated = isinstance(clause, Atom) and clause.negated
                hint = "Write _ for any value" if negated else f'If it is text, write "{variable.name}"'
                raise clause.place.error(
                    f"{variable.name} gets no value from a positive condition of the rule. {hint}."
                )


def variable_types(rule: Rule, declarations: Declarations) -> dict[Variable, ColumnType]:
    types: dict[Variable, ColumnType] = {}
    for atom in (atom for atom in rule.atoms if not atom.negated):
        for term, kind in zip(atom.terms, declarations[atom.relation].types, strict=True):
            if isinstance(term, Variable) and term != WILDCARD:
                types.setdefault(term, kind)
    while found := next(((a, c) for c in rule.body if (a := assignment(c, types))), None):
        (target, source), clause = found
        types[target] = _type_of(source, types, clause.place)
    return types


def _check_types(rule: Rule, declarations: Declarations) -> None:
    types = variable_types(rule, declarations)
    for atom in (*rule.atoms, rule.head):
        declaration = declarations[atom.relation]
        for term, column, kind in zip(atom.terms, declaration.columns, declaration.types, strict=True):
            if term != WILDCARD and (actual := _type_of(term, types, atom.place)) != kind:
                raise atom.place.error(
                    f"{column!r} of {atom.relation!r} is {_IN_WORDS[kind]}, "
                    f"but {_describe(term)} is {_IN_WORDS[actual]}."
                )
    for clause in rule.body:
        if isinstance(clause, Comparison):
            left, right = (_type_of(term, types, clause.place) for term in clause.terms)
            if left != right:
                raise clause.place.error(f"this compares {_IN_WORDS[left]} with {_IN_WORDS[right]}.")
            if left == "symbol" and clause.operator not in ("=", "!="):
                raise clause.place.error(f"text has no order: {clause.operator} compares only numbers.")


def _type_of(term: Term, types: Mapping[Variable, ColumnType], place: Place) -> ColumnType:
    if isinstance(term, Variable):
        return types[term]
    operands: tuple[Term, ...] = ()
    if isinstance(term, Arithmetic):
        if term.operator in "/%" and term.right == 0:
            raise place.error("this divides by zero.")
        operands = (term.left, term.right)
    elif isinstance(term, Aggregate) and term.function != "count":
        operands = (term.over,)
    for operand in operands:
        if _type_of(operand, types, place) != "int64":
            raise place.error(f"{_describe(operand)} is text, and only numbers can be calculated with.")
    return "symbol" if isinstance(term, str) else "int64"


def _describe(term: Term) -> str:
    if isinstance(term, Variable):
        return term.name
    return repr(term) if isinstance(term, str | int) else "the result"


def _check_recursion(rule: Rule, recursive: list[Atom]) -> None:
    if not recursive:
        return
    name = rule.head.relation
    for atom in recursive:
        if atom.negated:
            raise atom.place.error(f"{name!r} depends on its own absence, through !{atom.relation}.")
    if rule.aggregates:
        raise rule.place.error(f"{name!r} aggregates over itself.")
    copied = {variable for atom in rule.atoms if not atom.negated for variable in variables(*atom.terms)}
    for term in rule.head.terms:
        if isinstance(term, Arithmetic) or (isinstance(term, Variable) and term not in copied):
            raise rule.place.error(f"{name!r} calculates new values from its own, so it might never finish.")
