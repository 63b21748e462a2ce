"""Each artifact of a run, beside the call that its parents' present values ask for.

This follows the wiring and the values alone. It reads no reuse key, and no record of what a node read.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from lineage.base.hashing import digest_of
from lineage.churn.observer import Call, call_of, subject_of
from lineage.data.decoding import is_true
from lineage.data.encoding import Tree, to_json
from lineage.data.paths import ABSENT, elements, entries, key_text
from lineage.engine.shapes.log import length_of
from lineage.execution.job import WrongType, arguments_of
from lineage.graph.graph import Graph, Node, Wire
from lineage.history.run import Run, view_of
from lineage.history.view import RunView
from lineage.store.records import item_name


@dataclass(frozen=True)
class Artifact:
    node: Node
    call: Call | None
    """`None` when the node should be skipped."""
    value: bytes | None
    trees: list[Tree]
    is_pinned: bool = False
    has_failed: bool = False

    def arguments(self, resources: Mapping[str, object]) -> dict[str, Any]:
        given = {name: resources.get(name) for name in self.node.resources.values()}
        return arguments_of(self.node, self.trees, given)

    @property
    def subject(self) -> Call:
        return subject_of(self.node, self.arguments({}))

    @property
    def basis(self) -> tuple[object, ...]:
        """While this stays the same, an edit has not reached the artifact."""
        if self.is_pinned:
            return "pin", self.node.name, self.value
        return self.call, self.value if self.node.spec.volatile else None


Snapshot = dict[str, Artifact]


def snapshot(graph: Graph, run: Run) -> Snapshot:
    if not run.id:
        return {}
    view, pinned, failed = view_of(run), set(run.pinned), set(run.failed)
    found: Snapshot = {}
    for node in graph.nodes.values():
        if node.spec.shape == "joined":  # it has no body to run: it is a fold's own records
            continue
        due = dict(_due(graph, view, node))
        for name in dict.fromkeys([*due, *view.names_of(node.name)]):
            value = to_json(view.tree(name)) if name in run else None
            call = _call(view, node, due[name]) if name in due else None
            if call or value:
                found[name] = Artifact(node, call, value, due.get(name, []), name in pinned, name in failed)
    return found


def _call(view: RunView, node: Node, trees: list[Tree]) -> Call | None:
    if node.spec.shape == "fold":
        log = [
            view.artifacts.field(view.state, name, ())
            for name in (*view.outline.inputs, node.spec.over or "")
        ]
        return Call(node.name, digest_of(to_json([*log, *trees])))
    try:
        return call_of(node, arguments_of(node, trees, dict.fromkeys(node.resources.values())))
    except WrongType:  # an item that failed before its body, under on_error="skip"
        return None


def _due(graph: Graph, view: RunView, node: Node) -> Iterator[tuple[str, list[Tree]]]:
    """The artifacts that the node should have, each with the values it is to be made from."""

    def read(wire: Wire) -> Tree:
        return view.artifacts.field(view.state, wire.source, wire.path)

    trees = list(map(read, node.wires))
    if any(tree is ABSENT or not is_true(tree) for tree in map(read, node.conditions)):
        return
    if any(tree is ABSENT and not wire.optional for wire, tree in zip(node.wires, trees, strict=True)):
        return
    if node.spec.shape == "fan_out":
        for name, items in _items(view, node, trees):
            own = {place: [item] if node.spec.batch else item for place, item in items.items()}
            yield name, [own.get(place, tree) for place, tree in enumerate(trees)]
    elif node.spec.shape == "log_reader":
        log, only = node.spec.over or "", node.spec.only or object
        logged = (view.tree(item_name(log, position)) for position in range(length_of(view.state, log)))
        spoken = (entry for entry in logged if isinstance(graph.inputs[log].type.load(entry), only))
        for number, entry in enumerate(spoken):
            yield item_name(node.name, number), [entry, *trees]
    else:
        yield node.name, trees


def _items(view: RunView, node: Node, trees: list[Tree]) -> Iterator[tuple[str, dict[int, Tree]]]:
    """Each item's name, and its elements by their place among the node's values."""
    places = [at for at, wire in enumerate(node.wires) if wire.parameter in node.spec.itemized]
    if node.spec.beside:  # which elements go together is in the records alone, as lists may have gaps
        for name in view.names_of(node.name):
            if reads := view.record(name).reads:
                yield (
                    name,
                    {at: view.artifacts.field(view.state, reads[at].source, reads[at].path) for at in places},
                )
        return
    found = [(node.name, trees[places[0]])] if trees[places[0]] is not ABSENT else []
    for _ in range(1 + node.spec.nested):
        pairs = ((name, entries(tree) or enumerate(elements(tree) or ())) for name, tree in found)
        found = [(item_name(name, key_text(key)), item) for name, inside in pairs for key, item in inside]
    yield from ((name, {places[0]: item}) for name, item in found)
