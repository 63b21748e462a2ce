"""Requests through the openai package, which is imported at the first one."""

from __future__ import annotations

import asyncio
import functools
import math
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import takewhile
from typing import TYPE_CHECKING, Any, TypeVar

from lineage.errors import InputError, ModelError
from lineage.execution.calls import Call, Stopped
from lineage.execution.prices import Tariff
from lineage.execution.threads import off_loop
from lineage.model.endpoint import OPENAI_URL, Endpoint
from lineage.model.exchange import ChatCall, ChatReply, ChatRequest, EmbeddingCall, Vectors
from lineage.model.pacing import Limits, gate_for
from lineage.model.quirks import ChatBody, Quirks
from lineage.model.recovery import Recovery
from lineage.model.wire import Fault, ResponseReader, named_wait, read_vectors, server_reason

if TYPE_CHECKING:
    import openai

T = TypeVar("T")
_CONNECT_SECONDS = 10.0
_FOR_CHAT_ONLY = ("temperature", "top_p", "max_tokens", "max_completion_tokens", "seed")


@dataclass(frozen=True)
class _Caller:
    """The task that waits for a call, if it is async."""

    loop: asyncio.AbstractEventLoop | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)


class Transport:
    """The backend for a chat-completions server.

    The client's exceptions hold the key, in their request and often in their text. They are turned into
    `Fault` values, so that no error raised here has one as its cause or context.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        name: str,
        parameters: dict[str, Any],
        *,
        identity: Any,
        timeout: float,
        retries: int,
        http_client: Any = None,
        concurrency: int | None = None,
        requests_per_minute: float | None = None,
        price: tuple[Decimal, Decimal] | None = None,
    ) -> None:
        self._endpoint = endpoint
        self._parameters = {"model": name, **parameters}
        self._identity = identity
        self._timeout = timeout
        self._retries = retries
        self._http_client = http_client
        self._limits = Limits(concurrency or math.inf, requests_per_minute or math.inf)
        self._tariff = Tariff(name, endpoint.url, price)
        self._join_process()

    def _join_process(self) -> None:
        self._quirks = Quirks()
        self._clients_by_process: dict[int, openai.OpenAI] = {}
        self._lock = threading.Lock()
        self._gate = gate_for(self._endpoint.url, self._tariff.model)
        self._gate.limit(self, self._limits)

    def __getstate__(self) -> dict[str, Any]:
        local = ("_quirks", "_clients_by_process", "_lock", "_gate", "_http_client")
        return {name: None if name in local else value for name, value in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._join_process()

    def complete(self, request: ChatRequest) -> ChatReply:
        return self._here(self._chat, request)

    async def acomplete(self, request: ChatRequest) -> ChatReply:
        return await self._on_thread(self._chat(request))

    def embed(self, texts: list[str], sampling: Mapping[str, Any]) -> Vectors:
        return self._here(self._embedding, texts, sampling)

    async def aembed(self, texts: list[str], sampling: Mapping[str, Any]) -> Vectors:
        return await self._on_thread(self._embedding(texts, sampling))

    def _here(self, prepare: Callable[..., Callable[[_Caller], T]], *arguments: Any) -> T:
        if hasattr(self._http_client, "aclose"):
            raise InputError("This model's http_client is async: use atext(), astructured() or aembed().")
        return prepare(*arguments)(_Caller())

    @staticmethod
    async def _on_thread(work: Callable[[_Caller], T]) -> T:
        """The thread outlasts a cancelled task, so that a reply on its way is still saved."""
        caller = _Caller(asyncio.get_running_loop())
        try:
            return await off_loop(functools.partial(work, caller))
        finally:
            caller.cancelled.set()

    def _chat(self, request: ChatRequest) -> Callable[[_Caller], ChatReply]:
        """Takes its place in the order of calls at once, and returns the rest of the work."""
        self._check_credentials()
        call = ChatCall(self._tariff, self._identity, request, self._endpoint.scrub)

        def read(chunks: Iterator[bytes]) -> ChatReply | Fault:
            return ResponseReader(self._endpoint, call.token, len(request.messages)).read(chunks)

        def work(caller: _Caller) -> ChatReply:
            with call:
                if saved := call.earlier():
                    return saved
                body = ChatBody(self._parameters, request, self._quirks, stream=call.streams)
                recovery = self._recovery(call, caller)
                reply: ChatReply = recovery.run(lambda: self._send(body.data(), read, call, caller), body)
                if not reply.error:
                    body.has_worked()
                return call.finish(reply)

        return work

    def _embedding(self, texts: list[str], sampling: Mapping[str, Any]) -> Callable[[_Caller], Vectors]:
        self._check_credentials()
        call = EmbeddingCall(self._tariff, self._identity, texts, sampling, self._endpoint.scrub)
        parameters = {name: value for name, value in self._parameters.items() if name not in _FOR_CHAT_ONLY}
        body = {**parameters, **sampling, "input": texts, "encoding_format": "float"}
        read = functools.partial(read_vectors, count=len(texts), endpoint=self._endpoint)

        def work(caller: _Caller) -> Vectors:
            with call:
                if (saved := call.earlier()) is not None:
                    return saved
                reply: Any = self._recovery(call, caller).run(lambda: self._send(body, read, call, caller))
                return call.finish(*reply)

        return work

    def _recovery(self, call: Call, caller: _Caller) -> Recovery:
        subject = f"Model {self._tariff.model!r} at {self._endpoint.url}"
        return Recovery(subject, call, self._gate, self._retries, caller.cancelled)

    def _check_credentials(self) -> None:
        if self._endpoint.url == OPENAI_URL and not self._endpoint.key and self._http_client is None:
            raise ModelError(
                f"Model {self._tariff.model!r} has no API key. Set OPENAI_API_KEY or pass api_key=; "
                "for a local server, set OPENAI_BASE_URL or pass base_url=."
            )
        self._endpoint.hide(self._own_authorization().rpartition(" ")[2])

    def _own_authorization(self) -> str:
        return str(self._http_client.headers.get("authorization", "")) if self._http_client else ""

    def _send(
        self, body: dict[str, Any], read: Callable[[Iterator[bytes]], T | Fault], call: Call, caller: _Caller
    ) -> T | Fault:
        import httpx2
        import openai

        # The client's timeout is per read, which a server that trickles never reaches.
        deadline = time.monotonic() + self._timeout

        def is_wanted(_: object = None) -> bool:
            # Outside a node, nothing would keep the reply of a cancelled call.
            return time.monotonic() < deadline and (call.is_in_node or not caller.cancelled.is_set())

        try:
            if caller.loop and hasattr(self._http_client, "aclose"):
                with self._from_loop(body, caller.loop, is_wanted) as chunks:
                    outcome = read(chunks)
            else:
                with self._request(self._client(), body) as response:
                    outcome = read(takewhile(is_wanted, response.iter_bytes()))
        except (openai.OpenAIError, httpx2.HTTPError) as error:
            return self._fault(error)
        return self._timed_out() if isinstance(outcome, Fault) and time.monotonic() > deadline else outcome

    @contextmanager
    def _from_loop(
        self, body: dict[str, Any], loop: asyncio.AbstractEventLoop, is_wanted: Callable[[], bool]
    ) -> Iterator[Iterator[bytes]]:
        """A response through the user's async client, whose connections belong to the caller's loop."""
        import openai

        client = openai.AsyncOpenAI(**self._client_options(), http_client=self._http_client)
        arrived: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

        async def fetch() -> None:
            async with self._request(client, body) as response:
                async for chunk in response.iter_bytes():
                    arrived.put(chunk)

        def chunks() -> Iterator[bytes]:
            while is_wanted():
                try:
                    chunk = arrived.get(timeout=0.1)
                except queue.Empty:
                    continue
                if chunk is None:
                    if fetching.cancelled():  # the loop is closing
                        raise Stopped
                    fetching.result()
                    return
                yield chunk

        fetching = asyncio.run_coroutine_threadsafe(fetch(), loop)
        fetching.add_done_callback(lambda _: arrived.put(None))
        try:
            yield chunks()
        finally:
            fetching.cancel()

    def _request(self, client: Any, body: dict[str, Any]) -> Any:
        resource, names = (
            (client.chat.completions, ("model", "messages", "stream"))
            if "messages" in body
            else (client.embeddings, ("model", "input", "encoding_format"))
        )
        own = "" if self._endpoint.key else self._own_authorization()
        return resource.with_streaming_response.create(
            **{name: body[name] for name in names if name in body},
            extra_body={name: value for name, value in body.items() if name not in names},
            extra_headers={"Authorization": own} if own else None,
        )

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

    def _timed_out(self) -> Fault:
        return Fault(f"timed out: no whole reply within {self._timeout:g} s (timeout).")

    def _fault(self, error: Exception) -> Fault:
        import httpx2
        import openai

        if isinstance(error, openai.APIStatusError):
            status = error.status_code
            reason = self._endpoint.quote(server_reason(error.body or "")) or "no reason given"
            if status in (401, 403) and not (self._endpoint.key or self._own_authorization()):
                reason += " (No key is set: set OPENAI_API_KEY or pass api_key=.)"
            return Fault(
                f"answered {status}: {reason}", True, status, named_wait(error.response.headers, error.body)
            )
        cause = error.__cause__ if isinstance(error, openai.OpenAIError) and error.__cause__ else error
        detail = self._endpoint.quote(str(cause)) or type(cause).__name__
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            return Fault(f"could not be reached: {detail}", refused=True)
        if isinstance(cause, httpx2.TimeoutException):
            return self._timed_out()
        return Fault(f"broke off the connection: {detail}")
