"""What a pipeline's hashes cannot see."""

from __future__ import annotations

import warnings

from lineage.data.classes import members
from lineage.graph.declarations import NO_DEFAULT, ResourceSpec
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
    for name, users in graph.users.items():
        if not _has_fingerprint(graph.resources[name]):
            reason = "It has no fingerprint() method, so a change to it replays nothing."
            reached[f"resource {name}", "", reason, True] = [node.name for node in users]
    return [
        {"what": what, "where": where, "reason": reason, "private": private, "nodes": nodes}
        for (what, where, reason, private), nodes in reached.items()
    ]


def _has_fingerprint(spec: ResourceSpec) -> bool:
    if spec.default is not NO_DEFAULT and spec.default is not None:
        return callable(getattr(spec.default, "fingerprint", None))
    return all(hasattr(kind, "fingerprint") for kind in members(spec.annotation) if kind is not type(None))
