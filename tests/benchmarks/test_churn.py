import json
import re
from itertools import count

import pytest
from click.testing import CliRunner

from benchmarks.churn import command, loops, summary
from benchmarks.churn.metrics import measure
from benchmarks.churn.tasks import MEMO, NEW_CONSTRAINT, READS, SOURCES, UNRELATED_SOURCE
from benchmarks.churn.trial import CONDITIONS, LOOPS, outcomes
from lineage.testing import ScriptedModel
from tests.model.server import Answer, ChatServer, failure

PLAN, NOTE = "implementation_plan", "provider_recruiting_note"
OLD = {name: f"the old {name} text" for name in (*SOURCES, *READS)}
IDEAL = {
    UNRELATED_SOURCE: {NOTE: UNRELATED_SOURCE.text},
    NEW_CONSTRAINT: dict.fromkeys((PLAN, MEMO), NEW_CONSTRAINT.text),
}


def scored(task, changes, old=OLD):
    return measure(task, old, {**task.applied(old), **IDEAL[task], **changes})


@pytest.mark.parametrize(
    ("task", "metric", "best", "fault", "worse"),
    [
        (UNRELATED_SOURCE, "exact preservation", 1, {MEMO: OLD[MEMO] + " "}, 0),
        (UNRELATED_SOURCE, "churn", 0, {MEMO: OLD[MEMO].replace("old", "new")}, 0.25),
        (UNRELATED_SOURCE, "contamination", 0, {MEMO: "Offer a Sign-on bonus."}, 1),
        (UNRELATED_SOURCE, "unaffected preserved", 1, {PLAN: "other"}, 8 / 9),
        (UNRELATED_SOURCE, "downstream propagation", 1, {NOTE: OLD[NOTE]}, 0),
        (UNRELATED_SOURCE, "consistency", 1, {NOTE: "other"}, 0),
        (NEW_CONSTRAINT, "constraint reflected", 1, {MEMO: "other"}, 0),
        (NEW_CONSTRAINT, "constraint reflected", 1, {MEMO: "Stay **budget**\u2011neutral."}, 1 / 3),
        (NEW_CONSTRAINT, "upstream preserved", 1, {"claim_matrix": "other"}, 5 / 6),
        (NEW_CONSTRAINT, "unaffected preserved", 1, {NOTE: "other"}, 0),
        (NEW_CONSTRAINT, "downstream propagation", 1, {PLAN: OLD[PLAN] + "\n"}, 0.5),
        (NEW_CONSTRAINT, "consistency", 1, {PLAN: "Chronic care first."}, 0.5),
    ],
)
def test_each_metric_can_fail(task, metric, best, fault, worse):
    assert scored(task, {})[metric] == best
    assert scored(task, fault)[metric] == pytest.approx(worse)


@pytest.mark.parametrize("holder", [MEMO, "claim_matrix"])
def test_words_of_the_old_artifacts_are_no_evidence(holder):
    old = OLD | {holder: "a loan for chronic care"}
    new = {MEMO: "again a loan for chronic care"}
    assert scored(UNRELATED_SOURCE, new, old)["contamination"] == 0
    assert scored(NEW_CONSTRAINT, new, old)["constraint reflected"] == 0


def test_an_edit_that_says_nothing_new_cannot_be_traced():
    found = scored(NEW_CONSTRAINT, {}, OLD | {MEMO: NEW_CONSTRAINT.text})
    assert found["constraint reflected"] is found["consistency"] is None


def by_cell(model):
    return {(each.task, each.condition): each.metrics for each in outcomes(model)}


def competent(prompt):
    """Does what it is asked, with no more than its prompt holds."""
    edit = next((task.text for task in IDEAL if task.text in prompt), "")
    if "Which artifacts" in prompt:
        return NOTE if edit == UNRELATED_SOURCE.text else "The final memo, and `implementation_plan`."
    if f"Bring {MEMO}" in prompt and edit == UNRELATED_SOURCE.text:
        return f"{loops.KEEP}."
    return f"Text. {edit}"


def test_the_loops_can_win():
    found = by_cell(ScriptedModel(competent))
    for condition in CONDITIONS:
        assert found["unrelated_source", condition]["exact preservation"] == 1
        assert found["new_constraint", condition]["constraint reflected"] == 1
    assert [found["new_constraint", each]["consistency"] for each in CONDITIONS] == [0.5, 0.5, 1, 1, 1]
    assert [found["unrelated_source", each]["consistency"] for each in CONDITIONS] == [0, 0, 1, 1, 1]
    assert [found["new_constraint", each]["model calls"] for each in CONDITIONS] == [1, 1, 3, 9, 2]
    assert [found["unrelated_source", each]["model calls"] for each in CONDITIONS] == [1, 1, 2, 10, 1]


