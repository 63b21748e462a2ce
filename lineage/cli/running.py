"""The commands that replay."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import click

from lineage.cli.command import DRY_RUN, LIMITS, NODE, PLACE, READS_FILE, RESOURCES, TARGET, TASK, command
from lineage.cli.terminal import repaired
from lineage.errors import InputError

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation
    from lineage.graph.graph import Graph
    from lineage.targets.reads import Reads

_EDITS = [
    click.argument("edits", nargs=-1, metavar="[NAME=VALUE]..."),
    click.option(
        "--unset", multiple=True, metavar="NAME", help="Delete a key, reset a field or clear a fact."
    ),
    click.option("--only", multiple=True, metavar="NODE", help="Run only what this node needs. Repeatable."),
    TASK,
]
_PIN = [
    click.argument("value", required=False),
    click.option("--merge", is_flag=True, help="Keep it as a change, merged into the node's later results."),
    click.option("--edit", is_flag=True, help="Open the value in $VISUAL or $EDITOR."),
]
_WATCH = click.option("--watch", is_flag=True, help="Run again whenever a file or the code changes.")


@command(TARGET, *_EDITS, *PLACE, *RESOURCES, *LIMITS, DRY_RUN)
def edit(call: Invocation, **given: Any) -> None:
    """Change facts or inputs, and replay what that reaches.

    A fact is given in words, as in hasBudget="2000 dollars". NAME=@FILE reads a text file.
    """
    if not (given["edits"] or given["unset"]):
        raise InputError("Give at least one edit: NAME=VALUE, NAME=@FILE or --unset NAME.")
    _replay(call, **given)


@command(TARGET, *_EDITS, *PLACE, *RESOURCES, *LIMITS, DRY_RUN, _WATCH)
def run(call: Invocation, watch: bool, **given: Any) -> None:
    """Run a pipeline, with any edits to its inputs.

    A value is read as its declared type: text stays text, and a structure is JSON.
    NAME=@FILE reads a text file.
    """
    if watch:
        from lineage.cli import watching

        watching.watch(call)
    elif report := os.environ.pop(READS_FILE, None):
        from lineage.targets.reads import Reads

        with Reads(report) as reads:
            _replay(call, **given, reads=reads)
    else:
        _replay(call, **given)


@command(TARGET, NODE, *_PIN, *PLACE, *RESOURCES, DRY_RUN)
def pin(
    call: Invocation, target: str, node: str, value: str | None, merge: bool, edit: bool, dry_run: bool
) -> None:
    """Replace a node's result with your own.

    Give NODE VALUE, NODE=VALUE or NODE --edit. The value is read as the node's type; @FILE reads a text file.
    """
    from lineage.cli.assignments import pinned_value, text_of
    from lineage.cli.editor import edit_and_pin
    from lineage.engine.requests import Pin
    from lineage.targets.loading import load_target
    from lineage.workspace import preview_request

    if value is None and not (edit and node.endswith("]")):
        node, equals, value = node.partition("=")
        value = value if equals else None
    if value is None and not edit:
        raise InputError(f"Give the value to pin, as in {node}=VALUE or {node}=@FILE, or use --edit.")
    loaded, node = load_target(target), repaired(node)
    workspace = call.open(loaded).workspace

    def apply(given: object) -> None:
        if dry_run:
            call.preview(preview_request(workspace, Pin(node, given, merge)))
        else:
            call.result(call.finish(workspace.pin(node, given, merge=merge)))

    if value is None or edit:
        start = value and text_of(value)
        edit_and_pin(call, workspace, loaded.graph(), node, apply, start=start, merges=merge, dry_run=dry_run)
    else:
        apply(pinned_value(loaded.graph(), node, value))


@command(TARGET, NODE, *PLACE, *RESOURCES, DRY_RUN)
def unpin(call: Invocation, target: str, node: str, dry_run: bool) -> None:
    """Remove a pin, and go back to the node's own result."""
    _by_hand(call, target, "unpin", node, dry_run)


@command(TARGET, NODE, *PLACE, *RESOURCES, DRY_RUN)
def reroll(call: Invocation, target: str, node: str, dry_run: bool) -> None:
    """Take a fresh sample of a node."""
    _by_hand(call, target, "reroll", node, dry_run)


@command(TARGET, *PLACE, *RESOURCES, *LIMITS)
def resume(call: Invocation, target: str) -> None:
    """Finish a run that failed, was stopped or reached a limit."""
    workspace = call.open(target).workspace
    call.result(call.finish(workspace.resume(**call.limits)))


@command(TARGET, click.argument("nodes", nargs=-1, metavar="[NODE]..."), *PLACE, *RESOURCES, *LIMITS)
def recheck(call: Invocation, target: str, nodes: tuple[str, ...]) -> None:
    """Run nodes again on their saved replies, to find stale results.

    Nodes that ran a step, or whose replies are not saved, are left out unless named.
    """
    workspace = call.open(target).workspace
    call.result(call.finish(workspace.recheck([*map(repaired, nodes)] or None, **call.limits)))


def _replay(
    call: Invocation,
    target: str,
    edits: tuple[str, ...],
    unset: tuple[str, ...],
    only: tuple[str, ...],
    task: str | None,
    dry_run: bool,
    reads: Reads | None = None,
) -> None:
    from lineage.cli.assignments import fact_edits, pipeline_edits
    from lineage.targets.loading import load_target

    loaded = load_target(target)
    workspace, conversation = call.open(loaded)
    if reads:
        reads.follow(loaded.graph(), workspace)
    targets = _targets(loaded.graph(), only)
    if conversation and loaded.dialogue and (edits or unset or task):
        facts = fact_edits(loaded.dialogue.form, edits, unset)
        if dry_run:
            call.preview(conversation.preview_edit(facts, task, targets=targets))
        else:
            call.reply(conversation.edit(facts, task, targets=targets, **call.limits))
        return
    if task:
        raise InputError(f"--task is for dialogues, and {target} is a pipeline.")
    changes = pipeline_edits(loaded.graph(), edits, unset)
    if dry_run:
        call.preview(workspace.preview(changes, targets=targets))
    else:
        call.result(call.finish(workspace.run(changes, targets=targets, **call.limits)))


def _targets(graph: Graph, only: tuple[str, ...]) -> list[str] | None:
    """A comma parts names, unless it is in one."""
    words = map(repaired, only)
    return [name for word in words for name in ([word] if word in graph.nodes else word.split(","))] or None


def _by_hand(call: Invocation, target: str, action: str, node: str, dry_run: bool) -> None:
    from lineage.engine.requests import Reroll, Unpin
    from lineage.targets.loading import load_target
    from lineage.workspace import preview_request

    loaded, node = load_target(target), repaired(node)
    workspace = call.open(loaded).workspace
    if dry_run:
        request = Unpin(node) if action == "unpin" else Reroll(node)
        call.preview(preview_request(workspace, request))
    else:
        call.result(call.finish(getattr(workspace, action)(node)))
