"""Jobs on an executor. A worker gets plain values and returns bytes; it never sees the store."""

from __future__ import annotations

import concurrent.futures
import contextvars
import copy
import json
import os
import sys
import threading
from dataclasses import dataclass, field, replace
from typing import Any

from lineage.calls import Budget, ModelCall
from lineage.data.encoding import Tree
from lineage.data.paths import ABSENT, Path
from lineage.engine.job import Job, Surroundings
from lineage.engine.shipping import Failure, Parcel
from lineage.errors import InputError, LimitReached
from lineage.events import Event
from lineage.graph.graph import Node
from lineage.graph.structure import Structures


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
    """One job, for a worker."""

    name: str
    node: str
    parcel: Parcel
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
        model, resources = order.parcel.open()
    except Exception as error:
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
    failure = None if job.error is None else Failure.of(job.error)
    return Outcome(
        job.data,
        failure,
        job.seconds,
        meter.calls,
        meter.uses_other_client,
        str(overdrawn) if overdrawn else None,
        events,
    )


class Workers:
    """An executor, for one run."""

    def __init__(self, executor: Any, structures: Structures) -> None:
        self._executor = executor
        self._structures = structures
        self._parcels: dict[tuple[Any, ...], Parcel] = {}

    def job(self, name: str, node: Node, trees: list[Tree], around: Surroundings) -> Job:
        spec = node.spec
        if spec.pure:
            return Job(name, node, trees, around)
        # Nodes that differ only in their names and sources share a parcel.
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
            self._parcels[key] = Parcel(bare, resources, self._structures.traces[node.name].digest)
        order = Order(
            name,
            node.name,
            self._parcels[key],
            [(wire.source, wire.path) for wire in node.wires],
            [[] if tree is ABSENT else [tree] for tree in trees],
            copy.copy(around.budget),
            around.streams_tokens,
        )
        return _RemoteJob(order, node, around, self)

    def submit(self, order: Order) -> Any:
        if _is_dask(self._executor):
            # Not pure, and never chained: Dask may compute a lost result again, and a model would differ.
            return self._executor.submit(
                run_node, order, key=f"{order.node}-{os.urandom(16).hex()}", pure=False
            )
        return self._executor.submit(run_node, order)


class _RemoteJob(Job):
    def __init__(self, order: Order, node: Node, around: Surroundings, workers: Workers) -> None:
        super().__init__(order.name, node, [], around)
        self._order, self._workers = order, workers

    def run(self) -> None:
        around = self._around
        try:
            self._awaited = future = self._workers.submit(self._order)
            if around.stopped.is_set():
                self.cancel()
            outcome: Outcome = future.result()
        except BaseException as error:  # the worker died, or the executor has shut down
            self.error = error
            return
        finally:
            self._awaited = None
        around.budget.take_spent(outcome.calls)
        if outcome.overdrawn:
            around.budget.overdrawn = LimitReached(outcome.overdrawn)
        self.meter.calls, self.meter.uses_other_client = outcome.calls, outcome.uses_other_client
        if around.report:
            for event in outcome.events:
                around.report(event)
        self.seconds = outcome.seconds
        if outcome.failure:
            self.error = outcome.failure.error()
        else:
            self.tree, self.data = json.loads(outcome.data), outcome.data
