"""Includes, targets, questions and resources, from the command line."""

import os
import select
import shlex
import subprocess
import sys
from itertools import combinations
from pathlib import Path
from random import Random
from typing import Literal
from xml.etree import ElementTree

import pytest

from lineage import Pipeline
from lineage.cli.answer_text import Wanted
from lineage.data.valuetype import value_type
from lineage.history.drawing.diagrams import graph_data
from lineage.history.drawing.layout import laid_out
from lineage.pipeline import definition_of

DESK = """
from typing import Literal
from pydantic import BaseModel, Field
import lineage

def ran(name):
    with open("ran.log", "a") as log:
        print(name, file=log)

class Verdict(BaseModel):
    stars: int = Field(le=5)
    zip: str = Field(alias="zipCode")
    tone: Literal["warm", "cold"] = "warm"

class Table:
    def apply(self, key, old, new, idempotency_key):
        ran(f"apply:{new}")

table = Table()

def build():
    research = lineage.Pipeline("research")
    research.input("topic", str)
    research.input("depth", int, default=1)

    @research.node
    def notes(topic: str, depth: int) -> str:
        ran("notes")
        return topic * depth

    @research.node
    def review(notes: str) -> str:
        verdict = lineage.ask(Verdict, f"How is {notes}?")
        return f"{verdict.stars}-{verdict.zip}-{verdict.tone}"

    team = lineage.Pipeline("team")
    team.input("topic", str)
    team.include(research, "deep", inputs={"topic": "topic"})
    return team

desk = lineage.Pipeline("desk")
desk.input("topic", str)
desk.resource("table", Table)
desk.include(build(), "a", inputs={"topic": "topic"})

@desk.node(inputs={"review": "a/deep/review"}, effect="table")
def publish(review: str) -> dict[str, str]:
    return {"review": review} if lineage.ask(bool, f"Publish {review}?") else {}
"""
TABLE = ("--resource", "table=desk.py:table")


@pytest.fixture
def desk(cli):
    cli.write("desk.py", DESK)
    return cli


def answered(desk, *values, status=3):
    (question,) = desk.json("answer")
    return desk.json("answer", "desk.py", question["id"], *values, *TABLE, status=status)


@pytest.fixture
def published(desk):
    desk("run", "desk.py", "topic=tea", *TABLE, status=3)
    answered(desk, '{"stars": 4, "zipCode": "010"}')
    answered(desk, "yes", status=0)
    assert desk.ran() == ["apply:4-010-warm", "notes"]
    return desk


def test_a_run_that_waits_says_how_to_answer_and_the_advice_works(desk):
    shown = desk("run", "desk.py", "topic=tea", "-w", "kim", *TABLE, status=3)
    assert "waiting   a/deep/review" in shown.stdout and "How is tea?" in shown.stdout
    assert "waits for 1 answer" in desk("list").stdout
    assert "waits for a person at a/deep/review" in desk("log").stderr
    assert "waits for an answer to 'How is tea?'" in desk("why", "a/deep/review").stdout
    assert ["a/deep/review", "waiting"] in [line.split() for line in desk("show").stdout.splitlines()]
    advice = shlex.split(shown.stderr.partition("To answer: lineage")[2].replace("VALUE", "3"))
    assert "Publish 3-3-warm?" in desk(*advice, "--by", "lee", status=3).stdout
    assert answered(desk, "네", "-w", "kim", status=0)["results"] == {"publish": {"review": "3-3-warm"}}
    assert (desk.ran(), desk.json("answer")) == (["apply:3-3-warm", "notes"], [])
    assert "lee answered" in desk("why", "a/deep/review").stdout


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["stars=9", "zipCode=1"], "answer.stars"),
        (["star=1"], "Did you mean 'stars'"),
        (["4"], "FIELD=VALUE"),
        (["{"], "still open"),
        ([], "How is tea?"),
    ],
)
def test_a_wrong_answer_leaves_the_question_open(desk, values, message):
    (question,) = desk.json("run", "desk.py", "topic=tea", *TABLE, status=3)["questions"]
    assert message in answered(desk, *values, status=2)["error"]
    assert "no open question" in desk("answer", "desk.py", "0" * 12, "1", *TABLE, status=2).stderr
    assert "TARGET" in desk("answer", question["id"], "1", status=2).stderr
    assert desk.json("answer") == [{"workspace": "desk", **question}]


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (str, "010", "010"),
        (str, "null", "null"),
        (str | None, "null", None),
        (str | None, "no", "no"),
        (int | str, "7", 7),
        (float, "7", 7),
        (bool, "No", False),
        (Literal["1", 2], "1", "1"),
        (Literal["1", 2], "2", 2),
        (list[int], "[1]", [1]),
    ],
)
def test_an_answer_is_read_as_its_schema_says(kind, text, value):
    assert repr(Wanted.whole(value_type(kind).json_schema()).read(text)) == repr(value)


