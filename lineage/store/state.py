"""All the records of one run, by name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from lineage.store.records import (
    CONFLICT,
    FAILED,
    GROUP,
    MADE,
    PINNED,
    PINS,
    SKIPPED,
    UNKNOWN,
    Changes,
    Record,
)


class Records(Protocol):
    def get(self, name: str) -> Record | None: ...


class Layer(Records, Protocol):
    def size(self) -> int: ...

    def whole(self) -> Changes: ...


class State:
    """Immutable. The next run's state shares this one's base, so an edit does not copy the graph."""

    __slots__ = ("_base", "_notable", "_overlay", "_under")

    def __init__(
        self, base: Changes | None = None, overlay: Changes | None = None, under: Layer | None = None
    ) -> None:
        """`under` has the records that are still in the store."""
        self._base = base or {}
        self._overlay = overlay or {}
        self._under = under
        self._notable: frozenset[str] | None = None

    def get(self, name: str) -> Record | None:
        if name in self._overlay:
            return self._overlay[name]
        return self._base.get(name) if self._under is None or name in self._base else self._under.get(name)

    def size(self) -> int:
        """Roughly how many records there are."""
        return max(len(self._base), len(self._overlay), self._under.size() if self._under else 0)

    def whole(self) -> Changes:
        """For a pass over most records, in which `get` would be the slow part. `None` is a removed one."""
        records = self._under.whole() | self._base if self._under else self._base.copy()
        records.update(self._overlay)
        return records

    def items(self) -> Iterator[tuple[str, Record]]:
        return ((name, record) for name, record in self.whole().items() if record)

    def notable(self) -> frozenset[str]:
        """The fan-outs, pins, conflicts, paid results and nodes without one. Later states inherit them."""
        if self._notable is None:
            self._notable = _notable(self.whole())
        return self._notable

    def changed_since(self, other: State) -> list[str]:
        """Includes each name whose record is new or different."""
        if self._base is other._base and self._under is other._under:
            names = self._overlay | other._overlay
            return [name for name in names if self.get(name) is not other.get(name)]
        before = other.whole()
        return [name for name, record in self.whole().items() if record is not before.get(name)]

    def updated(self, changes: Changes) -> State:
        state = self._with(changes)
        if self._notable is not None:
            state._notable = self._notable.difference(changes) | _notable(changes)
        return state

    def _with(self, changes: Changes) -> State:
        overlay = {**self._overlay, **changes}
        # Flattening at about the square root balances the cost of copying the two layers.
        if len(overlay) ** 2 <= 64 * len(self._base):
            return State(self._base, overlay, self._under)
        base = self._base | overlay
        return State(base, None, self._under) if self._under else State({n: r for n, r in base.items() if r})


def _notable(records: Changes) -> frozenset[str]:
    return frozenset(name for name, record in records.items() if record and _is_notable(record))


def _is_notable(record: Record) -> bool:
    if record.kind != MADE:
        return record.kind in (GROUP, PINNED, PINS, SKIPPED, FAILED, UNKNOWN)
    cost = record.cost
    return CONFLICT in record.marks or bool(cost and (cost.saved or any(cost.paid)))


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
