"""What one execution has been seen to run and read."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from lineage.codehash.trace import Entered
from lineage.execution.observing.sources import DIGESTS, PATHS

Source = tuple[str, str]
"""A kind, such as `file`, and a name."""
UNSURE = "unsure"
"""The kind for something that was missed, so that the result may not be used again."""
BLIND = "blind"
"""The kind for a blind spot."""
TWO_VERSIONS = "two versions"


class Observed:
    """Filled from any of the node's threads. Its `rows` can come from a worker, or be saved with a step."""

    __slots__ = ("codes", "entered", "has_changed_folder", "hits", "iterating", "outer", "reads", "written")

    def __init__(self) -> None:
        self.reads: dict[Source, str] = {}
        self.entered: set[Entered] = set()
        self.written: set[Source] = set()
        self.hits: list[tuple[Entered, Any]] = []
        """The cached helpers that may have answered for it, each with the rows of what filled it."""
        self.codes: dict[object, object] = {}
        """By address or place, the code that is in `entered`."""
        self.iterating: object = None
        """The place in the code that is going through the whole environment."""
        self.has_changed_folder = False
        self.outer: Observed | None = None
        """The execution that this is part of, and that will be told what it ran."""

    def read(self, kind: str, name: str) -> str:
        """Returns the digest that it has now, or nothing for a file that the node has written."""
        if self._is_own(kind, name):
            return ""
        unwatched = current_watcher.set(None)
        try:
            self.add(kind, name, digest := DIGESTS[kind](name))
        finally:
            current_watcher.reset(unwatched)
        return digest

    def add(self, kind: str, name: str, digest: str) -> None:
        """What was read in two versions is valid for neither. But a path may be waited for."""
        if self.reads.setdefault((kind, name), digest) != digest and kind != "database":
            self.reads[kind, name] = digest if kind in ("path", "folder") else TWO_VERSIONS

    def note(self, kind: str, label: str) -> None:
        self.reads[kind, label] = ""

    def rows(self) -> list[Any]:
        reads = [[*source, digest] for source, digest in self.reads.copy().items()]
        return [reads, [*self.entered.copy()], [*self.written.copy()], [*self.hits]]

    def take_in(self, rows: Iterable[Any]) -> None:
        """What was seen elsewhere: on a worker, in a step, a cached helper or an inner pipeline."""
        reads, entered, written, hits = rows
        for kind, name, digest in reads:
            self.add(kind, name, digest)
        self.entered.update(Entered(*each) for each in entered)
        self.written.update((kind, name) for kind, name in written)
        self.hits += [(Entered(*body), filling) for body, filling in hits]

    def finish(self) -> None:
        """What the node has written itself is not what it read, and what changed meanwhile is in doubt."""
        for (kind, name), digest in self.reads.copy().items():
            if kind == "database" and DIGESTS[kind](name) != digest:  # SQLite writes out of sight
                self.written.add(("file", os.path.abspath(name)))
        written = {name for _, name in self.written.copy()}
        filled = written.union(map(os.path.dirname, written))
        gone = {name for name in written if not os.path.lexists(name)}
        for (kind, name), digest in self.reads.copy().items():
            if kind not in PATHS or kind == "module":
                continue
            path = os.path.abspath(name.partition("\n")[0])
            if self._is_own(kind, name) or (
                gone and not gone.isdisjoint([path, *map(str, Path(path).parents)])
            ):
                del self.reads[kind, name]
            elif kind != "path" and (now := DIGESTS[kind](name)) != digest:
                self.reads[kind, name] = now if kind == "folder" and path in filled else TWO_VERSIONS

    def _is_own(self, kind: str, name: str) -> bool:
        """Others may put files into a folder that the node has made, so its listing still counts."""
        if not self.written or kind not in PATHS or kind == "folder":
            return False
        return ("file", os.path.abspath(name.partition("\n")[0])) in self.written


current_watcher: ContextVar[Observed | None] = ContextVar("lineage_watcher", default=None)
