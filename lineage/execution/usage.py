"""Model calls, tokens and dollars."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any

Spending = Sequence[Any]
"""As it is stored: calls, input tokens, output tokens, and dollars as text or `None`."""


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: Decimal | None = Decimal(0)
    """In dollars. `None` if the price of some call is not known."""


def usage_of(parts: Iterable[Spending]) -> Usage:
    calls = input_tokens = output_tokens = 0
    cost: Decimal | None = Decimal(0)
    for more_calls, more_input, more_output, dollars in parts:
        calls += more_calls
        input_tokens += more_input
        output_tokens += more_output
        if cost is not None and (more_calls or dollars is not None):
            cost = None if dollars is None else cost + Decimal(dollars)
    return Usage(calls, input_tokens, output_tokens, cost)


def usage_data(usage: Usage) -> dict[str, Any]:
    """For JSON, with the cost as exact text."""
    cost = None if usage.cost is None else f"{usage.cost.normalize():f}"
    return {field.name: getattr(usage, field.name) for field in fields(Usage)} | {"cost": cost}


def summed(parts: Iterable[Spending]) -> list[Any]:
    return list(usage_data(usage_of(parts)).values())
