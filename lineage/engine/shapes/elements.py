"""The elements of the collections that a node fans out over, and how several are matched."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lineage.base.hashing import digest_of
from lineage.base.limits import MAX_NODES
from lineage.data.encoding import Tree, to_json
from lineage.data.paths import address_text, elements, entries, key_text
from lineage.engine.decide import Decider
from lineage.errors import LineageError
from lineage.execution.job import WrongType
from lineage.store.artifacts import item_keys
from lineage.store.records import GROUP, Read, item_name

_MOST_NAMED = 5


class Element(NamedTuple):
    key: Tree
    digest: str
    tree: Tree


class Collection(NamedTuple):
    read: Read
    is_list: bool
    elements: list[Element]

    @property
    def address(self) -> str:
        return address_text(self.read.source, self.read.path)


def collection_of(read: Read, decider: Decider) -> Collection | None:
    tree = decider.artifacts.field(decider.draft, read.source, read.path)
    if tree is None:
        return None
    listed, address = elements(tree), address_text(read.source, read.path)
    pairs: list[tuple[Tree, Tree]] | None = entries(tree) if listed is None else list(enumerate(listed))
    if pairs is None:
        raise WrongType(f"each= needs a list or a dict, and {address} is neither.")
    if len(pairs) > MAX_NODES:
        raise LineageError(f"{address} has {len(pairs):,} items, past the limit of {MAX_NODES:,} nodes.")
    if listed is None and len({key_text(key) for key, _ in pairs}) < len(pairs):
        raise WrongType(f"{address} has two keys that read the same, so their items would share a name.")
    return Collection(
        read, listed is not None, [Element(key, digest_of(to_json(item)), item) for key, item in pairs]
    )


def side_by_side(
    collections: Sequence[Collection], decider: Decider
) -> tuple[list[Tree], list[list[Element] | str]]:
    """The keys, and for each its elements, or else the address of the collection that skipped it."""
    first, *others = collections
    if not others:
        return [each.key for each in first.elements], [[each] for each in first.elements]
    tables = []
    for collection in collections:
        present = iter(collection.elements)
        places = _places(collection.read, decider) or [(each.key, True) for each in collection.elements]
        tables.append(
            {key_text(key): (key, next(present) if has_value else None) for key, has_value in places}
        )
    for other, table in zip(others, tables[1:], strict=True):
        _check_match(first, list(tables[0]), other, list(table))
    rows: list[list[Element] | str] = []
    for text in tables[0]:
        row = [table[text][1] for table in tables]
        rows.append(collections[row.index(None)].address if None in row else [*filter(None, row)])
    return [key for key, _ in tables[0].values()], rows


def _places(read: Read, decider: Decider) -> list[tuple[Tree, bool]] | None:
    """Each key and whether it has a value, with those that this fan-out or one before it skipped."""
    group, node = decider.draft.get(read.source), decider.program.graph.nodes.get(read.source)
    if read.path or not (group and node and group.kind == GROUP and node.spec.shape == "fan_out"):
        return None
    records = ((key, decider.draft.get(item_name(node.name, key_text(key)))) for key in item_keys(group))
    own = [(key, bool(record and record.digest)) for key, record in records]
    source = next(each for each in group.reads if each.parameter == node.spec.each)
    if node.spec.beside or (before := _places(source, decider)) is None:
        return own
    outcomes = iter(own)
    return [(key, was_there and next(outcomes)[1]) for key, was_there in before]


def _check_match(one: Collection, keys: list[str], other: Collection, other_keys: list[str]) -> None:
    if one.is_list != other.is_list:
        raise WrongType(
            f"each= needs all lists or all dicts, and {one.address} and {other.address} differ in that."
        )
    if one.is_list and len(keys) != len(other_keys):
        raise WrongType(
            f"each= needs lists of one length, but {one.address} has {len(keys):,} items "
            f"and {other.address} has {len(other_keys):,}."
        )
    sides = ((one, {*keys} - {*other_keys}), (other, {*other_keys} - {*keys}))
    odd = [
        f"only {side.address} has {', '.join(map(repr, sorted(own)[:_MOST_NAMED]))}"
        for side, own in sides
        if own
    ]
    if odd:
        raise WrongType(
            f"each= needs the same keys in {one.address} and {other.address}, but {', and '.join(odd)}."
        )
