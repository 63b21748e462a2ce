"""The rows by which a long run tells other processes how it is going, and hears what they want of it.

They count only while their writer holds a claim, which ends with its process.
"""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any

from lineage.store.backend import Claims, ReadOnly, Write
from lineage.store.store import ACTIVITY, Damaged, Store, seal, workspace_key

Row = dict[str, Any]
PROGRESS, RECORDS, STOP, WATCH = "progress", "records", "stop", "watch"
HEARTBEAT_SECONDS = 2
_SECOND_LOOK = 0.01


class ActivityRows:
    def __init__(self, store: Store, uid: str) -> None:
        self._store, self._start = store, f"{ACTIVITY}{uid}/"

    def read(self, part: str) -> Any:
        with suppress(Damaged):  # it is written again in a moment
            return self._store.row(self._start + part)
        return None

    def write(self, rows: dict[str, Any]) -> None:
        puts = {(key := self._start + part): seal(key, row) for part, row in rows.items()}
        self._store.backend.write(Write(puts=puts))

    def clear(self) -> None:
        parts = (PROGRESS, RECORDS, STOP, WATCH)
        self._store.backend.write(Write(deletes=[self._start + part for part in parts]))

    def living(self) -> Row | None:
        """The progress of the run that is going, if it has written any."""
        if (row := self.read(PROGRESS)) is None:
            return None
        try:
            is_alive = _is_held(self._store, claim_of(row["id"]))
        except ReadOnly:
            is_alive = time.time() - row["started"] - row["seconds"] < 3 * HEARTBEAT_SECONDS
        else:
            if not is_alive and self.read(PROGRESS) == row:
                self.clear()
        return row if is_alive else None


def claim_of(run: str) -> str:
    return ACTIVITY + run


def is_locked(store: Store, workspace: str) -> bool:
    """Asked twice, since another who is only asking holds the lock for a moment too."""
    with suppress(ReadOnly):
        if _is_held(store, workspace_key(workspace)):
            time.sleep(_SECOND_LOOK)
            return _is_held(store, workspace_key(workspace))
    return False


def _is_held(store: Store, name: str) -> bool:
    claims = Claims(store.backend)
    try:
        return not claims.take([name])
    finally:
        claims.release_all()
