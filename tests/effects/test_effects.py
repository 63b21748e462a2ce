import asyncio
import contextlib
import random

import pytest
from pydantic import BaseModel

from lineage import DELETE, DefinitionError, EffectConflict, InputError, Pipeline, RunFailed
from lineage.engine.timeline import Timeline
from lineage.store.connect import connect
from lineage.upkeep.gc import collect_garbage
from lineage.upkeep.transfer import export_workspace, import_workspace


class Note(BaseModel):
    text: str


class Crash(BaseException):
    """Nothing catches it, so the runtime is left as a kill would leave it."""


class Board:
    """Honours the idempotency key, and records each call that it acts on."""

    def __init__(self):
        self.notes, self.receipts, self.calls = {}, {}, []
        self.before = self.after = None

    def apply(self, key, old, new, idempotency_key):
        if self.before:
            raise self.before
        if idempotency_key not in self.receipts:
            self.notes.pop(key, None)
            self.calls.append((key, old and old.text, new and new.text))
            self.notes.update({key: new.text} if new else {})
            self.receipts[idempotency_key] = {"number": len(self.receipts)}
        if self.after:
            raise self.after
        return self.receipts[idempotency_key]

    def take(self):
        calls, self.calls = self.calls, []
        return calls


def posting(board, store, suffix="", name=None, **options):
    pipeline = Pipeline("posting")
    pipeline.input("texts", dict[str, str], default={})
    pipeline.input("other", int, default=0)
    pipeline.resource("board", Board)

    @pipeline.node
    def drafts(texts: dict[str, str]) -> dict[str, str]:
        return {key: text + suffix for key, text in texts.items()}

    @pipeline.node(effect="board", **options)
    def notes(drafts: dict[str, str]) -> dict[str, Note]:
        return {key: Note(text=text) for key, text in drafts.items() if text != "!" or 1 / 0}

    return pipeline.open(name, store=store, resources={"board": board})


def states(run):
    return {effect.key: effect.status for effect in run.effects}


@pytest.fixture
def board():
    return Board()


def test_only_the_difference_is_applied(board, tmp_path):
    work = posting(board, tmp_path)
    run = work.run({"texts": {"a": "A", "b": "B"}})
    assert board.take() == [("a", None, "A"), ("b", None, "B")]
    assert [(e.key, e.status, e.receipt) for e in run.effects][1] == ("b", "applied", {"number": 1})
    assert (posting(board, tmp_path).run().effects, work.head.effects, board.take()) == (run.effects,) * 2 + (
        [],
    )
    for text in "XAXA":
        work.run({"texts.a": text})
    assert board.take() == [("a", "A", "X"), ("a", "X", "A")] * 2
    removed = work.run({"texts.b": DELETE})
    assert (removed.effects[0].action, board.notes) == ("remove", {"a": "A"})
    work.undo()
    assert board.notes == {"a": "A", "b": "B"}
    work.redo()
    assert (board.notes, states(run)) == ({"a": "A"}, {"a": "applied", "b": "applied"})
    assert states(work.history()[1])["a"] == "superseded"


def test_previews_failed_runs_and_forks_apply_nothing(board, tmp_path):
    work = posting(board, tmp_path)
    work.run({"texts.a": "A"})
    work.run({"texts.a": "B"})
    board.take()
    assert [(e.key, e.action) for e in work.preview({"texts.a": "A"}).effects] == [("a", "update")]
    assert [(e.node, e.key) for e in work.preview({"texts.a": "new"}).effects] == [("notes", None)]
    assert work.preview({"other": 1}).effects == ()
    with pytest.raises(RunFailed):
        work.run({"texts": {"b": "!"}})
    fork = work.fork("fork")
    assert states(fork.run()) == {"a": "applied"}
    run = fork.run({"texts.a": "F"})
    assert (states(run), states(fork.resume()), board.take()) == ({"a": "waiting"}, {"a": "waiting"}, [])
    fork.approve("notes", run.digest("notes"))
    assert board.take() == [("a", "B", "F")]


def test_a_failing_target_leaves_it_pending_until_resume(board, tmp_path):
    work = posting(board, tmp_path)
    board.before = OSError("down")
    run = work.run({"texts.a": "A"})
    assert (states(run), states(work.head), work.head.id) == ({"a": "pending"}, {"a": "pending"}, run.id)
    assert "OSError: down" in run.why("notes")
    board.before = None
    assert (states(work.resume()), board.take()) == ({"a": "applied"}, [("a", None, "A")])


def test_a_record_that_the_target_refuses_can_be_edited_or_given_up(tmp_path):
    class Fussy(Board):
        def apply(self, key, old, new, idempotency_key):
            if new and new.text == "rude":
                raise ValueError("no")
            return super().apply(key, old, new, idempotency_key)

    work = posting(board := Fussy(), tmp_path)
    work.run({"texts.a": "rude"})
    assert (states(work.run({"texts.a": "kind"})), board.take()) == ({"a": "applied"}, [("a", None, "kind")])
    work.run({"texts.a": "rude"})
    assert states(work.undo()) == {"a": "pending"}
    assert (states(work.settle("notes", "a", applied=False)), board.take()) == ({"a": "applied"}, [])


