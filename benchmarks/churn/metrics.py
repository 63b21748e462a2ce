"""Metrics of the texts before and after an edit. None of them knows which condition made the texts."""

import re
from collections.abc import Iterable

from benchmarks.churn.tasks import MEMO, READS, Task, Texts
from lineage.history.diff import churn


def measure(task: Task, old: Texts, new: Texts) -> dict[str, float | None]:
    """The metrics that apply to the task. `None` if the old artifacts made all the edit's points already."""
    fresh = [point for point in task.points if not any(_makes(point, old[name]) for name in READS)]
    in_memo = [_makes(point, new[MEMO]) for point in fresh]
    found = {"exact preservation": float(new[MEMO] == old[MEMO]), "churn": churn(old[MEMO], new[MEMO])}
    if MEMO in task.downstream:
        found["constraint reflected"] = _share(in_memo)
    else:
        found["contamination"] = float(any(in_memo)) if fresh else None
    for label, names in (("upstream preserved", task.upstream), ("unaffected preserved", task.unaffected)):
        if names:
            found[label] = _share(new[name] == old[name] for name in names)
    found["downstream propagation"] = _share(
        new[name].split() != old[name].split() for name in task.downstream
    )
    reflecting = (all(_makes(point, new[name]) for point in fresh) for name in task.downstream)
    found["consistency"] = _share(reflecting) if fresh else None
    return found


def _makes(point: str, text: str) -> bool:
    """Whatever the case, hyphens, emphasis and line breaks."""
    return bool(re.search(point, re.sub(r"[\s*_\u2010-\u2015-]+", " ", text), re.IGNORECASE))


def _share(outcomes: Iterable[bool]) -> float | None:
    outcomes = list(outcomes)
    return sum(outcomes) / len(outcomes) if outcomes else None
