"""A JSON Schema's properties as the settings of slots, each still placed at its line."""

from __future__ import annotations

import math
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

from lineage.base.document import Element, Place
from lineage.errors import DefinitionError, suggest
from lineage.nodes.forms.formats.schema_parts import Resolver, Schema
from lineage.nodes.forms.formats.slot_settings import read_slot
from lineage.nodes.forms.own_patterns import pattern_fault
from lineage.nodes.forms.slot import Slot

Spec = dict[str, Any]
"""A slot's settings: elements of the schema, or plain data."""

_TYPES = {"string": "text", "integer": "int", "number": "number", "boolean": "bool"}
_FORMATS = {
    **{each: each for each in ("date", "time", "duration", "email", "phone", "name", "address")},
    "date-time": "datetime",
    "datetime": "datetime",
    "idn-email": "email",
    "tel": "phone",
}
_NOT_ENFORCED = (
    *("minLength", "maxLength", "multipleOf", "contains", "not", "anyOf"),
    *("dependentRequired", "dependentSchemas", "dependencies", "patternProperties"),
)


def placed(value: Any, place: Place) -> Element:
    if isinstance(value, Element):
        return value
    if isinstance(value, dict):
        return Element({key: placed(child, place) for key, child in value.items()}, place)
    if isinstance(value, list):
        return Element([placed(child, place) for child in value], place)
    return Element(str(value).lower() if isinstance(value, bool) else str(value), place)


