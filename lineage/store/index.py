"""The index of a large fan-out: what a run needs to know of its items, without reading their records.

Its record holds what most items have in common: the code, the other reads and `Cost.seen`. It names the
rest, which are odd. Its blob holds two columns: what each item was made from, and what it is.
"""

from __future__ import annotations

from collections.abc import Iterable

from lineage.store.records import INDEX, Read, Record, hidden_name
from lineage.store.state import Records

SHORT = 24
"""So much of a digest says whether an element is still the same."""


def index_name(node: str) -> str:
    return hidden_name(INDEX, node)


def index_of(records: Records, node: str, group: Record | None) -> Record | None:
    index = records.get(index_name(node)) if group and group.digest and group.has_items else None
    return index if index and group and index.key == group.digest else None


def source_of(reads: Iterable[Read]) -> str:
    """An item's entry in the first column."""
    return "".join([read.digest[:SHORT] for read in reads if read.is_item])
