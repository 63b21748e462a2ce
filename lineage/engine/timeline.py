"""One workspace's runs, and the moves between them that execute nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Protocol, TypeVar

from lineage.base.interrupts import always_closed
from lineage.effects.status import attach_effects
from lineage.engine.repeats import Keyed, first_answer, keyed
from lineage.errors import DefinitionError, HeadMoved, InputError, suggest
from lineage.execution.usage import Spending, summed
from lineage.history.view import RunView
from lineage.store.artifacts import item_names
from lineage.store.backend import Overtaken, ReadOnly, Write
from lineage.store.journal import Journal, answer_row, locked
from lineage.store.ledger_rows import first_row, load_ledger
from lineage.store.reach import Reach
from lineage.store.records import Answer, Cost, Ref
from lineage.store.saved import live_scratch, saved_rows
from lineage.store.store import CALL, Damaged, Store, journal_keys, own_key, seal, seal_ref, workspace_key

if TYPE_CHECKING:
    from lineage.graph.graph import Graph

T = TypeVar("T")
Follow = Callable[[Journal, RunView], None]
"""Has the outside world follow a move of the head. Without it, effects are left pending."""


class Narrator(Protocol):
    """Keeps a conversation's record. What it adds to the journal is saved by the next write."""

    def tell(self, journal: Journal, view: RunView, action: str) -> None: ...

    def discard(self, journal: Journal) -> None:
        """The user is about to give up the unfinished run."""


def check_workspace_name(name: object) -> None:
    if not isinstance(name, str) or not name or len(name) > 1000:
        raise InputError(f"A workspace's name is a string of 1 to 1,000 characters, not {name!r:.60}.")


