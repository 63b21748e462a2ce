import asyncio
import threading
import time
from typing import Any

import pytest
from pydantic import BaseModel

from lineage import DELETE, InputError, LineageError, RunFailed
from tests.support import Facts, Probe, probed, trip


def test_a_field_edit_replays_only_what_reads_it(tmp_path):
    pipeline, probe = trip()
    with pipeline.open("kim", store=tmp_path) as work:
        first = work.run({"facts": Facts(city="Seoul", budget=1)})
        assert first.executed == ("sights", "hotel", "plan")
        probe.take()
        run = work.run({"facts.budget": 2})
    assert probe.take() == ["hotel", "plan"]
    assert (run.executed, run.reused) == (("hotel", "plan"), ("sights",))
    assert run["sights"] == first["sights"]
    assert run.identity("sights") == first.identity("sights")
    assert run.identity("plan") != first.identity("plan")
    assert run["facts"] == Facts(city="Seoul", budget=2)
    assert run.why("hotel") == "hotel ran because facts.budget changed."
    assert "nothing it reads has changed" in run.why("sights")


def test_editing_back_and_other_workspaces_pay_nothing(tmp_path):
    pipeline, probe = trip()
    work = pipeline.open("kim", store=tmp_path)
    first = work.run()
    work.run({"facts.budget": 2})
    probe.take()
    back, other = work.run({"facts.budget": 100}), pipeline.open("lee", store=tmp_path).run()
    assert probe.take() == []
    assert back["plan"] == other["plan"] == first["plan"]
    assert back.identity("plan") == other.identity("plan") == first.identity("plan")


def test_a_run_that_changes_nothing_adds_no_history():
    work = trip()[0].open(store=":memory:")
    first = work.run({"facts.budget": 5})
    again = work.run({"facts.budget": 5})
    assert (again.id, again.executed, len(work.history())) == (first.id, (), 1)


def test_a_parent_that_reruns_to_the_same_value_costs_its_children_nothing():
    pipeline, probe = probed()
    pipeline.input("n", int)

    @pipeline.node
    def sign(n: int) -> bool:
        return n > 0

    @pipeline.node
    def word(sign: bool, probe: Probe) -> str:
        return f"{sign} {probe('word')}"

    work = pipeline.open(store=":memory:")
    first, second = work.run({"n": 1}), work.run({"n": 2})
    assert probe.take() == ["word"]
    assert second.digest("word") == first.digest("word")
    assert second.identity("word") != first.identity("word")


@pytest.mark.parametrize("values", [(1, 1.0, True, "1"), ([], {}, ()), ({"a": 1, "b": 2}, {"b": 2, "a": 1})])
def test_values_that_compare_equal_but_differ_reach_their_readers(values):
    pipeline, _ = probed()
    pipeline.input("table", dict[str, Any])

    def show(value: Any) -> str:
        return repr(value)

    pipeline.node(show, name="x", inputs={"value": "table.x"})
    pipeline.node(show, name="y", inputs={"value": "table.y"})
    work = pipeline.open(store=":memory:")
    assert [work.run({"table.x": value})["x"] for value in values] == [repr(value) for value in values]


def test_a_body_that_changes_its_argument_affects_nobody():
    pipeline, _ = probed()
    pipeline.input("items", list[int], default=[1])

    def grow(items: list[int]) -> list[int]:
        items.append(2)
        return items

    pipeline.node(grow, name="a")
    pipeline.node(grow, name="b")
    run = pipeline.open(store=":memory:", workers=1).run()
    run["a"].append(3)
    assert (run["items"], run["a"], run["b"]) == ([1], [1, 2], [1, 2])