@pytest.mark.slow
def test_a_terminal_is_asked_field_by_field_and_again_for_what_is_wrong(desk):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "lineage", "run", "desk.py", "topic=tea", *TABLE]
    dialogue = [
        ("stars (a whole number): ", "9\n"),
        ("zipCode (text): ", "\n"),
        ("zipCode (text): ", "010\n"),
        ("default warm): ", "\n"),
        ("less than or equal to 5", ""),
        ("stars (a whole number): ", "4\n"),
        ("default warm): ", "cold\n"),
        ("Publish 4-010-cold?", ""),
        ("yes or no: ", "\x04"),
        ("To answer: ", ""),
    ]
    env = os.environ | {"USER": "kim", "TERM": "dumb"}
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, env=env) as process:
        try:
            seen = b""
            for expected, typed in dialogue:
                while expected.encode() not in seen:
                    assert select.select([screen], [], [], 60)[0], seen
                    seen += os.read(screen, 4096)
                seen = seen.partition(expected.encode())[2]
                os.write(screen, typed.encode())
            assert process.wait(60) == 3
        finally:
            process.kill()
            os.close(screen)
            os.close(terminal)
    answered(desk, "y", status=0)
    assert desk.ran() == ["apply:4-010-cold", "notes"]
    assert "kim answered" in desk("why", "a/deep/review").stdout


def test_only_runs_a_part_and_every_report_tells_what_was_put_off(published):
    command = "run", "desk.py", "a/deep/depth=2", "--only", "a/deep/notes", *TABLE
    assert published.json(*command, "--dry-run")["will_run"] == ["a/deep/notes"]
    assert published.json(*command)["put_off"] == ["a/deep/review", "publish"]
    assert published.ran() == ["notes"]
    assert published("show", "a/deep/notes").stdout == "teatea\n"
    assert "out of date" in published("show", "a/deep/review", status=2).stderr
    assert "a/deep/review was put off" in published("why").stdout
    assert "left for the next run: a/deep/review, publish" in " ".join(published("log").stdout.split())
    assert [published(each).stdout.count("put off") for each in ("show", "graph")] == [2, 2]
    assert "'publish'" in published("run", "desk.py", "--only", "a,publsh", *TABLE, status=2).stderr
    published("verify")


def test_a_waiting_node_is_not_explained_by_its_old_result(published):
    published("run", "desk.py", "topic=rice", *TABLE, status=3)
    assert "How is rice?" in published("why", "a/deep/review").stdout
    assert "waits" in published("show", "a/deep/review", status=2).stderr


def test_a_command_with_no_workspace_has_nobody_to_ask(desk):
    desk.write("edits.txt", "a/deep/depth=2")
    desk.write("desk.py", DESK.replace('input("topic", str)', 'input("topic", str, default="tea")'))
    assert "How is tea?" in desk("churn", "desk.py", "edits.txt", *TABLE, status=2).stderr


