"""The graph as a terminal tree. Each node appears once, under the last of its parents.

An included pipeline is a heading, with a tree of its own below it.
"""

from __future__ import annotations

from typing import Any

from lineage.base.cells import padded, width
from lineage.cli.reports import folded, table
from lineage.cli.terminal import Styled, Terminal, one_line
from lineage.history.drawing.diagrams import status_text

_DEEPEST = 12


def draw_tree(out: Terminal, data: dict[str, Any]) -> None:
    nodes = {node["name"]: node for node in data["nodes"]}
    rows = _rows(nodes)
    names = min(max((width(label) for label, _, _ in rows), default=0), 60)
    cells = []
    for label, name, above in rows:
        if name not in nodes:
            blank = [Styled("")] * (1 + bool(data["run"]))
            cells.append(
                [
                    Styled(padded(label, names), "bold"),
                    *blank,
                    Styled(f"pipeline {data['groups'][name[1:]]}", "dim"),
                ]
            )
            continue
        node = nodes[name]
        others = [parent for parent in node["parents"] if parent != above]
        reads = f"{'also ' if above else ''}reads {folded(others)}" if others else ""
        status = Styled(status_text(node), node["status"] or "dim")
        identity = [Styled((node["identity"] or "")[:8], "dim")] if data["run"] else []
        cells.append([Styled(padded(label, names)), status, *identity, Styled(reads, "dim")])
    table(out, cells)


def _rows(nodes: dict[str, Any]) -> list[tuple[str, str, str | None]]:
    """Label, name and the parent drawn above. A long chain starts again at the margin.

    A heading's name is its prefix after `[`, which no node's name holds.
    """
    ranks = {name: rank for rank, name in enumerate(nodes)}
    children: dict[str | None, list[str]] = {None: []}
    depths: dict[str | None, int] = {None: -1}
    starts = dict(ranks)
    for name, node in nodes.items():
        home = None
        for heading in (f"[{group}" for group in node["groups"]):
            if heading not in depths:
                depths[heading] = -1
                children.setdefault(home, []).append(heading)
            if node["kind"] == "node":  # inputs come first, and do not say where a group belongs
                starts.setdefault(heading, ranks[name])
            home = heading
        parent = max(node["parents"], key=ranks.__getitem__, default=None)
        if parent is None or nodes[parent]["groups"] != node["groups"] or depths[parent] >= _DEEPEST:
            parent = home
        depths[name] = depths[parent] + 1
        children.setdefault(parent, []).append(name)
    for siblings in children.values():
        siblings.sort(key=lambda name: starts.get(name, 0))
    rows: list[tuple[str, str, str | None]] = []

    def add(name: str, above: str | None, branch: str, stem: str) -> None:
        label = name if name in nodes else f"{name[1:]}/"
        rows.append((branch + one_line(label), name, above if above in nodes else None))
        below = children.get(name, [])
        for child in below:
            is_last = child == below[-1]
            add(child, name, stem + ("└─ " if is_last else "├─ "), stem + ("   " if is_last else "│  "))

    for root in children[None]:
        add(root, None, "", "")
    return rows
