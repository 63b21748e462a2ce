"""Step five: the branches' results as one plan, and that plan as text. No model is involved."""

from collections.abc import Mapping
from datetime import date, time
from typing import Any

from pydantic import BaseModel

from lineage.nodes.values import Duration, Money, NoPreference, show


def execute_plan(**results: Any) -> dict[str, Any]:
    """Branch to result, in the order declared. A branch that was skipped is left out."""
    return {name: result for name, result in results.items() if result is not None}


def plan_text(plan: Mapping[str, object], language: str) -> str:
    """Text of several lines is taken to have its own heading; anything else goes under its branch's name."""
    return "\n\n".join(
        result.strip()
        if isinstance(result, str) and "\n" in result.strip()
        else "\n".join(_lines(name, result, language))
        for name, result in plan.items()
    )


def _lines(name: str, value: Any, language: str) -> list[str]:
    label = f"{name.replace('_', ' ')}:" if name else "-"
    if isinstance(value, Money | Duration | NoPreference | bool | date | time):
        return [f"{label} {show(value, language)}"]
    if isinstance(value, Mapping | BaseModel):
        parts = list(dict(value).items())
    elif hasattr(value, "__dataclass_fields__"):
        parts = [(field, getattr(value, field)) for field in value.__dataclass_fields__]
    elif isinstance(value, list | tuple):
        parts = [("", item) for item in value]
    else:
        return f"{label} {value}".replace("\n", "\n  ").split("\n")
    inner = [line for key, part in parts if part is not None for line in _lines(str(key), part, language)]
    return [label, *(f"  {line}" for line in inner)]
