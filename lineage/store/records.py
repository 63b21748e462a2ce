"""What a workspace remembers. Everything here is stored as JSON, so fields are only ever added."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

from lineage.data.paths import Path

# Sources.
INPUT: Final = "input"
LOG: Final = "log"
ENTRY: Final = "entry"
# Nodes and items.
MADE: Final = "made"
PINNED: Final = "pinned"
SKIPPED: Final = "skipped"
FAILED: Final = "failed"
GROUP: Final = "group"
UNKNOWN: Final = "unknown"
"""In a preview only: a result that would have to be computed."""
# Bookkeeping, under names that start with "[".
PINS: Final = "pins"
REROLLS: Final = "rerolls"
SAMPLES: Final = "samples"
"""The name and token of each reroll. The replies that it got are saved under the token."""
LINK: Final = "link"
STEP: Final = "step"
OWN: Final = "own"
"""A node's own last result, while a pin or a skip stands in its place."""
CLASHES: Final = "clashes"
"""Where a merged pin and its node have both changed: the place, and its three versions."""
MOVES: Final = "moves"
PAGES: Final = "pages"
INDEX: Final = "index"
WATCHED: Final = "watched"
"""The nodes that have a result with something in `Cost.seen`."""
FILED: Final = "filed"
"""A node's result for an earlier part of a log, stored once and not again with each run."""
SCOPE: Final = "scope"

# Marks on a record.
DEFAULT: Final = "default"
VOLATILE: Final = "volatile"
REROLLED: Final = "rerolled"
PRIVATE: Final = "private"
CONFLICT: Final = "conflict"
BLOCKED: Final = "blocked"
"""It has no result yet: it failed, waits for a person, was put off by `targets`, or reads such a node."""
WAITS: Final = "it waits for an answer to "
NOT_NEEDED: Final = "it is out of date, and no target of the run needs it"
"""How the reason starts, in the record of a node that asked a person, or that `targets` put off."""
JOINED: Final = "joined"
"""The value is a dict put together from filed parts, and the blob only counts and hashes those."""

PROJECT: Final = "<project>"
"""Stands for the project's folder at the start of a path that a node has read."""


class Read(NamedTuple):
    """One value that a node was given."""

    parameter: str
    source: str
    path: Path
    digest: str
    is_item: bool = False
    """The last step of `path` is the place of a fan-out's item, which no hash includes."""


class Cost(NamedTuple):
    seconds: float = 0.0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    trace: str | None = None
    """The blob that holds the calls and steps."""
    dollars: str | None = None
    saved: list[Any] | None = None
    """Like `paid`, for the saved replies that it used."""
    seen: str | None = None
    """The blob that lists what else the result depends on. Empty for nothing, and `None` in format 1."""
    revised: list[Any] | None = None
    """The `Base` that the result is a revision of."""

    def blobs(self) -> Iterator[str]:
        return filter(None, (self.trace, self.seen))

    @property
    def paid(self) -> list[Any]:
        return [self.calls, self.input_tokens, self.output_tokens, self.dollars]


class Base(NamedTuple):
    """A result, as the one that a node is to revise."""

    digest: str
    key: str
    inputs: dict[str, str]
    """By parameter, the blob of what it was made from."""
    revisions: int
    seen: str


class Record(NamedTuple):
    kind: str
    digest: str | None = None
    key: str | None = None
    """A node's reuse key, an input's type, or the chain hash up to a log's entry."""
    recipe: str | None = None
    reads: tuple[Read, ...] = ()
    marks: tuple[str, ...] = ()
    cost: Cost | None = None
    extra: Any = None

    @property
    def has_items(self) -> bool:
        """A fan-out, a log or a folder. Its value is not stored, but put together from its items."""
        return self.kind in (GROUP, LOG) or (self.kind == INPUT and self.extra is not None)

    def blobs(self) -> Iterator[str]:
        """The blobs that must be kept for as long as this record is."""
        if self.digest and not self.has_items:
            yield self.digest
        if self.recipe:
            yield self.recipe
        if self.cost:
            yield from self.cost.blobs()
        if self.kind == PINS:
            yield from filter(
                None, (pin.get(part) for pin in self.extra.values() for part in ("digest", "base"))
            )
        elif self.kind == MADE and self.extra:  # what a node that revises was given
            yield from self.extra.values()
        elif self.kind == REROLLS:
            for digest, cost in self.extra.values():
                yield from Record(MADE, digest, cost=Cost(*cost)).blobs()


Changes = dict[str, Record | None]


