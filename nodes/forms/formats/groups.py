"""Reads a repeated group: a slot with `many: true` and `slots` of its own."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal

from lineage.base.document import Element
from lineage.errors import suggest
from lineage.nodes.forms.formats.slot_settings import read_slot
from lineage.nodes.forms.slot import Slot, condition_of

_SHARED = ("label", "ask", "description", "required", "words", "example")
_MOST_PARTS = 50


def is_group(element: Element) -> bool:
    return isinstance(element.value, dict) and "slots" in element.value


def read_group(
    name: str, element: Element, read_slots: Callable[[Mapping[str, Element]], dict[str, Slot]]
) -> tuple[Slot, Element | None]:
    """The group and its condition, as `read_slot` gives them. `min` and `max` bound the number of items."""
    what = f"group {name!r}"
    settings = element.mapping(what, (*_SHARED, "type", "many", "slots", "min", "max"))
    if "type" in settings and settings["type"].value != "group":
        raise settings["type"].error(f"{what} has 'slots', so it takes no type. Give each part its own.")
    if "many" not in settings or not settings["many"].flag(f"'many' of {what}"):
        raise settings.get("many", element).error(f"{name!r} has 'slots', so it needs 'many: true'.")
    entries = settings["slots"].mapping(f"'slots' of {what}") if "slots" in settings else {}
    if not 0 < len(entries) <= _MOST_PARTS:
        raise settings.get("slots", element).error(f"{what} needs from 1 to {_MOST_PARTS} 'slots'.")
    for key, child in entries.items():
        if is_group(child):
            raise child.error(f"{key!r} is a group inside {what}. A group's parts are plain slots.")
    parts = read_slots(entries)
    for part in parts.values():
        if outside := [other for other in condition_of(part) if other not in parts]:
            raise part._place.error(
                f"the condition of {part.name!r} reads no part of {what}: {outside[0]!r}."
            )
    least, most = (_bound(settings, key, what) for key in ("min", "max"))
    if most is not None and most < max(least or 0, 1):
        raise settings["max"].error(f"in {what}, max ({most}) is below {max(least or 0, 1)}.")
    shared = {key: child for key, child in settings.items() if key in _SHARED}
    slot, condition = read_slot(name, Element(shared, element.place))
    return replace(slot, type="group", many=True, slots=parts, min=least, max=most), condition


def _bound(settings: Mapping[str, Element], key: str, what: str) -> Decimal | None:
    if key not in settings:
        return None
    number = settings[key].number(f"{key!r} of {what}")
    if number < 0 or number != int(number):
        raise settings[key].error(f"{key!r} of {what} counts its items, so it is a whole number, 0 or more.")
    return number


def part_named(group: Slot, name: str, element: Element) -> Slot:
    """For a condition that reads `group.part`, and holds if any item has one of the values."""
    if name not in group.slots:
        hint = suggest(name, group.slots) if name else f" Write {group.name}.{next(iter(group.slots))}."
        raise element.error(f"a condition must name a part of the group {group.name!r}.{hint}")
    return group.slots[name]
