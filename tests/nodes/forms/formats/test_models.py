import datetime
from enum import Enum
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, field_validator

from lineage.errors import DefinitionError
from lineage.nodes.forms import Form
from lineage.nodes.forms.slot import own_question
from lineage.nodes.values import Duration, Money


class Seat(Enum):
    INSIDE = "inside"
    TERRACE = "terrace"


class Booking(BaseModel):
    """Book a table."""

    name: str = Field(title="guest's name", max_length=40)
    guests: Annotated[int, Field(gt=0, le=12)]
    day: datetime.date = Field(json_schema_extra={"slot": {"ask": "Which day?"}})
    seat: Seat = Seat.INSIDE
    diets: list[Literal["vegan", "halal"]] = Field(default_factory=list)
    budget: Money | None = None
    stay: datetime.timedelta = datetime.timedelta(hours=2)

    @field_validator("name")
    @classmethod
    def trimmed(cls, name):
        return name.strip()


def test_fields_become_slots():
    form = Form.from_model(Booking, rules='needs(R, "budget") :- amount(R, "guests", N), N > 8.')
    slots = form.slots
    assert [s.type for s in slots.values()] == [
        "text",
        "int",
        "date",
        "choice",
        "choice",
        "money",
        "duration",
    ]
    assert form.tasks["Booking"].required == ("name", "guests", "day")
    assert (form.description, slots["name"].label("en")) == ("Book a table.", "guest's name")
    assert (slots["guests"].min, slots["guests"].max) == (1, 12)
    assert (slots["seat"].default, list(slots["seat"].choices)) == ("inside", ["inside", "terrace"])
    assert slots["stay"].default == Duration(length=datetime.timedelta(hours=2))
    assert slots["diets"].many
    assert own_question(slots["day"], "en") == "Which day?"
    assert "budget" in form.rules


def test_what_cannot_be_carried_over_is_noted():
    first, second = Form.from_model(Booking).notes
    assert "Booking.name" in first and "max_length=40" in first
    assert "Booking.trimmed" in second


def test_a_field_that_no_slot_can_hold_is_refused():
    class Order(BaseModel):
        booking: Booking

    with pytest.raises(DefinitionError, match=r"Order\.booking: no slot type holds Booking"):
        Form.from_model(Order)
