"""The body of a chat request, and doing without what a server does not support."""

from __future__ import annotations

import json
import re
from typing import Any

from lineage.model.exchange import ChatRequest, Message
from lineage.model.wire import Fault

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
    "system": re.compile(
        r"system.?(?:role|message|prompt|instruction)|role\W.{0,60}\bsystem\b|['\"`]system['\"`]"
        r"|developer instruction|roles must alternate|only user and assistant",
        re.IGNORECASE,
    ),
}
_REJECTIONS = (400, 404, 415, 422, 500, 501)
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]")
_NO_TOOLS = re.compile(
    r"(?:support|unknown|unrecognized).{0,40}\b(?:tools|tool.(?:use|call|choice)|function.call)"
    r"|\b(?:tools?|function.call\w*)\b.{0,40}(?:not (?:supported|enabled|allowed)|unsupported|requires)",
    re.IGNORECASE,
)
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


class ChatBody:
    """What to send for one request, less what the server turns out to reject."""

    def __init__(
        self, parameters: dict[str, Any], request: ChatRequest, quirks: Quirks, *, stream: bool
    ) -> None:
        self._parameters = parameters = {**parameters, **request.sampling}
        self._request = request
        self._quirks = quirks
        wanted = {
            "stream_options": stream,
            "stream": stream,
            "json_schema": request.json_schema is not None,
            "json_object": request.json_schema is not None,
            "max_tokens": "max_tokens" in parameters,
            "system": any(map(_is_system, request.messages)),
        }
        self._wanted = {feature for feature in _OPTIONAL if wanted[feature]}
        self._dropped = quirks.known(request)

    def data(self) -> dict[str, Any]:
        using = self._wanted - self._dropped
        body = {**self._parameters, "messages": self._request.messages}
        if "system" in self._wanted - using:
            body["messages"] = _without_system(self._request.messages)
        if self._request.tools:
            body["tools"] = _portable(list(self._request.tools))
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

    def has_worked(self) -> None:
        """Only now is it known that doing without them helps."""
        self._quirks.learn(self._dropped, self._request)

    def adapt(self, fault: Fault) -> bool:
        """Whether there was something to give up, so that the request is worth sending again."""
        if feature := self._feature_to_drop(fault):
            self._dropped |= {feature, "stream_options"} if feature == "stream" else {feature}
        return feature is not None

    def refuses_tools(self, fault: Fault) -> bool:
        return bool(self._request.tools and fault.status in _REJECTIONS and _NO_TOOLS.search(fault.reason))

    def _feature_to_drop(self, fault: Fault) -> str | None:
        if fault.status not in _REJECTIONS or _ABOUT_THE_PROMPT.search(fault.reason):
            return None
        using = [feature for feature in _OPTIONAL if feature in self._wanted - self._dropped]
        named = [feature for feature in using if _OPTIONAL[feature].search(fault.reason)]
        if named:
            return named[0]
        if self.refuses_tools(fault):
            return None
        # Some servers do not say what they object to, so the extras go one by one.
        extras = [feature for feature in using if feature not in ("max_tokens", "system")]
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


def _is_system(message: Message) -> bool:
    return message.get("role") in ("system", "developer")


def _without_system(messages: list[Message]) -> list[Message]:
    """The instructions go at the head of the user's first message."""
    contents = [message.get("content") or "" for message in messages if _is_system(message)]
    others = [message for message in messages if not _is_system(message)]
    first = others.pop(0) if others and others[0].get("role") == "user" else {"role": "user"}
    contents = list(filter(None, [*contents, first.get("content")]))
    if all(isinstance(content, str) for content in contents):
        return [{**first, "content": "\n\n".join(contents)}, *others]
    lists = [[{"type": "text", "text": part}] if isinstance(part, str) else part for part in contents]
    return [{**first, "content": [part for parts in lists for part in parts]}, *others]