class PropertyReader:
    """What a form cannot hold goes to `notes`."""

    def __init__(self, resolver: Resolver, notes: list[str]) -> None:
        self._resolver, self._notes = resolver, notes

    def slots(self, schema: Schema, owner: str, *, in_group: bool = False) -> dict[str, Element]:
        slots: dict[str, Element] = {}
        for name, spec, place in self._properties(schema, owner, "", in_group):
            if name in slots:
                raise place.error(f"{name!r} would name two slots; the other is at {slots[name].place}.")
            slots[name] = placed(spec, place)
        return slots

    def _note(self, place: Place, text: str) -> None:
        self._notes.append(f"{place}: {text}")

    def _properties(
        self, schema: Schema, owner: str, prefix: str, in_group: bool
    ) -> Iterator[tuple[str, Spec, Place]]:
        given = schema.settings.get("properties")
        properties = given.mapping(f"'properties' of {owner}") if given else {}
        required = self._required(schema, properties, owner)
        conditions = {} if prefix else self._conditions(schema, properties)
        self._note_unenforced(schema, owner)
        for key, element in properties.items():
            name, place = prefix + key.replace(".", "_"), element.place
            each = self._resolver.resolve(element, f"property {key!r}", schema.refs)
            is_required = (key in required or each.text("required") == "true") and not each.nullable
            if each.text("readOnly") == "true" or element.value == "false":
                continue
            if "properties" in each.settings and not _is_money(each):
                self._note(place, f"{name!r} is an object, so its properties are slots named {name}_...")
                for part, spec, at in self._properties(each, repr(name), f"{name}_", in_group):
                    yield part, spec | ({} if is_required else {"required": False}), at
            elif slot := self._slot(name, each, place, in_group):
                yield name, slot | {"required": is_required or conditions.get(key, False)} | _own(each), place

    def _required(self, schema: Schema, properties: dict[str, Element], owner: str) -> set[str]:
        names = [each for each in schema.items("required") if each.value not in ("true", "false")]
        for each in names:
            if (name := each.text(f"a required property of {owner}")) not in properties:
                raise each.error(
                    f"{owner} requires {name!r}, which is no property.{suggest(name, properties)}"
                )
        return {str(each.value) for each in names}

    def _conditions(self, schema: Schema, properties: dict[str, Element]) -> dict[str, Spec]:
        """Each `if` that tests properties for values, and whose `then` requires others."""
        conditions: dict[str, Spec] = {}
        for case in schema.items("cases"):
            parts = {k: self._resolver.resolve(v, repr(k)) for k, v in case.mapping("'if'").items()}
            tested = parts["if"].settings.get("properties", case).mapping("'if'")
            tests = {k: self._resolver.resolve(v, repr(k)).items("enum") for k, v in tested.items()}
            names = [str(each.value) for each in parts.get("then", Schema({})).items("required")]
            usable = tests and all(tests.values()) and {*tests, *names} <= properties.keys()
            taken = [name for name in names if usable and name not in conditions]
            conditions |= dict.fromkeys(taken, tests)
            if not taken or taken != names or "else" in parts or set(parts["then"].settings) != {"required"}:
                self._note(
                    case.place, f"this 'if' is not {'wholly ' if taken else ''}enforced. Write a rule."
                )
        return conditions

    def _slot(self, name: str, schema: Schema, place: Place, in_group: bool) -> Spec | None:
        if "array" in schema.types:
            spec = self._list(name, schema, place, in_group)
        else:
            spec = self._scalar(name, schema, place)
        if spec is None:
            self._note(place, f"no slot can hold {name!r}, so it is left out.")
            return None
        if schema.text("title").lower() not in ("", Slot(name).label("en"), name.lower()):
            spec["label"] = schema.settings["title"]
        if schema.text("description"):
            spec["description"] = schema.settings["description"]
        examples = [*schema.items("examples"), *schema.items("example")]
        if examples and isinstance(examples[0].value, str) and examples[0].value.strip():
            spec["example"] = examples[0]
        if (default := schema.settings.get("default")) and default.value and "slots" not in spec:
            try:
                read_slot(name, placed(spec, place))
                spec["default"] = default
                read_slot(name, placed(spec, place))
            except DefinitionError:
                if spec.pop("default", None):
                    self._note(default.place, f"the default of {name!r} does not fit it, so it is left out.")
        return spec

    def _list(self, name: str, schema: Schema, place: Place, in_group: bool) -> Spec | None:
        items = schema.settings.get("items", Element(None, place))
        if isinstance(items.value, list) or "prefixItems" in schema.settings:
            return None
        item = self._resolver.resolve(items, f"'items' of {name!r}", schema.refs)
        counts = {k: schema.settings[f"{k}Items"] for k in ("min", "max") if schema.text(f"{k}Items")}
        if "properties" in item.settings and not _is_money(item):
            parts = {} if in_group else self.slots(item, repr(name), in_group=True)
            return {"many": True, "slots": parts, **counts} if parts else None
        if counts:
            self._note(place, f"the number of items of {name!r} is not enforced.")
        spec = self._scalar(name, item, place)
        return spec | {"many": True} if spec and spec["type"] != "bool" else None

    def _scalar(self, name: str, schema: Schema, place: Place) -> Spec | None:
        if _is_money(schema):
            return {"type": "money"}
        if schema.is_circular or schema.types & {"object", "array"}:
            return None
        if unknown := sorted(schema.types - _TYPES.keys()):
            hint = suggest(unknown[0], [*_TYPES, "array", "object"])
            raise schema.settings["type"].error(f"{name!r} has the unknown type {unknown[0]!r}.{hint}")
        self._note_unenforced(schema, repr(name))
        kinds = {_TYPES[each] for each in schema.types}
        kind = "number" if kinds == {"int", "number"} else kinds.pop() if len(kinds) == 1 else "text"
        values = [each for each in schema.items("enum") if isinstance(each.value, str) and each.value.strip()]
        if values and kind != "bool":
            titles = schema.settings["titles"].mapping("titles") if "titles" in schema.settings else {}
            titles = titles or dict(
                zip((str(v.value) for v in values), schema.items("enumNames"), strict=False)
            )
            choices = {
                str(each.value): titles.get(str(each.value), Element(None, each.place)) for each in values
            }
            return {"type": "choice", "choices": choices}
        if kind in ("int", "number"):
            return {"type": kind, **self._bounds(name, schema, kind)}
        if kind == "text" and (shape := schema.text("format")):
            if shape in _FORMATS:
                return {"type": _FORMATS[shape]}
            self._note(place, f"the format {shape!r} of {name!r} is not enforced.")
        return {"type": kind, **(self._pattern(name, schema) if kind == "text" else {})}

    def _pattern(self, name: str, schema: Schema) -> Spec:
        if not (pattern := schema.text("pattern")):
            return {}
        place = schema.settings["pattern"].place
        if fault := pattern_fault(pattern):
            if not fault.startswith("lookarounds"):
                raise place.error(f"the pattern of {name!r} cannot be used: {fault}.")
            self._note(place, f"the pattern of {name!r} is not enforced: {fault}.")
            return {}
        # A schema's pattern may match anywhere in the value, and a slot's must match all of it.
        before, after = ("" if each else ".*" for each in (pattern[0] == "^", pattern[-1] == "$"))
        return {"pattern": f"{before}(?:{pattern}){after}" if before or after else pattern}

    def _bounds(self, name: str, schema: Schema, kind: str) -> Spec:
        bounds: Spec = {}
        for key, sign in (("min", 1), ("max", -1)):
            plain, strict = f"{key}imum", f"exclusive{key.title()}imum"
            # Draft 4 has a flag where later drafts have the number.
            source = plain if schema.text(strict) in ("", "true", "false") else strict
            if not schema.text(source) or _is_huge(schema.text(source)):
                continue
            element = schema.settings[source]
            limit = element.number(f"{source!r} of {name!r}")
            if schema.text(strict) not in ("", "false"):
                if kind == "int":
                    limit = Decimal(sign * (math.floor(sign * limit) + 1))
                else:
                    self._note(element.place, f"{strict!r} of {name!r} is read as inclusive.")
            bounds[key] = placed(limit, element.place)
        return bounds

    def _note_unenforced(self, schema: Schema, what: str) -> None:
        for key in _NOT_ENFORCED:
            if key in schema.settings and (key, schema.text(key)) != ("minLength", "1"):
                self._note(schema.settings[key].place, f"{key!r} of {what} is not enforced.")


def _is_huge(number: str) -> bool:
    """Some generators bound every number by the largest that their language has."""
    try:
        return abs(Decimal(number)) >= 2**53 - 1
    except (InvalidOperation, ArithmeticError):
        return False


def _is_money(schema: Schema) -> bool:
    """Whether this is the schema of lineage's own `Money`."""
    parts = schema.settings["properties"].value if "properties" in schema.settings else None
    return isinstance(parts, dict) and set(parts) == {"amount", "currency", "per", "upper"}


def _own(schema: Schema) -> Spec:
    """Settings of lineage's own, as `json_schema_extra={"slot": ...}` leaves them."""
    given = schema.settings.get("slot") or schema.settings.get("x-slot")
    return dict(given.mapping("'slot'")) if given else {}
