"""Ten edits in a row under a hand-edited memo, beside one fresh write from the same final material."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from benchmarks.churn.metrics import makes, traceable
from benchmarks.churn.tasks import MEMO, NEW_CONSTRAINT, PLAN, SOURCES, Task, Texts, figure, figures
from benchmarks.churn.trial import REVISING, Outcome, Trial, edit, texts_of
from lineage.base.sentences import split_sentences
from lineage.history.diff import churn

KEY = "ten_edits"
TITLE = "Ten edits in a row"
FRESH = "one fresh write"

_BUDGET = replace(NEW_CONSTRAINT, edited=PLAN)
_LOWER_CAP = figure(PLAN, "$250,000", "$180,000")
_CAP = Task(PLAN, "", "The pilot may spend at most $250,000.", _LOWER_CAP.retracted)
_LOANS = Task(PLAN, "", "Libraries must lend tablets to patients who have none.", (r"\btablets?\b",))
_AUDIT = Task(PLAN, "", "An outside auditor checks privacy every spring.", (r"\bauditor",))
_VETERANS = Task(PLAN, "", "Veterans are exempt from copayments.", (r"\bveterans?\b",))
_NIGHTS = Task(PLAN, "", "A nurse answers calls overnight.", (r"\bovernight",))


def edits(draft: Texts) -> list[Task]:
    """The figure in a source comes first, as it could not pass the pinned plan."""
    return [
        figures(draft)[0],
        _BUDGET,
        _CAP,
        _LOANS,
        _LOWER_CAP,
        _BUDGET.withdrawn(),
        _AUDIT,
        _VETERANS,
        _LOANS.withdrawn(),
        _NIGHTS,
    ]


def outcomes(trial: Trial) -> Iterator[Outcome]:
    draft, tasks = trial.draft, edits(trial.draft)
    sentence = _middle_sentence(draft[MEMO])
    by_hand = f"{sentence.removesuffix('.')}, as Dr. Okafor told the committee."
    with trial.open(REVISING) as work:
        work.run()
        steps = [texts_of(work.pin(MEMO, draft[MEMO].replace(sentence, by_hand, 1), merge=True))]
        trial.start(KEY)
        for task in tasks:
            steps.append(texts_of(edit(work, task, steps[-1])))
    memos = [step[MEMO] for step in steps]
    along_the_way = {
        "churn of one edit": fmean(map(churn, memos, memos[1:])),
        "edits that the hand edit survived": sum(by_hand in memo for memo in memos[1:]),
    }
    final = steps[-1]
    yield Outcome(KEY, REVISING, _measure(tasks, draft, final) | along_the_way | trial.costs(), draft, final)

    with trial.open("replay", {name: final[name] for name in SOURCES}) as work:
        trial.start(f"{KEY}, {FRESH}")
        fresh = texts_of(work.pin(PLAN, final[PLAN]))
    yield Outcome(KEY, FRESH, _measure(tasks, draft, fresh) | trial.costs(), draft, fresh)


def _middle_sentence(memo: str) -> str:
    sentences = [each.strip() for each in split_sentences(memo)]
    whole = [each for each in sentences if each.endswith(".")] or sentences
    return whole[len(whole) // 2]


def _measure(tasks: Sequence[Task], draft: Texts, final: Texts) -> dict[str, float | None]:
    """Of the memo alone. A new figure from a source is due only if the first memo gave the old one."""
    memo = final[MEMO]
    added = [point for task in tasks if task.edited == PLAN for point in task.points]
    retracted = [claim for task in tasks for claim in task.retracted]
    of_sources = [task for task in tasks if task.edited in SOURCES]
    due = traceable([point for point in added if point not in retracted], draft)
    due += [task.points[0] for task in of_sources if makes(task.retracted[0], draft[MEMO])]
    stale = traceable([point for point in added if point in retracted], draft)
    stale += [task.retracted[0] for task in of_sources]
    return {
        "changes reflected": fmean(makes(point, memo) for point in due) if due else None,
        "stale claims": sum(makes(claim, memo) for claim in stale),
        "churn since the first draft": churn(draft[MEMO], memo),
        "length, over the first draft's": len(memo.split()) / len(draft[MEMO].split()),
    }
