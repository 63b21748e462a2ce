"""What tracing a function gives."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import CodeType, FunctionType
from typing import Any, NamedTuple


@dataclass(frozen=True, slots=True)
class BlindSpot:
    """Something the code reaches that the hash cannot see. `private` forbids sharing its results."""

    label: str
    reason: str
    private: bool
    where: str = ""

    def __str__(self) -> str:
        return f"{self.label}{f' ({self.where})' if self.where else ''}: {self.reason}"


class Entered(NamedTuple):
    """A function's code, by names that another process can look for."""

    module: str
    qualname: str
    line: int = 0


@dataclass(eq=False)
class Reach:
    """What a trace came across, apart from its digest."""

    more: dict[str, str] = field(default_factory=dict)
    """Parts that count, but in a result's record: in its key, they would void the results of older stores."""
    functions: list[FunctionType] = field(default_factory=list)
    classes: set[type] = field(default_factory=set)
    caches: list[Any] = field(default_factory=list)
    """Helpers and properties that `functools` caches."""
    written: frozenset[object] = frozenset()
    hashed: list[tuple[str, list[object]]] = field(default_factory=list)
    """The names of the data that it reads, each with the places where a write would change it."""

    @cached_property
    def code(self) -> frozenset[Entered]:
        """With the lambdas, comprehensions and functions inside the functions."""
        found = [(str(each.__globals__.get("__name__", "")), each.__code__) for each in self.functions]
        for module, code in found:  # the loop appends to it
            found += [(module, inner) for inner in code.co_consts if isinstance(inner, CodeType)]
        return frozenset(Entered(module, code.co_qualname, code.co_firstlineno) for module, code in found)


@dataclass(frozen=True, slots=True)
class Trace:
    """`parts` maps labels such as "helper clean" to digests, so that two traces can say how they differ."""

    digest: str
    parts: Mapping[str, str]
    blind_spots: tuple[BlindSpot, ...]
    private: bool
    reach: Reach = field(compare=False, repr=False)


class LazyParts(Mapping[str, str]):
    """Parts that are worked out when first asked for: most traces are only ever compared by digest."""

    __slots__ = ("_make", "_parts")

    def __init__(self, make: Callable[[], dict[str, str]]) -> None:
        self._make = make
        self._parts: dict[str, str] | None = None

    def _made(self) -> dict[str, str]:
        if self._parts is None:
            self._parts = self._make()
        return self._parts

    def __getitem__(self, label: str) -> str:
        return self._made()[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._made())

    def __len__(self) -> int:
        return len(self._made())

    def __repr__(self) -> str:
        return repr(self._made())

    def __reduce__(self) -> tuple[type[dict[str, str]], tuple[dict[str, str]]]:
        return dict, (self._made(),)
