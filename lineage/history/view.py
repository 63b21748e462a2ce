"""Everything known about one run, worked out on demand."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import chain, filterfalse
from typing import TYPE_CHECKING, Any, NamedTuple

from lineage.data.decoding import plain
from lineage.data.encoding import Tree
from lineage.errors import UnknownName, suggest
from lineage.execution.trace import read_trace
from lineage.execution.usage import Usage, usage_of
from lineage.store.artifacts import Artifacts, item_names
from lineage.store.records import (
    BLOCKED,
    CONFLICT,
    GROUP,
    MADE,
    NOT_NEEDED,
    PINNED,
    PINS,
    SKIPPED,
    WAITS,
    Cost,
    Record,
    hidden_name,
    node_of,
)
from lineage.store.scopes import Scopes, Scoping
from lineage.store.state import State
from lineage.store.store import Store

if TYPE_CHECKING:
    from lineage.graph.graph import Graph
    from lineage.store.ledger import Effect

EMPTY_OUTLINE = b'{"inputs":[],"nodes":{}}'


class Outline(NamedTuple):
    inputs: list[str]
    parents: dict[str, list[str]]
    """By node, parents first."""
    ranks: dict[str, int]
    effects: dict[str, bool]
    """By effect node, whether it needs approval."""
    glossary: dict[str, str]
    includes: dict[str, str]
    scoping: Scoping | None
    finals: list[str]
    """The nodes that nothing reads."""


@lru_cache(maxsize=8)
def parse_outline(data: bytes) -> Outline:
    outline = json.loads(data)
    ranks = {name: rank for rank, name in enumerate(outline["nodes"])}
    effects, glossary = outline.get("effects", {}), outline.get("glossary", {})
    scoping = Scoping(*outline["scoping"]) if "scoping" in outline else None
    nodes, includes = outline["nodes"], outline.get("includes", {})
    finals = list(filterfalse(set(chain.from_iterable(nodes.values())).__contains__, nodes))
    return Outline(outline["inputs"], nodes, ranks, effects, glossary, includes, scoping, finals)


def total(*costs: Cost) -> Usage:
    return usage_of(cost.paid for cost in costs)


def whole_cost(*costs: Cost) -> Usage:
    """What these executions would have cost with no saved reply."""
    return usage_of(part for cost in costs for part in (cost.paid, cost.saved) if part)


class RunUsage(Usage):
    """What one run spent. `usage[name]` is the share of a node, an item or a whole fan-out."""

    _view: RunView

    def __init__(self, view: RunView) -> None:
        self.__dict__.update(vars(total(*view.spent.values())), _view=view)

    def __getitem__(self, name: str) -> Usage:
        if name not in self._view:
            raise UnknownName(f"This run has no node named {name!r}.")
        return total(*(cost for other, cost in self._view.spent.items() if name in (other, node_of(other))))

    @property
    def saved(self) -> Usage:
        """What the run did not pay for: the calls behind its reused results, and its saved replies."""
        view = self._view
        # A result from an earlier try of this very run was paid for by it.
        names = (name for node in view.notable_nodes for name in view.names_of(node))
        reused = (
            view.record(name).cost or Cost()
            for name in names
            if name not in view.spent and view.status(name) == "reused"
        )
        replies = (Cost(saved=cost.saved) for cost in view.spent.values())
        return whole_cost(*reused, *replies)


class RunView:
    def __init__(
        self,
        store: Store,
        run_id: str | None,
        state: Callable[[], State],
        before: Callable[[], State],
        outline: bytes | str,
        executed: Collection[str],
        spent: Mapping[str, Cost],
        graph: Graph | None,
    ) -> None:
        """`run_id` is `None` for a run that did not finish. `outline` is its bytes, or their digest."""
        self.store = store
        self.id = run_id
        self.executed = executed
        self.spent = spent
        self.graph = graph
        self.notes: Mapping[str, str] = {}
        self.identities: dict[str, str] = {}
        self.find_effects: Callable[[RunView], tuple[Effect, ...]] = lambda _: ()
        """Set by whoever makes the view, since the ledger moves on and a run must not."""
        self.repeated = self.request_differs = False
        self.carried_out: tuple[Effect, ...] | None = None
        """After a conversation's undo or redo, the effects that it applied."""
        self.reply: Any = None
        """A conversation's, if this is the view that it was given for."""
        self._state = state
        self._before = before
        self._outline = outline

    @classmethod
    def stored(cls, store: Store, run_id: str, graph: Graph | None) -> RunView:
        header = store.header(run_id)
        spent = {name: Cost(*cost) for name, cost in header.spent.items()}
        state, before = (lambda: store.state(run_id)), (lambda: store.state(header.parent))
        view = cls(store, run_id, state, before, header.outline, frozenset(header.executed), spent, graph)
        view.notes = header.notes
        return view

    @classmethod
    def empty(cls, store: Store, graph: Graph | None) -> RunView:
        """Before the first run. With a graph, so that its effects can be taken back."""
        return cls(store, None, State, State, graph.outline if graph else EMPTY_OUTLINE, (), {}, graph)

    def revisited(self, left: RunView) -> RunView:
        """This run as reached from another without executing anything."""
        return RunView(self.store, self.id, self._state, left._state, self._outline, (), {}, self.graph)

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        return self.find_effects(self)

    @cached_property
    def state(self) -> State:
        return self._state()

    @cached_property
    def before(self) -> State:
        return self._before()

    @cached_property
    def outline(self) -> Outline:
        outline = self._outline
        return parse_outline(outline if isinstance(outline, bytes) else self.store.blob(outline))

    @cached_property
    def artifacts(self) -> Artifacts:
        return Artifacts(self.store)

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.outline.scoping, self.state, self.artifacts)

    def names_of(self, node: str) -> Iterator[str]:
        """How a node is listed: a fan-out by its items."""
        record = self.state.get(node)
        if record and record.kind == GROUP:
            yield from (name for name in item_names(node, record) if self.state.get(name))
        elif record:
            yield node

    def listed(self) -> Iterator[str]:
        return (name for node in self.outline.parents for name in self.names_of(node))

    def nodes_of(self, names: Iterable[str]) -> list[str]:
        """Those that the records belong to, parents first."""
        ranks = self.outline.ranks
        return sorted(filter(ranks.__contains__, set(map(node_of, names))), key=ranks.__getitem__)

    @cached_property
    def notable_nodes(self) -> list[str]:
        """Each of the others is simply reused, with no pin, conflict or cost."""
        if self.id is None:  # any node may be missing
            return list(self.outline.parents)
        return self.nodes_of(chain(self.state.notable(), self.executed))

    def status(self, name: str) -> str:
        """`executed`, `reused`, `pinned`, `skipped` or `failed`; for anything else, its record's kind."""
        kind = self.record(name).kind
        if kind in (MADE, PINNED) and name in self.executed:  # under a merged pin, a node runs
            return "executed"
        return "reused" if kind == MADE else kind

    def delay(self, name: str) -> str | None:
        """`waiting` or `put off`, for a node that is skipped only for the time being."""
        record = self.record(name)
        if record.kind != SKIPPED or BLOCKED not in record.marks:
            return None
        if record.extra.startswith(WAITS):
            return "waiting"
        return "put off" if self.id or record.extra == NOT_NEEDED else None  # a whole run has no other cause

    @cached_property
    def by_status(self) -> dict[str, tuple[str, ...]]:
        groups: defaultdict[str, list[str]] = defaultdict(list)
        nodes, start = list(self.outline.parents), 0
        for node in self.notable_nodes:
            if start < (rank := self.outline.ranks[node]):
                groups["reused"] += nodes[start:rank]
            for name in self.names_of(node):
                groups[self.status(name)].append(name)
            start = rank + 1
        if start < len(nodes):
            groups["reused"] += nodes[start:]
        return {status: tuple(names) for status, names in groups.items()}

    @cached_property
    def executed_in_order(self) -> tuple[str, ...]:
        """Without a pass over the whole graph."""
        nodes = sorted({node_of(name) for name in self.executed}, key=self.outline.ranks.__getitem__)
        return tuple(name for node in nodes for name in self.names_of(node) if name in self.executed)

    @cached_property
    def conflicts(self) -> tuple[str, ...]:
        found: list[str] = []
        for node in self.notable_nodes:
            found += [name for name in self.names_of(node) if CONFLICT in self.record(name).marks]
            found += self.unapplied_pins(node)
        found += [effect.node for effect in self.effects if effect.status == "conflict"]
        return tuple(dict.fromkeys(found))

    def pins(self, node: str) -> dict[str, dict[str, Any]]:
        record = self.state.get(hidden_name(PINS, node))
        return record.extra if record else {}

    def unapplied_pins(self, node: str) -> list[str]:
        pins = self.pins(node)
        if pins and (record := self.state.get(node)) and BLOCKED in record.marks:
            return []  # there is no telling yet
        records = map(self.record, self.names_of(node) if pins else ())
        applied = {record.extra for record in records if record.kind == PINNED}
        return [pin["name"] for slot, pin in pins.items() if slot not in applied]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and not name.startswith("[") and self.state.get(name) is not None

    def name_of(self, function: object) -> str:
        names = self.graph.by_function.get(id(function), []) if self.graph else []
        if len(names) != 1:
            nodes = f"the nodes {', '.join(names[:5])}. Use a name" if names else "no node of this pipeline"
            raise UnknownName(f"{getattr(function, '__name__', 'That')} is the function of {nodes}.")
        return names[0]

    def has_value(self, name: str) -> bool:
        return name in self and self.record(name).digest is not None

    def record(self, name: str) -> Record:
        record = self.state.get(name) if name in self else None
        if record is None:
            known = [*self.outline.inputs, *self.outline.parents, *self.listed()]
            raise UnknownName(f"This run has no input or node named {name!r}.{suggest(name, known)}")
        return record

    def digest(self, name: str) -> str:
        record = self.record(name)
        if record.digest is None:
            if self.id and record.kind == GROUP:  # in a whole run, only an item that was put off leaves it so
                record = record._replace(kind=SKIPPED, extra=NOT_NEEDED)
            reason = record.extra if isinstance(record.extra, str) else "one of its items has no result"
            verb = {"skipped": "was skipped", "failed": "failed"}.get(record.kind, "is unfinished")
            raise UnknownName(f"{name!r} has no value in this run, because it {verb}: {reason}")
        return record.digest

    def tree(self, name: str) -> Tree:
        self.digest(name)
        return self.artifacts.tree(self.state, name)

    def summary(self, name: str) -> Tree:
        self.digest(name)
        return self.artifacts.summary(self.state, name)

    def value(self, name: str) -> Any:
        tree = self.tree(name)
        kind = self.graph.type_of(name) if self.graph else None
        return kind.view(tree) if kind else plain(tree)

    def cost(self, name: str) -> Cost:
        """What making the result took, in this run or in the one that it is reused from."""
        spent = self.spent.get(name)
        return spent if spent and spent.trace else self.record(name).cost or Cost()

    def calls(self, name: str) -> list[dict[str, Any]]:
        """The calls and steps behind a result or a failure."""
        trace = self.cost(name).trace
        return read_trace(self.store.json(trace, f"The trace of {name!r}")) if trace else []
