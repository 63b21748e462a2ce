import random

import pytest
from pydantic import BaseModel, model_validator

from lineage import InputError, Pipeline, RunFailed
from lineage.nodes import Form
from lineage.pipelines import Dialogue
from lineage.upkeep.transfer import export_workspace, import_workspace
from lineage.workspace import timeline_of


def text(price, greeting="Dear customer"):
    return f"{greeting}. It costs {price} dollars. Thank you."


def letters(ran):
    pipeline = Pipeline("letters")
    pipeline.input("price", dict[str, int])
    pipeline.input("wanted", bool, default=True)

    @pipeline.node(each="price", when="wanted")
    def letter(price: int) -> str:
        ran.append(price)
        if price < 0:
            raise ValueError("no such price")
        return text(price)

    @pipeline.node(inputs={"price": "price.x"}, when="wanted")
    def cover(price: int) -> str:
        return text(price)

    @pipeline.node
    def bundle(letter: dict[str, str], cover: str) -> list[str]:
        return [letter["x"], cover]

    return pipeline


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_hand_edit_outlasts_whatever_is_done_to_the_workspace(seed, tmp_path):
    rng, ran = random.Random(seed), []
    work = letters(ran).open(store=tmp_path / "store")
    work.run({"price": {"x": 1}})
    for name in ("letter[x]", "cover"):
        work.pin(name, text(1, "Dear Kim"), merge=True)
    steps = ["undo", "fork", "export", "skip", "drop", "fail", "reroll", "preview"]
    for number, step in enumerate(rng.sample(steps, len(steps))):
        if step == "undo":
            work.run({"price.x": 100}), work.undo()
        elif step == "fork":
            old, work = work, work.fork("twin")
            old.delete()
        elif step == "export":
            export_workspace(timeline_of(work).store, work.name, tmp_path / "file")
            work = letters(ran).open(work.name, tmp_path / "other")
            import_workspace(timeline_of(work).store, tmp_path / "file")
        elif step == "skip":
            assert set(work.run({"wanted": False}).conflicts) == {"letter[x]", "cover"}
        elif step == "drop":
            assert "letter[x]" in work.run({"price": {"y": 1}}).conflicts
        elif step == "fail":
            with pytest.raises(RunFailed):
                work.run({"price.x": -1})
        elif step == "reroll":
            assert work.reroll("cover")["cover"].startswith("Dear Kim")
        else:
            assert {"letter[x]", "cover"} <= set(work.preview({"price.x": 200}).will_run)
        assert work.verify() == [], step
        ran.clear()
        run = work.run({"price": {"x": number + 2}, "wanted": True})
        assert (run["bundle"], run.conflicts, ran) == (
            [text(number + 2, "Dear Kim")] * 2,
            (),
            [number + 2],
        ), step
        assert (work.verify(), work.run().executed) == ([], ())


def test_a_conflict_goes_when_its_cause_does():
    work = letters([]).open(store=":memory:")
    work.run({"price": {"x": 1}})
    work.pin("cover", text("one"), merge=True)
    assert [work.run({"price.x": price}).conflicts for price in (2, 1, 3)] == [("cover",), (), ("cover",)]
    assert work.undo().conflicts == ()
    assert work.redo().conflicts == ("cover",)
    assert (work.unpin("cover")["cover"], work.head.conflicts, work.verify()) == (text(3), (), [])


def test_a_fixed_pin_becomes_a_change_to_the_result_that_it_replaced():
    work = letters([]).open(store=":memory:")
    work.run({"price": {"x": 1}})
    work.pin("cover", text(1, "Dear Kim"))
    fixed = work.run({"price.x": 2})["cover"]
    run = work.pin("cover", fixed, merge=True)
    assert (run["cover"], run.conflicts, work.verify()) == (text(2, "Dear Kim"), (), [])


def test_a_fixed_pin_takes_the_place_of_a_merged_one():
    work = letters([]).open(store=":memory:")
    work.run({"price": {"x": 1}})
    work.pin("letter[x]", text(1, "Dear Kim"), merge=True)
    work.run({"price.x": 2})
    assert work.pin("letter[x]", "Fixed.")["letter[x]"] == "Fixed."
    assert (work.unpin("letter[x]")["letter[x]"], work.head.conflicts) == (text(2), ())


def test_a_branch_of_a_dialogue_keeps_a_hand_edit():
    dialogue = Dialogue(Form.from_dict({"name": "table", "slots": {"guests": "int"}}))

    @dialogue.branch(inputs={"guests": "facts.guests"})
    def note(guests: int) -> str:
        return text(guests)

    chat = dialogue.open(store=":memory:")
    chat.say("4 guests")
    chat.workspace.pin("note", text(4, "Dear Kim"), merge=True)
    assert chat.edit({"guests": 6}).plan["note"] == text(6, "Dear Kim")


def test_an_effect_gets_the_merged_value_and_waits_for_a_conflict_to_be_settled():
    sent = []

    class Outbox:
        def apply(self, key, old, new, idempotency_key):
            sent.append(new)

    pipeline = letters([])
    pipeline.resource("outbox", Outbox)

    @pipeline.node(effect="outbox", approval=True)
    def mail(cover: str) -> dict[str, str]:
        return {"kim": cover}

    work = pipeline.open(store=":memory:", resources={"outbox": Outbox()})
    work.run({"price": {"x": 1}})
    work.pin("cover", text("one"), merge=True)
    run = work.run({"price.x": 2})
    with pytest.raises(InputError, match="in conflict"):
        work.approve("mail", run.digest("mail"))
    work.pin("cover", text(2, "Dear Kim"), merge=True)
    work.approve("mail", work.run({"price.x": 3}).digest("mail"))
    assert sent == [text(3, "Dear Kim")]


class Span(BaseModel):
    start: int
    end: int

    @model_validator(mode="after")
    def in_order(self):
        if self.start > self.end:
            raise ValueError("it ends before it starts")
        return self


def test_changes_that_do_not_fit_together_leave_the_hand_edit_in_conflict():
    pipeline = Pipeline("spans")
    pipeline.input("end", int)

    @pipeline.node
    def span(end: int) -> Span:
        return Span(start=0, end=end)

    work = pipeline.open(store=":memory:")
    work.run({"end": 9})
    work.pin("span", Span(start=5, end=9), merge=True)
    run = work.run({"end": 3})
    assert (run["span"], run.conflicts) == (Span(start=5, end=9), ("span",))
    assert "ends before it starts" in run.why("span")
