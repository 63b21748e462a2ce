"""Stale artifacts and needless executions, from the calls that were seen and the values that came of them."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from lineage.churn.observer import Call, Observer
from lineage.churn.snapshot import Artifact, Snapshot
from lineage.execution.job import encode_result
from lineage.history.run import Run

# Calls that must all agree with the rerun before a body is believed to be deterministic.
_WITNESSES = 8


class Side(NamedTuple):
    """One way of applying an edit, and what came of it."""

    run: Run | None
    artifacts: Snapshot
    calls: list[Call]
    positions: list[int]
    seconds: float

    @property
    def executed(self) -> list[str]:
        """A name for each body that ran: retries and a fold's steps count once."""
        names = {artifact.call: name for name, artifact in reversed(self.artifacts.items())}
        order = {name: rank for rank, name in enumerate(self.artifacts)}
        ran = [names.get(call, call.node) for call in dict.fromkeys(self.calls)]
        return sorted([*ran, *(self.folds if self.positions else ())], key=lambda name: order.get(name, 0))

    @property
    def folds(self) -> list[str]:
        return [name for name, artifact in self.artifacts.items() if artifact.node.spec.shape == "fold"]


class Verdict(NamedTuple):
    stale: list[str]
    needless: list[str]
    varying: list[str]
    """Made from the right values, but a rerun on those gives another result, so it cannot confirm them."""


class Judge:
    """Remembers every result of the replay, by the call that made it."""

    def __init__(self, observer: Observer, resources: Mapping[str, object]) -> None:
        self._observer = observer
        self._resources = resources
        self._made: defaultdict[Call, set[bytes]] = defaultdict(set)
        self._varying: set[str] = set()

    def judge(self, replay: Side, rerun: Side, entries_kept: int) -> Verdict:
        """`entries_kept` is how many entries of a dialogue's log the edit left as they were."""
        needless = self._needless(replay)
        if any(position < entries_kept for position in replay.positions):
            needless += replay.folds
        ran = {*replay.calls, *(replay.artifacts[name].call for name in replay.folds if replay.positions)}
        for artifact in replay.artifacts.values():
            if artifact.call and artifact.call in ran and artifact.value and not artifact.is_pinned:
                self._made[artifact.call].add(artifact.value)

        stale: list[str] = []
        varying: list[str] = []
        called = set(rerun.calls)
        for name, artifact in replay.artifacts.items():
            fresh = rerun.artifacts.get(name)
            if artifact.is_pinned or artifact.has_failed:
                continue
            if artifact.call is None or artifact.value not in self._made[artifact.call]:
                stale.append(name)
            elif fresh and fresh.call == artifact.call and fresh.value != artifact.value:
                if name in replay.folds:
                    stale.append(name)
                elif fresh.call in called:
                    is_new = artifact.call in ran
                    (varying if self._varies(name, fresh, rerun, is_new=is_new) else stale).append(name)
        return Verdict(stale, needless, varying)

    def _needless(self, replay: Side) -> list[str]:
        nodes = self._observer.graph().nodes
        names = {artifact.call: name for name, artifact in reversed(replay.artifacts.items())}
        needless = []
        for call, times in Counter(replay.calls).items():
            spec = nodes[call.node].spec
            allowed = 0 if self._made.get(call) else 1 + spec.retries
            if not spec.volatile:
                needless += [names.get(call, call.node)] * max(times - allowed, 0)
        return needless

    def _varies(self, name: str, fresh: Artifact, rerun: Side, *, is_new: bool) -> bool:
        """Whether the body gives different results by itself, rather than by something it hides."""
        node = fresh.node
        if (
            is_new
            or node.name in self._varying
            or node.spec.volatile
            or (rerun.run is not None and rerun.run.usage[name].calls)
            or any(self._again(fresh) != fresh.value for _ in range(_WITNESSES))
        ):
            self._varying.add(node.name)
        return node.name in self._varying

    def _again(self, artifact: Artifact) -> bytes | None:
        node, arguments = artifact.node, artifact.arguments(self._resources)
        positional = [arguments.pop(name) for name in node.positional if name in arguments]
        try:
            value = self._observer.bodies[node.name](*positional, **arguments)
            return encode_result(
                node, asyncio.run(_awaited(value)) if hasattr(value, "__await__") else value
            )[1]
        except Exception:  # a body that fails now and then is not deterministic either
            return None


async def _awaited(value: Any) -> Any:
    return await value


def reach(before: Snapshot, after: Snapshot) -> tuple[list[str], dict[str, str]]:
    """The artifacts that an edit reached; and the others, each with the name that it had before."""
    earlier = {artifact.basis: name for name, artifact in before.items() if artifact.value}
    present = [name for name, artifact in after.items() if artifact.value]
    unreached = {name: earlier[after[name].basis] for name in present if after[name].basis in earlier}
    return [name for name in present if name not in unreached], unreached
