"""A class as a whole: its bases, fields, attributes and methods."""

import dataclasses
import enum
import inspect
from contextlib import suppress
from functools import cached_property
from types import FunctionType
from typing import Any

from lineage.codehash import functions, hazards, kinds, values
from lineage.codehash.callees import is_users_function
from lineage.codehash.hints import class_hints
from lineage.codehash.origins import library_of_class, library_of_globals
from lineage.codehash.shipped import revisions_of
from lineage.codehash.syntax import clean_doc
from lineage.codehash.units import Reading

# Kept by Python or a library, and different between versions or places.
_BOOKKEEPING = frozenset(
    {"__module__", "__qualname__", "__doc__", "__firstlineno__", "__hash__", "__slots__", "_abc_impl"}
    | {"_is_protocol", "_is_runtime_protocol", "model_fields", "model_computed_fields", "__weakref__"}
)
_SETTINGS = ("__pydantic_config__", "__required_keys__", "__private_attributes__")
_DECORATORS = (
    *("validators", "field_validators", "root_validators", "model_validators"),
    *("field_serializers", "model_serializers", "computed_fields"),
)


def encode_class(reading: Reading, cls: type) -> str:
    library = library_of_class(cls)
    generic = vars(cls).get("__pydantic_generic_metadata__")
    if generic and generic["origin"]:
        return values.group(
            "generic", [values.encode(reading, part) for part in (generic["origin"], *generic["args"])]
        )
    if library is not None:
        return f"class({library} {cls.__qualname__}{revisions_of(library, cls.__qualname__)})"
    return reading.link(("class", id(cls)), _read_class, cls)


def own_attributes(reading: Reading, cls: type) -> set[str]:
    """The attributes that the user's own methods of a class use."""
    methods = [member for base in cls.__mro__ if kinds.is_users(base) for member in vars(base).values()]
    codes = [method.__code__ for method in methods if isinstance(method, FunctionType)]
    return {name for code in codes for name in reading.graph.sources.summary(code).attributes}


def _read_class(reading: Reading, cls: type) -> None:
    is_model = kinds.descends_from(cls, "pydantic.BaseModel")
    reading.label, reading.name = f"{'model' if is_model else 'class'} {cls.__name__}", cls.__name__
    bases = [
        base for base in (type(cls), *cls.__bases__) if base.__module__ not in ("typing", "typing_extensions")
    ]
    texts = [cls.__name__, _docstring(reading, cls), *(values.encode(reading, base) for base in bases)]
    texts += _model_fields(reading, cls) if is_model else _fields(reading, cls)
    called_by_pydantic = _validators(reading, cls, texts)
    reading.has_state(cls)
    # Python adds some entries on first use, such as the `__init__` of a protocol's implementation.
    late = {"__slotnames__", "__annotations__"} | reading.assigned_in(cls)
    if not is_users_function(vars(cls).get("__init__")) and "_is_protocol" in vars(cls):
        late.add("__init__")
    names = reading.probe(cls, lambda: vars(cls).keys() - late)
    for name in sorted(names):
        member = vars(cls)[name]
        if _is_written_by_user(cls, name, member):
            text = _member(reading, cls, name, runs=name in called_by_pydantic or name.startswith("__"))
            texts += [f"{name}:{text}"] if text else []
    for name in sorted(reading.assigned_in(cls)):
        reading.spots_if_named += ((name, hazards.state(f"{cls.__name__}.{name}")),)
    reading.text = values.group("class", texts)


def _member(reading: Reading, cls: type, name: str, runs: bool) -> str:
    member = vars(cls)[name]
    if isinstance(member, values.CONTAINERS) and reading.is_state(member):
        reading.spots_if_named += ((name, hazards.state(f"{cls.__name__}.{name}")),)
        return ""
    known = len(reading.links)
    reading.name = f"{cls.__name__}.{name}"
    text = values.encode(reading, reading.class_entry(cls, name))
    if isinstance(member, classmethod) and is_users_function(member.__func__):
        functions.link_receiver(reading, member.__func__, cls, cls.__name__)
    elif isinstance(member, FunctionType) and is_users_function(member):
        functions.link_shared_writes(reading, member, cls)
    if not runs:
        reading.methods.update(dict.fromkeys(reading.links[known:], name))
    return text


def _docstring(reading: Reading, cls: type) -> str:
    text = reading.class_entry(cls, "__doc__")
    generated = isinstance(text, str) and text.startswith(cls.__name__ + "(")
    return values.encode(reading, clean_doc(text) if isinstance(text, str) and not generated else None)


def _is_written_by_user(cls: type, name: str, member: Any) -> bool:
    if name in _BOOKKEEPING or type(member).__name__ in (
        "member_descriptor",
        "getset_descriptor",
        "_tuplegetter",
    ):
        return False
    function = member.__func__ if isinstance(member, classmethod | staticmethod) else member
    if isinstance(function, FunctionType):
        function = inspect.unwrap(function)
        if not isinstance(function, FunctionType):
            return False
        if library_of_globals(function.__globals__) is not None:
            return not name.startswith("_") and name != "model_post_init"
        generated = function.__code__.co_qualname.startswith("__create_fn__")
        return not generated and not str(function.__globals__.get("__name__")).startswith("namedtuple_")
    if isinstance(member, property | cached_property):
        return True
    if issubclass(cls, enum.Enum):
        return not name.startswith("_") and name not in cls.__members__
    if name.startswith("__"):
        return name in _SETTINGS or (type(member) is str and not name.startswith("__pydantic"))
    return True


def _fields(reading: Reading, cls: type) -> list[str]:
    hints = class_hints(cls)
    texts = [f"{name}:{values.encode(reading, hint)}" for name, hint in hints.items()]
    if dataclasses.is_dataclass(cls):
        unresolved = [name for name, hint in hints.items() if isinstance(hint, str)]
        reading.spots += tuple(hazards.unresolved(f"{cls.__name__}.{name}") for name in unresolved)
    if issubclass(cls, enum.Enum):
        texts += [f"{name}={values.encode(reading, item._value_)}" for name, item in cls.__members__.items()]
    if "__dataclass_fields__" in vars(cls):
        options = vars(cls)["__dataclass_params__"]
        texts.append(repr([getattr(options, name) for name in ("init", "repr", "eq", "order", "frozen")]))
        for field in dataclasses.fields(cls):
            settings = (
                field.default,
                field.default_factory,
                field.init,
                field.repr,
                field.compare,
                field.kw_only,
            )
            given = [() if setting is dataclasses.MISSING else (setting,) for setting in settings]
            texts.append(values.encode(reading, (field.name, *given, dict(field.metadata))))
    return texts


def _model_fields(reading: Reading, model: Any) -> list[str]:
    if not model.__pydantic_complete__:
        # Else its forward references would hash one way before its first use and another way after.
        with suppress(Exception):
            model.model_rebuild(raise_errors=False, _types_namespace={})
    reading.class_entry(model, "__pydantic_validator__")  # replaced by every rebuild
    return [values.encode(reading, model.__pydantic_fields__)]


def _validators(reading: Reading, cls: type, texts: list[str]) -> set[str]:
    """Adds how pydantic calls the class's methods to `texts`, and returns their names."""
    decorators = vars(cls).get("__pydantic_decorators__")
    names = {"model_post_init"}
    for kind in _DECORATORS:
        for name, decorator in getattr(decorators, kind, {}).items():
            names.add(name)
            texts.append(values.group(kind, [name, values.encode(reading, decorator.info)]))
    return names
