"""Named inputs and their history."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from lineage.effects.reconcile import Reconciler
from lineage.effects.status import attach_effects
from lineage.engine.activity import RunStopped, announced
from lineage.engine.outlook import Outlook, outlook
from lineage.engine.preview import Preview, preview
from lineage.engine.questions import questions_of
from lineage.engine.repeats import Keyed, first_answer, keyed
from lineage.engine.requests import (
    Edit,
    Edits,
    Pin,
    Planned,
    Recheck,
    Request,
    Reroll,
    Respond,
    Resume,
    Terms,
    Unpin,
)
from lineage.engine.resources import check_resources, program_of, targets_of
from lineage.engine.timeline import Follow, Timeline
from lineage.engine.transaction import Transaction
from lineage.errors import InputError
from lineage.execution.budget import Budget, Dollars
from lineage.execution.events import Event
from lineage.execution.remote.workers import check_executor
from lineage.graph.definition import Definition
from lineage.history.run import Question, Run
from lineage.history.view import RunView
from lineage.store.connect import Location, connect
from lineage.store.journal import Cancelled, Journal
from lineage.store.records import Answer
from lineage.store.store import Store

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

DEFAULT_WORKERS = 32
DEFAULT_WITH_EXECUTOR = 256


@dataclass(frozen=True)
class Settings:
    """The arguments of `open` that a fork inherits."""

    definition: Definition
    resources: Mapping[str, object] | None
    workers: int | None
    executor: object
    on_event: Callable[[Event], object] | None
    first_run_can_be_undone: bool

    def __post_init__(self) -> None:
        if self.workers is not None and (type(self.workers) is not int or self.workers < 1):
            raise InputError(f"workers= takes a whole number, 1 or more, not {self.workers!r}.")
        if self.on_event is not None and not callable(self.on_event):
            raise InputError(f"on_event= takes a function of one event, not {self.on_event!r}.")
        if self.executor is not None:
            check_executor(self.executor)
        check_resources(self.definition.graph(), self.resources)


class Workspace:
    """Made by `Pipeline.open`. Safe to use from several threads, and beside other processes."""

    def __init__(self, name: str, store: Store, settings: Settings) -> None:
        """It takes over one attachment of the store, which `close` gives back."""
        self._settings = settings
        self._timeline = Timeline(store, name, settings.definition.name)
        self._timeline.ref()
        self._is_open = True
        self._loop: AbstractEventLoop | None = None
        self._is_watched = False

    @property
    def name(self) -> str:
        return self._timeline.name

    @property
    def head(self) -> Run | None:
        """The last whole run."""
        view = self._timeline.head(self._settings.definition.graph())
        return Run(view) if view else None

    def history(self) -> list[Run]:
        """Every run, oldest first, undone ones included."""
        return [Run(view) for view in self._timeline.runs(self._settings.definition.graph())]

    def run(
        self,
        edits: Edits = None,
        *,
        targets: Iterable[str] | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: Dollars | None = None,
        base: str | None = None,
        idempotency_key: str | None = None,
    ) -> Run:
        """Apply the edits and replay what they reach: with `targets`, only what those nodes need."""
        return self._replay(
            _edit(edits, targets), _terms(Budget(max_calls, max_tokens, max_cost), base, idempotency_key)
        )

    async def arun(
        self,
        edits: Edits = None,
        *,
        targets: Iterable[str] | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: Dollars | None = None,
        base: str | None = None,
        idempotency_key: str | None = None,
    ) -> Run:
        """`run`, with async nodes on the caller's loop. Cancelling it keeps what has finished."""
        from lineage.engine.asynchronous import replay_async

        return await replay_async(
            partial(self._replay, _edit(edits, targets)),
            _terms(Budget(max_calls, max_tokens, max_cost), base, idempotency_key),
        )

    def astream(
        self,
        edits: Edits = None,
        *,
        targets: Iterable[str] | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: Dollars | None = None,
        base: str | None = None,
        idempotency_key: str | None = None,
    ) -> AsyncIterator[Event]:
        """`arun`, as its events, with the models' tokens. Leaving the loop early cancels the run."""
        from lineage.engine.asynchronous import replay_stream

        return replay_stream(
            partial(self._replay, _edit(edits, targets)),
            _terms(Budget(max_calls, max_tokens, max_cost), base, idempotency_key),
        )

    def preview(self, edits: Edits = None, *, targets: Iterable[str] | None = None) -> Preview:
        """What `run(edits)` would execute. Runs nothing and saves nothing."""
        return preview_request(self, _edit(edits, targets))

    def pin(self, node: str, value: Any, *, merge: bool = False, idempotency_key: str | None = None) -> Run:
        """Replace a node's artifact with one's own, and replay what reads it.

        With `merge`, what is kept is the change: it is merged into each later result of the node.
        """
        return self._replay(Pin(node, value, bool(merge)), _terms(Budget(), None, idempotency_key))

    def unpin(self, node: str, *, idempotency_key: str | None = None) -> Run:
        return self._replay(Unpin(node), _terms(Budget(), None, idempotency_key))

    def reroll(self, node: str, *, idempotency_key: str | None = None) -> Run:
        """Take a fresh sample of a node, for this workspace and its forks."""
        return self._replay(Reroll(node), _terms(Budget(), None, idempotency_key))

    @property
    def questions(self) -> tuple[Question, ...]:
        """What the unfinished run is waiting for."""
        return questions_of(self._timeline.ref())

    def answer(
        self,
        id: str,
        value: Any,
        by: str | None = None,
        *,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: Dollars | None = None,
        idempotency_key: str | None = None,
    ) -> Run:
        """Answer a question and carry on. Raises `Waiting` again while there are others."""
        terms = _terms(Budget(max_calls, max_tokens, max_cost), None, idempotency_key)
        return self._replay(Respond(id, value, by), terms)

    def recheck(
        self,
        nodes: Iterable[str] | None = None,
        *,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: Dollars | None = None,
    ) -> Run:
        """Execute nodes again against their saved replies, and publish whatever comes out differently."""
        request = Recheck(() if nodes is None else _names(nodes, "recheck"))
        return self._replay(request, Terms(budget=Budget(max_calls, max_tokens, max_cost)))

    def resume(
        self,
        *,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: Dollars | None = None,
        idempotency_key: str | None = None,
    ) -> Run:
        """Finish a run that failed, was killed or cancelled, or reached a limit."""
        return self._replay(Resume(), _terms(Budget(max_calls, max_tokens, max_cost), None, idempotency_key))

    def undo(self, *, idempotency_key: str | None = None) -> Run:
        """Discard an unfinished run's edits, or else go back one run. Executes nothing; effects follow."""
        graph, to_nothing = self._settings.definition.graph(), self._settings.first_run_can_be_undone
        return Run(self._timeline.undo(graph, self._follower(), to_nothing=to_nothing, key=idempotency_key))

    def redo(self, *, idempotency_key: str | None = None) -> Run:
        return Run(
            self._timeline.redo(self._settings.definition.graph(), self._follower(), key=idempotency_key)
        )

    def approve(
        self, node: str, digest: str | None, by: str | None = None, *, idempotency_key: str | None = None
    ) -> Run:
        """Apply a node's waiting effects, if `digest` is still that of its content (`None` when skipped)."""
        request = keyed(idempotency_key, "approve", node, digest, by)
        return self._on_ledger(lambda reconciler: reconciler.approve(node, digest, by), request)

    def settle(self, node: str, key: str, *, applied: bool, idempotency_key: str | None = None) -> Run:
        """Say whether an `unknown` effect went through. If not, it waits for approval again."""
        request = keyed(idempotency_key, "settle", node, key, applied)
        return self._on_ledger(lambda reconciler: reconciler.settle(node, key, applied=applied), request)

    def fork(self, name: str) -> Workspace:
        """A new workspace with this one's history, which goes its own way from here."""
        self._timeline.fork(name)
        return open_workspace(name, self._timeline.store, self._settings)

    def verify(self) -> list[str]:
        """The problems found: damage, and artifacts not made from their parents' current values."""
        from lineage.upkeep.verify import verify

        return verify(self._timeline.store, self.name)

    def delete(self, *, collect: bool = True) -> None:
        """Remove the workspace. Freeing its data reads the whole store; `collect=False` puts that off."""
        from lineage.upkeep.gc import collect_garbage

        self._timeline.delete()
        if collect:
            collect_garbage(self._timeline.store)

    def close(self) -> None:
        """Let go of the store's connection. Runs stay readable."""
        if self._is_open:
            self._is_open = False
            self._timeline.store.backend.detach()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Workspace {self.name!r} of {self._settings.definition.name!r}>"

    def _follower(self) -> Follow | None:
        graph = self._settings.definition.graph()
        if not graph.effects:
            return None
        targets = targets_of(graph, self._settings.resources)

        def follow(journal: Journal, view: RunView) -> None:
            with announced(journal, Terms()) as activity:
                activity.is_sending = True
                Reconciler(journal, view, graph, targets, self._loop).apply(by_user=True)

        return follow

    def _on_ledger(self, act: Callable[[Reconciler], None], request: Keyed | None) -> Run:
        graph = self._settings.definition.graph()
        targets = targets_of(graph, self._settings.resources)
        with self._timeline.locked() as journal, announced(journal, Terms()) as activity:
            activity.is_sending = True
            if first := first_answer(journal, request, graph):
                if first.id == journal.ref.head:  # a crash may have come between the record and the calls
                    Reconciler(journal, first, graph, targets, self._loop).apply()
                return Run(attach_effects(first, journal.ref))
            if journal.ref.head is None:
                raise InputError(f"Workspace {self.name!r} has no finished run, and so no effects.")
            head = RunView.stored(journal.store, journal.ref.head, graph)
            view = head.revisited(head)
            if request:
                journal.answer(request.id, Answer(head.id, False, request.asked))
            act(Reconciler(journal, view, graph, targets, self._loop))
            self._timeline.tell(journal, view, "effects")
            journal.save()
            return Run(view)

    def _replay(self, request: Request, terms: Terms) -> Run:
        settings, terms.loop = self._settings, terms.loop or self._loop
        terms.is_watched = self._is_watched
        listeners = [listener for listener in (settings.on_event, terms.stream) if listener]

        def emit(event: Event) -> None:
            for listener in listeners:
                try:
                    listener(event)
                except Exception:  # a broken progress bar must not cost a paid run
                    logging.getLogger("lineage").exception(
                        "on_event failed on %s of %r", event.kind, event.node
                    )

        with self._timeline.locked(terms.stopped.is_set) as journal, announced(journal, terms) as activity:
            program = program_of(settings.definition, settings.resources)
            executor = settings.executor
            workers = settings.workers or (DEFAULT_WORKERS if executor is None else DEFAULT_WITH_EXECUTOR)
            transaction = Transaction(
                program,
                journal,
                request,
                terms,
                workers,
                emit if listeners else None,
                executor,
                activity,
                self._timeline.tell,
            )
            try:
                return transaction.run()
            except Cancelled:
                if not activity.was_stopped:
                    raise
            raise RunStopped("The run was stopped. What finished is kept; resume to do the rest.")


