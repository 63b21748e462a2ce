"""Filing a scope's results when they stop being the present ones. See `store/scopes.py`."""

from __future__ import annotations

from lineage.engine.shapes.log import step_name
from lineage.graph.graph import Graph
from lineage.store.artifacts import Artifacts
from lineage.store.records import BLOCKED, FAILED, FILED, SCOPE, Record
from lineage.store.scopes import Scopes, Scoping, filed_name, index_name
from lineage.store.state import Draft


def file_results(graph: Graph, draft: Draft, artifacts: Artifacts) -> None:
    """Called once every node is resolved."""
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


def _filed(record: Record | None) -> Record | None:
    if record and (record.kind == FAILED or BLOCKED in record.marks):
        return Record(FILED, marks=(BLOCKED,))
    return Record(FILED, record.digest) if record and record.digest else None
