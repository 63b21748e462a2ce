"""Checking a workspace against its own hashes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from lineage.base.hashing import digest_of
from lineage.data.encoding import to_json
from lineage.data.paths import address_text
from lineage.errors import StoreError
from lineage.history.view import RunView
from lineage.store.artifacts import NONE_DIGEST, digest_by_items, item_digests, item_names
from lineage.store.keys import EMPTY_CHAIN, extend_chain, reuse_key
from lineage.store.ledger_rows import load_ledger
from lineage.store.records import (
    BLOCKED,
    CONFLICT,
    LOG,
    MADE,
    OWN,
    PINNED,
    Base,
    Changes,
    Record,
    Ref,
    hidden_name,
    node_of,
)
from lineage.store.replies import newest_first
from lineage.store.store import Store


def verify(store: Store, name: str) -> list[str]:
    store = Store(store.backend)  # past every cache, to what is stored now
    problems: list[str] = []
    try:
        ref, _ = store.ref(name)
        if ref:
            problems += _damaged_blobs(store, ref)
            problems += _broken_revisions(store, ref)
        if ref and ref.head:
            view = RunView.stored(store, ref.head, None)
            for subject, record in view.state.items():
                problems += _broken_promises(view, subject, record)
    except StoreError as error:
        problems.append(str(error))
    return list(dict.fromkeys(problems))


def _damaged_blobs(store: Store, ref: Ref) -> Iterator[str]:
    checked: set[str] = set()

    def check(digests: Iterator[str], subject: str) -> Iterator[str]:
        for digest in digests:
            if digest not in checked:
                checked.add(digest)
                try:
                    store.blob(digest)
                except StoreError:
                    yield f"{subject}: {digest[:12]} is damaged or missing."

    def check_records(changes: Changes, where: str) -> Iterator[str]:
        for name, record in changes.items():
            if record:
                yield from check(record.blobs(), f"{node_of(name) if name[0] == '[' else name} in {where}")

    for run, header in store.headers(ref):
        yield from check(header.blobs(), f"The record of run {run[:12]}")
        yield from check_records(store.changes(header.changes), f"run {run[:12]}")
    yield from check((digest for digest, _ in newest_first(store, ref)), "A reply")
    yield from check(load_ledger(store, ref.uid).blobs(), "A record in the ledger")
    try:
        pages = store.journal(ref)
    except StoreError:
        if store.ref(ref.name)[0] == ref:  # otherwise the run has just finished, and its journal gone with it
            raise
    else:
        for changes in pages:
            yield from check_records(changes, "the unfinished run")


def _broken_promises(view: RunView, name: str, record: Record) -> Iterator[str]:
    try:
        if record.kind in (MADE, PINNED) and name in view:
            yield from _check_result(view, name, record)
        elif (
            record.has_items
            and BLOCKED not in record.marks
            and record.digest != _digest_of_parts(view, name, record)
        ):
            yield f"{name} does not match its items."
    except StoreError:
        return  # a damaged blob, which is reported once, by name


def _check_result(view: RunView, name: str, record: Record) -> Iterator[str]:
    recipe = view.store.json(record.recipe or "")
    if reuse_key(node_of(name), recipe["hash"], record.reads) != record.key:
        yield f"{name} has a reuse key that does not follow from its structure and what it read."
    for read in record.reads:
        current = view.artifacts.field_digest(view.state, read.source, read.path) or NONE_DIGEST
        if current != read.digest and CONFLICT not in record.marks:
            yield f"{name} was not made from the current value of {address_text(read.source, read.path)}."
    if record.kind == PINNED:
        pin = view.pins(node_of(name)).get(record.extra)
        if not (pin and _follows_pin(view, name, record, pin)):
            yield f"{name} does not match its pin."


def _follows_pin(view: RunView, name: str, record: Record, pin: dict[str, Any]) -> bool:
    if pin.get("merge"):
        own = view.state.get(hidden_name(OWN, name))
        return (
            own is not None
            and own.key == record.key
            and (own.digest != pin["base"] or pin["digest"] == record.digest)
        )
    return bool(pin["digest"] == record.digest and (pin["key"] != record.key) == (CONFLICT in record.marks))


def _broken_revisions(store: Store, ref: Ref) -> Iterator[str]:
    """Each revision follows a result of this history, and counts one more than that."""
    counts: set[tuple[str | None, str | None, int]] = set()
    bases: dict[tuple[str, str, int], str] = {}
    for _, header in store.headers(ref):
        for name, record in store.changes(header.changes).items():
            if record and record.cost:
                base = Base(*record.cost.revised) if record.cost.revised else None
                counts.add((record.key, record.digest, base.revisions + 1 if base else 0))
                if base:
                    bases[base.key, base.digest, base.revisions] = node_of(name)
    yield from (
        f"{name} revises a result that is not in its history."
        for base, name in bases.items()
        if base not in counts
    )


def _digest_of_parts(view: RunView, name: str, record: Record) -> str | None:
    if record.kind != LOG and not record.extra.get("chained"):
        digests = item_digests(view.state, name, record)
        if digests != view.artifacts.item_digests(view.state, name, record):
            return None
        if record.digest == digest_by_items(record, digests):
            return record.digest
        return digest_of(to_json(view.artifacts.assemble(name, record, digests)))
    log = name if record.kind == LOG else record.reads[0].source
    readings = (
        {}
        if record.kind == LOG
        else {view.record(item).reads[0].source: item for item in view.names_of(name)}
    )
    chain = EMPTY_CHAIN
    for entry in item_names(log, view.state.get(log)):
        chain = extend_chain(chain, view.record(entry).digest)
        if entry in readings:
            chain = extend_chain(chain, view.record(readings[entry]).digest)
    return chain