def test_when_skips_and_readers_get_none_or_are_skipped():
    pipeline, probe = probed()
    pipeline.input("flags", dict[str, bool], default={})

    @pipeline.node(when="flags.on")
    def guarded(probe: Probe) -> int:
        return probe("guarded")

    @pipeline.node
    def strict(guarded: int) -> int:
        return guarded

    @pipeline.node
    def lenient(guarded: int | None) -> str:
        return str(guarded)

    work = pipeline.open(store=":memory:")
    run = work.run()
    assert (run.skipped, run["lenient"], "guarded" in run) == (("guarded", "strict"), "None", False)
    with pytest.raises(KeyError, match=r"skipped: flags\.on has no value"):
        run["guarded"]
    assert work.run({"flags.on": True})["strict"] == 0
    assert work.run({"flags.on": False}).skipped == ("guarded", "strict")
    assert work.run({"flags.on": DELETE})["flags"] == {}
    assert work.run({"flags.on": True}).executed == ()
    assert probe.take() == ["guarded"]


def fan_out(kind, **options):
    pipeline, probe = probed()
    pipeline.input("docs", kind)

    @pipeline.node(each="doc", inputs={"doc": "docs"}, **options)
    def summary(doc: str, probe: Probe) -> str:
        probe(doc)
        return doc.upper()

    @pipeline.node
    def report(summary: kind) -> str:
        return str(summary)

    return pipeline.open(store=":memory:"), probe


def test_items_follow_their_content():
    work, probe = fan_out(list[str])
    first = work.run({"docs": ["a", "b", "a"]})
    assert probe.take() == ["a", "b"]
    run = work.run({"docs": ["c", "b", "a", "b"]})
    assert probe.take() == ["c"]
    assert run.executed == ("summary[0]", "report")
    assert run.reused == ("summary[1]", "summary[2]", "summary[3]")
    assert run["summary"] == ["C", "B", "A", "B"]
    assert run.identity("summary[2]") == first.identity("summary[0]")
    run = work.run({"docs": []})
    assert (run["summary"], "summary[0]" in run, work.verify()) == ([], False, [])


def test_a_fan_out_over_none_is_skipped():
    work, _ = fan_out(list[str] | None)
    work.run({"docs": ["a"]})
    run = work.run({"docs": None})
    assert (run.skipped, run["report"], "summary[0]" in run) == (("summary",), "None", False)


def test_a_resource_counts_by_its_fingerprint_and_why_names_the_part():
    class Source:
        def __init__(self, budget):
            self.facts = Facts(city="Rome", budget=budget)

        def fingerprint(self):
            return {"kind": "source", "facts": self.facts}

    pipeline, _ = probed()
    pipeline.resource("source", Source)

    @pipeline.node
    def budget(source: Source) -> int:
        return source.facts.budget

    work = pipeline.open(store=":memory:", resources={"source": (source := Source(1))})
    work.run()
    source.facts.budget = 2
    assert work.run().why("budget") == "budget ran because resource source (facts) changed."


def test_a_dict_fans_out_by_key():
    work, _ = fan_out(dict[str, str])
    work.run({"docs": {"a.md": "x", "$b": "y"}})
    run = work.run({"docs.a.md": "z"})
    assert (run.executed, run["summary"]) == (("summary[a.md]", "report"), {"a.md": "Z", "$b": "Y"})


def test_a_skipped_failure_is_left_out_and_tried_again():
    work, probe = fan_out(list[str], on_error="skip")
    probe.broken = {"b"}
    run = work.run({"docs": ["a", "b", "c"]})
    assert (run.failed, run["summary"], work.head.id) == (("summary[1]",), ["A", "C"], run.id)
    assert "b is broken" in run.why("summary[1]")
    probe.take()
    assert work.run().id == run.id
    probe.broken = set()
    assert work.run()["summary"] == ["A", "B", "C"]
    assert probe.take() == ["b", "b"]


