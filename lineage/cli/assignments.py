"""Reading `name=value` arguments according to the type that the name is declared with."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lineage.base.limits import ARTIFACT_LIMIT, MAX_ARTIFACT_BYTES
from lineage.base.textfiles import read_bytes, read_text
from lineage.cli.terminal import repaired
from lineage.data.classes import members
from lineage.data.editing import DELETE
from lineage.errors import InputError
from lineage.graph.graph import Graph
from lineage.graph.json_values import edits_from_json, pin_from_json
from lineage.graph.text_values import input_type, typed

if TYPE_CHECKING:
    from lineage.nodes import Form


def pipeline_edits(graph: Graph, arguments: Sequence[str], unset: Sequence[str]) -> dict[str, Any]:
    edits = {name: _value(name, given, input_type(graph, name)) for name, given in _pairs(arguments, unset)}
    return edits_from_json(graph, edits) | dict.fromkeys(map(repaired, unset), DELETE)


def pinned_value(graph: Graph, name: str, text: str) -> Any:
    node = graph.nodes.get(name.partition("[")[0])
    return pin_from_json(graph, name, _value(name, text, node.result.annotation if node else str))


def fact_edits(form: Form, arguments: Sequence[str], unset: Sequence[str]) -> dict[str, Any]:
    """A fact is given in words, as it would be said. No words clear it."""
    facts: dict[str, Any] = {}
    for name, given in _pairs(arguments, unset):
        facts[name] = words = text_of(given).strip() or None
        slot = form.slots.get(name)
        if slot and words and words[0] in "[{" and (slot.many or slot.type != "text"):
            facts[name] = typed(name, words, list | dict)
    return facts | dict.fromkeys(map(repaired, unset))


def text_of(value: str) -> str:
    """`@file` stands for that file's text, and `@@` for a leading `@`."""
    if path := _file_of(value):
        return read_text(path, max_bytes=MAX_ARTIFACT_BYTES, limit=ARTIFACT_LIMIT)
    return repaired(value.removeprefix("@"))


def _file_of(value: str) -> Path | None:
    if not value.startswith("@") or value.startswith("@@"):
        return None
    path = Path(os.path.expanduser(value[1:]))
    if not os.path.exists(path) or value == "@":
        raise InputError(f"There is no file {value[1:]!r}. For text that starts with @, write @{value}.")
    return path


def _value(name: str, given: str, annotation: Any) -> Any:
    if members(annotation) in ([bytes], [bytes, type(None)]) and (path := _file_of(given)):
        return read_bytes(path, max_bytes=MAX_ARTIFACT_BYTES, limit=ARTIFACT_LIMIT)
    return typed(name, text_of(given), annotation)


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
        pairs.append((name, value))
    return pairs
