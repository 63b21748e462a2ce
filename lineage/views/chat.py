"""A conversation as the web page shows it: what was said and answered, its slots and its requests."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lineage.engine.timeline import Timeline
from lineage.history.run import Run
from lineage.history.view import RunView
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.groups import applies, head_of, items_in
from lineage.nodes.wording import describe
from lineage.pipelines.conversation import Conversation, as_read, form_of, hooks_of
from lineage.pipelines.narration import ADDED, REWRITTEN, recorded
from lineage.pipelines.reply import Reply
from lineage.pipelines.requests import FinishedRequest
from lineage.views.runs import Data
from lineage.views.slots import slot_data, slot_names
from lineage.views.thread import said_data, thread_data


def dialogue_data(conversation: Conversation, timeline: Timeline, view: RunView | None) -> Data:
    form, hooks, run = form_of(conversation), hooks_of(conversation), Run(view) if view else None
    reply = hooks.reply(run)
    known = slot_names(view) if view else []
    task, hidden = form.tasks.get(reply.task or ""), hooks.hidden(reply)
    names = [name for name in form.slots if task is None or name in task.slots or name in reply.facts]
    return {
        "reply": reply.model_dump(mode="json"),
        "opening": hooks.reply(None).text,
        **thread_data(timeline, view, form, reply),
        "slots": [
            _slot(form.slots[name], reply, view if name in known else None)
            for name in names
            if name not in hidden
        ],
        "requests": [_request(form, each, reply.language) for each in hooks.requests(run)],
    }


def facts_as_read(conversation: Conversation, facts: Mapping[str, object]) -> list[list[str]]:
    """The label of each slot that an edit would set, and its value as a reply would word it."""
    slots, language = form_of(conversation).slots, conversation.reply.language
    return [
        [slots[name].label(language), describe(value, language, slots[name])]
        for name, value in as_read(conversation, facts).items()
        if value is not None
    ]


def said_by_run(conversation: Conversation, timeline: Timeline) -> dict[str | None, Data]:
    """The turn or edit that made each run."""
    form, language = form_of(conversation), conversation.reply.language
    return {
        told.run: said_data(told, form, language) | {"rewrites": told.action == REWRITTEN}
        for told in recorded(timeline.store, timeline.ref())
        if told.action in (ADDED, REWRITTEN)
    }


def _field(slot: Slot, value: Any, language: str) -> Data:
    return {
        "name": slot.name,
        "label": slot.label(language),
        "type": slot.type,
        "choices": {key: slot.choice_label(key, language) for key in slot.choices},
        "shown": None if value is None else describe(value, language, slot),
    }


def _slot(slot: Slot, reply: Reply, view: RunView | None) -> Data:
    language, name = reply.language, slot.name
    data = _field(slot, reply.facts.get(name), language) | {
        "missing": any(each == name or each.startswith(f"{name}[") for each in reply.missing),
        "grounds": slot_data(view, name) if view else None,
    }
    if slot.slots:
        data["head"] = _field(head_of(slot), None, language)
        data["items"] = [
            [
                _field(part, item.get(key), language) | {"missing": f"{name}[{n}].{key}" in reply.missing}
                for key, part in slot.slots.items()
                if applies(slot, key, item)
            ]
            for n, item in enumerate(items_in(reply.facts.get(name)))
        ]
    return data


def _request(form: Form, request: FinishedRequest, language: str) -> Data:
    facts = {name: list(each) if isinstance(each, tuple) else each for name, each in request.facts.items()}
    return {
        "id": request.id,
        "task": request.task,
        "facts": [
            [slot.label(language), describe(facts[name], language, slot)]
            for name, slot in form.slots.items()
            if name in facts
        ],
        "effects": list(dict.fromkeys(each.status for each in request.effects)),
    }
