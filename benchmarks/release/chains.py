"""Chains of ten trivial nodes, as a file that `lineage serve` can load. `$NODES` says how many nodes."""

import os

from lineage import Pipeline


def step(x: int) -> int:
    return x + 1


pipeline = Pipeline("chains")
for chain in range(int(os.environ["NODES"]) // 10):
    names = [f"in{chain}", *(f"n{chain}_{place}" for place in range(10))]
    pipeline.input(names[0], int, default=chain * 100)
    for name, parent in zip(names[1:], names, strict=False):
        pipeline.node(step, name=name, inputs={"x": parent})
