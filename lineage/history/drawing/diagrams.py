"""The graph as data, as Mermaid and as DOT. Names appear only inside escaped labels, never as ids."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container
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
    nodes: list[Data] = [
        {
            "name": name,
            "kind": "node" if name in outline.parents else "input",
            "parents": list(outline.parents.get(name, ())),
            "groups": _groups_around(name, outline.includes),
            "conflict": name in conflicts,
            **_state(view, name),
        }
        for name in (*outline.inputs, *outline.parents)
    ]
    edges = [[parent, name] for name, parents in outline.parents.items() for parent in parents]
    groups = {group: outline.includes[group] for node in nodes for group in node["groups"]}
    return {"run": view.id if view else None, "nodes": nodes, "edges": edges, "groups": groups}


def _groups_around(name: str, includes: Container[str]) -> list[str]:
    """The prefixes of the included pipelines that hold it, outermost first."""
    return [name[:at] for at, char in enumerate(name) if char == "/" and name[:at] in includes]


def group_title(data: Data, group: str) -> str:
    name, pipeline = group.rpartition("/")[2], data["groups"][group]
    return printable(name if name == pipeline else f"{name} ({pipeline})")


def _state(view: RunView | None, name: str) -> Data:
    if view is None or name not in view:
        return {"status": None, "delay": None, "items": None, "identity": None}
    counts = Counter(map(view.status, view.names_of(name)))
    return {
        "status": next((status for status in FILLS if status in counts), None),
        "delay": next(filter(None, map(view.delay, view.names_of(name))), None),
        "items": dict(counts) if view.record(name).kind == GROUP else None,
        "identity": identity(view, name) if view.has_value(name) else None,
    }


def status_text(node: Data) -> str:
    if node["kind"] == "input":
        return "input"
    parts = [node["delay"] or node["status"]]
    if node["items"] is not None:
        words = {"skipped": node["delay"] or "skipped"}
        parts = [f"{count} {words.get(each, each)}" for each, count in node["items"].items()] or ["no items"]
    return ", ".join(filter(None, [*parts, "in conflict" if node["conflict"] else ""]))


def mermaid(data: Data) -> str:
    ids = _ids(data)

    def box(node: Data) -> str:
        label = "<br>".join(map(_mermaid_text, _label(node)))
        shape = f'(["{label}"])' if node["kind"] == "input" else f'["{label}"]'
        return f"{ids[node['name']]}{shape}" + (f":::{node['status']}" if node["status"] else "")

    lines = ["flowchart TD"]
    lines += _nested(data, box, lambda number, title: f'subgraph g{number} ["{_mermaid_text(title)}"]', "end")
    lines += [f"  {ids[parent]} --> {ids[child]}" for parent, child in data["edges"]]
    used = {node["status"] for node in data["nodes"]}
    lines += [f"  classDef {name} fill:{fill},color:#111" for name, fill in FILLS.items() if name in used]
    return "\n".join(lines)


def dot(data: Data) -> str:
    ids = _ids(data)

    def box(node: Data) -> str:
        label = "\\n".join(map(_dot_text, _label(node)))
        shape = ", shape=ellipse" if node["kind"] == "input" else ""
        fill = f', fillcolor="{FILLS[node["status"]]}"' if node["status"] else ""
        return f'{ids[node["name"]]} [label="{label}"{shape}{fill}];'

    lines = ["digraph lineage {", '  node [shape=box, style=filled, fillcolor="white"];']
    lines += _nested(data, box, lambda n, title: f'subgraph cluster_{n} {{ label="{_dot_text(title)}";', "}")
    lines += [f"  {ids[parent]} -> {ids[child]};" for parent, child in data["edges"]]
    return "\n".join([*lines, "}"])


def _nested(
    data: Data, box: Callable[[Data], str], opening: Callable[[int, str], str], closing: str
) -> list[str]:
    """A line for each node, with those of a group between its opening and its closing line."""
    numbers = {group: number for number, group in enumerate(data["groups"])}
    lines: list[str] = []
    around: list[str] = []

    def close_all_but(groups: list[str]) -> None:
        while around != groups[: len(around)]:
            around.pop()
            lines.append("  " * (len(around) + 1) + closing)

    for node in sorted(data["nodes"], key=lambda node: [numbers[group] for group in node["groups"]]):
        close_all_but(node["groups"])
        for group in node["groups"][len(around) :]:
            around.append(group)
            lines.append("  " * len(around) + opening(numbers[group], group_title(data, group)))
        lines.append("  " * (len(around) + 1) + box(node))
    close_all_but([])
    return lines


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
    plain = " ,/" if any(word != word.strip("_") for word in text.split()) else " ,/_"
    return "".join(char if char.isalnum() or char in plain else f"#{ord(char)};" for char in text)


def _dot_text(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
