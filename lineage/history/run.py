"""The result of a run."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, overload

from lineage.errors import InputError, LineageError
from lineage.history import explain
from lineage.history.identity import identity
from lineage.history.view import RunUsage, RunView

if TYPE_CHECKING:
    from lineage.history.diff import Change
    from lineage.store.ledger import Effect

T = TypeVar("T")


class Run:
    """One state of a workspace, and how the call that returned it got there. Immutable.

    `executed`, `reused`, `skipped`, `pinned` and `failed` partition the nodes, parents first.
    """

    __slots__ = ("_view",)

    def __init__(self, view: RunView) -> None:
        self._view = view

    @property
    def id(self) -> str:
        """Empty for a run that did not finish."""
        return self._view.id or ""

    @overload
    def __getitem__(self, name: str) -> Any: ...

    @overload
    def __getitem__(self, name: Callable[..., Coroutine[Any, Any, T]]) -> T: ...

    @overload
    def __getitem__(self, name: Callable[..., T]) -> T: ...

    def __getitem__(self, name: Any) -> Any:
        """A fresh copy of an input or an artifact, by its name or by its node's function."""
        return self._view.value(self._view.name_of(name) if callable(name) else name)

    def __contains__(self, name: object) -> bool:
        graph = self._view.graph
        names = graph.by_function.get(id(name), []) if callable(name) and graph else [name]
        return any(isinstance(each, str) and self._view.has_value(each) for each in names)

    # Without this, Python would iterate by asking for run[0].
    __iter__ = None

    @property
    def executed(self) -> tuple[str, ...]:
        return self._view.executed_in_order

    @property
    def reused(self) -> tuple[str, ...]:
        return self._view.by_status.get("reused", ())

    @property
    def skipped(self) -> tuple[str, ...]:
        return self._view.by_status.get("skipped", ())

    @property
    def pinned(self) -> tuple[str, ...]:
        return self._view.by_status.get("pinned", ())

    @property
    def failed(self) -> tuple[str, ...]:
        return self._view.by_status.get("failed", ())

    @property
    def conflicts(self) -> tuple[str, ...]:
        """The names whose kept value no longer matches what it was made from."""
        return self._view.conflicts

    @property
    def effects(self) -> tuple[Effect, ...]:
        """Each record that the run declares or removes, and where it stands."""
        return self._view.effects

    @property
    def repeated(self) -> bool:
        """The idempotency key had been used before, and this is the answer to that first request."""
        return self._view.repeated

    @property
    def request_differs(self) -> bool:
        """That first request was another one, so this one was not carried out."""
        return self._view.request_differs

    @property
    def usage(self) -> RunUsage:
        return RunUsage(self._view)

    def identity(self, name: str) -> str:
        """The hash of a result together with its ancestry."""
        return identity(self._view, name)

    def digest(self, name: str) -> str:
        """The hash of a value's canonical bytes."""
        return self._view.digest(name)

    def why(self, name: str) -> str:
        """Why the node ran, or did not, naming what changed."""
        return explain.why(self._view, name)

    def diff(self, other: Run) -> Mapping[str, Change]:
        """How each value got from `other` to this run."""
        from lineage.history.diff import Diff

        if not isinstance(other, Run):
            raise InputError(f"diff takes another run, not {other!r:.60}.")
        return Diff(other._view, self._view)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Run) and bool(self.id) and self.id == other.id)

    def __hash__(self) -> int:
        return hash(self.id)

    def _repr_svg_(self) -> str:
        """How a notebook draws it."""
        from lineage.history.drawing.diagrams import graph_data
        from lineage.history.drawing.picture import svg

        return svg(graph_data(None, self._view))

    def __repr__(self) -> str:
        counts = ", ".join(f"{len(names)} {status}" for status, names in self._view.by_status.items())
        return f"<Run {self.id[:12] or 'unfinished'}: {counts or 'no nodes'}>"


class RunFailed(LineageError):
    """`node` failed with `__cause__`. `run` holds what finished; `resume()` does the rest."""

    def __init__(self, message: str, node: str, run: Run) -> None:
        super().__init__(message)
        self.node = node
        self.run = run

    def __reduce__(self) -> tuple[type[RunFailed], tuple[str, str, None]]:
        # A run is tied to its open store, so only the message and the node cross a process boundary.
        return type(self), (str(self), self.node, None)


@dataclass(frozen=True)
class Question:
    """What a node has asked a person. `schema` is the JSON Schema of the answer."""

    id: str
    node: str
    text: str
    schema: dict[str, Any] = field(hash=False)


class Waiting(LineageError):
    """The run needs the answers to `questions`. `run` holds what finished; `answer()` carries on."""

    def __init__(self, questions: tuple[Question, ...], run: Run) -> None:
        first, more = questions[0], f" ({len(questions) - 1:,} more wait too)" * (len(questions) > 1)
        super().__init__(
            f"Node {first.node!r} waits for an answer to question {first.id}{more}: {first.text}"
        )
        self.questions = questions
        self.run = run

    def __reduce__(self) -> tuple[type[Waiting], tuple[tuple[Question, ...], None]]:
        return type(self), (self.questions, None)


def view_of(run: Run) -> RunView:
    """The details that the command line and the web page show. Not public."""
    return run._view
