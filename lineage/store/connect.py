"""From the `store=` argument to an open store."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path

from lineage.errors import StoreError
from lineage.store.disk import DiskBackend
from lineage.store.memory import MemoryBackend
from lineage.store.store import Store

Location = str | os.PathLike[str] | Store | None


def connect(location: Location) -> Store:
    """The store at `location`, attached. Call `backend.detach()` when done with it."""
    if isinstance(location, Store):
        location.backend.attach()
        return location
    folder = folder_of(location)
    if folder is None:
        return Store(MemoryBackend())
    store = _folder_store(folder)
    store.backend.attach()
    return store


def folder_of(location: Location) -> str | None:
    """`None` for a store that is not a folder."""
    if isinstance(location, Store):
        return str(location.backend.folder) if location.backend.folder else None
    if location is None:
        location = os.environ.get("LINEAGE_STORE") or ".lineage"
    if not isinstance(location, str | os.PathLike) or location == "" or "\0" in os.fspath(location):
        raise StoreError(f"store= takes a folder or ':memory:', not {location!r}.")
    text = os.fspath(location)
    if scheme := re.match(r"([\w+.-]{2,})://", text):
        raise StoreError(f"There is no store for {scheme[1]}:// addresses. Give a folder or ':memory:'.")
    return None if text == ":memory:" else os.path.realpath(os.path.expanduser(text))


@functools.lru_cache(maxsize=16)
def _folder_store(folder: str) -> Store:
    """Shared between the opens of one process, since setting a store up costs more than a small run."""
    return Store(DiskBackend(Path(folder)))
