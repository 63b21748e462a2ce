"""What a run lacks, and what came of getting it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from lineage.base.hashing import tagged_hash
from lineage.data.encoding import Tree
from lineage.execution.job import describe
from lineage.graph.graph import Node
from lineage.graph.structure import Recipe
from lineage.store.records import (
    BLOCKED,
    FAILED,
    MADE,
    PRIVATE,
    REROLLED,
    SKIPPED,
    VOLATILE,
    WAITS,
    Base,
    Cost,
    OpenQuestion,
    Read,
    Record,
)


@dataclass(slots=True, eq=False)
class Need:
    """A result that one node or item lacks."""

    name: str
    node: Node
    key: str
    recipe: Recipe
    reads: tuple[Read, ...]
    trees: Callable[[], list[Tree]]
    """The values of the node's wires: loaded only if the body has to run."""
    reroll: bool = False
    item: tuple[str, ...] = ("",)
    """Whose saved calls it gets: an item's own, then those of the item that it has taken the place of."""
    checks: Record | None = None
    """In a recheck, the result that it has."""
    is_named: bool = False
    """The recheck was asked for this very node."""
    base: Base | None = None
    """The result that it is to revise."""
    inputs: dict[str, str] | None = None
    """For a node that revises, the blobs of its values."""
    pin: str | None = None
    """The slot of the pin that is to be merged into its result."""
    record: Record | None = None
    deliver: Callable[[Need], None] | None = None

    @property
    def is_fresh(self) -> bool:
        return self.reroll or self.node.spec.volatile

    @property
    def is_private(self) -> bool:
        """Another workspace's result would keep none of the words of this one's base."""
        return self.recipe.private or self.base is not None

    def made(self, digest: str, cost: Cost) -> Record:
        marks = (VOLATILE,) if self.node.spec.volatile else (REROLLED,) if self.reroll else ()
        private = (PRIVATE,) if self.recipe.private or cost.revised else ()
        return Record(
            MADE, digest, self.key, self.recipe.digest, self.reads, marks + private, cost, self.inputs
        )

    def waits(self, question: str) -> Record:
        return Record(SKIPPED, reads=self.reads, marks=(BLOCKED,), extra=f"{WAITS}{question!r}")

    def failed(self, error: BaseException, cost: Cost | None, *, blocks: bool) -> Record:
        marks = (BLOCKED,) if blocks else ()
        return Record(FAILED, None, self.key, self.recipe.digest, self.reads, marks, cost, describe(error))


def whole_batch(needs: list[Need]) -> Need:
    """As one need, with a list in the place of each item. Its saved calls belong to these very items."""
    first = needs[0]

    def trees() -> list[Tree]:
        columns = zip(*(need.trees() for need in needs), strict=True)
        return [
            list(each) if read.is_item else each[0] for read, each in zip(first.reads, columns, strict=True)
        ]

    item = (tagged_hash("batch", *(need.item[0] for need in needs)),) if needs[1:] else first.item
    return replace(first, trees=trees, item=item)


@dataclass
class RunReport:
    """What happened in one call."""

    executed: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    spent: dict[str, Cost] = field(default_factory=dict)
    failures: dict[str, BaseException] = field(default_factory=dict)
    """The ones that stop the run."""
    questions: list[OpenQuestion] = field(default_factory=list)
    complaints: dict[str, str] = field(default_factory=dict)
    """By the id of a question, why its answer did not fit."""
    notes: dict[str, str] = field(default_factory=dict)
    doubted: dict[str, Cost] = field(default_factory=dict)
    """By reuse key, results whose code changed under them, with a cost that keeps them from being reused."""
