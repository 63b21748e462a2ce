"""The calls and steps of one running node: numbered, looked up, limited, saved and traced."""

from __future__ import annotations

import atexit
import heapq
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

from lineage.base.hashing import tagged_hash
from lineage.errors import LimitReached
from lineage.execution.budget import Budget
from lineage.execution.calls import Asked, Outcome, Stopped, current_place
from lineage.execution.events import Event
from lineage.execution.observing.resuming import changed_since, paths_written
from lineage.execution.prices import Tokens
from lineage.execution.trace import UNDER_WAY, Entry, Trace
from lineage.execution.usage import Spending

Row = dict[str, Any]
_MARK: Row = {"reply": None, "shown": None, "tokens": [0, 0], "cost": None, "failed": None}
# How long to wait for a reply that an earlier attempt left on its way, rather than pay for it again.
_PATIENCE = 10.0
_PATIENCE_AT_EXIT = 2.0
_on_their_way: dict[str, threading.Event] = {}
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_on_their_way.clear)


@atexit.register
def _await_replies() -> None:
    deadline = time.monotonic() + _PATIENCE_AT_EXIT
    for arrived in list(_on_their_way.values()):
        arrived.wait(deadline - time.monotonic())


class Shelf(Protocol):
    """Where one node's or item's replies and steps are kept. Safe to use from any thread, at any time."""

    reuse_key: str

    @property
    def is_fresh(self) -> bool:
        """The node is volatile, or being rerolled."""

    def place(self, key: str, *, is_step: bool) -> str: ...

    def find(self, key: str, *, is_step: bool) -> tuple[str, Row] | None: ...

    def write(self, rows: Mapping[str, Row | None], paid: Spending | None = None) -> None: ...


@dataclass
class _Ticket:
    attempt: int
    asked: Asked
    number: int
    outer: int | None
    place: str = ""
    row: Row | None = None
    """What is saved for it."""
    failures: int = 0
    """How often the node's code has failed on this request's replies."""
    entry: Entry | None = None
    """While a request is under way."""
    began: float = 0.0
    arrived: threading.Event | None = None
    is_answered: bool = False

    @property
    def is_step(self) -> bool:
        """Whether it is saved only until the node publishes, as is an answer given inside a step."""
        return self.asked.kind != "call" and (self.asked.kind != "question" or bool(self.asked.within))


@dataclass
class _Attempt:
    numbers: Counter[tuple[str, str]] = field(default_factory=Counter)
    unused: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    """The numbers of requests that got no reply."""
    answered: list[_Ticket] = field(default_factory=list)
    """Model calls, in the order of their replies."""
    last_error: Outcome | None = None
    """Of the model call that ended last."""
    has_error: bool = False
    refusal: str | None = None


