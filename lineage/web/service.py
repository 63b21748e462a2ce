"""One target and its store, as requests reach them."""

import asyncio
import inspect
import uuid
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from fastapi import HTTPException, Request, Response

from lineage.execution.events import Event
from lineage.execution.threads import Threads, in_thread
from lineage.store.connect import Location, connect
from lineage.targets.loading import Opened, Target
from lineage.workspace import run_async_nodes_on

T = TypeVar("T")
Authorize = Callable[[Request, str], Any]


class Service:
    def __init__(
        self, target: Target, store: Location, authorize: Authorize | None, options: Mapping[str, Any]
    ) -> None:
        self.target = target
        # One store for all requests, so that `:memory:` lasts, and a connection outlives its request.
        self.store = connect(store)
        self.activity: dict[str, dict[str, str]] = {}
        """For each workspace that this process is running, the latest event of each node."""
        self._running: Counter[str] = Counter()
        # A thread that has touched the store keeps two files open. If the threads that run nodes took
        # requests too, each would in time, and 200 conversations would pass the usual limit of 1,024.
        self._threads = Threads()
        self._authorize = authorize
        self._options = dict(options)
        self._listener = self._options.pop("on_event", None)
        # A wrong argument shows now, not at the first request. The name is one that no pipeline has taken.
        self._open(uuid.uuid4().hex, self._listener).workspace.close()

    async def may_reach(self, request: Request, name: str) -> bool:
        if self._authorize is None:
            return True
        ask = partial(self._authorize, request, name)
        verdict = ask() if inspect.iscoroutinefunction(ask) else await asyncio.wrap_future(in_thread(ask))
        verdict = await verdict if inspect.isawaitable(verdict) else verdict
        # Both are true to Python, and yet a function that returns one means to refuse.
        return bool(verdict) and not isinstance(verdict, Response | Exception)

    async def admit(self, request: Request, name: str) -> None:
        if not await self.may_reach(request, name):
            raise HTTPException(403, "You may not reach this workspace.")

    async def read(self, name: str, look: Callable[[Opened], T]) -> T:
        return await self._within(name, look, None)

    async def change(self, name: str, act: Callable[[Opened], T]) -> T:
        nodes = self.activity.setdefault(name, {})
        self._running[name] += 1

        def note(event: Event) -> None:
            nodes[event.node] = event.kind
            if self._listener:
                self._listener(event)

        try:
            return await self._within(name, act, note)
        finally:
            self._running[name] -= 1
            if not self._running[name]:
                del self._running[name], self.activity[name]

    async def _within(
        self, name: str, act: Callable[[Opened], T], on_event: Callable[[Event], None] | None
    ) -> T:
        loop = asyncio.get_running_loop()

        def work() -> T:
            opened = self._open(name, on_event)
            with opened.workspace:
                run_async_nodes_on(loop, opened.workspace)
                return act(opened)

        return await self.with_store(work)

    def _open(self, name: str, on_event: Callable[[Event], None] | None) -> Opened:
        return self.target.open(name, **self._options, store=self.store, on_event=on_event)

    async def with_store(self, work: Callable[[], T]) -> T:
        """On a thread of its own: in the framework's small pool, slow models would hold up other requests."""
        return await asyncio.wrap_future(in_thread(work, self._threads))
