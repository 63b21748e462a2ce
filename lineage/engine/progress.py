"""How far a replay has got, as another thread sees it. It only reads, and copies what may change."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

from lineage.engine.dispatch import Dispatcher
from lineage.engine.need import Need
from lineage.engine.replay import Replay
from lineage.execution.usage import Spending, usage_data, usage_of
from lineage.graph.graph import Graph, Node
from lineage.store.journal import Journal
from lineage.store.records import FAILED, PINNED, SKIPPED, Changes, node_of
from lineage.store.state import Draft

Data = dict[str, Any]
MARKS = {
    "q": "queued",
    "b": "started",
    "x": "executed",
    "r": "reused",
    "p": "pinned",
    "s": "skipped",
    "f": "failed",
}
"""A large graph's progress takes one of these letters for each node."""
_OF_KINDS = {PINNED: "p", SKIPPED: "s", FAILED: "f"}
_MOST_ITEMS, _MOST_TRACES, _MOST_RECORDS = 500, 16, 500


@dataclass
class Progress:
    graph: Graph
    journal: Journal
    draft: Draft
    replay: Replay
    dispatcher: Dispatcher
    computed: Container[str]
    """The nodes that the engine works out itself."""

    def data(self) -> Data:
        if self.replay.unfinished is None:
            return {}
        # In this order, so that a node which ends meanwhile is at worst seen as still running.
        unfinished = self.replay.unfinished.copy()
        jobs, report = self.dispatcher.underway(), self.dispatcher.report
        started = {need.name for job in jobs for need in job.needs}
        executed, failed, spent = report.executed.copy(), report.failed.copy(), report.spent.copy()
        paid: list[Spending] = [cost.paid for cost in spent.values()]
        saved: list[Spending] = [cost.saved for cost in spent.values() if cost.saved]
        calls: Data = {}
        for needs, context in jobs:
            entries, glimpses = context.so_far()
            for entry in entries if needs[0].name not in spent else ():
                (saved if entry.saved else paid).append(entry.spending)
            if glimpses and len(calls) < _MOST_TRACES:
                calls[needs[0].name] = glimpses
        events = {"started": started, "failed": failed, "executed": executed}
        items = ((name, event) for event, names in events.items() for name in names if "[" in name)
        return {
            "outline": self.graph.outline_digest,
            "marks": "".join(self._marks(unfinished, started, executed, failed)),
            "items": dict(sorted(item for item, _ in zip(items, range(_MOST_ITEMS), strict=False))),
            "counts": {
                node.name: [sum(need.record is not None for need in needs), len(needs)]
                for node, needs in unfinished.items()
                if needs and needs[0].name != node.name
            },
            "calls": calls,
            "usage": usage_data(usage_of(paid)),
            "saved": usage_data(usage_of(saved)),
        }

    def records(self) -> Data:
        """What the journal does not hold of the finished nodes, such as the list of a fan-out's items."""
        executed, unsaved = self.dispatcher.report.executed.copy(), self.journal.artifacts.unsaved
        by_node: dict[str, Changes] = {}
        for name, record in self.draft.changes.copy().items():
            node = node_of(name)
            is_journaled = name in executed and record and record.kind != PINNED
            if node in self.graph.nodes and (not is_journaled or node in self.computed):
                by_node.setdefault(node, {})[name] = record
        records: Changes = {}
        withheld = []
        for node, changes in by_node.items():
            blobs = (blob for record in changes.values() if record for blob in record.blobs())
            if len(records) + len(changes) > _MOST_RECORDS or any(blob in unsaved for blob in blobs):
                withheld.append(node)
            else:
                records |= changes
        return {"records": records, "withheld": withheld}

    def _marks(
        self, unfinished: dict[Node, list[Need]], started: set[str], executed: set[str], failed: set[str]
    ) -> Iterator[str]:
        """A node has ended only once others can read its result."""
        unsaved = self.journal.unsaved_names()
        going, ran, broke = ({*map(node_of, names)} for names in ([*started, *unsaved], executed, failed))
        for name, node in self.graph.nodes.items():
            if node in unfinished:
                yield "b" if name in going or name in ran or name in broke else "q"
            elif name in going:
                yield "b"
            elif name in broke or name in ran:
                yield "f" if name in broke else "x"
            else:
                record = self.draft.get(name)
                yield _OF_KINDS.get(record.kind, "r") if record else "q"