def test_only_run_refreshes_a_volatile_node_and_readers_replay_if_it_differs():
    pipeline, probe = probed()

    @pipeline.node(volatile=True)
    def clock(probe: Probe) -> int:
        return probe("clock") // 3

    @pipeline.node
    def label(clock: int, probe: Probe) -> str:
        probe("label")
        return f"at {clock}"

    work = pipeline.open(store=":memory:")
    assert [work.run().executed for _ in range(3)] == [("clock", "label"), ("clock",), ("clock", "label")]
    assert len(work.history()) == 2
    probe.take()
    work.pin("label", "mine")
    work.undo()
    assert probe.take() == []


def test_a_failure_keeps_the_head_the_edit_and_the_independent_results(tmp_path):
    pipeline, probe = trip()
    work = pipeline.open(store=tmp_path)
    first = work.run()
    probe.broken = {"hotel"}
    with pytest.raises(RunFailed, match="'hotel' failed: ValueError: hotel is broken") as caught:
        work.run({"facts": {"city": "Rome", "budget": 7}})
    failed = caught.value
    assert (failed.node, type(failed.__cause__)) == ("hotel", ValueError)
    assert (failed.run.executed, failed.run.failed, failed.run.skipped) == (
        ("sights",),
        ("hotel",),
        ("plan",),
    )
    assert work.head.id == first.id
    probe.broken = set()
    probe.take()
    run = pipeline.open(store=tmp_path).resume()
    assert probe.take() == ["hotel", "plan"]
    assert (run["facts"], run["sights"]) == (Facts(city="Rome", budget=7), failed.run["sights"])


def test_later_edits_build_on_a_failed_run_and_undo_discards_it():
    pipeline, probe = trip()
    work = pipeline.open(store=":memory:")
    work.run()
    probe.broken = {"plan"}
    for edit in ({"facts.city": "Rome"}, {"facts.budget": 3}):
        with pytest.raises(RunFailed):
            work.run(edit)
    assert work.pin("plan", "by hand")["facts"] == Facts(city="Rome", budget=3)
    with pytest.raises(RunFailed):
        work.unpin("plan")
    assert work.undo().pinned == ("plan",)
    assert work.run()["plan"] == "by hand"


def test_retries_and_events():
    pipeline, _ = probed()

    @pipeline.node(retries=2)
    def flaky(probe: Probe) -> int:
        if probe("flaky") < 2:
            raise OSError("not yet")
        return 1

    events = []
    work = pipeline.open(store=":memory:", on_event=events.append)
    work.run()
    work.run()
    assert [event.kind for event in events] == ["started", "retried", "retried", "executed", "reused"]
    assert events[1].text == "OSError: not yet"


@pytest.mark.parametrize("is_async", [False, True])
def test_a_timeout_fails_the_node(is_async):
    pipeline, _ = probed()

    def blocking() -> int:
        time.sleep(30)

    async def waiting() -> int:
        await asyncio.sleep(30)

    pipeline.node(waiting if is_async else blocking, name="slow", timeout=0.05)
    with pytest.raises(RunFailed, match=r"timeout of 0\.05 s") as caught:
        pipeline.open(store=":memory:").run()
    assert isinstance(caught.value.__cause__, TimeoutError)


@pytest.mark.parametrize("entry", ["run", "arun", "run inside a loop"])
def test_sync_and_async_nodes_run_side_by_side(entry):
    pipeline, probe = probed()
    barrier = threading.Barrier(4, timeout=20)
    probe.hooks["meet"] = barrier.wait

    def blocking(probe: Probe) -> int:
        return probe("meet")

    async def waiting(probe: Probe) -> int:
        return await asyncio.to_thread(probe, "meet")

    for name, fn in zip("abcd", (blocking, waiting) * 2, strict=True):
        pipeline.node(fn, name=name)

    async def main():
        async with pipeline.open(store=":memory:") as work:
            return await work.arun() if entry == "arun" else work.run()

    run = pipeline.open(store=":memory:").run() if entry == "run" else asyncio.run(main())
    assert run.executed == tuple("abcd")


