"""Edit generated programs, and compare each replay with what an empty store gives."""

import os
import tempfile
from collections import Counter
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks import report
from benchmarks.stale import running
from benchmarks.stale.programs import NODES, generate

SILENT, NAMED, NEEDLESS = (
    "silent stale results",
    "stale results with a named blind spot",
    "needless executions",
)
# What lineage would be if it trusted its keys alone.
UNCHECKED = "from lineage.engine.validity import Validity; Validity.holds = lambda *_: True"


class Finding(NamedTuple):
    kind: str
    seed: int
    edit: str
    pieces: list[str]
    why: str


def try_program(seed: int, setup: str = "") -> tuple[Counter[str], list[Finding]]:
    program = generate(seed)
    versions = program.versions()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            if program.is_running:
                replays = running.run(folder / "kept", versions, setup=setup)
            else:
                replays = [running.run(folder / "kept", [each], setup=setup)[0] for each in versions]
            truths = [running.run(folder / "empty", [each], store=None)[0] for each in versions[1:]]
        except RuntimeError as error:
            raise RuntimeError(f"The program of seed {seed} failed: {error}") from None
    counts, findings = Counter[str](), []
    for version, last, replay, truth in zip(versions[1:], replays, replays[1:], truths, strict=False):
        counts["executions"] += len(replay.ran)
        counts["cases"] += len(version.edits)
        counts["edits that change no result"] += sum(truth.values[n] == last.values[n] for n in version.edits)
        for node, chain in zip(NODES, program.chains, strict=True):
            why = replay.why[node] + replay.why.get(f"value_{chain[-1].number}", "")  # and its parent's
            if replay.values[node] != truth.values[node]:
                kind = NAMED if "blind spot" in why else SILENT
            elif node in replay.ran and replay.values[node] == last.values[node]:
                kind = NEEDLESS
            else:
                continue
            counts[kind] += 1
            findings.append(
                Finding(kind, seed, version.edits.get(node, ""), [piece.name for piece in chain], why)
            )
    return counts, findings


def seeds_for(cases: int, first: int) -> list[int]:
    seeds = count(first)
    chosen = []
    while cases > 0:
        chosen.append(next(seeds))
        cases -= sum(len(version.edits) for version in generate(chosen[-1]).versions())
    return chosen


@click.command()
@click.option("--cases", default=5000, show_default=True, help="How many edits, at least.")
@click.option("--seed", default=0, show_default=True, help="That of the first program.")
@click.option("--unchecked", is_flag=True, help="Ignore what nodes were seen to run and read.")
@report.out_option
def command(cases: int, seed: int, unchecked: bool, out: Path) -> None:
    """Look for stale results and needless executions in generated programs."""
    seeds, counts, findings = seeds_for(cases, seed), Counter[str](), []
    with running.starters(os.cpu_count() or 1) as pool:
        results = pool.map(partial(try_program, setup=UNCHECKED * unchecked), seeds)
        for _, (counted, found) in zip(report.progress(seeds, "programs"), results, strict=True):
            counts += counted
            findings += found
    columns = ["cases", "edits that change no result", "executions", SILENT, NAMED, NEEDLESS]
    report.table(f"{len(seeds)} generated programs", columns, [[f"{counts[name]:,}" for name in columns]])
    report.save(out, "stale", {"counts": counts, "findings": [each._asdict() for each in findings]})
    if counts[SILENT] and not unchecked:
        raise click.ClickException("Some results were stale, and nothing said so. The JSON lists them.")
