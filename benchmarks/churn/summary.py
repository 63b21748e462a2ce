"""From the outcomes of all repeats to tables, JSON and a chart."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev

import click

from benchmarks import report
from benchmarks.churn.tasks import TASKS
from benchmarks.churn.trial import CONDITIONS, Outcome

_CHARTED = {
    "unrelated_source": ("churn", "contamination", "steps executed", "input tokens", "seconds"),
    "new_constraint": ("constraint reflected", "consistency", "steps executed", "input tokens", "seconds"),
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
    for task in TASKS:
        own = [outcome for outcome in outcomes if outcome.task == task]
        summary[task] = {
            condition: {
                metric: spread([each.metrics[metric] for each in own if each.condition == condition])
                for metric in own[0].metrics
            }
            for condition in CONDITIONS
        }
    return summary


def publish(outcomes: Sequence[Outcome], settings: dict, out: Path) -> None:
    summary = summarise(outcomes)
    for task, columns in summary.items():
        rows = [[metric, *(_cell(each[metric]) for each in columns.values())] for metric in columns["replay"]]
        report.table(TASKS[task].title, ["", *columns], rows)
    click.echo(f"\nRepeats: {settings['repeats']}. Each cell is the mean, with the range if there is one.")
    if settings["model"] is None:
        click.echo("No model was used: the nodes extract and assemble, and the loops need --model.")
    report.save(out, "churn", {**settings, "tasks": summary, "texts": list(map(_record, outcomes))})
    panels = {
        f"Task {number}: {metric}": {
            condition: found[metric] and found[metric]["mean"] for condition, found in summary[task].items()
        }
        for pair in zip(*_CHARTED.values(), strict=True)
        for number, (task, metric) in enumerate(zip(_CHARTED, pair, strict=True), 1)
    }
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
