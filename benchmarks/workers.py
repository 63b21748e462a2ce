"""A fan-out of waiting nodes on a local Dask cluster of 1, 2 and 4 worker processes.

A node sleeps, as one does that waits for a model. The scheduler is a process of its own, as in a deployment.
"""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import click

from benchmarks import report
from lineage import Pipeline

COUNTS = (1, 2, 4)
TARGET = 0.8

pipeline = Pipeline("workers")
pipeline.input("items", list[int])
pipeline.input("seconds", float)


@pipeline.node(each="items")
def waited(items: int, seconds: float) -> tuple[int, int]:
    time.sleep(seconds)
    return items, os.getpid()


def _serve(pipe: Connection, workers: int, threads: int) -> None:
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=workers,
        threads_per_worker=threads,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    ) as cluster:
        pipe.send(cluster.scheduler_address)
        pipe.recv()


@contextmanager
def _cluster(workers: int, threads: int) -> Iterator[Any]:
    from distributed import Client

    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, workers, threads))
    process.start()
    theirs.close()
    address = ours.recv()
    try:
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers)
            yield client
    finally:
        ours.send("stop")
        process.join()


def measure(nodes: int, seconds: float, workers: int, threads: int) -> dict:
    with _cluster(workers, threads) as client, tempfile.TemporaryDirectory() as folder:
        with pipeline.open("warm", store=":memory:", executor=client) as work:  # the workers import lineage
            work.run({"items": list(range(8 * workers * threads)), "seconds": 0.02})
        with pipeline.open(store=folder, executor=client) as work:
            began, spent = time.perf_counter(), time.process_time()
            run = work.run({"items": list(range(nodes)), "seconds": seconds})
            took, spent = time.perf_counter() - began, time.process_time() - spent
            items, processes = zip(*run["waited"], strict=True)
            if list(items) != list(range(nodes)) or os.getpid() in processes or work.verify():
                raise click.ClickException(f"The run on {workers} workers gave wrong results.")
    return {
        "workers": workers,
        "workers_used": len(set(processes)),
        "seconds": took,
        "of_ideal": nodes * seconds / (workers * threads) / took,
        "coordinator_ms_per_node": 1000 * spent / nodes,
        "load": os.getloadavg()[0] if hasattr(os, "getloadavg") else None,
    }


@click.command()
@click.option("--nodes", default=2000, show_default=True, type=click.IntRange(1))
@click.option("--wait", default=50, show_default=True, type=click.IntRange(1), help="Of a node, in ms.")
@click.option("--threads", default=1, show_default=True, type=click.IntRange(1), help="Per worker.")
@report.out_option
def command(nodes: int, wait: int, threads: int, out: Path) -> None:
    """Run waiting nodes on 1, 2 and 4 Dask workers, with a store on disk."""
    rows = [measure(nodes, wait / 1000, count, threads) for count in report.progress(COUNTS, "workers")]
    for row in rows:
        row["of_linear"] = rows[0]["seconds"] / row["seconds"] / row["workers"]
    title = f"{nodes:,} nodes of {wait} ms; threads per worker: {threads}"
    report.table(
        title,
        ["workers", "seconds", f"of linear (target {TARGET:.0%})", "of ideal", "coordinator ms/node", "load"],
        [
            [
                row["workers"],
                f"{row['seconds']:.1f}",
                f"{row['of_linear']:.0%}",
                f"{row['of_ideal']:.0%}",
                report.number(row["coordinator_ms_per_node"]),
                report.number(row["load"]),
            ]
            for row in rows
        ],
    )
    report.save(out, "workers", {"nodes": nodes, "wait_ms": wait, "threads": threads, "runs": rows})
    rates = {f"lineage on {row['workers']}": nodes / row["seconds"] for row in rows}
    report.chart(out, "workers", {f"Nodes a second, by workers ({title})": rates})
