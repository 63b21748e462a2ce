"""Saying what a node's hash cannot see."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from lineage.codehash import Trace, hazards
from lineage.codehash.trace import BlindSpot, Reach
from lineage.errors import DefinitionError
from lineage.graph.graph import Node


class Alarm:
    """One warning for each function and blind spot. A strict pipeline refuses the node instead."""

    def __init__(self, *, strict: bool) -> None:
        self._strict = strict
        self._said: set[tuple[object, str]] = set()

    def check(self, node: Node, spots: Collection[BlindSpot]) -> None:
        # A volatile node runs every time, so nothing that its hash misses can leave it stale.
        if node.spec.volatile or not spots:
            return
        if self._strict:
            raise DefinitionError(f"The pipeline is strict, and node {node.name!r} has {_listed(spots)}")
        code = getattr(node.spec.fn, "__code__", None) or id(node.spec.fn)
        # The clock, chance and servers are mostly meant, and so is observe=False.
        loud = [spot for spot in spots if spot.private and spot is not hazards.UNWATCHED]
        if new := [spot for spot in loud if (code, spot.label) not in self._said]:
            self._said.update((code, spot.label) for spot in new)
            warnings.warn(f"The hash of node {node.name!r} has {_listed(new)}", stacklevel=2)


def _listed(spots: Collection[BlindSpot]) -> str:
    first, *others = {spot.label: spot for spot in spots}.values()
    return f"a blind spot: {first}" + (
        f" Also: {', '.join(spot.label for spot in others)}." if others else ""
    )


def with_spots(trace: Trace, spots: Iterable[BlindSpot]) -> Trace:
    return replace(trace, blind_spots=(*trace.blind_spots, *spots), private=True)


def sharing_state(traces: Mapping[str, Trace], reaches: Collection[Reach]) -> dict[str, Trace]:
    """The nodes that pass data through a global, which no other workspace may be served."""
    written = frozenset[object]().union(*(reach.written for reach in reaches))
    shared: dict[Reach, list[str]] = {}
    for reach in reaches if written else ():
        foreign = written - reach.written
        for name, places in reach.hashed if foreign else ():
            if overlap := foreign.intersection(places):
                for each in (reach, *(other for other in reaches if not overlap.isdisjoint(other.written))):
                    shared.setdefault(each, []).append(name)
    return {
        node: with_spots(trace, map(hazards.shared_state, dict.fromkeys(shared[trace.reach])))
        for node, trace in (traces.items() if shared else ())
        if trace.reach in shared
    }
