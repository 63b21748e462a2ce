"""The structure hash of each node: its code and all that reaches, its version and its resources."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from lineage.base.hashing import digest_of, tagged_hash
from lineage.codehash import Trace, Tracer, hazards
from lineage.data.classes import Classes, NotData
from lineage.data.encoding import encode, to_json
from lineage.data.paths import ABSENT
from lineage.errors import DefinitionError
from lineage.graph.blindspots import Alarm, sharing_state, with_spots
from lineage.graph.graph import Graph, Node
from lineage.graph.live import LiveCode, is_traced, trace_node

_MOST_LIVE = 8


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
        self._recipes: dict[tuple[Any, ...], Recipe] = {}
        self._types: dict[int, str] = {}
        self._live: dict[tuple[int, ...], LiveCode] = {}
        self.nodes = graph.nodes
        self.traces: dict[str, Trace] = {}
        by_function: dict[tuple[Any, ...], Trace] = {}
        described: list[Any] = []
        for name, node in graph.nodes.items():
            spec = node.spec
            shared = id(spec.fn), spec.observe, *node.resources
            if shared not in by_function:
                trace = trace_node(self._tracer, node)
                by_function[shared] = trace if spec.observe else with_spots(trace, [hazards.UNWATCHED])
            self.traces[name] = trace = by_function[shared]
            reads = [(wire.parameter, wire.source, wire.path) for wire in (*node.conditions, *node.wires)]
            options = (
                spec.each,
                spec.on_error,
                bool(spec.volatile),
                spec.version,
                node.resources,
                *spec.beside,
                *[True] * spec.nested,
            )
            described.append((name, trace.digest, reads, options, *trace.reach.more.values()))
        for name, source in graph.inputs.items():
            default = [] if source.default is ABSENT else [source.default]
            described.append((name, self.type_digest(source.type.annotation), default))
        self.digest = tagged_hash("graph", digest_of(to_json(described)))
        """Equal for two graphs when, given equal resources, no node of one could differ from the other's."""
        reaches = {trace.reach for trace in by_function.values()}
        self.caches = [cache for reach in reaches for cache in reach.caches]
        self.traces.update(sharing_state(self.traces, reaches))
        self.alarm = Alarm(strict=graph.strict)
        for name, trace in self.traces.items():
            if trace.blind_spots:
                self.alarm.check(graph.nodes[name], trace.blind_spots)

    def live(self, resources: Mapping[str, object]) -> LiveCode:
        """The hashes of what shows only once nodes have their resources, or run."""
        key = tuple(id(each) for each in resources.values() if is_traced(each))
        live = self._live.get(key)
        if live is None or live.changed():
            kept = list(self._live.items())[-_MOST_LIVE:]
            self._live = {**dict(kept), key: (live := LiveCode(self.nodes, self.traces, resources))}
        return live

    def outdated(self, *, machinery: bool = True) -> bool:
        return self._tracer.changed(machinery=machinery)

    def type_digest(self, annotation: Any) -> str:
        if id(annotation) not in self._types:
            self._types[id(annotation)] = self._tracer.annotation(annotation).digest
        return self._types[id(annotation)]

    def recipe(self, node: Node, fingerprints: Mapping[str, Fingerprint]) -> Recipe:
        trace, version = self.traces[node.name], repr(node.spec.version)
        shared: tuple[Any, ...] = trace.digest, trace.private, version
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