def test_replay_loses_with_a_model_that_ignores_the_edit():
    found = by_cell(ScriptedModel(lambda prompt: "The same words."))["new_constraint", "replay"]
    assert found["constraint reflected"] == found["downstream propagation"] == found["consistency"] == 0


@pytest.mark.parametrize("task", IDEAL, ids=lambda task: task.edited)
def test_what_the_loops_are_told(task):
    texts = task.applied(OLD)
    for condition, revise in LOOPS.items():
        model = ScriptedModel(lambda prompt: "anything")
        revise(model, task, texts)
        prompt = model.calls[0].prompt
        shown = READS if condition == "stronger loop" else (*SOURCES, MEMO)
        assert [name for name in (*shown, task.edited) if texts[name] not in prompt] == []
        assert (task.note in prompt) == (condition != "loop")
        assert "Change only what" in prompt


def test_the_stronger_loop_may_rewrite_all_but_the_hand_edit():
    model = ScriptedModel(lambda prompt: " ".join(READS))
    rewritten = loops.stronger_loop(model, NEW_CONSTRAINT, NEW_CONSTRAINT.applied(OLD))
    assert READS.keys() - rewritten.keys() == {"recommendation_criteria"}


def test_spread():
    found = summary.spread([1, None, 2, 6])
    assert (found["mean"], found["min"], found["max"], found["stdev"]) == (3, 1, 6, pytest.approx(7**0.5))
    assert summary.spread([None]) is None


@pytest.fixture
def churn(tmp_path, monkeypatch):
    """Runs the command, without the chart: matplotlib is slow to start."""
    monkeypatch.setattr(summary.report, "chart", lambda *_: None)

    def run(*arguments, status=0):
        result = CliRunner().invoke(command, ["--out", str(tmp_path), *arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output, None if status else json.loads((tmp_path / "churn.json").read_text("utf-8"))

    return run


def means(saved, task, condition, *metrics):
    return [saved["results"]["tasks"][task][condition][metric]["mean"] for metric in metrics]


@pytest.mark.slow
def test_without_a_model_only_the_graph_is_measured(churn):
    output, saved = churn()
    assert re.search(r"\| steps executed +(\| not measured +){3}\| 10 +\| 1 +\|", output)
    assert re.search(r"\| steps executed +(\| not measured +){3}\| 9 +\| 2 +\|", output)
    assert saved["results"]["tasks"]["unrelated_source"]["replay"]["churn"]["values"] == [0, 0, 0]
    for condition in ("full rerun", "replay"):
        assert means(saved, "new_constraint", condition, "constraint reflected", "consistency") == [1, 1]


@pytest.mark.slow
def test_the_chart(tmp_path):
    CliRunner().invoke(command, ["--out", str(tmp_path), "--repeats", "1"], catch_exceptions=False)
    assert (tmp_path / "churn.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_any_server_named_by_the_environment(churn, monkeypatch):
    numbers = count()
    with ChatServer(lambda request: Answer(f"word{next(numbers)}", "length", usage=(7, 2))) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-this-test")
        output, saved = churn("--model", "any", "--max-tokens", "2", "--repeats", "1")
    assert {(each.headers["authorization"], each.body["max_tokens"]) for each in server.requests} == {
        ("Bearer a-key-for-this-test", 2)
    }
    assert "a-key-for-this-test" not in output + json.dumps(saved)
    costs = "model calls", "input tokens", "output tokens", "replies cut short"
    assert means(saved, "unrelated_source", "replay", "churn", *costs) == [0, 1, 7, 2, 1]
    assert means(saved, "unrelated_source", "full rerun", "churn", *costs) == [1, 10, 70, 20, 10]
    assert means(saved, "new_constraint", "replay", "upstream preserved", *costs) == [1, 2, 14, 4, 2]
    assert means(saved, "new_constraint", "full rerun", "upstream preserved") == [0]
    cells = [cell for task in saved["results"]["tasks"].values() for cell in task.values()]
    first_draft = len(READS)
    assert first_draft + sum(cell["model calls"]["mean"] for cell in cells) == len(server.requests)


@pytest.mark.slow
def test_a_late_fault_keeps_the_finished_repeats(churn, tmp_path):
    numbers = count()
    with ChatServer(lambda request: "text" if next(numbers) < 45 else failure(400, "no credit")) as server:
        output, _ = churn("--model", "any", "--base-url", server.url, status=1)
    assert "no credit" in output
    assert json.loads((tmp_path / "churn.json").read_text("utf-8"))["results"]["repeats"] == 1


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--max-tokens", "5"], 2, "need --model"),
        (["--repeats", "0"], 2, "--repeats"),
        (["--model", " "], 2, "name"),
        (["--model", "any"], 1, "OPENAI_API_KEY"),
    ],
)
def test_mistakes_are_messages(churn, arguments, status, message):
    assert message in churn(*arguments, status=status)[0]
