"""One request, from the workspace's lock to its commit. The head moves only when every node is resolved."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lineage.effects.reconcile import Reconciler
from lineage.effects.status import attach_effects
from lineage.engine import pins
from lineage.engine.activity import Activity
from lineage.engine.dispatch import Dispatcher
from lineage.engine.need import RunReport
from lineage.engine.progress import Progress
from lineage.engine.questions import questions_of
from lineage.engine.repeats import differs, first_answer, keyed
from lineage.engine.replay import Replay
from lineage.engine.requests import Planned, Recheck, Request, Respond, Resume, Terms, action_text, content_of
from lineage.engine.setup import Setup
from lineage.engine.shapes.filing import file_results
from lineage.errors import HeadMoved, InputError, LimitReached, LineageError, StoreError
from lineage.execution.events import Event
from lineage.execution.job import NotRun, Surroundings, describe
from lineage.execution.remote.workers import Workers
from lineage.execution.threads import threads
from lineage.execution.usage import Spending, summed
from lineage.graph.structure import Program
from lineage.history.run import Run, RunFailed, Waiting, view_of
from lineage.history.view import RunView
from lineage.store.artifacts import item_names
from lineage.store.index import index_name
from lineage.store.journal import Cancelled, Journal
from lineage.store.records import BLOCKED, FAILED, PINS, REROLLED, SAMPLES, Answer, Cost, node_of


@dataclass
class Transaction:
    program: Program
    journal: Journal
    request: Request
    terms: Terms
    workers: int
    emit: Callable[[Event], None] | None
    executor: object
    activity: Activity | None = None
    tell: Callable[[Journal, RunView, str], None] = lambda *_: None
    """Has a conversation's reply join the journal's next write."""

    def run(self) -> Run:
        journal, terms, ref = self.journal, self.terms, self.journal.ref
        key = keyed(terms.idempotency_key, content_of(self.request), terms.base)
        if first := first_answer(journal, key, self.program.graph):
            return self._with_effects(first)
        is_another = False
        starts_afresh = isinstance(self.request, Planned) and self.request.is_second_try
        if key and ref.pending and key.id in ref.pending.requests and not starts_afresh:
            self.request = Resume()  # its edits are in the journal already
            is_another = differs(journal, key, ref.pending.asked.get(key.id))
        elif terms.base is not None and terms.base != ref.head:
            now = f"is {ref.head[:12]}" if ref.head else "is empty"
            raise HeadMoved(
                f"The head of {ref.name!r} {now}, not {terms.base[:12]}. Read it again, then retry."
            )
        if type(self.request) is Resume and not (ref.pending or ref.head):
            # Its first run was undone, but perhaps not its effects.
            if ref.redo and self.program.graph.effects:
                if key:
                    journal.answer(key.id, Answer(None, False, key.asked))
                    journal.save()
                return self._with_effects(RunView.empty(journal.store, self.program.graph))
            raise InputError(f"Workspace {ref.name!r} has no run to resume.")

        if isinstance(self.request, Recheck) and not ref.head:
            raise InputError(f"Workspace {ref.name!r} has no finished run to recheck.")

        setup = Setup(self.program, journal, self.request)
        if key and key.id not in setup.pending.requests:
            setup.pending.requests.append(key.id)
            setup.pending.asked[key.id] = key.asked
        run = self._replay(setup)
        view_of(run).repeated = view_of(run).request_differs = is_another
        return run

    def _replay(self, setup: Setup) -> Run:
        terms, program = self.terms, self.program
        around = Surroundings(program.resources, terms.stopped, terms.loop, threads.is_loop_thread())
        remote = None if self.executor is None else Workers(self.executor, program)
        dispatcher = Dispatcher(
            self.journal, around, self.workers, self.emit, remote, terms, setup.shelf_of, setup.validity
        )
        replay = Replay(setup.decider, dispatcher, self.emit)
        if self.activity:
            self.activity.progress = Progress(
                program.graph, self.journal, setup.draft, replay, dispatcher, setup.decider.computed
            )
        try:
            try:
                replay.run(setup.seeds())
                if terms.stopped.is_set() and dispatcher.report.failures:
                    raise Cancelled
            except BaseException:
                for name, error in dispatcher.report.failures.items() if terms.stopped.is_set() else ():
                    if isinstance(error, NotRun):  # it was stopped, and has not failed
                        self.journal.note(name, None)
                with contextlib.suppress(StoreError, HeadMoved):
                    dispatcher.abandon()
                raise
            _mark_doubted(setup, dispatcher)
            setup.validity.tell_outer_node(setup.draft)
            _list_questions(setup, dispatcher.report)
            if dispatcher.report.failures or terms.budget.overdrawn or setup.pending.questions:
                raise self._stop(setup, dispatcher)
            view = self._commit(setup, dispatcher, replay)
        finally:
            if remote:
                remote.close()
            dispatcher.close()
        return self._with_effects(view)

    def _with_effects(self, view: RunView) -> Run:
        program, journal, terms = self.program, self.journal, self.terms
        if self.activity and program.graph.effects:
            self.activity.is_sending = True
        if program.graph.effects and view.id == journal.ref.head:
            reconciler = Reconciler(journal, view, program.graph, program.resources, terms.loop)
            reconciler.apply(
                retry=isinstance(self.request, Resume) and not view.repeated,
                then=lambda: self.tell(journal, view, action_text(self.request)),
            )
        elif program.graph.effects:
            attach_effects(view, journal.ref)
        return Run(view)

    def _commit(self, setup: Setup, dispatcher: Dispatcher, replay: Replay) -> RunView:
        journal, graph, draft, head = self.journal, self.program.graph, setup.draft, setup.head
        report, ref = dispatcher.report, journal.ref
        candidates = {
            *(head.retry if head else ()),
            *(
                node.name
                for node in replay.resolved
                if report.failed or setup.decider.needed is not None or (head and head.retry)
            ),
        }
        retry = sorted(name for name in candidates if _lacks_result(setup, name))
        # A node whose failure was let pass has not published, so its steps stay.
        journal.drop_pending(keeps_steps=bool(retry))
        payments, earlier = setup.calls.payments()
        journal.drop_rows(payments)
        file_results(graph, draft, journal.artifacts)
        setup.validity.list_watched(draft, replay.resolved)
        left_out = report.notes.keys() - report.executed
        is_new = bool(draft.changes or left_out) or head is None or head.outline != graph.outline_digest
        if is_new:
            journal.commit(
                draft,
                action=setup.pending.action,
                outline=graph.outline_digest,
                graph=self.program.structures.digest,
                resources=self.program.resource_digests,
                executed=sorted(report.executed),
                spent=_spent(report, earlier),
                retry=retry,
                notes=report.notes,
            )
        assert ref.head is not None
        for request_id in setup.pending.requests:
            journal.answer(request_id, Answer(ref.head, is_new, setup.pending.asked.get(request_id)))
        view = self._view(ref.head, setup, report)
        if not graph.effects:
            self.tell(journal, view, action_text(self.request))
        dispatcher.save()
        if ref.prefers_own:
            journal.save()  # results that lost a race in that last write
        return view

    def _stop(self, setup: Setup, dispatcher: Dispatcher) -> LineageError:
        """Save all that finished, and make the error for what did not."""
        journal, draft, report = self.journal, setup.draft, dispatcher.report
        for name in {*draft.changes, *setup.decider.recovered}:
            (journal.note_edit if name.startswith((f"[{PINS}]", f"[{SAMPLES}]")) else journal.note)(
                name, draft.get(name)
            )
        request = self.request
        if isinstance(request, Respond) and any(q.id == request.id for q in report.questions):
            if key := keyed(self.terms.idempotency_key):  # a refusal does not use it up
                setup.pending.requests.remove(key.id)
                del setup.pending.asked[key.id]
            dispatcher.save()
            complaint = report.complaints.get(request.id, "it is not of the type asked for.")
            return InputError(f"That does not answer question {request.id}, which is still open: {complaint}")
        dispatcher.save()
        run = Run(self._view(None, setup, report))
        if not (report.failures or self.terms.budget.overdrawn):
            return Waiting(questions_of(journal.ref), run)
        failed = [name for name in run.failed if name in report.failures]
        broken = [name for name in failed if not isinstance(report.failures[name], LimitReached)]
        if not broken:
            cause = report.failures[failed[0]] if failed else self.terms.budget.overdrawn
            advice = " What finished is kept; resume to do the rest."  # an inner pipeline's error has it
            limit = LimitReached(str(cause).removesuffix(advice) + advice)
            limit.run = run
            return limit
        name, others = broken[0], len(broken) - 1
        more = f" ({others} more failed too)" if others else ""
        error = RunFailed(f"Node {name!r} failed{more}: {describe(report.failures[name])}", name, run)
        error.__cause__ = report.failures[name]
        return error

    def _view(self, run_id: str | None, setup: Setup, report: RunReport) -> RunView:
        store, graph = self.journal.store, self.program.graph
        state = store.state(run_id) if run_id else setup.draft.freeze()
        before = setup.draft.base
        view = RunView(
            store, run_id, lambda: state, lambda: before, graph.outline, report.executed, report.spent, graph
        )
        view.notes = report.notes
        return view


def _list_questions(setup: Setup, report: RunReport) -> None:
    """An answer leaves the other nodes that wait unexecuted, so their questions stay."""
    draft, nodes, pending = setup.draft, setup.decider.program.graph.nodes, setup.pending
    kept = [row for row in pending.questions if row[1] in setup.decider.still_waiting]
    rows = [*kept, *map(list, report.questions)]
    groups = (item_names(node, draft.get(node)) for node in {node_of(row[1]) for row in rows})
    order = {name: position for names in groups for position, name in enumerate(names)}
    pending.questions = sorted(rows, key=lambda row: (nodes[node_of(row[1])].rank, order.get(row[1], 0)))


def _mark_doubted(setup: Setup, dispatcher: Dispatcher) -> None:
    dispatcher.recorder.check_hashes()
    draft, doubted = setup.draft, dispatcher.report.doubted
    for name in {*draft.changes, *dispatcher.report.executed} if doubted else ():
        if (record := draft.get(name)) and record.kind != FAILED and record.cost and record.key in doubted:
            draft.put(name, record := record._replace(cost=doubted[record.key]))
            draft.put(index_name(node_of(name)), None)
            if REROLLED in record.marks:
                pins.keep_reroll(draft, node_of(name), record)


def _spent(report: RunReport, earlier: list[tuple[str, Spending]]) -> dict[str, list[Any]]:
    """By node, what the whole run has paid: in this try, and in those that failed or were killed."""
    spent = dict(report.spent)
    for name, paid in earlier:
        cost = spent.get(name, Cost())
        calls, inputs, outputs, dollars = summed([cost.paid, paid])
        spent[name] = cost._replace(calls=calls, input_tokens=inputs, output_tokens=outputs, dollars=dollars)
    return {name: list(cost) for name, cost in spent.items()}


def _lacks_result(setup: Setup, node: str) -> bool:
    records = map(setup.draft.get, [node, *item_names(node, setup.draft.get(node))])
    return any(record and (record.kind == FAILED or BLOCKED in record.marks) for record in records)
