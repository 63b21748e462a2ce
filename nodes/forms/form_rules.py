"""A form's conditions, its own rules and the completeness rules, as one program."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Iterator
from dataclasses import replace
from importlib import resources

from lineage.base.document import Place
from lineage.nodes.forms.groups import groups_of
from lineage.nodes.forms.lapsing import Possibilities
from lineage.nodes.forms.rule_names import DERIVED, READ, TODAY, check_names, reads_today
from lineage.nodes.forms.slot import Slot, condition_of
from lineage.nodes.forms.spec import FormSpec
from lineage.rules.checker import check
from lineage.rules.engine import Engine
from lineage.rules.parser import parse
from lineage.rules.proof import Prover
from lineage.rules.syntax import Atom, Declaration, Program, Rule, Variable, reads

_REQUEST = Variable("R")
# Only a form that has a group is given these, so any other may use the names for relations of its own.
_OF_ITEM = ("request", "part", "position")
_ITEMS = {
    "item": Declaration("item", (*_OF_ITEM, "value"), ("symbol", "symbol", "int64", "symbol")),
    "item_amount": Declaration("item_amount", (*_OF_ITEM, "amount"), ("symbol", "symbol", "int64", "int64")),
}


def built_in(relation: str) -> str:
    """The name of one of completeness.dl's relations, kept apart from any that a form declares."""
    return relation if relation in (*READ, *DERIVED) else f"built-in {relation}"


@functools.cache
def _completeness() -> Program:
    text = resources.files("lineage.rules").joinpath("completeness.dl").read_text(encoding="utf-8")
    program = parse(text, Place("completeness.dl", 1))
    check(program)

    def renamed(atom: Atom) -> Atom:
        return replace(atom, relation=built_in(atom.relation))

    return Program(
        {built_in(name): declaration for name, declaration in program.declarations.items()},
        tuple(Rule(renamed(r.head), tuple(map(renamed, r.atoms)), r.text) for r in program.rules),
    )


class FormRules:
    def __init__(self, form: FormSpec) -> None:
        base = _completeness()
        shared = {name: base.declarations[name] for name in (*READ, *DERIVED)}
        if reads_today(form):
            shared[TODAY] = replace(base.declarations["amount"], name=TODAY)
        shared |= _ITEMS if groups_of(form) else {}
        self.own = own = parse(form.rules, Place(*form._rules_origin), shared)
        check(own)
        check_names(own, form)
        declarations = {**base.declarations, **shared, **own.declarations}
        rules = list(own.rules)
        for slot in form.slots.values():
            rules += _condition_rules(slot, form, declarations) if condition_of(slot) else ()
        self.program = Program(declarations, tuple(rules))
        """The form's own rules and its conditions."""
        self.engine = Engine(Program(declarations, (*base.rules, *rules)))
        self.possibilities = Possibilities(self.program)
        self.requiring: dict[str, list[Rule]] = {}
        """The rules that can require each slot; a slot's own condition comes last."""
        for rule in rules:
            if rule.head.relation == "needs":
                name = rule.head.terms[1]
                for each in [name] if isinstance(name, str) else self.possibilities.conditional:
                    self.requiring.setdefault(each, []).append(rule)

    @functools.cached_property
    def prover(self) -> Prover:
        """Proves `needs`. A slot's own condition takes no proof, so it is here only if a rule reads it."""
        dependencies = reads(self.own.rules).get("needs", set())
        if "needs" in dependencies:
            return Prover(self.program)
        used = tuple(rule for rule in self.own.rules if rule.head.relation in {"needs", *dependencies})
        return Prover(Program(self.own.declarations, used))


def _condition_rules(slot: Slot, form: FormSpec, declarations: dict[str, Declaration]) -> Iterator[Rule]:
    """`required: {...}` as a rule over tables of the accepted values, which join `declarations`."""
    tasks = tuple(task.name for task in form.tasks.values() if slot.name in task.slots)
    tests = [("present", (other,), values) for other, values in condition_of(slot).items()]
    limited = [("task", (), tasks)] if 0 < len(tasks) < len(form.tasks) else []
    body: list[Atom] = []
    for index, (relation, subject, values) in enumerate((*tests, *limited)):
        if len(values) == 1:
            body.append(Atom(relation, (_REQUEST, *subject, values[0])))
            continue
        table, value = f"accepted {index} {slot.name}", Variable(f"V{index}")
        declarations[table] = Declaration(table, ("value",), ("symbol",))
        yield from (Rule(Atom(table, (each,))) for each in values)
        body += [Atom(relation, (_REQUEST, *subject, value)), Atom(table, (value,))]
    shown = (
        f"{k}: {v[0]}" if len(v) == 1 else f"{k}: [{', '.join(v)}]" for k, v in condition_of(slot).items()
    )
    head = Atom("needs", (_REQUEST, slot.name), place=slot._place)
    yield Rule(head, tuple(body), f"required: {{{', '.join(shown)}}}")


_compiled: weakref.WeakKeyDictionary[FormSpec, FormRules] = weakref.WeakKeyDictionary()


def rules_of(form: FormSpec) -> FormRules:
    """Checked and compiled once for each form."""
    if (rules := _compiled.get(form)) is None:
        rules = _compiled[form] = FormRules(form)
    return rules
