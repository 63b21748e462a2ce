"""The cases of a comparison: from Python, JSON lines, or CSV as spreadsheets save it."""

from __future__ import annotations

import csv
import difflib
import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from lineage.base.limits import ARTIFACT_LIMIT, MAX_ARTIFACT_BYTES
from lineage.base.textfiles import read_text
from lineage.data.classes import members
from lineage.data.paths import ABSENT, NoSuchField, allows_none
from lineage.errors import InputError, suggest
from lineage.graph.address import split_address
from lineage.graph.graph import Graph
from lineage.graph.json_values import edits_from_json
from lineage.graph.text_values import input_type, typed

_NAMING = ("case", "id")
_GROUPED = re.compile(r"\s*-?[1-9]\d{0,2}\.\d{3}\s*")
_Rows = list[tuple[str, Mapping[str, Any]]]
"""Each with its place."""


class Case(NamedTuple):
    name: str
    place: str
    inputs: dict[str, Any]


def input_of(graph: Graph, address: object) -> str | None:
    try:
        return split_address(address, graph.inputs, "input")[0]
    except NoSuchField:
        return None


def cases_of(given: object, graph: Graph) -> list[Case]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"cases takes a file, or a list of dicts of inputs, not {given!r:.60}.")
    rows = [(f"case {number}", row) for number, row in enumerate(given, 1)]
    for place, row in rows:
        if not isinstance(row, Mapping):
            raise InputError(f"{place}: a case is a dict of inputs, not {row!r:.60}.")
    return _cases(rows, graph, "cases")


def read_cases(path: Path, graph: Graph) -> list[Case]:
    """The content decides the format."""
    text = read_text(path, max_bytes=MAX_ARTIFACT_BYTES, limit=ARTIFACT_LIMIT)
    is_json = text.lstrip().startswith(("{", "[")) or path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return _cases(
        list(_json_rows(text, path, graph) if is_json else _csv_rows(text, path, graph)), graph, str(path)
    )


def _cases(rows: _Rows, graph: Graph, source: str) -> list[Case]:
    if not rows:
        raise InputError(f"{source}: there are no cases.")
    columns = {column: place for place, row in reversed(rows) for column in row}
    others = {column: place for column, place in columns.items() if not input_of(graph, column)}
    naming = next((column for column in _NAMING if column in others), None)
    others.pop(naming or "", None)
    for column, place in others.items():
        absent = graph.inputs.keys() - columns.keys()
        if difflib.get_close_matches(str(column).partition(".")[0].lower(), absent, cutoff=0.8):
            raise InputError(f"{place}: there is no input {column!r}.{suggest(column, absent)}")
    if others and not any(input_of(graph, column) for column in columns):
        column, place = next(iter(others.items()))
        raise InputError(f"{place}: there is no input {column!r}.{suggest(column, graph.inputs)}")
    if others:
        warnings.warn(f"{source}: not inputs, so left out: {', '.join(map(repr, others))}.", stacklevel=4)
    cases: dict[str, Case] = {}
    for number, (place, row) in enumerate(rows, 1):
        name = str(number if naming is None or row.get(naming) in (None, "") else row[naming]).strip()
        if name in cases:
            raise InputError(f"{place}: the case at {cases[name].place} is named {name!r} too.")
        inputs = {column: value for column, value in row.items() if column not in others and column != naming}
        cases[name] = Case(name, place, inputs)
    return list(cases.values())


def _json_rows(text: str, path: Path, graph: Graph) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Objects one after another, or in a list."""
    decoder, start, at, line = json.JSONDecoder(object_pairs_hook=_unique), re.compile(r"\S"), 0, 1
    while found := start.search(text, at):
        line += text.count("\n", at, found.start())
        try:
            value, at = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            raise InputError(f"{path}:{error.lineno}: this is not JSON: {error.msg}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{line}: {error}.") from None
        for number, row in enumerate(value if isinstance(value, list) else [value], 1):
            place = f"{path}:{line}" + (f": entry {number}" if isinstance(value, list) else "")
            if not isinstance(row, dict):
                raise InputError(f"{place}: a case is an object that maps inputs to values.")
            yield place, edits_from_json(graph, row)
        line += text.count("\n", found.start(), at)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return found


def _csv_rows(text: str, path: Path, graph: Graph) -> Iterator[tuple[str, Mapping[str, Any]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ARTIFACT_BYTES))
    if not text.strip():
        return
    delimiter, first, header = _header(text, path, graph)
    if twice := [name for name, times in Counter(header).items() if times > 1 and input_of(graph, name)]:
        raise InputError(f"{path}:{first}: there are two columns for {twice[0]!r}.")
    for line, cells in _records(text, delimiter, path):
        if line <= first or not any(map(str.strip, cells)):
            continue
        place = f"{path}:{line}"
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(
                f"{place}: {len(cells)} cells under {len(header)} headings. "
                f"Put double quotes around text that has a {delimiter!r}."
            )
        if [_column(cell, graph) for cell in cells[: len(header)]] == header and len(header) > 1:
            continue  # two exports, one after the other
        row = dict(zip(header, [*cells, *[""] * len(header)], strict=False))
        try:
            yield place, edits_from_json(graph, dict(_values(row, graph, delimiter)))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None


def _header(text: str, path: Path, graph: Graph) -> tuple[str, int, list[str]]:
    """The first row that names inputs, under the delimiter by which it names most. A title may precede."""
    found: list[tuple[int, int, int, int, str, list[str]]] = []
    for delimiter in ",;\t|":
        for line, cells in _records(text, delimiter, None):
            names = [_column(cell, graph) for cell in cells]
            if known := sum(bool(input_of(graph, name)) and not {*",;\t|"} & {*name} for name in names):
                while not names[-1]:
                    names.pop()
                found.append((line, -known, -len(names), len(found), delimiter, names))
                break
    if not found:
        raise InputError(f"{path}: no row of headings names an input.{suggest('', graph.inputs)}")
    line, *_, delimiter, names = min(found)
    return delimiter, line, names


def _records(text: str, delimiter: str, path: Path | None) -> Iterator[tuple[int, list[str]]]:
    """Each with the line on which it starts. Without a `path` to blame, it is lenient."""
    reader, line = (
        csv.reader(io.StringIO(text), delimiter=delimiter, strict=bool(path), skipinitialspace=True),
        1,
    )
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}:{line}: {error}. Write a double quote inside a quoted cell twice."
        ) from None


def _column(heading: str, graph: Graph) -> str:
    """A heading may have capitals, and spaces for underscores."""
    exact = heading.strip()
    plain = "_".join(exact.lower().split())
    for name in (exact, plain):
        if input_of(graph, name):
            return name
    return next((name for name in (*graph.inputs, *_NAMING) if name.lower() == plain), exact)


def _values(row: Mapping[str, str], graph: Graph, delimiter: str) -> Iterator[tuple[str, Any]]:
    """An empty cell stands for the default; where there is none, for `None` or empty text."""
    for column, cell in row.items():
        source, annotation = input_of(graph, column), input_type(graph, column)
        if source is None:
            if column or cell.strip():
                yield column, cell
        elif _GROUPED.fullmatch(cell) and {*members(annotation)} & (
            {int, float, Decimal} if delimiter == ";" else {int}
        ):
            whole = cell.strip().replace(".", "")
            raise InputError(
                f"{column} is {cell!r}, where the dot may mark thousands. Write {whole} or {cell.strip()}0."
            )
        elif cell.strip():
            yield column, typed(column, cell, annotation)
        elif graph.inputs[source].default is ABSENT:
            if allows_none(annotation):
                yield column, None
            elif annotation is str:
                yield column, cell
