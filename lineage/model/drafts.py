"""One question to a model: its messages, and the drafts sent back until one is accepted."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from lineage.errors import InputError
from lineage.model.exchange import Message, Prompt
from lineage.model.shapes import Shape, describe_problems
from lineage.model.thinking import without_thinking

_TOOLS_FIRST = "Call the tools that you need first. What follows is about your final answer.\n"


class Drafts:
    """Holds the accepted draft in `value`, once `judge` has had no complaint."""

    def __init__(
        self,
        prompt: Prompt,
        system: str | None,
        shape: Shape | None,
        check: Callable[[Any], object] | None,
        attempts: int,
        *,
        has_tools: bool,
    ) -> None:
        if type(attempts) is not int or attempts < 1:
            raise InputError(f"attempts must be a whole number, 1 or more, not {attempts!r}.")
        if check is not None and not callable(check):
            raise InputError(f"check must be a function of the draft, not {type(check).__name__}.")
        self._shape = shape
        self._check = check
        self._draft = ""
        self.attempts = attempts
        self.json_schema = shape.json_schema if shape else None
        self.messages = _messages(prompt, system)
        if shape:
            _instruct(self.messages, (_TOOLS_FIRST if has_tools else "") + shape.instruction())
        self.value: Any = None

    def judge(self, reply: str) -> str:
        """What is wrong with a reply. Empty if it is accepted."""
        return self._read(reply) or complaint_about(self.value, self._check)

    async def ajudge(self, reply: str) -> str:
        return self._read(reply) or await acomplaint_about(self.value, self._check)

    def send_back(self, complaint: str) -> None:
        # Servers refuse an empty assistant message, so after one the same messages are sent again.
        if self._draft.strip():
            self.messages += [
                {"role": "assistant", "content": self._draft},
                {"role": "user", "content": f"That was rejected: {complaint}\nGive a corrected answer only."},
            ]

    def excerpt(self) -> str:
        return f"{self._draft[:200]!r}{'...' if len(self._draft) > 200 else ''}"

    def _read(self, reply: str) -> str:
        self._draft = without_thinking(reply)
        if not self._draft.strip():
            return "The reply is empty."
        try:
            self.value = self._shape.read(self._draft) if self._shape else self._draft
        except (ValueError, AssertionError) as error:
            return _complaint(error)
        return ""


def complaint_about(value: Any, check: Callable[[Any], object] | None) -> str:
    verdict = _verdict(value, check)
    if inspect.iscoroutine(verdict):
        verdict.close()
        raise InputError("An async check needs atext() or astructured(), or arevise().")
    return _in_words(verdict)


async def acomplaint_about(value: Any, check: Callable[[Any], object] | None) -> str:
    verdict = _verdict(value, check)
    if inspect.isawaitable(verdict):
        try:
            verdict = await verdict
        except (ValueError, AssertionError) as error:
            verdict = _complaint(error)
    return _in_words(verdict)


def _verdict(value: Any, check: Callable[[Any], object] | None) -> object:
    try:
        return check(value) if check else None
    except (ValueError, AssertionError) as error:
        return _complaint(error)


def _in_words(verdict: object) -> str:
    # By name, so that numpy's False counts too.
    if type(verdict).__name__ in ("bool", "bool_") and not verdict:
        return _complaint(ValueError())
    return verdict if isinstance(verdict, str) else ""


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
    elif first["role"] in ("system", "developer") and isinstance(first.get("content"), list):
        first["content"].append({"type": "text", "text": instruction})
    else:
        messages.insert(0, {"role": "system", "content": instruction})
