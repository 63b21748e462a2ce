"""Connections from workers back to the run's process: by a local socket, or through Dask's scheduler."""

from __future__ import annotations

import os
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

# Longer than any answer takes, even with a store that is restarting.
_ANSWER_SECONDS = 120
_ROLL_CALL_SECONDS = 2.0


class Connection(Protocol):
    """One thread may send while another receives. Both raise once the other end has gone."""

    def send_bytes(self, data: bytes, /) -> None: ...

    def recv_bytes(self) -> bytes: ...

    def close(self) -> None: ...


class Address(Protocol):
    def connect(self) -> Connection | None:
        """On a worker. `None` if there is no way from there."""


def _start(function: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=function, args=arguments, name="lineage-channel", daemon=True).start()


@dataclass(repr=False)
class SocketAddress:
    path: str
    key: bytes

    def connect(self) -> Connection | None:
        from multiprocessing.connection import Client

        try:
            return Client(self.path, authkey=self.key)
        except (OSError, ValueError):  # another machine, or another kind of system
            return None


class SocketListener:
    """A Unix socket, or a named pipe on Windows. `serve` gets a thread for each connection."""

    def __init__(self, serve: Callable[[Connection], None]) -> None:
        from multiprocessing.connection import Listener

        key = os.urandom(32)
        self._listener = Listener(backlog=128, authkey=key)
        self.address = SocketAddress(str(self._listener.address), key)
        self._is_closed = False
        _start(self._accept, serve)

    def _accept(self, serve: Callable[[Connection], None]) -> None:
        from multiprocessing import AuthenticationError

        with self._listener:
            while not self._is_closed:
                with suppress(OSError, EOFError, AuthenticationError):
                    _start(serve, self._listener.accept())

    def close(self) -> None:
        from multiprocessing.connection import Client

        self._is_closed = True
        with suppress(OSError):
            Client(self.address.path).close()  # nothing else wakes `accept`


@dataclass(repr=False)
class QueueAddress:
    name: str
    worker: Any = None
    """Set on arrival, since Dask tells it only to the task's own thread."""

    def connect(self) -> Connection:
        return _WorkerEnd(self.worker, self.name)


def _ask_scheduler(party: Any, operation: str, **arguments: object) -> Any:
    """As a client or a worker.

    `distributed.Queue` sends the same. But it would open a client on each worker, make a finished run's
    queue anew, and wait for ever on a client that has closed.
    """
    import asyncio

    request = getattr(party.scheduler, operation)(**arguments)
    answer = asyncio.run_coroutine_threadsafe(request, party.loop.asyncio_loop)
    while not wait([answer], _ROLL_CALL_SECONDS).done:
        if getattr(party.status, "name", party.status) == "closed":
            raise EOFError
    return answer.result()


class _WorkerEnd:
    def __init__(self, worker: Any, inbox: str) -> None:
        self._worker, self._inbox, self._name = worker, inbox, f"{inbox}-{os.urandom(8).hex()}"
        self._ask = partial(_ask_scheduler, worker)
        self._is_new = True
        self._ask("queue_qsize", name=inbox)  # raises if the run is over
        self._ask("queue_create", name=self._name)

    def send_bytes(self, data: bytes) -> None:
        sender, self._is_new = self._worker.address if self._is_new else "", False
        self._ask("queue_put", name=self._inbox, data=[self._name, sender, data])

    def recv_bytes(self) -> bytes:
        return _unless_last(self._ask("queue_get", name=self._name, timeout=_ANSWER_SECONDS)["value"])

    def close(self) -> None:
        self.send_bytes(b"")


def _unless_last(data: bytes) -> bytes:
    if not data:
        raise EOFError
    return data


class QueueListener:
    """One queue on the scheduler for all that workers send, and one for each connection's answers."""

    def __init__(self, serve: Callable[[Connection], None], client: Any) -> None:
        self._client = client
        self.ask = partial(_ask_scheduler, client)
        self.address = QueueAddress(f"lineage-{os.urandom(16).hex()}")
        self.ends: dict[str, _RunEnd] = {}
        self.ask("queue_create", name=self.address.name)
        self._roll_call: tuple[float, Any] = 0.0, ()
        _start(self._sort, serve)

    def _sort(self, serve: Callable[[Connection], None]) -> None:
        with suppress(Exception):  # the client has closed
            while message := self.ask("queue_get", name=self.address.name)["value"]:
                name, sender, data = message
                if sender:
                    self.ends[name] = _RunEnd(self, name, sender)
                    _start(serve, self.ends[name])
                if end := self.ends.get(name):
                    end.received.put(data)
            self.remove(self.address.name)
        for end in list(self.ends.values()):
            end.received.put(b"")

    def remove(self, name: str) -> None:
        self._client._send_to_scheduler({"op": "queue_release", "name": name})

    def has_worker(self, address: str, since: float) -> bool:
        if self._roll_call[0] < since:
            self._roll_call = time.monotonic(), self.ask("ncores")
        return address in self._roll_call[1]

    def close(self) -> None:
        with suppress(Exception):
            self.ask("queue_put", name=self.address.name, data=b"")


class _RunEnd:
    def __init__(self, listener: QueueListener, name: str, worker: str) -> None:
        self.received: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._listener, self._name, self._worker = listener, name, worker

    def send_bytes(self, data: bytes) -> None:
        self._listener.ask("queue_put", name=self._name, data=data)

    def recv_bytes(self) -> bytes:
        while True:
            since = time.monotonic()
            with suppress(queue.Empty):
                return _unless_last(self.received.get(timeout=_ROLL_CALL_SECONDS))
            if not self._listener.has_worker(self._worker, since):
                raise EOFError

    def close(self) -> None:
        del self._listener.ends[self._name]
        self.send_bytes(b"")
        self._listener.remove(self._name)
