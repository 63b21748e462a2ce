"""Respelling `table.values()`, `sorted(rows)` and the like as `table[...]`, to tell whose entries change."""

import ast
from collections.abc import Iterator
from typing import Any

# Calls that yield the very objects in their first argument, and calls that return one of them.
_REORDERS = frozenset({"list", "tuple", "sorted", "reversed", "iter", "islice", "cycle"})
_PICKS = frozenset({"next", "min", "max", "choice"})
# Any other method, such as `db.list(...)`, only shares a built-in's name.
_AFTER_A_DOT = frozenset({"values", "items", "islice", "cycle", "choice"})


def respelled(node: Any) -> Any:
    """`next(iter(table.values())).n` as `table[...].n`. Any other expression stays as it is."""
    if type(node) is ast.Attribute:
        return ast.Attribute(respelled(node.value), node.attr)
    if type(node) is ast.Subscript:
        if type(node.slice) is not ast.Slice and _called(node.value) in {"values", *_REORDERS}:
            return _element(node.value)
        return ast.Subscript(respelled(node.value), node.slice)
    if _called(node) in _PICKS and node.args and (len(node.args) == 1 or _called(node) == "next"):
        return _element(node.args[0])
    return node


def loop_variables(target: Any, iterable: Any) -> Iterator[tuple[str, Any]]:
    """The names that `for target in iterable` sets, each with an expression for what it holds."""
    called = _called(iterable)
    if type(target) is ast.Name:
        yield target.id, _element(iterable)
    elif type(target) not in (ast.Tuple, ast.List) or not target.elts:
        return
    elif called in _REORDERS and iterable.args:
        yield from loop_variables(target, iterable.args[0])
    elif called == "enumerate" and iterable.args:
        yield from loop_variables(target.elts[-1], iterable.args[0])
    elif called == "items" and type(iterable.func) is ast.Attribute:
        yield from loop_variables(target.elts[-1], iterable.func.value)
    elif called == "zip":
        for part, column in zip(target.elts, iterable.args, strict=False):
            yield from loop_variables(part, column)


def _element(iterable: Any) -> ast.expr:
    called = _called(iterable)
    if called in _REORDERS and iterable.args:
        return _element(iterable.args[0])
    if called == "filter" and len(iterable.args) == 2:
        return _element(iterable.args[1])
    if type(iterable) is ast.Subscript and type(iterable.slice) is ast.Slice:
        return _element(iterable.value)
    if called == "values" and type(iterable.func) is ast.Attribute:
        iterable = iterable.func.value
    return ast.Subscript(respelled(iterable), ast.Constant(...))


def _called(node: Any) -> str | None:
    function = node.func if type(node) is ast.Call else None
    if type(function) is ast.Attribute:
        return function.attr if function.attr in _AFTER_A_DOT else None
    return getattr(function, "id", None)
