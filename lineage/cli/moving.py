"""The commands that move through history. They execute nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lineage.cli import reports
from lineage.cli.command import PLACE, command, words
from lineage.cli.terminal import repaired

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation
    from lineage.cli.targets import Target
    from lineage.history.view import RunView


@command(words(""), *PLACE)
def undo(call: Invocation, words: tuple[str, ...]) -> None:
    """Discard an unfinished run, or else go back one run."""
    from lineage.store.records import LOG

    target, _ = call.split(words)
    timeline = call.timeline(target)
    head = timeline.head()
    # A conversation can go back to before its first turn. A pipeline has no state before its first run.
    has_log = head is not None and any(head.status(name) == LOG for name in head.outline.inputs)
    _report(call, target, timeline.undo(to_nothing=has_log))


@command(words(""), *PLACE)
def redo(call: Invocation, words: tuple[str, ...]) -> None:
    """Go forward to the run that was last undone."""
    target, _ = call.split(words)
    _report(call, target, call.timeline(target).redo())


@command(words("NEW_NAME"), *PLACE)
def fork(call: Invocation, words: tuple[str, ...]) -> None:
    """Copy a workspace, with its history, under a new name."""
    target, (name,) = call.split(words, least=1, most=1)
    timeline, name = call.timeline(target), repaired(name)
    timeline.fork(name)
    call.result({"workspace": name, "from": timeline.name}, f"Forked {timeline.name!r} as {name!r}.")


def _report(call: Invocation, target: Target | None, view: RunView) -> None:
    from lineage.views.runs import reply_data, run_data

    conversation = call.open(target)[1] if target and target.dialogue else None
    if conversation:
        call.result(reply_data(conversation.reply) | run_data(view), reports.reply_report)
    else:
        call.result(run_data(view), reports.run_report)
