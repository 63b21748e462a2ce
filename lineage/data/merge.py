"""Three-way merge of trees: text by sentence, models and dicts by field, lists by item."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lineage.data.alignment import Features, Items
from lineage.data.encoding import Tree, mapping_tree, tag_of, to_json
from lineage.data.paths import ABSENT, elements, entries, key_text
from lineage.data.prose import words_of
from lineage.data.rendering import as_text
from lineage.data.textmerge import merge_text
from lineage.data.weaving import Row, Weave

# An item of a list that is less like its base than this is another item, and takes no field from the old one.
_SAME_ITEM = 0.15


class Clash(NamedTuple):
    """A place that both sides changed, and its three versions as text, empty where absent."""

    place: str
    base: str
    yours: str
    theirs: str


def merge(base: Tree, yours: Tree, theirs: Tree) -> tuple[Tree, list[Clash]]:
    """Both sides' changes to `base`. Where both changed one place, yours stands and a clash is listed."""
    merger = _Merger()
    return merger.merge("", base, yours, theirs), merger.clashes


class _Merger:
    def __init__(self) -> None:
        self.clashes: list[Clash] = []

    def merge(self, place: str, base: Tree, yours: Tree, theirs: Tree) -> Tree:
        """Any of the three, and the result, may be `ABSENT`."""
        if _same(base, yours):
            return theirs
        if _same(base, theirs) or _same(yours, theirs):
            return yours
        trees = (base, yours, theirs)
        if _kind(base) == _kind(yours) == _kind(theirs):
            tag = tag_of(base)
            if type(base) is str and base.strip():
                return self._text(place, trees)
            if tag == "$object":
                return self._object(place, trees)
            if tag in ("$set", "$frozenset"):
                return {tag: _merge_sets([tree[tag] for tree in trees])}
            if entries(base) is not None:
                return _mapping_like(theirs, self._fields(place, trees))
            if elements(base) is not None:
                return self._sequence(place, trees)
        return self._clash(place, trees)

    def _clash(self, place: str, trees: Sequence[Tree]) -> Tree:
        shown = ["" if tree is ABSENT else as_text(tree) for tree in trees]
        self.clashes.append(Clash(place or "the whole value", *shown))
        return trees[1]

    def _fields(self, place: str, trees: Sequence[Tree]) -> list[tuple[Tree, Tree]]:
        versions = [{to_json(key): (key, item) for key, item in entries(tree) or ()} for tree in trees]
        base, yours, theirs = versions
        is_reordered = [key for key in yours if key in base] != [key for key in base if key in yours]
        merged = []
        for name, (key, _) in ({**yours, **theirs} if is_reordered else {**theirs, **yours}).items():
            items = [version[name][1] if name in version else ABSENT for version in versions]
            item = self.merge(f"{place}.{key_text(key)}" if place else key_text(key), *items)
            if item is not ABSENT:
                merged.append((key, item))
        return merged

    def _object(self, place: str, trees: Sequence[Tree]) -> Tree:
        payloads: list[list[Tree]] = [[*tree["$object"], {}, {}] for tree in trees]
        fields, extra, attributes = (
            dict(self._fields(place, [mapping_tree(list(payload[part].items())) for payload in payloads]))
            for part in (1, 2, 3)
        )
        fields = {name: fields[name] for name in (*payloads[2][1], *fields) if name in fields}
        return {"$object": [payloads[2][0], fields, *([extra, attributes] if extra or attributes else [])]}

    def _sequence(self, place: str, trees: Sequence[Tree]) -> Tree:
        versions = [elements(tree) or [] for tree in trees]
        tag = tag_of(trees[0])
        if tag == "$tuple" and len(set(map(len, versions))) == 1:
            rows = enumerate(zip(*versions, strict=True))
            return {tag: [self.merge(f"{place}[{index}]", *items) for index, items in rows]}
        known = len(self.clashes)
        merged = self._items(place, versions)
        if tag != "$deque":
            return {tag: merged} if tag else merged
        limit = trees[2][tag][1]
        if limit is None or len(merged) <= limit:
            return {tag: [merged, limit]}
        del self.clashes[known:]
        return self._clash(place, trees)

    def _items(self, place: str, versions: Sequence[list[Tree]]) -> list[Tree]:
        weave = Weave(list(map(_as_items, versions)), lambda index: _has_text(versions[1][index]))
        merged: list[Tree] = []
        for row in weave.rows:
            items = [ABSENT if at is None else version[at] for version, at in zip(versions, row, strict=True)]
            here = f"{place}[{len(merged)}]"
            item = self._clash(here, items) if _is_replaced(weave, row, items) else self.merge(here, *items)
            if item is not ABSENT:
                merged.append(item)
        return merged

    def _text(self, place: str, texts: Sequence[str]) -> str:
        text, clashes = merge_text(texts)
        for number, sentence in clashes:
            is_whole_field = place and sentence.base == texts[0].strip() and sentence.yours == text.strip()
            where = ", ".join(filter(None, [place, "" if is_whole_field else f"sentence {number}"]))
            self.clashes.append(Clash(where, sentence.base, sentence.yours, sentence.theirs))
        return text


