"""The embedded store: a folder with a diskcache in it, set up never to evict and never to unpickle."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import threading
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NoReturn

import diskcache
from diskcache.core import DBNAME, MODE_RAW

from lineage.errors import StoreError
from lineage.store.backend import Overtaken, Write
from lineage.store.format import FORMAT_VERSION, check_format
from lineage.store.locks import claims_on

_MARKER = "lineage-format"
_CLAIMS = "claims.lock"
_BUSY_SECONDS = 120
_FAULTS = (sqlite3.Error, OSError, diskcache.Timeout)
# Rows are diskcache's own, but go straight through its connection: its `set` and `add` spend most of their
# time on expiry and eviction, which a store has neither of.
_GET = "SELECT mode, filename, value FROM Cache WHERE key = ? AND raw = 1"
_GET_MANY = "SELECT key, mode, filename, value FROM Cache WHERE raw = 1 AND key IN ({})"
_KEYS = "SELECT key, raw FROM Cache WHERE key >= ? AND key < ?"
_MOST_PARAMETERS = 500
_PUT = (
    f"INSERT INTO Cache (key, raw, mode, value) VALUES (?, 1, {MODE_RAW}, ?) ON CONFLICT (key, raw) "
    "DO UPDATE SET mode = excluded.mode, filename = NULL, value = excluded.value"
)
_DELETE = "DELETE FROM Cache WHERE key = ? AND raw = 1"


class BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """String keys and inline bytes. The stock class unpickles, or opens, whatever a row tells it to."""

    def put(self, key: str) -> tuple[str, bool]:
        return key, True

    def get(self, key: Any, raw: bool) -> str:
        return key if raw and type(key) is str else self._refuse()

    def store(self, value: bytes, read: bool, key: Any = None) -> tuple[int, int, None, bytes]:
        return (0, MODE_RAW, None, value) if type(value) is bytes else self._refuse()

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> bytes:
        return value if mode == MODE_RAW and filename is None and type(value) is bytes else self._refuse()

    def remove(self, file_path: str) -> None:
        """No value lives in a side file, so a row that names one must not get it deleted."""

    def _refuse(self) -> NoReturn:
        raise StoreError(
            f"The store {self._directory} is damaged: it holds a row that is not plain bytes, which is never "
            "loaded. Restore the folder from a backup."
        )


def _read(cache: Any, key: str) -> bytes | None:
    rows = cache._con.execute(_GET, (key,)).fetchall()
    value: bytes | None = cache.disk.fetch(*rows[0], False) if rows else None
    return value


def _read_many(cache: Any, keys: list[str]) -> dict[str, bytes]:
    found = {}
    for start in range(0, len(keys), _MOST_PARAMETERS):
        some = keys[start : start + _MOST_PARAMETERS]
        for key, *row in cache._con.execute(_GET_MANY.format(",".join("?" * len(some))), some).fetchall():
            found[key] = cache.disk.fetch(*row, False)
    return found


class DiskBackend:
    """Nothing is created until something is written."""

    def __init__(self, folder: Path) -> None:
        self.folder: Path | None = folder
        self.label = str(folder)
        self._root = folder
        self._claims = claims_on(folder / _CLAIMS)
        self._cache: Any = None
        self._identity: tuple[int, int] | None = None
        self._is_older = False
        self._users = 0
        self._pid = os.getpid()
        # SQLite makes waiting writers poll; threads of one process queue here instead.
        self._writing = threading.RLock()
        self._opening = threading.RLock()

    def get(self, key: str) -> bytes | None:
        try:
            cache = self._open(create=False)
            return None if cache is None else _read(cache, key)
        except _FAULTS as error:
            raise self._explain(error) from error

    def get_many(self, keys: Collection[str]) -> dict[str, bytes]:
        with self._explained():
            cache = self._open(create=False)
            return {} if cache is None else _read_many(cache, list(keys))

    def keys(self, prefix: str) -> Iterator[str]:
        with self._explained():
            cache = self._open(create=False)
            rows = [] if cache is None else cache._con.execute(_KEYS, (prefix, prefix + "\x7f")).fetchall()
            return iter([cache.disk.get(*row) for row in rows])

    def write(self, write: Write) -> dict[str, bytes]:
        with self._transaction() as cache:
            if self._is_older:
                self._mark_format()
            if any(_read(cache, key) != expected for key, expected in write.guards.items()):
                raise Overtaken
            taken = _read_many(cache, list(write.adds))
            rows = {key: value for key, value in write.adds.items() if key not in taken} | write.puts
            cache._con.executemany(_PUT, rows.items())
            cache._con.executemany(_DELETE, zip(write.deletes))
        return {key: value for key, value in taken.items() if value != write.adds[key]}

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._transaction():
            yield

    def compact(self) -> None:
        with self._explained(), self._writing:
            connection = sqlite3.connect(self._root / DBNAME, timeout=_BUSY_SECONDS, isolation_level=None)
            with contextlib.closing(connection):
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def claim(self, names: Collection[str]) -> list[str]:
        try:
            self._open(create=True)
            return self._claims.claim(names)
        except _FAULTS as error:
            raise self._explain(error) from error

    def release(self, names: Collection[str]) -> None:
        self._claims.release(names)

    def attach(self) -> None:
        self._follow_fork()
        with self._opening, self._explained():
            self._check_folder()
            if self._identity != self._file_identity():  # the folder was deleted or replaced
                self._cache = None
            self._users += 1

    def detach(self) -> None:
        with self._opening:
            self._users -= 1
            if self._users == 0 and self._cache is not None:
                self._cache.close()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[Any]:
        with self._explained():
            cache = self._open(create=True)
            with self._writing:
                try:
                    with cache.transact():
                        yield cache
                except (KeyboardInterrupt, *_FAULTS):
                    # Either can strike between diskcache's steps and leave its transaction open.
                    cache.close()
                    self._cache = None
                    raise

    def _follow_fork(self) -> None:
        if self._pid != os.getpid():
            self._pid, self._writing, self._opening = os.getpid(), threading.RLock(), threading.RLock()

    def _open(self, *, create: bool) -> Any:
        self._follow_fork()
        if (cache := self._cache) is not None:
            return cache
        with self._opening:
            if self._cache is None and (create or self._file_identity()):
                if not self._check_folder():
                    self._create_folder()
                self._cache = diskcache.Cache(
                    str(self._root),
                    timeout=_BUSY_SECONDS,
                    disk=BytesOnly,
                    eviction_policy="none",
                    cull_limit=0,
                    sqlite_secure_delete=1,
                    sqlite_auto_vacuum=0,
                    # Keys are hashes, so each batch touches most of the index: checkpoint seldom.
                    sqlite_wal_autocheckpoint=16_384,
                    sqlite_mmap_size=0,  # a mapped file that is cut short would crash the process
                )
                self._identity = self._file_identity()
            return self._cache

    def _file_identity(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self._root / DBNAME)
        except FileNotFoundError:
            return None
        return status.st_dev, status.st_ino

    def _check_folder(self) -> bool:
        """Whether the folder is a store already. Raises if it is anything that must not be written to."""
        # The marker is made first, so the database is looked for first: another process may be at work.
        has_database = (self._root / DBNAME).exists()
        try:
            marker = (self._root / _MARKER).read_text("ascii", "replace")
        except FileNotFoundError:
            if has_database:
                raise StoreError(
                    f"{self.label} holds a {DBNAME} but no {_MARKER} file, so it is not a lineage store. "
                    "Choose another folder."
                ) from None
            return False
        self._is_older = not check_format(marker.strip(), f"The store {self.label}")
        return True

    def _create_folder(self) -> None:
        self._root.mkdir(parents=True, exist_ok=True)
        ours = (_MARKER, DBNAME, _CLAIMS, ".gitignore")
        is_shared = any(not entry.name.startswith(ours) for entry in self._root.iterdir())
        with contextlib.suppress(FileExistsError), open(self._root / ".gitignore", "x") as ignore:
            ignore.write(f"{_MARKER}\n{DBNAME}*\n{_CLAIMS}\n" if is_shared else "*\n")
        self._mark_format()

    def _mark_format(self) -> None:
        draft = self._root / f"{_MARKER}.{os.getpid()}"
        draft.write_text(f"{FORMAT_VERSION}\n")
        draft.replace(self._root / _MARKER)
        self._is_older = False

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _FAULTS as error:
            raise self._explain(error) from error

    def _explain(self, error: BaseException) -> StoreError:
        # After a failed write SQLite has rolled back, and diskcache's own rollback hides the cause.
        while "rollback" in str(error) and error.__context__:
            error = error.__context__
        reason = str(getattr(error, "strerror", None) or error or "it stayed locked")
        return StoreError(
            f"The store {self.label} cannot be used: {reason}. {_advice(error, reason.lower())}"
        )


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
        return "Make the folder writable, or copy it to one that is."
    if isinstance(error, diskcache.Timeout) or "locked" in reason:
        return "Another process is holding it: wait for that one, or stop it."
    return "It may be damaged: restore the folder from a backup, or use a new one."
