"""A `Model` whose answers come from a script."""

from __future__ import annotations

import asyncio
import hashlib
import inspect
import math
import re
import threading
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json

from lineage.errors import InputError, ModelError
from lineage.execution.prices import Price, Tariff, Tokens, checked_price
from lineage.execution.threads import off_loop
from lineage.model.exchange import ChatCall, ChatReply, ChatRequest, EmbeddingCall, Message, Vectors
from lineage.model.model import Model

Embeddings = Callable[[str], Sequence[float]] | Mapping[str, Sequence[float]]
_NAME = "scripted"
_DIMENSIONS = 256
_turns: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakValueDictionary()
_on_their_way: set[asyncio.Task[ChatReply]] = set()


@dataclass(frozen=True)
class ScriptedCall:
    """One request. `prompt` is the text of all its messages but the system's, which is in `system`."""

    prompt: str
    system: str
    messages: list[Message]
    tools: Sequence[dict[str, Any]] = ()
    sampling: Mapping[str, Any] = field(default_factory=dict)


class ToolCall:
    """A scripted reply that calls a tool. A list of them is one reply with several calls."""

    def __init__(self, name: str, /, **arguments: Any) -> None:
        if not isinstance(name, str):
            raise InputError(f"ToolCall takes the tool's name as a string, not {name!r:.60}.")
        self.name, self.arguments = name, arguments

    def __repr__(self) -> str:
        arguments = [f"{name}={value!r}" for name, value in self.arguments.items()]
        return f"ToolCall({', '.join([repr(self.name), *arguments])})"


class ScriptedModel(Model):
    """Answers with `replies` in order, or with what a function of the prompt's text returns.

    A string is the reply itself, an exception is raised, a `ToolCall` calls a tool, and any other value
    is sent as JSON. `embeddings` gives a text's vector; by default it is made from the words. Checks,
    usage, limits and streaming work as for `Model`, with a token for each word.
    """

    def __init__(
        self,
        replies: Iterable[Any] | Callable[[str], Any] = (),
        name: str = _NAME,
        *,
        embeddings: Embeddings | None = None,
        price: Price | None = None,
    ) -> None:
        # Not Model's constructor: nothing in the environment may reach the fingerprint.
        self._name = str(name)
        self._identity = {"name": self._name, "scripted": True}
        kind = _Unpriced if name == _NAME and price is None else Tariff
        tariff = kind(self._name, price=checked_price(price))
        self._backend = self._script = _Script(tariff, self._identity, replies, embeddings)

    @property
    def calls(self) -> list[ScriptedCall]:
        """The requests so far, oldest first, with `prompt`, `system`, `messages`, `tools` and `sampling`."""
        return self._script.calls


class _Unpriced(Tariff):
    """Spares a test the time it takes to load the price tables."""

    @property
    def is_known(self) -> bool:
        return False

    def dollars(self, tokens: Tokens) -> None:
        return None


