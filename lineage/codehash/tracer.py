"""The trace of a callable or a value: a digest of all that it reaches, and its blind spots."""

from collections.abc import Callable, Mapping
from functools import partial
from types import FunctionType, GenericAlias, MethodType, UnionType
from typing import Any

from lineage.base.hashing import tagged_hash
from lineage.codehash import access, functions, kinds, values
from lineage.codehash.callees import CREDENTIAL, is_users_function, wrapped_by
from lineage.codehash.hints import resolve_hints
from lineage.codehash.origins import project_folder
from lineage.codehash.trace import LazyParts, Trace
from lineage.codehash.units import NOTHING_WRITTEN, Unit, Units, Visit, read_whole
from lineage.codehash.uses import STORE
from lineage.codehash.walking import Walker
from lineage.codehash.watch import MISSING, Watch

_OWN_CODE = "its code"


class Tracer:
    """One pass over a pipeline's code. When `changed()` is true, a new one is needed."""

    def __init__(self, *, hides_credentials: bool = False) -> None:
        self._units = Units(values.encode)
        self._units.hides_credentials = hides_credentials
        self._watch, self._machinery = Watch(), Watch()
        self._walker = Walker(self._units, self._watch, self._machinery)
        # Closures of one factory differ in a few plain values. The rest is traced once for all of them.
        self._families: dict[object, _Family] = {}
        self._watched_functions: set[FunctionType] = set()

    def function(
        self,
        fn: Callable[..., Any],
        *,
        hints: Mapping[str, Any] | None = None,
        skip_annotations: frozenset[str] = frozenset(),
    ) -> Trace:
        """Traces a callable's code, all that it reaches, and the types of its parameters and result."""
        if hints is None:
            hints = resolve_hints(fn)
        if skip_annotations:
            hints = {name: hint for name, hint in hints.items() if name not in skip_annotations}
        if type(fn) is FunctionType and (trace := self._plain_function(fn, hints)):
            return trace
        return self._trace([Unit(_read_callable, (fn,), ""), self._signature(hints)], fn)

    def annotation(self, tp: Any) -> Trace:
        """Traces a type alone."""
        return self._trace([self._signature({"": tp})], None)

    def value(self, value: Any, name: str = "", written: frozenset[object] = NOTHING_WRITTEN) -> Trace:
        """Traces any value whole. `written` is what other code that runs beside it writes."""
        return self._trace([Unit(read_whole, (value, name), "")], None, written)

    def argument(self, fn: Any, parameter: str, value: Any, written: frozenset[object]) -> Trace:
        """Traces as much of a value as the function that is handed it uses."""
        return self._trace([Unit(_read_argument, (fn, parameter, value), "")], None, written)

    def outline(self, cls: type) -> str:
        """The digest of a class's bases, attributes and method names, without the methods' code."""
        roots = [Unit(read_whole, (cls, cls.__name__), "")]
        return self._walker.walk(roots, self._walker.all_writes(roots), enters_functions=False)[0]

    def changed(self, *, machinery: bool = True) -> bool:
        """Whether anything that was traced has since been rebound or mutated.

        Without `machinery`, apart from what is inside frameworks' objects.
        """
        return self._watch.changed() or (machinery and self._machinery.changed())

    def _signature(self, hints: Mapping[str, Any]) -> Unit:
        key = ("signature", _hints_key(hints))
        if key not in self._units.by_key:
            self._units.by_key[key] = Unit(_read_signature, (dict(hints),), "")
        return self._units.by_key[key]

    def _plain_function(self, fn: FunctionType, hints: Mapping[str, Any]) -> Trace | None:
        code, cells = fn.__code__, fn.__closure__ or ()
        try:
            held = [cell.cell_contents for cell in cells]
        except ValueError:
            return None
        names = code.co_freevars
        if fn.__defaults__ or fn.__kwdefaults__:
            defaults = functions.defaults_of(fn)
            names, held = (*names, *defaults), [*held, *defaults.values()]
        shape = tuple([None if type(value) in kinds.ATOMS else id(value) for value in held])
        key = (id(code), id(fn.__globals__), names, shape, _hints_key(hints))
        family = self._families.get(key)
        if family is None or not family.fits(cells):
            if not is_users_function(fn):
                return None
            family = self._families[key] = self._family(fn, hints, names, held)
        if fn not in self._watched_functions:
            self._watched_functions.add(fn)
            self._watch_function(fn, [(cells[index], held[index]) for index in family.constant_cells])
        return family.member(held)

    def _watch_function(self, fn: FunctionType, cells: list[tuple[Any, Any]]) -> None:
        watch = self._watch.own_attribute
        watch(fn, "__code__", fn.__code__)
        watch(fn, "__defaults__", fn.__defaults__)
        if fn.__code__.co_kwonlyargcount:
            watch(fn, "__kwdefaults__", keywords := fn.__kwdefaults__)
            if keywords:
                self._watch.items(keywords, "values", keywords.values(), list(keywords.values()))
        for cell, value in cells:
            watch(cell, "cell_contents", value)

    def _family(
        self, fn: FunctionType, hints: Mapping[str, Any], names: tuple[str, ...], held: list[Any]
    ) -> "_Family":
        cells = fn.__closure__ or ()
        uses = self._units.sources.summary(fn.__code__).uses
        state = {use.root for use in uses if use.mode == STORE and not use.path} if cells else set()
        if held:  # an API key that is only passed to a client stays out of the hash, like state
            keys = {use.root for use in uses if use.argument == CREDENTIAL}
            state |= keys - {use.root for use in uses if use.argument != CREDENTIAL}
        while True:
            plain = [
                index
                for index, value in enumerate(held)
                if type(value) in kinds.ATOMS and names[index] not in state
            ]
            root = Unit(functions.read_function, (fn, [names[index] for index in plain]), "")
            trace = self._trace([root, self._signature(hints)], fn)
            written = trace.reach.written
            found = {names[index] for index, cell in enumerate(cells) if id(cell) in written}
            if found <= state:
                break
            state |= found  # a helper assigns to one of the cells
        labels = {
            index: f"{'closure variable' if index < len(cells) else 'default'} {names[index]}"
            for index in plain
        }
        constant = [index for index in range(len(cells)) if id(cells[index]) not in written]
        return _Family(fn, held, trace, labels, constant, written)

    def _trace(self, roots: list[Unit], fn: Any, others: frozenset[object] = NOTHING_WRITTEN) -> Trace:
        digest, visits, spots, reach = self._walker.sum_up(roots, others)
        private = any(spot.private for spot in spots)
        return Trace(digest, LazyParts(partial(_parts, visits, fn)), spots, private, reach)


