"""What is said of a group's items, read with no model. In a case, | parts the turns."""

from datetime import UTC, datetime

import pytest

from lineage.nodes import Form
from lineage.nodes.accumulate import accumulate
from lineage.nodes.completeness import completeness
from lineage.nodes.entries import Utterance
from lineage.nodes.parse import parse
from tests.pipelines.test_groups import SLOTS, lines

NOW = datetime(2026, 7, 19, 9, tzinfo=UTC)
ORDER = Form.from_dict({"name": "order", "slots": SLOTS})
EN, KO = "two large pizzas and a cola|", "라지 피자 두 판이랑 콜라 하나|"
SAME = "pizza 2 large, cola 1"


def after(form, conversation):
    state, asked = None, tuple(form.slots)[:1]
    for position, text in enumerate(conversation.split("|")):
        turn = Utterance(text=text, at=NOW, asked=asked)
        state = accumulate(state, turn, parse(turn, form), position, form)
        asked = completeness(form, state.task, state.values, {}).missing[:1]
    return state.values


@pytest.mark.parametrize(
    ("conversation", "expected"),
    [
        ("I'd like two large pizzas, a salad and 3 cokes please", "pizza 2 large, salad 1, cola 3"),
        ("two pizzas, one large and one small", "pizza 1 large, pizza 1 small"),
        ("pizza x2, two cans of cola", "pizza 2, cola 2"),
        ("two large pizzas for 4 guests", "pizza 2 large"),
        ("a large pizza with ham and olives|no olives on the pizza", "pizza 1 large ['ham']"),
        ("a large cola", "cola 1"),
        ("two pizzas|a large one and a small one", "pizza 1 large, pizza 1 small"),
        ("three pizzas|one large, the rest small", "pizza 1 large, pizza 2 small"),
        ("a large pizza and a small pizza|drop the small one", "pizza 1 large"),
        ("a large pizza and a small pizza|make the small pizza large", "pizza 2 large"),
        (EN + "drop the cola and add a salad", "pizza 2 large, salad 1"),
        (EN + "drop the cola and the pizzas", ""),
        (EN + "one more cola and one less pizza", "pizza 1 large, cola 2"),
        (EN + "another pizza", SAME + ", pizza 1"),
        (EN + "another small one", SAME + ", pizza 1 small"),
        (EN + "a salad instead of the cola", "pizza 2 large, salad 1"),
        (EN + "swap the cola for two salads", "pizza 2 large, salad 2"),
        (EN + "actually three pizzas", "pizza 3 large, cola 1"),
        (EN + "the second pizza should be small", "pizza 1 large, pizza 1 small, cola 1"),
        (EN + "change my order to add a salad", SAME + ", salad 1"),
        ("피자 두 판이랑 콜라 하나", "pizza 2, cola 1"),
        ("피자두판 콜라하나", "pizza 2, cola 1"),
        ("피자는 열두 판, 샐러드 둘 주세요", "pizza 12, salad 2"),
        ("피자 두 판|하나는 라지로 하고 나머지는 스몰로요", "pizza 1 large, pizza 1 small"),
        ("피자 두 판|둘 중 하나는 라지로 해 주세요|다른 하나는 스몰이요", "pizza 1 large, pizza 1 small"),
        ("피자 두 판|피자 두 판 중에 한 판은 라지로요", "pizza 1 large, pizza 1"),
        (
            "three pizzas|make one of the three large|the other one small",
            "pizza 1 large, pizza 1 small, pizza 1",
        ),
        ("피자 두 판|큰 걸로 주세요", "pizza 2 large"),
        ("올리브 빼고 라지 피자 한 판", "pizza 1 large"),
        (KO + "콜라 빼고 샐러드 하나 추가요", "pizza 2 large, salad 1"),
        (KO + "콜라 하나 더", "pizza 2 large, cola 2"),
        (KO + "콜라를 샐러드로 바꿔주세요", "pizza 2 large, salad 1"),
        (KO + "피자 한 판은 스몰로 바꿔주세요", "pizza 1 small, pizza 1 large, cola 1"),
        (KO + "라지 말고 스몰로요", "pizza 2 small, cola 1"),
        (KO + "피자 한 판 취소해 주세요", "pizza 1 large, cola 1"),
    ],
)
def test_items_are_read(conversation, expected):
    assert lines(after(ORDER, conversation)) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("don't drop the cola", "how much is a salad?", "do you have salad?", "maybe a salad", "a cola"),
        *(
            "my friend had two salads",
            "a salad or a pizza",
            "two salads and a burger",
            "50 salads",
            "1.5 salads",
        ),
        *("a few salads", "if it's cheap, a salad", "no salad", "make it three", "should I drop the cola?"),
        *(
            "콜라 빼지 마세요",
            "샐러드 얼마예요?",
            "어제 샐러드 먹었어요",
            "콜라 빼면 얼마예요?",
            "샐러드 있나요?",
        ),
    ],
)
def test_what_is_not_accounted_for_changes_nothing(text):
    assert lines(after(ORDER, EN + text)) == SAME


@pytest.mark.parametrize(
    ("parts", "conversation", "expected"),
    [
        ({"name": "name", "age": "int"}, "Ann Lee and Bob Kim|34|8|remove Ann Lee", "Bob Kim 8"),
        ({"name": "name", "age": "int"}, "Ann, 34 and Bob, 8", "Ann 34, Bob 8"),
        ({"product": "text", "quantity": "int"}, "3 pens and a stapler|make it 5 pens", "pens 5, stapler 1"),
        ({"product": "text", "quantity": "int"}, "연필 세 개랑 공책 두 권", "연필 3, 공책 2"),
        ({"product": "text", "quantity": "int"}, "paper|5", "paper 5"),
        (
            {"kind": {"choices": ["bag", "bike"]}, "insured": {"type": "bool", "required": {"kind": "bike"}}},
            "three bags and a bike|no|drop one bag",
            "bag, bag, bike False",
        ),
    ],
)
def test_groups_of_other_shapes(parts, conversation, expected):
    form = Form.from_dict({"name": "list", "slots": {"items": {"many": True, "slots": parts}, "day": "date"}})
    assert lines(after(form, conversation)) == expected