class _Script:
    def __init__(
        self,
        tariff: Tariff,
        identity: dict[str, Any],
        replies: Iterable[Any] | Callable[[str], Any],
        embeddings: Embeddings | None,
    ) -> None:
        is_list = isinstance(replies, Iterable) and not isinstance(replies, str | bytes | Mapping | BaseModel)
        if not (is_list or callable(replies)):
            raise InputError(
                "ScriptedModel takes a list of replies or a function of the prompt, "
                f"not {type(replies).__name__}. Put a single reply in a list."
            )
        if not (embeddings is None or callable(embeddings) or isinstance(embeddings, Mapping)):
            raise InputError(
                "ScriptedModel: embeddings must be a function of a text, or a dict from texts to vectors, "
                f"not {type(embeddings).__name__}."
            )
        self.calls: list[ScriptedCall] = []
        self._tariff, self._identity, self._embeddings = tariff, identity, embeddings
        self._answer = replies if callable(replies) else None
        self._replies = iter(()) if callable(replies) else iter(replies)
        self._used = 0
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def complete(self, request: ChatRequest) -> ChatReply:
        with ChatCall(self._tariff, self._identity, request) as call:
            if saved := call.earlier():
                return saved
            call.begin()
            answer = self._next(request)
            if inspect.iscoroutine(answer):
                answer.close()
                raise InputError("An async script needs atext() or astructured().")
            return self._deliver(answer, request, call)

    async def acomplete(self, request: ChatRequest) -> ChatReply:
        with ExitStack() as stack:
            call = stack.enter_context(ChatCall(self._tariff, self._identity, request))
            # In turn, or tasks would take their replies in the order in which their look-ups end.
            async with _turns.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
                if call.is_in_node and (saved := await off_loop(call.earlier)):
                    return saved
                call.begin()
                answer = self._next(request)
            # Like a real request, let other tasks run.
            coming = answer if inspect.isawaitable(answer) else asyncio.sleep(0, answer)
            if not call.is_in_node:
                return self._deliver(await coming, request, call)
            task = asyncio.create_task(self._arrive(coming, request, call, stack.pop_all()))
        _on_their_way.add(task)
        task.add_done_callback(_forget)
        return await asyncio.shield(task)

    async def _arrive(
        self, coming: Awaitable[Any], request: ChatRequest, call: ChatCall, closing: ExitStack
    ) -> ChatReply:
        """A task of its own, so that the reply is saved even if its node is cancelled meanwhile."""
        with closing:
            answer = await coming
            closing = closing.pop_all()

        def deliver() -> ChatReply:
            with closing:
                return self._deliver(answer, request, call)

        return await off_loop(deliver)

    def embed(self, texts: list[str], sampling: Mapping[str, Any]) -> Vectors:
        with EmbeddingCall(self._tariff, self._identity, texts, sampling) as call:
            return self._embed(texts, sampling, call)

    async def aembed(self, texts: list[str], sampling: Mapping[str, Any]) -> Vectors:
        call = EmbeddingCall(self._tariff, self._identity, texts, sampling)

        def embed() -> Vectors:
            with call:
                return self._embed(texts, sampling, call)

        return await off_loop(embed)

    def _embed(self, texts: list[str], sampling: Mapping[str, Any], call: EmbeddingCall) -> Vectors:
        if saved := call.earlier():
            return saved
        call.begin()
        prompt = "\n\n".join(texts)
        self.calls.append(ScriptedCall(prompt, "", [], sampling=sampling))
        vectors = [self._vector(text, sampling.get("dimensions", _DIMENSIONS)) for text in texts]
        return call.finish(vectors, Tokens(len(prompt.split())))

    def _vector(self, text: str, dimensions: int) -> list[float]:
        if self._embeddings is None:
            return _word_vector(text, dimensions)
        if callable(self._embeddings):
            return [float(number) for number in self._embeddings(text)]
        if text not in self._embeddings:
            raise ModelError(f"ScriptedModel {self._tariff.model!r} has no embedding for {text[:200]!r}.")
        return [float(number) for number in self._embeddings[text]]

    def _next(self, request: ChatRequest) -> Any:
        system = [message for message in request.messages if message["role"] in ("system", "developer")]
        others = [message for message in request.messages if message not in system]
        call = ScriptedCall(_text(others), _text(system), request.messages, request.tools, request.sampling)
        with self._lock:
            self.calls.append(call)
            for reply in self._replies:
                self._used += 1
                return reply
        if self._answer is None:
            return ModelError(
                f"ScriptedModel {self._tariff.model!r} has run out of replies: its script had {self._used}. "
                f"The prompt was {call.prompt[:200]!r}."
            )
        return self._answer(call.prompt)

    def _deliver(self, answer: Any, request: ChatRequest, call: ChatCall) -> ChatReply:
        if isinstance(answer, type) and issubclass(answer, BaseException):
            answer = answer()
        if isinstance(answer, BaseException):
            call.finish(ChatReply(error=f"{type(answer).__name__}: {answer}"))
            raise answer
        tool_calls = _tool_calls(answer, len(request.messages))
        text = "" if tool_calls else answer if isinstance(answer, str) else _json(answer)
        if call.streams:
            for piece in re.findall(r"\s*\S+\s*", text):
                call.token(piece)
        said = " ".join([text, *(word for used in tool_calls for word in used["function"].values())])
        tokens = Tokens(len(_text(request.messages).split()), len(said.split()))
        return call.finish(ChatReply(text, tokens, tool_calls=tool_calls))


def _forget(task: asyncio.Task[ChatReply]) -> None:
    _on_their_way.discard(task)
    if not task.cancelled():
        task.exception()  # or asyncio would log the error that a cancelled node never read


def _tool_calls(answer: Any, turn: int) -> list[dict[str, Any]]:
    calls = answer if isinstance(answer, list | tuple) else [answer]
    if not all(isinstance(call, ToolCall) for call in calls):
        return []
    return [
        {
            "id": f"call_{turn}_{index}",
            "type": "function",
            "function": {"name": call.name, "arguments": _json(call.arguments)},
        }
        for index, call in enumerate(calls)
    ]


def _json(value: Any) -> str:
    try:
        return to_json(value, by_alias=True).decode()
    except PydanticSerializationError:
        raise InputError(f"ScriptedModel cannot send a {type(value).__name__} as JSON.") from None


def _word_vector(text: str, dimensions: int) -> list[float]:
    """Of length one, and the nearer to another's the more words they share."""
    counts = [0] * dimensions
    for word in re.findall(r"\w+", text.casefold()) or [text]:
        counts[int.from_bytes(hashlib.sha256(word.encode()).digest()) % dimensions] += 1
    length = math.hypot(*counts)
    return [count / length for count in counts]


def _text(messages: list[Message]) -> str:
    contents = [message["content"] for message in messages if message.get("content") is not None]
    return "\n\n".join(text if isinstance(text, str) else to_json(text).decode() for text in contents)
