"""What a workspace has done to the outside world. It is not part of any run: undo does not rewind it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Final, Literal, NamedTuple

STARTED: Final = "started"
FAILED: Final = "failed"
CONFLICT: Final = "conflict"
ABSENT_DIGEST: Final = ""
"""In the place of a digest, for a record that does not exist."""
Status = Literal["applied", "pending", "waiting", "unknown", "conflict", "superseded"]
Action = Literal["create", "update", "remove"]


@dataclass(frozen=True)
class Effect:
    """One record that a node declares, or no longer declares."""

    node: str
    key: str | None
    """`None` in a preview, when the node has to run before its records are known."""
    action: Action | None
    """What is to be done; once applied, what was done last."""
    status: Status
    receipt: Any = None
    reason: str | None = None
    """Why it is not applied."""
    approved_by: str | None = None
    request: int = 0
    """Tells a conversation's requests apart: it is the `id` in `chat.requests`."""


@dataclass
class Intent:
    """A call to the target that is not known to have succeeded."""

    digest: str
    idempotency_key: str
    state: str = STARTED
    error: str | None = None
    in_doubt: bool = False
    """Some attempt got no answer, so no later change may take its place."""
    is_final: bool = False

    @property
    def is_unknown(self) -> bool:
        return self.is_final and self.state == STARTED


@dataclass
class Entry:
    """One record."""

    id: str
    digest: str = ABSENT_DIGEST
    before: str = ABSENT_DIGEST
    receipt: Any = None
    run: str | None = None
    """The head at the time of the last change."""
    by: str | None = None
    intent: Intent | None = None
    held: list[str] = field(default_factory=list)
    """Contents that only a change of code has asked for."""

    def blobs(self) -> Iterator[str]:
        return filter(None, (self.digest, self.before, self.intent.digest if self.intent else None))


class Compared(NamedTuple):
    """The ledger has a node's records just as one run declares them, but for those that are `open`."""

    run: str | None
    is_final: bool
    open: list[str]


@dataclass
class Ledger:
    id: str = field(default_factory=lambda: os.urandom(12).hex())
    sequence: int = 0
    run: str | None = None
    """The head when it was last compared."""
    entries: dict[str, dict[str, Entry]] = field(default_factory=dict)
    """By node and key."""
    approvals: dict[str, list[str | None]] = field(default_factory=dict)
    """By node, the digest that was approved and by whom, until all of it is applied."""
    released: list[str] | None = None
    """In a fork, the nodes that have been asked to act. `None` anywhere else."""
    generation: int = 0
    """How often its rows have been joined into one."""

    def is_on_hold(self, node: str) -> bool:
        return self.released is not None and node not in self.released

    def blobs(self) -> Iterator[str]:
        for entries in self.entries.values():
            for entry in entries.values():
                yield from entry.blobs()

    def forked(self) -> Ledger:
        """What the source has done counts as done. What it has only attempted stays the source's affair.

        But a message that may have gone out is as unknown in the fork, which must not send it again.
        """
        entries = {
            node: {
                key: replace(e, intent=e.intent if e.intent and e.intent.is_unknown else None)
                for key, e in by_key.items()
            }
            for node, by_key in self.entries.items()
        }
        return Ledger(run=self.run, entries=entries, released=[])


def entry_key(scope: int, key: str) -> str:
    """Scopes may use the same key, each for a record of its own."""
    return f"\0{scope}\0{key}" if scope else key


def split_key(name: str) -> tuple[int, str]:
    scope, _, key = name[1:].partition("\0")
    return (int(scope), key) if name.startswith("\0") and scope.isdecimal() else (0, name)
