"""Run order: which nodes an edit can reach, and when each may start."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from lineage.graph.graph import Node


class Frontier:
    """Touches only the seeds and their descendants, however large the graph."""

    def __init__(self, seeds: Iterable[Node], watched: Iterable[Node] = ()) -> None:
        """A `watched` node is looked at whenever it is reached, as an ancestor may write what it reads."""
        self._dirty = set(seeds)
        self._waiting = dict.fromkeys(self._dirty, 0)
        unvisited = list(self._dirty)
        while unvisited:
            for child in unvisited.pop().children:
                if child not in self._waiting:
                    self._waiting[child] = 0
                    unvisited.append(child)
                self._waiting[child] += 1
        self._dirty.update(node for node in watched if node in self._waiting)
        first = [node for node, parents in self._waiting.items() if not parents]
        self.ready = deque(sorted(first, key=lambda node: node.rank))

    @property
    def reached(self) -> Iterable[Node]:
        return self._waiting

    def is_dirty(self, node: Node) -> bool:
        """False for a descendant whose parents all came out as they were."""
        return node in self._dirty

    def finish(self, node: Node, *, changed: bool) -> None:
        for child in node.children:
            if changed:
                self._dirty.add(child)
            self._waiting[child] -= 1
            if not self._waiting[child]:
                self.ready.append(child)
