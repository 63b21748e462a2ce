"""Sending a wrapped client's model call, and passing its reply on as it comes."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any

from lineage.execution.threads import off_loop
from lineage.model.wrapping.recording import Recording

_under_way: set[asyncio.Task[None]] = set()  # a loop holds its tasks only weakly


def send(http: Any, recording: Recording, request: Callable[[], Any]) -> Any:
    try:
        if saved := recording.call.saved():
            return recording.replay(saved)
        recording.begin()
        response = request()
    except BaseException as error:
        recording.end(error)
        raise
    return recording.relay(response, _stream(_Body, http.SyncByteStream)(recording, response))


async def asend(http: Any, recording: Recording, request: Callable[[], Awaitable[Any]]) -> Any:
    try:
        if saved := await recording.call.asaved():
            return recording.replay(saved)
        recording.begin()
    except BaseException as error:
        recording.end(error)
        raise
    return await _stream(_AsyncBody, http.AsyncByteStream)(recording, request).take()


@functools.cache
def _stream(body: type, base: type) -> Any:
    return type(body.__name__, (body, base), {})


class _Body:
    def __init__(self, recording: Recording, response: Any) -> None:
        self._recording, self._response = recording, response
        self._chunks = self._read()

    def __iter__(self) -> Iterator[bytes]:
        while (chunk := next(self._chunks, None)) is not None:
            yield chunk

    def _read(self) -> Iterator[bytes]:
        recording = self._recording
        try:
            for chunk in self._response.iter_bytes():
                lines = recording.feed(chunk)
                if recording.reply.is_over:  # saved first, as the client reads no further
                    recording.end()
                yield lines
            rest = recording.flush()
        except GeneratorExit:
            raise
        except BaseException as error:
            recording.end(error)
            raise
        recording.end()
        yield rest

    def close(self) -> None:
        reply = self._recording.reply
        try:
            with suppress(Exception):  # recorded, and the reader has all that it wants
                while reply.has_finished and not reply.is_over and next(self._chunks, None) is not None:
                    pass
            self._recording.end()
        finally:
            self._response.close()


class _AsyncBody:
    """Read by a task of its own, so that a reply on its way outlasts a node that is cancelled."""

    def __init__(self, recording: Recording, request: Callable[[], Awaitable[Any]]) -> None:
        self._recording = recording
        self._arrivals: asyncio.Queue[Any] = asyncio.Queue()
        """The response, its chunks, and then `None` or an error."""
        self._was_cancelled = False
        self._task = asyncio.create_task(self._read(request))
        _under_way.add(self._task)
        self._task.add_done_callback(_under_way.discard)

    async def take(self) -> Any:
        try:
            arrival = await self._arrivals.get()
        except asyncio.CancelledError:
            self._was_cancelled = True
            raise
        if isinstance(arrival, BaseException):
            raise arrival
        return arrival

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while (chunk := await self.take()) is not None:
            yield chunk

    async def _read(self, request: Callable[[], Awaitable[Any]]) -> None:
        recording, put = self._recording, self._arrivals.put_nowait
        try:
            response = await request()
            try:
                put(recording.relay(response, self))
                async for chunk in response.aiter_bytes():
                    lines = recording.feed(chunk)
                    if recording.reply.is_over:
                        await off_loop(recording.end)
                    put(lines)
            finally:
                await response.aclose()
            rest = recording.flush()
            await off_loop(recording.end)
            put(rest)
            put(None)
        except BaseException as error:
            try:
                recording.end(error)
            finally:
                put(error)

    async def aclose(self) -> None:
        reader, reply = asyncio.current_task(), self._recording.reply
        if self._was_cancelled or (reader and reader.cancelling()):
            return
        if not reply.has_finished:  # the reader has had enough, so the model need not go on
            self._task.cancel()
        await asyncio.wait([self._task])
