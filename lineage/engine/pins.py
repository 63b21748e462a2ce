"""Hand edits. They are records like any other, so history, undo, fork and export cover them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from lineage.data.encoding import to_bytes
from lineage.data.merge import Clash, merge
from lineage.data.rendering import as_text
from lineage.data.valuetype import Misfit
from lineage.engine.need import Need
from lineage.graph.graph import Node
from lineage.store.artifacts import Artifacts
from lineage.store.records import CLASHES, CONFLICT, OWN, PINNED, PINS, REROLLS, Cost, Record, hidden_name
from lineage.store.state import Draft, Records

Pin = dict[str, Any]
WHOLE = ""
"""The slot of a pin on a node that is not a fan-out."""


def goes_by_key(layout: Mapping[str, Any]) -> bool:
    """Whether a fan-out's items are those of a dict, at both levels if it is nested."""
    return "keys" in layout and not any(isinstance(inner, int) for inner in layout.get("inner", ()))


def keyed_slot(name: str) -> str:
    """A merged pin on an item of a dict stays with its key."""
    return f"key {name}"


def item_slots(digests: Iterable[str]) -> list[str]:
    """An item's pin follows its content; equal items are told apart by their order."""
    seen: Counter[str] = Counter()
    slots = []
    for digest in digests:
        slots.append(f"{digest}#{seen[digest]}")
        seen[digest] += 1
    return slots


def pins_of(records: Records, node: str) -> dict[str, Pin]:
    """Slot to pin: its `digest`, and the `name`, reuse `key`, `reads` and `type` it was made under.

    One that is to `merge` also has the `base` that the person edited.
    """
    record = records.get(hidden_name(PINS, node))
    return record.extra if record else {}


def put_pin(draft: Draft, node: str, slot: str, pin: Pin | None) -> None:
    pins = {other: kept for other, kept in pins_of(draft, node).items() if other != slot}
    if pin:
        pins[slot] = pin
    draft.put(hidden_name(PINS, node), Record(PINS, extra=pins) if pins else None)


def refit(pin: Pin, node: Node, type_digest: str, artifacts: Artifacts) -> Pin | None:
    """The pin as the node's present type holds it, or `None` if it no longer fits."""
    if pin["type"] == type_digest:
        return pin
    try:
        parts = [part for part in ("digest", "base") if pin.get(part)]
        trees = {part: node.result.refit(artifacts.load(pin[part], pin["name"])) for part in parts}
    except Misfit:
        return None
    return {
        **pin,
        **{part: artifacts.add(to_bytes(tree), tree) for part, tree in trees.items()},
        "type": type_digest,
    }


def merged(draft: Draft, artifacts: Artifacts, need: Need, slot: str, own: Record) -> Record:
    """The hand edit, laid over the node's own result. The base stays, so no order of edits matters."""
    node, name = need.node, need.name
    pin = pins_of(draft, node.name)[slot]
    if not pin.get("base"):  # pinned before the node had a result
        put_pin(draft, node.name, slot, pin := {**pin, "base": own.digest})
    digest = pin["digest"]
    clashes: list[Clash] = []
    if own.digest != pin["base"]:
        base, yours, theirs = (artifacts.load(each, name) for each in (pin["base"], digest, own.digest or ""))
        tree, clashes = merge(base, yours, theirs)
        try:
            tree = node.result.refit(tree)
            digest = artifacts.add(to_bytes(tree), tree)
        except Misfit as misfit:
            place = f"the whole, since the two changes do not fit together ({misfit.at(name)})"
            clashes = [Clash(place, *map(as_text, (base, yours, theirs)))]
    draft.put(hidden_name(OWN, name), own)
    draft.put(hidden_name(CLASHES, name), Record(CLASHES, extra=[*map(list, clashes)]) if clashes else None)
    return Record(PINNED, digest, own.key, own.recipe, own.reads, (CONFLICT,) * bool(clashes), own.cost, slot)


def rerolled(records: Records, node: str, key: str) -> tuple[str, Cost] | None:
    record = records.get(hidden_name(REROLLS, node))
    sample = record.extra.get(key) if record else None
    return (sample[0], Cost(*sample[1])) if sample else None


def keep_reroll(draft: Draft, node: str, sample: Record) -> None:
    name = hidden_name(REROLLS, node)
    earlier = draft.get(name)
    samples = {**(earlier.extra if earlier else {}), sample.key: [sample.digest, list(sample.cost or Cost())]}
    draft.put(name, Record(REROLLS, extra=samples))
