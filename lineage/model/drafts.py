"""One question to a model: its messages, and the drafts sent back until one is accepted."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from lineage.errors import InputError, ModelError
from lineage.model.exchange import ChatReply, ChatRequest, Message, Prompt
from lineage.model.shapes import Shape, describe_problems

_THINKING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(?:</\1>\s*|\Z)", re.DOTALL)


class Drafts:
    """Holds the accepted draft in `value`, once `accept` has returned true."""

    def __init__(
        self,
        model: str,
        prompt: Prompt,
        system: str | None,
        shape: Shape | None,
        check: Callable[[Any], object] | None,
        attempts: int,
    ) -> None:
        if type(attempts) is not int or attempts < 1:
            raise InputError(f"attempts must be a whole number, 1 or more, not {attempts!r}.")
        if check is not None and not callable(check):
            raise InputError(f"check must be a function of the draft, not {type(check).__name__}.")
        self._model = model
        self._shape = shape
        self._check = check
        self._attempts = attempts
        self._rejected = 0
        self._messages = _messages(prompt, system)
        if shape:
            _instruct(self._messages, shape.instruction())
        self._draft = ""
        self.value: Any = None

    def request(self) -> ChatRequest:
        return ChatRequest(list(self._messages), self._shape.json_schema if self._shape else None)

    def accept(self, reply: ChatReply) -> bool:
        """Judge a reply. A bad one joins the next request with the reason, or ends in `ModelError`."""
        verdict = self._judge(reply)
        if inspect.iscoroutine(verdict):
            verdict.close()
            raise InputError("An async check needs atext() or astructured().")
        return self._conclude(verdict)

    async def aaccept(self, reply: ChatReply) -> bool:
        verdict = self._judge(reply)
        if inspect.isawaitable(verdict):
            try:
                verdict = await verdict
            except (ValueError, AssertionError) as error:
                verdict = _complaint(error)
        return self._conclude(verdict)

    def _judge(self, reply: ChatReply) -> object:
        if reply.error:
            raise ModelError(f"Model {self._model!r} {reply.error}")
        self._draft = _THINKING.sub("", reply.text)
        if not self._draft.strip():
            return "The reply is empty."
        try:
            self.value = self._shape.read(self._draft) if self._shape else self._draft
            return self._check(self.value) if self._check else None
        except (ValueError, AssertionError) as error:
            return _complaint(error)

    def _conclude(self, verdict: object) -> bool:
        # By name, so that numpy's False counts too.
        if type(verdict).__name__ in ("bool", "bool_") and not verdict:
            verdict = _complaint(ValueError())
        if not isinstance(verdict, str) or not verdict:
            return True
        self._rejected += 1
        if self._rejected == self._attempts:
            tries = "1 attempt" if self._attempts == 1 else f"{self._attempts} attempts"
            raise ModelError(
                f"Model {self._model!r} gave no acceptable answer in {tries}. {verdict}\n"
                f"Its last draft: {self._draft[:200]!r}{'...' if len(self._draft) > 200 else ''}"
            )
        # Servers refuse an empty assistant message, so after one the same request is made again.
        if self._draft.strip():
            self._messages += [
                {"role": "assistant", "content": self._draft},
                {"role": "user", "content": f"That was rejected: {verdict}\nGive a corrected answer only."},
            ]
        return False


def _complaint(error: Exception) -> str:
    reason = describe_problems(error) if isinstance(error, ValidationError) else str(error)
    return reason or "The draft did not pass the check."


def _messages(prompt: Prompt, system: str | None) -> list[Message]:
    """A private copy of the conversation, as plain data."""
    if system is not None and not isinstance(system, str):
        raise InputError(f"system must be a string, not {type(system).__name__}.")
    if isinstance(prompt, str):
        prompt = [{"role": "user", "content": prompt}]
    if not isinstance(prompt, Sequence) or not prompt:
        raise InputError(f"A prompt is a string or a list of one or more messages, not {prompt!r:.60}.")
    messages: list[Message] = [{"role": "system", "content": system}] if system else []
    for index, given in enumerate(prompt):
        message = given.model_dump(exclude_none=True) if isinstance(given, BaseModel) else given
        if not isinstance(message, Mapping) or not isinstance(message.get("role"), str):
            raise InputError(f"Message {index} of the prompt must be a dict with 'role' and 'content'.")
        messages.append(dict(message))
    try:
        copied: list[Message] = json.loads(json.dumps(messages, ensure_ascii=False, allow_nan=False).encode())
    except (TypeError, ValueError) as error:
        raise InputError(f"The prompt cannot be sent as JSON: {error}.") from None
    return copied


def _instruct(messages: list[Message], instruction: str) -> None:
    """Many chat templates allow a single system message, at the start."""
    first = messages[0]
    if first["role"] in ("system", "developer") and isinstance(first.get("content"), str):
        first["content"] += f"\n\n{instruction}"
    else:
        messages.insert(0, {"role": "system", "content": instruction})
