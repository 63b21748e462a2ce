"""Starting a crowd's requests no faster than the interpreter can work on them."""

import threading
import time
from collections import deque
from collections.abc import Callable

from lineage.execution.threads import Threads

_LOOK_SECONDS, _LONGEST_HEAD_START = 0.003, 0.03
_BUSY_SHARE = 0.1  # low, or a machine that is short of processors would look idle


class PacedThreads(Threads):
    """Threads that all compute only pass the interpreter's lock around, and each is the slower for it.

    So a task starts when the one before it has ended, has left the processor idle, or has had its head start.
    """

    def reset(self) -> None:
        super().reset()
        self._waiting: deque[Callable[[], None]] = deque()
        self._ended, self._deadline = threading.Event(), 0.0
        """Of the task that was started last."""

    def start(self, task: Callable[[], None]) -> None:
        with self._lock:
            if not self._waiting and self._has_had_its_turn():
                super().start(self._as_latest(task))
                return
            if not self._waiting:
                threading.Thread(target=self._usher, name="lineage-usher", daemon=True).start()
            self._waiting.append(task)

    def _has_had_its_turn(self) -> bool:
        return self._ended.is_set() or time.monotonic() > self._deadline

    def _as_latest(self, task: Callable[[], None]) -> Callable[[], None]:
        self._ended, self._deadline = (ended := threading.Event()), time.monotonic() + _LONGEST_HEAD_START

        def run() -> None:
            task()
            ended.set()

        return run

    def _usher(self) -> None:
        has_more = True
        while has_more:
            while not self._has_had_its_turn() and self._stays_busy():
                pass
            with self._lock:
                task, has_more = self._as_latest(self._waiting.popleft()), bool(self._waiting)
            try:
                super().start(task)
            except RuntimeError:  # no thread can be made, and nobody else would answer the request
                task()

    def _stays_busy(self) -> bool:
        began, used = time.perf_counter(), time.process_time()
        self._ended.wait(_LOOK_SECONDS)
        return time.process_time() - used > _BUSY_SHARE * (time.perf_counter() - began)
