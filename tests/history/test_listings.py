"""A run's lists are made without a pass over the graph. They must be what such a pass would give."""

from contextlib import suppress

from lineage import RunFailed
from lineage.history.run import view_of
from lineage.views.runs import STATUSES, outcome_data
from tests.support import Probe, probed


def chains():
    pipeline, probe = probed()
    pipeline.input("words", list[str], default=["a", "b"])

    def step(x: int, probe: Probe) -> int:
        probe(str(x))
        return x + 1

    for chain in "abc":
        pipeline.input(f"{chain}0", int, default=10 * ord(chain))
        for place in (1, 2, 3):
            gate = {"when": "b0"} if (chain, place) == ("b", 2) else {}
            pipeline.node(step, name=f"{chain}{place}", inputs={"x": f"{chain}{place - 1}"}, **gate)

    @pipeline.node(each="words")
    def loud(words: str) -> str:
        return words.upper()

    return pipeline, probe


def test_lists_events_and_results_follow_each_change(location):
    (pipeline, probe), events = chains(), []
    work = pipeline.open(store=location, on_event=events.append)
    probe.broken = {"6"}

    def failing():
        with suppress(RunFailed):
            work.run({"c0": 5})
        probe.broken = set()
        return work.resume()

    for change, expected in [
        (work.run, {"reused": []}),
        (lambda: work.run({"a0": 1}), {"executed": ["a1", "a2", "a3"], "restored": []}),
        (lambda: work.run({"b0": 0}), {"skipped": ["b2", "b3"]}),
        (lambda: work.pin("a2", 50), {"pinned": ["a2"], "conflicts": []}),
        (lambda: work.pin("loud[1]", "!"), {"pinned": ["a2", "loud[1]"]}),
        (lambda: work.run({"a0": 2, "words": ["a"]}), {"conflicts": ["a2", "loud[1]"]}),
        (lambda: work.run({"b0": 980}), {"skipped": [], "restored": ["b1", "b2", "b3"]}),
        (lambda: work.unpin("a2"), {"pinned": [], "conflicts": ["loud[1]"]}),
        (failing, {"executed": ["c2", "c3"], "failed": []}),
        (work.run, {"executed": [], "restored": []}),
    ]:
        events.clear()
        run = change()
        view, data = view_of(run), outcome_data(run, None)
        assert {key: sorted(data[key]) for key in expected} == expected
        for status in STATUSES:
            assert data[status] == [name for name in view.listed() if view.status(name) == status]
        last_heard = {event.node: event.kind for event in events}
        assert last_heard == {name: view.status(name) for name in view.listed()}
        assert data["results"] == {name: run[name] for name in ("a3", "b3", "c3", "loud") if name in run}
