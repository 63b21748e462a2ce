"""One repeat: write the memo once, then make each edit to it under each condition."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks.churn import loops
from benchmarks.churn.counting import CountedModel, counted_memo, is_cut
from benchmarks.churn.metrics import measure
from benchmarks.churn.tasks import NEW_CONSTRAINT, READS, SOURCES, Task, Texts, tasks
from lineage import Run, Workspace
from lineage.pipelines import memo, revising_memo

LOOPS = {"loop": loops.loop, "loop with note": loops.loop_with_note, "stronger loop": loops.stronger_loop}
REVISING = "replay, revising"
CONDITIONS = (*LOOPS, "full rerun", "replay", REVISING)


@dataclass(frozen=True)
class Outcome:
    task: str
    condition: str
    metrics: dict[str, float | None]
    old: Texts
    new: Texts


class Trial:
    def __init__(
        self, model: CountedModel | None, sources: Mapping[str, str] = SOURCES, repeat: int = 1
    ) -> None:
        self._model, self._sources, self._repeat = model, sources, repeat
        self._executions: list[str] = []
        with self.open("replay") as work:
            self.draft = texts_of(work.run())

    def outcomes(self, conditions: Sequence[str] = CONDITIONS) -> Iterator[Outcome]:
        for key, task in tasks(self.draft).items():
            for condition in reversed(CONDITIONS):
                if condition in conditions and (self._model or condition not in LOOPS):
                    yield self._outcome(key, task, condition)

    def _outcome(self, key: str, task: Task, condition: str) -> Outcome:
        # Going back to the first draft would cost replay nothing. So this task starts from a store whose
        # only draft was written with the constraint.
        is_withdrawal = not task.new
        with self.open(condition) as work:
            first = edit(work, NEW_CONSTRAINT, self.draft) if is_withdrawal else work.run()
            old = texts_of(first)
            if condition in LOOPS:
                self.start(f"{key}, {condition}")
                rewrites = LOOPS[condition](self._model, task, old)
                self._executions.extend(rewrites)
                new = {**task.applied(old), **rewrites}
            elif condition == "full rerun":
                with self.open(condition) as empty:
                    self.start(f"{key}, {condition}")
                    new = texts_of(edit(empty, task, old))
            else:
                self.start(f"{key}, {condition}")
                new = texts_of(edit(work, task, old))
        metrics = measure(task, old, new, self.draft if is_withdrawal else None)
        return Outcome(key, condition, metrics | self.costs(), old, new)

    @contextmanager
    def open(self, condition: str, sources: Texts | None = None) -> Iterator[Workspace]:
        """An empty store. Until `start`, the model answers as it did for the first draft."""
        self.start("draft")
        graph = revising_memo if condition == REVISING else memo
        pipeline = counted_memo(graph, sources or self._sources, self._executions)
        with pipeline.open(store=":memory:", resources={"model": self._model}) as work:
            yield work

    def start(self, scope: str) -> None:
        self._executions.clear()
        if self._model:
            self._model.start(f"{self._repeat}: {scope}")

    def costs(self) -> dict[str, float | None]:
        """Since `start`."""
        replies = self._model.replies if self._model else []
        return {
            "steps executed": len(self._executions),
            "model calls": len(replies),
            "input tokens": sum(reply.tokens.input for reply in replies),
            "output tokens": sum(reply.tokens.output for reply in replies),
            "replies cut short": sum(map(is_cut, replies)),
        }


def edit(work: Workspace, task: Task, old: Texts) -> Run:
    text = task.applied(old)[task.edited]
    return work.run({task.edited: text}) if task.edited in SOURCES else work.pin(task.edited, text)


def texts_of(run: Run) -> Texts:
    return {name: run[name] for name in (*SOURCES, *READS)}
