"""The structure hash of each node: its code and all that reaches, its version and its resources."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from lineage.base.hashing import digest_of, tagged_hash
from lineage.codehash import Trace, Tracer
from lineage.data.classes import Classes, NotData
from lineage.data.encoding import encode, to_json
from lineage.data.paths import ABSENT
from lineage.errors import DefinitionError
from lineage.graph.graph import Graph, Node


class Fingerprint(NamedTuple):
    digest: str
    parts: dict[str, str]
    private: bool = False


class EveryClass(Classes):
    """What is only hashed is never loaded again, so it may hold any model, dataclass or enum."""

    def holds(self, cls: type) -> bool:
        return True


def fingerprint_of(name: str, resource: object) -> Fingerprint:
    label = f"resource {name}"
    method = getattr(resource, "fingerprint", None)
    if not callable(method):
        digest = tagged_hash("resource type", type(resource).__name__)
        return Fingerprint(digest, {label: digest}, private=resource is not None)
    value = method()
    try:
        tree = encode(value, EveryClass())
    except NotData as error:
        raise DefinitionError(f"The fingerprint of resource {name!r} must be data: {error}.") from None
    digest = digest_of(to_json(tree))
    if type(value) is dict and value and value.keys() == tree.keys():
        return Fingerprint(
            digest, {f"{label} ({key})": digest_of(to_json(part)) for key, part in tree.items()}
        )
    return Fingerprint(digest, {label: digest})


@dataclass
class Recipe:
    """A structure apart from the node's name, so that nodes with one function share it."""

    trace: Trace
    version: str
    resources: tuple[tuple[str, Fingerprint], ...]

    def __post_init__(self) -> None:
        used = [part for parameter, print_ in self.resources for part in (parameter, print_.digest)]
        self.hash = tagged_hash("recipe", self.trace.digest, self.version, *used)
        self.private = self.trace.private or any(print_.private for _, print_ in self.resources)

    @cached_property
    def blob(self) -> bytes:
        """Stored beside the results, so that `why` can name the part that changed."""
        parts = {**self.trace.parts, "its version": self.version}
        for _, print_ in self.resources:
            parts.update(print_.parts)
        return to_json({"hash": self.hash, "parts": parts})

    @cached_property
    def digest(self) -> str:
        return digest_of(self.blob)


class Structures:
    """The hashes of one graph's code, good until `outdated()`."""

    def __init__(self, graph: Graph) -> None:
        self._tracer = Tracer()
        self._recipes: dict[tuple[str, ...], Recipe] = {}
        self._types: dict[int, str] = {}
        self.traces: dict[str, Trace] = {}
        by_function: dict[tuple[Any, ...], Trace] = {}
        warned: set[tuple[Any, ...]] = set()
        described: list[Any] = []
        for name, node in graph.nodes.items():
            spec = node.spec
            shared = id(spec.fn), *node.resources
            if shared not in by_function:
                trace = self._tracer.function(
                    spec.fn, hints=node.hints, skip_annotations=frozenset(node.resources)
                )
                by_function[shared] = trace
            self.traces[name] = trace = by_function[shared]
            # A volatile node runs every time, so nothing that its hash misses can leave it stale.
            if trace.blind_spots and not spec.volatile and shared not in warned:
                warned.add(shared)
                _warn_of_state(name, trace)
            reads = [(wire.parameter, wire.source, wire.path) for wire in (*node.conditions, *node.wires)]
            options = spec.each, spec.on_error, bool(spec.volatile), spec.version, node.resources
            described.append((name, trace.digest, reads, options))
        for name, source in graph.inputs.items():
            default = [] if source.default is ABSENT else [source.default]
            described.append((name, self.type_digest(source.type.annotation), default))
        self.digest = tagged_hash("graph", digest_of(to_json(described)))
        """Equal for two graphs when, given equal resources, no node of one could differ from the other's."""

    def outdated(self) -> bool:
        return self._tracer.changed()

    def type_digest(self, annotation: Any) -> str:
        if id(annotation) not in self._types:
            self._types[id(annotation)] = self._tracer.annotation(annotation).digest
        return self._types[id(annotation)]

    def recipe(self, node: Node, fingerprints: Mapping[str, Fingerprint]) -> Recipe:
        trace, version = self.traces[node.name], repr(node.spec.version)
        shared: tuple[str, ...] = trace.digest, version
        for parameter, name in node.resources.items():
            shared += parameter, fingerprints[name].digest
        if shared not in self._recipes:
            resources = tuple((parameter, fingerprints[name]) for parameter, name in node.resources.items())
            self._recipes[shared] = Recipe(trace, version, resources)
        return self._recipes[shared]


@dataclass
class Program:
    """A pipeline as it stands for one call: its graph, its code's hashes and its resources."""

    graph: Graph
    structures: Structures
    resources: Mapping[str, object]
    fingerprints: Mapping[str, Fingerprint]

    @property
    def resource_digests(self) -> dict[str, str]:
        return {name: fingerprint.digest for name, fingerprint in self.fingerprints.items()}


def _warn_of_state(node: str, trace: Trace) -> None:
    for spot in trace.blind_spots:
        if spot.private:
            warnings.warn(f"The hash of node {node!r} has a blind spot: {spot}", stacklevel=2)
