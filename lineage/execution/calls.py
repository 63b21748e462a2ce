"""A model call or a step, as its maker sees it. All of them go through `Call`, which saves and counts them.

    with Call("call", name, request, prompt, tariff) as call:
        if (outcome := call.saved()) is None:
            call.begin()
            call.end(outcome := send(request))

Outside a node, none of that does anything.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, Self

from lineage.base.hashing import tagged_hash
from lineage.errors import InputError
from lineage.execution.prices import Tariff, Tokens
from lineage.execution.threads import off_loop


class Stopped(BaseException):
    """The node has timed out, failed or been cancelled. No `except Exception` may keep its thread going."""


@dataclass(frozen=True)
class Outcome:
    """How one request ended."""

    reply: Any = None
    """JSON data, from which its maker can do without the request. Saved unless there is an `error`."""
    shown: Any = ""
    """The reply's text, or the step's result, for the trace."""
    tokens: Tokens = Tokens()  # noqa: RUF009  (a named tuple)
    error: str | None = None
    is_final: bool = False
    """The error would come again, as a 401 would, so the node is not retried."""
    counts: bool = True
    """False if the server turned the request away, and so it is no call."""


class Asked(NamedTuple):
    """A `Call`, as data."""

    kind: str
    name: str
    key: str
    sent: str
    """The prompt or the arguments, as JSON text."""
    within: str
    """The steps that it is made inside of."""


class Context(Protocol):
    """One running node. Arguments and results are plain data, so it can stand in another process."""

    streams: bool

    def open(self, attempt: int, asked: Asked) -> tuple[int, int] | None:
        """A ticket, and how many equal requests came before. `None` once the node has its result."""

    def saved(self, ticket: int) -> tuple[Outcome, str | None] | None:
        """The saved outcome, and what it had cost."""

    def check(self, ticket: int) -> None: ...

    def begin(self, ticket: int, is_priced: bool) -> None: ...

    def end(self, ticket: int, outcome: Outcome, dollars: str | None) -> None: ...

    def release(self, ticket: int) -> None: ...

    def reject(self, ticket: int) -> None: ...

    def report(self, asked: Asked, outcome: Outcome, dollars: str | None, seconds: float) -> None:
        """A call that has been made already."""

    def emit(self, attempt: int, kind: str, text: str, ticket: int | None = None) -> None: ...

    def fail(self, blame: str) -> tuple[str | None, bool]:
        """End an attempt. Returns the limit that it had met, and whether trying again is pointless."""


class Place(NamedTuple):
    """Where the calling code runs."""

    context: Context
    attempt: int
    within: str = ""


current_place: ContextVar[Place | None] = ContextVar("lineage_place", default=None)


class Call:
    """Make it where the order of calls is decided: the nth equal request gets the nth saved reply.

    Its other methods may be called from any thread. `saved`, `end` and `reject` use the store.
    """

    def __init__(
        self,
        kind: str,
        name: str,
        request: Any,
        sent: Any,
        tariff: Tariff | None = None,
        *,
        label: str = "",
        known_as: str = "",
    ) -> None:
        """`request` is JSON data that decides the reply. `sent` is what the trace shows. No key in them.

        A reply is saved under `known_as`, if there is one, in place of the name.
        """
        self._tariff = tariff
        self._place = place = current_place.get()
        self._ticket: int | None = None
        self._has_begun = False
        if place:
            key = tagged_hash(kind, known_as or name, json.dumps(request))
            asked = Asked(kind, name, key, json.dumps(sent, ensure_ascii=False), place.within)
            if opened := place.context.open(place.attempt, asked):
                self._ticket = opened[0]
                # Not by a step's code, so that the calls inside it outlast an edit to that.
                self._inside = tagged_hash(
                    "within",
                    place.within,
                    name,
                    asked.sent,
                    f"{label}/{opened[1]}" if label else str(opened[1]),
                )
                self._context = place.context

    @property
    def is_in_node(self) -> bool:
        return self._ticket is not None

    @property
    def streams(self) -> bool:
        """Whether someone is waiting for tokens."""
        return self._ticket is not None and self._context.streams

    def token(self, text: str) -> None:
        if self._place and self.streams:
            self._context.emit(self._place.attempt, "token", text, self._ticket)

    def saved(self) -> Outcome | None:
        found = None if self._ticket is None else self._context.saved(self._ticket)
        return found[0] if found else None

    def check(self) -> None:
        """While waiting to send. Raises `Stopped` if there is no point in waiting on."""
        if self._ticket is not None:
            self._context.check(self._ticket)

    def begin(self) -> None:
        """Just before each request goes out. Raises `Stopped` or `LimitReached` if it must not.

        It claims one call of the run's budget, unless an earlier `begin` has not been ended yet.
        """
        if self._ticket is not None:
            self._context.begin(self._ticket, self._tariff is None or self._tariff.is_known)
            self._has_begun = True

    def end(self, outcome: Outcome) -> None:
        """After an error, `begin` may follow again."""
        if self._ticket is not None and self._has_begun:
            self._has_begun = False
            dollars = self._tariff.dollars(outcome.tokens) if self._tariff and outcome.counts else "0"
            self._context.end(self._ticket, outcome, dollars)

    def reject(self) -> None:
        """The reply has led to a `ModelError`, so it is never to be used again."""
        if self._ticket is not None:
            self._context.reject(self._ticket)

    async def asaved(self) -> Outcome | None:
        return await off_loop(self.saved) if self.is_in_node else None

    async def aend(self, outcome: Outcome) -> None:
        if self.is_in_node:
            await off_loop(partial(self.end, outcome))

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Around a step's body. Its calls are numbered apart, since a saved step makes none."""
        place = self._place._replace(within=self._inside) if self._place and self.is_in_node else self._place
        token = current_place.set(place)
        try:
            yield
        finally:
            current_place.reset(token)

    def close(self, error: BaseException | None = None) -> None:
        """If no reply came, the next equal request takes this one's number."""
        if error is not None:
            # By its class alone, as a client's error may hold the key.
            self.end(Outcome(error=f"was interrupted by {type(error).__name__}"))
        if self._ticket is not None:
            self._context.release(self._ticket)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self.close(error)


def record_call(
    model: str = "",
    prompt: Any = "",
    reply: str = "",
    *,
    input_tokens: int | None = 0,
    output_tokens: int | None = 0,
    seconds: float = 0.0,
) -> None:
    """Report a call that the running node made with a client that `wrap` does not take. It is not saved.

    The call is paid for already, so a node's first call past a limit is kept and the run stops after
    the node. A node that keeps calling gets `LimitReached`. Does nothing outside a run.
    """
    for name, count in (("input_tokens", input_tokens), ("output_tokens", output_tokens)):
        if count is not None and (type(count) is not int or count < 0):
            raise InputError(f"record_call: {name} must be a whole number, 0 or more, not {count!r}.")
    if place := current_place.get():
        tokens = Tokens(input_tokens or 0, output_tokens or 0)
        asked = Asked("call", str(model), "", json.dumps(prompt, default=str, ensure_ascii=False), "")
        place.context.report(
            asked, Outcome(None, str(reply), tokens), Tariff(str(model)).dollars(tokens), seconds
        )
