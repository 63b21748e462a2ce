"""The example agent, on its script and on a server."""

import json
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from lineage import LimitReached
from lineage.execution.steps import Step
from tests.model.server import HANG, Raw

EXAMPLE = Path(__file__).parents[2] / "examples" / "research_agent.py"
HARVEST = "The honey is harvested in late July, and sold at the gate."


def test_a_limit_repeats_nothing_and_an_edited_note_costs_one_call(tmp_path, monkeypatch):
    notes = shutil.copytree(EXAMPLE.with_name("notes"), tmp_path / "notes")
    monkeypatch.setenv("NOTES", str(notes))
    example, ran, outcome = runpy.run_path(str(EXAMPLE)), [], Step._outcome
    monkeypatch.setattr(Step, "_outcome", lambda step, value: ran.append(step.name) or outcome(step, value))
    model = example["ScriptedModel"](example["stand_in"])
    with example["pipeline"].open(store=":memory:", resources={"model": model}) as work:
        with pytest.raises(LimitReached):
            work.run(max_calls=2)
        assert work.run(max_calls=1)["answer"].model_dump() == {"text": HARVEST, "sources": ["bees.md"]}
        assert (len(model.calls), Counter(ran)) == (3, {"search": 1, "read": 2})
        (notes / "bees.md").write_text((notes / "bees.md").read_text().replace("July", "August"))
        assert work.run()["answer"].text == HARVEST.replace("July", "August")
        assert len(model.calls) == 4
        assert work.run({"question": "Any\n\nzebras?"})["answer"].sources == []


def lineage(*arguments):
    return [sys.executable, "-m", "lineage", *map(str, arguments)]


@pytest.mark.slow
def test_it_runs_from_the_command_line_with_no_key(tmp_path):
    subprocess.run(lineage("run", EXAMPLE), cwd=tmp_path, check=True)
    assert "late July" in subprocess.check_output(lineage("show", "answer"), cwd=tmp_path, text=True)


def calling(name, arguments):
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": arguments}}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    return Raw({"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]})


@pytest.mark.slow
def test_killed_in_mid_loop_it_asks_a_server_only_for_the_reply_that_was_on_its_way(tmp_path, serve):
    script = [
        calling("search", '{"query": "honey'),
        calling("search", '{"query": "honey"}'),
        HANG,
        calling("read", '{"path": "bees.md"}'),
        "In July.",
        {"text": "In July.", "sources": ["bees.md"]},
    ]

    def respond(_request):
        if (response := script.pop(0)) is HANG:
            first.kill()
        return response

    server = serve(respond)
    command = lineage("run", EXAMPLE, "--model", "m", "--base-url", server.url)
    first = subprocess.Popen(command, cwd=tmp_path)
    assert first.wait(60) != 0
    subprocess.run(command, cwd=tmp_path, check=True)
    bodies = [request.body for request in server.requests]
    assert [len(body["messages"]) for body in bodies] == [2, 4, 6, 6, 8, 10]
    assert ["response_format" in body for body in bodies] == [False] * 5 + [True]
    assert [tool["function"]["name"] for tool in bodies[0]["tools"]] == ["search", "read"]
    broken, told = bodies[1]["messages"][2:]
    assert json.loads(broken["tool_calls"][0]["function"]["arguments"]) == {}
    assert "valid JSON" in told["content"]
