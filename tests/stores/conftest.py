import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks._postgres import Postgres, scratch_schema, why_unavailable
from lineage.store.connect import connect


def _skip_unless_available(*, needs_server):
    if reason := why_unavailable(needs_server=needs_server):
        pytest.skip(reason)


@pytest.fixture(scope="session")
def own_server():
    """One that tests may stop, and that asks every role but `postgres` for its password."""
    _skip_unless_available(needs_server=True)
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def server_url(request):
    _skip_unless_available(needs_server=False)
    return os.environ.get("LINEAGE_TEST_POSTGRES") or request.getfixturevalue("own_server").url


@pytest.fixture
def url(server_url):
    with scratch_schema(server_url) as address:
        yield address


@pytest.fixture(params=["memory", "folder", "postgres"])
def store(request, tmp_path):
    places = {"memory": ":memory:", "folder": tmp_path / "store"}
    opened = connect(places.get(request.param) or request.getfixturevalue("url"))
    yield opened
    opened.backend.detach()


@pytest.fixture
def spawn(tmp_path):
    """Starts `worker.py`, and kills what is left of it afterwards."""
    children = []

    def start(*arguments):
        command = [sys.executable, str(Path(__file__).with_name("worker.py")), *map(str, arguments)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        children.append(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
        return children[-1]

    yield start
    for child in children:
        with child:
            child.kill()
