import csv
import signal
from pathlib import Path

import pytest

import lineage
from lineage import InputError, Model, Pipeline
from lineage.churn.cases import read_cases
from lineage.pipeline import definition_of
from lineage.store.connect import connect
from lineage.testing import ScriptedModel
from lineage.upkeep.gc import collect_garbage
from tests.support import Probe, probed

CASES = [{"case": "t", "topic": "tea"}, {"case": "r", "topic": "rice"}]
TONES = {"tone": ["dry", "very warm"]}


class Private:
    """It has no fingerprint, so results that use it are shared with no workspace."""

    def apply(self, *_):
        raise AssertionError("An effect was applied.")


def desk(*, volatile=False, version=None):
    pipeline, probe = probed("desk")
    pipeline.input("topic", str)
    pipeline.input("tone", str, default="plain")
    pipeline.input("address", str)
    pipeline.resource("model", Model)
    pipeline.resource("private", Private, default=Private())
    pipeline.resource("outbox", Private)

    @pipeline.node(volatile=volatile)
    def notes(topic: str, probe: Probe) -> str:
        probe(f"notes {topic}")
        return topic if topic != "secret" or lineage.ask(bool, "May I?") else ""

    @pipeline.node
    def style(tone: str, probe: Probe, private: Private) -> str:
        probe(f"style {tone}")
        return tone

    @pipeline.node(version=version)
    def text(notes: str, style: str, model: Model) -> str:
        return model.text(f"{style} {notes}")

    @pipeline.node
    def words(text: str) -> int:
        return len(text.split())

    @pipeline.node(effect="outbox")
    def send(text: str, address: str) -> dict[str, str]:
        return {address: text}

    def reply(prompt):
        probe("call")
        return str(prompt)

    model = ScriptedModel(reply)
    return pipeline, probe, {"model": model}


def test_each_case_runs_under_each_variant_and_what_they_share_runs_once(location):
    pipeline, probe, resources = desk()
    found = lineage.compare(pipeline, CASES, TONES, store=location, resources=resources)
    assert probe.take() == [*["call"] * 4, "notes rice", "notes tea", "style dry", "style very warm"]
    assert found["r", "tone=very warm"].values == {"text": "very warm rice", "words": 3}
    dry, warm = found.variants.values()
    assert (dry.means, warm.means, dry.churn, warm.churn) == ({"words": 2}, {"words": 3}, None, 0.6)
    assert (found.usage.calls, warm.full_usage.calls, warm.done) == (4, 2, 2)


def test_a_second_comparison_pays_only_for_what_changed_even_after_gc(tmp_path):
    def again(vary, **options):
        pipeline, probe, resources = desk(**options)
        found = lineage.compare(pipeline, CASES, vary, store=tmp_path, resources=resources)
        return probe.take(), found.usage.calls

    store = connect(tmp_path)
    again(TONES)
    rows = sorted(store.backend.keys(""))
    assert (again(TONES), sorted(store.backend.keys("")), store.refs()) == (([], 0), rows, [])
    collect_garbage(store)
    assert again(TONES) == ([], 0)
    assert again({"tone": ["dry", "cold"]}) == (["call", "call", "style cold"], 2)
    assert again(TONES, version=2) == (["call"] * 4, 4)
    store.backend.detach()


def test_only_what_the_chosen_nodes_need_runs_and_no_effect_is_applied():
    pipeline, probe, resources = desk()
    lineage.compare(pipeline, CASES, nodes=["notes"], store=":memory:")
    assert probe.take() == ["notes rice", "notes tea"]
    resources["outbox"] = Private()
    found = lineage.compare(
        pipeline, CASES, {"address": ["kim"]}, nodes="send", store=":memory:", resources=resources
    )
    assert found.trials[0].values == {"send": {"kim": "plain tea"}}


