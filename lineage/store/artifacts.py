"""Reading the values that records name."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator

from lineage.base.hashing import digest_of, tagged_hash
from lineage.data.encoding import Tree, mapping_tree, to_json
from lineage.data.paths import ABSENT, Path, entries, key_text, pick
from lineage.data.rendering import summarised
from lineage.store.index import index_of
from lineage.store.records import JOINED, Record, filed_name, item_name
from lineage.store.state import Records
from lineage.store.store import Store

NONE_DIGEST = digest_of(to_json(None))
_CACHE_BYTES = 128 * 1024 * 1024
_MOST_PER_READ, _BYTES_PER_READ, _SMALL_BYTES = 10_000, 16 * 1024 * 1024, 512
FEW_ITEMS, _FEW_BYTES, _ITEMS_PER_LOOK = 1000, 8 * 1024 * 1024, 32

Digests = list[str | None]
"""Of a collection's items, in order. `None` for one that has no value."""


def item_keys(group: Record) -> list[Tree] | range:
    """The keys of a fan-out's items, or the positions of a log's entries."""
    keys: list[Tree] | None = group.extra.get("keys")
    return range(group.extra["count"]) if keys is None else keys


def inner_keys(layout: int | list[Tree]) -> list[Tree] | range:
    """In a nested fan-out, each key has the length of a list or the keys of a dict."""
    return range(layout) if isinstance(layout, int) else layout


def item_names(name: str, group: Record | None) -> Iterator[str]:
    if not (group and group.has_items):
        return iter(())
    names = [f"{name}[{key if type(key) in (str, int) else key_text(key)}]" for key in item_keys(group)]
    if "inner" not in group.extra:
        return iter(names)
    return iter(
        [
            f"{outer}[{key if type(key) in (str, int) else key_text(key)}]"
            for outer, layout in zip(names, group.extra["inner"], strict=True)
            for key in inner_keys(layout)
        ]
    )


def item_digests(records: Records, name: str, group: Record) -> Digests:
    return [item.digest if item else None for item in map(records.get, item_names(name, group))]


def digest_by_items(group: Record, digests: Digests) -> str:
    """For a collection that is too large to be read whenever one of its items changes."""
    layout = [group.extra.get(part) for part in ("keys", "count", "inner")]
    return tagged_hash("items", digest_of(to_json([layout, digests])))


