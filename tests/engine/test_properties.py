"""Random graphs under random edits, judged by an oracle that shares nothing with the runtime."""

import random

import pytest

from lineage import InputError, RunFailed
from lineage.engine import decide
from tests.support import Probe, probed

pytestmark = pytest.mark.slow

KEYS = "abc"


def body(name, noisy):
    """The result spells out what it was made from, so staleness shows in the value itself."""

    def node(probe: Probe, **read: str | list[str] | None) -> str:
        serial = probe(f"{name} {read}")
        if name in probe.broken:
            raise ValueError(name)
        return expected(name, read) + (f"#{serial}" if noisy else "")

    return node


def item_body(name, noisy):
    whole = body(name, noisy)

    def node(probe: Probe, item: str, **read: str | list[str] | None) -> str:
        return whole(probe, item=item, **read)

    return node


def expected(name, read):
    # Few distinct values, so that parents often rerun to the same result.
    return f"{name}:{random.Random(repr(read)).randrange(3 if name.endswith(('0', '5')) else 10**9)}"


class World:
    def __init__(self, seed, noisy, store):
        self.random = rng = random.Random(seed)
        self.pipeline, self.probe = probed()
        self.pipeline.input("table", dict[str, str], default=dict.fromkeys(KEYS, "0"))
        self.pipeline.input("items", list[str], default=["0", "1"])
        self.pipeline.input("on", bool, default=True)
        self.nodes = {}
        for index in range(rng.randint(3, 12)):
            name, sources = f"n{index}", [*(f"table.{key}" for key in KEYS), *self.nodes]
            inputs = {f"p{n}": source for n, source in enumerate(rng.sample(sources, rng.randint(1, 3)))}
            each, when = rng.random() < 0.2, "on" if rng.random() < 0.15 else None
            self.nodes[name] = inputs, each, when
            self.pipeline.node(
                (item_body if each else body)(name, noisy),
                name=name,
                inputs={"item": "items", **inputs} if each else inputs,
                each="item" if each else None,
                when=when,
            )
        self.store = store
        self.reopen()

    def reopen(self):
        self.work = self.pipeline.open(store=self.store)

    def edit(self):
        rng = self.random
        choices = {f"table.{key}": str(rng.randrange(3)) for key in KEYS}
        choices.update(items=rng.choices("0123", k=rng.randrange(4)), on=rng.random() < 0.7)
        return dict(rng.sample(sorted(choices.items()), rng.randint(1, 2)))

    def calls(self, run):
        """Each node or item that should have a value, and what it should have read."""

        def value(source):
            if source.startswith("table."):
                return run["table"][source[-1]]
            return run[source] if source in run else None  # noqa: SIM401

        for node, (inputs, each, when) in self.nodes.items():
            read = {parameter: value(source) for parameter, source in inputs.items()}
            if when and not run["on"]:
                assert node in run.skipped
            elif each:
                assert run[node] == [run[f"{node}[{i}]"] for i in range(len(run["items"]))]
                yield from ((f"{node}[{i}]", node, {"item": x, **read}) for i, x in enumerate(run["items"]))
            else:
                yield node, node, read


def check_edits(seed, store):
    world = World(seed, noisy=False, store=store)
    paid = set()
    for _ in range(12):
        edits = world.edit()
        forecast = world.work.preview(edits)
        assert world.probe.take() == []
        run = world.work.run(edits)
        wanted = {f"{node} {read}" for _, node, read in world.calls(run)}
        assert world.probe.take() == sorted(wanted - paid)
        assert len(run.executed) == len(wanted - paid)
        paid |= wanted
        nodes = {name.partition("[")[0] for name in run.executed}
        assert {name.partition("[")[0] for name in forecast.will_run} <= nodes
        assert nodes <= {name.partition("[")[0] for name in forecast.will_run + forecast.may_run}

        fresh = world.pipeline.open(store=":memory:").run(
            {name: run[name] for name in ("table", "items", "on")}
        )
        world.probe.take()
        assert (sorted(run.executed + run.reused), run.skipped) == (
            sorted(fresh.executed + fresh.reused),
            fresh.skipped,
        )
        for name, node, read in world.calls(run):
            assert run[name] == fresh[name] == expected(node, read)
            assert run.identity(name) == fresh.identity(name)


@pytest.mark.parametrize("seed", range(25))
def test_replay_equals_a_run_from_nothing_and_executes_nothing_twice(seed):
    check_edits(seed, ":memory:")


def test_the_oracle_rejects_a_cache_that_ignores_a_read(monkeypatch):
    real = decide.reuse_key
    monkeypatch.setattr(decide, "reuse_key", lambda node, recipe, reads: real(node, recipe, reads[:1]))
    with pytest.raises(AssertionError):
        for seed in range(5):
            check_edits(seed, ":memory:")


@pytest.mark.parametrize("seed", range(25))
def test_every_artifact_of_the_head_was_made_from_its_parents_current_values(seed, tmp_path):
    world = World(seed, noisy=True, store=tmp_path)
    rng, made_from, pinned_on = world.random, {}, {}
    world.work.run()
    for step in range(40):
        work, head = world.work, world.work.head
        name = rng.choice([name for name, _, _ in world.calls(head)] or ["n0"])
        world.probe.broken = {rng.choice(list(world.nodes))} if rng.random() < 0.2 else set()
        action, arguments = rng.choice(
            [
                *[(work.run, [world.edit()])] * 4,
                (work.pin, [name, f"pin {step}"]),
                (work.unpin, [rng.choice(head.pinned or [name])]),
                (work.reroll, [name]),
                (work.undo, []),
                (work.redo, []),
                (work.resume, []),
                (world.reopen, []),
                (world.pipeline.open("scrap", store=tmp_path).delete, []),
            ]
        )
        try:
            action(*arguments)
        except RunFailed as failure:
            assert world.work.head.id == head.id
            for pin in failure.run.pinned:
                pinned_on.setdefault(failure.run[pin], None)
        except InputError:
            assert world.work.head.id == head.id

        head = world.work.head
        for name, node, read in world.calls(head):
            value = head[name]
            if name not in head.pinned:
                assert value.partition("#")[0] == expected(node, read)
                assert made_from.setdefault(value, read) == read
            elif (then := pinned_on.setdefault(value, read)) is not None:
                assert (name in head.conflicts) >= (then != read)
                assert (
                    "in conflict" in head.why(name) if then != read else "in conflict" not in head.why(name)
                )
        assert world.work.verify() == []
