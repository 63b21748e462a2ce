"""What a conversation has answered: a chain of blobs that no run's hash covers and no undo rewinds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from lineage.data.encoding import to_json
from lineage.store.journal import Journal
from lineage.store.records import Ref, Told
from lineage.store.store import Store


def newest_first(store: Store, ref: Ref | None) -> Iterator[tuple[str, Told]]:
    digest = ref.told if ref else None
    while digest:
        told = store.told.get(digest) or store.told.put(digest, Told(**store.json(digest, "A reply")))
        yield digest, told
        digest = told.previous


def record(journal: Journal, **fields: Any) -> None:
    """Saved by the journal's next write."""
    told = Told(previous=journal.ref.told, run=journal.ref.head, **fields)
    journal.ref.told = digest = journal.artifacts.add(to_json(told._asdict()))
    journal.store.told.put(digest, told)
