"""A store's workspaces, a workspace's runs, and how two runs differ."""

from __future__ import annotations

from dataclasses import asdict

from lineage.history.diff import Diff
from lineage.history.view import RunView
from lineage.store.records import Cost, Ref
from lineage.store.store import Store
from lineage.usage import total
from lineage.views.runs import Data, all_names


def workspaces_data(store: Store, pipeline: str | None = None) -> list[Data]:
    return [
        {
            "name": ref.name,
            "pipeline": ref.pipeline,
            "head": ref.head,
            "at": store.header(ref.head).at if ref.head else None,
            "unfinished": ref.pending is not None,
        }
        for ref in store.refs()
        if pipeline in (None, ref.pipeline)
    ]


def log_data(store: Store, ref: Ref) -> list[Data]:
    """Oldest first. A run is `undone` when the head is not built on it."""
    runs, wanted = [], ref.head
    for run, header in store.headers(ref):
        runs.append(
            {
                "run": run,
                "parent": header.parent,
                "at": header.at,
                "action": header.action,
                "head": run == ref.head,
                "undone": run != wanted,
                "executed": header.executed,
                "usage": asdict(total(*(Cost(*cost) for cost in header.spent.values()))),
            }
        )
        if run == wanted:
            wanted = header.parent
    return runs[::-1]


def diff_data(old: RunView, new: RunView, name: str | None = None) -> Data:
    """For one name, or for every input, node and item of either run."""
    diff = Diff(old, new)
    names = [name] if name else dict.fromkeys([*all_names(new), *all_names(old)])
    changes = {each: diff[each] for each in names}
    return {
        "old": old.id,
        "new": new.id,
        "changed": {
            each: {"text": change.text, "churn": change.churn}
            for each, change in changes.items()
            if change.changed
        },
        "unchanged": [each for each, change in changes.items() if not change.changed],
    }
