"""What a dialogue collects: slots, the tasks that need them, and rules."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from lineage.nodes.forms.slot import Slot, Texts


@dataclass(frozen=True)
class Task:
    """One kind of request. A slot with a condition is in `optional`, and is required while that holds."""

    name: str
    description: str = ""
    phrases: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    questions: Mapping[str, Texts] = field(default_factory=dict, compare=False, repr=False)
    """For slots that this task asks for in words of its own."""
    _iri: str = field(default="", compare=False, repr=False)
    """The class that the task was read from, in an ontology."""

    @property
    def slots(self) -> tuple[str, ...]:
        return self.required + self.optional


@dataclass(frozen=True, eq=False)
class Form:
    """Make one with `load`, `from_dict` or `from_model`, which check it."""

    name: str
    slots: Mapping[str, Slot]
    tasks: Mapping[str, Task] = field(default_factory=dict)
    """Never empty: a form that declares no task has one, named as the form."""
    rules: str = ""
    description: str = ""
    notes: tuple[str, ...] = ()
    """What the form's source says that a form cannot express."""
    _rules_origin: tuple[str, int] = ("rules", 1)
    """The file and line at which `rules` begins, for messages."""
    messages: Mapping[str, Texts] = field(default_factory=dict)
    """A violation's message as the rules have it, to its wording in each language."""

    def __post_init__(self) -> None:
        if not self.tasks:
            required = tuple(name for name, slot in self.slots.items() if slot.required is True)
            optional = tuple(name for name, slot in self.slots.items() if slot.required is not True)
            task = Task(self.name, self.description, required=required, optional=optional)
            object.__setattr__(self, "tasks", {self.name: task})

    # The readers build forms, so they are imported when called.

    @staticmethod
    def load(path: str | os.PathLike[str], name: str | None = None) -> Form:
        """Read a form file, a Rasa domain, a Schema-Guided Dialogue schema or an ontology in Turtle.

        `name` picks the form, service or class. What cannot be carried over is in `notes`, and is warned of.
        """
        from lineage.nodes.forms.formats.files import load_form

        return load_form(path, name)

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> Form:
        """Read what a form file would hold. A rules file is relative to the working directory."""
        from lineage.nodes.forms.formats.files import form_from_dict

        return form_from_dict(data)

    @staticmethod
    def from_model(model: type[BaseModel], *, rules: str | os.PathLike[str] | None = None) -> Form:
        """A slot for each field of a pydantic model. `rules` is a `.dl` file, or Datalog itself."""
        from lineage.nodes.forms.formats.models import form_from_model

        return form_from_model(model, rules)

    def to_turtle(self, facts: Mapping[str, Any], task: str | None = None) -> str:
        """A reply's `facts` and `task` as an RDF document."""
        from lineage.nodes.forms.formats.turtle import facts_as_turtle

        return facts_as_turtle(self, facts, task)

    def fingerprint(self) -> dict[str, Any]:
        """All that affects a conversation, as plain data; where the form was read from is left out."""
        questions = {name: task.questions for name, task in self.tasks.items() if task.questions}
        return {
            "name": self.name,
            "description": self.description,
            "slots": [_plain(slot) for slot in self.slots.values()],
            "tasks": [_plain(task) for task in self.tasks.values()],
            "rules": self.rules,
            **({"messages": to_jsonable_python(self.messages)} if self.messages else {}),
            **({"questions": to_jsonable_python(questions)} if questions else {}),
        }


def worded_for(form: Form, task: str | None) -> Form:
    """The form with a task's own questions in place of the slots'."""
    questions = form.tasks[task].questions if task and task in form.tasks else {}
    own = {name: replace(form.slots[name], questions=texts) for name, texts in questions.items()}
    return replace(form, slots={**form.slots, **own}) if own else form


def _plain(part: Slot | Task) -> Any:
    return to_jsonable_python({each.name: getattr(part, each.name) for each in fields(part) if each.compare})
