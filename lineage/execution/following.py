"""Following a node into the threads that it starts, which Python does not tell where they come from."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from lineage.execution.calls import Place, Stopped, current_place


def _at(place: Place | None, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    token = current_place.set(place)
    try:
        return function(*args, **kwargs)
    finally:
        current_place.reset(token)


@functools.cache
def follow_threads() -> None:
    """Wraps `Thread.start` and `ThreadPoolExecutor.submit`, once. Outside a node both are as they were."""
    start = threading.Thread.start
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @functools.wraps(start)
    def start_here(thread: Any) -> None:
        if (place := current_place.get()) and not thread.name.startswith("lineage-"):
            run = thread.run

            def run_there() -> None:
                with suppress(Stopped):
                    _at(place, run)

            thread.run = run_there
        start(thread)

    @functools.wraps(submit)
    def submit_here(pool: ThreadPoolExecutor, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (place := current_place.get()) is None:
            return submit(pool, function, *args, **kwargs)
        # A pool's threads serve other callers too, so only the task belongs to the node.
        return _at(None, submit, pool, functools.partial(_at, place, function), *args, **kwargs)

    threading.Thread.start = start_here  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_here  # type: ignore[method-assign, assignment]
