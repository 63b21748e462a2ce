"""What an edit does to `memo`: replay beside a full rerun and three loops that revise by prompting."""

from contextlib import closing
from pathlib import Path

import click

from benchmarks import report
from benchmarks.churn import summary, trial
from benchmarks.churn.tasks import TASKS
from lineage import LineageError, Model


@click.command()
@click.option("--model", help="The model for every condition. Without one, the loops are not measured.")
@click.option("--base-url", help="The model's server.  [default: OPENAI_BASE_URL, else OpenAI's]")
@click.option("--max-tokens", type=click.IntRange(1), help="Cut each reply at this length.")
@click.option("--temperature", type=click.FloatRange(0), help="[default: the server's]")
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@report.out_option
def command(
    model: str | None,
    base_url: str | None,
    max_tokens: int | None,
    temperature: float | None,
    repeats: int,
    out: Path,
) -> None:
    """Edit a policy memo by replay, by a full rerun and by three prompting loops."""
    if model is None and (base_url, max_tokens, temperature) != (None, None, None):
        raise click.UsageError("--base-url, --max-tokens and --temperature need --model.")
    sampling = {"max_tokens": max_tokens, "temperature": temperature}
    try:
        client = None if model is None else Model(model, base_url, **sampling)
    except LineageError as error:
        raise click.UsageError(str(error)) from None
    found: list[trial.Outcome] = []
    settings = {"model": model, **sampling, "repeats": 0}
    try:
        out.mkdir(parents=True, exist_ok=True)  # before any call is paid for
        try:
            for repeat in range(1, repeats + 1):
                found += _repeat(client, f"repeat {repeat} of {repeats}")
                settings["repeats"] = repeat
        finally:
            if found:  # finished repeats are paid for, whatever became of the next
                summary.publish(found, settings, out)
    except (LineageError, OSError) as error:
        raise click.ClickException(str(error)) from None


def _repeat(model: Model | None, label: str) -> list[trial.Outcome]:
    steps = range(len(TASKS) * len(trial.measurable(model)))
    with closing(trial.outcomes(model)) as outcomes:
        return [next(outcomes) for _ in report.progress(steps, label)]
