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
        return self.price is not None or _provider(self.model, self.url) is not None

    def dollars(self, tokens: Tokens) -> str | None:
        """As text, which is how amounts are stored. `None` if the price is not known."""
        if self.price:
            return str((self.price[0] * tokens.input + self.price[1] * tokens.output) / 1_000_000)
        provider = _provider(self.model, self.url)
        return provider and str(_calculated(self.model, tokens, provider_id=provider).total_price)


@functools.lru_cache(maxsize=1024)
def _provider(model: str, url: str) -> str | None:
    """Whose price applies: the server's, or else that of the model's maker, as behind a proxy."""
    for hint in ({"provider_api_url": url} if url else {}, {}, {"provider_id": "openai"}):
        with suppress(LookupError, ValueError):
            return str(_calculated(model, Tokens(), **hint).provider.id)
    return None


def _calculated(model: str, tokens: Tokens, **hint: Any) -> Any:
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=max(tokens.input, tokens.cache_read + tokens.cache_write),
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    return calc_price(usage, model, **hint)
