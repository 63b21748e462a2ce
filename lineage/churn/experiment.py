"""Applying each edit twice: by replay in one workspace, and by a full rerun in a fresh store."""

from __future__ import annotations

import copy
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from lineage.churn.judge import Judge, Side, reach
from lineage.churn.metrics import Data, figures, totals
from lineage.churn.observer import Observer
from lineage.churn.snapshot import snapshot
from lineage.data.paths import ABSENT
from lineage.engine import requests
from lineage.engine.resources import program_of
from lineage.engine.setup import Setup
from lineage.engine.shapes.log import Put, length_of
from lineage.errors import InputError, LineageError
from lineage.history.run import Run, RunFailed, view_of
from lineage.targets.loading import Opened, Target
from lineage.workspace import Workspace, timeline_of

if TYPE_CHECKING:
    from lineage.execution.events import Event
    from lineage.pipeline import Pipeline
    from lineage.pipelines import Conversation, Dialogue


@dataclass(frozen=True)
class Edit:
    action: Literal["set", "pin", "unpin", "undo", "say"]
    subject: str = ""
    """The node to pin or unpin, or the words to say."""
    value: Any = None
    """The pin, or what to set by address."""
    place: str = ""

    def __str__(self) -> str:
        subject = ", ".join(self.value) if self.action == "set" else self.subject
        return f"{self.action} {subject}".strip()


_NOTHING = Side(None, {}, [], [], 0.0)


class Experiment:
    """Its stores are in memory, and no effect is applied."""

    def __init__(
        self,
        pipeline: Pipeline,
        dialogue: Dialogue | None = None,
        resources: Mapping[str, object] | None = None,
        on_event: Callable[[Event], object] | None = None,
    ) -> None:
        self._observer = Observer(pipeline)
        self._graph = self._observer.graph()
        self._options: Data = {"resources": resources, "on_event": on_event}
        if dialogue := copy.copy(dialogue):
            dialogue.pipeline = self._observer.pipeline
        self._target = Target(self._observer.pipeline, dialogue)

    def report(self, edits: Sequence[Edit]) -> Data:
        """`setup` is the first run, which is in no total."""
        setup, *rows = self._rows(deque(edits))
        return {"target": self._graph.name, "setup": setup, "edits": rows, "total": totals(rows)}

    def _rows(self, edits: deque[Edit]) -> Iterator[Data]:
        with self._opened() as (work, chat):
            judge = Judge(self._observer, program_of(self._observer, work._settings.resources).resources)
            old_replay = old_rerun = _NOTHING
            for edit in [self._setup(work, edits), *edits]:
                with _placed(edit):
                    replay = self._replay(work, chat, edit)
                    rerun = self._rerun(replay)
                verdict = judge.judge(replay, rerun, min(map(self._log_length, (old_replay, replay))))
                reached, unreached = reach(old_replay.artifacts, replay.artifacts)
                yield {
                    "edit": str(edit) if edit.value != {} or edit.action != "set" else "defaults",
                    "place": edit.place,
                    "reached": reached,
                    "unreached": list(unreached),
                    "replay": figures(old_replay, replay, reached, unreached),
                    "rerun": figures(old_rerun, rerun, reached, unreached),
                    **verdict._asdict(),
                    "conflicts": list(replay.run.conflicts if replay.run else ()),
                }
                old_replay, old_rerun = replay, rerun

    def _setup(self, work: Workspace, edits: deque[Edit]) -> Edit:
        """Takes the first entry, and as many more as it needs to give every input a value."""
        if self._target.dialogue and edits:
            return edits.popleft()
        inputs = self._graph.inputs.values()
        if not edits or all(source.default is not ABSENT or source.spec.path for source in inputs):
            return Edit("set", value={})
        setup = edits.popleft()
        while setup.action == "set" and edits and edits[0].action == "set":
            if edits[0].value.keys() & setup.value.keys() or _is_enough(work, setup):
                break
            setup = replace(setup, value=setup.value | edits.popleft().value)
        return setup

    def _replay(self, work: Workspace, chat: Conversation | None, edit: Edit) -> Side:
        def apply() -> Run:
            if edit.action == "pin":
                return work.pin(edit.subject, edit.value)
            if edit.action == "unpin":
                return work.unpin(edit.subject)
            if edit.action == "undo":
                return work.undo()
            if chat is None:
                return work.run(edit.value)
            reply = chat.say(edit.subject) if edit.action == "say" else chat.edit(edit.value)
            assert reply.run is not None
            return reply.run

        self._observer.start()
        return self._observe(apply)

    def _rerun(self, replay: Side) -> Side:
        """From the same inputs and pins, with no result at hand."""
        if (run := replay.run) is None:
            return _NOTHING
        sources = [source.spec for source in self._graph.inputs.values()]
        inputs = {spec.name: run[spec.name] for spec in sources if not (spec.path or spec.is_log)}
        with self._opened() as (work, _):
            for log in (spec.name for spec in sources if spec.is_log):
                self._write_log(work, log, run[log])
            pins = {each.subject: run[name] for name, each in replay.artifacts.items() if each.is_pinned}
            self._observer.start(pins)
            return self._observe(lambda: work.run(inputs))

    def _write_log(self, work: Workspace, log: str, entries: Sequence[object]) -> None:
        """As the edits of an unfinished run, so that no node runs before the last entry is there."""
        program = program_of(self._observer, work._settings.resources)
        for entry in entries:
            with timeline_of(work).locked() as journal:
                Setup(program, journal, requests.Edit({log: Put(entry)}))
                journal.save()

    def _observe(self, apply: Callable[[], Run]) -> Side:
        began = time.perf_counter()
        run = apply()
        seconds, observer = time.perf_counter() - began, self._observer
        return Side(
            run if run.id else None, snapshot(self._graph, run), observer.calls, observer.positions, seconds
        )

    def _log_length(self, side: Side) -> int:
        logs = (name for name, source in self._graph.inputs.items() if source.spec.is_log)
        return sum(length_of(view_of(side.run).state, log) for log in logs) if side.run else 0

    @contextmanager
    def _opened(self) -> Iterator[Opened]:
        with ExitStack() as stack:
            options: Data = {**self._options, "store": ":memory:"}
            if self._target.takes_db:
                folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
                options["db"] = f"{folder}/empty.sqlite"
            opened = self._target.open(**options)
            with opened.workspace:
                yield opened


def _is_enough(work: Workspace, setup: Edit) -> bool:
    try:
        work.preview(setup.value)
    except InputError:
        return False
    return True


@contextmanager
def _placed(edit: Edit) -> Iterator[None]:
    place = f"{edit.place}: " if edit.place else ""
    try:
        yield
    except RunFailed as failure:  # there is no workspace left to resume
        raise LineageError(f"{place}{failure}") from failure.__cause__
    except InputError as error:
        raise InputError(f"{place}{error}") from None
