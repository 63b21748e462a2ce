"""Run the trials, and set the times side by side."""

import json
import statistics
import subprocess
import sys
import tempfile
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import click

from benchmarks import report
from benchmarks.speed.chains import LENGTH, STYLES

_TOO_SLOW_TO_REPEAT = 20
"""Seconds for a cold run."""
OURS = "lineage"
PEERS = {"joblib": "joblib", "LangGraph": "langgraph", "Hamilton": "sf-hamilton", "CocoIndex": "cocoindex"}
RUST = "CocoIndex"
"""It has targets of its own, for 10,000 nodes that share a function."""
RUST_TARGETS = {"edit": 10, "no change": 50, "reopen": 0.5, "cold": 0.5}
MEASURES = {
    "edit": "edit that reaches 10 nodes",
    "no change": "rerun with no change",
    "reopen": "open and rerun in a new process",
    "cold": "cold run",
}
TARGETS = {
    ("shared", 1_000): {"edit": 20, "no change": 50, "reopen": 1.5, "cold": 2},
    ("shared", 10_000): {"edit": 100, "no change": 200, "reopen": 3, "cold": 2},
    ("defs", 1_000): {"reopen": 1},
    ("defs", 10_000): {"reopen": 1},
}


def trial(
    system: str, nodes: int, style: str, patience: float, phases=("cold", "reopen")
) -> dict[str, float]:
    """Seconds by measure. What a process has not finished within `patience` is left out."""
    measured: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        for phase in phases:
            command = [
                sys.executable,
                "-m",
                "benchmarks.speed.trial",
                system,
                str(nodes),
                style,
                folder,
                phase,
            ]
            try:
                done = subprocess.run(
                    command, capture_output=True, timeout=patience, cwd=Path(__file__).parents[2]
                )
            except subprocess.TimeoutExpired as late:
                return measured | _parsed(late.stdout or b"")
            if done.returncode:
                raise click.ClickException(
                    f"{system} failed on {nodes:,} nodes:\n{done.stderr.decode()[-2000:]}"
                )
            measured |= _parsed(done.stdout)
    return measured


def _parsed(output: bytes) -> dict[str, float]:
    return {
        key: value
        for line in output.splitlines()
        if line[:1] == b"{"
        for key, value in json.loads(line).items()
    }


def compare(nodes: int, style: str, peers: list[str], repeats: int, patience: float) -> dict:
    """The systems take turns, so that a busy spell of the machine falls on all of them."""
    trials: dict[str, list[dict[str, float]]] = {system: [] for system in (OURS, *peers)}
    turns = [system for _ in range(repeats) for system in trials]
    for system in report.progress(turns, f"{nodes:,} nodes, {STYLES[style]}"):
        if all(
            earlier.get("cold", patience) < min(_TOO_SLOW_TO_REPEAT, patience) for earlier in trials[system]
        ):
            trials[system].append(trial(system, nodes, style, patience))
    seconds = {
        measure: {system: _median(each, measure) for system, each in trials.items()} for measure in MEASURES
    }
    ratios = {
        measure: [
            ratio({system: each for system, each in times.items() if system != RUST}),
            ratio({OURS: times[OURS], RUST: times.get(RUST)}),
        ]
        for measure, times in seconds.items()
    }
    return {"nodes": nodes, "style": style, "seconds": seconds, "ratios": ratios, "trials": trials}


def _median(trials: list[dict[str, float]], measure: str) -> float | None:
    times = [each[measure] for each in trials if measure in each]
    return statistics.median(times) if times else None


def ratio(times: dict[str, float | None]) -> float | None:
    """How many times faster we are than the fastest peer."""
    others = [seconds for system, seconds in times.items() if system != OURS and seconds]
    return min(others) / times[OURS] if others and times[OURS] else None


def _show(result: dict) -> None:
    targets = TARGETS.get((result["style"], result["nodes"]), {})
    rows = [
        (
            label,
            *(report.number(seconds and seconds * 1000) for seconds in result["seconds"][measure].values()),
            report.number(result["ratios"][measure][0]),
            targets.get(measure, ""),
            report.number(result["ratios"][measure][1]),
            RUST_TARGETS[measure] if (result["style"], result["nodes"]) == ("shared", 10_000) else "",
        )
        for measure, label in MEASURES.items()
    ]
    header = ["ms", *result["trials"], "times faster than Python's", "target", f"than {RUST}", "target"]
    report.table(f"{result['nodes']:,} nodes, {STYLES[result['style']]}", header, rows)


@click.command()
@click.option(
    "--nodes", "sizes", type=click.IntRange(LENGTH), multiple=True, default=(1_000, 10_000), show_default=True
)
@click.option("--style", "styles", type=click.Choice(list(STYLES)), multiple=True, default=tuple(STYLES))
@click.option("--peer", "peers", type=click.Choice(list(PEERS)), multiple=True, default=tuple(PEERS))
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@click.option(
    "--patience", type=click.FloatRange(1), default=90, show_default=True, help="Seconds for one process."
)
@report.out_option
def command(sizes, styles, peers, repeats: int, patience: float, out: Path) -> None:
    """Time edits, reruns and cold runs beside joblib, LangGraph, Hamilton and CocoIndex."""
    try:
        versions = {peer: version(PEERS[peer]) for peer in peers}
    except PackageNotFoundError as error:
        raise click.ClickException(
            f"{error.name} is missing. Install the peers: pip install '.[bench]'"
        ) from None
    results = []
    for style in styles:
        for nodes in sizes:
            results.append(compare(nodes, style, list(peers), repeats, patience))
            _show(results[-1])
    report.save(out, "speed", {"versions": versions, "comparisons": results})
    panels = {
        f"{label} (ms): {each['nodes']:,} nodes, {STYLES[each['style']]}": {
            system: seconds and seconds * 1000 for system, seconds in each["seconds"][measure].items()
        }
        for each in results
        for measure, label in MEASURES.items()
    }
    report.chart(out, "speed", panels, log=True)
