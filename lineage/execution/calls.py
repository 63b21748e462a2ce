"""Counting model calls: usage, limits and traces, for whichever node is running."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from lineage.errors import InputError, LimitReached


@dataclass(frozen=True)
class ModelCall:
    """One request to a model. `prompt` is a string or a list of messages."""

    model: str
    prompt: Any
    reply: str
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    error: str | None = None


class Budget:
    """What one run may still spend, shared by all its nodes."""

    def __init__(self, max_calls: int | None = None, max_tokens: int | None = None) -> None:
        for name, limit in (("max_calls", max_calls), ("max_tokens", max_tokens)):
            if limit is not None and (type(limit) is not int or limit < 0):
                raise InputError(f"{name} must be a whole number, 0 or more, not {limit!r}.")
        self.max_calls = max_calls
        self.max_tokens = max_tokens
        self.overdrawn: LimitReached | None = None
        self._calls = 0
        self._tokens = 0
        self._lock = threading.Lock()

    def refusal(self) -> LimitReached | None:
        """The error that the next call would meet, if any."""
        if self.max_calls is not None and self._calls >= self.max_calls:
            return LimitReached(f"The limit of {self.max_calls} model calls (max_calls) is reached.")
        if self.max_tokens is not None and self._tokens >= self.max_tokens:
            return LimitReached(f"The limit of {self.max_tokens} tokens (max_tokens) is reached.")
        return None

    def calls_left(self) -> int:
        return (self.max_calls or 0) - self._calls

    def take_call(self) -> None:
        with self._lock:
            if refusal := self.refusal():
                raise refusal
            self._calls += 1

    def take_spent(self, calls: Sequence[ModelCall]) -> None:
        """Calls that a worker made against its own copy of this budget."""
        with self._lock:
            self._calls += len(calls)
            self._tokens += sum(call.input_tokens + call.output_tokens for call in calls)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None, "overdrawn": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def take_tokens(self, count: int) -> None:
        with self._lock:
            self._tokens += count


@dataclass
class Meter:
    """The model calls of one node's execution."""

    budget: Budget
    on_token: Callable[[str], None] | None = None
    calls: list[ModelCall] = field(default_factory=list)
    uses_other_client: bool = False


current_meter: ContextVar[Meter | None] = ContextVar("lineage_meter", default=None)


def begin_call() -> None:
    """Claim one call of the run's budget before a request goes out, or raise `LimitReached`."""
    if meter := current_meter.get():
        meter.budget.take_call()


def end_call(call: ModelCall) -> None:
    """Record a request that `begin_call` allowed, answered or not."""
    if meter := current_meter.get():
        meter.calls.append(call)
        meter.budget.take_tokens(call.input_tokens + call.output_tokens)


def token_listener() -> Callable[[str], None] | None:
    """Where the running node's tokens go, when someone is streaming the run."""
    meter = current_meter.get()
    return meter.on_token if meter else None


def record_call(
    model: str = "",
    prompt: Any = "",
    reply: str = "",
    *,
    input_tokens: int | None = 0,
    output_tokens: int | None = 0,
    seconds: float = 0.0,
) -> None:
    """Report a call that the running node made with another client. Does nothing outside a run.

    The call is paid for already, so a node's first call past a limit is kept and the run stops after
    the node. A node that keeps calling gets `LimitReached`.
    """
    for name, count in (("input_tokens", input_tokens), ("output_tokens", output_tokens)):
        if count is not None and (type(count) is not int or count < 0):
            raise InputError(f"record_call: {name} must be a whole number, 0 or more, not {count!r}.")
    meter = current_meter.get()
    if meter is None:
        return
    meter.uses_other_client = True
    refusal = None
    try:
        begin_call()
    except LimitReached as error:
        refusal = meter.budget.overdrawn = error
    # A copy as plain data: the node may go on appending to its list of messages.
    messages = json.loads(json.dumps(prompt, default=str))
    end_call(ModelCall(str(model), messages, str(reply), input_tokens or 0, output_tokens or 0, seconds))
    if refusal and len(meter.calls) > 1:
        raise refusal
