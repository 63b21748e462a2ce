"""Checks a form's own rules against the form: a misspelt slot or choice would simply never match."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from lineage.base.document import Place
from lineage.errors import suggest
from lineage.nodes.forms.groups import groups_of
from lineage.nodes.forms.slot import Slot
from lineage.nodes.forms.spec import FormSpec
from lineage.rules.syntax import Atom, Comparison, Program, Rule, Term, Variable

READ = ("request", "task", "present", "amount")
OF_ITEMS = ("item", "item_amount")
DERIVED = ("needs", "violation")
_WITH_AMOUNT = ("int", "number", "money", "duration", "date", "time", "datetime")
TODAY = "today"
"""Also read from the conversation, unless the form declares a relation of that name."""
# Before a slot's name, among the values that rules are given: the day on which the slot was set.
DAY_OF = ".today."


def reads_today(form: FormSpec) -> bool:
    rules = re.sub(r'"(?:[^"\\\n]|\\.)*"|//[^\n]*', "", form.rules)
    return bool(re.search(rf"\b{TODAY}\s*\(", rules)) and not re.search(rf"\.decl\s+{TODAY}\b", rules)


def check_names(program: Program, form: FormSpec) -> None:
    read: tuple[str, ...] = (*READ, TODAY) if reads_today(form) else READ
    read += OF_ITEMS if groups_of(form) else ()
    known = {*read, *DERIVED, *(rule.head.relation for rule in program.rules)}
    for rule in program.rules:
        if rule.head.relation in read:
            raise rule.place.error(
                f"{rule.head.relation!r} comes from the conversation, so rules cannot add to it. "
                "Derive 'needs', 'violation' or a relation of your own."
            )
        for atom in (rule.head, *rule.atoms):
            if atom.relation not in known:
                raise atom.place.error(f"{atom.relation!r} has no rule and no fact, so it is always empty.")
            if atom.relation in (*read, *DERIVED):
                _check_atom(atom, rule, form)


def _check_atom(atom: Atom, rule: Rule, form: FormSpec) -> None:
    if not isinstance(atom.terms[0], Variable):
        raise atom.place.error(f"the first argument of {atom.relation!r} is the request: use a variable, R.")
    if atom.relation == "request":
        return
    if atom.relation == "task":
        _check_term(atom.terms[1], form.tasks, "a task of the form", atom, rule)
        return
    name = atom.terms[1]
    owner = form.slots.get(name.partition(".")[0]) if isinstance(name, str) and "." in name else None
    if atom.relation in OF_ITEMS or (owner and owner.slots and atom.relation in READ):
        _check_part(atom, rule, form)
        return
    if isinstance(name, str) and "." in name and atom.relation in READ:
        return
    _check_term(name, form.slots, "a slot of the form", atom, rule)
    if not isinstance(name, str):
        return
    slot = form.slots[name]
    if atom.relation == "amount" and slot.type not in (*_WITH_AMOUNT, "group"):
        raise atom.place.error(f"{name!r} is {slot.type}, so it has no amount. Read it with 'present'.")
    if atom.relation == "present" and (values := _values(slot)):
        _check_term(atom.terms[2], values, f"a value of {name!r}", atom, rule)


def _check_part(atom: Atom, rule: Rule, form: FormSpec) -> None:
    parts = {f"{each.name}.{name}": part for each in groups_of(form) for name, part in each.slots.items()}
    name = atom.terms[1]
    _check_term(name, parts, "a part of a group", atom, rule)
    if not isinstance(name, str):
        return
    if atom.relation == "amount":
        raise atom.place.error(f'each item has its own {name!r}: write item_amount(R, "{name}", I, N).')
    if atom.relation == "item_amount" and parts[name].type not in _WITH_AMOUNT:
        raise atom.place.error(f"{name!r} is {parts[name].type}, so it has no amount. Read it with 'item'.")
    if atom.relation != "item_amount" and (values := _values(parts[name])):
        _check_term(atom.terms[-1], values, f"a value of {name!r}", atom, rule)


def lookup_reads(program: Program) -> Iterator[tuple[str, Atom, list[str]]]:
    """Each `lookup.field` that is read, with its atom and the texts that its value is compared with."""
    for rule in program.rules:
        for atom in (atom for atom in rule.atoms if atom.relation in ("present", "amount")):
            for name in (text for text in _texts(atom.terms[1], rule) if "." in text):
                is_only = atom.terms[1] == name
                place = atom.place if atom.place != Place() else rule.place
                yield name, replace(atom, place=place), list(_texts(atom.terms[2], rule) if is_only else ())


def _values(slot: Slot) -> Collection[str]:
    values = ("true", "false") if slot.type == "bool" else tuple(slot.choices)
    return values and (*values, "any")


def _check_term(term: Term, known: Collection[str], what: str, atom: Atom, rule: Rule) -> None:
    if isinstance(term, Variable) and term.name in known and len(term.name) > 1:
        raise atom.place.error(f'{term.name} is a variable here, but also {what}. Write "{term.name}".')
    for text in _texts(term, rule):
        is_lookup_field = isinstance(term, Variable) and "." in text and atom.relation in READ
        if text not in known and not is_lookup_field:
            raise atom.place.error(f"{text!r} is not {what}.{suggest(text, known)}")


def _texts(term: Term, rule: Rule) -> Iterator[str]:
    """The text that `term` is, or those that the rule compares it with."""
    terms: Iterable[Term] = [term]
    if isinstance(term, Variable):
        terms = (t for c in rule.body if isinstance(c, Comparison) and term in c.terms for t in c.terms)
    return (each for each in terms if isinstance(each, str))
