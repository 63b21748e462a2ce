"""Freeing what no workspace or comparison reaches."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import NamedTuple

from lineage.store.backend import Backend, Write
from lineage.store.store import BLOB, PIECES, Store
from lineage.upkeep.marks import Marks

_ROWS_PER_STEP, _BYTES_PER_STEP, _ROWS_PER_READ = 1000, 4 * 1024 * 1024, 50


class Freed(NamedTuple):
    rows: int
    size: int


def collect_garbage(store: Store) -> Freed:
    """Safe beside running pipelines, which save nothing without all it refers to.

    Marks while others write. They wait only for one step of the sweep, which first marks what is new.
    A damaged history raises `StoreError`, and nothing is freed: what it reaches cannot be known.
    """
    backend = store.backend
    if not (keys := list(backend.keys(""))):
        return Freed(0, 0)
    marks = Marks(Store(backend), keys)
    marks.catch_up(is_locked=False)
    # A row goes before the blobs that it names, so that none is found without them.
    garbage = sorted(
        (key for key in keys if not marks.is_alive(key)),
        key=lambda key: (key.startswith(BLOB), key.startswith(PIECES)),
    )
    rows, size, pause = 0, 0, 0.0
    for sizes in _steps(backend, garbage):
        time.sleep(pause)  # no lock is fair, so the writers that waited are given time to take it
        marks.catch_up(is_locked=False)
        with backend.exclusive():
            began = time.monotonic()
            marks.catch_up(is_locked=True)
            marks.keep_results(sizes)
            if dead := [key for key in sizes if not marks.is_alive(key)]:
                backend.write(Write(deletes=dead))
        pause = time.monotonic() - began
        rows, size = rows + len(dead), size + sum(sizes[key] for key in dead)
    backend.compact()
    return Freed(rows, size)


def _steps(backend: Backend, keys: list[str]) -> Iterator[dict[str, int]]:
    """The rows of each step, with their sizes. There is always one step, since only that reports damage."""
    step: dict[str, int] = {}
    size = 0
    for start in range(0, len(keys), _ROWS_PER_READ):
        found = backend.get_many(some := keys[start : start + _ROWS_PER_READ])
        for key in filter(found.__contains__, some):
            if len(step) >= _ROWS_PER_STEP or size >= _BYTES_PER_STEP:
                yield step
                step, size = {}, 0
            step[key] = len(found[key])
            size += step[key]
    yield step