def load_changes(rows: Mapping[str, list[Any] | None]) -> Changes:
    return {name: row and _load_record(row) for name, row in rows.items()}  # type: ignore[misc]


def _load_record(row: list[Any]) -> Record:
    kind, digest, key, recipe, reads, marks, cost, extra = row
    reads = tuple([Read(read[0], read[1], tuple(read[2]), read[3], read[4]) for read in reads])
    return Record(kind, digest, key, recipe, reads, tuple(marks), cost and Cost(*cost), extra)


def hidden_name(kind: str, name: str) -> str:
    return f"[{kind}]{name}"


def item_name(node: str, label: object) -> str:
    return f"{node}[{label}]"


def filed_name(node: str, position: int) -> str:
    """Of what is filed for a node under an entry of a log."""
    return hidden_name(FILED, item_name(node, position))


def node_of(name: str) -> str:
    """The input or node that a record belongs to, be it an item's or a hidden one."""
    return (name.partition("]")[2] if name.startswith("[") else name).partition("[")[0]


@dataclass(frozen=True)
class Header:
    """One run. Its id is the digest of this."""

    workspace: str
    at: str
    action: str
    parent: str | None
    """The run it was built on, where `undo` leads."""
    previous: str | None
    """The run made just before it, even if that one was undone."""
    changes: str
    snapshot: str | None
    weight: int
    """Changes since the last snapshot."""
    outline: str
    graph: str
    resources: dict[str, str]
    executed: list[str]
    spent: dict[str, list[Any]]
    """The cost of each node that called a model in this run."""
    retry: list[str]
    """Nodes with a failure that `on_error="skip"` let pass, and those that `targets` put off."""
    notes: dict[str, str] = field(default_factory=dict)
    """By name, what `why` says in this run that the records cannot tell."""
    pages: list[str] = field(default_factory=list)
    """The blobs that `changes` and `snapshot` list."""

    def blobs(self) -> Iterator[str]:
        traces = (Cost(*cost).trace for cost in self.spent.values())
        return filter(None, (self.changes, self.snapshot, self.outline, *self.pages, *traces))


class Answer(NamedTuple):
    """What became of a request that had an idempotency key."""

    run: str | None
    is_new: bool
    """The request made that run."""
    asked: str | None = None
    """The digest of the request. Format 1 kept none."""
    left: str | None = None
    """The run that an undo or a redo came from; empty for none."""
    fork: str | None = None


class Told(NamedTuple):
    """A reply as it was given, or an entry of the log that was given up before it had one."""

    previous: str | None
    run: str | None
    """The head at the time."""
    action: str
    text: str | None = None
    event: str | None = None
    position: int | None = None
    """Of the entry that was added or rewritten."""
    words: str | None = None
    edited: list[str] | None = None
    """That entry: the words of a turn, or the slots of an edit."""
    left: str | None = None
    """The hash of the log beforehand. With `run`, it tells which request this answers."""
    is_settled: bool = True
    """No effect was still to be applied."""


class OpenQuestion(NamedTuple):
    id: str
    node: str
    text: str
    schema: dict[str, Any]
    key: str
    """The reuse key of the execution that asked."""
    place: list[str]
    """The row for its answer, around the workspace's uid."""


@dataclass
class Pending:
    """A run that has started and not finished. Its edits and results are in the journal."""

    action: str = ""
    outline: str = ""
    journal: int = 0
    refresh: bool = False
    reread: bool = False
    reroll: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)
    """The hashes of the idempotency keys that it answers."""
    id: str = ""
    refreshes: int = 0
    """How often `run` has been called on it. Each time, volatile nodes ask afresh."""
    recheck: list[str] | None = None
    """The nodes to execute again, or all if it is empty."""
    targets: list[str] | None = None
    questions: list[list[Any]] = field(default_factory=list)
    """Each `OpenQuestion` that it waits for."""
    asked: dict[str, str] = field(default_factory=dict)
    """For each of `requests`, the digest of what it asked."""


@dataclass
class Ref:
    """The one row of a workspace that changes."""

    name: str
    uid: str
    pipeline: str
    head: str | None = None
    latest: str | None = None
    redo: list[str] = field(default_factory=list)
    pending: Pending | None = None
    prefers_own: bool = False
    """Some shareable result of its history differs from, or is absent from, the shared ones."""
    has_private: bool = False
    epoch: int = 0
    """Saved steps are valid only while this stays the same."""
    told: str | None = None
    """The blob of a conversation's latest `Told`."""
