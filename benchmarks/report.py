"""What every part shares: progress, a table, a JSON file and a chart."""

import json
import os
import platform
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import click

out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="build/benchmarks",
    show_default=True,
    help="Where the JSON and the chart go.",
)


def progress(items: Iterable, label: str) -> Iterator:
    """A bar on a terminal, and the label alone anywhere else."""
    with click.progressbar(list(items), label=label, file=sys.stderr) as bar:
        yield from bar


def number(value: float | None) -> str:
    return "not measured" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Printed as Markdown, so that it goes into the manual as it is."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    click.echo(f"\n{title}\n")
    for line in lines:
        click.echo("| " + " | ".join(map(str.ljust, line, widths)) + " |")


def save(out: Path, name: str, results: object) -> None:
    out.mkdir(parents=True, exist_ok=True)
    machine = {"python": platform.python_version(), "machine": platform.machine(), "cores": os.cpu_count()}
    path = out / f"{name}.json"
    path.write_text(json.dumps({**machine, "results": results}, indent=1, ensure_ascii=False), "utf-8")
    click.echo(f"wrote {path}", err=True)


def chart(
    out: Path, name: str, panels: Mapping[str, Mapping[str, float | None]], *, log: bool = False
) -> None:
    """One panel of horizontal bars for each title. `None` is drawn as not measured."""
    from matplotlib.figure import Figure

    columns = min(2, len(panels))
    rows = -(-len(panels) // columns)
    height = 0.9 + 0.3 * max(map(len, panels.values()))
    figure = Figure(figsize=(6.5 * columns, rows * height), layout="constrained")
    for index, (title, bars) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        colours = ["#1f6feb" if label.startswith(("lineage", "replay")) else "#8b949e" for label in bars]
        drawn = axes.barh(list(bars), [value or 0 for value in bars.values()], color=colours, log=log)
        axes.bar_label(drawn, list(map(number, bars.values())), padding=3)
        axes.set_title(title, loc="left", fontsize=10)
        axes.invert_yaxis()
        axes.margins(x=0.18)
        if not log:
            axes.set_xlim(left=0)
        axes.spines[["top", "right"]].set_visible(False)
    out.mkdir(parents=True, exist_ok=True)
    figure.savefig(out / f"{name}.png", dpi=110)
    click.echo(f"wrote {out / name}.png", err=True)
