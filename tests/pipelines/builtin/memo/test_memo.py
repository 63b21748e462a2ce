import json
from itertools import count

import pytest
from click.testing import CliRunner

from lineage.cli import main
from lineage.pipeline import definition_of
from lineage.pipelines import memo, revising_memo
from lineage.testing import ScriptedModel

CONTEXTS = {"utilization_context", "reimbursement_context", "operations_context", "access_cost_context"}
READS = {
    "utilization_context": {"utilization_source"},
    "reimbursement_context": {"reimbursement_source"},
    "operations_context": {"staffing_source", "technology_source", "scheduling_source"},
    "access_cost_context": {"access_source", "cost_source"},
    "claim_matrix": CONTEXTS,
    "tension_analysis": {"access_cost_context"},
    "recommendation_criteria": {"claim_matrix", "tension_analysis"},
    "implementation_plan": {"recommendation_criteria", "operations_context"},
    "final_memo": {"claim_matrix", "tension_analysis", "recommendation_criteria", "implementation_plan"},
    "provider_recruiting_note": {"recruiting_source"},
}
SOURCES = sorted(set().union(*READS.values()) - READS.keys())
MEMO_SOURCES = [source for source in SOURCES if source != "recruiting_source"]


@pytest.fixture
def work():
    with memo.open("test", store=":memory:") as work:
        yield work


@pytest.fixture
def model():
    numbers = count()
    return ScriptedModel(lambda prompt: f"<reply {next(numbers)}>")


@pytest.mark.parametrize("pipeline", [memo, revising_memo])
def test_the_graph_is_the_papers(pipeline):
    graph = definition_of(pipeline).graph()
    assert {name: set(node.parents) for name, node in graph.nodes.items()} == READS
    assert sorted(graph.inputs) == SOURCES


def test_without_a_model_each_artifact_says_so_once(work):
    run = work.run()
    assert {name: run[name].count("No model was used") for name in READS} == dict.fromkeys(READS, 1)
    assert run.usage.calls == 0


@pytest.mark.parametrize("source", MEMO_SOURCES)
def test_a_source_of_ones_own_replaces_the_default_in_the_memo(work, source):
    first = work.run()
    default = first[source].splitlines()[0]
    assert default in first["final_memo"]
    run = work.run({source: "The ferry sails twice a day."})
    assert "The ferry sails twice a day." in run["final_memo"]
    assert default not in run["final_memo"]


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("# Ferries\n\nThe ferry is\nlate. It leaks!", ["The ferry is late.", "It leaks!"]),
        ("* one boat\r\n* two piers\r\n3) no crew", ["one boat", "two piers", "no crew"]),
        ("The U.S. Navy pays $3.50, e.g. on Mondays.", ["The U.S. Navy pays $3.50, e.g. on Mondays."]),
        ("배가 늦습니다. 비용은 3만 원입니다.", ["배가 늦습니다.", "비용은 3만 원입니다."]),
        ("(All figures are drafts.)", ["(All figures are drafts.)"]),
        ("# Ferries are late", ["Ferries are late"]),
        (" \n", []),
    ],
)
def test_any_text_is_split_into_claims(work, text, claims):
    run = work.run(dict.fromkeys(SOURCES, "") | {"utilization_source": text})
    lines = run["claim_matrix"].splitlines()
    assert [line.partition("] ")[2] for line in lines if line.startswith("- ")] == claims


def test_a_long_source_keeps_its_figures_and_says_what_is_left_out(work):
    filler = " ".join(f"The pier is {'very ' * n}long." for n in range(30))
    context = work.run({"utilization_source": f"{filler} It cost $900."})["utilization_context"]
    assert "It cost $900." in context
    assert context.count("\n- ") == 12
    assert "19 more" in context


