import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks import kills
from tests.support import probed

pytestmark = pytest.mark.slow

SCRIPT = """
import os, sys, time
from lineage import Pipeline

pipeline = Pipeline("shared")
pipeline.input("votes", dict[str, int], default={})

@pipeline.node
def slow() -> str:
    with open("ran", "a") as log:
        log.write(f"{os.getpid()}\\n")
    time.sleep(float(os.environ["SECONDS"]))
    return os.urandom(8).hex()

@pipeline.node
def total(votes: dict[str, int], slow: str) -> int:
    return sum(votes.values())

work = pipeline.open(sys.argv[1], store="store")
work.preview()
print("ready", flush=True)
sys.stdin.readline()
for key in sys.argv[2:]:
    work.run({f"votes.{key}": 1})
run = work.run()
print(run["slow"], run["total"], work.verify())
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    started = []

    def start(*commands, seconds=0.0):
        processes = [
            subprocess.Popen(
                [sys.executable, "script.py", *command],
                cwd=tmp_path,
                env={**os.environ, "SECONDS": str(seconds)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            for command in commands
        ]
        started.extend(processes)
        for process in processes:
            assert process.stdout.readline() == "ready\n"
        for process in processes:
            print(file=process.stdin, flush=True)
        return processes

    yield start
    for process in started:
        process.kill()
        process.wait()


def outputs(processes):
    return [process.communicate()[0].split() for process in processes]


def test_eight_processes_execute_a_slow_node_once(start, tmp_path):
    results = outputs(start(*([f"workspace{n}"] for n in range(8)), seconds=0.5))
    assert len((tmp_path / "ran").read_text().split()) == 1
    assert results == [[results[0][0], "0", "[]"]] * 8


def test_another_takes_over_when_the_holder_dies(start, tmp_path):
    [holder] = start(["holder"], seconds=600)
    while not (tmp_path / "ran").exists():
        time.sleep(0.01)
    waiters = start(["a"], ["b"])
    time.sleep(0.3)
    assert (tmp_path / "ran").read_text().split() == [str(holder.pid)]
    holder.kill()
    first, second = outputs(waiters)
    assert (first, len((tmp_path / "ran").read_text().split())) == (second, 2)


def test_edits_from_processes_are_all_applied(start):
    outputs(start(*(["one", *(f"{n}-{k}" for k in range(10))] for n in range(4))))
    assert outputs(start(["one"]))[0][1:] == ["40", "[]"]


def test_edits_from_threads_are_all_applied(tmp_path):
    pipeline, _ = probed()
    pipeline.input("votes", dict[int, int], default={})

    def vote(number):
        with pipeline.open(store=tmp_path) as work:
            work.run({("votes", number): 1})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(vote, range(40)))
    work = pipeline.open(store=tmp_path)
    assert (sorted(work.head["votes"]), len(work.history())) == (list(range(40)), 40)


def test_kills_lose_nothing():
    result = kills.measure(8)
    assert result["faults"] == []
    assert result["moments"]["in mid-run"] > 0
