"""Sugiyama's method for one connected graph: layers, an order within each, and places along them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from statistics import fmean

Key = str | tuple[str, str, int]
"""A node's name, or a waypoint of the long edges that leave or reach one node."""
_LONGEST_ROUTED = 14
_WIDEST_UNWRAPPED = 12
_STAGGERED = range(6, _WIDEST_UNWRAPPED + 1)
"""So many sources stand in two rows, or they alone would make a small graph too wide to read."""
_SWEEPS = 4


class Layers:
    def __init__(self, parents: Mapping[str, Sequence[str]]) -> None:
        """`parents` is in an order that has parents first."""
        depths, self._blocks = _depths(parents)
        self.depth: dict[Key, int] = dict(depths.items())
        self.routes: dict[tuple[str, str], list[Key]] = {}
        self._route([(parent, name) for name in parents for parent in parents[name]])
        self.rows: list[list[Key]] = [[] for _ in range(max(self.depth.values()) + 1)]
        for key, depth in self.depth.items():
            self.rows[depth].append(key)
        self._above: dict[Key, list[Key]] = {key: [] for key in self.depth}
        self._below: dict[Key, list[Key]] = {key: [] for key in self.depth}
        for row in (self.rows[depth] for depth in self._blocks):
            # A block's rows stay in line, with the lanes of its hubs down the middle.
            names = [key for key in row if isinstance(key, str)]
            lanes = [key for key in row if not isinstance(key, str)]
            row[:] = [*names[: len(names) // 2], *lanes, *names[len(names) // 2 :]]
        for upper, lower in dict.fromkeys(pair for route in self.routes.values() for pair in pairwise(route)):
            self._above[lower].append(upper)
            self._below[upper].append(lower)
        self._untangle()

    def places(self, breadth: Callable[[Key], float]) -> dict[Key, float]:
        """The middle of each node along its row: near its neighbours, and `breadth` apart from the next."""
        at: dict[Key, float] = {}
        for row in self.rows:
            at |= zip(row, _spread([0.0] * len(row), list(map(breadth, row))), strict=True)
        for rows, neighbours in self._sweeps():
            for row in rows:
                wanted = [fmean([at[other] for other in neighbours[key]] or [at[key]]) for key in row]
                at |= zip(row, _spread(wanted, list(map(breadth, row))), strict=True)
        start = min(place - breadth(key) / 2 for key, place in at.items())
        return {key: place - start for key, place in at.items()}

    def _route(self, edges: list[tuple[str, str]]) -> None:
        """Long edges get waypoints, so that they pass between boxes. Those of a hub share theirs."""
        long = [edge for edge in edges if self.depth[edge[1]] - self.depth[edge[0]] > 1]
        leaving, reaching = Counter(edge[0] for edge in long), Counter(edge[1] for edge in long)
        for parent, child in edges:
            depths = range(self.depth[parent] + 1, self.depth[child])
            hub = ("from", parent) if leaving[parent] >= reaching[child] else ("to", child)
            waypoints = [(*hub, depth) for depth in depths] if len(depths) < _LONGEST_ROUTED else []
            self.depth |= {waypoint: waypoint[2] for waypoint in waypoints}
            self.routes[parent, child] = [parent, *waypoints, child]

    def _untangle(self) -> None:
        at = {key: (index + 0.5) / len(row) for row in self.rows for index, key in enumerate(row)}
        for rows, neighbours in self._sweeps():
            for row in rows:
                row.sort(key=lambda key: fmean([at[other] for other in neighbours[key]] or [at[key]]))
                at |= {key: (index + 0.5) / len(row) for index, key in enumerate(row)}

    def _sweeps(self) -> list[tuple[list[list[Key]], dict[Key, list[Key]]]]:
        free = [row for depth, row in enumerate(self.rows) if depth not in self._blocks]
        down, up = (free, self._above), (free[::-1], self._below)
        return [down, up] * (_SWEEPS // 2) + [down]


def _depths(parents: Mapping[str, Sequence[str]]) -> tuple[dict[str, int], set[int]]:
    """Each node's layer, and the layers that are rows of a block."""
    children: dict[str, list[str]] = {name: [] for name in parents}
    depth: dict[str, int] = {}
    for name, above in parents.items():
        depth[name] = max((depth[parent] + 1 for parent in above), default=0)
        for parent in above:
            children[parent].append(name)
    rows: dict[int, list[str]] = {}
    for name in parents:
        # A source stands just above its first reader, rather than at the top with a long edge.
        is_source = not parents[name] and children[name]
        rows.setdefault(min(depth[c] for c in children[name]) - 1 if is_source else depth[name], []).append(
            name
        )
    wrapped: list[list[str]] = []
    blocks: set[int] = set()
    for _, row in sorted(rows.items()):
        # Many siblings around a few hubs read better as a block than as one endless row.
        hubs = {other for name in row for other in (*parents[name], *children[name])}
        is_block = len(row) > _WIDEST_UNWRAPPED and 4 * len(hubs) <= len(row)
        size = max(8, math.ceil(math.sqrt(1.5 * len(row)))) if is_block else len(row)
        parts = [row[start : start + size] for start in range(0, len(row), size)]
        if not is_block and len(row) in _STAGGERED and not any(parents[name] for name in row):
            parts = [row[::2], row[1::2]]
        blocks.update(range(len(wrapped), len(wrapped) + len(parts)) if is_block else ())
        wrapped += parts
    return {name: index for index, row in enumerate(wrapped) for name in row}, blocks


def _spread(wanted: list[float], breadths: list[float]) -> list[float]:
    """The places nearest to `wanted` that keep their order and do not overlap: isotonic regression."""
    offsets, end = [], 0.0
    for breadth in breadths:
        offsets.append(end + breadth / 2)
        end += breadth
    pools: list[tuple[float, int]] = []
    for place, offset in zip(wanted, offsets, strict=True):
        mean, count = place - offset, 1
        while pools and pools[-1][0] > mean:
            other, size = pools.pop()
            mean, count = (mean * count + other * size) / (count + size), count + size
        pools.append((mean, count))
    means = [mean for mean, count in pools for _ in range(count)]
    return [mean + offset for mean, offset in zip(means, offsets, strict=True)]
