"""The files of an embedded store: how they are made, and whether they are whole."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from lineage.base.storefiles import CLAIMS, DATABASE, MARKER
from lineage.errors import StoreError
from lineage.store.format import FORMAT_VERSION, check_format

_UNDER_WAY = f"{MARKER}.new"
_BUSY_SECONDS = 120
_PRAGMAS = {
    "synchronous": 1,
    "cache_size": 8192,
    "secure_delete": 1,
    "wal_autocheckpoint": 16_384,  # keys are hashes, so each batch touches most of the index
    "mmap_size": 0,  # a mapped file that is cut short would crash the process
}


class Folder:
    """The marker is made last, so a folder that has it once had a whole database."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._database, self._marker = root / DATABASE, root / MARKER
        self.is_older = False

    def identity(self) -> tuple[int, int] | None:
        """Of the database, unless that is missing or empty."""
        try:
            status = os.stat(self._database)
        except FileNotFoundError:
            return None
        return (status.st_dev, status.st_ino) if status.st_size else None

    def is_store(self) -> bool:
        """Raises if it is anything that must not be written to."""
        if (marker := self._format()) is None:
            # In this order, since another process may be making the store.
            is_foreign = self._database.exists() and not (self._root / _UNDER_WAY).exists()
            if (marker := self._format()) is None and is_foreign:
                raise StoreError(
                    f"{self._root} holds a {DATABASE} but no {MARKER} file, so it is not a lineage store. "
                    "Choose another folder."
                )
        if marker is None:
            return False
        self.is_older = not check_format(marker.strip(), f"The store {self._root}")
        if self.identity() is None:
            raise StoreError(
                f"The store {self._root} is damaged: its {DATABASE} is missing or empty. Restore the folder "
                f"from a backup. To start afresh, and apply every effect again, remove {MARKER} and "
                f"{DATABASE}* from it."
            )
        return True

    def _format(self) -> str | None:
        try:
            with open(self._marker, "rb", buffering=0) as marker:
                return marker.read().decode("ascii", "replace")
        except FileNotFoundError:
            return None

    def is_writable(self) -> bool:
        as_now = os.access in os.supports_effective_ids
        return all(os.access(path, os.W_OK, effective_ids=as_now) for path in (self._root, self._database))

    def create(self) -> None:
        self._root.mkdir(parents=True, exist_ok=True)
        ours = (MARKER, DATABASE, CLAIMS, ".gitignore")
        is_shared = any(not entry.name.startswith(ours) for entry in self._root.iterdir())
        if not (ignore := self._root / ".gitignore").exists():
            ignore.write_text(f"{MARKER}\n{DATABASE}*\n{CLAIMS}\n" if is_shared else "*\n")
        (self._root / _UNDER_WAY).touch()
        _lay_out(self._root)
        self.mark_format()
        (self._root / _UNDER_WAY).unlink(missing_ok=True)

    def mark_format(self) -> None:
        draft = self._root / f"{MARKER}.{os.getpid()}"
        draft.write_text(f"{FORMAT_VERSION}\n")
        draft.replace(self._root / MARKER)
        self.is_older = False

    def connect(self) -> sqlite3.Connection:
        database = self._connect("mode=rw")
        database.executescript("".join(f"PRAGMA {name} = {value};" for name, value in _PRAGMAS.items()))
        return database

    def connect_to_read(self) -> sqlite3.Connection:
        """Makes no file. Good for one read only, as it may not notice what the folder's owner writes."""
        if not (self._root / f"{DATABASE}-wal").exists():
            return self._connect("immutable=1")
        if (self._root / f"{DATABASE}-shm").exists():
            return self._connect("mode=ro")
        # A log without its index, as in a backup: SQLite builds one in memory if it shares with nobody.
        database = self._connect(f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none")
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        return database

    def _connect(self, options: str) -> sqlite3.Connection:
        address = f"{self._database.absolute().as_uri()}?{options}"
        return sqlite3.connect(
            address, timeout=_BUSY_SECONDS, isolation_level=None, uri=True, check_same_thread=False
        )


def _lay_out(root: Path) -> None:
    """Make diskcache's tables, or finish making them."""
    import diskcache

    class Literal(diskcache.Cache):  # type: ignore[misc]
        # diskcache would expand any $NAME in the path that it is given.
        _directory = property(lambda _: str(root), lambda *_: None)

    settings = {f"sqlite_{name}": value for name, value in (_PRAGMAS | {"auto_vacuum": 0}).items()}
    Literal(os.sep, _BUSY_SECONDS, eviction_policy="none", cull_limit=0, **settings).close()
    # A store never expires or evicts, and the counts and the index for that would slow every write.
    with closing(sqlite3.connect(root / DATABASE, timeout=_BUSY_SECONDS, isolation_level=None)) as database:
        for name in ("count_insert", "count_delete", "size_insert", "size_update", "size_delete"):
            database.execute(f"DROP TRIGGER IF EXISTS Settings_{name}")
        database.execute("DROP INDEX IF EXISTS Cache_expire_time")
