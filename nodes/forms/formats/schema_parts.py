"""One JSON Schema at a time: references followed, and alternatives brought down to one type."""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import unquote

from lineage.base.document import Element

Settings = dict[str, Element]
_MOST_STEPS = 50_000
_DEEPEST = 40
_NUMBERS = {"integer", "number"}


class Schema(NamedTuple):
    settings: Settings
    nullable: bool = False
    refs: frozenset[str] = frozenset()
    """The references that were followed to get here."""
    is_circular: bool = False

    def text(self, key: str) -> str:
        value = self.settings[key].value if key in self.settings else None
        return value.strip() if isinstance(value, str) else ""

    def items(self, key: str) -> list[Element]:
        return self.settings[key].items() if key in self.settings else []

    @property
    def types(self) -> set[str]:
        given = {str(each.value).lower() for each in self.items("type") if each.value} - {"null"}
        implied = {"properties": "object", "items": "array"}
        return given or {kind for key, kind in implied.items() if key in self.settings}

    @property
    def is_null(self) -> bool:
        return self.nullable and not self.types and not any(each.value for each in self.items("enum"))


class Resolver:
    """For the schemas of one document. Nothing outside it is fetched."""

    def __init__(self, *roots: Element) -> None:
        self._roots, self._steps = roots, 0

    def resolve(self, element: Element, what: str, refs: frozenset[str] = frozenset()) -> Schema:
        self._steps += 1
        if self._steps > _MOST_STEPS or len(refs) > _DEEPEST:
            raise element.error("with its references written out, this schema is too large.")
        own = {} if element.value in ("true", "false") else dict(element.mapping(what))
        if "const" in own:
            own["enum"] = Element([own.pop("const")], element.place)
        parts = [self.resolve(each, what, refs) for each in _taken(own, "allOf")]
        if ref := own.pop("$ref", None):
            if (pointer := ref.text(f"'$ref' of {what}")) in refs:
                return Schema({}, is_circular=True)
            target = self.resolve(self._target(ref), what, refs | {pointer})
            # A definition's title names its class, not the field.
            parts.append(target._replace(settings={k: v for k, v in target.settings.items() if k != "title"}))
        if members := [*_taken(own, "anyOf"), *_taken(own, "oneOf")]:
            parts.append(_one_of([self.resolve(each, what, refs) for each in members], element))
        listed = [each.value for key in ("type", "enum") for each in Schema(own).items(key)]
        is_nullable = None in listed or Schema(own).text("nullable") == "true"
        is_nullable |= "type" in own and "null" in (own["type"].value or "null", *listed)
        return _all_of([*parts, Schema(own, is_nullable, refs)])

    def _target(self, ref: Element) -> Element:
        pointer = ref.text("'$ref'")
        if pointer != "#" and not pointer.startswith("#/"):
            raise ref.error(f"{pointer!r} is outside this file, and is not fetched. Copy it under '$defs'.")
        for root in self._roots:
            found: Element | None = root
            for step in pointer.split("/")[1:]:
                key = unquote(step).replace("~1", "/").replace("~0", "~")
                value = found.value if found else None
                children = (
                    {str(n): each for n, each in enumerate(value)} if isinstance(value, list) else value
                )
                found = children.get(key) if isinstance(children, dict) else None
            if found:
                return found
        raise ref.error(f"{pointer!r} refers to nothing in this file.")


def _taken(settings: Settings, key: str) -> list[Element]:
    return settings.pop(key).items() if key in settings else []


def _all_of(parts: list[Schema]) -> Schema:
    merged: Settings = {}
    for part in parts:
        settings = dict(part.settings)
        if "if" in settings:
            case: Settings = {key: settings.pop(key) for key in ("if", "then", "else") if key in settings}
            place = case["if"].place
            settings["cases"] = Element([*part.items("cases"), Element(case, place)], place)
        for key, child in settings.items():
            if key == "properties" and key in merged:
                child = Element(merged[key].mapping(repr(key)) | child.mapping(repr(key)), child.place)
            elif key in ("required", "cases") and key in merged:
                child = Element([*merged[key].items(), *child.items()], child.place)
            merged[key] = child
    refs = frozenset[str]().union(*(part.refs for part in parts))
    return Schema(merged, any(p.nullable for p in parts), refs, any(p.is_circular for p in parts))


def _one_of(members: list[Schema], element: Element) -> Schema:
    # Zod writes "may be left out" as an alternative that nothing matches.
    real = [each for each in members if not each.is_null and set(each.settings) != {"not"}]
    nullable = any(each.nullable for each in members)
    if len(real) == 1:
        return real[0]._replace(nullable=nullable)
    if real and all("enum" in each.settings for each in real):
        values = [value for each in real for value in each.items("enum")]
        titles = {
            str(each.items("enum")[0].value): each.settings["title"]
            for each in real
            if len(each.items("enum")) == 1 and each.text("title")
        }
        settings = {"enum": Element(values, element.place), "titles": Element(titles, element.place)}
        return Schema(settings, nullable)
    # Pydantic's Decimal is a number, or a string that holds one.
    numbers = [each for each in real if "number" in each.types]
    if numbers and all(each.types <= {*_NUMBERS, "string"} for each in real):
        return numbers[0]._replace(nullable=nullable)
    return Schema({"anyOf": Element(None, element.place)}, nullable)
