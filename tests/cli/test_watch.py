import json
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

PROGRAM = """
import sys, time
from pathlib import Path
from lineage import Pipeline
import helper

p = Pipeline("p")
p.files("doc", "docs")
p.input("tags", dict[str, str], default={"old": "x"})

@p.node(each="doc")
def loud(doc: str) -> str:
    if doc == "slow":
        print("Working", file=sys.stderr, flush=True)
        time.sleep(60)
    return helper.shout(doc)

@p.node
def count(tags: dict[str, str]) -> int:
    Path("log.txt").write_text("ran")
    return int(Path("count.txt").read_text()) + len(tags)
"""


@pytest.fixture
def watching(tmp_path):
    (tmp_path / "docs").mkdir()
    files = {"p.py": PROGRAM, "helper.py": "def shout(text): return text.upper()", "docs/a.md": "tea"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-m", "lineage", "run", "p.py", "--watch", "--json", "--unset", "tags.old"]
    with (
        open(tmp_path / "out", "w") as out,
        subprocess.Popen(
            [*command, "--store", "kept", "--max-calls", "0"],
            cwd=tmp_path,
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            # A shell ignores Ctrl-C for what it starts in the background.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        ) as process,
    ):
        yield process
        process.terminate()


def test_watching_follows_files_and_code_through_failures(watching, tmp_path):
    def until(start):
        assert any(line.startswith(start) for line in watching.stderr)

    with open(tmp_path / "out") as out:

        def after(name=None, text=None):
            if name:
                (tmp_path / name).write_text(text)
            until("Watching")
            return json.loads(out.read())

        assert "count.txt" in after()["error"]
        assert after("count.txt", "1")["executed"] == ["count"]
        assert after("docs/b.md", "rice")["executed"] == ["loud[b.md]"]
        assert (
            "helper.py:1: SyntaxError" in after("helper.py", "def shout(text): return text.upper((")["error"]
        )
        mended = after("helper.py", "def shout(text): return text.title()")
        assert mended["results"] == {"loud": {"a.md": "Tea", "b.md": "Rice"}, "count": 1}
        assert after("count.txt", "2")["executed"] == ["count"]  # read by a node that was last reused
    (tmp_path / "docs/a.md").write_text("slow")
    until("Working")
    watching.send_signal(signal.SIGINT)
    assert (watching.stderr.read().strip(), watching.wait()) == (
        "Interrupted. What had finished is kept.",
        130,
    )
