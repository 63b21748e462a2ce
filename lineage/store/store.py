"""Typed, checked access to a backend.

Two kinds of row. A *blob* is immutable and named by its digest. Any other row is JSON behind a checksum.
A large blob is kept as smaller ones, and a row that lists them. A long list is a large blob again.
"""

from __future__ import annotations

import json
import threading
import zlib
from collections import OrderedDict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

from lineage.base.collector import collector_paused
from lineage.base.hashing import digest_of, tagged_hash
from lineage.data.encoding import to_json
from lineage.errors import StoreError
from lineage.store.backend import Backend, Distant
from lineage.store.moves import with_known_filled_in
from lineage.store.pages import take_pages
from lineage.store.pieces import pieces_of
from lineage.store.records import Changes, Header, Pending, Ref, Told, load_changes
from lineage.store.state import State

ACTIVITY = "activity/"
BLOB = "blob/"
CALL = "call/"
JOURNAL = "journal/"
LEDGER = "ledger/"
OWN = "own/"
PIECES = "pieces/"
REQUEST = "request/"
RESULT = "result/"
SCRATCH = "scratch/"
STAMPS = "stamps/"
TRIAL = "trial/"
WORKSPACE = "workspace/"

T = TypeVar("T")
# A process that has served the workspace lacks a few runs; a new one lacks all since the last snapshot.
_FEW_RUNS, _ALL_RUNS = 16, 1_000_000
_LARGEST_WHOLE, _LARGEST_LISTING = 65_536, 12_288


class Damaged(StoreError):
    """A row is missing, or is not what was written."""


def workspace_key(name: str) -> str:
    return WORKSPACE + tagged_hash("workspace", name)


def own_key(uid: str, reuse_key: str) -> str:
    return f"{OWN}{uid}/{reuse_key}"


def journal_key(uid: str, page: int) -> str:
    return f"{JOURNAL}{uid}/{page}"


def journal_keys(ref: Ref) -> list[str]:
    return [journal_key(ref.uid, page) for page in range(ref.pending.journal if ref.pending else 0)]


def seal(key: str, value: Any) -> bytes:
    """The checksum covers the key too, so a row cannot pass for another."""
    body = to_json(value)
    return b"%08x%b" % (zlib.crc32(body, zlib.crc32(key.encode())), body)


def rows_of_large(digest: str, data: bytes, largest: int = _LARGEST_WHOLE) -> dict[str, bytes] | None:
    """`None` for a blob that is stored whole: a small one, or one text or file."""
    if len(data) <= largest or data.startswith((b'"', b'{"$bytes"')):
        return None
    pieces = [(digest_of(piece), piece) for piece in pieces_of(data)]
    listing = to_json(names := [name for name, _ in pieces])
    above = rows_of_large(listed := digest_of(listing), listing, _LARGEST_LISTING)
    rows = {BLOB + name: piece for name, piece in pieces} | (above or {})
    return rows | {PIECES + digest: seal(PIECES + digest, listed if above else names)}


def seal_ref(ref: Ref) -> bytes:
    return seal(workspace_key(ref.name), {**vars(ref), "pending": ref.pending and vars(ref.pending)})


class _Recent(Generic[T]):
    def __init__(self, size: int) -> None:
        self._size = size
        self._items: OrderedDict[str, T] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str) -> T | None:
        return self._items.get(key)

    def put(self, key: str, item: T) -> T:
        with self._lock:
            self._items[key] = item
            self._items.move_to_end(key)
            if len(self._items) > self._size:
                self._items.popitem(last=False)
        return item


