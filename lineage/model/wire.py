"""Reading a server's response, streamed or not, without trusting its form."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import TYPE_CHECKING, Any

from lineage.execution.prices import Tokens
from lineage.model.endpoint import Endpoint
from lineage.model.exchange import ChatReply

if TYPE_CHECKING:
    import httpx2

_MAX_BYTES = 64 * 2**20
_END_OF_EVENT = b"\n\n"
_BETWEEN_EVENTS = re.compile(r"(?<=})\n(?=[{\[])")


@dataclass(frozen=True)
class Fault:
    """A request that brought no reply. `refused` means that the server did no paid work on it."""

    reason: str
    refused: bool = False
    status: int | None = None
    retry_after: float | None = None


def server_reason(body: object) -> str:
    """The message and code of an error body, in any of the usual layouts."""
    while isinstance(body, dict) and body.get("error"):
        if isinstance(body["error"], str) and body.get("message"):
            break
        body = body["error"]
    if isinstance(body, dict) and isinstance(body.get("message"), str):
        labels = dict.fromkeys(str(body[key]) for key in ("type", "code", "param") if body.get(key))
        return str(body["message"]) + (f" ({', '.join(labels)})" if labels else "")
    return body if isinstance(body, str) else json.dumps(body, ensure_ascii=False, default=str)


def events_in(chunks: Iterator[bytes] | AsyncIterator[bytes]) -> httpx2.EventSource:
    """The server-sent events in a body, whatever its headers call it. A JSON body has none."""
    import httpx2

    headers = {"content-type": "text/event-stream; charset=utf-8-sig"}
    response = httpx2.Response(200, headers=headers, content=chunks, request=httpx2.Request("POST", ""))
    return httpx2.EventSource(response, max_event_size=None)


class ResponseReader:
    """Goes by the bytes, not the headers: servers ignore `stream`, and mislabel what they send."""

    def __init__(self, endpoint: Endpoint, listener: Callable[[str], None] | None) -> None:
        self._endpoint = endpoint
        self._listener = listener
        self._body = bytearray()
        self._streaming = self._done = self._answered = False
        self._pieces: list[str] = []
        self._refusal = ""
        self._finish_reason: object = None
        self._usage: dict[str, Any] = {}
        self._fault: Fault | None = None

    def read(self, chunks: Iterator[bytes]) -> ChatReply | Fault:
        ended = chain(takewhile(self._keep, chunks), [_END_OF_EVENT])
        all(self._read_event(event.data) for event in events_in(ended))
        return self._outcome()

    async def aread(self, chunks: AsyncIterator[bytes]) -> ChatReply | Fault:
        async def ended() -> AsyncIterator[bytes]:
            while (chunk := await anext(chunks, None)) is not None and self._keep(chunk):
                yield chunk
            yield _END_OF_EVENT

        async for event in events_in(ended()):
            if not self._read_event(event.data):
                break
        return self._outcome()

    def _keep(self, chunk: bytes) -> bool:
        self._body += chunk
        if len(self._body) > _MAX_BYTES:
            self._fault = Fault("sent a response over the limit of 64 MiB.")
        return not self._fault

    def _outcome(self) -> ChatReply | Fault:
        body = self._body.decode("utf-8-sig", "replace")
        # Older llama.cpp reports a failure in a field that event streams do not have.
        if not self._fault and (error := re.search(r"(?m)^error:(.*)", body)):
            return self._malformed(error[1])
        if not (self._streaming or self._fault):
            self._read_json(body, "message")
        if self._fault:
            return self._fault
        if self._streaming and not (self._done or self._finish_reason):
            return Fault("broke off in the middle of its reply.")
        if not self._answered:
            return self._malformed(body)
        text = self._endpoint.scrub("".join(self._pieces))
        return ChatReply(
            _whole(text), Tokens(self._count("prompt_tokens"), self._count("completion_tokens")), self._flaw()
        )

    def _read_event(self, data: str) -> bool:
        """Whether more are wanted. Some servers leave out the blank line between two events."""
        self._streaming = True
        for part in filter(None, _BETWEEN_EVENTS.split(data.strip())):
            self._done = self._done or part == "[DONE]"
            if not (self._done or self._fault):
                self._read_json(part, "delta")
        return not (self._done or self._fault)

    def _read_json(self, data: str, part: str) -> None:
        try:
            body = json.loads(data)
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            self._fault = self._malformed(data)
            return
        if body.get("error"):
            self._fault = Fault(f"failed: {self._endpoint.quote(server_reason(body))}")
            return
        if isinstance(body.get("usage"), dict):
            self._usage = body["usage"]
        choices = body.get("choices")
        if isinstance(choices, list) and choices and isinstance(choices[0], dict):
            self._finish_reason = choices[0].get("finish_reason") or self._finish_reason
            message = choices[0].get(part) or choices[0].get("message")
            if isinstance(message, dict):
                self._read_message(message)

    def _read_message(self, message: dict[str, Any]) -> None:
        self._answered = True
        self._refusal += str(message.get("refusal") or "")
        content = message.get("content")
        if isinstance(content, list):
            texts = [part.get("text") for part in content if isinstance(part, dict)]
            content = "".join(text for text in texts if isinstance(text, str))
        if content and isinstance(content, str):
            self._pieces.append(content)
            if self._listener:
                self._listener(_whole(self._endpoint.scrub(content)))

    def _malformed(self, data: str) -> Fault:
        quoted = self._endpoint.quote(data) or "(nothing)"
        return Fault(f"sent something that is not a chat completion: {quoted}")

    def _count(self, name: str) -> int:
        count = self._usage.get(name)
        return count if type(count) is int and count > 0 else 0

    def _flaw(self) -> str | None:
        if self._refusal:
            return f"refused to answer: {self._endpoint.quote(self._refusal)}"
        if self._finish_reason == "content_filter":
            return "was stopped by the server's content filter."
        if self._finish_reason == "length":
            return "had its reply truncated at the length limit. Raise its max_tokens, or ask for less."
        if self._finish_reason in ("error", "abort"):
            return f"did not finish its reply (finish_reason: {self._finish_reason})."
        return None


def _whole(text: str) -> str:
    """Joins surrogate pairs that were split between pieces, and replaces halves that stay alone."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
