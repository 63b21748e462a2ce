import subprocess
import sys
from pathlib import Path

import pytest

from lineage.store.connect import connect


@pytest.fixture(params=["memory", "folder", pytest.param("postgres", marks=pytest.mark.slow)])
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
