"""What every kind of node offers, and the simplest kind: one execution, one result."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from lineage.engine import pins
from lineage.engine.decide import Decider
from lineage.engine.need import Need
from lineage.graph.graph import Node
from lineage.store.records import Read
from lineage.store.state import Records

Resolving = Iterator[list[Need]]


class Shape(Protocol):
    def resolve(self, node: Node, reads: list[Read], decider: Decider) -> Resolving:
        """Put the node's records in the draft. Yields the results it lacks, and goes on once they are met."""

    def slot(self, node: Node, name: str, seen: Records) -> str | None:
        """Where a pin on `name` is kept. `None` for a group of items; `InputError` if it is only derived."""


class Plain:
    def resolve(self, node: Node, reads: list[Read], decider: Decider) -> Resolving:
        outcome = decider.decide(node.name, node, tuple(reads), lambda: decider.trees(node), pins.WHOLE)
        if isinstance(outcome, Need):
            yield [outcome]
        decider.put_node(node, decider.accept(outcome))

    def slot(self, node: Node, name: str, seen: Records) -> str:
        return pins.WHOLE
