"""Every part that needs no model, one after another."""

import subprocess
import sys
from pathlib import Path

import click

from benchmarks import report

PARTS = (
    "churn",
    "travel",
    "consistency",
    "stale",
    "speed",
    "documents",
    "scale",
    "observing",
    "kills",
    "transactions",
    "calls",
    "serving",
    "postgres",
    "workers",
)
WITH_DATA = ("conversations", "sgd", "values", "wos")


@click.command()
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False),
    help="The folder with conversations/, sgd/, values/ and wos/. Without it, those parts are left out.",
)
@click.option(
    "--against",
    type=click.Path(exists=True),
    metavar="CHECKOUT",
    help="The last release, installed in its own .venv. Without it, the part `release` is left out.",
)
@report.out_option
def command(data: str | None, against: str | None, out: Path) -> None:
    """Run every part that needs no model."""
    calls = [[part] for part in PARTS] + [[part, "--data", data] for part in WITH_DATA if data]
    calls += [["release", "--against", against]] if against else []
    failed = []
    for number, call in enumerate(calls, 1):
        click.echo(f"\n[{number}/{len(calls)}] {call[0]}", err=True)
        # Each in a process of its own, so that none is timed with another's memory and threads.
        if subprocess.run([sys.executable, "-m", "benchmarks", *call, "--out", str(out)]).returncode:
            failed.append(call[0])
    if not data:
        click.echo(f"\nLeft out, as they need --data: {', '.join(WITH_DATA)}.", err=True)
    if failed:
        raise click.ClickException(f"These parts failed: {', '.join(failed)}.")
