"""The elements of the collections that a node fans out over, and how several are matched."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from lineage.base.hashing import digest_of
from lineage.base.limits import MAX_NODES
from lineage.data.encoding import Tree, to_json
from lineage.data.paths import ABSENT, Path, address_text, elements, entries, key_text, pick
from lineage.engine.decide import Decider
from lineage.engine.need import Need
from lineage.errors import LineageError
from lineage.execution.job import WrongType
from lineage.store.artifacts import Artifacts, item_keys
from lineage.store.index import SHORT
from lineage.store.records import GROUP, Read, Record, item_name

_MOST_NAMED = 5
_MOST_AHEAD = 10_000


class Element(NamedTuple):
    path: Path
    """Its key, after that of the collection which it is in, if that is nested."""
    digest: str
    tree: Tree = ABSENT
    holder: tuple[str, Path] | None = None
    """Without a tree: the blob that has it and the path in there, unless it has a blob of its own."""

    def value(self, artifacts: Artifacts) -> Tree:
        if self.tree is not ABSENT:
            return self.tree
        blob, path = self.holder or (self.digest, ())
        return pick(artifacts.load(blob, "an item"), path)


class Collection(NamedTuple):
    read: Read
    layout: dict[str, Any]
    """As a group's record has it."""
    elements: list[Element]

    @property
    def is_list(self) -> bool:
        return "count" in self.layout

    @property
    def address(self) -> str:
        return address_text(self.read.source, self.read.path)


Row = list[Element] | str
"""One element of each collection, or else why the item is skipped."""
Known = dict[tuple[str, str], tuple[int | list[Tree], list[str]]]
"""By an outer element's short digest and the repr of its key: its layout, and the short digests inside."""


def collection_of(read: Read, decider: Decider) -> Collection | None:
    """One that is stored by item is not read: its records have the digests."""
    group = None if read.path else decider.draft.get(read.source)
    if group and group.has_items and len(group.extra) == 1:
        items = zip(
            item_keys(group), decider.artifacts.item_digests(decider.draft, read.source, group), strict=True
        )
        digests = [(key, digest) for key, digest in items if digest]
        if "count" in group.extra:
            listed = [Element((at,), digest) for at, (_, digest) in enumerate(digests)]
            return Collection(read, {"count": len(digests)}, listed)
        return Collection(
            read, {"keys": [key for key, _ in digests]}, [Element((key,), each) for key, each in digests]
        )
    tree = decider.artifacts.field(decider.draft, read.source, read.path)
    if tree is None:
        return None
    layout, found = _opened(tree, (), address_text(read.source, read.path))
    return Collection(read, {"count": layout} if isinstance(layout, int) else {"keys": layout}, found)


def _opened(tree: Tree, above: Path, address: str) -> tuple[int | list[Tree], list[Element]]:
    listed = elements(tree)
    pairs: list[tuple[Tree, Tree]] | None = entries(tree) if listed is None else list(enumerate(listed))
    if pairs is None:
        raise WrongType(f"each= needs a list or a dict, and {address} is neither.")
    _check_count(len(pairs), address)
    if listed is None and len({key_text(key) for key, _ in pairs}) < len(pairs):
        raise WrongType(f"{address} has two keys that read the same, so their items would share a name.")
    found = [Element((*above, key), digest_of(to_json(item)), item) for key, item in pairs]
    return [key for key, _ in pairs] if listed is None else len(pairs), found


def _check_count(count: int, address: str) -> None:
    if count > MAX_NODES:
        raise LineageError(f"{address} has {count:,} items, past the limit of {MAX_NODES:,} nodes.")


def nested_in(outer: Collection, known: Known, decider: Decider) -> Collection:
    """The elements of its elements. One that is `known` is not opened, and its own are mere stand-ins."""
    befores = [known.get((each.digest[:SHORT], repr(each.path[0]))) for each in outer.elements]
    changed = [
        each for each, was in zip(outer.elements, befores, strict=True) if not was and each.tree is ABSENT
    ]
    if len(changed) <= _MOST_AHEAD:
        decider.artifacts.prefetch_blobs(each.digest for each in changed)
    layouts, found = [], []
    for each, before in zip(outer.elements, befores, strict=True):
        if before:
            layout, inner = before[0], [Element((), digest) for digest in before[1]]
        else:
            layout, inner = _opened(
                each.value(decider.artifacts), each.path, address_text(outer.address, each.path)
            )
            if each.tree is ABSENT:  # so that all of them need not be in memory at once
                inner = [Element(one.path, one.digest, ABSENT, (each.digest, one.path[-1:])) for one in inner]
        layouts.append(layout)
        found += inner
    _check_count(len(found), outer.address)
    return Collection(outer.read, outer.layout | {"inner": layouts}, found)


def item_digest(record: Record | Need | None) -> str | None:
    for read in record.reads if record else ():
        if read.is_item:
            return read.digest
    return None


def side_by_side(collections: Sequence[Collection], decider: Decider) -> tuple[dict[str, Any], list[Row]]:
    """The layout of the fan-out, and a row for each of its items."""
    first, *others = collections
    if not others:
        return first.layout, [[each] for each in first.elements]
    tables = []
    for collection in collections:
        present = iter(collection.elements)
        places = _places(collection.read, decider) or [(each.path[0], True) for each in collection.elements]
        tables.append(
            {key_text(key): (key, next(present) if has_value else None) for key, has_value in places}
        )
    for other, table in zip(others, tables[1:], strict=True):
        _check_match(first, list(tables[0]), other, list(table))
    rows: list[Row] = []
    for text in tables[0]:
        row = [table[text][1] for table in tables]
        lacking = collections[row.index(None)].address if None in row else None
        rows.append([*filter(None, row)] if lacking is None else f"{lacking} has no item {text}")
    return {"count": len(rows)} if first.is_list else {"keys": [key for key, _ in tables[0].values()]}, rows


def _places(read: Read, decider: Decider) -> list[tuple[Tree, bool]] | None:
    """Each key and whether it has a value, with those that this fan-out or one before it skipped."""
    group, node = decider.draft.get(read.source), decider.program.graph.nodes.get(read.source)
    if (
        read.path
        or not (group and node and group.kind == GROUP and node.spec.shape == "fan_out")
        or node.spec.nested
    ):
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
