"""What a node's calls and steps cost again after a limit, a failure, an edit or a reroll."""

import asyncio
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date

import pytest
from pydantic import BaseModel

from lineage import DefinitionError, LimitReached, Model, ModelError, Pipeline, RunFailed, step
from lineage.history.run import view_of
from lineage.store.connect import connect
from lineage.testing import ScriptedModel
from lineage.upkeep.gc import collect_garbage
from lineage.upkeep.transfer import export_workspace, import_workspace
from lineage.workspace import timeline_of
from tests.execution.remote.support import until

RAN = []


class World:
    """A model whose every reply differs, and switches that no hash sees."""

    def __init__(self, store):
        self.store, self.down, self.broken, self.pause = store, set(), False, 0
        self._count = itertools.count(1)
        self.model = ScriptedModel(self._answer)

    def fingerprint(self):
        return "world"

    def _answer(self, prompt):
        time.sleep(self.pause)
        return ModelError("503") if prompt in self.down else f"{prompt}#{next(self._count)}"

    def check(self):
        if self.broken:
            raise RuntimeError("broken")

    def paid(self):
        prompts, self.model.calls[:] = [call.prompt for call in self.model.calls], []
        return prompts

    def open(self, body, workspace="kim", **options):
        pipeline = Pipeline("calls")
        pipeline.input("prompts", list[str], default=list("abc"))
        pipeline.input("by_key", dict[str, str], default={})
        pipeline.resource("model", Model, default=self.model)
        pipeline.resource("world", World, default=self)
        pipeline.node(body, name="node", **options)
        return pipeline.open(workspace, store=self.store)


@pytest.fixture
def world(tmp_path):
    RAN.clear()
    return World(tmp_path / "store")


def loop(prompts: list[str], model: Model, world: World) -> list[str]:
    replies = [model.text(prompt) for prompt in prompts]
    world.check()
    return replies


def shouting(prompts: list[str], model: Model) -> list[str]:
    return [model.text(prompt).upper() for prompt in prompts]


def fails(action, error=RunFailed):
    with pytest.raises(error) as caught:
        action()
    return caught.value


@pytest.mark.parametrize("place", ["memory", "folder", "postgres"])
def test_a_loop_gets_past_a_limit_and_pays_once_for_each_call(world, place, request):
    world.store = {"memory": ":memory:", "folder": world.store}.get(place) or request.getfixturevalue("url")
    with world.open(loop) as work:
        limit = fails(lambda: work.run({"prompts": list("aabac")}, max_calls=3), LimitReached)
        assert (world.paid(), limit.run.usage.calls) == (list("aab"), 3)
        run = work.run(max_calls=3)
        assert (world.paid(), run["node"]) == (list("ac"), ["a#1", "a#2", "b#3", "a#4", "c#5"])
        assert (run.usage.calls, run.usage.saved.calls, work.head.usage.calls) == (2, 3, 5)
        assert [call["saved"] for call in view_of(run).calls("node")] == [True] * 3 + [False] * 2
        assert (list(timeline_of(work).store.backend.keys("scratch/")), work.verify()) == ([], [])


def test_an_edit_or_new_code_pays_only_for_new_requests(world):
    world.open(loop).run()
    assert world.open(loop).run({"prompts": list("cxa")})["node"] == ["c#3", "x#4", "a#1"]
    assert world.open(shouting).run(max_calls=0)["node"] == ["C#3", "X#4", "A#1"]
    assert world.paid() == list("abcx")
    assert world.open(shouting, version=2).run().usage.calls == 3
    assert world.open(loop, "lee").run({"prompts": ["a"]}).usage.calls == 1


def test_a_server_that_fails_costs_no_earlier_reply(world):
    world.down, work = {"c"}, world.open(loop)
    for _ in range(3):
        fails(work.run)
    world.down = set()
    assert (work.resume()["node"], world.paid()) == (["a#1", "b#2", "c#3"], list("abcccc"))


def test_code_that_fails_asks_its_last_call_afresh_and_then_all(world):
    world.broken, work = True, world.open(loop)
    for expected in ("abc", "c", "abc"):
        fails(work.run)
        assert world.paid() == list(expected)
    assert world.open(shouting).run()["node"] == ["A#5", "B#6", "C#7"]
    fails(world.open(loop, "lee", retries=2).run)
    assert world.paid() == list("abccabc")


def test_a_reroll_asks_afresh_once_and_undo_brings_back_the_old(world):
    work = world.open(loop)
    work.run()
    world.down = {"c"}
    fails(lambda: work.reroll("node"))
    world.down = set()
    assert work.resume()["node"] == ["a#4", "b#5", "c#6"]
    assert work.run({"prompts": ["b"]})["node"] == ["b#5"]
    assert world.open(loop, "lee").run({"prompts": ["b"]})["node"] == ["b#7"], "a rerolled reply is private"
    work.undo()
    work.undo()
    assert work.run({"prompts": ["c"]})["node"] == ["c#3"]


