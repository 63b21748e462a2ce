"""One system in a process of its own: `SYSTEM NODES STYLE FOLDER cold|reopen`. Prints JSON lines."""

import json
import resource
import statistics
import sys
import time
from pathlib import Path

from benchmarks.speed import chains
from benchmarks.speed.systems import SYSTEMS

_MOST_REPEATS = 21
_ENOUGH_SECONDS = 1.0


def main(system: str, nodes: str, style: str, folder: str, phase: str) -> None:
    store = Path(folder) / "store"
    store.mkdir(exist_ok=True)
    start = SYSTEMS[system](chains.chains(int(nodes), style, Path(folder)), store)
    inputs = chains.inputs(int(nodes))
    first, *_, last = chains.names(0)

    def timed(run, changed: dict[str, int]) -> float:
        inputs.update(changed)
        began = time.perf_counter()
        result = run(changed, inputs, last)
        seconds = time.perf_counter() - began
        if result != inputs[first] + chains.LENGTH:
            raise SystemExit(f"{system} gave {result} for the input {inputs[first]}.")
        return seconds

    def repeated(changes) -> float:
        times = []
        while len(times) < _MOST_REPEATS and sum(times) < _ENOUGH_SECONDS:
            times.append(timed(run, changes(len(times))))
        return statistics.median(times)

    began = time.perf_counter()
    run = start()
    declaring = time.perf_counter() - began
    _tell(phase, declaring + timed(run, dict(inputs) if phase == "cold" else {}))
    if phase == "cold":
        # Kilobytes on Linux, bytes on macOS.
        _tell(
            "megabytes",
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            / 2 ** (20 if sys.platform == "darwin" else 10),
        )
    else:
        _tell("no change", repeated(lambda _: {}))
        _tell("edit", repeated(lambda turn: {first: -100 * (turn + 1)}))


def _tell(measure: str, value: float) -> None:
    print(json.dumps({measure: value}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
