"""The loop of a run: resolve each node that the edit reaches, as soon as its parents are."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Protocol
from weakref import WeakKeyDictionary

from lineage.engine.decide import Decider
from lineage.engine.frontier import Frontier
from lineage.engine.need import Need, RunReport
from lineage.engine.shapes import shape_of
from lineage.engine.shapes.plain import Resolving
from lineage.errors import StoreError
from lineage.execution.events import Event, EventKind
from lineage.execution.job import describe
from lineage.graph.graph import Graph, Node
from lineage.store.artifacts import item_names
from lineage.store.records import BLOCKED, FAILED, GROUP, MADE, PINNED, SKIPPED, UNKNOWN, Record

_EVENT_KINDS: dict[str, EventKind] = {MADE: "reused", PINNED: "pinned", SKIPPED: "skipped", FAILED: "failed"}
_reused: WeakKeyDictionary[Graph, list[Event]] = WeakKeyDictionary()
_NO_NEEDS: list[Need] = []


class Supplier(Protocol):
    """Meets needs: by running them, or, in a preview, by noting that they would run."""

    report: RunReport

    @property
    def busy(self) -> bool: ...

    def request(self, need: Need) -> None: ...

    def step(self) -> None: ...


@dataclass(slots=True)
class _Underway:
    node: Node
    steps: Resolving
    unmet: int = 0


class Replay:
    def __init__(self, decider: Decider, supplier: Supplier, emit: Callable[[Event], None] | None) -> None:
        self._decider = decider
        self._draft = decider.draft
        self._supplier = supplier
        self._emit = emit
        self._resumable: deque[_Underway] = deque()
        self.resolved: list[Node] = []
        self.unfinished: dict[Node, list[Need]] | None = None
        """The nodes that the run has yet to finish, each with what it has asked for. Any thread may look."""

    def run(self, seeds: Iterable[Node]) -> None:
        self._frontier = frontier = Frontier(seeds, self._decider.validity.watched(self._draft.base))
        self.unfinished = dict.fromkeys(frontier.reached, _NO_NEEDS)
        if self._emit:
            self._announce_unreached(self._emit)
        while True:
            if frontier.ready:
                node = frontier.ready.popleft()
                if frontier.is_dirty(node):
                    self.resolved.append(node)
                    self._advance(_Underway(node, self._resolve(node)))
                else:
                    self._finish(node)
            elif self._resumable:
                self._advance(self._resumable.popleft())
            elif self._supplier.busy:
                self._supplier.step()
            else:
                return

    def _advance(self, underway: _Underway) -> None:
        needs = next(underway.steps, None)
        if needs is None:
            self._finish(underway.node)
            return

        def deliver(_need: Need) -> None:
            underway.unmet -= 1
            if not underway.unmet:
                self._resumable.append(underway)

        assert self.unfinished is not None
        underway.unmet, self.unfinished[underway.node] = len(needs), needs
        for need in needs:
            need.deliver = deliver
            self._supplier.request(need)

    def _resolve(self, node: Node) -> Resolving:
        decider = self._decider
        reads = decider.gather(node)
        if isinstance(reads, Record):
            old = self._draft.base.get(node.name)
            # In a preview a pin keeps its value, whatever its parents turn out to be.
            keeps_pin = reads.kind == UNKNOWN and old is not None and decider.is_still_pinned(node, old)
            decider.put_node(node, old if old and keeps_pin else reads)
            return
        try:
            yield from shape_of(node).resolve(node, reads, decider)
        except StoreError:
            raise
        except Exception as error:
            self._supplier.report.failures[node.name] = error
            decider.put_node(node, Record(FAILED, marks=(BLOCKED,), extra=describe(error)))
            return
        if node.name in decider.computed and (record := self._draft.get(node.name)):
            self._supplier.report.executed.add(node.name)
            if self._emit:
                self._emit(Event("started", node.name))
                self._emit(Event("executed", node.name, seconds=record.cost.seconds if record.cost else 0.0))

    def _finish(self, node: Node) -> None:
        if self._emit:
            self._announce(node)
        old, new = self._draft.base.get(node.name), self._draft.get(node.name)
        is_same = (
            old and new and old.digest == new.digest and new.kind != UNKNOWN and BLOCKED not in new.marks
        )
        self._frontier.finish(node, changed=not is_same)
        assert self.unfinished is not None
        del self.unfinished[node]

    def _announce_unreached(self, emit: Callable[[Event], None]) -> None:
        graph, reached = self._decider.program.graph, set(self._frontier.reached)
        base = self._draft.base
        records = ((name, base.get(name)) for name in base.notable() if name in graph.nodes)
        unmade = [graph.nodes[name] for name, record in records if record and record.kind != MADE]
        events, start = _reuse_events(graph), 0
        for node in sorted(reached.union(unmade), key=attrgetter("rank")):
            for event in events[start : node.rank]:
                emit(event)
            if node not in reached:
                self._announce(node)
            start = node.rank + 1
        for event in events[start:]:
            emit(event)

    def _announce(self, node: Node) -> None:
        """Report each name of a resolved node that the supplier has not."""
        assert self._emit is not None
        record, report = self._draft.get(node.name), self._supplier.report
        for name in item_names(node.name, record) if record and record.kind == GROUP else [node.name]:
            item = self._draft.get(name)
            if item and name not in report.executed and name not in report.failed:
                self._emit(Event(_EVENT_KINDS[item.kind], name, item.extra if item.kind == FAILED else ""))


def _reuse_events(graph: Graph) -> list[Event]:
    """Kept, since making them would be most of what a small edit costs."""
    if graph not in _reused:
        _reused[graph] = [Event("reused", name) for name in graph.nodes]
    return _reused[graph]
