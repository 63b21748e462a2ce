import threading
from contextlib import ExitStack

import pytest

from lineage.execution.budget import Budget
from lineage.execution.calls import Place, current_place
from lineage.execution.context import NodeContext
from lineage.model import pacing, recovery
from tests.model.server import ChatServer


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr(recovery, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(pacing, "FIRST_HOLD", 0.001)
    monkeypatch.setattr(pacing, "_gates", {})


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda script: stack.enter_context(ChatServer(script))


class Meter:
    """Stands for the running node, and keeps nothing for a later one."""

    is_fresh, reuse_key = False, ""

    def __init__(self):
        self.budget, self.tokens = Budget(), []
        self.context = NodeContext(
            "node", None, lambda: self, self.budget, threading.Event(), self._hear, True
        )
        self.context.streams = False

    @property
    def calls(self):
        return self.context._trace.entries if self.context._trace else []

    def _hear(self, event):
        self.tokens.append(event.text)

    def place(self, key, is_step):
        return f"{id(self)} {key}"

    def find(self, key, is_step):
        return None

    def write(self, rows, paid=None):
        pass


@pytest.fixture
def meter():
    meter = Meter()
    token = current_place.set(Place(meter.context, 0))
    yield meter
    current_place.reset(token)


@pytest.fixture
def tokens(meter):
    """Stands for someone streaming the run."""
    meter.context.streams = True
    return meter.tokens
