import json
import os
from pathlib import Path

import pytest

from lineage.churn.experiment import Edit
from lineage.cli.edit_files import read_edits
from lineage.engine import decide
from lineage.targets.loading import load_target
from tests.cli.conftest import TRIP

pytestmark = pytest.mark.slow

FORMATS = {
    "edits.yaml": """
        # the trip
        - facts: {city: Tokyo, budget: 100}
        - facts.budget: 200
        - pin: {hotel: my sofa}
        - set: {facts.city: New York}
        - undo: true
        - unpin: hotel
    """,
    "edits.json": """[
        {"facts": {"city": "Tokyo", "budget": 100}}, {"facts.budget": 200}, {"pin": {"hotel": "my sofa"}},
        {"set": {"facts.city": "New York"}}, {"undo": true}, {"unpin": "hotel"}
    ]""",
    "edits.jsonl": """
        {"facts.city": "Tokyo", "facts.budget": 100}
        {"facts.budget": 200}

        {"pin": {"hotel": "my sofa"}}
        {"facts.city": "New York"}
        {"undo": true}
        {"unpin": "hotel"}
    """,
    "edits.txt": """
        # the trip
        facts.city=Tokyo
        facts.budget = 100
        facts.budget=200
        pin hotel "my sofa"
        facts.city=New York
        undo
        unpin hotel
    """,
}
HEAD = "import os, uuid\nfrom lineage import Pipeline\np = Pipeline('p')\n"
X = HEAD + "p.input('x', int, default=0)\np.input('y', int, default=0)\n"


def churn(cli, source, edits, status=0):
    cli.write("p.py", source)
    cli.write("edits.txt", edits)
    return cli.json("churn", "p.py", "edits.txt", status=status)


def executed(report, side="replay"):
    return [edit[side]["executed"] for edit in report["edits"]]


@pytest.mark.parametrize("file", FORMATS)
def test_every_format_gives_the_same_report(cli, file):
    cli.write("trip.py", TRIP)
    cli.write(file, FORMATS[file])
    report = cli.json("churn", "trip.py", file)
    assert executed(report) == [["hotel", "plan"], ["plan"], ["sights", "plan"], [], []]
    assert [len(names) for names in executed(report, "rerun")] == [3, 2, 2, 2, 3]
    total = report["total"]
    assert len(cli.ran()) == 2 * 3 + total["replay"]["executions"] + total["rerun"]["executions"]
    assert (total["edits"], total["stale"], total["needless"]) == (5, 0, 0)
    budget = report["edits"][0]
    assert (budget["reached"], budget["unreached"]) == (["hotel", "plan"], ["sights"])
    assert budget["replay"]["churn"] == pytest.approx(1 / 9)
    assert (budget["replay"]["preservation"], budget["replay"]["propagation"]) == (1, 1)
    assert not Path(".lineage").exists()


def test_the_table_and_an_untouched_store(trip):
    def stored():
        return {file: file.read_bytes() for file in Path(".lineage").rglob("*") if file.is_file()}

    before = stored()
    trip.write("edits.yaml", FORMATS["edits.yaml"])
    lines = [line.split() for line in trip("churn", "trip.py", "edits.yaml").stdout.splitlines()]
    assert lines[-2][:3] == ["total", "replay", "5"] and lines[-1][:2] == ["rerun", "12"]
    assert stored() == before


def test_no_effect_is_applied(cli):
    source = (
        X
        + """
class Mail:
    def apply(self, *change):
        open("sent", "w").close()
p.resource("mail", Mail, default=Mail())
p.resource("absent", Mail)
@p.node(effect="mail")
def letters(x: int) -> dict[str, int]: return {"a": x}
@p.node(effect="absent", approval=True)
def parcels(y: int) -> dict[str, int]: return {"a": y}
"""
    )
    assert executed(churn(cli, source, "x=1\nundo")) == [["letters"], []]
    assert not Path("sent").exists()


def test_a_hidden_dependency_is_stale(cli, monkeypatch):
    monkeypatch.setenv("HIDDEN", "")
    source = (
        X
        + """
@p.node
def writer(x: int) -> bool:
    os.environ["HIDDEN"] = str(x)
    return True
@p.node
async def reader(writer: bool) -> str:
    return os.environ["HIDDEN"]
"""
    )
    report = churn(cli, source, "y=1\nx=1", status=1)
    assert [edit["stale"] for edit in report["edits"]] == [[], ["reader"]]
    assert "stale: edits.txt:2: entry 2: reader" in cli("churn", "p.py", "edits.txt", status=1).stdout


RANDOM = (
    X
    + """
@p.node
def sample(x: int) -> str: return f"{x} {uuid.uuid4()}"
@p.node
def both(sample: str, y: int) -> str: return f"{sample} {y}"
@p.node
def sign(y: int) -> bool: return y >= 0
"""
)


def test_nodes_that_are_not_deterministic_are_named_and_not_blamed(cli):
    [edit] = churn(cli, RANDOM, "y=1")["edits"]
    assert (edit["varying"], edit["stale"]) == (["sample"], [])
    assert (edit["replay"]["preservation"], edit["rerun"]["preservation"]) == (1, 0)
    assert edit["replay"]["churn"] < edit["rerun"]["churn"]
    assert (edit["reached"], edit["replay"]["propagation"]) == (["both", "sign"], 0.5)


