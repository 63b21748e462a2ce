"""Callables: a function's code and the names it uses, and what methods, partials and wrappers hold."""

from collections.abc import Collection
from functools import cached_property, partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from lineage.codehash import access, hazards, kinds, values
from lineage.codehash.callees import CREDENTIAL, is_users_function, parameter_of, wrapped_by
from lineage.codehash.hints import resolve_hints
from lineage.codehash.origins import library_of_module, project_folder
from lineage.codehash.shipped import revisions_of
from lineage.codehash.units import Reading
from lineage.codehash.uses import ATTRIBUTE, STORE, Use

_C_METHODS = ("method_descriptor", "wrapper_descriptor", "classmethod_descriptor", "method-wrapper", "ufunc")


def defaults_of(function: FunctionType) -> dict[str, Any]:
    code = function.__code__
    positional = zip(
        reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False
    )
    return dict(positional, **(function.__kwdefaults__ or {}))


def encode_callable(reading: Reading, value: Any, named: bool = False) -> str | None:
    """None if `value` is no function, method, partial or wrapper. One in a container is `named`."""
    kind = type(value)
    if is_users_function(value):
        return (
            as_data(reading, value) if named else reading.link(("function", id(value)), read_function, value)
        )
    if kind is MethodType:
        return _method(reading, value)
    if issubclass(kind, partial):
        return _partial(reading, value)
    if kind in (staticmethod, classmethod):
        return values.group(kind.__name__, [values.encode(reading, value.__func__)])
    if issubclass(kind, property | cached_property):
        parts = [getattr(value, name, None) for name in ("fget", "fset", "fdel", "func")]
        return values.group("property", [values.encode(reading, part) for part in parts])
    if kind is FunctionType or (wrapped_by(value) is not None and not kinds.is_users(kind)):
        return reading.link(
            ("library", id(value)), _read_library_function, value, reading.label, reading.name
        )
    if kind is BuiltinFunctionType or kind.__name__ in _C_METHODS:
        owner = getattr(value, "__self__", None)
        if owner is None or isinstance(owner, ModuleType):
            module = getattr(value, "__module__", None) or "builtins"
            return _by_name(reading, module, getattr(value, "__qualname__", value.__name__))
        return _library_method(reading, owner, value.__name__)
    return None


def as_data(reading: Reading, function: FunctionType) -> str:
    """A function that is handed on, perhaps as a tool to describe to a model: its name and types count."""
    name = function.__name__
    if name == "<lambda>":
        name = reading.graph.sources.summary(function.__code__).digest
    return values.group(name, [values.encode(reading, function), _signature(reading, function)])


def _by_name(reading: Reading, module: str, name: str) -> str:
    top = module.partition(".")[0]
    if spot := hazards.hazard_named([top.lstrip("_"), *name.split(".")]):
        reading.spots += (spot,)
    library = library_of_module(module) or top
    return f"function({library} {name}{revisions_of(library, name)})"


def _signature(reading: Reading, function: Any) -> str:
    try:
        hints = resolve_hints(function)
    except NameError:
        hints = function.__annotations__
    return values.group("hints", [f"{name}:{values.encode(reading, hint)}" for name, hint in hints.items()])


def read_function(
    reading: Reading, function: FunctionType, taken_apart: Collection[str] | None = None
) -> None:
    """For the function being traced, the tracer itself hashes and watches what is `taken_apart`."""
    code = function.__code__
    summary = reading.graph.sources.summary(code)
    if taken_apart is None:
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            reading.attribute(function, name)
    name = code.co_qualname.rpartition("<locals>.")[2]
    reading.label = f"{'method' if '.' in name else 'helper'} {name}"
    reading.function = function
    reading.where = f"{code.co_filename}:{code.co_firstlineno}"
    reading.text = summary.digest
    reading.attributes = summary.attributes
    reading.folder = project_folder(function.__globals__)
    if summary.reads_files:
        reading.spots += (hazards.FILE,)
    for use in summary.uses:
        if use.root not in summary.parameters and use.root not in (taken_apart or ()):
            access.link_name(reading, function, use)
    if function.__kwdefaults__:
        reading.items(function.__kwdefaults__, "values", function.__kwdefaults__.values())
    if function.__defaults__ or function.__kwdefaults__:
        for parameter, default in sorted(defaults_of(function).items()):
            if parameter not in (taken_apart or ()):
                link_argument(reading, function, parameter, default, parameter, "default")


def link_argument(
    reading: Reading, function: FunctionType, parameter: str, value: Any, name: str, role: str
) -> str:
    """Links to what `function` does with `value`, which it gets as `parameter`."""
    key = (
        "argument",
        id(function),
        parameter,
        (role, name, values.encode(reading, value)) if type(value) in kinds.ATOMS else id(value),
    )
    return reading.link(key, _read_argument, function, parameter, value, name, role)


