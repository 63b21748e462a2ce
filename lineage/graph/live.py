"""Hashes of what no name in a node leads to: its resources, and the code that it was seen to enter."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any

from lineage.base.hashing import tagged_hash
from lineage.codehash import Trace, Tracer, kinds
from lineage.codehash.locating import Locator, live_functions
from lineage.codehash.tracer import own_functions
from lineage.graph.graph import Node


def trace_node(tracer: Tracer, node: Node) -> Trace:
    return tracer.function(node.spec.fn, hints=node.hints, skip_annotations=frozenset(node.resources))


def is_traced(resource: object) -> bool:
    """A library's object with a fingerprint, such as a `Model`, is known by that alone."""
    return resource is not None and (kinds.is_users(type(resource)) or not _has_fingerprint(resource))


def _has_fingerprint(resource: object) -> bool:
    return callable(getattr(resource, "fingerprint", None))


class LiveCode:
    """Good until `changed()`. Runs on several threads may share one."""

    def __init__(
        self, nodes: Mapping[str, Node], traces: Mapping[str, Trace], resources: Mapping[str, object]
    ) -> None:
        self._nodes, self._traces = nodes, traces
        self._resources = {name: each for name, each in resources.items() if is_traced(each)}
        self._targets = {node.spec.effect for node in nodes.values()} if self._resources else set()
        self.has_resources = bool(self._resources)
        self._tracer = Tracer(hides_credentials=True)
        self._known: dict[object, Any] = {}
        self._heap: dict[str, list[FunctionType]] | None = None
        self._lock = threading.RLock()

    def changed(self, *, machinery: bool = True) -> bool:
        with self._lock:
            return bool(self._known) and self._tracer.changed(machinery=machinery)

    def resources(self, name: str) -> dict[str, Trace]:
        """What the node uses of each resource that has no fingerprint, and is no effect's target."""
        node, found = self._nodes[name], {}
        for parameter, resource in node.resources.items() if self._resources else ():
            value = self._resources.get(resource)
            if value is not None and resource not in self._targets and not _has_fingerprint(value):
                reach = self._traces[name].reach
                with self._lock:
                    if (key := (reach, parameter, resource)) not in self._known:
                        self._known[key] = self._tracer.argument(
                            node.spec.fn, parameter, value, reach.written
                        )
                found[f"resource {resource}"] = self._known[key]
        return found

    def caches(self, name: str) -> list[Any]:
        traces = (self._traces[name], *self.resources(name).values())
        return [cache for trace in traces for cache in trace.reach.caches]

    def resource_classes(self, name: str) -> list[type]:
        held = (self._resources.get(resource) for resource in self._nodes[name].resources.values())
        return [type(each) for each in held if kinds.is_users(type(each))]

    def outline(self, cls: type) -> str:
        with self._lock:
            if cls not in self._known:
                self._known[cls] = self._tracer.outline(cls)
        return str(self._known[cls])

    def names_of(self, name: str) -> dict[str, Any]:
        """The globals of the node's own module."""
        functions = own_functions(self._nodes[name].spec.fn)
        return functions[-1].__globals__ if functions else {}

    def locator(self, name: str, classes: Iterable[type]) -> Locator:
        return Locator(classes, self.names_of(name), self.from_heap)

    def traces(self, name: str, found: Sequence[Sequence[Any]]) -> list[list[Trace]]:
        """Of functions that run together: what one of them or the node writes is state for all."""
        reaches = [trace.reach for trace in (self._traces[name], *self.resources(name).values())]
        reaches += [self.trace(each).reach for group in found for each in group]
        written = frozenset[object]().union(*(reach.written for reach in reaches))
        return [[self.trace(each, written) for each in group] for group in found]

    def trace(self, value: Any, written: frozenset[object] = frozenset()) -> Trace:
        with self._lock:
            if (key := (id(value), written)) not in self._known:
                self._known[key] = self._tracer.value(value, "", written), value
            trace: Trace = self._known[key][0]
        return trace

    def from_heap(self, qualname: str) -> list[FunctionType]:
        with self._lock:
            if self._heap is None or qualname not in self._heap:
                asked = [name for name, found in (self._heap or {}).items() if not found]
                self._heap = {name: [] for name in (*asked, qualname)} | live_functions()
            return self._heap[qualname]


def digest_of_all(traces: Iterable[Trace], *more: str) -> str:
    parts = {tagged_hash("part", trace.digest, *trace.reach.more.values()) for trace in traces}
    return tagged_hash("observed", *sorted(parts), *more)[:32]