def test_a_conflict_is_reported_and_not_forced(board, tmp_path):
    work = posting(board, tmp_path)
    work.run({"texts.a": "A"})
    board.before = EffectConflict("someone else moved it")
    assert work.run({"texts.a": "B"}).conflicts == ("notes",)
    board.before = None
    assert states(work.run({"texts.b": "X"})) == {"a": "conflict", "b": "applied"}
    assert (work.run({"texts.a": "A"}).conflicts, board.notes) == ((), {"a": "A", "b": "X"})


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(15))
def test_the_world_ends_as_declared_whatever_crashes(seed, board, tmp_path):
    rng = random.Random(seed)
    posting(board, tmp_path).run()
    for _ in range(30):
        work = posting(board, tmp_path)
        board.before = rng.choice([None] * 4 + [Crash(), OSError()])
        board.after = rng.choice([None] * 4 + [Crash(), OSError()])
        texts = {key: rng.choice("XY") for key in rng.sample("abc", rng.randrange(4))}
        with contextlib.suppress(Crash, InputError):
            rng.choice([work.undo, work.redo, *[lambda w=work, t=texts: w.run({"texts": t})] * 3])()
        if rng.random() < 0.3:
            collect_garbage(connect(tmp_path))
            board.before = board.after = None
            run = work.resume()
            assert (board.notes, set(states(run).values()) - {"applied"}) == (run["texts"], set())
            assert work.verify() == []


def test_a_deploy_rewrites_nothing_until_approved(board, tmp_path):
    posting(board, tmp_path).run({"texts": {"a": "A", "b": "B"}})
    board.take()
    work = posting(board, tmp_path, suffix=".")
    assert {e.status for e in work.preview().effects} == {"pending"}, "not known before the node has run"
    for edits in ({"other": 1}, None):
        assert states(work.run(edits)) == {"a": "waiting", "b": "waiting"}
    assert states(work.run({"texts.a": "X"})) == {"a": "applied", "b": "waiting"}
    assert board.take() == [("a", "A", "X.")]
    work.approve("notes", work.head.digest("notes"))
    assert board.take() == [("b", "B", "B.")]
    run = posting(board, tmp_path, suffix="?").run({"texts.c": "C"})
    assert (states(run), board.take()) == (
        {"a": "waiting", "b": "waiting", "c": "applied"},
        [("c", None, "C?")],
    )


def test_an_edit_that_comes_with_a_deploy_is_applied(board, tmp_path):
    posting(board, tmp_path).run({"texts.a": "A"})
    posting(board, tmp_path, suffix=".").run({"texts.a": "B"})
    assert board.notes == {"a": "B."}


def test_an_approval_is_bound_to_the_content(board, tmp_path):
    work = posting(board, tmp_path, approval=True)
    work.run()
    first, second = work.run({"texts.a": "A"}), work.run({"texts.a": "B"})
    with pytest.raises(InputError, match="not what was approved"):
        work.approve("notes", first.digest("notes"))
    assert (states(work.resume()), board.take()) == ({"a": "waiting"}, [])
    for _ in range(2):
        [effect] = work.approve("notes", second.digest("notes"), by="kim").effects
    assert (effect.status, effect.approved_by, board.take()) == ("applied", "kim", [("a", None, "B")])
    for move in (work.undo, work.undo, work.resume, work.redo, work.redo, work.run):
        move()
    assert (states(work.head), board.take()) == ({"a": "applied"}, [])


def test_a_conflicting_pin_upstream_blocks_approval(board, tmp_path):
    work = posting(board, tmp_path, approval=True)
    work.run({"texts.a": "A"})
    work.pin("drafts", {"a": "mine"})
    run = work.run({"texts.a": "B"})
    with pytest.raises(InputError, match="pin on 'drafts' is in conflict"):
        work.approve("notes", run.digest("notes"))
    work.approve("notes", work.pin("drafts", {"a": "mine"}).digest("notes"))
    assert board.notes == {"a": "mine"}


@pytest.mark.parametrize("applied", [True, False])
def test_a_crash_in_mid_call_is_unknown_until_a_person_settles_it(applied, board, tmp_path):
    work = posting(board, tmp_path, approval=True)
    digest = work.run({"texts.a": "A"}).digest("notes")
    board.before = Crash()
    with pytest.raises(Crash):
        work.approve("notes", digest)
    board.before = None
    forked = work.fork("fork").approve("notes", digest)
    for run in (work.head, work.resume(), work.run(), work.approve("notes", digest), forked):
        assert states(run) == {"a": "unknown"}
    assert states(work.settle("notes", "a", applied=applied)) == {"a": "applied" if applied else "waiting"}
    assert board.take() == []
    work.approve("notes", digest)
    assert board.take() == ([] if applied else [("a", None, "A")])


