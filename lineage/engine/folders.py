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
    parts = Path(pattern.lower()).parts
    if parts[-1:] == ("**",):
        parts += ("*",)
    try:
        return sorted(set(_matches(str(folder), parts)))
    except OSError as error:  # left out, its files would pass for deleted
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None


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
