"""Runs that belong to no workspace: the trials of a comparison, each one case under one variant.

All trials of a pipeline have one owner, so they share private results and saved replies as the runs of a
workspace do. They have no head and no history. Each leaves one row, which tells `gc` what to keep.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace

from lineage.base.hashing import tagged_hash
from lineage.store.backend import Write
from lineage.store.journal import Journal, Result, add_blobs
from lineage.store.records import Changes, load_changes
from lineage.store.saved import saved_rows
from lineage.store.store import TRIAL, Store, seal


def _owner(pipeline: str) -> str:
    return tagged_hash("trials", pipeline)[:24]


def trial_name(pipeline: str, trial: str) -> str:
    """What a trial is locked by."""
    return f"{TRIAL}{_owner(pipeline)}/{trial}/"


class TrialJournal(Journal):
    claims_own = True

    def __init__(self, lock: Journal, trial: str) -> None:
        """`lock` is the journal of `trial_name`, which is never saved."""
        super().__init__(lock.store, lock.ref.name, lock.ref.pipeline, lock.claims)
        # Trials run side by side, so each keeps its steps under an epoch of its own.
        self.ref = replace(
            self.ref, uid=_owner(self.ref.pipeline), prefers_own=True, epoch=int(trial[:15], 16)
        )
        self._attempt = os.urandom(8).hex()

    def finish(self, records: Changes) -> None:
        """Put one row in the place of the pages of this attempt and of any before it."""
        self.save()
        self.drop_rows(key for key in self.store.backend.keys(self.ref.name) if key != self.ref.name)
        self._next.puts[self.ref.name] = seal(self.ref.name, {"edits": {}, "results": records, "blobs": []})
        self._write()

    def _page_key(self, page: int) -> str:
        return f"{self.ref.name}{self._attempt}.{page}"

    def _write(self) -> dict[str, Result]:
        write = self._next
        add_blobs(write, write.adds, self.artifacts.held)
        add_blobs(write, write.puts, self.artifacts.unsaved)
        is_empty = not (write.puts or write.adds or write.deletes)
        return {} if is_empty else self._written(self.store.backend.write(write))


def trial_pages(store: Store) -> Iterator[tuple[Changes, Changes, list[str]]]:
    for _, page in saved_rows(store, TRIAL):
        yield load_changes(page["edits"]), load_changes(page["results"]), page["blobs"]


def trial_owners(store: Store) -> set[str]:
    return {key.split("/")[1] for key in store.backend.keys(TRIAL)}


def forget_trials(store: Store, pipeline: str) -> None:
    """`gc` then frees what only they reached."""
    if keys := list(store.backend.keys(f"{TRIAL}{_owner(pipeline)}/")):
        store.backend.write(Write(deletes=keys))
