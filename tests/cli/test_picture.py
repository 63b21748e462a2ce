"""The SVG picture, from the command line and in a notebook."""

from xml.etree import ElementTree

import pytest

from lineage import Pipeline, RunFailed
from lineage.history.drawing.diagrams import graph_data
from lineage.history.drawing.picture import svg
from lineage.pipelines import travel

SVG = "{http://www.w3.org/2000/svg}"


def boxes(picture):
    """Each box's name, with the status that is written in it. All must lie inside the picture."""
    root, found = ElementTree.fromstring(picture.encode()), {}
    for group in root.iterfind(f"{SVG}g[@transform]"):
        x, y = map(int, group.get("transform").removeprefix("translate(").rstrip(")").split())
        box = group.find(f"{SVG}rect")
        assert 0 <= x <= int(root.get("width")) - int(box.get("width"))
        assert 0 <= y <= int(root.get("height")) - int(box.get("height"))
        name, status = (text.text for text in group.iter(f"{SVG}text"))
        found[name] = status
    return found


def test_it_marks_what_the_last_run_did(trip):
    trip("run", "trip.py", "facts.budget=200")
    picture = trip("graph", "--format", "svg").stdout
    assert boxes(picture) == {"facts": "input", "sights": "reused", "hotel": "executed", "plan": "executed"}
    assert trip("graph", "trip.py", "--format", "svg").stdout == picture
    assert trip.ran() == ["hotel", "plan"]


def test_a_target_that_never_ran_is_drawn_bare(cli):
    assert set(boxes(cli("graph", "travel", "--format", "svg").stdout).values()) == {"input", None}


def test_a_notebook_shows_the_same_picture(cli):
    formatters = pytest.importorskip("IPython.core.formatters")
    with travel.open("kim") as chat:
        chat.say("Tokyo with friends for the food, 3 nights, $900")
        run = chat.edit({"hasBudget": "$2000"}).run
        shown, _ = formatters.DisplayFormatter().format(run)
        assert chat.workspace.head._repr_svg_() == shown["image/svg+xml"]
    assert set(shown) == {"text/plain", "image/svg+xml"}
    for target in ([], ["travel"]):
        assert cli("graph", *target, "--format", "svg").stdout == shown["image/svg+xml"] + "\n"


@pytest.mark.parametrize(
    "name", ["</text><script>x</script>", "a&b\"'", "]]>", "a\0\x1b\n", "\ud800", "\ufffe", "예산" * 90]
)
def test_any_name_stays_text(name):
    pipeline = Pipeline("p")
    pipeline.input("x", int)
    data = graph_data(pipeline._definition.graph(), None)
    data["nodes"][0]["name"] = name
    root = ElementTree.fromstring(svg(data).encode())
    tags = {element.tag.removeprefix(SVG) for element in root.iter()}
    assert tags == {"svg", "defs", "marker", "path", "g", "title", "rect", "text"}
    assert not name.isprintable() or root.find(f".//{SVG}title").text.startswith(name)


def share(number: int) -> int:
    return 12 // number


def test_a_failed_run_shows_where_it_stopped():
    pipeline = Pipeline("p")
    pipeline.input("numbers", list[int])
    pipeline.node(share, each="number", inputs={"number": "numbers"})

    @pipeline.node
    def total(share: list[int]) -> int:
        return sum(share)

    with pytest.raises(RunFailed) as failure:
        pipeline.open(store=":memory:").run({"numbers": [1, 0, 2]})
    drawn = boxes(failure.value.run._repr_svg_())
    assert (set(drawn["share"].split(", ")), drawn["total"]) == ({"2 executed", "1 failed"}, "skipped")


def wide_run(count):
    pipeline = Pipeline("p")
    pipeline.input("number", int, default=1)
    for index in range(count):
        pipeline.node(share, name=f"n{index}")
    return pipeline.open(store=":memory:").run()


@pytest.mark.slow
def test_an_empty_graph_and_a_large_one_are_drawn():
    assert boxes(Pipeline("p").open(store=":memory:").run()._repr_svg_()) == {}
    assert len(boxes(wide_run(2000)._repr_svg_())) == 2001


def test_a_huge_graph_is_summed_up():
    picture = wide_run(2500)._repr_svg_()
    text = "".join(ElementTree.fromstring(picture).itertext())
    assert "2,500 executed" in text and "limit is 2,500 nodes" in text and len(picture) < 2000
