"""A run on an executor cannot be told from a local one."""

import asyncio
import enum
import json
import os
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from pydantic import BaseModel, field_validator

from lineage import InputError, LimitReached, Model, Pipeline, RunFailed, record_call
from lineage.execution.trace import read_trace
from lineage.history.run import view_of
from lineage.pipelines import memo, schedule, travel
from lineage.pipelines.builtin.schedule.database import Database
from tests.execution.remote.support import Log, dask_client, logged, processes
from tests.model.server import ChatServer

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")]
SUNDAY = "2026-07-19T09:00+09:00"
EXECUTORS = {"dask": dask_client, "spawn": processes, "fork": lambda: processes("fork")}


@pytest.fixture(scope="module", params=["threads", "fork", "spawn", "dask"])
def executor(request):
    with EXECUTORS.get(request.param, ThreadPoolExecutor)() as executor:
        yield executor


@pytest.fixture
def server():
    with ChatServer(lambda request: f"An answer to {len(request.prompt)} characters.") as server:
        yield server


def account(run, events):
    """All that can be seen of a run, but its timing."""
    view, by_node = view_of(run), defaultdict(list)
    for event in events:
        by_node[event.node].append(replace(event, seconds=0))
    made = (*run.executed, *run.reused)
    return {
        "names": (run.executed, run.reused, run.skipped, run.failed),
        "results": {
            name: (run[name], run.identity(name), run.digest(name), run.usage[name]) for name in made
        },
        "traces": {name: [{**call, "seconds": 0} for call in traces(view, name)] for name in run.executed},
        "events": by_node,
    }


def traces(view, name):
    cost = view.state.get(name).cost
    return read_trace(json.loads(view.store.blob(cost.trace))) if cost and cost.trace else []


def streamed(pipeline, edits, **options):
    async def stream():
        async with pipeline.open("test", store=":memory:", **options) as work:
            events = [event async for event in work.astream(edits)]
            assert work.verify() == []
            return account(work.head, events)

    return asyncio.run(stream())


class Tone(enum.Enum):
    LOUD = "loud"


class Card(BaseModel):
    word: str
    tone: Tone = Tone.LOUD

    @field_validator("word")
    @classmethod
    def shout(cls, word):
        return word.upper() + "!"


class Refused(Exception):
    def __init__(self, code, *, reason):
        super().__init__(f"{code}: {reason}")
        self.code = code


def everything():
    pipeline, mark = Pipeline("everything"), "#"
    pipeline.input("words", list[str])
    pipeline.resource("log", Log)
    pipeline.resource("model", Model)

    @pipeline.node(each="words", on_error="skip")
    def cards(words: str, log: Log) -> Card:
        log(words)
        if words == "bad":
            raise Refused(7, reason="no")
        return {"word": mark + words}

    @pipeline.node
    async def story(cards: list[Card], model: Model) -> str:
        assert all(type(card) is Card and card.tone is Tone.LOUD for card in cards)
        return await model.atext(" ".join(card.word for card in cards))

    @pipeline.node(retries=2)
    def flaky(log: Log) -> int:
        record_call("other", [{"role": "user", "content": "hi"}], "ho", input_tokens=3, output_tokens=4)
        if log("flaky") < 3:
            raise ConnectionError("try again")
        return 3

    @pipeline.node(timeout=0.05, on_error="skip")
    async def slow() -> int:
        await asyncio.sleep(30)

    @pipeline.node(on_error="skip")
    def misfit() -> int:
        return "many"

    @pipeline.node
    def last(slow: int | None, story: str) -> str:
        return f"{slow} {story}"

    return pipeline


def test_results_identities_usage_traces_and_events(executor, server, tmp_path):
    accounts, logs = [], [Log(tmp_path / "here"), Log(tmp_path / "there")]
    for log, where in zip(logs, (None, executor), strict=True):
        resources = {"log": log, "model": Model("m", server.url)}
        accounts.append(
            streamed(everything(), {"words": ["a", "bad", "c"]}, resources=resources, executor=where)
        )
    here, there = accounts
    assert there == here
    assert there["results"]["cards[0]"][0].word == "#A!"
    assert there["traces"]["story"][0]["prompt"][0]["content"] == "#A! #C!"
    assert [event.kind for event in there["events"]["flaky"]] == ["started", "retried", "retried", "executed"]
    assert "".join(event.text for event in there["events"]["story"]) == "An answer to 7 characters."
    assert logs[1].names() == ["a", "bad", "c", "flaky", "flaky", "flaky"]
    assert (os.getpid() in dict(logs[1].rows()).values()) == isinstance(executor, ThreadPoolExecutor)


def test_a_failure_has_the_users_own_exception_as_its_cause(executor):
    class Local(KeyError):
        pass

    def fail(kind: str) -> int:
        errors = {"init": Refused(7, reason="no"), "local": Local("k"), "lock": ValueError("locked")}
        errors["lock"].connection = threading.Lock()
        raise errors[kind]

    pipeline, causes = Pipeline("failing"), []
    pipeline.input("kind", str)
    pipeline.node(fail)
    with pipeline.open(store=":memory:", executor=executor) as work:
        for kind in ("init", "local", "lock"):
            with pytest.raises(RunFailed, match="Node 'fail' failed") as caught:
                work.run({"kind": kind})
            causes.append(caught.value.__cause__)
    expected = [(Refused, "7: no"), (Local, "'k'"), (ValueError, "locked")]
    assert [(type(cause), str(cause)) for cause in causes] == expected
    assert causes[0].code == 7


