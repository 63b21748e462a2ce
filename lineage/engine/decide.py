"""The decision to reuse: given what a node reads now, does it have its result, or need one?"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from lineage.data.decoding import is_true
from lineage.data.encoding import Tree
from lineage.data.paths import ABSENT, address_text
from lineage.engine import pins
from lineage.engine.need import Need
from lineage.engine.revising import base_for, keep_own, own_result, store_inputs
from lineage.engine.validity import Validity
from lineage.graph.graph import Node, Wire
from lineage.graph.structure import Program, Recipe
from lineage.store.artifacts import NONE_DIGEST, Artifacts, item_names
from lineage.store.index import index_name
from lineage.store.keys import reuse_key
from lineage.store.records import (
    BLOCKED,
    CONFLICT,
    MADE,
    NOT_NEEDED,
    PINNED,
    PINS,
    REROLLED,
    SKIPPED,
    UNKNOWN,
    Base,
    Changes,
    Read,
    Record,
    hidden_name,
)
from lineage.store.state import Draft

PUT_OFF = Record(SKIPPED, marks=(BLOCKED,), extra=NOT_NEEDED)


@dataclass
class Decider:
    draft: Draft
    artifacts: Artifacts
    program: Program
    validity: Validity
    refresh: bool = False
    """Whether volatile nodes run again."""
    reroll: Collection[str] = ()
    recovered: Changes = field(default_factory=dict)
    """What an unfinished run had made."""
    reread: bool = False
    """Whether results that were kept past a change of code are made again."""
    recheck: Collection[str] | None = None
    needed: Collection[Node] | None = None
    """The nodes that the run's targets need, if it has any."""
    waiting: Mapping[str, str] = field(default_factory=dict)
    """By reuse key, the open questions. Running those nodes again would only ask them again."""
    restructured: bool = False
    """The code or a resource is not what the head was made with."""
    computed: set[str] = field(default_factory=set)
    """Nodes that their shape has executed itself, on the run's thread."""
    still_waiting: set[str] = field(default_factory=set)
    _recipes_stored: set[str] = field(default_factory=set)

    def recipe(self, node: Node) -> Recipe:
        return self.program.structures.recipe(node, self.program.fingerprints)

    def gather(self, node: Node) -> list[Read] | Record:
        """What the node reads, or the record that says why it cannot run."""
        draft = self.draft
        for parent in node.parents:
            record = draft.get(parent)
            if record and record.kind == UNKNOWN:
                return Record(UNKNOWN)
            if record and BLOCKED in record.marks:
                return Record(SKIPPED, marks=(BLOCKED,), extra=f"it waits for {parent}, which has no result")
        if len(node.parents) > 1:
            self.artifacts.prefetch(
                draft, (wire.source for wire in (*node.conditions, *node.wires) if wire.path)
            )
        for wire in node.conditions:
            tree = self.artifacts.field(draft, wire.source, wire.path)
            if tree is ABSENT or not is_true(tree):
                return _skipped(wire, "has no value" if tree is ABSENT else "is not true")
        reads = []
        for wire in node.wires:
            digest = self.artifacts.field_digest(draft, wire.source, wire.path)
            if digest is None and not wire.optional:
                return _skipped(wire, "has no value")
            reads.append(Read(wire.parameter, wire.source, wire.path, digest or NONE_DIGEST))
        return reads

    def trees(self, node: Node) -> list[Tree]:
        """With `None` in the places of a fan-out's items."""
        wires = [None if wire.parameter in node.spec.itemized else wire for wire in node.wires]
        if len(wires) > 1:
            self.artifacts.prefetch(self.draft, (wire.source for wire in wires if wire))
        return [wire and self.artifacts.field(self.draft, wire.source, wire.path) for wire in wires]

    def is_undisturbed(self, node: Node) -> bool:
        """Whether a result that the head has for the same reads and code is all that `decide` would find."""
        is_asked_again = self.reroll or self.recheck is not None or node.spec.volatile
        return not (is_asked_again or node.previous or pins.pins_of(self.draft, node.name))

    def decide(
        self,
        name: str,
        node: Node,
        reads: tuple[Read, ...],
        trees: Callable[[], list[Tree]],
        slot: str,
        *,
        is_keyed: bool = False,
    ) -> Record | Need:
        """`is_keyed` is for an item of a dict, which stays the same item when its content changes."""
        recipe = self.recipe(node)
        key = reuse_key(node.name, recipe.hash, reads)
        need = Need(
            name, node, key, recipe, reads, trees, reroll=name in self.reroll or node.name in self.reroll
        )
        slot, pin = self._pin(need, slot)
        if pin and not pin.get("merge"):
            return self._pinned(need, slot, pin)
        outcome = self._own(need, revises=node.spec.shape == "plain" or is_keyed)
        if pin and isinstance(outcome, Record) and outcome.kind == MADE:
            return pins.merged(self.draft, self.artifacts, need, slot, outcome)
        need.pin = slot if pin else None
        return outcome

    def _own(self, need: Need, *, revises: bool) -> Record | Need:
        node, last = need.node, own_result(self.draft.base, need.name)
        if node.previous:
            is_same = last and last.key == need.key
            need.inputs = last.extra if last and is_same else store_inputs(node, need.trees(), self.artifacts)
        if known := self._known(need, last):
            return known if self.recheck is None else self._rechecked(need, known, self.recheck)
        self.store_recipe(need.recipe)
        sample = None if need.is_fresh else pins.rerolled(self.draft, node.name, need.key)
        if sample and self.validity.holds(node, sample[1]):
            need.reroll = True
            return need.made(*sample)
        if self.needed is not None and node not in self.needed:
            return PUT_OFF._replace(reads=need.reads)
        if question := self.waiting.get(need.key):
            self.still_waiting.add(need.name)
            return need.waits(question)
        if node.previous and revises:
            need.base = base_for(need, last, self.validity)
        return need

    def accept(self, outcome: Record | Need) -> Record:
        """The record to keep, once a need has been met."""
        if isinstance(outcome, Record):
            return outcome
        record = outcome.record
        assert record is not None
        if record.kind == MADE and REROLLED in record.marks:
            pins.keep_reroll(self.draft, outcome.node.name, record)
        # Only the time differs when a volatile node says the same, or an item fails the same way.
        old = self.draft.base.get(outcome.name)
        if old and old._replace(cost=record.cost) == record and _seen(old) == _seen(record):
            record = old
        if outcome.pin is not None and record.kind == MADE:
            return pins.merged(self.draft, self.artifacts, outcome, outcome.pin, record)
        return record

    def put_node(self, node: Node, record: Record, items: Changes | None = None) -> None:
        """Put a node's record in the draft, with the `items` that may have changed, or else with none."""
        draft = self.draft
        if self.needed is not None and node.spec.effect and node not in self.needed:
            old = draft.base.get(node.name)
            record = record if old and old.digest == record.digest and BLOCKED not in old.marks else PUT_OFF
        records: Changes = {**(items or {}), node.name: record}
        if items is None and (old := draft.base.get(node.name)) and old.has_items:
            records = dict.fromkeys(item_names(node.name, old)) | records
            draft.put(index_name(node.name), None)
        has_pins = hidden_name(PINS, node.name)
        keeps_own = node.previous or draft.get(has_pins) or draft.base.get(has_pins)
        for name, each in records.items():
            draft.put(name, each)
            if keeps_own:
                keep_own(draft, name, each, is_gone=each is None and items is not None)

    def is_still_pinned(self, node: Node, old: Record) -> bool:
        pin = pins.pins_of(self.draft, node.name).get(pins.WHOLE)
        return old.kind == PINNED and pin is not None and not pin.get("merge")

    def store_recipe(self, recipe: Recipe) -> None:
        if recipe.hash not in self._recipes_stored:
            self._recipes_stored.add(recipe.hash)
            self.artifacts.add(recipe.blob, digest=recipe.digest)

    def _known(self, need: Need, old: Record | None) -> Record | None:
        """The result that the head, or the unfinished run, has for this very key."""
        earlier, holds = self.recovered.get(need.name), self.validity.holds
        if (
            earlier
            and earlier.kind == MADE
            and earlier.key == need.key
            and need.is_fresh
            and holds(need.node, earlier.cost)
        ):
            need.record = earlier._replace(reads=need.reads)
            self.store_recipe(need.recipe)
            return self.accept(need)
        if need.reroll or (need.node.spec.volatile and self.refresh):
            return None
        if old and old.key == need.key and old.digest and old.cost and holds(need.node, old.cost):
            need.reroll = REROLLED in old.marks
            return need.made(old.digest, old.cost)._replace(recipe=old.recipe)
        return None

    def _rechecked(self, need: Need, known: Record, names: Collection[str]) -> Record | Need:
        """Rerolls and kept readings stand, and a volatile node has nothing to be checked against."""
        need.is_named = need.name in names or need.node.name in names
        if need.is_fresh or need.node.entry or (names and not need.is_named):
            return known
        need.checks, need.record = known, None
        need.base = Base(*known.cost.revised) if known.cost and known.cost.revised else None
        self.store_recipe(need.recipe)
        return need

    def _pin(self, need: Need, slot: str) -> tuple[str, pins.Pin | None]:
        """The pin that applies, and its slot."""
        node = need.node
        if not (kept := pins.pins_of(self.draft, node.name)):
            return slot, None
        slot = by_key if (by_key := pins.keyed_slot(need.name)) in kept else slot
        if (stored := kept.get(slot)) is None:
            return slot, None
        pin = pins.refit(
            stored, node, self.program.structures.type_digest(node.result.annotation), self.artifacts
        )
        if pin and pin["key"] is None:
            pin = {**pin, "key": need.key, "reads": {read.parameter: read.digest for read in need.reads}}
        if pin and pin != stored:
            pins.put_pin(self.draft, node.name, slot, pin)
        return slot, pin

    def _pinned(self, need: Need, slot: str, pin: pins.Pin) -> Record:
        self.store_recipe(need.recipe)
        marks = () if pin["key"] == need.key else (CONFLICT,)
        return Record(PINNED, pin["digest"], need.key, need.recipe.digest, need.reads, marks, extra=slot)


def _skipped(wire: Wire, reason: str) -> Record:
    return Record(SKIPPED, extra=f"{address_text(wire.source, wire.path)} {reason}")


def _seen(record: Record) -> str | None:
    return record.cost and record.cost.seen
