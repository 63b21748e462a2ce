"""What each artifact should be, and whether an execution was needed. Plain Python: no cache, no hash."""

from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from benchmarks.consistency.checkout import Checkout, code_of
from benchmarks.consistency.script import State, Step
from benchmarks.consistency.subjects import Subject


def from_scratch(checkout: Checkout, state: State) -> dict[str, str]:
    if checkout.code != state.code:
        checkout.load(state.code)
    values = dict(state.inputs)
    for node in checkout.subject.nodes:
        values[node] = state.pins[node] if node in state.pins else checkout.call(node, values)
    return {node: values[node] for node in checkout.subject.nodes}


def answers(subject: Subject, steps: list[Step], folder: Path) -> list[dict[str, str]]:
    with closing(Checkout(subject, folder)) as checkout:
        return [from_scratch(checkout, step.state) for step in steps]


def examine(
    start: Callable, subject: Subject, steps: Iterable[Step], right: list[dict[str, str]], folder: Path
) -> list[dict]:
    """For each step: the nodes that ran, those of them that had no need to, and the wrong artifacts."""
    done: set[tuple] = set()
    findings = []
    with closing(start(subject, folder)) as system:
        for step, expected in zip(steps, right, strict=True):
            artifacts = system.apply(step)
            executed, needless = [], []
            for node, values in system.checkout.take_calls():
                work = node, code_of(subject, node, step.state.code), values
                executed.append(node)
                needless += [node] * (work in done)
                done.add(work)
            stale = [node for node, value in expected.items() if artifacts.get(node) != value]
            findings.append({"kind": step.kind, "executed": executed, "needless": needless, "stale": stale})
    return findings
