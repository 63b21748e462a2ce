"""The classes that a declared type can hold. Stored data names a class only among these, never an import."""

from __future__ import annotations

import collections
import collections.abc as abc
import dataclasses
import enum
import functools
import sys
import types
import typing
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

from lineage.data.codecs import codec_tag
from lineage.data.scalars import SCALAR_TYPES

CONTAINERS = frozenset(
    {
        *(list, tuple, set, frozenset, dict),
        *(collections.deque, collections.OrderedDict, collections.defaultdict, collections.Counter),
        *(abc.Sequence, abc.MutableSequence, abc.Mapping, abc.MutableMapping, abc.Set, abc.MutableSet),
    }
)
_QUALIFIERS = ("Required", "NotRequired", "ReadOnly", "Final")


class NotData(Exception):
    """A type or a value cannot be stored as data. The message says which."""


def type_name(annotation: Any) -> str:
    if annotation is None or annotation is type(None):
        return "None"
    if isinstance(annotation, type) and not get_args(annotation):
        return annotation.__name__
    if is_union(annotation):
        return " | ".join(map(type_name, get_args(annotation)))
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return type_name(arguments[0])
    if isinstance(origin, type) and arguments:
        return f"{origin.__name__}[{', '.join('...' if a is ... else type_name(a) for a in arguments)}]"
    return str(annotation).replace("typing.", "")


def is_union(annotation: Any) -> bool:
    return get_origin(annotation) in (typing.Union, types.UnionType)


def is_model(cls: Any) -> bool:
    # By attribute, so that reading a store does not have to import pydantic.
    return isinstance(cls, type) and hasattr(cls, "__pydantic_root_model__")


def is_named_tuple(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")


def is_typed_dict(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, dict) and hasattr(cls, "__required_keys__")


@functools.lru_cache(maxsize=1024)
def alias_value(alias: Any) -> Any:
    """What an alias stands for. Before Python 3.12 a recursive one has to be spelled as a string."""
    holder = types.SimpleNamespace(__annotations__={"value": alias.__value__})
    module = getattr(sys.modules.get(alias.__module__), "__dict__", {})
    names = {named.__name__: named for named in (alias, *alias.__type_params__)}
    try:
        return typing.get_type_hints(holder, module, names, include_extras=True)["value"]
    except (NameError, TypeError):
        return alias.__value__


def is_namesake(one: Any, other: Any) -> bool:
    """Whether two classes are one definition run twice, as when a notebook's cell is run again."""
    if (one.__module__, one.__qualname__) != (other.__module__, other.__qualname__):
        return False
    if issubclass(one, enum.Enum) and issubclass(other, enum.Enum):
        return list(one.__members__) == list(other.__members__)
    fields = field_types(one)
    return fields is not None and list(fields) == list(field_types(other) or ())


def bare(annotation: Any) -> Any:
    """The type without `Annotated`, aliases, `NewType` and qualifiers."""
    while not isinstance(annotation, type):
        origin = get_origin(annotation)
        if origin is Annotated or getattr(origin, "_name", None) in _QUALIFIERS:
            annotation = get_args(annotation)[0]
        elif type(annotation).__name__ == "TypeAliasType":
            annotation = alias_value(annotation)
        elif isinstance(annotation, typing.NewType):
            annotation = annotation.__supertype__
        elif isinstance(annotation, typing.TypeVar):
            annotation = annotation.__bound__ or Any
        else:
            return type(None) if annotation is None else annotation
    return annotation


def members(annotation: Any) -> list[Any]:
    """The alternatives of a union, or the type alone."""
    kind = bare(annotation)
    if type(alias := get_origin(kind)).__name__ == "TypeAliasType":
        return members(filled(alias_value(alias), alias, get_args(kind)))
    return [member for part in get_args(kind) for member in members(part)] if is_union(kind) else [kind]


def filled(annotation: Any, generic: Any, arguments: tuple[Any, ...]) -> Any:
    """A type inside a generic alias or class, with the type variables replaced by `arguments`."""
    given = dict(zip(generic.__parameters__, arguments, strict=False))
    if isinstance(annotation, typing.TypeVar):
        return given.get(annotation, annotation)
    variables = getattr(annotation, "__parameters__", ()) if get_origin(annotation) else ()
    return annotation[tuple(given.get(variable, Any) for variable in variables)] if variables else annotation


def field_types(cls: Any) -> dict[str, Any] | None:
    """The fields of a model, dataclass, named tuple or typed dict; `None` for any other type."""
    if is_model(cls):
        return {name: field.rebuild_annotation() for name, field in cls.model_fields.items()}
    if not isinstance(cls, type):
        return None
    names: list[str] | None
    if dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls)]
    elif is_named_tuple(cls):
        names = list(cls._fields)  # type: ignore[attr-defined]
    elif is_typed_dict(cls):
        names = None  # all that are annotated
    else:
        return None
    try:
        hints = typing.get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
    except NameError as error:
        raise NotData(
            f"a field of {cls.__name__} has an annotation that cannot be resolved ({error})"
        ) from None
    return {name: hints.get(name, Any) for name in (hints if names is None else names)}


