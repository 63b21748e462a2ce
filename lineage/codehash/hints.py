"""Annotations as types, however they were spelled."""

import inspect
import sys
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, NoneType, SimpleNamespace
from typing import Any

if sys.version_info >= (3, 14):
    from annotationlib import Format

    # Annotations are evaluated when first asked for. A name that is not defined yet stays a reference.
    _LENIENT: dict[str, Any] = {"format": Format.FORWARDREF}
    signature_of = partial(inspect.signature, annotation_format=Format.FORWARDREF)
else:
    _LENIENT: dict[str, Any] = {}
    signature_of = inspect.signature


def annotations_of(owner: Callable[..., Any]) -> dict[str, Any]:
    """The annotations of a function or class as written, whether or not their names are defined."""
    return inspect.get_annotations(owner, **_LENIENT)


def resolve_hints(fn: Callable[..., Any], namespace: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The resolved annotations of what calling `fn` takes and returns, `Annotated` extras included.

    `namespace` holds the local names of the frame that declared `fn`. Raises `NameError`.
    """
    if type(fn) is FunctionType and not fn.__dict__:
        return _of_function(fn, namespace)
    fn = inspect.unwrap(fn, stop=lambda outer: isinstance(outer, MethodType | type) or _has_signature(outer))
    if isinstance(fn, FunctionType):
        return _of_function(fn, namespace)
    if isinstance(fn, partial):
        return _still_taken(fn, resolve_hints(fn.func, namespace))
    if isinstance(fn, MethodType):
        owner = fn.__self__ if isinstance(fn.__self__, type) else type(fn.__self__)
        names = {**(namespace or {}), **_nested_classes(owner)}
        return _still_taken(fn, resolve_hints(fn.__func__, names))
    if isinstance(fn, type):
        return {**_of_constructor(fn, namespace), "return": fn}
    call = inspect.getattr_static(type(fn), "__call__", None)
    return resolve_hints(MethodType(call, fn), namespace) if isinstance(call, FunctionType) else {}


def class_hints(cls: type) -> dict[str, Any]:
    """The annotations written in one class's body. One that cannot be resolved stays as it is spelled."""
    hints = annotations_of(cls)
    for name, annotation in hints.items():
        with suppress(NameError):
            hints[name] = _resolve(annotation, _module_names(cls), _nested_classes(cls), name)
    return hints


def _module_names(cls: type) -> dict[str, Any]:
    return getattr(sys.modules.get(cls.__module__), "__dict__", {})


def _nested_classes(cls: type) -> dict[str, Any]:
    names = {name: value for name, value in vars(cls).items() if isinstance(value, type)}
    parameters = {parameter.__name__: parameter for parameter in vars(cls).get("__type_params__", ())}
    return {cls.__name__: cls, **parameters, **names}


def _still_taken(fn: Callable[..., Any], hints: dict[str, Any]) -> dict[str, Any]:
    try:
        parameters = signature_of(fn).parameters
    except (TypeError, ValueError):
        return hints
    return {name: hint for name, hint in hints.items() if name in parameters or name == "return"}


def _of_constructor(cls: type, namespace: Mapping[str, Any] | None) -> dict[str, Any]:
    try:
        parameters = signature_of(cls).parameters
    except (TypeError, ValueError):
        return {}
    names = {**(namespace or {}), **_nested_classes(cls)}
    constructor = inspect.getattr_static(cls, "__init__")
    module = {**getattr(constructor, "__globals__", {}), **_module_names(cls)}
    return {
        name: _resolve(parameter.annotation, module, names, f"{name!r} of {cls.__name__}")
        for name, parameter in parameters.items()
        if parameter.annotation is not parameter.empty
    }


def _has_signature(fn: Any) -> bool:
    """Whether a function was given a signature by hand."""
    return type(fn) is FunctionType and isinstance(fn.__dict__.get("__signature__"), inspect.Signature)


def _of_function(fn: FunctionType, namespace: Mapping[str, Any] | None) -> dict[str, Any]:
    hints = annotations_of(fn)
    if _has_signature(fn):
        signature = signature_of(fn)
        given = {name: parameter.annotation for name, parameter in signature.parameters.items()}
        given["return"] = signature.return_annotation
        hints = {name: hint for name, hint in hints.items() if name in given}
        hints.update({name: hint for name, hint in given.items() if hint is not signature.empty})
        fn = inspect.unwrap(fn, stop=lambda outer: type(vars(outer).get("__wrapped__")) is not FunctionType)
    names = None
    for name, annotation in hints.items():
        if type(annotation) is not type:
            if names is None:
                names = _local_names(fn, namespace)
            hints[name] = _resolve(annotation, fn.__globals__, names, f"{name!r} of {fn.__name__}")
    return hints


def _local_names(fn: FunctionType, namespace: Mapping[str, Any] | None) -> dict[str, Any]:
    names = dict(namespace or {})
    if names and "<locals>" not in fn.__qualname__:
        # The declaring frame may be another module's, whose names must not hide the function's own.
        names = {name: value for name, value in names.items() if name not in fn.__globals__}
    names.update({parameter.__name__: parameter for parameter in getattr(fn, "__type_params__", ())})
    for name, cell in zip(fn.__code__.co_freevars, fn.__closure__ or (), strict=True):
        with suppress(ValueError):
            names[name] = cell.cell_contents
    return names


def _resolve(annotation: Any, module: dict[str, Any], names: dict[str, Any], place: str) -> Any:
    if annotation is None:
        return NoneType
    if isinstance(annotation, str) and annotation.isidentifier():
        found = names.get(annotation, module.get(annotation, _BUILTIN_TYPES.get(annotation)))
        if isinstance(found, type):
            return found
    holder = SimpleNamespace(__annotations__={"hint": annotation})
    try:
        return typing.get_type_hints(holder, module, names, include_extras=True)["hint"]
    except Exception as error:  # an annotation is any expression, so it can fail in any way
        spelled = getattr(annotation, "__forward_arg__", annotation)
        raise NameError(
            f"cannot resolve the annotation {spelled!r} for {place}: {error}",
            name=getattr(error, "name", None),
        ) from error


_BUILTIN_TYPES = {kind.__name__: kind for kind in (str, int, float, bool, bytes, list, dict)}
