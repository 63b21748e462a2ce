"""The calls and steps of one execution, as they are shown and stored.

A loop sends its whole conversation with each call. So what was sent is kept as the part that is new, and
the length of the beginning that it shares with an earlier entry.
"""

from __future__ import annotations

import json
from bisect import bisect
from dataclasses import dataclass
from typing import Any

from lineage.data.decoding import plain

_CONVERSATIONS = 16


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


class Trace:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._latest: dict[int, str] = {}
        """The last text of each conversation, by its entry."""

    def add(self, kind: str, name: str, sent: str) -> Entry:
        """`sent` is JSON text."""
        shared, like = max(((_shared(sent, text), at) for at, text in self._latest.items()), default=(0, 0))
        if shared and shared * 2 > len(self._latest[like]):
            del self._latest[like]
        elif len(self._latest) >= _CONVERSATIONS:
            del self._latest[next(iter(self._latest))]
        self._latest[len(self.entries)] = sent
        self.entries.append(entry := Entry(kind, name, (like, shared, sent[shared:])))
        return entry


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
