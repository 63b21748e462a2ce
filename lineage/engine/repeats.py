"""Idempotency keys: a request that comes again gets its first answer, and changes nothing."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, NamedTuple

from lineage.base.hashing import digest_of, tagged_hash
from lineage.data.classes import Classes, NotData
from lineage.data.encoding import encode, to_json
from lineage.data.sizes import is_repetitive
from lineage.history.view import RunView
from lineage.store.journal import Journal

if TYPE_CHECKING:
    from lineage.graph.graph import Graph


class Keyed(NamedTuple):
    id: str
    """The hash of the key."""
    asked: str
    """The digest of the request."""


def keyed(key: object, *request: object) -> Keyed | None:
    return None if key is None else Keyed(tagged_hash("request", str(key)), _digest(request))


def first_answer(journal: Journal, request: Keyed | None, graph: Graph | None) -> RunView | None:
    """The run that the key was answered with, as it was reached then. Its effects are still to be set."""
    if request is None or (answer := journal.answered(request.id)) is None:
        return None

    def view_of(run: str | None) -> RunView:
        return RunView.stored(journal.store, run, graph) if run else RunView.empty(journal.store, graph)

    view = view_of(answer.run)
    if not answer.is_new:
        view = view.revisited(view if answer.left is None else view_of(answer.left))
    view.repeated, view.request_differs = True, differs(journal, request, answer.asked)
    return view


def differs(journal: Journal, request: Keyed, first: str | None) -> bool:
    if first in (None, request.asked):
        return False
    logging.getLogger("lineage").warning(
        "Workspace %r has had this idempotency key with another request, so this one was not carried out.",
        journal.ref.name,
    )
    return True


def _digest(value: object, depth: int = 8) -> str:
    """Alike in every process. A request is not checked yet, so it may hold what cannot be stored."""
    if is_repetitive(value):
        return tagged_hash("too large")
    try:
        return digest_of(to_json(encode(value, Classes())))
    except (NotData, RecursionError):
        parts: list[object] = []
    if isinstance(value, Mapping):
        parts = list(value.items())
    elif isinstance(value, list | tuple):
        parts = list(value)
    elif is_dataclass(value):
        parts = list(getattr(value, "__dict__", {}).values())
    return tagged_hash(type(value).__name__, *(_digest(part, depth - 1) for part in parts if depth))
