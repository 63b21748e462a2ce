"""One workspace under its lock: saving a run as it goes, and committing it."""

from __future__ import annotations

import datetime as dt
import os
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from contextvars import ContextVar
from typing import Any

from lineage.base.interrupts import always_closed
from lineage.data.encoding import to_json
from lineage.errors import HeadMoved, LineageError
from lineage.store.artifacts import Artifacts
from lineage.store.backend import Claims, Overtaken, Write
from lineage.store.moves import split_off_known
from lineage.store.pages import in_pages
from lineage.store.records import Answer, Changes, Cost, Header, Pending, Record, Ref
from lineage.store.state import Draft, State
from lineage.store.store import (
    BLOB,
    PIECES,
    REQUEST,
    RESULT,
    Damaged,
    Store,
    journal_key,
    journal_keys,
    own_key,
    rows_of_large,
    seal,
    seal_ref,
    workspace_key,
)

Result = tuple[str, Cost]
_FEWEST_CHANGES_PER_SNAPSHOT = 200
_RECORD_BYTES, _MOVES_PER_RECORD = 1024, 16
_MOST_EARLIER_RESULTS = 4
_held: ContextVar[tuple[tuple[str, str], ...]] = ContextVar("lineage_held_workspaces", default=())


class Cancelled(Exception):
    """The caller of `arun` has gone away."""


@always_closed
def locked(
    store: Store, name: str, pipeline: str, is_cancelled: Callable[[], bool] = bool
) -> Generator[Journal, None, None]:
    """Edits to one workspace, from any thread or process, take their turns here."""
    claim = workspace_key(name)
    place = store.backend.label if store.backend.folder else str(id(store)), claim
    outer, claims, pause = _held.get(), Claims(store.backend), 0.0005
    if place in outer:
        raise LineageError(f"Workspace {name!r} cannot be changed from inside its own run.")

    def leave() -> None:
        _held.set(outer)
        claims.release_all()

    try:
        try:
            while not claims.take([claim]):
                if is_cancelled():
                    raise Cancelled
                time.sleep(pause)
                pause = min(pause * 2, 0.02)
            _held.set((*outer, place))
            yield Journal(store, name, pipeline, claims)
        finally:
            leave()
    finally:
        leave()  # Ctrl-C may have cut the first one short


