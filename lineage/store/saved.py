"""A workspace's saved replies and steps.

Each row is whole by itself and guards nothing. So a node's thread may write one at any time, even after
its run has ended, and neither the journal nor `gc` can be hurt by it.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lineage.base.hashing import tagged_hash
from lineage.store.backend import Write
from lineage.store.records import Ref
from lineage.store.store import CALL, SCRATCH, Damaged, Store, seal

Row = dict[str, Any]


def live_scratch(ref: Ref) -> tuple[str, str]:
    """Where the steps of nodes that have not published are, and what the unfinished run has paid."""
    start = f"{SCRATCH}{ref.uid}/"
    return f"{start}{ref.epoch}/", f"{start}paid{ref.pending.id if ref.pending else ''}/"


def saved_rows(store: Store, *prefixes: str) -> Iterator[tuple[str, Any]]:
    """Leaves out the damaged, which are simply asked for again."""
    keys = sorted(key for prefix in prefixes for key in store.backend.keys(prefix))
    for start in range(0, len(keys), 1000):
        yield from _unsealed(store, keys[start : start + 1000]).items()


def imported_row(key: str, row: Any) -> Any:
    """Raises `KeyError`, `TypeError` or `ValueError` for a damaged one. No file may reach a shared result."""
    if key.split("/")[2].startswith("paid"):
        name, (calls, input_tokens, output_tokens, dollars) = row
        return [str(name), [int(calls), int(input_tokens), int(output_tokens), _amount(dollars)]]
    kept = {name: row[name] for name in ("reply", "shown", "failed")}
    return {**kept, "tokens": [*map(int, row["tokens"][:4])], "cost": _amount(row["cost"]), "private": True}


def _amount(dollars: Any) -> str | None:
    return None if dollars is None or not math.isfinite(float(dollars)) else str(dollars)


def _unsealed(store: Store, keys: list[str]) -> dict[str, Any]:
    rows = {}
    for key, data in store.backend.get_many(keys).items():
        with suppress(Damaged):
            rows[key] = store.unseal(key, data)
    return rows


class SavedCalls:
    """For one request to a workspace."""

    def __init__(self, store: Store, ref: Ref) -> None:
        self.store = store
        self.replies = f"{CALL}{ref.uid}/"
        self.steps, self._paid = live_scratch(ref)
        self._has_earlier_tries = bool(ref.pending and ref.pending.journal)
        self._own_payments: list[str] = []

    def payment(self, name: str, paid: Sequence[Any]) -> tuple[str, Any]:
        """Written with each reply, so that what a killed run had spent is known."""
        self._own_payments.append(key := self._paid + os.urandom(8).hex())
        return key, [name, paid]

    def save_answer(self, place: str, said: Any) -> None:
        if not place.startswith((self.replies, self.steps)):
            raise Damaged("The question is damaged. Resume the run to have it asked again.")
        row = {"reply": said, "shown": said, "tokens": [0, 0], "cost": "0", "private": True, "failed": None}
        self.store.backend.write(Write(puts={place: seal(place, row)}))

    def payments(self) -> tuple[list[str], list[tuple[str, Any]]]:
        """The keys of all this run's payments, and by node, those of its earlier tries."""
        rows = dict(saved_rows(self.store, self._paid)) if self._has_earlier_tries else {}
        own = set(self._own_payments)
        return [*own, *rows], [(name, paid) for key, (name, paid) in rows.items() if key not in own]


@dataclass
class NodeShelf:
    """The `Shelf` of one node or item."""

    calls: SavedCalls
    name: str
    reuse_key: str
    owners: Sequence[str]
    """The hash of the node, item and version; then of the item that this one has taken the place of."""
    rerolls: Sequence[str]
    """The tokens of the node's rerolls, newest first."""
    sample: str = ""
    """For a node that asks afresh, the token that its new replies are kept under."""
    is_volatile: bool = False

    @property
    def is_fresh(self) -> bool:
        return bool(self.sample)

    @property
    def scratch(self) -> str:
        """Where those of its rows are that last only until it publishes."""
        return f"{self.calls.steps}{self.owners[0]}/"

    def place(self, key: str, *, is_step: bool) -> str:
        if is_step or self.is_volatile:
            return self.scratch + tagged_hash("saved", "" if is_step else self.sample, key)
        return self._reply_place(self.owners[0], self.sample, key)

    def find(self, key: str, *, is_step: bool) -> tuple[str, Row] | None:
        places = [own := self.place(key, is_step=is_step)]
        if not (is_step or self.is_fresh):
            places = [self._reply_place(o, token, key) for o in self.owners for token in (*self.rerolls, "")]
        rows = _unsealed(self.calls.store, places)
        place = next(filter(rows.__contains__, places), None)
        if place is None or places.index(place) <= places.index(own):
            return None if place is None else (place, rows[place])
        self.write({own: rows[place]})
        return own, rows[place]

    def write(self, rows: Mapping[str, Any], paid: Sequence[Any] | None = None) -> None:
        puts = [*rows.items(), *([self.calls.payment(self.name, paid)] if paid else [])]
        write = Write(
            puts={key: seal(key, row) for key, row in puts if row is not None},
            deletes=[key for key, row in puts if row is None],
        )
        self.calls.store.backend.write(write)

    def _reply_place(self, owner: str, token: str, key: str) -> str:
        return self.calls.replies + tagged_hash("saved", owner, token, key)
