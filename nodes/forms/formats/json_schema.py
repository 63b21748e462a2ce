"""Reads a JSON Schema, or definitions of tools, each of which becomes a task."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lineage.base.document import Element
from lineage.errors import suggest
from lineage.nodes.forms.formats.native import read_form
from lineage.nodes.forms.formats.rasa_slots import in_words
from lineage.nodes.forms.formats.schema_parts import Resolver, Schema
from lineage.nodes.forms.formats.schema_slots import PropertyReader, placed
from lineage.nodes.forms.spec import FormSpec

_SCHEMA_SIGNS = ("properties", "$schema", "$ref", "$defs", "definitions", "allOf")
_WRAPPERS = ("function", "json_schema")
_ARGUMENTS = ("parameters", "input_schema", "inputSchema", "schema")
_LISTS = ("tools", "functions")
# Two tools share a slot whatever they say of it in these.
_WORDING = ("required", "description", "label", "example")


class _Tool(NamedTuple):
    name: str
    description: str
    slots: dict[str, Element]


def is_json_schema(root: Element) -> bool:
    if isinstance(root.value, list):
        return any(map(_is_tool, root.value))
    if not isinstance(root.value, dict) or "slots" in root.value or "forms" in root.value:
        return False
    return _is_tool(root) or any(key in root.value for key in (*_SCHEMA_SIGNS, *_LISTS, "type"))


def _is_tool(element: Element) -> bool:
    keys = element.value if isinstance(element.value, dict) else {}
    is_function = "type" in keys and keys["type"].value == "function"
    return is_function or any(key in keys for key in (*_WRAPPERS, *_ARGUMENTS))


def read_json_schema(root: Element, default_name: str, name: str | None) -> FormSpec:
    """`name` picks one tool of several, or one of a schema's definitions."""
    notes: list[str] = []
    listed = root if isinstance(root.value, list) or _is_tool(root) else None
    listed = listed or next((v for k, v in root.mapping("a schema").items() if k in _LISTS), None)
    tools = _tools(listed, root, name, notes) if listed else [_schema(root, default_name, name, notes)]
    data: dict[str, object]
    if len(tools) == 1:
        data = {"name": tools[0].name, "description": tools[0].description, "slots": tools[0].slots}
    else:
        data = {"name": default_name, **_as_tasks(tools, notes)}
    if not data["slots"]:
        lost = "".join(f"\n  {note}" for note in notes)
        raise root.error(f"there are no 'properties' that a slot can hold, so there is nothing to ask.{lost}")
    return replace(read_form(placed(data, root.place), None, Path()), notes=tuple(dict.fromkeys(notes)))


def _schema(root: Element, default_name: str, name: str | None, notes: list[str]) -> _Tool:
    settings, resolver = root.mapping("a schema"), Resolver(root)
    title = Schema(settings).text("title") or default_name
    defined = {
        k: v
        for key in ("$defs", "definitions")
        if key in settings
        for k, v in settings[key].mapping(repr(key)).items()
    }
    if name not in (None, title, *defined):
        raise root.error(f"there is no schema {name!r}.{suggest(str(name), [title, *defined])}")
    schema = resolver.resolve(defined.get(name or "", root), "the schema")
    slots = PropertyReader(resolver, notes).slots(schema, "the schema")
    return _Tool(name or title, schema.text("description"), slots)


def _tools(listed: Element, root: Element, name: str | None, notes: list[str]) -> list[_Tool]:
    found: dict[str, Schema] = {}
    for element in listed.items():
        settings = element.mapping("a tool")
        settings = next((settings[k].mapping(repr(k)) for k in _WRAPPERS if k in settings), settings)
        if "name" not in settings:
            if Schema(settings).text("type") in ("", "function"):
                raise element.error("a tool needs a 'name'.")
            notes.append(f"{element.place}: {settings['type'].value!r} is no function, so it is left out.")
        elif (called := settings["name"].text("a tool's name")) in found:
            raise settings["name"].error(f"the tool {called!r} is defined twice.")
        else:
            found[called] = Schema(settings)
    if name is not None and name not in found:
        raise root.error(f"there is no tool {name!r}.{suggest(name, found)}")
    return [_tool(called, each, root, notes) for called, each in found.items() if name in (None, called)]


def _tool(name: str, tool: Schema, root: Element, notes: list[str]) -> _Tool:
    given = next(
        (tool.settings[key] for key in _ARGUMENTS if key in tool.settings), Element(None, root.place)
    )
    resolver, what = Resolver(given, root), f"tool {name!r}"
    schema = resolver.resolve(given, f"the parameters of {what}")
    description = tool.text("description") or schema.text("description")
    return _Tool(name, description, PropertyReader(resolver, notes).slots(schema, what))


def _as_tasks(tools: list[_Tool], notes: list[str]) -> dict[str, object]:
    slots: dict[str, Element] = {}
    tasks = {}
    for tool in tools:
        lists: dict[str, list[str]] = {"required": [], "optional": []}
        for name, slot in tool.slots.items():
            if name in slots and _meaning(slots[name]) != _meaning(slot):
                notes.append(
                    f"{slot.place}: {name!r} differs from the one at {slots[name].place}, "
                    f"so its slot is named {tool.name}_{name}."
                )
                slot = placed({"label": in_words(name)} | slot.mapping(name), slot.place)
                name = f"{tool.name}_{name}"
            slots.setdefault(name, slot)
            lists["optional" if slot.mapping(name)["required"].value == "false" else "required"].append(name)
        tasks[tool.name] = {"description": tool.description, "phrases": [in_words(tool.name)], **lists}
    return {"slots": slots, "tasks": tasks}


def _meaning(slot: Element) -> dict[str, object]:
    """A condition counts, though a plain `required` is the task's business."""
    settings = slot.mapping("a slot").items()
    return {k: v.plain() for k, v in settings if k not in _WORDING or isinstance(v.value, dict)}
