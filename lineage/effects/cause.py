"""Did a node's result change because of an edit, because of the code, or both?"""

from __future__ import annotations

import enum

from lineage.data.encoding import to_json
from lineage.data.valuetype import Misfit
from lineage.history.seen import sources as observed
from lineage.history.view import RunView
from lineage.store.artifacts import item_names
from lineage.store.records import (
    DEFAULT,
    ENTRY,
    FAILED,
    GROUP,
    INPUT,
    LOG,
    PINNED,
    REROLLED,
    VOLATILE,
    Record,
    node_of,
)
from lineage.store.state import Records


class Cause(enum.Flag):
    NONE = 0
    EDIT = enum.auto()
    CODE = enum.auto()


def cause_of_change(node: str, view: RunView, before: Records) -> Cause:
    """Follows the changed values up from `node` to where they began."""
    cause, seen, unvisited = Cause.NONE, {node}, [node]
    while unvisited:
        name = unvisited.pop()
        old, new = before.get(name), view.state.get(name)
        if (old and old.digest) == (new and new.digest):
            continue
        if old and new and old.kind == new.kind == INPUT and old.key != new.key:
            cause |= _cause_of_retyped(name, view, before)
        else:
            cause |= _own_cause(old, new) | _observed_cause(view, old, new)
        sources = _changed_sources(old, new, view.outline.parents.get(node_of(name), []))
        if new and new.kind == GROUP and new.extra.get("chained"):
            cause |= Cause.EDIT  # a log's readings are kept until someone asks for new ones
        elif new and new.kind == GROUP:
            was, now = (_item_digests(view, records, name) for records in (before, view.state))
            sources += [item for item, digest in now.items() if digest != was.get(item)]
        unvisited += [source for source in sources if source not in seen]
        seen.update(sources)
    return cause


def _item_digests(view: RunView, records: Records, name: str) -> dict[str, str | None]:
    group = records.get(name)
    if not (group and group.has_items):
        return {}
    return dict(zip(item_names(name, group), view.artifacts.item_digests(records, name, group), strict=True))


def _cause_of_retyped(name: str, view: RunView, before: Records) -> Cause:
    """An input whose class has changed was edited too, unless the new class accounts for its value."""
    record = view.state.get(name)
    if view.graph is None or name not in view.graph.inputs or (record and DEFAULT in record.marks):
        return Cause.CODE
    try:
        refitted = view.graph.inputs[name].type.refit(view.artifacts.tree(before, name))
    except Misfit:
        return Cause.CODE | Cause.EDIT
    is_edited = to_json(refitted) != to_json(view.artifacts.tree(view.state, name))
    return Cause.CODE | Cause.EDIT if is_edited else Cause.CODE


def _own_cause(old: Record | None, new: Record | None) -> Cause:
    if new is None:
        return Cause.CODE
    if new.kind in (INPUT, LOG, ENTRY):
        follows_default = DEFAULT in new.marks and (old is None or DEFAULT in old.marks)
        return Cause.CODE if follows_default else Cause.EDIT
    if old is None:  # a new node; a new item is as new as what it reads
        return Cause.NONE if any(read.is_item for read in new.reads) else Cause.CODE
    if old.kind == FAILED:
        return Cause.EDIT  # the edit that first asked for it has now come through
    is_recoded = bool(old.recipe and new.recipe and old.recipe != new.recipe)
    is_merged_anew = old.kind == new.kind == PINNED and old.cost and new.cost and old.key != new.key
    if (PINNED in (old.kind, new.kind) and not is_merged_anew) or (
        old.key == new.key and {VOLATILE, REROLLED} & {*old.marks, *new.marks}
    ):
        return Cause.EDIT
    return Cause.CODE if is_recoded or _is_rewired(old, new) else Cause.NONE


def _observed_cause(view: RunView, old: Record | None, new: Record | None) -> Cause:
    """A file or variable that a node reads counts like a declared input."""
    cause = Cause.NONE
    if old and new and old.cost and new.cost and old.cost.seen and old.cost.seen != new.cost.seen:
        before, after = observed(view, old), observed(view, new)
        for source in before.keys() & after.keys():
            if before[source] != after[source]:
                cause |= Cause.CODE if source[0] in ("code", "class", "part", "module") else Cause.EDIT
    return cause


def _is_rewired(old: Record, new: Record) -> bool:
    def wiring(record: Record) -> list[tuple[object, ...]]:
        return [(r.parameter, r.source, r.path[:-1] if r.is_item else r.path) for r in record.reads]

    return bool(old.reads and new.reads) and wiring(old) != wiring(new)


def _changed_sources(old: Record | None, new: Record | None, parents: list[str]) -> list[str]:
    if new is None:
        return []
    if new.digest is None or (old and old.digest is None):
        return list(parents)  # skipped on one side, so its `when` may be the cause
    earlier = {read.parameter: read.digest for read in old.reads} if old else {}
    return [read.source for read in new.reads if earlier.get(read.parameter) != read.digest]
