"""The commands that move through history. They execute nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from lineage.cli.command import DB, PLACE, RESOURCE, command, words
from lineage.cli.terminal import repaired
from lineage.errors import InputError

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation
    from lineage.history.view import RunView
    from lineage.targets.loading import Target


@command(words(""), *PLACE, DB, RESOURCE)
def undo(call: Invocation, words: tuple[str, ...]) -> None:
    """Discard an unfinished run, or else go back one run.

    Effects are taken back when TARGET is given, and are left pending otherwise.
    """
    from lineage.store.records import LOG

    target, _ = call.split(words)
    timeline = call.timeline(target)
    head = timeline.head()
    # A conversation can go back to before its first turn. A pipeline has no state before its first run.
    has_log = head is not None and any(head.status(name) == LOG for name in head.outline.inputs)
    _move(call, target, "undo", lambda: timeline.undo(to_nothing=has_log))


@command(words(""), *PLACE, DB, RESOURCE)
def redo(call: Invocation, words: tuple[str, ...]) -> None:
    """Go forward to the run that was last undone."""
    target, _ = call.split(words)
    _move(call, target, "redo", call.timeline(target).redo)


@command(words(""), *PLACE)
def stop(call: Invocation, words: tuple[str, ...]) -> None:
    """Stop the run that is going, in any process."""
    from lineage.engine.activity import Onlooker

    timeline = call.timeline(call.split(words)[0])
    stopped = Onlooker(timeline.store, timeline.name).stop()
    said = "Stopped. What finished is kept for `lineage resume`." if stopped else "There was no run to stop."
    call.result({"stopped": stopped}, said)


@command(words("NEW_NAME"), *PLACE)
def fork(call: Invocation, words: tuple[str, ...]) -> None:
    """Copy a workspace, with its history, under a new name."""
    target, (name,) = call.split(words, least=1, most=1)
    timeline, name = call.timeline(target), repaired(name)
    timeline.fork(name)
    call.result({"workspace": name, "from": timeline.name}, f"Forked {timeline.name!r} as {name!r}.")


def _move(call: Invocation, target: Target | None, action: str, in_store: Callable[[], RunView]) -> None:
    from lineage.history.run import Run

    if target:
        workspace, conversation = call.open(target)
        call.report(getattr(workspace, action)(), conversation)
    elif call.options.resource:
        raise InputError(f"--resource needs the pipeline that declares it: lineage {action} TARGET.")
    else:
        call.acts = True
        call.report(Run(in_store()), None)
