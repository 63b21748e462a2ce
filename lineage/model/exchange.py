"""What passes between a model and its backend, and how that is counted."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from lineage.execution.calls import Call, Outcome
from lineage.execution.prices import Tariff, Tokens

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


class CallCounter(Call):
    def __init__(self, model: str, identity: Any, request: ChatRequest, prompt: Any, url: str = "") -> None:
        super().__init__("call", model, [identity, vars(request)], prompt, Tariff(model, url))

    def earlier(self) -> ChatReply | None:
        if (outcome := self.saved()) is None:
            return None
        self.token(outcome.reply)
        return ChatReply(outcome.reply)

    def finish(self, reply: ChatReply) -> None:
        self.end(
            Outcome(reply.text, reply.text, Tokens(reply.input_tokens, reply.output_tokens), reply.error)
        )
