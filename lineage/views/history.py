"""A store's workspaces, a workspace's runs, and how two runs differ."""

from __future__ import annotations

from dataclasses import asdict

from lineage.engine.questions import questions_of
from lineage.engine.timeline import Timeline
from lineage.execution.usage import usage_data
from lineage.history.diff import Change, Diff, line_matcher, text_of
from lineage.history.view import RunView, total
from lineage.store.records import Cost, Ref
from lineage.store.store import Store
from lineage.views.runs import Data, all_names


def workspaces_data(store: Store, pipeline: str | None = None) -> list[Data]:
    return [
        {
            "name": ref.name,
            "pipeline": ref.pipeline,
            "head": ref.head,
            "at": store.header(ref.head).at if ref.head else None,
            "unfinished": ref.pending is not None,
            "waiting": len(questions_of(ref)),
        }
        for ref in store.refs()
        if pipeline in (None, ref.pipeline)
    ]


def questions_data(ref: Ref | None) -> list[Data]:
    return list(map(asdict, questions_of(ref)))


def log_data(timeline: Timeline) -> list[Data]:
    """Oldest first. A run is `undone` when the head is not built on it."""
    if (ref := timeline.ref()) is None:
        return []
    runs, wanted = [], ref.head
    for run, header in timeline.store.headers(ref):
        runs.append(
            {
                "run": run,
                "parent": header.parent,
                "at": header.at,
                "action": header.action,
                "head": run == ref.head,
                "undone": run != wanted,
                "executed": header.executed,
                "behind": header.retry,
                "usage": usage_data(total(*(Cost(*cost) for cost in header.spent.values()))),
            }
        )
        if run == wanted:
            wanted = header.parent
    return runs[::-1]


def unfinished_usage_data(timeline: Timeline) -> Data:
    view = timeline.unfinished()
    return usage_data(total(*view.spent.values()) if view else total())


def diff_data(old: RunView, new: RunView, name: str | None = None) -> Data:
    """For one name, or for every input, node and item of either run."""
    diff = Diff(old, new)
    names = [name] if name else dict.fromkeys([*all_names(new), *all_names(old)])
    changes = {each: diff[each] for each in names}
    return {
        "old": old.id,
        "new": new.id,
        "changed": {
            each: {
                "text": change.text,
                "churn": change.churn,
                "hunks": _hunks(text_of(old, each), text_of(new, each)),
            }
            for each, change in changes.items()
            if change.changed
        },
        "unchanged": [each for each, change in changes.items() if not change.changed],
    }


def _hunks(old: str, new: str) -> list[list[str]]:
    """Runs of changed lines, with two on either side. Words are marked within lines, to keep the layout."""
    before, after = (text.split("\n") if text else [] for text in (old, new))
    hunks = []
    for group in line_matcher(before, after).get_grouped_opcodes(2):
        lines: list[str] = []
        for action, i, j, k, m in group:
            if action == "equal":
                lines += after[k:m]
            elif j - i == m - k:
                lines += map(_marked, before[i:j], after[k:m])
            else:
                lines += _marked("\n".join(before[i:j]), "\n".join(after[k:m])).split("\n")
        hunks.append(lines)
    return hunks


def _marked(old: str, new: str) -> str:
    return Change(True, old, new).text