class Store:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._distant = backend if isinstance(backend, Distant) else None
        # A run never changes, so what was read once stays right.
        self._headers: _Recent[Header] = _Recent(1024)
        self._states: _Recent[State] = _Recent(512)
        self.told: _Recent[Told] = _Recent(4096)
        self.shown: _Recent[Any] = _Recent(16_384)
        """By digest, small values as JSON."""

    def blob(self, digest: str, subject: str = "A record") -> bytes:
        data = self.backend.get(BLOB + digest)
        if data is not None and digest_of(data) == digest:
            return data
        if (joined := self._joined([digest]).get(digest)) is None:
            raise self._damaged(f"{subject} ({digest[:12]})", "missing" if data is None else "damaged")
        return joined

    def whole_blobs(self, digests: Collection[str]) -> dict[str, bytes]:
        """Leaves out those that are missing or damaged."""
        whole = _whole(self.backend.get_many([BLOB + digest for digest in digests])) if digests else {}
        lacking = [digest for digest in digests if digest not in whole]
        return whole | self._joined(lacking) if lacking else whole

    def pieces(self, digests: Collection[str]) -> dict[str, list[str]]:
        """For each that is kept in pieces: the blob that lists them, if there is one, and then the pieces."""
        found = {}
        for key, row in self.backend.get_many([PIECES + digest for digest in digests]).items():
            with suppress(Damaged):
                listing = self.unseal(key, row)
                names = [listing, *self.json(listing)] if isinstance(listing, str) else ["", *listing]
                found[key.removeprefix(PIECES)] = names
        return found

    def _joined(self, digests: Collection[str]) -> dict[str, bytes]:
        joined = {}
        for digest, (_, *names) in self.pieces(digests).items():
            rows = self.backend.get_many({BLOB + name for name in names})
            joined[digest] = b"".join([rows.get(BLOB + name, b"") for name in names])
        return _whole(joined)

    def json(self, digest: str, subject: str = "A record") -> Any:
        return json.loads(self.blob(digest, subject))

    def row(self, key: str) -> Any:
        data = self.backend.get(key)
        return None if data is None else self.unseal(key, data)

    def unseal(self, key: str, data: bytes) -> Any:
        body = data[8:]
        if data[:8] != b"%08x" % zlib.crc32(body, zlib.crc32(key.encode())):
            raise self._damaged(f"The row {key[:24]}", "damaged")
        return json.loads(body)

    def ref(self, name: str) -> tuple[Ref | None, bytes | None]:
        """The workspace's row, and its bytes for a guarded write."""
        key = workspace_key(name)
        data = self.backend.get(key)
        return (None if data is None else load_ref(self.unseal(key, data))), data

    def refs(self) -> list[Ref]:
        rows = self.backend.get_many(list(self.backend.keys(WORKSPACE)))
        return sorted((load_ref(self.unseal(*row)) for row in rows.items()), key=lambda ref: ref.name)

    def header(self, run: str, data: bytes | None = None) -> Header:
        return self._headers.get(run) or self._headers.put(
            run, Header(**json.loads(data or self.blob(run, "The record of a run")))
        )

    def headers(self, ref: Ref) -> Iterator[tuple[str, Header]]:
        """Every run of a workspace, newest first."""
        run = ref.latest
        while run:
            header = self.header(run)
            yield run, header
            run = header.previous

    def changes(self, digest: str) -> Changes:
        """All that a run has stored."""
        stored = self._records([digest])
        paged = take_pages(stored, self._records, State)
        return paged.changes() | stored if paged else stored

    def _records(self, digests: list[str], fetched: dict[str, bytes] | None = None) -> Changes:
        fetched, records = self.whole_blobs(digests) if fetched is None else fetched, {}
        with collector_paused():
            for digest in digests:
                data = fetched.get(digest) or self.blob(digest, "The record of a run")
                records.update(load_changes(json.loads(data)))
        return records

    def state(self, run: str | None) -> State:
        deltas: list[str] = []
        ahead: dict[str, bytes] = {}
        state, ancestor = State(), run
        while ancestor:
            if known := self._states.get(ancestor):
                state = known
                break
            if self._distant and not (ancestor in ahead or self._headers.get(ancestor)):
                ahead = _whole(self._distant.ancestry(BLOB + ancestor, _ALL_RUNS if ahead else _FEW_RUNS))
            header = self.header(ancestor, ahead.get(ancestor))
            deltas.append(header.snapshot or header.changes)
            ancestor = None if header.snapshot else header.parent
        if deltas:
            state = self._applied(deltas[::-1], state)
        return self._states.put(run, state) if run else state

    def _applied(self, deltas: list[str], state: State) -> State:
        merged: Changes = {}
        fetched = self.whole_blobs(deltas)
        for digest in deltas:
            changes = with_known_filled_in(self._records([digest], fetched), merged, state)
            if paged := take_pages(changes, self._records, partial(state.updated, merged)):
                state, merged = State(under=paged), {}
                if self._distant:  # one round trip, rather than one for each page
                    paged.changes()
            merged.update(changes)
        return state.updated(merged)

    def remember(self, run: str, header: Header, state: State) -> None:
        self._headers.put(run, header)
        self._states.put(run, state)

    def journal(self, ref: Ref) -> tuple[Changes, Changes]:
        """An unfinished run's edits, and the results it has."""
        edits: Changes = {}
        results: Changes = {}
        for more_edits, more_results, _ in self.journal_pages(ref):
            edits.update(more_edits)
            results.update(more_results)
        return edits, results

    def journal_pages(self, ref: Ref, start: int = 0) -> Iterator[tuple[Changes, Changes, list[str]]]:
        """The edits, results and blobs of each save of an unfinished run."""
        for key in journal_keys(ref)[start:]:
            page = self.row(key)
            if page is None:
                raise self._damaged(f"The unfinished run of {ref.name!r}", "missing")
            yield load_changes(page["edits"]), load_changes(page["results"]), page["blobs"]

    def _damaged(self, subject: str, fault: str) -> Damaged:
        return Damaged(
            f"{subject} is {fault} in the store {self.backend.label}. `lineage verify` lists what is "
            "affected; reroll that node or set that input again, or restore the store from a backup."
        )


def _whole(rows: dict[str, bytes]) -> dict[str, bytes]:
    """Leaves out the damaged."""
    blobs = {key.removeprefix(BLOB): data for key, data in rows.items()}
    return {digest: data for digest, data in blobs.items() if digest_of(data) == digest}


def load_ref(row: dict[str, Any]) -> Ref:
    return Ref(**{**row, "pending": row["pending"] and Pending(**row["pending"])})
