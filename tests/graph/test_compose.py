import pytest
from pydantic import BaseModel

from lineage import DefinitionError, Model, Pipeline, RunFailed
from lineage.pipeline import definition_of
from lineage.testing import ScriptedModel


class Brief(BaseModel):
    topic: str
    other: str = "rice"


def research(ran):
    inner = Pipeline("research")
    inner.input("topic", str)
    inner.input("depth", int, default=1)
    inner.resource("model", Model)

    @inner.node
    def notes(topic: str, depth: int, brief: str = "") -> str:
        ran.append(topic)
        return topic * depth + brief

    @inner.node
    def summary(notes: str, model: Model) -> str:
        return f"{notes} {model.text(notes)}"

    return inner


def report(inner):
    outer = Pipeline("report")
    outer.input("brief", Brief)
    outer.include(inner, "a", inputs={"topic": "brief.topic"})
    outer.include(inner, "b", inputs={"topic": "brief.other"})

    @outer.node(inputs={"one": "a/summary", "two": "b/summary"})
    def text(one: str, two: str) -> str:
        return f"{one}, {two}"

    return outer


def opened(pipeline):
    return pipeline.open(store=":memory:", resources={"model": ScriptedModel(lambda prompt: "ok")})


def test_included_nodes_replay_pin_and_explain_one_by_one():
    ran = []
    inner = research(ran)
    work = opened(report(inner))
    assert work.run({"brief": {"topic": "tea"}})["text"] == "tea ok, rice ok"
    run = work.run({"b/depth": 2})
    assert (run.executed, sorted(ran)) == (("b/notes", "b/summary", "text"), ["rice", "rice", "tea"])
    assert "b/depth changed" in run.why("b/notes")
    assert work.pin("a/notes", "mine")["text"] == "mine ok, ricerice ok"
    assert (work.verify(), list(definition_of(inner).graph().nodes)) == ([], ["notes", "summary"])


def test_includes_nest():
    top = Pipeline("top")
    top.input("briefs", dict[str, Brief])
    top.include(report(research([])), "r", inputs={"brief": "briefs.first"})
    run = opened(top).run({"briefs": {"first": {"topic": "tea"}}, "r/a/depth": 2})
    assert run["r/text"] == "teatea ok, rice ok"


@pytest.mark.parametrize(
    ("prepare", "inputs", "sides"),
    [
        (lambda outer: outer.input("a/notes", str), {}, ["'research'", "'a/notes'", "'report'"]),
        (lambda outer: outer.input("a", str), {}, ["'research'", "'a'"]),
        (lambda outer: outer.resource("model", int), {}, ["int in 'report'", "Model in 'research'"]),
        (lambda outer: outer.input("n", int), {"topic": "n"}, ["a/", "str", "'n' is int"]),
        (lambda outer: None, {"topic": "nowhere"}, ["a/topic", "'nowhere'"]),
        (lambda outer: None, {"topc": "x"}, ["'topc'", "'topic'"]),
        (lambda outer: None, {"topic": "a/topic"}, ["itself"]),
    ],
)
def test_a_clash_names_both_sides(prepare, inputs, sides):
    outer = Pipeline("report")
    prepare(outer)
    with pytest.raises(DefinitionError) as caught:
        outer.include(research([]), "a", inputs=inputs)
        opened(outer)
    assert all(side in str(caught.value) for side in sides)


def test_a_function_names_its_node_unless_it_has_several():
    inner = research([])
    notes = definition_of(inner).graph().nodes["notes"].spec.fn
    assert opened(inner).run({"topic": "tea"})[notes] == "tea"
    with pytest.raises(KeyError, match="a/notes, b/notes"):
        opened(report(inner)).run({"brief": {"topic": "tea"}})[notes]


def zipped(kind, ran):
    pipeline = Pipeline("zipped")
    pipeline.input("text", kind)
    pipeline.input("title", kind)

    @pipeline.node(each="text", on_error="skip")
    def short(text: str) -> str:
        return text[0]

    @pipeline.node(each="short")
    def loud(short: str) -> str:
        return short.upper()

    @pipeline.node(each=("title", "loud"))
    def line(title: str, loud: str) -> str:
        ran.append(title)
        return title + loud

    return pipeline.open(store=":memory:")


def test_several_collections_go_side_by_side_and_a_skipped_item_stays_skipped():
    ran = []
    work = zipped(list[str], ran)
    run = work.run({"text": ["ab", "", "cd"], "title": ["1", "2", "3"]})
    assert (run["line"], run["line[2]"], run.skipped) == (["1A", "3C"], "3C", ("line[1]",))
    assert work.verify() == []
    assert (work.run({"text.1": "xy"})["line"], sorted(ran)) == (["1A", "2X", "3C"], ["1", "2", "3"])
    run = zipped(dict[str, str], []).run({"text": {"a": "x", "b": ""}, "title": {"b": "2", "a": "1"}})
    assert (run["line"], run.skipped) == ({"a": "1X"}, ("line[b]",))


@pytest.mark.parametrize(
    ("kind", "text", "title", "message"),
    [
        (list[str], ["a"], ["1", "2"], "title has 2 items and loud has 1"),
        (dict[str, str], {"x": "a"}, {"y": "1"}, "only title has 'y', and only loud has 'x'"),
    ],
)
def test_collections_that_differ_are_named(kind, text, title, message):
    with pytest.raises(RunFailed, match=message):
        zipped(kind, []).run({"text": text, "title": title})
