"""A class as a whole: its bases, fields, attributes and methods."""

import dataclasses
import enum
import inspect
from contextlib import suppress
from functools import cached_property
from types import FunctionType
from typing import Any, ForwardRef

from lineage.codehash import access, hazards, kinds
from lineage.codehash.callees import is_users_function
from lineage.codehash.hints import class_hints
from lineage.codehash.origins import library_of_class, library_of_globals
from lineage.codehash.shipped import revisions_of
from lineage.codehash.signatures import SET_BY_WRAPS
from lineage.codehash.syntax import clean_doc
from lineage.codehash.units import Visit, group
from lineage.codehash.uses import ATTRIBUTE, STORE, Use

# Kept by Python or a library, and different between versions or places.
_BOOKKEEPING = frozenset(
    {"__module__", "__qualname__", "__doc__", "__firstlineno__", "__hash__", "__slots__", "_abc_impl"}
    | {"_is_protocol", "_is_runtime_protocol", "model_fields", "model_computed_fields", "__weakref__"}
)
# Python adds these on first use, or to evaluate annotations later.
_LATE = frozenset(
    {"__slotnames__", "__annotations__", "__annotations_cache__", "__annotate__", "__annotate_func__"}
)
_OF_EVERY_MEMBER = frozenset({"_value_", "_name_", "_sort_order_", "_inverted_", "__objclass__"})
_GENERATED_DESCRIPTORS = ("member_descriptor", "getset_descriptor", "_tuplegetter")
_SETTINGS = ("__pydantic_config__", "__required_keys__", "__private_attributes__")
_FIELD_SETTINGS = ("default", "default_factory", "init", "repr", "compare", "kw_only")
_DECORATORS = (
    *("validators", "field_validators", "root_validators", "model_validators"),
    *("field_serializers", "model_serializers", "computed_fields"),
)


def encode_class(visit: Visit, cls: type) -> str:
    library = library_of_class(cls)
    generic = vars(cls).get("__pydantic_generic_metadata__")
    if generic and generic["origin"]:
        return group("generic", [visit.encode(part) for part in (generic["origin"], *generic["args"])])
    if library is not None:
        return f"class({library} {cls.__qualname__}{revisions_of(library, cls.__qualname__)})"
    return visit.link(("class", id(cls)), _read_class, cls)


def own_attributes(visit: Visit, cls: type) -> set[str]:
    """The attributes that the user's own methods of a class use."""
    bases = filter(kinds.is_users, cls.__mro__)
    methods = [member for base in bases for name, member in vars(base).items() if name not in _LATE]
    codes = [method.__code__ for method in methods if isinstance(method, FunctionType)]
    return {name for code in codes for name in visit.sources.summary(code).attributes}


def _read_class(visit: Visit, cls: type) -> None:
    is_model = kinds.descends_from(cls, "pydantic.BaseModel")
    visit.label, visit.name = f"{'model' if is_model else 'class'} {cls.__name__}", cls.__name__
    visit.cls = cls
    for member in cls.__members__.values() if issubclass(cls, enum.Enum) else ():
        visit.extra_attributes(f"the attributes of {cls.__name__}'s members", member, _OF_EVERY_MEMBER)
    bases = [
        base for base in (type(cls), *cls.__bases__) if base.__module__ not in ("typing", "typing_extensions")
    ]
    texts = [cls.__name__, _docstring(visit, cls), *(visit.encode(base) for base in bases)]
    texts += _model_fields(visit, cls) if is_model else _fields(visit, cls)
    called_by_pydantic = _validators(visit, cls, texts)
    visit.has_state(cls)  # asking is what makes a write to the class cause a second visit
    late = visit.assigned_in(cls) | _LATE
    if not is_users_function(vars(cls).get("__init__")) and "_is_protocol" in vars(cls):
        late.add("__init__")  # a protocol gives it to its implementation on first use
    names = visit.probe(cls, lambda: vars(cls).keys() - late)
    for name in sorted(names):
        member = vars(cls)[name]
        if _is_written_by_user(cls, name, member):
            text = _member(visit, cls, name, runs=name in called_by_pydantic or name.startswith("__"))
            texts += [f"{name}:{text}"] if text else []
    visit.state_if_named(cls.__name__, *sorted(visit.assigned_in(cls)))
    visit.text = group("class", texts)


