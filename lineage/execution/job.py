"""One execution of a node's body, with its retries and timeout. Runs on a worker thread."""

from __future__ import annotations

import concurrent.futures
import threading
import time
from collections.abc import Awaitable, Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, get_origin

from lineage.data.changes import changes_text
from lineage.data.classes import NotData
from lineage.data.codecs import codec_tag
from lineage.data.encoding import Tree, to_bytes
from lineage.data.paths import ABSENT, address_text
from lineage.data.previous import Previous
from lineage.data.valuetype import Misfit
from lineage.errors import LimitReached, LineageError, ModelError, StoreError
from lineage.execution.calls import Context, Place, Stopped, current_place
from lineage.execution.following import follow_threads
from lineage.execution.observing.watcher import Observed
from lineage.execution.observing.watching import Watching
from lineage.execution.threads import in_thread, result_of, schedule
from lineage.graph.graph import Node

if TYPE_CHECKING:
    import asyncio

_FIRST_PAUSE = 0.02
_LONGEST_PAUSE = 2.0
_FINISHED = (str, int, float, list, dict)
_CLIENTS = ("openai", "anthropic", "httpx", "httpx2")


class WrongType(LineageError, TypeError):
    """A node was handed, or returned, a value that does not fit its annotation."""


class NotRun(LineageError):
    """An executor could not run a node. The fault is not the node's own, so it is never skipped."""


@dataclass
class Surroundings:
    """What all the jobs of one run share."""

    resources: Mapping[str, object]
    stopped: threading.Event
    loop: asyncio.AbstractEventLoop | None = None
    """The caller's loop, under `arun`."""
    blocks_shared_loop: bool = False
    """An async node has called `run`, so the loop it runs on is waiting for this run."""


class Earlier(NamedTuple):
    """A `Previous`, as data."""

    value: Tree
    inputs: dict[str, Tree]
    revisions: int


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, LineageError) else f"{type(error).__name__}: {error}".rstrip(": ")


def arguments_of(node: Node, trees: list[Tree], resources: Mapping[str, object]) -> dict[str, Any]:
    """Fresh values, so that a body which changes one affects nobody else."""
    arguments = {}
    for wire, tree in zip([node.entry, *node.wires] if node.entry else node.wires, trees, strict=True):
        try:
            value = None if tree is ABSENT else wire.source_type.load(tree)
            arguments[wire.parameter] = wire.check.validate(value) if wire.check else value
        except Misfit as misfit:
            source = address_text(wire.source, wire.path)
            raise WrongType(f"its parameter {wire.parameter!r} cannot take {misfit.at(source)}") from None
    for parameter, resource in node.resources.items():
        arguments[parameter] = resources[resource]
    return arguments


def _previous(node: Node, earlier: Earlier, trees: list[Tree]) -> Previous[Any]:
    wires = {wire.parameter: (wire, tree) for wire, tree in zip(node.wires, trees, strict=True)}
    now = {name: None if wires[name][1] is ABSENT else wires[name][1] for name in earlier.inputs}
    inputs = {name: wires[name][0].source_type.view(tree) for name, tree in earlier.inputs.items()}
    return Previous(
        node.result.load(earlier.value), inputs, changes_text(earlier.inputs, now), earlier.revisions
    )


def encode_result(node: Node, value: Any) -> tuple[Tree, bytes]:
    try:
        is_own = node.spec.pure or node.spec.shape in ("log_reader", "fold")
        tree = node.result.to_tree(value, by_item=node.is_fanned_out, is_own=is_own)
        return tree, to_bytes(tree, by_item=node.is_fanned_out)
    except Misfit as misfit:
        raise WrongType(
            f"its result does not fit its annotation: {misfit.at(node.name)}"
        ) from misfit.__cause__
    except NotData as error:
        raise WrongType(f"its result cannot be stored: {error}.") from None


def _encode_batch(node: Node, values: Any, size: int) -> tuple[Tree, bytes]:
    is_flat = codec_tag(type(values)) == "$array" and values.ndim < 2 and values.dtype != object
    if is_flat and codec_tag(get_origin(kind := node.result.annotation) or kind) == "$array":
        raise WrongType(
            f"it returned an array of shape {values.shape}, which has no rows. "
            "For one number for each item, annotate it `-> list[float]`."
        )
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Collection) or len(values) != size:
        got = f"{len(values):,}" if isinstance(values, list) else f"a {type(values).__name__}"
        raise WrongType(f"it was given {size:,} items, and returned {got}, not one result for each.")
    results = [encode_result(node, value) for value in values]
    return [tree for tree, _ in results], b"[%b]" % b",".join(data for _, data in results)


