"""A pipeline's inputs as the web page edits them: whole, or one key or position at a time."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from lineage.data.classes import NotData, type_name
from lineage.data.encoding import Tree, tag_of
from lineage.data.paths import ABSENT, NoSuchField, elements, entries, follow, key_text
from lineage.data.rendering import as_text, is_summarised, jsonable
from lineage.data.valuetype import Misfit, value_type
from lineage.errors import UnknownName
from lineage.graph.address import split_address
from lineage.graph.graph import Graph
from lineage.history.view import RunView
from lineage.views.runs import Data

_EXCERPT = 600
_LONGEST_EDITABLE = 900_000
"""Bytes. A request's limit is a little above it."""


def input_data(graph: Graph, view: RunView | None, name: str) -> Data:
    source, tree = graph.inputs[name], _tree(graph, view, name)
    is_text, is_set = source.type.annotation is str, tree is not ABSENT
    text = as_text(tree) if is_set else ""
    is_long = is_set and (len(text) > _EXCERPT or is_summarised(tree))
    return {
        "name": name,
        "type": type_name(source.type.annotation),
        "is_text": is_text,
        "from_file": source.spec.path is not None,
        "is_set": is_set,
        "value": jsonable(tree) if is_set else None,
        "excerpt": text[:_EXCERPT],
        **(_editing(tree, is_text=is_text) if is_set else {"editable": "", "locked": None}),
        "parts": list(_parts(tree, source.type.annotation)) if is_long and not source.spec.path else [],
    }


def part_data(graph: Graph, view: RunView | None, name: str, key: str) -> Data:
    parts = (
        _parts(_tree(graph, view, name), graph.inputs[name].type.annotation) if name in graph.inputs else {}
    )
    if key not in parts:
        raise UnknownName(f"There is no input {name!r:.60} with a part {key!r:.60}.")
    is_text = isinstance(parts[key], str)
    return {"is_text": is_text, **_editing(parts[key], is_text=is_text)}


def editable(tree: Tree, *, is_text: bool) -> str:
    """Written here, since JavaScript would round long integers, turn 1.0 into 1, and reorder keys."""
    if is_summarised(tree):  # saving it would put the summary in place of the content
        return ""
    value = jsonable(tree)
    return str(value) if is_text else json.dumps(value, ensure_ascii=False, indent=2)


def readings_data(graph: Graph, edits: Mapping[Any, Any]) -> list[list[str]]:
    """The address and value of each edit that its type reads as something other than was given."""
    found = []
    for address, value in edits.items():
        with suppress(NoSuchField, NotData, Misfit):
            name, path, dotted = split_address(address, graph.inputs, "input")
            kind = value_type(follow(graph.inputs[name].type.annotation, path, dotted=dotted)[1])
            if repr(jsonable(tree := kind.to_tree(value))) != repr(value):
                found.append([".".join([name, *path]), as_text(tree)[:_EXCERPT]])
    return found


def _tree(graph: Graph, view: RunView | None, name: str) -> Tree:
    return view.tree(name) if view and view.has_value(name) else graph.inputs[name].default


def _editing(tree: Tree, *, is_text: bool) -> Data:
    """`locked` says why there is no text to edit."""
    if is_summarised(tree):
        return {"editable": "", "locked": "binary data"}
    text = editable(tree, is_text=is_text)
    size = len((json.dumps(text, ensure_ascii=False) if is_text else text).encode(errors="replace"))
    if size > _LONGEST_EDITABLE:
        return {"editable": "", "locked": "too large to edit"}
    return {"editable": text, "locked": None}


def _parts(tree: Tree, annotation: Any) -> dict[str, Tree]:
    """By the text that names each in an edit."""
    if tree is ABSENT:
        return {}
    if tag_of(tree) == "$object":
        return dict(tree["$object"][1])
    if (items := elements(tree)) is not None:
        return {str(position): item for position, item in enumerate(items)}
    pairs = entries(tree) or []
    if others := [key_text(key) for key, _ in pairs if type(key) is not str]:
        try:
            if follow(annotation, (others[0],))[0][-1] is others[0]:  # it would be taken for a new key
                return {}
        except NoSuchField:
            return {}
    return {key_text(key): item for key, item in pairs}
