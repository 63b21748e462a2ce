"""Write the files, run the trials, and set the times side by side."""

import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import click

from benchmarks import report
from benchmarks.documents.systems import SYSTEMS

CHUNKS = 5
TARGETS = {"cold": 3, "no change": 8, "one file edited": 4}
GROWTH = "the store's growth for that edit, kB"
_WORDS = "the report shows that sales rose and fell in spring while costs stayed level for each team"


def write_notes(folder: Path, count: int) -> None:
    folder.mkdir()
    choose = random.Random(0).choices
    for number in range(count):
        chunks = (f"{number}.{at} {' '.join(choose(_WORDS.split(), k=60))}" for at in range(CHUNKS))
        (folder / f"note{number:05}.md").write_text("\n\n".join(chunks))


def edit_one(notes: Path) -> None:
    files = sorted(notes.iterdir())
    with files[len(files) // 2].open("a") as note:
        note.write(" And one more sentence.")


def _seconds(system: str, notes: Path, store: Path) -> float:
    command = [sys.executable, "-m", "benchmarks.documents.trial", system, notes, store]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    if done.returncode:
        raise click.ClickException(f"{system} failed:\n{done.stderr[-2000:]}")
    return float(done.stdout)


def _size(system: str, store: Path) -> int:
    """The bytes in lineage's rows. The file would hide a growth, since it has free pages."""
    if not system.startswith("lineage"):
        return 0
    with closing(sqlite3.connect(store / "cache.db")) as database:
        return database.execute("SELECT sum(length(key) + length(value)) FROM Cache").fetchone()[0]


def trial(system: str, notes: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "store"
        measured = {"cold": _seconds(system, notes, store), "no change": _seconds(system, notes, store)}
        before = _size(system, store)
        edit_one(notes)
        return measured | {
            "one file edited": _seconds(system, notes, store),
            GROWTH: (_size(system, store) - before) / 1e3,
        }


@click.command()
@click.option("--files", type=click.IntRange(1), default=5_000, show_default=True)
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@report.out_option
def command(files: int, repeats: int, out: Path) -> None:
    """Time an index of files, chunks and vectors beside CocoIndex."""
    trials: dict[str, list[dict[str, float]]] = {system: [] for system in SYSTEMS}
    with tempfile.TemporaryDirectory() as folder:
        write_notes(notes := Path(folder) / "notes", files)
        for system in report.progress([*SYSTEMS] * repeats, f"{files:,} files"):
            trials[system].append(trial(system, notes))
    medians = {
        measure: {system: statistics.median(one[measure] for one in each) for system, each in trials.items()}
        for measure in (*TARGETS, GROWTH)
    }
    rows = []
    for measure, target in TARGETS.items():
        *ours, peer = medians[measure].values()
        cells = (f"{report.number(own * 1000)}, **{report.number(peer / own)}**" for own in ours)
        rows.append([measure, *cells, report.number(peer * 1000), target])
    rows.append([GROWTH, *map(report.number, list(medians[GROWTH].values())[:-1]), "", "under 100"])
    report.table(f"{files:,} files of {CHUNKS} chunks", ["ms, and times faster", *SYSTEMS, "target"], rows)
    report.save(out, "documents", {"files": files, "medians": medians, "trials": trials})
    report.chart(out, "documents", {f"{measure} (s)": medians[measure] for measure in TARGETS})
