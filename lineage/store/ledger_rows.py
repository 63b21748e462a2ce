"""A ledger in the store. A small one is one row.

A large one has its entries in pages, which are blobs that the first row lists, and a further row for each
change since. So it can be read in part, and what was read of it stays a picture of that moment.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from typing import Any

from lineage.base.collector import collector_paused
from lineage.base.hashing import digest_of
from lineage.data.encoding import to_json
from lineage.store.backend import Write
from lineage.store.ledger import Compared, Entry, Intent, Ledger
from lineage.store.store import BLOB, LEDGER, Damaged, Store, seal

_Row = dict[str, Any]
_Entries = dict[str, dict[str, Any]]
"""By node and name. `None` stands for an entry that is gone."""
_SMALL = 32
_PER_PAGE = 32
_MOST_WEIGHT = 128
_TRIES = 5
_OWN_FIELDS = ("entries", "pages", "places", "compared")


def load_ledger(store: Store, uid: str) -> Ledger:
    return LedgerRows(store, uid).whole()


def first_row(ledger: Ledger, uid: str) -> dict[str, bytes]:
    entries = {node: {key: _row(e) for key, e in by_key.items()} for node, by_key in ledger.entries.items()}
    return {(key := f"{LEDGER}{uid}/0"): seal(key, {**vars(ledger), "entries": entries})}


def blobs_in(store: Store, row: _Row, known: set[str]) -> set[str]:
    """All that one row reaches, but for the contents of the `known` pages, to which its own are added."""
    pages = _read_pages(store, set(row.get("pages", ())) - known)
    known.update(pages)
    rows = (each for entries in (row["entries"], *pages.values()) for _, _, each in _flat(entries) if each)
    return {*pages, *(blob for each in rows for blob in _entry(each).blobs())}


def missing_row(store: Store) -> Damaged:
    return Damaged(
        f"A row of the ledger is missing in the store {store.backend.label}. Restore it from a backup."
    )


class LedgerRows:
    def __init__(self, store: Store, uid: str) -> None:
        self._store, self._start = store, f"{LEDGER}{uid}/"
        rows = self._read()
        self._count = len(rows)
        first, last = (rows[0], rows[-1]) if rows else ({}, vars(Ledger()))
        self.pages: list[str] = first.get("pages", [])
        self._opened: dict[str, _Entries] = {}
        self._recent: _Entries = {}
        """What the rows themselves hold, which outranks the pages."""
        self._places: int = first.get("places", 0)
        """Each entry has a place, `at`, which keeps them in the order in which they came."""
        self._weight = 0
        for row in rows:
            self._note(row["entries"])
        self._weight += sum(_weight_of(row.get("compared", {})) for row in rows[1:])
        self._rest = {name: value for name, value in last.items() if name not in _OWN_FIELDS}
        self.compared = {node: Compared(*each) for node, each in last.get("compared", {}).items()}
        self.ledger = Ledger(**_copied(self._rest))
        """Has only the entries that `load` was asked for."""

    def load(self, names: Mapping[str, Collection[str]] | None = None) -> None:
        """Put these entries in `ledger`, by node, or else all."""
        if names is None:
            self.ledger.entries = self.whole().entries
            return
        wanted = [(node, name) for node in names for name in names[node]]
        self._open(name for _, name in wanted)
        self.ledger.entries = _in_order((node, name, self._stored(node, name)) for node, name in wanted)

    def whole(self) -> Ledger:
        """As it was last read or saved."""
        with collector_paused():
            return Ledger(**_copied(self._rest), entries=_in_order(_flat(self._all())))

    def changes(
        self, among: Iterable[tuple[str, str]], compared: dict[str, Compared] | None = None
    ) -> Write | None:
        """What saves the ledger as it is now. `among` are the nodes and names of all that may have changed.

        `compared` comes with the last save of a comparison. Any other save ends what was known of it.
        """
        ledger, changed = self.ledger, _Entries()
        for node, name in among:
            entry, stored = ledger.entries.get(node, {}).get(name), self._stored(node, name)
            row = entry and {**_row(entry), "at": stored and stored["at"]}
            if row != stored:
                changed.setdefault(node, {})[name] = row
        rest = _copied({name: value for name, value in vars(ledger).items() if name != "entries"})
        self._rest, was = rest, self._rest
        is_same = not changed and rest == was and compared in (None, self.compared)
        if not is_same:
            self._note(changed)
            self.compared = compared or {}
            self._weight += _weight_of(self.compared)
        if compared is not None and self._weight > _MOST_WEIGHT:
            return self._joined(into_pages=not self._is_small())
        if is_same:
            return None
        if not self._count or self._is_small():
            return self._joined(into_pages=False)
        key, self._count = f"{self._start}{self._count}", self._count + 1
        return Write(puts={key: self._sealed(key, entries=changed)})

    def _is_small(self) -> bool:
        return not self.pages and sum(map(len, self._recent.values())) <= _SMALL

    def _joined(self, *, into_pages: bool) -> Write:
        """One row in the place of all."""
        puts = self._fill_pages() if into_pages else {}
        outdated = [f"{self._start}{number}" for number in range(1, self._count)]
        self.ledger.generation = self._rest["generation"] = self.ledger.generation + bool(outdated)
        self._count, self._weight = 1, sum(map(len, self._recent.values()))
        key = f"{self._start}0"
        puts[key] = self._sealed(key, entries=self._recent, pages=self.pages, places=self._places)
        return Write(puts=puts, deletes=outdated)

    def _sealed(self, key: str, **fields: Any) -> bytes:
        return seal(key, {**self._rest, "compared": self.compared, **fields})

    def _fill_pages(self) -> dict[str, bytes]:
        """Move the recent entries into pages. Returns the new blobs."""
        self._open(names := [name for _, name, _ in _flat(self._recent)])
        touched = {self._page_of(name) for name in names} if self.pages else set()
        entries = _merged([*(self._opened[self.pages[number]] for number in touched), self._recent])
        if not self.pages or sum(map(len, entries.values())) > 3 * _PER_PAGE * len(touched):
            entries = self._all()
            self.pages = [""] * (sum(map(len, entries.values())) // _PER_PAGE + 1)
            touched = set(range(len(self.pages)))
        pages: dict[int, _Entries] = {number: {} for number in touched}
        for node, name, row in _flat(entries):
            if row:
                pages[self._page_of(name)].setdefault(node, {})[name] = row
        puts, self._recent = {}, {}
        for number, page in pages.items():
            self.pages[number] = digest = digest_of(data := to_json(page))
            puts[BLOB + digest], self._opened[digest] = data, page
        return puts

    def _page_of(self, name: str) -> int:
        return zlib.crc32(name.encode("utf-8", "surrogatepass")) % len(self.pages)

    def _open(self, names: Iterable[str] | None = None) -> None:
        if self.pages:
            wanted = self.pages if names is None else (self.pages[self._page_of(name)] for name in names)
            self._opened |= _read_pages(self._store, {each for each in wanted if each not in self._opened})

    def _all(self) -> _Entries:
        self._open()
        return _merged([*map(self._opened.__getitem__, self.pages), self._recent])

    def _stored(self, node: str, name: str) -> _Row | None:
        entries = self._recent
        if self.pages and name not in entries.get(node, ()):
            if (page := self.pages[self._page_of(name)]) not in self._opened:
                self._open([name])
            entries = self._opened[page]
        return entries.get(node, {}).get(name)

    def _note(self, changed: _Entries) -> None:
        self._weight += 1 + sum(map(len, changed.values()))
        for node, name, row in _flat(changed):
            known = self._recent.setdefault(node, {})
            if row and row.get("at") is None:  # new, or of format 1
                row["at"] = known[name]["at"] if known.get(name) else self._places
            if row:
                self._places = max(self._places, row["at"] + 1)
            known[name] = row
            if not (row or self.pages):
                del known[name]

    def _read(self) -> list[_Row]:
        """A reader holds no lock, so the rows may be joined into one while it reads them."""
        store = self._store
        for _ in range(_TRIES):
            found = store.backend.get_many([f"{self._start}0", f"{self._start}1"])
            if not found:
                return []
            if f"{self._start}1" in found:
                found = store.backend.get_many(list(store.backend.keys(self._start)))
            keys = [f"{self._start}{number}" for number in range(len(found))]
            if keys and all(key in found for key in keys):
                rows = [{"generation": 0, **store.unseal(key, found[key])} for key in keys]
                if len({row["generation"] for row in rows}) == 1:
                    return rows
        raise missing_row(store)


def _read_pages(store: Store, digests: Collection[str]) -> dict[str, _Entries]:
    found = store.whole_blobs(digests)
    with collector_paused():
        return {d: json.loads(found.get(d) or store.blob(d, "A page of the ledger")) for d in digests}


def _weight_of(compared: Mapping[str, Any]) -> int:
    return sum(len(names) for _, _, names in compared.values()) // _PER_PAGE


def _flat(entries: _Entries) -> Iterator[tuple[str, str, _Row | None]]:
    return ((node, name, row) for node, rows in entries.items() for name, row in rows.items())


def _merged(layers: Iterable[_Entries]) -> _Entries:
    merged: _Entries = {}
    for layer in layers:
        for node, rows in layer.items():
            merged.setdefault(node, {}).update(rows)
    return merged


def _in_order(rows: Iterable[tuple[str, str, _Row | None]]) -> dict[str, dict[str, Entry]]:
    entries: dict[str, dict[str, Entry]] = {}
    present = [(node, name, row) for node, name, row in rows if row]
    for node, name, row in sorted(present, key=lambda each: each[2]["at"]):
        entries.setdefault(node, {})[name] = _entry(row)
    return entries


def _row(entry: Entry) -> _Row:
    return {**vars(entry), "intent": entry.intent and dict(vars(entry.intent)), "held": list(entry.held)}


def _entry(row: _Row) -> Entry:
    fields = {**row, "intent": row["intent"] and Intent(**row["intent"]), "held": list(row["held"])}
    fields.pop("at", None)
    return Entry(**fields)


def _copied(rest: _Row) -> _Row:
    return {**rest, "approvals": dict(rest["approvals"]), "released": copy(rest["released"])}
