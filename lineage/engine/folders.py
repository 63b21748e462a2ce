"""Which files of a folder a pattern names. `Path.glob` answers differently by Python and by system."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from lineage.errors import InputError


def files_in(folder: Path, pattern: str) -> list[str]:
    """Relative paths, sorted, without hidden ones. Case is ignored, and `**` is any depth."""
    parts = Path(pattern.lower()).parts
    if parts[-1:] == ("**",):
        parts += ("*",)
    try:
        return sorted({file.relative_to(folder).as_posix() for file in _matches(folder, parts)})
    except OSError as error:  # left out, its files would pass for deleted
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None


def _matches(folder: Path, parts: tuple[str, ...]) -> Iterator[Path]:
    unvisited = [(folder, parts)] if parts else []
    while unvisited:
        folder, parts = unvisited.pop()
        part, rest = parts[0], parts[1:]
        if part == "**":
            unvisited.append((folder, rest))
        for entry in folder.iterdir():
            if entry.name.startswith(".") or not fnmatchcase(entry.name.lower(), part):
                continue
            if not rest:
                if entry.is_file():
                    yield entry
            elif entry.is_dir() and not (part == "**" and entry.is_symlink()):  # a link may lead in a circle
                unvisited.append((entry, parts if part == "**" else rest))
