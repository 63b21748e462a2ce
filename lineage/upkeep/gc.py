"""Freeing what no workspace or comparison reaches."""

from __future__ import annotations

from typing import NamedTuple

from lineage.store.backend import Write
from lineage.store.journal import results_in
from lineage.store.reach import Reach
from lineage.store.saved import live_scratch
from lineage.store.store import (
    ACTIVITY,
    BLOB,
    CALL,
    JOURNAL,
    LEDGER,
    OWN,
    PIECES,
    REQUEST,
    RESULT,
    SCRATCH,
    STAMPS,
    Damaged,
    Store,
    journal_keys,
)
from lineage.store.trials import trial_owners, trial_pages


class Freed(NamedTuple):
    rows: int
    size: int


def collect_garbage(store: Store) -> Freed:
    """Safe beside running pipelines, which save nothing without all it refers to.

    A damaged history raises `StoreError`, and nothing is freed: what it reaches cannot be known.
    """
    backend = store.backend
    if next(backend.keys(""), None) is None:
        return Freed(0, 0)
    with backend.exclusive():
        garbage = _garbage(Store(backend))
        size = sum(len(backend.get(key) or b"") for key in garbage)
        backend.write(Write(deletes=garbage))
    backend.compact()
    return Freed(len(garbage), size)


def _garbage(store: Store) -> list[str]:
    refs, reach = store.refs(), Reach(store)
    for ref in refs:
        reach.add_history(ref)
        reach.add_journal(ref)
        reach.add_ledger(ref)
    reach.add_pages(trial_pages(store))
    compared = trial_owners(store)
    uids = {ref.uid for ref in refs} | compared
    pages = {key for ref in refs for key in journal_keys(ref)}
    scratch = {prefix for ref in refs for prefix in live_scratch(ref)}
    keys = list(store.backend.keys(""))
    garbage = []
    for key in keys:
        if key.startswith(JOURNAL):
            is_alive = key in pages
        elif key.startswith(SCRATCH):
            _, uid, part = key.split("/")[:3]
            is_alive = f"{SCRATCH}{uid}/{part}/" in scratch or (uid in compared and part.isdigit())
        elif key.startswith((ACTIVITY, CALL, LEDGER, OWN, REQUEST, STAMPS)) and key.split("/")[1] not in uids:
            is_alive = False
        else:
            is_alive = not key.startswith((OWN, RESULT)) or _keep_result(store, key, reach)
        if not is_alive:
            garbage.append(key)
    large = {key.removeprefix(PIECES) for key in keys if key.startswith(PIECES)}
    unopened = large & reach.blobs
    while unopened:  # a listing may be in pieces itself
        found = {name for names in store.pieces(unopened).values() for name in names} - reach.blobs
        reach.blobs |= found
        unopened = large & found
    return garbage + [
        key for key in keys if key.startswith((BLOB, PIECES)) and key.partition("/")[2] not in reach.blobs
    ]


def _keep_result(store: Store, key: str, reach: Reach) -> bool:
    try:
        results = results_in(store.row(key))
    except Damaged:
        return False
    alive = [cost for digest, cost in results if (key.rpartition("/")[2], digest) in reach.digests]
    reach.blobs.update(blob for cost in alive for blob in cost.blobs())
    return bool(alive)
