"""Can a value of one type be handed to a parameter of another?"""

from __future__ import annotations

import collections.abc as abc
import typing
from collections.abc import Iterable
from typing import Any, Literal, get_args, get_origin

from lineage.data.classes import is_typed_dict
from lineage.data.paths import members

_PROMOTIONS = {(int, float), (int, complex), (float, complex)}


def assignable(source: Any, target: Any) -> bool | None:
    """`None` when the types do not tell, so that the value itself has to be checked."""
    return True if source is target else _assignable(source, target, 0)


def _assignable(source: Any, target: Any, depth: int) -> bool | None:
    if depth > 8:  # a recursive alias
        return None
    targets = members(target)
    sources = [
        part
        for member in members(source)
        for part in ([Literal[value] for value in get_args(member)] if _is_literal(member) else [member])
    ]
    return _all(_any(_fits(one, other, depth + 1) for other in targets) for one in sources)


def _all(verdicts: Iterable[bool | None]) -> bool | None:
    found = set(verdicts)
    return False if False in found else None if None in found else True


def _any(verdicts: Iterable[bool | None]) -> bool | None:
    found = set(verdicts)
    return True if True in found else None if None in found else False


def _is_literal(annotation: Any) -> bool:
    return get_origin(annotation) is Literal


def _fits(source: Any, target: Any, depth: int) -> bool | None:
    if target in (Any, object) or source == target:
        return True
    if source in (Any, object) or isinstance(source, str | typing.ForwardRef):
        return None
    if _is_literal(source):
        value = get_args(source)[0]
        return value in get_args(target) if _is_literal(target) else _fits(type(value), target, depth)
    if _is_literal(target):
        return None if any(type(option) is source for option in get_args(target)) else False
    given, wanted = get_origin(source) or source, get_origin(target) or target
    if not isinstance(given, type) or not isinstance(wanted, type):
        return None
    if is_typed_dict(wanted) or is_typed_dict(given):
        return None if issubclass(given, abc.Mapping) and issubclass(wanted, abc.Mapping) else False
    try:
        if not issubclass(given, wanted):
            return (given, wanted) in _PROMOTIONS
    except TypeError:  # a protocol that cannot be checked
        return None
    return _arguments_fit(given, get_args(source), wanted, get_args(target), depth)


def _arguments_fit(
    given: type, has: tuple[Any, ...], wanted: type, wants: tuple[Any, ...], depth: int
) -> bool | None:
    if not wants:
        return True
    if not has:
        return None
    if given is tuple:
        if wanted is not tuple or wants[-1] is ...:
            return _all(_assignable(item, wants[0], depth) for item in has if item is not ...)
        if has[-1] is ...:
            return None
        if len(has) != len(wants):
            return False
    return _all(_assignable(one, other, depth) for one, other in zip(has, wants, strict=False))
