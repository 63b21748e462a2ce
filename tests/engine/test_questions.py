import contextlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from pydantic import BaseModel, Field

import lineage
from lineage import InputError, Model, Pipeline, Waiting
from lineage.testing import ScriptedModel, ToolCall


class Verdict(BaseModel):
    stars: int = Field(le=5)


def desk(log, location):
    pipeline = Pipeline("desk")
    pipeline.input("topics", dict[str, str])
    pipeline.resource("model", Model)

    @lineage.step
    def fetch(topic: str) -> str:
        log.append(f"fetch {topic}")
        return topic

    @pipeline.node(each="topics", retries=2)
    def review(topics: str, model: Model) -> int:
        draft = model.text(fetch(topics))
        return lineage.ask(Verdict, f"How is {topics}: {draft}?").stars

    @pipeline.node
    def count(topics: dict[str, str]) -> int:
        return len(topics)

    @pipeline.node
    def total(review: dict[str, int]) -> int:
        return sum(review.values())

    model = ScriptedModel(lambda prompt: log.append("call") or "fine")
    return pipeline.open(store=location, resources={"model": model})


def waiting(act, *arguments, **named):
    with pytest.raises(Waiting) as caught:
        act(*arguments, **named)
    return caught.value


def test_several_items_wait_and_nothing_before_a_question_is_repeated(location):
    log = []
    work = desk(log, location)
    stop = waiting(work.run, {"topics": {"a": "tea", "b": "rice"}})
    first, second = stop.questions
    assert (first.node, first.text, stop.run["count"]) == ("review[a]", "How is tea: fine?", 2)
    assert first.schema["properties"]["stars"]["maximum"] == 5
    work = work if location == ":memory:" else desk(log, location)
    assert (work.questions, work.head) == (stop.questions, None)
    assert waiting(work.resume).questions == stop.questions
    assert waiting(work.answer, second.id, {"stars": 2}, by="lee").questions == (first,)
    run = work.answer(first.id, Verdict(stars=4), by="kim")
    assert (run["total"], work.questions, work.verify()) == (6, (), [])
    assert sorted(log) == ["call", "call", "fetch rice", "fetch tea"]
    assert "kim answered" in run.why("review[a]")


def test_a_wrong_or_late_answer_is_refused_and_the_question_stays():
    work = desk([], ":memory:")
    (old,) = waiting(work.run, {"topics": {"a": "tea"}}).questions
    with pytest.raises(InputError, match=r"answer\.stars.*5"):
        work.answer(old.id, {"stars": 9})
    assert work.questions == (old,)
    (new,) = waiting(work.run, {"topics.a": "rice"}).questions
    with pytest.raises(InputError, match=f"no open question.*{new.id}"):
        work.answer(old.id, {"stars": 1})
    assert work.answer(new.id, {"stars": 1})["total"] == 1
    with pytest.raises(InputError, match="no open question"):
        work.answer(new.id, {"stars": 2})


def test_an_answer_is_private_and_a_reroll_asks_again(tmp_path):
    work = desk([], tmp_path)
    work.answer(waiting(work.run, {"topics": {"a": "tea"}}).questions[0].id, {"stars": 1})
    other = type(work)("other", work._timeline.store, work._settings)
    waiting(other.run, {"topics": {"a": "tea"}})
    (again,) = waiting(work.reroll, "review[a]").questions
    assert work.answer(again.id, {"stars": 3})["total"] == 3


def test_a_tool_asks_before_it_acts_and_asks_again_in_a_later_replay():
    sent, pipeline = [], Pipeline("agent")
    pipeline.input("note", str)
    pipeline.resource("model", Model)

    def send(to: str) -> str:
        """Send the letter."""
        if lineage.ask(bool, f"Send to {to}?"):
            sent.append(to)
        return "done"

    @pipeline.node
    def act(note: str, model: Model) -> str:
        return note + model.text("Send it", tools=[send])

    model = ScriptedModel([ToolCall("send", to="kim"), "sent"])
    work = pipeline.open(store=":memory:", resources={"model": model})
    (question,) = waiting(work.run, {"note": "a "}).questions
    assert sent == []
    assert (work.answer(question.id, True)["act"], sent) == ("a sent", ["kim"])
    assert waiting(work.run, {"note": "b "}).questions[0].text == "Send to kim?"


def swallows(note: str) -> str:
    with contextlib.suppress(BaseException):
        return lineage.ask(str, note)
    return "nobody said"


async def awaits(note: str) -> str:
    return lineage.ask(str, note)


@pytest.mark.parametrize("body", [swallows, awaits])
@pytest.mark.parametrize("is_remote", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_node_waits_wherever_it_runs_and_whatever_it_catches(body, is_remote):
    pipeline = Pipeline("desk")
    pipeline.input("note", str)
    pipeline.node(body)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        work = pipeline.open(store=":memory:", executor=pool if is_remote else None)
        (question,) = waiting(work.run, {"note": "Well?"}).questions
        assert work.answer(question.id, "yes")[body] == "yes"


def test_outside_a_node_there_is_nobody_to_wait():
    with pytest.raises(InputError, match="only while a node runs"):
        lineage.ask(bool, "Well?")


def test_equal_items_share_one_question_while_another_is_answered():
    pipeline = Pipeline("desk")
    pipeline.input("note", list[str])
    pipeline.node(awaits, each="note")
    work = pipeline.open(store=":memory:")
    tea, rice = waiting(work.run, {"note": ["tea", "tea", "rice"]}).questions
    assert waiting(work.answer, rice.id, "no").questions == (tea,)
    assert work.answer(tea.id, "yes")["awaits"] == ["yes", "yes", "no"]
