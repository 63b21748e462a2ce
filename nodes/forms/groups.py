"""Repeated groups: what their parts are for, and how one item's part is addressed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from lineage.nodes.forms.slot import Slot
from lineage.nodes.forms.spec import FormSpec
from lineage.nodes.patterns import Pattern
from lineage.nodes.values.display import as_text
from lineage.nodes.values.types import ANY, Item

MAX_ITEMS = 200
_PATH = Pattern(r"(?s)(.+?)(?:\[(\d{0,4})\])?(?:\.([^.]+))?")
_COUNT = Pattern(r"(?i)(?:.*[_ ])?(?:count|quantity|qty|amount|number|units|copies|수량|개수)|how.many|n")


class Path(NamedTuple):
    """`items[0].size`; also `items.size`, `items[0]` and `items`."""

    group: Slot
    position: int | None
    part: Slot | None


def groups_of(form: FormSpec) -> list[Slot]:
    return [slot for slot in form.slots.values() if slot.slots]


def path_of(form: FormSpec, name: str) -> Path | None:
    match = _PATH.fullmatch(name)
    group = form.slots.get(match[1]) if match else None
    if not (match and group and group.slots) or (match[3] and match[3] not in group.slots):
        return None
    return Path(group, int(match[2]) if match[2] else None, group.slots.get(match[3]))


def owner_of(form: FormSpec, name: str) -> str:
    """The form's own slot that a name is, or is a part of."""
    path = path_of(form, name)
    return path.group.name if path else name


def count_of(group: Slot) -> Slot | None:
    """The part that says how many there are of an item: a whole number called so, or that defaults to 1."""
    numbers = [part for part in group.slots.values() if part.type == "int" and not part.many]
    called = (each for each in numbers if any(map(_COUNT.fullmatch, (each.name, *each.labels.values()))))
    found = next(called, None) or next((each for each in numbers if each.default == 1), None)
    return found if len(group.slots) > 1 else None


def head_of(group: Slot) -> Slot:
    """The part that says what an item is: the first that is always required and is made of words."""
    parts = [part for part in group.slots.values() if part is not count_of(group)]
    worded = ("choice", "text", "name", "place")
    return min(parts, key=lambda part: (part.required is not True, part.many, part.type not in worded))


def items_in(value: object) -> list[Item]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def with_defaults(form: FormSpec, values: Mapping[str, Any], *, definite: bool = False) -> dict[str, Any]:
    """The values, with each item's defaults. If `definite`, a part that is `ANY` is left out."""
    filled = dict(values)
    for group in groups_of(form):
        if items := items_in(values.get(group.name)):
            filled[group.name] = [_filled(group, item, definite) for item in items]
    return filled


def _filled(group: Slot, item: Item, definite: bool) -> Item:
    parts = {name: item.get(name, part.default) for name, part in group.slots.items()}
    return {
        name: value
        for name, value in parts.items()
        if value is not None and not (definite and value is ANY) and applies(group, name, item)
    }


def applies(group: Slot, part: str, item: Mapping[str, Any]) -> bool:
    """False once the part's condition is known to be false of the item: a cola has no size."""
    condition = group.slots[part].required
    for other, accepted in () if isinstance(condition, bool) else condition.items():
        held = item.get(other)
        values: list[Any] = held if isinstance(held, list) else [held]
        if not applies(group, other, item) or (
            held is not None and set(accepted).isdisjoint(map(as_text, values))
        ):
            return False
    return True


def tidied(group: Slot, item: Mapping[str, Any]) -> Item:
    """In the form's order, and with only the parts that apply."""
    return {
        name: item[name] for name in group.slots if item.get(name) is not None and applies(group, name, item)
    }


def renamed(part: Slot, name: str, **changes: Any) -> Slot:
    """A part under its address, still called what it was."""
    labels = {language: part.label(language) for language in ("en", "ko")}
    return replace(part, **{"name": name, "labels": {**part.labels, **labels}, **changes})
