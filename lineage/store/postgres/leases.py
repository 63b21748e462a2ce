"""Claims as leases, which a heartbeat keeps alive for as long as their process is."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Collection
from contextlib import suppress

from lineage.errors import StoreError
from lineage.store.postgres.forks import reset_now_and_after_fork
from lineage.store.postgres.server import Change, Server

LEASE_SECONDS = 4
_BEAT_SECONDS = 0.8
_NOBODY = object()
_TERM = f"interval '{LEASE_SECONDS} seconds'"
# After a restart of the server, holders get a whole term to be heard from again.
_IS_FREE = f"""(lease.owner = %(owner)s OR (
    lease.expires < now() AND pg_postmaster_start_time() + {_TERM} < now()
    AND NOT EXISTS (SELECT FROM lineage_heartbeats b WHERE b.owner = lease.owner AND b.expires > now())))"""
# The first test spares the disk: a conflict locks the row, which is a write, and waiters ask often.
_CLAIM = Change(f"""
INSERT INTO lineage_leases AS lease
SELECT wanted, %(owner)s, now() + {_TERM} FROM unnest(%(names)s::text[]) AS wanted
WHERE (SELECT {_IS_FREE} FROM lineage_leases lease WHERE name = wanted) IS NOT false ORDER BY 1
ON CONFLICT (name) DO UPDATE SET owner = excluded.owner, expires = excluded.expires WHERE {_IS_FREE}
RETURNING name""")
_RELEASE = Change("""
DELETE FROM lineage_leases WHERE name IN (
    SELECT name FROM lineage_leases WHERE owner = %s AND name = ANY (%s::text[]) ORDER BY name FOR UPDATE)""")
_BEAT = Change(f"""
INSERT INTO lineage_heartbeats VALUES (%s, now() + {_TERM})
ON CONFLICT (owner) DO UPDATE SET expires = excluded.expires""")
_SWEEP = Change("""
WITH dead AS (DELETE FROM lineage_heartbeats WHERE expires < now() - interval '1 hour')
DELETE FROM lineage_leases lease WHERE expires < now() - interval '1 hour'
    AND NOT EXISTS (SELECT FROM lineage_heartbeats beat WHERE beat.owner = lease.owner)""")


class Leases:
    """One owner for each process. Its threads settle a name among themselves before the server is asked."""

    def __init__(self, server: Server) -> None:
        self._server = server
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._owner = os.urandom(12).hex()
        self._held: dict[str, object] = {}
        """By name, its holder in this process."""
        self._owed: set[str] = set()
        self._is_beating = False
        self._guard = threading.RLock()

    def claim(self, names: Collection[str], holder: object) -> list[str]:
        with self._guard:
            free = [name for name in dict.fromkeys(names) if name not in self._held]
            self._held.update(dict.fromkeys(free, holder))
            self._owed.difference_update(free)
            if free and not self._is_beating:
                threading.Thread(target=self._beat, name="lineage-heartbeat", daemon=True).start()
                self._is_beating = True
        taken: set[str] = set()
        try:
            if free:
                values = {"owner": self._owner, "names": free}
                taken = {name for (name,) in self._server.query(_CLAIM, values, creates=True)}
        except BaseException:
            self._forget(free, is_owed=True)  # the claim may have gone through
            raise
        self._forget([name for name in free if name not in taken], is_owed=False)
        return [name for name in free if name in taken]

    def release(self, names: Collection[str], holder: object, *, urgent: bool = False) -> None:
        """Never raises: what the server cannot be told now, the heartbeat tells it later."""
        held = [name for name in names if self._held.get(name, _NOBODY) is holder]
        if not held:
            return
        is_told = False
        try:
            with suppress(StoreError):
                self._server.query(_RELEASE, (self._owner, held), urgent=urgent, patient=False)
                is_told = True
        finally:
            self._forget(held, is_owed=not is_told)

    def _forget(self, names: list[str], *, is_owed: bool) -> None:
        with self._guard:
            self._owed.update(names if is_owed else ())
            for name in names:
                del self._held[name]

    def sweep(self) -> None:
        """Forget the processes that died long ago."""
        self._server.query(_SWEEP)

    def _beat(self) -> None:
        while True:
            time.sleep(_BEAT_SECONDS)
            with self._guard:
                if not self._held:
                    if self._owed:
                        # They run out by themselves, unless a later heartbeat of their owner revives them.
                        self._owner, self._owed = os.urandom(12).hex(), set()
                    self._is_beating = False
                    return
                owed, self._owed = self._owed - self._held.keys(), set()
                self._held.update(dict.fromkeys(owed, self))
            with suppress(StoreError):
                self._server.query(_BEAT, (self._owner,), urgent=True, patient=False)
            self.release(owed, self, urgent=True)
