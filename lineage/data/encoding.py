"""Canonical bytes: JSON in which each value that JSON has no exact form for is `{"$tag": payload}`.

A *tree* is that JSON, parsed. Trees are shared and never changed; every decoding makes a fresh value.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import enum
import json
import math
import re
from typing import Any

from lineage.base.limits import ARTIFACT_LIMIT, MAX_ARTIFACT_BYTES, MAX_NESTING
from lineage.data import codecs
from lineage.data.classes import Classes, NotData, is_model, is_named_tuple
from lineage.data.scalars import WRITERS
from lineage.errors import DefinitionError

Tree = Any

# Python refuses to print much longer integers in decimal.
_LARGEST_JSON_INT = 10**600
_PLAIN = frozenset({str, bool, type(None)})
MAPPING_TAGS: dict[type, str] = {
    dict: "$dict",
    collections.OrderedDict: "$ordereddict",
    collections.Counter: "$counter",
}
DEFAULT_FACTORIES = {kind.__name__: kind for kind in (list, dict, set, int, float, str, bool, tuple)}

# What `json.dumps` sets up anew for each call, at more than the cost of writing a small value.
_chunks = json.encoder.c_make_encoder(  # type: ignore[attr-defined]
    None, json.JSONEncoder().default, json.encoder.encode_basestring, None, ":", ",", False, False, True
)


def to_json(tree: Tree) -> bytes:
    return "".join(_chunks(tree, 0)).encode("utf-8", "surrogatepass")


def to_bytes(tree: Tree, *, by_item: bool = False) -> bytes:
    """An artifact's canonical bytes. For what is fanned out over, the limit holds `by_item`."""
    data = to_json(tree)
    if len(data) > MAX_ARTIFACT_BYTES and by_item and type(tree) in (list, dict):
        for item in tree if type(tree) is list else tree.values():
            to_bytes(item, by_item=tag_of(tree) is not None)
    elif len(data) > MAX_ARTIFACT_BYTES:
        raise NotData(f"it takes {len(data):,} bytes, past the limit of {ARTIFACT_LIMIT} for an artifact")
    return data


def tag_of(tree: Tree) -> str | None:
    if type(tree) is dict and len(tree) == 1:
        key: str = next(iter(tree))
        if key.startswith("$"):
            return key
    return None


def mapping_tree(pairs: list[tuple[Tree, Tree]]) -> Tree:
    """The tree of a dict, from the trees of its keys and values."""
    if all(type(key) is str and not key.startswith("$") for key, _ in pairs):
        return dict(pairs)
    return {"$dict": [list(pair) for pair in pairs]}


def encode(value: Any, classes: Classes, depth: int = 0) -> Tree:
    kind = type(value)
    if kind is str or value is None or kind is bool:
        return value
    if (kind is int and abs(value) < _LARGEST_JSON_INT) or (kind is float and math.isfinite(value)):
        return value
    if kind in WRITERS:
        tag, write = WRITERS[kind]
        return {tag: write(value)}
    if depth >= MAX_NESTING:
        raise NotData(f"it is nested past the limit of {MAX_NESTING} levels, or contains itself")
    depth += 1
    if kind is list:
        if _PLAIN.issuperset(kinds := set(map(type, value))) or (
            kinds == {float} and math.isfinite(sum(value))
        ):
            return value.copy()
        return [encode(item, classes, depth) for item in value]
    if kind in MAPPING_TAGS or kind is collections.defaultdict:
        return _encode_mapping(value, classes, depth)
    if kind is tuple:
        return {"$tuple": [encode(item, classes, depth) for item in value] if value else []}
    if kind is set or kind is frozenset:
        return {f"${kind.__name__}": sorted((encode(item, classes, depth) for item in value), key=to_json)}
    if kind is collections.deque:
        return {"$deque": [[encode(item, classes, depth) for item in value], value.maxlen]}
    if kind is re.Pattern:
        return {"$pattern": [encode(value.pattern, classes), int(value.flags)]}
    if (codec := codecs.codec_tag(kind)) and not classes.adapts(kind):
        try:
            return codecs.write(codec, value, lambda part: encode(part, classes, depth))
        except DefinitionError as missing:
            raise NotData(str(missing)) from None
    return _encode_instance(value, classes, depth)


def _encode_values(values: dict[str, Any], classes: Classes, depth: int) -> dict[str, Tree]:
    """In place."""
    for key, item in values.items():
        if type(item) not in _PLAIN:
            values[key] = encode(item, classes, depth)
    return values


def _encode_mapping(value: Any, classes: Classes, depth: int) -> Tree:
    if type(value) is dict:
        for key in value:
            if type(key) is not str or key[:1] == "$":
                break
        else:
            return _encode_values(value.copy(), classes, depth)
    pairs = [(encode(key, classes, depth), encode(item, classes, depth)) for key, item in value.items()]
    if type(value) is dict:
        return mapping_tree(pairs)
    rows = [list(pair) for pair in pairs]
    if type(value) in MAPPING_TAGS:
        return {MAPPING_TAGS[type(value)]: rows}
    factory = next((name for name, kind in DEFAULT_FACTORIES.items() if kind is value.default_factory), None)
    return {"$defaultdict": [rows, factory]}


def _encode_instance(value: Any, classes: Classes, depth: int) -> Tree:
    cls = type(value)
    name = cls.__name__
    if not classes.holds(cls):
        raise NotData(
            f"it holds a {name}, which its declared type does not name, so it could not be rebuilt; "
            "declare the type, or use plain data"
        )
    if isinstance(value, enum.Enum):
        return {"$enum": [name, encode(value.value, classes, depth)]}
    for base, adapter in classes.adapters.items():
        if isinstance(value, base):
            written = adapter.dump_python(value, mode="json", round_trip=True)
            return {"$custom": [base.__name__, encode(written, classes, depth)]}
    try:
        fields = {field: getattr(value, field) for field in field_names(cls)}
    except AttributeError as error:
        raise NotData(f"a field of its {name} has no value ({error})") from None
    payload = [name, _encode_values(fields, classes, depth)]
    if is_model(cls) and (value.__pydantic_extra__ or value.__pydantic_private__):
        extra = {key: encode(item, classes, depth) for key, item in (value.__pydantic_extra__ or {}).items()}
        payload += [extra, _encode_attributes(value.__pydantic_private__ or {}, classes, depth)]
    elif dataclasses.is_dataclass(cls):
        # What `__post_init__` worked out: it is not run again on load.
        derived = {key: item for key, item in getattr(value, "__dict__", {}).items() if key not in fields}
        if attributes := _encode_attributes(derived, classes, depth):
            payload += [{}, attributes]
    return {"$object": payload}


def _encode_attributes(attributes: dict[str, Any], classes: Classes, depth: int) -> dict[str, Tree]:
    """Attributes beside the fields are kept when they are data; a client or a lock is left out."""
    kept = {}
    for key, item in attributes.items():
        with contextlib.suppress(NotData):
            kept[key] = encode(item, classes, depth)
    return kept


def field_names(cls: Any) -> list[str]:
    if is_model(cls):
        return list(cls.__pydantic_fields__)
    if is_named_tuple(cls):
        return list(cls._fields)
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    raise NotData(f"it holds a {cls.__name__}, which is not data")
