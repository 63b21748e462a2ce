"""Identities. They follow from the records, so an edit never has to rewrite those it does not execute."""

from __future__ import annotations

from lineage.base.hashing import tagged_hash
from lineage.data.encoding import to_json
from lineage.history.view import RunView
from lineage.store.artifacts import item_names
from lineage.store.records import ENTRY, GROUP, INPUT, LOG, PINNED, REROLLED, VOLATILE, Read, Record, node_of


def identity(view: RunView, name: str) -> str:
    view.digest(name)
    known = view.identities
    # A stack of its own, since a chain may be far deeper than Python's.
    stack = [name]
    while stack:
        current = stack[-1]
        if current in known:
            stack.pop()
            continue
        record = view.record(current)
        parents = _parents(view, current, record)
        if unknown := [parent for parent in parents if parent not in known]:
            stack += unknown
        else:
            known[current] = _identity(view, current, record, parents)
    return known[name]


def _is_whole(view: RunView, read: Read) -> bool:
    return not read.path and view.has_value(read.source)


def _parents(view: RunView, name: str, record: Record) -> list[str]:
    if record.kind == GROUP:
        return [item for item in item_names(name, record) if view.has_value(item)]
    return [read.source for read in record.reads if _is_whole(view, read)]


def _source(name: str, path: tuple[object, ...], digest: str | None, *, is_item: bool = False) -> str:
    address = to_json([name, *path]).decode("utf-8", "surrogatepass")
    return tagged_hash("item" if is_item else "source", address, digest or "")


def _identity(view: RunView, name: str, record: Record, parents: list[str]) -> str:
    known = view.identities
    if record.kind in (INPUT, LOG, ENTRY):
        return _source(node_of(name), (), record.digest, is_item=record.kind == ENTRY)
    if record.kind == GROUP:
        return tagged_hash("fan-out", name, record.digest or "", *(known[item] for item in parents))
    ancestry = [
        known[read.source]
        if _is_whole(view, read)
        else _source(
            read.source, read.path[:-1] if read.is_item else read.path, read.digest, is_item=read.is_item
        )
        for read in record.reads
    ]
    is_revised = bool(record.cost and record.cost.revised)
    is_own_source = (
        record.kind == PINNED or VOLATILE in record.marks or REROLLED in record.marks or is_revised
    )
    return tagged_hash(
        "identity", record.key or "", (record.digest or "") if is_own_source else "", *ancestry
    )
