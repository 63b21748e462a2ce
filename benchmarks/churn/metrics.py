"""Metrics of the texts before and after an edit. None of them knows which condition made the texts."""

import re
from collections.abc import Iterable

from benchmarks.churn.tasks import MEMO, READS, Task, Texts
from lineage.history.diff import churn


def measure(task: Task, old: Texts, new: Texts, draft: Texts | None = None) -> dict[str, float | None]:
    """The metrics that apply to the task, or `None` where there is nothing to trace.

    `draft` is the first draft, if `old` is a later one.
    """
    found = {"exact preservation": float(new[MEMO] == old[MEMO]), "churn": churn(old[MEMO], new[MEMO])}
    if task.points:
        found |= _carried(task, old, new)
    if task.retracted:
        # What the first draft said unprompted does not rest on a constraint that came later.
        claims = traceable(task.retracted, draft) if draft else task.retracted
        for label, texts in ("claims to drop", old), ("stale claims", new):
            found[label] = sum(makes(claim, texts[name]) for claim in claims for name in task.downstream)
    for label, names in (("upstream preserved", task.upstream), ("unaffected preserved", task.unaffected)):
        if names:
            found[label] = _share(new[name] == old[name] for name in names)
    found["downstream propagation"] = _share(
        new[name].split() != old[name].split() for name in task.downstream
    )
    return found


def _carried(task: Task, old: Texts, new: Texts) -> dict[str, float | None]:
    """A new figure is due only where the old one stood."""
    fresh = traceable(task.points, old)
    due = [name for name in task.downstream if all(makes(claim, old[name]) for claim in task.retracted)]
    in_memo = [makes(point, new[MEMO]) for point in fresh]
    if MEMO in task.downstream:
        label = "figure reflected" if task.retracted else "constraint reflected"
        found = {label: _share(in_memo) if MEMO in due else None}
    else:
        found = {"contamination": float(any(in_memo)) if fresh else None}
    reflecting = (all(makes(point, new[name]) for point in fresh) for name in due)
    return found | {"consistency": _share(reflecting) if fresh else None}


def traceable(points: Iterable[str], texts: Texts) -> list[str]:
    """Those that no artifact makes already."""
    return [point for point in points if not any(makes(point, texts[name]) for name in READS)]


def makes(point: str, text: str) -> bool:
    """Whatever the case, hyphens, emphasis and line breaks."""
    return bool(re.search(point, re.sub(r"[\s*_\u2010-\u2015-]+", " ", text), re.IGNORECASE))


def _share(outcomes: Iterable[bool]) -> float | None:
    outcomes = list(outcomes)
    return sum(outcomes) / len(outcomes) if outcomes else None
