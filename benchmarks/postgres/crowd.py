"""Many conversations, whose turns go round several `lineage serve` on one store."""

import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from benchmarks._postgres import sql
from benchmarks.postgres.collecting import collect_beside_a_writer
from benchmarks.serving.clients import audit, converse, scripts
from benchmarks.serving.servers import server_process

_TARGET = f"{Path(__file__).with_name('signed.py')}:travel"
_WARM_UP = ["Oslo with family, museums matter most, 12 nights, 77 dollars"]
_SIZES = "SELECT count(*), sum(length(key) + length(value)), pg_total_relation_size('lineage_rows') "


def crowd(url: str, conversations: int, servers: int, at_once: int, postmaster: int | None) -> dict:
    """The CPU of PostgreSQL is known only if `postmaster`, its process id, is."""
    said = scripts(conversations)
    with ExitStack() as cleanup:
        register = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "register")
        environment = {"BENCHMARK_REGISTER": str(register)}
        started = [
            cleanup.enter_context(server_process(url, (), _TARGET, environment)) for _ in range(servers)
        ]
        urls, pids = zip(*started, strict=True)
        for number, address in enumerate(urls):
            converse([address], {f"warm-up-{number}": _WARM_UP})
        before = _gauges(url, pids, postmaster)
        load = converse(urls, said, at_once=at_once)
        used = {name: value - before[name] for name, value in _gauges(url, pids, postmaster).items()}
        signed = Counter(register.read_text().splitlines())
    result = load.summary() | audit(url, said)
    return result | {
        **collect_beside_a_writer(url),
        "executions": signed.total(),
        "executed_twice": signed.total() - len(signed),
        "server_cpu_ms_per_turn": 1000 * used["servers"] / result["turns"],
        "postgres_cpu_ms_per_turn": postmaster and 1000 * used["postgres"] / result["turns"],
        **{
            f"{name}_per_conversation": used[name] / conversations
            for name in ("rows", "bytes", "disk", "wal")
        },
    }


def _gauges(url: str, servers: Iterable[int], postmaster: int | None) -> dict[str, float]:
    ((*sizes, wal),) = sql(url, _SIZES + ", pg_current_wal_lsn() - '0/0' FROM lineage_rows")
    return {
        **dict(zip(("rows", "bytes", "disk", "wal"), map(float, (*sizes, wal)), strict=True)),
        "servers": sum(map(_cpu_seconds, servers)),
        "postgres": _cpu_seconds(postmaster) if postmaster else 0.0,
    }


def _cpu_seconds(pid: int) -> float:
    """Of a process and its children, ended ones included."""
    parent, seconds = psutil.Process(pid), 0.0
    for process in (parent, *parent.children()):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds
