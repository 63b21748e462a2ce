"""A `Model` whose answers come from a script."""

from __future__ import annotations

import asyncio
import inspect
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json

from lineage.errors import InputError, ModelError
from lineage.model.exchange import CallCounter, ChatReply, ChatRequest, Message
from lineage.model.model import Model


@dataclass(frozen=True)
class ScriptedCall:
    """One request. `prompt` is the text of all its messages but the system's, which is in `system`."""

    prompt: str
    system: str
    messages: list[Message]


class ScriptedModel(Model):
    """Answers with `replies` in order, or with what a function of the prompt's text returns.

    A string is the reply itself, an exception is raised, and any other value is sent as JSON. Checks,
    usage, limits and streaming work as for `Model`, with a token for each word.
    """

    def __init__(self, replies: Iterable[Any] | Callable[[str], Any] = (), name: str = "scripted") -> None:
        # Not Model's constructor: nothing in the environment may reach the fingerprint.
        self._identity = {"name": str(name), "scripted": True}
        self._backend = self._script = _Script(str(name), replies)

    @property
    def calls(self) -> list[ScriptedCall]:
        """The requests so far, oldest first, with `prompt`, `system` and `messages`."""
        return self._script.calls


class _Script:
    def __init__(self, name: str, replies: Iterable[Any] | Callable[[str], Any]) -> None:
        is_list = isinstance(replies, Iterable) and not isinstance(replies, str | bytes | Mapping | BaseModel)
        if not (is_list or callable(replies)):
            raise InputError(
                "ScriptedModel takes a list of replies or a function of the prompt, "
                f"not {type(replies).__name__}. Put a single reply in a list."
            )
        self.calls: list[ScriptedCall] = []
        self._name = name
        self._answer = replies if callable(replies) else None
        self._replies = iter(()) if callable(replies) else iter(replies)
        self._used = 0
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def complete(self, request: ChatRequest) -> ChatReply:
        with CallCounter(self._name, None, request, request.messages) as counter:
            if saved := counter.earlier():
                return saved
            counter.begin()
            answer = self._next(request)
            if inspect.iscoroutine(answer):
                answer.close()
                raise InputError("An async script needs atext() or astructured().")
            return self._deliver(answer, request, counter)

    async def acomplete(self, request: ChatRequest) -> ChatReply:
        with CallCounter(self._name, None, request, request.messages) as counter:
            if saved := counter.earlier():
                return saved
            counter.begin()
            answer = self._next(request)
            # Like a real request, let other tasks run.
            answer = await (answer if inspect.isawaitable(answer) else asyncio.sleep(0, answer))
            return self._deliver(answer, request, counter)

    def _next(self, request: ChatRequest) -> Any:
        system = [message for message in request.messages if message["role"] in ("system", "developer")]
        others = [message for message in request.messages if message not in system]
        call = ScriptedCall(_text(others), _text(system), request.messages)
        with self._lock:
            self.calls.append(call)
            for reply in self._replies:
                self._used += 1
                return reply
        if self._answer is None:
            return ModelError(
                f"ScriptedModel {self._name!r} has run out of replies: its script had {self._used}. "
                f"The prompt was {call.prompt[:200]!r}."
            )
        return self._answer(call.prompt)

    def _deliver(self, answer: Any, request: ChatRequest, counter: CallCounter) -> ChatReply:
        if isinstance(answer, type) and issubclass(answer, BaseException):
            answer = answer()
        if isinstance(answer, BaseException):
            counter.finish(ChatReply(error=f"{type(answer).__name__}: {answer}"))
            raise answer
        try:
            text = answer if isinstance(answer, str) else to_json(answer, by_alias=True).decode()
        except PydanticSerializationError:
            raise InputError(f"ScriptedModel cannot send a {type(answer).__name__} as JSON.") from None
        if counter.streams:
            for piece in re.findall(r"\s*\S+\s*", text):
                counter.token(piece)
        reply = ChatReply(text, len(_text(request.messages).split()), len(text.split()))
        counter.finish(reply)
        return reply


def _text(messages: list[Message]) -> str:
    contents = [message.get("content") or "" for message in messages]
    return "\n\n".join(text if isinstance(text, str) else to_json(text).decode() for text in contents)
