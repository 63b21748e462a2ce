"""Where bodies run: daemon threads, so that a hung node never keeps the process from ending."""

from __future__ import annotations

import contextlib
import os
import queue
import sys
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from lineage.execution.observing.entering import OnThisThread

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")
_IDLE_SECONDS = 30


class Threads:
    """Unbounded, since each run limits its own nodes and one run must never wait for another's."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._idle: list[queue.SimpleQueue[Callable[[], None]]] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._loop_thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def start(self, task: Callable[[], None]) -> None:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name="lineage-worker", daemon=True).start()
        inbox.put(task)

    def _serve(self, inbox: queue.SimpleQueue[Callable[[], None]]) -> None:
        while True:
            try:
                task = inbox.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                with contextlib.suppress(ValueError):  # just taken from the idle list: a task is on its way
                    self._idle.remove(inbox)
                    return
                continue
            task()
            del task
            self._idle.append(inbox)

    def shared_loop(self) -> asyncio.AbstractEventLoop:
        """One loop for the async nodes of every `run`, since async clients bind to their first loop."""
        import asyncio

        with self._lock:
            if self._loop is None:
                loop = asyncio.new_event_loop()
                self._loop_thread = threading.Thread(
                    target=loop.run_forever, name="lineage-loop", daemon=True
                )
                self._loop_thread.start()
                self._loop = loop  # last, so that Ctrl-C cannot leave a loop that nothing runs
            return self._loop

    def is_loop_thread(self) -> bool:
        return threading.current_thread() is self._loop_thread


threads = Threads()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=threads.reset)


class Crew:
    """Runs one run's tasks, waking only as many threads as they turn out to need.

    Each thread that takes a task first makes sure that another is on its way for the rest. Quick tasks are
    all done before that one arrives; a task that waits lets it in at once.
    """

    def __init__(self) -> None:
        self._tasks: deque[Callable[[], None]] = deque()
        self._is_summoned = False
        self._lock = threading.Lock()

    def start(self, task: Callable[[], None]) -> None:
        self._tasks.append(task)
        self._summon()

    def _summon(self) -> None:
        if self._is_summoned:
            return
        with self._lock:
            if self._is_summoned or not self._tasks:
                return
            self._is_summoned = True
        threads.start(self._work)

    def _work(self) -> None:
        self._is_summoned = False
        while True:
            try:
                task = self._tasks.popleft()
            except IndexError:
                return
            if self._tasks:
                self._summon()
            task()


def in_thread(function: Callable[[], T], pool: Threads = threads) -> Future[T]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    context = copy_context()

    def watched() -> T:
        with OnThisThread():
            return function()

    def task() -> None:
        try:
            future.set_result(context.run(watched))
        except BaseException as error:
            future.set_exception(error)

    pool.start(task)
    return future


async def off_loop(function: Callable[[], T]) -> T:
    """Await a function that blocks. It runs to its end even if the caller is cancelled."""
    import asyncio

    return await asyncio.wrap_future(in_thread(function))


@dataclass
class _Escaped:
    error: BaseException


def schedule(
    awaitable: Awaitable[Any], loop: asyncio.AbstractEventLoop | None, *, blocks_shared_loop: bool
) -> Future[Any]:
    """Start it on the caller's loop, or else on the shared one. Read the future with `result_of`."""
    import asyncio

    async def outcome() -> Any:
        try:
            with OnThisThread():
                return await awaitable
        except (SystemExit, KeyboardInterrupt) as error:  # these would stop the loop itself
            return _Escaped(error)

    if loop is None and blocks_shared_loop:
        return in_thread(lambda: asyncio.run(outcome()))
    return asyncio.run_coroutine_threadsafe(outcome(), loop or threads.shared_loop())


def result_of(future: Future[Any]) -> Any:
    value = future.result()
    if isinstance(value, _Escaped):
        raise value.error
    return value
