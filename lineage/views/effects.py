"""A run's effects, and the calls to their targets."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lineage.data.classes import Classes
from lineage.data.encoding import encode
from lineage.data.paths import ABSENT, pick
from lineage.data.rendering import jsonable
from lineage.history.view import RunView
from lineage.store.ledger import Effect

Data = dict[str, Any]


def effects_data(effects: Iterable[Effect], view: RunView | None = None) -> list[Data]:
    """`digest` is what an approval of the effect's node has to name."""
    return [
        vars(effect)
        | {"receipt": jsonable(encode(effect.receipt, Classes()))}
        | ({"digest": view.record(effect.node).digest if effect.node in view else None} if view else {})
        for effect in effects
    ]


def operations_data(view: RunView, node: str) -> list[Data]:
    """Each effect of one node, with the record that its target was or will be given."""
    found = effects_data((effect for effect in view.effects if effect.node == node), view)
    tree = view.artifacts.tree(view.state, node) if found else ABSENT
    records = [ABSENT if tree is ABSENT else pick(tree, (each["key"],)) for each in found]
    return [
        each | {"record": None if record is ABSENT else jsonable(record)}
        for each, record in zip(found, records, strict=True)
    ]
