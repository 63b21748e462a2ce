from decimal import Decimal

import pytest

from lineage import Pipeline, RunFailed
from lineage.execution.calls import Call, Outcome
from lineage.execution.prices import Tariff, Tokens


def pay(text, price=(Decimal(1_000_000), Decimal(0))):
    """A dollar for each letter."""
    with Call("call", "stand-in", text, text, Tariff("stand-in", price=price)) as call:
        if call.saved() is None:
            call.begin()
            call.end(Outcome(text, text, Tokens(len(text))))
    return text


@pytest.fixture
def work(tmp_path):
    shop = Pipeline("shop")
    shop.input("words", list[str])
    shop.input("topic", str)
    shop.input("wanted", bool)

    @shop.node(each="words")
    def each(words: str) -> str:
        return pay(words)

    @shop.node(when="wanted")
    def extra(topic: str) -> str:
        return pay("fixed") + pay(topic, None) if topic == "odd" else pay("fixed")

    @shop.node
    def last(each: list[str]) -> str:
        if "bad" in each:
            raise ValueError("bad")
        return pay("ten-letter")

    with shop.open(store=tmp_path) as work:
        yield work


START = {"words": ["a", "bbb"], "topic": "x", "wanted": True}


def test_nothing_is_estimated_before_a_first_execution(work):
    assert work.preview(START).cost is None
    work.run(START)
    assert work.preview().cost == 0


def test_a_new_item_costs_the_mean_of_its_siblings(work):
    work.run(START)
    assert work.preview({"words": ["a", "bbb", "new"]}).cost == 2 + 10


def test_a_skipped_node_costs_what_it_last_did_with_its_saved_replies(work):
    work.run(START)
    assert work.run({"topic": "y"}).usage.cost == 0
    work.run({"wanted": False})
    assert work.preview({"wanted": True, "topic": "z"}).cost == 5


def test_the_unfinished_run_counts(work):
    with pytest.raises(RunFailed):
        work.run(START | {"words": ["bad"], "wanted": False})
    assert work.preview({"words": ["new"]}).cost is None
    work.undo()
    work.run(START)
    with pytest.raises(RunFailed):
        work.run({"words": ["a", "bbb", "bad", "fives"]})
    assert work.preview({"words": ["a", "new"]}).cost == 3 + 10


def test_an_unknown_price_gives_no_estimate(work):
    work.run(START | {"topic": "odd"})
    assert work.preview({"topic": "z"}).cost is None
