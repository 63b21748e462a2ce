import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import scale
from benchmarks.documents import compare as documents
from benchmarks.speed import chains, compare
from benchmarks.speed.systems import SYSTEMS

MODULES = {"joblib": "joblib", "LangGraph": "langgraph", "Hamilton": "hamilton", "CocoIndex": "cocoindex"}
CALLS = []


def counted(x: int) -> int:
    CALLS.append(x)
    return x + 1


@pytest.mark.parametrize(
    "system",
    [
        pytest.param(name, marks=pytest.mark.peer(MODULES[name]) if name != "lineage" else ())
        for name in SYSTEMS
    ],
)
def test_every_system_is_set_up_to_reuse_what_an_edit_does_not_reach(system, tmp_path, monkeypatch):
    monkeypatch.setattr(chains, "step", counted)
    monkeypatch.setattr(counted, "__module__", counted.__module__)
    monkeypatch.setattr(counted, "__dict__", {})
    start = SYSTEMS[system](chains.chains(30, "shared", tmp_path), tmp_path)
    inputs = chains.inputs(30)
    CALLS.clear()
    assert (start()(inputs, inputs, "n2_9"), len(CALLS)) == (210, 30)
    CALLS.clear()
    vars(counted).clear()  # Hamilton marks the function, and a new process would have it unmarked
    gc.collect()  # CocoIndex opens a store only once at a time
    run = start()
    assert (run({}, inputs, "n0_9"), CALLS) == (10, [])
    assert (run({"in0": -50}, inputs | {"in0": -50}, "n0_9"), CALLS) == (-40, list(range(-50, -40)))


@pytest.mark.slow
@pytest.mark.parametrize("style", chains.STYLES)
def test_a_trial_gives_every_measure(style):
    assert compare.trial("lineage", 20, style, 120).keys() == {*compare.MEASURES, "megabytes"}


def test_the_ratio_is_to_the_fastest_peer_that_finished():
    assert compare.ratio({"lineage": 2.0, "a": 1.0, "b": 8.0, "c": None}) == 0.5
    assert compare.ratio({"lineage": 2.0, "a": None}) is None


@pytest.mark.slow
def test_a_conversation_is_stored_in_proportion_to_its_length():
    _, (_, growth, most, _) = scale.long_conversation(100)
    assert 2 < growth <= most


_COUNTING = """
import pathlib, sys
from benchmarks.documents import systems
def embed(chunk: str) -> list[float]:
    print(chunk[-20:])
    return [1.0]
systems.embed = embed
systems.SYSTEMS[sys.argv[1]](pathlib.Path(sys.argv[2]), pathlib.Path(sys.argv[3]))()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "system",
    ["lineage", "lineage, collecting", pytest.param("CocoIndex", marks=pytest.mark.peer("cocoindex"))],
)
def test_every_system_embeds_one_chunk_for_one_edit(system, tmp_path):
    documents.write_notes(notes := tmp_path / "notes", 3)
    (script := tmp_path / "counting.py").write_text(_COUNTING)

    def embedded():
        command = [sys.executable, script, system, notes, tmp_path / "store"]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
        return subprocess.run(command, check=True, capture_output=True, text=True, env=environment).stdout

    assert embedded().count("\n") == 15
    documents.edit_one(notes)
    assert embedded() == "d one more sentence.\n"
