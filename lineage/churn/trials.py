"""Running one case under one variant, on the part of a pipeline that the chosen nodes need."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from lineage.base.hashing import tagged_hash
from lineage.data.paths import ABSENT
from lineage.engine.dispatch import Dispatcher
from lineage.engine.replay import Replay
from lineage.engine.requests import Edit, Terms
from lineage.engine.setup import Setup
from lineage.engine.sources import Sources
from lineage.engine.transaction import Transaction
from lineage.errors import InputError, LimitReached, LineageError
from lineage.execution.events import Event
from lineage.graph.declarations import InputSpec, NodeSpec
from lineage.graph.definition import Definition
from lineage.graph.graph import Graph
from lineage.graph.structure import Program, Structures
from lineage.history.run import Run, RunFailed, Waiting
from lineage.history.view import RunView
from lineage.store.artifacts import Artifacts
from lineage.store.journal import locked
from lineage.store.records import VOLATILE, Changes
from lineage.store.state import Draft, State
from lineage.store.store import Store
from lineage.store.trials import TrialJournal, trial_name
from lineage.workspace import DEFAULT_WORKERS


class Part(Definition):
    """Some nodes and what they need, without effects. It has the whole's hashes, so it shares results."""

    def __init__(self, whole: Definition, chosen: Collection[str], given: Collection[str]) -> None:
        """An input that is `given` is not read from its file."""
        super().__init__(whole.name)
        self._whole = whole
        needed = {name for node in whole.graph().needed_for(chosen) for name in (node.name, *node.parents)}
        for name, spec in whole.declared.specs.items():
            if isinstance(spec, NodeSpec | InputSpec) and name not in needed:
                continue
            if isinstance(spec, NodeSpec):
                spec = replace(spec, effect=None, approval=False)
            elif isinstance(spec, InputSpec) and name in given:
                spec = replace(spec, path=None, pattern=None)
            self.declared.specs[name] = spec

    def hashed(self) -> tuple[Graph, Structures]:
        return self.graph(), self._whole.hashed()[1]


def trial_id(program: Program, store: Store, edits: Mapping[str, Any]) -> str:
    """Raises `InputError` for bad edits. Code and files are left out, so that a rerun keeps its row."""
    draft, graph = Draft(State()), program.graph
    Sources(graph, program.structures, draft, Artifacts(store)).edit(edits)
    required = (name for name, each in graph.inputs.items() if each.default is ABSENT and not each.spec.path)
    if missing := [repr(name) for name in required if draft.get(name) is None]:
        raise InputError(f"These inputs have no value and no default: {', '.join(missing[:10])}.")
    inputs = {name: record.digest for name, record in draft.changes.items() if record}
    parts = sorted({**inputs, **program.resource_digests}.items())
    return tagged_hash("trial", *graph.nodes, *(f"{name}={digest}" for name, digest in parts))


def run_trial(
    program: Program,
    store: Store,
    trial: str,
    edits: Mapping[str, Any],
    terms: Terms,
    on_event: Callable[[Event], None] | None,
    samples: Changes,
) -> tuple[Run, LineageError | None]:
    """What it made, and what stopped it. `samples` carries volatile results to the case's next variant."""
    pipeline = program.graph.name
    with locked(store, trial_name(pipeline, trial), pipeline, terms.stopped.is_set) as lock:
        journal = TrialJournal(lock, trial)
        try:
            return _Headless(
                program, journal, Edit(edits), terms, DEFAULT_WORKERS, on_event, None, samples=samples
            ).run(), None
        except (RunFailed, Waiting, LimitReached) as stop:
            return stop.run, stop


@dataclass(kw_only=True)
class _Headless(Transaction):
    """Starts from nothing, and ends without a commit."""

    samples: Changes

    def _replay(self, setup: Setup) -> Run:
        setup.decider.recovered.update(self.samples)
        return super()._replay(setup)

    def _commit(self, setup: Setup, dispatcher: Dispatcher, replay: Replay) -> RunView:
        dispatcher.save()
        self._finish(setup)
        return self._view(None, setup, dispatcher.report)

    def _stop(self, setup: Setup, dispatcher: Dispatcher) -> LineageError:
        stop = super()._stop(setup, dispatcher)
        self._finish(setup)
        return stop

    def _finish(self, setup: Setup) -> None:
        assert isinstance(self.journal, TrialJournal)
        made = setup.draft.changes
        self.samples.update({name: each for name, each in made.items() if each and VOLATILE in each.marks})
        self.journal.drop_rows(setup.calls.payments()[0])
        self.journal.finish(made)
