import json

import pytest
from click.testing import CliRunner

from benchmarks import invented, values, wos
from tests.model.server import ChatServer


def results(part, out, *arguments):
    outcome = CliRunner().invoke(part.command, [*map(str, arguments), "--out", str(out)])
    assert outcome.exit_code == 0, outcome.output
    return json.loads((out / f"{part.__name__.split('.')[1]}.json").read_text("utf-8"))["results"]


@pytest.mark.slow
def test_values_tells_right_from_wrong_from_asked(tmp_path):
    cases = [
        ("currency", "40 euros", {"amount": 40, "unit": "Euro", "iso": "EUR"}),
        ("date", "tomorrow", "2020-02-29"),
        ("number", "eleven", 12),
        ("number", "She had eleven", 11),
        ("number", "He had eleven", 12),
        ("time", "soonish", "10:00"),
    ]
    lines = [
        json.dumps(
            {"lang": "en", "kind": kind, "text": text, "expected": gold, "reference_time": "2020-02-28"}
        )
        for kind, text, gold in cases
    ]
    (tmp_path / "values").mkdir()
    (tmp_path / "values" / "cases.jsonl").write_text("\n".join(lines))
    counts = results(values, tmp_path, "--data", tmp_path)["counts"]
    assert counts["all"] == {"right": 2, "right after a yes": 1, "wrong": 1, "asked again": 2}


@pytest.mark.slow
def test_wos_compares_whole_states(tmp_path):
    ontology = {"꽃집-종류": ["none", "dontcare", "장미", "튤립"], "꽃집-배달 시간": ["none", "09:00"]}
    turns = [
        {"role": "user", "text": "장미 주세요", "state": ["꽃집-종류-장미"]},
        {"role": "sys", "text": "아홉 시에 갈까요?"},
        {"role": "user", "text": "네", "state": ["꽃집-종류-장미", "꽃집-배달 시간-09:00"]},
    ]
    (tmp_path / "wos").mkdir()
    (tmp_path / "wos" / "ontology.json").write_text(json.dumps(ontology))
    (tmp_path / "wos" / "dialogues.json").write_text(json.dumps([{"dialogue": turns}]))
    counts = results(wos, tmp_path, "--data", tmp_path)
    assert counts == {"model": None, "turns": 2, "joint": 1, "filled": 2, "gold": 3, "right": 2}


@pytest.mark.slow
def test_invented_counts_what_is_stopped_and_what_gets_through(tmp_path):
    claims = [
        {"slot": "hasDestination", "words": "Lisbon", "value": "Lisbon"},
        {"slot": "hasBudget", "words": "see", "value": "5 USD"},
        {"slot": "hasDuration", "words": "picked", "value": "2 days"},
    ]
    with ChatServer(lambda request: {"facts": claims}) as server:
        counts = results(invented, tmp_path, "--model", "m", "--base-url", server.url, "--cases", 1)["counts"]
    assert (counts["true, kept"], counts["invented, stopped"], counts["invented, got through"]) == (1, 2, 0)
    with ChatServer(lambda request: {"facts": [{**claims[1], "words": "$5"}]}) as server:
        model = invented.Overheard("m", server.url)
        judged = invented.judge(invented.COST, "my kettle was $5", {}, model)
    assert [row["outcome"] for row in judged["claims"]] == ["invented, got through"]
    assert (judged["no model"], judged["model"]) == ("right", "wrong")
