"""What tracing a function gives."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class BlindSpot:
    """Something the code reaches that the hash cannot see. `private` forbids sharing its results."""

    label: str
    reason: str
    private: bool
    where: str = ""

    def __str__(self) -> str:
        return f"{self.label}{f' ({self.where})' if self.where else ''}: {self.reason}"


@dataclass(frozen=True, slots=True)
class Trace:
    """`parts` maps labels such as "helper clean" to digests, so that two traces can say how they differ."""

    digest: str
    parts: Mapping[str, str]
    blind_spots: tuple[BlindSpot, ...]
    private: bool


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
