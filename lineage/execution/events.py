"""What a run reports while it goes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from lineage.execution.usage import Usage

EventKind = Literal["started", "token", "retried", "executed", "reused", "pinned", "skipped", "failed"]


@dataclass(frozen=True, slots=True)
class Event:
    """Every node ends in exactly one of `executed`, `reused`, `pinned`, `skipped` and `failed`."""

    kind: EventKind
    node: str
    text: str = ""
    """A `token`'s text, which is provisional, or the error behind `retried` and `failed`."""
    seconds: float = 0.0
    usage: Usage = field(default_factory=Usage)
