"""Hand edits. They are records like any other, so history, undo, fork and export cover them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from lineage.data.encoding import to_bytes
from lineage.data.valuetype import Misfit
from lineage.graph.graph import Node
from lineage.store.artifacts import Artifacts
from lineage.store.records import PINS, REROLLS, Cost, Record, hidden_name
from lineage.store.state import Draft, Records

WHOLE = ""
"""The slot of a pin on a node that is not a fan-out."""


def item_slots(digests: Iterable[str]) -> list[str]:
    """An item's pin follows its content; equal items are told apart by their order."""
    seen: Counter[str] = Counter()
    slots = []
    for digest in digests:
        slots.append(f"{digest}#{seen[digest]}")
        seen[digest] += 1
    return slots


def pins_of(records: Records, node: str) -> dict[str, dict[str, Any]]:
    """Slot to pin: its `digest`, and the `name`, reuse `key`, `reads` and `type` it was made under."""
    record = records.get(hidden_name(PINS, node))
    return record.extra if record else {}


def with_pin(records: Records, node: str, slot: str, pin: dict[str, Any] | None) -> Record | None:
    pins = {other: kept for other, kept in pins_of(records, node).items() if other != slot}
    if pin:
        pins[slot] = pin
    return Record(PINS, extra=pins) if pins else None


def refit(pin: dict[str, Any], node: Node, type_digest: str, artifacts: Artifacts) -> dict[str, Any] | None:
    """The pin as the node's present type holds it, or `None` if it no longer fits."""
    if pin["type"] == type_digest:
        return pin
    try:
        tree = node.result.refit(artifacts.load(pin["digest"], pin["name"]))
    except Misfit:
        return None
    return {**pin, "digest": artifacts.add(to_bytes(tree), tree), "type": type_digest}


def rerolled(records: Records, node: str, key: str) -> tuple[str, Cost] | None:
    record = records.get(hidden_name(REROLLS, node))
    sample = record.extra.get(key) if record else None
    return (sample[0], Cost(*sample[1])) if sample else None


def keep_reroll(draft: Draft, node: str, sample: Record) -> None:
    name = hidden_name(REROLLS, node)
    earlier = draft.get(name)
    samples = {**(earlier.extra if earlier else {}), sample.key: [sample.digest, list(sample.cost or Cost())]}
    draft.put(name, Record(REROLLS, extra=samples))
