"""What a workspace is doing now, and a run as it stands while it goes."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lineage.base.hashing import tagged_hash
from lineage.data.encoding import to_json
from lineage.engine.activity import Onlooker
from lineage.engine.progress import MARKS
from lineage.engine.timeline import Timeline
from lineage.errors import UnknownName
from lineage.graph.graph import Graph
from lineage.history.view import RunView, parse_outline
from lineage.store.records import Ref, load_changes, node_of
from lineage.store.store import LEDGER, Damaged, Store

Data = dict[str, Any]
BEING_SENT = "it is being sent"
_SHOWN = (
    "id",
    "host",
    "pid",
    "action",
    "seconds",
    "sending",
    "stopping",
    "counts",
    "calls",
    "usage",
    "saved",
)


class Follower:
    """Looks at one workspace again and again."""

    def __init__(self, timeline: Timeline, graph: Graph, *, watches: bool = False) -> None:
        self._timeline, self._has_effects, self._watches = timeline, bool(graph.effects), watches
        self._onlooker = Onlooker(timeline.store, timeline.name)
        self._at_rest = self._watched = ""

    def look(self) -> Data:
        ref = self._timeline.ref()
        revision = self._revision(ref)
        going = self._onlooker.look(ref, tries_lock=revision != self._at_rest)
        if going is None:
            if self._timeline.ref() != ref:  # it has just ended
                return self.look()
            self._at_rest = revision
        elif self._watches and (run := going.get("id", self._watched)) != self._watched:
            self._onlooker.watch(ref, run)
            self._watched = run
        pending = ref and ref.pending
        return {
            "head": ref and ref.head,
            "unfinished": bool(pending),
            "waiting": len(pending.questions) if pending else 0,
            "revision": revision,
            "saves": pending.journal if pending else 0,
            "running": going is not None,
            "nodes": _events(self._timeline.store, going or {}),
            "going": {name: going[name] for name in _SHOWN if name in going} if going else None,
        }

    def _revision(self, ref: Ref | None) -> str:
        """Changes with all that a page shows, but for the saves of an unfinished run."""
        if ref is None:
            return ""
        backend, pending = self._timeline.store.backend, ref.pending
        parts: list[object] = [ref.uid, ref.head, ref.redo, pending and replace(pending, journal=0)]
        if self._has_effects:
            start = f"{LEDGER}{ref.uid}/"
            parts += [sorted(backend.keys(start)), (backend.get(f"{start}0") or b"")[:8]]  # its checksum
        return tagged_hash("revision", repr(parts))[:16]


def _events(store: Store, going: Data) -> dict[str, str]:
    if "outline" in going:
        with suppress(Damaged):  # the run has saved nothing yet
            names = parse_outline(store.blob(going["outline"])).parents
            return dict(zip(names, map(MARKS.__getitem__, going["marks"]), strict=True), **going["items"])
    return {}


def events_now(timeline: Timeline) -> dict[str, str]:
    return _events(
        timeline.store, Onlooker(timeline.store, timeline.name).look(timeline.ref(), tries_lock=False) or {}
    )


def as_it_stands(
    timeline: Timeline, view: RunView, events: dict[str, str], name: str | None = None
) -> RunView:
    """The view, with what a run that is going has not yet put in the journal or the ledger.

    Read `events` before the view, so that it holds whatever they call finished.
    Raises if `name` has no result of that run yet, for the view would give the last run's.
    """
    is_unsure = any(effect.status == "unknown" for effect in view.effects)
    if not (is_unsure or view.id is None):
        return view
    ref, onlooker = timeline.ref(), Onlooker(timeline.store, timeline.name)
    going = onlooker.look(ref, tries_lock=is_unsure)
    if ref is None or going is None:
        return view
    if going.get("sending", not ref.pending):
        view.effects = tuple(
            replace(effect, status="pending", reason=BEING_SENT) if effect.status == "unknown" else effect
            for effect in view.effects
        )
    if view.id is None and (more := onlooker.records(ref)):
        records = load_changes(json.loads(to_json(more["records"])))
        state, before = view.state, view.before
        ran = {each for each, record in state.items() if record != before.get(each)}
        view.executed = {
            each
            for each in {*ran, *records}
            if events.get(each) == "executed"
            or (each not in records and events.get(node_of(each)) in ("started", "executed", "failed"))
        }
        view.state = state.updated(records)
        if name and (event := events.get(node := node_of(name))):
            is_unfinished = event in ("queued", "started") and (name == node or name not in ran)
            if is_unfinished or (node in more["withheld"] and name not in view.executed):
                raise UnknownName(f"{name} has no saved result yet in the run that is going.")
    return view
