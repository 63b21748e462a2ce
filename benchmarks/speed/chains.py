"""The workload: chains of ten trivial nodes, each chain with an input of its own."""

import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

LENGTH = 10
STYLES = {"shared": "one shared function", "closures": "distinct closures", "defs": "a def per node"}


class Link(NamedTuple):
    name: str
    parent: str
    function: Callable[[int], int]
    parameter: str


def step(x: int) -> int:
    return x + 1


def _closure(offset: int) -> Callable[[int], int]:
    def step(x: int) -> int:
        return x + offset - offset + 1

    return step


def names(chain: int) -> list[str]:
    """The chain's input, then its nodes."""
    return [f"in{chain}", *(f"n{chain}_{place}" for place in range(LENGTH))]


def inputs(nodes: int) -> dict[str, int]:
    """No two nodes see one value, so that no system gains by sharing results between them."""
    return {names(chain)[0]: chain * 100 for chain in range(nodes // LENGTH)}


def chains(nodes: int, style: str, folder: Path) -> list[list[Link]]:
    edges = [list(zip(names(c)[1:], names(c), strict=False)) for c in range(nodes // LENGTH)]
    if style == "defs":
        module = _module_of_defs([edge for chain in edges for edge in chain], folder / "many_defs.py")
        return [[Link(name, parent, getattr(module, name), parent) for name, parent in c] for c in edges]
    return [
        [
            Link(name, parent, step if style == "shared" else _closure(number * LENGTH + place), "x")
            for place, (name, parent) in enumerate(chain)
        ]
        for number, chain in enumerate(edges)
    ]


def _module_of_defs(edges: list[tuple[str, str]], path: Path) -> object:
    if not path.exists():
        defs = (f"def {name}({parent}: int) -> int:\n    return {parent} + 1\n" for name, parent in edges)
        path.write_text("\n\n".join(defs))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    sys.modules[path.stem] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
