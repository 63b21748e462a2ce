"""Getting the results that a run lacks: from the store, from whoever is making them, or from the body."""

from __future__ import annotations

import queue
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from lineage.data.encoding import Tree, to_json
from lineage.engine.requests import Terms
from lineage.errors import LimitReached
from lineage.execution.context import NodeContext
from lineage.execution.events import Event
from lineage.execution.job import Job, NotRun, Surroundings, describe
from lineage.execution.threads import Crew
from lineage.execution.usage import summed
from lineage.graph.graph import Node
from lineage.graph.structure import Recipe
from lineage.history.view import total
from lineage.store.journal import Cancelled, Journal, Result
from lineage.store.records import BLOCKED, FAILED, MADE, PRIVATE, REROLLED, VOLATILE, Cost, Read, Record
from lineage.store.saved import NodeShelf

if TYPE_CHECKING:
    from lineage.execution.remote.workers import Workers

SLOW_SECONDS = 0.05
_PATIENCE = 0.02
_BATCH = 1024
_BATCH_SECONDS = 0.2


@dataclass(slots=True, eq=False)
class Need:
    """A result that one node or item lacks."""

    name: str
    node: Node
    key: str
    recipe: Recipe
    reads: tuple[Read, ...]
    trees: Callable[[], list[Tree]]
    """The values of the node's wires: loaded only if the body has to run."""
    reroll: bool = False
    item: tuple[str, ...] = ("",)
    """Whose saved calls it gets: an item's own, then those of the item that it has taken the place of."""
    record: Record | None = None
    deliver: Callable[[Need], None] | None = None

    @property
    def is_fresh(self) -> bool:
        return self.reroll or self.node.spec.volatile

    def made(self, digest: str, cost: Cost) -> Record:
        marks = (VOLATILE,) if self.node.spec.volatile else (REROLLED,) if self.reroll else ()
        private = (PRIVATE,) if self.recipe.private else ()
        return Record(MADE, digest, self.key, self.recipe.digest, self.reads, marks + private, cost)

    def failed(self, error: BaseException, cost: Cost | None, *, blocks: bool) -> Record:
        marks = (BLOCKED,) if blocks else ()
        return Record(FAILED, None, self.key, self.recipe.digest, self.reads, marks, cost, describe(error))


@dataclass
class RunReport:
    """What happened in one call."""

    executed: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    spent: dict[str, Cost] = field(default_factory=dict)
    failures: dict[str, BaseException] = field(default_factory=dict)
    """The ones that stop the run."""


