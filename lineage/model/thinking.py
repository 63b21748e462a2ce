"""Telling a model's answer from the thinking that comes before it."""

from __future__ import annotations

import re

_TAGS = "think|thinking|reasoning"
_BLOCK = re.compile(rf"\A\s*<({_TAGS})>.*?(?:</\1>\s*|\Z)", re.DOTALL)
_MARK = re.compile(rf'<(?P<slash>/?)(?:{_TAGS})>|`+|["\n]')
# A sentence about the tag leads up to it, or goes on after it.
_LEADS_UP = re.compile(r"(?:[\w,] +|:\s*|[(\[“‘*]|(?<!\S)')\Z")
_GOES_ON = re.compile(r" +[a-z]| *[,.;:?)”’]")


def without_thinking(reply: str) -> str:
    """Some chat templates open the block themselves, so that only its end is in the reply."""
    if block := _BLOCK.match(reply):
        return reply[block.end() :]
    code, is_quoted = "", False
    for mark in _MARK.finditer(reply):
        if mark[0] == "\n":
            code, is_quoted = code if len(code) >= 3 else "", False
        elif mark[0][0] == "`":
            code = "" if code == mark[0] else code or mark[0]
        elif code:
            continue
        elif mark[0] == '"':
            is_quoted = not is_quoted
        elif not mark["slash"]:
            break
        elif not (
            is_quoted
            or _LEADS_UP.search(reply, max(0, mark.start() - 20), mark.start())
            or _GOES_ON.match(reply, mark.end())
        ):
            return reply[mark.end() :].lstrip()
    return reply
