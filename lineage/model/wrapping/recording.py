"""One model call of a wrapped client, as a `Call`. `http` is the client's package: httpx2 or httpx."""

from __future__ import annotations

import functools
import json
import re
import sys
from datetime import timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from lineage.errors import LimitReached
from lineage.execution.calls import Call, Outcome
from lineage.execution.prices import Tariff
from lineage.model.endpoint import HIDDEN, Endpoint
from lineage.model.wire import server_reason
from lineage.model.wrapping.dialects import Question, Reply

_SECRET_HEADER = re.compile(r"(\b|_|api)key|token|secret|passw|auth|credential|cookie")
_DECIDING_HEADER = re.compile(r"(anthropic|api)-version|beta|model|deployment|provider")
_ABOUT_ENCODING = ("content-encoding", "content-length", "transfer-encoding")
_WORD = re.compile(r"[\w*•…+/=%.~-]{4,}")
_TIMED_OUT = (408, 504, 524)  # the model may have been at work


class Credentials:
    """Those in a request's address and headers."""

    def __init__(self, request: Any) -> None:
        values = [value for name, value in request.headers.items() if _SECRET_HEADER.search(name)]
        keys = {word for value in values for word in re.findall(r"[!-~]+", value)[-1:]}
        self._endpoints = [Endpoint(str(request.url), key) for key in sorted({"", *keys}, key=len)[::-1]]
        self.address = self.scrub(self._endpoints[0].url)

    def scrub(self, text: str) -> str:
        for endpoint in self._endpoints:
            text = endpoint.scrub(text)
        return text

    def quote(self, text: str) -> str:
        text = self.scrub(text)
        for endpoint in self._endpoints:
            text = endpoint.quote(text)
        return text

    def scrub_error(self, text: str) -> str:
        """Also without parts of keys, but in its own layout, which the client will parse."""
        return _WORD.sub(lambda word: HIDDEN if HIDDEN in self.quote(word[0]) else word[0], self.scrub(text))


