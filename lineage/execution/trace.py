"""The calls and steps of one execution, as they are shown and stored.

A loop sends its whole conversation with each call. So what was sent is kept as the part that is new, and
the length of the beginning that it shares with an earlier entry.
"""

from __future__ import annotations

import json
import re
from bisect import bisect
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from lineage.data.decoding import plain

UNDER_WAY = "was still under way."
_CONVERSATIONS = 16
_MOST_GLIMPSES, _BRIEF, _LONGEST_STREAMED = 12, 400, 2000
# A key is taken out of each piece of a reply, but one that came in several would be whole again.
_MAY_BE_KEY = re.compile(r"[\w-]{20,}|(?<![\w-])[\w-]+\Z", re.ASCII)


@dataclass
class Entry:
    kind: str
    """`call` for a model, else `step` or `tool`."""
    name: str
    sent: tuple[int, int, str]
    """The entry that it begins like, for how many characters, and the rest."""
    got: Any = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: str | None = "0"
    seconds: float = 0.0
    error: str | None = None
    saved: bool = False
    counts: bool = True
    """False for a request that the server turned away."""
    key: str = ""
    """What its reply is saved under."""

    @property
    def spending(self) -> list[Any]:
        return [int(self.kind == "call" and self.counts), self.input_tokens, self.output_tokens, self.cost]


@dataclass
class _Recent:
    number: int
    entry: Entry
    sent: str
    is_brief: bool = False
    pieces: list[str] = field(default_factory=list)

    def glimpse(self) -> dict[str, Any]:
        entry, is_going = self.entry, self.entry.error == UNDER_WAY
        if not self.is_brief:
            self.sent, self.is_brief = _brief(_last_said(entry.kind, self.sent)), True
        streamed = "".join(self.pieces[-_LONGEST_STREAMED:] if is_going else ())[-_LONGEST_STREAMED:]
        names = ("kind", "name", "input_tokens", "output_tokens", "cost", "seconds", "saved")
        return {name: getattr(entry, name) for name in names} | {
            "number": self.number,
            "sent": self.sent,
            "got": _MAY_BE_KEY.sub("…", streamed) if is_going else _brief(entry.got),
            "error": None if is_going or entry.error is None else _brief(entry.error),
            "going": is_going,
        }


def _last_said(kind: str, sent: str) -> Any:
    """A call's last message, or a step's arguments."""
    match kind == "call" and json.loads(sent):
        case [*_, {"content": content}] | str(content):
            return content
    return sent


def _brief(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _BRIEF else f"{text[:_BRIEF]}…"


class Trace:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._latest: dict[int, str] = {}
        """The last text of each conversation, by its entry."""
        self._recent: deque[_Recent] = deque(maxlen=_MOST_GLIMPSES)

    def add(self, kind: str, name: str, sent: str) -> Entry:
        """`sent` is JSON text."""
        shared, like = max(((_shared(sent, text), at) for at, text in self._latest.items()), default=(0, 0))
        if shared and shared * 2 > len(self._latest[like]):
            del self._latest[like]
        elif len(self._latest) >= _CONVERSATIONS:
            del self._latest[next(iter(self._latest))]
        self._latest[len(self.entries)] = sent
        self.entries.append(entry := Entry(kind, name, (like, shared, sent[shared:])))
        self._recent.append(_Recent(len(self.entries), entry, sent))
        return entry

    def hear(self, entry: Entry, text: str) -> None:
        """A piece of a reply that is on its way."""
        for recent in self._recent.copy():
            if recent.entry is entry:
                recent.pieces.append(text)

    def glimpses(self) -> list[dict[str, Any]]:
        """The latest entries in brief, for someone who watches the node run."""
        return [recent.glimpse() for recent in self._recent]


def _shared(one: str, other: str) -> int:
    return bisect(range(1, len(other) + 1), False, key=lambda length: not one.startswith(other[:length]))


def read_trace(stored: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A call has `model`, `prompt` and `reply`; a step or tool has `name`, `arguments` and `result`."""
    texts: list[str] = []
    entries = []
    for row in stored:
        if "kind" not in row:  # format 1
            entries.append({"kind": "call", **plain(row), "cost": None, "saved": False})
            continue
        like, shared, rest = row["sent"]
        texts.append(texts[like][:shared] + rest if shared else rest)
        names = ("model", "prompt", "reply") if row["kind"] == "call" else ("name", "arguments", "result")
        others = {
            key: value for key, value in row.items() if key not in ("name", "sent", "got", "counts", "key")
        }
        entries.append(
            others | dict(zip(names, (row["name"], json.loads(texts[-1]), row["got"]), strict=True))
        )
    return entries
