"""The typed values a slot can hold, and what a reader reports about a piece of text."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Literal, Self, TypeAlias, cast

from pydantic import BaseModel, ConfigDict, Field, model_validator

Kind: TypeAlias = Literal[
    "int", "number", "money", "duration", "date", "time", "datetime", "email", "phone", "place"
]

Problem: TypeAlias = Literal[
    "bad_email",
    "bad_phone",
    "bad_range",  # the upper end is below the lower
    "nights_mismatch",  # 3박 7일
    "no_length",  # 0 days
    "no_such_date",  # February 30
    "no_such_time",  # 25:00
    "not_whole",  # 2.5 for an int
    "other_zone",  # 3pm EST, said in Seoul
    "too_large",
    "weekday_mismatch",  # Friday, March 4, when that is a Monday
]

# The `per` of an amount that was called a total. It overrides the slot's "per person", and is stored as None.
TOTAL = "total"


class Money(BaseModel):
    """An amount, or with `upper` a range. `currency` is an ISO 4217 code.

    `per` is "person", "night", "day", "week", "month", "year" or "hour", or two: "person per night".
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    amount: Decimal
    currency: str | None = Field(default=None, pattern=r"^[A-Z]{3}$")
    per: str | None = None
    upper: Decimal | None = None

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.upper is not None and self.upper < self.amount:
            raise ValueError(f"upper ({self.upper}) is below amount ({self.amount})")
        return self


class Duration(BaseModel):
    """A length of time. A stay also has `nights`: 3 nights are 4 days."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    length: timedelta = Field(ge=timedelta(0))
    nights: int | None = Field(default=None, ge=0)


_instances: list["NoPreference"] = []


class NoPreference(BaseModel):
    """The type of `ANY`. It has one instance, however that is made, so that `value is ANY` always works."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    any: Literal[True] = True

    def __new__(cls, /, **_: Any) -> Self:
        if not _instances:
            _instances.append(super().__new__(cls))
        return cast(Self, _instances[0])

    @model_validator(mode="after")
    def _the_one(self) -> Self:
        # pydantic allocates without __new__ when it validates.
        return type(self).__new__(type(self))

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self

    def __reduce__(self) -> str:
        return "ANY"

    def __repr__(self) -> str:
        return "ANY"

    __str__ = __repr__


ANY = NoPreference()

Scalar: TypeAlias = bool | int | float | Decimal | str | date | datetime | time | Money | Duration
Item: TypeAlias = dict[str, Scalar | NoPreference | list[Scalar]]
"""One item of a repeated group: its parts by name."""
Value: TypeAlias = Scalar | NoPreference | list[Scalar] | list[Item]


@dataclass(frozen=True)
class Found:
    """A value read from `text[start:end]`.

    `alternatives` are the other readings of ambiguous words ("3/4/2026", "at 5"). `problem` says why words
    that look like the kind are not a valid one; `value` is then None.
    """

    kind: Kind
    start: int
    end: int
    value: Scalar | None
    alternatives: tuple[Scalar, ...] = ()
    problem: Problem | None = None
