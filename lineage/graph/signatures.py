"""A node function's parameters and annotations."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

from lineage.codehash.hints import resolve_hints, signature_of
from lineage.errors import DefinitionError
from lineage.graph.declarations import NodeSpec


class Parameters(NamedTuple):
    names: tuple[str, ...]
    optional: frozenset[str]
    bound: frozenset[str]
    """Given a value by `functools.partial`, so not wired by name."""
    positional: tuple[str, ...]
    catch_all: str | None


class Signatures:
    """Many nodes share a function, and `inspect` is slow."""

    def __init__(self) -> None:
        self._by_function: dict[int, tuple[Parameters, dict[str, Any]]] = {}

    def of(self, spec: NodeSpec) -> tuple[Parameters, dict[str, Any]]:
        fn = spec.fn
        if id(fn) not in self._by_function:
            try:
                hints = resolve_hints(fn, spec.namespace)
                self._by_function[id(fn)] = _with_annotated(_parameters(fn), fn, hints), hints
            except NameError as error:
                raise DefinitionError(
                    f"Node {spec.name!r}: an annotation cannot be resolved: {error}"
                ) from None
            except (TypeError, ValueError, SyntaxError, AttributeError) as error:
                raise DefinitionError(f"Node {spec.name!r}: its signature cannot be read: {error}") from None
        return self._by_function[id(fn)]


def _parameters(fn: Callable[..., Any]) -> Parameters:
    if type(fn) is not FunctionType or fn.__dict__:
        return _inspect(fn)
    code = fn.__code__
    count, named = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    names = code.co_varnames
    with_defaults = names[max(count - len(fn.__defaults__ or ()), 0) : count]
    stars = named + bool(code.co_flags & inspect.CO_VARARGS)
    return Parameters(
        names=names[:named],
        optional=frozenset((*with_defaults, *(fn.__kwdefaults__ or ()))),
        bound=frozenset(),
        positional=names[: code.co_posonlyargcount],
        catch_all=names[stars] if code.co_flags & inspect.CO_VARKEYWORDS else None,
    )


def _with_annotated(parameters: Parameters, fn: Callable[..., Any], hints: dict[str, Any]) -> Parameters:
    """A generated `**kwargs` function may name its parameters in `__annotations__` alone."""
    if not parameters.catch_all or not hints.keys() - {"return", parameters.catch_all, *parameters.names}:
        return parameters
    spelled = {"return", *signature_of(fn).parameters}
    return parameters._replace(names=(*parameters.names, *(name for name in hints if name not in spelled)))


def _inspect(fn: Callable[..., Any]) -> Parameters:
    parameters = signature_of(fn).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return Parameters(
        names=tuple(p.name for p in named),
        optional=frozenset(p.name for p in named if p.default is not p.empty),
        bound=frozenset(fn.keywords if isinstance(fn, functools.partial) else ()),
        positional=tuple(p.name for p in named if p.kind is p.POSITIONAL_ONLY),
        catch_all=next((p.name for p in parameters if p.kind is p.VAR_KEYWORD), None),
    )
