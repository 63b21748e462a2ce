"""A node's calls and steps for a reader, who needs each message of a loop only once."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

Data = dict[str, Any]
Part = tuple[str, str]
"""A title and its text."""


@dataclass
class _Said:
    """A point in a conversation, and the messages that have followed it."""

    following: dict[Part, _Said] = field(default_factory=dict)


def trace_data(entries: list[Data]) -> list[Data]:
    """Adds `parts`, which is what to show, and for a call `repeated`: how many messages that leaves out."""
    start = _Said()
    results: set[str] = set()
    shown = []
    for entry in entries:
        if entry["kind"] == "call":
            parts, more = _call_parts(entry, start, results)
        else:
            parts, more = [("arguments", _text(entry["arguments"]))], {}
            if not entry["error"]:
                parts.append(("result", _text(entry["result"])))
                results.add(_normal(parts[-1][1]))
        if entry.get("error"):
            parts.append(("error", entry["error"]))
        shown.append({**entry, **more, "parts": parts})
    return shown


def _call_parts(entry: Data, said: _Said, results: set[str]) -> tuple[list[Part], Data]:
    messages = entry["prompt"] if isinstance(entry["prompt"], list) else [entry["prompt"]]
    parts = []
    for part in map(_part, messages):
        if part not in said.following and not (part[0] == "tool" and _normal(part[1]) in results):
            parts.append(part)
        said = said.following.setdefault(part, _Said())
    repeated = len(messages) - len(parts)
    if entry.get("reply"):
        parts.append(("reply", _text(entry["reply"])))
        said.following.setdefault(("assistant", parts[-1][1]), _Said())
    return parts, {"repeated": repeated}


def _part(message: Any) -> Part:
    match message:
        case {"role": role, "tool_calls": [_, *_] as calls}:
            return str(role), "\n".join(filter(None, map(_line, [message.get("content") or "", *calls])))
        case {"content": content}:
            return str(message.get("role", "prompt")), _text(content)
    return "prompt", _text(message)


def _line(content: Any) -> str:
    match content:
        case {"function": {"name": name, "arguments": arguments}}:
            return f"{name}({arguments})"
    return _text(content)


def _text(content: Any) -> str:
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, indent=2)


def _normal(text: str) -> str:
    """A result is sent to the model as it is, or as JSON in any layout."""
    with suppress(ValueError, RecursionError):
        return _text(json.loads(text))
    return text
