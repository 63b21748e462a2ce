"""The figures of one side of an edit, and their totals. Both sides go through the same functions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lineage.churn.judge import Side
from lineage.execution.usage import Usage
from lineage.history.diff import churn, text_of
from lineage.history.run import view_of

Data = dict[str, Any]
_COUNTS = ("executions", "calls", "input_tokens", "output_tokens", "seconds")


def figures(before: Side, after: Side, reached: Sequence[str], unreached: Mapping[str, str]) -> Data:
    """Each side is compared with its own state before the edit."""

    def is_same(name: str, old_name: str) -> bool:
        old, new = before.artifacts.get(old_name), after.artifacts.get(name)
        return (old and old.value) == (new and new.value)

    usage, executed = after.run.usage if after.run else Usage(), after.executed
    return {
        "executed": executed,
        "executions": len(executed),
        "calls": usage.calls,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "seconds": after.seconds,
        "churn": _churn(before, after),
        "preservation": _mean(is_same(name, old_name) for name, old_name in unreached.items()),
        "propagation": _mean(not is_same(name, name) for name in reached),
    }


def totals(edits: Sequence[Data]) -> Data:
    def side(name: str) -> Data:
        def pooled(share: str, among: str) -> float | None:
            return _mean(edit[name][share] for edit in edits for _ in edit[among])

        return {count: sum(edit[name][count] for edit in edits) for count in _COUNTS} | {
            "churn": _mean(edit[name]["churn"] for edit in edits),
            "preservation": pooled("preservation", "unreached"),
            "propagation": pooled("propagation", "reached"),
        }

    faults = {kind: sum(len(edit[kind]) for edit in edits) for kind in ("stale", "needless")}
    return {"edits": len(edits), "replay": side("replay"), "rerun": side("rerun"), **faults}


def _churn(before: Side, after: Side) -> float:
    """Over the results, the nodes that nothing reads, each weighted by its words."""
    nodes = {each.node.name: each.node for side in (before, after) for each in side.artifacts.values()}
    changed = words = 0.0
    for name in (name for name, node in nodes.items() if not node.children):
        old, new = (text_of(view_of(side.run), name) if side.run else "" for side in (before, after))
        weight = len(old.split()) + len(new.split())
        changed, words = changed + churn(old, new) * weight, words + weight
    return changed / words if words else 0.0


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return sum(listed) / len(listed) if listed else None
