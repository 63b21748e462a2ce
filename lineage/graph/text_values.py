"""Values that arrive as text, read according to the type that they are declared with."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from enum import Enum
from typing import Any, Literal, NoReturn, get_args, get_origin

from lineage.data.classes import field_types, members
from lineage.data.paths import NoSuchField, allows_none, follow, root_type
from lineage.errors import InputError
from lineage.graph.address import split_address
from lineage.graph.graph import Graph


def typed(name: str, text: str, annotation: Any) -> Any:
    """The text as JSON where the type has a place for that. Otherwise as it is, for pydantic to read."""
    options = [option for option in members(annotation) if option is not type(None)]
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as problem:
        if options and all(map(_is_structure, options)):
            reason = "it is nested too deeply" if isinstance(problem, RecursionError) else problem
            raise InputError(f"{name} takes JSON, and {text[:60]!r} is not: {reason}.") from None
    else:
        if allows_none(annotation) if value is None else any(_takes(option, value) for option in options):
            return value
    return text if any(map(_is_text, options)) else text.strip()


def input_type(graph: Graph, address: str) -> Any:
    with suppress(NoSuchField):  # the workspace refuses a wrong address, and says more about it
        name, path, dotted = split_address(address, graph.inputs, "input")
        return follow(graph.inputs[name].type.annotation, path, dotted=dotted)[1]
    return str


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _is_text(option: Any) -> bool:
    return option in (Any, object, str, bytes)


def _is_structure(option: Any) -> bool:
    kind = get_origin(option) or option
    if not isinstance(kind, type) or issubclass(kind, str | bytes | Enum) or root_type(kind):
        return False
    return issubclass(kind, Mapping | Collection) or field_types(kind) is not None


def _takes(option: Any, value: Any) -> bool:
    if option in (Any, object):
        return True
    if root := root_type(option):
        return any(_takes(inner, value) for inner in members(root))
    if isinstance(value, dict | list):
        return _is_structure(option)
    if get_origin(option) is Literal or (isinstance(option, type) and issubclass(option, Enum)):
        choices = [getattr(choice, "value", choice) for choice in get_args(option) or option]
        return any(type(choice) is type(value) and choice == value for choice in choices)
    return not isinstance(value, str) and (option is type(value) or (option, type(value)) == (float, int))
