"""What can be asked of a workspace, beside plain edits."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from lineage.execution.calls import Budget
from lineage.execution.events import Event

if TYPE_CHECKING:
    import asyncio

    from lineage.history.run import Run


@dataclass(frozen=True)
class Append:
    """Add an entry to a log."""

    entry: Any


@dataclass(frozen=True)
class Replace:
    """Put another entry in the place of one."""

    position: int
    entry: Any


@dataclass(frozen=True)
class Reread:
    """Make a log's kept readings again, with the present code and resources."""


@dataclass(frozen=True)
class Planned:
    """Edits that depend on the head, and so are worked out under the workspace's lock."""

    plan: Callable[[Run | None], Mapping[Any, Any]]
    action: str = "run"
    set_aside: bool = False
    """Drop an unfinished run instead of building on it."""
    is_second_try: bool = False
    """The unfinished run holds this very request, which is to be made anew rather than resumed."""


Edits = Mapping[Any, Any] | Planned | None


@dataclass
class Request:
    """One call that replays."""

    action: str
    edits: Edits = None
    node: str = ""
    value: Any = None
    """What to pin, unpin or reroll, and the pin's value."""
    base: str | None = None
    idempotency_key: str | None = None
    budget: Budget = field(default_factory=Budget)
    stopped: threading.Event = field(default_factory=threading.Event)
    loop: asyncio.AbstractEventLoop | None = None
    stream: Callable[[Event], None] | None = None
