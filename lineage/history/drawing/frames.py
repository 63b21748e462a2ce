"""Placing the nodes of included pipelines, so that each has a rectangle that holds nothing else."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from statistics import fmean

from lineage.history.drawing.layers import Key, Layers

Nest = tuple[str, ...]
"""The groups around a node, outermost first."""


@dataclass
class _Block:
    """A node, a waypoint or a whole group, with the places of its contents from its own edge."""

    wanted: float
    rows: range
    breadth: float
    places: dict[Key, float] = field(default_factory=dict)


def nests_of(layers: Layers, nests: Mapping[str, Nest]) -> dict[Key, Nest]:
    """A waypoint is inside the groups that hold both ends of all its edges."""
    found: dict[Key, Nest] = {key: nests.get(key, ()) for key in layers.depth if isinstance(key, str)}
    for edge, route in layers.routes.items():
        shared = tuple(group for group in found[edge[0]] if group in found[edge[1]])
        for waypoint in route[1:-1]:
            found[waypoint] = tuple(group for group in found.get(waypoint, shared) if group in shared)
    return found


def grouped_places(
    layers: Layers, nests: Mapping[Key, Nest], breadth: Callable[[Key], float], padding: tuple[int, int]
) -> dict[Key, float]:
    """Like `Layers.places`, and in about its order. `padding` is the room on either side of a group."""
    wanted = layers.places(breadth)

    def block(keys: list[Key], level: int) -> _Block:
        blocks, groups = [], dict[str, list[Key]]()
        for key in keys:
            if len(nests[key]) > level:
                groups.setdefault(nests[key][level], []).append(key)
            else:
                row = layers.depth[key]
                blocks.append(_Block(wanted[key], range(row, row + 1), breadth(key), {key: breadth(key) / 2}))
        blocks += [block(members, level + 1) for members in groups.values()]
        return _side_by_side(blocks, *(padding if level else (0, 0)))

    return block(list(wanted), 0).places


def _side_by_side(blocks: list[_Block], before: int, after: int) -> _Block:
    """Each block stands midway between where it would be if all were pushed left, and if pushed right."""
    blocks.sort(key=lambda block: block.wanted)
    lefts, rights = _pushed(blocks), _pushed(blocks[::-1])[::-1]
    breadth = max(left + block.breadth for left, block in zip(lefts, blocks, strict=True))
    rows = range(min(block.rows.start for block in blocks), max(block.rows.stop for block in blocks))
    whole = _Block(fmean(block.wanted for block in blocks), rows, before + breadth + after)
    for block, left, right in zip(blocks, lefts, rights, strict=True):
        start = before + (left + breadth - right - block.breadth) / 2
        whole.places |= {key: start + place for key, place in block.places.items()}
    return whole


def _pushed(blocks: list[_Block]) -> list[float]:
    taken: dict[int, float] = {}
    starts = []
    for block in blocks:
        starts.append(start := max(taken.get(row, 0.0) for row in block.rows))
        taken |= dict.fromkeys(block.rows, start + block.breadth)
    return starts
