"""What watching a node costs: in bodies that are heavy in pure Python, and in many trivial ones."""

import json
import subprocess
import sys
from pathlib import Path

import click

from benchmarks import report


def trial(python: str, size: int, nodes: int, is_watched: bool) -> dict[str, float]:
    """By `-I`, that Python uses the lineage that is installed in it."""
    command = [python, "-I", str(Path(__file__).with_name("trial.py")), json.dumps([size, nodes, is_watched])]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


@click.command()
@click.option("--size", type=click.IntRange(1), default=100, show_default=True, help="Of the heavy bodies.")
@click.option("--nodes", type=click.IntRange(1), default=10_000, show_default=True)
@click.option("--repeats", type=click.IntRange(1), default=7, show_default=True)
@click.option(
    "--against",
    type=click.Path(exists=True, dir_okay=False),
    help="A Python with a lineage that watches nothing. The default is this one, with observe=False.",
)
@report.out_option
def command(size: int, nodes: int, repeats: int, against: str | None, out: Path) -> None:
    """Measure what watching a node costs, in CPU time."""
    sides = (against or sys.executable, bool(against)), (sys.executable, True)
    pairs = [
        [trial(python, size, nodes, is_watched) for python, is_watched in sides]
        for _ in report.progress(range(repeats), "observing")
    ]
    least = {label: [min(pair[side][label] for pair in pairs) for side in (0, 1)] for label in pairs[0][0]}
    ratios = {label: watched / plain for label, (plain, watched) in least.items()}
    rows = [
        (label, *(report.number(each * 1000) for each in least[label]), f"{ratio:.2f}")
        for label, ratio in ratios.items()
    ]
    report.table("Observing", ["", "unwatched, ms", "watched, ms", "ratio"], rows)
    report.save(out, "observing", least)
    report.chart(out, "observing", {"CPU time, watched against unwatched": ratios})