def test_a_volatile_node_asks_afresh_in_each_run_but_not_on_resume(world):
    work = world.open(loop, volatile=True)
    fails(lambda: work.run(max_calls=2), LimitReached)
    assert work.resume()["node"] == ["a#1", "b#2", "c#3"]
    assert work.run()["node"] == ["a#4", "b#5", "c#6"]
    assert list(timeline_of(work).store.backend.keys("call/")) == []


def idea(item: str, model: Model) -> str:
    return f"{item} {model.text('idea')}"


def test_items_have_their_own_replies_which_follow_them(world):
    work = world.open(idea, each="item", inputs={"item": "prompts"})
    a, b, c = [each.split()[1] for each in work.run()["node"]]
    assert len({a, b, c}) == 3
    assert work.run({"prompts": list("xabc")})["node"] == ["x idea#4", f"a {a}", f"b {b}", f"c {c}"]
    for edited in "yz":
        assert work.run({"prompts": [*"xa", edited, "c"]})["node"][2] == f"{edited} {b}"
    keyed = world.open(idea, "lee", each="item", inputs={"item": "by_key"})
    keyed.run({"by_key": {"k": "one"}})
    assert keyed.run({"by_key": {"k": "two", "l": "three"}})["node"] == {
        "k": "two idea#5",
        "l": "three idea#6",
    }


def test_replies_fork_export_and_go_with_their_workspace(world, tmp_path):
    work = world.open(loop)
    work.run()
    work.fork("lee")
    store = connect(world.store)
    export_workspace(store, "kim", tmp_path / "kim.jsonl")
    import_workspace(store, tmp_path / "kim.jsonl", "park")
    work.delete()
    assert world.open(loop, "lee").run({"prompts": ["b"]})["node"] == ["b#2"]
    assert world.open(loop, "park").run({"prompts": ["c"]})["node"] == ["c#3"]
    assert world.open(loop, "new").run({"prompts": ["c"]})["node"] == ["c#4"], "an imported reply is private"
    for name in ("lee", "park", "new"):
        world.open(loop, name).delete()
    assert list(store.backend.keys("")) == []


class Hit(BaseModel):
    title: str
    day: date


@step
def search(query: str) -> list[Hit]:
    RAN.append(query)
    return [Hit(title=query, day=date(2026, 7, 20))]


def searching(prompts: list[str], world: World) -> list[str]:
    titles = [f"{search(prompt)[0].title} {search(prompt)[0].day.year}" for prompt in prompts[:1]]
    world.check()
    return titles


@pytest.mark.parametrize("on_error", ["raise", "skip"])
def test_a_step_is_kept_until_its_node_publishes(world, on_error):
    world.broken, work = True, world.open(searching, on_error=on_error)
    for _ in range(2):
        with suppress(RunFailed):
            work.run()
        collect_garbage(connect(world.store))
    world.broken = False
    run = work.run()
    assert (run["node"], RAN) == (["a 2026"], ["a", "a"])
    assert (
        view_of(run).calls("node")[0].items()
        >= {
            "name": "search",
            "arguments": {"query": "a"},
            "result": [{"title": "a", "day": "2026-07-20"}],
            "saved": True,
        }.items()
    )
    work.run({"prompts": ["a", "other"]})
    assert len(RAN) == 4, "a later replay runs it again"
    work.run({"prompts": list("abc")})
    work.fork("fork").run({"prompts": ["a", "other"]})
    assert len(RAN) == 4
    world.open(searching, "lee", on_error=on_error).run()
    assert len(RAN) == 6, "a result that used a step is private"


def test_undo_discards_the_steps_of_an_unfinished_run(world):
    world.broken, work = True, world.open(searching)
    fails(work.run)
    work.undo()
    fails(work.run)
    assert len(RAN) == 4


def test_calls_inside_a_step_are_numbered_apart(world):
    @step
    async def draft(topic: str) -> str:
        return await world.model.atext(topic)

    async def body(prompts: list[str], model: Model) -> list[str]:
        return [await draft("a"), await model.atext("a"), await model.atext("b")]

    work = world.open(body)
    fails(lambda: work.run(max_calls=2), LimitReached)
    assert work.resume()["node"] == ["a#1", "a#2", "b#3"]


