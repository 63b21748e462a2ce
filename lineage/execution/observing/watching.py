"""Watching one stretch of a node's work."""

from __future__ import annotations

from lineage.execution.observing import caches, entering, hooks
from lineage.execution.observing.watcher import Observed, current_watcher


class Watching:
    """With `None`, the stretch is hidden from whoever watches the caller."""

    __slots__ = ("_hits", "_observed", "_thread", "_token")

    def __init__(self, observed: Observed | None) -> None:
        self._observed = observed

    def __enter__(self) -> None:
        if (observed := self._observed) is not None:
            hooks.install()
            entering.follow_imports()
            observed.outer = current_watcher.get()
            self._hits = caches.Hits()
            entering.start(observed)
        self._token = current_watcher.set(observed)
        self._thread = entering.OnThisThread()
        self._thread.__enter__()

    def __exit__(self, *_: object) -> None:
        self._thread.__exit__()
        current_watcher.set(None)
        if (observed := self._observed) is not None:
            entering.finish(observed)
            self._hits.finish(observed)
            observed.reads.update(entering.late_modules)
            if observed.reads:
                observed.finish()
        current_watcher.reset(self._token)
