"""Applying field edits to a value. All of one call's edits are in place before any validator sees them."""

from __future__ import annotations

import collections.abc as abc
import dataclasses
import enum
from typing import Any, Final

from lineage.data.classes import NotData, is_model, is_named_tuple
from lineage.data.encoding import field_names
from lineage.data.paths import Path, as_index
from lineage.data.sizes import refuse_oversized
from lineage.data.valuetype import Misfit, value_type
from lineage.errors import suggest


class _Marker(enum.Enum):
    DELETE = "DELETE"

    def __repr__(self) -> str:
        return "lineage.DELETE"


DELETE: Final = _Marker.DELETE
"""As the value of an edit: removes a key or an item, or resets a field or an input to its default."""


class _Opened:
    """An object or a collection, taken apart for editing."""

    def __init__(self, value: Any, path: Path) -> None:
        self.path = path
        self.cls: Any = type(value)
        self.is_object = is_model(self.cls) or is_named_tuple(self.cls) or dataclasses.is_dataclass(self.cls)
        self.is_sequence = not self.is_object and isinstance(value, list | tuple | abc.MutableSequence)
        self.parts: dict[Any, Any]
        if self.is_object:
            self.parts = {name: getattr(value, name) for name in field_names(self.cls)}
            self.parts.update(getattr(value, "__pydantic_extra__", None) or {})
            if encoded := _encoded_fields(self.cls):
                self.parts.update(value.model_dump(include=encoded, round_trip=True, by_alias=False))
        elif self.is_sequence:
            self.parts = dict(enumerate(value))
        elif value is None or isinstance(value, abc.Mapping):
            self.parts = dict(value or {})
        else:
            raise Misfit(f"is a {self.cls.__name__}, which has no fields to edit.", path)
        # Indexes mean the list as it was, whatever the same call deletes from it.
        self.length = len(self.parts)

    def locate(self, key: Any) -> Any:
        if not self.is_sequence:
            return key
        index = as_index(key)
        if index is None or not -self.length <= index < self.length:
            raise Misfit(f"has {self.length} items, so there is no item {key!r}.", self.path)
        return index % self.length

    def close(self) -> Any:
        parts = {key: _close(part) for key, part in self.parts.items()}
        if self.is_sequence:
            items = [parts[index] for index in sorted(parts)]
            return tuple(items) if self.cls is tuple else items
        if not self.is_object:
            return parts
        try:
            refuse_oversized(parts, by_item=True)
            is_root = getattr(self.cls, "__pydantic_root_model__", False)
            return value_type(self.cls).validate(parts.get("root") if is_root else parts)
        except NotData as error:
            raise Misfit(f"cannot be stored: {error}.", self.path) from None
        except Misfit as misfit:
            raise Misfit(str(misfit), (*self.path, *misfit.path)) from None


def _encoded_fields(cls: Any) -> set[str]:
    """Fields such as `Base64Str` and `Json`, whose validation decodes, so must get the encoded form again."""
    if not is_model(cls) or cls.__pydantic_root_model__:
        return set()
    from pydantic import EncodedBytes, EncodedStr, Json

    markers: Any = (EncodedBytes, EncodedStr, Json)
    fields = cls.model_fields.items()
    return {name for name, field in fields if any(isinstance(note, markers) for note in field.metadata)}


def _close(value: Any) -> Any:
    return value.close() if isinstance(value, _Opened) else value


def apply_edits(value: Any, edits: list[tuple[Path, Any]]) -> Any:
    """`value` with each path set or deleted. Neither it nor the new parts are changed. Raises `Misfit`."""
    root = _Opened(value, ())
    for path, new in edits:
        holder = root
        for step in path[:-1]:
            key = holder.locate(step)
            if not isinstance(holder.parts.get(key), _Opened):
                holder.parts[key] = _Opened(holder.parts.get(key), (*holder.path, key))
            holder = holder.parts[key]
        key = holder.locate(path[-1])
        if new is not DELETE:
            holder.parts[key] = new
        elif key in holder.parts:
            del holder.parts[key]
        else:
            raise Misfit(f"has no key {key!r} to delete.{suggest(key, holder.parts)}", holder.path)
    return root.close()
