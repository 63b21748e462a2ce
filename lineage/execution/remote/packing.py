"""Pickling the user's code by value, as it is in this process. A worker's copy may be missing or older."""

from __future__ import annotations

import builtins
import copy
import dis
import functools
import importlib.util
import os
import pickle
import re
import sys
import threading
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FunctionType, ModuleType
from typing import IO, Any

import cloudpickle

from lineage.codehash.hints import annotations_of
from lineage.data.classes import alias_value, is_model
from lineage.execution.remote.environment import Survey, is_users
from lineage.execution.steps import Step

_CACHED_FUNCTION = type(functools.cache(bool))
_IMPORT_MACHINERY = ("__builtins__", "__loader__", "__spec__")
_registering = threading.Lock()
if sys.platform != "win32":
    os.register_at_fork(
        before=_registering.acquire, after_in_parent=_registering.release, after_in_child=_registering.release
    )


class ByName(Survey, cloudpickle.Pickler):  # type: ignore[misc]
    """Only closures, lambdas and the like travel whole."""


class ByValue(ByName):
    """Raises where some of the user's code could only be named."""

    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream)
        self._namespaces: dict[int, _Namespace] = {}

    def reducer_override(self, obj: Any) -> Any:
        kind = type(obj)
        module = obj.__name__ if issubclass(kind, ModuleType) else _module_of(obj)
        if kind is functools.cached_property:  # holds a lock before Python 3.12
            return kind, (obj.func,), {"attrname": obj.attrname}
        if kind is Step:
            make, arguments, state = obj.__reduce__()
            return make, arguments, {**state, "sent_digest": obj.code_digest()}
        if not is_users(module):
            if home := _home_of_sentinel(obj):
                return getattr, home
            return self._rebuilt(obj, super().reducer_override(obj))
        if str(getattr(sys.modules.get(module), "__file__", "")).endswith((".so", ".pyd")):
            raise pickle.PicklingError(f"the module {module} is compiled")
        if issubclass(kind, ModuleType):
            names = {name: value for name, value in vars(obj).items() if name not in _IMPORT_MACHINERY}
            return _itself, (self._namespace(vars(obj)),), names, None, None, _fill_module
        if kind is _CACHED_FUNCTION:
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        if kind is typing.NewType:
            return kind, (obj.__name__, obj.__supertype__)
        if kind.__name__ == "TypeAliasType" and not obj.__type_params__:
            return kind, (obj.__name__, alias_value(obj))
        with _by_value(module):
            reduced = super().reducer_override(obj)
            if reduced is NotImplemented and kind is typing.TypeVar:
                reduced = self.dispatch_table[kind](obj)
        if reduced is NotImplemented and kind not in self.dispatch_table:
            reduced = obj.__reduce_ex__(self.proto)
        if isinstance(reduced, str):
            raise pickle.PicklingError(f"{module}.{reduced} can only be pickled by name")
        return self._rebuilt(obj, reduced)

    def _rebuilt(self, obj: Any, reduced: Any) -> Any:
        """cloudpickle's recipe for a function or class, made independent of the worker's modules."""
        if reduced is NotImplemented or len(reduced) < 6:
            return reduced
        make, arguments, state, _, _, fill = reduced
        if type(obj) is FunctionType:
            state[1]["__globals__"].update(_named_in_annotations(obj))
            state = fill, state, self._imported_by(obj)
            return (
                _function,
                (self._namespace(obj.__globals__), *arguments),
                state,
                None,
                None,
                _fill_function,
            )
        if isinstance(obj, type):
            self.classes.append(obj)
            _settle_annotations(obj, state[0])
            # With its tracking id, it would overwrite the class that another run, or the sender, is using.
            return make, (*arguments[:-2], None, arguments[-1]), state, None, None, fill
        return reduced

    def _namespace(self, names: dict[str, Any]) -> _Namespace:
        return self._namespaces.setdefault(id(names), _Namespace(names))

    def _imported_by(self, function: FunctionType) -> dict[str, ModuleType | None]:
        """The user's modules that its body imports. Hashing has loaded them; `None` is one that is absent."""
        modules: dict[str, ModuleType | None] = {}
        for relative in _imports(function.__code__):
            with suppress(ImportError, ValueError):
                name = importlib.util.resolve_name(relative, function.__globals__.get("__package__"))
                top = name.partition(".")[0]
                if not is_users(name):
                    self.note_library(name)
                elif name in sys.modules:
                    modules |= {top: sys.modules[top], name: sys.modules[name]}
                elif importlib.util.find_spec(top) is None:
                    modules[name] = None
        return modules


