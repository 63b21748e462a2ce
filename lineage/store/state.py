"""All the records of one run, by name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from lineage.store.records import Changes, Record


class Records(Protocol):
    def get(self, name: str) -> Record | None: ...


class Layer(Records, Protocol):
    def size(self) -> int: ...

    def items(self) -> Iterator[tuple[str, Record]]: ...


class State:
    """Immutable. The next run's state shares this one's base, so an edit does not copy the graph."""

    __slots__ = ("_base", "_overlay", "_under")

    def __init__(
        self, base: Changes | None = None, overlay: Changes | None = None, under: Layer | None = None
    ) -> None:
        """`under` has the records that are still in the store."""
        self._base = base or {}
        self._overlay = overlay or {}
        self._under = under

    def get(self, name: str) -> Record | None:
        if name in self._overlay:
            return self._overlay[name]
        return self._base.get(name) if self._under is None or name in self._base else self._under.get(name)

    def size(self) -> int:
        """Roughly how many records there are."""
        return max(len(self._base), len(self._overlay), self._under.size() if self._under else 0)

    def items(self) -> Iterator[tuple[str, Record]]:
        records = {**dict(self._under.items() if self._under else ()), **self._base, **self._overlay}
        return ((name, record) for name, record in records.items() if record)

    def updated(self, changes: Changes) -> State:
        overlay = {**self._overlay, **changes}
        # Flattening at about the square root balances the cost of copying the two layers.
        if len(overlay) ** 2 <= 64 * len(self._base):
            return State(self._base, overlay, self._under)
        base = self._base | overlay
        return State(base, None, self._under) if self._under else State({n: r for n, r in base.items() if r})


class Draft:
    """A state being changed by a run."""

    def __init__(self, base: State) -> None:
        self.base = base
        self.changes: Changes = {}
        self.moves: list[tuple[str, int, int]] = []
        """Items of lists that have changed their place: the node, the position, and the old position."""

    def get(self, name: str) -> Record | None:
        return self.changes[name] if name in self.changes else self.base.get(name)

    def put(self, name: str, record: Record | None) -> None:
        if record == self.base.get(name):
            self.changes.pop(name, None)
        else:
            self.changes[name] = record

    def freeze(self) -> State:
        return self.base.updated(self.changes) if self.changes else self.base
