"""A protocol may describe what a parameter takes. It cannot describe what is stored."""

from dataclasses import dataclass
from typing import Protocol, TypeVar, runtime_checkable

import pytest

from lineage import DefinitionError, Pipeline, step
from tests.support import Facts

T = TypeVar("T")


class HasCity(Protocol):
    city: str


class Holds(Protocol[T]):
    city: T


@runtime_checkable
class Checked(Protocol):
    city: str


@dataclass
class Wrapper:
    place: HasCity


PROTOCOLS = [HasCity, Holds[str], Checked, HasCity | None]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_parameter_takes_what_has_the_protocols_shape(protocol):
    pipeline = Pipeline("test")
    pipeline.input("place", Facts, default=Facts(city="Rome", budget=1))
    pipeline.input("places", list[Facts], default=[Facts(city="Oslo", budget=2)])
    pipeline.resource("home", Facts, default=Facts(city="Bern", budget=3))

    @pipeline.node
    def cities(place: protocol, places: list[protocol], home: protocol) -> list[str]:
        return [place.city, places[0].city, home.city]

    @pipeline.node(each="places")
    def each(places: protocol) -> str:
        return places.city

    run = pipeline.open(store=":memory:").run()
    assert (run["cities"], run["each"]) == (["Rome", "Oslo", "Bern"], ["Oslo"])


@pytest.mark.parametrize("protocol", [*PROTOCOLS, list[HasCity], Wrapper])
@pytest.mark.parametrize("role", ["result", "input", "step"])
def test_a_protocol_is_refused_where_a_value_is_stored(protocol, role):
    pipeline = Pipeline("test")

    def place() -> protocol: ...

    with pytest.raises(DefinitionError, match=r"place.*(HasCity|Holds|Checked)"):
        if role == "step":
            step(place)()
        elif role == "input":
            pipeline.input("place", protocol)
        else:
            pipeline.node(place)
        pipeline.open(store=":memory:").run()
