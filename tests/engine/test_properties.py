"""Random graphs under random edits, judged by an oracle that shares nothing with the runtime."""

import random

import pytest

import lineage
from lineage import InputError, Pipeline, Run, RunFailed, Waiting
from lineage.engine import decide
from lineage.workspace import timeline_of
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


def composed_bodies(name, asks, noisy):
    """For no collection, one and two. `tag` tells the copies of an included node apart."""

    def whole(probe: Probe, tag: str, **read: str | list[str] | None) -> str:
        label = f"{tag}{name} {sorted(read.items())}"
        if read.get("item") == "bad":
            raise ValueError(label)
        said = lineage.ask(str, label) if asks else label
        if tag + name in probe.broken:
            raise ValueError(label)
        serial = probe(label)
        return expected(name, said) + (f"#{serial}" if noisy else "")

    def single(probe: Probe, tag: str, item: str, **read: str | list[str] | None) -> str:
        return whole(probe, tag, item=item, **read)

    def paired(probe: Probe, tag: str, item: str, beside: str, **read: str | list[str] | None) -> str:
        return whole(probe, tag, item=item, beside=beside, **read)

    return whole, single, paired


class Composed:
    """A random pipeline, included in another twice, once through a third. `nodes` is that graph, flat."""

    def __init__(self, seed, noisy, store):
        self.random, self.noisy, self.store = random.Random(seed), noisy, store
        self.probe = Probe()
        inner, middle, outer = (Pipeline(name) for name in ("inner", "middle", "outer"))
        for pipeline in inner, middle, outer:
            pipeline.input("table", dict[str, str], default=dict.fromkeys(KEYS, "0"))
            pipeline.input("items", list[str], default=["0", "1"])
            pipeline.input("on", bool, default=True)
            pipeline.input("tag", str, default="")
        inner.input("extra", str | None, default=None)
        self.nodes, wired = {}, {name: name for name in ("table", "items", "on")}
        local = self.grow(inner, "n", {"extra": None})
        outer.include(inner, "a", inputs=wired)
        self.copy(local, "a/", "a/extra")
        feed = self.random.choice([name for name, (_, each, _) in self.nodes.items() if not each] or ["tag"])
        middle.input("extra", str | None)
        middle.include(inner, "c", inputs={**wired, "extra": "extra"})
        outer.include(middle, "b", inputs={**wired, "extra": feed})
        self.copy(local, "b/c/", feed)
        self.nodes |= self.grow(outer, "m", {name: each for name, (_, each, _) in self.nodes.items()})
        self.pipeline = outer
        self.reopen()

    def grow(self, pipeline, letter, known):
        rng, nodes = self.random, {}
        pipeline.resource("probe", Probe, default=self.probe)
        for name in (f"{letter}{index}" for index in range(rng.randint(2, 4))):
            sources = [*(f"table.{key}" for key in KEYS), *known]
            inputs = {f"p{n}": source for n, source in enumerate(rng.sample(sources, rng.randint(1, 2)))}
            each = rng.choice([(), (), ("item",), ("item", "beside")])
            lists = ["items", *(other for other, theirs in known.items() if theirs)]
            inputs |= zip(each, ["items", rng.choice(lists)], strict=False)
            when = "on" if rng.random() < 0.15 else None
            body = composed_bodies(name, rng.random() < 0.25, self.noisy)[len(each)]
            options = (
                {"each": each, "on_error": "skip"} if each and rng.random() < 0.7 else {"each": each or None}
            )
            pipeline.node(body, name=name, inputs=inputs, when=when, **options)
            nodes[name], known[name] = (inputs, each, when), each
        return nodes

    def copy(self, local, prefix, extra):
        renamed = {"extra": extra} | {name: prefix + name for name in local}
        for name, (inputs, each, when) in local.items():
            self.nodes[prefix + name] = {p: renamed.get(s, s) for p, s in inputs.items()}, each, when

    def reopen(self):
        self.work = self.pipeline.open(store=self.store)

    def edit(self):
        edits = World.edit(self) | {"a/tag": "a/", "b/c/tag": "b/c/"}
        if "items" in edits and self.random.random() < 0.3:
            edits["items"].insert(self.random.randrange(2), "bad")
        return edits

    def needed(self, targets):
        found = {name for name in self.nodes for target in targets if f"{name}/".startswith(f"{target}/")}
        for name in reversed(self.nodes):
            found |= self.nodes.keys() & self.nodes[name][0].values() if name in found else set()
        return found

    def check(self, run, promised, made_from):
        """Whatever can be read is current, and the promised nodes lack nothing."""
        lacking = set()

        def value(source):
            if source.startswith("table."):
                return run["table"][source[-1]]
            return run[source] if source in run else None  # noqa: SIM401

        def check_one(name, node, read):
            label = f"{node} {sorted(read.items())}"
            if name not in run:
                lacking.add(node)
            elif name not in run.pinned:
                assert run[name].partition("#")[0] == expected(node.rpartition("/")[2], label), name
                assert made_from.setdefault(run[name] if self.noisy else label, label) == label

        for node, (inputs, each, when) in self.nodes.items():
            read = {parameter: value(source) for parameter, source in inputs.items()}
            items = [f"{node}[{index}]" for index in range(len(run["items"]))]
            if lacking & {*inputs.values()}:
                lacking.add(node)
                assert not any(name in run for name in (node, *items)), node
            elif (when and not run["on"]) or any(read[parameter] is None for parameter in each):
                assert not any(name in run for name in (node, *items)), node
            elif not each:
                check_one(node, node, read)
            else:
                for index, (name, item) in enumerate(zip(items, run["items"], strict=True)):
                    own = {"item": item}
                    if "beside" in each:
                        own["beside"] = (
                            item if inputs["beside"] == "items" else value(f"{inputs['beside']}[{index}]")
                        )
                    if None in own.values() or (item == "bad" and name not in run.pinned):
                        assert name not in run
                    elif not (node in run and name in run.failed):
                        check_one(name, node, read | own)
                if node in run:
                    assert node not in lacking and run[node] == [run[name] for name in items if name in run]
                else:
                    lacking.add(node)
        assert not lacking & promised