def test_the_variants_of_a_case_see_one_sample_of_a_volatile_node():
    pipeline, probe, resources = desk(volatile=True)
    lineage.compare(pipeline, CASES[:1], TONES, store=":memory:", resources=resources)
    assert probe.take().count("notes tea") == 1


def test_a_case_that_fails_or_waits_does_not_end_the_rest():
    pipeline, probe, resources = desk()
    probe.broken = {"notes tea"}
    found = lineage.compare(pipeline, [*CASES, {"topic": "secret"}], store=":memory:", resources=resources)
    assert [trial.status for trial in found.trials] == ["failed", "done", "waiting"]
    assert "tea is broken" in found.trials[0].problem and "May I?" in found.trials[2].problem
    assert found.variants["default"].scored == {"words": 1}


def test_a_limit_holds_for_the_whole_comparison(tmp_path):
    pipeline, probe, resources = desk()
    found = lineage.compare(pipeline, CASES, TONES, store=tmp_path, resources=resources, max_calls=3)
    assert sorted(trial.status for trial in found.trials) == ["done", "done", "done", "limit"]
    assert probe.take().count("call") == 3
    lineage.compare(pipeline, CASES, TONES, store=tmp_path, resources=resources)
    assert probe.take() == ["call"]


def test_included_nodes_and_a_file_can_be_compared(tmp_path):
    inner, outer = Pipeline("inner"), Pipeline("outer")
    inner.input("topic", str)
    inner.file("prompt", tmp_path / "absent.md")

    @inner.node
    def text(prompt: str, topic: str) -> str:
        return prompt + topic

    outer.input("topic", str)
    outer.input("other", str)
    outer.include(inner, "a", inputs={"topic": "topic"})
    outer.include(inner, "b", inputs={"topic": "other"})
    found = lineage.compare(outer, CASES[:1], {"a/prompt": ["1", "2"]}, nodes=["a/text"], store=":memory:")
    assert [trial.values["a/text"] for trial in found.trials] == ["1tea", "2tea"]


@pytest.mark.parametrize(
    ("cases", "vary", "message"),
    [
        ([*CASES, {"topic": 3}], {}, "case 3: Input topic"),
        ([*CASES, {"tone": "x"}], {}, "case 3: .*no value.*'topic'"),
        ([{"topic": "x", "tonne": "y"}], {}, "no input 'tonne'.*'tone'"),
        ([{"topic": "x", "tone": "y"}], TONES, "'tone' is varied"),
        ([], {}, "no cases"),
        (CASES * 2, {}, "named 't' too"),
        (CASES, {"tune": ["a"]}, "'tune'.*'tone'"),
        (CASES, {"tone": "dry"}, "a list of values"),
        (CASES, {"private": [Private(), Private()]}, "same in hashes"),
    ],
)
def test_a_mistake_is_found_before_anything_runs(cases, vary, message):
    pipeline, probe, resources = desk()
    with pytest.raises(InputError, match=message):
        lineage.compare(pipeline, cases, vary, store=":memory:", resources=resources)
    assert probe.take() == []


def cases_in(tmp_path, data):
    pipeline = Pipeline("shop")
    pipeline.input("item_name", str)
    pipeline.input("count", int, default=1)
    (path := tmp_path / "cases.txt").write_bytes(data)
    return [case.inputs for case in read_cases(path, definition_of(pipeline).graph())]


