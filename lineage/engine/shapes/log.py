"""A log, and the nodes over it. Each works only on the entries from the first changed one on."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

from lineage.base.hashing import tagged_hash
from lineage.data.encoding import Tree
from lineage.data.paths import ABSENT
from lineage.data.valuetype import ValueType
from lineage.engine.decide import Decider
from lineage.engine.need import Need
from lineage.engine.shapes.fanout import unfinished
from lineage.engine.shapes.plain import Resolving
from lineage.errors import InputError, StoreError
from lineage.execution.job import arguments_of, encode_result
from lineage.graph.graph import Input, Node
from lineage.store.artifacts import item_names
from lineage.store.keys import EMPTY_CHAIN, extend_chain, reuse_key
from lineage.store.records import (
    CONFLICT,
    ENTRY,
    GROUP,
    LINK,
    LOG,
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


@dataclass(frozen=True)
class Put:
    """An edit of a log: this entry in the place of the one at `position`, or else at the end."""

    entry: Any
    position: int | None = None


def edit_log(draft: Draft, log: Input, edit: object, store: Callable[[Tree], str]) -> None:
    name = log.spec.name
    if not isinstance(edit, Put):
        raise InputError(f"Input {name!r} is a log: it changes through its conversation, not through edits.")
    length = length_of(draft, name)
    start = length if edit.position is None else edit.position
    digest = store(log.type.to_tree(edit.entry))
    draft.put(item_name(name, start), Record(ENTRY, digest, extra=type(edit.entry).__name__))
    before = draft.get(item_name(name, start - 1))
    chain, length = before.key if before and before.key else EMPTY_CHAIN, max(length, start + 1)
    for position in range(start, length):
        entry = draft.get(item_name(name, position))
        assert entry is not None
        chain = extend_chain(chain, entry.digest)
        draft.put(item_name(name, position), entry._replace(key=chain))
    draft.put(name, Record(LOG, chain, extra={"count": length}))


def open_log(draft: Draft, log: Input) -> None:
    """Start an empty log, or check a stored one. An entry that no node reads would drop its facts."""
    name = log.spec.name
    draft.put(name, draft.get(name) or Record(LOG, EMPTY_CHAIN, extra={"count": 0}))
    known = {cls.__name__ for cls in get_args(log.type.annotation) or [log.type.annotation]}
    for entry_name in item_names(name, draft.get(name)):
        if (entry := draft.get(entry_name)) and entry.extra not in known:
            raise StoreError(
                f"{entry_name} is a {entry.extra}, which this release cannot read. Upgrade execution-lineage."
            )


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


class LogReader:
    """One item for each entry of one class."""

    def resolve(self, node: Node, reads: list[Read], decider: Decider) -> Resolving:
        draft, spec, reread = decider.draft, node.spec, decider.reread
        log, old = spec.over or "", draft.base.get(node.name)
        length = length_of(draft, log)
        is_incremental = (
            old is not None
            and old.kind == GROUP
            and old.reads[1:] == tuple(reads)
            and not (
                reread
                or decider.restructured
                or decider.reroll
                or hidden_name(PINS, node.name) in draft.changes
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
                name, node, item_reads, _trees(decider, node, entry_name), _entry_slot(item_reads[0])
            )
            if isinstance(outcome, Need):
                outcome.item = (entry.digest,)
            outcomes[name] = outcome if reread else _kept_reading(decider, name, outcome, entry.digest)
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

    def slot(self, node: Node, name: str, seen: Records) -> str | None:
        record = seen.get(name)
        return _entry_slot(record.reads[0]) if record and name != node.name else None


def _entry_slot(entry: Read) -> str:
    """The entry's digest and position."""
    return f"{entry.digest}@{entry.source.partition('[')[2][:-1]}"


def _trees(decider: Decider, node: Node, entry_name: str) -> Callable[[], list[Tree]]:
    return lambda: [decider.artifacts.tree(decider.draft, entry_name), *decider.trees(node)]


def _kept_reading(decider: Decider, name: str, outcome: Record | Need, entry_digest: str) -> Record | Need:
    """A deploy must alter no confirmed fact: while the entry is the same, so is its reading.

    It is in conflict once the form or the model has changed. An upgrade of lineage alone is no conflict.
    """
    old = decider.draft.base.get(name)
    if isinstance(outcome, Record) or outcome.reroll or old is None:
        return outcome
    if old.kind != MADE or old.reads[0].digest != entry_digest:
        return outcome
    then = decider.artifacts.load(old.recipe or "", name)["parts"]
    now = {label: part for _, each in outcome.recipe.resources for label, part in each.parts.items()}
    is_same = now == {label: part for label, part in then.items() if label.startswith("resource ")}
    marks = tuple(mark for mark in old.marks if mark != CONFLICT)
    return old._replace(marks=marks if is_same else (*marks, CONFLICT))


class Fold:
    """Steps through a log and its readings, with a checkpoint after each entry."""

    def resolve(self, node: Node, reads: list[Read], decider: Decider) -> Resolving:
        draft, reader = decider.draft, decider.program.graph.nodes[node.spec.over or ""]
        length, readings = length_of(draft, reader.spec.over or ""), draft.get(reader.name)
        if not length or readings is None or readings.digest is None:
            draft.put(node.name, Record(SKIPPED, extra=f"{reader.spec.over} is empty"))
            return
        recipe, began = decider.recipe(node), time.perf_counter()
        decider.store_recipe(recipe)
        old = draft.base.get(node.name)
        is_same = old and old.kind == MADE and old.recipe == recipe.digest and old.reads[1:] == tuple(reads)
        start = _unchanged_prefix(draft, lambda at: _link_name(reader.name, at), length) if is_same else 0
        context = reuse_key(node.name, recipe.hash, reads)
        for position in range(start, length):
            _step(decider, node, reader, context, position)

        last = draft.get(step_name(node.name, length - 1))
        assert last is not None
        all_reads = (Read("reading", reader.name, (), readings.digest), *reads)
        key, cost = reuse_key(node.name, recipe.hash, all_reads), Cost(time.perf_counter() - began, seen="")
        made = Record(MADE, last.digest, key, recipe.digest, all_reads, cost=cost)
        draft.put(node.name, old if old and old.key == key and old.kind == MADE else made)
        yield from ()

    def slot(self, node: Node, name: str, seen: Records) -> str:
        raise InputError(
            f"{name!r} is worked out from the log, so it cannot be pinned or rerolled. Edit the log instead."
        )


def step_name(fold: str, position: int) -> str:
    return hidden_name(STEP, item_name(fold, position))


def _step(decider: Decider, node: Node, reader: Node, context: str, position: int) -> None:
    draft, log = decider.draft, decider.program.graph.inputs[reader.spec.over or ""]
    chain, count = _link(draft, reader.name, position + 1)
    key = tagged_hash("step", context, chain)
    if (old := draft.get(step_name(node.name, position))) and old.key == key:
        return

    def value(name: str, kind: ValueType) -> Any:
        tree = decider.artifacts.tree(draft, name)
        return None if tree is ABSENT else kind.load(tree)

    has_reading = count > _link(draft, reader.name, position)[1]
    state = node.spec.fn(
        state=value(step_name(node.name, position - 1), node.result),
        entry=value(item_name(log.spec.name, position), log.type),
        reading=value(item_name(reader.name, count - 1), reader.result) if has_reading else None,
        position=position,
        **arguments_of(node, decider.trees(node), decider.program.resources),
    )
    tree, data = encode_result(node, state)
    draft.put(step_name(node.name, position), Record(STEP, decider.artifacts.add(data, tree), key))
    decider.computed.add(node.name)