class Timeline:
    def __init__(self, store: Store, name: str, pipeline: str | None = None) -> None:
        """With no `pipeline`, the workspace may be any pipeline's."""
        check_workspace_name(name)
        self.store = store
        self.name = name
        self._pipeline = pipeline
        self._narrator: Narrator | None = None

    def narrate(self, narrator: Narrator | None) -> None:
        self._narrator = narrator

    def tell(self, journal: Journal, view: RunView, action: str) -> None:
        if self._narrator:
            self._narrator.tell(journal, view, action)

    def ref(self) -> Ref | None:
        ref, _ = self.store.ref(self.name)
        self._check_owner(ref)
        return ref

    @always_closed
    def locked(self, is_cancelled: Callable[[], bool] = bool) -> Generator[Journal, None, None]:
        with locked(self.store, self.name, self._pipeline or "", is_cancelled) as journal:
            self._check_owner(journal.ref)
            yield journal

    def head(self, graph: Graph | None = None) -> RunView | None:
        ref = self.ref()
        return attach_effects(RunView.stored(self.store, ref.head, graph), ref) if ref and ref.head else None

    def run_ids(self) -> list[str]:
        """Oldest first, undone runs included."""
        ref = self.ref()
        return [run for run, _ in self.store.headers(ref)][::-1] if ref else []

    def runs(self, graph: Graph | None = None) -> list[RunView]:
        return [self.stored(run, graph) for run in self.run_ids()]

    def find(self, prefix: str, graph: Graph | None = None) -> RunView:
        """The run whose id starts so."""
        runs = self.run_ids()
        matches = [run for run in runs if run.startswith(prefix)]
        if len(matches) != 1 or not prefix:
            count = "no run" if not matches else "more than one run"
            hint = "" if matches else suggest(prefix, (run[:12] for run in runs))
            raise InputError(f"Workspace {self.name!r} has {count} whose id starts with {prefix!r}.{hint}")
        return self.stored(matches[0], graph)

    def unfinished(self, graph: Graph | None = None) -> RunView | None:
        """What a failed, killed or running run has so far, laid over the head."""
        return self.without_lock(lambda ref: self._unfinished(ref, graph))

    def without_lock(self, read: Callable[[Ref | None], T]) -> T:
        """Read beside a running run, whose journal goes away at the moment it finishes."""
        while True:
            ref = self.ref()
            try:
                return read(ref)
            except Damaged:
                if self.ref() == ref:
                    raise

    def at_rest(self, read: Callable[[Ref], T]) -> T:
        """Read while nothing changes. A read-only store gives no lock, so the read is checked afterwards."""
        with suppress(ReadOnly), self.locked() as journal:
            return read(journal.ref)
        while ref := self.ref():
            try:
                result = read(ref)
            except Damaged:
                if self.ref() == ref:
                    raise
            else:
                if self.ref() == ref:
                    return result
        raise InputError(f"There is no workspace named {self.name!r}.")

    def _unfinished(self, ref: Ref | None, graph: Graph | None) -> RunView | None:
        if not (ref and ref.pending):
            return None
        head = self._view(ref.head, graph)
        edits, results = self.store.journal(ref)
        made = {name: record for name, record in results.items() if record}
        gone = (
            {*item_names(name, head.state.get(name))} - {*item_names(name, record)}
            for name, record in made.items()
        )
        state = head.state.updated({**edits, **dict.fromkeys(chain.from_iterable(gone)), **made})
        payments: dict[str, list[Spending]] = {}
        for _, (name, paid) in saved_rows(self.store, live_scratch(ref)[1]):
            payments.setdefault(name, []).append(paid)
        spent = {}
        for name, parts in payments.items():
            calls, inputs, outputs, dollars = summed(parts)
            spent[name] = Cost(0.0, calls, inputs, outputs, dollars=dollars)
        return RunView(
            self.store, None, lambda: state, lambda: head.state, ref.pending.outline, (), spent, graph
        )

    def undo(
        self,
        graph: Graph | None = None,
        follow: Follow | None = None,
        *,
        to_nothing: bool = False,
        key: object = None,
        only_unfinished: bool = False,
    ) -> RunView:
        """Discard an unfinished run, or else step back one: with `to_nothing`, even from the first."""
        request = keyed(key, "undo")
        with self.locked() as journal:
            if first := first_answer(journal, request, graph):
                return self._followed(journal, first, follow, "undo")
            ref = journal.ref
            action = "discard" if ref.pending else "undo"
            left = self._view(ref.head, graph)
            parent = self.store.header(ref.head).parent if ref.head else None
            if ref.pending:
                if self._narrator:
                    self._narrator.discard(journal)
                journal.drop_pending()
            elif only_unfinished:
                raise HeadMoved(f"Workspace {self.name!r} has no unfinished run now, so nothing was undone.")
            elif ref.head and (parent or to_nothing):
                journal.step_back(parent)
            else:
                raise InputError(f"Workspace {self.name!r} has no earlier run to go back to.")
            return self._followed(journal, self._arrive(journal, left, graph, request), follow, action)

    def redo(
        self, graph: Graph | None = None, follow: Follow | None = None, *, key: object = None
    ) -> RunView:
        request = keyed(key, "redo")
        with self.locked() as journal:
            if first := first_answer(journal, request, graph):
                return self._followed(journal, first, follow, "redo")
            ref = journal.ref
            if not ref.redo:
                raise InputError(f"Workspace {self.name!r} has no undone run to redo.")
            if ref.pending:
                raise InputError(f"Workspace {self.name!r} has an unfinished run. Resume or undo it first.")
            left = self._view(ref.head, graph)
            journal.step_forward()
            return self._followed(journal, self._arrive(journal, left, graph, request), follow, "redo")

    def fork(
        self, name: str, key: object = None, graph: Graph | None = None
    ) -> tuple[str | None, RunView | None]:
        """The fork's name, and for a key that was used before, its first answer, which may be of no fork."""
        check_workspace_name(name)
        request = keyed(key, "fork", name)
        with self.locked() as journal:
            if request and (answer := journal.answered(request.id)):
                first = first_answer(journal, request, graph)
                return answer.fork, first and attach_effects(first, journal.ref)
            source = journal.ref
            if source.head is None:
                raise InputError(f"Workspace {self.name!r} has no finished run to fork.")
            fork = replace(source, name=name, uid=os.urandom(12).hex(), redo=[], pending=None)
            place = workspace_key(name)
            ledger = first_row(load_ledger(self.store, source.uid).forked(), fork.uid)
            rows = {
                **self._own_results(source, fork),
                **self._replies(source, fork),
                **ledger,
                place: seal_ref(fork),
            }
            if request:
                rows |= answer_row(
                    source.uid, request.id, Answer(source.head, False, request.asked, fork=name)
                )
            write = Write(puts=rows, guards={place: None})
            try:
                self.store.backend.write(write)
            except Overtaken:
                raise InputError(f"There is a workspace named {name!r} already.") from None
            return name, None

    def delete(self) -> None:
        if self.ref() is None:
            return
        with self.locked() as journal:
            rows = [workspace_key(self.name), *journal_keys(journal.ref)]
            self.store.backend.write(Write(deletes=rows))

    def _own_results(self, source: Ref, fork: Ref) -> dict[str, bytes]:
        """Copied, not shared, so that nothing the fork makes later can reach its siblings."""
        if not (source.has_private or source.prefers_own):
            return {}
        reach = Reach(self.store)
        reach.add_history(source)
        rows = {own_key(fork.uid, key): self.store.row(own_key(source.uid, key)) for key in reach.results}
        return {key: seal(key, row) for key, row in rows.items() if row}

    def _replies(self, source: Ref, fork: Ref) -> dict[str, bytes]:
        rows = saved_rows(self.store, f"{CALL}{source.uid}/")
        return {(copy := key.replace(source.uid, fork.uid, 1)): seal(copy, row) for key, row in rows}

    def stored(self, run: str, graph: Graph | None) -> RunView:
        view = RunView.stored(self.store, run, graph)
        ref = self.ref() if graph is None or graph.effects else None
        return attach_effects(view, ref) if ref else view

    def _arrive(self, journal: Journal, left: RunView, graph: Graph | None, request: Keyed | None) -> RunView:
        if request:
            journal.answer(request.id, Answer(journal.ref.head, False, request.asked, left.id or ""))
        journal.save()
        view = self._view(journal.ref.head, graph).revisited(left)
        if view.id is None and graph is None and left.outline.effects:
            view.outline = left.outline  # before the first run, what is still to be taken back must show
        return view

    def _followed(self, journal: Journal, view: RunView, follow: Follow | None, action: str) -> RunView:
        if view.id != journal.ref.head or view.request_differs:
            return attach_effects(view, journal.ref)
        if follow is None or self._narrator:
            attach_effects(view, journal.ref)
        due = {(each.node, each.request, each.key) for each in view.effects if each.status != "applied"}
        if follow:
            follow(journal, view)
        if self._narrator:
            applied = (each for each in view.effects if each.status == "applied")
            view.carried_out = tuple(each for each in applied if (each.node, each.request, each.key) in due)
            self._narrator.tell(journal, view, action)
            journal.save()
        return view

    def _view(self, run: str | None, graph: Graph | None) -> RunView:
        return RunView.stored(self.store, run, graph) if run else RunView.empty(self.store, graph)

    def _check_owner(self, ref: Ref | None) -> None:
        if ref and self._pipeline is not None and ref.pipeline != self._pipeline:
            raise DefinitionError(
                f"Workspace {self.name!r} belongs to the pipeline {ref.pipeline!r}, "
                f"not to {self._pipeline!r}. Choose another name."
            )
