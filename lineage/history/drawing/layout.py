"""Where each box and edge of a graph goes. The web page and the SVG picture both draw this."""

from __future__ import annotations

import math
from functools import lru_cache
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from lineage.base.cells import clipped, width
from lineage.history.drawing.diagrams import Data, group_title, printable, status_text
from lineage.history.drawing.frames import Nest, grouped_places, nests_of
from lineage.history.drawing.layers import Key, Layers

Point = tuple[float, float]
Shape = tuple[tuple[str, tuple[str, ...], Nest], ...]
"""Each node, with its parents and its groups."""
HEIGHT = 44
_CELL = 7.4
"""The width of a character of the 12px monospaced label."""
_FEWEST_CELLS, _MOST_CELLS = 14, 28
_MARGIN, _GAP, _LAYER_GAP, _LANE = 16, 14, 36, 8
_SCREEN = (1000, 800)
_TITLE, _BORDER = 24, 8
"""The room inside a group's frame: at the top, and on the other sides."""


class _Drawing(NamedTuple):
    width: float
    height: float
    boxes: dict[str, Point]
    """Top left corners."""
    edges: dict[tuple[str, str], list[Point]]
    frames: dict[str, tuple[Point, Point]]
    """By group, the top left and the bottom right corner."""


def laid_out(graph: Data) -> Data:
    """`graph_data`, with a `label`, `detail`, `x` and `y` for each node, and an SVG path for each edge."""
    labels = {node["name"]: _label(node) for node in graph["nodes"]}
    cells = max([_FEWEST_CELLS, *map(width, labels.values())])
    # Room for a fan-out's counts is kept whatever they are now, so that boxes stay put from run to run.
    cells = max(cells, 20) if any(node["items"] is not None for node in graph["nodes"]) else cells
    box = round(cells * _CELL) + 24
    shape = tuple((node["name"], tuple(node["parents"]), tuple(node["groups"])) for node in graph["nodes"])
    drawing, is_down = _best(shape, box)
    nodes = [
        node
        | {"label": labels[node["name"]], "detail": clipped(status_text(node), cells + 2)}
        | dict(zip("xy", map(round, drawing.boxes[node["name"]]), strict=True))
        for node in graph["nodes"]
    ]
    return graph | {
        "nodes": nodes,
        "frames": [_frame(graph, group, *drawing.frames[group]) for group in graph["groups"]],
        "paths": [_path(drawing.edges[parent, child], is_down=is_down) for parent, child in graph["edges"]],
        "width": math.ceil(drawing.width),
        "height": math.ceil(drawing.height),
        "box": {"width": box, "height": HEIGHT},
    }


def _label(node: Data) -> str:
    name = printable(node["name"])
    if node["groups"] and width(name) > _MOST_CELLS:  # its frame has the prefix
        name = printable(node["name"].removeprefix(f"{node['groups'][-1]}/"))
    return clipped(name, _MOST_CELLS)


def _frame(graph: Data, group: str, start: Point, end: Point) -> Data:
    (x, y), (right, bottom) = map(round, start), map(round, end)
    label = clipped(group_title(graph, group), int((right - x - 2 * _BORDER) / _CELL))
    return {"name": group, "label": label, "x": x, "y": y, "width": right - x, "height": bottom - y}


@lru_cache(maxsize=8)
def _best(shape: Shape, width: int) -> tuple[_Drawing, bool]:
    """Downward, unless left to right shows the graph clearly larger on a screen."""
    import networkx

    edges: networkx.Graph[str] = networkx.Graph()
    edges.add_nodes_from(name for name, *_ in shape)
    edges.add_edges_from((parent, name) for name, parents, _ in shape for parent in parents)
    nests = {name: nest for name, _, nest in shape if nest}
    edges.add_edges_from((name, f"[{nest[0]}") for name, nest in nests.items())  # a group is in one part
    component = {name: n for n, names in enumerate(networkx.connected_components(edges)) for name in names}
    parts: dict[int, dict[str, tuple[str, ...]]] = {}
    for name, parents, _ in shape:
        parts.setdefault(component[name], {})[name] = parents
    layered = [Layers(part) for part in parts.values()]
    down, across = (
        _packed([_drawn(each, nests, width, is_down=way) for each in layered]) for way in (True, False)
    )
    return (across, False) if _scale(across) > 1.15 * _scale(down) else (down, True)


