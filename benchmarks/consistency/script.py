"""The seeded edits, each with the whole state that it leads to."""

import random
from dataclasses import dataclass, replace

from benchmarks.consistency.subjects import Subject

# Few enough that earlier states come back, which is where a cache can be wasteful.
_REVISIONS = 4
_PINS = 3


@dataclass(frozen=True)
class State:
    inputs: dict[str, object]
    pins: dict[str, str]
    code: tuple[int, ...]
    """The revision of each of the subject's sites."""


@dataclass(frozen=True)
class Step:
    kind: str
    name: str
    """The input or node that is edited, if any."""
    state: State


def script(subject: Subject, edits: int, seed: int) -> list[Step]:
    """The first step sets up. Each other one changes something; an undo takes back one of any kind."""
    rng = random.Random(f"{subject.name} {seed}")
    inputs = {name: values[0] for name, values in subject.inputs.items()}
    history = [State(inputs, {}, (0,) * len(subject.sites))]
    steps = [Step("setup", "", history[0])]
    weights = {
        subject.input_kind: 35,
        "pin": 8,
        "unpin": 12,
        "prompt": 15,
        "helper": 12,
        "comment": 3,
        "undo": 15,
    }
    while len(steps) <= edits:
        [kind] = rng.choices(list(weights), list(weights.values()))
        if kind == "undo" and len(history) > 1:
            history.pop()
            steps.append(Step(kind, "", history[-1]))
        elif kind != "undo" and (step := _step(subject, kind, history[-1], rng)).state != history[-1]:
            history.append(step.state)
            steps.append(step)
    return steps


def _step(subject: Subject, kind: str, state: State, rng: random.Random) -> Step:
    if kind == subject.input_kind:
        name = rng.choice(list(subject.inputs))
        return Step(
            kind, name, replace(state, inputs=state.inputs | {name: rng.choice(subject.inputs[name])})
        )
    if kind == "pin":
        name = rng.choice(subject.nodes)
        return Step(kind, name, replace(state, pins=state.pins | {name: f"My text {rng.randrange(_PINS)}."}))
    if kind == "unpin":
        name = rng.choice(list(state.pins) or [""])
        return Step(kind, name, replace(state, pins={n: pin for n, pin in state.pins.items() if n != name}))
    code = list(state.code)
    code[rng.choice([at for at, site in enumerate(subject.sites) if site.kind == kind])] = rng.randrange(
        _REVISIONS
    )
    return Step(kind, "", replace(state, code=tuple(code)))
