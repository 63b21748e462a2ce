"""What the page asks of the API for parts of inputs, folded groups and previews."""

import pytest

from lineage import Pipeline
from tests.web.clients import mounted

LONG = "x" * 700


@pytest.mark.parametrize(
    ("kind", "value", "part", "edited"),
    [
        (dict[str, dict[str, str]], {"a.b": {"c": LONG}}, "a.b", {"a.b": {"c": "new"}}),
        (dict[int, dict[str, str]], {7: {"c": LONG}}, "7", {"7": {"c": "new"}}),
        (list[dict[str, str]], [{"c": LONG}, {}], "0", [{"c": "new"}, {}]),
    ],
)
def test_a_part_is_read_and_edited_by_its_own_key(kind, value, part, edited):
    pipeline = Pipeline("parts")
    pipeline.input("docs", kind, default=value)
    api = mounted(pipeline)
    assert api.get("/kim")["inputs"][0]["parts"][0] == part
    assert LONG in api.get(f"/kim/node?node=docs&part={part}")["editable"]
    api.post("/kim/edit", {"facts": {}, "parts": {"docs": {part: {"c": "new"}}}})
    assert api.get("/kim")["inputs"][0]["value"] == edited
    api.get("/kim/node?node=docs&part=gone", 404)
    api.post("/kim/edit", {"facts": {}, "parts": {"gone": {part: 1}}}, 400)


def test_keys_that_text_cannot_name_are_not_offered():
    pipeline = Pipeline("parts")
    pipeline.input("docs", dict, default={7: LONG})
    assert mounted(pipeline).get("/kim")["inputs"][0]["parts"] == []


def test_nested_groups_fold_at_either_level():
    def double(x: int) -> int:
        return 2 * x

    inner, middle, outer = map(Pipeline, ("inner", "middle", "outer"))
    inner.input("x", int, default=1)
    inner.node(double)
    middle.include(inner, "b")
    middle.node(double, inputs={"x": "b/double"})
    outer.include(middle, "a")
    api = mounted(outer)

    def drawn(query):
        graph = api.get(f"/kim?{query}")["graph"]
        return [node["name"] for node in graph["nodes"]], [frame["name"] for frame in graph["frames"]]

    assert drawn("folded=a/b&folded=gone") == (["a/b/", "a/double"], ["a"])
    assert drawn("folded=a/b&folded=a") == (["a/"], [])


def test_a_preview_names_only_the_pins_that_it_reaches():
    def double(x: int) -> int:
        return 2 * x

    pipeline = Pipeline("pins")
    for name in "ab":
        pipeline.input(name, int, default=1)
    for name, source in (("near", "a"), ("between", "a"), ("far", "between"), ("apart", "b")):
        pipeline.node(double, name=name, inputs={"x": source})
    api = mounted(pipeline)
    api.post("/kim/run")
    for name in ("near", "far", "apart"):
        api.post("/kim/pin", {"node": name, "value": 0})
    assert api.post("/kim/preview/edit", {"facts": {"a": 1}})["conflicts"] == []
    assert api.post("/kim/preview/edit", {"facts": {"a": 2}})["conflicts"] == ["near", "far"]
    assert api.post("/kim/edit", {"facts": {"a": 2}})["conflicts"] == ["near", "far"]
