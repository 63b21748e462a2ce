"""A conversation's turns and edits, each with the reply that was recorded for it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lineage.engine.timeline import Timeline
from lineage.history.view import RunView
from lineage.nodes.forms import Form
from lineage.pipelines.narration import ADDED, REWRITTEN, Said, recorded, said_in, unfinished
from lineage.pipelines.reply import Reply
from lineage.pipelines.transcript import transcript
from lineage.store.records import Ref, Told
from lineage.store.store import Store
from lineage.views.runs import Data


def thread_data(timeline: Timeline, view: RunView | None, form: Form, now: Reply) -> Data:
    """`entries` are the run's log. `asides` are all else that was said or answered, each `after` so many."""
    shown = partial(said_data, form=form, language=now.language)
    store, run = timeline.store, view.id if view else None
    ref, waiting = timeline.without_lock(lambda ref: (ref, unfinished(store, ref)))
    is_head = run == (ref and ref.head)
    log = transcript(view) if view else []
    entries = [
        {"turn": turn if is_turn else None, **shown(said_in(position, fields)), "reply": None}
        for position, (fields, is_turn, turn) in enumerate(log)
    ]
    record, standing = _record(store, ref, None if is_head else run), set(_ancestry(store, run))
    added = (each.position for each in record if each.action == ADDED and each.run in standing)
    count = next(added, None)
    count = len(entries) if count is None else count  # those from before replies were recorded
    asides: list[Data] = []
    rewrites = _earliest_rewrites(record, standing, len(entries))
    for told, rewritten_from in zip(record, rewrites, strict=True):
        stands, position = told.run in standing, told.position or 0
        answer: Data = {"reply": told.text, "event": told.event}
        if told.action == ADDED and stands and position >= count:
            entry, count = entries[position], position + 1
            entry |= answer | {"before_rewrite": rewritten_from <= position}
            if told.words != entry.get("text"):
                entry["first_said"] = told.words
            continue
        aside = {"after": count, "action": told.action, **shown(told), **answer}
        aside["undone"] = told.action in (ADDED, REWRITTEN) and not stands
        aside["before_rewrite"] = rewritten_from < count
        if told.action == REWRITTEN and position < len(log):
            aside["turn"] = log[position].turns_before
        asides.append(aside)
    last = next((each for each in reversed(record) if each.text is not None), None)
    if (last and last.run) != run:
        asides.append({"after": len(entries), "action": "unrecorded", "reply": now.text, "event": now.event})
    return {
        "entries": entries,
        "asides": asides,
        "unfinished": [
            shown(said) | {"rewrites": (said.position or 0) < len(log)} for said in waiting if is_head
        ],
    }


def said_data(said: Said | Told, form: Form, language: str) -> Data:
    if said.edited is None:
        return {} if said.words is None else {"text": said.words}
    labels = [form.slots[n].label(language) if n in form.slots else n for n in said.edited]
    return {"edited": labels or ["confirmed"], "confirms": not labels}


def _record(store: Store, ref: Ref | None, until: str | None) -> list[Told]:
    """Oldest first. With `until`, as far as that run's own reply."""
    record = list(recorded(store, ref))[::-1]
    return (
        record[: next((n for n, told in enumerate(record, 1) if told.run == until), 0)] if until else record
    )


def _ancestry(store: Store, run: str | None) -> Iterator[str]:
    while run:
        yield run
        run = store.header(run).parent


def _earliest_rewrites(record: list[Told], standing: set[str], length: int) -> list[int]:
    """For each reply, the first position of the log that has been rewritten since; else its length."""
    positions = []
    for told in reversed(record):
        positions.append(length)
        if told.action == REWRITTEN and told.run in standing:
            length = min(length, told.position or 0)
    return positions[::-1]
