"""One repeat: write the memo once, then make each edit to it under each condition."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.churn import loops
from benchmarks.churn.counting import CountedModel, counted_memo, is_cut
from benchmarks.churn.metrics import measure
from benchmarks.churn.tasks import READS, SOURCES, TASKS, Task, Texts
from lineage import Model, Run, Workspace

LOOPS = {"loop": loops.loop, "loop with note": loops.loop_with_note, "stronger loop": loops.stronger_loop}
CONDITIONS = (*LOOPS, "full rerun", "replay")


@dataclass(frozen=True)
class Outcome:
    task: str
    condition: str
    metrics: dict[str, float | None]
    old: Texts
    new: Texts


def outcomes(model: Model | None) -> Iterator[Outcome]:
    """For each task and each of `measurable(model)`."""
    with TemporaryDirectory() as folder:
        trial = _Trial(model, Path(folder))
        for task in TASKS:
            for condition in measurable(model):
                yield trial.outcome(task, condition)


def measurable(model: Model | None) -> list[str]:
    """Replay goes first, so that a server's prompt cache helps the others rather than it."""
    return [condition for condition in reversed(CONDITIONS) if model or condition not in LOOPS]


class _Trial:
    def __init__(self, model: Model | None, folder: Path) -> None:
        self._model = model and CountedModel(model)
        self._folder = folder
        self._executions: list[str] = []
        self._pipeline = counted_memo(self._executions)
        # The same first draft for all, and a workspace for each edit to start from.
        with self._open("draft", store="kept") as work:
            self._old = _texts(work.run())
            for task in TASKS:
                with work.fork(task):
                    pass

    def outcome(self, key: str, condition: str) -> Outcome:
        task, replies = TASKS[key], self._model.replies if self._model else []
        edited = task.applied(self._old)
        replies.clear()
        self._executions.clear()
        started = time.perf_counter()
        if condition in LOOPS:
            rewrites = LOOPS[condition](self._model, task, edited)
            self._executions.extend(rewrites)
            new = {**edited, **rewrites}
        else:
            # A full rerun is the same edit in an empty store.
            with self._open(key, store="kept" if condition == "replay" else key) as work:
                new = _texts(_edit(work, task, edited[task.edited]))
        seconds = time.perf_counter() - started
        costs = {
            "steps executed": len(self._executions),
            "model calls": len(replies),
            "input tokens": sum(reply.tokens.input for reply in replies),
            "output tokens": sum(reply.tokens.output for reply in replies),
            "replies cut short": sum(map(is_cut, replies)),
            "seconds": seconds,
        }
        return Outcome(key, condition, measure(task, self._old, new) | costs, self._old, new)

    def _open(self, name: str, store: str) -> Workspace:
        return self._pipeline.open(name, store=self._folder / store, resources={"model": self._model})


def _edit(work: Workspace, task: Task, text: str) -> Run:
    return work.run({task.edited: text}) if task.edited in SOURCES else work.pin(task.edited, text)


def _texts(run: Run) -> Texts:
    return {name: run[name] for name in (*SOURCES, *READS)}
