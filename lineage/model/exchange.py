"""What passes between a model and its backend, and how that is saved and counted."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from lineage.execution.calls import Call, Outcome
from lineage.execution.prices import Tariff, Tokens

Message = dict[str, Any]
Prompt = str | Sequence[Mapping[str, Any]]
Vectors = list[list[float]]


@dataclass(frozen=True)
class ChatRequest:
    messages: list[Message]
    json_schema: dict[str, Any] | None = None
    tools: Sequence[dict[str, Any]] = ()
    """As OpenAI defines them: `{"type": "function", "function": {...}}`."""
    sampling: Mapping[str, Any] = field(default_factory=dict)
    """This call's, over the model's."""


@dataclass(frozen=True)
class ChatReply:
    text: str = ""
    tokens: Tokens = Tokens()  # noqa: RUF009  (a named tuple)
    error: str | None = None
    """Why the reply is unusable, in a way that asking again would not mend."""
    tool_calls: Sequence[dict[str, Any]] = ()
    """In OpenAI's layout, each with an id and its arguments as JSON text. A server's own keys are kept."""
    extras: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the message that the server wants back with its tool calls, such as `reasoning_content`."""
    reject: Callable[[], None] = field(default=lambda: None, compare=False, repr=False)
    """Sees to it that the saved reply is never used again."""


class Backend(Protocol):
    """Answers requests, each through a `ChatCall` or an `EmbeddingCall`."""

    def complete(self, request: ChatRequest) -> ChatReply: ...

    async def acomplete(self, request: ChatRequest) -> ChatReply: ...

    def embed(self, texts: list[str], sampling: Mapping[str, Any]) -> Vectors:
        """One batch."""

    async def aembed(self, texts: list[str], sampling: Mapping[str, Any]) -> Vectors: ...


class ChatCall(Call):
    """`identity` is the model's fingerprint. `scrub` takes credentials out of what the trace shows."""

    def __init__(
        self, tariff: Tariff, identity: Any, request: ChatRequest, scrub: Callable[[str], str] = str
    ) -> None:
        sampling = sorted(request.sampling.items())
        asked = [identity, request.messages, request.json_schema, request.tools, sampling]
        sent = json.loads(scrub(json.dumps(request.messages)))
        super().__init__("call", tariff.model, asked, sent, tariff, known_as=identity.get("identity", ""))

    def earlier(self) -> ChatReply | None:
        """The saved reply, which a listener gets as one token."""
        if (outcome := self.saved()) is None:
            return None
        reply = ChatReply(
            **{"text": outcome.shown} | outcome.reply, tokens=outcome.tokens, reject=self.reject
        )
        if reply.text:
            self.token(reply.text)
        return reply

    def finish(self, reply: ChatReply) -> ChatReply:
        """Saves and counts the reply, and returns it with its `reject`."""
        functions = [call["function"] for call in reply.tool_calls]
        lines = [reply.text, *(f"{function['name']}({function['arguments']})" for function in functions)]
        # A plain reply's text is what is shown, and is not stored twice.
        data = (
            {"text": reply.text, "tool_calls": reply.tool_calls, "extras": reply.extras} if functions else {}
        )
        self.end(Outcome(data, "\n".join(filter(None, lines)), reply.tokens, reply.error))
        return replace(reply, reject=self.reject)


class EmbeddingCall(Call):
    """Like `ChatCall`, for one batch of texts."""

    def __init__(
        self,
        tariff: Tariff,
        identity: Any,
        texts: list[str],
        sampling: Mapping[str, Any],
        scrub: Callable[[str], str] = str,
    ) -> None:
        asked = ["embed", identity, texts, sorted(sampling.items())]
        sent = [scrub(text) for text in texts]
        super().__init__("call", tariff.model, asked, sent, tariff, known_as=identity.get("identity", ""))

    def earlier(self) -> Vectors | None:
        outcome = self.saved()
        return None if outcome is None else [list(vector) for vector in outcome.reply]

    def finish(self, vectors: Vectors, tokens: Tokens) -> Vectors:
        self.end(Outcome(vectors, f"{len(vectors)} x {len(vectors[0]) if vectors else 0} numbers", tokens))
        return [list(vector) for vector in vectors]
