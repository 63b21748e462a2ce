"""Each measure on both sides, which take turns."""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from subprocess import PIPE, Popen
from urllib.parse import urlsplit

import click

from benchmarks import report
from benchmarks.documents.compare import CHUNKS, _size, edit_one, write_notes
from benchmarks.serving.clients import WARM_UP, converse, scripts
from benchmarks.serving.servers import server_process

_HERE = Path(__file__).parent
_EDITS, _MOST_TIMED = 31, 100


@contextmanager
def _trial(python: str, measure: str, store: str, nodes: int = 0) -> Iterator[Callable[..., float]]:
    """Gives a function that takes one step. By `-I`, that Python uses the lineage that is installed in it."""
    command = [python, "-I", str(_HERE / "trial.py"), measure, store]
    variables = {**os.environ, "NODES": str(nodes)}
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=variables) as process:

        def step(*arguments: object) -> float:
            print(json.dumps(arguments), file=process.stdin, flush=True)
            if not (seconds := process.stdout.readline()):
                raise click.ClickException(f"The trial {measure!r} failed with {python}.")
            return float(seconds)

        yield step


def _in_turns(pythons: list[str], measure: str, steps: list, nodes: int = 0) -> list[tuple[float, ...]]:
    """For each side, the milliseconds of each step but the first."""
    with ExitStack() as cleanup:
        stores = [cleanup.enter_context(tempfile.TemporaryDirectory()) for _ in pythons]
        sides = [
            cleanup.enter_context(_trial(python, measure, store, nodes))
            for python, store in zip(pythons, stores, strict=True)
        ]
        return list(zip(*[[side(*step) * 1000 for side in sides] for step in steps][1:], strict=True))


def edit_with_listener(pythons: list[str], nodes: int) -> list[float]:
    edits = [[-100 * number] for number in range(_EDITS + 1)]
    return list(map(statistics.median, _in_turns(pythons, "listened", edits, nodes)))


def turn(pythons: list[str], conversations: int) -> list[float]:
    said = scripts(conversations)
    sides = _in_turns(pythons, "talked", [("warm-up", [WARM_UP]), *said.items()])
    return [sum(side) / sum(map(len, said.values())) for side in sides]


def edit_over_http(pythons: list[str], nodes: int) -> list[float]:
    with ExitStack() as cleanup:
        servers = []
        for python in pythons:
            store = cleanup.enter_context(tempfile.TemporaryDirectory())
            process = server_process(store, (), str(_HERE / "chains.py"), {"NODES": str(nodes)}, python)
            server = HTTPConnection(urlsplit(cleanup.enter_context(process)[0]).netloc, timeout=120)
            servers.append(cleanup.enter_context(closing(server)))
        for server in servers:
            _edit(server, 0)
            server.close()  # or it would be dropped while the other side makes its first run
        times = [[_edit(server, -100 * number) for server in servers] for number in range(1, _EDITS + 1)]
    return [statistics.median(side) * 1000 for side in zip(*times, strict=True)]


def _edit(server: HTTPConnection, value: int) -> float:
    began, body = time.perf_counter(), json.dumps({"facts": {"in0": value}}).encode()
    server.request("POST", "/api/workspaces/main/edit", body, {"Content-Type": "application/json"})
    answer = server.getresponse().read()
    seconds = time.perf_counter() - began
    if json.loads(answer).get("results", {}).get("n0_9") != value + 10:
        raise click.ClickException(f"An edit was answered with {answer[-200:]!r}.")
    return seconds


def turns_per_second(python: str, callers: int, at_once: int) -> float:
    with tempfile.TemporaryDirectory() as store, server_process(store, (), "travel", {}, python) as (url, _):
        converse([url], {"warm-up": [WARM_UP]})
        load = converse([url], scripts(callers), at_once=at_once)
    if load.errors:
        raise click.ClickException(f"A turn failed with {python}: {load.errors[0]}")
    return len(load.latencies) / load.seconds


def growths_kb(pythons: list[str], files: int) -> list[float]:
    with ThreadPoolExecutor() as pool:  # nothing is timed
        return list(pool.map(partial(_growth_kb, files=files), pythons))


def _growth_kb(python: str, files: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_notes(notes := Path(folder) / "notes", files)
        store, sizes = Path(folder) / "store", []
        for executions in (files * (1 + CHUNKS) + 1, 3):
            with _trial(python, "indexed", str(store)) as run:
                run(str(notes), executions)
            sizes.append(_size("lineage", store))
            edit_one(notes)
    return (sizes[1] - sizes[0]) / 1e3


def _python_of(checkout: Path) -> str:
    for python in (checkout, checkout / ".venv/bin/python", checkout / ".venv/Scripts/python.exe"):
        if python.is_file():
            return str(python.absolute())
    raise click.BadParameter(f"{checkout} has no .venv. Install it in one.", param_hint="--against")


@click.command()
@click.option(
    "--against",
    type=click.Path(exists=True, path_type=Path),
    required=True,
    metavar="CHECKOUT",
    help="One that is installed in its own .venv, or a Python that has another lineage.",
)
@click.option("--nodes", type=click.IntRange(10), default=10_000, show_default=True)
@click.option("--callers", type=click.IntRange(1), default=200, show_default=True)
@click.option("--files", type=click.IntRange(1), default=5_000, show_default=True)
@report.out_option
def command(against: Path, nodes: int, callers: int, files: int, out: Path) -> None:
    """Time edits, turns and a crowd beside another checkout."""
    sides, nodes = [_python_of(against), sys.executable], nodes // 10 * 10
    one, crowd = "turns a second, one caller at a time", f"turns a second, {callers} at once"
    measures = {
        f"an edit to {nodes:,} nodes over HTTP, ms": lambda: edit_over_http(sides, nodes),
        "the same with a listener, CPU ms": lambda: edit_with_listener(sides, nodes),
        "a travel turn, CPU ms": lambda: turn(sides, min(callers, _MOST_TIMED)),
        f"growth for one edited file of {files:,}, kB": lambda: growths_kb(sides, files),
        one: lambda: [turns_per_second(each, callers, 1) for each in sides],
        crowd: lambda: [turns_per_second(each, callers, callers) for each in sides],
    }
    results = {label: measures[label]() for label in report.progress(measures, "release")}
    gains = {
        label: new / old if label in (one, crowd) else old / new for label, (old, new) in results.items()
    }
    rows = [[label, *map(report.number, (*results[label], gain))] for label, gain in gains.items()]
    shares = [many / single for many, single in zip(results[crowd], results[one], strict=True)]
    rows.append([f"{callers} callers against one", *(f"{share:.2f}" for share in shares), ""])
    report.table("Beside another checkout", ["", "that one", "this one", "times better"], rows)
    report.save(out, "release", results)
    report.chart(out, "release", {"Times better than the other checkout": gains}, log=True)