def test_a_runtime_that_overlooks_an_edit_is_caught_even_then(cli, monkeypatch):
    right = decide.reuse_key
    monkeypatch.setattr(decide, "reuse_key", lambda name, recipe, reads: right(name, recipe, ()))
    assert churn(cli, RANDOM, "x=1", status=1)["edits"][0]["stale"] == ["sample"]


def test_a_runtime_that_pays_twice_is_caught(cli, monkeypatch):
    right, numbers = decide.reuse_key, iter(range(10**6))
    monkeypatch.setattr(decide, "reuse_key", lambda name, _, reads: right(name, str(next(numbers)), reads))
    report = churn(cli, RANDOM, "y=1\ny=0", status=1)
    assert [edit["needless"] for edit in report["edits"]] == [[], ["both", "sign"]]


def test_items_skips_failures_and_volatile_nodes(cli):
    source = (
        HEAD
        + """
p.input("words", list[str], default=["a", "b"])
p.input("loud", bool, default=False)
@p.node(each="word", inputs={"word": "words"}, on_error="skip", retries=1)
def upper(word: str, /) -> str:
    assert word != "bad"
    return word.upper()
@p.node(when="loud")
def shout(upper: list[str]) -> str: return "!".join(upper)
@p.node(volatile=True)
def now() -> str: return str(uuid.uuid4())
"""
    )
    edits = 'pin upper[1]=Mine\nwords=["b", "c", "a", "c", "bad"]\nloud=true\nundo'
    report = churn(cli, source, edits)
    assert [set(names) for names in executed(report)] == [
        set(),
        {"upper[1]", "upper[4]", "now"},
        {"upper[4]", "shout", "now"},
        set(),
    ]
    assert report["edits"][1]["unreached"] == ["upper[0]", "upper[2]"]
    assert "upper[0]" not in executed(report, "rerun")[1]


def test_a_dialogue(cli):
    cli.write(
        "edits.yaml",
        """
        - say: 친구랑 도쿄 가려고. 맛집이 제일 중요해.
        - say: 3박 4일이고 인당 100만원 정도.
        - hasBudget: 200만원
        - undo
        - hasBudget: 200만원
        - hasBudget:
        """,
    )
    report = cli.json("churn", "travel", "edits.yaml")
    assert executed(report)[1] == ["accumulate", "completeness", "budget_plan", "execute_plan"]
    assert executed(report, "rerun")[1][:2] == ["parse[0]", "parse[1]"]
    assert executed(report)[-1] == ["accumulate", "completeness", "question"]


@pytest.mark.parametrize("has_libyaml", [True, False])
def test_a_question_in_braces_is_said_as_written(cli, monkeypatch, has_libyaml):
    if not has_libyaml:
        monkeypatch.delattr("yaml.CSafeLoader", raising=False)
    cli.write("e.yaml", "- {say: Can we go to Porto?}")
    [edit] = read_edits(Path("e.yaml"), load_target("travel"))
    assert edit == Edit("say", "Can we go to Porto?", place="e.yaml:1: entry 1")


def test_schedule_gets_no_database(cli):
    cli.write("edits.txt", "say Meeting with Kim tomorrow at 3pm\nundo\nsay Lunch on Friday at noon")
    assert cli.json("churn", "schedule", "edits.txt")["total"]["edits"] == 2
    assert os.listdir() == ["edits.txt"]


