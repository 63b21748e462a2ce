"""The rows of a store in PostgreSQL. Each read and each write is one round trip."""

from __future__ import annotations

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from lineage.errors import StoreError
from lineage.store.backend import Write
from lineage.store.postgres.forks import reset_now_and_after_fork
from lineage.store.postgres.leases import Leases
from lineage.store.postgres.server import Change, Connection, Server, rows_of

_PAGE = 10_000
_LINGER_SECONDS = 1.0
# The server hangs up on a message of 1 GiB, which would pass for a restart.
_MOST_BYTES = 1_000_000_000
# Headers are searched as bytes, since PostgreSQL's JSON refuses some strings that a header may hold.
_ANCESTRY = """
WITH RECURSIVE run (key, value, depth) AS (
    SELECT key, value, 1 FROM lineage_rows WHERE key = %s
    UNION ALL
    SELECT parent.key, parent.value, depth + 1 FROM run, LATERAL (
        SELECT key, value FROM lineage_rows WHERE key = 'blob/' || encode(
            substring(run.value FROM position('"parent":"' IN run.value) + 10 FOR 64), 'escape') LIMIT 1
    ) AS parent WHERE depth < %s AND position('"snapshot":"' IN run.value) = 0)
SELECT key, value FROM run"""
_WRITE = Change("""
SELECT * FROM lineage_write(%b::text[], %b::bytea[], %b::text[], %b::bytea[], %b::bool[], %b::text[], %b)""")


class PostgresBackend:
    """Nothing is created until something is written."""

    folder: Path | None = None

    def __init__(self, url: str) -> None:
        self._server = Server(url)
        self._leases = Leases(self._server)
        self.label = self._server.label
        self._users = 0
        self._left_at = 0.0
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._closer: threading.Thread | None = None
        self._counting = threading.RLock()

    def get(self, key: str) -> bytes | None:
        rows = self._server.query("SELECT value FROM lineage_rows WHERE key = %s", (key,))
        return bytes(rows[0][0]) if rows else None

    def get_many(self, keys: Collection[str]) -> dict[str, bytes]:
        query = "SELECT key, value FROM lineage_rows WHERE key = ANY (%b::text[])"
        return dict(self._server.query(query, (list(keys),)))

    def ancestry(self, key: str, most: int) -> dict[str, bytes]:
        return dict(self._server.query(_ANCESTRY, (key, most)))

    def keys(self, prefix: str) -> Iterator[str]:
        query = f"SELECT key FROM lineage_rows WHERE key >= %s AND key < %s ORDER BY key LIMIT {_PAGE}"
        start = prefix
        while True:
            page = [key for (key,) in self._server.query(query, (start, prefix + "\x7f"))]
            yield from page
            if len(page) < _PAGE:
                return
            start = page[-1] + "\x01"

    def write(self, write: Write) -> dict[str, bytes]:
        rows = write.adds | write.puts
        if (size := sum(len(key) + len(value) for key, value in rows.items())) > _MOST_BYTES:
            raise StoreError(f"The store {self.label} takes at most 1 GB in one write, not {size:,} bytes.")
        values = (
            list(write.guards),
            list(write.guards.values()),
            list(rows),
            list(rows.values()),
            [key in write.puts for key in rows],
            write.deletes,
        )

        def send(db: Connection, is_repeat: bool) -> dict[str, bytes]:
            return dict(rows_of(db, _WRITE, (*values, is_repeat)))

        return self._server.repeatable(send, creates=True) or {}

    def exclusive(self) -> AbstractContextManager[None]:
        return self._server.exclusive()

    def compact(self) -> None:
        """The space of deleted rows is the server's own vacuum's to reuse."""
        self._leases.sweep()

    def claim(self, names: Collection[str], holder: object = None) -> list[str]:
        return self._leases.claim(names, holder)

    def release(self, names: Collection[str], holder: object = None) -> None:
        self._leases.release(names, holder)

    def attach(self) -> None:
        with self._counting:
            self._users += 1

    def detach(self) -> None:
        """Connections linger for a moment, since a web server opens a workspace for each request."""
        with self._counting:
            self._users -= 1
            self._left_at = time.monotonic()
            if not self._users and not (self._closer and self._closer.is_alive()):
                self._closer = threading.Thread(
                    target=self._close_when_unused, name="lineage-closer", daemon=True
                )
                self._closer.start()

    def _close_when_unused(self) -> None:
        while (wait := self._left_at + _LINGER_SECONDS - time.monotonic()) > 0:
            time.sleep(wait)
        if not self._users:
            self._server.close_idle()
