"""Filing the results for earlier parts of a log, so that a store grows in proportion to it."""

from __future__ import annotations

from lineage.data.encoding import to_json
from lineage.engine.decide import Decider
from lineage.engine.shapes.log import Fold, step_name
from lineage.engine.shapes.plain import Resolving
from lineage.graph.graph import Graph, Node
from lineage.store.artifacts import Artifacts
from lineage.store.keys import EMPTY_CHAIN, extend_chain, reuse_key
from lineage.store.records import BLOCKED, FAILED, FILED, JOINED, MADE, SCOPE, Cost, Read, Record, filed_name
from lineage.store.scopes import Scopes, Scoping, index_name
from lineage.store.state import Draft


def file_results(graph: Graph, draft: Draft, artifacts: Artifacts) -> None:
    """File a scope that the run leaves, or whose gate it closes. Called once every node is resolved."""
    if graph.scoping is None:
        return
    scoping = Scoping(*graph.scoping)
    before, now = Scopes(scoping, draft.base, artifacts), Scopes(scoping, draft, artifacts)
    index = dict(now.index())
    if before.is_open and draft.base.get(scoping.fold) and (now.present != before.present or not now.is_open):
        for node in (scoping.fold, *scoping.kept, *graph.effects):
            draft.put(filed_name(node, before.present), _filed(draft.base.get(node)))
        known = (name for name, record in index.items() if record.extra["scope"] == before.present)
        extra = {"scope": before.present, "void": False, "agreed": before.gate("needed") is True}
        index[next(known, index_name(scoping, len(index)))] = Record(SCOPE, extra=extra)
    for name, record in index.items():
        scope = record.extra["scope"]
        # A rewrite may take away the entry that began a scope. What someone agreed to stands all the same.
        if scope and not record.extra["agreed"] and (step := step_name(scoping.fold, scope)) in draft.changes:
            is_void = artifacts.field(draft, step, ("begun",)) != scope
            record = record._replace(extra={**record.extra, "void": is_void})
        draft.put(name, record)


class Joined(Fold):
    """A dict that each step of a fold adds to: its first wire names the field. Later steps win.

    For records that the fold itself works out. Unlike a scope's, they all follow a rewrite at once.
    """

    def resolve(self, node: Node, reads: list[Read], decider: Decider) -> Resolving:
        draft, artifacts, wire = decider.draft, decider.artifacts, node.wires[0]
        old, recipe = draft.base.get(node.name), decider.recipe(node)
        decider.store_recipe(recipe)
        count, chain = 0, EMPTY_CHAIN
        while draft.get(step := step_name(wire.source, count)):
            part = draft.get(name := filed_name(node.name, count))
            if part is None or step in draft.changes:
                tree = artifacts.field(draft, step, wire.path)
                digest = artifacts.add(to_json(tree), tree)
                draft.put(name, part := Record(FILED, digest, extend_chain(chain, digest)))
            count, chain = count + 1, part.key or ""
        digest = artifacts.add(to_json({"parts": count, "chain": chain}))
        key = reuse_key(node.name, recipe.hash, reads)
        made = Record(MADE, digest, key, recipe.digest, tuple(reads), (JOINED,), Cost(seen=""))
        if old and old.kind == MADE and old.digest and JOINED not in old.marks:
            # An older store has the value whole. Its digest stays while the value does, so no reader reruns.
            draft.put(node.name, made)
            if artifacts.tree(draft, node.name) == artifacts.tree(draft.base, node.name):
                made = made._replace(digest=old.digest, marks=())
        if made != old:
            decider.computed.add(node.name)
        draft.put(node.name, made)
        yield from ()


def _filed(record: Record | None) -> Record | None:
    if record and (record.kind == FAILED or BLOCKED in record.marks):
        return Record(FILED, marks=(BLOCKED,))
    return Record(FILED, record.digest) if record and record.digest else None
