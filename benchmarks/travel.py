"""Fact edits on `travel`: replay against a full rerun, as `lineage churn` measures them."""

import statistics
import sys
from hashlib import sha256
from pathlib import Path

import click

from benchmarks import report
from benchmarks.churn.counting import CountedModel
from lineage import LineageError, Model
from lineage.churn.experiment import Edit, Experiment
from lineage.pipelines import travel
from lineage.testing import ScriptedModel

# Facts and no utterance, so that a run measures the plan and not how well a model reads.
TRIP = {
    "hasDestination": "Tokyo",
    "hasCompanionType": "friends",
    "hasPriority": "food",
    "hasDuration": "4 days",
    "hasBudget": "$1,000 per person",
    "hasTripKind": "international",
    "hasPassport": "yes",
}
EDITS = {
    "hasBudget": "$2,000",
    "hasPriority": "museums",
    "hasDuration": "6 days",
    "hasDestination": "Lisbon",
    "hasCompanionType": "family",
    "hasPassport": "no",
}
_FIGURES = {
    "executions": "executions",
    "calls": "model calls",
    "input_tokens": "input tokens",
    "output_tokens": "output tokens",
    "seconds": "seconds",
    "churn": "churn",
    "preservation": "preserved",
    "propagation": "propagated",
}
_SIDES = {"replay": "replay", "rerun": "full rerun"}


def measure(model: Model) -> dict:
    edits = [Edit("set", value=facts) for facts in (TRIP, *({slot: words} for slot, words in EDITS.items()))]
    return Experiment(travel.pipeline, travel, {"model": model}).report(edits)


def stand_in() -> Model:
    """Deterministic, so a rerun's churn is as low as replay's. Its tokens are words."""
    return ScriptedModel(lambda prompt: f"Advice {sha256(prompt.encode()).hexdigest()[:12]}")


def _spread(values: list[float]) -> str:
    median, low, high = map(report.number, (statistics.median(values), min(values), max(values)))
    return median if low == high else f"{median} ({low} to {high})"


@click.command()
@click.option("--model", help="A real model. Without one, a deterministic stand-in answers.")
@click.option("--base-url", help="The model's server.")
@click.option("--max-tokens", type=click.IntRange(1), help="Cut each answer at this length.")
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@report.out_option
def command(model: str | None, base_url: str | None, max_tokens: int | None, repeats: int, out: Path) -> None:
    """Fact edits on `travel`, by replay and by a full rerun."""
    if not model and (base_url or max_tokens):
        raise click.UsageError("--base-url and --max-tokens need --model.")
    settings = {"max_tokens": max_tokens} if max_tokens else {}
    try:
        used = CountedModel(Model(model, base_url=base_url, **settings)) if model else stand_in()
        runs = [measure(used) for _ in report.progress(range(repeats), "travel")]
    except LineageError as error:
        raise click.ClickException(str(error)) from None
    rows = {slot: [run["edits"][at] for run in runs] for at, slot in enumerate(EDITS)}
    rows["total"] = totals = [run["total"] for run in runs]
    report.table(
        f"travel with {model or 'a deterministic stand-in for a model'}: median (range) of {repeats}",
        ["edit", "by", *_FIGURES.values()],
        (
            [edit, label, *(_spread([each[side][figure] for each in repeated]) for figure in _FIGURES)]
            for edit, repeated in rows.items()
            for side, label in _SIDES.items()
        ),
    )
    stale, needless = (sum(total[kind] for total in totals) for kind in ("stale", "needless"))
    click.echo(f"\nReplay left {stale} stale artifacts and made {needless} needless executions.")
    report.save(out, "travel", {"model": model, "repeats": runs})
    panels = {
        f"{_FIGURES[figure]}, over {len(EDITS)} fact edits": {
            label: statistics.median(total[side][figure] for total in totals)
            for side, label in _SIDES.items()
        }
        for figure in ("executions", "calls", "input_tokens", "seconds", "churn", "preservation")
    }
    report.chart(out, "travel", panels)
    sys.exit(int(bool(stale or needless)))
