"""The commands that only read."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from lineage.cli import listings, reports
from lineage.cli.command import PLACE, command, words
from lineage.cli.terminal import Terminal, repaired
from lineage.errors import InputError, suggest

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation
    from lineage.engine.timeline import Timeline
    from lineage.history.view import RunView

Words = tuple[str, ...]
_RUN = click.option(
    "--run", metavar="ID", help="The start of a run's id, or `unfinished`. Default: the head."
)
_TRACE = click.option("--trace", is_flag=True, help="Add what it read, its cost, and its calls and steps.")
_TURTLE = click.option("--turtle", is_flag=True, help="Print the facts of the dialogue TARGET as RDF.")
_FORMAT = click.option(
    "--format", "form", type=click.Choice(["tree", "mermaid", "dot", "svg"]), default="tree"
)


@command(words("[NAME]"), *PLACE, _RUN, _TRACE, _TURTLE)
def show(call: Invocation, words: Words, run: str | None, trace: bool, turtle: bool) -> None:
    """Print one value, or an overview of the workspace."""
    from lineage.history.diff import text_of
    from lineage.views.history import questions_data
    from lineage.views.runs import all_names, node_data, run_data, values_data

    if turtle:
        _show_turtle(call, words, run)
        return
    view, name = _subject(call, words, run)
    if name is not None:
        data = node_data(view, name, trace=trace)
        if not trace and not call.options.as_json:
            view.digest(name)  # raises, with the reason, when there is no value
        call.result(data, listings.print_trace if trace else text_of(view, name).removesuffix("\n"))
    elif trace:
        call.result([node_data(view, each, trace=True) for each in view.listed()], listings.print_traces)
    else:
        data = run_data(view) | {
            "workspace": call.workspace_name,
            "questions": questions_data(call.timeline(None).ref()),
            "values": values_data(view, all_names(view)),
        }
        call.result(data, lambda out, data: listings.print_overview(out, data, view))


@command(words("[NAME]"), *PLACE, _RUN)
def why(call: Invocation, words: Words, run: str | None) -> None:
    """Say why a node ran, or why a slot is required or filled.

    With no name, every node.
    """
    from lineage.history import explain
    from lineage.views.runs import clashes_data
    from lineage.views.slots import slot_data, slot_names

    view, name = _subject(call, words, run)
    slots = slot_names(view) if name is not None else []
    if name is not None and name in slots:
        slot = slot_data(view, name)
        slot["why"] += f"\n\nThe node {explain.why(view, name)}" if name in view else ""
        call.result({"run": view.id} | slot, slot["why"])
        return
    if name is not None and slots and name not in view and not view.unapplied_pins(name.partition("[")[0]):
        raise InputError(
            f"This run has no node or slot named {name!r}.{suggest(name, [*slots, *view.listed()])}"
        )
    reasons = {each: explain.why(view, each) for each in (view.listed() if name is None else [name])}
    data = {"run": view.id} | ({"why": reasons} if name is None else {"name": name, "why": reasons[name]})
    clashes = clashes_data(view, reasons)

    def render(out: Terminal, _data: object) -> None:
        for each, reason in reasons.items():
            out.line(f"{reports.without_clashes(reason)}, and is in conflict:" if each in clashes else reason)
            for clash in clashes.get(each, ()):
                reports.clash_report(out, each, clash)

    call.result(data | ({"clashes": clashes} if clashes else {}), render)


@command(words(""), *PLACE, _RUN, _FORMAT)
def graph(call: Invocation, words: Words, run: str | None, form: str) -> None:
    """Draw the graph, with what the last run did."""
    from lineage.cli.tree import draw_tree
    from lineage.history.drawing.diagrams import dot, graph_data, mermaid
    from lineage.history.drawing.picture import svg

    target, _ = call.split(words)
    view = None
    if target is None or run or call.workspace_name:
        view = _view(call, call.timeline(target), run)
    elif (names := [ref.name for ref in call.store.refs() if ref.pipeline == target.name]) and (
        len(names) == 1 or target.name in names
    ):
        view = call.timeline(target).head()
    data = graph_data(target.graph() if target and not run else None, view)
    call.result(
        data, draw_tree if form == "tree" else {"mermaid": mermaid, "dot": dot, "svg": svg}[form](data)
    )


@command(words(""), *PLACE)
def log(call: Invocation, words: Words) -> None:
    """List the workspace's runs, oldest first."""
    from lineage.views.history import log_data, unfinished_usage_data

    timeline = call.timeline(call.split(words)[0])
    call.result(log_data(timeline), listings.print_log)
    if (ref := timeline.ref()) and ref.pending:
        usage = unfinished_usage_data(timeline)
        paid = f" So far: {reports.usage_text(usage)}." if usage["calls"] else ""
        advice = f"{waits}." if (waits := _waits(timeline)) else "`lineage resume` finishes it,"
        call.note(f"Unfinished: {ref.pending.action}.{paid} {advice} `lineage undo` discards it.")


