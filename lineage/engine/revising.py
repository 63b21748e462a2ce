"""A node's own last result: the base of its next revision, and what a merged pin is laid over."""

from __future__ import annotations

from lineage.data.encoding import Tree, to_json
from lineage.data.paths import ABSENT
from lineage.engine.need import Need
from lineage.engine.validity import Validity
from lineage.execution.job import Earlier
from lineage.graph.graph import Node
from lineage.store.artifacts import Artifacts
from lineage.store.keys import reuse_key
from lineage.store.records import CLASHES, MADE, OWN, PINNED, Base, Record, hidden_name
from lineage.store.state import Draft, Records


def own_result(records: Records, name: str) -> Record | None:
    record = records.get(name)
    return record if record and record.kind == MADE else records.get(hidden_name(OWN, name))


def keep_own(draft: Draft, name: str, shown: Record | None, *, is_gone: bool) -> None:
    """Called as `shown` becomes the record of `name`. A merged pin has put its own there already."""
    if not (shown and shown.kind == PINNED and shown.cost):
        is_needless = is_gone or (shown and shown.kind == MADE)
        draft.put(hidden_name(OWN, name), None if is_needless else own_result(draft.base, name))
        draft.put(hidden_name(CLASHES, name), None)


def base_for(need: Need, last: Record | None, validity: Validity) -> Base | None:
    """`None` if the node itself is not what it was, since then the old words say little of the new."""
    if last is None or need.reroll or not (last.digest and last.key and last.cost and last.extra is not None):
        return None
    if reuse_key(need.node.name, need.recipe.hash, last.reads) != last.key:
        return None
    if not validity.holds(need.node, last.cost):
        return None
    revisions = Base(*last.cost.revised).revisions + 1 if last.cost.revised else 0
    return Base(last.digest, last.key, last.extra, revisions, last.cost.seen or "")


def store_inputs(node: Node, trees: list[Tree], artifacts: Artifacts) -> dict[str, str]:
    """A field or an item has no blob of its own, and its source may have moved on by the next revision."""
    values = (None if tree is ABSENT else tree for tree in trees)
    return {
        wire.parameter: artifacts.add(to_json(tree)) for wire, tree in zip(node.wires, values, strict=True)
    }


def earlier(need: Need, artifacts: Artifacts) -> Earlier | None:
    if (base := need.base) is None:
        return None
    changed = {
        name: digest for name, digest in base.inputs.items() if (need.inputs or {}).get(name) != digest
    }
    inputs = {name: artifacts.load(digest, need.name) for name, digest in changed.items()}
    return Earlier(artifacts.load(base.digest, need.name), inputs, base.revisions)
