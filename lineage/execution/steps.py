"""Steps: functions whose results are saved until their node has published."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from types import MethodType
from typing import Any, NamedTuple, TypeVar, cast

from lineage.codehash import Tracer, resolve_hints
from lineage.codehash.hints import signature_of
from lineage.data.classes import NotData
from lineage.data.encoding import Tree, encode, to_bytes
from lineage.data.rendering import jsonable
from lineage.data.valuetype import Misfit, ValueType, value_type
from lineage.errors import DefinitionError
from lineage.execution.calls import Call, Outcome, current_place
from lineage.execution.job import WrongType, describe
from lineage.execution.observing.watcher import Observed, current_watcher
from lineage.execution.observing.watching import Watching
from lineage.graph.structure import fingerprint_of

F = TypeVar("F", bound=Callable[..., Any])
_hashing = threading.RLock()


def step(fn: F) -> F:
    """Save each result of this function, so that a node which is resumed does not repeat it.

    Its arguments and result must be data. Outside a node it is an ordinary function.
    """
    saved = Step(fn)

    @functools.wraps(fn)
    def call(*args: Any, **kwargs: Any) -> Any:
        return saved.run(args, kwargs)

    @functools.wraps(fn)
    async def acall(*args: Any, **kwargs: Any) -> Any:
        return await saved.arun(args, kwargs)

    return cast(F, acall if inspect.iscoroutinefunction(fn) else call)


def _undecorated(fn: Callable[..., Any]) -> Callable[..., Any]:
    """A step that serves as a tool is saved once, also as a method or in a partial."""
    if type(fn) is functools.partial:
        return functools.partial(_undecorated(fn.func), *fn.args, **fn.keywords)
    if isinstance(fn, MethodType):
        return MethodType(_undecorated(fn.__func__), fn.__self__)
    is_step = inspect.isfunction(fn) and fn.__globals__.get("__name__") == __name__
    return vars(fn)["__wrapped__"] if is_step else fn


class _Types(NamedTuple):
    parameters: dict[str, ValueType]
    result: ValueType


class Step:
    """As a `tool`, it also saves a `ValueError`, whose text is an answer to the model."""

    sent_digest: str | None = None
    """On a worker, which lacks the source and so would hash the same code differently."""

    def __init__(self, fn: Callable[..., Any], kind: str = "step") -> None:
        if not callable(fn) or inspect.isclass(fn):
            raise DefinitionError(f"A {kind} is a function, not {fn!r:.60}.")
        self.fn = _undecorated(fn)
        self.kind = kind
        self.name: str = getattr(getattr(fn, "func", fn), "__name__", type(fn).__name__)
        self._subject = f"{kind.capitalize()} {self.name!r}"
        self._hashed: tuple[Tracer, str] | None = None
        with suppress(NameError):  # an annotation may name a class that comes later in the file
            _ = self.types

    def __reduce__(self) -> tuple[Any, ...]:
        # Not through the constructor, as the function may still be in the making when this is unpickled.
        return (
            object.__new__,
            (Step,),
            {name: vars(self)[name] for name in ("fn", "kind", "name", "_subject")},
        )

    @functools.cached_property
    def hints(self) -> dict[str, Any]:
        return resolve_hints(self.fn)

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        whole = signature_of(self.fn)
        if self.kind != "tool" or not isinstance(self.fn, functools.partial):
            return whole
        # What a partial has fixed is not the model's to choose. It counts with the code.
        free = [parameter for name, parameter in whole.parameters.items() if name not in self.fn.keywords]
        return whole.replace(parameters=free)

    @functools.cached_property
    def types(self) -> _Types:
        kinds = {}
        for name in [*self.signature.parameters, "return"]:
            try:
                kinds[name] = value_type(self.hints.get(name, Any))
            except NotData as error:
                part = "result" if name == "return" else f"parameter {name!r}"
                raise DefinitionError(f"{self._subject}: its {part} must be data, but {error}.") from None
        return _Types(kinds, kinds.pop("return"))

    def run(self, args: Sequence[Any], kwargs: Mapping[str, Any], label: str = "") -> Any:
        """`label` tells apart equal calls that run side by side, and so have no order."""
        if current_place.get() is None:
            return self.fn(*args, **kwargs)
        with self._call(args, kwargs, label) as call:
            if (outcome := call.saved()) is None:
                with self._running(call) as outcomes:
                    outcomes.append(self._outcome(self.fn(*args, **kwargs)))
                call.end(outcome := outcomes[0])
        return self._result(outcome)

    async def arun(self, args: Sequence[Any], kwargs: Mapping[str, Any], label: str = "") -> Any:
        if current_place.get() is None:
            return await self.fn(*args, **kwargs)
        with self._call(args, kwargs, label) as call:
            if (outcome := await call.asaved()) is None:
                with self._running(call) as outcomes:
                    outcomes.append(self._outcome(await self.fn(*args, **kwargs)))
                await call.aend(outcome := outcomes[0])
        return self._result(outcome)

    def _call(self, args: Sequence[Any], kwargs: Mapping[str, Any], label: str) -> Call:
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        try:
            trees = {name: self._argument(name, value) for name, value in bound.arguments.items()}
        except NameError as error:
            raise DefinitionError(f"{self._subject}: {error}") from None
        shown = {name: jsonable(tree) for name, tree in trees.items() if name not in ("self", "cls")}
        return Call(self.kind, self.name, [self.code_digest(), trees, label], shown, label=label)

    def _argument(self, name: str, value: Any) -> Tree:
        if name in ("self", "cls") and name not in self.hints:
            return fingerprint_of(name, value).digest
        try:
            return encode(value, self.types.parameters[name].classes)
        except NotData as error:
            raise WrongType(f"{self._subject}: its argument {name!r} must be data, but {error}.") from None

    def code_digest(self) -> str:
        if self.sent_digest:
            return self.sent_digest
        with _hashing:
            hashed = getattr(self, "_hashed", None)
            if hashed is None or hashed[0].changed():
                tracer = Tracer()
                hashed = self._hashed = tracer, tracer.function(self.fn, hints=self.hints).digest
            return hashed[1]

    @contextmanager
    def _running(self, call: Call) -> Iterator[list[Outcome]]:
        call.begin()
        outcomes: list[Outcome] = []
        observed = current_watcher.get() and Observed()
        try:
            with call.inside(), Watching(observed):
                yield outcomes
        except Exception as error:
            if not (self.kind == "tool" and isinstance(error, ValueError)):
                _pass_on(observed.rows() if observed else None)
                call.end(Outcome(error=describe(error)))
                raise
            outcomes.append(Outcome({"complaint": str(error)}, describe(error)))
        # Saved with the result, since a resumed node does not run the step again.
        outcomes[0].reply["observed"] = observed.rows() if observed else None

    def _outcome(self, value: Any) -> Outcome:
        try:
            tree = self.types.result.to_tree(value)
            to_bytes(tree)  # for the limit of size
        except Misfit as misfit:
            raise WrongType(
                f"{self._subject}: its result does not fit its annotation: {misfit.at(self.name)}"
            ) from None
        except NotData as error:
            raise WrongType(f"{self._subject}: its result cannot be stored: {error}.") from None
        return Outcome({"result": tree}, jsonable(tree))

    def _result(self, outcome: Outcome) -> Any:
        """From its tree even the first time, so that a resumed node sees just what the first one saw."""
        _pass_on(outcome.reply.get("observed"))
        if "complaint" in outcome.reply:
            raise ValueError(outcome.reply["complaint"])
        return self.types.result.load(outcome.reply["result"])


def _pass_on(rows: list[Any] | None) -> None:
    if rows and (watcher := current_watcher.get()):
        watcher.take_in(rows)
