"""One target and its store, as requests reach them."""

import asyncio
import datetime as dt
import inspect
import uuid
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from fastapi import HTTPException, Request, Response

from lineage.errors import DefinitionError, HeadMoved
from lineage.execution.threads import Threads, in_thread
from lineage.store.backend import Distant
from lineage.store.connect import Location, connect
from lineage.targets.loading import Opened, Target
from lineage.targets.reload import Reloader
from lineage.web.pacing import PacedThreads
from lineage.workspace import code_digest, run_async_nodes_on, stream_replies, timeline_of

T = TypeVar("T")
Authorize = Callable[[Request, str], Any]
Loaded = tuple[Target, Mapping[str, Any]]
"""A target, and the keywords for its `open`."""


class Service:
    def __init__(
        self, source: Loaded | Reloader[Loaded], store: Location, authorize: Authorize | None
    ) -> None:
        self._source = source
        self._reloader = source if isinstance(source, Reloader) else None
        self._started = dt.datetime.now(dt.UTC).isoformat()
        # One store for all requests, so that `:memory:` lasts, and a connection outlives its request.
        self.store = connect(store)
        self.watchers: Counter[str] = Counter()
        """By workspace, how many streams follow it."""
        # With a distant store, a request's many short waits are best filled by other requests.
        self._threads = Threads() if isinstance(self.store.backend, Distant) else PacedThreads()
        self._authorize = authorize
        # A wrong argument shows now, not at the first request. The name is one that no pipeline has taken.
        self._open(uuid.uuid4().hex).workspace.close()

    @property
    def target(self) -> Target:
        return self._loaded[0]

    @property
    def _loaded(self) -> Loaded:
        return self._source.loaded if isinstance(self._source, Reloader) else self._source

    def code(self) -> dict[str, Any]:
        """Loads the target again if it has changed, so call it off the event loop."""
        if reloader := self._reloader:
            reloader.refresh()
            return {"version": reloader.version, "error": reloader.error}
        return {"version": 0, "error": None}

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
        loop = asyncio.get_running_loop()

        def work() -> T:
            self.code()
            opened = self._open(name)
            with opened.workspace:
                run_async_nodes_on(loop, opened.workspace)
                return look(opened)

        return await self.with_store(work)

    async def change(self, name: str, act: Callable[[Opened], T]) -> T:
        """For whatever runs the target's code, or foresees what it would do."""

        def checked(opened: Opened) -> T:
            self._check_code(opened)
            if name in self.watchers:
                stream_replies(opened.workspace)
            return act(opened)

        return await self.read(name, checked)

    def _check_code(self, opened: Opened) -> None:
        if not (reloader := self._reloader):
            return
        if reloader.error:
            raise DefinitionError(f"The code does not load, so nothing can run. {reloader.error}")
        ref = None if reloader.reloads else timeline_of(opened.workspace).ref()
        head = self.store.header(ref.head) if ref and ref.head else None
        if (
            head
            and head.at > self._started
            and head.graph != code_digest(opened.workspace)
            and reloader.changed()
        ):
            raise HeadMoved(
                "The latest run was made with newer code than this server has, and would be reverted. "
                "Start the server again, or with --reload."
            )

    def _open(self, name: str) -> Opened:
        target, options = self._loaded
        return target.open(name, **options, store=self.store)

    async def with_store(self, work: Callable[[], T]) -> T:
        """On a thread of its own: in the framework's small pool, slow models would hold up other requests."""
        return await asyncio.wrap_future(in_thread(work, self._threads))
