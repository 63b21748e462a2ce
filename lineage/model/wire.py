"""Reading a server's response, streamed or not, without trusting its form."""

from __future__ import annotations

import json
import math
import re
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import TYPE_CHECKING, Any

from lineage.execution.prices import Tokens
from lineage.model.endpoint import Endpoint
from lineage.model.exchange import ChatReply, Vectors
from lineage.model.fragments import ToolCalls

if TYPE_CHECKING:
    import httpx2

_MAX_BYTES = 64 * 2**20
_END_OF_EVENT = b"\n\n"
_BETWEEN_EVENTS = re.compile(r"(?<=})\n(?=[{\[])")

_FOR_THE_NEXT_TURN = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
_FILTERED = re.compile(r"filter|safety|recitation|prohibited|blocklist|guardrail|sensitive|refus", re.I)
_TOO_LONG = re.compile(r"length|max.?(?:output.)?tokens|context", re.I)
# The ways to say that a reply is whole. Any other is an error, since half a text would be stored for good.
_FINISHED = re.compile(
    r"(?:stop|eos|eot|eog|end)(?:ped)?(?:.?(?:sequence|token|word|turn|of.?(?:turn|text|sequence)))?"
    r"|(?:tool|function)s?(?:.?(?:calls?|use))?|completed?|finish(?:ed)?|done|normal|success|null|none",
    re.I,
)
_SECONDS_IN = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(ms|mil(?=lisec)|s|m|h)(?:lisecond|econd|ec|inute|in|our|r)?s?(?![a-z])"
_WAIT = re.compile(
    rf"(?:(?:again|retry|resets?|available) (?:in|after)|wait(?: for)?|retry.?(?:delay|after))\W{{1,4}}"
    rf"(?:about )?((?:{_AMOUNT},? ?(?:and )?)+)"
)
_WAIT_FIELD = re.compile(r'"retry.?after(?:.?seconds)?": "?(\d{1,9}(?:\.\d+)?)')


@dataclass(frozen=True)
class Fault:
    """A request that brought no reply. `refused` means that the server did no paid work on it."""

    reason: str
    refused: bool = False
    status: int | None = None
    retry_after: float | None = None


_TOO_BIG = Fault("sent a response over the limit of 64 MiB.")


def server_reason(body: object) -> str:
    """The message and code of an error body, in any of the usual layouts."""
    if isinstance(body, list) and len(body) == 1:
        body = body[0]
    while isinstance(body, dict) and body.get("error"):
        if isinstance(body["error"], str) and body.get("message"):
            break
        body = body["error"]
    if isinstance(body, dict) and isinstance(body.get("message"), str):
        labels = dict.fromkeys(str(body[key]) for key in ("type", "code", "param") if body.get(key))
        # A router's own message says only that the server behind it failed.
        raw = _field(body, "metadata", "raw")
        behind = f": {server_reason(_parsed(raw) or raw if isinstance(raw, str) else raw)}" if raw else ""
        return f"{body['message']}{behind}" + (f" ({', '.join(labels)})" if labels else "")
    return body if isinstance(body, str) else json.dumps(body, ensure_ascii=False, default=str)


def named_wait(headers: Mapping[str, str], body: object) -> float | None:
    """The seconds that a server asks for, in a header or else anywhere in its error."""
    from email.utils import parsedate_to_datetime

    text = json.dumps(body, default=str).lower()
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
        lambda: max(_seconds(match[1]) for match in _WAIT.finditer(text)),
        lambda: max(map(float, _WAIT_FIELD.findall(text))),
    )
    for read in readings:
        try:
            seconds = read()
        except (KeyError, ValueError, OverflowError):
            continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    return None


def _seconds(duration: str) -> float:
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in re.findall(_AMOUNT, duration))


def tokens_in(usage: object) -> Tokens:
    def count(*path: str) -> int:
        value = _field(usage, *path)
        return value if type(value) is int and value > 0 else 0

    prompt = count("prompt_tokens")
    # Some servers count thinking in the total alone.
    output = max(count("completion_tokens"), count("total_tokens") - prompt if prompt else 0)
    read = count("prompt_tokens_details", "cached_tokens") or count("prompt_cache_hit_tokens")
    written = count("prompt_tokens_details", "cache_write_tokens") or count("cache_creation_input_tokens")
    return Tokens(prompt or max(count("total_tokens") - output, 0), output, read, written)


