import pytest

from tests.nodes.reader.support import changes, chat, say


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("adults children", "2 and 1"),
        ("children adults", "1 and 2"),
        ("adults", "one kid and two adults"),
        ("adults", "two adults and a child"),
        ("", "성인 2명, 아이 1명"),
        ("adults", "어린이 한 명이랑 어른 두 명"),
        ("adults", "어른 둘 아이 하나요"),
    ],
)
def test_two_numbers_go_to_the_right_two_slots(asked, said):
    assert changes("inn", said, asked) == "adults=2; children=1"


@pytest.mark.parametrize(("asked", "said"), [("", "3"), ("adults", "I have 2 dogs"), ("adults", "2 or 3")])
def test_a_number_of_no_certain_slot_is_not_taken(asked, said):
    assert changes("inn", said, asked) == ""


@pytest.mark.parametrize(
    "said",
    [
        "from August 3 to August 6",
        "Aug 3-6",
        "3-6 August",
        "8월 3일부터 6일까지",
        "We arrive on August 3 and leave on August 6",
        "leaving August 6, arriving August 3",
    ],
)
@pytest.mark.parametrize(
    ("form", "start", "end"), [("inn", "check_in", "check_out"), ("campsite", "arrival", "departure")]
)
def test_a_stay_begins_with_arriving(form, start, end, said):
    assert changes(form, said, start) == f"{start}=2026-08-03; {end}=2026-08-06"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("change it from August 3 to August 4", "check_in=2026-08-04"),
        ("move check-in from August 3 to August 4", "check_in=2026-08-04"),
        ("push it from August 6 to August 9", "check_out=2026-08-09"),
        ("change the dates to August 10 to August 12", "check_in=2026-08-10; check_out=2026-08-12"),
    ],
)
def test_moving_a_date_is_not_giving_a_range(said, expected):
    assert changes("inn", said, facts={"check_in": "2026-08-03", "check_out": "2026-08-06"}) == expected


def test_a_journey_begins_with_leaving():
    said = "leaving August 3 and back on August 6"
    assert changes("ferry", said) == "departure=2026-08-03; return=2026-08-06"


def test_two_dates_that_are_no_range_are_asked_about():
    with chat("inn") as talk:
        reply = say(talk, "August 3 or August 6", "check_in")
    assert reply.facts == {}
    assert "August 3" in reply.text and "August 6" in reply.text
