"""One line on a terminal's stderr that says how far a run has got."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from lineage.base.cells import clipped
from lineage.cli.reports import counted
from lineage.cli.terminal import Terminal, one_line

if TYPE_CHECKING:
    from lineage.execution.events import Event

_TICK_SECONDS = 0.2
_ERASE = "\r\x1b[K"


class Progress:
    """Drawn on a tick, not per event, so a quick run shows nothing and a wide one is not slowed."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)
        self._running: dict[str, None] = {}
        self._counts: Counter[str] = Counter()
        self._since: float | None = None
        self._is_drawn = False

    def __enter__(self) -> Self:
        if self._terminal.is_interactive:
            self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.clear()

    def on_event(self, event: Event) -> None:
        with self._lock:
            self._since = self._since or time.monotonic()
            if event.kind == "started":
                self._running[event.node] = None
            elif event.kind not in ("token", "retried"):
                self._running.pop(event.node, None)
                self._counts.update({event.kind: 1, "calls": event.usage.calls})

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._lock:
            if self._is_drawn:
                self._terminal.write(_ERASE)
                self._is_drawn = False
            yield

    def clear(self) -> None:
        """The run is over."""
        with self.paused():
            self._running.clear()
            self._counts.clear()
            self._since = None

    def _tick(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            with self._lock:
                if self._running and self._since:
                    text = clipped(self._text(time.monotonic() - self._since), self._terminal.columns - 1)
                    self._terminal.write(f"{_ERASE}{text}\r")
                    self._is_drawn = True

    def _text(self, seconds: float) -> str:
        counts = self._counts
        parts = [f"{seconds:.0f}s", f"{counts['executed']} done"]
        parts += [f"{counts[kind]} {kind}" for kind in ("reused", "failed") if counts[kind]]
        parts += [counted(counts["calls"], "model call")] if counts["calls"] else []
        return " · ".join([*parts, f"running {one_line(', '.join(list(self._running)[:20]))}"])
