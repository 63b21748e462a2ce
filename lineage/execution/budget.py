"""What one run may still spend, shared by all its nodes."""

from __future__ import annotations

import threading
from decimal import Decimal

from lineage.errors import InputError, LimitReached

Dollars = Decimal | float


def dollars_of(value: object, subject: str) -> Decimal:
    amount = (
        Decimal(str(value)) if isinstance(value, Decimal | int | float) and type(value) is not bool else None
    )
    if amount is None or not amount.is_finite() or amount < 0:
        raise InputError(f"{subject} must be a number of dollars, 0 or more, not {value!r:.60}.")
    return amount


class Budget:
    def __init__(
        self, max_calls: int | None = None, max_tokens: int | None = None, max_cost: Dollars | None = None
    ) -> None:
        for name, limit in (("max_calls", max_calls), ("max_tokens", max_tokens)):
            if limit is not None and (type(limit) is not int or limit < 0):
                raise InputError(f"{name} must be a whole number, 0 or more, not {limit!r}.")
        self.max_calls = max_calls
        self.max_tokens = max_tokens
        self.max_cost = None if max_cost is None else dollars_of(max_cost, "max_cost")
        self.overdrawn: LimitReached | None = None
        """Set once a call that was reported only afterwards has passed a limit."""
        self._calls = self._tokens = 0
        self._dollars = Decimal(0)
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_lock": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    @property
    def is_limited(self) -> bool:
        return (self.max_calls, self.max_tokens, self.max_cost) != (None, None, None)

    def refusal(self) -> LimitReached | None:
        """The error that the next call would meet, if any."""
        if self.max_calls is not None and self._calls >= self.max_calls:
            return LimitReached(f"The limit of {self.max_calls} model calls (max_calls) is reached.")
        if self.max_tokens is not None and self._tokens >= self.max_tokens:
            return LimitReached(f"The limit of {self.max_tokens} tokens (max_tokens) is reached.")
        if self.max_cost is not None and self._dollars >= self.max_cost:
            return LimitReached(f"The limit of ${self.max_cost:f} (max_cost) is reached.")
        return None

    def calls_left(self) -> int:
        return (self.max_calls or 0) - self._calls

    def take_call(self, model: str, *, is_priced: bool) -> None:
        if self.max_cost is not None and not is_priced:
            raise LimitReached(
                f"max_cost cannot be kept, since the price of the model {model!r} is not known. "
                "Give it as price=(input, output), in dollars for a million tokens."
            )
        with self._lock:
            if refusal := self.refusal():
                raise refusal
            self._calls += 1

    def give_back_call(self) -> None:
        with self._lock:
            self._calls -= 1

    def take(self, tokens: int, dollars: str | None) -> None:
        with self._lock:
            self._tokens += tokens
            self._dollars += Decimal(dollars or 0)
