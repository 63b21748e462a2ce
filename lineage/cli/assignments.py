"""Reading `name=value` arguments according to the type that the name is declared with."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn, get_args, get_origin

from lineage.base.limits import ARTIFACT_LIMIT, MAX_ARTIFACT_BYTES
from lineage.base.textfiles import read_text
from lineage.cli.terminal import repaired
from lineage.data.classes import field_types, members
from lineage.data.editing import DELETE
from lineage.data.paths import NoSuchField, allows_none, follow, root_type
from lineage.errors import InputError
from lineage.graph.address import split_address
from lineage.graph.graph import Graph
from lineage.graph.json_values import edits_from_json, pin_from_json

if TYPE_CHECKING:
    from lineage.nodes import Form


def pipeline_edits(graph: Graph, arguments: Sequence[str], unset: Sequence[str]) -> dict[str, Any]:
    edits = {name: typed(name, text, _input_type(graph, name)) for name, text in _pairs(arguments, unset)}
    return edits_from_json(graph, edits) | dict.fromkeys(map(repaired, unset), DELETE)


def pinned_value(graph: Graph, name: str, text: str) -> Any:
    node = graph.nodes.get(name.partition("[")[0])
    return pin_from_json(graph, name, typed(name, text_of(text), node.result.annotation if node else str))


def fact_edits(form: Form, arguments: Sequence[str], unset: Sequence[str]) -> dict[str, Any]:
    """A fact is given in words, as it would be said. No words clear it."""
    facts: dict[str, Any] = {}
    for name, text in _pairs(arguments, unset):
        facts[name] = words = text.strip() or None
        slot = form.slots.get(name)
        if slot and words and words[0] in "[{" and (slot.many or slot.type != "text"):
            facts[name] = typed(name, words, list | dict)
    return facts | dict.fromkeys(map(repaired, unset))


def text_of(value: str) -> str:
    """`@file` stands for that file's text, and `@@` for a leading `@`."""
    if value.startswith("@") and not value.startswith("@@"):
        path = Path(os.path.expanduser(value[1:]))
        if not os.path.exists(path) or value == "@":
            raise InputError(f"There is no file {value[1:]!r}. For text that starts with @, write @{value}.")
        return read_text(path, max_bytes=MAX_ARTIFACT_BYTES, limit=ARTIFACT_LIMIT)
    return repaired(value.removeprefix("@"))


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


def _pairs(arguments: Sequence[str], unset: Sequence[str]) -> list[tuple[str, str]]:
    pairs, seen = [], set(map(repaired, unset))
    for argument in arguments:
        name, equals, value = argument.partition("=")
        name = repaired(name)
        if not (name and equals):
            raise InputError(
                f"An edit is name=value or name=@file, not {argument!r}. Quote a value with spaces."
            )
        if name in seen:
            raise InputError(f"{name!r} is edited twice in one command.")
        seen.add(name)
        pairs.append((name, text_of(value)))
    return pairs


def _input_type(graph: Graph, address: str) -> Any:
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
