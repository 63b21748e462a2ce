"""What a workspace keeps alive."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile

from lineage.store.ledger_rows import LedgerRows
from lineage.store.records import MADE, REROLLED, VOLATILE, Changes, Record, Ref
from lineage.store.replies import newest_first
from lineage.store.store import Store


class Reach:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.runs: set[str] = set()
        self.replies: set[str] = set()
        self.blobs: set[str] = set()
        self.results: dict[str, Record] = {}
        """By reuse key, the newest result that a later run may look up."""
        self.digests: set[tuple[str, str | None]] = set()
        """Each reuse key with each digest that it has had."""

    def add_history(self, ref: Ref) -> None:
        told = (digest for digest, _ in newest_first(self._store, ref))
        replies, walked = list(takewhile(lambda digest: digest not in self.replies, told)), []
        self.blobs.update(replies)
        self.replies.update(replies)
        for run, header in self._store.headers(ref):
            if run in self.runs:  # a fork shares the runs from here back
                break
            walked.append(run)
            self.blobs.update((run, *header.blobs()))
            self._add(self._store.changes(header.changes).values())
        self.runs.update(walked)  # only now, so that a walk which failed is made again

    def add_ledger(self, ref: Ref) -> None:
        rows = LedgerRows(self._store, ref.uid)
        self.blobs.update(rows.pages, rows.whole().blobs())

    def add_journal(self, ref: Ref, start: int = 0) -> None:
        if ref.pending:
            self.blobs.add(ref.pending.outline)
        self.add_pages(self._store.journal_pages(ref, start))

    def add_pages(self, pages: Iterable[tuple[Changes, Changes, list[str]]]) -> None:
        for edits, results, blobs in pages:
            self.blobs.update(blobs)
            self._add([*edits.values(), *results.values()])

    def _add(self, records: Iterable[Record | None]) -> None:
        for record in filter(None, records):
            self.blobs.update(record.blobs())
            if record.kind == MADE and record.key and not {VOLATILE, REROLLED} & {*record.marks}:
                self.results.setdefault(record.key, record)
                self.digests.add((record.key, record.digest))
