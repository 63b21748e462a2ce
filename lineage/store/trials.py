"""Runs that belong to no workspace: the trials of a comparison, each one case under one variant.

All trials of a pipeline have one owner, so they share private results and saved replies as the runs of a
workspace do. They have no head and no history. Each leaves one row, which tells `gc` what to keep.
No key ever holds two contents, so `gc` can tell from the keys what is new.
"""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from lineage.base.hashing import digest_of, tagged_hash
from lineage.data.encoding import to_json
from lineage.store.backend import Write
from lineage.store.journal import Journal, Result, add_blobs
from lineage.store.records import Changes, load_changes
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

    def finish(self, records: Changes) -> None:
        """Put one row in the place of the pages of this attempt and of any before it."""
        self.save()
        row = {"edits": {}, "results": records, "blobs": []}
        key = self.ref.name + digest_of(to_json(row))
        self.drop_rows(other for other in self.store.backend.keys(self.ref.name) if other != key)
        self._next.puts[key] = seal(key, row)
        self._write()

    def _page_key(self, page: int) -> str:
        return f"{self.ref.name}{os.urandom(8).hex()}.{page}"

    def _write(self) -> dict[str, Result]:
        write = self._next
        add_blobs(write, write.adds, self.artifacts.held)
        add_blobs(write, write.puts, self.artifacts.unsaved)
        is_empty = not (write.puts or write.adds or write.deletes)
        return {} if is_empty else self._written(self.store.backend.write(write))


def trial_page(row: dict[str, Any]) -> tuple[Changes, Changes, list[str]]:
    return load_changes(row["edits"]), load_changes(row["results"]), row["blobs"]


def forget_trials(store: Store, pipeline: str) -> None:
    """`gc` then frees what only they reached."""
    if keys := list(store.backend.keys(f"{TRIAL}{_owner(pipeline)}/")):
        store.backend.write(Write(deletes=keys))
