"""What a dialogue collects: slots, the tasks that need them, and rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from lineage.errors import InputError, suggest
from lineage.nodes.forms.slot import IF_SET, Slot, Texts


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
    confirm: bool | None = field(default=None, metadata=IF_SET)
    """`None` follows the form."""

    @property
    def slots(self) -> tuple[str, ...]:
        return self.required + self.optional


@dataclass(frozen=True)
class Faq:
    """A question that users ask along the way."""

    about: tuple[str, ...]
    """Ways to ask it, in every language."""
    answer: Texts


@dataclass(frozen=True, eq=False)
class FormSpec:
    """A form as data, which the formats build and the rules read."""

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
    confirm: bool = False
    """Whether a complete request is read back and waits for a yes. A task can say otherwise."""
    faq: tuple[Faq, ...] = ()
    phrases: Mapping[str, Texts] = field(default_factory=dict)
    """A stock phrase's name, to the form's own wording in each language."""

    def __post_init__(self) -> None:
        if not self.tasks:
            required = tuple(name for name, slot in self.slots.items() if slot.required is True)
            optional = tuple(name for name, slot in self.slots.items() if slot.required is not True)
            task = Task(self.name, self.description, required=required, optional=optional)
            object.__setattr__(self, "tasks", {self.name: task})


def slot_named(form: FormSpec, name: str) -> Slot:
    if name not in form.slots:
        raise InputError(f"The form {form.name!r} has no slot {name!r}.{suggest(name, form.slots)}")
    return form.slots[name]


def needs_confirmation(form: FormSpec, task: str | None) -> bool:
    """Whether a request of this task waits for a yes. With no task chosen yet, the form's setting."""
    own = form.tasks[name].confirm if (name := chosen_task(form, task)) else None
    return form.confirm if own is None else own


def chosen_task(form: FormSpec, task: str | None) -> str | None:
    """`None` stands for a form's only task. In a form with several, it means that none is chosen yet."""
    if task is None:
        return next(iter(form.tasks)) if len(form.tasks) == 1 else None
    if not isinstance(task, str) or task not in form.tasks:
        raise InputError(f"The form {form.name!r} has no task {task!r}.{suggest(task, form.tasks)}")
    return task
