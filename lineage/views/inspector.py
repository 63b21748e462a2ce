"""What the web page shows of a workspace, a node, and two runs side by side."""

from __future__ import annotations

import difflib
import json
from typing import TYPE_CHECKING

from lineage.data.classes import type_name
from lineage.data.encoding import Tree
from lineage.data.paths import ABSENT
from lineage.data.rendering import as_text, is_summarised, jsonable
from lineage.engine.timeline import Timeline
from lineage.errors import DefinitionError, InputError, UnknownName
from lineage.execution.usage import usage_data
from lineage.graph.graph import Graph
from lineage.history.diff import Diff, text_of, word_edits
from lineage.history.drawing.diagrams import graph_data
from lineage.history.drawing.layout import laid_out
from lineage.history.identity import identity
from lineage.history.view import RunUsage, RunView, total
from lineage.store.records import GROUP, LOG, MADE, PINNED, node_of
from lineage.views.activity import as_it_stands, events_now
from lineage.views.history import questions_data
from lineage.views.runs import Data, all_names, node_data, preview_data, run_data
from lineage.workspace import Workspace, outlook_of, timeline_of

if TYPE_CHECKING:
    from lineage.pipelines import Conversation

_LONGEST_TEXT = 200_000
_MOST_WORDS_TO_MATCH = 5_000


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
    timeline: Timeline, graph: Graph, conversation: Conversation | None, run: str | None
) -> Data:
    ref = timeline.ref()
    events = events_now(timeline) if run else {}
    if run == "latest":
        view = _latest(timeline, graph)
    else:
        view = view_at(timeline, run, graph) if run else timeline.head(graph)
    view = view and as_it_stands(timeline, view, events)
    head = ref and ref.head
    has_earlier = bool(head and (conversation or timeline.store.header(head).parent))
    data = {
        "workspace": timeline.name,
        "pipeline": graph.name,
        "head": head,
        "unfinished": ref.pending.action if ref and ref.pending else None,
        "questions": questions_data(ref),
        "can_undo": has_earlier or bool(ref and ref.pending),
        "can_redo": bool(ref and ref.redo and not ref.pending),
        "outcome": run_data(view) | {"saved": saved_data(view)},
        "graph": laid_out(graph_data(None if view else graph, view)),
        "inputs": [_input(graph, view, name) for name, each in graph.inputs.items() if not each.spec.is_log],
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


def _input(graph: Graph, view: RunView | None, name: str) -> Data:
    source = graph.inputs[name]
    tree = view.tree(name) if view and view.has_value(name) else source.default
    is_text = source.type.annotation is str
    return {
        "name": name,
        "type": type_name(source.type.annotation),
        "is_text": is_text,
        "from_file": source.spec.path is not None,
        "is_set": tree is not ABSENT,
        "value": None if tree is ABSENT else jsonable(tree),
        "editable": "" if tree is ABSENT else _editable(tree, is_text=is_text),
    }


def _editable(tree: Tree, *, is_text: bool) -> str:
    """Written here, since JavaScript would round long integers, turn 1.0 into 1, and reorder keys."""
    if is_summarised(tree):  # saving it would put the summary in place of the content
        return ""
    value = jsonable(tree)
    return str(value) if is_text else json.dumps(value, ensure_ascii=False, indent=2)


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
        "editable": _editable(view.tree(name), is_text=is_text) if view.has_value(name) else "",
        "has_pin": record.kind == PINNED or name in view.unapplied_pins(node_of(name)),
        "text": text[:_LONGEST_TEXT],
        "is_cut": len(text) > _LONGEST_TEXT,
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
        "diff": None if earlier is None else _change(earlier, text),
    }


def comparison_data(old: RunView, new: RunView) -> Data:
    diff = Diff(old, new)
    names = dict.fromkeys([*all_names(new), *all_names(old)])
    changed = [name for name in names if diff[name].changed]
    return {
        **{
            side: {
                "run": view.id,
                "usage": usage_data(total(*view.spent.values())),
                "saved": saved_data(view),
            }
            for side, view in (("old", old), ("new", new))
        },
        "changed": {name: _change(text_of(old, name), text_of(new, name)) for name in changed},
        "unchanged": [name for name in names if not diff[name].changed],
    }


def _change(old: str, new: str) -> Data:
    """`pieces` are pairs of `same`, `removed` or `added`, and text."""
    if old == new:
        return {"changed": False, "pieces": []}
    # Matching words is quadratic at worst, and a page must not wait for minutes.
    if (
        max(len(parts) for text in (old, new) for parts in (text.split(), text.splitlines()))
        > _MOST_WORDS_TO_MATCH
    ):
        return {"changed": True, "pieces": [("removed", old[:_LONGEST_TEXT]), ("added", new[:_LONGEST_TEXT])]}
    return {"changed": True, "pieces": _edits_by_line(old, new)}


def _edits_by_line(old: str, new: str) -> list[tuple[str, str]]:
    """Lines are paired first, so that a figure is not matched with the same figure on another line."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    pieces: list[tuple[str, str]] = []
    for action, i, j, k, m in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if action == "equal":
            pieces.append(("same", "".join(after[k:m])))
            continue
        blocks = [("".join(before[i:j]), "".join(after[k:m]))]
        for was, now in zip(before[i:j], after[k:m], strict=True) if j - i == m - k else blocks:
            has_words = was.strip() and now.strip()
            pieces += word_edits(was, now) if has_words else [("removed", was), ("added", now)]
    return [piece for piece in pieces if piece[1]]
