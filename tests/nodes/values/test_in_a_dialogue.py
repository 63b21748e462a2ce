"""Values whose meaning shows only in a form: beside another slot, or after an earlier answer."""

from datetime import date, time, timedelta

import pytest

from lineage.nodes import Duration, Form, Money
from lineage.pipelines import Dialogue

AT = "2026-07-20T18:00+09:00"


def talk(slots, *turns):
    with Dialogue(Form.from_dict({"name": "f", "slots": slots})).open("c", store=":memory:") as chat:
        return [chat.say(text, at=AT) for text in turns][-1]


@pytest.mark.parametrize(
    ("text", "day", "hour"),
    [
        ("오늘 밤 12시", 21, 0),
        ("tonight at midnight", 21, 0),
        ("tonight at 1am", 21, 1),
        ("tonight at 8", 20, 20),
        ("9 tomorrow evening", 21, 21),
    ],
)
def test_the_small_hours_of_tonight_are_tomorrow(text, day, hour):
    assert talk({"day": "date", "hour": "time"}, text).facts == {
        "day": date(2026, 7, day),
        "hour": time(hour),
    }


def test_a_time_in_another_zone_is_refused_with_the_reason():
    reply = talk({"day": "date", "hour": "time"}, "tomorrow 14:00 UTC")
    assert "hour" not in reply.facts
    assert "time zone" in reply.text


@pytest.mark.parametrize(
    ("first", "second", "total"),
    [
        ("$40 per person", "$3000 in total", Money(amount=3000, currency="USD")),
        ("하루 10만원", "총 300만원", Money(amount=3_000_000, currency="KRW")),
    ],
)
def test_a_total_does_not_keep_the_rate(first, second, total):
    assert talk({"budget": "money"}, first, second).facts == {"budget": total}


@pytest.mark.parametrize("later", ["a month later", "한 달 뒤로"])
def test_a_date_moves_by_calendar_months(later):
    assert talk({"day": "date"}, "August 5", later).facts == {"day": date(2026, 9, 5)}


def test_a_length_of_nothing_is_no_answer_but_may_be_a_default():
    assert talk({"stay": "duration"}, "0일").facts == {}
    form = Form.from_dict({"name": "f", "slots": {"gap": {"type": "duration", "default": "0 minutes"}}})
    assert form.slots["gap"].default == Duration(length=timedelta(0))
