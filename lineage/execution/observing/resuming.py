"""Whether a saved step still stands when its node is resumed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from lineage.execution.observing.sources import PATHS, have_changed
from lineage.execution.observing.watcher import TWO_VERSIONS


def paths_written(reply: Any) -> set[str]:
    """By a step, with their folders, whose listings it has changed."""
    written = {path for _, path in (reply.get("observed") or [(), (), ()])[2]}
    return written.union(map(os.path.dirname, written))


def changed_since(reply: Any) -> Iterator[str]:
    """The paths and variables that a step has read, and that are not as they were."""
    reads, _, _, hits = reply.get("observed") or [(), (), (), ()]
    for kind, name, digest in (*reads, *(read for _, filling in hits for read in filling[0])):
        if kind != "module" and digest != TWO_VERSIONS and have_changed([(kind, name, digest)]):
            yield os.path.abspath(name.partition("\n")[0]) if kind in PATHS else name
