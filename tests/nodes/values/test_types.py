import copy
import pickle
from datetime import date, time, timedelta
from decimal import Decimal

import pytest
from pydantic import TypeAdapter, ValidationError

from lineage.nodes.values import ANY, Duration, Money, NoPreference, Value, as_amount, place_name, show


def test_there_is_one_any_however_it_is_made():
    adapter = TypeAdapter(Value)
    made = [
        NoPreference(),
        NoPreference.__new__(NoPreference),
        copy.copy(ANY),
        copy.deepcopy(ANY),
        pickle.loads(pickle.dumps(ANY)),
        adapter.validate_json(adapter.dump_json(ANY)),
    ]
    assert all(each is ANY for each in made)
    assert ANY.model_dump() == {"any": True}


def test_a_range_cannot_fall():
    with pytest.raises(ValidationError, match="below"):
        Money(amount=5, upper=4)


@pytest.mark.parametrize(
    ("value", "english", "korean", "amount"),
    [
        (
            Money(amount=10**6, currency="KRW", per="person"),
            "1,000,000 KRW per person",
            "1,000,000원 (1인당)",
            10**8,
        ),
        (Money(amount="3.5", currency="USD"), "$3.50", "3.50달러", 350),
        (Duration(length=timedelta(4), nights=3), "4 days, 3 nights", "3박 4일", 5760),
        (date(2026, 3, 4), "Wednesday, March 4, 2026", "2026년 3월 4일 (수)", 739679),
        (time(15, 30), "3:30 pm", "오후 3시 30분", 930),
        (Decimal("1200.50"), "1,200.5", "1,200.5", 120050),
        (7, "7", "7", 7),
        (False, "no", "아니요", None),
        (ANY, "no preference", "상관없음", None),
    ],
)
def test_how_a_value_is_shown_and_ordered(value, english, korean, amount):
    assert (show(value, "en"), show(value, "ko"), as_amount(value)) == (english, korean, amount)


def test_only_known_places_are_translated():
    assert [place_name(name, "ko") for name in ("Tokyo", "Nice", "Smallville")] == [
        "도쿄",
        "니스",
        "Smallville",
    ]