class Dispatcher:
    """Only the calling thread touches the store; workers run bodies and nothing else."""

    def __init__(
        self,
        journal: Journal,
        around: Surroundings,
        workers: int,
        emit: Callable[[Event], None] | None,
        remote: Workers | None,
        terms: Terms,
        shelf_of: Callable[[Need], NodeShelf],
    ) -> None:
        self.report = RunReport()
        self._journal = journal
        self._around = around
        self._workers = workers
        self._emit = emit
        self._crew = Crew()
        self._new_job = remote.job if remote else Job
        self._inbox: queue.SimpleQueue[Job | Event] = queue.SimpleQueue()
        self._terms, self._budget, self._shelf_of = terms, terms.budget, shelf_of
        self._contexts: dict[Job, NodeContext] = {}
        self._queued: deque[Need] = deque()
        self._elsewhere: list[Need] = []
        """Claimed by another run."""
        self._running: dict[Job, Need] = {}
        self._twins: dict[str, list[Need]] = {}
        """By reuse key, the needs that wait for an equal one of this run."""
        self._claims: set[str] = set()
        self._unsaved: dict[str, Result] = {}
        self._has_started = False
        self._other_clients: set[int] = set()
        self._next_look = 0.0
        self._saved_at = time.monotonic()

    @property
    def busy(self) -> bool:
        return bool(self._queued or self._running or self._elsewhere)

    def request(self, need: Need) -> None:
        if need.key in self._twins:
            self._twins[need.key].append(need)
        else:
            self._twins[need.key] = []
            self._queued.append(need)

    def step(self) -> None:
        """Start what can start, then wait until something has been delivered or a moment has passed."""
        if self._around.stopped.is_set():
            raise Cancelled
        if self._elsewhere and time.monotonic() >= self._next_look:
            self._queued += self._elsewhere
            self._elsewhere, self._next_look = [], time.monotonic() + _PATIENCE
        delivered = False
        while self._queued and (room := self._room() - len(self._running)) > 0:
            delivered |= self._dispatch([self._queued.popleft() for _ in range(min(room, len(self._queued)))])
        # Not only when a batch is full: others may be waiting for the results whose claims this run holds.
        waiting = self._journal.unsaved_results
        if waiting >= _BATCH or (waiting and time.monotonic() > self._saved_at + _BATCH_SECONDS):
            self.save()
        messages = []
        if not delivered and self._inbox.empty():
            with suppress(queue.Empty):
                messages.append(self._inbox.get(timeout=_PATIENCE))
        messages += [self._inbox.get() for _ in range(self._inbox.qsize())]
        self._receive(messages)

    def save(self) -> dict[str, Result]:
        winners = self._journal.save()
        for key, winner in winners.items():
            if key in self._unsaved and self._unsaved[key][0] != winner[0]:
                self._journal.prefer(key, self._unsaved[key])
        self._unsaved, self._saved_at = {}, time.monotonic()
        running = {need.key for need in self._running.values()}
        self._journal.store.backend.release(self._claims - running)
        self._claims &= running
        return winners

    def abandon(self) -> None:
        """After an interruption: keep what has finished, and let go of the rest."""
        self._around.stopped.set()
        for job in self._running:
            job.cancel()
        while not self._inbox.empty():
            self._inbox.get()
        for job, need in self._running.items():
            if job.data and job in self._contexts:
                self._record(need, job)
        self._journal.save()

    def close(self) -> None:
        self._journal.store.backend.release(self._claims)

    def _room(self) -> int:
        budget = self._budget
        if budget.max_calls is None:
            return self._workers
        # Calls through another client are known only afterwards, so they must not all be in flight at once.
        return max(1, min(self._workers, budget.calls_left()))

    def _dispatch(self, needs: list[Need]) -> bool:
        """Whether any need was met at once. The store is asked about all of them before any starts."""
        wanted = {need.key: need.recipe.private for need in needs if not need.is_fresh}
        # The claim comes first: a result published after the look-up would otherwise be made again.
        if unclaimed := [key for key, private in wanted.items() if not private and key not in self._claims]:
            self._claims.update(self._journal.store.backend.claim(unclaimed))
        stored = self._journal.find(wanted) if wanted else {}
        budget, jobs, delivered = self._budget, [], False
        for need in needs:
            if not need.is_fresh and (found := self._unsaved.get(need.key) or stored.get(need.key)):
                self._journal.note(need.name, record := need.made(*found))
                self._deliver(need, record)
                delivered = True
            elif not (need.is_fresh or need.recipe.private or need.key in self._claims):
                self._elsewhere.append(need)
            elif refusal := budget.overdrawn or (
                budget.refusal() if id(need.node.spec.fn) in self._other_clients else None
            ):
                self._fail(need, refusal, None)
                delivered = True
            else:
                jobs.append((self._job(need), need))
        self._running.update(jobs)
        if jobs and not self._has_started:
            self._has_started = True
            self._journal.save()  # the edit is safe before any of the user's code runs
        for job, _ in jobs:
            self._start(job)
        return delivered

    def _job(self, need: Need) -> Job:
        context = NodeContext(
            need.name,
            need.node.spec.timeout,
            partial(self._shelf_of, need),
            self._budget,
            self._around.stopped,
            self._inbox.put if self._emit else None,
            self._terms.stream is not None,
        )
        job = self._new_job(need.name, need.node, need.trees(), self._around, context)
        self._contexts[job] = context
        return job

    def _start(self, job: Job) -> None:
        if self._emit:
            self._emit(Event("started", job.name))
        context, inbox = copy_context(), self._inbox

        def task() -> None:
            context.run(job.run)
            inbox.put(job)

        self._crew.start(task)

    def _receive(self, messages: list[Job | Event]) -> None:
        """The slow results among them are made durable together, before anything builds on one."""
        made: list[tuple[Need, Record, Cost, bool]] = []
        has_slow = False
        for message in messages:
            if isinstance(message, Event):
                if self._emit:
                    self._emit(message)
                continue
            job, need = message, self._running[message]
            if self._contexts[job].uses_other_client:
                self._other_clients.add(id(need.node.spec.fn))
            if isinstance(job.error, KeyboardInterrupt):
                raise job.error
            if job.error is None and (refusal := self._contexts[job].refusal):
                job.error = LimitReached(refusal)  # the body caught it, but a limit is in no result's key
            if job.error is None:
                is_shared = not (need.is_fresh or self._contexts[job].is_private)
                record, cost = self._record(need, job)
                made.append((need, record, cost, is_shared))
                has_slow = has_slow or job.seconds >= SLOW_SECONDS or bool(cost.trace)
            del self._running[job]
            if job.error is not None:
                self._fail(need, job.error, self._cost(job))
        winners = self.save() if has_slow else {}
        for need, record, cost, is_shared in made:
            if winner := winners.get(need.key):
                self._journal.hold(*winner)
                self._journal.note(need.name, record := need.made(*winner))
            elif is_shared and not has_slow:
                self._unsaved[need.key] = record.digest or "", cost
            self.report.executed.add(need.name)
            if self._emit:
                self._emit(Event("executed", need.name, seconds=cost.seconds, usage=total(cost)))
            self._deliver(need, record)

    def _record(self, need: Need, job: Job) -> tuple[Record, Cost]:
        journal, context = self._journal, self._contexts[job]
        cost, digest = self._cost(job), journal.artifacts.add(job.data, job.tree)
        if context.is_private and not (need.is_fresh or need.recipe.private):
            journal.prefer(need.key, (digest, cost))
        elif not need.is_fresh:
            journal.add_result(need.key, (digest, cost), private=need.recipe.private)
        if context.has_steps or (cost.trace and need.node.spec.volatile):
            journal.drop_rows(journal.store.backend.keys(self._shelf_of(need).scratch))
        journal.note(need.name, record := need.made(digest, cost))
        return record, cost

    def _cost(self, job: Job) -> Cost:
        entries = self._contexts.pop(job).close(has_result=job.error is None)
        if not entries:
            return Cost(round(job.seconds, 6))
        *counts, dollars = summed(entry.spending for entry in entries if not entry.saved)
        saved = summed(entry.spending for entry in entries if entry.saved)
        trace = self._journal.artifacts.add(to_json([vars(entry) for entry in entries]))
        cost = Cost(round(job.seconds, 6), counts[0], counts[1], counts[2], trace, dollars, saved)
        self.report.spent[job.name] = cost
        return cost

    def _fail(self, need: Need, error: BaseException, cost: Cost | None) -> None:
        blocks = need.node.spec.on_error != "skip" or isinstance(error, LimitReached | NotRun)
        record = need.failed(error, cost, blocks=blocks)
        self.report.failed.add(need.name)
        if blocks:
            self.report.failures[need.name] = error
        self._journal.note(need.name, record)
        if self._emit:
            spent = cost or Cost()
            self._emit(Event("failed", need.name, describe(error), spent.seconds, total(spent)))
        self._deliver(need, record)

    def _deliver(self, need: Need, record: Record) -> None:
        for each in (need, *self._twins.pop(need.key)):
            each.record = record if each is need else record._replace(reads=each.reads)
            if each.deliver:
                each.deliver(each)
