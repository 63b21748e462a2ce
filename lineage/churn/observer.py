"""A copy of a pipeline that applies no effects, and notes each call of a node's body."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from lineage.base.hashing import digest_of
from lineage.data.encoding import encode, to_json
from lineage.graph.declarations import NodeSpec
from lineage.graph.definition import Definition
from lineage.graph.graph import Graph, Node
from lineage.graph.structure import EveryClass, Structures
from lineage.pipeline import Pipeline, definition_of


class Call(NamedTuple):
    node: str
    values: str
    """What the body is handed, resources aside."""


def call_of(node: Node, arguments: Mapping[str, Any]) -> Call:
    values = {
        name: arguments[name] for name in sorted(arguments) if name not in (*node.resources, node.previous)
    }
    return Call(node.name, digest_of(to_json(encode(values, EveryClass()))))


def subject_of(node: Node, arguments: Mapping[str, Any]) -> Call:
    """What a pin holds on to: a node, or the content of one of its items."""
    return call_of(node, {name: arguments[name] for name in node.spec.itemized[:1]})


class Observer(Definition):
    """The hashes are those of the original, so the runtime decides exactly as it would unobserved."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__(pipeline.name)
        self._original = original = definition_of(pipeline)
        self.pipeline = copy.copy(pipeline)
        self.pipeline._definition = self
        self.calls: list[Call] = []
        self.positions: list[int] = []
        """The entries of the log that its fold stepped through."""
        self.stand_ins: dict[Call, Any] = {}
        """By subject, values that are returned without calling the body."""
        self.declared.glossary, self.declared.includes = (
            original.declared.glossary,
            original.declared.includes,
        )
        self.declared.specs = {
            name: replace(spec, effect=None, approval=False) if isinstance(spec, NodeSpec) else spec
            for name, spec in original.declared.specs.items()
        }
        self.bodies = {name: node.spec.fn for name, node in self.graph().nodes.items()}
        for node in self.graph().nodes.values():
            node.spec.fn = self._observed(node)

    def hashed(self) -> tuple[Graph, Structures]:
        return self.graph(), self._original.hashed()[1]

    def start(self, stand_ins: dict[Call, Any] | None = None) -> None:
        self.calls, self.positions, self.stand_ins = [], [], stand_ins or {}

    def _observed(self, node: Node) -> Callable[..., Any]:
        def observed(*positional: Any, **named: Any) -> Any:
            arguments = dict(zip(node.positional, positional, strict=False)) | named
            if node.spec.shape == "fold":
                self.positions.append(named["position"])
            elif node.spec.batch:
                return self._batch(node, arguments)
            elif self.stand_ins and (subject := subject_of(node, arguments)) in self.stand_ins:
                return self.stand_ins[subject]
            else:
                self.calls.append(call_of(node, arguments))
            return self.bodies[node.name](*positional, **named)

        return observed

    def _batch(self, node: Node, arguments: dict[str, Any]) -> Any:
        """Counted by item, as if each had been a batch of one."""
        rows = zip(*(arguments[name] for name in node.spec.itemized), strict=True)
        singles = [
            arguments | {name: [item] for name, item in zip(node.spec.itemized, row, strict=True)}
            for row in rows
        ]
        self.calls += [
            call_of(node, single) for single in singles if subject_of(node, single) not in self.stand_ins
        ]
        named = {name: value for name, value in arguments.items() if name not in node.positional}
        results = self.bodies[node.name](*(arguments[name] for name in node.positional), **named)
        if not self.stand_ins or inspect.isawaitable(results):
            return results
        return [
            self.stand_ins.get(subject_of(node, single), result)
            for single, result in zip(singles, results, strict=True)
        ]
