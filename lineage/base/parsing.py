"""Reads YAML, JSON and dicts into a `Node`, within the limits of size and depth."""

from __future__ import annotations

import bisect
import datetime
import json
import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum

import yaml
from pydantic import BaseModel

from lineage.base.document import Node
from lineage.nodes.patterns import Pattern
from lineage.rules.syntax import Place

MAX_DEPTH = 100
# The size of the document with its aliases written out, each value counting one more than its characters.
MAX_SIZE = 5_000_000

_TOO_DEEP = f"nesting is deeper than the limit of {MAX_DEPTH} levels."
_NULLS = ("", "~", "null", "Null", "NULL")
_JSON_TOKEN = Pattern(r'"(?:[^"\\]|\\.)*"|[{}\[\]]|[^\s,:{}\[\]"]+')


def _scalar(text: str | None, place: Place) -> Node:
    if text is None:
        return Node(None, place)
    try:
        # JSON's escapes, read as YAML, leave an emoji in two halves.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise place.error("this text holds half of a Unicode character.") from None
    return Node(unicodedata.normalize("NFC", text), place, len(text) + 1)


class _Builder:
    """Collects the children of one list or mapping, and enforces the limits as they arrive."""

    def __init__(self, is_mapping: bool, place: Place, level: int, anchor: str | None = None) -> None:
        if level >= MAX_DEPTH:
            raise place.error(_TOO_DEEP)
        self.anchor = anchor
        self._is_mapping = is_mapping
        self._place = place
        self._level = level
        self._children: list[Node] = []
        self._size = 1

    def add(self, child: Node) -> None:
        self._children.append(child)
        self._size += child.size
        if self._size > MAX_SIZE:
            raise child.error("with its aliases written out, the form is larger than the limit of 5 MB.")
        if self._level + child.depth >= MAX_DEPTH:
            raise child.error(_TOO_DEEP)

    def finish(self) -> Node:
        depth = 1 + max((child.depth for child in self._children), default=0)
        return Node(self._entries() if self._is_mapping else self._children, self._place, self._size, depth)

    def _entries(self) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, child in zip(self._children[::2], self._children[1::2], strict=True):
            name = key.text("a key")
            if ":\xa0" in name:
                raise key.error("a no-break space (U+00A0) follows the colon; type an ordinary one.")
            if name == "<<":
                for source in child.items():
                    merged |= {k: v for k, v in source.mapping("what '<<' merges").items() if k not in merged}
            elif name in entries and not (self._level == 0 and _same_section(entries[name], child)):
                raise key.error(f"{name!r} is given twice; the first is at {entries[name].place}.")
            else:
                entries[name] = Node(child.value, key.place, child.size, child.depth)
        return merged | entries


def _same_section(first: Node, second: Node) -> bool:
    """A section pasted twice, word for word, leaves no doubt about what is meant."""

    def content(node: Node) -> object:
        if isinstance(node.value, dict):
            return [(key, content(child)) for key, child in node.value.items()]
        return [content(child) for child in node.value] if isinstance(node.value, list) else node.value

    return first.depth > 0 and content(first) == content(second)


class _PurePythonLoader(yaml.SafeLoader):
    """For a PyYAML built without libyaml, whose own scanner refuses the '?' of `{ask: Which day?}`."""

    _in_plain_text = False

    def scan_plain(self) -> yaml.ScalarToken:
        self._in_plain_text = True
        token: yaml.ScalarToken = super().scan_plain()
        self._in_plain_text = False
        return token

    def peek(self, index: int = 0) -> str:
        character: str = super().peek(index)
        return "q" if self._in_plain_text and character == "?" else character


