"""The embedded store: a folder with a diskcache in it, which never evicts and never unpickles."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NoReturn

from lineage.base.interrupts import always_closed
from lineage.base.storefiles import CLAIMS
from lineage.errors import StoreError
from lineage.store.backend import Overtaken, ReadOnly, Write
from lineage.store.folder import Folder
from lineage.store.locks import claims_on

_FAULTS = (sqlite3.Error, OSError)
# Rows are diskcache's own, but are read and written with plain SQL: its methods unpickle whatever a row tells
# them to, and spend most of their time on expiry and eviction, which a store has neither of.
_RAW = 1
_GET = "SELECT mode, filename, value FROM Cache WHERE key = ? AND raw = 1"
_GET_MANY = "SELECT key, mode, filename, value FROM Cache WHERE raw = 1 AND key IN ({})"
_KEYS = "SELECT key, raw FROM Cache WHERE key >= ? AND key < ?"
_MOST_PARAMETERS = 500
_COMPACT_TRIES = 100
_MOST_READERS = 16
_MAKE_WRITABLE = "Make the folder writable, or copy it to one that is."
_PUT = (
    f"INSERT INTO Cache (key, raw, mode, value) VALUES (?, 1, {_RAW}, ?) ON CONFLICT (key, raw) "
    "DO UPDATE SET mode = excluded.mode, filename = NULL, value = excluded.value"
)
_DELETE = "DELETE FROM Cache WHERE key = ? AND raw = 1"


class DiskBackend:
    """Nothing is created until something is written. Threads borrow connections, as each holds two files."""

    def __init__(self, folder: Path) -> None:
        self.folder: Path | None = folder
        self.label = str(folder)
        self._files = Folder(folder)
        self._claims = claims_on(folder / CLAIMS)
        self._identity: tuple[int, int] | None = None
        self._users = 0
        self._idle: list[sqlite3.Connection] = []
        self._begin_process()

    def _begin_process(self) -> None:
        self._disconnect()
        self._thread = threading.local()
        self._reading = threading.Semaphore(_MOST_READERS)
        # SQLite makes waiting writers poll; threads of one process queue here instead.
        self._writing = threading.RLock()
        self._opening = threading.RLock()
        self._pid = os.getpid()

    def get(self, key: str) -> bytes | None:
        rows = self._select(_GET, (key,))
        return self._bytes(*rows[0]) if rows else None

    def get_many(self, keys: Collection[str]) -> dict[str, bytes]:
        found, wanted = {}, list(keys)
        for start in range(0, len(wanted), _MOST_PARAMETERS):
            some = wanted[start : start + _MOST_PARAMETERS]
            for key, *row in self._select(_GET_MANY.format(",".join("?" * len(some))), some):
                found[key] = self._bytes(*row)
        return found

    def keys(self, prefix: str) -> Iterator[str]:
        rows = self._select(_KEYS, (prefix, prefix + "\x7f"))
        return iter([key if raw and type(key) is str else self._refuse() for key, raw in rows])

    def write(self, write: Write) -> dict[str, bytes]:
        with self.exclusive():
            database = self._thread.database
            if self._files.is_older:
                self._files.mark_format()
            if any(self.get(key) != expected for key, expected in write.guards.items()):
                raise Overtaken
            taken = self.get_many(write.adds)
            rows = {key: value for key, value in write.adds.items() if key not in taken} | write.puts
            database.executemany(_PUT, sorted(rows.items()))
            database.executemany(_DELETE, zip(write.deletes))
        return {key: value for key, value in taken.items() if value != write.adds[key]}

    @always_closed
    def exclusive(self) -> Generator[None, None, None]:
        try:
            if self._transaction():
                yield
                return
            with self._writing:
                database, home = self._borrow()
                try:
                    self._thread.database = database
                    with database:
                        database.execute("BEGIN IMMEDIATE")
                        yield
                finally:
                    database.rollback()
                    self._thread.database = None
                    self._give_back(database, home)
        except _FAULTS as error:
            raise self._explain(error) from error

    def compact(self) -> None:
        """Emptying the log keeps writers out while it waits for readers, so it waits only in short tries."""
        try:
            with closing(self._files.connect()) as database:
                database.execute("PRAGMA busy_timeout = 20")
                for _ in range(_COMPACT_TRIES):
                    database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                    if not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
                        return
                    time.sleep(0.1)
        except _FAULTS as error:
            raise self._explain(error) from error

    def claim(self, names: Collection[str], holder: object = None) -> list[str]:
        try:
            self._follow_file()
            self._give_back(*self._borrow())  # which makes the store, or refuses one that is read-only
            return self._claims.claim(names, holder)
        except _FAULTS as error:
            raise self._explain(error) from error

    def release(self, names: Collection[str], holder: object = None) -> None:
        self._claims.release(names, holder)

    def attach(self) -> None:
        try:
            self._files.is_store()
            self._follow_file()
        except _FAULTS as error:
            raise self._explain(error) from error
        with self._opening:
            self._users += 1

    def detach(self) -> None:
        with self._opening:
            self._users -= 1
            if self._users == 0:
                self._disconnect()

    def _disconnect(self) -> None:
        idle, self._idle = self._idle, []
        while database := _taken_from(idle):
            database.close()

    def _select(self, sql: str, values: Sequence[str]) -> list[Any]:
        try:
            if database := self._transaction():
                return database.execute(sql, values).fetchall()
            with self._reading:
                if not self._idle:
                    if not self._files.is_store():
                        return []
                    if not self._files.is_writable():
                        with closing(self._files.connect_to_read()) as reader:
                            return reader.execute(sql, values).fetchall()
                database, home = self._borrow()
                try:
                    return database.execute(sql, values).fetchall()
                finally:
                    self._give_back(database, home)
        except _FAULTS as error:
            raise self._explain(error) from error

    def _transaction(self) -> sqlite3.Connection | None:
        """The connection on which this thread is writing."""
        if self._pid != os.getpid():
            self._begin_process()
        database: sqlite3.Connection | None = getattr(self._thread, "database", None)
        return database if database and database.in_transaction else None

    def _borrow(self) -> tuple[sqlite3.Connection, list[sqlite3.Connection]]:
        if database := _taken_from(home := self._idle):
            return database, home
        with self._opening:
            if not self._files.is_store():
                self._files.create()
            elif not self._files.is_writable():
                raise ReadOnly(f"The store {self.label} cannot be changed: it is read-only. {_MAKE_WRITABLE}")
            self._follow_file()
            return self._files.connect(), self._idle

    def _give_back(self, database: sqlite3.Connection, home: list[sqlite3.Connection]) -> None:
        if home is self._idle:
            home.append(database)
        else:  # the store was closed or replaced meanwhile
            database.close()

    def _follow_file(self) -> None:
        """Drop every connection if the database was removed, emptied or replaced."""
        if self._pid != os.getpid():
            self._begin_process()
        with self._opening:
            if (identity := self._files.identity()) != self._identity:
                self._files.is_store()
                self._disconnect()
                self._identity = identity

    def _bytes(self, mode: int, filename: str | None, value: object) -> bytes:
        return value if mode == _RAW and filename is None and type(value) is bytes else self._refuse()

    def _refuse(self) -> NoReturn:
        raise StoreError(
            f"The store {self.label} is damaged: it holds a row that is not plain bytes, which is never "
            "loaded. Restore the folder from a backup."
        )

    def _explain(self, error: BaseException) -> StoreError:
        reason = str(getattr(error, "strerror", None) or error)
        return StoreError(
            f"The store {self.label} cannot be used: {reason}. {_advice(error, reason.lower())}"
        )


def _taken_from(idle: list[sqlite3.Connection]) -> sqlite3.Connection | None:
    try:
        return idle.pop()
    except IndexError:
        return None


def _advice(error: BaseException, reason: str) -> str:
    if isinstance(error, NotADirectoryError | FileExistsError):
        return "A store is a folder, and that path leads to a file: choose another."
    if "too many open files" in reason:
        return "Raise the limit with `ulimit -n`; everything saved before is intact."
    if any(word in reason for word in ("full", "space", "quota", "too large", "i/o")):
        return "If the disk is full, free some space, then resume; everything saved before is intact."
    if any(
        word in reason for word in ("read-only", "readonly", "permission", "not permitted", "unable to open")
    ):
        return _MAKE_WRITABLE
    if "locked" in reason:
        return "Another process is holding it: wait for that one, or stop it."
    return "It may be damaged: restore the folder from a backup, or use a new one."
