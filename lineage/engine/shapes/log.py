"""Nodes over a log. Each works only on the entries from the first changed one on."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any

from lineage.base.hashing import tagged_hash
from lineage.data.encoding import Tree
from lineage.data.paths import ABSENT
from lineage.data.valuetype import ValueType
from lineage.engine.decide import Decider, Settling
from lineage.engine.dispatch import Need
from lineage.engine.pins import entry_slot
from lineage.engine.shapes.fanout import unfinished
from lineage.execution.job import arguments_of, publish
from lineage.graph.graph import Graph, Node
from lineage.store.keys import EMPTY_CHAIN, extend_chain, reuse_key
from lineage.store.records import (
    CONFLICT,
    GROUP,
    LINK,
    MADE,
    PINS,
    SKIPPED,
    STEP,
    Cost,
    Read,
    Record,
    hidden_name,
    item_name,
)
from lineage.store.state import Draft, Records


def length_of(records: Records, log: str) -> int:
    record = records.get(log)
    return int(record.extra["count"]) if record else 0


def _unchanged_prefix(draft: Draft, name_at: Callable[[int], str], length: int) -> int:
    """A chain hash differs from the first changed entry on, so the search goes back from the end."""
    while length and name_at(length - 1) in draft.changes:
        length -= 1
    return length


def _link_name(reader: str, position: int) -> str:
    return hidden_name(LINK, item_name(reader, position))


def _link(records: Records, reader: str, position: int) -> tuple[str, int]:
    """The chain hash of the readings before `position`, and how many there are."""
    record = records.get(_link_name(reader, position - 1)) if position else None
    return (record.key or "", record.extra) if record else (EMPTY_CHAIN, 0)


def settle_log_reader(decider: Decider, node: Node, reads: list[Read]) -> Settling:
    draft, spec, reread = decider.draft, node.spec, decider.reread
    log, old = spec.over or "", draft.base.get(node.name)
    length = length_of(draft, log)
    is_incremental = (
        old is not None
        and old.kind == GROUP
        and old.reads[1:] == tuple(reads)
        and not (
            reread or decider.restructured or decider.reroll or hidden_name(PINS, node.name) in draft.changes
        )
    )
    start = _unchanged_prefix(draft, lambda at: item_name(log, at), length) if is_incremental else 0
    chain, count = _link(draft, node.name, start)

    outcomes: dict[str, Record | Need] = {}
    names: list[str | None] = []
    for position in range(start, length):
        entry_name = item_name(log, position)
        entry = draft.get(entry_name)
        assert entry is not None and entry.digest is not None
        if spec.only and entry.extra != spec.only.__name__:
            names.append(None)
            continue
        name = item_name(node.name, count + len(outcomes))
        names.append(name)
        item_reads = (Read(spec.each or "", entry_name, (), entry.digest), *reads)
        outcome = decider.decide(
            name, node, item_reads, _trees(decider, node, entry_name), entry_slot(entry.digest, position)
        )
        outcomes[name] = outcome if reread else _kept_reading(draft, name, outcome, entry.digest)
    if needs := [outcome for outcome in outcomes.values() if isinstance(outcome, Need)]:
        yield needs

    items = {name: decider.accept(outcome) for name, outcome in outcomes.items()}
    for position, reading in enumerate(names, start):
        entry = draft.get(item_name(log, position))
        chain = extend_chain(chain, entry and entry.digest)
        if reading:
            chain, count = extend_chain(chain, items[reading].digest), count + 1
            draft.put(reading, items[reading])
        draft.put(_link_name(node.name, position), Record(LINK, key=chain, extra=count))
    whole_log = draft.get(log)
    assert whole_log is not None and whole_log.digest is not None
    log_read = Read(spec.each or "", log, (), whole_log.digest)
    group = Record(GROUP, reads=(log_read, *reads), extra={"count": count, "chained": True})
    draft.put(node.name, unfinished(group, items) or group._replace(digest=chain))


def _trees(decider: Decider, node: Node, entry_name: str) -> Callable[[], list[Tree]]:
    return lambda: [decider.artifacts.tree(decider.draft, entry_name), *decider.trees(node)]


def _kept_reading(draft: Draft, name: str, outcome: Record | Need, entry_digest: str) -> Record | Need:
    """A deploy must alter no confirmed fact: while the entry is the same, so is its reading."""
    old = draft.base.get(name)
    if isinstance(outcome, Record) or outcome.reroll or old is None:
        return outcome
    if old.kind != MADE or old.reads[0].digest != entry_digest:
        return outcome
    return old if CONFLICT in old.marks else old._replace(marks=(*old.marks, CONFLICT))


class Fold:
    """Steps through a log and its readings, with a checkpoint after each entry."""

    def __init__(self, decider: Decider, graph: Graph, node: Node, resources: Mapping[str, object]) -> None:
        self._decider = decider
        self._node = node
        self._resources = resources
        self._reader = graph.nodes[node.spec.over or ""]
        self._log = self._reader.spec.over or ""
        self._entry_type = graph.inputs[self._log].type
        self.has_stepped = False

    def settle(self, reads: list[Read]) -> Record:
        decider, draft, node, reader = self._decider, self._decider.draft, self._node, self._reader.name
        length, readings = length_of(draft, self._log), draft.get(reader)
        if not length or readings is None or readings.digest is None:
            return Record(SKIPPED, extra=f"{self._log} is empty")
        recipe, began = decider.recipe(node), time.perf_counter()
        decider.store_recipe(recipe)
        old = draft.base.get(node.name)
        is_same = old and old.kind == MADE and old.recipe == recipe.digest and old.reads[1:] == tuple(reads)
        start = _unchanged_prefix(draft, lambda at: _link_name(reader, at), length) if is_same else 0
        context = reuse_key(node.name, recipe.hash, reads)
        for position in range(start, length):
            self._step(context, position)

        last = draft.get(self._step_name(length - 1))
        assert last is not None
        all_reads = (Read("reading", reader, (), readings.digest), *reads)
        key = reuse_key(node.name, recipe.hash, all_reads)
        if old and old.key == key and old.kind == MADE:
            return old
        return Record(
            MADE, last.digest, key, recipe.digest, all_reads, cost=Cost(time.perf_counter() - began)
        )

    def _step_name(self, position: int) -> str:
        return hidden_name(STEP, item_name(self._node.name, position))

    def _step(self, context: str, position: int) -> None:
        draft, node, reader = self._decider.draft, self._node, self._reader
        chain, count = _link(draft, reader.name, position + 1)
        key, name = tagged_hash("step", context, chain), self._step_name(position)
        if (old := draft.get(name)) and old.key == key:
            return
        has_reading = count > _link(draft, reader.name, position)[1]
        value = node.spec.fn(
            state=self._value(self._step_name(position - 1), node.result),
            entry=self._value(item_name(self._log, position), self._entry_type),
            reading=self._value(item_name(reader.name, count - 1), reader.result) if has_reading else None,
            position=position,
            **arguments_of(node, self._decider.trees(node), self._resources),
        )
        tree, data = publish(node, value)
        draft.put(name, Record(STEP, self._decider.artifacts.add(data, tree), key))
        self.has_stepped = True

    def _value(self, name: str, kind: ValueType) -> Any:
        tree = self._decider.artifacts.tree(self._decider.draft, name)
        return None if tree is ABSENT else kind.load(tree)
