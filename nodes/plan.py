"""Step five: the branches' results as one plan, and that plan as text. No model is involved."""

from collections.abc import Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from lineage.nodes.values import Duration, Money, NoPreference, show

_SHOWN = Money | Duration | NoPreference | bool | date | time
_KOREAN = {
    "total": "합계",
    "subtotal": "소계",
    "price": "가격",
    "cost": "비용",
    "amount": "금액",
    "quote": "견적",
    "fee": "수수료",
    "tax": "세금",
    "discount": "할인",
    "deposit": "보증금",
    "delivery": "배달",
    "shipping": "배송",
}


def execute_plan(**results: Any) -> dict[str, Any]:
    """Branch to result, in the order declared. A branch that was skipped is left out."""
    return {name: result for name, result in results.items() if result is not None}


def plan_text(plan: Mapping[str, object], language: str, *, for_user: bool = False) -> str:
    """Text of several lines is taken to have its own heading; anything else goes under its branch's name.

    `for_user` is for a read-back, where a Korean user is shown no name from the code.
    """
    if for_user:
        return "\n".join(_shown(name, value, language) for name, value in leaves(plan))
    return "\n\n".join(
        result.strip()
        if isinstance(result, str) and "\n" in result.strip()
        else "\n".join(_lines(name, result, language))
        for name, result in plan.items()
    )


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The single values in a result, each with the name nearest to it."""
    if (parts := _parts(value)) is not None:
        for key, part in parts:
            yield from leaves(part, str(key) or name)
    elif value is not None:
        yield name, value


def _parts(value: Any) -> list[tuple[Any, Any]] | None:
    if isinstance(value, Mapping | BaseModel) and not isinstance(value, _SHOWN):
        return list(dict(value).items())
    if hasattr(value, "__dataclass_fields__"):
        return [(field, getattr(value, field)) for field in value.__dataclass_fields__]
    return [("", item) for item in value] if isinstance(value, list | tuple) else None


def _shown(name: str, value: Any, language: str) -> str:
    text = show(value, language) if isinstance(value, _SHOWN | int | Decimal) else str(value).strip()
    label = name.replace("_", " ")
    if language == "ko" and label.isascii():
        label = next((_KOREAN[word] for word in label.casefold().split() if word in _KOREAN), "")
    return text if "\n" in text else f"- {label}: {text}" if label else f"- {text}"


def _lines(name: str, value: Any, language: str) -> list[str]:
    label = f"{name.replace('_', ' ')}:" if name else "-"
    if isinstance(value, _SHOWN):
        return [f"{label} {show(value, language)}"]
    if (parts := _parts(value)) is None:
        return f"{label} {value}".replace("\n", "\n  ").split("\n")
    inner = [line for key, part in parts if part is not None for line in _lines(str(key), part, language)]
    return [label, *(f"  {line}" for line in inner)]