@pytest.mark.parametrize(
    "data",
    [
        b'item_name,count\n007,2\n"a,;\nb",\n',
        b'\xef\xbb\xbfsep=;\r\nOur cases;\r\n\r\nItem Name;COUNT;\r\n007;2;\r\n;;\r\n"a,;\r\nb";;\r\n',
        'item_name\tcount\n007\t2\n"a,;\nb"'.encode("utf-16"),
        b'{"item_name": "007", "count": 2}\r\n\r\n{"item_name": "a,;\\nb"}',
        b'[{"item_name": "007", "count": 2},\n {"item_name": "a,;\\nb"}]',
    ],
)
def test_cases_are_read_however_they_were_saved(tmp_path, data):
    assert cases_in(tmp_path, data) == [{"item_name": "007", "count": 2}, {"item_name": "a,;\nb"}]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"item_name\ntea, green\n", ":2: 2 cells under 1"),
        (b'item_name\nx\n"tea\nrice\n', ":3: unexpected end"),
        (b"item_name,Item name\n", "two columns"),
        (b"item_name;count\ntea;1.000\n", ":2: count is '1.000', where the dot"),
        (b"tea,2\n", "no row of headings"),
        (b'{"count": 1}\n{"count": }', ":2: this is not JSON"),
        (b'{"count": 1}\n\n{"count": 1, "count": 2}', ":3: 'count' is given twice"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        cases_in(tmp_path, data)


ECHO = """
import os, signal
from lineage import Model, Pipeline

echo = Pipeline("echo")
echo.input("topic", str)
echo.input("prompt", str, default="")
echo.resource("model", Model | None)

@echo.node(observe=False)
def text(prompt: str, topic: str, model: Model | None) -> str:
    if topic == os.environ.get("FATAL"):
        os.kill(os.getpid(), signal.SIGKILL)
    with open("ran.log", "a") as log:
        print(topic, file=log)
    return prompt + topic + (model.name if model else "")

@echo.node
def score(text: str) -> int:
    return -len(text)
"""


def test_the_command_shows_exports_and_forgets_and_moves_no_head(cli):
    cli.write("echo.py", ECHO)
    cli.write("cases.csv", "topic\n차\n")
    cli.write("a.md", "=")
    cli("run", "echo.py", "topic=x")
    before = cli.json("list")
    words = "compare", "echo.py", "--cases", "cases.csv", "--vary", "prompt=@a.md", "--vary", "prompt=b"
    shown = cli(*words, "--csv", "out.csv")
    assert "2 of 2 trials" in shown.stderr and "=차" in shown.stdout and "-2.000" in shown.stdout
    rows = list(csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["variant"], row["text"], row["score"]) for row in rows] == [
        ("prompt=@a.md", "'=차", "-2"),
        ("prompt=b", "b차", "-2"),
    ]
    models = "--vary", "model=m", "--vary", "model=n", "--base-url", "http://127.0.0.1:9/v1"
    report = cli.json(*words, *models)
    assert [trial["values"]["text"] for trial in report["trials"]] == ["=차m", "=차n", "b차m", "b차n"]
    assert (cli.json("list"), len(cli.ran())) == (before, 7)
    cli.write("own.py", "from lineage import Model\nsmall = Model('s', base_url='http://127.0.0.1:9/v1')")
    assert cli.json(*words, "--vary", "model=own.py:small")["trials"][1]["values"]["text"] == "b차s"
    cli.ran()
    assert "write over" in cli(*words, "--csv", "cases.csv", status=2).stderr
    cli("compare", "echo.py", "--forget")
    cli(*words)
    assert (cli.ran(), cli.json("verify")["ok"]) == (["차", "차"], True)


@pytest.mark.slow
def test_a_killed_comparison_resumes(cli):
    cli.write("echo.py", ECHO)
    cli.write("cases.csv", "topic\ntea\nrice\n")
    words = "compare", "echo.py", "--cases", "cases.csv", "--concurrency", "1"
    assert cli.process(*words, env={"FATAL": "rice"}).returncode == -signal.SIGKILL
    cli("gc")
    cli(*words)
    assert cli.ran() == ["rice", "tea"]


def test_an_included_pipelines_prefix_stands_for_its_nodes():
    inner, outer = Pipeline("inner"), Pipeline("outer")
    inner.input("word", str)

    @inner.node
    def loud(word: str) -> str:
        return word.upper()

    outer.include(inner, "part")
    found = lineage.compare(outer, [{}], {"part/word": ["a", "b"]}, nodes=["part"], store=":memory:")
    assert found["1", "part/word=b"].values == {"part/loud": "B"}
