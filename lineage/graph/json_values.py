"""Values that arrive as JSON, which has no dates, tuples or sets.

pydantic makes those from text and lists, but for a strict type only when it knows that it is reading JSON.
A value that cannot be read is passed on as it came, for the workspace to refuse.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from lineage.data.classes import NotData
from lineage.data.paths import NoSuchField, follow
from lineage.data.valuetype import value_type
from lineage.graph.address import split_address
from lineage.graph.graph import Graph


def edits_from_json(graph: Graph, edits: Mapping[Any, Any]) -> dict[Any, Any]:
    return {address: _edit(graph, address, value) for address, value in edits.items()}


def pin_from_json(graph: Graph, name: str, value: Any) -> Any:
    node = graph.nodes.get(name) or graph.nodes.get(name.partition("[")[0])
    return node.result.from_json(value) if node and node.result.has_strict_part else value


def _edit(graph: Graph, address: object, value: Any) -> Any:
    with suppress(NoSuchField, NotData):
        name, path, dotted = split_address(address, graph.inputs, "input")
        whole = graph.inputs[name].type
        if whole.has_strict_part:
            return value_type(follow(whole.annotation, path, dotted=dotted)[1]).from_json(value)
    return value
