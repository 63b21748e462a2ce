"""What a pipeline's hashes cannot see."""

from __future__ import annotations

import warnings
from typing import get_origin

from lineage.codehash import kinds
from lineage.data.classes import members
from lineage.graph.declarations import NO_DEFAULT
from lineage.pipeline import Pipeline, definition_of
from lineage.views.runs import Data


def blind_spots_data(pipeline: Pipeline) -> list[Data]:
    """Each once, with the nodes that reach it. Raises `DefinitionError` for a wrong declaration."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they would repeat the list
        graph, structures = definition_of(pipeline).hashed()
    reached: dict[tuple[str, str, str, bool], list[str]] = {}
    for name, trace in structures.traces.items():
        for spot in () if graph.nodes[name].spec.volatile else trace.blind_spots:
            reached.setdefault((spot.label, spot.where, spot.reason, spot.private), []).append(name)
    defaults = {
        name: spec.default for name, spec in graph.resources.items() if spec.default is not NO_DEFAULT
    }
    live = structures.live(defaults)
    for name, users in graph.users.items():
        nodes = [node.name for node in users if not node.spec.volatile]
        for node in nodes:
            for spot in (spot for trace in live.resources(node).values() for spot in trace.blind_spots):
                reached.setdefault((spot.label, spot.where, spot.reason, spot.private), []).append(node)
        if nodes and defaults.get(name) is None and not _is_seen(graph.resources[name].annotation):
            reason = "Only its type is hashed. Give it a fingerprint() method."
            reached[f"resource {name}", "", reason, True] = nodes
    return [
        {
            "what": what,
            "where": where,
            "reason": reason,
            "private": private,
            "nodes": list(dict.fromkeys(nodes)),
        }
        for (what, where, reason, private), nodes in reached.items()
    ]


def _is_seen(annotation: object) -> bool:
    """Whether a resource of this type counts by its fingerprint or its fields."""
    classes = (get_origin(kind) or kind for kind in members(annotation))
    return all(
        hasattr(cls, "fingerprint")
        or cls in (*kinds.ATOMS, *kinds.CONTAINERS)
        or (isinstance(cls, type) and kinds.is_users(cls))
        for cls in classes
    )
