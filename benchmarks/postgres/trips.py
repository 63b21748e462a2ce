"""Round trips for one turn or edit, from opening the workspace to reading the result."""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterable

from benchmarks._postgres import scratch_schema
from benchmarks.postgres import graphs
from benchmarks.postgres.proxy import Proxy

_WARM_SAMPLES = 5


def round_trips(server: str, shape: str, size: int, history: int) -> dict[str, int]:
    """The last of `history` edits in one process, and then one more in a new process."""
    with scratch_schema(server) as url, Proxy(url) as proxy:
        warm = _counts(proxy, shape, size, range(history))[-_WARM_SAMPLES:]
        return {"warm": statistics.median_low(warm), "new": _counts(proxy, shape, size, [history])[0]}


def _counts(proxy: Proxy, shape: str, size: int, numbers: Iterable[int]) -> list[int]:
    command, counts = [sys.executable, "-P", graphs.__file__, shape, str(size)], []
    environment = os.environ | {"LINEAGE_STORE": proxy.url}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as editor:
        for number in numbers:
            before = proxy.trips
            print(number, file=editor.stdin, flush=True)
            if not editor.stdout.readline():
                raise RuntimeError(f"The edit of a {shape} of {size} nodes failed.")
            counts.append(proxy.trips - before)
    return counts
