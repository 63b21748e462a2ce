"""Jobs on an executor. A worker gets plain values and returns bytes; it never sees the store."""

from __future__ import annotations

import concurrent.futures
import contextvars
import copy
import functools
import json
import os
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from lineage.data.encoding import Tree
from lineage.data.paths import ABSENT, Path
from lineage.errors import InputError, LimitReached
from lineage.execution.calls import Asked, Context, Outcome, Stopped
from lineage.execution.context import NodeContext
from lineage.execution.job import Earlier, Job, NotRun, Surroundings, describe
from lineage.execution.observing import caches
from lineage.execution.observing.watcher import Observed
from lineage.execution.prices import Tokens
from lineage.execution.remote.channels import QueueAddress
from lineage.execution.remote.proxy import Directions, Proxy, Untold
from lineage.execution.remote.serving import Desk, Switchboard, desks
from lineage.execution.remote.shipping import Failure, Packed, Parcel
from lineage.execution.trace import read_trace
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
    directions: Directions
    is_observed: bool
    earlier: Earlier | None


@dataclass(repr=False)
class Delivery:
    data: bytes = b""
    failure: Failure | None = None
    seconds: float = 0.0
    untold: Untold = field(default_factory=Untold)
    observed: list[Any] | None = None


@functools.lru_cache(maxsize=64)
def _refresh_caches(_parcel: str) -> None:
    """Once for each run."""
    caches.refresh()


def run_node(order: Order) -> Delivery:
    """On the worker. Never raises, so that the executor has nothing of the user's to log."""
    try:
        model, resources, classes = order.packed.open()
    except NotRun as error:
        return Delivery(failure=Failure.of(error))
    wires = [
        replace(wire, source=source, path=path)
        for wire, (source, path) in zip(model.wires, order.sources, strict=True)
    ]
    if isinstance(address := order.directions.address, QueueAddress):
        address.worker = sys.modules["distributed"].get_worker()
    around, proxy = Surroundings(resources, threading.Event()), Proxy(order.name, order.directions)
    trees = [each[0] if each else ABSENT for each in order.trees]
    job = Job(order.name, replace(model, name=order.node, wires=wires), trees, around, proxy)
    job.observed, job.earlier = Observed() if order.is_observed else None, order.earlier
    _refresh_caches(order.packed.token)
    contextvars.copy_context().run(job.run)
    failure = None if job.error is None else Failure.of(job.error, classes)
    untold = proxy.finish(has_result=failure is None)
    return Delivery(job.data, failure, job.seconds, untold, job.observed.rows() if job.observed else None)


class Workers:
    """An executor, for one run."""

    def __init__(self, executor: Any, program: Program) -> None:
        self.are_threads = isinstance(executor, concurrent.futures.ThreadPoolExecutor)
        self.switchboard = Switchboard(executor if _is_dask(executor) else None)
        self.is_cut_off = False
        """A worker could not reach this process, and so cannot see what others spend."""
        self.turn = threading.Lock()
        self._executor = executor
        self._structures = program.structures
        self._parcels: dict[tuple[Any, ...], Parcel | NotRun] = {}
        self._targets = {node.spec.effect for node in program.graph.effects.values()}

    def job(
        self, name: str, node: Node, trees: list[Tree], around: Surroundings, context: NodeContext
    ) -> Job:
        # Effects are applied here, so a copy of their target elsewhere would show another file or state.
        if node.spec.pure or not self._targets.isdisjoint(node.resources.values()):
            return Job(name, node, trees, around, context)
        if self.are_threads:
            return _PooledJob(name, node, trees, around, context, self)
        return _RemoteJob(name, node, trees, around, context, self, self._parcel(node, around))

    def close(self) -> None:
        self.switchboard.release()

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
        key = (
            id(spec.fn),
            id(node.entry),
            spec.retries,
            spec.timeout,
            spec.batch,
            spec.each,
            node.is_fanned_out,
            *node.resources.items(),
            *types,
        )
        if key not in self._parcels:
            bare = replace(
                node,
                spec=replace(spec, namespace=None, scope=None, inputs={}, when=()),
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
        context: NodeContext,
        workers: Workers,
        parcel: Parcel | NotRun,
    ) -> None:
        super().__init__(name, node, trees, around, context, workers)
        self._parcel, self._home = parcel, context

    def _run(self) -> None:
        parcel, workers = self._parcel, self._workers
        if isinstance(parcel, NotRun):
            raise NotRun(str(parcel))
        with workers.turn if workers.is_cut_off and self._home.budget.is_limited else nullcontext():
            delivery = self._send(parcel)
        self.seconds = delivery.seconds
        if self.observed and delivery.observed:
            self.observed.take_in(delivery.observed)
        if delivery.failure:
            self.error = delivery.failure.error(parcel.contents.classes)
        else:
            self.tree, self.data = json.loads(delivery.data), delivery.data

    def _send(self, parcel: Parcel) -> Delivery:
        context, switchboard, token = self._home, self._workers.switchboard, os.urandom(16).hex()
        desk = desks[os.getpid(), token] = Desk(context)
        try:
            order = Order(
                self.name,
                self.node.name,
                parcel.packed,
                [(wire.source, wire.path) for wire in self.node.wires],
                [[] if tree is ABSENT else [tree] for tree in self.trees],
                Directions(token, switchboard.hold(), context.streams, copy.copy(context.budget)),
                self.observed is not None,
                self.earlier,
            )
            delivery: Delivery = self._on_executor(run_node, order)
        finally:
            del desks[os.getpid(), token]
            switchboard.release()
        self._catch_up(desk, delivery.untold)
        return delivery

    def _catch_up(self, desk: Desk, untold: Untold) -> None:
        context = self._home
        self._workers.is_cut_off |= untold.was_cut_off
        if untold.backlog:
            desk.start(untold.backlog)
        for event in untold.events:
            context.emit(desk.attempt, event.kind, event.text)
        shown = read_trace([vars(entry) for entry in untold.entries])
        for entry, row in zip(untold.entries, shown, strict=True):
            if entry.kind != "call":
                context.is_private = True
            elif entry.counts:
                asked = Asked(entry.kind, entry.name, "", json.dumps(row["prompt"], ensure_ascii=False), "")
                tokens = Tokens(entry.input_tokens, entry.output_tokens)
                with suppress(LimitReached, Stopped):  # the run sees both for itself
                    context.report(
                        asked, Outcome(None, entry.got, tokens, entry.error), entry.cost, entry.seconds
                    )
