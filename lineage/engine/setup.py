"""From a request to the draft that it replays, and the nodes where the replay starts."""

from __future__ import annotations

import os
from collections.abc import Iterator

from lineage.base.hashing import tagged_hash
from lineage.data.paths import pick
from lineage.effects.status import attach_effects
from lineage.engine.decide import Decider
from lineage.engine.handedits import HandEdits
from lineage.engine.need import Need
from lineage.engine.questions import give_answer, open_questions
from lineage.engine.requests import (
    Edit,
    Pin,
    Planned,
    Recheck,
    Request,
    Reroll,
    Respond,
    Resume,
    Unpin,
    action_text,
)
from lineage.engine.sources import Sources
from lineage.engine.validity import Validity
from lineage.graph.graph import Node
from lineage.graph.structure import Program
from lineage.history.run import Run
from lineage.history.view import RunView
from lineage.store.journal import Journal
from lineage.store.records import (
    ENTRY,
    INPUT,
    LOG,
    PINS,
    SAMPLES,
    VOLATILE,
    Changes,
    Record,
    hidden_name,
    node_of,
)
from lineage.store.saved import NodeShelf, SavedCalls
from lineage.store.state import Draft
from lineage.store.store import Damaged


class Setup:
    """Raises `InputError` before anything is saved."""

    def __init__(self, program: Program, journal: Journal, request: Request, *, saves: bool = True) -> None:
        self._program, self._journal, self._saves = program, journal, saves
        store, ref = journal.store, journal.ref
        # A turn that waits for an answer was read, and must not be lost like one that failed.
        if isinstance(request, Planned) and request.set_aside and ref.pending and not ref.pending.questions:
            request.set_aside(journal)
        self.head = store.header(ref.head) if ref.head else None
        self.draft = draft = Draft(store.state(ref.head))
        self.pending = journal.begin(program.graph.outline_digest)
        # A pin or a reroll on top of an unfinished run also finishes what that run set out to do.
        self._retries_failures = isinstance(request, Edit | Planned | Resume) or bool(self.pending.journal)
        self._is_new_graph = self.head is None or self.head.graph != program.structures.digest
        if self.head is None or self.head.outline != self.pending.outline:
            journal.artifacts.add(program.graph.outline)
        journaled, recovered = store.journal(ref)
        for name, record in journaled.items():
            draft.put(name, record)
        if self._is_new_graph:
            self._drop_what_is_gone()
        self.calls = SavedCalls(store, ref)
        self._apply(request, recovered)
        if not (isinstance(request, Resume) and self.pending.action):
            self.pending.action = action_text(request)
        for name in {*draft.changes, *journaled}:
            if name not in journaled or journaled[name] != draft.get(name):
                journal.note_edit(name, draft.get(name))
        self.validity = Validity(program, journal.artifacts)
        self.decider = Decider(
            draft,
            journal.artifacts,
            program,
            self.validity,
            refresh=self.pending.refresh,
            reroll=set(self.pending.reroll),
            recovered=recovered,
            reread=self.pending.reread,
            recheck=self.pending.recheck,
            needed=None if self.pending.targets is None else program.graph.needed_for(self.pending.targets),
            waiting=open_questions(self.pending) if isinstance(request, Respond) else {},
            restructured=self._is_new_graph or bool(self._changed_resources()),
        )

    def seeds(self) -> Iterator[Node]:
        graph, pending = self._program.graph, self.pending
        if self._is_new_graph:
            yield from graph.nodes.values()
            return
        for resource in self._changed_resources():
            yield from graph.users[resource]
        yield from self.validity.outdated(self.draft.base)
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
        if pending.recheck is not None:
            named = {node_of(name) for name in pending.recheck}
            yield from (node for node in graph.nodes.values() if not named or node.name in named)
        if pending.refresh:
            yield from graph.volatile
        if pending.reread:
            yield from (node for node in graph.nodes.values() if node.entry)

    def shelf_of(self, need: Need) -> NodeShelf:
        """Where the need's calls are saved. Called from the node's own thread."""
        spec, samples = need.node.spec, self._samples(need.node.name)
        owners = [tagged_hash("caller", spec.name, repr(spec.version), item) for item in need.item]
        shelf = NodeShelf(self.calls, need.name, need.key, owners, [token for _, token in samples])
        if spec.volatile:
            shelf.sample, shelf.is_volatile = f"{self.pending.id}.{self.pending.refreshes}", True
        if need.reroll:
            # An unfinished reroll of format 1 has no token.
            shelf.sample += next((token for name, token in samples if name in (need.name, spec.name)), "1")
        return shelf

    def _samples(self, node: str) -> list[list[str]]:
        record = self.draft.get(hidden_name(SAMPLES, node))
        return record.extra if record else []

    def _apply(self, request: Request, recovered: Changes) -> None:
        program, pending, journal = self._program, self.pending, self._journal
        sources = Sources(program.graph, program.structures, self.draft, journal.artifacts)
        by_hand = HandEdits(program.graph, self.draft, recovered)
        if isinstance(request, Planned):
            pending.reread |= request.reread
            ref = journal.ref
            head = ref.head and Run(
                attach_effects(RunView.stored(journal.store, ref.head, program.graph), ref)
            )
            request = Edit(request.plan(head or None), request.targets)
        if not isinstance(request, Resume):
            pending.questions = []  # those that still matter are asked again
        match request:
            case Respond():
                give_answer(request, pending, self.calls, journal.ref)
            case Edit(edits, targets):
                pending.targets = None if targets is None else by_hand.checked_targets(targets)
                pending.refresh, pending.refreshes = True, pending.refreshes + 1
                volatile = [name for name, made in recovered.items() if made and VOLATILE in made.marks]
                self._forget(recovered, volatile)
                sources.read_files(journal, saves=self._saves)
                sources.edit({} if edits is None else edits)
            case Pin(node, value, merge):
                by_hand.pin(node, value, program.structures, journal.artifacts, merge=merge)
            case Unpin(node):
                by_hand.unpin(node)
            case Recheck(nodes):
                for node in nodes:
                    by_hand.check_name(node, "recheck")
                pending.recheck = list(nodes)
            case Reroll(node):
                by_hand.check_reroll(node)
                pending.reroll.append(node)
                samples = [[node, os.urandom(8).hex()], *self._samples(node_of(node))]
                self.draft.put(hidden_name(SAMPLES, node_of(node)), Record(SAMPLES, extra=samples))
                self._forget(recovered, [name for name in recovered if node in (name, node_of(name))])
        # An unfinished run's edits may have been made under other code than the head's.
        if self._is_new_graph or pending.journal:
            sources.read_files(journal, saves=self._saves, only_lacking=True)
            sources.complete()

    def _forget(self, recovered: Changes, names: list[str]) -> None:
        for name in names:
            del recovered[name]
            self._journal.note(name, None)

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
        artifacts, record = self._journal.artifacts, self.draft.get(name)
        compares = len(readers) > 1 and not (record and record.has_items)
        try:
            trees = [artifacts.tree(state, name) for state in (self.draft.base, self.draft) if compares]
        except Damaged:
            trees = []
        for key, nodes in readers.items():
            # `repr` keeps 1, 1.0 and True apart, and heeds a dict's order; `==` would not.
            if key is None or not trees or repr(pick(trees[0], (key,))) != repr(pick(trees[1], (key,))):
                yield from nodes