def test_what_is_not_data_is_refused_by_name(world):
    def connect_to(socket: threading.Event) -> str: ...

    with pytest.raises(DefinitionError, match="Step 'connect_to': its parameter 'socket' must be data"):
        step(connect_to)

    @step
    def echo(value):
        return threading.Event() if value == "event" else value

    def body(prompts: list[str]) -> str:
        return echo(prompts[0] if prompts else object())

    assert isinstance(echo("event"), threading.Event), "outside a node it is an ordinary function"
    assert "Step 'echo': its argument 'value'" in str(fails(lambda: world.open(body).run({"prompts": []})))
    assert "Step 'echo': its result" in str(fails(lambda: world.open(body).run({"prompts": ["event"]})))


def pooled(prompts: list[str], model: Model) -> list[str]:
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(model.text, prompts))


def threaded(prompts: list[str], model: Model) -> list[str]:
    replies, errors = [], []

    def ask(prompt):
        try:
            replies.append(model.text(prompt))
        except LimitReached as error:
            errors.append(error)

    for prompt in prompts:
        thread = threading.Thread(target=ask, args=[prompt])
        thread.start()
        thread.join()
    if errors:
        raise RuntimeError("some went wrong")
    return replies


def nested(prompts: list[str], model: Model) -> list[str]:
    inner = Pipeline("inner")
    inner.input("prompts", list[str], default=prompts)
    inner.resource("model", Model, default=model)
    inner.node(idea, each="item", inputs={"item": "prompts"})
    return inner.open(store=":memory:").run()["idea"]


def forgiving(prompts: list[str], model: Model) -> list[str]:
    replies = []
    for prompt in prompts:
        try:
            replies.append(model.text(prompt))
        except Exception:
            replies.append("no idea")
    return replies


async def gathering(prompts: list[str], model: Model) -> list[str]:
    return list(map(str, await asyncio.gather(*map(model.atext, prompts), return_exceptions=True)))


@pytest.mark.parametrize("body", [pooled, threaded, nested, forgiving, gathering])
def test_calls_from_threads_and_inner_pipelines_are_limited_counted_and_saved(world, body):
    work = world.open(body)
    limit = fails(lambda: work.run({"prompts": list("abcdef")}, max_calls=2), LimitReached)
    assert (len(world.paid()), limit.run.usage.calls) == (2, 2)
    assert str(limit).count("resume") == 1
    assert (work.resume().usage.calls, len(world.paid())) == (4, 4)


def test_a_shared_pool_serves_each_caller_as_itself(world):
    with ThreadPoolExecutor(1) as pool:
        world.ask = lambda: pool.submit(world.model.text, "a").result()

        def body(world: World) -> str:
            reply = world.ask()
            world.check()
            return reply

        world.broken = True
        fails(world.open(body).run)
        assert world.ask() == "a#2"


@pytest.mark.parametrize("retries", [0, 1])
def test_after_a_timeout_no_call_starts_and_the_one_under_way_is_kept(world, retries):
    gate = threading.Event()
    world.model = ScriptedModel(lambda prompt: prompt if prompt != "b" or gate.wait() else None)
    error = fails(world.open(loop, timeout=0.3, retries=retries).run)
    assert error.run.usage.calls == len(world.model.calls) == 2 + retries
    gate.set()
    store = connect(world.store)
    until(lambda: len(list(store.backend.keys("call/"))) == 2)
    assert "c" not in world.paid()
    assert (world.open(loop).resume()["node"], world.paid()) == (list("abc"), ["c"])


def test_after_a_cancel_the_reply_under_way_is_awaited_and_not_paid_again(world):
    gate = threading.Event()
    world.model = ScriptedModel(lambda prompt: prompt if prompt != "b" or gate.wait() else None)
    work = world.open(loop)

    async def cancel():
        task = asyncio.create_task(work.arun())
        while len(world.model.calls) < 2:
            await asyncio.sleep(0.005)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel())
    threading.Timer(0.1, gate.set).start()
    assert (work.resume()["node"], world.paid()) == (list("abc"), list("abc"))


@pytest.mark.parametrize("as_text", [False, True])
def test_a_long_loop_is_stored_in_proportion_to_what_was_said(world, as_text):
    def talk(prompts: list[str], model: Model) -> int:
        messages = []
        for prompt in prompts:
            messages.append({"role": "user", "content": prompt * 50})
            reply = model.text(" ".join(m["content"] for m in messages) if as_text else messages)
            messages.append({"role": "assistant", "content": reply})
        return len(messages)

    def size(turns):
        world.store, world.model = ":memory:", ScriptedModel(lambda _: "reply " * 20)
        work = world.open(talk)
        run = work.run({"prompts": [f"turn {n} " for n in range(turns)]})
        assert [call["prompt"] for call in view_of(run).calls("node")] == [
            c.messages for c in world.model.calls
        ]
        backend = timeline_of(work).store.backend
        return sum(len(backend.get(key)) for key in backend.keys(""))

    assert size(100) < 11 * size(10)
