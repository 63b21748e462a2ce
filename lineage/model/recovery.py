"""The only retry loop: when a request goes out, and whether it goes again after a fault."""

from __future__ import annotations

import random
import re
import threading
import time
from collections.abc import Callable
from typing import NoReturn, TypeVar

from lineage.errors import ModelError
from lineage.execution.calls import Call, Outcome, Stopped
from lineage.model.pacing import Gate
from lineage.model.quirks import ChatBody
from lineage.model.wire import Fault

T = TypeVar("T")
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 8.0
LONGEST_RETRY_AFTER = 120.0
# A server may take every request but this one.
MOST_TURNED_AWAY = 30
_POLL_SECONDS = 0.1

_OUT_OF_CREDIT = re.compile(r"insufficient.(?:quota|balance|credit)|billing_hard_limit", re.IGNORECASE)
_TOO_LARGE = re.compile(r"request.(?:is.)?too.large", re.IGNORECASE)


class Recovery:
    """Takes one request to a reply. A refused request is sent again as part of the same call."""

    def __init__(
        self, subject: str, call: Call, gate: Gate, retries: int, cancelled: threading.Event
    ) -> None:
        self._subject, self._call, self._gate = subject, call, gate
        self._retries, self._cancelled = retries, cancelled
        self._sent = self._retried = self._turned_away = 0
        self._strikes_before = gate.pace.strikes

    def run(self, send: Callable[[], T | Fault], body: ChatBody | None = None) -> T:
        """The reply, with which the caller ends the call; or `ModelError`."""
        while True:
            outcome, is_full = self._try(send)
            if not isinstance(outcome, Fault):
                return outcome
            self._turned_away += is_full
            if is_full and self._turned_away <= MOST_TURNED_AWAY:
                continue
            if not (body and body.adapt(outcome)):
                if body and body.refuses_tools(outcome):
                    self._give_up(outcome, " It takes no tools: use a model that does.", is_final=True)
                self._pause(self._pause_after(outcome))

    def _try(self, send: Callable[[], T | Fault]) -> tuple[T | Fault, bool]:
        """One request, and whether it was turned away only because the server is full."""
        turn = self._gate.enter(self._check_in_line, self._call.begin)
        self._sent += 1
        try:
            outcome = send()
        except BaseException:
            with self._gate.leaving() as pace:
                pace.end(time.monotonic())
            raise
        with self._gate.leaving() as pace:
            if not isinstance(outcome, Fault):
                pace.succeeded(turn, time.monotonic())
            elif outcome.status == 429 and _may_pass(outcome):
                self._gate.last_reason = outcome.reason
                return outcome, pace.turned_away(turn, time.monotonic(), outcome.retry_after)
            else:
                pace.end(time.monotonic())
        return outcome, False

    def _check(self) -> None:
        if self._cancelled.is_set():
            raise Stopped
        self._call.check()

    def _check_in_line(self) -> None:
        self._check()
        # Others' tries count too, or a long line would try a dead server one by one.
        if self._gate.pace.strikes - self._strikes_before > self._retries:
            self._give_up(Fault(self._gate.last_reason))

    def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._check()
            self._cancelled.wait(min(left, _POLL_SECONDS))

    def _pause_after(self, fault: Fault) -> float:
        """Seconds to wait before the next request, or `ModelError` if there is to be none."""
        if self._retried == self._retries or not _may_pass(fault):
            wait = (
                f" It asks for a wait of {fault.retry_after:.0f} s." if (fault.retry_after or 0) >= 1 else ""
            )
            is_final = fault.status in (401, 402, 403, 404) or bool(_OUT_OF_CREDIT.search(fault.reason))
            self._give_up(fault, wait, is_final=is_final)
        if not fault.refused:
            self._call.end(Outcome(error=fault.reason))
        self._retried += 1
        if fault.retry_after is not None:
            return fault.retry_after
        # Its own generator, so that a retry does not disturb a user's seeded one.
        jitter = random.SystemRandom().uniform(0.75, 1)
        return min(FIRST_PAUSE * 2.0 ** min(self._retried - 1, 16), LONGEST_PAUSE) * jitter

    def _give_up(self, fault: Fault, advice: str = "", *, is_final: bool = False) -> NoReturn:
        self._call.end(Outcome(error=fault.reason, is_final=is_final))
        tries = f" (tried {self._sent} times)" if self._retried or self._turned_away else ""
        raise ModelError(f"{self._subject} {fault.reason}{advice}{tries}")


def _may_pass(fault: Fault) -> bool:
    if _OUT_OF_CREDIT.search(fault.reason) or _TOO_LARGE.search(fault.reason) or fault.status == 501:
        return False
    if (fault.retry_after or 0) > LONGEST_RETRY_AFTER:
        return False
    return fault.status is None or fault.status in (408, 409, 429) or fault.status >= 500