@command(
    words("[NAME]"),
    *PLACE,
    click.option("--from", "old", metavar="ID", help="Default: the run that the newer one was built on."),
    click.option("--to", "new", metavar="ID", help="Default: the head."),
)
def diff(call: Invocation, words: Words, old: str | None, new: str | None) -> None:
    """Show, word by word, what changed between two runs."""
    from lineage.history.view import RunView
    from lineage.views.history import diff_data

    target, names = call.split(words, most=1)
    timeline = call.timeline(target)
    after = _view(call, timeline, new)
    if old is None:
        old = call.store.header(after.id).parent if after.id else getattr(timeline.ref(), "head", None)
    before = RunView.empty(call.store, None) if old is None else _view(call, timeline, old)
    call.result(diff_data(before, after, *map(repaired, names)), listings.print_diff)


def _show_turtle(call: Invocation, words: Words, run: str | None) -> None:
    from lineage.views.slots import turtle_of

    target, _ = call.split(words)
    if target is None or target.dialogue is None:
        raise InputError("--turtle needs a dialogue as TARGET, since its form names the properties.")
    view = _view(call, call.timeline(target), run)
    text = turtle_of(view, target.dialogue.form)
    call.result({"run": view.id, "turtle": text}, text.removesuffix("\n"))


def _subject(call: Invocation, words: Words, run: str | None) -> tuple[RunView, str | None]:
    from lineage.engine.questions import questions_of
    from lineage.store.records import node_of

    target, names = call.split(words, most=1)
    timeline, name = call.timeline(target), repaired(names[0]) if names else None
    unfinished = timeline.unfinished() if name and not run else None
    asking = {question.node for question in questions_of(timeline.ref())} if unfinished else set()
    asking |= {node_of(each) for each in asking}
    if name and unfinished and name in unfinished and (name in asking or unfinished.status(name) == "failed"):
        call.note("This is from the unfinished run.")
        return unfinished, name
    return _view(call, timeline, run), name


def _view(call: Invocation, timeline: Timeline, run: str | None) -> RunView:
    if run not in (None, "unfinished"):
        return timeline.find(str(run))
    head, unfinished = timeline.head(), timeline.unfinished()
    view = unfinished if run else head or unfinished
    if view is None:
        raise InputError(f"Workspace {timeline.name!r} has no {'unfinished ' if run else ''}run.")
    if unfinished and not run:
        shown = "This is the last whole run; `--run unfinished` has the later one." if head else ""
        waits = _waits(timeline)
        call.note(f"Workspace {timeline.name!r} has an unfinished run. {waits and f'{waits}.'} {shown}")
    return view


def _waits(timeline: Timeline) -> str:
    from lineage.engine.questions import questions_of

    nodes = list(dict.fromkeys(question.node for question in questions_of(timeline.ref())))
    return f"It waits for a person at {reports.folded(nodes)} (see `lineage answer`)" * bool(nodes)
