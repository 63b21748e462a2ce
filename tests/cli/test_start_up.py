"""What a command leaves undone so as to start quickly, and what it must do all the same."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

LISTING_MODULES = """
import json, sys
from lineage.cli import main
try:
    main()
finally:
    print(json.dumps(list(sys.modules)), file=sys.stderr)
"""


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("travel", "친구랑 도쿄 가려고"),
        ("travel", "Busan with friends, 4 days, mostly food, $1000"),
        ("schedule", "내일 오후 3시 회의 잡아줘"),
        ("visit.yaml", "next Monday"),
    ],
)
def test_say_without_a_model_imports_neither_openai_nor_networkx(cli, target, text):
    cli.write("visit.yaml", "slots: {day: date}")
    command = [sys.executable, "-c", LISTING_MODULES, "say", target, text]
    imported = set(json.loads(subprocess.run(command, capture_output=True, check=True).stderr))
    assert "lineage.nodes.parse" in imported
    assert not imported & {"openai", "networkx", "lineage.model.transport"}


def test_a_file_that_a_pipeline_leaves_open_is_flushed_at_exit(cli):
    cli.write(
        "noting.py",
        """
        from lineage import Pipeline

        notes = open("notes.txt", "w")
        noting = Pipeline("noting")

        @noting.node
        def note() -> int:
            return notes.write("kept")
        """,
    )
    assert cli.process("run", "noting.py").returncode == 0
    assert Path("notes.txt").read_text() == "kept"
