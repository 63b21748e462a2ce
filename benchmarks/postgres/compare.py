"""The command: a crowd, and then round trips in graphs of growing size."""

from contextlib import ExitStack
from itertools import product
from pathlib import Path

import click

from benchmarks import report
from benchmarks._postgres import Postgres, scratch_schema, why_unavailable
from benchmarks.postgres.graphs import SHAPES
from benchmarks.postgres.trips import round_trips

SIZES = (10, 100, 1_000, 10_000)
HISTORY = 40
_CROWD = {
    "turns": "turns",
    "errors": "errors",
    "lost_turns": "lost turns",
    "wrong_conversations": "conversations that differ from what was said",
    "executions": "executions of the two counted nodes",
    "executed_twice": "of those, repeated",
    "turns_per_second": "turns a second",
    "p50_ms": "median turn, ms",
    "p99_ms": "99th percentile, ms",
    "server_cpu_ms_per_turn": "CPU a turn in the servers, ms",
    "postgres_cpu_ms_per_turn": "CPU a turn in PostgreSQL, ms",
    "rows_per_conversation": "rows a conversation",
    "bytes_per_conversation": "bytes a conversation, keys and values",
    "disk_per_conversation": "bytes a conversation, table and index",
    "wal_per_conversation": "bytes a conversation, write-ahead log",
    "gc_seconds": "gc of the whole store, s",
    "gc_rows": "rows that it freed",
    "gc_longest_write_ms": "longest write during it, ms",
    "quiet_longest_write_ms": "longest write in a second without it, ms",
}
_FAULTS = ("errors", "lost_turns", "wrong_conversations", "executed_twice")


@click.command()
@click.option("--url", help="Work in scratch schemas of this database. Default: a server of its own.")
@click.option("--conversations", type=click.IntRange(1), default=1000, show_default=True)
@click.option("--servers", type=click.IntRange(1), default=4, show_default=True)
@click.option("--at-once", type=click.IntRange(1), default=100, show_default=True, help="Turns in flight.")
@report.out_option
def command(url: str | None, conversations: int, servers: int, at_once: int, out: Path) -> None:
    """Serve many conversations from one PostgreSQL, and count a turn's round trips."""
    if reason := why_unavailable(needs_server=url is None):
        click.echo(f"Skipped: {reason}.", err=True)
        return
    from benchmarks.postgres.crowd import crowd

    with ExitStack() as cleanup:
        try:
            own = None if url else cleanup.enter_context(Postgres())
        except (RuntimeError, OSError) as error:
            click.echo(f"Skipped, as no PostgreSQL server could be started: {error}", err=True)
            return
        url = own.url if own else _checked(url)
        click.echo(f"{conversations:,} conversations on {servers} servers", err=True)
        with scratch_schema(url) as store:
            served = crowd(store, conversations, servers, at_once, own and own.pid)
        report.table(
            f"{conversations:,} conversations of five turns, {at_once} at once, on {servers} servers",
            ["", "measured"],
            [[label, report.number(served[key])] for key, label in _CROWD.items()],
        )
        trips: dict[str, dict[int, int]] = {}
        for shape, size in report.progress(product(SHAPES, SIZES), "round trips"):
            for process, count in round_trips(url, shape, size, HISTORY).items():
                trips.setdefault(f"{shape}, {process} process", {})[size] = count
    report.table(
        "Round trips for one turn or edit",
        ["", *(f"{size:,} nodes" for size in SIZES)],
        [[label, *counts.values()] for label, counts in trips.items()],
    )
    report.save(out, "postgres", {"crowd": served, "round_trips": trips})
    panels = {
        f"Round trips: {label}": {f"{size:,} nodes": count for size, count in counts.items()}
        for label, counts in trips.items()
    }
    report.chart(out, "postgres", panels)
    faults = [_CROWD[key] for key in _FAULTS if served[key]]
    faults += [f"twice the round trips in a larger {label}" for label, row in trips.items() if _grows(row)]
    if faults:
        raise click.ClickException(f"Found: {'; '.join(faults)}.")


def _grows(counts: dict[int, int]) -> bool:
    """A large run is read by page, which adds a trip for each page that an edit touches.

    The clock adds a save and a release when a result takes 50 ms, and again when a run passes 0.2 s.
    """
    return max(counts.values()) > 2 * counts[min(counts)]


def _checked(url: str) -> str:
    """The store's own messages never show a password; psycopg's may."""
    from lineage import StoreError
    from lineage.store.postgres.server import Server

    try:
        Server(url).query("SELECT")
    except StoreError as error:
        raise click.BadParameter(str(error), param_hint="--url") from None
    return url
