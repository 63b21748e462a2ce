"""What passes between a model and its backend, and how that is counted."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from lineage.execution.calls import ModelCall, begin_call, end_call

Message = dict[str, Any]
Prompt = str | Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class ChatRequest:
    messages: list[Message]
    json_schema: dict[str, Any] | None = None


@dataclass(frozen=True)
class ChatReply:
    """`error` says why the text is unusable, in a way that asking again would not mend."""

    text: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    error: str | None = None


class Backend(Protocol):
    """Answers requests, metering them with a `CallCounter` and passing tokens to the run's listener."""

    def complete(self, request: ChatRequest) -> ChatReply: ...

    async def acomplete(self, request: ChatRequest) -> ChatReply: ...


class CallCounter:
    """Pairs each claim on the run's budget with exactly one record, so `max_calls` and `usage` agree."""

    def __init__(self, model: str, prompt: list[Message]) -> None:
        self._model = model
        self._prompt = prompt
        self._started: float | None = None

    def begin(self) -> None:
        """Claim a call, unless the last claim is still unspent."""
        if self._started is None:
            begin_call()
            self._started = time.monotonic()

    def end(self, reply: ChatReply) -> None:
        if self._started is None:
            return
        seconds, self._started = time.monotonic() - self._started, None
        tokens = reply.input_tokens, reply.output_tokens
        end_call(ModelCall(self._model, self._prompt, reply.text, *tokens, seconds, reply.error))

    def __enter__(self) -> CallCounter:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            self.end(ChatReply(error=f"was interrupted by {kind.__name__}"))
