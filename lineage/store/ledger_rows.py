"""A ledger in the store: one row, and for a large ledger a further row for each change since."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from typing import Any

from lineage.store.backend import Write
from lineage.store.ledger import Entry, Intent, Ledger
from lineage.store.store import LEDGER, Damaged, Store, seal

_Entries = dict[str, dict[str, Any]]
_SMALL = 32
_TRIES = 5


def load_ledger(store: Store, uid: str) -> Ledger:
    return LedgerRows(store, uid).ledger


def first_row(ledger: Ledger, uid: str) -> dict[str, bytes]:
    entries = {node: {key: _row(e) for key, e in by_key.items()} for node, by_key in ledger.entries.items()}
    return {(key := f"{LEDGER}{uid}/0"): seal(key, {**vars(ledger), "entries": entries})}


class LedgerRows:
    def __init__(self, store: Store, uid: str) -> None:
        self._uid, self._start = uid, f"{LEDGER}{uid}/"
        first, *later = self._read(store)
        self._entries: _Entries = first["entries"]
        self._later, self._weight = len(later), 0
        for row in later:
            self._note(row["entries"])
        self._rest = {**(later or [first])[-1], "entries": None}
        self.ledger = Ledger(**_copied(self._rest))
        self.ledger.entries = {
            node: {key: _entry(e) for key, e in rows.items()} for node, rows in self._entries.items()
        }

    def changes(self, among: Iterable[tuple[str, str]] | None = None) -> Write | None:
        """What saves the ledger as it is now. `among` are the nodes and keys of all that may have changed."""
        ledger, changed = self.ledger, _Entries()
        if among is None:
            among = dict.fromkeys(
                (node, key) for each in (self._entries, ledger.entries) for node in each for key in each[node]
            )
        for node, key in among:
            entry = ledger.entries.get(node, {}).get(key)
            if (row := entry and _row(entry)) != self._entries.get(node, {}).get(key):
                changed.setdefault(node, {})[key] = row
        rest = _copied({**vars(ledger), "entries": None})
        if not changed and rest == self._rest:
            return None
        self._note(changed)
        self._rest, size = rest, sum(map(len, self._entries.values()))
        if size > _SMALL and self._weight <= size // 2:
            self._later += 1
            return Write(
                puts={(key := f"{self._start}{self._later}"): seal(key, {**rest, "entries": changed})}
            )
        outdated = [f"{self._start}{number + 1}" for number in range(self._later)]
        ledger.generation = rest["generation"] = ledger.generation + bool(outdated)
        self._entries = {
            node: {key: _row(e) for key, e in by_key.items()} for node, by_key in ledger.entries.items()
        }
        self._later = self._weight = 0
        return Write(puts=first_row(ledger, self._uid), deletes=outdated)

    def _note(self, changed: _Entries) -> None:
        self._weight += 1 + sum(map(len, changed.values()))
        for node, rows in changed.items():
            known = self._entries.setdefault(node, {})
            known.update(rows)
            for key in (key for key, row in rows.items() if row is None):
                del known[key]

    def _read(self, store: Store) -> list[dict[str, Any]]:
        """A reader holds no lock, so the rows may be joined into one while it reads them."""
        for _ in range(_TRIES):
            found = store.backend.get_many([f"{self._start}0", f"{self._start}1"])
            if not found:
                return [{**vars(Ledger()), "entries": {}}]
            if f"{self._start}1" in found:
                found = store.backend.get_many(list(store.backend.keys(self._start)))
            keys = [f"{self._start}{number}" for number in range(len(found))]
            if keys and all(key in found for key in keys):
                rows = [{"generation": 0, **store.unseal(key, found[key])} for key in keys]
                if len({row["generation"] for row in rows}) == 1:
                    return rows
        raise Damaged(
            f"A row of the ledger is missing in the store {store.backend.label}. Restore it from a backup."
        )


def _row(entry: Entry) -> dict[str, Any]:
    return {**vars(entry), "intent": entry.intent and dict(vars(entry.intent)), "held": list(entry.held)}


def _entry(row: dict[str, Any]) -> Entry:
    return Entry(**{**row, "intent": row["intent"] and Intent(**row["intent"]), "held": list(row["held"])})


def _copied(rest: dict[str, Any]) -> dict[str, Any]:
    return {**rest, "approvals": dict(rest["approvals"]), "released": copy(rest["released"])}
