"""`graphs.py SHAPE SIZE` makes one small edit for each number that it reads, and answers when done."""

import math
import os
import sys
from collections.abc import Callable

from lineage import Pipeline
from lineage.engine import activity


def step(x: int) -> int:
    return x + 1


def add(x: int, knob: int) -> int:
    return x + knob


def total(stepped: list[int]) -> int:
    return sum(stepped)


def _add_chain(pipeline: Pipeline, size: int) -> None:
    pipeline.input("n0", int, default=0)
    for number in range(1, size + 1):
        pipeline.node(step, name=f"n{number}", inputs={"x": f"n{number - 1}"})


def dialogue(size: int, store: str) -> Callable[[int], object]:
    """`travel` with that many further nodes. Each turn names a new budget, and changes the plan."""
    from lineage.pipelines import travel

    _add_chain(travel.pipeline, size)

    def say(number: int) -> None:
        opening = "Tokyo with friends, food matters most, 3 nights, 900 dollars"
        with travel.open("w", store=store) as chat:
            reply = chat.say(f"make the budget {1000 + number} dollars" if number else opening)
            assert reply.complete and reply.model_dump_json()

    return say


def chain(size: int, store: str) -> Callable[[int], object]:
    """The edit reaches the last two nodes."""
    pipeline = Pipeline("chain")
    _add_chain(pipeline, size - 2)
    pipeline.input("knob", int)
    pipeline.node(add, inputs={"x": f"n{size - 2}"})
    pipeline.node(step, name="last", inputs={"x": "add"})
    return lambda number: _edit(pipeline, store, {"knob": number}, "last", size - 1 + number)


def fan_out(size: int, store: str) -> Callable[[int], object]:
    """The edit reaches one item, and the node that reads them all."""
    pipeline = Pipeline("fan-out")
    pipeline.input("numbers", list[int])
    pipeline.node(step, name="stepped", inputs={"x": "numbers"}, each="x")
    pipeline.node(total)

    def edit(number: int) -> None:
        numbers = [*range(size - 2), size + number]
        _edit(pipeline, store, {"numbers": numbers}, "total", sum(numbers) + len(numbers))

    return edit


def _edit(pipeline: Pipeline, store: str, edits: dict, name: str, expected: int) -> None:
    with pipeline.open("w", store=store) as work:
        assert work.run(edits)[name] == expected


SHAPES = {"dialogue": dialogue, "chain": chain, "fan-out": fan_out}

if __name__ == "__main__":
    activity.QUICK_SECONDS = math.inf  # reports of progress follow the clock, as heartbeats do
    act = SHAPES[sys.argv[1]](int(sys.argv[2]), os.environ["LINEAGE_STORE"])
    for line in sys.stdin:
        act(int(line))
        print("done", flush=True)
