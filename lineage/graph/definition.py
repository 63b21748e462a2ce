"""A pipeline's graph and hashes, kept for as long as they hold."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from types import FrameType

from lineage.base.collector import collector_paused
from lineage.graph.address import AddressLike
from lineage.graph.build import build_graph
from lineage.graph.compose import with_included
from lineage.graph.declarations import Declarations, Spec
from lineage.graph.graph import Graph
from lineage.graph.structure import Structures


class Definition:
    def __init__(self, name: str, *, strict: bool = False) -> None:
        self.name = name
        self.declared = Declarations(name, strict=strict)
        self._graph: Graph | None = None
        self._structures: Structures | None = None
        self._lock = threading.RLock()

    def add(self, spec: Spec, caller: FrameType | None = None) -> None:
        with self._lock:
            self.declared.add(spec, caller)
            self._graph = self._structures = None

    def include(
        self,
        inner: Definition,
        prefix: str,
        inputs: Mapping[str, AddressLike],
        when: Sequence[AddressLike] = (),
        caller: FrameType | None = None,
    ) -> None:
        with self._lock:
            self.declared = with_included(self.declared, inner.declared, prefix, inputs, when, caller)
            self._graph = self._structures = None

    def remove(self, name: str) -> None:
        with self._lock:
            self.declared.specs.pop(name, None)
            self._graph = self._structures = None

    def graph(self) -> Graph:
        with self._lock:
            if self._graph is None:
                with collector_paused():
                    self._graph = build_graph(self.declared)
            return self._graph

    def hashed(self) -> tuple[Graph, Structures]:
        """Code is hashed again only when the cheap check finds that something it refers to has changed."""
        with self._lock:
            graph = self.graph()
            if self._structures is None or self._structures.outdated():
                with collector_paused():
                    self._structures = Structures(graph)
            return graph, self._structures
