"""What the web page shows of a workspace, a node, and two runs side by side."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from lineage.data.paths import ABSENT
from lineage.data.rendering import as_text
from lineage.engine.timeline import Timeline
from lineage.errors import DefinitionError, InputError, UnknownName
from lineage.execution.usage import usage_data
from lineage.graph.graph import Graph
from lineage.history.diff import Diff, text_of
from lineage.history.drawing.diagrams import graph_data
from lineage.history.drawing.layout import laid_out
from lineage.history.identity import identity
from lineage.history.view import RunUsage, RunView, total
from lineage.store.records import GROUP, LOG, MADE, PINNED, node_of
from lineage.views.activity import as_it_stands, events_now
from lineage.views.differences import LONGEST_TEXT, change_data
from lineage.views.folding import with_folded
from lineage.views.history import questions_data
from lineage.views.inputs import editable, input_data, part_data
from lineage.views.results import observed_data, revision_data, sample_data
from lineage.views.runs import Data, all_names, clashes_data, final_names, node_data, preview_data, run_data
from lineage.workspace import Workspace, outlook_of, timeline_of

if TYPE_CHECKING:
    from lineage.pipelines import Conversation


def view_at(timeline: Timeline, run: str | None, graph: Graph | None = None) -> RunView:
    try:
        if run not in (None, "unfinished", "latest"):
            return timeline.find(str(run), graph)
    except InputError as error:
        raise UnknownName(str(error)) from None
    view = (
        _latest(timeline, graph)
        if run == "latest"
        else timeline.unfinished(graph)
        if run
        else timeline.head(graph)
    )
    if view is None:
        raise UnknownName(
            f"Workspace {timeline.name!r} has no {'unfinished ' if run == 'unfinished' else ''}run."
        )
    return view


def _latest(timeline: Timeline, graph: Graph | None) -> RunView | None:
    return timeline.unfinished(graph) or timeline.head(graph)


def workspace_data(
    timeline: Timeline,
    graph: Graph,
    conversation: Conversation | None,
    run: str | None,
    folded: Collection[str] = (),
) -> Data:
    ref = timeline.ref()
    events = events_now(timeline) if run else {}
    if run == "latest":
        view = _latest(timeline, graph)
    else:
        view = view_at(timeline, run, graph) if run else timeline.head(graph)
    view = view and as_it_stands(timeline, view, events)
    head = ref and ref.head
    header = timeline.store.header(head) if head else None
    has_earlier = bool(header and (conversation or header.parent))
    data = {
        "workspace": timeline.name,
        "pipeline": graph.name,
        "head": head,
        "head_action": header and header.action,
        "unfinished": ref.pending.action if ref and ref.pending else None,
        "questions": questions_data(ref),
        "can_undo": has_earlier or bool(ref and ref.pending),
        "can_redo": bool(ref and ref.redo and not ref.pending),
        "outcome": run_data(view) | {"saved": saved_data(view)},
        "graph": laid_out(with_folded(graph_data(None if view else graph, view), folded)),
        "inputs": [
            input_data(graph, view, name) for name, each in graph.inputs.items() if not each.spec.is_log
        ],
        # For pinning a node that failed or was skipped, and so has no value to tell its type by.
        "text_nodes": [name for name, node in graph.nodes.items() if node.result.annotation is str],
        "dialogue": None,
    }
    if conversation:
        from lineage.views.chat import dialogue_data

        data["dialogue"] = dialogue_data(
            conversation, timeline, view if view and view.id else timeline.head(graph)
        )
    return data


def outdated_data(workspace: Workspace) -> Data | None:
    """What the present code and files have yet to run. `None` if that cannot be told."""
    ref = timeline_of(workspace).ref()
    if not (ref and (ref.head or ref.pending)):
        return None
    try:
        preview, files = outlook_of(workspace)
    except (DefinitionError, InputError):  # a run says what is lacking
        return None
    return preview_data(preview) | {"files": files, "targets": ref.pending and ref.pending.targets}


def saved_data(view: RunView | None) -> Data:
    """What the reused results and saved replies had cost when they were made."""
    costs = [view.cost(name) for name in view.by_status.get("reused", ())] if view else []
    usage = usage_data(RunUsage(view).saved if view else total())
    count = _kept(view) if view and view.id is None else len(costs)
    return {"nodes": count, "seconds": sum(cost.seconds for cost in costs), **usage}


def _kept(view: RunView) -> int:
    """The results of an unfinished run itself. Those of the head that show through may be out of date."""
    made = ((name, record) for name, record in view.state.items() if record.kind == MADE and name in view)
    return sum(record != view.before.get(name) for name, record in made)


def part_at(timeline: Timeline, graph: Graph, name: str, key: str) -> Data:
    return part_data(graph, _latest(timeline, graph), name, key)


def detail_at(timeline: Timeline, run: str | None, name: str) -> Data:
    events = events_now(timeline) if run else {}
    return detail_data(as_it_stands(timeline, view_at(timeline, run), events, name), name)


def detail_data(view: RunView, name: str) -> Data:
    data = node_data(view, name, trace=True)
    record = view.record(name)
    sources = [read.source for read in record.reads] or view.outline.parents.get(node_of(name), [])
    before = view.artifacts.tree(view.before, name)
    text = text_of(view, name)
    earlier = None if before is ABSENT else as_text(before)
    conflicts, is_text = set(view.conflicts), isinstance(data["value"], str)
    return data | {
        "is_text": is_text,
        "editable": editable(view.tree(name), is_text=is_text) if view.has_value(name) else "",
        "has_pin": record.kind == PINNED or name in view.unapplied_pins(node_of(name)),
        "is_merged": record.kind == PINNED and record.cost is not None,
        "clashes": clashes_data(view, [name]).get(name, []),
        "revision": revision_data(view, name),
        "observed": observed_data(view, name),
        "sample": sample_data(view.tree(name)) if view.has_value(name) else None,
        "text": text[:LONGEST_TEXT],
        "is_cut": len(text) > LONGEST_TEXT,
        "conflict": name in conflicts,
        "parents": [
            {"name": parent, "identity": identity(view, parent) if view.has_value(parent) else None}
            for parent in dict.fromkeys(sources)
        ],
        "items": [
            {"name": item, "status": view.status(item), "conflict": item in conflicts}
            for item in view.names_of(name)
        ]
        if record.kind == GROUP
        else None,
        "is_input": node_of(name) in view.outline.inputs or record.kind == LOG,
        "diff": None if earlier is None else change_data(earlier, text),
    }


def comparison_data(old: RunView, new: RunView) -> Data:
    diff = Diff(old, new)
    names = dict.fromkeys([*all_names(new), *all_names(old)])
    changed = [name for name in names if diff[name].changed]
    finals = {*final_names(new), *final_names(old)}
    return {
        "results": [name for name in changed if node_of(name) in finals],
        **{
            side: {
                "run": view.id,
                "usage": usage_data(total(*view.spent.values())),
                "saved": saved_data(view),
            }
            for side, view in (("old", old), ("new", new))
        },
        "changed": {name: change_data(text_of(old, name), text_of(new, name)) for name in changed},
        "unchanged": [name for name in names if not diff[name].changed],
    }
