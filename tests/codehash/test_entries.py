"""Entries that the node itself changes or adds do not replay it. Entries that the user edits do."""

import pytest

from lineage.codehash import Tracer

TABLE = """
T = {"a": {"n": 0, "log": [], "text": "one"}}
ROWS = list(T.values())
def bump(row): row["n"] += 1
def node(x):
    """
WRITES = [
    'for row in T.values(): row["n"] += 1',
    'for row in T.values(): row["log"].append(x)',
    "for row in T.values(): bump(row)",
    'for name, row in T.items(): row["n"] += 1',
    'for name, row in sorted(T.items()): row["n"] = row["n"] + 1',
    'for i, (name, row) in enumerate(T.items()): row["n"] += 1',
    'for row in reversed(list(T.values())): row["n"] += 1',
    'for letter, row in zip(x, ROWS[:1]): row["n"] += 1',
    'for row in T.values(): row["n"] += 1\n    for row in T.values(): row["n"] += 1',
    '[row["log"].append(x) for _ in x for row in T.values()]',
    'row = min(T.values(), key=len); row["n"] += 1',
    'next(iter(T.values()))["n"] += 1',
    'list(T.values())[0]["log"].append(x)',
    'T[x.replace("x", "a")]["log"].append(x)',
]


@pytest.mark.parametrize("write", WRITES)
def test_a_counter_is_state_however_its_row_is_reached(load, write):
    module, tracer = load(TABLE + write), Tracer()
    first = tracer.function(module.node).digest
    module.node("x")
    assert module.T["a"]["n"] or module.T["a"]["log"]
    assert not tracer.changed()
    assert Tracer().function(module.node).digest == first
    module.T["a"]["text"] = "two"
    assert tracer.changed()
    assert Tracer().function(module.node).digest != first


@pytest.mark.parametrize("key", ["x", '"x"'])
@pytest.mark.parametrize("edit", ['T["x"].append(1)', 'T["x"] = ()', "T.default_factory = set"])
def test_an_edit_to_what_a_lookup_gives_counts(load, key, edit):
    module, tracer = load(f"T = collections.defaultdict(list)\ndef node(x): return T[{key}]"), Tracer()
    first = tracer.function(module.node).digest
    exec(edit, vars(module))
    assert tracer.changed()
    assert Tracer().function(module.node).digest != first


@pytest.mark.parametrize("factory", ["ids.__next__", "lambda: next(ids)", "lambda: [next(ids)]"])
def test_hashing_calls_no_factory_that_does_something(load, factory):
    module = load(
        f"ids = itertools.count()\nT = collections.defaultdict({factory})\ndef node(x): return T[x], T['a']"
    )
    Tracer().function(module.node)
    assert next(module.ids) == 0
