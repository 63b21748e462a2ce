"""Callables: a function's code and the names it uses, and what methods, partials and wrappers hold."""

from collections.abc import Collection
from functools import cached_property, partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from lineage.codehash import access, hazards, kinds
from lineage.codehash.callees import is_users_function, parameter_of, wrapped_by
from lineage.codehash.origins import library_of_module
from lineage.codehash.shipped import revisions_of
from lineage.codehash.signatures import SET_BY_WRAPS, as_data, signature_text
from lineage.codehash.units import Visit, group

_C_METHODS = ("method_descriptor", "wrapper_descriptor", "classmethod_descriptor", "method-wrapper", "ufunc")


def defaults_of(function: FunctionType) -> dict[str, Any]:
    code = function.__code__
    positional = zip(
        reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False
    )
    return dict(positional, **(function.__kwdefaults__ or {}))


def encode_callable(visit: Visit, value: Any, named: bool = False) -> str | None:
    """None if `value` is no function, method, partial or wrapper. With `named`, its name counts too."""
    kind = type(value)
    if is_users_function(value):
        return as_data(visit, value) if named else visit.link(("function", id(value)), read_function, value)
    if kind is MethodType:
        return _method(visit, value)
    if issubclass(kind, partial):
        return _partial(visit, value)
    if kind in (staticmethod, classmethod):
        return group(kind.__name__, [visit.encode(value.__func__)])
    if issubclass(kind, property | cached_property):
        parts = [getattr(value, name, None) for name in ("fget", "fset", "fdel", "func")]
        visit.caches += (value,) * issubclass(kind, cached_property)
        return group("property", [visit.encode(part) for part in parts])
    if kind is FunctionType or (wrapped_by(value) is not None and not kinds.is_users(kind)):
        return visit.link(("library", id(value)), _read_library_function, value, visit.label, visit.name)
    if kind is BuiltinFunctionType or kind.__name__ in _C_METHODS:
        owner = getattr(value, "__self__", None)
        if owner is None or isinstance(owner, ModuleType):
            module = getattr(value, "__module__", None) or "builtins"
            return _by_name(visit, module, getattr(value, "__qualname__", value.__name__))
        return _library_method(visit, owner, value.__name__)
    return None


def _by_name(visit: Visit, module: str, name: str) -> str:
    top = module.partition(".")[0]
    visit.spots += hazards.of_name([top.lstrip("_"), *name.split(".")])
    library = library_of_module(module) or top
    return f"function({library} {name}{revisions_of(library, name)})"


def read_function(visit: Visit, function: FunctionType, taken_apart: Collection[str] | None = None) -> None:
    """`taken_apart` names the closure variables and defaults that the tracer hashes and watches itself."""
    code = function.__code__
    summary = visit.sources.summary(code)
    if taken_apart is None:
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            visit.attribute(function, name)
    name = code.co_qualname.rpartition("<locals>.")[2]
    visit.label = f"{'method' if '.' in name else 'helper'} {name}"
    visit.function = function
    visit.locate(function)
    visit.text = summary.digest
    visit.attributes = summary.attributes
    for use in summary.uses:
        if use.root not in summary.parameters and use.root not in (taken_apart or ()):
            access.link_name(visit, function, use)
    if function.__kwdefaults__:
        visit.items(function.__kwdefaults__, "values", function.__kwdefaults__.values())
    if function.__defaults__ or function.__kwdefaults__:
        for parameter, default in sorted(defaults_of(function).items()):
            if parameter not in (taken_apart or ()):
                access.link_argument(visit, function, parameter, default, parameter, "default")


def _method(visit: Visit, method: MethodType) -> str:
    function, receiver = method.__func__, method.__self__
    if parameter_of(function, 0) or is_users_function(function):
        return access.link_receiver(visit, function, receiver, "self")
    return _library_method(visit, receiver, getattr(function, "__name__", ""))


def _library_method(visit: Visit, receiver: Any, name: str) -> str:
    if kinds.short_name(type(receiver)) == "random.Random":
        return _by_name(visit, "random", name)
    return name + access.link_method(visit, receiver, name)


def _partial(visit: Visit, value: "partial[Any]") -> str:
    function, shift = value.func, 0
    texts = [visit.encode(function)]
    if type(function) is MethodType:
        function, shift = function.__func__, 1
    visit.items(value.keywords, "values", value.keywords.values())
    for position, argument in enumerate(value.args, shift):
        texts.append(access.link_passed(visit, function, position, argument, "", "partial argument"))
    named = sorted(keyword for keyword in value.keywords if parameter_of(function, keyword))
    for keyword in dict.fromkeys([*named, *value.keywords]):  # `**kwargs` sees their order
        argument = value.keywords[keyword]
        texts.append(
            keyword + access.link_passed(visit, function, keyword, argument, keyword, "partial argument")
        )
    return group("partial", texts)


def _read_library_function(visit: Visit, function: Any, label: str, name: str) -> None:
    """By name. If a library's decorator or factory made it, also by the user's code and settings inside."""
    visit.name = name
    if type(function) is FunctionType:
        module, qualified = str(function.__globals__.get("__name__")), function.__code__.co_qualname
    else:
        module, qualified = type(function).__module__, type(function).__qualname__
    texts = [_by_name(visit, module, qualified)]
    visit.label = f"library {module.partition('.')[0].lstrip('_')}"
    wrapped = wrapped_by(function)
    is_transparent = wrapped is not None and module.partition(".")[0] in ("functools", "contextlib")
    if wrapped is not None:
        texts.append(visit.encode(wrapped))
    if is_transparent and is_users_function(wrapped):
        visit.caches += (function,) * hasattr(function, "cache_clear")
        if not hasattr(function, "registry"):
            visit.extra_attributes(f"the attributes of {wrapped.__name__}", function, SET_BY_WRAPS)
    if is_transparent:  # `singledispatch` keeps its variants in a registry
        texts.append(visit.encode(getattr(function, "registry", None)))
    else:
        texts += [signature_text(visit, wrapped)] if is_users_function(wrapped) else []
        for cell in getattr(function, "__closure__", None) or ():
            held = visit.attribute(cell, "cell_contents")
            # A decorator's other objects are its own machinery: statistics, caches and locks.
            if wrapped is None or type(held) in kinds.ATOMS or is_users_function(held):
                texts.append(visit.encode(held, (id(function),) if wrapped is None else ()))
    visit.text = group("library", texts)
