"""Can a value of one type be handed to a parameter of another?"""

from __future__ import annotations

import collections.abc as abc
import datetime as dt
import typing
from collections.abc import Iterable
from typing import Any, Literal, get_args, get_origin

from lineage.data.classes import bare, is_namesake, is_typed_dict, members

_PROMOTIONS = {(int, float), (int, complex), (float, complex)}
# pydantic's classes that only constrain: their values are plain strings and dates.
_CONSTRAINED = {
    "EmailStr": str,
    **dict.fromkeys(("PastDate", "FutureDate"), dt.date),
    **dict.fromkeys(("AwareDatetime", "NaiveDatetime", "PastDatetime", "FutureDatetime"), dt.datetime),
}


def assignable(source: Any, target: Any) -> bool | None:
    """`None` when the types do not tell, so that the value itself has to be checked."""
    return True if source is target else _assignable(source, target, 0)


def _assignable(source: Any, target: Any, depth: int) -> bool | None:
    if depth > 8:  # a recursive alias
        return None
    if is_json_value(source):
        source = Any
    targets = members(target)
    sources = [
        part
        for member in members(source)
        for part in ([Literal[value] for value in get_args(member)] if _is_literal(member) else [member])
    ]
    return _all(_any(_fits(one, other, depth + 1) for other in targets) for one in sources)


def _pydantic_name(annotation: Any) -> str:
    is_pydantic = str(getattr(annotation, "__module__", "")).startswith("pydantic.")
    return getattr(annotation, "__name__", "") if is_pydantic else ""


def is_json_value(annotation: Any) -> bool:
    """pydantic's `JsonValue` says as little as `Any` does, so it is the value that gets checked."""
    return get_origin(bare(annotation)) is typing.Union and any(
        _pydantic_name(part) == "JsonValue" for member in members(annotation) for part in get_args(member)
    )


def _generic(annotation: Any) -> tuple[Any, tuple[Any, ...]]:
    """The class and arguments of a type. pydantic makes `Box[int]` a class of its own."""
    made = getattr(annotation, "__pydantic_generic_metadata__", None)
    if made and made["origin"]:
        return made["origin"], made["args"]
    return get_origin(annotation) or annotation, get_args(annotation)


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
    source = _CONSTRAINED.get(_pydantic_name(source), source)
    if plain := _CONSTRAINED.get(_pydantic_name(target)):
        return False if _fits(source, plain, depth) is False else None
    (given, has), (wanted, wants) = _generic(source), _generic(target)
    if not isinstance(given, type) or not isinstance(wanted, type):
        return None
    if is_typed_dict(wanted) or is_typed_dict(given):
        return None if issubclass(given, abc.Mapping) and issubclass(wanted, abc.Mapping) else False
    try:
        if not issubclass(given, wanted):
            return None if is_namesake(given, wanted) else (given, wanted) in _PROMOTIONS
        if isinstance(source, type) and isinstance(target, type) and issubclass(source, target):
            return True
    except TypeError:  # a protocol that cannot be checked
        return None
    return _arguments_fit(given, has, wanted, wants, depth)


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
