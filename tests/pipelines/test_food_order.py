"""The example of a food order, as whole conversations."""

import runpy
from pathlib import Path

import pytest

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "food_order.py"))


@pytest.fixture
def kitchen(tmp_path):
    return EXAMPLE["Kitchen"](tmp_path / "orders.sqlite")


@pytest.fixture
def chat(kitchen):
    with EXAMPLE["order"].open(store=":memory:", resources={"kitchen": kitchen}) as chat:
        yield chat


def say(chat, *texts):
    return [chat.say(text) for text in texts][-1]


@pytest.mark.slow
def test_an_order_in_english(chat, kitchen):
    reply = say(chat, "two pizzas and a cola", "make one of them large", "small", "Ann Lee")
    assert (
        reply.confirming and "1 pizza (large), 1 pizza (small), 1 cola" in reply.text and "$25" in reply.text
    )
    assert "six pizzas" in chat.say("five more large pizzas").text
    assert "$25" in chat.undo().text
    assert "$23" in chat.say("yes, but drop the cola").text and kitchen.lines() == []
    pizzas = [("Ann Lee", "pizza", "large", 1), ("Ann Lee", "pizza", "small", 1)]
    assert "K-" in chat.say("yes").text and kitchen.lines() == pizzas
    assert (
        "$29" in say(chat, "drop the pizzas", "change my order: add a salad").text
        and kitchen.lines() == pizzas
    )
    say(chat, "yes", "another order", "3 cokes", "Bob", "yes")
    assert kitchen.lines() == [*pizzas, ("Ann Lee", "salad", None, 1), ("Bob", "cola", None, 3)]


@pytest.mark.slow
def test_an_order_in_korean(chat, kitchen):
    assert "피자 크기" in chat.say("피자 두 판이랑 콜라 하나").text
    reply = say(chat, "둘 다 라지로 주세요", "김민수입니다")
    assert "피자(라지) 2개, 콜라 1개" in reply.text and "30달러" in reply.text
    assert not any(each.isascii() and each.isalpha() for each in reply.text)
    assert "32달러" in chat.say("콜라 하나 더 주세요").text
    assert "28달러" in chat.say("콜라는 취소해 주세요").text
    assert chat.say("네?").confirming and kitchen.lines() == []
    assert chat.say("네").complete and kitchen.lines() == [("김민수", "pizza", "large", 2)]
    assert say(chat, "주문 취소해 주세요", "네").event == "cancelled" and kitchen.lines() == []
