"""The store that lasts as long as its workspace object."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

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
            rows.update({**write.adds, **taken, **write.puts})
            for key in write.deletes:
                rows.pop(key, None)
            return {key: value for key, value in taken.items() if value != write.adds[key]}

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._lock:
            yield

    def claim(self, names: Collection[str]) -> list[str]:
        mine = object()
        return [name for name in names if self._claims.setdefault(name, mine) is mine]

    def release(self, names: Collection[str]) -> None:
        for name in names:
            self._claims.pop(name, None)

    def compact(self) -> None:
        """Deleted rows are gone already."""

    def attach(self) -> None:
        """There is no connection to keep."""

    def detach(self) -> None:
        """There is no connection to close."""
