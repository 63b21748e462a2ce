"""The graph that a trace walks: a unit per function, class, object and use of a name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lineage.codehash import hazards
from lineage.codehash.sources import Sources
from lineage.codehash.trace import BlindSpot
from lineage.codehash.watch import MISSING, Watch

# A written place is `(id(owner), key)`, with this key for all of the owner. `id(owner)` is some part of it.
EVERY: Any = object()
NOTHING_WRITTEN: frozenset[object] = frozenset()


class Unit:
    """Something to hash. It is read when first visited, so a chain of any depth needs no recursion."""

    __slots__ = ("arguments", "first", "folder", "read", "without_state")

    def __init__(self, read: Callable[..., None], arguments: tuple[Any, ...], folder: str) -> None:
        self.read = read
        self.arguments = arguments
        self.folder = folder
        self.first: Reading | None = None
        self.without_state: dict[frozenset[object], Reading] = {}


class Graph:
    """The units of one pass. It keeps their objects alive, so the ids in its keys stay theirs."""

    def __init__(self) -> None:
        self.sources = Sources()
        self.units: dict[object, Unit] = {}

    def reading(self, unit: Unit, written: frozenset[object] = NOTHING_WRITTEN) -> Reading:
        """The unit as seen by code that writes `written`."""
        reading = unit.first
        if reading is None:
            reading = unit.first = self._read(unit, NOTHING_WRITTEN)
        if written and not written.isdisjoint(reading.touched):
            if written not in unit.without_state:
                unit.without_state[written] = self._read(unit, written)
            return unit.without_state[written]
        return reading

    def _read(self, unit: Unit, written: frozenset[object]) -> Reading:
        reading = Reading(self, written, unit.folder)
        unit.read(reading, *unit.arguments)
        return reading


class Reading:
    """What one unit holds. `text` leaves out the units it links to: each answers for its own changes."""

    # Defaults, as most readings have none of these.
    label = ""  # names `text` among a trace's parts
    name = ""  # the user's spelling of the value in hand
    where = ""
    text = ""
    function: object = None
    attributes: frozenset[str] | set[str] = frozenset()
    spots: tuple[BlindSpot, ...] = ()
    spots_if_named: tuple[tuple[str, BlindSpot], ...] = ()
    writes: tuple[object, ...] = ()
    watched = False

    def __init__(self, graph: Graph, written: frozenset[object], folder: str) -> None:
        self.graph = graph
        self.written = written
        self.folder = folder
        self.links: list[Unit] = []
        self.methods: dict[Unit, str] = {}  # links that run only if some code names them
        self.touched: list[object] = []
        self.watches: list[tuple[Any, ...]] = []

    def link(self, key: object, read: Callable[..., None], *arguments: Any) -> str:
        unit = self.graph.units.get(key)
        if unit is None:
            unit = self.graph.units[key] = Unit(read, arguments, self.folder)
        self.links.append(unit)
        return "@"

    def write(self, owner: object, key: Any) -> None:
        self.writes += ((id(owner), key), id(owner))

    def is_state(self, owner: object, key: Any = EVERY) -> bool:
        places = (id(owner), key), (id(owner), EVERY)
        self.touched += places
        return places[0] in self.written or places[1] in self.written

    def is_assigned(self, owner: object, name: str) -> bool:
        """Narrower than `is_state`: filling a list does not assign its attributes."""
        self.touched.append((id(owner), name))
        return (id(owner), name) in self.written

    def has_state(self, owner: object) -> bool:
        self.touched.append(id(owner))
        return id(owner) in self.written

    def assigned_in(self, owner: object) -> set[str]:
        places = [place for place in self.written if isinstance(place, tuple) and place[0] == id(owner)]
        return {name for _, name in places if isinstance(name, str)}

    def state(self, name: str = "") -> str:
        self.spots += (hazards.state(name or self.name),)
        return "state"

    def entry(self, table: dict[Any, Any], key: Any) -> Any:
        value = dict.get(table, key, MISSING)
        self.watches.append((Watch.entry, table, key, value))
        return value

    def attribute(self, owner: Any, name: str) -> Any:
        try:
            value = getattr(owner, name, MISSING)
        except ValueError:  # an empty closure cell
            self.watches.append((Watch.probe, id(owner), lambda: repr(owner), repr(owner)))
            return MISSING
        self.watches.append((Watch.attribute, owner, name, value))
        return value

    def class_entry(self, cls: type, name: str) -> Any:
        value = vars(cls).get(name, MISSING)
        self.watches.append((Watch.class_entry, cls, name, value))
        return value

    def items(self, owner: object, role: str, live: Any) -> list[Any]:
        items = list(live)
        self.watches.append((Watch.items, owner, role, live, items))
        return items

    def probe(self, owner: object, look: Callable[[], Any], part: object = None) -> Any:
        seen = look()
        self.watches.append((Watch.probe, (id(owner), "probe", part, self.written), look, seen))
        return seen
