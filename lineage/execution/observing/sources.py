"""What a node can read outside its code, each as a digest of how it stands now."""

from __future__ import annotations

import hashlib
import os
import re
import stat
import time
from collections.abc import Callable
from pathlib import Path

from lineage.base.hashing import tagged_hash
from lineage.codehash.credentials import is_credential, without_password

ABSENT = "absent"
# A second write within one tick of the file system's clock leaves the same times.
_TICK, _COARSE_TICK = 0.02, 2.0
_MOST_REMEMBERED = 500_000
_NOT_LISTED = ("__pycache__", ".lineage")
# They differ from one shell or window to the next, and decide nothing but how output looks.
INCIDENTAL = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|(COLOR)?TERM.*|(NO|FORCE)_COLOR|PYTEST_.*|PYTHON[A-Z]*|SSH_.*|TMUX.*"
)

_digests: dict[str, tuple[str, str]] = {}
"""By absolute path, the stamp that a file had when it was read, and its digest."""
set_by_nodes: dict[str, tuple[str | None, str | None]] = {}
"""The variables that a node has set: what each was before, and what it was set to."""


def stamp_of(path: str, digest: str) -> str | None:
    """A file's size and times, if they are known to go with that digest."""
    stamp, known = _digests.get(os.path.abspath(path), (None, None))
    return stamp if known == digest else None


def remember(path: str, stamp: str, digest: str) -> None:
    _digests.setdefault(os.path.abspath(path), (stamp, digest))


def file_digest(path: str) -> str:
    """Reads the file only if its size or times have moved."""
    try:
        status = os.stat(path := os.path.abspath(path))
        if not stat.S_ISREG(status.st_mode):
            return kind_of(path)
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        if (known := _digests.get(path)) and known[0] == stamp:
            return known[1]
        age, is_coarse = time.time() - status.st_ctime, status.st_ctime_ns % 1_000_000_000 == 0
        if 0 <= age < _TICK:
            time.sleep(_TICK - age)
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except (OSError, ValueError):
        return "unreadable" if kind_of(path) == "file" else ABSENT
    if len(_digests) >= _MOST_REMEMBERED:
        _digests.clear()
    _digests[path] = "" if is_coarse and age < _COARSE_TICK else stamp, digest
    return digest


def kind_of(path: str) -> str:
    return "file" if os.path.isfile(path) else "folder" if os.path.exists(path) else ABSENT


def listing_digest(path: str) -> str:
    try:
        return _short(*sorted(name for name in os.listdir(path) if name not in _NOT_LISTED))
    except (OSError, ValueError):
        return ABSENT


def database_digest(path: str) -> str:
    """SQLite keeps recent writes in a file beside the database."""
    log = f"{path}-wal"
    return _short(file_digest(path), file_digest(log) if os.path.isfile(log) and os.path.getsize(log) else "")


def value_digest(name: str, value: str | None) -> str:
    """Of a credential, only whether it is there. No value is ever stored."""
    if value is None:
        return ABSENT
    return "set" if is_credential(name, value) else _short(name, without_password(value))


def variable_digest(name: str) -> str:
    """As a new process would find it, in which no node has called `load_dotenv` yet."""
    now = os.environ.get(name)
    before, after = set_by_nodes.get(name, (now, now))
    return value_digest(name, before if now == after else now)


def variables_digest(pattern: str) -> str:
    """Of all variables whose names match, in any case."""
    return _matching(pattern, list(os.environ.items()))


def dotenv_digest(path_and_pattern: str) -> str:
    """Of the lines of a `.env` file that set a matching variable, or that set none."""
    path, _, pattern = path_and_pattern.rpartition("\n")
    try:
        lines = Path(path).read_bytes().decode("utf-8-sig", "replace").splitlines()
    except OSError:
        return ABSENT
    lines = [line for line in map(str.strip, lines) if line and not line.startswith("#")]
    settings = [re.fullmatch(r"(?:export\s+)?([\w.]+)\s*=\s*(.*)", line) for line in lines]
    others = [line for line, setting in zip(lines, settings, strict=True) if not setting]
    # A value that names another variable, or goes on over several lines, may depend on any line.
    pattern = ".*" if others or any("${" in line for line in lines) else pattern
    return _short(_matching(pattern, [(each[1], each[2]) for each in settings if each]), *others)


def _matching(pattern: str, variables: list[tuple[str, str]]) -> str:
    wanted = re.compile(pattern, re.IGNORECASE)
    kept = {
        name: value for name, value in variables if wanted.fullmatch(name) and not INCIDENTAL.fullmatch(name)
    }
    return _short(*(name + value_digest(name, kept[name]) for name in sorted(kept)))


def _short(*parts: str) -> str:
    return tagged_hash("observed", *parts)[:32]


DIGESTS: dict[str, Callable[[str], str]] = {
    "file": file_digest,
    "path": kind_of,
    "folder": listing_digest,
    "database": database_digest,
    "dotenv": dotenv_digest,
    "module": lambda file_and_name: file_digest(file_and_name.rpartition("\n")[0]),
    "variable": variable_digest,
    "variables": variables_digest,
}
PATHS = ("file", "path", "folder", "database", "dotenv", "module")
"""The kinds whose names start with a path. A relative one is taken from the working folder."""
