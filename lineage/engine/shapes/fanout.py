"""Nodes with `each=`: one item per element, and a group that holds them in order."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from lineage.base.hashing import digest_of
from lineage.data.encoding import Tree, to_json
from lineage.data.paths import address_text, key_text
from lineage.engine.decide import Decider
from lineage.engine.need import Need
from lineage.engine.pins import item_slots
from lineage.engine.shapes.elements import Element, collection_of, side_by_side
from lineage.engine.shapes.plain import Resolving
from lineage.errors import InputError
from lineage.graph.graph import Node
from lineage.store.artifacts import item_names
from lineage.store.records import BLOCKED, GROUP, SKIPPED, UNKNOWN, Read, Record, item_name
from lineage.store.state import Records


class FanOut:
    def resolve(self, node: Node, reads: list[Read], decider: Decider) -> Resolving:
        places = [index for index, read in enumerate(reads) if read.parameter in node.spec.itemized]
        sources = {place: reads[place] for place in places}
        collections = {place: collection_of(read, decider) for place, read in sources.items()}
        if empty := [place for place, collection in collections.items() if collection is None]:
            reason = f"{address_text(sources[empty[0]].source, sources[empty[0]].path)} is None"
            decider.put_node(node, Record(SKIPPED, extra=reason))
            return
        found = {place: collection for place, collection in collections.items() if collection}
        keys, rows = side_by_side(list(found.values()), decider)
        is_list, shared = found[places[0]].is_list, list[Tree]()

        def trees_for(row: list[Element]) -> Callable[[], list[Tree]]:
            def trees() -> list[Tree]:
                shared[:] = shared or decider.trees(node)
                own = shared.copy()
                for place, element in zip(places, row, strict=True):
                    own[place] = element.tree
                return own

            return trees

        slots = iter(item_slots(row[0].digest for row in rows if not isinstance(row, str)))
        outcomes: dict[str, Record | Need] = {}
        for key, row in zip(keys, rows, strict=True):
            name = item_name(node.name, key_text(key))
            if isinstance(row, str):
                outcomes[name] = Record(SKIPPED, extra=f"{row} has no item {key_text(key)}")
                continue
            for place, element in zip(places, row, strict=True):
                source = sources[place]
                reads[place] = Read(
                    source.parameter, source.source, (*source.path, element.key), element.digest, True
                )
            outcomes[name] = decider.decide(
                name, node, tuple(reads), trees_for(row), next(slots), is_keyed=not is_list
            )
        if needs := [outcome for outcome in outcomes.values() if isinstance(outcome, Need)]:
            present = {element.digest for element in found[places[0]].elements}
            for need in needs:
                need.item = _known_as(need, decider.draft.base, present) if is_list else (need.name,)
            yield needs

        items = {name: decider.accept(outcome) for name, outcome in outcomes.items()}
        for place, source in sources.items():
            reads[place] = source
        group = Record(GROUP, reads=tuple(reads), extra={"count": len(keys)} if is_list else {"keys": keys})
        decider.put_node(node, unfinished(group, items) or _whole(decider, node, group, items), items)

    def slot(self, node: Node, name: str, seen: Records) -> str | None:
        if name == node.name:
            return None
        names = dict.fromkeys([*item_names(node.name, seen.get(node.name)), name])
        digests = {each: digest for each in names if (digest := _item_digest(seen.get(each)))}
        if name not in digests:
            raise InputError(f"{name!r} has not run yet. Run it first.")
        return dict(zip(digests, item_slots(digests.values()), strict=True))[name]


def _item_digest(record: Record | Need | None) -> str | None:
    return next((read.digest for read in record.reads if read.is_item), None) if record else None


def _known_as(need: Need, before: Records, present: set[str]) -> tuple[str, ...]:
    """An item of a list is known by its content. One that was edited in its place follows the old one."""
    own, former = _item_digest(need) or "", _item_digest(before.get(need.name))
    return (own, former) if former and former not in present else (own,)


def unfinished(group: Record, items: Mapping[str, Record]) -> Record | None:
    """The group's record when an item keeps it from having a value."""
    if any(item.kind == UNKNOWN for item in items.values()):
        return group._replace(kind=UNKNOWN)
    if any(BLOCKED in item.marks for item in items.values()):
        return group._replace(marks=(BLOCKED,))
    return None


def _whole(decider: Decider, node: Node, group: Record, items: Mapping[str, Record]) -> Record:
    tree = decider.artifacts.assemble(items, node.name, group)
    data = to_json(tree)
    digest = digest_of(data)
    decider.artifacts.keep(digest, tree, len(data))
    return group._replace(digest=digest)