def read_vectors(chunks: Iterator[bytes], count: int, endpoint: Endpoint) -> tuple[Vectors, Tokens] | Fault:
    """The embeddings of `count` texts, in the order of the texts."""
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > _MAX_BYTES:
            return _TOO_BIG
    text = data.decode("utf-8-sig", "replace")
    body = _parsed(text)
    try:
        by_index = {row.get("index", place): row["embedding"] for place, row in enumerate(body["data"])}
        vectors = [by_index[place] for place in range(count)]
        is_even = len(body["data"]) == count and all(0 < len(row) == len(vectors[0]) for row in vectors)
        if is_even and all(math.isfinite(number) for row in vectors for number in row):
            return [[float(number) for number in row] for row in vectors], tokens_in(body.get("usage"))
    except (LookupError, TypeError, AttributeError, OverflowError):
        pass
    reason = endpoint.quote(server_reason(body or text)) or "(nothing)"
    return Fault(f"sent something that is not an embedding for each of {count} texts: {reason}")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _field(data: Any, *path: str) -> Any:
    for name in path:
        data = data.get(name) if isinstance(data, dict) else None
    return data


def events_in(chunks: Iterator[bytes] | AsyncIterator[bytes]) -> httpx2.EventSource:
    """The server-sent events in a body, whatever its headers call it. A JSON body has none."""
    import httpx2

    headers = {"content-type": "text/event-stream; charset=utf-8-sig"}
    response = httpx2.Response(200, headers=headers, content=chunks, request=httpx2.Request("POST", ""))
    return httpx2.EventSource(response, max_event_size=None)


class ResponseReader:
    """Goes by the bytes, not the headers: servers ignore `stream`, and mislabel what they send."""

    def __init__(self, endpoint: Endpoint, listener: Callable[[str], None] | None, turn: int = 0) -> None:
        """`turn` is the reply's place in its conversation."""
        self._endpoint = endpoint
        self._listener = listener
        self._body = bytearray()
        self._streaming = self._done = self._answered = False
        self._pieces: list[str] = []
        self._tool_calls = ToolCalls(turn)
        self._extras: dict[str, Any] = {}
        self._refusal = ""
        self._finish_reason: object = None
        self._usage: dict[str, Any] = {}
        self._fault: Fault | None = None

    def read(self, chunks: Iterator[bytes]) -> ChatReply | Fault:
        ended = chain(takewhile(self._keep, chunks), [_END_OF_EVENT])
        all(self._read_event(event.data) for event in events_in(ended))
        return self._outcome()

    def _keep(self, chunk: bytes) -> bool:
        self._body += chunk
        if len(self._body) > _MAX_BYTES:
            self._fault = _TOO_BIG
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
        flaw = self._flaw()
        if not (self._answered or flaw):
            return self._malformed(body)
        parts = json.dumps(
            ["".join(self._pieces), self._tool_calls.whole(), self._extras], ensure_ascii=False
        )
        text, tool_calls, extras = json.loads(_whole(self._endpoint.scrub(parts)))
        return ChatReply(text, tokens_in(self._usage), flaw, tool_calls or (), extras if tool_calls else {})

    def _read_event(self, data: str) -> bool:
        """Whether more are wanted. Some servers leave out the blank line between two events."""
        self._streaming = True
        for part in filter(None, _BETWEEN_EVENTS.split(data.strip())):
            self._done = self._done or part == "[DONE]"
            if not (self._done or self._fault):
                self._read_json(part, "delta")
        return not (self._done or self._fault)

    def _read_json(self, data: str, part: str) -> None:
        body = _parsed(data)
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
                self._tool_calls.add(message.get("tool_calls"), are_whole=part == "message")

    def _read_message(self, message: dict[str, Any]) -> None:
        self._answered = True
        self._refusal += str(message.get("refusal") or "")
        for name in filter(message.get, _FOR_THE_NEXT_TURN):
            more, earlier = message[name], self._extras.get(name)
            continues = isinstance(more, str | list) and type(earlier) is type(more)
            self._extras[name] = earlier + more if continues else more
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

    def _flaw(self) -> str | None:
        if self._refusal:
            return f"refused to answer: {self._endpoint.quote(self._refusal)}"
        reason = str(self._finish_reason or "stop").strip()
        if _FINISHED.fullmatch(reason):
            return None
        quoted = f"(finish_reason: {self._endpoint.quote(reason)})"
        if _FILTERED.search(reason):
            return f"was stopped by the server's content filter {quoted}."
        if _TOO_LONG.search(reason):
            return "had its reply truncated at the length limit. Raise its max_tokens, or ask for less."
        return f"did not finish its reply {quoted}."


def _whole(text: str) -> str:
    """Joins surrogate pairs that were split between pieces, and replaces halves that stay alone."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
