"""The store that lasts as long as its workspace object."""

from __future__ import annotations

import threading
from collections.abc import Collection, Generator, Iterator
from pathlib import Path

from lineage.base.interrupts import always_closed
from lineage.store.backend import Overtaken, Write


class MemoryBackend:
    label = ":memory:"
    folder: Path | None = None

    def __init__(self) -> None:
        self._rows: dict[str, bytes] = {}
        self._claims: dict[str, object] = {}
        self._lock = threading.RLock()

    def get(self, key: str) -> bytes | None:
        with self._lock:
            return self._rows.get(key)

    def get_many(self, keys: Collection[str]) -> dict[str, bytes]:
        with self._lock:
            return {key: self._rows[key] for key in keys if key in self._rows}

    def keys(self, prefix: str) -> Iterator[str]:
        with self._lock:
            return iter([key for key in self._rows if key.startswith(prefix)])

    def write(self, write: Write) -> dict[str, bytes]:
        with self._lock:
            rows = self._rows
            if any(rows.get(key) != expected for key, expected in write.guards.items()):
                raise Overtaken
            taken = {key: rows[key] for key in write.adds if key in rows}
            changed = {**write.adds, **taken, **write.puts}
            try:
                self._apply(changed, write.deletes)
            except BaseException:  # Ctrl-C must not leave half a write
                self._apply(changed, write.deletes)
                raise
            return {key: value for key, value in taken.items() if value != write.adds[key]}

    def _apply(self, changed: dict[str, bytes], deletes: list[str]) -> None:
        self._rows.update(changed)
        for key in deletes:
            self._rows.pop(key, None)

    @always_closed
    def exclusive(self) -> Generator[None, None, None]:
        with self._lock:
            yield

    def claim(self, names: Collection[str], holder: object = None) -> list[str]:
        mine = (holder,)
        return [name for name in names if self._claims.setdefault(name, mine) is mine]

    def release(self, names: Collection[str], holder: object = None) -> None:
        for name in names:
            if self._claims.get(name) == (holder,):
                del self._claims[name]

    def compact(self) -> None:
        """Deleted rows are gone already."""

    def attach(self) -> None:
        """There is no connection to keep."""

    def detach(self) -> None:
        """There is no connection to close."""
