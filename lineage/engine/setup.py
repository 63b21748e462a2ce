"""From a request to the draft that it replays, and the nodes where the replay starts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from lineage.data.paths import pick
from lineage.engine.decide import Decider
from lineage.engine.handedits import HandEdits
from lineage.engine.requests import Request, Reread
from lineage.engine.sources import Sources
from lineage.graph.graph import Graph, Node
from lineage.graph.structure import Fingerprint, Structures
from lineage.store.journal import Journal
from lineage.store.records import ENTRY, INPUT, LOG, PINS, VOLATILE, Changes, Pending, node_of
from lineage.store.state import Draft
from lineage.store.store import Damaged


@dataclass
class Program:
    """A pipeline as it stands for one call: its graph, its code's hashes and its resources."""

    graph: Graph
    structures: Structures
    resources: Mapping[str, object]
    fingerprints: Mapping[str, Fingerprint]

    @property
    def resource_digests(self) -> dict[str, str]:
        return {name: fingerprint.digest for name, fingerprint in self.fingerprints.items()}


class Setup:
    """Raises `InputError` before anything is saved."""

    def __init__(self, program: Program, journal: Journal, request: Request, edits: Any) -> None:
        self._program, self._journal = program, journal
        store, ref = journal.store, journal.ref
        self.head = store.header(ref.head) if ref.head else None
        self.draft = draft = Draft(store.state(ref.head))
        self.pending = ref.pending = ref.pending or Pending(request.action)
        self._retries_failures = request.action in ("run", "resume")
        self._is_new_graph = self.head is None or self.head.graph != program.structures.digest
        self.pending.outline = program.graph.outline_digest
        if self.head is None or self.head.outline != self.pending.outline:
            journal.artifacts.add(program.graph.outline)
        journaled, recovered = store.journal(ref)
        for name, record in journaled.items():
            draft.put(name, record)
        if self._is_new_graph:
            self._drop_what_is_gone()
        self._apply(request, edits, recovered)
        journal.edits = {
            name: draft.get(name)
            for name in {*draft.changes, *journaled}
            if name not in journaled or journaled[name] != draft.get(name)
        }
        self.decider = Decider(
            draft,
            journal.artifacts,
            program.structures,
            program.fingerprints,
            refresh=self.pending.refresh,
            reroll=set(self.pending.reroll),
            recovered=recovered,
            reread=self.pending.reread,
            restructured=self._is_new_graph or bool(self._changed_resources()),
        )

    def seeds(self) -> Iterator[Node]:
        graph, pending = self._program.graph, self.pending
        if self._is_new_graph:
            yield from graph.nodes.values()
            return
        for resource in self._changed_resources():
            yield from graph.users[resource]
        for name in list(self.draft.changes):
            if name in graph.inputs:
                yield from self._readers_of_change(name)
            elif name.startswith(f"[{PINS}]") and node_of(name) in graph.nodes:
                yield graph.nodes[node_of(name)]
        retried = self.head.retry if self.head and self._retries_failures else []
        yield from (
            graph.nodes[node]
            for name in (*pending.reroll, *retried)
            if (node := node_of(name)) in graph.nodes
        )
        if pending.refresh:
            yield from graph.volatile
        if pending.reread:
            yield from (node for node in graph.nodes.values() if node.entry)

    def _apply(self, request: Request, edits: Any, recovered: Changes) -> None:
        program, draft, pending = self._program, self.draft, self.pending
        sources = Sources(program.graph, program.structures, draft, self._journal.artifacts)
        if request.action == "run":
            pending.refresh = True
            self._forget(
                recovered, [name for name, made in recovered.items() if made and VOLATILE in made.marks]
            )
            sources.read_files()
            sources.edit({} if edits is None else edits)
            pending.reread |= any(isinstance(edit, Reread) for edit in (edits or {}).values())
        elif request.action != "resume":
            seen = Draft(draft.base)
            seen.changes = {**draft.changes, **recovered}
            by_hand = HandEdits(program.graph, draft, seen)
            if request.action == "pin":
                by_hand.pin(request.node, request.value, program.structures, self._journal.artifacts)
            elif request.action == "unpin":
                by_hand.unpin(request.node)
            else:
                by_hand.check_reroll(request.node)
                pending.reroll.append(request.node)
                self._forget(recovered, [name for name in recovered if request.node in (name, node_of(name))])
        # An unfinished run's edits may have been made under other code than the head's.
        if self._is_new_graph or pending.journal:
            sources.complete()

    def _forget(self, recovered: Changes, names: list[str]) -> None:
        for name in names:
            del recovered[name]
            self._journal.results[name] = None

    def _drop_what_is_gone(self) -> None:
        graph, draft = self._program.graph, self.draft
        for name, record in list(draft.freeze().items()):
            source = graph.inputs.get(node_of(name))
            if record.kind in (INPUT, LOG, ENTRY):
                is_kept = source is not None and source.spec.is_log == (record.kind != INPUT)
            else:
                is_kept = node_of(name) in graph.nodes
            if not is_kept:
                draft.put(name, None)

    def _changed_resources(self) -> list[str]:
        before = self.head.resources if self.head else {}
        return [name for name, now in self._program.fingerprints.items() if before.get(name) != now.digest]

    def _readers_of_change(self, name: str) -> Iterator[Node]:
        readers = self._program.graph.readers.get(name, {})
        artifacts = self._journal.artifacts
        try:
            trees = [
                artifacts.tree(state, name) for state in (self.draft.base, self.draft) if len(readers) > 1
            ]
        except Damaged:
            trees = []
        for key, nodes in readers.items():
            # `repr` keeps 1, 1.0 and True apart, and heeds a dict's order; `==` would not.
            if key is None or not trees or repr(pick(trees[0], (key,))) != repr(pick(trees[1], (key,))):
                yield from nodes