class Journal:
    """Whatever is saved is saved with all it refers to, in one write, so `gc` can run at any moment."""

    claims_own = False
    """Whether other runs can be making the same private results, so that those need a claim too."""

    def __init__(self, store: Store, name: str, pipeline: str, claims: Claims | None = None) -> None:
        self.store = store
        self.claims = claims or Claims(store.backend)
        """Whatever is left of them ends with the workspace's lock."""
        stored, self._stored_ref = store.ref(name)
        self.ref = stored or Ref(name, os.urandom(12).hex(), pipeline)
        self.artifacts = Artifacts(store)
        self._edits: Changes = {}
        self._results: Changes = {}
        """The two halves of the next journal page."""
        self._next = Write()
        self._outdated: dict[str, list[Result]] = {}
        """The rows that gave no result, and so are to be written over, with what is to stay in them."""

    def find(
        self, keys: Mapping[str, bool], holds: Callable[[str, Cost], bool] = lambda *_: True
    ) -> dict[str, Result]:
        """The stored results of reuse keys, each given with whether it is private. In two reads.

        A key has several results if its node has read other files at other times. `holds` picks among them.
        """
        places = {key: self._places(key, private=private) for key, private in keys.items()}
        rows = self.store.backend.get_many([place for each in places.values() for place in each])
        results: dict[str, list[Result]] = {}
        for place, data in rows.items():
            try:
                results[place] = results_in(self.store.unseal(place, data))
            except Damaged:
                self._outdated[place] = []
        if not results:
            return {}
        named = {blob for each in results.values() for result in each for blob in _blobs(result)}
        whole = self.store.whole_blobs(named - self.artifacts.unsaved.keys())
        self.artifacts.unsaved_bytes += sum(map(len, whole.values()))  # they are held until the next save
        found: dict[str, Result] = {}
        for key, each in places.items():
            for place in filter(results.__contains__, each):
                usable = [result for result in results[place] if self._has_blobs(result, whole)]
                if result := next((result for result in usable if holds(key, result[1])), None):
                    found.setdefault(key, result)
                else:
                    self._outdated[place] = usable
        return found

    def _has_blobs(self, result: Result, whole: Mapping[str, bytes]) -> bool:
        lacking = [blob for blob in _blobs(result) if blob not in self.artifacts.unsaved]
        self.artifacts.held.update({blob: whole[blob] for blob in lacking if blob in whole})
        return all(blob in whole for blob in lacking)

    def _places(self, key: str, *, private: bool) -> list[str]:
        """The workspace's own history outranks a shared result."""
        own = [own_key(self.ref.uid, key)] if private or self.ref.prefers_own or self.ref.has_private else []
        return own if private else [*own, RESULT + key]

    def hold(self, digest: str, cost: Cost) -> None:
        """Check a result's blobs, and write them again should `gc` take them before the next save."""
        for blob in _blobs((digest, cost)):
            if blob not in self.artifacts.unsaved:
                self.artifacts.held[blob] = self.store.blob(blob)

    def add_result(self, key: str, result: Result, *, private: bool) -> None:
        row_key = own_key(self.ref.uid, key) if private else RESULT + key
        rows = self._next.puts if private or row_key in self._outdated else self._next.adds
        rows[row_key] = self._row(row_key, result)
        self.ref.has_private |= private

    def prefer(self, key: str, result: Result) -> None:
        """Keep for this workspace a result that is not the shared one: it lost the race, or used a step."""
        row_key = own_key(self.ref.uid, key)
        self._next.puts[row_key] = self._row(row_key, result)
        self.ref.prefers_own = True

    def supersede(self, key: str, result: Result, *, private: bool) -> None:
        """Put a result in the place of one that has been found wanting, wherever that is."""
        if private or self.ref.prefers_own or self.ref.has_private:
            self.prefer(key, result)
        if not private:
            self._next.puts[RESULT + key] = self._row(RESULT + key, result)

    def _row(self, row_key: str, result: Result) -> bytes:
        return seal(row_key, [*result, *self._outdated.pop(row_key, [])[:_MOST_EARLIER_RESULTS]])

    def withdraw(self, key: str) -> None:
        """Take back a result that has not been saved yet."""
        for row_key in (RESULT + key, own_key(self.ref.uid, key)):
            self._next.puts.pop(row_key, None)
            self._next.adds.pop(row_key, None)

    def begin(self, outline: str) -> Pending:
        """Start a run, or carry on the unfinished one."""
        pending = self.ref.pending = self.ref.pending or Pending(id=os.urandom(8).hex())
        pending.outline = outline
        return pending

    def note_edit(self, name: str, record: Record | None) -> None:
        self._edits[name] = record

    def note(self, name: str, record: Record | None) -> None:
        self._results[name] = record

    @property
    def unsaved_results(self) -> int:
        return len(self._results)

    def unsaved_names(self) -> list[str]:
        """Any thread may ask."""
        return list(self._results.copy())

    def put_rows(self, rows: Mapping[str, bytes]) -> None:
        self._next.puts.update(rows)

    def save_ledger(self, write: Write) -> None:
        self._next.puts.update(write.puts)
        self._next.deletes += write.deletes
        self.save()

    def step_back(self, parent: str | None) -> None:
        self.ref.head, self.ref.redo = parent, [*self.ref.redo, self.ref.head or ""]
        self.ref.epoch += 1

    def step_forward(self) -> None:
        self.ref.head = self.ref.redo.pop()
        self.ref.epoch += 1

    def save(self) -> dict[str, Result]:
        """Make the run so far durable. Returns the results that someone else had published first."""
        pending = self.ref.pending
        if pending and (self._edits or self._results or self.artifacts.unsaved):
            # Some blobs, such as a running node's recipe, are saved before any record names them.
            page = {"edits": self._edits, "results": self._results, "blobs": list(self.artifacts.unsaved)}
            key = self._page_key(pending.journal)
            self._next.puts[key] = seal(key, page)
            pending.journal += 1
            self._edits, self._results = {}, {}
        return self._write()

    def drop_rows(self, keys: Iterable[str]) -> None:
        self._next.deletes += keys

    def drop_pending(self, *, keeps_steps: bool = False) -> None:
        if self.ref.pending and self.ref.pending.journal and not keeps_steps:
            self.ref.epoch += 1
        self._next.deletes += journal_keys(self.ref)
        self.ref.pending = None
        self._edits, self._results = {}, {}

    def commit(self, draft: Draft, **details: Any) -> tuple[str, Header, State]:
        """Add a run to the history and move the head to it. The caller saves."""
        ref, state = self.ref, draft.freeze()
        known, changes, moves = split_off_known(draft)
        listed, pages = in_pages(changes, self.artifacts.add)
        stored, snapshot = to_json(listed | known), None
        # In records that take as long to load.
        weight = max(len(changes) + len(known), len(stored) // _RECORD_BYTES) + moves // _MOVES_PER_RECORD
        weight = self.store.header(ref.head).weight + weight if ref.head else 0
        # Loading a run then never reads much more than twice its size.
        if weight > max(state.size(), _FEWEST_CHANGES_PER_SNAPSHOT):
            listed, more = in_pages(dict(state.items()), self.artifacts.add)
            snapshot, weight, pages = self.artifacts.add(to_json(listed)), 0, pages + more
        header = Header(
            workspace=ref.uid,
            at=dt.datetime.now(dt.UTC).isoformat(),
            parent=ref.head,
            previous=ref.latest,
            changes=self.artifacts.add(stored),
            snapshot=snapshot,
            weight=weight,
            pages=pages,
            **details,
        )
        run = self.artifacts.add(to_json(vars(header)))
        self.store.remember(run, header, state)
        ref.head, ref.latest, ref.redo = run, run, []
        return run, header, state

    def answered(self, request: str) -> Answer | None:
        """How the idempotency key with this hash was answered."""
        row = self.store.row(f"{REQUEST}{self.ref.uid}/{request}")
        return None if row is None else Answer(*row)

    def answer(self, request: str, answer: Answer) -> None:
        """Saved by the next write, together with the change that it answers."""
        self._next.puts.update(answer_row(self.ref.uid, request, answer))

    def _page_key(self, page: int) -> str:
        return journal_key(self.ref.uid, page)

    def _write(self) -> dict[str, Result]:
        write, unsaved = self._next, self.artifacts.unsaved
        add_blobs(write, write.adds, self.artifacts.held)
        ref_key, ref_row = workspace_key(self.ref.name), seal_ref(self.ref)
        if ref_row == self._stored_ref and not (write.puts or write.adds or write.deletes or unsaved):
            return {}
        add_blobs(write, write.puts, unsaved)
        write.puts[ref_key] = ref_row
        write.guards = {ref_key: self._stored_ref}
        # A journal page is numbered from 0 again after a run was set aside.
        write.deletes = [key for key in write.deletes if key not in write.puts]
        try:
            taken = self.store.backend.write(write)
        except Overtaken:
            # A write that was interrupted, or lost its connection, may have gone through all the same.
            if self.store.backend.get(ref_key) != ref_row:
                raise HeadMoved(
                    f"Workspace {self.ref.name!r} was changed by someone else meanwhile."
                ) from None
            taken = {}
        self._stored_ref = ref_row
        return self._written(taken)

    def _written(self, taken: Mapping[str, bytes]) -> dict[str, Result]:
        if damaged := {key: self._next.adds[key] for key in taken if key.startswith((BLOB, PIECES))}:
            self.store.backend.write(Write(puts=damaged))
        self._next, self.artifacts.unsaved, self.artifacts.held = Write(), {}, {}
        self.artifacts.unsaved_bytes = 0
        rows = {key: self.store.unseal(key, data) for key, data in taken.items() if key.startswith(RESULT)}
        return {key.removeprefix(RESULT): (row[0], Cost(*row[1])) for key, row in rows.items()}


def answer_row(uid: str, request: str, answer: Answer) -> dict[str, bytes]:
    key = f"{REQUEST}{uid}/{request}"
    return {key: seal(key, list(answer))}


def add_blobs(write: Write, rows: dict[str, bytes], blobs: Mapping[str, bytes]) -> None:
    """Most pieces of a large blob are there already, so they are only added."""
    for digest, data in blobs.items():
        if pieces := rows_of_large(digest, data):
            write.adds.update(pieces)
        else:
            rows[BLOB + digest] = data


def results_in(row: list[Any]) -> list[Result]:
    """Newest first."""
    return [(digest, Cost(*cost)) for digest, cost in (row[:2], *row[2:])]


def _blobs(result: Result) -> tuple[str, ...]:
    return result[0], *result[1].blobs()
