"""Splitting a file of edits into its entries, each with its line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lineage.base.limits import MAX_NESTING
from lineage.base.parsing import yaml_documents
from lineage.errors import DefinitionError, InputError

_BETWEEN = re.compile(r"[\s,]*")
_COMMENT = re.compile(r"^[ \t]*(?:#|//).*$", re.M)
_COMMAND_LINE = re.compile(r"(?:set|pin|unpin|say)\s+[^:\s]|undo\s*$|[^\s:=\[{\-][^\s:=]*\s*=")

Entries = list[tuple[int, Any]]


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
        documents = yaml_documents(text, str(path), verbatim=True)
    except DefinitionError as error:
        raise InputError(str(error)) from None
    if len(documents) == 1 and isinstance(top := documents[0].value, dict) and list(top) == ["edits"]:
        documents = [top["edits"]] if isinstance(top["edits"].value, list) else documents
    return [(entry.place.line, entry.plain()) for document in documents for entry in document.items()]
