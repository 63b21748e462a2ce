import json

import pytest
from click.testing import CliRunner

from benchmarks import conversations
from tests.benchmarks.test_dialogues import results
from tests.model.server import ChatServer

FORM = "name: kennel\nslots:\n  dogs: int\n  size: {choices: [small, large]}\n"
HUGE = {"facts": [{"slot": "size", "words": "enormous", "value": "large", "action": "set"}]}


@pytest.mark.parametrize(
    ("facts", "expected", "outcome"),
    [
        ({"a": "Ann Lee."}, {"a": ["ann lee"]}, "right"),
        ({"a": {"amount": "5.50", "currency": "USD"}}, {"a": [{"amount": 5.5}]}, "right"),
        ({"a": {"amount": "5", "per": "day"}}, {"a": [{"amount": 5, "per": None}]}, "wrong"),
        ({"a": ["x", "y"]}, {"a": [["y", "x"]]}, "right"),
        ({"a": ["x", "y"]}, {"a": [["x"]]}, "wrong"),
        ({"a": True}, {"a": [1]}, "wrong"),
        ({}, {"a": [None, 1]}, "right"),
        ({}, {"a": [1]}, "missed"),
        ({"b": 1}, {"a": [1]}, "wrong"),
    ],
)
def test_a_wrong_fact_outweighs_a_missed_one(facts, expected, outcome):
    assert conversations.outcome(facts, expected) == outcome


@pytest.fixture
def data(tmp_path):
    cases = [
        ("en", "ordinary", "2 dogs", "dogs", {"facts": []}, {"dogs": [2]}),
        ("en", "hard", "it is enormous", "size", HUGE, {"size": ["large"]}),
        ("ko", "hard", "3", "dogs", {"facts": []}, {"dogs": [4]}),
    ]
    lines = [
        {"id": say, "form": "kennel.yaml", "language": language, "grade": grade, "at": "2026-01-05T10:00Z"}
        | {"turns": [{"say": say, "asked": [asked], "reading": reading}], "facts": facts}
        for language, grade, say, asked, reading, facts in cases
    ]
    (tmp_path / "forms").mkdir()
    (tmp_path / "forms" / "kennel.yaml").write_text(FORM)
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return tmp_path


@pytest.mark.slow
def test_cases_are_counted_by_reader_grade_and_language(data):
    counts = results(conversations, data, "--data", data)["counts"]
    assert counts["no model"]["all"] == {"right": 1, "missed": 1, "wrong": 1}
    assert counts["no model"]["hard"] == {"right": 0, "missed": 1, "wrong": 1}
    assert counts["ideal readings"]["en"] == {"right": 2, "missed": 0, "wrong": 0}


@pytest.mark.slow
def test_a_real_model_reads_the_same_sample_as_no_model(data):
    with ChatServer(lambda request: HUGE) as server:
        options = ["--model", "m", "--base-url", server.url, "--language", "en", "--sample", 1]
        played = results(conversations, data, "--data", data, *options)["cases"]
    assert [(row["id"], row["outcome"]) for rows in played.values() for row in rows] == [
        ("it is enormous", "missed"),
        ("it is enormous", "right"),
    ]


def test_a_broken_case_is_named_by_its_line(data):
    (data / "cases.jsonl").write_text('\n{"id": "a"}')
    assert "line 2, is not a case" in CliRunner().invoke(conversations.command, ["--data", str(data)]).output
