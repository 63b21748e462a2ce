"""Pipelines as parts of a dialogue's plan, and the built-in ones inside others."""

import pytest
from pydantic import BaseModel

import lineage
from lineage import DefinitionError, Pipeline, Waiting
from lineage.nodes import Form
from lineage.pipelines import Dialogue, memo, revising_memo

FORM = "name: trip\nslots:\n  city: {type: text}\n  nights: {type: int}\n"


class Guide(BaseModel):
    text: str


@pytest.fixture
def trip(tmp_path):
    (tmp_path / "trip.yaml").write_text(FORM)
    return Dialogue(Form.load(tmp_path / "trip.yaml"))


def guidebook(ran):
    inner = Pipeline("guidebook")
    inner.input("topic", str)
    inner.input("days", int, default=1)

    @inner.node
    def notes(topic: str) -> str:
        ran.append("notes")
        return topic.upper()

    @inner.node
    def guide(notes: str, days: int) -> Guide:
        ran.append("guide")
        return Guide(text=f"{days} in {notes}")

    @inner.node
    def motto() -> str:
        ran.append("motto")
        return "Go"

    return inner


def test_it_runs_once_the_form_is_complete_and_its_final_nodes_are_the_plan(trip):
    ran = []
    trip.include(guidebook(ran), "book", inputs={"topic": "facts.city", "days": "facts.nights"})
    chat = trip.open(store=":memory:")
    reply = chat.edit({"city": "Rome"})
    assert (reply.plan, ran) == (None, []) and "the form is not complete" in reply.run.why("book/notes")
    assert chat.edit({"nights": 2}).plan == {"book/guide": Guide(text="2 in ROME"), "book/motto": "Go"}
    ran.clear()
    assert "3 in ROME" in chat.edit({"nights": 3}).text and ran == ["guide"]
    assert chat.workspace.verify() == []


def test_targets_leave_the_conversation_whole(trip):
    ran = []
    trip.include(guidebook(ran), "book", inputs={"topic": "facts.city"})
    chat = trip.open(store=":memory:")
    assert chat.edit({"city": "Rome"}, targets=["accumulate"]).asked == ("nights",)
    reply = chat.edit({"nights": 2}, targets=["book/notes"])
    assert (reply.complete, reply.plan, ran) == (True, None, ["notes"])
    chat.workspace.run()
    assert (chat.reply.plan["book/motto"], sorted(ran)) == ("Go", ["guide", "motto", "notes"])


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("book", {}, "would set its input 'topic'"),
        ("book", {"topc": "facts.city"}, "Did you mean 'topic'"),
        ("book", {"topic": "facts.cty"}, "unknown slot 'cty'"),
        ("book", {"topic": "facts.nights"}, "takes str.*'facts.nights' is int"),
        ("facts", {"topic": "facts.city"}, "taken"),
        ("question", {"topic": "facts.city"}, "'question' already"),
    ],
)
def test_a_wrong_include_is_refused_and_leaves_the_dialogue_as_it_was(trip, name, inputs, message):
    with pytest.raises(DefinitionError, match=message):
        trip.include(guidebook([]), name, inputs=inputs)
    assert trip.open(store=":memory:").edit({"city": "Rome", "nights": 1}).plan == {}


def test_a_branch_asks_and_the_turn_is_kept(trip):
    @trip.branch(inputs={"city": "facts.city"})
    def booking(city: str) -> bool:
        return lineage.ask(bool, f"Book {city}?")

    chat = trip.open(store=":memory:")
    chat.edit({"city": "Rome"})
    with pytest.raises(Waiting) as caught:
        chat.say("2")
    chat.workspace.answer(caught.value.questions[0].id, True)
    assert (chat.reply.plan, chat.reply.facts["nights"], len(chat.turns)) == ({"booking": True}, 2, 1)


@pytest.mark.parametrize("inner", [memo, revising_memo])
def test_an_included_memo_replays_as_it_does_alone(inner):
    outer = Pipeline("board")
    outer.input("cost", str, default="A visit costs $71.")
    outer.include(inner, "m", inputs={"cost_source": "cost"})
    alone, within = inner.open(store=":memory:"), outer.open(store=":memory:")
    for text in ("A visit costs $71.", "A visit costs $90."):
        expected, run = alone.run({"cost_source": text}), within.run({"cost": text})
        assert {*run.executed} == {f"m/{name}" for name in expected.executed}
        assert run["m/final_memo"] == expected["final_memo"]


def test_a_turn_that_waits_is_not_lost_to_the_next(trip):
    @trip.branch(inputs={"city": "facts.city"})
    def booking(city: str) -> bool:
        return lineage.ask(bool, f"Book {city}?")

    chat = trip.open(store=":memory:")
    chat.edit({"city": "Rome"})
    for text in ("2", "Thanks"):
        with pytest.raises(Waiting) as caught:
            chat.say(text)
    chat.workspace.answer(caught.value.questions[0].id, False)
    assert (chat.reply.facts["nights"], [turn.text for turn in chat.turns]) == (2, ["2", "Thanks"])
