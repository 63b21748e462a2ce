"""What a pipeline's author wrote down, before it is checked as a whole."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, Final, Literal

from lineage.base.limits import MAX_NODES
from lineage.data.classes import type_name
from lineage.errors import DefinitionError, suggest
from lineage.graph.address import AddressLike
from lineage.graph.typecheck import assignable

NO_DEFAULT: Final[Any] = object()
_OPTIONS = (
    "name",
    "inputs",
    "each",
    "when",
    "on_error",
    "volatile",
    "version",
    "retries",
    "timeout",
    "effect",
    "approval",
    "observe",
    "batch",
    "nested",
)
_USUAL = frozenset({"name", "inputs"})


@dataclass(slots=True)
class InputSpec:
    name: str
    annotation: Any
    default: Any = NO_DEFAULT
    path: Path | None = None
    """The file, or with `pattern` the folder, that holds the value."""
    pattern: str | None = None
    binary: bool = False
    is_log: bool = False


@dataclass(slots=True)
class ResourceSpec:
    name: str
    annotation: Any
    default: Any = NO_DEFAULT
    origin: str | None = None
    """The included pipeline that declared it, if this one has not."""


@dataclass(slots=True)
class WiredInput:
    """An input of an included pipeline, which stands for an address of the including one."""

    name: str
    annotation: Any
    address: AddressLike
    scope: Mapping[str, str] | None = None


@dataclass(slots=True)
class NodeSpec:
    name: str
    fn: Callable[..., Any]
    inputs: Mapping[str, AddressLike] = field(default_factory=dict)
    each: str | None = None
    beside: tuple[str, ...] = ()
    """The further parameters that get an item each."""
    when: tuple[AddressLike, ...] = ()
    on_error: str = "raise"
    volatile: bool = False
    version: str | int | None = None
    retries: int = 0
    timeout: float | None = None
    effect: str | None = None
    approval: bool = False
    observe: bool = True
    batch: int | None = None
    nested: bool = False
    namespace: Mapping[str, Any] | None = None
    """The local names around the declaration, for annotations written as strings."""
    scope: Mapping[str, str] | None = None
    """For an included node: the names that it knows, and what each is called here."""
    shape: Literal["plain", "fan_out", "log_reader", "fold", "joined"] = "plain"
    over: str | None = None
    """The log that a log reader reads, or the log reader that a fold follows."""
    only: type | None = None
    scoped: tuple[str | None, list[str]] | None = None
    """For a fold that divides its log into scopes: the gate, and the nodes to file. See `store/scopes.py`."""
    pure: bool = False
    """Quick, and with no outside effect, so a preview may compute it to see further."""

    @classmethod
    def from_options(
        cls, fn: Callable[..., Any], options: Mapping[str, Any], namespace: Mapping[str, Any] | None
    ) -> NodeSpec:
        if options.keys() <= _USUAL and callable(fn):  # most nodes, and a graph may have very many
            name, inputs = options.get("name"), options.get("inputs", {})
            if name is not None and type(inputs) is dict:
                return cls(name, fn, inputs.copy(), namespace=namespace)
        given = {option: value for option, value in options.items() if value is not None}
        name = given.pop("name", None)
        if name is None:
            name = getattr(getattr(fn, "func", fn), "__name__", "<lambda>")
            if name == "<lambda>":
                raise DefinitionError(f"{fn!r} needs a name to be a node: pipeline.node(fn, name=...).")
        when = given.pop("when", [])
        for option in given.keys() - _OPTIONS:
            raise DefinitionError(f"Node {name!r}: there is no option {option!r}.{suggest(option, _OPTIONS)}")
        if isinstance(each := given.get("each"), tuple | list) and each:
            given["each"], given["beside"] = each[0], tuple(each[1:])
        spec = cls(
            name, fn, when=tuple(when) if isinstance(when, list) else (when,), namespace=namespace, **given
        )
        spec._check_options()
        spec.inputs = dict(spec.inputs)
        spec.shape = "plain" if spec.each is None else "fan_out"
        return spec

    @property
    def itemized(self) -> tuple[str, ...]:
        return () if self.each is None else (self.each, *self.beside)

    def _check_options(self) -> None:
        seconds = self.timeout
        for is_right, demand in (
            (callable(self.fn), f"it must be a function, not {self.fn!r}"),
            (isinstance(self.inputs, Mapping), "inputs= takes a dict of parameter to address"),
            (isinstance(self.effect, str | None), "effect= takes the name of a resource"),
            (self.effect or not self.approval, "approval= goes with effect="),
            (
                self.batch is None or (type(self.batch) is int and self.batch > 0),
                "batch= takes a whole number, 1 or more",
            ),
            (self.each or not (self.batch or self.nested), "batch= and nested= go with each="),
            (isinstance(self.nested, bool), "nested= takes True or False"),
            (not (self.nested and self.beside), "nested= goes with one collection"),
            (isinstance(self.observe, bool), "observe= takes True or False"),
            (
                all(isinstance(name, str) for name in self.itemized)
                and len({*self.itemized}) == len(self.itemized),
                "each= takes the name of a parameter, or a tuple of different ones",
            ),
            (self.on_error in ("raise", "skip"), f"on_error= takes 'raise' or 'skip', not {self.on_error!r}"),
            (isinstance(self.version, str | int | float | None), "version= takes a string or a number"),
            (type(self.retries) is int and self.retries >= 0, "retries= takes a whole number, 0 or more"),
            (
                seconds is None or (isinstance(seconds, int | float) and 0 < seconds < 1e9),
                "timeout= takes a positive number of seconds",
            ),
        ):
            if not is_right:
                raise DefinitionError(f"Node {self.name!r}: {demand}.")


Spec = InputSpec | ResourceSpec | WiredInput | NodeSpec


class Declarations:
    def __init__(self, pipeline: str, *, strict: bool = False) -> None:
        self.pipeline, self.strict = pipeline, strict
        self.specs: dict[str, Spec] = {}
        self.glossary: dict[str, str] = {}
        """For a graph that a library wires: its terms, and what `why` says in their place."""
        self.includes: dict[str, str] = {}
        """By prefix, the name of the pipeline that was included."""
        self.essential: tuple[str, ...] = ()
        """The nodes that `targets` cannot put off."""
        self._cells: dict[str, CodeType] = {}

    def add(self, spec: Spec, caller: FrameType | None = None) -> None:
        name = spec.name
        if not isinstance(name, str) or not name or "[" in name:
            raise DefinitionError(f"{name!r} cannot be a name: use a non-empty string without '['.")
        # Running a notebook's cell again redefines what it declared. In a file, a repeat is a mistake.
        cell = caller.f_code if caller and "__file__" not in caller.f_globals else None
        known = self.specs.get(name)
        if (
            isinstance(spec, ResourceSpec)
            and isinstance(known, ResourceSpec)
            and (spec.origin or known.origin)
        ):
            spec = self._shared(known, spec)
        elif (known or name in self.includes) and (cell is None or self._cells.get(name, cell) is cell):
            raise DefinitionError(
                f"Pipeline {self.pipeline!r} has something named {name!r} already{self._from(name)}."
            )
        if len(self.specs) >= MAX_NODES:
            raise DefinitionError(f"Pipeline {self.pipeline!r} is past the limit of {MAX_NODES:,} nodes.")
        self.specs[name] = spec
        if cell:
            self._cells[name] = cell

    def _from(self, name: str) -> str:
        prefixes = [prefix for prefix in self.includes if f"{name}/".startswith(f"{prefix}/")]
        origin = self.includes[prefixes[0]] if prefixes else getattr(self.specs[name], "origin", None)
        return f", from the included pipeline {origin!r}" if origin else ""

    def _shared(self, one: ResourceSpec, other: ResourceSpec) -> ResourceSpec:
        """It gets the narrower type, and the including pipeline's default."""
        own, second = (other, one) if other.origin is None else (one, other)
        sides = [
            f"{type_name(each.annotation)} in {each.origin or self.pipeline!r}" for each in (own, second)
        ]
        fitting = [
            a
            for a, b in ((own, second), (second, own))
            if assignable(a.annotation, b.annotation) is not False
        ]
        if not fitting:
            raise DefinitionError(
                f"The resource {own.name!r} is shared by name, but is {' and '.join(sides)}."
            )
        defaults = [each.default for each in (own, second) if each.default is not NO_DEFAULT]
        if (
            own.origin
            and len(defaults) == 2
            and defaults[0] is not defaults[1]
            and defaults[0] != defaults[1]
        ):
            raise DefinitionError(
                f"The resource {own.name!r} has other defaults in {own.origin!r} and {second.origin!r}. "
                f"Declare it in {self.pipeline!r} before including them."
            )
        return ResourceSpec(own.name, fitting[0].annotation, (*defaults, NO_DEFAULT)[0], own.origin)
