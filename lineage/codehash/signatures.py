"""The name and types of a function, which count when it is handed on and not only called."""

from functools import WRAPPER_ASSIGNMENTS
from types import FunctionType
from typing import Any

from lineage.codehash.hints import annotations_of, resolve_hints
from lineage.codehash.units import Visit, group

SET_BY_WRAPS = frozenset({"__wrapped__", "__signature__", "cache_parameters", *WRAPPER_ASSIGNMENTS})


def as_data(visit: Visit, function: FunctionType) -> str:
    """A function that is handed on, perhaps as a tool to describe to a model: its name and types count."""
    name = function.__name__
    visit.extra_attributes(f"the attributes of {name}", function, SET_BY_WRAPS)
    if name == "<lambda>":
        name = visit.sources.summary(function.__code__).digest
    return group(name, [visit.encode(function), signature_text(visit, function)])


def signature_text(visit: Visit, function: Any) -> str:
    try:
        hints = resolve_hints(function)
    except NameError:
        hints = annotations_of(function)
    return group("hints", [f"{name}:{visit.encode(hint)}" for name, hint in hints.items()])
