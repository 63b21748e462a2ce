import os
import subprocess
import sys
from pathlib import Path


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def prompt():
    return Path("prompt.txt").read_text()


def follows_prompt(work, probe, ran=("out",)):
    """The node `out` gives the text of prompt.txt, and runs again when that changes and only then."""
    write("prompt.txt", "one")
    assert work.run()["out"] == "one"
    probe.take()
    work.run()
    assert probe.take() == []
    write("prompt.txt", "two")
    run = work.run()
    assert (run["out"], probe.take()) == ("two", sorted(ran))
    assert "prompt.txt changed" in run.why("out")


def python(*arguments, cwd=".", **variables):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
