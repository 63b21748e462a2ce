"""How long `gc` holds up a writer."""

import multiprocessing
import time
from multiprocessing.connection import Connection

from lineage.engine.timeline import Timeline
from lineage.store.backend import Write
from lineage.store.connect import connect
from lineage.upkeep.gc import collect_garbage

_DELETED_ONE_IN = 5
_QUIET_SECONDS = 1.0


def collect_beside_a_writer(url: str) -> dict[str, float]:
    """Deletes some of the workspaces, and collects in another process while this one keeps writing."""
    store, context = connect(url), multiprocessing.get_context("spawn")
    *doomed, kept = store.refs()
    for ref in doomed[::_DELETED_ONE_IN]:
        Timeline(store, ref.name).delete()

    def write() -> float:
        time.sleep(0.002)
        began = time.perf_counter()
        store.backend.write(Write(puts={f"request/{kept.uid}/benchmark": repr(began).encode()}))
        return time.perf_counter() - began

    quiet, end = [], time.perf_counter() + _QUIET_SECONDS
    while time.perf_counter() < end:
        quiet.append(write())
    ours, theirs = context.Pipe(duplex=False)
    with ours:
        (collector := context.Process(target=_collect, args=(url, theirs))).start()
        theirs.close()  # so that its death ends the wait
        waits = [write()]
        while not ours.poll():
            waits.append(write())
        collector.join()
        seconds, rows = ours.recv()
    return {
        "gc_seconds": seconds,
        "gc_rows": rows,
        "gc_longest_write_ms": 1000 * max(waits),
        "quiet_longest_write_ms": 1000 * max(quiet),
    }


def _collect(url: str, answer: Connection) -> None:
    began = time.perf_counter()
    freed = collect_garbage(connect(url))
    answer.send((time.perf_counter() - began, freed.rows))
