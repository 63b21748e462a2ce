"""Which files of a folder a pattern names. `Path.glob` answers differently by Python and by system."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import translate
from pathlib import Path

from lineage.errors import InputError


def files_in(folder: Path, pattern: str) -> list[str]:
    """Relative paths, sorted, without hidden ones. Case is ignored, and `**` is any depth."""
    try:
        return sorted({file for each in _choices(pattern) for file in _matches(str(folder), _parts(each))})
    except OSError as error:  # left out, its files would pass for deleted
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None


def _choices(pattern: str) -> Iterator[str]:
    """`*.{md,pdf}` is two patterns. It stands for itself too, since a name may have braces."""
    yield pattern
    if braces := re.search(r"\{([^{}]*,[^{}]*)\}", pattern):
        for choice in braces[1].split(","):
            yield from _choices(pattern[: braces.start()] + choice + pattern[braces.end() :])


def _parts(pattern: str) -> tuple[str, ...]:
    parts = Path(pattern.lower()).parts
    return (*parts, "*") if parts[-1:] == ("**",) else parts


def _matches(root: str, parts: tuple[str, ...]) -> Iterator[str]:
    unvisited = [("", parts)] if parts else []
    while unvisited:
        folder, parts = unvisited.pop()
        part, rest = parts[0], parts[1:]
        if part == "**":
            unvisited.append((folder, rest))
        matches = re.compile(translate(part)).match
        with os.scandir(os.path.join(root, folder)) as entries:
            named = [entry for entry in entries if entry.name[0] != "." and matches(entry.name.lower())]
        for entry in named:
            if not rest:
                if entry.is_file():
                    yield folder + entry.name
            elif entry.is_dir() and not (part == "**" and entry.is_symlink()):  # a link may lead in a circle
                unvisited.append((f"{folder}{entry.name}/", parts if part == "**" else rest))
