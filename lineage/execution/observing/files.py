"""Files and folders as digests of how they stand now, with every store left out."""

from __future__ import annotations

import hashlib
import os
import stat
import sys
import threading
import time
from io import FileIO

from lineage.base.hashing import tagged_hash
from lineage.base.storefiles import CLAIMS, DATABASE, MARKER

ABSENT = "absent"
# A second write within one tick of the file system's clock leaves the same times.
_TICK, _COARSE_TICK = 0.02, 2.0
_MOST_REMEMBERED, _MOST_KEPT_OPEN = 500_000, 64
_STORE_FILES = (DATABASE, CLAIMS, MARKER, ".gitignore")

_digests: dict[str, tuple[str, str]] = {}
"""By absolute path, the stamp that a file had when it was read, and its digest."""
_databases: dict[tuple[int, int], tuple[FileIO, threading.Lock]] = {}
"""Kept open, since closing any handle on a file gives up the locks that SQLite holds on it."""
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_databases.clear)


def stamp_of(path: str, digest: str) -> str | None:
    """A file's size and times, if they are known to go with that digest."""
    stamp, known = _digests.get(os.path.abspath(path), (None, None))
    return stamp if known == digest else None


def remember(path: str, stamp: str, digest: str) -> None:
    _digests.setdefault(os.path.abspath(path), (stamp, digest))


def stamp_from(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def has_settled(status: os.stat_result) -> bool:
    """Call it before reading. Whether any later write is sure to move the file's times."""
    age, is_coarse = time.time() - status.st_ctime, status.st_ctime_ns % 1_000_000_000 == 0
    if 0 <= age < _TICK:
        time.sleep(_TICK - age)
    return not (is_coarse and age < _COARSE_TICK)


def file_digest(path: str) -> str:
    """Reads the file only if its size or times have moved."""
    try:
        status = os.stat(path := os.path.abspath(path))
        if not stat.S_ISREG(status.st_mode):
            return kind_of(path)
        stamp = stamp_from(status)
        if (known := _digests.get(path)) and known[0] == stamp:
            return known[1]
        stamp = stamp if has_settled(status) else ""
        digest = _content_digest(path, (status.st_dev, status.st_ino))
    except (OSError, ValueError):
        return "unreadable" if kind_of(path) == "file" else ABSENT
    if len(_digests) >= _MOST_REMEMBERED:
        _digests.clear()
    _digests[path] = stamp, digest
    return digest


def _content_digest(path: str, identity: tuple[int, int]) -> str:
    file, turn = kept = _databases.get(identity) or (FileIO(path), threading.Lock())
    with turn:
        try:
            if os.name == "posix" and os.pread(file.fileno(), 16, 0) == b"SQLite format 3\0":
                _databases.setdefault(identity, kept)
            file.seek(0)
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
        finally:
            if _databases.get(identity) is not kept:
                file.close()
            elif len(_databases) > _MOST_KEPT_OPEN:
                _databases.pop(next(iter(_databases)))[0].close()


def kind_of(path: str) -> str:
    return "file" if os.path.isfile(path) else "folder" if os.path.exists(path) else ABSENT


def link_digest(path: str) -> str:
    try:
        return short(os.readlink(path))
    except (OSError, ValueError):
        return ABSENT


def listing_digest(path: str) -> str:
    try:
        with os.scandir(path) as found:
            entries = {entry.name: entry.is_dir() for entry in found if entry.name != "__pycache__"}
    except (OSError, ValueError):
        return ABSENT
    names = [
        f"{name}/" if is_folder else name
        for name, is_folder in entries.items()
        if not ((is_folder or name.startswith(_STORE_FILES)) and is_stores(os.path.join(path, name)))
    ]
    # A store's folder is as good as not there.
    return ABSENT if MARKER in entries and not names else short(*sorted(names))


def is_stores(path: str) -> bool:
    """Whether it is one of a store's files, or a folder with nothing else. A store may have any name."""
    folder, name = os.path.split(path)
    if name.startswith(_STORE_FILES) and os.path.exists(os.path.join(folder, MARKER)):
        return True
    try:
        is_store = os.path.exists(os.path.join(path, MARKER))
        return is_store and all(each.startswith(_STORE_FILES) for each in os.listdir(path))
    except OSError:
        return False


def database_digest(path: str) -> str:
    """SQLite keeps recent writes in a file beside the database."""
    log, digest = f"{path}-wal", file_digest(path)
    return short(digest, file_digest(log)) if os.path.isfile(log) and os.path.getsize(log) else digest


def short(*parts: str) -> str:
    return tagged_hash("observed", *(part.encode("utf-8", "backslashreplace").decode() for part in parts))[
        :32
    ]
