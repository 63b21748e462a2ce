"""What is alive in a store, kept up to date while others write to it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from lineage.store.journal import results_in
from lineage.store.ledger_rows import blobs_in, missing_row
from lineage.store.reach import Reach
from lineage.store.records import Ref
from lineage.store.saved import live_scratch
from lineage.store.store import (
    ACTIVITY,
    BLOB,
    CALL,
    JOURNAL,
    LEDGER,
    OWN,
    PIECES,
    REQUEST,
    RESULT,
    SCRATCH,
    STAMPS,
    TRIAL,
    WORKSPACE,
    Damaged,
    Store,
    load_ref,
)
from lineage.store.trials import trial_page

_OWNED = (ACTIVITY, CALL, LEDGER, OWN, REQUEST, STAMPS)
"""Rows that go with the workspace whose uid comes next in their key."""
_ROWS_PER_READ = 1000


class Marks:
    """Blobs and results stay marked. Whose rows are alive follows the workspaces as they were last seen."""

    def __init__(self, store: Store, keys: Collection[str]) -> None:
        """Only `keys` will be asked about."""
        self._store, self._backend = store, store.backend
        self._opened: set[str] = set()
        """The large blobs whose pieces are marked."""
        self._results: dict[str, list[str]] = {}
        """By reuse key, the rows that are not known to be alive."""
        for key in keys:
            if key.startswith((OWN, RESULT)):
                self._results.setdefault(key.rpartition("/")[2], []).append(key)
        self._kept: set[str] = set()
        self._blobs: set[str] = set()
        self._digests: set[tuple[str, str | None]] = set()
        self._runs: set[str] = set()
        self._replies: set[str] = set()
        self._workspaces: dict[str, tuple[bytes, Ref]] = {}
        self._refs: dict[str, Ref] = {}
        """By uid."""
        self._ledgers: dict[str, tuple[bytes, int]] = {}
        """By uid, the first row, and how many rows have been read."""
        self._pages: set[str] = set()
        self._trials: set[str] = set()
        self._compared: set[str] = set()

    def catch_up(self, *, is_locked: bool) -> None:
        """Mark what was written since. Without the lock, a row may go in mid-read: that is left for later."""
        reach = Reach(self._store)
        reach.runs, reach.replies = self._runs, self._replies
        guard: AbstractContextManager[Any] = nullcontext() if is_locked else suppress(Damaged)
        self._follow_workspaces(reach, guard)
        self._follow_ledgers(reach, guard)
        self._follow_trials(reach)
        self._digests |= reach.digests
        self._mark(reach.blobs)
        self.keep_results([row for key in reach.results for row in self._results.get(key, ())])

    def is_alive(self, key: str) -> bool:
        if key.startswith((BLOB, PIECES)):
            return key.partition("/")[2] in self._blobs
        if not key.startswith((JOURNAL, SCRATCH, RESULT, *_OWNED)):
            return True
        _, uid, *rest = key.split("/")
        ref = self._refs.get(uid)
        if key.startswith(JOURNAL):
            return bool(ref and ref.pending and rest[0].isdigit() and int(rest[0]) < ref.pending.journal)
        if key.startswith(SCRATCH):
            return key.startswith(live_scratch(ref)) if ref else uid in self._compared and rest[0].isdigit()
        if key.startswith(_OWNED) and not (ref or uid in self._compared):
            return False
        return key in self._kept or not key.startswith((OWN, RESULT))

    def keep_results(self, keys: Collection[str]) -> None:
        """Mark those of the rows that now hold a result which some run has had."""
        blobs: set[str] = set()
        owners = self._refs.keys() | self._compared
        own = [key for key in keys if key.startswith(OWN) and key.split("/")[1] in owners]
        for key, data in self._rows([*own, *(key for key in keys if key.startswith(RESULT))]):
            with suppress(Damaged):
                for digest, cost in results_in(self._store.unseal(key, data)):
                    if (key.rpartition("/")[2], digest) in self._digests:
                        self._kept.add(key)
                        blobs.update(cost.blobs())
        self._mark(blobs)

    def _follow_workspaces(self, reach: Reach, guard: AbstractContextManager[Any]) -> None:
        earlier, self._workspaces = self._workspaces, {}
        for key, data in self._rows(list(self._backend.keys(WORKSPACE))):
            seen, old = earlier.get(key, (None, None))
            if old and seen == data:
                self._workspaces[key] = data, old
                continue
            with guard:
                ref = load_ref(self._store.unseal(key, data))
                reach.add_history(ref)
                reach.add_journal(ref, _pages_in_common(old, ref))
                self._workspaces[key] = data, ref
        self._refs = {ref.uid: ref for _, ref in self._workspaces.values()}

    def _follow_ledgers(self, reach: Reach, guard: AbstractContextManager[Any]) -> None:
        """A ledger changes without its workspace's row: it gains a row, or its first row changes."""
        counts: dict[str, int] = {}
        for key in self._backend.keys(LEDGER):
            if (uid := key.split("/")[1]) in self._refs:
                counts[uid] = counts.get(uid, 0) + 1
        firsts = dict(self._rows([f"{LEDGER}{uid}/0" for uid in counts]))
        for uid, count in counts.items():
            first = firsts.get(f"{LEDGER}{uid}/0", b"")
            seen, read = self._ledgers.get(uid, (None, 0))
            if unread := [f"{LEDGER}{uid}/{number}" for number in range(read if seen == first else 0, count)]:
                with guard:
                    if len(rows := dict(self._rows(unread))) < len(unread):
                        raise missing_row(self._store)
                    for key, data in rows.items():
                        reach.blobs |= blobs_in(self._store, self._store.unseal(key, data), self._pages)
                    self._ledgers[uid] = rows.get(f"{LEDGER}{uid}/0", first), count

    def _follow_trials(self, reach: Reach) -> None:
        keys = set(self._backend.keys(TRIAL))
        for key, data in self._rows(list(keys - self._trials)):
            with suppress(Damaged):
                reach.add_pages([trial_page(self._store.unseal(key, data))])
            self._trials.add(key)
        self._compared = {key.split("/")[1] for key in keys}

    def _mark(self, blobs: set[str]) -> None:
        """Any of them may be large, and though new itself, be made of pieces that were garbage."""
        self._blobs |= blobs
        unopened = list(blobs - self._opened)
        while unopened:
            some, unopened[-_ROWS_PER_READ:] = unopened[-_ROWS_PER_READ:], []
            for digest, (listing, *names) in self._store.pieces(some).items():
                self._opened.add(digest)
                self._blobs.update((listing, *names))
                unopened += [listing] if listing else []  # a listing may be in pieces itself

    def _rows(self, keys: list[str]) -> Iterator[tuple[str, bytes]]:
        for start in range(0, len(keys), _ROWS_PER_READ):
            yield from self._backend.get_many(keys[start : start + _ROWS_PER_READ]).items()


def _pages_in_common(old: Ref | None, new: Ref) -> int:
    """The journal of one unfinished run only grows."""
    if old and old.pending and new.pending and old.uid == new.uid and old.pending.id:
        return old.pending.journal if old.pending.id == new.pending.id else 0
    return 0
