"""In the run's process: answering what nodes on workers ask of their contexts."""

from __future__ import annotations

import os
import pickle
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any

from lineage.execution.calls import Context, Outcome, Stopped
from lineage.execution.remote.channels import Address, Connection, QueueListener, SocketListener
from lineage.execution.remote.shipping import Failure
from lineage.execution.threads import in_thread

Message = tuple[str, tuple[Any, ...]]
"""A method of `Context`, and its arguments."""
_USE_THE_STORE = ("saved", "end", "reject", "report", "fail")
desks: dict[tuple[int, str], Desk] = {}
"""The jobs that are on executors, by process and token. A fork's copies are of no use to it."""


class Desk:
    """One job's context. Dask may start the job several times, and only the last try counts."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.attempt = 0
        self.current: Try | None = None
        self.lock = threading.RLock()

    def start(self, backlog: Sequence[Message]) -> Try:
        """`backlog` is what the try had to say before its first call."""
        with self.lock:
            if lost := self.current:
                self.fail("stop")
                lost.abandon()
                self.context.emit(self.attempt, "retried", "its worker was lost")
            self.current = started = Try(self)
            for message in backlog:
                started.ask(*message)
            return started

    def fail(self, blame: str) -> tuple[str | None, bool]:
        self.attempt += 1
        return self.context.fail(blame)


class Try:
    """One worker's go at a job, which numbers its own attempts from 0."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._first_attempt = desk, desk.attempt
        self._under_way: dict[int, bool] = {}
        """Whether it is priced, by ticket."""

    def ask(self, method: str, arguments: tuple[Any, ...]) -> Any:
        desk = self._desk
        if method == "flush" or (method == "end" and self._under_way.pop(arguments[0], None) is None):
            return None
        if method in ("open", "emit", "begin", "fail"):
            with desk.lock:
                return self._ask_in_turn(method, *arguments)
        return getattr(desk.context, method)(*arguments)

    def _ask_in_turn(self, method: str, first: Any, *rest: Any) -> Any:
        desk = self._desk
        if desk.current is not self:
            if method in ("open", "begin"):
                raise Stopped
            return None, True
        if method == "fail":
            return desk.fail(first)
        if method == "begin":
            desk.context.begin(first, *rest)
            self._under_way[first] = rest[0]
            return None
        return getattr(desk.context, method)(self._first_attempt + first, *rest)

    tell = ask

    def abandon(self) -> None:
        """Its replies will never come, so nobody is to wait for them."""
        for ticket, is_priced in list(self._under_way.items()):
            with suppress(Exception):
                self.ask(
                    "end", (ticket, Outcome(error="was lost with its worker."), "0" if is_priced else None)
                )

    def close(self) -> None:
        pass


class Switchboard:
    """One run's listener. It stays until the run, its jobs and their connections have all let go."""

    def __init__(self, dask_client: Any) -> None:
        self._client = dask_client
        self._listener: SocketListener | QueueListener | None = None
        self._holders = 1
        self._lock = threading.Lock()

    def hold(self) -> Address | None:
        with self._lock:
            self._holders += 1
            if self._listener is None:
                # A closed client is reported by `submit`, and a job can do without a socket.
                with suppress(Exception):
                    self._listener = (
                        QueueListener(self._serve, self._client)
                        if self._client
                        else SocketListener(self._serve)
                    )
            return self._listener.address if self._listener else None

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders or not self._listener:
                return
            listener, self._listener = self._listener, None
        listener.close()

    def _serve(self, connection: Connection) -> None:
        with self._lock:
            self._holders += 1
        sending, started = threading.Lock(), None
        busy: list[Future[None]] = []

        def answer(number: int, function: Callable[[], Any]) -> None:
            try:
                data = pickle.dumps((number, function(), None))
            except BaseException as error:
                data = pickle.dumps((number, None, Failure.of(error)))
            with sending, suppress(Exception):  # the worker has gone, as the next read will show
                connection.send_bytes(data)

        with suppress(Exception):
            _, _, (token, backlog) = pickle.loads(connection.recv_bytes())
            started = desks[os.getpid(), token].start(backlog)
            while True:
                number, method, arguments = pickle.loads(connection.recv_bytes())
                if number is None:
                    started.tell(method, arguments)
                elif method in _USE_THE_STORE:
                    busy = [each for each in busy if not each.done()]
                    busy.append(in_thread(partial(answer, number, partial(started.ask, method, arguments))))
                else:
                    answer(number, partial(started.ask, method, arguments))
        wait(busy)  # a reply that came just before the worker died is kept
        if started:
            started.abandon()
        with sending, suppress(Exception):
            connection.close()
        self.release()