def parse_yaml(text: str, file: str) -> Node:
    try:
        return _compose(text, file)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = min(mark.line + 1, text.rstrip().count("\n") + 1) if mark else 1
        if "nesting depth" in str(error.problem):
            raise Place(file, line).error(_TOO_DEEP) from None
        since = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        tabbed = text.split("\n")[line - 1].lstrip(" ").startswith("\t")
        hint = " Indent with spaces, not tabs." if tabbed else _hint(text, line)
        raise Place(file, line).error(f"this is not valid YAML: {error.problem}{since}.{hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise Place(file, line).error(f"the character U+{error.character:04X} is not allowed.") from None


def _hint(text: str, line: int) -> str:
    """The likely cause of a syntax error, when it comes from pasting and is hard to see."""
    lines = text.split("\n")[:line]
    if lines[-1].lstrip().startswith("```"):
        return " Remove the ``` lines around the form."
    if spaced := [number for number, each in enumerate(lines, 1) if "\xa0" in each]:
        return f" Line {spaced[-1]} has a no-break space (U+00A0); type an ordinary one."
    return ""


def _compose(text: str, file: str) -> Node:
    """Built from events, without recursion or copying, so that depth and aliases cost nothing to refuse."""
    documents: list[Node] = []
    anchors: dict[str | None, Node] = {}
    stack: list[_Builder] = []
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", _PurePythonLoader)):
        place = Place(file, event.start_mark.line + 1 if event.start_mark else 1)
        if (tag := getattr(event, "tag", None)) and not re.fullmatch(r"tag:yaml.org,2002:\w+", tag):
            raise place.error(f"the YAML tag {tag!r} is not supported. Put quotes around text with a '!'.")
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Builder(isinstance(event, yaml.MappingStartEvent), place, len(stack), event.anchor))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            builder = stack.pop()
            node = anchors[builder.anchor] = builder.finish()
        elif isinstance(event, yaml.ScalarEvent):
            is_null = not event.style and not tag and event.value in _NULLS
            node = anchors[event.anchor] = _scalar(None if is_null else event.value, place)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise place.error(f"the alias *{event.anchor} refers to nothing that is complete above it.")
            node = anchors[event.anchor]
        else:
            continue
        if stack:
            stack[-1].add(node)
        elif node.value is not None:
            documents.append(node)
    if len(documents) > 1:
        raise documents[1].error("a second YAML document starts here, but a file holds one form.")
    return documents[0] if documents else Node(None, Place(file, 1))


def parse_json(text: str, file: str) -> Node:
    """`json` judges the syntax; the tokens are then walked again for their lines and exact spelling."""
    try:
        json.loads(text, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        line, problem = _json_problem(text, error)
        raise Place(file, line).error(f"this is not valid JSON: {problem}") from None
    except RecursionError:
        raise Place(file, 1).error(_TOO_DEEP) from None
    breaks = [match.start() for match in re.finditer("\n", text)]
    stack: list[_Builder] = []
    for match in _JSON_TOKEN.finditer(text):
        token, place = match.group(), Place(file, bisect.bisect(breaks, match.start()) + 1)
        if token in ("{", "["):
            stack.append(_Builder(token == "{", place, len(stack)))
            continue
        if token in ("}", "]"):
            node = stack.pop().finish()
        else:
            node = _scalar(json.loads(token) if token[0] == '"' or token == "null" else token, place)
        if stack:
            stack[-1].add(node)
    return node


def _json_problem(text: str, error: json.JSONDecodeError) -> tuple[int, str]:
    """The line and the cause. Of the commonest mistakes, `json` says only what it expected."""
    if not text.strip():
        return 1, "the file is empty."
    before, after = text[: error.pos].rstrip(), text[error.pos :]
    if after.startswith(("//", "/*", "#")):
        return error.lineno, "it has a comment. Remove that, or write the form in YAML."
    # Python 3.13 points at the comma, and earlier ones at the bracket.
    start = len(before) - 1 if before.endswith(",") else error.pos
    if comma := re.match(r",[ \t\r\n]*([}\]])", text[start:]):
        return text.count("\n", 0, start) + 1, f"a comma comes before the closing {comma[1]!r}. Remove it."
    return error.lineno, f"{error.msg}.{_hint(text, error.lineno)}"


def from_python(value: object, path: str, level: int = 0) -> Node:
    """The tree of a dict. Having no lines, each value is placed by its keys: `form.slots.day.type`."""
    place = Place(path)
    if isinstance(value, BaseModel):
        value = value.model_dump()
    if isinstance(value, Mapping):
        builder = _Builder(True, place, level)
        for key, child in value.items():
            builder.add(from_python(key, f"{path}.{key}", level + 1))
            builder.add(from_python(child, f"{path}.{key}", level + 1))
        return builder.finish()
    if isinstance(value, list | tuple):
        builder = _Builder(False, place, level)
        for child in value:
            builder.add(from_python(child, path, level + 1))
        return builder.finish()
    return _scalar(_spelling(value, place), place)


def _spelling(value: object, place: Place) -> str | None:
    if isinstance(value, Enum):
        value = value.value
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float | Decimal | datetime.date | datetime.time):
        return str(value)
    if isinstance(value, datetime.timedelta):
        return f"PT{int(value.total_seconds())}S"
    raise place.error(f"a form holds text, numbers, lists and dicts, not {type(value).__name__}.")
