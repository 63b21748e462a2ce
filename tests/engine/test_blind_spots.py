import importlib
import json
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from lineage import DefinitionError, Pipeline, RunFailed
from tests.promises import priced

INDEX = {}
TARGET = """
import importlib
from pathlib import Path
from lineage import Pipeline
pipeline = Pipeline("checked")
@pipeline.node
def text() -> str:
    return {}
"""


def dynamic() -> str:
    return importlib.import_module("string").digits


def test_a_blind_spot_is_warned_of_once_and_named_by_why():
    pipeline = Pipeline("test")
    pipeline.input("other", int, default=0)
    pipeline.node(dynamic)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        pipeline.open("kim").run()
        work = pipeline.open("lee")
        work.run()
        run = work.run({"other": 1})
    (text,) = [str(each.message).replace(__file__, "") for each in said]
    assert "'dynamic' has a blind spot" in text and "version=" in text and len(text) < 200
    assert "blind spot: finds code or names at run time" in run.why("dynamic")
    assert "nothing it reads has changed" not in run.why("dynamic")


@pytest.mark.parametrize("options", [{}, {"observe": False}])
def test_a_strict_pipeline_refuses_a_blind_spot_unless_the_node_is_volatile(options):
    def plain() -> str:
        return "0123456789"

    strict, excused = Pipeline("strict", strict=True), Pipeline("excused", strict=True)
    strict.node(plain if options else dynamic, name="text", **options)
    excused.node(plain if options else dynamic, name="text", volatile=True, **options)
    with pytest.raises(DefinitionError, match="strict, and node 'text' has a blind spot"):
        strict.open().run()
    assert excused.open().run()["text"] == "0123456789"


def test_a_strict_pipeline_takes_a_file_but_refuses_a_blind_spot_that_shows_in_the_run(tmp_path):
    class Shell:
        def fingerprint(self):
            return "shell"

        def find(self):
            return importlib.import_module("string").digits

    class Holder:
        shell = None

        def fingerprint(self):
            return "holder"

    holder, path = Holder(), tmp_path / "prompt.txt"
    holder.shell = Shell()
    path.write_text("Be brief.")
    pipeline = Pipeline("strict", strict=True)
    pipeline.resource("holder", Holder, default=holder)

    @pipeline.node
    def prompt() -> str:
        return path.read_text()

    assert pipeline.open().run()["prompt"] == "Be brief."

    @pipeline.node
    def found(holder: Holder) -> str:
        return holder.shell.find()

    with pytest.raises((DefinitionError, RunFailed), match="strict, and node 'found' has a blind spot"):
        pipeline.open().run()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("expression", "spots"),
    [
        ("Path('prompt.txt').read_text()", []),
        ("importlib.import_module('x').y", ["finds code or names at run time"]),
    ],
)
def test_check_strict_fails_on_a_blind_spot_alone(tmp_path, expression, spots):
    (tmp_path / "checked.py").write_text(TARGET.format(expression))
    command = [sys.executable, "-m", "lineage", "check", "checked.py", "--strict", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    found = [spot["what"] for spot in json.loads(done.stdout)["blind_spots"]]
    assert (found, done.returncode) == (spots, len(spots))


def test_no_workspace_is_served_anothers_data_through_a_global(tmp_path):
    pipeline = Pipeline("test")
    pipeline.input("doc", str)

    @pipeline.node
    def load(doc: str) -> int:
        INDEX["text"] = doc
        return 1

    @pipeline.node
    def answer(load: int) -> str:
        return INDEX["text"]

    with pytest.warns(UserWarning, match="shared state INDEX"):
        for name in ("kim", "lee", "kim2"):
            INDEX.clear()  # as in a new process
            with pipeline.open(name, store=tmp_path) as work:
                assert work.run({"doc": name[:3]})["answer"] == name[:3]


def test_a_result_stored_without_a_record_stays_valid_and_why_says_what_is_unknown(tmp_path):
    priced.RAN.clear()
    store = shutil.copytree(Path(priced.__file__).with_name("v1") / "shipped", tmp_path / "store")
    work, model = priced.open_quote(store, "A longer stay")
    with work:
        assert (work.run() == work.head, priced.RAN, model.calls) == (True, [], [])
        work.unpin("deposit")
        assert "what else it read was not recorded" in work.head.why("price")