def test_criteria_come_from_demands_and_contrasts(work):
    own = {
        "staffing_source": "Crews must rest. The pier is red.",
        "cost_source": "Fares fell, but fuel rose.",
    }
    criteria = work.run(dict.fromkeys(SOURCES, "") | own)["recommendation_criteria"]
    assert "Crews must rest." in criteria
    assert "Fares fell, but fuel rose." in criteria
    assert "red" not in criteria


@pytest.mark.parametrize("text", ["some text", "Serve islands first. Spend {nothing}.", "(섬 먼저)"])
def test_a_pinned_text_flows_into_the_plan_and_the_memo(work, text):
    work.run()
    run = work.pin("recommendation_criteria", text)
    assert text in run["implementation_plan"]
    assert text in run["final_memo"]


def test_with_a_model_each_node_makes_one_call_with_all_it_reads(model):
    with memo.open("test", store=":memory:", resources={"model": model}) as work:
        run = work.run()
    assert len(model.calls) == len(READS)
    everything = [*SOURCES, *READS]
    shown = [{name for name in everything if run[name] in call.prompt} for call in model.calls]
    assert sorted(map(sorted, shown)) == sorted(map(sorted, READS.values()))


def test_edits_cost_the_calls_they_reach(model):
    with memo.open("test", store=":memory:", resources={"model": model}) as work:
        first = work.run()
        second = work.run({"recruiting_source": "Nobody applied."})
        assert len(model.calls) == 10 + 1
        assert second["final_memo"] == first["final_memo"]
        third = work.pin("recommendation_criteria", "Islands first.")
    assert ["Islands first." in call.prompt for call in model.calls[11:]] == [True, True]
    changed = {name for name in READS if third[name] != second[name]}
    assert changed == {"recommendation_criteria", "implementation_plan", "final_memo"}


def test_the_twin_first_asks_what_the_memo_asks():
    models = [ScriptedModel(lambda prompt: f"{len(prompt)} letters") for _ in range(2)]
    for pipeline, model in zip((memo, revising_memo), models, strict=True):
        with pipeline.open(store=":memory:", resources={"model": model}) as work:
            work.run()
    assert sorted(call.prompt for call in models[0].calls) == sorted(call.prompt for call in models[1].calls)


def test_the_twin_revises_and_stops_where_nothing_changes():
    text = "Remote care is growing. A remote visit costs $71. Patients like it."
    edit = {"action": "replace", "sentence": 2, "text": "A remote visit costs $83."}
    replies = iter([{"edits": [edit]}, "no", "no", "Afresh."])

    def script(prompt):
        return next(replies) if is_drafted else text if "## Cost" in prompt else "Other words. " * 20

    is_drafted = False
    with revising_memo.open(store=":memory:", resources={"model": ScriptedModel(script)}) as work:
        first = work.run()
        is_drafted = True
        run = work.run({"cost_source": first["cost_source"].replace("$71", "$83")})
        assert run["access_cost_context"] == text.replace("$71", "$83")
        assert set(run.executed) == {"access_cost_context", "claim_matrix", "tension_analysis"}
        assert work.run({"recruiting_source": "Nobody applied."})["provider_recruiting_note"] == "Afresh."


def test_the_command_line(tmp_path):
    def lineage(*arguments):
        result = CliRunner().invoke(main, [*arguments, "--store", str(tmp_path / "store")])
        assert result.exit_code == 0, result.output
        return result.stdout

    file = tmp_path / "mine.txt"
    file.write_text("Islands first.\n")
    assert "No model was used" in lineage("run", "memo")
    edited = json.loads(lineage("run", "memo", f"recruiting_source=@{file}", "--json"))
    assert edited["executed"] == ["provider_recruiting_note"]
    pinned = json.loads(lineage("pin", "memo", "recommendation_criteria", f"@{file}", "--json"))
    assert pinned["executed"] == ["implementation_plan", "final_memo"]
    assert "Islands first." in lineage("show", "memo", "final_memo")
    assert "No model was used" in lineage("run", "revising_memo")
