"""What one execution has been seen to run and read."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from lineage.codehash.trace import Entered
from lineage.execution.observing.sources import DIGESTS, PATHS

Source = tuple[str, str]
"""A kind, such as `file`, and a name."""
UNSURE = "unsure"
"""The kind for something that was missed, so that the result may not be used again."""
BLIND = "blind"
"""The kind for a blind spot."""


class Observed:
    """Filled from any of the node's threads. Its `rows` can come from a worker, or be saved with a step."""

    __slots__ = ("codes", "entered", "hits", "iterating", "reads", "written")

    def __init__(self) -> None:
        self.reads: dict[Source, str] = {}
        self.entered: set[Entered] = set()
        self.written: set[Source] = set()
        self.hits: list[tuple[Entered, Any]] = []
        """The cached helpers that may have answered for it, each with the rows of what filled it."""
        self.codes: dict[int, object] = {}
        """By id, the code that is in `entered`."""
        self.iterating: object = None
        """The place in the code that is going through the whole environment."""

    def read(self, kind: str, name: str) -> str:
        """The first digest stands, so a change in mid-run shows next time. But a path may be waited for."""
        if (kind == "path" or (kind, name) not in self.reads) and not self._is_own(kind, name):
            self.reads[kind, name] = DIGESTS[kind](name)
        return self.reads.get((kind, name), "")

    def note(self, kind: str, label: str) -> None:
        self.reads[kind, label] = ""

    def rows(self) -> list[Any]:
        reads = [[*source, digest] for source, digest in self.reads.copy().items()]
        return [reads, [*self.entered.copy()], [*self.written.copy()], [*self.hits]]

    def take_in(self, rows: Iterable[Any]) -> None:
        """What was seen elsewhere: on a worker, in a step, a cached helper or an inner pipeline."""
        reads, entered, written, hits = rows
        for kind, name, digest in reads:
            if self.reads.setdefault((kind, name), digest) != digest:
                self.reads[kind, name] = digest if kind == "path" else "two versions"
        self.entered.update(Entered(*each) for each in entered)
        self.written.update((kind, name) for kind, name in written)
        self.hits += [(Entered(*body), filling) for body, filling in hits]

    def leave_out_own(self) -> None:
        """What the node has written itself is not what it read."""
        folders = {os.path.dirname(name) for kind, name in self.written.copy() if kind == "file"}
        for (kind, name), digest in self.reads.copy().items():
            is_written_database = kind == "database" and DIGESTS[kind](name) != digest
            if is_written_database or (kind in PATHS and self._is_own(kind, name)):
                del self.reads[kind, name]
            elif kind == "folder" and os.path.abspath(name) in folders:
                self.reads[kind, name] = DIGESTS[kind](name)

    def _is_own(self, kind: str, name: str) -> bool:
        if not self.written or kind not in PATHS:
            return False
        return ("file", os.path.abspath(name.partition("\n")[0])) in self.written


current_watcher: ContextVar[Observed | None] = ContextVar("lineage_watcher", default=None)
