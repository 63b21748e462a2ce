"""Jobs on an executor. A worker gets plain values and returns bytes; it never sees the store."""

from __future__ import annotations

import concurrent.futures
import contextvars
import copy
import json
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from lineage.data.encoding import Tree
from lineage.data.paths import ABSENT, Path
from lineage.errors import InputError, LimitReached
from lineage.execution.calls import Context
from lineage.execution.events import Event
from lineage.execution.job import Job, NotRun, Surroundings, describe
from lineage.execution.remote.shipping import Failure, Packed, Parcel
from lineage.graph.graph import Node
from lineage.graph.structure import Program


def check_executor(executor: object) -> None:
    if not (isinstance(executor, concurrent.futures.Executor) or _is_dask(executor)):
        raise InputError(
            f"executor= takes a Dask Client or a concurrent.futures.Executor, "
            f"not a {type(executor).__name__}."
        )


def _is_dask(executor: object) -> bool:
    distributed = sys.modules.get("distributed")
    return distributed is not None and isinstance(executor, distributed.Client)


@dataclass(repr=False)
class Order:
    """One job, for a worker. It has no repr, which an executor might log."""

    name: str
    node: str
    packed: Packed
    sources: list[tuple[str, Path]]
    trees: list[list[Tree]]
    """Each in a list, which is empty for a value that is absent."""
    budget: Budget
    streams_tokens: bool


@dataclass(repr=False)
class Outcome:
    data: bytes = b""
    failure: Failure | None = None
    seconds: float = 0.0
    calls: list[ModelCall] = field(default_factory=list)
    uses_other_client: bool = False
    overdrawn: str | None = None
    events: list[Event] = field(default_factory=list)


def run_node(order: Order) -> Outcome:
    """On the worker. Never raises, so that the executor has nothing of the user's to log."""
    events: list[Event] = []
    try:
        model, resources, classes = order.packed.open()
    except NotRun as error:
        return Outcome(failure=Failure.of(error))
    wires = [
        replace(wire, source=source, path=path)
        for wire, (source, path) in zip(model.wires, order.sources, strict=True)
    ]
    around = Surroundings(
        resources, order.budget, threading.Event(), None, events.append, order.streams_tokens
    )
    trees = [each[0] if each else ABSENT for each in order.trees]
    job = Job(order.name, replace(model, name=order.node, wires=wires), trees, around)
    contextvars.copy_context().run(job.run)
    meter, overdrawn = job.meter, order.budget.overdrawn
    failure = None if job.error is None else Failure.of(job.error, classes)
    return Outcome(
        job.data,
        failure,
        job.seconds,
        list(meter.calls),  # a body that timed out may still be adding to both
        meter.uses_other_client,
        str(overdrawn) if overdrawn else None,
        list(events),
    )


class Workers:
    """An executor, for one run."""

    def __init__(self, executor: Any, program: Program) -> None:
        self.are_threads = isinstance(executor, concurrent.futures.ThreadPoolExecutor)
        self._executor = executor
        self._structures = program.structures
        self._parcels: dict[tuple[Any, ...], Parcel | NotRun] = {}
        self._targets = {node.spec.effect for node in program.graph.effects.values()}

    def job(self, name: str, node: Node, trees: list[Tree], around: Surroundings, context: Context) -> Job:
        # Effects are applied here, so a copy of their target elsewhere would show another file or state.
        if node.spec.pure or not self._targets.isdisjoint(node.resources.values()):
            return Job(name, node, trees, around, context)
        if self.are_threads:
            return _PooledJob(name, node, trees, around, context, self)
        return _RemoteJob(name, node, trees, around, self, self._parcel(node, around))

    def submit(self, label: str, function: Callable[[Any], Any], argument: object) -> Any:
        if _is_dask(self._executor):
            # Not pure, and never chained: Dask may compute a lost result again, and a model would differ.
            return self._executor.submit(
                function, argument, key=f"{label}-{os.urandom(16).hex()}", pure=False
            )
        return self._executor.submit(function, argument)

    def _parcel(self, node: Node, around: Surroundings) -> Parcel | NotRun:
        """Nodes that differ only in their names and sources share one."""
        spec = node.spec
        types = [(wire.parameter, id(wire.source_type), id(wire.check)) for wire in node.wires]
        key = id(spec.fn), id(node.entry), spec.retries, spec.timeout, *node.resources.items(), *types
        if key not in self._parcels:
            bare = replace(
                node,
                spec=replace(spec, namespace=None, inputs={}, when=()),
                children=[],
                conditions=[],
                whole=None,
            )
            resources = {name: around.resources[name] for name in node.resources.values()}
            try:
                self._parcels[key] = Parcel(bare, resources, self._structures.traces[node.name].digest)
            except NotRun as error:
                self._parcels[key] = error
        return self._parcels[key]


class _PooledJob(Job):
    """On one of the executor's threads, where it shares everything with the run."""

    def __init__(
        self,
        name: str,
        node: Node,
        trees: list[Tree],
        around: Surroundings,
        context: Context,
        workers: Workers,
    ) -> None:
        super().__init__(name, node, trees, around, context)
        self._workers = workers
        self._submitted: Any = None

    def run(self) -> None:
        try:
            self._run()
        except Exception as error:
            self.error = error

    def cancel(self) -> None:
        super().cancel()
        if (future := self._submitted) is not None:
            with suppress(Exception):  # a client that has closed
                future.cancel()

    def _run(self) -> None:
        self._on_executor(contextvars.copy_context().run, super().run)

    def _on_executor(self, function: Callable[[Any], Any], argument: object) -> Any:
        try:
            self._submitted = future = self._workers.submit(self.node.name, function, argument)
            if self._around.stopped.is_set():
                self.cancel()
            return future.result()
        except BaseException as error:  # its workers died, or it has shut down
            reason = describe(error).partition("\n")[0].rstrip(".")
            raise NotRun(f"the executor gave no result for it ({reason}).") from error
        finally:
            self._submitted = None


class _RemoteJob(_PooledJob):
    def __init__(
        self,
        name: str,
        node: Node,
        trees: list[Tree],
        around: Surroundings,
        workers: Workers,
        parcel: Parcel | NotRun,
    ) -> None:
        super().__init__(name, node, trees, around, workers)
        self._parcel = parcel

    def _run(self) -> None:
        around, parcel = self._around, self._parcel
        if isinstance(parcel, NotRun):
            raise NotRun(str(parcel))
        order = Order(
            self.name,
            self.node.name,
            parcel.packed,
            [(wire.source, wire.path) for wire in self.node.wires],
            [[] if tree is ABSENT else [tree] for tree in self._trees],
            copy.copy(around.budget),
            around.streams_tokens,
        )
        outcome: Outcome = self._on_executor(run_node, order)
        around.budget.take_spent(outcome.calls)
        if outcome.overdrawn:
            around.budget.overdrawn = LimitReached(outcome.overdrawn)
        self.meter.calls, self.meter.uses_other_client = outcome.calls, outcome.uses_other_client
        if around.report:
            for event in outcome.events:
                around.report(event)
        self.seconds = outcome.seconds
        if outcome.failure:
            self.error = outcome.failure.error(parcel.contents.classes)
        else:
            self.tree, self.data = json.loads(outcome.data), outcome.data