def test_every_command_that_acts_takes_a_resource(published):
    published("pin", "desk.py", "a/deep/review=mine", *TABLE, status=3)
    answered(published, "yes", status=0)
    for command in ("undo", "redo"):
        published(command, "desk.py", *TABLE)
    assert published.ran() == ["apply:4-010-warm", "apply:mine", "apply:mine"]


def test_the_file_of_a_resource_runs_once(desk):
    desk.write("places.py", "open('ran.log', 'a').write('places\\n')\nclass T:\n apply = print\ntable = T()")
    desk.write("desk.py", DESK + "import places\nran('desk')")
    for file in ("places.py", "./desk.py"):
        desk("run", "desk.py", "topic=tea", "--dry-run", "--resource", f"table={file}:table")
    assert desk.ran() == ["desk", "desk", "places"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--resource table=file.py:attribute"),
        (["table=postgres://kim:secret@db/x"], "table=file.py:attribute"),
        (["table=gone.py:table"], "no file 'gone.py'"),
        (["table=desk.py:tabel"], "Did you mean 'table'"),
        (["tabel=desk.py:table"], "no resource 'tabel'"),
        (["table=desk.py:Table"], "is the class Table"),
        (["table=desk.py:ran"], "needs a method apply"),
        (["table=broken.py:x"], "broken.py:1"),
        (["table=desk.py:table"] * 2, "twice"),
    ],
)
def test_a_wrong_resource_is_named(desk, words, message):
    desk.write("broken.py", "1 / 0")
    error = desk("run", "desk.py", "topic=tea", *(f"--resource={word}" for word in words), status=2).stderr
    assert message in error and "secret" not in error and not Path("ran.log").exists()


def test_every_picture_nests_the_groups(desk):
    tree, mermaid, dot, svg = (
        desk("graph", "desk.py", "--format", form).stdout for form in ("tree", "mermaid", "dot", "svg")
    )
    assert [line.split("  pipeline")[0].rstrip() for line in tree.splitlines()[1:3]] == ["a/", "└─ a/deep/"]
    for text, opening, closing in ((mermaid, "subgraph g", "end"), (dot, "subgraph cluster_", "}")):
        outer, inner = text.split(opening)[1:]
        assert inner.partition(closing)[0].count("a/deep/") == 3 and closing not in outer
        assert "publish" not in outer + inner
    titles = [text.text for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]
    assert titles[:2] == ["a (team)", "deep (research)"]


def tangle(random, levels):
    def body(**parents: int) -> int:
        return 0

    pipeline, names = Pipeline("p"), ["x"]
    pipeline.input("x", int)
    for number in range(random.randint(1, 7)):
        if levels and random.random() < 0.4:
            inner, inner_names = tangle(random, levels - 1)
            pipeline.include(inner, f"g{number}", inputs=random.choice([{}, {"x": random.choice(names)}]))
            names += [f"g{number}/{name}" for name in inner_names]
        else:
            parents = random.sample(names, min(len(names), random.randint(0, 3)))
            pipeline.node(body, name=f"n{number}", inputs={f"p{at}": each for at, each in enumerate(parents)})
            names.append(f"n{number}")
    return pipeline, names[1:]


@pytest.mark.parametrize("seed", range(25))
def test_a_frame_holds_its_own_and_touches_nothing_else(seed):
    data = laid_out(graph_data(definition_of(tangle(Random(seed), 3)[0]).graph(), None))
    shapes = {
        each["name"]: (each["x"], each["y"], each["x"] + each["width"], each["y"] + each["height"])
        for each in (*data["frames"], *(node | data["box"] for node in data["nodes"]))
    }
    shapes[""] = 0, 0, data["width"], data["height"]
    for (name, a), (other, b) in combinations(sorted(shapes.items()), 2):
        if not name or other.startswith(f"{name}/"):
            assert a[0] < b[0] and a[1] < b[1] and b[2] < a[2] and b[3] < a[3], (name, other)
        else:
            assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1], (name, other)