def test_an_async_node_may_run_another_pipeline():
    inner, outer = probed()[0], probed()[0]

    @inner.node
    async def leaf() -> int:
        return 4

    class Runner:
        def fingerprint(self):
            return 1

        def __call__(self):
            return inner.open(store=":memory:").run()["leaf"]

    outer.resource("runner", Runner, default=Runner())

    @outer.node
    async def root(runner: Runner) -> int:
        return runner()

    assert outer.open(store=":memory:").run()["root"] == 4


def test_cancelling_keeps_what_finished(tmp_path):
    pipeline, probe = trip()
    reached, release = threading.Event(), threading.Event()
    probe.hooks["plan"] = lambda: (reached.set(), release.wait(20))
    work = pipeline.open(store=tmp_path)

    async def main():
        task = asyncio.create_task(work.arun({"facts.budget": 9}))
        await asyncio.to_thread(reached.wait, 20)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    release.set()
    assert (work.head, probe.take()) == (None, ["hotel", "plan", "sights"])
    assert work.resume()["facts"].budget == 9
    assert probe.take() == ["plan"]


def test_a_workspace_cannot_be_changed_from_inside_its_own_run():
    pipeline, probe = trip()
    work = pipeline.open(store=":memory:")
    probe.hooks["plan"] = work.undo
    with pytest.raises(RunFailed, match="inside its own run"):
        work.run()


def test_a_result_of_the_wrong_type_is_a_failure_that_names_the_field():
    pipeline, _ = probed()

    class Box(BaseModel):
        size: int

    @pipeline.node
    def box() -> Box:
        made = Box(size=1)
        made.size = "huge"
        return made

    with pytest.raises(RunFailed, match=r"box\.size: Input should be a valid integer"):
        pipeline.open(store=":memory:").run()


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"fact.budget": 1}, "Did you mean 'facts'"),
        ({"facts.budgte": 1}, "Did you mean 'budget'"),
        ({"facts": {"city": "A", "budget": 1, "budgte": 2}}, "Did you mean 'budget'"),
        ({"facts.city": "Rome", "facts.budget": "much"}, r"facts\.budget: Input should be a valid integer"),
        ({"facts.city": DELETE}, r"facts\.city: Field required"),
        ({"facts.city.x": 1}, "str has no field 'x'"),
        ({"hotel": "x"}, "is a node, not an input"),
        ({3: "x"}, "not an address"),
        (["facts"], "Edits are a dict"),
    ],
)
def test_a_wrong_edit_changes_nothing(edits, message):
    pipeline, probe = trip()
    work = pipeline.open(store=":memory:")
    first = work.run()
    probe.take()
    with pytest.raises(InputError, match=message):
        work.run(edits)
    assert (work.run().id, probe.take()) == (first.id, [])


def test_a_missing_input_or_resource_is_named():
    pipeline, _ = probed()
    pipeline.input("topic", str)
    pipeline.resource("database", Probe)

    @pipeline.node
    def rows(topic: str, database: Probe) -> int:
        return 1

    with pytest.raises(LineageError, match="needs the resource 'database'"):
        pipeline.open(store=":memory:").run({"topic": "a"})
    with pytest.raises(InputError, match="Did you mean 'database'"):
        pipeline.open(store=":memory:", resources={"databse": Probe()})
    with pytest.raises(InputError, match="no value and no default: 'topic'"):
        pipeline.open(store=":memory:", resources={"database": Probe()}).run()


@pytest.mark.slow
def test_a_chain_ten_thousand_deep(tmp_path):
    pipeline, _ = probed()
    pipeline.input("n0", int)

    def step(x: int) -> int:
        return x + 1

    for index in range(10_000):
        pipeline.node(step, name=f"n{index + 1}", inputs={"x": f"n{index}"})
    work = pipeline.open(store=tmp_path)
    run = work.run({"n0": 0})
    assert (run["n10000"], len(run.identity("n10000")), work.verify()) == (10_000, 64, [])
