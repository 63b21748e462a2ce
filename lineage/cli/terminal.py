"""Writing to a terminal or a pipe, so that users' text stays text."""

from __future__ import annotations

import codecs
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, NamedTuple, TextIO

import click

from lineage.base.cells import width

# Control characters but tab and newline, direction overrides, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN_GLYPHS = str.maketrans({"─": "-", "│": "|", "├": "+", "└": "`", "…": "~", "·": "-", "›": ">"})
_STYLES: dict[str, dict[str, Any]] = {
    "bold": {"bold": True},
    "dim": {"dim": True},
    "executed": {"fg": "yellow"},
    "reused": {"fg": "green"},
    "restored": {"fg": "cyan"},
    "pinned": {"fg": "magenta"},
    "waiting": {"fg": "magenta"},
    "put off": {"dim": True},
    "skipped": {"dim": True},
    "failed": {"fg": "red"},
}


class Styled(NamedTuple):
    text: str
    style: str | None = None


def escaped(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return escaped(text).replace("\n", "\\n").replace("\t", " ")


def wrapped(text: str, cells: int) -> list[str]:
    lines = [""]
    for word in text.split(" "):
        if lines[-1] and width(lines[-1]) + 1 + width(word) > cells:
            lines.append("")
        lines[-1] += f" {word}" if lines[-1] else word
    return lines


def repaired(argument: str) -> str:
    """An argument typed as UTF-8 under a locale that could not decode it."""
    if re.search("[\udc80-\udcff]", argument):
        with suppress(UnicodeError):
            return os.fsencode(argument).decode()
    return argument


class Terminal:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.is_interactive = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._has_colour = self.is_interactive and not os.environ.get("NO_COLOR")
        self._encoding = codecs.lookup(stream.encoding or "utf-8").name

    @property
    def columns(self) -> int:
        with suppress(OSError, ValueError):
            return max(os.get_terminal_size(self.stream.fileno()).columns or 80, 20)
        return max(shutil.get_terminal_size((110, 24)).columns, 20)

    def line(self, *parts: str | Styled) -> None:
        self.write("".join(map(self._painted, parts)) + "\n")

    def json(self, value: Any) -> None:
        text = json.dumps(value, ensure_ascii=self._encoding != "utf-8", indent=2)
        self.write(_UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n")

    def write(self, text: str) -> None:
        """For text that is already safe."""
        if self._encoding != "utf-8":
            text = (
                text.translate(_PLAIN_GLYPHS)
                .encode(self._encoding, "backslashreplace")
                .decode(self._encoding)
            )
        self.stream.write(text)
        self.stream.flush()

    def _painted(self, part: str | Styled) -> str:
        text, style = part if isinstance(part, Styled) else (part, None)
        is_styled = self._has_colour and text and style in _STYLES
        return click.style(escaped(text), **_STYLES[str(style)]) if is_styled else escaped(text)


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Standard output, for results alone. What users' code or its child processes print goes to stderr."""
    stdout: Any = sys.stdout
    if sys.stdout is not sys.__stdout__ or sys.stderr is not sys.__stderr__:
        with redirect_stdout(sys.stderr):
            yield stdout
        return
    streams: list[Any] = [stdout, sys.stderr]
    for stream in streams:
        # ASCII is what Python assumes when no locale is set; the terminal is then UTF-8 in practice.
        encoding = "utf-8" if codecs.lookup(stream.encoding).name == "ascii" else stream.encoding
        stream.reconfigure(encoding=encoding, errors="backslashreplace", line_buffering=True)
    reserved = open(os.dup(1), "w", encoding=stdout.encoding)  # noqa: SIM115
    os.dup2(2, 1)
    try:
        yield reserved
    finally:
        stdout.flush()
        os.dup2(reserved.fileno(), 1)
        with suppress(OSError):  # a closed pipe
            reserved.close()