class Artifacts:
    """Keeps what it has parsed, for the length of one run or one look at a run."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.unsaved: dict[str, bytes] = {}
        """Blobs that the run has made and not yet written."""
        self.unsaved_bytes = 0
        self.held: dict[str, bytes] = {}
        """Blobs that it has found. Until it next saves, nothing keeps `gc` from taking them."""
        self._trees: dict[str, Tree] = {}
        self._sizes: dict[str, int] = {}
        self._cached_bytes = 0

    def add(self, data: bytes, tree: Tree = ABSENT, digest: str | None = None) -> str:
        digest = digest or digest_of(data)
        self.unsaved[digest] = data
        self.unsaved_bytes += len(data)
        if tree is not ABSENT:
            self.keep(digest, tree, len(data))
        return digest

    def keep(self, digest: str, tree: Tree, size: int) -> None:
        self._cached_bytes += size
        if self._cached_bytes > _CACHE_BYTES:
            self._trees, self._cached_bytes = {}, size
        self._trees[digest], self._sizes[digest] = tree, size

    def load(self, digest: str, name: str) -> Tree:
        tree = self._trees.get(digest, ABSENT)
        if tree is ABSENT:
            data = self.unsaved.get(digest) or self.held.get(digest)
            data = data or self.store.blob(digest, f"The artifact of {name!r}")
            tree = json.loads(data)
            self.keep(digest, tree, len(data))
        return tree

    def is_small(self, record: Record) -> bool:
        """Whether its value has been loaded, and is one short blob."""
        is_one = not record.has_items and JOINED not in record.marks
        return is_one and 0 < self._sizes.get(record.digest or "", 0) <= _SMALL_BYTES

    def prefetch(self, records: Records, names: Iterable[str]) -> None:
        """Load these values in one read of the store, rather than in one each."""
        found = (record for record in map(records.get, names) if record and not record.has_items)
        self.prefetch_blobs({record.digest for record in found if record.digest})

    def prefetch_blobs(self, digests: Iterable[str]) -> None:
        """As many of them as there is room for."""
        size = 0
        for _, more in self._reads(self._lacking(digests)):
            if (size := size + more) > _CACHE_BYTES // 2:
                return

    def _lacking(self, digests: Iterable[str]) -> list[str]:
        return [d for d in digests if d not in self._trees and d not in self.unsaved and d not in self.held]

    def _reads(self, digests: list[str]) -> Iterator[tuple[int, int]]:
        """After each read, how many are done and its bytes. The sizes in one say how many the next takes."""
        done, count = 0, _ITEMS_PER_LOOK
        while len(digests) - done > 1:
            size = 0
            for digest, data in self.store.whole_blobs(digests[done : done + count]).items():
                self.keep(digest, json.loads(data), len(data))
                size += len(data)
            yield (done := done + count), size
            count = max(2, min(_BYTES_PER_READ * count // (size or 1), 32 * count, _MOST_PER_READ))

    def _each(self, digests: Digests, names: Iterator[str]) -> Iterator[Tree]:
        """Reads a little ahead, so that whoever keeps only a summary of each never holds them all."""
        lacking = self._lacking(dict.fromkeys(filter(None, digests)))
        reads, done = self._reads(lacking), 0
        for digest, name in zip(digests, names, strict=True):
            if done < len(lacking) and digest == lacking[done]:
                done, _ = next(reads, (len(lacking), 0))
            yield self.load(digest, name) if digest else ABSENT

    def summary(self, records: Records, name: str) -> Tree:
        """Enough of the value to show it. A collection's arrays and binary files are never all in memory."""
        record = records.get(name)
        if not (record and record.digest and record.has_items) or record.digest in self._trees:
            return self.tree(records, name)
        if (key := f"summary {record.digest}") not in self._trees:
            tree = self.assemble(name, record, self.item_digests(records, name, record), summarised)
            self.keep(key, tree, len(to_json(tree)))
        return self._trees[key]

    def tree(self, records: Records, name: str) -> Tree:
        """The value of an input, a node or an item, or `ABSENT`."""
        record = records.get(name)
        if record is None or record.digest is None:
            return ABSENT
        if record.has_items and record.digest not in self._trees:
            tree = self.assemble(name, record, digests := self.item_digests(records, name, record))
            self.keep(record.digest, tree, sum(self._sizes.get(digest or "", 0) for digest in digests))
            return tree
        if JOINED in record.marks:
            return self._joined(records, name, record.digest)
        return self.load(record.digest, name)

    def item_digests(self, records: Records, name: str, group: Record) -> Digests:
        index = index_of(records, name, group)
        return (
            self.load(index.digest, name)[1] if index and index.digest else item_digests(records, name, group)
        )

    def assemble(
        self, name: str, group: Record, digests: Digests, shorten: Callable[[Tree], Tree] | None = None
    ) -> Tree:
        """A fan-out's value is not stored again as a whole: it is put together from the items."""
        items = self._each(digests, item_names(name, group))
        items = map(shorten, items) if shorten else items
        if "inner" in group.extra:
            flat = items
            items = (_collection(inner_keys(layout), flat) for layout in group.extra["inner"])
        return _collection(item_keys(group), items)

    def digest_of_whole(self, name: str, group: Record, digests: Digests) -> str:
        """That of its canonical bytes, unless it has many or large items."""
        if len(digests) > FEW_ITEMS:
            return digest_by_items(group, digests)
        size = 0
        for digest, _ in zip(digests, self._each(digests, item_names(name, group)), strict=True):
            if digest and (size := size + self._sizes[digest]) > _FEW_BYTES:
                return digest_by_items(group, digests)
        data = to_json(tree := self.assemble(name, group, digests))
        self.keep(digest := digest_of(data), tree, len(data))
        return digest

    def _joined(self, records: Records, name: str, digest: str) -> Tree:
        if (key := f"{JOINED} {digest}") not in self._trees:
            parts = [filed_name(name, position) for position in range(self.load(digest, name)["parts"])]
            self.prefetch(records, parts)
            pairs = dict(pair for part in parts for pair in entries(self.tree(records, part)) or ())
            self._trees[key] = mapping_tree(list(pairs.items()))
        return self._trees[key]

    def field(self, records: Records, source: str, path: Path) -> Tree:
        group = records.get(source) if path else None
        if group and group.digest and group.has_items and group.extra.keys() == {"keys"}:
            return pick(self.tree(records, item_name(source, key_text(path[0]))), path[1:])
        return pick(self.tree(records, source), path)

    def field_digest(self, records: Records, source: str, path: Path) -> str | None:
        if not path:
            record = records.get(source)
            return record.digest if record else None
        tree = self.field(records, source, path)
        return None if tree is ABSENT else digest_of(to_json(tree))


def _collection(keys: list[Tree] | range, items: Iterator[Tree]) -> Tree:
    """Takes one item for each key, and leaves out those that have no value."""
    pairs = [pair for pair in zip(keys, items, strict=False) if pair[1] is not ABSENT]
    return [item for _, item in pairs] if isinstance(keys, range) else mapping_tree(pairs)