class _Family:
    """The trace of a function without its plain closure variables and defaults, which `member` adds."""

    def __init__(
        self,
        first: FunctionType,
        held: list[Any],
        trace: Trace,
        labels: dict[int, str],
        constant_cells: list[int],
        written: frozenset[object],
    ) -> None:
        self._cells = first.__closure__ or ()
        self._kept_alive = first, held  # their ids are in the family's key, and must not be reused
        self._trace = trace
        self._labels = labels
        self._names = ",".join(labels.values())
        self._written = written
        self._folder = project_folder(first.__globals__)
        self.constant_cells = constant_cells

    def fits(self, cells: tuple[Any, ...]) -> bool:
        """Whether a closure shares every written cell with the first, so that the same trace holds."""
        written = self._written
        return not written or all(
            cell is first or not (id(cell) in written or id(first) in written)
            for cell, first in zip(cells, self._cells, strict=True)
        )

    def member(self, held: list[Any]) -> Trace:
        trace = self._trace
        if not self._labels:
            return trace
        texts = [kinds.atom_text(held[index], self._folder) for index in self._labels]
        digest = tagged_hash("closure", trace.digest, self._names, *texts)
        parts = LazyParts(partial(self._parts, texts))
        return Trace(digest, parts, trace.blind_spots, trace.private, trace.reach)

    def _parts(self, texts: list[str]) -> dict[str, str]:
        parts = dict(self._trace.parts)
        for label, text in zip(self._labels.values(), texts, strict=True):
            parts[label] = tagged_hash("part", text, parts.get(label, ""))
        return parts


def _hints_key(hints: Mapping[str, Any]) -> tuple[object, ...]:
    return (*hints, *map(_hint_key, hints.values()))


def _hint_key(hint: Any) -> object:
    """By identity, since types that compare equal can differ in order. `list[int]` is new each time."""
    if type(hint) is GenericAlias or type(hint) is UnionType:
        return id(getattr(hint, "__origin__", None)), *map(_hint_key, hint.__args__)
    return id(hint)


def _read_signature(visit: Visit, hints: dict[str, Any]) -> None:
    for name, hint in sorted(hints.items()):
        visit.link(("hint", name, _hint_key(hint)), _read_hint, name, hint)


def _read_hint(visit: Visit, name: str, hint: Any) -> None:
    visit.label = {"": "its type", "return": "its result type"}.get(name, f"type of {name}")
    visit.name = f"in {visit.label}"
    visit.text = f"{name}:{values.encode(visit, type(None) if hint is None else hint)}"


def _read_argument(visit: Visit, fn: Any, parameter: str, value: Any) -> None:
    visit.name = parameter
    visit.text = access.link_passed(
        visit, (own_functions(fn) or [fn])[-1], parameter, value, parameter, "resource"
    )


def _read_callable(visit: Visit, fn: Any) -> None:
    visit.label, visit.name = "its callable", "self"
    for function in own_functions(fn):
        visit.locate(function)
    call = kinds.class_attribute(type(fn), "__call__")
    if not isinstance(fn, type) and is_users_function(call):
        visit.text = access.link_receiver(visit, call, fn, "self")
    else:
        visit.text = values.encode(visit, fn)


def own_functions(fn: Any) -> list[Any]:
    """The user's functions that a callable stands for, outermost first."""
    found: list[Any] = []
    while fn is not None and fn is not MISSING and not any(fn is known for known in found):
        found.append(fn)
        if isinstance(fn, partial | MethodType):
            fn = fn.func if isinstance(fn, partial) else fn.__func__
        elif (wrapped := wrapped_by(fn)) is not None or type(fn) is FunctionType:
            fn = wrapped
        else:
            fn = kinds.class_attribute(type(fn), "__call__")
    return [function for function in found if is_users_function(function)]


def _parts(visits: list[Visit], fn: Any) -> dict[str, str]:
    own = own_functions(fn)
    texts: dict[str, set[str]] = {}
    for visit in visits:
        label = _OWN_CODE if visit.function in own[-1:] else visit.label
        if label:
            texts.setdefault(label, set()).add(visit.text)
    return {label: tagged_hash("part", *sorted(found)) for label, found in texts.items()}
