from collections import Counter

import pytest

from benchmarks import stale
from benchmarks.stale import running
from benchmarks.stale.programs import PARTS, generate

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def starter():
    with running.starters(1) as pool:
        yield pool


def test_no_replay_is_silently_stale(starter):
    results = list(starter.map(stale.try_program, range(1, 4)))
    counts = sum((counted for counted, _ in results), Counter())
    assert [each for _, found in results for each in found if each.kind == stale.SILENT] == []
    assert counts["cases"] > 75 and counts[stale.NEEDLESS] < counts["executions"] / 10


def test_keys_alone_would_be_caught(starter):
    counts, _ = starter.submit(stale.try_program, 1, stale.UNCHECKED).result()
    assert counts[stale.SILENT] > 0


def test_the_benchmark_uses_every_piece():
    chains = (chain for seed in stale.seeds_for(5000, 0) for chain in generate(seed).chains)
    assert {piece.name for chain in chains for piece in chain} == set(PARTS)
