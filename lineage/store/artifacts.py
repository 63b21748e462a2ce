"""Reading the values that records name."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from lineage.base.hashing import digest_of
from lineage.data.encoding import Tree, mapping_tree, to_json
from lineage.data.paths import ABSENT, Path, entries, key_text, pick
from lineage.store.records import GROUP, JOINED, LOG, Record, filed_name, item_name
from lineage.store.state import Records
from lineage.store.store import Store

NONE_DIGEST = digest_of(to_json(None))
_CACHE_BYTES = 128 * 1024 * 1024
_MOST_PER_READ = 10_000


def item_keys(group: Record) -> list[Tree] | range:
    """The keys of a fan-out's items, or the positions of a log's entries."""
    keys: list[Tree] | None = group.extra.get("keys")
    return range(group.extra["count"]) if keys is None else keys


def item_names(name: str, group: Record | None) -> Iterator[str]:
    if group and group.kind in (GROUP, LOG):
        yield from (item_name(name, key_text(key)) for key in item_keys(group))


class Artifacts:
    """Keeps what it has parsed, for the length of one run or one look at a run."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.unsaved: dict[str, bytes] = {}
        """Blobs that the run has made and not yet written."""
        self.held: dict[str, bytes] = {}
        """Blobs that it has found. Until it next saves, nothing keeps `gc` from taking them."""
        self._trees: dict[str, Tree] = {}
        self._cached_bytes = 0

    def add(self, data: bytes, tree: Tree = ABSENT, digest: str | None = None) -> str:
        digest = digest or digest_of(data)
        self.unsaved[digest] = data
        if tree is not ABSENT:
            self.keep(digest, tree, len(data))
        return digest

    def keep(self, digest: str, tree: Tree, size: int) -> None:
        self._cached_bytes += size
        if self._cached_bytes > _CACHE_BYTES:
            self._trees, self._cached_bytes = {}, size
        self._trees[digest] = tree

    def load(self, digest: str, name: str) -> Tree:
        tree = self._trees.get(digest, ABSENT)
        if tree is ABSENT:
            data = self.unsaved.get(digest) or self.held.get(digest)
            data = data or self.store.blob(digest, f"The artifact of {name!r}")
            tree = json.loads(data)
            self.keep(digest, tree, len(data))
        return tree

    def prefetch(self, records: Records, names: Iterable[str]) -> None:
        """Load these values in one read of the store, rather than in one each."""
        found = (record for record in map(records.get, names) if record and record.kind not in (GROUP, LOG))
        self.prefetch_blobs({record.digest for record in found if record.digest})

    def prefetch_blobs(self, digests: Iterable[str]) -> None:
        lacking = [
            d for d in digests if d not in self._trees and d not in self.unsaved and d not in self.held
        ]
        for start in range(0, len(lacking), _MOST_PER_READ) if len(lacking) > 1 else ():
            for digest, data in self.store.whole_blobs(lacking[start : start + _MOST_PER_READ]).items():
                self.keep(digest, json.loads(data), len(data))

    def tree(self, records: Records, name: str) -> Tree:
        """The value of an input, a node or an item, or `ABSENT`."""
        record = records.get(name)
        if record is None or record.digest is None:
            return ABSENT
        if record.kind in (GROUP, LOG) and record.digest not in self._trees:
            return self.assemble(records, name, record)
        if JOINED in record.marks:
            return self._joined(records, name, record.digest)
        return self.load(record.digest, name)

    def assemble(self, records: Records, name: str, group: Record) -> Tree:
        """A fan-out's value is not stored again as a whole: it is put together from the items."""
        self.prefetch(records, item_names(name, group))
        pairs = [(key, self.tree(records, item_name(name, key_text(key)))) for key in item_keys(group)]
        pairs = [pair for pair in pairs if pair[1] is not ABSENT]
        return mapping_tree(pairs) if "keys" in group.extra else [item for _, item in pairs]

    def _joined(self, records: Records, name: str, digest: str) -> Tree:
        if (key := f"{JOINED} {digest}") not in self._trees:
            parts = [filed_name(name, position) for position in range(self.load(digest, name)["parts"])]
            self.prefetch(records, parts)
            pairs = dict(pair for part in parts for pair in entries(self.tree(records, part)) or ())
            self._trees[key] = mapping_tree(list(pairs.items()))
        return self._trees[key]

    def field(self, records: Records, source: str, path: Path) -> Tree:
        return pick(self.tree(records, source), path)

    def field_digest(self, records: Records, source: str, path: Path) -> str | None:
        if not path:
            record = records.get(source)
            return record.digest if record else None
        tree = self.field(records, source, path)
        return None if tree is ABSENT else digest_of(to_json(tree))
