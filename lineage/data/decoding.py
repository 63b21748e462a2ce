"""From a tree back to a value. No validator runs, and no class is imported."""

from __future__ import annotations

import collections
import enum
import functools
import re
from collections.abc import Callable
from typing import Any

from lineage.data import codecs
from lineage.data.classes import Classes, is_model, is_named_tuple
from lineage.data.encoding import DEFAULT_FACTORIES, MAPPING_TAGS, Tree, field_names
from lineage.data.scalars import READERS


class Outdated(Exception):
    """The tree was written from a class that is gone, or whose fields have changed."""


_COLLECTIONS: dict[str, Callable[[Any], Any]] = {"$tuple": tuple, "$set": set, "$frozenset": frozenset}
_BRANCHES = frozenset({list, dict})
_MAPPINGS = {tag: kind for kind, tag in MAPPING_TAGS.items()}


def plain(tree: Tree) -> Any:
    """The value without the user's classes: objects become dicts, and enums their values."""
    return decode(tree, None)


def is_true(tree: Tree) -> bool:
    """As `bool` has it, except that an array or a table is true if it has a row."""
    value = plain(tree)
    return bool(value.shape[0] if getattr(value, "shape", ()) else value)


def decode(tree: Tree, classes: Classes | None) -> Any:
    kind = type(tree)
    if kind is list:
        return [decode(item, classes) for item in tree] if tree else []
    if kind is not dict:
        return tree
    if len(tree) != 1 or (tag := next(iter(tree)))[:1] != "$":
        return _decode_values(tree, classes) if tree else {}
    payload = tree[tag]
    if tag == "$object" and classes is not None:
        return _decode_object(payload, classes)
    if tag in READERS:
        return READERS[tag](payload)
    if tag in _COLLECTIONS:
        items = decode(payload, classes)
        try:
            return _COLLECTIONS[tag](items)
        except TypeError:  # as plain data, a set's frozen models are dicts
            return items
    if tag in _MAPPINGS:
        return _MAPPINGS[tag](_decode_pairs(payload, classes))
    if tag == "$defaultdict":
        return collections.defaultdict(DEFAULT_FACTORIES.get(payload[1]), _decode_pairs(payload[0], classes))
    if tag == "$deque":
        return collections.deque(decode(payload[0], classes), payload[1])
    if tag == "$pattern":
        return re.compile(decode(payload[0], None), payload[1])
    if tag in codecs.CODECS:
        return codecs.read(tag, payload, lambda part: decode(part, classes))
    return _plain_instance(tag, payload) if classes is None else _decode_instance(tag, payload, classes)


def _decode_values(trees: dict[str, Tree], classes: Classes | None) -> dict[str, Any]:
    values = trees.copy()
    for key, item in trees.items():
        if type(item) in _BRANCHES:
            values[key] = decode(item, classes)
    return values


def _decode_pairs(rows: list[list[Tree]], classes: Classes | None) -> dict[Any, Any]:
    pairs = [(decode(key, classes), decode(item, classes)) for key, item in rows]
    try:
        return dict(pairs)
    except TypeError:  # as plain data, keys that were frozen models are dicts
        return {str(key): item for key, item in pairs}


def _plain_instance(tag: str, payload: list[Any]) -> Any:
    if tag != "$object":
        return plain(payload[1])
    fields = {**payload[1], **(payload[2] if len(payload) > 2 else {})}
    if list(fields) == ["root"]:
        return plain(fields["root"])
    return {name: plain(item) for name, item in fields.items()}


def _decode_instance(tag: str, payload: list[Any], classes: Classes) -> Any:
    cls: Any = classes.named(payload[0])
    if cls is None:
        raise Outdated(payload[0])
    try:
        if tag == "$enum" and issubclass(cls, enum.Enum):
            return cls(decode(payload[1], classes))
        return classes.adapters[cls].validate_python(plain(payload[1]))
    except (KeyError, ValueError):
        raise Outdated(payload[0]) from None


@functools.lru_cache(maxsize=1024)
def _layout(cls: Any) -> tuple[list[str] | None, bool, bool]:
    """Its fields, if it can have any, and whether it is a model or a named tuple."""
    names = None if issubclass(cls, enum.Enum | dict) else field_names(cls)
    return names, is_model(cls), is_named_tuple(cls)


def _decode_object(payload: list[Any], classes: Classes) -> Any:
    cls: Any = classes.named(payload[0])
    if cls is None or cls in classes.adapters:
        raise Outdated(payload[0])
    names, is_a_model, is_a_tuple = _layout(cls)
    if names != list(payload[1]):
        raise Outdated(payload[0])
    fields = _decode_values(payload[1], classes)
    extra = _decode_values(payload[2], classes) if len(payload) > 2 else {}
    attributes = _decode_values(payload[3], classes) if len(payload) > 3 else {}
    if is_a_tuple:
        return tuple.__new__(cls, fields.values())
    instance = cls.__new__(cls)
    if is_a_model:
        _fill_model(instance, fields, extra, attributes)
    else:
        for name, item in {**fields, **attributes}.items():
            object.__setattr__(instance, name, item)
    return instance


def _fill_model(model: Any, fields: dict[str, Any], extra: dict[str, Any], private: dict[str, Any]) -> None:
    cls = type(model)
    assign = object.__setattr__
    assign(model, "__dict__", fields)
    assign(model, "__pydantic_fields_set__", {*fields, *extra})
    if not cls.__pydantic_root_model__:
        assign(model, "__pydantic_extra__", extra if cls.model_config.get("extra") == "allow" else None)
        assign(model, "__pydantic_private__", None)
    if not cls.__private_attributes__:
        return
    if private.keys() >= cls.__private_attributes__.keys():
        assign(model, "__pydantic_private__", private)
        return
    # A private attribute that is not data is made the way the class makes it, on a copy of the fields.
    assign(model, "__dict__", dict(fields))
    model.model_post_init(None)
    assign(model, "__dict__", fields)
    model.__pydantic_private__.update(private)
