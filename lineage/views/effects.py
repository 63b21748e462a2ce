"""A run's effects, and the calls to their targets."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lineage.data.classes import Classes
from lineage.data.encoding import encode
from lineage.data.rendering import as_text, jsonable
from lineage.effects.declared import Declared
from lineage.history.view import RunView
from lineage.store.ledger import Effect

Data = dict[str, Any]


def effects_data(effects: Iterable[Effect], view: RunView | None = None) -> list[Data]:
    """`digest` is what an approval of the effect's node has to name."""
    return [
        vars(effect)
        | {"receipt": jsonable(encode(effect.receipt, Classes()))}
        | ({"digest": _digest(view, effect)} if view else {})
        for effect in effects
    ]


def _digest(view: RunView, effect: Effect) -> str | None:
    record = view.state.get(view.scopes.name(effect.node, effect.request))
    return record.digest if record else None


def operations_data(view: RunView, node: str) -> list[Data]:
    """Each effect of one node, with the record that its target was or will be given."""
    found = effects_data((effect for effect in view.effects if effect.node == node), view)
    names = [view.scopes.name(node, each["request"]) for each in found]
    declared = {name: Declared(view.artifacts, view.state, name) for name in set(names)}
    pairs = zip(map(declared.__getitem__, names), found, strict=True)
    return [each | _content(records, each["key"]) for records, each in pairs]


def _content(records: Declared, key: str) -> Data:
    if not records.digest(key):
        return {"record": None, "text": None}
    return {"record": jsonable(tree := records.tree(key)), "text": as_text(tree)}
