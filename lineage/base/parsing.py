"""Reads YAML, JSON and dicts into an `Element`, within the limits of size and depth."""

from __future__ import annotations

import bisect
import datetime
import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum

import yaml
from pydantic import BaseModel

from lineage.base.document import Bare, Element, Place
from lineage.base.limits import MAX_NESTING

# The size of the document with its aliases written out, each value counting one more than its characters.
MAX_SIZE = 5_000_000
# In a verbatim document, each value counts one.
MAX_VALUES = 1_000_000

_TOO_DEEP = f"nesting is deeper than the limit of {MAX_NESTING} levels."
_QUOTE_IT = " Put quotes around a value that starts with @ or holds ': '."
NULLS = ("", "~", "null", "Null", "NULL")
_JSON_TOKEN = r'"(?:[^"\\]|\\.)*"|[{}\[\]]|[^\s,:{}\[\]"]+'


def _scalar(text: str | None, place: Place) -> Element:
    if text is None:
        return Element(None, place)
    try:
        # An emoji that is written as two \u escapes arrives as two surrogates, which this joins.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise place.error("this text holds half of a Unicode character.") from None
    return Element(unicodedata.normalize("NFC", text), place, len(text) + 1)


@dataclass
class _Builder:
    """Collects the children of one list or mapping, and enforces the limits as they arrive."""

    is_mapping: bool
    place: Place
    level: int
    anchor: str | None = None
    verbatim: bool = False
    children: list[Element] = field(default_factory=list)
    size: int = 1

    def __post_init__(self) -> None:
        if self.level >= MAX_NESTING:
            raise self.place.error(_TOO_DEEP)

    def add(self, child: Element) -> None:
        self.children.append(child)
        self.size += child.size
        if self.size > (MAX_VALUES if self.verbatim else MAX_SIZE):
            limit = f"{MAX_VALUES:,} values" if self.verbatim else "5 MB"
            raise child.error(f"with its aliases written out, this is larger than the limit of {limit}.")
        if self.level + child.depth >= MAX_NESTING:
            raise child.error(_TOO_DEEP)

    def finish(self) -> Element:
        depth = 1 + max((child.depth for child in self.children), default=0)
        return Element(self._entries() if self.is_mapping else self.children, self.place, self.size, depth)

    def _entries(self) -> dict[str, Element]:
        entries: dict[str, Element] = {}
        merged: dict[str, Element] = {}
        may_repeat = self.level == 0 and not self.verbatim
        for key, child in zip(self.children[::2], self.children[1::2], strict=True):
            name = str(key.value) if self.verbatim and isinstance(key.value, str) else key.text("a key")
            if ":\xa0" in name:
                raise key.error("a no-break space (U+00A0) follows the colon; type an ordinary one.")
            if name == "<<":
                for source in child.items():
                    merged |= {k: v for k, v in source.mapping("what '<<' merges").items() if k not in merged}
            elif name in entries and not (may_repeat and _same_section(entries[name], child)):
                hint = " Start each entry with '- '." if self.verbatim else ""
                raise key.error(f"{name!r} is given twice; the first is at {entries[name].place}.{hint}")
            else:
                entries[name] = Element(child.value, key.place, child.size, child.depth)
        return merged | entries


def _same_section(first: Element, second: Element) -> bool:
    """A section pasted twice, word for word, leaves no doubt about what is meant."""
    return first.depth > 0 and json.dumps(first.plain()) == json.dumps(second.plain())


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
        # Inside plain text, show the scanner an ordinary letter in place of the '?'.
        return "q" if self._in_plain_text and character == "?" else character


def parse_yaml(text: str, file: str) -> Element:
    documents = yaml_documents(text, file)
    if len(documents) > 1:
        raise documents[1].error("a second YAML document starts here, but a file holds one form.")
    return documents[0] if documents else Element(None, Place(file, 1))


def yaml_documents(text: str, file: str, *, verbatim: bool = False) -> list[Element]:
    """Those that are not empty. With `verbatim`, no text is normalised, and unquoted text is `Bare`."""
    try:
        return list(_compose(text, file, verbatim))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = min(mark.line + 1, text.rstrip().count("\n") + 1) if mark else 1
        if "nesting depth" in str(error.problem):
            raise Place(file, line).error(_TOO_DEEP) from None
        since = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        tabbed = text.split("\n")[line - 1].lstrip(" ").startswith("\t")
        hint = " Indent with spaces, not tabs." if tabbed else _hint(text, line) or _QUOTE_IT
        raise Place(file, line).error(f"this is not valid YAML: {error.problem}{since}.{hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise Place(file, line).error(f"the character U+{error.character:04X} is not allowed.") from None


def _hint(text: str, line: int) -> str:
    """The likely cause of a syntax error, when it comes from pasting and is hard to see."""
    lines = text.split("\n")[:line]
    if lines[-1].lstrip().startswith("```"):
        return " Remove the ``` lines around the text."
    if spaced := [number for number, each in enumerate(lines, 1) if "\xa0" in each]:
        return f" Line {spaced[-1]} has a no-break space (U+00A0); type an ordinary one."
    return ""


def _compose(text: str, file: str, verbatim: bool) -> Iterator[Element]:
    """Uses no recursion and copies no alias, so a file that is too deep or too large is refused quickly."""
    anchors: dict[str | None, Element] = {}
    stack: list[_Builder] = []
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", _PurePythonLoader)):
        place = Place(file, event.start_mark.line + 1 if event.start_mark else 1)
        if (tag := getattr(event, "tag", None)) and not re.fullmatch(r"tag:yaml.org,2002:\w+", tag):
            raise place.error(f"the YAML tag {tag!r} is not supported. Put quotes around text with a '!'.")
        if isinstance(event, yaml.CollectionStartEvent):
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            stack.append(_Builder(is_mapping, place, len(stack), event.anchor, verbatim))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            builder = stack.pop()
            element = anchors[builder.anchor] = builder.finish()
        elif isinstance(event, yaml.ScalarEvent) and verbatim:
            element = anchors[event.anchor] = Element(
                event.value if event.style else Bare(event.value), place
            )
        elif isinstance(event, yaml.ScalarEvent):
            is_null = not event.style and not tag and event.value in NULLS
            element = anchors[event.anchor] = _scalar(None if is_null else event.value, place)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise place.error(f"the alias *{event.anchor} refers to nothing that is complete above it.")
            element = anchors[event.anchor]
        else:
            continue
        if stack:
            stack[-1].add(element)
        elif element.value not in (None, ""):
            yield element


def parse_json(text: str, file: str) -> Element:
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
    for match in re.finditer(_JSON_TOKEN, text):
        token, place = match.group(), Place(file, bisect.bisect(breaks, match.start()) + 1)
        if token in ("{", "["):
            stack.append(_Builder(token == "{", place, len(stack)))
            continue
        if token in ("}", "]"):
            element = stack.pop().finish()
        else:
            element = _scalar(json.loads(token) if token[0] == '"' or token == "null" else token, place)
        if stack:
            stack[-1].add(element)
    return element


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


def from_python(value: object, path: str, level: int = 0) -> Element:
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