def _read_argument(
    reading: Reading, function: FunctionType, parameter: str, value: Any, name: str, role: str
) -> None:
    reading.text = parameter
    uses = [use for use in reading.graph.sources.summary(function.__code__).uses if use.root == parameter]
    if uses and all(use.argument == CREDENTIAL for use in uses):
        return
    if type(value) in kinds.ATOMS:
        reading.label = f"{role} {name}"
        reading.text += values.encode(reading, value)
        return
    for use in uses:
        access.link_value(reading, function, use, value, name, role)


def link_shared_writes(reading: Reading, method: FunctionType, cls: type) -> None:
    """Notes what a method writes to its class's attributes through `self`, whichever instance that is."""
    summary = reading.graph.sources.summary(method.__code__)
    for use in summary.uses:
        if use.root in summary.parameters[:1] and len(use.path) > 1 and use.path[0][0] == ATTRIBUTE:
            first = use.path[0][1]
            shared = first == "__class__" or isinstance(kinds.class_attribute(cls, first), dict | list | set)
            if shared and use.only_writes() and not _is_set_per_instance(reading, cls, first):
                path = use.path[1:] if first == "__class__" else use.path
                access.link_value(
                    reading, method, Use(use.root, path, use.mode), cls, cls.__name__, "attribute"
                )


def _is_set_per_instance(reading: Reading, cls: type, name: str) -> bool:
    constructor = kinds.class_attribute(cls, "__init__")
    if not is_users_function(constructor):
        return False
    summary = reading.graph.sources.summary(constructor.__code__)
    return any(Use(own, ((ATTRIBUTE, name),), STORE) in summary.uses for own in summary.parameters[:1])


def methods_text(reading: Reading, cls: type, name: str) -> str:
    """The code of a method and of those it names. A fingerprint answers only for an object's data."""
    names, texts = [name], []
    for current in names:  # grows as it goes
        for base in filter(kinds.is_users, cls.__mro__):
            member = reading.class_entry(base, current)
            member = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
            if isinstance(member, FunctionType) and is_users_function(member):
                summary = reading.graph.sources.summary(member.__code__)
                texts.append(summary.digest)
                names += sorted(summary.attributes.difference(names))
    return "".join(texts)


def _pass(reading: Reading, function: Any, argument: int | str, value: Any, name: str, role: str) -> str:
    if target := parameter_of(function, argument):
        return link_argument(reading, *target, value, name or target[1], role)
    return values.encode(reading, value)


def link_receiver(reading: Reading, function: Any, receiver: Any, name: str) -> str:
    """A method's code, and only as much of its object as that code uses."""
    texts = [values.encode(reading, function), _pass(reading, function, 0, receiver, name, "attribute")]
    return values.group("method", texts)


def _method(reading: Reading, method: MethodType) -> str:
    function, receiver = method.__func__, method.__self__
    if parameter_of(function, 0) or is_users_function(function):
        return link_receiver(reading, function, receiver, "self")
    return _library_method(reading, receiver, getattr(function, "__name__", ""))


def _library_method(reading: Reading, receiver: Any, name: str) -> str:
    if kinds.short_name(type(receiver)) == "random.Random":
        return _by_name(reading, "random", name)
    return name + access.link_method(reading, receiver, name)


def _partial(reading: Reading, value: "partial[Any]") -> str:
    function, shift = value.func, 0
    texts = [values.encode(reading, function)]
    if type(function) is MethodType:
        function, shift = function.__func__, 1
    reading.items(value.keywords, "values", value.keywords.values())
    for position, argument in enumerate(value.args, shift):
        texts.append(_pass(reading, function, position, argument, "", "partial argument"))
    named = sorted(keyword for keyword in value.keywords if parameter_of(function, keyword))
    for keyword in dict.fromkeys([*named, *value.keywords]):  # `**kwargs` sees their order
        argument = value.keywords[keyword]
        texts.append(keyword + _pass(reading, function, keyword, argument, keyword, "partial argument"))
    return values.group("partial", texts)


def _read_library_function(reading: Reading, function: Any, label: str, name: str) -> None:
    """By name. If a library's decorator or factory made it, also by the user's code and settings inside."""
    reading.name = name
    if type(function) is FunctionType:
        module, qualified = str(function.__globals__.get("__name__")), function.__code__.co_qualname
    else:
        module, qualified = type(function).__module__, type(function).__qualname__
    texts = [_by_name(reading, module, qualified)]
    reading.label = f"library {module.partition('.')[0].lstrip('_')}"
    wrapped = wrapped_by(function)
    is_transparent = wrapped is not None and module.partition(".")[0] in ("functools", "contextlib")
    if wrapped is not None:
        texts.append(values.encode(reading, wrapped))
    if is_transparent:  # `singledispatch` keeps its variants in a registry
        texts.append(values.encode(reading, getattr(function, "registry", None)))
    else:
        texts += [_signature(reading, wrapped)] if is_users_function(wrapped) else []
        for cell in getattr(function, "__closure__", None) or ():
            held = reading.attribute(cell, "cell_contents")
            # A decorator's other objects are its own machinery: statistics, caches and locks.
            if wrapped is None or type(held) in kinds.ATOMS or is_users_function(held):
                texts.append(values.encode(reading, held, (id(function),) if wrapped is None else ()))
    reading.text = values.group("library", texts)
