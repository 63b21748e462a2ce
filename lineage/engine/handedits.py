"""Checking a request to pin, unpin or reroll, and putting it in the draft."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lineage.data.classes import NotData
from lineage.data.encoding import to_bytes
from lineage.data.valuetype import Misfit
from lineage.engine import pins
from lineage.engine.revising import own_result
from lineage.engine.shapes import shape_of
from lineage.errors import InputError, suggest
from lineage.graph.graph import Graph, Node
from lineage.graph.structure import Structures
from lineage.store.artifacts import Artifacts, item_names
from lineage.store.records import BLOCKED, GROUP, PINNED, SKIPPED, Changes, Record, node_of
from lineage.store.state import Draft


class HandEdits:
    def __init__(self, graph: Graph, draft: Draft, recovered: Changes) -> None:
        self._graph = graph
        self._draft = draft
        # What the user was looking at: the head, or the run that did not finish.
        self._seen = Draft(draft.base)
        self._seen.changes = {**draft.changes, **recovered}

    def pin(
        self, name: str, value: Any, structures: Structures, artifacts: Artifacts, *, merge: bool
    ) -> None:
        node = self._node(name, "pin")
        slot = self._slot(name, node, "pin")
        if slot is None:
            example = next(item_names(name, self._seen.get(name)), f"{name}[0]")
            raise InputError(f"{name!r} is a fan-out. Pin one of its items, such as {example!r}.")
        try:
            tree = node.result.to_tree(value, refuse_unknown_fields=True, by_item=False)
            digest = artifacts.add(to_bytes(tree), tree)
        except Misfit as misfit:
            raise InputError(f"The pin does not fit {misfit.at(name)}") from None
        except NotData as error:
            raise InputError(f"The pin for {name!r} cannot be stored: {error}.") from None
        type_digest = structures.type_digest(node.result.annotation)
        pin: pins.Pin = {"digest": digest, "name": name, "key": None, "type": type_digest}
        for other in (slot, pins.keyed_slot(name)):
            self._set(node, other, None)
        if merge and node.entry:
            raise InputError(f"{name!r} is a reading, which is kept as it is. Pin it without merge.")
        if merge:
            own, group = own_result(self._seen, name), self._seen.get(node.name)
            pin |= {"merge": True, "base": own and own.digest}
            if group and group.kind == GROUP and pins.goes_by_key(group.extra):
                slot = pins.keyed_slot(name)
        self._set(node, slot, pin)

    def unpin(self, name: str) -> None:
        node = self._node(name, "unpin")
        kept = pins.pins_of(self._draft, node.name)
        record = self._seen.get(name)
        if record and record.kind == PINNED and record.extra in kept:
            slots = [record.extra]
        else:
            applied = {item.extra for item in self._items(node).values() if item.kind == PINNED}
            slots = [
                slot
                for slot, pin in kept.items()
                if name == node.name or (pin["name"] == name and slot not in applied)
            ]
        if not slots:
            raise InputError(f"{name!r} is not pinned.")
        for slot in slots:
            self._set(node, slot, None)

    def checked_targets(self, names: Iterable[str]) -> list[str]:
        for name in names:
            if name not in self._graph.nodes and name not in self._graph.includes:
                kind = "an input" if name in self._graph.inputs else "an item" if "[" in name else "unknown"
                raise InputError(
                    f"A target is a node, and {name!r} is {kind}.{suggest(name, self._graph.nodes)}"
                )
        return list(names)

    def check_name(self, name: str, verb: str) -> None:
        node = self._node(name, verb)
        if name != node.name and self._seen.get(name) is None:
            raise InputError(f"There is no item {name!r} to {verb}.{suggest(name, self._items(node))}")

    def check_reroll(self, name: str) -> None:
        self._slot(name, self._node(name, "reroll"), "reroll")
        if (record := self._seen.get(name)) and record.kind == PINNED and not record.cost:
            raise InputError(f"{name!r} is pinned. Unpin it before a reroll.")

    def _node(self, name: object, verb: str) -> Node:
        graph = self._graph
        base = node_of(name) if isinstance(name, str) and not name.startswith("[") else None
        if base in graph.inputs:
            raise InputError(f"{name!r} is an input, so there is nothing to {verb}. Edit it with `run`.")
        if base is None or base not in graph.nodes:
            raise InputError(f"There is no node named {name!r} to {verb}.{suggest(name, graph.nodes)}")
        return graph.nodes[base]

    def _slot(self, name: str, node: Node, verb: str) -> str | None:
        self.check_name(name, verb)
        record = self._seen.get(name)
        if record and record.kind == SKIPPED and BLOCKED not in record.marks:
            raise InputError(f"{name!r} is skipped ({record.extra}), so there is nothing to {verb}.")
        return shape_of(node).slot(node, name, self._seen)

    def _items(self, node: Node) -> dict[str, Record]:
        names = item_names(node.name, self._seen.get(node.name))
        return {name: record for name in names if (record := self._seen.get(name))}

    def _set(self, node: Node, slot: str, pin: dict[str, Any] | None) -> None:
        pins.put_pin(self._draft, node.name, slot, pin)