def _blame(error: BaseException | None, depth: int = 0) -> str:
    """`client` if a model or its client is among the error's causes, else `code`."""
    if error is None or depth > 20:
        return "code"
    if isinstance(error, ModelError) or type(error).__module__.partition(".")[0] in _CLIENTS:
        return "client"
    causes = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__]
    return "client" if any(_blame(cause, depth + 1) == "client" for cause in causes) else "code"


class Job:
    def __init__(
        self, name: str, node: Node, trees: list[Tree], around: Surroundings, context: Context
    ) -> None:
        self.name = name
        self.node = node
        self.tree: Tree = ABSENT
        self.data = b""
        self.error: BaseException | None = None
        self.seconds = 0.0
        self.observed: Observed | None = None
        """Set before `run`, to have the body watched."""
        self.earlier: Earlier | None = None
        self.trees = trees
        # A batch that fails is split, so only a single item is tried again.
        self._size = (
            len(trees[[wire.parameter for wire in node.wires].index(node.spec.each or "")])
            if node.spec.batch
            else 0
        )
        self._retries = node.spec.retries if self._size <= 1 else 0
        self._around = around
        self._context = context
        self._has_timed_out = False
        self._awaited: concurrent.futures.Future[Any] | None = None

    def run(self) -> None:
        """Never raises: the outcome is `tree` and `data`, or `error`."""
        follow_threads()
        began, node = time.perf_counter(), self.node
        for attempt in range(self._retries + 1):
            current_place.set(Place(self._context, attempt))
            try:
                with Watching(self.observed):
                    value = self._attempt()
                    # Validators and generators are the user's code. The rest is quicker unwatched.
                    if is_encoded := node.result.may_run_code or type(value) not in _FINISHED:
                        self._encode(value)
                if not is_encoded:
                    self._encode(value)
                self.error = None
                break
            except BaseException as error:
                self.error = error
            if not self._fail(self.error, attempt):
                break
        self.seconds = time.perf_counter() - began

    def _encode(self, value: Any) -> None:
        node, size = self.node, self._size
        self.tree, self.data = _encode_batch(node, value, size) if size else encode_result(node, value)

    def cancel(self) -> None:
        if (awaited := self._awaited) is not None:
            awaited.cancel()

    def _fail(self, error: BaseException, attempt: int) -> bool:
        """End an attempt, and pause before the next. False if there is to be none."""
        stopped = self._around.stopped
        is_stop = self._has_timed_out or isinstance(error, LimitReached) or not isinstance(error, Exception)
        self._has_timed_out = False
        try:
            limit, is_hopeless = self._context.fail("stop" if is_stop else _blame(error))
        except StoreError as failure:
            self.error = failure
            return False
        if limit:  # a client or a framework has wrapped it in an error of its own
            error = self.error = LimitReached(limit)
        if type(error) is Stopped:
            self.error = NotRun("it was stopped, together with the node that runs this pipeline.")
        is_over = is_hopeless or attempt == self._retries or stopped.is_set()
        if is_over or isinstance(error, LimitReached) or not isinstance(error, Exception):
            return False
        self._context.emit(attempt + 1, "retried", describe(error))
        return not stopped.wait(min(_FIRST_PAUSE * 2 ** min(attempt, 10), _LONGEST_PAUSE))

    def _attempt(self) -> Any:
        node, timeout = self.node, self.node.spec.timeout
        arguments = arguments_of(node, self.trees, self._around.resources)
        if node.previous:
            arguments[node.previous] = self.earlier and _previous(node, self.earlier, self.trees)
        positional = [arguments.pop(name) for name in node.positional if name in arguments]
        if timeout is None:
            value = node.spec.fn(*positional, **arguments)
        else:
            value = self._wait(in_thread(lambda: node.spec.fn(*positional, **arguments)))
        return self._wait(self._schedule(value)) if hasattr(value, "__await__") else value

    def _schedule(self, awaitable: Awaitable[Any]) -> concurrent.futures.Future[Any]:
        around = self._around
        self._awaited = schedule(awaitable, around.loop, blocks_shared_loop=around.blocks_shared_loop)
        if around.stopped.is_set():
            self.cancel()
        return self._awaited

    def _wait(self, future: concurrent.futures.Future[Any]) -> Any:
        timeout = self.node.spec.timeout
        try:
            future.exception(timeout)
        except TimeoutError:
            self._has_timed_out = True
            future.cancel()  # stops a coroutine; a thread cannot be stopped, and is left to itself
            raise TimeoutError(f"no result within its timeout of {timeout:g} s") from None
        return result_of(future)
