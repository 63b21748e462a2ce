"""Awaiting a run. It is coordinated on a thread of its own, so the store never blocks the caller's loop."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from lineage.engine.requests import Terms
from lineage.execution.events import Event
from lineage.execution.threads import in_thread
from lineage.history.run import Run


async def replay_async(replay: Callable[[Terms], Run], terms: Terms) -> Run:
    terms.loop = asyncio.get_running_loop()
    outcome = asyncio.wrap_future(in_thread(lambda: replay(terms)))
    try:
        return await asyncio.shield(outcome)
    except asyncio.CancelledError:
        terms.stopped.set()
        # Once the caller goes on, what finished is saved and the workspace is free.
        with contextlib.suppress(Exception):
            await outcome
        raise


async def replay_stream(replay: Callable[[Terms], Run], terms: Terms) -> AsyncIterator[Event]:
    loop = asyncio.get_running_loop()
    events: asyncio.Queue[Event | None] = asyncio.Queue()

    def forward(event: Event) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(events.put_nowait, event)

    terms.stream = forward
    task = asyncio.create_task(replay_async(replay, terms))
    task.add_done_callback(lambda _: events.put_nowait(None))
    try:
        while (event := await events.get()) is not None:
            yield event
    except BaseException:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        raise
    await task
