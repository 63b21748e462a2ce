"""Declaring a pipeline."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeVar, overload

from lineage.codehash.hints import annotations_of
from lineage.errors import DefinitionError
from lineage.graph.address import AddressLike
from lineage.graph.declarations import NO_DEFAULT, InputSpec, NodeSpec, ResourceSpec
from lineage.graph.definition import Definition
from lineage.workspace import Settings, Workspace, open_workspace

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from distributed import Client

    from lineage.execution.events import Event

F = TypeVar("F", bound=Callable[..., Any])


class Pipeline:
    """Inputs, resources, and the nodes that read them."""

    _first_run_can_be_undone = False

    def __init__(self, name: str, *, strict: bool = False) -> None:
        """With `strict`, a node that has a blind spot and is not volatile is a `DefinitionError`."""
        if not isinstance(name, str) or not name:
            raise DefinitionError(f"A pipeline's name is a non-empty string, not {name!r}.")
        self._definition = Definition(name, strict=strict)

    @property
    def name(self) -> str:
        return self._definition.name

    def input(self, name: str, type: Any, default: Any = NO_DEFAULT) -> None:
        """Declare a value that edits set."""
        self._definition.add(InputSpec(name, type, default), _caller())

    def file(self, name: str, path: str | os.PathLike[str], *, binary: bool = False) -> None:
        """Declare an input that every `run` reads from a file: a `str`, or `bytes`. It counts by content."""
        spec = InputSpec(name, bytes if binary else str, path=Path(path).absolute(), binary=binary)
        self._definition.add(spec, _caller())

    def files(
        self, name: str, folder: str | os.PathLike[str], pattern: str = "**/*", *, binary: bool = False
    ) -> None:
        """Like `file`, for a folder: a dict from relative path to content, without hidden files."""
        if not isinstance(pattern, str) or not pattern or Path(pattern).is_absolute():
            raise DefinitionError(
                f"Input {name!r}: the pattern must be relative, like '*.md', not {pattern!r}."
            )
        kind = dict[str, bytes] if binary else dict[str, str]
        spec = InputSpec(name, kind, path=Path(folder).absolute(), pattern=pattern, binary=binary)
        self._definition.add(spec, _caller())

    def resource(self, name: str, type: Any, default: Any = NO_DEFAULT) -> None:
        """Declare an object that `open` hands over and that is never stored. `T | None` makes it optional."""
        self._definition.add(ResourceSpec(name, type, default), _caller())

    @overload
    def node(self, fn: F, **options: Any) -> F: ...

    @overload
    def node(
        self,
        fn: None = None,
        *,
        name: str | None = None,
        inputs: Mapping[str, AddressLike] | None = None,
        each: str | tuple[str, ...] | None = None,
        when: AddressLike | list[AddressLike] | None = None,
        on_error: str = "raise",
        volatile: bool = False,
        version: str | int | None = None,
        retries: int = 0,
        timeout: float | None = None,
        effect: str | None = None,
        approval: bool = False,
        observe: bool = True,
        batch: int | None = None,
        nested: bool = False,
    ) -> Callable[[F], F]: ...

    def node(self, fn: Any = None, **options: Any) -> Any:
        """Declare a step, as a decorator or a call. The function is returned unchanged."""
        if fn is None:
            return lambda function: self._declare(function, options)
        return self._declare(fn, options)

    def include(
        self, pipeline: Pipeline, name: str, *, inputs: Mapping[str, AddressLike] | None = None
    ) -> None:
        """Add another pipeline's nodes, as `name/node`. `inputs` wires its inputs to addresses of this one.

        Its other inputs become `name/input`, and resources are shared by name.
        """
        if not isinstance(pipeline, Pipeline):
            raise DefinitionError(f"include takes a Pipeline, not a {type(pipeline).__name__}.")
        self._definition.include(pipeline._definition, name, {} if inputs is None else inputs, (), _caller())

    def open(
        self,
        name: str | None = None,
        store: str | os.PathLike[str] | None = None,
        resources: Mapping[str, object] | None = None,
        workers: int | None = None,
        executor: Executor | Client | None = None,
        on_event: Callable[[Event], object] | None = None,
    ) -> Workspace:
        """The workspace of that name (by default the pipeline's). Opening one changes nothing."""
        settings = Settings(
            self._definition, resources, workers, executor, on_event, self._first_run_can_be_undone
        )
        return open_workspace(self.name if name is None else name, store, settings)

    def __repr__(self) -> str:
        return f"<Pipeline {self.name!r}>"

    def _declare(self, fn: F, options: Mapping[str, Any]) -> F:
        caller = _caller()
        self._definition.add(NodeSpec.from_options(fn, options, _local_names(fn, caller)), caller)
        return fn


def definition_of(pipeline: Pipeline) -> Definition:
    """For the command line and the web page. Not public."""
    return pipeline._definition


def _caller() -> FrameType:
    """The nearest frame of the user's."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__package__") in ("lineage", "lineage.pipelines"):
        frame = frame.f_back
    return frame


def _local_names(fn: object, caller: FrameType) -> dict[str, Any] | None:
    """An annotation kept as a string may name a class that is local to the declaring function."""
    annotations = annotations_of(fn) if callable(fn) else None
    if annotations and str not in map(type, annotations.values()):
        return None
    names = caller.f_locals
    return None if names is caller.f_globals else dict(names)
