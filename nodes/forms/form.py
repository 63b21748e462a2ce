"""A form as users hold it: loaded, checked and hashed."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from lineage.errors import DefinitionError
from lineage.nodes.forms.slot import IF_SET, Slot
from lineage.nodes.forms.spec import FormSpec, Task

_IF_SET = ("confirm", "faq", "phrases")


@dataclass(frozen=True, eq=False)
class Form(FormSpec):
    """Make one with `load`, `from_dict` or `from_model`, which check it."""

    # The formats are slow to import, so each is imported when it is used.

    @staticmethod
    def load(path: str | os.PathLike[str], name: str | None = None, *, confirm: bool | None = None) -> Form:
        """Read a form file, a JSON Schema, tools, a Rasa domain (or its folder), SGD or Turtle.

        `name` picks the form, tool, service or class. What is lost is in `notes`, and is warned of.
        `confirm` says for every task whether it waits for a yes, whatever the source says.
        """
        from lineage.nodes.forms.formats.files import load_form, warn_of_notes

        form = _checked(load_form(path, name), confirm)
        warn_of_notes(form, path)
        return form

    @staticmethod
    def from_dict(data: Mapping[str, Any], *, confirm: bool | None = None) -> Form:
        """Read a form or a JSON Schema. A rules file is relative to the working directory."""
        from lineage.nodes.forms.formats.files import form_from_dict

        return _checked(form_from_dict(data), confirm)

    @staticmethod
    def from_model(
        model: type[BaseModel], *, rules: str | os.PathLike[str] | None = None, confirm: bool | None = None
    ) -> Form:
        """A slot for each field of a pydantic model. `rules` is a `.dl` file, or Datalog itself."""
        from lineage.nodes.forms.formats.models import form_from_model

        return _checked(form_from_model(model, rules), confirm)

    def to_turtle(self, facts: Mapping[str, Any], task: str | None = None) -> str:
        """A reply's `facts` and `task` as an RDF document."""
        from lineage.nodes.forms.formats.turtle import facts_as_turtle

        return facts_as_turtle(self, facts, task)

    def fingerprint(self) -> dict[str, Any]:
        """All that affects a conversation, as plain data; where the form was read from is left out."""
        questions = {name: task.questions for name, task in self.tasks.items() if task.questions}
        groups = {
            name: list(map(_plain, slot.slots.values())) for name, slot in self.slots.items() if slot.slots
        }
        return {
            "name": self.name,
            "description": self.description,
            "slots": [_plain(slot) for slot in self.slots.values()],
            "tasks": [_plain(task) for task in self.tasks.values()],
            "rules": self.rules,
            **({"groups": groups} if groups else {}),
            **({"messages": to_jsonable_python(self.messages)} if self.messages else {}),
            **({"questions": to_jsonable_python(questions)} if questions else {}),
            **{key: to_jsonable_python(value) for key in _IF_SET if (value := getattr(self, key))},
        }


def _checked(spec: FormSpec, confirm: bool | None) -> Form:
    from lineage.nodes.forms.form_rules import rules_of

    if not isinstance(confirm, bool | None):
        raise DefinitionError(f"'confirm' is True, False or None, not {confirm!r}.")
    if confirm is not None:
        tasks = {name: replace(task, confirm=None) for name, task in spec.tasks.items()}
        spec = replace(spec, confirm=confirm, tasks=tasks)
    form = Form(**vars(spec))
    rules_of(form)
    return form


@lru_cache(maxsize=256)
def item_form(form: Form, group: str) -> Form:
    """One item as a form of its own, for the reader and the rules of any form to work on."""
    return Form(form.name, form.slots[group].slots)


def worded_for(form: Form, task: str | None) -> Form:
    """The form with a task's own questions in place of the slots'."""
    questions = form.tasks[task].questions if task and task in form.tasks else {}
    own = {name: replace(form.slots[name], questions=texts) for name, texts in questions.items()}
    return replace(form, slots={**form.slots, **own}) if own else form


def _plain(part: Slot | Task) -> Any:
    values = {each: getattr(part, each.name) for each in fields(part) if each.compare}
    kept = {
        each.name: value
        for each, value in values.items()
        if each.metadata != IF_SET or value not in (None, (), {}, "")
    }
    return to_jsonable_python(kept)
