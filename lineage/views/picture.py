"""The graph as an SVG picture, for notebooks and files. It has no style sheet to leak into a page."""

from __future__ import annotations

from html import escape

from lineage.views.diagrams import FILLS, printable, status_text
from lineage.views.layout import laid_out
from lineage.views.runs import Data

_INK, _LINE = "#1c2128", "#7d8590"


def svg(graph: Data) -> str:
    """`graph` is `graph_data`. Each status is written in its box, so none rests on colour alone."""
    data = laid_out(graph)
    width, height = data["width"], data["height"]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" font-size="12" '
            'font-family="ui-monospace, Menlo, Consolas, monospace">',
            '<defs><marker id="lineage-arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" '
            f'markerHeight="6" orient="auto"><path d="M0 0L8 4L0 8z" fill="{_LINE}"/></marker></defs>',
            f'<g fill="none" stroke="{_LINE}" marker-end="url(#lineage-arrow)">',
            *(f'<path d="{path}"/>' for path in data["paths"]),
            "</g>",
            *(_box(node, **data["box"]) for node in data["nodes"]),
            "</svg>",
        ]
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
