"""A checked pipeline: every node wired, typed and in order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lineage.base.hashing import digest_of
from lineage.data.encoding import Tree, to_json
from lineage.data.paths import Path
from lineage.data.valuetype import ValueType, value_type
from lineage.graph.declarations import InputSpec, NodeSpec, ResourceSpec


@dataclass(slots=True)
class Wire:
    """What one parameter, or one `when`, reads."""

    parameter: str
    source: str
    path: Path
    source_type: ValueType
    optional: bool = False
    check: ValueType | None = None
    """Set when the declared types do not prove that the value fits the parameter."""


@dataclass(slots=True)
class Input:
    spec: InputSpec
    type: ValueType
    default: Tree
    is_fanned_out: bool = False


@dataclass(slots=True, eq=False)
class Node:
    name: str
    spec: NodeSpec
    hints: dict[str, Any]
    result: ValueType
    """What one call returns: for a fan-out, the type of one item."""
    positional: tuple[str, ...]
    wires: list[Wire] = field(default_factory=list)
    conditions: list[Wire] = field(default_factory=list)
    entry: Wire | None = None
    """A log reader's first value, which comes before those of `wires`."""
    resources: dict[str, str] = field(default_factory=dict)
    """Parameter to resource name."""
    previous: str | None = None
    """The parameter that gets the node's own last result."""
    is_fanned_out: bool = False
    """Another node takes its result item by item."""
    whole: Any = None
    """The type that readers see: for a fan-out, the list or dict of results."""
    parents: tuple[str, ...] = ()
    children: list[Node] = field(default_factory=list)
    rank: int = 0


@dataclass(eq=False)
class Graph:
    name: str
    inputs: dict[str, Input]
    resources: dict[str, ResourceSpec]
    nodes: dict[str, Node]
    """Parents first."""
    readers: dict[str, dict[str | int | None, list[Node]]]
    """Input to first key read (`None` for the whole) to the nodes that read it."""
    glossary: dict[str, str]
    strict: bool = False
    includes: dict[str, str] = field(default_factory=dict)
    """By prefix, the name of the pipeline that was included."""
    essential: tuple[str, ...] = ()

    @cached_property
    def volatile(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.spec.volatile]

    @cached_property
    def effects(self) -> dict[str, Node]:
        return {name: node for name, node in self.nodes.items() if node.spec.effect}

    @cached_property
    def scoping(self) -> tuple[str, str | None, list[str]] | None:
        folds = self.nodes.values() if any(each.spec.is_log for each in self.inputs.values()) else ()
        return next(((node.name, *node.spec.scoped) for node in folds if node.spec.scoped), None)

    @cached_property
    def files(self) -> list[Input]:
        return [source for source in self.inputs.values() if source.spec.path]

    @cached_property
    def users(self) -> dict[str, list[Node]]:
        """Resource to the nodes that take it."""
        users: dict[str, list[Node]] = {}
        for node in self.nodes.values():
            for resource in node.resources.values():
                users.setdefault(resource, []).append(node)
        return users

    @cached_property
    def outline(self) -> bytes:
        """Names, order and edges: what a run needs to be read without its pipeline."""
        nodes = {name: node.parents for name, node in self.nodes.items()}
        effects = {name: bool(node.spec.approval) for name, node in self.effects.items()}
        outline = {"inputs": list(self.inputs), "nodes": nodes, "effects": effects, "glossary": self.glossary}
        parts = {"includes": self.includes, "scoping": self.scoping}
        return to_json(outline | {name: part for name, part in parts.items() if part})

    @cached_property
    def outline_digest(self) -> str:
        return digest_of(self.outline)

    @cached_property
    def by_function(self) -> dict[int, list[str]]:
        names: dict[int, list[str]] = {}
        for name, node in self.nodes.items():
            names.setdefault(id(node.spec.fn), []).append(name)
        return names

    def named_by(self, target: str) -> list[str]:
        """An included pipeline's prefix stands for all its nodes."""
        if target not in self.includes:
            return [target]
        return [name for name in self.nodes if name.startswith(f"{target}/")]

    def needed_for(self, targets: Iterable[str]) -> set[Node]:
        """The targets and their ancestors."""
        found = [node for node in self.nodes.values() if node.spec.over]  # a log's readings cannot wait
        for target in (*targets, *self.essential):
            found += [self.nodes[name] for name in self.named_by(target) if name in self.nodes]
        needed = set(found)
        for node in found:  # the loop appends to it
            parents = {self.nodes[name] for name in node.parents if name in self.nodes} - needed
            needed |= parents
            found += parents
        return needed

    def type_of(self, name: str) -> ValueType | None:
        """The type that can rebuild the value of an input, a node or an item."""
        base = name.partition("[")[0]
        if base in self.inputs:
            return self.inputs[base].type
        if base not in self.nodes:
            return None
        node = self.nodes[base]
        return node.result if base != name else whole_type(node)


def whole_type(node: Node) -> ValueType:
    return node.result if node.whole is node.result.annotation else value_type(node.whole)
