"""An edit is applied however it reaches an effect; a change that the code alone made waits."""

import itertools

import pytest
from pydantic import create_model

from lineage import DELETE, Pipeline
from lineage.nodes import Form
from lineage.pipelines import Dialogue

TABLE = "name: table\nslots:\n  guests: {type: int}\n"


class World:
    def __init__(self):
        self.records = {}

    def apply(self, key, old, new, idempotency_key):
        self.records = {k: v for k, v in {**self.records, key: new}.items() if v is not None}


@pytest.fixture
def world():
    return World()


def new_pipeline():
    pipeline = Pipeline("causes")
    pipeline.resource("world", World)
    return pipeline


def twice(text: str) -> dict[str, str]:
    return {"a": text, "b": text}


def test_edits_through_fan_outs_and_their_pins(world, tmp_path):
    pipeline = new_pipeline()
    pipeline.input("words", list[str], default=["x", "y"])

    @pipeline.node(each="word", inputs={"word": "words"})
    def upper(word: str) -> str:
        return word.upper()

    @pipeline.node(each="word", inputs={"word": "upper"})
    def doubled(word: str) -> str:
        return word * 2

    @pipeline.node(effect="world")
    def records(doubled: list[str]) -> dict[str, str]:
        return {str(place): word for place, word in enumerate(doubled)}

    work = pipeline.open(store=tmp_path, resources={"world": world})
    work.run()
    for words in (["y", "x"], ["a", "b", "c"], ["c"], [], ["p", "q"], DELETE):
        run = work.run({"words": words})
        assert world.records == run["records"], words
    work.pin("upper[0]", "P")
    assert world.records == {"0": "PP", "1": "YY"}
    work.unpin("upper[0]")
    assert world.records == {"0": "XX", "1": "YY"}


@pytest.mark.parametrize("volatile", [True, False])
def test_fresh_samples_pins_files_and_conditions(volatile, world, tmp_path):
    pipeline, numbers = new_pipeline(), itertools.count()
    (tmp_path / "note").write_text("one")
    pipeline.file("note", tmp_path / "note")
    pipeline.input("wanted", bool, default=True)
    pipeline.resource("clock", object)

    @pipeline.node(volatile=volatile)
    def text(note: str, clock: object, world: World) -> str:
        return f"{note} {next(clock)} {len(world.records)}"

    pipeline.node(twice, effect="world", when="wanted")
    work = pipeline.open(store=tmp_path / "store", resources={"world": world, "clock": numbers})
    work.run()
    for number, move in enumerate(
        (
            work.run if volatile else lambda: work.reroll("text"),
            lambda: (tmp_path / "note").write_text("two") and work.run(),
            lambda: work.reroll("text"),
            lambda: work.pin("text", "mine"),
            lambda: work.unpin("text"),
            lambda: work.pin("twice", {"c": "C", "d": "D"}),
            lambda: work.unpin("twice"),
            lambda: work.run({"wanted": False}),
            lambda: work.run({"wanted": DELETE}),
        )
    ):
        before, run = world.records, move()
        assert before != world.records == (run["twice"] if run["wanted"] else {}), number


def test_an_effect_on_a_dialogues_branch(world, tmp_path):
    (tmp_path / "table.yaml").write_text(TABLE)
    dialogue = Dialogue(Form.load(tmp_path / "table.yaml"))
    dialogue.pipeline.resource("world", World)

    @dialogue.branch(effect="world", inputs={"guests": "facts.guests"})
    def seats(guests: int) -> dict[str, int]:
        return {str(seat): guests for seat in range(guests)}

    chat = dialogue.open("kim", store=tmp_path, resources={"world": world})
    for move, guests in (
        (lambda: chat.say("hello"), 0),
        (lambda: chat.say("2 guests"), 2),
        (lambda: chat.say("no, 3 guests"), 3),
        (lambda: chat.rewrite(2, "no, 4 guests"), 4),
        (lambda: chat.edit({"guests": None}), 0),
        (chat.undo, 4),
    ):
        move()
        assert list(world.records.values()) == [guests] * guests


def test_an_effect_node_that_a_deploy_adds_waits(world, tmp_path):
    pipeline = new_pipeline()
    pipeline.input("text", str)
    pipeline.open(store=tmp_path, resources={"world": world}).run({"text": "old"})
    pipeline.node(twice, effect="world")
    work = pipeline.open(store=tmp_path, resources={"world": world})
    assert ({effect.status for effect in work.run().effects}, world.records) == ({"waiting"}, {})
    pipeline.open("new", store=tmp_path, resources={"world": world}).run({"text": "new"})
    assert world.records == twice("new")


@pytest.mark.parametrize(("edits", "expected"), [(None, "Kim"), ({"person.name": "Lee"}, "Lee Dr")])
def test_a_default_that_a_deploy_adds_to_an_inputs_class_is_code(edits, expected, world, tmp_path):
    def deployed(**fields):
        pipeline = new_pipeline()
        kind = create_model("Person", name=(str, ...), **fields)
        pipeline.input("person", kind)

        @pipeline.node(effect="world")
        def card(person: kind) -> dict[str, str]:
            return {"card": " ".join(dict(person).values())}

        return pipeline.open(store=tmp_path, resources={"world": world})

    deployed().run({"person": {"name": "Kim"}})
    deployed(title=(str, "Dr")).run(edits)
    assert world.records == {"card": expected}
