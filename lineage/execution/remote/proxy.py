"""On a worker: a stand-in for the node's context, which stays in the run's process."""

from __future__ import annotations

import contextvars
import itertools
import os
import pickle
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from lineage.execution.budget import Budget
from lineage.execution.calls import Asked, Outcome, Stopped
from lineage.execution.context import NodeContext, Row
from lineage.execution.events import Event
from lineage.execution.remote.channels import Address, Connection
from lineage.execution.remote.serving import Desk, Message, Try, desks
from lineage.execution.trace import Entry
from lineage.execution.usage import Spending


@dataclass(repr=False)
class Directions:
    """How a worker finds a job's context."""

    token: str
    address: Address | None
    streams: bool
    budget: Budget
    """A copy, for a worker that cannot reach the run."""


@dataclass(repr=False)
class Untold:
    """What goes back with the result, as no message has carried it."""

    backlog: list[Message] = field(default_factory=list)
    was_cut_off: bool = False
    entries: list[Entry] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


class _Line:
    """Many threads' questions on one connection. One of those who wait reads the answers for all."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._numbers = itertools.count()
        self._answers: dict[int, tuple[Any, Any]] = {}
        self._is_read = self._is_lost = False
        self._sending, self._changed = threading.Lock(), threading.Condition()

    def tell(self, method: str, arguments: tuple[Any, ...], number: int | None = None) -> None:
        data = pickle.dumps((number, method, arguments))
        with self._sending:
            try:
                if not self._is_lost:
                    self._connection.send_bytes(data)
            except Exception:
                self._is_lost = True

    def ask(self, method: str, arguments: tuple[Any, ...]) -> Any:
        self.tell(method, arguments, number := next(self._numbers))
        while True:
            with self._changed:
                self._changed.wait_for(lambda: number in self._answers or not self._is_read)
                if number in self._answers:
                    value, failure = self._answers.pop(number)
                    break
                if self._is_lost:
                    raise Stopped
                self._is_read = True
            self._read()
        if failure:
            error = failure.error(())
            del error.__notes__
            raise error
        return value

    def _read(self) -> None:
        try:
            number, value, failure = pickle.loads(self._connection.recv_bytes())
            self._answers[number] = value, failure
        except Exception:
            self._is_lost = True
        finally:
            with self._changed:
                self._is_read = False
                self._changed.notify_all()

    def close(self) -> None:
        with self._sending, suppress(Exception):
            self._is_lost = True
            self._connection.close()


class _NoShelf:
    is_fresh, reuse_key = False, ""

    def place(self, key: str, *, is_step: bool) -> str:
        return f"{id(self)}/{key}"

    def find(self, key: str, *, is_step: bool) -> None:
        return None

    def write(self, rows: Mapping[str, Row | None], paid: Spending | None = None) -> None:
        pass


class Proxy:
    """A `Context`. It connects at the node's first call, and hangs up when the last reply is in."""

    def __init__(self, name: str, directions: Directions) -> None:
        self.streams = directions.streams
        self._name, self._directions = name, directions
        self._untold = Untold()
        self._line: _Line | Try | None = None
        self._own: NodeContext | None = None
        self._is_over = self._has_result = False
        self._asking = 0
        self._under_way: set[int] = set()
        self._lock = threading.RLock()

    def open(self, attempt: int, asked: Asked) -> Any:
        return None if self._has_result else self._ask("open", attempt, asked)

    def saved(self, ticket: int) -> Any:
        return self._ask("saved", ticket)

    def check(self, ticket: int) -> None:
        self._ask("check", ticket)

    def begin(self, ticket: int, is_priced: bool) -> None:
        with self._held():
            self._ask("begin", ticket, is_priced)
            if self._line:
                self._under_way.add(ticket)

    def end(self, ticket: int, outcome: Outcome, dollars: str | None) -> None:
        with self._held():
            self._under_way.discard(ticket)
            self._ask("end", ticket, outcome, dollars)

    def release(self, ticket: int) -> None:
        with self._held():
            self._under_way.discard(ticket)
            if self._line:
                self._line.tell("release", (ticket,))

    def reject(self, ticket: int) -> None:
        self._ask("reject", ticket)

    def report(self, asked: Asked, outcome: Outcome, dollars: str | None, seconds: float) -> None:
        self._ask("report", asked, outcome, dollars, seconds)

    def emit(self, attempt: int, kind: str, text: str, ticket: int | None = None) -> None:
        if not self._put_off("emit", attempt, kind, text, ticket) and (line := self._line):
            line.tell("emit", (attempt, kind, text, ticket))

    def fail(self, blame: str) -> Any:
        try:
            return (None, False) if self._put_off("fail", blame) else self._ask("fail", blame)
        except Stopped:
            return None, True

    def finish(self, *, has_result: bool) -> Untold:
        with self._held():
            with self._lock:
                self._is_over, self._has_result = True, has_result
            if self._line:
                with suppress(Stopped):
                    self._line.ask("flush", ())  # so that no token comes after the result
            if self._own:
                self._untold.entries = self._own.close(has_result=has_result)
        return self._untold

    def _put_off(self, method: str, *arguments: Any) -> bool:
        """A node that has made no call sends no message."""
        with self._lock:
            if self._line is None and not self._is_over:
                self._untold.backlog.append((method, arguments))
            return self._line is None

    def _ask(self, method: str, *arguments: Any) -> Any:
        with self._held():
            with self._lock:
                if self._line is None and not self._is_over:
                    self._line = self._connect(self._untold.backlog)
                    self._untold.backlog = []
            if self._line:
                return self._line.ask(method, arguments)
            if not self._has_result:
                raise Stopped
            return None

    @contextmanager
    def _held(self) -> Iterator[None]:
        with self._lock:
            self._asking += 1
        try:
            yield
        finally:
            with self._lock:
                self._asking -= 1
                if self._line and self._is_over and not (self._asking or self._under_way):
                    self._line.close()
                    self._line = None

    def _connect(self, backlog: list[Message]) -> _Line | Try:
        to = self._directions
        if desk := desks.get((os.getpid(), to.token)):
            return desk.start(backlog)
        try:
            connection = to.address.connect() if to.address else None
        except Exception:  # the run is over
            raise Stopped from None
        if connection:
            (line := _Line(connection)).tell("start", (to.token, backlog))
            return line
        self._untold.was_cut_off = True
        # Apart from the caller's variables, or it would take this very node for an outer one.
        self._own = contextvars.Context().run(
            NodeContext,
            self._name,
            None,
            _NoShelf,
            to.budget,
            threading.Event(),
            self._untold.events.append,
            to.streams,
        )
        return Desk(self._own).start(backlog)
