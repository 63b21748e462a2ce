"""The graph that a trace walks: a unit per function, class, object and use of a name."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any

from lineage.base.hashing import tagged_hash
from lineage.codehash import hazards
from lineage.codehash.origins import project_folder
from lineage.codehash.sources import Sources
from lineage.codehash.trace import BlindSpot
from lineage.codehash.watch import MISSING, Watch

# A write is recorded as `(id(owner), key)`, with EVERY for an unknown key, and also as a bare `id(owner)`.
EVERY: Any = object()
NOTHING_WRITTEN: frozenset[object] = frozenset()


def group(tag: str, texts: Iterable[str]) -> str:
    text = f"{tag}({','.join(texts)})"
    return text if len(text) < 500 else tagged_hash("group", text)


class Unit:
    """Something to hash. It is read when first visited, so a chain of any depth needs no recursion."""

    __slots__ = ("arguments", "first", "folder", "read", "without_state")

    def __init__(self, read: Callable[..., None], arguments: tuple[Any, ...], folder: str) -> None:
        self.read = read
        self.arguments = arguments
        self.folder = folder
        self.first: Visit | None = None
        self.without_state: dict[frozenset[object], Visit] = {}


class Units:
    """The units of one pass. They keep their objects alive, so that no id in a key is reused."""

    def __init__(self, encode: Callable[[Visit, Any, tuple[int, ...]], str]) -> None:
        self.encode = encode  # passed in, since `values.encode` imports the modules that call back to it
        self.hides_credentials = False
        self.sources = Sources()
        self.by_key: dict[object, Unit] = {}

    def visit(self, unit: Unit, written: frozenset[object] = NOTHING_WRITTEN) -> Visit:
        """The unit as seen by code that writes `written`."""
        if unit.first is None:
            unit.first = self._read(unit, NOTHING_WRITTEN)
        if not written or written.isdisjoint(unit.first.touched):
            return unit.first
        if written not in unit.without_state:
            unit.without_state[written] = self._read(unit, written)
        return unit.without_state[written]

    def _read(self, unit: Unit, written: frozenset[object]) -> Visit:
        visit = Visit(self, written, unit.folder)
        unit.read(visit, *unit.arguments)
        return visit


class Visit:
    """What was found in one unit. `text` has an `@` for each linked unit, which is hashed separately."""

    # Defaults, as most visits have none of these.
    label = ""  # names `text` among a trace's parts
    name = ""  # the user's spelling of the value in hand
    where = ""
    text = ""
    function: Any = None
    cls: type | None = None
    caches: tuple[Any, ...] = ()
    extras: tuple[tuple[str, Unit], ...] = ()  # for `Reach.more`, by label
    at_import: tuple[Unit, ...] = ()  # links that run when a class is defined
    attributes: frozenset[str] | set[str] = frozenset()
    spots: tuple[BlindSpot, ...] = ()
    spots_if_named: tuple[tuple[str, BlindSpot], ...] = ()
    writes: tuple[object, ...] = ()
    watched = False
    is_machinery = False  # a framework's object, which keeps its own books as it runs

    def __init__(self, units: Units, written: frozenset[object], folder: str) -> None:
        self.units = units
        self.sources = units.sources
        self.written = written
        self.folder = folder
        self.links: list[Unit] = []
        self.leads: list[Unit] = []  # searched for writes, but not hashed
        self.methods: dict[Unit, str] = {}  # links that run only if some code names them
        self.touched: list[object] = []  # a write to any of these places calls for another visit
        self.watches: list[tuple[Any, ...]] = []

    def encode(self, value: Any, above: tuple[int, ...] = ()) -> str:
        return self.units.encode(self, value, above)

    def locate(self, function: FunctionType) -> None:
        self.where = f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}"
        self.folder = project_folder(function.__globals__)

    def link(self, key: object, read: Callable[..., None], *arguments: Any) -> str:
        unit = self.units.by_key.get(key)
        if unit is None:
            unit = self.units.by_key[key] = Unit(read, arguments, self.folder)
        self.links.append(unit)
        return "@"

    def extra(self, label: str, key: object, read: Callable[..., None], *arguments: Any) -> None:
        self.link(("extra", key), read, *arguments)
        self.extras += ((label, self.links.pop()),)

    def extra_value(self, label: str, value: Any) -> None:
        self.extra(label, id(value), read_whole, value, self.name)

    def extra_attributes(self, label: str, owner: object, hidden: frozenset[str]) -> None:
        """Those that the user has set on a function or an enum's member."""
        names = vars(owner)
        if self.probe(names, lambda: not names.keys() <= hidden):
            self.extra(label, (id(owner), "attributes"), _read_attributes, owner, hidden, self.name)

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

    def state(self) -> str:
        self.spots += (hazards.state(self.name),)
        return "state"

    def state_if_named(self, owner: str, *names: str) -> None:
        """Written attributes, which are blind spots only if some code names them."""
        self.spots_if_named += tuple((name, hazards.state(f"{owner}.{name}")) for name in names)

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


def read_whole(visit: Visit, value: Any, name: str) -> None:
    visit.name = name
    visit.text = visit.encode(value)


def _read_attributes(visit: Visit, owner: object, hidden: frozenset[str], name: str) -> None:
    table, texts = vars(owner), []
    for key in visit.probe(owner, lambda: sorted(table.keys() - hidden)):
        visit.name = f"{name}.{key}"
        if not visit.is_assigned(owner, key):
            texts.append(f"{key}:{visit.encode(visit.entry(table, key))}")
    visit.text = group("attributes", texts)
