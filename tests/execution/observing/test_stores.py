import shutil

import pytest

from tests.execution.observing.support import follows_prompt, prompt, python, write

PROGRAM = """
import functools, os, pathlib
import lineage

HERE = pathlib.Path(__file__).resolve().parent
pipeline = lineage.Pipeline("moved")

@functools.cache
def text():
    return (HERE / "prompt.txt").resolve().read_text()

@pipeline.node
def first() -> str:
    print("first")
    return text() + os.environ["TONE"]

@pipeline.node
def second(first: str) -> str:
    print("second")
    return text() + str(len(list(HERE.glob("*.txt"))))

with pipeline.open(store=HERE / "state", workers=1) as work:
    print(work.run()["second"])
"""


@pytest.mark.parametrize("kind", ["memory", "folder", pytest.param("url", marks=pytest.mark.slow)])
def test_every_store_and_its_forks(reading, request, kind):
    store = {"memory": ":memory:", "folder": "store"}.get(kind) or request.getfixturevalue("url")
    work, probe = reading(store=store, out=prompt)
    follows_prompt(work, probe)
    with work.fork("other") as fork:
        fork.run()
        assert probe.take() == []
        write("prompt.txt", "three")
        assert (fork.run()["out"], work.run()["out"], probe.take()) == ("three", "three", ["out"])
        fork.delete()
    assert work.verify() == []
    assert (work.run()["out"], probe.take()) == ("three", [])


def test_export_import_and_gc_keep_what_was_read(reading):
    from click.testing import CliRunner

    from lineage.cli import main

    follows_prompt(*reading(store="first", out=prompt))
    for command in (
        "gc --store first",
        "export all --store first",
        "import all --store second",
        "gc --store second",
        "verify --store second",
    ):
        assert CliRunner().invoke(main, command).exit_code == 0, command
    work, probe = reading(store="second", out=prompt)
    assert (work.run()["out"], probe.take()) == ("two", [])
    write("prompt.txt", "three")
    assert work.run()["out"] == "three"


@pytest.mark.slow
def test_new_processes_and_a_project_that_is_moved():
    write("old/a/main.py", PROGRAM), write("old/a/prompt.txt", "one")
    assert python("old/a/main.py", TONE="dry").split() == ["first", "second", "one1"]
    shutil.copytree("old/a", "new"), shutil.rmtree("old")
    assert python("main.py", cwd="new", TONE="dry").split() == ["one1"]
    write("new/prompt.txt", "two")
    assert python("new/main.py", TONE="dry").split() == ["first", "second", "two1"]
