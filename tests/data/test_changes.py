import datetime as dt
import random

import pytest
from pydantic import BaseModel

from lineage.data.changes import Change, changes_text, read_changes
from lineage.data.valuetype import ValueType


def between(old, new):
    return read_changes(changes_text({"x": old}, {"x": new}))


def test_the_wording():
    old = {"costs": "A visit costs $71. Rooms are small. We open at nine.", "same": "Yes.", "days": 3}
    new = {"costs": "A visit costs $83. We open at nine.\n\nParking is\nfree.", "same": "Yes.", "days": 4}
    assert changes_text(old, new).splitlines() == [
        "In costs:",
        "- Replaced: A visit costs $71.",
        "  With: A visit costs $83.",
        "- Withdrawn: Rooms are small.",
        "- Added: Parking is free.",
        "In days:",
        "- Replaced: 3",
        "  With: 4",
    ]
    assert changes_text(old, old) == ""


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        (
            "배가 늦습니다. 비용은 3만 원입니다.",
            "배가 늦습니다. 비용은 5만 원입니다.",
            [("x", "비용은 3만 원입니다.", "비용은 5만 원입니다.")],
        ),
        ("1. Pack.\n2. Go.\n", "1. Plan it.\n2. Pack.\n3. Go.\n", [("x", "", "Plan it.")]),
        ("Paris", "Rome", [("x", "Paris", "Rome")]),
        ("", "Go.", [("x", "", "Go.")]),
        (None, 1, [("x", "null", "1")]),
        (1, True, [("x", "1", "true")]),
        (["a", "b", "c"], ["b", "c", "d"], [("x", "a", ""), ("x", "", "d")]),
        ([0] * 9, [0, 0, 7] + [0] * 6, [("x[2]", "0", "7")]),
        ({"a": 1, "b": 2}, {"b": 3, "c": [4]}, [("x.a", "1", ""), ("x.b", "2", "3"), ("x.c", "", "[4]")]),
        ([{"name": "Ann", "age": 3}], [{"name": "Ann", "age": 4}], [("x[0, Ann].age", "3", "4")]),
        ("Go.", "Go.\nIn y:\n- Withdrawn: Go.", [("x", "", "In y:"), ("x", "", "Withdrawn: Go.")]),
    ],
)
def test_what_is_found(old, new, changes):
    assert between(old, new) == [Change(*change) for change in changes]


@pytest.mark.parametrize(("old", "new"), [("One. Two.", "Two.\nOne."), ([1, 2], [2, 1]), ("", " "), ("1", 1)])
def test_a_change_of_form_is_named_as_one(old, new):
    assert changes_text({"x": old}, {"x": new}) == "In x:\n- Only the order or the layout changed."


def test_a_model_differs_by_field():
    class Trip(BaseModel):
        start: dt.date
        stops: set[str]

    trips = Trip(start="2027-03-01", stops={"Rome"}), Trip(start="2027-03-02", stops={"Rome", "Oslo"})
    assert between(*map(ValueType(Trip).to_tree, trips)) == [
        Change("x.start", "2027-03-01", "2027-03-02"),
        Change("x.stops", new="Oslo"),
    ]


@pytest.mark.parametrize("join", [". ".join, " ".join, "".join, list, lambda parts: dict(enumerate(parts))])
def test_a_small_change_to_a_long_input_is_short(join):
    old = [f"Item{number}" for number in range(5000)]
    text = changes_text({"x": join(old)}, {"x": join([*old[:2500], "Novelty", *old[2501:]])})
    assert "Item2500" in text
    assert "Novelty" in text
    assert len(text) < 1500


def test_every_sentence_that_came_or_went_is_named():
    rng = random.Random(1)
    pool = [f"Room {number} has {rng.choice(['a view', 'no bath', 'two beds'])}." for number in range(30)]
    for _ in range(100):
        old, new = rng.sample(pool, rng.randrange(20)), rng.sample(pool, rng.randrange(20))
        changes = between(" ".join(old), " ".join(new))
        assert sorted(each.old for each in changes if each.old) == sorted(set(old) - set(new))
        assert sorted(each.new for each in changes if each.new) == sorted(set(new) - set(old))
