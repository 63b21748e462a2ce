"""From a job that has ended to records, and to the rows by which later runs find them."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from lineage.data.encoding import to_json
from lineage.engine.need import Need, RunReport
from lineage.engine.validity import Validity
from lineage.execution.context import NodeContext
from lineage.execution.job import Job
from lineage.execution.usage import summed
from lineage.store.journal import Journal
from lineage.store.records import Cost, Record


class Started(NamedTuple):
    """A job's needs: one, or a batch."""

    needs: list[Need]
    context: NodeContext


class Recorder:
    def __init__(self, journal: Journal, validity: Validity, report: RunReport) -> None:
        self._journal, self._validity, self._report = journal, validity, report
        self._unchecked: list[tuple[Need, Record]] = []
        """Made since the hashes were last found to be true."""

    def results(self, job: Job, started: Started) -> list[Record]:
        """Raises `DefinitionError` for a blind spot in a strict pipeline."""
        (needs, context), artifacts = started, self._journal.artifacts
        seen, is_private = self._validity.record(job.node, job.observed, job.trees, needs[0].base)
        context.is_private |= is_private
        if job.node.spec.batch:
            digests = [artifacts.add(to_json(tree), tree) for tree in job.tree]
        else:
            digests = [artifacts.add(job.data, job.tree)]
        parts = zip(needs, digests, self.costs(job, started, seen), strict=True)
        return [self._result(need, digest, cost, context.is_private) for need, digest, cost in parts]

    def costs(self, job: Job, started: Started, seen: str = "") -> list[Cost]:
        """Each need's share of what the job took."""
        needs, entries = started.needs, started.context.close(has_result=job.error is None)
        seconds = round(job.seconds / len(needs), 6)
        if not entries:
            return [Cost(seconds, seen=seen)] * len(needs)
        paid = _shares(summed(entry.spending for entry in entries if not entry.saved), len(needs))
        saved = _shares(summed(entry.spending for entry in entries if entry.saved), len(needs))
        trace = self._journal.artifacts.add(to_json([vars(entry) for entry in entries]))
        costs = [
            Cost(seconds, own[0], own[1], own[2], trace, own[3], free, seen)
            for own, free in zip(paid, saved, strict=True)
        ]
        for need, cost in zip(needs, costs, strict=True):
            earlier = self._report.spent.get(need.name, Cost())  # in a batch that failed
            calls, inputs, outputs, dollars = summed([earlier.paid, cost.paid])
            self._report.spent[need.name] = Cost(seconds, calls, inputs, outputs, trace, dollars, cost.saved)
        return costs

    def check_hashes(self) -> None:
        """No result is stored under a hash that was not true while it ran."""
        made, self._unchecked, validity = self._unchecked, [], self._validity
        for need, record in made if made and validity.has_moved() else ():
            if (
                record.cost
                and not need.node.spec.volatile
                and not validity.is_still_true(need.node, record.cost)
            ):
                self._report.doubted[need.key] = cost = validity.doubted(record.cost)
                self._journal.withdraw(need.key)
                self._journal.note(need.name, record._replace(cost=cost))

    def _result(self, need: Need, digest: str, cost: Cost, is_private: bool) -> Record:
        journal = self._journal
        if need.base:
            cost = cost._replace(revised=list(need.base))
        if need.checks and need.checks.cost:
            if digest == need.checks.digest:
                cost = need.checks.cost._replace(seen=cost.seen)
            found = "the same result" if digest == need.checks.digest else "that its result was out of date"
            self._report.notes[need.name] = f"ran for a recheck, which found {found}"
            journal.supersede(need.key, (digest, cost), private=is_private or need.is_private)
        elif is_private and not (need.is_fresh or need.is_private):
            journal.prefer(need.key, (digest, cost))
        elif not need.is_fresh:
            journal.add_result(need.key, (digest, cost), private=need.is_private)
        journal.note(need.name, record := need.made(digest, cost))
        self._unchecked.append((need, record))
        return record


def _shares(spending: Sequence[Any], count: int) -> list[list[Any]]:
    """They add up exactly: the first items get what does not divide."""
    *numbers, dollars = spending
    shares: list[list[Any]] = [
        [each // count + (at < each % count) for each in numbers] for at in range(count)
    ]
    part = None if dollars is None else round(Decimal(dollars) / count, 12)
    for at, share in enumerate(shares):
        own = part if at or part is None else Decimal(dollars) - part * (count - 1)
        share.append(None if own is None else f"{own.normalize():f}")
    return shares