def _member(visit: Visit, cls: type, name: str, runs: bool) -> str:
    member = vars(cls)[name]
    if isinstance(member, kinds.CONTAINERS) and visit.is_state(member):
        visit.state_if_named(cls.__name__, name)
        return ""
    known = len(visit.links)
    visit.name = f"{cls.__name__}.{name}"
    text = visit.encode(visit.class_entry(cls, name))
    if isinstance(member, classmethod) and is_users_function(member.__func__):
        access.link_receiver(visit, member.__func__, cls, cls.__name__)
    elif isinstance(member, FunctionType) and is_users_function(member):
        _link_shared_writes(visit, member, cls)
        visit.extra_attributes(f"the attributes of {cls.__name__}.{name}", member, SET_BY_WRAPS)
    if name in ("__init_subclass__", "__set_name__") or (name[:2] == "__" and issubclass(cls, type)):
        visit.at_import += tuple(visit.links[known:])
    if not runs:
        visit.methods.update(dict.fromkeys(visit.links[known:], name))
    return text


def _link_shared_writes(visit: Visit, method: FunctionType, cls: type) -> None:
    """Notes what a method writes to its class's attributes through `self`, whichever instance that is."""
    summary = visit.sources.summary(method.__code__)
    for use in summary.uses:
        if use.root in summary.parameters[:1] and len(use.path) > 1 and use.path[0][0] == ATTRIBUTE:
            first = use.path[0][1]
            shared = first == "__class__" or isinstance(kinds.class_attribute(cls, first), dict | list | set)
            if shared and use.only_writes() and not _is_set_per_instance(visit, cls, first):
                path = use.path[1:] if first == "__class__" else use.path
                access.link_value(visit, method, use._replace(path=path), cls, cls.__name__, "attribute")


def _is_set_per_instance(visit: Visit, cls: type, name: str) -> bool:
    constructor = kinds.class_attribute(cls, "__init__")
    if not is_users_function(constructor):
        return False
    summary = visit.sources.summary(constructor.__code__)
    return any(Use(own, ((ATTRIBUTE, name),), STORE) in summary.uses for own in summary.parameters[:1])


def _docstring(visit: Visit, cls: type) -> str:
    text = visit.class_entry(cls, "__doc__")
    generated = isinstance(text, str) and text.startswith(cls.__name__ + "(")
    return visit.encode(clean_doc(text) if isinstance(text, str) and not generated else None)


def _is_written_by_user(cls: type, name: str, member: Any) -> bool:
    if name in _BOOKKEEPING or type(member).__name__ in _GENERATED_DESCRIPTORS:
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


def _fields(visit: Visit, cls: type) -> list[str]:
    hints = class_hints(cls)
    texts = [f"{name}:{visit.encode(hint)}" for name, hint in hints.items()]
    if dataclasses.is_dataclass(cls):
        unresolved = [name for name, hint in hints.items() if isinstance(hint, str | ForwardRef)]
        visit.spots += tuple(hazards.unresolved(f"{cls.__name__}.{name}") for name in unresolved)
    if issubclass(cls, enum.Enum):
        texts += [f"{name}={visit.encode(item._value_)}" for name, item in cls.__members__.items()]
    if "__dataclass_fields__" in vars(cls):
        options = vars(cls)["__dataclass_params__"]
        texts.append(repr([getattr(options, name) for name in ("init", "repr", "eq", "order", "frozen")]))
        for field in dataclasses.fields(cls):
            settings = [getattr(field, name) for name in _FIELD_SETTINGS]
            given = [() if setting is dataclasses.MISSING else (setting,) for setting in settings]
            texts.append(visit.encode((field.name, *given, dict(field.metadata))))
    return texts


def _model_fields(visit: Visit, model: Any) -> list[str]:
    if not model.__pydantic_complete__:
        # Resolve forward references now, so that the model hashes the same before and after its first use.
        with suppress(Exception):
            model.model_rebuild(raise_errors=False, _types_namespace={})
    visit.class_entry(model, "__pydantic_validator__")  # replaced by every rebuild
    return [visit.encode(model.__pydantic_fields__)]


def _validators(visit: Visit, cls: type, texts: list[str]) -> set[str]:
    """Adds how pydantic calls the class's methods to `texts`, and returns their names."""
    decorators = vars(cls).get("__pydantic_decorators__")
    names = {"model_post_init"}
    for kind in _DECORATORS:
        for name, decorator in getattr(decorators, kind, {}).items():
            names.add(name)
            texts.append(group(kind, [name, visit.encode(decorator.info)]))
    return names
