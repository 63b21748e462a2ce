import json
import threading
from typing import Annotated

import pytest
from pydantic import AfterValidator, Base64Str, BaseModel, Field, create_model

from lineage import HeadMoved, InputError, Pipeline, RunFailed, StoreError
from lineage.store.connect import connect
from lineage.upkeep.gc import collect_garbage
from lineage.upkeep.transfer import export_workspace, import_workspace
from tests.engine.test_replay import fan_out
from tests.support import Probe, probed, stored_bytes, trip


def test_a_pin_replays_downstream_only_and_reports_its_conflict():
    pipeline, probe = trip()
    work = pipeline.open(store=":memory:")
    first = work.run()
    probe.take()
    run = work.pin("hotel", "my own")
    assert (probe.take(), run.pinned, run.conflicts) == (["plan"], ("hotel",), ())
    run = work.run({"facts.budget": 5})
    assert (probe.take(), run["hotel"], run.conflicts) == ([], "my own", ("hotel",))
    assert "facts.budget changed" in run.why("hotel")
    assert work.run({"facts.budget": 100}).conflicts == ()
    assert (work.unpin("hotel")["plan"], probe.take()) == (first["plan"], [])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda work: work.pin("sights", "not a list"), "does not fit sights"),
        (lambda work: work.pin("hotle", "x"), "Did you mean 'hotel'"),
        (lambda work: work.pin("facts", "x"), "is an input"),
        (lambda work: work.pin("hotel[0]", "x"), "no item"),
        (lambda work: work.unpin("hotel"), "not pinned"),
        (lambda work: work.undo(), "no earlier run"),
        (lambda work: work.redo(), "no undone run"),
        (lambda work: work.fork("trip"), "already"),
    ],
)
def test_wrong_hand_edits_change_nothing(call, message):
    work = trip()[0].open(store=":memory:")
    first = work.run()
    with pytest.raises(InputError, match=message):
        call(work)
    assert work.run().id == first.id


def test_an_items_pin_follows_its_content_and_outlives_it():
    work, _ = fan_out(list[str])
    work.run({"docs": ["a", "b", "b"]})
    assert work.pin("summary[1]", "mine")["summary"] == ["A", "mine", "B"]
    assert work.run({"docs": ["b", "a"]}).pinned == ("summary[0]",)
    run = work.run({"docs": ["a"]})
    assert (run["summary"], run.conflicts) == (["A"], ("summary[1]",))
    assert "not applied" in run.why("summary[1]")
    assert work.run({"docs": ["c", "a", "b"]})["summary"] == ["C", "A", "mine"]
    work.run({"docs": []})
    assert work.unpin("summary[1]").conflicts == ()


def test_a_failed_item_can_be_pinned():
    work, probe = fan_out(dict[str, str])
    probe.broken = {"y"}
    with pytest.raises(RunFailed):
        work.run({"docs": {"a": "x", "b": "y"}})
    assert work.pin("summary[b]", "mine")["summary"] == {"a": "X", "b": "mine"}


def test_a_reroll_belongs_to_its_workspace_its_forks_and_its_key(tmp_path):
    pipeline, probe = trip()
    work = pipeline.open("kim", store=tmp_path)
    first = work.run()
    rolled = work.reroll("hotel")
    assert rolled.executed == ("hotel", "plan")
    assert rolled.identity("hotel") != first.identity("hotel")
    assert "rerolled" in rolled.why("hotel")
    fork = work.fork("kim2")
    fork.run({"facts.budget": 1})
    probe.take()
    assert fork.run({"facts.budget": 100})["plan"] == rolled["plan"]
    assert pipeline.open("lee", store=tmp_path).run()["plan"] == first["plan"]
    work.undo()
    work.run({"facts.budget": 1})
    assert (work.run({"facts.budget": 100})["plan"], probe.take()) == (first["plan"], [])


@pytest.mark.slow
def test_undo_redo_and_history_execute_nothing(tmp_path):
    pipeline, probe = trip()
    work = pipeline.open(store=tmp_path)
    runs = [work.run({"facts.budget": budget}) for budget in range(120)]
    probe.take()
    assert (work.undo().id, work.undo().executed, work.redo().id) == (runs[-2].id, (), runs[-2].id)
    assert probe.take() == []
    store = connect(tmp_path)
    store.__init__(store.backend)  # forget what this process has cached, so that snapshots are read
    assert [run["plan"] for run in reversed(work.history())] == [run["plan"] for run in reversed(runs)]
    assert work.history()[7].why("hotel") == "hotel ran because facts.budget changed."