TYPES = (
    HEAD
    + """
from pydantic import BaseModel
class Place(BaseModel):
    zip: str
    open: bool = False
for name, kind in dict(text=str, pin=str, n=int, maybe=str | None, tags=list[str], place=Place).items():
    p.input(name, kind)
"""
)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("- text: no", {"text": "no"}),
        ("- {maybe: ~, n: 12}", {"maybe": None, "n": 12}),
        ("- maybe: 'null'", {"maybe": "null"}),
        ("- place: {zip: 010, open: true}", {"place": {"zip": "010", "open": True}}),
        ("edits:\n  - tags: [1.10, 2026-01-02]", {"tags": ["1.10", "2026-01-02"]}),
        ("---\ntext: |\n  a = b\n", {"text": "a = b\n"}),
        ("- set: {pin: 1234}", {"pin": "1234"}),
        ("- n=3", {"n": 3}),
        ("{text: a}", {"text": "a"}),
        ('{"edits": [{"text": "\\ud83d\\ude00"}]}', {"text": "😀"}),
        ("pin=1234", {"pin": "1234"}),
        ("text='a b' n=2", {"text": "a b", "n": 2}),
        ("n=2  # more", {"n": 2}),
        ("text=it's C:\\new: room #4", {"text": "it's C:\\new: room #4"}),
        ('tags=["a b", "c=d"]', {"tags": ["a b", "c=d"]}),
        ("text=l'hotel d'Angleterre", {"text": "l'hotel d'Angleterre"}),
        ("text=rock'n'roll n=2", {"text": "rock'n'roll", "n": 2}),
        ('text=5"x7" n=2', {"text": '5"x7"', "n": 2}),
        ('text="Up" or "Cars"', {"text": '"Up" or "Cars"'}),
        ("text='tis n=2", {"text": "'tis n=2"}),
        (r"text=C:\Users\kim n=2", {"text": r"C:\Users\kim", "n": 2}),
        (r"text=C:\Users\kim  # Kim's", {"text": r"C:\Users\kim"}),
        (r"text=C:\ Users", {"text": r"C:\ Users"}),
        (r'text="\\host\my files\" n=2', {"text": "\\\\host\\my files\\", "n": 2}),
        (r'text="say \"hi\" # now" n=2', {"text": 'say "hi" # now', "n": 2}),
        ("'text=a b' \"maybe\"=''", {"text": "a b", "maybe": ""}),
        ('tags=["a","b"] n=2', {"tags": ["a", "b"], "n": 2}),
        ("- text=l'hotel d'Angleterre", {"text": "l'hotel d'Angleterre"}),
        (
            "- {text: Can we go to Porto?, maybe: at 3:30? ok}",
            {"text": "Can we go to Porto?", "maybe": "at 3:30? ok"},
        ),
        ("- text: e\u0301", {"text": "e\u0301"}),
        ("- text: null", {"text": "null"}),
        ("- {<<: [{text: a}, {text: b, n: 1}]}", {"text": "a", "n": 1}),
        ("text=@note.md maybe=@@kim", {"text": "hello", "maybe": "@kim"}),
    ],
)
def test_values_are_read_as_their_declared_types(cli, text, values):
    cli.write("p.py", TYPES)
    cli.write("in/note.md", "hello")
    Path("in/edits").write_text(text.replace("\n", "\r\n"), "utf-16", newline="")
    [edit] = read_edits(Path("in/edits"), load_target("p.py"))
    assert json.dumps(edit.value) == json.dumps(values)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("e.txt", "# nothing", "e.txt: there are no edits"),
        ("e.txt", "facts.city=A\n\nfacts.budgt=1", "e.txt:3: entry 2: "),
        ("e.txt", "facts.city=A\nhello", "e.txt:2: entry 2: 'hello' is not NAME=VALUE"),
        ("e.txt", "facts.city=A\nundo", "e.txt:1: entry 1: Input facts.budget"),
        (
            "e.yaml",
            "- facts.city: A\n- pin: {hotl: x}",
            "e.yaml:2: entry 2: There is no node named 'hotl'. Did",
        ),
        ("e.yaml", "- facts.city:\xa0A", "e.yaml:1: entry 1: a no-break space"),
        ("e.yaml", "- hotel: x", "pin it"),
        ("e.yaml", "- say: hello", "`say` is for dialogues"),
        ("e.yaml", "- undo: false", "{undo: true}"),
        ("e.yaml", "- {undo: true, facts.city: A}", "alone in its entry"),
        ("e.yaml", "facts.city: A\nfacts.city: B", "e.yaml:2: 'facts.city' is given twice"),
        ("e.yaml", "- facts.city: A\n- [", "e.yaml:2: this is not valid YAML"),
        ("e.json", "```json\n[]\n```", "Remove the ``` lines"),
        ("e.yaml", "- facts:\n\tcity: A", "Indent with spaces"),
        ("e.yaml", "- &a [*a]", "e.yaml:1: the alias *a refers to nothing that is complete"),
        ("e.yaml", "- " + "[" * 101 + "]" * 101, "limit of 100 levels"),
        (
            "e.yaml",
            "- &0 x\n" + "".join(f"- &{n + 1} [{f'*{n}, ' * 10}]\n" for n in range(9)),
            "limit of 1,000,000 values",
        ),
        ("e.yaml", "- {say: Porto, or Lisbon?}", "Put quotes around text that has a comma"),
        ("e.yaml", "edits: [undo]\nedits: [undo]", "e.yaml:2: 'edits' is given twice"),
        ("e.json", '[{"facts.city": "A"},\n 3]', "e.json:2: entry 2: an entry maps"),
        ("e.jsonl", '{"facts.city": "A"}\n{"facts.city" 1}', "e.jsonl:2: this is not valid JSON"),
    ],
)
def test_a_mistake_names_its_place_and_runs_nothing(cli, file, text, message):
    cli.write("trip.py", TRIP)
    cli.write(file, text)
    assert message in cli("churn", "trip.py", file, status=2).stderr
    assert cli.ran() == []


def test_a_later_mistake_or_failure_names_its_entry(cli):
    cli.write("trip.py", TRIP)
    cli.write("e.txt", "facts.city=A facts.budget=1\nfacts.budget=lots")
    assert "e.txt:2: entry 2: Input facts.budget" in cli("churn", "trip.py", "e.txt", status=2).stderr
    cli.write("broken", "")
    error = cli.json("churn", "trip.py", "e.txt", status=1)["error"]
    assert error.startswith("e.txt:1: entry 1: Node 'hotel' failed") and "(trip.py:" in error