class Recording:
    def __init__(
        self, http: Any, request: Any, question: Question, price: tuple[Decimal, Decimal] | None
    ) -> None:
        self._http, self._request = http, request
        self._credentials = credentials = Credentials(request)
        headers = sorted(
            (name, value)
            for name, value in request.headers.items()
            if _DECIDING_HEADER.search(name) and not _SECRET_HEADER.search(name)
        )
        self.call = Call(
            "call",
            credentials.scrub(question.model),
            [credentials.address, headers, question.body],
            json.loads(credentials.scrub(json.dumps(question.prompt))),
            Tariff(question.model, credentials.address, price),
        )
        self.reply = Reply()
        self._status, self._content_type = 200, ""
        self._lines: list[bytes] = []
        self._rest = bytearray()
        self._has_ended = False

    def replay(self, saved: Outcome) -> Any:
        if self.call.streams:
            self.feed(saved.reply["body"].encode())
            self.flush()
        self.call.close()
        headers = {"content-type": saved.reply["type"]}
        return self._response(200, headers, stream=self._http.ByteStream(saved.reply["body"].encode()))

    def begin(self) -> None:
        try:
            self.call.begin()
        except LimitReached as limit:
            if anthropic := sys.modules.get("anthropic"):
                raise _limit_among(anthropic.AnthropicError)(*limit.args) from None
            raise

    def relay(self, response: Any, stream: Any) -> Any:
        """The response that the client gets, whose body comes from `stream`."""
        self._credentials = Credentials(response.request)  # `auth=` has added its own by now
        self._status, self._content_type = response.status_code, response.headers.get("content-type", "")
        headers = [pair for pair in response.headers.raw if pair[0].decode().lower() not in _ABOUT_ENCODING]
        return self._response(
            self._status, headers, stream=stream, extensions=response.extensions, history=response.history
        )

    def feed(self, chunk: bytes) -> bytes:
        """What may be passed on: whole lines, so that no key slips through in halves."""
        cut = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if not cut:
            self._rest += chunk
            return b""
        whole, self._rest = bytes(self._rest) + chunk[:cut], bytearray(chunk[cut:])
        return b"".join(map(self._take, whole.splitlines(keepends=True)))

    def flush(self) -> bytes:
        """At the body's end."""
        rest = self._take(bytes(self._rest))
        if not self.reply.is_stream:
            self.reply.read_document(b"".join(self._lines))
            self._show(0)
        return self._cleaned(rest) if self.reply.error else rest

    def end(self, error: BaseException | None = None) -> None:
        """Saves the reply if it is whole. Only the first `end` counts."""
        if self._has_ended:
            return
        self._has_ended = True
        cause = error
        for _ in range(10):  # such as "Illegal header value", which quotes it
            if cause is not None:
                scrub = Credentials(self._request).scrub
                cause.args = tuple(scrub(arg) if isinstance(arg, str) else arg for arg in cause.args)
                cause = cause.__cause__ or cause.__context__
        with self.call:
            self.call.end(self._outcome(error))

    def _take(self, line: bytes) -> bytes:
        line = self._credentials.scrub(line.decode(errors="replace")).encode()
        seen = len(self.reply.pieces)
        self.reply.read_line(line)
        self._show(seen)
        if self.reply.error or self._status >= 300:
            line = self._cleaned(line)
        self._lines.append(line)
        return line

    def _cleaned(self, line: bytes) -> bytes:
        return self._credentials.scrub_error(line.decode()).encode()

    def _show(self, start: int) -> None:
        if self._status < 300 and (text := "".join(self.reply.pieces[start:])):
            self.call.token(_storable(text))

    def _outcome(self, error: BaseException | None) -> Outcome:
        reply, status, body = self.reply, self._status, b"".join(self._lines).decode()
        quote, said = self._credentials.quote, _storable("".join(reply.pieces))
        text = self._credentials.scrub(said)
        if status >= 300:
            problem = f"answered {status}: {quote(server_reason(reply.error or body))}"
            return Outcome(error=problem, is_final=status in (401, 403), counts=status in _TIMED_OUT)
        if isinstance(error, self._http.ConnectError | self._http.ConnectTimeout | self._http.PoolTimeout):
            return Outcome(error=f"could not be reached ({type(error).__name__}).", counts=False)
        if reply.error:
            problem = f"failed: {quote(server_reason(reply.error))}"
        elif error is not None:
            problem = f"was interrupted by {type(error).__name__}."
        elif not reply.has_finished:
            problem = "did not send a whole reply, or was not read to its end."
        elif text != said:
            problem = "spelt out a key over several events, so its reply is not saved."
        else:
            # The blank line after the last event may not have come yet.
            ending = "\n" if reply.is_over and re.search(r"(?m)^data:.*\n\Z", body) else ""
            tools = ", ".join(map(str, reply.tool_calls))
            saved = {"type": self._content_type, "body": body + ending}
            return Outcome(saved, text or (tools and f"(calls {tools})"), reply.tokens)
        return Outcome(None, text, reply.tokens, problem)

    def _response(self, status: int, headers: Any, **more: Any) -> Any:
        # `raise_for_status` quotes the address, and a node's error is stored.
        request, query = self._request, urlsplit(self._credentials.address).query.encode()
        if request.url.userinfo or request.url.query != query:
            url = request.url.copy_with(username="", password="", query=query or None)
            request = self._http.Request(
                "POST", url, headers=request.headers, content=request.content, extensions=request.extensions
            )
        response = self._http.Response(status, headers=headers, request=request, **more)
        response.elapsed = timedelta()
        return response


def _storable(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@functools.cache
def _limit_among(sdk_error: type) -> type[LimitReached]:
    """anthropic takes any error but its own for a broken connection, and tries again after a pause."""
    members = {"__module__": LimitReached.__module__, "__reduce__": lambda self: (LimitReached, self.args)}
    return type("LimitReached", (LimitReached, sdk_error), members)
