"""From the `store=` argument to an open store."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path

from lineage.base.extras import imported
from lineage.errors import StoreError
from lineage.store.disk import DiskBackend
from lineage.store.memory import MemoryBackend
from lineage.store.store import Store

Location = str | os.PathLike[str] | Store | None
_POSTGRES = re.compile(r"postgres(?:ql)?(?:\+\w+)?://")
_ADDRESS = re.compile(
    r"^[\w+.-]{2,}://|\bpostgres(?:ql)?:|\b(?:password|dbname)=|^(?:\w+:?//?)?[^/\\:]*:[^/\\]+@",
    re.IGNORECASE,
)
_CHOICES = "Give a folder, ':memory:' or postgresql://USER:PASSWORD@HOST/DATABASE."


def connect(location: Location) -> Store:
    """The store at `location`, attached. Call `backend.detach()` when done with it."""
    store = location if isinstance(location, Store) else _store_at(_checked(location))
    store.backend.attach()
    return store


def folder_of(location: Location) -> str | None:
    """`None` for a store that is not a folder."""
    if isinstance(location, Store):
        return str(location.backend.folder) if location.backend.folder else None
    return _folder(_checked(location))


def is_address(text: str) -> bool:
    """Whether it is a server's address, even a mistyped one. It may hold a password, so never quote it."""
    return bool(_ADDRESS.search(text))


def _store_at(text: str) -> Store:
    if folder := _folder(text):
        return _folder_store(folder)
    return Store(MemoryBackend()) if text == ":memory:" else _server_store(text)


def _folder(text: str) -> str | None:
    return None if text == ":memory:" or _POSTGRES.match(text) else os.path.realpath(os.path.expanduser(text))


def _checked(location: object) -> str:
    """No message quotes the location, which may hold a password."""
    if location is None:
        location = os.environ.get("LINEAGE_STORE") or ".lineage"
    text = os.fspath(location) if isinstance(location, str | os.PathLike) else None
    if not isinstance(text, str) or not text or "\0" in text:
        given = (
            "an empty or invalid name"
            if isinstance(text, str)
            else f"a value of type {type(location).__name__}"
        )
        raise StoreError(f"store= cannot take {given}. {_CHOICES}")
    if _POSTGRES.match(text.strip()):
        return text.strip()
    if scheme := re.match(r"([\w+.-]{2,})://", text):
        raise StoreError(f"There is no store for {scheme[1]}:// addresses. {_CHOICES}")
    if is_address(text):
        raise StoreError(
            f"store= looks like a mistyped database address, so no folder is made of it. {_CHOICES}"
        )
    return text


@functools.lru_cache(maxsize=16)
def _server_store(url: str) -> Store:
    imported("psycopg", "postgres", "A PostgreSQL store")
    from lineage.store.postgres.backend import PostgresBackend

    return Store(PostgresBackend(url))


@functools.lru_cache(maxsize=16)
def _folder_store(folder: str) -> Store:
    """Shared between the opens of one process, since setting a store up costs more than a small run."""
    return Store(DiskBackend(Path(folder)))