def test_diff():
    work = trip()[0].open(store=":memory:")
    work.run()
    old, new = work.pin("hotel", "a b c d"), work.pin("hotel", "a b x d")
    diff = new.diff(old)
    assert (diff["hotel"].changed, diff["hotel"].churn, diff["hotel"].text) == (
        True,
        0.25,
        "a b [-c-]{+x+} d",
    )
    assert (diff["sights"].changed, diff["sights"].churn, diff["sights"].text) == (False, 0, "")
    assert [name for name, change in diff.items() if change.changed] == ["hotel", "plan"]


def test_base_and_idempotency_keys():
    pipeline, probe = trip()
    work = pipeline.open(store=":memory:")
    first = work.run()
    second = work.run({"facts.budget": 1}, base=first.id, idempotency_key="k")
    third = work.run({"facts.budget": 2})
    assert work.run({"facts.budget": 1}, base=first.id, idempotency_key="k").id == second.id
    with pytest.raises(HeadMoved):
        work.run({"facts.budget": 3}, base=second.id)
    assert work.head.id == third.id
    probe.broken = {"plan"}
    with pytest.raises(RunFailed):
        work.run({"facts.budget": 4}, idempotency_key="l")
    probe.broken = set()
    retried = work.run({"facts.budget": 4}, idempotency_key="l")
    assert (retried.executed, work.run(idempotency_key="l").id) == (("plan",), retried.id)


def test_what_the_hash_cannot_see_is_shared_with_forks_alone(tmp_path):
    class Database:
        def __init__(self, row):
            self.row = row

    pipeline, _ = probed()
    pipeline.input("user", int, default=1)
    pipeline.resource("database", Database)

    @pipeline.node
    def row(user: int, database: Database, probe: Probe) -> str:
        return f"{database.row} {probe('row')}"

    kim, lee = (pipeline.open(n, store=tmp_path, resources={"database": Database(n)}) for n in ("kim", "lee"))
    assert (kim.run()["row"], lee.run()["row"]) == ("kim 0", "lee 1")
    kim.run({"user": 2})
    fork = kim.fork("fork")
    kim.delete()
    assert fork.run({"user": 1})["row"] == "kim 0"


def test_a_workspace_follows_its_pipeline_as_it_changes(tmp_path):
    def version(fields, result, *, with_note):
        pipeline = Pipeline("changing")
        pipeline.input("form", create_model("Form", **fields))

        def size(form: BaseModel) -> result:
            return len(form.model_dump())

        pipeline.node(size)
        if with_note:
            pipeline.input("note", str, default="hello")
        return pipeline.open(store=tmp_path)

    work = version({"a": (int, ...)}, int | str, with_note=True)
    work.run({"form.a": 1})
    work.pin("size", "large")

    work = version({"a": (int, ...), "b": (int, ...)}, int, with_note=False)
    with pytest.raises(InputError, match=r"no longer fits: form\.b"):
        work.run()
    run = work.run({"form.b": 2})
    assert (run["size"], run.conflicts, "note" in run) == (2, ("size",), False)
    assert (work.history()[0]["form"], work.history()[0]["note"]) == ({"a": 1}, "hello")
    assert work.verify() == []

    run = version({"a": (int, ...)}, int | str, with_note=True).run()
    assert (run["size"], run.conflicts) == ("large", ())


def test_a_new_description_leaves_a_stored_input_as_it_is(tmp_path):
    def run(description, edits=None):
        loud = Annotated[str, AfterValidator(lambda text: text + "!"), Field(description=description)]
        pipeline = Pipeline("described")
        pipeline.input("plain", create_model("Plain", text=(loud, ...)))
        pipeline.input("coded", create_model("Coded", text=(Base64Str, Field(description=description))))
        done = pipeline.open(store=tmp_path).run(edits)
        return done["plain"].text, done["coded"].text

    assert run("old", {"plain.text": "a", "coded.text": "aGk="}) == run("new") == ("a!", "hi")


def test_a_default_is_followed_until_the_input_is_set(tmp_path):
    def run(default, edits=None):
        pipeline = Pipeline("defaults")
        pipeline.input("n", int, default=default)
        return pipeline.open(store=tmp_path).run(edits)["n"]

    assert [run(1), run(2), run(2, {"n": 2}), run(3)] == [1, 2, 2, 2]


