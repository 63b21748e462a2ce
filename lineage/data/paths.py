"""Fields and keys: their types within a declared type, and their trees within a tree."""

from __future__ import annotations

import collections.abc as abc
import enum
from collections.abc import Sequence
from typing import Any, Final, Literal, Union, get_args, get_origin

from lineage.data.classes import bare, field_types, filled, is_model, members, type_name
from lineage.data.decoding import plain
from lineage.data.encoding import MAPPING_TAGS, Tree, tag_of
from lineage.data.valuetype import Misfit, value_type
from lineage.errors import suggest

Path = tuple[Any, ...]
ABSENT: Final = object()


class NoSuchField(Exception):
    """The type has no such field. The message names the nearest one."""


def root_type(annotation: Any) -> Any:
    """What a `RootModel` wraps; `None` for any other type."""
    is_root = is_model(annotation) and annotation.__pydantic_root_model__
    return annotation.model_fields["root"].annotation if is_root else None


def allows_none(annotation: Any) -> bool:
    return any(
        member in (Any, object, type(None)) or (get_origin(member) is Literal and None in get_args(member))
        for member in members(annotation)
    )


def union_of(options: Sequence[Any]) -> Any:
    return Any if any(option is Any for option in options) else Union[tuple(options)]  # noqa: UP007


def follow(annotation: Any, path: Path, *, dotted: bool = False) -> tuple[Path, Any]:
    """The path with its keys and indexes in their real types, and the type at its end.

    With `dotted`, the path was split from a string, so a last key such as `notes.md` is put together again.
    """
    done: list[Any] = []
    rest = list(path)
    while rest:
        options = [member for member in members(annotation) if member is not type(None)]
        if len(options) == 1 and root_type(options[0]) and rest[0] != "root":
            rest.insert(0, "root")
        if dotted and len(options) == 1 and _holds_only_leaves(options[0]):
            rest = [".".join(rest)]
        steps, refusals = [], []
        for option in options or [type(None)]:
            try:
                steps.append(_step(option, rest[0]))
            except NoSuchField as refusal:
                refusals.append(refusal)
        if not steps:
            raise refusals[0]
        done.append(steps[0][0])
        annotation = union_of([inner for _, inner in steps])
        del rest[0]
    return tuple(done), annotation


def _is_a(annotation: Any, base: Any) -> bool:
    origin = get_origin(annotation) or annotation
    return isinstance(origin, type) and issubclass(origin, base)


def _holds_only_leaves(annotation: Any) -> bool:
    arguments = get_args(annotation)
    if not _is_a(annotation, abc.Mapping) or len(arguments) != 2:
        return False
    return all(member in (str, int, float, bool, bytes, type(None)) for member in members(arguments[1]))


def _step(annotation: Any, key: Any) -> tuple[Any, Any]:
    if annotation in (Any, object):
        return key, Any
    cls, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if (fields := field_types(cls)) is not None:
        if key in fields:
            return key, filled(fields[key], cls, arguments) if arguments else fields[key]
        if is_model(cls) and key in cls.model_computed_fields:
            raise NoSuchField(f"{cls.__name__}.{key} is computed, not stored. Use the whole {cls.__name__}.")
        if is_model(cls) and cls.model_config.get("extra") == "allow":
            return key, Any
        raise NoSuchField(f"{cls.__name__} has no field {key!r}.{suggest(key, fields)}")
    if _is_a(cls, abc.Mapping):
        key_type, item_type = (*arguments, int)[:2] if arguments else (Any, Any)
        return _typed_key(bare(key_type), key), item_type
    if _is_a(cls, abc.Sequence) and not _is_a(cls, str | bytes):
        if (index := as_index(key)) is None:
            raise NoSuchField(f"{type_name(annotation)} takes an index, not {key!r}.")
        if cls is not tuple or not arguments or arguments[-1] is ...:
            return index, arguments[0] if arguments else Any
        if -len(arguments) <= index < len(arguments):
            return index, arguments[index]
    raise NoSuchField(f"{type_name(annotation)} has no field {key!r}.")


def _typed_key(key_type: Any, key: Any) -> Any:
    if key_type is Any or type(key) is key_type:
        return key
    if get_origin(key_type) is Literal or _is_a(key_type, enum.Enum):
        options = get_args(key_type) or tuple(key_type)
        by_text = {str(getattr(option, "value", option)): option for option in options}
        if key in options or str(key) in by_text:
            return by_text.get(str(key), key)
        raise NoSuchField(f"There is no key {key!r}.{suggest(key, by_text)}")
    try:
        return value_type(key_type).validate(key)
    except Misfit as misfit:
        raise NoSuchField(f"{key!r} cannot be a key here: {misfit}") from None


def as_index(key: Any) -> int | None:
    if type(key) is str and key.isascii() and key.removeprefix("-").isdigit() and len(key) < 20:
        return int(key)
    return key if type(key) is int else None


def entries(tree: Tree) -> list[tuple[Tree, Tree]] | None:
    """A mapping's keys and values, as trees; `None` for any other tree."""
    tag = tag_of(tree)
    if tag is None:
        return list(tree.items()) if type(tree) is dict else None
    if tag in MAPPING_TAGS.values() or tag == "$defaultdict":
        return [(key, item) for key, item in (tree[tag][0] if tag == "$defaultdict" else tree[tag])]
    return None


def elements(tree: Tree) -> list[Tree] | None:
    """A sequence's items, as trees; `None` for any other tree."""
    if type(tree) is list:
        return tree
    tag = tag_of(tree)
    return tree[tag] if tag == "$tuple" else tree[tag][0] if tag == "$deque" else None


def pick(tree: Tree, path: Path) -> Tree:
    """The tree at the end of a path whose keys are trees too, or `ABSENT`."""
    for key in path:
        tag = tag_of(tree)
        if type(key) is str and tag is None and type(tree) is dict:
            tree = tree.get(key, ABSENT)
        elif tag == "$object":
            fields = tree[tag][1:3]
            tree = next((part[key] for part in fields if type(key) is str and key in part), ABSENT)
        elif (items := elements(tree)) is not None:
            index = as_index(key)
            tree = items[index] if index is not None and -len(items) <= index < len(items) else ABSENT
        else:
            tree = next((item for other, item in entries(tree) or () if other == key), ABSENT)
    return tree


def key_text(key: Tree) -> str:
    return key if type(key) is str else str(plain(key))


def address_text(source: str, path: Path) -> str:
    return ".".join([source, *map(key_text, path)])