@pytest.mark.parametrize("limit", [{"max_calls": 2}, {"max_tokens": 30}])
def test_a_limit_holds_and_resume_pays_only_for_the_rest(executor, server, limit):
    pipeline = Pipeline("limited")
    pipeline.input("topics", list[str])
    pipeline.resource("model", Model, default=Model("m", server.url))

    @pipeline.node(each="topics")
    def notes(topics: str, model: Model) -> str:
        return model.text(topics)

    # As in a local run, calls that are under way have not counted their tokens yet.
    workers = 1 if "max_tokens" in limit else None
    with pipeline.open(store=":memory:", executor=executor, workers=workers) as work:
        with pytest.raises(LimitReached, match=next(iter(limit))):
            work.run({"topics": list("abcde")}, **limit)
        assert len(server.requests) == 2
        assert work.resume().usage.calls == 3
    assert sorted(request.prompt for request in server.requests) == list("abcde")


def test_reused_nodes_are_never_sent(executor, tmp_path, monkeypatch):
    pipeline, log = logged(tmp_path)
    pipeline.input("words", list[str])

    @pipeline.node(each="words")
    def sizes(words: str, log: Log) -> int:
        log(words)
        return len(words)

    sent, submit = [], executor.submit
    monkeypatch.setattr(executor, "submit", lambda *args, **kw: sent.append(1) or submit(*args, **kw))
    for name, words, total in (("one", "ab", 2), ("one", "bac", 3), ("other", "cab", 3)):
        with pipeline.open(name, store=tmp_path / "store", executor=executor) as work:
            work.run({"words": list(words)})
        assert len(sent) == total
    assert log.names() == ["a", "b", "c"]


def test_effects_are_applied_once_by_the_coordinator(executor):
    class Outbox:
        def __init__(self):
            self.lock, self.applied = threading.Lock(), []

        def fingerprint(self):
            return "outbox"

        def apply(self, key, old, new, idempotency_key):
            self.applied.append((key, new, os.getpid()))

    pipeline, outbox = Pipeline("mail"), Outbox()
    pipeline.resource("outbox", Outbox, default=outbox)

    @pipeline.node(effect="outbox")
    def letters() -> dict[str, str]:
        return {"kim": "hello"}

    @pipeline.node
    def reader(outbox: Outbox) -> int:
        return os.getpid()

    with pipeline.open(store=":memory:", executor=executor) as work:
        work.run()
        assert work.run()["reader"] == os.getpid()
    assert outbox.applied == [("kim", "hello", os.getpid())]


def test_memo_with_a_model(executor, server):
    resources = {"model": Model("m", server.url)}
    there = streamed(memo, {}, resources=resources, executor=executor)
    assert len(server.requests) == len(there["results"]) == 10
    assert there == streamed(memo, {}, resources=resources)


@pytest.mark.parametrize(
    ("dialogue", "lines"),
    [
        (travel, ["친구랑 도쿄 가려고. 맛집이 제일 중요해.", "3박 4일이고 인당 100만원 정도."]),
        (schedule, ['Save "dentist" on 2031-03-04 at 10:00', "Show my schedule on 2031-03-04"]),
    ],
    ids=["travel", "schedule"],
)
def test_dialogues(executor, dialogue, lines, tmp_path, monkeypatch):
    monkeypatch.setattr(Database, "__reduce__", None, raising=False)  # a worker would read another file
    talks = []
    for name, where in (("here", None), ("there", executor)):
        with dialogue.open("kim", store=tmp_path / name, executor=where) as chat:
            replies = [chat.say(line, at=SUNDAY) for line in lines]
            talks.append([(reply.text, reply.facts, reply.run.executed) for reply in replies])
            assert replies[-1].complete and replies[-1].plan
            assert chat.workspace.verify() == []
    assert talks[0] == talks[1]


def test_cancelling_starts_nothing_more_and_resume_finishes(executor, tmp_path):
    pipeline, log = logged(tmp_path)
    pipeline.input("items", list[int])

    @pipeline.node(each="items")
    def held(items: int, log: Log) -> int:
        log(str(items))
        log.wait_at_gate()
        return items

    async def cancel(work):
        task = asyncio.create_task(work.arun({"items": list(range(60))}))
        while not log.rows():
            await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    with pipeline.open(store=":memory:", executor=executor) as work:
        try:
            asyncio.run(cancel(work))
            time.sleep(0.3)  # word of it reaches the workers
        finally:
            log.open_gate()
        time.sleep(0.3)
        assert work.head is None and len(log.rows()) < 40
        assert work.resume()["held"] == list(range(60))
        assert work.verify() == []


def test_anything_else_is_no_executor():
    with pytest.raises(InputError, match="Dask Client or a concurrent"):
        memo.open(store=":memory:", executor="tcp://127.0.0.1:1")