def open_workspace(name: str, location: Location, settings: Settings) -> Workspace:
    store = connect(location)
    try:
        return Workspace(name, store, settings)
    except BaseException:
        store.backend.detach()
        raise


def timeline_of(workspace: Workspace) -> Timeline:
    """For the command line and the web page. Not public."""
    return workspace._timeline


def run_async_nodes_on(loop: AbstractEventLoop, workspace: Workspace) -> None:
    """For a server that calls from another thread: its users' clients are bound to its loop. Not public."""
    workspace._loop = loop


def stream_replies(workspace: Workspace) -> None:
    """For a server, when a page follows the workspace. Not public."""
    workspace._is_watched = True


def discard_unfinished(workspace: Workspace, key: str | None) -> Run:
    """`undo`, which never takes back a run that has finished meanwhile. Not public."""
    graph = workspace._settings.definition.graph()
    return Run(workspace._timeline.undo(graph, workspace._follower(), key=key, only_unfinished=True))


def outlook_of(workspace: Workspace) -> Outlook:
    """Not public."""
    settings, timeline = workspace._settings, workspace._timeline
    program = program_of(settings.definition, settings.resources)
    return timeline.without_lock(lambda _: outlook(program, timeline.store, timeline.name))


def code_digest(workspace: Workspace) -> str:
    """What the header of a run that it makes has as `graph`. Not public."""
    return program_of(workspace._settings.definition, workspace._settings.resources).structures.digest


def preview_request(workspace: Workspace, request: Request) -> Preview:
    """The preview of a run, a pin, an unpin or a reroll. Not public."""
    settings, timeline = workspace._settings, workspace._timeline
    program = program_of(settings.definition, settings.resources)

    def foresee(_ref: object) -> Preview:
        journal = Journal(timeline.store, timeline.name, settings.definition.name)
        return preview(program, journal, request)

    return timeline.without_lock(foresee)


def _names(given: object, taker: str) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else tuple(given) if isinstance(given, Iterable) else ()
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{taker} takes the names of one or more nodes, not {given!r:.60}.")
    return names


def _edit(edits: Edits, targets: object) -> Request:
    names = None if targets is None else _names(targets, "targets=")
    return replace(edits, targets=names) if isinstance(edits, Planned) else Edit(edits, names)


def _terms(budget: Budget, base: object, idempotency_key: object) -> Terms:
    base = base.id if isinstance(base, Run) else base
    if not isinstance(base, str | None):
        raise InputError(f"base= takes the id of a run, not {base!r:.60}.")
    key = None if idempotency_key is None else str(idempotency_key)
    return Terms(base, key, budget)
