"""Naming a source, or a field of one."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from lineage.data.paths import NoSuchField, Path
from lineage.errors import suggest


@dataclass(frozen=True)
class Address:
    """An address whose type the declarer knows better than the source's annotation does."""

    path: tuple[Any, ...]
    type: Any = None


AddressLike = str | tuple[Any, ...] | Address


def split_address(address: object, names: Collection[str], what: str) -> tuple[str, Path, bool]:
    """The source, the path inside it, and whether that path was split from a dotted string."""
    if isinstance(address, Address):
        address = address.path
    if isinstance(address, tuple) and address and isinstance(address[0], str):
        if address[0] in names:
            return address[0], address[1:], False
        unknown = address[0]
    elif isinstance(address, str):
        if address in names:
            return address, (), False
        pieces = address.split(".")
        for length in range(len(pieces) - 1, 0, -1):
            if (name := ".".join(pieces[:length])) in names:
                return name, tuple(pieces[length:]), True
        unknown = pieces[0]
    else:
        raise NoSuchField(f"{address!r} is not an address: use 'name', 'name.field' or a tuple of keys.")
    raise NoSuchField(f"There is no {what} named {unknown!r}.{suggest(unknown, names)}")