class NodeContext:
    """A `Context`. In a pipeline that is run inside a node, it passes each call on to that node's."""

    def __init__(
        self,
        name: str,
        timeout: float | None,
        shelf: Callable[[], Shelf],
        budget: Budget,
        stopped: threading.Event,
        listener: Callable[[Event], None] | None = None,
        streams: bool = False,
    ) -> None:
        self._outer = outer = current_place.get()
        self.streams = streams or bool(outer and outer.context.streams)
        self.is_private = False
        """It used a step, or a reply that another workspace would not get."""
        self.has_steps = self.uses_other_client = False
        self.is_hopeless = False
        """Its last attempt failed on an error that no other request would escape, such as a wrong key."""
        self.questions: dict[str, str] = {}
        """What it has asked a person in vain, by the place for the answer."""
        self._name, self._timeout, self._make_shelf = name, timeout, shelf
        self.budget, self._stopped = budget, stopped
        self._listener, self._shows_tokens = listener, streams
        self._attempt = 0
        self._has_result = self._is_closed = False
        self._tickets: list[_Ticket] = []
        self._trace: Trace | None = None
        self._now: _Attempt | None = None
        self._lock = threading.RLock()

    @cached_property
    def _shelf(self) -> Shelf:
        return self._make_shelf()

    @property
    def refusal(self) -> str | None:
        """The limit that the present attempt has met."""
        with self._lock:
            return self._now.refusal if self._now else None

    def open(self, attempt: int, asked: Asked) -> tuple[int, int] | None:
        with self._lock:
            if self._has_result and attempt == self._attempt:
                return None
            self._check(attempt)
            now = self._now = self._now or _Attempt()
            request = asked.within, asked.key
            if now.unused.get(request):
                number = heapq.heappop(now.unused[request])
            else:
                number, now.numbers[request] = now.numbers[request], now.numbers[request] + 1
            self._tickets.append(ticket := _Ticket(attempt, asked, number, None))
            index = len(self._tickets) - 1
        if outer := self._outer:
            # An inner step belongs to one execution of the inner node, and a reply to any.
            owner = self._shelf.reuse_key if ticket.is_step else self._name
            within = tagged_hash("within", outer.within, owner, asked.within)
            opened = outer.context.open(outer.attempt, asked._replace(within=within))
            ticket.outer = opened[0] if opened else None
        return index, number

    def saved(self, ticket: int) -> tuple[Outcome, str | None] | None:
        own = self._tickets[ticket]
        found = self._look_up(own)
        if not found and not own.failures and not self._shelf.is_fresh and own.outer is not None:
            found = self._outer.context.saved(own.outer) if self._outer else None
        elif self._outer and own.outer is not None and not found:
            self._outer.context.reject(own.outer)
        if found:
            with self._lock:
                entry = _fill(self._add(own.asked), *found)
                entry.saved, entry.key = True, self._key(own)
                self._answer(own)
        elif own.asked.kind == "question":
            self.questions[own.place] = own.asked.sent
        return found

    def _look_up(self, ticket: _Ticket) -> tuple[Outcome, str | None] | None:
        shelf, key = self._shelf, self._key(ticket)
        ticket.place = shelf.place(key, is_step=ticket.is_step)
        if arrived := _on_their_way.get(ticket.place):
            deadline = time.monotonic() + min(_PATIENCE, (self._timeout or 1e9) / 2)
            while not arrived.wait(0.02) and time.monotonic() < deadline:
                self._check(ticket.attempt)
        if (found := shelf.find(key, is_step=ticket.is_step)) is None:
            return None
        ticket.place, row = found
        # What a later step has changed is part of the same work, which is not done twice.
        changed = changed_since(row["reply"]) if ticket.is_step else ()
        if not all(shelf.find(f"wrote {path}", is_step=True) for path in changed):
            return None
        failed_under, failures, is_barred = row.get("failed") or (None, 0, False)
        if failed_under == shelf.reuse_key:
            ticket.failures = failures
            if is_barred:
                return None
        ticket.row = row
        self.is_private |= bool(row.get("private"))
        return Outcome(row["reply"], row["shown"], Tokens(*row["tokens"])), row["cost"]

    def check(self, ticket: int) -> None:
        own = self._tickets[ticket]
        self._check(own.attempt)
        if self._outer and own.outer is not None:
            self._outer.context.check(own.outer)

    def begin(self, ticket: int, is_priced: bool) -> None:
        own = self._tickets[ticket]
        with self._lock:
            self._check(own.attempt)
            claims = own.entry is None and not own.is_step
            try:
                if claims:
                    self.budget.take_call(own.asked.name, is_priced=is_priced)
                try:
                    if self._outer and own.outer is not None:
                        self._outer.context.begin(own.outer, is_priced)
                except BaseException:
                    if claims:
                        self.budget.give_back_call()
                    raise
            except LimitReached as refusal:
                assert self._now
                self._now.refusal = str(refusal)
                raise
            if own.entry is None:
                own.entry, own.began = self._add(own.asked), time.monotonic()
                own.entry.key = self._key(own)
                own.entry.error, own.entry.cost = UNDER_WAY, "0" if is_priced else None
                own.place = own.place or self._shelf.place(self._key(own), is_step=own.is_step)
                own.arrived = _on_their_way[own.place] = threading.Event()

    def end(self, ticket: int, outcome: Outcome, dollars: str | None) -> None:
        own, shelf = self._tickets[ticket], self._shelf
        with self._lock:
            entry, own.entry = own.entry, None
            assert entry and own.arrived
            paid = _fill(entry, outcome, dollars).spending
            entry.seconds = round(time.monotonic() - own.began, 6)
            self.budget.take(outcome.tokens.input + outcome.tokens.output, dollars)
            if not (outcome.counts or own.is_step):
                self.budget.give_back_call()
            if outcome.error is None:
                own.row = {
                    "reply": outcome.reply,
                    "shown": outcome.shown,
                    "tokens": outcome.tokens,
                    "cost": dollars,
                    "private": shelf.is_fresh,
                    "failed": [shelf.reuse_key, own.failures, False] if own.failures else None,
                }
                self._answer(own)
            elif self._now and own.attempt == self._attempt and not own.is_step:
                self._now.last_error, self._now.has_error = outcome, True
        try:
            if own.row or paid[0]:
                rows = {own.place: own.row} if own.row else {}
                for path in paths_written(outcome.reply) if own.row and own.is_step else ():
                    rows[shelf.place(f"wrote {path}", is_step=True)] = _MARK
                shelf.write(rows, paid if paid[0] else None)
        finally:
            if _on_their_way.get(own.place) is own.arrived:
                del _on_their_way[own.place]
            own.arrived.set()
        if self._outer and own.outer is not None:
            self._outer.context.end(own.outer, outcome, dollars)

    def release(self, ticket: int) -> None:
        own = self._tickets[ticket]
        with self._lock:
            if not own.asked.sent:  # released already
                return
            own.asked = own.asked._replace(sent="")  # a long loop must not hold every prompt
            if not own.is_answered and self._now and own.attempt == self._attempt:
                heapq.heappush(self._now.unused.setdefault((own.asked.within, own.asked.key), []), own.number)
        if self._outer and own.outer is not None:
            self._outer.context.release(own.outer)

    def reject(self, ticket: int) -> None:
        own = self._tickets[ticket]
        own.place = own.place or self._shelf.place(self._key(own), is_step=own.is_step)
        self._shelf.write({own.place: None})
        if own.asked.kind == "question":
            self.questions[own.place] = own.asked.sent
        with self._lock:
            own.row = None
            if own.is_answered and self._now and own.attempt == self._attempt:
                self._now.last_error, self._now.has_error = Outcome(error="was rejected"), True
        if self._outer and own.outer is not None:
            self._outer.context.reject(own.outer)

    def report(self, asked: Asked, outcome: Outcome, dollars: str | None, seconds: float) -> None:
        budget, refusal = self.budget, None
        with self._lock:
            is_closed, is_first = self._is_closed, self._trace is None
            self.uses_other_client = True
            entry = _fill(self._add(asked), outcome, dollars)
            entry.seconds = seconds
        try:
            budget.take_call(asked.name, is_priced=dollars is not None)
        except LimitReached as error:
            refusal = budget.overdrawn = error
        budget.take(outcome.tokens.input + outcome.tokens.output, dollars)
        self._shelf.write({}, entry.spending)
        if self._outer:
            self._outer.context.report(asked, outcome, dollars, seconds)
        if self._stopped.is_set() or (is_closed and not self._has_result):
            raise Stopped
        if refusal and not is_first:
            raise refusal

    def emit(self, attempt: int, kind: Any, text: str, ticket: int | None = None) -> None:
        if attempt != self._attempt or self._is_closed:
            return
        own = None if ticket is None else self._tickets[ticket]
        if own and self._trace and (entry := own.entry):
            self._trace.hear(entry, text)
        if self._listener and (self._shows_tokens or kind != "token"):
            self._listener(Event(kind, self._name, text))
        if self._outer and kind == "token":
            self._outer.context.emit(self._outer.attempt, kind, text, own.outer if own else None)

    def so_far(self) -> tuple[list[Entry], list[dict[str, Any]]]:
        """Every entry of the trace, and the latest ones in brief. Any thread may ask."""
        with self._lock:
            return (self._trace.entries.copy(), self._trace.glimpses()) if self._trace else ([], [])

    def fail(self, blame: str) -> tuple[str | None, bool]:
        """`blame` is `code`, `client` for an error of a model's client, or `stop`."""
        with self._lock:
            now, self._now = self._now, None
            self._attempt += 1
        if now is None or blame == "stop" or self._stopped.is_set():
            return None, False
        if now.refusal or now.last_error or (now.has_error and blame == "client"):
            self.is_hopeless = bool(now.last_error and now.last_error.is_final and blame == "client")
            return now.refusal, self.is_hopeless
        # The replies may be what the code failed on, so an unchanged node must not get the same again.
        used = [ticket for ticket in now.answered if ticket.row]
        failures = max((ticket.failures for ticket in used), default=0) + 1
        if barred := (used if failures > 1 else used[-1:]):
            mark = [self._shelf.reuse_key, failures, True]
            self._shelf.write({ticket.place: {**(ticket.row or {}), "failed": mark} for ticket in barred})
        return None, False

    def close(self, *, has_result: bool) -> list[Entry]:
        """The trace so far. Replies that are still on their way are saved when they come."""
        with self._lock:
            self._is_closed, self._has_result = True, has_result
            return [replace(entry) for entry in self._trace.entries] if self._trace else []

    def _check(self, attempt: int) -> None:
        has_failed = self._is_closed and not self._has_result
        if attempt != self._attempt or has_failed or self._stopped.is_set():
            raise Stopped

    def _add(self, asked: Asked) -> Entry:
        self._trace = self._trace or Trace()
        return self._trace.add(asked.kind, asked.name, asked.sent)

    def _answer(self, ticket: _Ticket) -> None:
        ticket.is_answered = True
        if ticket.is_step:
            self.has_steps = self.is_private = True
        elif self._now and ticket.attempt == self._attempt:
            self._now.answered.append(ticket)
            self._now.last_error = None

    @staticmethod
    def _key(ticket: _Ticket) -> str:
        return tagged_hash("call", ticket.asked.within, ticket.asked.key, str(ticket.number))


def _fill(entry: Entry, outcome: Outcome, dollars: str | None) -> Entry:
    entry.got, entry.error, entry.cost, entry.counts = outcome.shown, outcome.error, dollars, outcome.counts
    entry.input_tokens, entry.output_tokens = outcome.tokens[:2]
    return entry
