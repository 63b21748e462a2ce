import random

import pytest

from lineage.rules import Rules
from tests.rules.oracle import RandomProgram


@pytest.mark.slow
@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_random_programs_agree_with_a_naive_evaluator(first_seed):
    derived_rows = 0
    for seed in range(first_seed, first_seed + 100):
        program = RandomProgram(seed)
        text, expected = program.text(), program.expected()
        assert Rules(text).evaluate(program.facts) == expected, f"seed {seed}\n{text}"
        derived_rows += sum(len(rows) for name, rows in expected.items() if name not in program.facts)
    assert derived_rows > 300


@pytest.mark.parametrize(
    "recursive_rule",
    [
        'path(X, Z) :- edge(X, Y, "open"), path(Y, Z).',
        'path(X, Z) :- path(X, Y), edge(Y, Z, "open").',
        "path(X, Z) :- path(X, Y), path(Y, Z).",
        'path(X, Z) :- edge(X, Y, "open"), path(Y, W), path(W, Z).\n'
        'path(X, Z) :- edge(X, Y, "open"), edge(Y, Z, "open").',
        'path(X, Z) :- step(X, Z).\nstep(X, Z) :- edge(X, Y, K), K != "shut", path(Y, Z), X + 1 > 0.',
    ],
)
def test_deep_recursion_finds_every_path_in_any_order_of_atoms(recursive_rule):
    rules = Rules(f"""
        .decl edge(a: int64, b: int64, kind: symbol)
        .decl path(a: int64, b: int64)
        .decl step(a: int64, b: int64)
        path(X, Y) :- edge(X, Y, "open").
        {recursive_rule}
    """)
    for seed in range(15):
        rng = random.Random(seed)
        edges = [
            (rng.randrange(14), rng.randrange(14), rng.choice(["open", "open", "shut"])) for _ in range(24)
        ]
        paths = {(a, b) for a, b, kind in edges if kind == "open"}
        while longer := {(a, d) for a, b in paths for c, d in paths if b == c} - paths:
            paths |= longer
        assert rules.evaluate({"edge": edges})["path"] == sorted(paths)
