import threading

import pytest

import lineage
from lineage import InputError, LimitReached, Model, Pipeline
from lineage.testing import ScriptedModel

# An event is left out of hashes, so it stands for whatever a hash cannot see.
SHOUTS = threading.Event()


class Table:
    def __init__(self):
        self.rows = {}

    def apply(self, key, old, new, idempotency_key):
        self.rows[key] = new


@pytest.fixture
def desk(tmp_path):
    SHOUTS.clear()
    ran, asked, table = [], [], Table()
    pipeline = Pipeline("desk")
    pipeline.input("topic", str)
    pipeline.resource("model", Model)
    pipeline.resource("table", Table)

    @lineage.step
    def look_up(topic: str) -> str:
        ran.append("look_up")
        return topic

    @pipeline.node
    def draft(topic: str, model: Model) -> str:
        ran.append("draft")
        text = model.text(topic)
        return text.upper() if SHOUTS.is_set() else text

    @pipeline.node
    def title(draft: str, model: Model) -> str:
        ran.append("title")
        return model.text(f"title of {draft}")

    @pipeline.node
    def found(topic: str) -> str:
        return look_up(topic)

    @pipeline.node(effect="table")
    def publish(title: str) -> dict[str, str]:
        return {"title": title}

    def open_(name="a"):
        model = ScriptedModel(lambda prompt: asked.append(prompt) or f"reply {len(asked)}")
        return pipeline.open(name, tmp_path / "store", {"model": model, "table": table})

    work = open_()
    work.run({"topic": "tea"})
    ran.clear()
    return work, ran, asked, table, open_


def test_a_recheck_that_finds_nothing_costs_no_call_and_changes_no_artifact(desk):
    work, ran, asked, _, _ = desk
    before = work.head
    run = work.recheck()
    assert (ran, len(asked), run.usage.calls) == (["draft", "title"], 2, 0)
    assert not any(change.changed for change in run.diff(before).values())
    assert "found the same result" in run.why("draft")
    assert "left out of the recheck, as it ran a step" in work.head.why("found")
    assert work.verify() == []
    assert "recheck" not in work.run({"topic": "rice"}).why("found")


def test_what_differs_is_published_and_its_effects_wait(desk):
    work, ran, asked, table, open_ = desk
    SHOUTS.set()
    run = work.recheck()
    assert (run["draft"], ran, len(asked)) == ("REPLY 1", ["draft", "title"], 3)
    assert "a recheck, which found that its result was out of date" in work.head.why("draft")
    assert ([effect.status for effect in run.effects], table.rows) == (["waiting"], {"title": "reply 2"})
    work.approve("publish", run.digest("publish"))
    assert table.rows == {"title": "reply 3"}
    assert open_("b").run({"topic": "tea"})["draft"] == "REPLY 1"


def test_a_named_node_is_rechecked_alone_even_if_it_ran_a_step(desk):
    work, ran, *_ = desk
    assert work.recheck(["found"]).executed == ("found",)
    assert ran == ["look_up"]


def test_a_result_from_another_workspace_is_left_out_as_its_replies_are_not_here(desk):
    _, ran, asked, _, open_ = desk
    other = open_("b")
    other.run({"topic": "tea"})
    ran.clear()
    assert "its replies are not saved" in other.recheck().why("draft")
    assert (ran, len(asked)) == ([], 2)


def test_pins_and_rerolls_stand(desk):
    work, ran, *_ = desk
    sample = work.reroll("draft")["draft"]
    work.pin("title", "mine")
    SHOUTS.set()
    ran.clear()
    run = work.recheck()
    assert (run["draft"], run["title"], ran) == (sample, "mine", [])


def test_a_recheck_heeds_a_limit_and_is_resumed(desk):
    work, _, asked, *_ = desk
    SHOUTS.set()
    with pytest.raises(LimitReached):
        work.recheck(max_calls=0)
    assert (len(asked), work.head["draft"]) == (2, "reply 1")
    assert (work.resume()["draft"], len(asked)) == ("REPLY 1", 3)


@pytest.mark.parametrize(
    ("nodes", "message"), [(["drift"], "draft"), ([], "names"), (3, "names"), ("topic", "input")]
)
def test_a_wrong_name_is_refused(desk, nodes, message):
    with pytest.raises(InputError, match=message):
        desk[0].recheck(nodes)
