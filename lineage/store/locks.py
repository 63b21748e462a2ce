"""Claims as one-byte locks on a file. They cost microseconds, and a dead holder's are freed at once."""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import sys
import threading
from collections.abc import Collection
from pathlib import Path
from zlib import crc32

WHOLE_FAMILY = "/*"
"""A name is `FAMILY/MEMBER`. While `FAMILY/*` is held, no other process can claim a member, so that claiming
members costs no lock each. That holds on POSIX only; elsewhere it is a name like any other."""
_FAMILY_BYTES, _FAMILIES = 1 << 32, 1 << 12
_Claim = tuple[int, object]
"""The byte, and who holds it."""

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int, offset: int, length: int, *, take: bool) -> None:
        os.lseek(descriptor, offset, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if take else msvcrt.LK_UNLCK, length)

    def _unlock(descriptor: int, freed: set[int], held: Collection[_Claim], *, all_else: bool) -> None:
        for offset in freed:
            with contextlib.suppress(PermissionError):  # it was not locked
                _lock(descriptor, offset, 1, take=False)

else:
    import fcntl

    def _lock(descriptor: int, offset: int, length: int, *, take: bool) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if take else fcntl.LOCK_UN, length, offset)

    def _unlock(descriptor: int, freed: set[int], held: Collection[_Claim], *, all_else: bool) -> None:
        """One call can unlock everything between two bytes that stay locked."""
        spans = [(offset, 1) for offset in freed]
        if all_else or 2 * len(freed) > len(held):
            fences = [-1, *sorted({offset for offset, _ in held} - freed), _FAMILIES * _FAMILY_BYTES]
            spans = [(low + 1, high - low - 1) for low, high in itertools.pairwise(fences) if high - low > 1]
        for offset, length in spans:
            _lock(descriptor, offset, length, take=False)


class FileClaims:
    """One per file and process: POSIX locks are the process's, and closing any descriptor drops all."""

    def __init__(self, path: Path) -> None:
        self._path = str(path)
        self._forget()

    def _forget(self) -> None:
        self._descriptor: int | None = None
        self._held: dict[str, _Claim] = {}
        self._whole: set[str] = set()
        """The families that are locked whole."""
        self._guard = threading.RLock()

    def claim(self, names: Collection[str], holder: object) -> list[str]:
        taken: list[str] = []
        try:
            with self._guard:
                if self._descriptor is None:
                    self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
                taken.extend(name for name in names if name not in self._held and self._take(name, holder))
                self._close_if_idle()
        except BaseException:
            self.release(taken, holder)
            raise
        return taken

    def _take(self, name: str, holder: object) -> bool:
        assert self._descriptor is not None
        family = name.partition("/")[0]
        offset = crc32(family.encode()) % _FAMILIES * _FAMILY_BYTES + crc32(name.encode())
        # Noted before it is locked and until it is unlocked, so that an interrupted step can be undone.
        self._held[name] = offset, holder
        if family in self._whole:
            return True
        try:
            if name.endswith(WHOLE_FAMILY) and sys.platform != "win32":
                _lock(self._descriptor, offset - offset % _FAMILY_BYTES, _FAMILY_BYTES, take=True)
                self._whole.add(family)
            else:
                _lock(self._descriptor, offset, 1, take=True)
        except OSError as error:
            del self._held[name]
            if error.errno in (errno.EACCES, errno.EAGAIN):
                return False
            raise
        return True

    def release(self, names: Collection[str], holder: object) -> None:
        with self._guard:
            held = self._held
            freed = {name: held[name][0] for name in names if name in held and held[name][1] is holder}
            if self._descriptor is not None:
                had_whole = bool(self._whole) or any(name.endswith(WHOLE_FAMILY) for name in freed)
                self._whole = set()
                _unlock(self._descriptor, set(freed.values()), held.values(), all_else=had_whole)
            for name in freed:
                del held[name]
            self._close_if_idle()

    def _close_if_idle(self) -> None:
        if not self._held and self._descriptor is not None:
            descriptor, self._descriptor = self._descriptor, None
            os.close(descriptor)


_by_path: dict[Path, FileClaims] = {}


def claims_on(path: Path) -> FileClaims:
    return _by_path.setdefault(path, FileClaims(path))


def _after_fork() -> None:
    """A child inherits none of its parent's locks."""
    for claims in _by_path.values():
        claims._forget()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
