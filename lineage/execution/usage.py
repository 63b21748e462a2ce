"""Model calls and tokens."""

from __future__ import annotations

from collections.abc import Container, Mapping
from dataclasses import dataclass

from lineage.errors import UnknownName
from lineage.store.records import Cost, node_of


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


def total(*costs: Cost) -> Usage:
    return Usage(*(sum(cost[column] for cost in costs) for column in (1, 2, 3)))  # type: ignore[misc]


class RunUsage(Usage):
    """What one run spent. `usage[name]` is the share of a node, an item or a whole fan-out."""

    _spent: Mapping[str, Cost]
    _names: Container[str]

    def __init__(self, spent: Mapping[str, Cost], names: Container[str]) -> None:
        self.__dict__.update(vars(total(*spent.values())), _spent=spent, _names=names)

    def __getitem__(self, name: str) -> Usage:
        if name not in self._names:
            raise UnknownName(f"This run has no node named {name!r}.")
        return total(*(cost for other, cost in self._spent.items() if name in (other, node_of(other))))
