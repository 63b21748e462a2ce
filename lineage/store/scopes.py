"""A log may hold several pieces of work in turn, its scopes, of which the graph works on one at a time.

A scope's results count while a gate node lets them. When the graph turns to another scope, or the gate
closes, the results that counted last are filed in the run. So effects stay a function of the run, and an
undo takes them back like any others.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lineage.data.paths import ABSENT
from lineage.store.artifacts import Artifacts
from lineage.store.records import SCOPE, Record, filed_name, hidden_name, item_name
from lineage.store.state import Records


class Scoping(NamedTuple):
    fold: str
    """Its `scope` is the present one, as the position of the entry that began it, and `begun` the newest."""
    gate: str | None
    """Its `acts` lets the present results count, `holds` keeps new records back, and `why` explains."""
    kept: list[str]
    """The nodes to file, beside the effect nodes."""


class Scopes:
    """The scopes of one run. Without a `scoping` there is one, which always counts."""

    def __init__(self, scoping: Scoping | None, records: Records, artifacts: Artifacts) -> None:
        self._scoping, self._records, self._artifacts = scoping, records, artifacts
        scope = artifacts.field(records, scoping.fold, ("scope",)) if scoping else 0
        self.present: int = scope if isinstance(scope, int) else 0
        self.is_gated = bool(scoping and scoping.gate and records.get(scoping.gate))
        self.is_open = not self.is_gated or self.gate("acts") is True

    def gate(self, field: str) -> object:
        name = self._scoping and self._scoping.gate
        value = self._artifacts.field(self._records, name, (field,)) if name else ABSENT
        return None if value is ABSENT else value

    def index(self) -> Iterator[tuple[str, Record]]:
        """A record for each filed scope. There is no list of them, which every run would store again."""
        count = 0
        while self._scoping and (found := self._records.get(name := index_name(self._scoping, count))):
            yield name, found
            count += 1

    def counting(self) -> list[int]:
        """Oldest first."""
        filed = {record.extra["scope"] for _, record in self.index() if not record.extra["void"]}
        return sorted(filed | ({self.present} if self.is_open else set()))

    def name(self, node: str, scope: int) -> str:
        """Of the record that counts for the node in a scope."""
        return node if self.is_open and scope == self.present else filed_name(node, scope)


def index_name(scoping: Scoping, count: int) -> str:
    return hidden_name(SCOPE, item_name(scoping.fold, count))
