"""All the records of one run, by name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from lineage.store.records import Changes, Record


class Records(Protocol):
    def get(self, name: str) -> Record | None: ...


class State:
    """Immutable. The next run's state shares this one's base, so an edit does not copy the graph."""

    __slots__ = ("_base", "_overlay")

    def __init__(self, base: Changes | None = None, overlay: Changes | None = None) -> None:
        self._base = base or {}
        self._overlay = overlay or {}

    def get(self, name: str) -> Record | None:
        return self._overlay[name] if name in self._overlay else self._base.get(name)

    def size(self) -> int:
        """Roughly how many records there are."""
        return max(len(self._base), len(self._overlay))

    def items(self) -> Iterator[tuple[str, Record]]:
        return ((name, record) for name, record in {**self._base, **self._overlay}.items() if record)

    def updated(self, changes: Changes) -> State:
        state = State(self._base, {**self._overlay, **changes})
        # Flattening at about the square root balances the cost of copying the two layers.
        if len(state._overlay) ** 2 > 64 * len(self._base):
            return State(dict(state.items()))
        return state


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
