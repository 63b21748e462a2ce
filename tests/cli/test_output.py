"""What reaches terminals, pipes and diagrams."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

from lineage.base.cells import clipped, width

pytestmark = pytest.mark.slow

NASTY = 'a"]\\ <b>&\x1b]0;title\x07\x9b2J\u202e\nend'
SLOW = """
import os, time
from lineage import Pipeline
slow = Pipeline("slow")
slow.input("seconds", float)
@slow.node
def nap(seconds: float) -> str:
    os.write(2, b"napping\\n")
    time.sleep(seconds)
    return "line\\n" * 100_000
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


@pytest.fixture
def nasty(cli):
    cli.write(
        "nasty.py",
        f"""
        from lineage import Pipeline
        p = Pipeline({NASTY!r})
        p.input("text", str)
        def copy(text: str) -> str:
            return text
        p.node(copy, name={NASTY!r})
        """,
    )
    cli("run", "nasty.py", f"text={NASTY}")
    return cli


@pytest.mark.parametrize(
    "command", ["run nasty.py", "show", "show text", "show --trace", "why", "diff", "graph", "list", "verify"]
)
def test_control_sequences_are_escaped(nasty, command):
    shown = nasty(*command.split()).output
    assert "\\x1b]0;title" in shown
    assert not re.search("[\x1b\x07\x9b\u202e]", shown + nasty(*command.split(), "--json").output)
    assert nasty.json("show", "text")["value"] == NASTY


def test_names_stay_inside_their_labels(nasty):
    mermaid = nasty("graph", "--format", "mermaid").stdout.splitlines()
    assert re.fullmatch(r'  n1\["(\w| |#\d+;)+<br>executed \w+"\]:::executed', mermaid[2])
    assert mermaid[3] == "  n0 --> n1"
    dot = nasty("graph", "--format", "dot").stdout.splitlines()
    assert re.fullmatch(r'  n1 \[label="([^"\\]|\\["\\n])+", fillcolor="#\w+"\];', dot[3])
    assert dot[4] == "  n0 -> n1;"


def test_korean_is_two_cells_wide():
    assert (width("도쿄 a"), clipped("도쿄도쿄", 6)) == (6, "도쿄…")


def test_help_imports_nothing_heavy(cli):
    done = cli.process("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}, text=True)
    imported = {line.split("|")[-1].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "demo" in done.stdout
    assert "click" in imported
    assert not imported & {"openai", "pyrewire", "pydantic", "networkx"}


def test_only_json_reaches_stdout_and_a_warning_is_one_line(cli):
    cli.write(
        "loud.py",
        """
        import os, warnings
        from lineage import Pipeline
        print("importing")
        loud = Pipeline("loud")
        @loud.node
        def shout() -> int:
            print("printing")
            warnings.warn("mind\\nthe gap")
            return os.system("echo child")
        """,
    )
    done = cli.process("run", "loud.py", "--json", text=True)
    assert json.loads(done.stdout)["executed"] == ["shout"]
    assert done.stderr.splitlines() == ["importing", "printing", "warning: mind the gap", "child"]


@posix_only
@pytest.mark.parametrize(
    "env", [{"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, {"PYTHONIOENCODING": "latin-1"}]
)
def test_a_locale_without_utf8(trip, env):
    env = {"LC_ALL": "C", **env}
    assert trip.process("run", "trip.py", "facts.city=도쿄", env=env).returncode == 0
    assert json.loads(trip.process("show", "facts", "--json", env=env).stdout)["value"]["city"] == "도쿄"


def start(*arguments, **streams):
    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.Popen([sys.executable, "-m", "lineage", *arguments], preexec_fn=heed_ctrl_c, **streams)


@posix_only
def test_ctrl_c_and_a_closed_pipe_give_no_traceback(cli):
    cli.write("slow.py", SLOW)
    with start("run", "slow.py", "seconds=200") as process:
        assert process.stderr.readline() == b"napping\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].strip().startswith(b"Interrupted")
    assert process.returncode == 130
    cli("run", "slow.py", "seconds=0")
    with start("show", "nap") as process:
        assert process.stdout.readline() == b"line\n"
        process.stdout.close()
        assert process.stderr.read() == b""


@posix_only
def test_progress_is_drawn_on_a_terminal_only(cli, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    cli.write("slow.py", SLOW)
    assert cli.process("run", "slow.py", "seconds=0.5").stderr == b"napping\n"
    screen, terminal = os.openpty()
    with start("run", "slow.py", "seconds=1", "--json", stderr=terminal) as process:
        assert json.loads(process.communicate()[0])["executed"] == ["nap"]
    assert b"running nap" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
