"""From the outcomes of all repeats to tables, JSON and a chart."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev

import click

from benchmarks import report
from benchmarks.churn import drift
from benchmarks.churn.tasks import TITLES
from benchmarks.churn.trial import CONDITIONS, REVISING, Outcome

_TITLES = TITLES | {drift.KEY: drift.TITLE}
_CHARTED = {
    "unrelated_source": ("churn", "input tokens"),
    "new_constraint": ("churn", "constraint reflected", "consistency", "output tokens"),
    "changed_figure": ("churn", "stale claims"),
    "withdrawn_constraint": ("churn", "stale claims"),
}


def spread(values: Sequence[float | None]) -> dict | None:
    known = [value for value in values if value is not None]
    if not known:
        return None
    deviation = stdev(known) if len(known) > 1 else None
    return {"mean": fmean(known), "stdev": deviation, "min": min(known), "max": max(known), "values": values}


def summarise(outcomes: Sequence[Outcome]) -> dict:
    """Task to condition to metric to its spread, or to `None` where it was not measured."""
    summary = {}
    for task in _TITLES:
        if own := [outcome for outcome in outcomes if outcome.task == task]:
            summary[task] = {
                condition: {
                    metric: spread([each.metrics.get(metric) for each in own if each.condition == condition])
                    for metric in own[0].metrics
                }
                for condition in ((drift.FRESH, REVISING) if task == drift.KEY else CONDITIONS)
            }
    return summary


def publish(outcomes: Sequence[Outcome], settings: dict, out: Path) -> None:
    summary = summarise(outcomes)
    for task, columns in summary.items():
        rows = [[metric, *(_cell(each[metric]) for each in columns.values())] for metric in columns[REVISING]]
        report.table(_TITLES[task], ["", *columns], rows)
    click.echo(f"\nRepeats: {settings['repeats']}. Each cell is the mean, with the range if there is one.")
    if settings["model"] is None:
        click.echo("No model was used: the nodes extract and assemble, and the loops need --model.")
    report.save(out, "churn", {**settings, "tasks": summary, "texts": list(map(_record, outcomes))})
    panels = {
        f"Task {number}: {metric}": {
            condition: found[metric] and found[metric]["mean"] for condition, found in summary[task].items()
        }
        for number, (task, metrics) in enumerate(_CHARTED.items(), 1)
        if task in summary
        for metric in metrics
    }
    if not panels:
        return
    try:
        report.chart(out, "churn", panels)
    except ImportError:
        click.echo("No chart: it needs matplotlib, from the `bench` extra.", err=True)


def _cell(found: dict | None) -> str:
    if found is None:
        return report.number(None)
    mean, least, most = (report.number(found[key]) for key in ("mean", "min", "max"))
    return mean if least == most else f"{mean} ({least}–{most})"


def _record(outcome: Outcome) -> dict:
    """Enough to read what the model wrote, and to compute the metrics again."""
    changed = {name: text for name, text in outcome.new.items() if text != outcome.old[name]}
    return {"task": outcome.task, "condition": outcome.condition, "old": outcome.old, "changed": changed}
