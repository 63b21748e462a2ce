"""Getting the results that a run lacks: from the store, from whoever is making them, or from the body."""

from __future__ import annotations

import queue
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from lineage.engine.need import Need, RunReport, whole_batch
from lineage.engine.questions import open_question
from lineage.engine.requests import Terms
from lineage.engine.resources import only_computes
from lineage.engine.results import Recorder, Started
from lineage.engine.revising import earlier
from lineage.engine.validity import Validity
from lineage.errors import DefinitionError, LimitReached
from lineage.execution.asking import Unanswered
from lineage.execution.context import NodeContext
from lineage.execution.events import Event
from lineage.execution.job import Job, NotRun, Surroundings, describe
from lineage.execution.observing.watcher import Observed
from lineage.execution.threads import Crew
from lineage.graph.graph import Node
from lineage.history.view import total
from lineage.store.journal import Cancelled, Journal, Result
from lineage.store.locks import WHOLE_FAMILY
from lineage.store.records import Cost, Record
from lineage.store.saved import NodeShelf

if TYPE_CHECKING:
    from lineage.execution.remote.workers import Workers

SLOW_SECONDS = 0.05
_PATIENCE = 0.02
_MOST_UNSAVED, _MOST_UNSAVED_BYTES, _LONGEST_UNSAVED = 4096, 32 * 1024 * 1024, 0.2
# A function that has been this quick so often costs less than handing it to a thread.
_QUICK_SECONDS, _QUICK_ITEM_SECONDS, _QUICK_TIMES = 0.0005, 0.00005, 64
_MOST_AT_ONCE = 512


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
        self.report = RunReport()
        self.recorder = Recorder(journal, validity, self.report)
        self._journal, self._validity = journal, validity
        self._around = around
        self._workers = workers
        self._emit = emit
        self._crew = Crew()
        self._remote = remote
        self._inbox: queue.SimpleQueue[Job | Event] = queue.SimpleQueue()
        self._terms, self._budget, self._shelf_of = terms, terms.budget, shelf_of
        self._queued: deque[Need] = deque()
        self._elsewhere: list[Need] = []
        """Claimed by another run."""
        self._filling: dict[tuple[Node, str | None], list[Need]] = {}
        """Batches with room left. A recheck puts items together as they ran, by their shared trace."""
        self._ready: deque[list[Need]] = deque()
        """The needs of each job that is still to start."""
        self._running: dict[Job, Started] = {}
        self._twins: dict[str, list[Need]] = {}
        """By reuse key, the needs that wait for an equal one of this run."""
        self._claims: set[str] = set()
        self._unsaved: dict[str, Result] = {}
        self._has_started = self._finds_all = False
        self._at_once = _MOST_AT_ONCE
        """Fewer while the results that it finds are large."""
        self._other_clients: set[int] = set()
        self._quick: Counter[int] = Counter()
        self._next_look = 0.0
        self._saved_at = time.monotonic()

    @property
    def busy(self) -> bool:
        return bool(self._queued or self._running or self._elsewhere or self._ready or self._filling)

    def underway(self) -> list[Started]:
        """The jobs that have started and not ended. Any thread may ask."""
        return list(self._running.copy().values())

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
        while (room := self._room() - len(self._running)) > 0:
            if self._ready:
                delivered |= self._start([self._ready.popleft() for _ in range(min(room, len(self._ready)))])
            elif self._queued:
                self._save_if_due()
                delivered |= self._look_up_next(room)
            elif self._filling:
                delivered |= self._admit(self._filling.popitem()[1])
            else:
                break
        self._save_if_due()
        messages = []
        if not delivered and self._inbox.empty():
            with suppress(queue.Empty):
                messages.append(self._inbox.get(timeout=_PATIENCE))
        messages += [self._inbox.get() for _ in range(self._inbox.qsize())]
        self._receive(messages)

    def save(self) -> dict[str, Result]:
        self.recorder.check_hashes()
        winners = self._journal.save()
        for key, winner in winners.items():
            if key in self._unsaved and self._unsaved[key][0] != winner[0]:
                self._journal.prefer(key, self._unsaved[key])
        self._unsaved, self._saved_at = {}, time.monotonic()
        unmet = (*(each.needs for each in self._running.values()), *self._ready, *self._filling.values())
        kept = {_claim(need) for needs in unmet for need in needs}
        self._journal.claims.release(self._claims - kept)
        self._claims &= kept
        return winners

    def abandon(self) -> None:
        """After an interruption: keep what has finished, and let go of the rest."""
        self._around.stopped.set()
        for job in self._running:
            job.cancel()
        while not self._inbox.empty():
            self._inbox.get()
        for job, started in self._running.items():
            if job.data and not (started.context.questions or started.context.refusal):
                with suppress(DefinitionError):
                    self._results(job, started)
        self.recorder.check_hashes()
        self._journal.save()

    def close(self) -> None:
        self._journal.claims.release(self._claims)

    def _save_if_due(self) -> None:
        """Also after a while: others may be waiting for the results whose claims this run holds."""
        journal = self._journal
        # Not while jobs are about to start: each claim that outlasts a save needs a lock of its own.
        has_many = journal.unsaved_results >= _MOST_UNSAVED and not self._ready
        is_full = has_many or journal.artifacts.unsaved_bytes > _MOST_UNSAVED_BYTES
        if is_full or (journal.unsaved_results and time.monotonic() > self._saved_at + _LONGEST_UNSAVED):
            self.save()

    def _is_quick(self, node: Node) -> bool:
        return self._quick[_kind(node)] >= _QUICK_TIMES and not self._remote

    def _room(self) -> int:
        budget = self._budget
        if budget.max_calls is None:
            return self._workers
        # Calls through another client are known only afterwards, so they must not all be in flight at once.
        return max(1, min(self._workers, budget.calls_left()))

    def _look_up_next(self, room: int) -> bool:
        """Many at once if they are quick or likely to be stored. Otherwise other runs may take a share."""
        queued, is_stored = self._queued, self._finds_all and len(self._queued) > room
        ahead = list(islice(queued, self._at_once if is_stored or self._is_quick(queued[0].node) else 0))
        quick = (
            len(ahead) if is_stored else len(list(takewhile(lambda need: self._is_quick(need.node), ahead)))
        )
        needs = [queued.popleft() for _ in range(max(quick, min(room, len(queued))))]
        if is_stored:
            lacking = self._take_stored(needs)
            queued.extendleft(reversed(lacking))
            return len(lacking) < len(needs)
        return self._look_up(needs, are_quick=quick > room)

    def _take_stored(self, needs: list[Need]) -> list[Need]:
        """Returns those that the store has no result for."""
        wanted = {need.key: need for need in needs if not (need.is_fresh or need.checks)}
        holds, places = self._validity.holds, {key: need.is_private for key, need in wanted.items()}
        before = self._journal.artifacts.unsaved_bytes
        stored = self._journal.find(places, lambda key, cost: holds(wanted[key].node, cost)) if wanted else {}
        size = self._journal.artifacts.unsaved_bytes - before
        self._at_once = min(_MOST_AT_ONCE, 1 + _MOST_UNSAVED_BYTES * len(needs) // (size or 1))
        lacking = []
        for need in needs:
            if need.key in wanted and (found := self._unsaved.get(need.key) or stored.get(need.key)):
                self._journal.note(need.name, record := need.made(*found))
                self._deliver(need, record)
            else:
                lacking.append(need)
        self._finds_all = not lacking
        return lacking

    def _look_up(self, needs: list[Need], *, are_quick: bool) -> bool:
        """Whether any need was met at once. The store is asked about all of them before any starts."""
        # The claim comes first: a result published after the look-up would otherwise be made again.
        claims = {
            need: _claim(need)
            for need in needs
            if not (need.is_fresh or need.checks) and (self._journal.claims_own or not need.is_private)
        }
        if unclaimed := [name for name in claims.values() if name not in self._claims]:
            family = [unclaimed[0].partition("/")[0] + WHOLE_FAMILY] if are_quick else []
            self._claims.update(self._journal.claims.take(family + unclaimed))
        lacking = self._take_stored(needs)
        delivered = len(lacking) < len(needs)
        for need in lacking:
            if need in claims and claims[need] not in self._claims:
                self._elsewhere.append(need)
            elif need.node.spec.batch:
                batch = need.node, _checked_trace(need)
                self._filling.setdefault(batch, []).append(need)
                if len(self._filling[batch]) == need.node.spec.batch:
                    delivered |= self._admit(self._filling.pop(batch))
            else:
                delivered |= self._admit([need])
        return delivered

    def _admit(self, needs: list[Need]) -> bool:
        """Make them the needs of one job. True if a recheck leaves them as they are instead."""
        if not (obstacle := self._obstacle(needs)):
            self._ready.append(needs)
            return False
        for need in needs:
            assert need.checks
            self.report.notes[need.name] = (
                f"was left out of the recheck, as {obstacle}; name it to include it"
            )
            self._deliver(need, need.checks)
        return True

    def _obstacle(self, needs: list[Need]) -> str | None:
        """Why executing them again could cost something."""
        if not (trace := _checked_trace(needs[0])) or any(need.is_named for need in needs):
            return None
        need = whole_batch(needs) if needs[0].node.spec.batch else needs[0]
        entries, shelf = self._journal.artifacts.load(trace, need.name), self._shelf_of(need)
        if any(entry.get("kind") in ("step", "tool") for entry in entries):
            return "it ran a step"
        keys = (entry.get("key") for entry in entries if not entry.get("error"))
        if all(key and shelf.find(key, is_step=False) for key in keys):
            return None
        return "its replies are not saved" + (" for its batch as that is now" if need.node.spec.batch else "")

    def _start(self, ready: list[list[Need]]) -> bool:
        """Whether any was refused."""
        budget, jobs = self._budget, []
        for needs in ready:
            is_uncounted = id(needs[0].node.spec.fn) in self._other_clients
            if refusal := budget.overdrawn or (budget.refusal() if is_uncounted else None):
                for need in needs:
                    self._fail(need, refusal, None)
            else:
                jobs.append(self._job(needs))
        if jobs and not self._has_started:
            self._has_started = True
            self._journal.save()  # the edit is safe before any of the user's code runs
        for job in jobs:
            self._run(job)
        return len(jobs) < len(ready)

    def _job(self, needs: list[Need]) -> Job:
        need = whole_batch(needs) if needs[0].node.spec.batch else needs[0]
        context = NodeContext(
            need.name,
            need.node.spec.timeout,
            partial(self._shelf_of, need),
            self._budget,
            self._around.stopped,
            self._inbox.put if self._emit else None,
            self._terms.stream is not None,
        )
        context.streams |= self._terms.is_watched
        job = (self._remote.job if self._remote else Job)(
            need.name, need.node, need.trees(), self._around, context
        )
        job.observed = Observed() if self._validity.observes(need.node) else None
        job.earlier = earlier(need, self._journal.artifacts)
        self._running[job] = Started(needs, context)
        return job

    def _run(self, job: Job) -> None:
        for need in self._running[job].needs if self._emit else ():
            assert self._emit
            self._emit(Event("started", need.name))
        context, inbox, kind = copy_context(), self._inbox, _kind(job.node)

        def task() -> None:
            context.run(job.run)
            inbox.put(job)

        if self._remote or not (self._is_quick(job.node) or only_computes(job.node, self._around.resources)):
            self._crew.start(task)
            return
        task()
        if isinstance(job.error, KeyboardInterrupt):
            raise job.error
        if job.seconds > SLOW_SECONDS:
            self._quick[kind] = 0

    def _receive(self, messages: list[Job | Event]) -> None:
        """The slow results among them are made durable together, before anything builds on one."""
        made: list[tuple[Need, Record, bool]] = []
        has_slow = False
        for job in messages:
            if isinstance(job, Event):
                if self._emit:
                    self._emit(job)
                continue
            needs, context = started = self._running[job]
            records = self._ended(job, started)
            del self._running[job]
            made += [
                (need, record, not (need.is_fresh or context.is_private))
                for need, record in zip(needs, records, strict=False)
            ]
            has_called = not records or bool(records[0].cost and records[0].cost.trace)
            has_slow = has_slow or (bool(records) and (job.seconds >= SLOW_SECONDS or has_called))
            kind = _kind(job.node)
            if has_called or job.seconds > SLOW_SECONDS:
                self._quick[kind] = 0
            else:  # a quick one is held up now and then, by another thread or by the system
                is_quick = job.seconds <= max(_QUICK_SECONDS, len(needs) * _QUICK_ITEM_SECONDS)
                step = min(len(needs), _QUICK_TIMES // 2) if is_quick else -_QUICK_TIMES // 8
                self._quick[kind] = max(0, min(self._quick[kind] + step, 2 * _QUICK_TIMES))
        winners = self.save() if has_slow else {}
        for need, record, is_shared in made:
            own = record.digest or "", record.cost or Cost()
            if (winner := winners.get(need.key)) and not self._validity.holds(need.node, winner[1]):
                self._journal.prefer(need.key, own)
            elif winner:
                self._journal.hold(*winner)
                self._journal.note(need.name, record := need.made(*winner))
            elif is_shared and not has_slow:
                self._unsaved[need.key] = own
            self.report.executed.add(need.name)
            if self._emit:
                self._emit(Event("executed", need.name, seconds=own[1].seconds, usage=total(own[1])))
            self._deliver(need, record)

    def _ended(self, job: Job, started: Started) -> list[Record]:
        """Its needs' results, unless they have failed, wait, or are to be tried in smaller batches."""
        needs, context = started
        if context.uses_other_client:
            self._other_clients.add(id(job.node.spec.fn))
        if isinstance(job.error, KeyboardInterrupt):
            raise job.error
        self._validity.forget()
        if context.questions:  # even if the body caught what `ask` raised
            self._wait(job, started)
            return []
        if job.error is None and (refusal := context.refusal):
            job.error = LimitReached(refusal)  # the body caught it, but a limit is in no result's key
        try:
            if job.error is None:
                return self._results(job, started)
        except DefinitionError as blind_spot:
            job.error = blind_spot
        costs = self.recorder.costs(job, started)
        if len(needs) > 1 and _is_own_fault(job.error) and not context.is_hopeless:
            self._ready.extendleft([needs[len(needs) // 2 :], needs[: len(needs) // 2]])
            return []
        for need, cost in zip(needs, costs, strict=True):
            self._fail(need, job.error, cost)
        return []

    def _results(self, job: Job, started: Started) -> list[Record]:
        records = self.recorder.results(job, started)
        if started.context.has_steps or (job.node.spec.volatile and job.name in self.report.spent):
            need = whole_batch(started.needs) if job.node.spec.batch else started.needs[0]
            self._journal.drop_rows(self._journal.store.backend.keys(self._shelf_of(need).scratch))
        return records

    def _wait(self, job: Job, started: Started) -> None:
        needs, context = started
        # Every item of a batch waits, or the rest would form another batch and ask anew.
        ref = self._journal.ref
        asked = [open_question(need, ref, *each) for need in needs for each in context.questions.items()]
        job.error = job.error or Unanswered()
        self.recorder.costs(job, started)
        self.report.questions += asked
        if isinstance(job.error, Unanswered) and job.error.args:
            self.report.complaints.update({question.id: str(job.error) for question in asked})
        for need in needs:
            self._journal.note(need.name, record := need.waits(asked[0].text))
            self._deliver(need, record)

    def _fail(self, need: Need, error: BaseException, cost: Cost | None) -> None:
        blocks = need.node.spec.on_error != "skip" or not _is_own_fault(error) or bool(need.checks)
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


def _claim(need: Need) -> str:
    return f"{need.recipe.hash[:8]}/{need.key}"


def _checked_trace(need: Need) -> str | None:
    return need.checks.cost.trace if need.checks and need.checks.cost else None


def _is_own_fault(error: BaseException) -> bool:
    return not isinstance(error, LimitReached | NotRun | DefinitionError)


def _kind(node: Node) -> int:
    """Closures of one function take about as long."""
    return id(getattr(node.spec.fn, "__code__", node.spec.fn))
