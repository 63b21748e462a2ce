"""The only retry loop: what to send, and whether to send it again after a fault."""

from __future__ import annotations

import json
import random
import re
from typing import Any

from lineage.errors import ModelError
from lineage.model.exchange import ChatCall, ChatReply, ChatRequest
from lineage.model.wire import Fault

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 8.0
LONGEST_RETRY_AFTER = 120.0

_FORMAT_WORDS = (
    r"response.format|json.?(?:object|mode)|schema|grammar|guided|structured|regex|pattern"
    r"|failed to parse input"  # llama.cpp, when it could not make a grammar of the schema
)
# What a server may not support, in the order in which it is given up, and how its errors name it.
_OPTIONAL = {
    "stream_options": re.compile(r"stream_options|include_usage", re.IGNORECASE),
    "stream": re.compile(r"\bstream(?:ing)?\b", re.IGNORECASE),
    "json_schema": re.compile(_FORMAT_WORDS, re.IGNORECASE),
    "json_object": re.compile(_FORMAT_WORDS, re.IGNORECASE),
    "max_tokens": re.compile(r"max_completion_tokens"),
}
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]")
_OUT_OF_CREDIT = re.compile(r"insufficient_quota|billing_hard_limit")
_ABOUT_THE_PROMPT = re.compile(r"context.?(?:size|length|window)|too long|content.(?:filter|policy)", re.I)


class Quirks:
    """What one server has proved not to support. Formats are per schema: it may accept another."""

    def __init__(self) -> None:
        self._unsupported: set[tuple[str, str]] = set()

    def known(self, request: ChatRequest) -> set[str]:
        if not self._unsupported:
            return set()
        return {feature for feature in _OPTIONAL if self._key(feature, request) in self._unsupported}

    def learn(self, features: set[str], request: ChatRequest) -> None:
        self._unsupported.update([self._key(feature, request) for feature in features])

    @staticmethod
    def _key(feature: str, request: ChatRequest) -> tuple[str, str]:
        return feature, json.dumps(request.json_schema) if feature.startswith("json_") else ""


class Recovery:
    """Takes one request to a reply. A refused request is sent again as part of the same call."""

    def __init__(
        self,
        subject: str,
        parameters: dict[str, Any],
        request: ChatRequest,
        *,
        stream: bool,
        retries: int,
        quirks: Quirks,
        counter: ChatCall,
    ) -> None:
        self._subject = subject
        self._parameters = parameters
        self._request = request
        self._retries = retries
        self._retried = 0
        self._quirks = quirks
        self._counter = counter
        wanted = {
            "stream_options": stream,
            "stream": stream,
            "json_schema": request.json_schema is not None,
            "json_object": request.json_schema is not None,
            "max_tokens": "max_tokens" in parameters,
        }
        self._wanted = {feature for feature in _OPTIONAL if wanted[feature]}
        self._dropped = quirks.known(request)

    def next_body(self) -> dict[str, Any]:
        """Claims a call of the run's budget if this request needs one."""
        self._counter.begin()
        using = self._wanted - self._dropped
        body = {**self._parameters, "messages": self._request.messages}
        if "max_tokens" in body and "max_tokens" not in using:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if "stream" in using:
            body["stream"] = True
            if "stream_options" in using:
                body["stream_options"] = {"include_usage": True}
        if "json_schema" in using:
            schema = {"name": "answer", "schema": _portable(self._request.json_schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "json_object" in using:
            body["response_format"] = {"type": "json_object"}
        return body

    def finish(self, reply: ChatReply) -> ChatReply:
        reply = self._counter.finish(reply)
        # Only now is it known that doing without them helps.
        if not reply.error:
            self._quirks.learn(self._dropped, self._request)
        return reply

    def pause_after(self, fault: Fault) -> float:
        """Seconds to wait before the next request, or `ModelError` if there is to be none."""
        if feature := self._feature_to_drop(fault):
            self._dropped |= {feature, "stream_options"} if feature == "stream" else {feature}
            return 0.0
        too_long = fault.retry_after is not None and fault.retry_after > LONGEST_RETRY_AFTER
        hopeless = too_long or self._retried == self._retries or not _may_pass(fault)
        if hopeless or not fault.refused:
            self._counter.finish(ChatReply(error=fault.reason))
        if hopeless:
            message = f"{self._subject} {fault.reason}"
            if too_long:
                message += f" It asks for a wait of {fault.retry_after:.0f} s."
            raise ModelError(message + (f" (tried {self._retried + 1} times)" if self._retried else ""))
        self._retried += 1
        if fault.retry_after is not None:
            return fault.retry_after
        # Its own generator, so that a retry does not disturb a user's seeded one.
        jitter = random.SystemRandom().uniform(0.75, 1)
        return min(FIRST_PAUSE * 2.0 ** min(self._retried - 1, 16), LONGEST_PAUSE) * jitter

    def _feature_to_drop(self, fault: Fault) -> str | None:
        if fault.status not in (400, 404, 415, 422, 500, 501) or _ABOUT_THE_PROMPT.search(fault.reason):
            return None
        using = [feature for feature in _OPTIONAL if feature in self._wanted - self._dropped]
        named = [feature for feature in using if _OPTIONAL[feature].search(fault.reason)]
        if named:
            return named[0]
        # Some servers do not say what they object to, so the extras go one by one.
        extras = [feature for feature in using if feature != "max_tokens"]
        blames_a_parameter = any(name in fault.reason for name in self._parameters if name != "model")
        if extras and fault.status in (400, 415, 422, 501) and not blames_a_parameter:
            return extras[0]
        return None


def _portable(schema: Any) -> Any:
    """The schema with digit classes spelt out, since llama.cpp's grammars have no escape for them."""
    if isinstance(schema, list):
        return [_portable(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    portable = {key: _portable(value) for key, value in schema.items()}
    if schema.get("type") == "string" and isinstance(schema.get("pattern"), str):
        portable["pattern"] = _ESCAPE_OR_CLASS.sub(_spell_digits, schema["pattern"])
    return portable


def _spell_digits(match: re.Match[str]) -> str:
    if match[0].startswith("["):
        return re.sub(r"\\.", lambda escape: "0-9" if escape[0] == r"\d" else escape[0], match[0])
    return "[0-9]" if match[0] == r"\d" else match[0]


def _may_pass(fault: Fault) -> bool:
    if _OUT_OF_CREDIT.search(fault.reason) or fault.status == 501:
        return False
    return fault.status is None or fault.status in (408, 409, 429) or fault.status >= 500
