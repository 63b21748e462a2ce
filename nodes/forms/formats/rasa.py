"""Reads a Rasa domain: its forms become tasks."""

from __future__ import annotations

import graphlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from lineage.base.document import Element
from lineage.errors import DefinitionError, suggest
from lineage.nodes.forms.formats.native import check_slot_count
from lineage.nodes.forms.formats.rasa_slots import SlotReader, Use, in_words, texts
from lineage.nodes.forms.spec import FormSpec, Task

_SIGNS = ("forms", "intents", "responses", "templates", "entities", "session_config")
_SECTIONS = (*_SIGNS, "version", "slots", "actions", "e2e_actions", "config")
_FORM_SETTINGS = ("required_slots", "ignored_intents")
# Rasa's own bookkeeping, which no user is asked for.
_INTERNAL = ("requested_slot", "session_started_metadata")

# By slot.
Uses = dict[str, Use]


def is_domain(root: Element) -> bool:
    return isinstance(root.value, dict) and any(key in root.value for key in _SIGNS)


def read_domain(root: Element, path: Path, name: str | None) -> FormSpec:
    """The form called `name`, or else every form of the domain, each as a task."""
    domain = root.mapping("a Rasa domain")
    empty = Element(None, root.place)
    notes: list[str] = []
    uses = _picked_forms(domain.get("forms", empty), path, name, notes)
    declared = domain.get("slots", empty).mapping("'slots'")
    responses = domain.get("responses", domain.get("templates", empty)).mapping("'responses'")
    check_slot_count(len({slot for listed in uses.values() for slot in listed}), domain["forms"].place)
    names = _asking_order(uses, notes)
    slots, questions = {}, {}
    for slot in names:
        asked_in = {form: listed[slot] for form, listed in uses.items() if slot in listed}
        reader = SlotReader(slot, declared.get(slot), asked_in, responses, names, notes)
        slots[slot], questions[slot] = reader.read(), reader.own_questions()
    tasks = {
        form: Task(
            form,
            phrases=(in_words(form).removesuffix(" form"),),
            required=tuple(slot for slot in listed if slots[slot].required),
            optional=tuple(slot for slot in listed if not slots[slot].required),
            questions={slot: {"": questions[slot][form]} for slot in listed if form in questions[slot]},
        )
        for form, listed in uses.items()
    }
    notes += _left_out(domain, uses)
    title = next(iter(tasks)) if len(tasks) == 1 else path.resolve().stem if path.is_dir() else path.stem
    return FormSpec(title, slots, tasks, notes=tuple(dict.fromkeys(notes)))


def _asking_order(uses: Mapping[str, Uses], notes: list[str]) -> list[str]:
    """One order for all slots that keeps each form's own, so that a shared confirmation stays last."""
    sorter = graphlib.TopologicalSorter[str]()
    for listed in uses.values():
        before: list[str] = []
        for slot in listed:
            sorter.add(slot, *before)
            before = [slot]
    try:
        return list(sorter.static_order())
    except graphlib.CycleError as error:
        place = next(listed[error.args[1][0]].place for listed in uses.values() if error.args[1][0] in listed)
        notes.append(
            f"{place}: the forms differ on the order of {', '.join(error.args[1][1:])}. "
            "Load one form by name to keep its own."
        )
        return list(dict.fromkeys(slot for listed in uses.values() for slot in listed))


def _picked_forms(section: Element, path: Path, name: str | None, notes: list[str]) -> dict[str, Uses]:
    if isinstance(section.value, list) and section.value:
        raise section.error(
            "'forms' lists only names, as in Rasa 1, where a form's slots are in Python code. "
            "Write each as 'name: {required_slots: [...]}'."
        )
    if not section.value:
        raise section.error(
            "this is a Rasa domain with no 'forms', so there is nothing to fill in. "
            "If the domain is split over several files, give their folder."
        )
    forms = section.mapping("'forms'")
    if name is not None and name not in forms:
        raise DefinitionError(f"{path}: there is no form {name!r}.{suggest(name, forms)}")
    picked = {}
    for form, element in forms.items():
        if name not in (None, form):
            continue
        if listed := _listed_slots(form, element, notes):
            picked[form] = listed
        else:
            notes.append(f"{element.place}: form {form!r} lists no slots, so it is left out.")
    if not picked:
        form = name or next(iter(forms))
        raise forms[form].error(f"form {form!r} lists no slots. Name them under 'required_slots'.")
    return picked


def _listed_slots(form: str, element: Element, notes: list[str]) -> Uses:
    """Rasa 3 lists names. Rasa 2 gives each name its mappings, with or without 'required_slots' above."""
    what = f"form {form!r}"
    settings = element.mapping(what)
    if ignored := texts(settings.get("ignored_intents")):
        notes.append(f"{settings['ignored_intents'].place}: {what} no longer ignores {', '.join(ignored)}.")
    entries = {key: child for key, child in settings.items() if key not in _FORM_SETTINGS}
    # Slots hold mappings, so a key that holds bare names is a misspelt 'required_slots'.
    if "required_slots" in settings or any(texts(child) for child in entries.values()):
        element.mapping(what, _FORM_SETTINGS)
        required = settings["required_slots"]
        entries = dict(required.value) if isinstance(required.value, dict) else {}
        for item in () if isinstance(required.value, dict) else required.items():
            entries[item.text(f"a required slot of {what}")] = Element(None, item.place)
    for slot in _INTERNAL:
        if slot in entries:
            notes.append(f"{entries.pop(slot).place}: {slot!r} is Rasa's own slot, so it is left out.")
    return {slot: Use(child.place, child.items()) for slot, child in entries.items()}


def _left_out(domain: Mapping[str, Element], uses: Mapping[str, Uses]) -> Iterator[str]:
    if "actions" in domain:
        actions = [
            action
            for item in domain["actions"].items()
            for action in (item.value if isinstance(item.value, dict) else texts(item))
            if not action.startswith("utter_")
        ]
        if actions:
            yield (
                f"{domain['actions'].place}: custom actions are code, so these do not ask, validate or run: "
                f"{', '.join(actions)}."
            )
    used = {*_INTERNAL, *(slot for listed in uses.values() for slot in listed)}
    if "slots" in domain and (unused := [s for s in domain["slots"].mapping("'slots'") if s not in used]):
        owner = f"form {next(iter(uses))!r} does not ask" if len(uses) == 1 else "no form asks"
        yield f"{domain['slots'].place}: {owner} for these slots, so they are left out: {', '.join(unused)}."
    if unread := [
        key for key in ("intents", "responses", "templates") if key in domain and domain[key].value
    ]:
        yield f"{domain[unread[0]].place}: intents, and responses other than a slot's question, are not used."
    for key, element in domain.items():
        if key not in _SECTIONS:
            yield f"{element.place}: the section {key!r} is not read."
