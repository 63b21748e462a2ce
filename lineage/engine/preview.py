"""A replay that runs none of the user's code and saves nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from lineage.effects.status import effects_of
from lineage.engine.estimate import estimate
from lineage.engine.need import Need, RunReport
from lineage.engine.pins import pins_of
from lineage.engine.replay import Replay
from lineage.engine.requests import Request
from lineage.engine.setup import Setup
from lineage.engine.shapes.filing import file_results
from lineage.engine.validity import Validity
from lineage.execution.job import arguments_of, encode_result
from lineage.graph.graph import Node
from lineage.graph.structure import Program
from lineage.history.view import RunView
from lineage.store.artifacts import item_names
from lineage.store.journal import Journal
from lineage.store.ledger import Effect
from lineage.store.ledger_rows import load_ledger
from lineage.store.records import CONFLICT, GROUP, PINNED, UNKNOWN, Cost, Record, node_of
from lineage.store.state import Draft


@dataclass(frozen=True)
class Preview:
    will_run: tuple[str, ...]
    may_run: tuple[str, ...]
    """These run only if a parent's new result differs."""
    effects: tuple[Effect, ...] = ()
    """What would be done to the outside world, or wait for approval."""
    cost: Decimal | None = field(default=Decimal(0), compare=False)
    """Dollars if all of them run, by each one's last execution. `None` if one has none, or no price."""
    conflicts: tuple[str, ...] = field(default=(), compare=False)
    """The pins whose nodes will or may read something new, which can bring them into conflict."""


class _Forecast:
    busy = False

    def __init__(self, program: Program, journal: Journal, validity: Validity) -> None:
        self.report = RunReport()
        self._validity = validity
        self._program = program
        self._journal = journal
        self._records: dict[str, Record] = {}

    def request(self, need: Need) -> None:
        if need.key not in self._records:
            self._records[need.key] = self._foresee(need)
        need.record = self._records[need.key]
        if need.deliver:
            need.deliver(need)

    def step(self) -> None:
        """Every need is answered at once."""

    def _foresee(self, need: Need) -> Record:
        wanted = {} if need.is_fresh else {need.key: need.is_private}
        if found := self._journal.find(wanted, lambda _, cost: self._validity.holds(need.node, cost)):
            return need.made(*found[need.key])
        self.report.executed.add(need.name)
        if not need.node.spec.pure:
            return Record(UNKNOWN)
        value = need.node.spec.fn(**arguments_of(need.node, need.trees(), self._program.resources))
        tree, data = encode_result(need.node, value)
        return need.made(self._journal.artifacts.add(data, tree), Cost())


def preview(program: Program, journal: Journal, request: Request) -> Preview:
    _, unfinished = journal.store.journal(journal.ref)
    setup = Setup(program, journal, request, saves=False)
    forecast = _Forecast(program, journal, setup.validity)
    replay = Replay(setup.decider, forecast, None)
    replay.run(setup.seeds())
    will_run: list[str] = []
    may_run: list[str] = []
    for node in sorted(replay.resolved, key=lambda node: node.rank):
        record = setup.draft.get(node.name)
        has_items = record is not None and bool(node.spec.each) and isinstance(record.extra, dict)
        names = item_names(node.name, record and record._replace(kind=GROUP)) if has_items else [node.name]
        will_run += [name for name in names if name in forecast.report.executed]
        if record and record.kind == UNKNOWN and not has_items and node.name not in forecast.report.executed:
            is_certain = (
                node.spec.volatile and setup.pending.refresh and not (node.conditions or node.spec.each)
            )
            (will_run if is_certain else may_run).append(node.name)
    effects = _effects(program, journal, setup) if program.graph.effects else ()
    paid = (name for name in (*will_run, *may_run) if not program.graph.nodes[node_of(name)].spec.pure)
    cost = estimate(journal.store, journal.ref, unfinished, paid)
    nodes = sorted(replay.resolved, key=lambda node: node.rank)
    conflicts = (name for node in nodes for name in _pins_reached(node, setup.draft))
    return Preview(tuple(will_run), tuple(may_run), effects, cost, tuple(conflicts))


def _pins_reached(node: Node, draft: Draft) -> Iterator[str]:
    for pin in pins_of(draft, node.name).values():
        old, new = draft.base.get(pin["name"]), draft.get(pin["name"])
        is_unsure = any(each and each.kind == UNKNOWN for each in map(draft.get, node.parents))
        is_lost = not (new and new.kind == PINNED)
        if (
            old
            and old.kind == PINNED
            and (is_unsure or is_lost or (new and CONFLICT in new.marks and new != old))
        ):
            yield pin["name"]


def _effects(program: Program, journal: Journal, setup: Setup) -> tuple[Effect, ...]:
    graph, draft = program.graph, setup.draft
    file_results(graph, draft, journal.artifacts)
    view = RunView(journal.store, None, draft.freeze, lambda: draft.base, graph.outline, (), {}, graph)
    view.artifacts = journal.artifacts
    known = effects_of(view, load_ledger(journal.store, journal.ref.uid))
    unknown = [
        Effect(
            name,
            None,
            None,
            "waiting" if node.spec.approval else "pending",
            reason="its node has to run first",
        )
        for name, node in graph.effects.items()
        if view.record(name).kind == UNKNOWN
    ]
    return (*(effect for effect in known if effect.status != "applied"), *unknown)
