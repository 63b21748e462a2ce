"""`python -m benchmarks consistency`."""

import importlib
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

from benchmarks import report
from benchmarks.consistency.oracle import answers, examine
from benchmarks.consistency.script import script
from benchmarks.consistency.subjects import SUBJECTS, Subject
from benchmarks.consistency.systems import EXPRESSES, MODULES, SYSTEMS

_COLUMNS = {
    "executed": "executions",
    "needless": "needless executions",
    "stale": "stale artifacts",
    "edits_left_stale": "edits that left any stale",
}


def measure(subject: Subject, systems: list[str], edits: int, seed: int) -> dict:
    steps = script(subject, edits, seed)
    results = {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        right = answers(subject, steps, Path(folder))
        for number, name in enumerate(systems):
            shown = report.progress(steps, f"{subject.name}: {name}")
            findings = examine(SYSTEMS[name], subject, shown, right, Path(folder, str(number)))
            results[name] = {
                **{
                    count: sum(len(each[count]) for each in findings)
                    for count in ("executed", "needless", "stale")
                },
                "edits_left_stale": sum(bool(each["stale"]) for each in findings),
                "steps": findings,
            }
    return {
        "edits": dict(Counter(step.kind for step in steps[1:])),
        "full_rerun_executions": sum(len(subject.nodes) - len(step.state.pins) for step in steps),
        "systems": results,
    }


def is_installed(system: str) -> bool:
    try:
        importlib.import_module(MODULES.get(system.partition(",")[0], "lineage"))
    except ImportError:
        return False
    return True


@click.command()
@click.option("--edits", type=click.IntRange(1), default=200, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--peers/--no-peers", default=True, help="Also run LangGraph and Hamilton.")
@report.out_option
def command(edits: int, seed: int, peers: bool, out: Path) -> None:
    """Stale artifacts and needless executions over a long run of edits. Fails if lineage has any."""
    names = list(SYSTEMS) if peers else ["lineage"]
    systems = list(filter(is_installed, names))
    results = {name: measure(subject, systems, edits, seed) for name, subject in SUBJECTS.items()}
    panels = {}
    for subject, result in results.items():
        found = {name: result["systems"].get(name, {}) for name in names}
        reruns = result["full_rerun_executions"]
        kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(result["edits"].items()))
        report.table(
            f"{subject}: {edits} edits ({kinds}). Full reruns take {reruns:,} executions.",
            ["system", *_COLUMNS.values()],
            ([name, *(report.number(each.get(count)) for count in _COLUMNS)] for name, each in found.items()),
        )
        for count in ("stale", "needless"):
            panels[f"{subject}: {_COLUMNS[count]}"] = {name: each.get(count) for name, each in found.items()}
    report.table(
        "What each can express",
        ["", "lineage", "LangGraph", "Hamilton"],
        ([feature, *cells] for feature, cells in EXPRESSES.items()),
    )
    report.save(out, "consistency", {"seed": seed, **results})
    report.chart(out, "consistency", panels)
    ours = [result["systems"]["lineage"] for result in results.values()]
    sys.exit(int(any(each["stale"] or each["needless"] for each in ours)))
