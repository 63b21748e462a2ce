"""Reading a file of edits: YAML, JSON, JSON lines, or lines of `name=value`."""

from __future__ import annotations

import json
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lineage.base.document import FLAGS, Bare
from lineage.base.limits import ARTIFACT_LIMIT, MAX_ARTIFACT_BYTES
from lineage.base.parsing import NULLS
from lineage.base.textfiles import read_text
from lineage.churn.experiment import Edit
from lineage.cli.assignments import fact_edits, text_of
from lineage.cli.edit_syntax import entries_of
from lineage.data.paths import NoSuchField, allows_none, follow
from lineage.errors import InputError, suggest
from lineage.graph.address import split_address
from lineage.graph.json_values import edits_from_json, pin_from_json
from lineage.graph.text_values import typed
from lineage.nodes.forms.spec import slot_named

if TYPE_CHECKING:
    from lineage.targets.loading import Target

_ACTIONS = ("set", "pin", "unpin", "undo", "say")
_COMMAND = re.compile(r"(set|pin|unpin|undo|say)(?:\s+(?!\s*=)(.*))?", re.S)
_QUOTED = r"""(?:'[^']*'|"(?:\\"|[^"])*")"""
# NAME=VALUE, with quotes around either part or around the whole. Any other quote is part of the text.
_ASSIGNMENT = re.compile(
    rf"""(?:({_QUOTED}|(?!["'])[^\s=]+)=({_QUOTED}|(?!["'])\S*)|({_QUOTED}))(?:\s+#(?:\s.*)?$|\s+|$)"""
)


class Line(str):
    """The value in a `name=value`."""


def read_edits(path: Path, target: Target) -> list[Edit]:
    """Every name is checked here, so that a slip on the last line costs no model call."""
    text = read_text(path, max_bytes=MAX_ARTIFACT_BYTES, limit=ARTIFACT_LIMIT)
    edits: list[Edit] = []
    for number, (line, entry) in enumerate(entries_of(text, path), 1):
        place = f"{path}:{line}: entry {number}"
        try:
            edits += _Reader(target, path.parent, place).edits(entry)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    if not edits:
        raise InputError(f"{path}: there are no edits. Write one to a line, as NAME=VALUE.")
    return edits


class _Reader:
    def __init__(self, target: Target, folder: Path, place: str) -> None:
        self._graph = target.graph()
        self._form = target.dialogue.form if target.dialogue else None
        self._folder = folder
        self._place = place

    def edits(self, entry: Any) -> list[Edit]:
        if isinstance(entry, str):
            entry = self._spelled_out(entry.strip())
        if not isinstance(entry, dict):
            raise InputError(f"an entry maps names to values, or is one of {', '.join(_ACTIONS)}.")
        action = next((key for key in entry if key in _ACTIONS), None)
        if action is None:
            return [self._set(entry)]
        advice = f" To give a value to something named {action!r}, put it inside `set`."
        if len(entry) > 1:
            hint = " Put quotes around text that has a comma." if "" in entry.values() else advice
            raise InputError(f"`{action}` must be alone in its entry.{hint}")
        given = entry[action]
        if action == "set" and isinstance(given, dict):
            return [self._set(given)]
        if action == "pin" and isinstance(given, dict) and given:
            return [self._pin(node, value) for node, value in given.items()]
        nodes = given if isinstance(given, list) else [given]
        if action == "unpin" and nodes and all(isinstance(node, str) and node for node in nodes):
            return [Edit("unpin", self._node(node), place=self._place) for node in nodes]
        if action == "undo" and FLAGS.get(str(given).lower()):
            return [Edit("undo", place=self._place)]
        if action == "say" and self._form is None:
            raise InputError(f"`say` is for dialogues, and {self._graph.name!r} is a pipeline.{advice}")
        if action == "say" and isinstance(given, str) and given.strip():
            return [Edit("say", str(given), place=self._place)]
        shapes = {"set": "{NAME: VALUE}", "pin": "{NODE: VALUE}", "unpin": "NODE", "undo": "true"}
        raise InputError(f"write this as {{{action}: {shapes.get(action, 'TEXT')}}}.{advice}")

    def _spelled_out(self, line: str) -> dict[str, Any]:
        """A line in the manner of the command line, as the entry that it stands for."""
        command = _COMMAND.fullmatch(line)
        action, rest = (command[1], command[2] or "") if command else ("set", line)
        if action == "undo":
            return {action: rest or True}
        if action in ("say", "unpin"):
            return {action: _unquoted(rest)}
        if action == "pin":
            rest = re.sub(r"^([^\s=]+)\s+(?![\s=])", r"\1=", rest)
        values: dict[str, Line] = {}
        for name, value in _assignments(rest):
            if name in values:
                raise InputError(f"{name!r} is given twice.")
            beside = self._folder / value[1:]
            is_beside = value.startswith("@") and len(value) < 250 and beside.is_file()
            values[name] = Line(text_of(f"@{beside}" if is_beside else value))
        return {action: values}

    def _set(self, values: dict[str, Any]) -> Edit:
        read = self._input if self._form is None else self._fact
        for name, value in values.items():
            if isinstance(value, str) and not isinstance(value, Line) and re.fullmatch(r"@\S+\.\w+", value):
                warnings.warn(
                    f"{self._place}: {value} is taken as text. For the file, write {name}={value}.",
                    stacklevel=1,
                )
        return Edit(
            "set", value={name: read(name, value) for name, value in values.items()}, place=self._place
        )

    def _input(self, address: str, value: Any) -> Any:
        if address in self._graph.nodes:
            raise InputError(f"{address!r} is a node, not an input. To replace its result, pin it.")
        try:
            name, path, dotted = split_address(address, self._graph.inputs, "input")
            annotation = follow(self._graph.inputs[name].type.annotation, path, dotted=dotted)[1]
        except NoSuchField as error:
            raise InputError(str(error)) from None
        return edits_from_json(self._graph, {address: _as_declared(address, value, annotation)})[address]

    def _fact(self, name: str, value: Any) -> Any:
        assert self._form is not None
        slot_named(self._form, name)
        if isinstance(value, Line):
            return fact_edits(self._form, [f"{name}={'@' * value.startswith('@')}{value}"], ())[name]
        return _as_declared(name, value, str | None if not isinstance(value, dict) else Any)

    def _pin(self, name: str, value: Any) -> Edit:
        annotation = self._graph.nodes[self._node(name).partition("[")[0]].result.annotation
        declared = _as_declared(name, value, annotation)
        return Edit("pin", name, pin_from_json(self._graph, name, declared), self._place)

    def _node(self, name: str) -> str:
        if name.partition("[")[0] not in self._graph.nodes:
            raise InputError(f"There is no node named {name!r}.{suggest(name, self._graph.nodes)}")
        return str(name)


