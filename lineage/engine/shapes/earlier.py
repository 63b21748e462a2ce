"""A fan-out's items as the head has them, and the index that lets the next run pass over most of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import count
from typing import Any

from lineage.data.encoding import to_json
from lineage.engine.decide import Decider
from lineage.engine.pins import pins_of
from lineage.engine.shapes.elements import Known
from lineage.graph.graph import Node
from lineage.store.artifacts import FEW_ITEMS, inner_keys, item_keys, item_names
from lineage.store.index import index_of, source_of
from lineage.store.records import GROUP, INDEX, MADE, Cost, Read, Record


class Earlier:
    def __init__(self, node: Node, reads: list[Read], decider: Decider) -> None:
        self._node, self._decider, self._records = node, decider, decider.draft.base
        self._recipe = decider.recipe(node).digest
        self._shared = tuple(r._replace(digest="") if r.parameter in node.spec.itemized else r for r in reads)
        self.group = self._records.get(node.name)
        self.names = list(item_names(node.name, self.group))
        index = index_of(self._records, node.name, self.group)
        self.sources: list[str]
        self.digests: list[str | None]
        self._outer: list[str] = []
        if index and index.digest:
            self.sources, self.digests, self._outer = decider.artifacts.load(index.digest, node.name)
        else:
            records = list(map(self._records.get, self.names))
            self.sources = [source_of(record.reads) if record else "" for record in records]
            self.digests = [record and record.digest for record in records]
        self._index = index if index and self._still_holds(index) else None
        self.settled: dict[str, int] = {}
        """The positions of the items that need no look, as long as their elements are the same."""
        if self._index:
            self.settled = dict(zip(self.names, count()))
            for name in self._index.extra:
                del self.settled[name]

    def _still_holds(self, index: Record) -> bool:
        return (
            (index.recipe, index.reads) == (self._recipe, self._shared)
            and self._decider.is_undisturbed(self._node)
            and self._decider.validity.holds(self._node, index.cost)
        )

    def inner(self) -> Known:
        """Of a nested fan-out, the outer elements whose items are all settled."""
        known: Known = {}
        if self._index and self.group and self._outer:
            odd, start = set(self._index.extra), 0
            parts = zip(item_keys(self.group), self._outer, self.group.extra["inner"], strict=True)
            for key, digest, layout in parts:
                end = start + len(inner_keys(layout))
                if odd.isdisjoint(self.names[start:end]):
                    known[digest, repr(key)] = layout, self.sources[start:end]
                start = end
        return known

    def made_from(self, reads: tuple[Read, ...]) -> tuple[int | None, Record | None]:
        """An item that read the same values, and its position."""
        position = self._by_source.get(source_of(reads))
        record = None if position is None else self._records.get(self.names[position])
        return (position, record) if record and _content(record.reads) == _content(reads) else (None, None)

    @cached_property
    def _by_source(self) -> dict[str, int]:
        return dict(zip(self.sources, count()))

    def next_index(
        self, group: Record, items: Mapping[str, Record], columns: list[list[Any]]
    ) -> Record | None:
        """`items` are those that were not passed over."""
        node, size = self._node, len(columns[0])
        is_by_hand = node.previous or node.spec.volatile or pins_of(self._decider.draft, node.name)
        if size <= FEW_ITEMS or is_by_hand or group.kind != GROUP or not group.digest:
            return None
        seen = {
            name: item.cost.seen
            for name, item in items.items()
            if item.kind == MADE and item.recipe == self._recipe and item.cost
        }
        if self._index and self._index.cost and len(items) < size:
            usual = self._index.cost.seen
        else:
            usual = next((each for each, _ in Counter(seen.values()).most_common(1)), None)
        odd = [name for name in items if name not in seen or seen[name] != usual]
        if 2 * len(odd) > size:
            return None
        blob = self._decider.artifacts.add(to_json(columns), columns)
        return Record(INDEX, blob, group.digest, self._recipe, self._shared, cost=Cost(seen=usual), extra=odd)


def _content(reads: tuple[Read, ...]) -> list[str]:
    return [read.parameter + read.digest for read in reads]
