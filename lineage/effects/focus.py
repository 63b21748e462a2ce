"""Narrowing a comparison to the records that may need something done."""

from __future__ import annotations

from collections.abc import Collection

from lineage.effects.declared import Declared
from lineage.effects.status import Difference, Focus
from lineage.history.view import RunView
from lineage.store.ledger import Compared
from lineage.store.ledger_rows import LedgerRows

FEW_RECORDS = 64
"""So few are all compared each time."""


def focus_of(view: RunView, compared: dict[str, Compared]) -> Focus | None:
    """The records that were left open, and those that have changed since. `None` stands for all."""
    if not compared or view.outline.scoping:
        return None
    focus: dict[str, tuple[Declared, set[str]]] = {}
    for node, is_final in view.outline.effects.items():
        now, last = Declared(view.artifacts, view.state, node), compared.get(node)
        if not now.is_known:
            focus[node] = now, set()
        elif last and last.is_final == is_final:
            earlier = (
                now if last.run == view.id else Declared(view.artifacts, view.store.state(last.run), node)
            )
            focus[node] = now, now.changed_since(earlier).union(last.open)
        else:
            return None
    return focus


def compared_now(
    view: RunView,
    rows: LedgerRows,
    earlier: dict[str, Compared],
    nodes: Collection[str],
    found: list[Difference],
) -> dict[str, Compared]:
    """What the next comparison of `nodes` can go by."""
    if view.outline.scoping or not (earlier or rows.pages or len(found) > FEW_RECORDS):
        return {}
    compared = {}
    for node in filter(nodes.__contains__, view.outline.effects):
        if Declared(view.artifacts, view.state, node).is_known:
            kept = rows.ledger.entries.get(node, {})
            own = (each for each in found if each.node == node and not each.is_settled)
            unsettled = sorted(each.name for each in own if each.is_wanted or each.name in kept)
            compared[node] = Compared(view.id, view.outline.effects[node], unsettled)
        elif node in earlier:
            compared[node] = earlier[node]
    return compared