def _scale(drawing: _Drawing) -> float:
    return min(1, _SCREEN[0] / drawing.width, _SCREEN[1] / drawing.height)


def _drawn(layers: Layers, groups: dict[str, Nest], width: int, *, is_down: bool) -> _Drawing:
    breadth, depth = (width, HEIGHT) if is_down else (HEIGHT, width)
    nests = nests_of(layers, groups) if groups else {}
    levels = max(map(len, nests.values()), default=0)
    lead, side = (_TITLE, _BORDER) if is_down else (_BORDER, _TITLE)

    def room(key: Key) -> float:
        return breadth + _GAP if isinstance(key, str) else _LANE

    at = (
        grouped_places(layers, nests, room, (side + _LANE, _BORDER + _LANE))
        if levels
        else layers.places(room)
    )
    # Edges that go far sideways need more room to be told apart.
    slants = [abs(at[a] - at[b]) for route in layers.routes.values() for a, b in pairwise(route)]
    step = depth + _LAYER_GAP + min(_LAYER_GAP, round(fmean(slants or [0]) / 8)) + (0 if is_down else 12)
    step += levels * (lead + _BORDER) - (_LAYER_GAP - _GAP) * bool(levels)

    def point(key: Key, sideways: float, onward: float) -> Point:
        place = at[key] + sideways, levels * lead + layers.depth[key] * step + onward
        return place if is_down else (place[1], place[0])

    boxes = {key: point(key, -breadth / 2, 0) for key in at if isinstance(key, str)}
    edges = {
        edge: [point(key, 0, onward) for key in route for onward in (0, depth)][1:-1]
        for edge, route in layers.routes.items()
    }
    extent = (
        max(place + room(key) / 2 for key, place in at.items()) + levels * _BORDER,
        (len(layers.rows) - 1) * step + depth + levels * (lead + _BORDER),
    )
    wide, high = extent if is_down else extent[::-1]
    corners: dict[str, list[Point]] = {}
    for name, (x, y) in boxes.items():
        for out, group in enumerate(reversed(groups.get(name, ())), 1):
            corners.setdefault(group, []).append((x - out * _BORDER, y - out * _TITLE))
            corners[group].append((x + width + out * _BORDER, y + HEIGHT + out * _BORDER))
    return _Drawing(wide, high, boxes, edges, {group: _around(each) for group, each in corners.items()})


def _around(points: list[Point]) -> tuple[Point, Point]:
    xs, ys = zip(*points, strict=True)
    return (min(xs), min(ys)), (max(xs), max(ys))


def _packed(parts: list[_Drawing]) -> _Drawing:
    """Unconnected parts, in rows that fill about the shape of a screen."""
    area = sum((part.width + _GAP) * (part.height + _LAYER_GAP) for part in parts)
    room = max([_SCREEN[0], math.sqrt(area * _SCREEN[0] / _SCREEN[1]), *(part.width for part in parts)])
    boxes: dict[str, Point] = {}
    edges: dict[tuple[str, str], list[Point]] = {}
    frames: dict[str, tuple[Point, Point]] = {}
    left = top = right = bottom = float(_MARGIN)
    for part in parts:
        if left + part.width > room + _MARGIN:
            left, top = _MARGIN, bottom + _GAP
        boxes |= {name: (x + left, y + top) for name, (x, y) in part.boxes.items()}
        edges |= {edge: [(x + left, y + top) for x, y in points] for edge, points in part.edges.items()}
        frames |= {
            group: _around([(x + left, y + top) for x, y in ends]) for group, ends in part.frames.items()
        }
        right, bottom = max(right, left + part.width), max(bottom, top + part.height)
        left += part.width + _GAP
    return _Drawing(right + _MARGIN, bottom + _MARGIN, boxes, edges, frames)


def _path(points: list[Point], *, is_down: bool) -> str:
    path = "M{:.0f} {:.0f}".format(*points[0])
    for (x0, y0), (x1, y1) in pairwise(points):
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        bends = (x0, y, x1, y) if is_down else (x, y0, x, y1)
        is_straight = round(x0) == round(x1) or round(y0) == round(y1)
        path += (
            "L" if is_straight else "C{:.0f} {:.0f} {:.0f} {:.0f} ".format(*bends)
        ) + f"{x1:.0f} {y1:.0f}"
    return path
