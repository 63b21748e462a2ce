"""Following a node into the threads that it starts, which Python does not tell where they come from."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from lineage.execution.calls import Place, Stopped, current_place
from lineage.execution.observing import caches
from lineage.execution.observing.entering import OnThisThread
from lineage.execution.observing.watcher import Observed, current_watcher

_Here = tuple[Place | None, Observed | None, tuple[Observed, ...]]


def _here(place: Place) -> _Here:
    return place, current_watcher.get(), tuple(caches.being_filled(sys._getframe()))


def _at(here: _Here, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    place, watcher = current_place.set(here[0]), current_watcher.set(here[1])
    fillings = caches.filled_for.set(here[2])
    try:
        with OnThisThread():
            return function(*args, **kwargs)
    finally:
        caches.filled_for.reset(fillings)
        current_watcher.reset(watcher)
        current_place.reset(place)


@functools.cache
def follow_threads() -> None:
    """Wraps `Thread.start` and `ThreadPoolExecutor.submit`, once. Outside a node both are as they were."""
    start = threading.Thread.start
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @functools.wraps(start)
    def start_here(thread: Any) -> None:
        if (place := current_place.get()) and not thread.name.startswith("lineage-"):
            run, here = thread.run, _here(place)

            def run_there() -> None:
                with suppress(Stopped):
                    _at(here, run)

            thread.run = run_there
        start(thread)

    @functools.wraps(submit)
    def submit_here(pool: ThreadPoolExecutor, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (place := current_place.get()) is None:
            return submit(pool, function, *args, **kwargs)
        # A pool's threads serve other callers too, so only the task belongs to the node.
        task = functools.partial(_at, _here(place), function)
        return _at((None, None, ()), submit, pool, task, *args, **kwargs)

    threading.Thread.start = start_here  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_here  # type: ignore[method-assign, assignment]