def test_an_approved_effect_that_failed_is_finished_by_resume_unless_it_changed(board, tmp_path):
    work = posting(board, tmp_path, approval=True)
    for text, edits, sent in (("A", {"other": 1}, [("a", None, "A")]), ("B", {"texts.a": "C"}, [])):
        board.before = OSError("down")
        assert states(work.approve("notes", work.run({"texts.a": text}).digest("notes"))) == {"a": "pending"}
        board.before = None
        work.run(edits)
        assert board.take() == []
        work.resume()
        assert board.take() == sent


def test_the_ledger_moves_with_an_export_and_an_undo_without_the_target_waits(board, tmp_path):
    work = posting(board, tmp_path / "here")
    work.run({"texts.a": "A"})
    work.run({"texts.a": "B"})
    export_workspace(connect(tmp_path / "here"), "posting", tmp_path / "file")
    import_workspace(connect(tmp_path / "there"), tmp_path / "file")
    board.take()
    assert (states(posting(board, tmp_path / "there").run()), board.take()) == ({"a": "applied"}, [])
    assert Timeline(connect(tmp_path / "there"), "posting").undo().effects[0].status == "pending"
    posting(board, tmp_path / "there").resume()
    assert board.take() == [("a", "B", "A")]


def test_an_async_target_and_keys_that_tell_workspaces_apart(tmp_path):
    keys = []

    class Mailer:
        async def apply(self, key, old, new, idempotency_key):
            keys.append(idempotency_key)
            return new

    kim, lee = (posting(Mailer(), tmp_path, name=name) for name in ("kim", "lee"))
    assert kim.run({"texts.a": "A"}).effects[0].receipt == {"text": "A"}
    asyncio.run(kim.arun({"texts.a": "B"}))
    lee.run({"texts.a": "A"})
    first, second, third = (key.split(":")[0] for key in keys)
    assert (len(set(keys)), first) == (3, second)
    assert first != third


def test_mistakes_in_declaring_an_effect():
    def records() -> dict[str, int]: ...

    def text() -> str: ...

    for fn, options, message in (
        (records, {"effect": "bord"}, "Did you mean 'board'"),
        (records, {"approval": True}, "goes with effect="),
        (text, {"effect": "board"}, "records by key"),
    ):
        pipeline = Pipeline("wrong")
        pipeline.resource("board", Board)
        with pytest.raises(DefinitionError, match=message):
            pipeline.node(fn, **options)
            pipeline.open(store=":memory:")
    with pytest.raises(InputError, match="needs a method apply"):
        posting(object(), ":memory:").run()


def test_content_that_was_once_held_can_be_reached_by_an_edit(board, tmp_path):
    posting(board, tmp_path).run({"texts.a": "A"})
    work = posting(board, tmp_path, suffix=".")
    work.run()
    work.run({"texts.a": "X"})
    assert (states(work.run({"texts.a": "A"})), board.notes) == ({"a": "applied"}, {"a": "A."})


@pytest.mark.parametrize("cut", [Crash(), TimeoutError(), ConnectionResetError()], ids=repr)
def test_a_call_in_doubt_is_settled_before_the_next_change(cut, board, tmp_path):
    work = posting(board, tmp_path)
    board.after = cut
    with contextlib.suppress(Crash):
        work.run({"texts.a": "A"})
    board.before, board.after = RuntimeError("down"), None
    for text in "BC":
        assert states(work.run({"texts.a": text})) == {"a": "pending"}
    board.before = None
    work.resume()
    assert board.take() == [("a", None, "A"), ("a", "A", "C")]


def test_a_cancelled_async_call_is_made_again_with_its_key(tmp_path):
    keys = []

    class Slow:
        async def apply(self, key, old, new, idempotency_key):
            keys.append(idempotency_key)
            if len(keys) == 1:
                raise asyncio.CancelledError

    work = posting(Slow(), tmp_path)
    with contextlib.suppress(asyncio.CancelledError):
        asyncio.run(work.arun({"texts.a": "A"}))
    assert (states(work.head), states(work.resume())) == ({"a": "pending"}, {"a": "applied"})
    assert keys == [keys[0]] * 2


@pytest.mark.parametrize("error", [asyncio.CancelledError, TimeoutError, ConnectionResetError])
def test_an_approved_call_that_got_no_answer_is_unknown(error, tmp_path):
    sent = []

    class Mailer:
        async def apply(self, key, old, new, idempotency_key):
            sent.append(key)
            raise error

    work = posting(Mailer(), tmp_path, approval=True)
    with contextlib.suppress(asyncio.CancelledError):
        work.approve("notes", work.run({"texts.a": "A"}).digest("notes"))
    assert (states(work.resume()), sent) == ({"a": "unknown"}, ["a"])
