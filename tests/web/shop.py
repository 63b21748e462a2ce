"""A pipeline in a file, for other processes to run. Its nodes wait for files, and note each execution."""

import subprocess
import sys
import time
from contextlib import contextmanager

PATIENCE = 60
CODE = """
import os, time
import lineage
from lineage.testing import ScriptedModel
from wording import PROMPT

shop = lineage.Pipeline("shop")
shop.input("topic", str, default="tea")
shop.input("sizes", list[int], default=list(range(10)))


class World:
    def fingerprint(self):
        return "world"

    def enter(self, name):
        with open("ran", "a") as ran:
            print(name, file=ran)
        while os.path.exists(f"hold-{name}"):
            time.sleep(0.01)

    def apply(self, key, old, new, idempotency_key):
        self.enter("send")


world = World()
shop.resource("world", World, default=world)
shop.resource("model", lineage.Model, default=ScriptedModel(str.upper, price=(1000, 1000)))


@shop.node(observe=False)
def title(topic: str, model: lineage.Model) -> str:
    return model.text(f"{PROMPT} {topic}")


@shop.node(each="size", inputs={"size": "sizes"}, observe=False)
def labels(size: int, title: str, world: World) -> str:
    world.enter("large" if size >= 4 else "small")
    return f"{title} {size}"


@shop.node(effect="world", approval=True, observe=False)
def order(labels: list[str], world: World) -> dict[str, str]:
    world.enter("order")
    return {"first": labels[0]}
"""


@contextmanager
def command(*words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-m", "lineage", *words], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def finished(*words):
    with command(*words) as process:
        output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0, output
    return output


def until(look):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found
