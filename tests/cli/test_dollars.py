import pytest

from benchmarks._agent import Server
from lineage.cli.reports import dollars_text
from lineage.views.traces import trace_data
from lineage.web.privacy import with_private_errors

AGENT = """
import os
from lineage import Model, Pipeline

agent = Pipeline("agent")
agent.input("question", str)
agent.resource("model", Model)

def read_page(number: int) -> str:
    "One page."
    if number == 4 and os.path.exists("broken"):
        raise RuntimeError("torn out")
    return f"page-{number}-text\\x1b[2J"

@agent.node
def answer(question: str, model: Model) -> str:
    return model.text(question, tools=[read_page], max_steps=20)
"""


@pytest.fixture
def served(cli, tmp_path):
    """The nth call has 20n tokens in and 10 out, and the twentieth answers."""
    cli.write("agent.py", AGENT)
    with Server(tmp_path) as server:
        server.flags = ["--model", "stand-in", "--base-url", server.world.url]
        server.priced = [*server.flags, "--price", "0,100"]
        server.calls = lambda: sum(line.what == "asked" for line in server.world.take_log())
        yield server


@pytest.mark.parametrize(
    ("cost", "text"),
    [("0", "$0.00"), ("0.00000042", "$0.00000042"), ("0.01236", "$0.0124"), ("1234.5", "$1,234.50")],
)
def test_only_nothing_reads_as_no_dollars(cost, text):
    assert dollars_text(cost) == text


@pytest.mark.slow
def test_dollars_are_limited_reported_logged_and_foreseen(cli, served):
    stopped = cli("run", "agent.py", "question=why", *served.priced, "--max-cost", "0.003", status=1)
    assert served.calls() == 3
    assert "3 model calls, 120 tokens in, 30 out, $0.003" in stopped.stdout
    assert "saved" not in stopped.stdout
    assert "So far: 3 model calls, 120 tokens in, 30 out, $0.003." in cli("log").stderr
    assert cli.json("show")["usage"]["cost"] == "0.003"
    assert "$0.017 · saved 3 calls, $0.003" in cli("resume", "agent.py", *served.priced).stdout
    assert served.calls() == 17
    assert [(run["usage"]["calls"], run["usage"]["cost"]) for run in cli.json("log")] == [(20, "0.02")]
    assert cli.json("run", "agent.py", *served.priced)["saved"]["cost"] == "0.02"
    assert "about $0.02" in cli("run", "agent.py", "question=how", *served.priced, "--dry-run").stdout
    assert served.calls() == 0

    trace = cli("show", "answer", "--trace").stdout
    assert (trace.count("page-7-text"), trace.count("read_page({"), trace.count("    why\n")) == (1, 19, 1)
    assert (trace.count("saved, not paid again"), trace.count("saved, not run again")) == (3, 3)
    assert "tool 19 of answer read_page" in trace
    assert "\x1b" not in trace


@pytest.mark.slow
def test_calls_before_a_failure_are_spent(cli, served, tmp_path):
    (tmp_path / "broken").touch()
    assert cli.json("run", "agent.py", "question=why", *served.priced, status=1)["usage"]["cost"] == "0.004"
    assert "error\n    RuntimeError: torn out" in cli("show", "answer", "--trace").stdout
    (tmp_path / "broken").unlink()
    cli("resume", "agent.py", *served.priced)
    assert cli.json("log")[0]["usage"]["calls"] == served.calls() >= 20


@pytest.mark.slow
def test_an_unknown_price_is_never_shown_as_a_cost(cli, served):
    refused = cli("run", "agent.py", "question=why", *served.flags, "--max-cost", "1", status=1)
    assert ("--price IN,OUT" in refused.stderr, served.calls()) == (True, 0)
    assert "$" not in cli("resume", "agent.py", *served.flags).stdout + cli("show", "--trace").stdout
    assert cli.json("log")[0]["usage"]["cost"] is None
    assert cli.json("run", "agent.py", "question=how", *served.flags, "--dry-run")["cost"] is None


@pytest.mark.parametrize(
    "flag", ["--max-cost=-1", "--max-cost=nan", "--max-cost=", "--price=1", "--price=1,x", "--price=1,2"]
)
def test_a_bad_amount_is_refused_by_its_flag(trip, flag):
    assert flag.partition("=")[0] in trip("run", "trip.py", "facts.budget=1", flag, status=2).stderr
    assert trip.ran() == []


def test_what_steps_and_tools_failed_with_keeps_its_folders_from_callers():
    entry = {"kind": "tool", "name": "read", "arguments": {}, "error": None}
    entries = [
        entry | {"result": "ValueError: no /srv/notes/a.md"},
        entry | {"result": "", "error": "OSError: /srv/notes/b.md"},
        {"kind": "call", "prompt": [{"role": "tool", "content": "Error: no /srv/notes/a.md"}], "reply": ""},
    ]
    shown = str(with_private_errors({"trace": trace_data(entries)}))
    assert ("/srv" in shown, "a.md" in shown, "b.md" in shown) == (False, True, True)
