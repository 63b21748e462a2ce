"""What a model call costs, by the user's own price or by the offline tables of genai-prices."""

from __future__ import annotations

import functools
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from lineage.errors import InputError
from lineage.execution.budget import Dollars, dollars_of

Price = tuple[Dollars, Dollars]


class Tokens(NamedTuple):
    input: int = 0
    """With those read from, and written to, the server's prompt cache."""
    output: int = 0
    """With those spent on thinking."""
    cache_read: int = 0
    cache_write: int = 0


def checked_price(price: object) -> tuple[Decimal, Decimal] | None:
    if price is None:
        return None
    if not isinstance(price, tuple | list) or len(price) != 2:
        raise InputError(f"price= takes (input, output), in dollars for a million tokens, not {price!r:.60}.")
    return dollars_of(price[0], "The input price"), dollars_of(price[1], "The output price")


@dataclass(frozen=True)
class Tariff:
    model: str
    url: str = ""
    price: tuple[Decimal, Decimal] | None = None

    @property
    def is_known(self) -> bool:
        return self.price is not None or _listed(self.model, self.url) is not None

    def dollars(self, tokens: Tokens) -> str | None:
        """As text, which is how amounts are stored. `None` if the price is not known."""
        if self.price:
            return str((self.price[0] * tokens.input + self.price[1] * tokens.output) / 1_000_000)
        listed = _listed(self.model, self.url)
        return listed and str(listed.model.calc_price(_usage(tokens), listed.provider).total_price)


@functools.lru_cache(maxsize=1024)
def _listed(model: str, url: str) -> Any:
    """The model and provider whose price applies: the server's, or else the maker's, as behind a proxy."""
    from genai_prices import calc_price

    hints: list[dict[str, Any]] = [{"provider_api_url": url} if url else {}, {}, {"provider_id": "openai"}]
    for hint in hints:
        with suppress(LookupError, ValueError):
            return calc_price(_usage(Tokens()), model, **hint)
    return None


def _usage(tokens: Tokens) -> Any:
    from genai_prices import Usage

    return Usage(
        input_tokens=max(tokens.input, tokens.cache_read + tokens.cache_write),
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
