"""Reading targets and values."""

import json
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import pytest

from lineage.data.valuetype import value_type
from lineage.graph.text_values import typed

pytestmark = pytest.mark.slow

ECHO = """
from lineage import Pipeline
echo = Pipeline("echo")
echo.input("text", str, default="")
echo.input("docs", dict[str, str], default={"a.md": "A", "b.md": "B"})
"""


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (str, "010", "010"),
        (str, "10", "10"),
        (str, "null", "null"),
        (str, ' ["a"] ', ' ["a"] '),
        (str | None, "null", None),
        (str | None, "true", "true"),
        (int, "010", 10),
        (int | str, "10", 10),
        (int | str, "010", "010"),
        (bool, "yes", True),
        (float, "2", 2.0),
        (Decimal, "0.10000000000000000001", Decimal("0.10000000000000000001")),
        (date, "2026-07-19\n", date(2026, 7, 19)),
        (Literal[1, "2"], "1", 1),
        (Literal[1, "2"], "2", "2"),
        (list[str], '["010"]', ["010"]),
        (set[int], "[1, 2]", {1, 2}),
        (str | list[int], "[1]", [1]),
        (Any, '{"a": 1}', {"a": 1}),
        (Any, "NaN", "NaN"),
    ],
)
def test_a_value_is_read_as_its_declared_type(kind, text, value):
    read = value_type(kind).validate(typed("x", text, kind))
    assert (read, type(read)) == (value, type(value))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_value_from_a_file(cli, encoding):
    cli.write("echo.py", ECHO)
    Path("notes.md").write_bytes("도쿄\r\n010\r\n".encode(encoding))
    cli("run", "echo.py", "text=@notes.md", "docs.c.md=@@kim=1")
    values = cli.json("show")["values"]
    assert (values["text"], values["docs"]["c.md"]) == ("도쿄\n010\n", "@kim=1")


def test_unset_deletes_a_key(cli):
    cli.write("echo.py", ECHO)
    cli("run", "echo.py", "--unset", "docs.a.md")
    assert cli.json("show", "docs")["value"] == {"b.md": "B"}


@pytest.mark.parametrize(("init", "statement"), [("x.txt", "from words"), ("__init__.py", "from .words")])
def test_a_change_to_a_sibling_module_replays_in_a_new_process(cli, init, statement):
    cli.write(f"app/{init}", "")
    cli.write(
        "app/flow.py",
        f"""
        from __future__ import annotations
        from dataclasses import dataclass
        from lineage import Pipeline
        {statement} import greeting
        @dataclass
        class Card:
            text: str
        flow = Pipeline("flow")
        @flow.node
        def card() -> Card:
            return Card(greeting())
        """,
    )
    for word, executed in (("hi", ["card"]), ("hi", []), ("yo", ["card"])):
        cli.write("app/words.py", f"def greeting():\n    return {word!r}\n")
        run = json.loads(cli.process("run", "app/flow.py", "--json").stdout)
        assert (run["executed"], run["results"]) == (executed, {"card": {"text": word}})
    assert "greeting" in run["why"]["card"]


def test_a_file_named_as_a_standard_module_does_not_replace_it(cli):
    import sys

    cli.write("json.py", ECHO)
    cli("run", "json.py")
    assert sys.modules["json"] is json


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\ndef f(:\n", "bad.py:2: SyntaxError"),
        ("import json\n\njson.loads('{')\n", "bad.py:3: JSONDecodeError"),
        ("import absent_module\n", "bad.py:1: ModuleNotFoundError"),
        ("raise SystemExit(0)\n", "bad.py:1: SystemExit"),
        (ECHO + "echo.input('text', int)\n", "bad.py:6: Pipeline 'echo' has something named 'text'"),
        (ECHO + "other = Pipeline('other')\n", "bad.py:echo, bad.py:other"),
        ("x = 1\n", "no Pipeline or Dialogue"),
    ],
)
def test_a_fault_in_the_file_is_one_line(cli, source, message):
    cli.write("bad.py", source)
    (line,) = cli("run", "bad.py", status=2).stderr.splitlines()
    assert message in line


def test_check_lists_blind_spots_and_fails_on_a_wrong_declaration(cli):
    source = """
        from lineage import Pipeline
        from sqlite3 import Connection as Database
        SEEN = {}
        p = Pipeline("p")
        p.resource("db", Database | None)
        @p.node
        def rows(db: Database | None) -> int:
            SEEN["n"] = SEEN.get("n", 0) + 1
            return SEEN["n"]
        """
    cli.write("p.py", source)
    spots = cli.json("check", "p.py")["blind_spots"]
    assert [("SEEN" in spot["what"], spot["nodes"]) for spot in spots] == [
        (True, ["rows"]),
        (False, ["rows"]),
    ]
    assert "resource db" in cli("check", "p.py", "--strict", status=1).stdout
    cli.write("p.py", source.replace("rows(db", "rows(bd"))
    assert "'bd'" in cli("check", "p.py", status=1).stdout


def test_a_volatile_node_has_no_blind_spot(cli):
    source = """
        from lineage import Pipeline
        p = Pipeline("p")
        def notes() -> str:
            return eval("'a'")
        p.node(notes, name="fresh", volatile=True)
        """
    cli.write("p.py", source)
    assert "blind spot" not in cli("run", "p.py").stderr
    cli("check", "p.py", "--strict")
    cli.write("p.py", source + 'p.node(notes, name="kept")')
    assert "'kept' has a blind spot" in cli("run", "p.py").stderr
    assert [spot["nodes"] for spot in cli.json("check", "p.py")["blind_spots"]] == [["kept"]]


@pytest.mark.parametrize(
    "words", [["list"], ["show"], ["run"], ["say", "schedule", "show my schedule", "--db"]]
)
def test_an_address_in_the_wrong_place_keeps_its_password(cli, words, tmp_path):
    result = cli(*words, "postgresql://kim:hunter22@db/lineage", status=2)
    assert "address" in result.stderr and "hunter22" not in result.output
    assert list(tmp_path.iterdir()) == []
