"""The kinds of node. The rest of the engine knows them only as a `Shape`."""

from lineage.engine.shapes.fanout import FanOut
from lineage.engine.shapes.filing import Joined
from lineage.engine.shapes.log import Fold, LogReader
from lineage.engine.shapes.plain import Plain, Shape
from lineage.graph.graph import Node

_SHAPES: dict[str, Shape] = {
    "plain": Plain(),
    "fan_out": FanOut(),
    "log_reader": LogReader(),
    "fold": Fold(),
    "joined": Joined(),
}


def shape_of(node: Node) -> Shape:
    return _SHAPES[node.spec.shape]
