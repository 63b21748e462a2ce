"""Reads lineage's own form format."""

from __future__ import annotations

import graphlib
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from lineage.base.document import Element, Place
from lineage.errors import suggest
from lineage.nodes.forms.form_rules import rules_of
from lineage.nodes.forms.formats.groups import is_group, part_named, read_group
from lineage.nodes.forms.formats.slot_settings import (
    read_description,
    read_slot,
    read_texts,
    read_value,
    read_words,
)
from lineage.nodes.forms.formats.talk_settings import read_faq, read_phrases
from lineage.nodes.forms.slot import Condition, Slot, condition_of
from lineage.nodes.forms.spec import FormSpec, Task
from lineage.nodes.values import as_text
from lineage.rules.api import read_rules

MAX_SLOTS = 2_000
_KEYS = ("name", "description", "slots", "tasks", "rules", "messages", "confirm", "faq", "phrases")


def read_form(root: Element, default_name: str | None, folder: Path) -> FormSpec:
    """The form in `root`. Its rules file is looked for in `folder`."""
    settings = root.mapping("a form", _KEYS)
    if not (entries := settings.get("slots", Element(None, root.place)).mapping("'slots'")):
        raise settings.get("slots", root).error("a form needs 'slots', with at least one slot.")
    check_slot_count(len(entries), settings["slots"].place)
    name = settings["name"].text("the form's name") if "name" in settings else default_name
    if name is None:
        raise root.error("a form needs a 'name'.")
    slots = _slots(entries)
    declared = settings["tasks"].mapping("'tasks'") if "tasks" in settings else {}
    tasks = {key: _task(key, element, slots) for key, element in declared.items()}
    form = FormSpec(
        name,
        slots,
        tasks,
        description=read_description(settings, "the form"),
        confirm="confirm" in settings and settings["confirm"].flag("'confirm'"),
        faq=read_faq(settings["faq"]) if "faq" in settings else (),
        phrases=read_phrases(settings["phrases"]) if "phrases" in settings else {},
    )
    form = _with_rules(form, settings["rules"], folder) if "rules" in settings else form
    return _with_messages(form, settings["messages"]) if "messages" in settings else form


def check_slot_count(count: int, place: Place) -> None:
    if count > MAX_SLOTS:
        raise place.error(f"{count:,} slots are past the limit of {MAX_SLOTS:,}.")


def _with_messages(form: FormSpec, element: Element) -> FormSpec:
    heads = (rule.head for rule in rules_of(form).own.rules)
    stated = [term for head in heads for term in head.terms if isinstance(term, str)]
    messages = {}
    for key, child in element.mapping("'messages'").items():
        if key not in stated:
            raise child.error(f"no rule gives the message {key!r}.{suggest(key, stated)}")
        messages[key] = read_texts(child, f"the message {key!r}")
    return replace(form, messages=messages)


def _slots(entries: Mapping[str, Element]) -> dict[str, Slot]:
    read = {
        name: read_group(name, element, _slots) if is_group(element) else read_slot(name, element)
        for name, element in entries.items()
    }
    slots = {name: slot for name, (slot, _) in read.items()}
    for name, (slot, condition) in read.items():
        if condition is not None:
            slots[name] = replace(slot, required=_condition(name, condition, slots), _place=condition.place)
    try:
        graphlib.TopologicalSorter({name: condition_of(slot) for name, slot in slots.items()}).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1]
        message = f"the conditions go in a circle ({' -> '.join(circle)}), so none would be asked first."
        raise slots[circle[0]]._place.error(message) from None
    return slots


def _condition(name: str, element: Element, slots: Mapping[str, Slot]) -> Condition:
    condition = {}
    for other, values in element.mapping("a condition").items():
        what = f"the value in the condition of {name!r}"
        if not values.items():
            raise values.error(f"{what} is empty.")
        group, _, part = other.partition(".")
        if group in slots and slots[group].slots:
            texts = [
                as_text(read_value(part_named(slots[group], part, values), item, what))
                for item in values.items()
            ]
        elif other in slots:
            texts = [as_text(read_value(slots[other], item, what)) for item in values.items()]
        elif "." in other:
            texts = [item.text(what) for item in values.items()]
        else:
            raise values.error(f"the condition of {name!r} reads no slot: {other!r}.{suggest(other, slots)}")
        condition[other] = tuple(dict.fromkeys(texts))
    return condition


def _task(name: str, element: Element, slots: Mapping[str, Slot]) -> Task:
    what = f"task {name!r}"
    settings = element.mapping(what, ("description", "phrases", "required", "optional", "confirm"))
    listed: dict[str, str] = {}
    for group in ("required", "optional"):
        for item in settings[group].items() if group in settings else ():
            slot = item.text(f"a slot of {what}")
            if slot not in slots:
                raise item.error(f"{what} names the unknown slot {slot!r}.{suggest(slot, slots)}")
            if slot in listed:
                raise item.error(f"{what} names the slot {slot!r} twice.")
            listed[slot] = "optional" if condition_of(slots[slot]) else group
    return Task(
        name,
        read_description(settings, what),
        read_words(settings["phrases"], f"a phrase of {what}") if "phrases" in settings else (),
        required=tuple(slot for slot, group in listed.items() if group == "required"),
        optional=tuple(slot for slot, group in listed.items() if group == "optional"),
        confirm=settings["confirm"].flag(f"'confirm' of {what}") if "confirm" in settings else None,
    )


def _with_rules(form: FormSpec, element: Element, folder: Path) -> FormSpec:
    if element.value == "":
        return form
    text = element.text("'rules' (a file's name, or Datalog)")
    if "\n" in text or ":-" in text:
        # A block of YAML starts on the line after its key.
        block = isinstance(element.value, str) and "\n" in element.value and element.place.line > 0
        origin = (element.place.file, element.place.line + 1 if block else element.place.line or 1)
        return replace(form, rules=str(element.value), _rules_origin=origin)
    path = folder / text
    if not os.path.isfile(path):  # unlike `Path.is_file`, this takes a name that is too long
        hint = suggest(text, sorted(each.name for each in folder.glob("*.dl")))
        raise element.error(f"there is no rules file {str(path)!r}.{hint}")
    return replace(form, rules=read_rules(path), _rules_origin=(str(path), 1))
