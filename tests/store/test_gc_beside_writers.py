"""`gc` is stopped before each of its reads and steps, and others write to the store meanwhile."""

import random
from contextlib import contextmanager, suppress

import pytest

from lineage import Pipeline, RunFailed, StoreError
from lineage.store import ledger_rows
from lineage.store.backend import Write
from lineage.store.journal import locked
from lineage.store.records import MADE, Record
from lineage.store.store import Store
from lineage.store.trials import TrialJournal, forget_trials, trial_name
from lineage.upkeep import gc
from lineage.upkeep.transfer import export_workspace, import_workspace
from lineage.workspace import timeline_of

TOPICS = 5


class Interrupted:
    """A backend that calls `between` wherever another process could write."""

    def __init__(self, backend, between):
        self._backend, self._between = backend, between
        self.is_locked = False

    def __getattr__(self, name):
        if name in ("get", "get_many", "keys") and not self.is_locked:
            self._between(False)
        return getattr(self._backend, name)

    @contextmanager
    def exclusive(self):
        self._between(True)
        with self._backend.exclusive():
            self.is_locked = True
            try:
                yield
            finally:
                self.is_locked = False


class Shelf:
    def __init__(self):
        self.rows, self.is_broken = {}, False

    def apply(self, key, old, new, idempotency_key):
        self.rows[key] = new

    def fingerprint(self):
        return "shelf"

    def check(self):
        if self.is_broken:
            raise OSError("not now")


def library():
    pipeline = Pipeline("library")
    pipeline.input("topic", int)
    pipeline.resource("shelf", Shelf)

    @pipeline.node
    def book(topic: int) -> list[str]:
        shared = [f"line {line} " * 80 for line in range(120)] if topic % TOPICS == 0 else []  # in pieces
        return [f"topic {topic}", *shared]

    @pipeline.node
    def checked(book: list[str], shelf: Shelf) -> str:
        shelf.check()
        return book[0][:9]

    @pipeline.node(effect="shelf")
    def cards(checked: str) -> dict[str, str]:
        return {f"card {number}": f"{number} on {checked}" for number in range(2)}

    @pipeline.node(effect="shelf", approval=True)
    def letters(checked: str) -> dict[str, str]:
        return {"letter": f"About {checked}"}

    return pipeline


class Others:
    """Few topics, so that what they write has usually been marked as garbage."""

    def __init__(self, location, folder, seed):
        self.random, self.shelf, self.file = random.Random(seed), Shelf(), folder / "export"
        self.first = library().open("first", store=location, resources={"shelf": self.shelf})
        self.store, self.works, self.tried, self.count = timeline_of(self.first).store, [], {}, 0
        self.first.run({"topic": 0})
        export_workspace(self.store, "first", self.file)
        self.first.delete(collect=False)

    def open(self, name):
        self.works.append(work := type(self.first)(name, Store(self.store.backend), self.first._settings))
        return work

    def name(self):
        self.count += 1
        return f"w{self.count}"

    def edit(self):
        return {"topic": self.random.randrange(TOPICS)}

    def litter(self):
        for topic in range(TOPICS):
            work = self.open(self.name())
            work.approve("letters", work.run({"topic": topic}).digest("letters"))
            self.works.pop().delete(collect=False)

    def act(self):
        acts = [self.start, self.try_out, self.bring_in]
        if self.works:
            acts += [self.revise, self.fail, self.approve, self.approve, self.fork, self.delete, self.delete]
        self.random.choice([*acts, self.collect] if self.random.random() < 0.3 else acts)()

    def start(self):
        self.open(self.name()).run(self.edit())

    def revise(self):
        self.random.choice(self.works).run(self.edit())

    def fail(self):
        self.shelf.is_broken = True
        with suppress(RunFailed):
            self.random.choice(self.works).run({"topic": TOPICS + self.edit()["topic"]})
        self.shelf.is_broken = False

    def approve(self):
        work = self.random.choice(self.works)
        if not timeline_of(work).ref().pending:
            work.approve("letters", work.head.digest("letters"))

    def fork(self):
        self.random.choice(self.works).fork(name := self.name()).close()
        self.open(name)

    def delete(self):
        self.works.pop(self.random.randrange(len(self.works))).delete(collect=False)

    def bring_in(self):
        self.open(import_workspace(self.store, self.file, self.name()))

    def try_out(self):
        if self.random.random() < 0.3:
            self.forget()
        with locked(self.store, trial_name("library", trial := "a" * 16), "library") as lock:
            journal = TrialJournal(lock, trial)
            self.tried[trial] = journal.artifacts.add(b"%d" % self.random.randrange(TOPICS))
            journal.finish({"book": Record(MADE, self.tried[trial])})

    def forget(self):
        forget_trials(self.store, "library")
        self.tried.clear()

    def collect(self):
        gc.collect_garbage(self.store)

    def check(self):
        assert [problem for work in self.works for problem in work.verify()] == []
        assert all(self.store.blob(digest) for digest in self.tried.values())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_whatever_is_written_between_the_steps_stays_whole(location, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(gc, "_ROWS_PER_STEP", 25)
    for name, value in {"_SMALL": 0, "_MOST_WEIGHT": 8, "_PER_PAGE": 1}.items():
        monkeypatch.setattr(ledger_rows, name, value if seed % 2 else getattr(ledger_rows, name))
    others = Others(location, tmp_path, seed)
    others.start()
    others.litter()

    def between(is_step):
        for _ in range(3 if is_step else others.random.random() < 0.2):
            others.act()

    gc.collect_garbage(Store(Interrupted(others.store.backend, between)))
    others.check()
    others.collect()
    others.check()
    while others.works:
        others.delete()
    others.forget()
    others.collect()
    assert list(others.store.backend.keys("")) == []


@pytest.mark.parametrize("act", ["start", "fail", "approve", "bring_in", "try_out"])
def test_garbage_that_is_taken_up_just_before_a_step_stays(tmp_path, act):
    others = Others(":memory:", tmp_path, 0)
    others.edit = lambda: {"topic": 0}
    others.try_out()
    others.forget()
    others.random.seed(0)  # so the next trial has the result of the forgotten one
    if act in ("fail", "approve"):
        others.open("kept").run({"topic": 1})
    others.litter()
    gc.collect_garbage(
        Store(Interrupted(others.store.backend, lambda is_step: is_step and getattr(others, act)()))
    )
    others.check()
    if act == "start":
        assert others.open("again").run({"topic": 0}).executed == ()


def test_writers_wait_for_no_history_to_be_read_and_damage_frees_nothing(tmp_path, monkeypatch):
    others = Others(":memory:", tmp_path, 0)
    for _ in range(5):
        others.start()
    backend, under_lock = others.store.backend, []
    watched, get, get_many = Interrupted(backend, bool), backend.get, backend.get_many
    monkeypatch.setattr(backend, "get", lambda key: under_lock.extend([key] * watched.is_locked) or get(key))
    monkeypatch.setattr(
        backend, "get_many", lambda keys: under_lock.extend([*keys] * watched.is_locked) or get_many(keys)
    )
    assert gc.collect_garbage(Store(watched)).rows > 0
    assert under_lock and not [key for key in under_lock if key.startswith("blob/")]

    others.litter()
    backend.write(Write(deletes=[f"blob/{others.works[0].head.id}"]))
    before = set(backend.keys(""))
    with pytest.raises(StoreError, match="missing"):
        others.collect()
    assert set(backend.keys("")) == before
