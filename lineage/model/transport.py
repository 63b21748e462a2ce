"""Requests through the openai package, which is imported at the first one."""

from __future__ import annotations

import asyncio
import functools
import json
import math
import os
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from lineage.errors import InputError, ModelError
from lineage.execution.prices import Tariff
from lineage.model.endpoint import OPENAI_URL, Endpoint
from lineage.model.exchange import ChatCall, ChatReply, ChatRequest
from lineage.model.recovery import Quirks, Recovery
from lineage.model.wire import Fault, ResponseReader, server_reason

if TYPE_CHECKING:
    import ssl

    import openai

_CONNECT_SECONDS = 10.0


class Transport:
    """The backend for a chat-completions server.

    The client's exceptions hold the key, in their request and often in their text. They are turned into
    `Fault` values, so that no error raised here has one as its cause or context.
    """

    def __init__(
        self, endpoint: Endpoint, parameters: dict[str, Any], timeout: float, retries: int, http_client: Any
    ) -> None:
        self._endpoint = endpoint
        self._parameters = parameters
        self._timeout = timeout
        self._retries = retries
        self._http_client = http_client
        self._quirks = Quirks()
        self._clients_by_process: dict[int, openai.OpenAI] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Transport, (self._endpoint, self._parameters, self._timeout, self._retries, None)

    def complete(self, request: ChatRequest) -> ChatReply:
        if hasattr(self._http_client, "aclose"):
            raise InputError("This model's http_client is async: use atext() or astructured().")
        counter, recovery = self._prepare(request)
        with counter:
            if saved := counter.earlier():
                return saved
            while isinstance(outcome := self._send(recovery.next_body(), counter), Fault):
                time.sleep(recovery.pause_after(outcome))
            return recovery.finish(outcome)

    async def acomplete(self, request: ChatRequest) -> ChatReply:
        counter, recovery = self._prepare(request)
        with counter:
            if saved := counter.earlier():
                return saved
            while isinstance(outcome := await self._asend(recovery.next_body(), counter), Fault):
                await asyncio.sleep(recovery.pause_after(outcome))
            return recovery.finish(outcome)

    def _prepare(self, request: ChatRequest) -> tuple[ChatCall, Recovery]:
        name, endpoint = self._parameters["model"], self._endpoint
        if endpoint.url == OPENAI_URL and not endpoint.key and self._http_client is None:
            raise ModelError(
                f"Model {name!r} has no API key. Set OPENAI_API_KEY or pass api_key=; "
                "for a local server, set OPENAI_BASE_URL or pass base_url=."
            )
        counter = ChatCall(
            Tariff(name, endpoint.url), [endpoint.url, self._parameters], request, endpoint.scrub
        )
        return counter, Recovery(
            f"Model {name!r} at {endpoint.url}",
            self._parameters,
            request,
            stream=counter.streams,
            retries=self._retries,
            quirks=self._quirks,
            counter=counter,
        )

    def _send(self, body: dict[str, Any], counter: ChatCall) -> ChatReply | Fault:
        import httpx2
        import openai

        create = self._client().chat.completions.with_streaming_response.create
        reader = ResponseReader(self._endpoint, counter.token)
        # The client's timeout is per read, which a server that trickles never reaches.
        deadline = time.monotonic() + self._timeout
        try:
            with create(**self._arguments(body)) as response:
                outcome = reader.read(takewhile(lambda _: time.monotonic() < deadline, response.iter_bytes()))
        except (openai.OpenAIError, httpx2.HTTPError) as error:
            return self._fault(error)
        return self._timed_out() if isinstance(outcome, Fault) and time.monotonic() > deadline else outcome

    async def _asend(self, body: dict[str, Any], counter: ChatCall) -> ChatReply | Fault:
        if self._http_client is not None and not hasattr(self._http_client, "aclose"):
            return await asyncio.to_thread(self._send, body, counter)
        import httpx2
        import openai

        reader = ResponseReader(self._endpoint, counter.token)
        try:
            async with AsyncExitStack() as stack:
                # Connections belong to one event loop and nothing says when that ends, so none is kept.
                http_client = self._http_client or await stack.enter_async_context(
                    openai.DefaultAsyncHttpxClient(verify=_certificates())
                )
                client = openai.AsyncOpenAI(**self._client_options(), http_client=http_client)
                create = client.chat.completions.with_streaming_response.create
                async with asyncio.timeout(self._timeout), create(**self._arguments(body)) as response:
                    return await reader.aread(response.iter_bytes())
        except TimeoutError:
            return self._timed_out()
        except (openai.OpenAIError, httpx2.HTTPError) as error:
            return self._fault(error)

    def _client(self) -> openai.OpenAI:
        import openai

        # A forked process must not write to its parent's connections.
        process = os.getpid()
        with self._lock:
            if process not in self._clients_by_process:
                client = openai.OpenAI(**self._client_options(), http_client=self._http_client)
                self._clients_by_process[process] = client
                if self._http_client is None:
                    weakref.finalize(self, client.close)
            return self._clients_by_process[process]

    def _client_options(self) -> dict[str, Any]:
        import httpx2

        return {
            "base_url": self._endpoint.request_url,
            "default_query": self._endpoint.query,
            # The client insists on a key, even for a server that needs none.
            "api_key": self._endpoint.key or "none",
            "timeout": httpx2.Timeout(self._timeout, connect=min(self._timeout, _CONNECT_SECONDS)),
            "max_retries": 0,
        }

    @staticmethod
    def _arguments(body: dict[str, Any]) -> dict[str, Any]:
        named = {name: body[name] for name in ("model", "messages", "stream") if name in body}
        return named | {"extra_body": {name: value for name, value in body.items() if name not in named}}

    def _timed_out(self) -> Fault:
        return Fault(f"timed out: no whole reply within {self._timeout:g} s (timeout).")

    def _fault(self, error: Exception) -> Fault:
        import httpx2
        import openai

        if isinstance(error, openai.APIStatusError):
            status = error.status_code
            reason = self._endpoint.quote(server_reason(error.body or "")) or "no reason given"
            if status in (401, 403) and not self._endpoint.key:
                reason += " (No key is set: set OPENAI_API_KEY or pass api_key=.)"
            return Fault(f"answered {status}: {reason}", True, status, _retry_after(error.response.headers))
        cause = error.__cause__ if isinstance(error, openai.OpenAIError) and error.__cause__ else error
        detail = self._endpoint.quote(str(cause)) or type(cause).__name__
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            return Fault(f"could not be reached: {detail}", refused=True)
        if isinstance(cause, httpx2.TimeoutException):
            return self._timed_out()
        return Fault(f"broke off the connection: {detail}")


@functools.cache
def _certificates() -> ssl.SSLContext:
    """Loading them is most of the cost of a new client."""
    import httpx2

    return httpx2.create_ssl_context()


def _scrubbed(data: Any, endpoint: Endpoint) -> Any:
    return json.loads(endpoint.scrub(json.dumps(data)))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime

    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for read in readings:
        try:
            seconds = read()
        except (KeyError, ValueError, OverflowError):
            continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    return None
