"""One request, from the workspace's lock to its commit. The head moves only when every node is settled."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from lineage.base.hashing import tagged_hash
from lineage.effects.reconcile import Reconciler
from lineage.effects.status import attach_effects
from lineage.engine.dispatch import Dispatcher, Tally
from lineage.engine.replay import Replay
from lineage.engine.requests import Planned, Request
from lineage.engine.setup import Program, Setup
from lineage.errors import HeadMoved, InputError, LimitReached, LineageError, RunFailed, StoreError
from lineage.execution.events import Event
from lineage.execution.job import Surroundings, describe
from lineage.execution.remote.workers import Workers
from lineage.execution.threads import threads
from lineage.history.run import Run
from lineage.history.view import RunView
from lineage.store.artifacts import item_names
from lineage.store.journal import Journal
from lineage.store.records import FAILED, PINS


def resolve_edits(request: Request, journal: Journal, program: Program) -> Any:
    edits = request.edits
    if not isinstance(edits, Planned):
        return edits
    if edits.set_aside:
        journal.drop_pending()
    ref = journal.ref
    head = attach_effects(RunView.stored(journal.store, ref.head, program.graph), ref) if ref.head else None
    return edits.plan(Run(head) if head else None)


class Transaction:
    def __init__(
        self,
        program: Program,
        journal: Journal,
        request: Request,
        workers: int,
        emit: Callable[[Event], None] | None,
        executor: object = None,
    ) -> None:
        self._program = program
        self._journal = journal
        self._request = request
        self._workers = workers
        self._emit = emit
        self._executor = executor

    def run(self) -> Run:
        journal, request, ref = self._journal, self._request, self._journal.ref
        key = request.idempotency_key
        request_id = None if key is None else tagged_hash("request", key)
        if request_id and (answer := journal.answered(request_id)):
            view = RunView.stored(journal.store, answer[0], self._program.graph)
            return self._with_effects(view if answer[1] else view.revisited(view))
        starts_afresh = isinstance(request.edits, Planned) and request.edits.is_second_try
        if request_id and ref.pending and request_id in ref.pending.requests and not starts_afresh:
            # Its edits are in the journal already.
            request.action, request.edits = "resume", None
        elif request.base is not None and request.base != ref.head:
            now = f"is {ref.head[:12]}" if ref.head else "is empty"
            raise HeadMoved(
                f"The head of {ref.name!r} {now}, not {request.base[:12]}. Read it again, then retry."
            )
        if request.action == "resume" and not (ref.pending or ref.head):
            # Its first run was undone, but perhaps not its effects.
            if ref.redo and self._program.graph.effects:
                return self._with_effects(RunView.empty(journal.store, self._program.graph))
            raise InputError(f"Workspace {ref.name!r} has no run to resume.")

        edits = resolve_edits(request, journal, self._program)
        setup = Setup(self._program, journal, request, edits)
        if request.action != "resume":
            setup.pending.action = _action_text(request, edits)
        if request_id and request_id not in setup.pending.requests:
            setup.pending.requests.append(request_id)
        return self._replay(setup)

    def _replay(self, setup: Setup) -> Run:
        request, program = self._request, self._program
        around = Surroundings(
            program.resources,
            request.budget,
            request.stopped,
            request.loop,
            streams_tokens=request.stream is not None,
            blocks_shared_loop=threads.is_loop_thread(),
        )
        remote = None if self._executor is None else Workers(self._executor, program)
        dispatcher = Dispatcher(self._journal, around, self._workers, self._emit, remote)
        replay = Replay(program, setup.decider, dispatcher, self._emit)
        try:
            try:
                replay.run(setup.seeds())
            except BaseException:
                with contextlib.suppress(StoreError, HeadMoved):
                    dispatcher.abandon()
                raise
            if dispatcher.tally.failures or request.budget.overdrawn:
                raise self._stop(setup, dispatcher)
            view = self._commit(setup, dispatcher, replay)
        finally:
            dispatcher.close()
        return self._with_effects(view)

    def _with_effects(self, view: RunView) -> Run:
        program, journal, request = self._program, self._journal, self._request
        if program.graph.effects and view.id == journal.ref.head:
            reconciler = Reconciler(journal, view, program.graph, program.resources, request.loop)
            reconciler.apply(retry=request.action == "resume")
        elif program.graph.effects:
            attach_effects(view, journal.ref)
        return Run(view)

    def _commit(self, setup: Setup, dispatcher: Dispatcher, replay: Replay) -> RunView:
        journal, graph, draft, head = self._journal, self._program.graph, setup.draft, setup.head
        tally, ref = dispatcher.tally, journal.ref
        journal.drop_pending()
        is_new = bool(draft.changes) or head is None or head.outline != graph.outline_digest
        if is_new:
            candidates = {
                *(head.retry if head else ()),
                *(node.name for node in replay.settled if tally.failed),
            }
            journal.commit(
                draft,
                action=setup.pending.action,
                outline=graph.outline_digest,
                graph=self._program.structures.digest,
                resources=self._program.resource_digests,
                executed=sorted(tally.executed),
                spent={name: list(cost) for name, cost in tally.spent.items()},
                retry=sorted(name for name in candidates if _has_failure(setup, name)),
            )
        assert ref.head is not None
        for request_id in setup.pending.requests:
            journal.answer(request_id, ref.head, is_new=is_new)
        dispatcher.save()
        if ref.prefers_own:
            journal.save()  # results that lost a race in that last write
        return self._view(ref.head, setup, tally)

    def _stop(self, setup: Setup, dispatcher: Dispatcher) -> LineageError:
        """Save all that finished, and make the error for what did not."""
        journal, draft, tally = self._journal, setup.draft, dispatcher.tally
        for name in {*draft.changes, *setup.decider.recovered}:
            (journal.edits if name.startswith(f"[{PINS}]") else journal.results)[name] = draft.get(name)
        dispatcher.save()
        run = Run(self._view(None, setup, tally))
        failed = [name for name in run.failed if name in tally.failures]
        broken = [name for name in failed if not isinstance(tally.failures[name], LimitReached)]
        if not broken:
            cause = tally.failures[failed[0]] if failed else self._request.budget.overdrawn
            limit = LimitReached(f"{cause} What finished is kept; resume to do the rest.")
            limit.run = run
            return limit
        name, others = broken[0], len(broken) - 1
        more = f" ({others} more failed too)" if others else ""
        error = RunFailed(f"Node {name!r} failed{more}: {describe(tally.failures[name])}", name, run)
        error.__cause__ = tally.failures[name]
        return error

    def _view(self, run_id: str | None, setup: Setup, tally: Tally) -> RunView:
        store, graph = self._journal.store, self._program.graph
        state = store.state(run_id) if run_id else setup.draft.freeze()
        before = setup.draft.base
        return RunView(
            store, run_id, lambda: state, lambda: before, graph.outline, tally.executed, tally.spent, graph
        )


def _has_failure(setup: Setup, node: str) -> bool:
    records = map(setup.draft.get, [node, *item_names(node, setup.draft.get(node))])
    return any(record and record.kind == FAILED for record in records)


def _action_text(request: Request, edits: Any) -> str:
    """For the log. It names what was edited, never the values."""
    if isinstance(request.edits, Planned):
        return request.edits.action
    addresses = [".".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in edits or ()]
    subjects = ", ".join(addresses[:5]) + (", ..." if len(addresses) > 5 else "")
    return f"{request.action} {request.node or subjects}".strip()
