"""What can be asked of a workspace."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from lineage.execution.budget import Budget
from lineage.execution.events import Event
from lineage.history.run import Run
from lineage.store.journal import Journal

if TYPE_CHECKING:
    import asyncio


@dataclass(frozen=True)
class Edit:
    edits: Mapping[Any, Any] | None
    targets: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Planned:
    """Edits that depend on the head, and so are worked out under the workspace's lock."""

    plan: Callable[[Run | None], Mapping[Any, Any]]
    action: str = "run"
    set_aside: Callable[[Journal], None] | None = None
    """Called if there is an unfinished run, which it may drop so that the edits do not build on it."""
    is_second_try: bool = False
    """The unfinished run holds this very request, which is to be made anew rather than resumed."""
    reread: bool = False
    """Make again the results that were kept although their code or resources had changed."""
    asked: object = None
    """What the caller gave, to tell a retry from another request with the same idempotency key."""
    targets: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Pin:
    node: str
    value: Any
    merge: bool = False


@dataclass(frozen=True)
class Unpin:
    node: str


@dataclass(frozen=True)
class Reroll:
    node: str


@dataclass(frozen=True)
class Recheck:
    nodes: tuple[str, ...]
    """All, if it is empty."""


class Resume:
    pass


@dataclass
class Respond(Resume):
    """A person's answer, after which the run is resumed."""

    id: str
    value: Any
    by: str | None


Request = Edit | Planned | Pin | Unpin | Reroll | Recheck | Resume
Edits = Mapping[Any, Any] | Planned | None


@dataclass
class Terms:
    """The conditions and limits under which a request is carried out."""

    base: str | None = None
    idempotency_key: str | None = None
    budget: Budget = field(default_factory=Budget)
    stopped: threading.Event = field(default_factory=threading.Event)
    loop: asyncio.AbstractEventLoop | None = None
    stream: Callable[[Event], None] | None = None
    is_watched: bool = False
    """A page follows the run, so models are asked to stream their replies."""


def content_of(request: Request) -> object:
    if isinstance(request, Planned):
        return request.action, request.asked, *(request.targets or ())
    if isinstance(request, Edit) and isinstance(request.edits, Mapping | None):
        return [
            *sorted((request.edits or {}).items(), key=lambda edit: str(edit[0])),
            *(request.targets or ()),
        ]
    return type(request).__name__, vars(request)


def action_text(request: Request) -> str:
    """For the history. It names what was edited, never the values."""
    if isinstance(request, Planned):
        return request.action
    if isinstance(request, Recheck):
        return f"recheck {', '.join(request.nodes[:5])}".strip()
    if not isinstance(request, Edit):
        return f"{type(request).__name__.lower()} {getattr(request, 'node', '')}".strip()
    names = [".".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in request.edits or ()]
    return f"run {', '.join(names[:5])}{', ...' if len(names) > 5 else ''}".strip()
