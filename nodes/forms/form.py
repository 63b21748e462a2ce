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
    """Make one with `load`, `from_dict` or `from_model`, which check it.

    `slots[name]` has the slot's settings, with `earliest` and `latest` for a date's bounds; by language,
    `labels`, `questions`, `examples` and `choice_labels`; and `label(language)` and `choice_label(key,
    language)`. `tasks[name]` has `name`, `description`, `phrases`, `required`, `optional`, `slots`,
    `questions` and `confirm`. `notes` lists what the source had and the form lacks.
    """

    _is_plain_data = True
    """Tells the engine that `fingerprint` follows from the fields alone."""

    # The formats are slow to import, so each is imported when it is used.

    @staticmethod
    def load(path: str | os.PathLike[str], name: str | None = None, *, confirm: bool | None = None) -> Form:
        """Read a form file, a JSON Schema, tools, a Rasa domain (or its folder), SGD or Turtle.

        `name` picks the form, tool, service or class. What is lost is in `notes`, and is warned of.
        `confirm` says for every task whether it waits for a yes, whatever the source says.

        JSON Schema and tools:

        - A property is a slot, required if it is in `required` and cannot be null. Its `title`,
          `description`, `default`, `examples`, bounds and `pattern` carry over, and `"x-slot"` takes any slot
          setting.
        - `enum`, or `oneOf` with `const`, gives choices. The formats `date`, `time`, `date-time`, `duration`
          and `email` give those types.
        - An array is `many`, or a group if it holds objects. An object gives slots named like `contact_city`.
        - `if` on values, with `required` in `then`, is a condition. `$ref` and `allOf` are followed.
        - Tools share a parameter that they define alike. Otherwise the later one's slot is `TOOL_PARAMETER`.

        Rasa:

        - `utter_ask_<form>_<slot>`, else `utter_ask_<slot>`, is the question; a placeholder becomes its name.
        - `categorical` values, else buttons or `from_intent` values, are choices, or a `bool` for yes and no.
        - `bool`, `float` and `list` carry over, as do `initial_value` and bounds other than Rasa's 0 and 1.
        - Entities such as `email`, `amount-of-money`, `number`, `time` and `GPE` give the type. A number
          named like `order_id` stays text. A mapping with `conditions` counts only for the forms that it
          names.
        - A slot such as `confirm` is an ordinary `bool`: a "no" cancels nothing, so have your branch read it.

        SGD: a categorical slot is a choice or a `bool`, and any other is text. A default is kept if all
        intents agree on it, and `dontcare` is `ANY`.

        RDFS:

        - A property whose domain is the class, or one above it, is a required slot with its local name.
        - `rdfs:label`, `skos:altLabel` and `rdfs:comment` give its labels, words and description.
        - An XSD range gives the type and bounds; `xsd:dateTime` is a date. A range with `owl:oneOf`, or with
          instances or subclasses and no properties, gives choices. Any other is text.
        - A cardinality whose minimum is 0 makes it optional, and one above 1 `many`.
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
        """A reply's `facts` and `task` as an RDF document.

        The request is a blank node of the type `lineage:Request` (`lineage:` is `urn:lineage:`) and of its
        task, which `lineage:requires` each slot that it always requires.

        - A slot, task or choice is its IRI in the ontology; otherwise `urn:lineage:slot:FORM#NAME`,
          `urn:lineage:task:FORM#NAME` and the choice's key. `ANY` is `lineage:any`.
        - A plain value is an XSD literal. A list is a triple for each item, or `rdf:nil` if it is empty.
        - An item of a group is a blank node, with `urn:lineage:slot:FORM#GROUP.PART` for each part.
        - Money is `[ rdf:value 90 ; lineage:upper 120 ; lineage:currency "EUR" ; lineage:per "night" ]`.
        - A duration is an `xsd:duration`; with nights, `[ rdf:value "P4D"^^xsd:duration ; lineage:nights 3
          ]`.
        """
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