def test_declared_files_count_by_content(tmp_path):
    prompt = tmp_path / "prompt.txt"
    pipeline, probe = probed()
    pipeline.file("prompt", prompt)

    @pipeline.node
    def answer(prompt: str, probe: Probe) -> str:
        probe("answer")
        return prompt

    work = pipeline.open(store=":memory:")
    with pytest.raises(InputError, match=r"prompt\.txt: cannot be read"):
        work.run()
    for data in ("안녕\n".encode(), "안녕\r\n".encode("utf-16"), "안녕\n".encode("utf-8-sig")):
        prompt.write_bytes(data)
        assert work.run()["answer"] == "안녕\n"
    prompt.write_text("new")
    assert work.run().why("answer") == "answer ran because prompt changed."
    assert probe.take() == ["answer", "answer"]


def test_gc_keeps_history_redo_pins_and_unfinished_runs(tmp_path):
    pipeline, probe = trip()
    work = pipeline.open(store=tmp_path)
    work.run()
    work.pin("sights", ["mine"])
    work.undo()
    probe.broken = {"plan"}
    with pytest.raises(RunFailed):
        work.run({"facts.city": "discarded-city"})
    work.undo()
    with pytest.raises(RunFailed):
        work.run({"facts.budget": 2})
    assert collect_garbage(connect(tmp_path)).rows > 0
    assert b"discarded-city" not in stored_bytes(tmp_path)
    probe.broken = set()
    probe.take()
    assert (work.verify(), work.resume().executed, probe.take()) == ([], ("plan",), ["plan"])
    assert work.history()[1]["sights"] == ["mine"]


def test_gc_beside_a_run_that_reuses_garbage(tmp_path):
    pipeline, probe = trip()
    gone = pipeline.open("gone", store=tmp_path)
    sights = gone.run()["sights"]
    gone.delete(collect=False)
    freed = []

    def collect(event):
        if (event.kind, event.node) in (("reused", "sights"), ("started", "plan")):
            thread = threading.Thread(target=lambda: freed.append(collect_garbage(connect(tmp_path)).rows))
            thread.start()
            thread.join()

    work = pipeline.open(store=tmp_path, on_event=collect)
    assert work.run({"facts.budget": 1})["sights"] == sights
    assert (freed[0] > 0, work.verify()) == (True, [])
    work.run({"facts.city": "Rome"})
    probe.take()
    assert (work.run({"facts.city": "Tokyo"})["sights"], probe.take()) == (sights, [])


def test_an_import_replays_for_free_and_changes_no_other_workspace(tmp_path):
    pipeline, probe = trip()
    kim = pipeline.open("kim", store=tmp_path / "here")
    first = kim.run(idempotency_key="k")
    kim.run({"facts.city": "\ud800"})
    last = kim.pin("hotel", "mine")
    export_workspace(connect(tmp_path / "here"), "kim", tmp_path / "kim.jsonl")

    theirs = pipeline.open("lee", store=tmp_path / "there").run()
    assert import_workspace(connect(tmp_path / "there"), tmp_path / "kim.jsonl") == "kim"
    moved = pipeline.open("kim", store=tmp_path / "there")
    probe.take()
    assert (moved.run().identity("plan"), moved.verify()) == (last.identity("plan"), [])
    assert moved.run(idempotency_key="k").id == first.id
    moved.unpin("hotel")
    assert moved.run({"facts.city": "Tokyo"})["plan"] == first["plan"]
    assert pipeline.open("new", store=tmp_path / "there").run()["plan"] == theirs["plan"] != first["plan"]
    assert probe.take() == []
    with pytest.raises(InputError, match="already"):
        import_workspace(connect(tmp_path / "there"), tmp_path / "kim.jsonl")


def test_a_damaged_export_is_refused_whole(tmp_path):
    trip()[0].open(store=tmp_path / "here").run()
    file = tmp_path / "export"
    export_workspace(connect(tmp_path / "here"), "trip", file)
    lines = file.read_text().splitlines()
    newer = json.dumps({**json.loads(lines[0]), "version": 99})
    damaged = [[*lines[:at], *lines[at + 1 :]] for at in range(len(lines))]
    damaged += [[line.replace("Tokyo", "Kyoto") for line in lines], ["[]"], [], [newer, *lines[1:]]]
    for variant in damaged:
        file.write_text("\n".join(variant))
        with pytest.raises((InputError, StoreError), match="export"):
            import_workspace(connect(tmp_path / "there"), file)
    assert not (tmp_path / "there").exists()
