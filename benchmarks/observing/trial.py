"""One trial, as a script: it needs only lineage, of any version."""

import copy
import difflib
import gc
import json
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable

from lineage import Pipeline


def fibonacci(number: int) -> int:
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def small_calls(size: int) -> int:
    return sum(fibonacci(15) for _ in range(size * 10))


def a_loop(size: int) -> int:
    total = 0
    for number in range(size * 20_000):
        total += number % 7
    return total


def inside_difflib(size: int) -> int:
    old, new = ([f"line {number * step % 97}" for number in range(60)] for step in (3, 5))
    return sum(len(list(difflib.ndiff(old, new))) for _ in range(size))


def deep_copies(size: int) -> int:
    rows = [{"number": number, "words": ["a", "b"]} for number in range(200)]
    return sum(len(copy.deepcopy(rows)) for _ in range(size))


class Gate:
    def __init__(self) -> None:
        self.waiting, self.opened = threading.Event(), threading.Event()

    def fingerprint(self) -> str:
        return "gate"


def waits(gate: Gate) -> bool:
    gate.waiting.set()
    return gate.opened.wait()


def beside_a_waiting_node(size: int, gate: Gate) -> int:
    gate.waiting.wait()
    total = small_calls(size)
    gate.opened.set()
    return total


def trivial(size: int) -> int:
    return size + 1


BODIES = {
    "a loop without calls": [a_loop],
    "small calls": [small_calls],
    "work inside `difflib`": [inside_difflib],
    "work inside `copy.deepcopy`": [deep_copies],
    "small calls, while another node waits": [beside_a_waiting_node, waits],
}


def cpu_seconds(work: Callable[[], object]) -> float:
    gc.collect()
    began = time.process_time()
    work()
    return time.process_time() - began


def measure(size: int, nodes: int, is_watched: bool) -> dict[str, float]:
    """In a process of its own, since the hooks of a watched node stay for good."""
    warnings.simplefilter("ignore")
    options, seconds = {} if is_watched else {"observe": False}, {}
    for label, bodies in {"": [trivial], **BODIES}.items():
        pipeline = Pipeline("heavy")
        pipeline.input("size", int, default=size)
        pipeline.resource("gate", Gate, default=Gate())
        for body in bodies:
            pipeline.node(body, **options)
        with pipeline.open(store=":memory:") as work:
            seconds[label] = cpu_seconds(work.run)
    del seconds[""]  # it has paid for the imports
    pipeline = Pipeline("many")
    pipeline.input("size", int, default=size)
    for number in range(nodes):
        pipeline.node(trivial, name=f"node{number}", **options)
    with tempfile.TemporaryDirectory() as folder, pipeline.open(store=folder) as work:
        seconds[f"{nodes:,} trivial nodes, cold"] = cpu_seconds(work.run)
        if is_watched:  # a node with observe=False has a blind spot to check in each run
            seconds["the same, with no change"] = min(cpu_seconds(work.run) for _ in range(20))
    return seconds


if __name__ == "__main__":
    print(json.dumps(measure(*json.loads(sys.argv[1]))))
