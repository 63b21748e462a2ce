"""What model calls and their replies look like, in the APIs of OpenAI, Anthropic, Gemini and Ollama."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from lineage.execution.prices import Tokens

CALL_PATH = re.compile(
    r"(/(completions|responses|embeddings|messages|api/(chat|generate|embed))"
    r"|(?<!count-tokens):((stream)?(generateContent|rawPredict)|embedContent|batchEmbedContents))/?$",
    re.IGNORECASE,
)
_MODEL_IN_PATH = re.compile(r"/(?:models|deployments)/([^/:]+)")
_PROMPTS = ("messages", "input", "prompt", "contents", "content", "requests")
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")


class Question(NamedTuple):
    model: str
    body: dict[str, Any]
    prompt: Any


def question_in(path: str, content: bytes) -> Question | None:
    """`None` for what is no model call, such as a job that runs in the background."""
    body = _parsed(content)
    if not isinstance(body, dict) or body.get("background"):
        return None
    in_path = _MODEL_IN_PATH.search(path)
    model = body.get("model") or (in_path and in_path[1])
    prompt = next((body[name] for name in _PROMPTS if name in body), None)
    if not isinstance(model, str) or prompt is None:
        return None
    if system := body.get("system") or body.get("instructions") or body.get("systemInstruction"):
        turns = prompt if isinstance(prompt, list) else [{"role": "user", "content": prompt}]
        prompt = [{"role": "system", "content": system}, *turns]
    return Question(model, body, prompt)


class Reply:
    """Reads a body line by line: server-sent events, lines of JSON, or in the end one JSON document."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.tool_calls: list[Any] = []
        self.error: object = None
        self.has_finished = False
        """The model has said all. Its usage may still follow."""
        self.is_over = False
        self.is_stream = False
        self._usage: dict[str, Any] = {}
        self._data = b""

    def read_line(self, line: bytes) -> None:
        line = line.removeprefix(b"\xef\xbb\xbf").strip()
        if line.startswith(b"data:"):
            self.is_stream = True
            self._data += line[5:].strip()
            if self._data == b"[DONE]":
                self.has_finished = self.is_over = True
            elif (event := _parsed(self._data)) is not None:
                self._data = b""
                self._read(event)
        elif line.startswith(b"error:"):  # older llama.cpp
            self.error, self.is_over = line[6:].decode(errors="replace"), True
        elif line.startswith(b"{") and (self.is_stream or b'"done"' in line):
            if isinstance(event := _parsed(line), dict) and (self.is_stream or "done" in event):
                self.is_stream = True
                self._read(event)
        elif not line:
            self._data = b""

    def read_document(self, body: bytes) -> None:
        document = _parsed(body)
        for part in document if isinstance(document, list) else [document]:
            self._read(part)
        self.has_finished |= isinstance(document, dict)

    @property
    def tokens(self) -> Tokens:
        def count(*names: str) -> int:
            found = (_at(self._usage, *name.split(".")) for name in names)
            return sum(number for number in found if type(number) is int and number > 0)

        # Only Anthropic leaves the cached tokens out of the input's.
        read, written = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
        sent = count("prompt_tokens") or count("input_tokens") + read + written
        sent = sent or count("promptTokenCount", "toolUsePromptTokenCount", "prompt_eval_count")
        got = count("completion_tokens") or count(
            "output_tokens", "candidatesTokenCount", "thoughtsTokenCount", "eval_count"
        )
        read = read or count(
            "prompt_tokens_details.cached_tokens",
            "input_tokens_details.cached_tokens",
            "cachedContentTokenCount",
        )
        # Some servers count thinking in the total alone.
        return Tokens(sent, max(got, count("total_tokens", "totalTokenCount") - sent), read, written)

    def _read(self, event: Any) -> None:
        if not isinstance(event, dict):
            return
        kind = event.get("type")
        for holder in (event, event.get("message"), event.get("response")):
            usage = _at(holder, "usage") or _at(holder, "usageMetadata")
            if isinstance(usage, dict):
                self._usage.update({name: value for name, value in usage.items() if value is not None})
        self._usage.update(
            {name: event[name] for name in ("prompt_eval_count", "eval_count") if name in event}
        )
        choice, candidate = _at(event, "choices", 0), _at(event, "candidates", 0)
        reason = _at(choice, "finish_reason") or _at(candidate, "finishReason")
        self.error = self.error or event.get("error") or _at(event, "response", "error")
        if kind in ("error", "response.failed") or reason in ("error", "abort"):
            self.error = self.error or event
        is_last = kind in _LAST_EVENTS or event.get("done") is True
        self.has_finished |= bool(is_last or reason or _at(event, "promptFeedback", "blockReason"))
        self.is_over |= bool(is_last or self.error)
        if kind == "response.output_text.delta":
            self._read_part(event.get("delta"))
        elif kind == "response.output_item.done" and _at(event, "item", "type") == "function_call":
            self._read_part(event["item"])
        elif kind is None or kind == "message":
            said = _at(choice, "delta") or _at(choice, "message") or choice or _at(candidate, "content")
            self._read_part(
                said or [event.get(name) for name in ("message", "content", "output", "response")]
            )
        elif kind in ("content_block_start", "content_block_delta"):
            self._read_part(event.get("content_block") or event.get("delta"))

    def _read_part(self, part: Any) -> None:
        if isinstance(part, str):
            self.pieces.append(part)
        elif isinstance(part, list):
            for each in part:
                self._read_part(each)
        elif isinstance(part, dict) and not part.get("thought") and part.get("type") != "reasoning":
            is_tool = part.get("type") in ("tool_use", "function_call")
            if name := _at(part if is_tool else part.get("function") or part.get("functionCall"), "name"):
                self.tool_calls.append(name)
            self._read_part([part.get(name) for name in ("text", "content", "parts", "tool_calls")])


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
