"""Kill an agent at a random moment of its loop, and resume it.

A call or tool is finished once the agent has been seen to go on from it: a call when its tool (or the code
after the loop) begins, a tool when the next request reaches the server. So only the very last may repeat.
"""

import random
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from benchmarks import report
from benchmarks._agent import CALLS, Line, Server, Task, open_agent, processes, run_agent

MODEL_SECONDS, TOOL_SECONDS, LONGEST_DELAY = 0.005, 0.003, 0.03
_STARTS = {"asked": ("call", "sent"), "began": ("tool", "returned")}


def judged(before: list[Line], after: list[Line], killed_at: float) -> tuple[str, float | None, list[str]]:
    """What was done twice, how long before the kill that had ended, and the faults."""
    starts = [line[:2] for line in before if line.what in _STARTS]
    again = Counter(line[:2] for line in after if line.what in _STARTS)
    again.pop(("began", CALLS), None)  # the code after the loop, which is no step
    faults = [
        f"{_STARTS[what][0]} {number} was repeated"
        for (what, number), times in again.items()
        if times + starts[:-1].count((what, number)) > 1
    ]
    if starts[-1] not in again:
        return "nothing repeated", None, faults
    what, number = starts[-1]
    noun, end = _STARTS[what]
    ended = next((line.at for line in before if line[:2] == (end, number)), killed_at)
    if ended >= killed_at:
        return f"a {noun} under way", None, faults
    return "a reply just sent" if noun == "call" else "a tool just returned", killed_at - ended, faults


def kill_once(server: Server, name: str, call: int, delay: float) -> tuple[str, float | None, list[str]]:
    world, task, reached = server.world, Task(f"Read every page for {name}."), threading.Event()
    server.on_call = lambda number: number == call and reached.set()
    victim = processes().Process(target=run_agent, args=(world, task, name))
    victim.start()
    was_reached = reached.wait(60)
    time.sleep(delay)
    victim.kill()
    killed_at = time.monotonic()
    victim.join()
    if not was_reached:
        raise RuntimeError(f"The agent did not get as far as call {call}.")
    before = world.take_log()
    with open_agent(world, task, name) as work:
        faults = [] if work.resume()["answer"] == task.expected() else ["the answer is wrong"]
        faults += work.verify()
    moment, gap, repeats = judged(before, world.take_log(), killed_at)
    return moment, gap, faults + repeats


def measure(kills: int, seed: int = 0) -> dict:
    rng, moments, gaps, faults = random.Random(seed), Counter(), [], []
    for number in report.progress(range(kills), "kills of an agent"):
        with (
            tempfile.TemporaryDirectory() as folder,
            Server(Path(folder), MODEL_SECONDS, TOOL_SECONDS) as server,
        ):
            call, delay = rng.randint(1, CALLS), rng.uniform(0, LONGEST_DELAY)
            moment, gap, found = kill_once(server, f"agent{number}", call, delay)
        moments[moment] += 1
        gaps += [] if gap is None else [gap * 1000]
        faults += [f"kill {number} of the agent: {fault}" for fault in found]
    return {"kills": kills, "moments": dict(moments), "ms_from_end_to_kill": sorted(gaps), "faults": faults}