def _same(first: Tree, second: Tree) -> bool:
    """Python's `==` alone takes 1 for `True`."""
    return first is second or (first == second and to_json(first) == to_json(second))


def _kind(tree: Tree) -> object:
    tag = tag_of(tree)
    if tag == "$object":
        return tag, tree[tag][0]
    return dict if tag == "$dict" else tag or type(tree)


def _mapping_like(model: Tree, pairs: list[tuple[Tree, Tree]]) -> Tree:
    tag = tag_of(model)
    if tag is None or tag == "$dict":
        return mapping_tree(pairs)
    rows = [list(pair) for pair in pairs]
    return {tag: [rows, model[tag][1]] if tag == "$defaultdict" else rows}


def _merge_sets(versions: Sequence[list[Tree]]) -> list[Tree]:
    base, yours, theirs = ({to_json(member): member for member in version} for version in versions)
    members = {**theirs, **yours}
    return [members[key] for key in sorted(members) if key not in base or (key in yours and key in theirs)]


def _as_items(trees: list[Tree]) -> Items:
    return Items(list(map(to_json, trees)), lambda index: _features(trees[index]))


def _leaves(tree: Tree, field: str = "") -> Iterator[tuple[str, Tree]]:
    if tag_of(tree) == "$object":
        tree = mapping_tree(list(tree["$object"][1].items()))
    if (pairs := entries(tree)) is not None:
        for key, item in pairs:
            yield from _leaves(item, f"{field}.{key_text(key)}")
    elif (items := elements(tree)) is not None:
        for item in items:
            yield from _leaves(item, field)
    else:
        yield field, tree


def _features(tree: Tree) -> Features:
    """What tells an item from others: its id, then each text however long, then numbers, and no flag."""
    features = {}
    for field, leaf in _leaves(tree):
        if leaf is not None and type(leaf) is not bool:
            words = list(words_of(leaf)) if type(leaf) is str else [repr(leaf)]
            weight = 3 if field.endswith((".id", ".key")) else 1 if type(leaf) is str else 0.3
            features.update({f"{field}={word}": weight / len(words) for word in words})
    return features


def _has_text(tree: Tree) -> bool:
    return any(type(leaf) is str and leaf.strip() for _, leaf in _leaves(tree))


def _is_replaced(weave: Weave, row: Row, items: Sequence[Tree]) -> bool:
    """Whether one side changed an item while the other put a different one in its place."""
    if row.base is None or row.yours is None or row.theirs is None:
        return False
    base, yours, theirs = items
    if _same(base, yours) or _same(base, theirs) or _same(yours, theirs) or not _has_text(base):
        return False
    likeness = weave.to_yours.likeness(row.base, row.yours), weave.to_theirs.likeness(row.base, row.theirs)
    return min(likeness) < _SAME_ITEM
