"""Kill a run at a random moment, then check the store and finish the run.

A node counts as finished once the runtime has reported it executed. The bodies log to a file of their own.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import click

from benchmarks import _agent_kills, report
from lineage import Event, Pipeline, Workspace

LAYERS, WIDTH = 4, 3
SLOW_SECONDS = 0.055


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path

    def fingerprint(self) -> str:
        return "log"

    def write(self, line: str) -> None:
        with self.path.open("a") as file:
            file.write(line + "\n")

    def count(self) -> Counter[str]:
        return Counter(self.path.read_text().splitlines() if self.path.exists() else [])


def step(name: str, seconds: float):
    def body(log: Log, **parents: str) -> str:
        log.write(f"began {name}")
        time.sleep(seconds)
        # Random, as a model is, and large, so that kills also land inside writes.
        return os.urandom(40_000).hex()

    return body


pipeline = Pipeline("kills")
pipeline.input("seed", str)
pipeline.resource("log", Log)
parents = {"seed": "seed"}
for layer in range(LAYERS):
    names = [f"{'quick' if column == 0 else 'slow'}{layer}{column}" for column in range(WIDTH)]
    for name in names:
        pipeline.node(step(name, SLOW_SECONDS * name.startswith("slow")), name=name, inputs=parents)
    parents = {name: name for name in names}


def open_in(folder: Path, seed: str) -> Workspace:
    log = Log(folder / f"{seed}.log")

    def note(event: Event) -> None:
        if event.kind == "executed":
            log.write(f"finished {event.node}")

    return pipeline.open(store=folder / "store", resources={"log": log}, on_event=note)


def kill_once(folder: Path, seed: str, delay: float, how: signal.Signals) -> tuple[str, list[str]]:
    """Where the kill landed, and what was wrong afterwards."""
    command = [sys.executable, "-m", "benchmarks.kills", str(folder), seed]
    root = Path(__file__).parent.parent
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as victim:
        victim.stdout.readline()
        time.sleep(delay)
        victim.send_signal(how)
    log = Log(folder / f"{seed}.log")
    before = log.count()
    with open_in(folder, seed) as work:
        faults, head = work.verify(), work.head
        if head and len(head.executed + head.reused) != LAYERS * WIDTH:
            faults.append("the head is not a whole run")
        is_committed = bool(head) and head["seed"] == seed
        run = work.resume() if before else work.run({"seed": seed})
        if run["seed"] != seed:
            faults.append("the edit was lost")
        faults += work.verify()
    after = log.count()
    finished = [line.split()[1] for line in before if line.startswith("finished slow")]
    faults += [f"{name} ran again" for name in finished if after[f"began {name}"] > 1]
    return "after the commit" if is_committed else "in mid-run" if before else "before any node", faults


def measure(kills: int, seed: int = 0) -> dict:
    rng, moments, faults = random.Random(seed), Counter(), []
    with tempfile.TemporaryDirectory() as folder:
        for number in report.progress(range(kills), "kills"):
            how = signal.SIGINT if number % 4 == 3 else signal.SIGKILL
            delay = rng.uniform(0, LAYERS * SLOW_SECONDS * 1.3)
            moment, found = kill_once(Path(folder), f"seed{number}", delay, how)
            moments[moment] += 1
            faults += [f"kill {number} ({how.name}): {fault}" for fault in found]
    return {"kills": kills, "moments": dict(moments), "faults": faults}


@click.command()
@click.option("--kills", default=120, show_default=True, type=click.IntRange(1))
@click.option("--agent-kills", default=100, show_default=True, type=click.IntRange(1))
@report.out_option
def command(kills: int, agent_kills: int, out: Path) -> None:
    """Kill runs at random moments (SIGKILL, and SIGINT for every fourth), then agents, and resume them."""
    result, agent = measure(kills), _agent_kills.measure(agent_kills)
    panels = {
        title: {**each["moments"], "faults": len(each["faults"])}
        for title, each in ((f"{kills} kills", result), (f"{agent_kills} kills of an agent", agent))
    }
    for title, counts in panels.items():
        report.table(title, ["", "count"], counts.items())
    report.save(out, "kills", result | {"agent": agent})
    report.chart(out, "kills", panels)
    if faults := result["faults"] + agent["faults"]:
        raise click.ClickException("\n".join(faults))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell starts it ignored
    with open_in(Path(sys.argv[1]), sys.argv[2]) as workspace:
        workspace.preview({"seed": sys.argv[2]})  # imports and hashing are done before the clock starts
        print("ready", flush=True)
        workspace.run({"seed": sys.argv[2]})
