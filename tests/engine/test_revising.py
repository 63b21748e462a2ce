import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from pydantic import BaseModel

from lineage import DefinitionError, Model, Pipeline, Previous, RunFailed
from lineage.nodes import Form
from lineage.pipelines import Dialogue
from lineage.testing import ScriptedModel
from lineage.upkeep.transfer import export_workspace, import_workspace
from lineage.workspace import timeline_of


def chain(plan: str, previous: Previous[str] | None) -> str:
    return plan if previous is None else f"{previous.value}>{plan}"


def brief(ran, **options):
    pipeline = Pipeline("brief")
    pipeline.input("facts", dict[str, str])
    pipeline.input("wanted", bool, default=True)

    @pipeline.node(inputs={"plan": "facts.plan"}, when="wanted", **options)
    def memo(plan: str, previous: Previous[str] | None) -> str:
        ran.append(previous)
        return chain(plan, previous)

    return pipeline


def plan(text):
    return {"facts": {"plan": text}}


def test_a_node_gets_its_last_result_and_what_changed(location):
    ran = []
    work = brief(ran).open(store=location)
    for text in ("a", "b", "c"):
        run = work.run(plan(text))
    assert run["memo"] == "a>b>c"
    assert ran[0] is None
    assert [(each.value, each.inputs, each.revisions) for each in ran[1:]] == [
        ("a", {"plan": "a"}, 0),
        ("a>b", {"plan": "b"}, 1),
    ]
    assert "plan" in ran[2].changes
    assert "revised its revision 1" in run.why("memo")
    assert work.verify() == []


def test_it_causes_no_replay_and_going_back_executes_nothing(location):
    ran = []
    work = brief(ran).open(store=location)
    results = [work.run(plan(text))["memo"] for text in "aabab"]
    assert (results, len(ran)) == (["a", "a", "a>b", "a", "a>b"], 2)


def test_a_revision_is_private_and_no_shared_result_takes_its_place(location):
    ran = []
    pipeline = brief(ran)
    kim, lee = (pipeline.open(name, location) for name in ("kim", "lee"))
    kim.run(plan("a")), kim.run(plan("b"))
    assert lee.run(plan("b"))["memo"] == "b"
    assert lee.run(plan("a"))["memo"] == "b>a"
    park = pipeline.open("park", location)
    assert [park.run(plan(text))["memo"] for text in "aca"] == ["a", "a>c", "a"]
    count, fork = len(ran), kim.fork("twin")
    assert ([fork.run(plan(text))["memo"] for text in "ab"], len(ran)) == (["a", "a>b"], count)


def test_a_reroll_or_a_new_version_writes_afresh(tmp_path):
    work = brief([]).open(store=tmp_path)
    work.run(plan("a")), work.run(plan("b"))
    assert work.reroll("memo")["memo"] == "b"
    assert work.run(plan("c"))["memo"] == "b>c"
    assert brief([], version=2).open(store=tmp_path).run()["memo"] == "c"


def test_a_file_that_only_the_first_draft_read_still_counts(tmp_path):
    style, pipeline = tmp_path / "style.txt", Pipeline("brief")
    style.write_text("plain ")
    pipeline.input("plan", str)

    @pipeline.node
    def memo(plan: str, previous: Previous[str] | None) -> str:
        return style.read_text() + plan if previous is None else chain(plan, previous)

    work = pipeline.open(store=":memory:")
    work.run({"plan": "a"})
    assert work.run({"plan": "b"})["memo"] == "plain a>b"
    style.write_text("formal ")
    assert work.run()["memo"] == "formal b"


def test_the_base_outlasts_a_pin_a_skip_gc_and_an_export(tmp_path):
    ran = []
    work = brief(ran).open(store=tmp_path / "store")
    work.run(plan("a")), work.pin("memo", "mine"), work.run(plan("b"))
    assert work.unpin("memo")["memo"] == "a>b"
    work.run({"wanted": False}), work.run(plan("c"))
    work.fork("spare").delete()
    export_workspace(timeline_of(work).store, work.name, tmp_path / "file")
    moved = brief(ran).open(store=tmp_path / "other")
    import_workspace(timeline_of(moved).store, tmp_path / "file")
    assert moved.run({"wanted": True})["memo"] == "a>b>c"
    assert (ran[-1].inputs, moved.verify()) == ({"plan": "b"}, [])


