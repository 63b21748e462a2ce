from contextlib import ExitStack

import pytest

from lineage.execution.calls import Budget, Meter, current_meter
from lineage.model import recovery
from tests.model.server import ChatServer


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr(recovery, "FIRST_PAUSE", 0.001)


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda script: stack.enter_context(ChatServer(script))


@pytest.fixture
def meter():
    """Stands for the running node."""
    meter = Meter(Budget())
    token = current_meter.set(meter)
    yield meter
    current_meter.reset(token)


@pytest.fixture
def tokens(meter):
    """Stands for someone streaming the run."""
    pieces = []
    meter.on_token = pieces.append
    return pieces
