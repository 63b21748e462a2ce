"""The graph as an SVG picture, for notebooks and files. It has no style sheet to leak into a page."""

from __future__ import annotations

from collections import Counter
from html import escape

from lineage.history.drawing.diagrams import FILLS, Data, printable, status_text
from lineage.history.drawing.layout import laid_out

_INK, _LINE = "#1c2128", "#7d8590"
_MOST_NODES, _MOST_EDGES = 2_500, 20_000
"""Past these a drawing tells nothing, and its megabytes would stall a notebook."""


def svg(graph: Data) -> str:
    """`graph` is `graph_data`. Each status is written in its box, so none rests on colour alone."""
    statuses = Counter(node["status"] for node in graph["nodes"])
    counts = [f"{statuses[status]:,} {status}" for status in FILLS if statuses[status]]
    summary = ", ".join([f"{len(graph['nodes']):,} inputs and nodes", *counts])
    if len(graph["nodes"]) > _MOST_NODES or len(graph["edges"]) > _MOST_EDGES:
        return _notice(summary)
    data = laid_out(graph)
    return _document(
        data["width"],
        data["height"],
        summary,
        '<defs><marker id="lineage-arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" '
        f'markerHeight="6" orient="auto"><path d="M0 0L8 4L0 8z" fill="{_LINE}"/></marker></defs>',
        *map(_frame, data["frames"]),
        f'<g fill="none" stroke="{_LINE}" marker-end="url(#lineage-arrow)">',
        *(f'<path d="{path}"/>' for path in data["paths"]),
        "</g>",
        *(_box(node, **data["box"]) for node in data["nodes"]),
    )


def _document(width: int, height: int, summary: str, *parts: str) -> str:
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" aria-label="{summary}" font-size="12" '
        'font-family="ui-monospace, Menlo, Consolas, monospace">'
    )
    return "\n".join([start, *parts, "</svg>"])


def _notice(summary: str) -> str:
    lines = [
        f"{summary}.",
        f"Too large to draw: the limit is {_MOST_NODES:,} nodes and {_MOST_EDGES:,} edges.",
        "`lineage graph --format dot` writes it whole.",
    ]
    width = round(max(map(len, lines)) * 7.4) + 32
    return _document(
        width,
        80,
        summary,
        f'<rect x="1" y="1" width="{width - 2}" height="78" rx="6" fill="#ffffff" stroke="{_LINE}"/>',
        *(f'<text x="16" y="{26 + 18 * row}" fill="{_INK}">{line}</text>' for row, line in enumerate(lines)),
    )


def _frame(frame: Data) -> str:
    place = " ".join(f'{key}="{frame[key]}"' for key in ("x", "y", "width", "height"))
    return (
        f"<g><title>{escape(printable(frame['name']))}</title>"
        f'<rect {place} rx="8" fill="#f3f5f8" stroke="#afb8c1"/>'
        f'<text x="{frame["x"] + 8}" y="{frame["y"] + 16}" fill="{_INK}">{escape(frame["label"])}</text></g>'
    )


def _box(node: Data, width: int, height: int) -> str:
    stroke = "#b3261e" if node["conflict"] or node["status"] == "failed" else _LINE
    thickness = 2 if node["conflict"] or node["status"] in ("executed", "failed") else 1
    rectangle = (
        f'width="{width}" height="{height}" rx="{height // 2 if node["kind"] == "input" else 6}" '
        f'fill="{FILLS.get(node["status"], "#ffffff")}" stroke="{stroke}" stroke-width="{thickness}"'
        + (' stroke-dasharray="4 3"' if node["status"] == "skipped" else "")
    )
    hint = " ".join(filter(None, [printable(node["name"]), status_text(node), (node["identity"] or "")[:12]]))
    text = f'<text x="{width // 2}" text-anchor="middle" fill="{_INK}"'
    return (
        f'<g transform="translate({node["x"]} {node["y"]})"><title>{escape(hint)}</title>'
        + (f'<rect x="4" y="4" {rectangle}/>' if node["items"] is not None else "")
        + f'<rect {rectangle}/>{text} y="{19 if node["detail"] else 26}" font-weight="600">'
        f'{escape(node["label"])}</text>{text} y="35" font-size="11">{escape(node["detail"])}</text></g>'
    )