def test_a_resumed_run_and_a_recheck_revise_the_same_base():
    pipeline, asked = Pipeline("brief"), []
    pipeline.input("plan", str)
    pipeline.resource("model", Model)

    @pipeline.node
    def memo(plan: str, model: Model, previous: Previous[str] | None) -> str:
        return model.text(chain(plan, previous))

    def reply(prompt):
        asked.append(str(prompt))
        if len(asked) == 2:
            raise ConnectionError
        return f"text {len(asked)}"

    work = pipeline.open(store=":memory:", resources={"model": ScriptedModel(reply)})
    work.run({"plan": "a"})
    with pytest.raises(RunFailed):
        work.run({"plan": "b"})
    work.resume()
    assert asked[1] == asked[2] and "text 1>b" in asked[2]
    assert (work.recheck().executed, len(asked)) == (("memo",), 3)


def fan_out(kind):
    pipeline = Pipeline("many")
    pipeline.input("plan", kind)
    pipeline.node(chain, each="plan")
    return pipeline


def test_an_item_of_a_dict_gets_the_last_result_for_its_key():
    work = fan_out(dict[str, str]).open(store=":memory:")
    work.run({"plan": {"x": "a", "y": "b"}})
    run = work.run({"plan": {"z": "e", "y": "c", "x": "a"}})
    assert (run["chain"], run.executed) == ({"z": "e", "y": "b>c", "x": "a"}, ("chain[z]", "chain[y]"))
    listed = fan_out(list[str]).open(store=":memory:")
    assert [listed.run({"plan": [text]})["chain"] for text in "ab"] == [["a"], ["b"]]


@pytest.mark.slow
def test_it_reaches_another_process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        work = fan_out(dict[str, str]).open(store=":memory:", executor=pool)
        assert [work.run({"plan": {"x": text}})["chain"]["x"] for text in "ab"] == ["a", "a>b"]


def test_a_branch_of_a_dialogue_revises():
    dialogue = Dialogue(Form.from_dict({"name": "table", "slots": {"guests": "int"}}))

    @dialogue.branch(inputs={"guests": "facts.guests"})
    def note(guests: int, previous: Previous[str] | None) -> str:
        return chain(str(guests), previous)

    chat = dialogue.open(store=":memory:")
    chat.say("4 guests")
    assert chat.edit({"guests": 6}).plan["note"] == "4>6"


@pytest.mark.parametrize("hint", [Previous[str], Previous[int] | None])
def test_a_wrong_annotation_says_what_to_write(hint):
    def memo(previous: hint) -> str:
        return ""

    pipeline = Pipeline("brief")
    pipeline.node(memo)
    with pytest.raises(DefinitionError, match=r"'previous'.*Previous\[str\] \| None"):
        pipeline.open(store=":memory:")


class Offer(BaseModel):
    price: int
    text: str


def offers(ran):
    pipeline = Pipeline("offers")
    pipeline.input("price", dict[str, int])

    @pipeline.node(each="price")
    def offer(price: int) -> Offer:
        ran.append(price)
        return Offer(price=price, text=f"Dear customer. It costs {price} dollars. Thank you.")

    return pipeline


def test_a_merged_pin_keeps_the_hand_edit_and_the_later_change(location):
    ran = []
    work = offers(ran).open(store=location)
    work.run({"price": {"x": 5}})
    run = work.pin("offer[x]", Offer(price=5, text="Dear Kim. It costs 5 dollars. Thank you."), merge=True)
    assert (run.pinned, ran) == (("offer[x]",), [5])
    run = work.run({"price": {"y": 1, "x": 7}})
    assert run["offer"]["x"] == Offer(price=7, text="Dear Kim. It costs 7 dollars. Thank you.")
    assert (run.conflicts, sorted(ran), work.verify()) == ((), [1, 5, 7], [])
    assert work.run().executed == ()
    assert work.unpin("offer[x]")["offer"]["x"].text.startswith("Dear customer")


def test_a_conflict_shows_three_versions_and_is_settled_by_pinning_again():
    work = offers([]).open(store=":memory:")
    work.run({"price": {"x": 5}})
    work.pin("offer[x]", Offer(price=5, text="Dear customer. It costs 5 euros. Thank you."), merge=True)
    run = work.run({"price": {"x": 7}})
    assert (run["offer[x]"].price, run.conflicts) == (7, ("offer[x]",))
    assert "5 euros" in run["offer[x]"].text
    assert all(words in run.why("offer[x]") for words in ("5 dollars", "5 euros", "7 dollars"))
    assert work.pin("offer[x]", run["offer[x]"], merge=True).conflicts == ()
    assert work.verify() == []