class Classes:
    """The user's classes inside one declared type, by name."""

    def __init__(self, annotation: Any = Any) -> None:
        self._by_name: dict[str, type] = {}
        self.adapters: dict[type, Any] = {}
        """For classes with no fields to store: pydantic's own way to write and read them."""
        self._collect(annotation, set())

    def __bool__(self) -> bool:
        return bool(self._by_name)

    def named(self, name: str) -> type | None:
        if name not in self._by_name:
            # The newest wins: a notebook leaves earlier definitions of a class behind.
            for cls in self._subclasses():
                if cls.__name__ == name:
                    self._by_name[name] = cls
        return self._by_name.get(name)

    def holds(self, cls: type) -> bool:
        return self.named(cls.__name__) is cls

    def adapts(self, cls: type) -> bool:
        return cls in self.adapters

    def _subclasses(self) -> Iterator[type]:
        pending = list(self._by_name.values())
        for cls in pending:
            children: list[type] = type.__subclasses__(cls)
            pending.extend(children)
            yield from children

    def _collect(self, annotation: Any, seen: set[Any]) -> None:
        kind = bare(annotation)
        origin = get_origin(kind) or kind
        if kind is Any or kind is object or kind is ... or isinstance(kind, str | typing.ForwardRef):
            return
        if id(kind) in seen or origin in SCALAR_TYPES:
            return
        if codec_tag(origin) and not _has_own_form(annotation):
            return
        if origin is Literal:
            inner = [type(option) for option in get_args(kind)]
        elif is_union(kind) or origin in CONTAINERS:
            inner = list(get_args(kind))
        elif type(origin).__name__ == "TypeAliasType":
            inner = [origin, *get_args(kind)]
        else:
            inner = [*self._register(origin, annotation), *get_args(kind)]
        seen = seen | {id(kind)}
        for part in inner:
            self._collect(part, seen)

    def _register(self, cls: Any, annotation: Any) -> list[Any]:
        """Take in one class, and return the types inside it."""
        if not isinstance(cls, type):
            raise NotData(f"{type_name(annotation)} is not a type of data")
        known = self._by_name.get(cls.__name__)
        if known is cls:
            return []
        if known is not None:
            raise NotData(f"it holds two different classes named {cls.__name__}; rename one")
        fields = field_types(cls)
        if fields is None and not issubclass(cls, enum.Enum):
            self.adapters[cls] = _round_trip_adapter(cls, annotation)
        self._by_name[cls.__name__] = cls
        return list((fields or {}).values())


class Namesakes(Classes):
    """Also holds other definitions of the same classes."""

    def holds(self, cls: type) -> bool:
        known = self.named(cls.__name__)
        return known is not None and (known is cls or is_namesake(known, cls))


def _has_own_form(annotation: Any) -> bool:
    """Whether the user has told pydantic how to write and read an array, as stored values may rely on."""
    if get_origin(annotation) is not Annotated:
        return False
    try:
        _round_trip_adapter(object, annotation)
    except NotData:
        return False
    return True


def _round_trip_adapter(cls: type, annotation: Any) -> Any:
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter
    from pydantic_core import SchemaError

    if hasattr(cls, "get_secret_value"):
        raise NotData(f"{cls.__name__} is a secret, and secrets are never stored; pass it as a resource")
    refusal = NotData(f"pydantic cannot round-trip {type_name(annotation)} as data")
    if cls is type or cls.__module__ == "collections.abc":
        raise refusal
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
        adapter.json_schema(mode="serialization")
    except (PydanticUserError, SchemaError):
        raise refusal from None
    except ImportError as error:
        raise NotData(str(error)) from None
    return adapter
