"""How cost grows with the graph, with waiting nodes and with a conversation; and the cost of starting."""

import datetime
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click

from benchmarks import report
from benchmarks.speed.compare import OURS, trial
from lineage import Pipeline

WAIT, WAITERS = 0.2, 64
AT = datetime.datetime.fromisoformat("2026-07-19T09:00+09:00")
Row = tuple[str, float, float, str]
"""A measure, its value, the most that it should be, and the figures behind it."""


def large_graph(nodes: int, repeats: int) -> list[Row]:
    sizes = (nodes // 10, nodes)
    trials = [[trial(OURS, size, "shared", 3600, phases=("cold",)) for size in sizes] for _ in range(repeats)]
    (seconds, many_seconds), (memory, much_memory) = (
        [statistics.median(pair[index][measure] for pair in trials) for index in (0, 1)]
        for measure in ("cold", "megabytes")
    )
    both = f"{nodes:,} nodes against {nodes // 10:,}"
    return [
        (f"peak memory at {nodes:,} nodes, MB", much_memory, 1024, ""),
        (f"cold time, {both}", many_seconds / seconds, 20, f"{many_seconds:.1f} s, {seconds:.2f} s"),
        (f"memory, {both}", much_memory / memory, 20, f"{much_memory:.0f} MB, {memory:.0f} MB"),
    ]


def wait(start: int) -> int:
    time.sleep(WAIT)
    return start


def waiting_nodes(repeats: int) -> list[Row]:
    pipeline = Pipeline("waiting")
    pipeline.input("start", int)
    for number in range(WAITERS):
        pipeline.node(wait, name=f"wait{number}")
    times = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder, pipeline.open(store=folder, workers=WAITERS) as work:
            began = time.perf_counter()
            run = work.run({"start": 0})
            times.append(time.perf_counter() - began)
            assert len(run.executed) == WAITERS
    seconds = statistics.median(times)
    return [
        (f"{WAITERS} nodes that wait {WAIT} s, against one wait", seconds / WAIT, 1.5, f"{seconds:.3f} s")
    ]


def long_conversation(turns: int) -> list[Row]:
    """Every turn sets a budget that is new, so each one replays the plan."""
    from lineage.pipelines import travel

    times, sizes = [], {}
    with tempfile.TemporaryDirectory() as folder, travel.open(store=folder) as chat:
        for turn in range(1, turns + 6):
            text = f"예산은 {100 + turn}만원으로" if turn > 1 else "친구랑 도쿄 3박 4일, 맛집 위주로, 100만원"
            began = time.perf_counter()
            reply = chat.say(text, at=AT + datetime.timedelta(minutes=turn))
            times.append(time.perf_counter() - began)
            assert "budget_plan" in reply.run.executed
            if turn in (turns // 10, turns):
                sizes[turn] = _stored_bytes(Path(folder))
    early, late = (statistics.median(times[turn - 5 : turn + 5]) for turn in (10, turns))
    few, many = sizes.values()
    return [
        (f"turn {turns} against turn 10", late / early, 3, f"{late * 1000:.1f} ms, {early * 1000:.1f} ms"),
        (
            f"store after {turns} turns against {turns // 10}",
            many / few,
            15,
            f"{many // 1024:,} KB, {few // 1024:,} KB",
        ),
    ]


def _stored_bytes(folder: Path) -> int:
    """The size that the database has once its write-ahead log is folded in."""
    with closing(sqlite3.connect(folder / "cache.db")) as db:
        return db.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()[0]


def start_up(repeats: int) -> list[Row]:
    """As in a core install: numpy is hidden, as pyrewire would import it and so flatter every ratio."""
    turns = {
        "a first turn": ("korean", "travel", "친구랑 도쿄 가려고"),
        "the turn that completes it": ("korean", "travel", "3박 4일, 맛집 위주로, 100만원, 여권 있어"),
        "a whole trip in English": ("english", "travel", "Busan with friends, 4 days, mostly food, $1000"),
        "saving to the schedule": ("schedule", "schedule", "내일 오후 3시 회의 잡아줘"),
    }

    def seconds(code: str, *arguments: str) -> float:
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, "-c", f"import sys; sys.modules['numpy'] = None; {code}", *arguments],
            check=True,
            capture_output=True,
            env={**os.environ, "PYTHONDONTWRITEBYTECODE": ""},
        )
        return time.perf_counter() - began

    imports: list[float] = []
    times: dict[str, list[float]] = {name: [] for name in turns}
    for _ in range(repeats + 1):
        imports.append(seconds("import pydantic, networkx, diskcache, pyrewire"))
        with tempfile.TemporaryDirectory() as folder:
            for name, (store, *turn) in turns.items():
                arguments = ("say", *turn, "--store", os.path.join(folder, store))
                times[name].append(seconds("from lineage.cli import main; main()", *arguments))
    # The first round writes the bytecode caches, as installing a wheel does.
    base = statistics.median(imports[1:])
    medians = {name: statistics.median(each[1:]) for name, each in times.items()}
    return [
        (
            f"`lineage say` against its imports: {name}",
            say / base,
            2,
            f"{say * 1e3:.0f} ms, {base * 1e3:.0f} ms",
        )
        for name, say in medians.items()
    ]


@click.command()
@click.option("--nodes", type=click.IntRange(100), default=100_000, show_default=True)
@click.option("--turns", type=click.IntRange(20), default=500, show_default=True)
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@report.out_option
def command(nodes: int, turns: int, repeats: int, out: Path) -> None:
    """Measure a very large graph, waiting nodes, a long conversation and start-up."""
    parts = [
        lambda: large_graph(nodes, repeats),
        lambda: waiting_nodes(repeats),
        lambda: long_conversation(turns),
        lambda: start_up(3 * repeats),
    ]
    rows = [row for part in report.progress(parts, "scale") for row in part()]
    shown = [(name, report.number(value), most, figures) for name, value, most, figures in rows]
    report.table("Scale", ["", "measured", "at most", "from"], shown)
    report.save(
        out, "scale", [dict(zip(("measure", "value", "most", "from"), row, strict=True)) for row in rows]
    )
    report.chart(
        out, "scale", {"share of the limit (%)": {name: 100 * value / most for name, value, most, _ in rows}}
    )
