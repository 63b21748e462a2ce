"""Ctrl-C at each step of a request. The traceback is kept meanwhile, as a notebook keeps it.

A sample of the steps in the stores' code is tried; with LINEAGE_TEST_EVERY_STEP=1, every step of the runtime.
"""

import dis
import functools
import itertools
import os
import sys
from pathlib import Path

import pytest

import lineage
from lineage.execution.threads import in_thread
from lineage.store.connect import connect
from lineage.upkeep.gc import collect_garbage
from tests.support import probed

ROOT = Path(lineage.__file__).parent
EVERYWHERE = bool(os.environ.get("LINEAGE_TEST_EVERY_STEP"))
HOLDERS = ("interrupts", "locks", "leases", "memory", "disk", "server", "backend", "journal", "contextlib")
PATIENCE = 20


@functools.cache
def is_watched(file):
    is_ours = file.startswith(str(ROOT)) or file.endswith("contextlib.py")
    return is_ours and (EVERYWHERE or Path(file).stem in HOLDERS)


@functools.cache
def signal_free(code):
    """Python looks for no signal between the end of a `with` block and the call of `__exit__`."""
    steps = list(dis.get_instructions(code))
    entries = {step.positions for step in steps if step.opname == "WITH_EXCEPT_START"}
    return {step.offset for step in steps if step.positions in entries or step.opname == "NOP"}


def traced(act, target=None):
    """The places that `act` passes, and the interruption, if it passed `target`."""
    places = {}

    def trace(frame, event, _):
        code = frame.f_code
        if not is_watched(code.co_filename):
            return None
        if event == "exception" or (event == "line" and frame.f_lasti in signal_free(code)):
            return trace
        if event != "line" and code.co_flags & 0x20:  # a generator is interrupted at its lines
            return trace
        caller = frame.f_back
        while caller.f_code.co_filename.endswith(("contextlib.py", "interrupts.py")):
            caller = caller.f_back
        place = Path(code.co_filename).name, frame.f_lineno, event, caller.f_code.co_name, caller.f_lineno
        places[place] = None
        if place == target:
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        act()
    except KeyboardInterrupt as interruption:
        return places, interruption
    finally:
        sys.settrace(before)
    return places, None


def some(places, most):
    return list(places)[:: 1 if EVERYWHERE else len(places) // most + 1]


def counting(store, name="kim"):
    pipeline, _ = probed()
    pipeline.input("n", int, default=0)

    @pipeline.node
    def double(n: int) -> int:
        return 2 * n

    return pipeline.open(name, store=store)


def promptly(act):
    """On another thread, to which nothing that this one still holds is open."""
    return in_thread(act).result(PATIENCE)


@pytest.mark.slow
@pytest.mark.parametrize("request_kind", ["run", "undo", "gc"])
def test_the_process_can_run_again(store, request_kind, monkeypatch):
    monkeypatch.setattr("lineage.store.postgres.leases._BEAT_SECONDS", 0.005)
    work, other, numbers = counting(store), counting(store, "lee"), itertools.count(1)
    work.run()
    work.run({"n": -1})
    n = -2
    act = {"run": lambda: work.run({"n": n}), "undo": work.undo, "gc": lambda: collect_garbage(store)}
    places, _ = traced(act[request_kind])
    kept = []
    for place in some(places, 40 if request_kind == "run" else 10):
        n = next(numbers)
        kept.append(traced(act[request_kind], place)[1])
        try:
            assert promptly(lambda n=n: other.run({"n": n}))["double"] == 2 * n
            assert promptly(lambda n=n: work.run({"n": n}))["double"] == 2 * n
            assert work.run({"n": n})["double"] == 2 * n
        except BaseException as error:
            error.add_note(f"after Ctrl-C at {place}")
            raise
        if request_kind == "gc":
            other.delete(collect=False)
    assert sum(map(bool, kept)) > len(kept) / 2
    assert work.verify() == []


@pytest.mark.slow
def test_a_store_whose_making_was_cut_short_is_not_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules[__name__], "is_watched", lambda file: file.endswith("folder.py"))
    places, _ = traced(counting(tmp_path / "whole").run)
    for number, place in enumerate({each[:3]: each for each in places if each[2] == "line"}.values()):
        folder = tmp_path / str(number)
        traced(counting(folder).run, place)
        assert connect(folder).refs() == [], place
        assert counting(folder).run({"n": 1})["double"] == 2
