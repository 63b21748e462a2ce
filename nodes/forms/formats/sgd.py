"""Reads a service of a Schema-Guided Dialogue schema.

A schema gives no types: a categorical slot is a choice (a bool, if it is True or False), any other is text.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from lineage.base.document import Element
from lineage.errors import suggest
from lineage.nodes.forms.fitting import problem_with
from lineage.nodes.forms.formats.native import check_slot_count
from lineage.nodes.forms.formats.slot_settings import read_description, read_value
from lineage.nodes.forms.slot import Slot
from lineage.nodes.forms.spec import FormSpec, Task
from lineage.nodes.values import ANY

_SERVICE_KEYS = ("service_name", "description", "slots", "intents")
_SLOT_KEYS = ("name", "description", "is_categorical", "possible_values")
_INTENT_KEYS = ("name", "description", "is_transactional", "required_slots", "optional_slots", "result_slots")


def is_schema(root: Element) -> bool:
    """Whether the document is a list of services, or one service."""
    return any(isinstance(each.value, dict) and "service_name" in each.value for each in root.items())


def read_schema(root: Element, name: str | None) -> FormSpec:
    services = _by_name(root, "service_name", "service")
    if name is None and len(services) > 1:
        raise root.error(f"there are {len(services)} services; pick one with name=: {', '.join(services)}.")
    name = next(iter(services)) if name is None else name
    if name not in services:
        raise root.error(f"there is no service {name!r}.{suggest(name, services)}")
    service, what = services[name].mapping("a service"), f"service {name!r}"
    nothing = Element(None, services[name].place)
    declared = _by_name(service.get("slots", nothing), "name", "slot")
    intents = _by_name(service.get("intents", nothing), "name", "intent")
    if not declared or not intents:
        raise nothing.error(f"{what} needs at least one of {'intents' if declared else 'slots'!r}.")
    check_slot_count(len(declared), nothing.place)
    slots = {key: _slot(key, element) for key, element in declared.items()}
    tasks = {key: _task(key, element, slots) for key, element in intents.items()}
    notes = [*_unknown_keys(services[name], what, _SERVICE_KEYS), *_left_out(declared, intents)]
    for key, defaults in _defaults(intents, slots).items():
        first, *others = dict.fromkeys(defaults.values())
        if others:
            each = ", ".join(f"{value} in {intent}" for intent, value in defaults.items())
            notes.append(f"{declared[key].place}: slot {key!r} has no default, as they differ: {each}.")
        elif problem_with(slots[key], first):
            notes.append(f"{declared[key].place}: slot {key!r} has no default, as {first!r} is not a choice.")
        else:
            slots[key] = replace(slots[key], default=first)
    for key in {key for task in tasks.values() for key in task.required}:
        slots[key] = replace(slots[key], required=True)
    return FormSpec(name, slots, tasks, description=read_description(service, what), notes=tuple(notes))


def _by_name(parent: Element, key: str, kind: str) -> dict[str, Element]:
    named: dict[str, Element] = {}
    for element in parent.items():
        settings = element.mapping(f"each {kind}")
        if key not in settings:
            raise element.error(f"this {kind} has no {key!r}.")
        name = settings[key].text(f"the {key!r} of each {kind}")
        if name in named:
            raise element.error(f"the {kind} {name!r} is given twice; the first is at {named[name].place}.")
        named[name] = element
    return named


def _listed(element: Element, key: str) -> list[Element]:
    return element.mapping(key).get(key, Element(None, element.place)).items()


def _slot(name: str, element: Element) -> Slot:
    what = f"slot {name!r}"
    if "." in name:
        raise element.error(f"{what} cannot have a '.' in its name: that marks a lookup's field.")
    settings = element.mapping(what)
    slot = Slot(name, description=read_description(settings, what), required=False)
    values = [item.text(f"a value of {what}") for item in _listed(element, "possible_values")]
    if "is_categorical" not in settings or not settings["is_categorical"].flag(f"'is_categorical' of {what}"):
        return replace(slot, examples={"": values[0]} if values else {})
    if not values:
        raise element.error(f"{what} is categorical, so it needs 'possible_values'.")
    if {value.casefold() for value in values} == {"true", "false"}:
        return replace(slot, type="bool")
    return replace(slot, type="choice", choices=dict.fromkeys(values, ()))


def _optional(intent: Element) -> dict[str, Element]:
    element = intent.mapping("an intent").get("optional_slots")
    return element.mapping("'optional_slots'") if element and element.value else {}


def _task(name: str, element: Element, slots: Mapping[str, Slot]) -> Task:
    what = f"intent {name!r}"
    required = [(item.text(f"a slot of {what}"), item) for item in _listed(element, "required_slots")]
    seen = set()
    for slot, item in (*required, *_optional(element).items()):
        if slot not in slots:
            raise item.error(f"{what} names the unknown slot {slot!r}.{suggest(slot, slots)}")
        if slot in seen:
            raise item.error(f"{what} names the slot {slot!r} twice.")
        seen.add(slot)
    description = read_description(element.mapping(what), what)
    return Task(name, description, required=tuple(dict(required)), optional=tuple(_optional(element)))


def _defaults(intents: Mapping[str, Element], slots: Mapping[str, Slot]) -> dict[str, dict[str, object]]:
    """For each slot, the default that each intent gives it."""
    found: dict[str, dict[str, object]] = {}
    for intent, element in intents.items():
        for name, default in _optional(element).items():
            slot = slots[name]
            if str(default.value).strip().casefold() == "dontcare":
                found.setdefault(name, {})[intent] = ANY
            elif default.value:
                # A default that is not among the choices is noted, so that such a schema still loads.
                free = replace(slot, type="text") if slot.choices else slot
                what = f"the default of {name!r} in {intent!r}"
                found.setdefault(name, {})[intent] = read_value(free, default, what)
    return found


def _unknown_keys(element: Element, what: str, known: tuple[str, ...]) -> Iterator[str]:
    for key, child in element.mapping(what).items():
        if key not in known:
            yield f"{child.place}: {key!r} of {what} is not carried over.{suggest(key, known)}"


def _left_out(slots: Mapping[str, Element], intents: Mapping[str, Element]) -> Iterator[str]:
    for name, element in slots.items():
        yield from _unknown_keys(element, f"slot {name!r}", _SLOT_KEYS)
    for name, element in intents.items():
        what = f"intent {name!r}"
        settings = element.mapping(what)
        yield from _unknown_keys(element, what, _INTENT_KEYS)
        if (flag := settings.get("is_transactional")) and flag.flag(f"'is_transactional' of {what}"):
            yield f"{flag.place}: {what} is transactional, but its task asks for no final confirmation."
        if _listed(element, "result_slots"):
            place = settings["result_slots"].place
            yield f"{place}: the 'result_slots' of {what} are not carried over; a branch gives the results."