def finished(work, act, *arguments):
    """A person answers every question with its own text."""
    try:
        return act(*arguments)
    except Waiting as waiting:
        return finished(work, work.answer, waiting.questions[0].id, waiting.questions[0].text)


def check_composed(seed, store, noisy):
    world, made_from = Composed(seed, noisy, store), {}
    rng, everything = world.random, set(world.nodes)
    paid, answered, rerolled, promises, promised = set(), set(), set(), {}, None
    finished(world.work, world.work.run, {"a/tag": "a/", "b/c/tag": "b/c/"})
    paid.update(world.probe.take())
    for step in range(30):
        work, head, questions = world.work, world.work.head, world.work.questions
        name = rng.choice([*head.executed, *head.reused, *head.skipped, *head.pinned, *head.failed] or ["m0"])
        targets = rng.sample([*world.nodes, "a", "b", "b/c"], rng.randint(1, 2))
        world.probe.broken = {rng.choice(list(world.nodes))} if rng.random() < 0.15 else set()
        question = rng.choice(questions or [None])
        kind, arguments, options = rng.choice(
            [
                *[("run", [world.edit()], {})] * 2,
                *[("run", [world.edit()], {"targets": targets})] * 4,
                *([("answer", [question.id, question.text], {})] * 16 if question else []),
                ("pin", [name, f"pin {step}"], {}),
                ("unpin", [rng.choice(head.pinned or [name])], {}),
                ("reroll", [name], {}),
                *((kind, [], {}) for kind in ("undo", "redo", "resume")),
            ]
        )
        before = promised
        if kind == "run":
            promised = world.needed(targets) if options else everything
        elif promised is None:
            promised = everything if kind == "resume" else promises.get(head.id, everything)
        rerolled |= {name.partition("[")[0]} if kind == "reroll" else set()
        answered |= {question.text} if kind == "answer" else set()
        try:
            run = getattr(work, kind)(*arguments, **options)
        except (RunFailed, Waiting) as stop:
            assert work.head.id == head.id
            world.check(stop.run, set(), made_from)
            world.check(Run(timeline_of(work).unfinished()), set(), made_from)
        except InputError:
            assert kind not in ("run", "answer") and (work.head.id, work.questions) == (head.id, questions)
            promised = before
        else:
            if kind not in ("undo", "redo"):
                promises[run.id] = promised
            assert work.questions == ()
            world.check(run, promises.get(run.id, everything), made_from)
            if kind == "run" and not (options or noisy or run.pinned or world.probe.broken):
                assert_equals_a_run_from_nothing(world, run, rerolled)
            promised = None

        ran = world.probe.take()
        for label in [*ran, *(question.text for question in work.questions)]:
            is_again = label in paid or (label in answered and label not in ran)
            assert not is_again or label.split()[0] in rerolled, label
        assert len(ran) == len(set(ran)) or rerolled
        assert not options or {label.split()[0] for label in ran} <= world.needed(targets)
        paid.update(ran)
        # Like a bad reply, an answer on which its node fails is asked for again.
        answered = {label for label in answered if label.split()[0] not in world.probe.broken}
        world.check(work.head, promises.get(work.head.id, everything), made_from)
        assert work.verify() == []
        if store != ":memory:":
            world.reopen()


def assert_equals_a_run_from_nothing(world, run, rerolled):
    ran, other = world.probe.take(), world.pipeline.open(store=":memory:")
    fresh = finished(
        other, other.run, {name: run[name] for name in ("table", "items", "on", "a/tag", "b/c/tag")}
    )
    world.probe.ran = ran
    assert (run.skipped, run.failed) == (fresh.skipped, fresh.failed)
    for name in (*fresh.executed, *fresh.reused):
        assert run[name] == fresh[name]
        assert rerolled or run.identity(name) == fresh.identity(name)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 10, 13, 22, 33, 37, 44])
def test_includes_targets_and_questions_leave_nothing_stale_and_repeat_nothing(seed, tmp_path):
    check_composed(seed, ":memory:" if seed % 4 else tmp_path, noisy=bool(seed % 2))