def _named_in_annotations(function: FunctionType) -> dict[str, Any]:
    """A step's or a tool's annotations are resolved on the worker, and may be written as strings."""
    names = re.findall(r"(?<![\w.])\w+", " ".join(map(str, annotations_of(function).values())))
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def _module_of(obj: object) -> str:
    with suppress(Exception):
        if isinstance(module := obj.__module__, str):
            return module
    return "builtins"


def _home_of_sentinel(obj: object) -> tuple[ModuleType, str] | None:
    """A library's marker, such as `dataclasses.MISSING`, is told by identity, which a copy would lose."""
    kind = type(obj)
    if kind is object:
        modules = list(sys.modules.values())
    elif kind.__base__ is object and getattr(obj, "__dict__", None) == {} and kind.__module__ != "builtins":
        modules = [sys.modules.get(kind.__module__, builtins)]
    else:
        return None
    for module in modules:
        for name, value in list(vars(module).items()) if type(module) is ModuleType else ():
            if value is obj and not is_users(module.__name__):
                return module, name
    return None


@contextmanager
def _by_value(name: str) -> Iterator[None]:
    module = sys.modules.get(name)
    with _registering:
        if module is None or module.__name__ in cloudpickle.list_registry_pickle_by_value():
            yield
            return
        cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            cloudpickle.unregister_pickle_by_value(module)


@functools.lru_cache(maxsize=4096)
def _imports(code: CodeType) -> tuple[str, ...]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    own = [
        "." * steps[index - 2].argval + step.argval
        for index, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    ]
    return *own, *(name for inner in code.co_consts if type(inner) is CodeType for name in _imports(inner))


def _settle_annotations(cls: type, members: dict[str, Any]) -> None:
    """Annotations written as strings would be looked up in the worker's copy of the module."""
    if is_model(cls):
        if members.get("__pydantic_complete__"):  # else all the locals around its definition go along
            members["__pydantic_parent_namespace__"] = None
        return
    with suppress(NameError, TypeError):
        hints = typing.get_type_hints(cls, include_extras=True)
        if own := annotations_of(cls):
            for lazy in ("__annotate__", "__annotations_cache__"):
                members.pop(lazy, None)
            members["__annotations__"] = {name: hints[name] for name in own}
        if fields := members.get("__dataclass_fields__"):
            members["__dataclass_fields__"] = {name: copy.copy(field) for name, field in fields.items()}
            for name, field in members["__dataclass_fields__"].items():
                field.type = hints.get(name, field.type)


class _Namespace:
    """Becomes a module outside `sys.modules`, which holds the globals of the functions from `names`."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names

    def __reduce__(self) -> tuple[Any, ...]:
        return _empty_module, (str(self._names.get("__name__")),)


class _Importer:
    """`__import__` for shipped functions: it gives the modules that came with them."""

    def __init__(self) -> None:
        self.modules: dict[str, ModuleType | None] = {}

    def __call__(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        full = importlib.util.resolve_name("." * level + name, globals["__package__"]) if level else name
        if module := self.modules.get(full):
            return module if fromlist else self.modules[full.partition(".")[0]]
        if full in self.modules and is_users(full):
            raise ModuleNotFoundError(f"No module named {full!r}", name=full)
        return builtins.__import__(name, globals, locals, fromlist, level)


def _empty_module(name: str) -> ModuleType:
    module = ModuleType(name)
    vars(module)["__builtins__"] = {**vars(builtins), "__import__": _Importer()}
    return module


def _itself(module: ModuleType) -> ModuleType:
    return module


def _fill_module(module: ModuleType, names: dict[str, Any]) -> None:
    vars(module).update(names)


def _function(module: ModuleType, code: CodeType, place: dict[str, Any], *rest: Any) -> FunctionType:
    vars(module).update(place)
    return FunctionType(code, vars(module), *rest)


def _fill_function(function: FunctionType, parts: tuple[Any, Any, dict[str, ModuleType | None]]) -> None:
    fill, state, modules = parts
    own = function.__globals__["__builtins__"]
    fill(function, state)
    function.__globals__["__builtins__"] = own
    own["__import__"].modules.update(modules)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
