"""The cheap check that nothing a hash was made from has been rebound or mutated."""

import dataclasses
from collections.abc import Callable, Collection
from itertools import chain, repeat
from operator import is_
from typing import Any

from lineage.data.classes import is_model
from lineage.data.scalars import SCALAR_TYPES

MISSING: Any = object()


class Watch:
    """Bindings and the objects they held, in columns, so that the check runs in C and by identity."""

    def __init__(self) -> None:
        self._seen: set[object] = set()
        self._dicts: list[dict[Any, Any]] = []
        self._keys: list[Any] = []
        self._entries: list[Any] = []
        self._owners: list[Any] = []
        self._names: list[str] = []
        self._attributes: list[Any] = []
        self._collections: list[Collection[Any]] = []
        self._sizes: list[int] = []
        self._items: list[Any] = []
        self._probes: list[tuple[Callable[[], object], object]] = []
        self._class_dicts: list[Any] = []
        self._class_keys: list[str] = []
        self._class_entries: list[Any] = []

    def _is_new(self, key: object) -> bool:
        known = len(self._seen)
        self._seen.add(key)
        return len(self._seen) > known

    def entry(self, table: dict[Any, Any], key: Any, value: Any) -> None:
        if self._is_new((id(table), key)):
            self._dicts.append(table)
            self._keys.append(key)
            self._entries.append(value)

    def attribute(self, owner: Any, name: str, value: Any) -> None:
        if self._is_new((id(owner), ".", name)):
            self.own_attribute(owner, name, value)

    def own_attribute(self, owner: Any, name: str, value: Any) -> None:
        """As `attribute`, for a caller that knows that nothing else watches it."""
        self._owners.append(owner)
        self._names.append(name)
        self._attributes.append(value)

    def class_entry(self, cls: type, name: str, value: Any) -> None:
        if self._is_new((id(cls), name)):
            self._class_dicts.append(vars(cls))
            self._class_keys.append(name)
            self._class_entries.append(value)

    def items(self, owner: object, role: str, live: Collection[Any], items: list[Any]) -> None:
        """`live` is a collection, or a view of one, that should keep yielding these very `items`."""
        if self._is_new((id(owner), "*", role)):
            self._collections.append(live)
            self._sizes.append(len(items))
            self._items += items

    def probe(self, key: object, look: Callable[[], object], seen: object) -> None:
        """The slow kind: `look()` should stay equal to `seen`."""
        if self._is_new(key):
            self._probes.append((look, seen))

    def changed(self) -> bool:
        absent = repeat(MISSING)
        class_get = type(vars(type)).get  # type: ignore[attr-defined,unused-ignore]
        try:
            return not (
                all(map(is_, map(dict.get, self._dicts, self._keys, absent), self._entries))
                and all(map(is_, map(getattr, self._owners, self._names, absent), self._attributes))
                and all(
                    map(is_, map(class_get, self._class_dicts, self._class_keys, absent), self._class_entries)
                )
                and list(map(len, self._collections)) == self._sizes
                and all(map(is_, chain.from_iterable(self._collections), self._items))
                and all(look() == seen for look, seen in self._probes)
            )
        except Exception:  # an emptied cell, a table resized under us, a failing fingerprint: all changes
            return True


def watch_of_data(value: object) -> Watch | None:
    """Over all that can be changed in place. `None` if it holds anything but plain data and records."""
    watch, parts, seen = Watch(), [value], set()
    for part in parts:
        kind = type(part)
        if (kind in SCALAR_TYPES and kind is not bytearray) or id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, tuple | frozenset):
            parts += part
        elif isinstance(part, list | set | dict) and kind in (list, set, dict):
            for role, live in enumerate((part, part.values()) if isinstance(part, dict) else (part,)):
                watch.items(part, str(role), live, items := list(live))
                parts += items
        elif (dataclasses.is_dataclass(kind) or is_model(kind)) and hasattr(part, "__dict__"):
            parts.append(vars(part))
        else:
            return None
    return watch
