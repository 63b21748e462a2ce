"""Nodes with `each=`: one item per element, and a group that holds them in order."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, partial

from lineage.base.collector import collector_paused
from lineage.data.encoding import Tree, to_json
from lineage.data.paths import address_text
from lineage.engine.decide import Decider
from lineage.engine.need import Need
from lineage.engine.pins import goes_by_key, item_slots
from lineage.engine.shapes.earlier import Earlier
from lineage.engine.shapes.elements import Element, Row, collection_of, item_digest, nested_in, side_by_side
from lineage.engine.shapes.plain import Resolving
from lineage.errors import InputError
from lineage.graph.graph import Node
from lineage.store.artifacts import Digests, item_names
from lineage.store.index import SHORT, index_name
from lineage.store.records import BLOCKED, GROUP, MADE, SKIPPED, UNKNOWN, Read, Record
from lineage.store.state import Records


class FanOut:
    def resolve(self, node: Node, reads: list[Read], decider: Decider) -> Resolving:
        with collector_paused():
            earlier = Earlier(node, reads, decider)
            collections = []
            for read in (read for read in reads if read.parameter in node.spec.itemized):
                if (collection := collection_of(read, decider)) is None:
                    reason = f"{address_text(read.source, read.path)} is None"
                    decider.put_node(node, Record(SKIPPED, extra=reason))
                    return
                collections.append(collection)
            outer = [each.digest[:SHORT] for each in collections[0].elements] if node.spec.nested else []
            if node.spec.nested:
                collections = [nested_in(each, earlier.inner(), decider) for each in collections]
            layout, rows = side_by_side(collections, decider)
            group = Record(GROUP, reads=tuple(reads), extra=layout)
            names, sources = list(item_names(node.name, group)), list(map(_source, rows))
            outcomes = _Items(node, reads, decider, earlier).decide(group, names, sources, rows)
        if needs := [outcome for outcome in outcomes.values() if isinstance(outcome, Need)]:
            is_keyed = goes_by_key(layout)
            present = set() if is_keyed else {each.digest[:SHORT] for each in collections[0].elements}
            for need in needs:
                need.item = (need.name,) if is_keyed else _known_as(need, decider.draft.base, present)
            yield needs
        with collector_paused():
            items = {
                name: each if isinstance(each, Record) else decider.accept(each)
                for name, each in outcomes.items()
            }
            settled, before = earlier.settled, earlier.digests
            digests = [items[name].digest if name in items else before[settled[name]] for name in names]
            group = unfinished(group, items) or _whole(decider, node, group, digests, earlier)
            gone = () if names == earlier.names else set(earlier.names).difference(names)
            decider.put_node(node, group, {**dict.fromkeys(sorted(gone)), **items})
            decider.draft.put(
                index_name(node.name), earlier.next_index(group, items, [sources, digests, outer])
            )

    def slot(self, node: Node, name: str, seen: Records) -> str | None:
        if name == node.name:
            return None
        names = dict.fromkeys([*item_names(node.name, seen.get(node.name)), name])
        digests = {each: digest for each in names if (digest := item_digest(seen.get(each)))}
        if name not in digests:
            raise InputError(f"{name!r} has not run yet. Run it first.")
        return dict(zip(digests, item_slots(digests.values()), strict=True))[name]


class _Items:
    def __init__(self, node: Node, reads: list[Read], decider: Decider, earlier: Earlier) -> None:
        self._node, self._reads, self._decider, self._earlier = node, reads, decider, earlier
        self._places = [index for index, read in enumerate(reads) if read.parameter in node.spec.itemized]
        self._recipe = decider.recipe(node).digest

    def decide(
        self, group: Record, names: list[str], made_from: list[str], rows: list[Row]
    ) -> dict[str, Record | Need]:
        """Leaves out the items that are settled and have the same elements."""
        node, decider, sources, reads = self._node, self._decider, self._reads, self._reads.copy()
        is_undisturbed, is_keyed = decider.is_undisturbed(node), goes_by_key(group.extra)
        slots = iter(
            () if is_undisturbed else item_slots(row[0].digest for row in rows if not isinstance(row, str))
        )
        settled, before = self._earlier.settled, self._earlier.sources
        outcomes: dict[str, Record | Need] = {}
        for position, (name, row) in enumerate(zip(names, rows, strict=True)):
            if name in settled and before[settled[name]] == made_from[position]:
                continue
            if isinstance(row, str):
                outcomes[name] = Record(SKIPPED, extra=row)
                continue
            for place, element in zip(self._places, row, strict=True):
                parameter, source, path, *_ = sources[place]
                reads[place] = Read(parameter, source, path + element.path, element.digest, True)
            own = tuple(reads)
            kept = (
                self._kept(name, own, position if len(group.extra) == 1 and not is_keyed else None)
                if is_undisturbed and before
                else None
            )
            outcomes[name] = kept or decider.decide(
                name, node, own, partial(self._trees, row), next(slots, ""), is_keyed=is_keyed
            )
        return outcomes

    def _kept(self, name: str, reads: tuple[Read, ...], position: int | None) -> Record | None:
        """The head's result for these reads, in this place or another."""
        draft, old_position = self._decider.draft, None
        old = draft.base.get(name)
        if not (old and old.reads == reads):
            old_position, old = self._earlier.made_from(reads)
        if not (old and old.kind == MADE and old.recipe == self._recipe):
            return None
        if not self._decider.validity.holds(self._node, old.cost):
            return None
        if position is not None and old_position is not None:
            draft.moves.append((self._node.name, position, old_position))
        return old if old.reads == reads else Record(*old[:4], reads, *old[5:])

    @cached_property
    def _shared(self) -> list[Tree]:
        return self._decider.trees(self._node)

    def _trees(self, row: list[Element]) -> list[Tree]:
        trees = self._shared.copy()
        for place, element in zip(self._places, row, strict=True):
            trees[place] = element.value(self._decider.artifacts)
        return trees


def _source(row: Row) -> str:
    if isinstance(row, str):
        return ""
    return row[0].digest[:SHORT] if len(row) == 1 else "".join([each.digest[:SHORT] for each in row])


def _known_as(need: Need, before: Records, present: set[str]) -> tuple[str, ...]:
    """An item of a list is known by its content. One that was edited in its place follows the old one."""
    own, former = item_digest(need) or "", item_digest(before.get(need.name))
    return (own, former) if former and former[:SHORT] not in present else (own,)


def unfinished(group: Record, items: Mapping[str, Record]) -> Record | None:
    """The group's record when an item keeps it from having a value."""
    if any(item.kind == UNKNOWN for item in items.values()):
        return group._replace(kind=UNKNOWN)
    if any(BLOCKED in item.marks for item in items.values()):
        return group._replace(marks=(BLOCKED,))
    return None


def _whole(decider: Decider, node: Node, group: Record, digests: Digests, earlier: Earlier) -> Record:
    old = earlier.group
    if old and old.digest and digests == earlier.digests and to_json(old.extra) == to_json(group.extra):
        return group._replace(digest=old.digest)
    return group._replace(digest=decider.artifacts.digest_of_whole(node.name, group, digests))
