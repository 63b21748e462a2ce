import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from lineage.cli import main

TRIP = """
import os
from dataclasses import dataclass
from lineage import Pipeline

@dataclass
class Facts:
    city: str
    budget: int

trip = Pipeline("trip")
trip.input("facts", Facts)

def ran(name):
    with open("ran.log", "a") as log:
        print(name, file=log)

@trip.node(inputs={"city": "facts.city"})
def sights(city: str) -> list[str]:
    ran("sights")
    print("chatter from a node")
    return [f"{city} tower"]

@trip.node(inputs={"budget": "facts.budget"})
def hotel(budget: int) -> str:
    ran("hotel")
    if os.path.exists("broken"):
        raise RuntimeError("no rooms")
    return f"a room for {budget}"

@trip.node
def plan(sights: list[str], hotel: str) -> str:
    ran("plan")
    return f"See {sights[0]} and take {hotel}"
"""


class Shell:
    """Runs commands in a fresh folder: in this process, or with `process` in a new one."""

    def __call__(self, *arguments, status=0, input=None):
        result = CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def process(self, *arguments, env=None, **options):
        command = [sys.executable, "-m", "lineage", *arguments]
        return subprocess.run(command, capture_output=True, env={**os.environ, **(env or {})}, **options)

    def write(self, name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text), encoding="utf-8")

    def ran(self):
        """The nodes of `TRIP` whose bodies have run since the last look."""
        log = Path("ran.log")
        names = sorted(log.read_text().split()) if log.exists() else []
        log.unlink(missing_ok=True)
        return names


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("LINEAGE_STORE", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "110")
    yield Shell()
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__") if module else "").startswith(str(tmp_path.resolve())):
            del sys.modules[name]


@pytest.fixture
def trip(cli):
    """`cli`, with trip.py run once."""
    cli.write("trip.py", TRIP)
    cli("run", "trip.py", "facts.city=Tokyo", "facts.budget=100")
    assert cli.ran() == ["hotel", "plan", "sights"]
    return cli
