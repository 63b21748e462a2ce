"""Getting the results that a run lacks: from the store, from whoever is making them, or from the body."""

from __future__ import annotations

import queue
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING

from lineage.data.encoding import to_json
from lineage.engine.need import Need, RunReport
from lineage.engine.questions import open_question
from lineage.engine.requests import Terms
from lineage.engine.revising import earlier
from lineage.engine.validity import Validity
from lineage.errors import DefinitionError, LimitReached
from lineage.execution.asking import Unanswered
from lineage.execution.context import NodeContext
from lineage.execution.events import Event
from lineage.execution.job import Job, NotRun, Surroundings, describe
from lineage.execution.observing.watcher import Observed
from lineage.execution.threads import Crew
from lineage.execution.usage import summed
from lineage.history.view import total
from lineage.store.journal import Cancelled, Journal, Result
from lineage.store.records import Cost, Record
from lineage.store.saved import NodeShelf

if TYPE_CHECKING:
    from lineage.execution.remote.workers import Workers

SLOW_SECONDS = 0.05
_PATIENCE = 0.02
_BATCH = 1024
_BATCH_SECONDS = 0.2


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
        validity: Validity,
    ) -> None:
        self._validity = validity
        self._unchecked: list[tuple[Need, Record]] = []
        """Made since the hashes were last found to be true."""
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

    def check_hashes(self) -> None:
        """No result is stored under a hash that was not true while it ran."""
        made, self._unchecked, validity = self._unchecked, [], self._validity
        for need, record in made if made and validity.has_moved() else ():
            if (
                record.cost
                and not need.node.spec.volatile
                and not validity.is_still_true(need.node, record.cost)
            ):
                self.report.doubted[need.key] = cost = validity.doubted(record.cost)
                self._journal.withdraw(need.key)
                self._journal.note(need.name, record._replace(cost=cost))

    def save(self) -> dict[str, Result]:
        self.check_hashes()
        winners = self._journal.save()
        for key, winner in winners.items():
            if key in self._unsaved and self._unsaved[key][0] != winner[0]:
                self._journal.prefer(key, self._unsaved[key])
        self._unsaved, self._saved_at = {}, time.monotonic()
        running = {need.key for need in self._running.values()}
        self._journal.claims.release(self._claims - running)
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
                with suppress(DefinitionError):
                    self._record(need, job)
        self.check_hashes()
        self._journal.save()

    def close(self) -> None:
        self._journal.claims.release(self._claims)

    def _room(self) -> int:
        budget = self._budget
        if budget.max_calls is None:
            return self._workers
        # Calls through another client are known only afterwards, so they must not all be in flight at once.
        return max(1, min(self._workers, budget.calls_left()))

    def _dispatch(self, needs: list[Need]) -> bool:
        """Whether any need was met at once. The store is asked about all of them before any starts."""
        wanted = {need.key: need.is_private for need in needs if not (need.is_fresh or need.checks)}
        # The claim comes first: a result published after the look-up would otherwise be made again.
        contested = {key for key, private in wanted.items() if not private or self._journal.claims_own}
        if unclaimed := [key for key in wanted if key in contested and key not in self._claims]:
            self._claims.update(self._journal.claims.take(unclaimed))
        nodes, holds = {need.key: need.node for need in needs}, self._validity.holds
        stored = self._journal.find(wanted, lambda key, cost: holds(nodes[key], cost)) if wanted else {}
        budget, jobs, delivered = self._budget, [], False
        for need in needs:
            if need.checks and (obstacle := self._obstacle(need, need.checks)):
                self.report.notes[need.name] = (
                    f"was left out of the recheck, as {obstacle}; name it to include it"
                )
                self._deliver(need, need.checks)
                delivered = True
            elif need.key in wanted and (found := self._unsaved.get(need.key) or stored.get(need.key)):
                self._journal.note(need.name, record := need.made(*found))
                self._deliver(need, record)
                delivered = True
            elif need.key in wanted and need.key in contested and need.key not in self._claims:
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

    def _obstacle(self, need: Need, result: Record) -> str | None:
        """Why executing it again could cost something."""
        if need.is_named or not (result.cost and result.cost.trace):
            return None
        entries, shelf = self._journal.artifacts.load(result.cost.trace, need.name), self._shelf_of(need)
        if any(entry.get("kind") in ("step", "tool") for entry in entries):
            return "it ran a step"
        keys = (entry.get("key") for entry in entries if not entry.get("error"))
        return (
            None
            if all(key and shelf.find(key, is_step=False) for key in keys)
            else "its replies are not saved"
        )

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
        job.observed = Observed() if self._validity.observes(need.node) else None
        job.earlier = earlier(need, self._journal.artifacts)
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
            if self._contexts[job].questions:  # even if the body caught what `ask` raised
                del self._running[job]
                self._wait(need, job)
                continue
            if job.error is None and (refusal := self._contexts[job].refusal):
                job.error = LimitReached(refusal)  # the body caught it, but a limit is in no result's key
            self._validity.forget()
            try:
                if job.error is None:
                    context = self._contexts[job]
                    record, cost = self._record(need, job)
                    made.append((need, record, cost, not (need.is_fresh or context.is_private)))
                    has_slow = has_slow or job.seconds >= SLOW_SECONDS or bool(cost.trace)
            except DefinitionError as blind_spot:
                job.error = blind_spot
            del self._running[job]
            if job.error is not None:
                self._fail(need, job.error, self._cost(job))
        winners = self.save() if has_slow else {}
        for need, record, cost, is_shared in made:
            if (winner := winners.get(need.key)) and not self._validity.holds(need.node, winner[1]):
                self._journal.prefer(need.key, (record.digest or "", cost))
            elif winner:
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
        seen, is_private = self._validity.record(need.node, job.observed, job.trees, need.base)
        context.is_private |= is_private
        cost, digest = self._cost(job, seen), journal.artifacts.add(job.data, job.tree)
        if need.base:
            cost = cost._replace(revised=list(need.base))
        if need.checks and need.checks.cost:
            if digest == need.checks.digest:
                cost = need.checks.cost._replace(seen=seen)
            found = "the same result" if digest == need.checks.digest else "that its result was out of date"
            self.report.notes[need.name] = f"ran for a recheck, which found {found}"
            journal.supersede(need.key, (digest, cost), private=context.is_private or need.is_private)
        elif context.is_private and not (need.is_fresh or need.is_private):
            journal.prefer(need.key, (digest, cost))
        elif not need.is_fresh:
            journal.add_result(need.key, (digest, cost), private=need.is_private)
        if context.has_steps or (cost.trace and need.node.spec.volatile):
            journal.drop_rows(journal.store.backend.keys(self._shelf_of(need).scratch))
        journal.note(need.name, record := need.made(digest, cost))
        self._unchecked.append((need, record))
        return record, cost

    def _cost(self, job: Job, seen: str = "") -> Cost:
        entries = self._contexts.pop(job).close(has_result=job.error is None)
        if not entries:
            return Cost(round(job.seconds, 6), seen=seen)
        *counts, dollars = summed(entry.spending for entry in entries if not entry.saved)
        saved = summed(entry.spending for entry in entries if entry.saved)
        trace = self._journal.artifacts.add(to_json([vars(entry) for entry in entries]))
        cost = Cost(round(job.seconds, 6), counts[0], counts[1], counts[2], trace, dollars, saved)
        self.report.spent[job.name] = cost
        return cost._replace(seen=seen)

    def _wait(self, need: Need, job: Job) -> None:
        asked = [
            open_question(need, self._journal.ref, *each) for each in self._contexts[job].questions.items()
        ]
        job.error = job.error or Unanswered()
        self._cost(job)
        self.report.questions += asked
        if isinstance(job.error, Unanswered) and job.error.args:
            self.report.complaints.update({question.id: str(job.error) for question in asked})
        self._journal.note(need.name, record := need.waits(asked[0].text))
        self._deliver(need, record)

    def _fail(self, need: Need, error: BaseException, cost: Cost | None) -> None:
        is_own_fault = not isinstance(error, LimitReached | NotRun | DefinitionError)
        blocks = need.node.spec.on_error != "skip" or not is_own_fault or bool(need.checks)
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
        if need.node.previous and record.digest and record.cost and not (need.is_private or need.is_fresh):
            # Once it has a base, it looks only among its own results. Going back must find this one.
            self._journal.prefer(need.key, (record.digest, record.cost))
        for each in (need, *self._twins.pop(need.key)):
            each.record = record if each is need else record._replace(reads=each.reads)
            if each.deliver:
                each.deliver(each)
