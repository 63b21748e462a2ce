"""Nodes with `each=`: one item per element, and a group that holds them in order."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from lineage.base.hashing import digest_of
from lineage.base.limits import MAX_NODES
from lineage.data.encoding import Tree, to_json
from lineage.data.paths import address_text, elements, entries, key_text
from lineage.engine.decide import Decider
from lineage.engine.need import Need
from lineage.engine.pins import item_slots
from lineage.engine.shapes.plain import Resolving
from lineage.errors import LineageError
from lineage.execution.job import WrongType
from lineage.graph.graph import Node
from lineage.store.artifacts import item_names
from lineage.store.records import BLOCKED, GROUP, SKIPPED, UNKNOWN, Read, Record, item_name
from lineage.store.state import Records


class FanOut:
    def resolve(self, node: Node, reads: list[Read], decider: Decider) -> Resolving:
        place = next(index for index, read in enumerate(reads) if read.parameter == node.spec.each)
        source = reads[place]
        collection = decider.artifacts.field(decider.draft, source.source, source.path)
        if collection is None:
            reason = f"{address_text(source.source, source.path)} is None"
            decider.put_node(node, Record(SKIPPED, extra=reason))
            return
        pairs = _items(collection, address_text(source.source, source.path))
        digests = [digest_of(to_json(item)) for _, item in pairs]
        shared: list[Tree] = []

        def trees_for(item: Tree) -> Callable[[], list[Tree]]:
            def trees() -> list[Tree]:
                shared[:] = shared or decider.trees(node)
                return [*shared[:place], item, *shared[place + 1 :]]

            return trees

        is_list = elements(collection) is not None
        outcomes: dict[str, Record | Need] = {}
        for (key, item), digest, slot in zip(pairs, digests, item_slots(digests), strict=True):
            name = item_name(node.name, key_text(key))
            reads[place] = Read(source.parameter, source.source, (*source.path, key), digest, is_item=True)
            outcomes[name] = decider.decide(
                name, node, tuple(reads), trees_for(item), slot, is_keyed=not is_list
            )
        if needs := [outcome for outcome in outcomes.values() if isinstance(outcome, Need)]:
            present = set(digests)
            for need in needs:
                need.item = _known_as(need, decider.draft.base, present) if is_list else (need.name,)
            yield needs

        items = {name: decider.accept(outcome) for name, outcome in outcomes.items()}
        reads[place] = source
        layout = {"count": len(pairs)} if is_list else {"keys": [key for key, _ in pairs]}
        group = Record(GROUP, reads=tuple(reads), extra=layout)
        decider.put_node(node, unfinished(group, items) or _whole(decider, node, group, items), items)

    def slot(self, node: Node, name: str, seen: Records) -> str | None:
        if name == node.name:
            return None
        names = dict.fromkeys([*item_names(node.name, seen.get(node.name)), name])
        items = {each: record for each in names if (record := seen.get(each))}
        digests = [next(read.digest for read in item.reads if read.is_item) for item in items.values()]
        return dict(zip(items, item_slots(digests), strict=True))[name]


def _known_as(need: Need, before: Records, present: set[str]) -> tuple[str, ...]:
    """An item of a list is known by its content. One that was edited in its place follows the old one."""
    old = before.get(need.name)
    own, *former = (read.digest for read in (*need.reads, *(old.reads if old else ())) if read.is_item)
    return own, *(digest for digest in former if digest not in present)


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


def _items(collection: Tree, address: str) -> list[tuple[Tree, Tree]]:
    listed = elements(collection)
    pairs: list[tuple[Tree, Tree]] | None = entries(collection) if listed is None else list(enumerate(listed))
    if pairs is None:
        raise WrongType(f"each= needs a list or a dict, and {address} is neither.")
    if len(pairs) > MAX_NODES:
        raise LineageError(f"{address} has {len(pairs):,} items, past the limit of {MAX_NODES:,} nodes.")
    if listed is None and len({key_text(key) for key, _ in pairs}) < len(pairs):
        raise WrongType(f"{address} has two keys that read the same, so their items would share a name.")
    return pairs
