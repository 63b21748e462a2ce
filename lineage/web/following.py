"""A workspace's activity as a stream of server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from lineage.errors import LineageError
from lineage.web.answers import Json
from lineage.web.service import Service

EVENTS = "text/event-stream"
# A stream ends by itself, so that `authorize` is asked again, and no app waits long for it to shut down.
_STREAM_SECONDS = 20
_PAUSE_WHILE_RUNNING, _PAUSE_AT_REST, _REST_SHARE = 0.1, 0.2, 5


def followed(request: Request, service: Service, name: str, look: Callable[[], dict[str, Any]]) -> Response:
    """Each event is the whole activity, so one that is missed loses nothing."""
    is_stopping = getattr(request.app.state, "lineage_is_stopping", bool)

    async def events() -> AsyncIterator[bytes]:
        end, last = time.monotonic() + _STREAM_SECONDS, None
        service.watchers[name] += 1
        try:
            with suppress(LineageError):  # the next request is told why
                while (began := time.monotonic()) < end and not is_stopping():
                    if (now := await service.with_store(look)) != last:
                        yield b"data: %b\n\n" % bytes(Json(last := now).body)
                    pause = _PAUSE_WHILE_RUNNING if now["running"] else _PAUSE_AT_REST
                    await asyncio.sleep(min(max(pause, (time.monotonic() - began) * _REST_SHARE), 1))
        finally:
            service.watchers[name] -= 1
            if not service.watchers[name]:
                del service.watchers[name]

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(), media_type=EVENTS, headers=headers)
