"""What a place of storage must offer: bytes by key, atomic writes, and claims."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from lineage.errors import StoreError


class ReadOnly(StoreError):
    """The store can be read, but not changed."""


class Overtaken(Exception):
    """A write's guard failed: the row is no longer what the writer had read."""


@dataclass
class Write:
    """Applied whole or not at all."""

    puts: dict[str, bytes] = field(default_factory=dict)
    adds: dict[str, bytes] = field(default_factory=dict)
    """Written only where the key is free: the first writer wins."""
    deletes: list[str] = field(default_factory=list)
    guards: dict[str, bytes | None] = field(default_factory=dict)
    """What these keys must hold beforehand, or `Overtaken` is raised."""


class Backend(Protocol):
    label: str
    """Names the store in messages. Never holds a password."""
    folder: Path | None

    def get(self, key: str) -> bytes | None: ...

    def get_many(self, keys: Collection[str]) -> dict[str, bytes]:
        """Those of the rows that exist, in one round trip."""

    def keys(self, prefix: str) -> Iterator[str]: ...

    def write(self, write: Write) -> dict[str, bytes]:
        """Returns the rows that others had put first at the keys of `write.adds`, where they differ."""

    def exclusive(self) -> AbstractContextManager[None]:
        """Keeps every other writer waiting."""

    def compact(self) -> None:
        """Give the space of deleted rows back, leaving no trace of them."""

    def claim(self, names: Collection[str], holder: object = None) -> list[str]:
        """Take those of the names that nobody holds. A claim ends with its process."""

    def release(self, names: Collection[str], holder: object = None) -> None:
        """Give back those of the names that `holder` has. It can be repeated, if it was interrupted."""

    def attach(self) -> None:
        """One more user. Connections stay open while there is any."""

    def detach(self) -> None: ...


class Claims:
    """One request's claims. Each is noted before it is asked for, so Ctrl-C cannot leave one unaccounted."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._asked: set[str] = set()

    def take(self, names: Collection[str]) -> list[str]:
        self._asked.update(names)
        return self._backend.claim(names, self)

    def release(self, names: Collection[str]) -> None:
        self._backend.release(names, self)
        self._asked.difference_update(names)

    def release_all(self) -> None:
        if self._asked:
            self.release(list(self._asked))


@runtime_checkable
class Distant(Protocol):
    """A backend for which each read is a round trip, and which therefore reads ahead."""

    def ancestry(self, key: str, most: int) -> dict[str, bytes]:
        """A run's header and those of its ancestors, back to a snapshot. Only a hint: it may lack any."""
