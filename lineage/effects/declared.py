"""The records that an effect node declares, read only as far as they are asked for."""

from __future__ import annotations

import marshal
from collections.abc import Collection, Iterable
from functools import cached_property

from lineage.base.hashing import digest_of
from lineage.data.encoding import Tree, to_json
from lineage.data.paths import ABSENT, entries, key_text
from lineage.store.artifacts import Artifacts, Digests, inner_keys, item_keys
from lineage.store.ledger import ABSENT_DIGEST
from lineage.store.records import BLOCKED, FAILED, UNKNOWN, item_name
from lineage.store.state import Records


class Declared:
    """A plain node's result is a dict of records. Each item of a fan-out is one, whose digest is known."""

    def __init__(self, artifacts: Artifacts, records: Records, name: str) -> None:
        self._artifacts, self._records, self._name = artifacts, records, name
        record = records.get(name)
        self.is_known = not (record and (record.kind in (FAILED, UNKNOWN) or BLOCKED in record.marks))
        self.source = (record and record.digest) or ABSENT_DIGEST
        self._group = record if record and record.has_items and self.source else None
        self._depth = 1 + ("inner" in self._group.extra) if self._group else 0

    def keys(self, among: Collection[str] | None = None) -> list[str]:
        """In the node's order."""
        if among is not None and len(among) < 2:
            return [key for key in among if self.digest(key)]
        keys = self._digests if self._group else self._trees
        return list(keys) if among is None else [key for key in keys if key in among]

    def digest(self, key: str) -> str:
        if self._group is None:
            return digest_of(to_json(self._trees[key])) if key in self._trees else ABSENT_DIGEST
        item = self._records.get(self._item(key))
        return (item and item.digest) or ABSENT_DIGEST

    def tree(self, key: str) -> Tree:
        return self._artifacts.tree(self._records, self._item(key)) if self._group else self._trees[key]

    def prefetch(self, keys: Iterable[str]) -> None:
        if self._group:
            self._artifacts.prefetch(self._records, map(self._item, keys))

    def changed_since(self, earlier: Declared) -> set[str]:
        """At least the keys of all the records that differ."""
        if (self.source, self._depth) == (earlier.source, earlier._depth):
            return set()
        if self._group and earlier._group:
            if self._group.extra == earlier._group.extra:
                pairs = zip(self._item_keys(), self._item_digests(), earlier._item_digests(), strict=True)
                return {key for key, now, then in pairs if now != then}
            return {key for key, _ in self._digests.items() ^ earlier._digests.items()}
        if self._group or earlier._group:
            return {*self.keys(), *earlier.keys()}
        new, old = self._trees, earlier._trees
        differing = {key for key, tree in new.items() if key not in old or _exact(tree) != _exact(old[key])}
        return differing | (old.keys() - new.keys())

    @cached_property
    def _trees(self) -> dict[str, Tree]:
        tree = self._artifacts.tree(self._records, self._name)
        return dict([] if tree is ABSENT else entries(tree) or [])

    @cached_property
    def _digests(self) -> dict[str, str]:
        pairs = zip(self._item_keys(), self._item_digests(), strict=True)
        return {key: digest for key, digest in pairs if digest}

    def _item_digests(self) -> Digests:
        assert self._group is not None
        return self._artifacts.item_digests(self._records, self._name, self._group)

    def _item_keys(self) -> list[str]:
        """Each item's key as a record."""
        assert self._group is not None
        keys = [key_text(key) for key in item_keys(self._group)]
        if self._depth > 1:
            layouts = zip(keys, self._group.extra["inner"], strict=True)
            keys = [
                f"{outer}/{_escaped(key_text(key))}" for outer, each in layouts for key in inner_keys(each)
            ]
        return keys

    def _item(self, key: str) -> str:
        """Empty for a key that no item can have."""
        if self._depth == 1:
            return item_name(self._name, key)
        outer, slash, last = key.rpartition("/")
        inner = last.replace("%2F", "/").replace("%25", "%")
        return item_name(item_name(self._name, outer), inner) if slash and _escaped(inner) == last else ""


def _escaped(key: str) -> str:
    return key.replace("%", "%25").replace("/", "%2F")


def _exact(tree: Tree) -> bytes:
    """Unlike `==`, it tells 1 from 1.0 and one order from another, and it is far quicker than JSON."""
    return marshal.dumps(tree, 2)