def _assignments(line: str) -> list[tuple[str, str]]:
    """Several, if every word of the line is one. Otherwise one, whose value is the rest of the line."""
    first = re.fullmatch(r"([^=]+?)\s*=\s*(.*)", line, re.S)
    if first is None and ":\xa0" in line:
        raise InputError("a no-break space (U+00A0) follows the colon; type an ordinary one.")
    if first is None:
        raise InputError(f"{line[:60]!r} is not NAME=VALUE, nor one of {', '.join(_ACTIONS[1:])}.")
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(first[2]), list | dict):
            return [(first[1], first[2])]
    text, at, pairs = f"{first[1]}={first[2]}", 0, []
    while at < len(text):
        word = _ASSIGNMENT.match(text, at)
        if word is None or "=" not in (word[3] or word[0]):
            return [(first[1], first[2])]
        name, value = _unquoted(word[3]).partition("=")[::2] if word[3] else map(_unquoted, word.group(1, 2))
        pairs.append((name, value))
        at = word.end()
    return pairs


def _unquoted(text: str) -> str:
    """Without the quotes around the whole of it. The only escape is for a double quote inside two others."""
    if not re.fullmatch(_QUOTED, text):
        return text
    return text[1:-1].replace('\\"', '"') if text[0] == '"' else text[1:-1]


def _as_declared(name: str, value: Any, annotation: Any) -> Any:
    """Unquoted text is read as its declared type, at any depth, so that `010` and `no` can stay text."""
    if isinstance(value, dict):
        return {
            key: _as_declared(f"{name}.{key}", each, _inner(annotation, key)) for key, each in value.items()
        }
    if isinstance(value, list):
        return [_as_declared(f"{name}.{at}", each, _inner(annotation, at)) for at, each in enumerate(value)]
    if isinstance(value, Bare) and value in NULLS:
        return None if allows_none(annotation) or annotation is not str else str(value)
    if isinstance(value, Bare) and value.lower() in ("true", "false") and annotation in (Any, object):
        return value.lower() == "true"
    return typed(name, str(value), annotation) if isinstance(value, Bare | Line) else value


def _inner(annotation: Any, key: str | int) -> Any:
    try:
        return follow(annotation, (key,))[1]
    except NoSuchField:  # validation refuses it, and says more
        return str
