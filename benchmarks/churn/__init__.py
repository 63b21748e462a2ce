"""What an edit does to `memo`: replay, afresh and revising, beside a full rerun and three prompting loops."""

from itertools import chain
from pathlib import Path

import click

from benchmarks import report
from benchmarks.churn import drift, summary
from benchmarks.churn.counting import CountedModel
from benchmarks.churn.tasks import SHORT_SOURCES, SOURCES
from benchmarks.churn.trial import CONDITIONS, Outcome, Trial
from lineage import LineageError, Model

_TEN_EDITS = "ten edits"


@click.command()
@click.option("--model", help="The model for every condition. Without one, the loops are not measured.")
@click.option("--base-url", help="The model's server.  [default: OPENAI_BASE_URL, else OpenAI's]")
@click.option("--max-tokens", type=click.IntRange(1), help="Cut each reply at this length.")
@click.option("--temperature", type=click.FloatRange(0), help="[default: the server's]")
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@click.option("--short", is_flag=True, help="Use one sentence of each source, and ask for single paragraphs.")
@click.option(
    "--only", type=click.Choice([*CONDITIONS, _TEN_EDITS]), multiple=True, help="Measure only these."
)
@click.option(
    "--replies",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep each reply in this file as it comes, and use those that it holds.",
)
@report.out_option
def command(
    model: str | None,
    base_url: str | None,
    max_tokens: int | None,
    temperature: float | None,
    repeats: int,
    short: bool,
    only: tuple[str, ...],
    replies: Path | None,
    out: Path,
) -> None:
    """Edit a policy memo by replay, by revising, by a full rerun and by three prompting loops."""
    if model is None and (base_url, max_tokens, temperature, replies) != (None, None, None, None):
        raise click.UsageError("--base-url, --max-tokens, --temperature and --replies need --model.")
    sampling = {"max_tokens": max_tokens, "temperature": temperature}
    try:
        # A small model on a small machine takes minutes over a long prompt.
        client = (
            None
            if model is None
            else CountedModel(Model(model, base_url, timeout=900, **sampling), replies, is_brief=short)
        )
    except (LineageError, OSError) as error:
        raise click.UsageError(str(error)) from None
    found: list[Outcome] = []
    settings = {"model": model, **sampling, "short": short, "repeats": 0}
    try:
        out.mkdir(parents=True, exist_ok=True)  # before any call is paid for
        try:
            for repeat in range(1, repeats + 1):
                trial = Trial(client, SHORT_SOURCES if short else SOURCES, repeat)
                in_a_row = drift.outcomes(trial) if _TEN_EDITS in only or not only else ()
                for outcome in chain(trial.outcomes(only or CONDITIONS), in_a_row):
                    click.echo(f"repeat {repeat} of {repeats}: {outcome.task}, {outcome.condition}", err=True)
                    found.append(outcome)
                    settings["repeats"] = repeat
        finally:
            if found:  # these are paid for, whatever became of the next
                summary.publish(found, settings, out)
    except (LineageError, OSError) as error:
        raise click.ClickException(str(error)) from None
