"""`run[fn]` has the function's return type."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
from typing import Any, assert_type
from lineage import Pipeline, ask

pipeline = Pipeline("typed")

@pipeline.node
def words() -> list[str]:
    return ["a"]

@pipeline.node(retries=1)
async def size(words: list[str]) -> int:
    return assert_type(ask(int, "How many?"), int)

run = pipeline.open().run()
assert_type(run[words], list[str])
assert_type(run[size], int)
assert_type(run["size"], Any)
assert_type(run[words], int)
"""


@pytest.mark.slow
@pytest.mark.peer("mypy")
def test_mypy_knows_it(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {Path(__file__).parents[2]}\nfollow_imports = skip\nno_site_packages = True\n"
        "[mypy-lineage,lineage.pipeline,lineage.workspace,lineage.history.run,lineage.execution.asking]\n"
        "follow_imports = silent\n"
    )
    command = [sys.executable, "-m", "mypy", "--no-error-summary", "program.py"]
    (error,) = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
    assert (
        error.startswith(f"program.py:{PROGRAM.count(chr(10))}: error") and '"list[str]", not "int"' in error
    )
