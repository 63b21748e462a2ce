"""The graph as data, as Mermaid and as DOT. Names appear only inside escaped labels, never as ids."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from lineage.history.identity import identity
from lineage.history.view import RunView, parse_outline
from lineage.store.records import GROUP, node_of

if TYPE_CHECKING:
    from lineage.graph.graph import Graph

Data = dict[str, Any]

# In the order in which one item's status speaks for its whole fan-out.
FILLS = {
    "failed": "#f8c9c4",
    "executed": "#ffe2a8",
    "pinned": "#d9d2f5",
    "reused": "#cdeccf",
    "skipped": "#e8e8e8",
}


def graph_data(graph: Graph | None, view: RunView | None) -> Data:
    """The shape of `graph`, or else of the run, parents first, with the run's statuses if there is one."""
    if graph is not None:
        outline = parse_outline(graph.outline)
    else:
        assert view is not None
        outline = view.outline
    conflicts = {node_of(name) for name in view.conflicts} if view else set()
    nodes = [
        {
            "name": name,
            "kind": "node" if name in outline.parents else "input",
            "parents": list(outline.parents.get(name, ())),
            "conflict": name in conflicts,
            **_state(view, name),
        }
        for name in (*outline.inputs, *outline.parents)
    ]
    edges = [[parent, name] for name, parents in outline.parents.items() for parent in parents]
    return {"run": view.id if view else None, "nodes": nodes, "edges": edges}


def _state(view: RunView | None, name: str) -> Data:
    if view is None or name not in view:
        return {"status": None, "items": None, "identity": None}
    counts = Counter(map(view.status, view.names_of(name)))
    return {
        "status": next((status for status in FILLS if status in counts), None),
        "items": dict(counts) if view.record(name).kind == GROUP else None,
        "identity": identity(view, name) if view.has_value(name) else None,
    }


def status_text(node: Data) -> str:
    if node["kind"] == "input":
        return "input"
    parts = [node["status"]]
    if node["items"] is not None:
        parts = [f"{count} {status}" for status, count in node["items"].items()] or ["no items"]
    return ", ".join(filter(None, [*parts, "in conflict" if node["conflict"] else ""]))


def mermaid(data: Data) -> str:
    ids = _ids(data)
    lines = ["flowchart TD"]
    for node in data["nodes"]:
        label = "<br>".join(map(_mermaid_text, _label(node)))
        shape = f'(["{label}"])' if node["kind"] == "input" else f'["{label}"]'
        lines.append(f"  {ids[node['name']]}{shape}" + (f":::{node['status']}" if node["status"] else ""))
    lines += [f"  {ids[parent]} --> {ids[child]}" for parent, child in data["edges"]]
    used = {node["status"] for node in data["nodes"]}
    lines += [f"  classDef {name} fill:{fill},color:#111" for name, fill in FILLS.items() if name in used]
    return "\n".join(lines)


def dot(data: Data) -> str:
    ids = _ids(data)
    lines = ["digraph lineage {", '  node [shape=box, style=filled, fillcolor="white"];']
    for node in data["nodes"]:
        label = "\\n".join(map(_dot_text, _label(node)))
        shape = ", shape=ellipse" if node["kind"] == "input" else ""
        fill = f', fillcolor="{FILLS[node["status"]]}"' if node["status"] else ""
        lines.append(f'  {ids[node["name"]]} [label="{label}"{shape}{fill}];')
    lines += [f"  {ids[parent]} -> {ids[child]};" for parent, child in data["edges"]]
    return "\n".join([*lines, "}"])


def _ids(data: Data) -> dict[str, str]:
    return {node["name"]: f"n{index}" for index, node in enumerate(data["nodes"])}


def printable(name: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)


def _label(node: Data) -> list[str]:
    name = printable(node["name"])
    detail = f"{status_text(node)} {(node['identity'] or '')[:8]}".strip()
    return [name, detail] if detail else [name]


def _mermaid_text(text: str) -> str:
    # An underscore at the edge of a word would start Markdown emphasis.
    plain = " ," if any(word != word.strip("_") for word in text.split()) else " ,_"
    return "".join(char if char.isalnum() or char in plain else f"#{ord(char)};" for char in text)


def _dot_text(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
