"""Whole projects in real processes, with executions counted in a file."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """\
from __future__ import annotations
import os, sys
from pathlib import Path
from lineage import Pipeline
from lineage.nodes import Money
from lineage.pipelines.extra import shipped
import wording

HERE = Path(__file__).parent
flow = Pipeline("flow")

def ran(name):
    with open(os.environ["CALLS"], "a") as log:
        print(name, file=log)

@flow.node
def own() -> str:
    ran("own")
    return wording.greet() + str((HERE / "notes").suffix)

@flow.node
def steps() -> str:
    ran("steps")
    return str(Money(amount=1).amount)

@flow.node
def pipelines() -> str:
    ran("pipelines")
    return shipped()

flow.open(sys.argv[1], store=HERE / "store").run()
"""
WORDING = """\
WORDS = {"hello", "hi", "hey"}
def greet(): return min(WORDS)
def unused(): return 1
"""
EXTRA = """\
def shipped(): return inner()
def inner(): return "one"
def unused(): return 1
"""


class Project:
    """A user's folder, beside a copy of the library that can be edited."""

    def __init__(self, root):
        self.folder, self.library, self.calls = root / "project", root / "lib" / "lineage", root / "calls"
        for part in ("", ".nodes", ".rules", ".pipelines"):
            source = Path(importlib.import_module(f"lineage{part}").__file__).parent
            shutil.copytree(source, self.library / part[1:], dirs_exist_ok=True)
        (self.library / "pipelines" / "extra.py").write_text(EXTRA)
        self.folder.mkdir()
        (self.folder / "main.py").write_text(SCRIPT)
        (self.folder / "wording.py").write_text(WORDING)

    def run(self, workspace="first", seed=0):
        self.calls.write_text("")
        settings = {"PYTHONPATH": self.library.parent, "CALLS": self.calls, "PYTHONHASHSEED": seed}
        environment = os.environ | {name: str(value) for name, value in settings.items()}
        subprocess.run(
            [sys.executable, "-B", self.folder / "main.py", workspace], env=environment, check=True
        )
        return sorted(self.calls.read_text().split())


def replace(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    assert made.run() == ["own", "pipelines", "steps"]
    return made


def test_a_moved_project_keeps_and_shares_its_results(project, tmp_path):
    project.folder = project.folder.rename(tmp_path / "elsewhere")
    replace(project.folder / "wording.py", "return 1", "return 2")
    assert project.run("second", seed=1) == []
    replace(project.folder / "wording.py", "hey", "hoy")
    assert project.run() == ["own"]


def test_shipped_pipelines_are_followed_like_the_users_code(project):
    extra = project.library / "pipelines" / "extra.py"
    replace(extra, "return 1", "return 2")
    assert project.run() == []
    replace(extra, "one", "two")
    assert project.run() == ["pipelines"]


def test_shipped_steps_count_by_their_revision_and_not_by_their_files(project):
    for pattern, added, replayed in [
        ("nodes/__init__.py", "\nADDED = 1\n", []),
        ("rules/**/*.dl", "\n.decl added(x: symbol)\n", []),
        ("errors.py", "\nADDED = 1\n", []),
        ("codehash/shipped.py", "\nREVISIONS['Duration'] = 99\n", []),
        ("codehash/shipped.py", "\nREVISIONS['Money'] = 99\n", ["steps"]),
    ]:
        with next(project.library.glob(pattern)).open("a") as file:
            file.write(added)
        assert project.run() == replayed
