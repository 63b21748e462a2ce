"""Getting the results that a run lacks: from the store, from whoever is making them, or from the body."""

from __future__ import annotations

import queue
import time
from collections import deque
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass, field

from lineage.data.classes import Classes, NotData
from lineage.data.encoding import Tree, encode, to_json
from lineage.engine.job import Job, Surroundings, describe
from lineage.engine.journal import Cancelled, Journal, Result
from lineage.engine.threads import threads
from lineage.errors import LimitReached
from lineage.events import Event
from lineage.graph.graph import Node
from lineage.graph.structure import Recipe
from lineage.store.records import BLOCKED, FAILED, MADE, PRIVATE, REROLLED, VOLATILE, Cost, Read, Record
from lineage.usage import total

SLOW_SECONDS = 0.05
_PATIENCE = 0.02
_BATCH = 256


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
class Tally:
    """What happened in one call."""

    executed: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    spent: dict[str, Cost] = field(default_factory=dict)
    failures: dict[str, BaseException] = field(default_factory=dict)
    """The ones that stop the run."""


class Dispatcher:
    """Only the calling thread touches the store; workers run bodies and nothing else."""

    def __init__(
        self, journal: Journal, around: Surroundings, workers: int, emit: Callable[[Event], None] | None
    ) -> None:
        self.tally = Tally()
        self._journal = journal
        self._around = around
        self._workers = workers
        self._emit = emit
        self._inbox: queue.SimpleQueue[Job | Event] = queue.SimpleQueue()
        around.report = self._inbox.put if emit else None
        self._queued: deque[Need] = deque()
        self._elsewhere: list[Need] = []
        """Claimed by another run."""
        self._running: dict[Job, Need] = {}
        self._twins: dict[str, list[Need]] = {}
        """By reuse key, the needs that wait for an equal one of this run."""
        self._claims: list[str] = []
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
        while self._queued and len(self._running) < self._room():
            delivered |= self._dispatch(self._queued.popleft())
        # Not only when a batch is full: others may be waiting for the results whose claims this run holds.
        waiting = len(self._journal.results)
        if waiting >= _BATCH or (waiting and time.monotonic() > self._saved_at + SLOW_SECONDS):
            self.save()
        if not delivered and self._inbox.empty():
            try:
                message = self._inbox.get(timeout=_PATIENCE)
            except queue.Empty:
                return
            self._receive(message)
        while not self._inbox.empty():
            self._receive(self._inbox.get())

    def save(self) -> dict[str, Result]:
        winners = self._journal.save()
        for key, winner in winners.items():
            if key in self._unsaved and self._unsaved[key][0] != winner[0]:
                self._journal.prefer(key, self._unsaved[key])
        self._unsaved, self._saved_at = {}, time.monotonic()
        running = {need.key for need in self._running.values()}
        self._journal.store.backend.release([key for key in self._claims if key not in running])
        self._claims = [key for key in self._claims if key in running]
        return winners

    def abandon(self) -> None:
        """After an interruption: keep what has finished, and let go of the rest."""
        self._around.stopped.set()
        self._around.budget.max_calls = 0  # a thread cannot be stopped, but it can be kept from spending
        for job in self._running:
            job.cancel()
        while not self._inbox.empty():
            self._inbox.get()
        for job, need in self._running.items():
            if job.data:
                self._record(need, job)
        self._journal.save()

    def close(self) -> None:
        self._journal.store.backend.release(self._claims)

    def _room(self) -> int:
        # Calls through another client are known only afterwards, so they must not all be in flight at once.
        budget = self._around.budget
        return self._workers if budget.max_calls is None else max(1, min(self._workers, budget.calls_left()))

    def _dispatch(self, need: Need) -> bool:
        """Whether the need was met at once."""
        if not need.is_fresh:
            shared = not need.recipe.private
            # The claim comes first: a result published after the look-up would otherwise be made again.
            is_ours = not shared or need.key in self._claims or self._journal.store.backend.claim(need.key)
            if shared and is_ours:
                self._claims.append(need.key)
            if found := self._unsaved.get(need.key) or self._journal.find(need.key, private=not shared):
                self._journal.note(need.name, record := need.made(*found))
                self._deliver(need, record)
                return True
            if not is_ours:
                self._elsewhere.append(need)
                return False
        budget = self._around.budget
        refusal = budget.overdrawn or (
            budget.refusal() if id(need.node.spec.fn) in self._other_clients else None
        )
        if refusal:
            self._fail(need, refusal, None)
            return True
        self._start(need)
        return False

    def _start(self, need: Need) -> None:
        if not self._has_started:
            self._has_started = True
            self._journal.save()  # the edit is safe before any of the user's code runs
        job = Job(need.name, need.node, need.trees(), self._around)
        self._running[job] = need
        if self._emit:
            self._emit(Event("started", need.name))
        context, inbox = copy_context(), self._inbox

        def task() -> None:
            context.run(job.run)
            inbox.put(job)

        threads.start(task)

    def _receive(self, message: Job | Event) -> None:
        if isinstance(message, Event):
            if self._emit:
                self._emit(message)
            return
        job, need = message, self._running[message]
        if job.meter.uses_other_client:
            self._other_clients.add(id(need.node.spec.fn))
        if isinstance(job.error, KeyboardInterrupt):
            raise job.error
        if job.error is not None:
            del self._running[job]
            self._fail(need, job.error, self._cost(job))
            return
        record, cost = self._record(need, job)
        del self._running[job]
        if job.seconds >= SLOW_SECONDS or cost.calls:
            if winner := self.save().get(need.key):
                self._journal.hold(*winner)
                self._journal.note(need.name, record := need.made(*winner))
        elif not need.is_fresh:
            self._unsaved[need.key] = record.digest or "", cost
        self.tally.executed.add(need.name)
        if self._emit:
            self._emit(Event("executed", need.name, seconds=job.seconds, usage=total(cost)))
        self._deliver(need, record)

    def _record(self, need: Need, job: Job) -> tuple[Record, Cost]:
        journal, cost = self._journal, self._cost(job)
        digest = journal.artifacts.add(job.data, job.tree)
        if not need.is_fresh:
            journal.publish(need.key, (digest, cost), private=need.recipe.private)
        journal.note(need.name, record := need.made(digest, cost))
        return record, cost

    def _cost(self, job: Job) -> Cost:
        calls = list(job.meter.calls)
        if not calls:
            return Cost(round(job.seconds, 6))
        try:
            trace = to_json(encode([vars(call) for call in calls], Classes()))
        except NotData:
            trace = to_json([{**vars(call), "prompt": str(call.prompt)} for call in calls])
        tokens = sum(call.input_tokens for call in calls), sum(call.output_tokens for call in calls)
        cost = Cost(round(job.seconds, 6), len(calls), *tokens, self._journal.artifacts.add(trace))
        self.tally.spent[job.name] = cost
        return cost

    def _fail(self, need: Need, error: BaseException, cost: Cost | None) -> None:
        blocks = need.node.spec.on_error != "skip" or isinstance(error, LimitReached)
        record = need.failed(error, cost, blocks=blocks)
        self.tally.failed.add(need.name)
        if blocks:
            self.tally.failures[need.name] = error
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
