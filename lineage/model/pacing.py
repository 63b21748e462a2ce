"""When a request may start: by the user's limits, and by what a server's 429s have shown."""

from __future__ import annotations

import math
import os
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

FIRST_HOLD = 0.5
LONGEST_HOLD = 15.0
# A server that answered this recently is taken to be full for the minute, and not out of service.
WINDOW = 65.0
_FIRST_WIDTH = 64
_SUCCESSES_PER_PLACE = 8
_SUCCESSES_BEFORE_WIDENING = 20
_MOST_PATIENCE = 160
# Requests do not arrive as evenly as they leave.
_MARGIN = 1.02
_POLL_SECONDS = 0.25
_POLLS_PER_SECOND = 100


class Limits(NamedTuple):
    concurrency: float = math.inf
    requests_per_minute: float = math.inf


class Turn(NamedTuple):
    """One request, and how things stood when it started."""

    started: float
    holds: int
    is_careful: bool
    """A 429 had narrowed the width already, so the number in flight would not explain another."""


@dataclass
class Pace:
    """The policy for one model on one server. It has no clock and no lock.

    A 429 first means too many at once, and narrows the width. If narrowing does not help, it means too many
    a minute: everyone is held, one request at a time tries, and from then on starts are a gap apart.
    """

    in_flight: int = 0
    strikes: int = 0
    """How often the server turned a request away with no sign that it takes any."""
    _successes: int = 0
    _width: float | None = None
    _width_before: float | None = None
    _is_narrowed: bool = False
    _step: int = 1
    _patience: int = _SUCCESSES_BEFORE_WIDENING
    _widens_at: float = math.inf
    _gap: float = 0.0
    _holds: int = 0
    _hold: float = 0.0
    _held_since: float | None = None
    _held_until: float = -math.inf
    _measured_from: tuple[float, int] = (0.0, 0)
    _last_start: float = -math.inf
    _last_end: float = -math.inf
    _last_success: float = -math.inf

    def delay(self, now: float, limits: Limits) -> float:
        """Seconds until a request may start. Infinite if another has to end first."""
        if not self.in_flight and now > max(self._last_end, self._held_until) + WINDOW:
            self._width, self._held_since, self._is_narrowed = None, None, False
            self._gap, self._hold, self._widens_at = 0.0, 0.0, math.inf
            self._measured_from = now, self._successes
        width = self._width or limits.concurrency
        if width == math.inf:
            width = _FIRST_WIDTH + self._successes // _SUCCESSES_PER_PLACE
        if self.in_flight >= min(width, limits.concurrency):
            return math.inf
        gap = max(self._gap, _MARGIN * 60 / limits.requests_per_minute)
        return max(0.0, self._held_until - now, self._last_start + gap - now)

    def start(self, now: float) -> Turn:
        self.in_flight += 1
        self._last_start = now
        return Turn(now, self._holds, self._is_narrowed)

    def end(self, now: float) -> None:
        """For a request that neither `succeeded` nor was `turned_away`."""
        self.in_flight -= 1
        self._last_end = now

    def succeeded(self, turn: Turn, now: float) -> None:
        self.end(now)
        if self._held_since is not None and turn.holds == self._holds:
            since, earlier = self._measured_from
            if count := self._successes - earlier:
                # The bound keeps a short hold from turning a time of little demand into a slow rate.
                self._gap = min((turn.started - since) / count, self._gap + turn.started - self._held_since)
            self._measured_from = turn.started, self._successes
            self._held_since, self._hold = None, 0.0
            self._width, self._is_narrowed = self._width_before, False
            self._widens_at = self._successes + _SUCCESSES_BEFORE_WIDENING
        self._successes += 1
        self._last_success = now
        self._gap *= 0.99 if now < self._held_until + 2 * WINDOW else 0.95
        if self._width and self._held_since is None and self._successes >= self._widens_at:
            self._width, self._is_narrowed = self._width + self._step, False
            self._step *= 2
            self._widens_at = self._successes + self._width

    def turned_away(self, turn: Turn, now: float, named_wait: float | None) -> bool:
        """Whether the server is merely full, so that this is not to count against `retries`."""
        self.end(now)
        others = self.in_flight
        is_full = others > 0 or now - self._last_success < WINDOW
        self.strikes += not is_full
        if not self._is_narrowed:
            self._width_before, self._is_narrowed = self._width, True
            # Each try at one more may cost everyone a named wait, so tries that fail grow rarer.
            has_just_widened = self._step == 2
            self._patience = (
                min(2 * self._patience, _MOST_PATIENCE) if has_just_widened else _SUCCESSES_BEFORE_WIDENING
            )
        self._width = max(1, min(others, self._width or others))
        self._step, self._widens_at = 1, self._successes + self._patience
        if named_wait is not None:
            self._held_until = max(self._held_until, now + named_wait)
        if (turn.is_careful or not others) and turn.holds == self._holds:
            self._holds += 1
            self._held_since = now if self._held_since is None else self._held_since
            self._hold = (
                max(min(2 * self._hold, LONGEST_HOLD), FIRST_HOLD, self._gap) if is_full else FIRST_HOLD
            )
            if not named_wait:
                self._held_until = max(self._held_until, now + self._hold)
        if self._held_since is not None:
            self._width = 1
        return is_full


class Gate:
    """A `Pace` on the real clock, at which threads wait in order."""

    def __init__(self) -> None:
        self._limits: weakref.WeakKeyDictionary[object, Limits] = weakref.WeakKeyDictionary()
        self.reset()

    def reset(self) -> None:
        self.pace = Pace()
        self.last_reason = ""
        self._waiting: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    def limit(self, owner: object, limits: Limits) -> None:
        """For as long as `owner` lives. Among several, the strictest counts."""
        if limits != Limits():
            with self._lock:
                self._limits[owner] = limits

    def enter(self, check: Callable[[], None], begin: Callable[[], None]) -> Turn:
        """Waits, calling `check` now and then, and `begin` at the end. If either raises, no turn is used."""
        woken = threading.Event()
        with self._lock:
            self._waiting.append(woken)
        try:
            while True:
                woken.clear()
                check()
                if not (delay := self._delay(woken)):
                    break
                woken.wait(min(delay, self._poll_seconds(woken)))
            begin()
            with self._lock:
                return self.pace.start(time.monotonic())
        finally:
            with self._lock:
                self._waiting.remove(woken)
                self._wake_first()

    @contextmanager
    def leaving(self) -> Iterator[Pace]:
        """To tell the pace how a turn has ended."""
        with self._lock:
            yield self.pace
            self._wake_first()

    def _delay(self, waiter: threading.Event) -> float:
        with self._lock:
            if self._waiting[0] is not waiter:
                return math.inf
            strictest = Limits(*map(min, zip(Limits(), *self._limits.values(), strict=True)))
            return self.pace.delay(time.monotonic(), strictest)

    def _poll_seconds(self, waiter: threading.Event) -> float:
        """The longer the line, the rarer, or its polls would crowd out the requests."""
        with self._lock:
            others = 0 if self._waiting[0] is waiter else len(self._waiting)
        return max(_POLL_SECONDS, others / _POLLS_PER_SECOND)

    def _wake_first(self) -> None:
        if self._waiting:
            self._waiting[0].set()


_gates: dict[tuple[str, str], Gate] = {}


def gate_for(url: str, name: str) -> Gate:
    return _gates.setdefault((url, name), Gate())


def _reset_gates() -> None:
    for gate in _gates.values():
        gate.reset()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_reset_gates)
