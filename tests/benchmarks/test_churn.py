import json
import re
from itertools import count

import pytest
from click.testing import CliRunner

from benchmarks.churn import command, drift, loops, summary
from benchmarks.churn.counting import CountedModel
from benchmarks.churn.metrics import measure
from benchmarks.churn.tasks import MEMO, NEW_CONSTRAINT, READS, SOURCES, UNRELATED_SOURCE, figure, figures
from benchmarks.churn.trial import CONDITIONS, LOOPS, REVISING, Trial
from lineage.testing import ScriptedModel
from tests.model.server import Answer, ChatServer, failure

PLAN, NOTE = "implementation_plan", "provider_recruiting_note"
OLD = {name: f"the old {name} text" for name in (*SOURCES, *READS)}
IDEAL = {
    UNRELATED_SOURCE: {NOTE: UNRELATED_SOURCE.new},
    NEW_CONSTRAINT: dict.fromkeys((PLAN, MEMO), NEW_CONSTRAINT.new),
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
    found = scored(NEW_CONSTRAINT, {}, OLD | {MEMO: NEW_CONSTRAINT.new})
    assert found["constraint reflected"] is found["consistency"] is None


def test_a_changed_figure_is_due_where_the_old_one_stood():
    task = figure("cost_source", "$71", "$83")
    old = OLD | {"cost_source": "$71", PLAN: "It is $71.", MEMO: "$71, or $710"}
    found = measure(task, old, task.applied(old) | {MEMO: "$83, or $710"})
    wanted = {"claims to drop": 2, "stale claims": 1, "figure reflected": 1, "consistency": 0.5}
    assert {metric: found[metric] for metric in wanted} == wanted
    assert figures(OLD | {MEMO: "It takes 47 minutes."})[0].old == "47 minutes"


def test_a_withdrawn_point_is_stale_unless_the_first_draft_made_it():
    old = NEW_CONSTRAINT.applied(OLD) | IDEAL[NEW_CONSTRAINT]
    task = NEW_CONSTRAINT.withdrawn()
    new = task.applied(old) | {PLAN: "other"}
    assert new[task.edited] == OLD[task.edited]
    assert measure(task, old, new, OLD)["stale claims"] == 3
    assert measure(task, old, new, OLD | {MEMO: "chronic pain"})["stale claims"] == 2


def by_cell(script, conditions):
    outcomes = Trial(CountedModel(ScriptedModel(script))).outcomes(conditions)
    return {(each.task, each.condition): each.metrics for each in outcomes}


def competent(prompt):
    """Does what it is asked, with no more than its prompt holds."""
    edit = next((task.new for task in IDEAL if task.new in prompt), "")
    if "Which artifacts" in prompt:
        return NOTE if edit == UNRELATED_SOURCE.new else "The final memo, and `implementation_plan`."
    if f"Bring {MEMO}" in prompt and edit == UNRELATED_SOURCE.new:
        return prompt.partition("as it stands\n")[2].partition("\n\n")[0]
    return f"Text. {edit}"


@pytest.mark.slow
def test_the_loops_can_win():
    others = [each for each in CONDITIONS if each != REVISING]
    found = by_cell(competent, others)
    for condition in others:
        assert found["unrelated_source", condition]["exact preservation"] == 1
        assert found["new_constraint", condition]["constraint reflected"] == 1
    assert [found["new_constraint", each]["consistency"] for each in others] == [0.5, 0.5, 1, 1, 1]
    assert [found["unrelated_source", each]["consistency"] for each in others] == [0, 0, 1, 1, 1]
    assert [found["new_constraint", each]["model calls"] for each in others] == [1, 1, 3, 9, 2]
    assert [found["unrelated_source", each]["model calls"] for each in others] == [1, 1, 2, 10, 1]


def test_replay_loses_with_a_model_that_ignores_the_edit():
    found = by_cell(lambda prompt: "The same words.", ["replay"])["new_constraint", "replay"]
    assert found["constraint reflected"] == found["downstream propagation"] == found["consistency"] == 0


@pytest.mark.parametrize("task", IDEAL, ids=lambda task: task.edited)
def test_what_the_loops_are_told(task):
    texts = task.applied(OLD)
    for condition, revise in LOOPS.items():
        model = ScriptedModel(lambda prompt: "anything")
        revise(model, task, OLD)
        prompt = model.calls[0].prompt
        shown = READS if condition == "stronger loop" else (*SOURCES, MEMO)
        assert [name for name in (*shown, task.edited) if texts[name] not in prompt] == []
        assert (task.note(OLD) in prompt) == (condition != "loop")
        assert "Change only what" in prompt


def test_the_stronger_loop_may_rewrite_all_but_the_hand_edit():
    model = ScriptedModel(lambda prompt: " ".join(READS))
    rewritten = loops.stronger_loop(model, NEW_CONSTRAINT, OLD)
    assert READS.keys() - rewritten.keys() == {"recommendation_criteria"}


def copying(prompt):
    """Writes by copying its material, and revises by following code's hints."""
    if prompt.startswith("Text:\n[1]"):
        added = re.findall(r"^Add after sentence (\d+): (.+)", prompt, re.MULTILINE)
        return {"edits": [{"action": "add", "sentence": int(at), "text": text} for at, text in added]}
    if swap := re.search(r"Sentence: (.+)\n\n.*with (\S+) in place of (\S+)\. ", prompt):
        return swap[1].replace(swap[3], swap[2])
    if "\nSentence: " in prompt:
        return "KEEP"
    return "\n".join(dict.fromkeys(line for line in prompt.splitlines()[:-1] if line[:1].isalnum()))


@pytest.mark.slow
def test_ten_edits_in_a_row():
    revised, fresh = drift.outcomes(Trial(CountedModel(ScriptedModel(copying))))
    for each in revised, fresh:
        assert (each.metrics["changes reflected"], each.metrics["stale claims"]) == (1, 0)
    assert revised.metrics["edits that the hand edit survived"] == 10
    assert "Okafor" in revised.new[MEMO]
    assert fresh.metrics["model calls"] == len(READS) - 1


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
    output, saved = churn("--repeats", "2", "--only", "replay", "--only", "full rerun")
    assert re.search(r"\| steps executed +(\| not measured +){3}\| 10 +\| 1 +\|", output)
    assert re.search(r"\| steps executed +(\| not measured +){3}\| 9 +\| 2 +\|", output)
    assert saved["results"]["tasks"]["unrelated_source"]["replay"]["churn"]["values"] == [0, 0]
    for condition in ("full rerun", "replay"):
        assert means(saved, "new_constraint", condition, "constraint reflected", "consistency") == [1, 1]


@pytest.mark.slow
def test_the_chart(tmp_path):
    CliRunner().invoke(
        command, ["--out", str(tmp_path), "--repeats", "1", "--only", "replay"], catch_exceptions=False
    )
    assert (tmp_path / "churn.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_any_server_named_by_the_environment(churn, monkeypatch, tmp_path):
    numbers = count()
    with ChatServer(lambda request: Answer(f"word{next(numbers)}", "length", usage=(7, 2))) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-this-test")
        only = "--only", "replay", "--only", "full rerun", "--replies", str(tmp_path / "replies.jsonl")
        output, saved = churn("--model", "any", "--max-tokens", "2", "--repeats", "1", *only)
        assert churn("--model", "any", "--max-tokens", "2", "--repeats", "1", *only)[1] == saved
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
    drafts = len(READS) + 2  # the plan and the memo are also written with the constraint
    assert drafts + sum(cell["model calls"]["mean"] for cell in cells if cell["model calls"]) == len(
        server.requests
    )


@pytest.mark.slow
def test_a_late_fault_keeps_what_was_measured(churn, tmp_path):
    numbers = count()
    with ChatServer(lambda request: "text" if next(numbers) < 11 else failure(400, "no credit")) as server:
        output, _ = churn("--model", "any", "--base-url", server.url, "--only", "replay", status=1)
    assert "no credit" in output
    saved = json.loads((tmp_path / "churn.json").read_text("utf-8"))
    assert list(saved["results"]["tasks"]) == ["unrelated_source"]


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
