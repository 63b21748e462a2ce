"""The graph as a terminal tree. Each node appears once, under the last of its parents."""

from __future__ import annotations

from typing import Any

from lineage.cli.reports import folded
from lineage.cli.terminal import Styled, Terminal, one_line, padded, width
from lineage.views.diagrams import status_text

_DEEPEST = 12


def draw_tree(out: Terminal, data: dict[str, Any]) -> None:
    nodes = {node["name"]: node for node in data["nodes"]}
    rows = _rows(nodes)
    names = min(max((width(label) for label, _, _ in rows), default=0), 60)
    statuses = max((len(status_text(node)) for node in nodes.values()), default=0)
    for label, name, above in rows:
        node = nodes[name]
        others = [parent for parent in node["parents"] if parent != above]
        reads = f"{'also ' if above else ''}reads {one_line(folded(others))}" if others else ""
        short_identity = (node["identity"] or "")[:8].ljust(8) if data["run"] else ""
        detail = f"  {short_identity}  {reads}".rstrip() if short_identity else f"  {reads}".rstrip()
        status = status_text(node).ljust(statuses if detail else 0)
        lead = padded(label, names) + "  " if status or detail else label
        out.line(lead, Styled(status, node["status"] or "dim"), Styled(detail, "dim"))


def _rows(nodes: dict[str, Any]) -> list[tuple[str, str, str | None]]:
    """Label, name and the parent drawn above. A long chain starts again at the margin."""
    ranks = {name: rank for rank, name in enumerate(nodes)}
    children: dict[str | None, list[str]] = {None: []}
    depths: dict[str | None, int] = {None: -1}
    for name, node in nodes.items():
        parent = max(node["parents"], key=ranks.__getitem__, default=None)
        parent = parent if depths[parent] < _DEEPEST else None
        depths[name] = depths[parent] + 1
        children.setdefault(parent, []).append(name)
    rows: list[tuple[str, str, str | None]] = []

    def add(name: str, above: str | None, branch: str, stem: str) -> None:
        rows.append((branch + one_line(name), name, above))
        below = children.get(name, [])
        for child in below:
            is_last = child == below[-1]
            add(child, name, stem + ("└─ " if is_last else "├─ "), stem + ("   " if is_last else "│  "))

    for root in children[None]:
        add(root, None, "", "")
    return rows
