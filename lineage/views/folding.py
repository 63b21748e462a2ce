"""A graph with some of its included pipelines drawn as one box each."""

from __future__ import annotations

from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from lineage.history.drawing.diagrams import status_text
from lineage.views.runs import Data

_BLANK: Data = {"conflict": False, "status": None, "delay": None, "items": None, "identity": None}


def with_folded(graph: Data, groups: Collection[str]) -> Data:
    """A folded group is a node of the kind `group`, named by its prefix, that holds its `members`."""
    if not graph["groups"].keys() & groups:
        return graph
    boxes: dict[str, Data] = {}
    box_of: dict[str, str] = {}
    for node in graph["nodes"]:
        group = next((each for each in node["groups"] if each in groups), None)
        name = box_of[node["name"]] = node["name"] if group is None else f"{group}/"
        if group is None:
            boxes[name] = node
            continue
        around = node["groups"][: node["groups"].index(group)]
        box = boxes.setdefault(
            name, {"name": name, "kind": "group", "groups": around, "members": [], **_BLANK}
        )
        box["members"].append(node | {"detail": status_text(node)})
    parents: dict[str, dict[str, None]] = {name: {} for name in boxes}
    for parent, child in graph["edges"]:
        if box_of[parent] != box_of[child]:
            parents[box_of[child]][box_of[parent]] = None
    nodes = [boxes[name] | {"parents": list(parents[name])} for name in _parents_first(parents, boxes)]
    return graph | {
        "nodes": nodes,
        "edges": [[parent, node["name"]] for node in nodes for parent in node["parents"]],
        "groups": {group: graph["groups"][group] for node in nodes for group in node["groups"]},
    }


def _parents_first(parents: dict[str, dict[str, None]], boxes: dict[str, Data]) -> list[str]:
    """A path that leaves a group and comes back would be a circle, so its way back is taken out."""
    while True:
        try:
            return list(TopologicalSorter(parents).static_order())
        except CycleError as error:
            parent, group = next(edge for edge in pairwise(error.args[1]) if "members" in boxes[edge[1]])
            del parents[group][parent]
