"""A node function's parameters and annotations."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any

from lineage.codehash.hints import resolve_hints
from lineage.errors import DefinitionError
from lineage.graph.declarations import NodeSpec


@dataclass(frozen=True, slots=True)
class Parameters:
    names: tuple[str, ...]
    optional: frozenset[str]
    bound: frozenset[str]
    """Given a value by `functools.partial`, so not wired by name."""
    positional: tuple[str, ...]
    catch_all: str | None


class Signatures:
    """Many nodes share a function, or its code, and `inspect` is slow."""

    def __init__(self) -> None:
        self._by_function: dict[int, tuple[Parameters, dict[str, Any]]] = {}
        self._by_shape: dict[tuple[Any, ...], Parameters] = {}

    def of(self, spec: NodeSpec) -> tuple[Parameters, dict[str, Any]]:
        fn = spec.fn
        if id(fn) not in self._by_function:
            try:
                hints = resolve_hints(fn, spec.namespace)
                self._by_function[id(fn)] = _with_annotated(self._parameters(fn), fn, hints), hints
            except NameError as error:
                raise DefinitionError(
                    f"Node {spec.name!r}: an annotation cannot be resolved: {error}"
                ) from None
            except (TypeError, ValueError, SyntaxError, AttributeError) as error:
                raise DefinitionError(f"Node {spec.name!r}: its signature cannot be read: {error}") from None
        return self._by_function[id(fn)]

    def _parameters(self, fn: Callable[..., Any]) -> Parameters:
        if type(fn) is not FunctionType or fn.__dict__:
            return _inspect(fn)
        code = fn.__code__
        counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
        shape = code.co_varnames, counts, len(fn.__defaults__ or ()), *(fn.__kwdefaults__ or ())
        if shape not in self._by_shape:
            self._by_shape[shape] = _inspect(fn)
        return self._by_shape[shape]


def _with_annotated(parameters: Parameters, fn: Callable[..., Any], hints: dict[str, Any]) -> Parameters:
    """A generated `**kwargs` function may name its parameters in `__annotations__` alone."""
    if not parameters.catch_all or not hints.keys() - {"return", parameters.catch_all, *parameters.names}:
        return parameters
    spelled = {"return", *inspect.signature(fn).parameters}
    return replace(parameters, names=(*parameters.names, *(name for name in hints if name not in spelled)))


def _inspect(fn: Callable[..., Any]) -> Parameters:
    parameters = inspect.signature(fn).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return Parameters(
        names=tuple(p.name for p in named),
        optional=frozenset(p.name for p in named if p.default is not p.empty),
        bound=frozenset(fn.keywords if isinstance(fn, functools.partial) else ()),
        positional=tuple(p.name for p in named if p.kind is p.POSITIONAL_ONLY),
        catch_all=next((p.name for p in parameters if p.kind is p.VAR_KEYWORD), None),
    )
