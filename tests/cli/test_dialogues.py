import json
from pathlib import Path

import pytest

from tests.model.server import ChatServer

TURNS = ["친구랑 도쿄 가려고. 맛집이 제일 중요해.", "3박 4일이고 인당 100만원 정도."]


@pytest.mark.slow
def test_the_travel_story_across_processes(cli):
    first = cli.json("say", "travel", TURNS[0], "-w", "kim")
    assert first["facts"] == {
        "hasDestination": "Tokyo",
        "hasCompanionType": "Friend",
        "hasPriority": "Gastronomy",
    }
    assert (first["missing"], first["plan"]) == (["hasDuration", "hasBudget"], None)
    second = json.loads(cli.process("say", "-w", "kim", "--json", "travel", TURNS[1]).stdout)
    assert second["complete"]
    assert "parse[0]" in second["reused"]
    edit = ["edit", "travel", "hasBudget=200만원", "-w", "kim"]
    preview = cli.json(*edit, "--dry-run")
    assert "budget_plan" in preview["will_run"] + preview["may_run"]
    edited = cli.json(*edit)
    assert {"budget_plan", "execute_plan"} <= set(edited["executed"])
    assert {"parse[0]", "parse[1]", "itinerary", "checklist"} <= set(edited["reused"])
    why = cli("why", "travel", "budget_plan", "-w", "kim").stdout
    assert "hasBudget" in why
    assert cli("why", "budget_plan").stdout == why
    assert cli.json("undo", "travel", "-w", "kim")["plan"] == second["plan"]
    assert "facts.hasBudget changed" in cli("edit", "travel", "hasBudget=300만원", "-w", "kim").stdout
    assert (
        cli.json("edit", "travel", "hasBudget=", "--unset", "hasDuration", "-w", "kim")["missing"]
        == first["missing"]
    )


def test_the_demo_leaves_no_files(cli):
    steps = cli.json("demo")
    assert steps[2]["plan"] != steps[1]["plan"] == steps[3]["plan"]
    assert [step["missing"] for step in steps[4:]] == [["hasPassport"], []]
    shown = cli("demo").stdout
    assert "itinerary, checklist: the same bytes as in step 2" in shown
    assert list(Path().iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_piped_chat(cli, encoding):
    lines = "\r\n \r\n".join([*TURNS, "/edit hasDuration=5 days", "/undo", "/quit", "unheard"])
    replies = cli.json("chat", "travel", input=lines.encode(encoding))
    assert [reply["complete"] for reply in replies] == [False, True, True, True]
    assert replies[2]["facts"] != replies[1]["facts"] == replies[3]["facts"]
    assert [turn["text"] for turn in cli.json("show", "turns")["value"]] == TURNS


def test_chat_goes_on_after_a_wrong_edit_and_refuses_other_encodings(cli):
    result = cli("chat", "travel", input=f"/edit hasBudgt=1\n{TURNS[0]}\n", status=2)
    assert "'hasBudget'" in result.stderr
    assert "도쿄" in result.stdout.split(TURNS[0])[1]
    assert "Line 1" in cli("chat", "travel", input=TURNS[1].encode("cp949"), status=2).stderr


def test_a_form_file_is_a_target(cli):
    cli.write("clinic.yaml", "name: clinic\nslots:\n  day: {type: date}\n  code: {type: text}\n")
    reply = cli.json("say", "clinic.yaml", "tomorrow", "--at", "2026-07-19T09:00+09:00")
    assert reply["facts"] == {"day": "2026-07-20"}
    assert cli.json("edit", "clinic.yaml", "code=010")["facts"]["code"] == "010"
    cli("undo")
    assert cli.json("undo")["run"] is None


@pytest.mark.slow
def test_model_limits_and_trace(cli):
    cli.write(
        "poem.py",
        """
        from lineage import Model, Pipeline
        poem = Pipeline("poem")
        poem.resource("model", Model)
        poem.input("topics", list[str], default=["rain", "snow"])
        @poem.node(each="topics")
        def verse(topics: str, model: Model) -> str:
            return model.text(f"Write about {topics}")
        """,
    )
    assert "--model" in cli("run", "poem.py", status=2).stderr
    with ChatServer(["It falls.", "It falls."]) as server:
        model = ["--model", "small", "--base-url", server.url]
        assert cli.json("run", "poem.py", *model, "--max-calls", "1", status=1)["usage"]["calls"] == 1
        assert "1 model call, " in cli("resume", "poem.py", *model).stdout
        assert len(server.requests) == 2
    trace = cli("show", "verse[1]", "--trace").stdout
    assert trace.index("Write about snow") < trace.index("It falls.")


def test_a_turn_is_rewritten_and_old_readings_are_renewed_on_request(cli):
    form = "name: pet\nslots:\n  kind: {type: choice, choices: {cat: [], dog: [%s]}}\n  age: {type: int}\n"
    cli.write("pet.yaml", form % "")
    cli("say", "pet.yaml", "I have a cat")
    cli("say", "pet.yaml", "3")
    assert cli.json("rewrite", "pet.yaml", "0", "I have a puppy", "--dry-run")["will_run"] == ["parse[0]"]
    rewritten = cli.json("rewrite", "pet.yaml", "0", "I have a puppy")
    assert rewritten["facts"] == {"age": 3} and "parse[1]" in rewritten["reused"]
    cli.write("pet.yaml", form % "puppy")
    assert cli.json("run", "pet.yaml")["conflicts"] == ["parse[0]", "parse[1]"]
    assert cli.json("reparse", "pet.yaml")["facts"] == {"kind": "dog", "age": 3}
    assert "from 0 to 1" in cli("rewrite", "pet.yaml", "7", "a dog", status=2).stderr


def test_a_read_back_is_confirmed_by_its_token(cli):
    cli.write("table.yaml", "name: table\nconfirm: true\nslots:\n  guests: {type: int}\n")
    old = cli.json("say", "table.yaml", "4")["token"]
    token = cli.json("say", "table.yaml", "make it 5")["token"]
    assert "has changed" in cli("confirm", "table.yaml", old, status=2).stderr
    assert cli.json("confirm", "table.yaml", token)["complete"]
    assert "may_apply(R) :-" in cli("why", "consent").stdout
