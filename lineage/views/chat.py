"""A conversation as the web page shows it: what was said and answered, and each slot of the form."""

from __future__ import annotations

from lineage.engine.shapes.log import length_of
from lineage.engine.timeline import Timeline
from lineage.graph.graph import Graph
from lineage.history.run import Run
from lineage.history.view import RunView
from lineage.nodes.forms import Slot
from lineage.nodes.wording import describe
from lineage.pipelines.conversation import Conversation, form_of, reply_after
from lineage.pipelines.reply import Reply
from lineage.pipelines.transcript import TURNS, transcript
from lineage.views.runs import Data
from lineage.views.slots import slot_data, slot_names

_MOST_REPLIES = 40
_ADDING = ("say", "edit", "confirm")


def dialogue_data(conversation: Conversation, timeline: Timeline, graph: Graph, view: RunView | None) -> Data:
    reply = reply_after(conversation, Run(view) if view else None)
    form = form_of(conversation)
    known = slot_names(view) if view else []
    task = form.tasks.get(reply.task or "")
    names = [name for name in form.slots if task is None or name in task.slots or name in reply.facts]
    return {
        "reply": reply.model_dump(mode="json"),
        "opening": reply_after(conversation, None).text,
        "entries": _entries(conversation, timeline, graph, view, reply) if view else [],
        "slots": [_slot(form.slots[name], reply, view if name in known else None) for name in names],
    }


def _entries(
    conversation: Conversation, timeline: Timeline, graph: Graph, view: RunView, last: Reply
) -> list[Data]:
    """Each turn or edit, with the reply that it got at the time. Only recent replies are worked out.

    A reply to words that have since been rewritten is left out.
    """
    entries = transcript(view)
    replies = {len(entries): last.text}
    latest = timeline.store.header(view.id) if view.id else None
    run = latest.parent if latest else None
    is_rewritten = latest is not None and latest.action not in _ADDING
    for _ in range(_MOST_REPLIES):
        if run is None:
            break
        header, earlier = timeline.store.header(run), timeline.stored(run, graph)
        count = length_of(earlier.state, TURNS)
        is_wanted = header.action in (*_ADDING, "rewrite") and count and count not in replies
        if is_wanted and not (is_rewritten and transcript(earlier) != entries[:count]):
            replies[count] = reply_after(conversation, Run(earlier)).text
        run, is_rewritten = header.parent, is_rewritten or header.action not in _ADDING
    form, shown = form_of(conversation), []
    for count, (entry, is_turn, turn) in enumerate(entries, 1):
        if is_turn:
            shown.append({"turn": turn, "text": entry["text"], "reply": replies.get(count)})
        else:
            labels = [form.slots[n].label(last.language) if n in form.slots else n for n in entry["facts"]]
            shown.append(
                {
                    "turn": None,
                    "edited": ["confirmed"] if entry.get("confirms") else labels,
                    "reply": replies.get(count),
                }
            )
    return shown


def _slot(slot: Slot, reply: Reply, view: RunView | None) -> Data:
    language, name = reply.language, slot.name
    return {
        "name": name,
        "label": slot.label(language),
        "type": slot.type,
        "choices": {key: slot.choice_label(key, language) for key in slot.choices},
        "shown": describe(reply.facts[name], language, slot) if name in reply.facts else None,
        "missing": any(each == name or each.startswith(f"{name}[") for each in reply.missing),
        "grounds": slot_data(view, name) if view else None,
    }
