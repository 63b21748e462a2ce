"""What running some nodes would cost, going by their last executions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from lineage.history.view import whole_cost
from lineage.store.artifacts import item_names
from lineage.store.records import GROUP, MADE, Cost, Record, Ref, node_of
from lineage.store.state import State
from lineage.store.store import Store

Prices = dict[str, Decimal | None]


def estimate(
    store: Store, ref: Ref, unfinished: Mapping[str, Record | None], names: Iterable[str]
) -> Decimal | None:
    """`names` are nodes, items or whole fan-outs. `None` if one has no last execution, or no price."""
    wanted: dict[str, list[str]] = {}
    for name in names:
        wanted.setdefault(node_of(name), []).append(name)
    latest: dict[str, Prices] = {}
    for name, record in unfinished.items():
        if record and record.kind == MADE:
            latest.setdefault(node_of(name), {})[name] = _price(record)
    dollars = Decimal(0)
    for node, last in _last_executions(store, ref, wanted, latest):
        mean = _sum(last.values()) if last else None
        mean = mean and mean / len(last)
        # A fan-out whose items are not known yet is taken to have those that it had.
        is_whole = wanted[node] == [node] and last
        cost = _sum(last.values() if is_whole else (last.get(name, mean) for name in wanted[node]))
        if cost is None:
            return None
        dollars += cost
    return dollars


def _last_executions(
    store: Store, ref: Ref, nodes: Iterable[str], latest: dict[str, Prices]
) -> Iterator[tuple[str, Prices]]:
    head, missing = store.state(ref.head), set()
    for node in nodes:
        if last := _prices(head, node) | latest.get(node, {}):
            yield node, last
        else:
            missing.add(node)
    for run, header in store.headers(ref):
        if not missing:
            return
        for node in missing & store.changes(header.changes).keys():
            if last := _prices(store.state(run), node):
                missing.remove(node)
                yield node, last
    yield from ((node, {}) for node in missing)


def _prices(state: State, node: str) -> Prices:
    record = state.get(node)
    names = item_names(node, record) if record and record.kind == GROUP else [node]
    return {name: _price(each) for name in names if (each := state.get(name)) and each.kind == MADE}


def _price(record: Record) -> Decimal | None:
    return whole_cost(record.cost or Cost()).cost


def _sum(amounts: Iterable[Decimal | None]) -> Decimal | None:
    total = Decimal(0)
    for amount in amounts:
        if amount is None:
            return None
        total += amount
    return total
