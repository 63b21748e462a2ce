"""Splitting a file of edits into its entries, each with its line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from lineage.base.limits import MAX_NESTING
from lineage.errors import InputError

_MOST_VALUES = 1_000_000
_BETWEEN = re.compile(r"[\s,]*")
_COMMENT = re.compile(r"^[ \t]*(?:#|//).*$", re.M)
_COMMAND_LINE = re.compile(r"(?:set|pin|unpin|say)\s+[^:\s]|undo\s*$|[^\s:=\[{\-][^\s:=]*\s*=")

Entries = list[tuple[int, Any]]


class Bare(str):
    """An unquoted value in YAML. What it means depends on the type that it is for."""


class Line(str):
    """The value in a `name=value`."""


def entries_of(text: str, path: Path) -> Entries:
    """The content says which format it is. The suffix only decides whose error is shown."""
    uncommented = _COMMENT.sub("", text)
    start = uncommented.lstrip()
    try:
        if _COMMAND_LINE.match(start.partition("\n")[0]):
            return list(_lines(uncommented, path))
        if not start.startswith(("[", "{")):
            return _yaml(text, path)
        try:
            return list(_json(uncommented, path))
        except InputError:
            if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
                raise
            is_by_line = sum(line.startswith("{") for line in uncommented.split("\n")) > 1 and start[0] == "{"
            return list(_lines(uncommented, path)) if is_by_line else _yaml(text, path)
    except RecursionError:
        raise InputError(f"{path}: nesting is deeper than the limit of {MAX_NESTING} levels.") from None


def _lines(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("{"):
            try:
                yield from _json(line, path, number)
            except InputError:
                yield from _yaml("\n" * (number - 1) + line, path)
        elif line:
            yield number, line


def _json(text: str, path: Path, line: int = 1) -> Iterator[tuple[int, Any]]:
    """One list, or values one after another."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"{path}:{line}: {key!r} is given twice in one entry.")
            found[key] = value
        return found

    decoder, first_line = json.JSONDecoder(object_pairs_hook=unique), line
    at, end = len(text) - len(text.lstrip()), len(text.rstrip())
    counted = 0
    try:
        if text[at] == "[":
            json.loads(text)
            at, end = at + 1, end - 1
        while (at := _BETWEEN.match(text, at).end()) < end:  # type: ignore[union-attr]
            line, counted = line + text.count("\n", counted, at), at
            entry, at = decoder.raw_decode(text, at)
            is_wrapper = isinstance(entry, dict) and list(entry) == ["edits"] and not text[:counted].strip()
            if is_wrapper and at >= end and isinstance(entry["edits"], list):
                yield from ((line, each) for each in entry["edits"])
            else:
                yield line, entry
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}:{first_line + error.lineno - 1}: this is not valid JSON: {error.msg}."
        ) from None
    except ValueError as error:  # an integer too long to read
        raise InputError(f"{path}:{line}: {error}") from None


def _yaml(text: str, path: Path) -> Entries:
    try:
        documents = [node for node in yaml.compose_all(text, yaml.SafeLoader) if node.value != ""]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = min(mark.line + 1, text.rstrip().count("\n") + 1) if mark else 1
        hint = _hint(text.split("\n")[:line])
        raise InputError(f"{path}:{line}: this is not valid YAML: {error.problem}.{hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{path}:{line}: the character U+{error.character:04X} is not allowed.") from None
    if len(documents) == 1 and isinstance(documents[0], yaml.MappingNode) and len(documents[0].value) == 1:
        key, inner = documents[0].value[0]
        documents = [inner] if key.value == "edits" and isinstance(inner, yaml.SequenceNode) else documents
    nodes = [
        each for top in documents for each in (top.value if isinstance(top, yaml.SequenceNode) else [top])
    ]
    values = _YamlValues(path)
    return [(node.start_mark.line + 1, values.of(node)) for node in nodes]


def _hint(lines: list[str]) -> str:
    """The likely cause of a syntax error on the last of these lines."""
    if lines[-1].lstrip().startswith("```"):
        return " Remove the ``` lines around the edits."
    if lines[-1].lstrip(" ").startswith("\t"):
        return " Indent with spaces, not tabs."
    if spaced := [number for number, line in enumerate(lines, 1) if ":\xa0" in line]:
        return f" Line {spaced[-1]} has a no-break space (U+00A0); type an ordinary one."
    return " Put quotes around a value that starts with @ or holds ': ' or '?'."


class _YamlValues:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._count = 0

    def of(self, node: yaml.Node, level: int = 0) -> Any:
        self._count += 1
        if level > MAX_NESTING:
            raise self._error(node, f"nesting is deeper than the limit of {MAX_NESTING} levels.")
        if self._count > _MOST_VALUES:
            raise self._error(
                node, f"with its aliases, the file is past the limit of {_MOST_VALUES:,} values."
            )
        if not re.fullmatch(r"tag:yaml.org,2002:\w+", node.tag):
            raise self._error(
                node, f"the tag {node.tag!r} is not supported. Put quotes around text with a '!'."
            )
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else Bare(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self.of(each, level + 1) for each in node.value]
        found: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be a name.")
            if key.value in found:
                raise self._error(
                    key, f"{key.value!r} is given twice in one entry. Start each entry with '- '."
                )
            value = self.of(child, level + 1)
            if key.value == "<<" and isinstance(value, dict):
                merged |= value
            else:
                found[key.value] = value
        return merged | found

    def _error(self, node: yaml.Node, message: str) -> InputError:
        return InputError(f"{self._path}:{node.start_mark.line + 1}: {message}")
