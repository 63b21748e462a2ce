"""`schedule`: the five steps, with the requests made so far as an effect on the database."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from lineage.data.decoding import plain
from lineage.data.paths import ABSENT, entries
from lineage.errors import InputError, StoreError
from lineage.history.run import Run, view_of
from lineage.logs import add_joined, add_pure_node
from lineage.model import Model
from lineage.nodes.entries import Record, revived
from lineage.nodes.forms import Form
from lineage.nodes.plan import plan_text
from lineage.nodes.values import Value
from lineage.pipeline import Pipeline
from lineage.pipelines.builtin.schedule import wording
from lineage.pipelines.builtin.schedule.database import Database, Locked
from lineage.pipelines.builtin.schedule.guard import FORM, Found
from lineage.pipelines.builtin.schedule.items import SCHEDULES, Item, Request, Selection
from lineage.pipelines.builtin.schedule.reading import read
from lineage.pipelines.builtin.schedule.requests import CONFIRMATION, Agenda, gather, selection_of, status_of
from lineage.pipelines.conversation import Conversation
from lineage.pipelines.dialogue import Dialogue
from lineage.pipelines.reply import Reply, noted, reply_to
from lineage.pipelines.requests import FinishedRequest
from lineage.pipelines.steps import Hooks, Results, declare_question, declare_reading, from_state
from lineage.store.connect import folder_of

_FILE = "schedule.sqlite"
_EFFECT = "requests"
_INTERNAL = (CONFIRMATION, "everything", "one", "that")
_UNSPOKEN = (*_INTERNAL, "kind", "ids")


class Listing(Record):
    operation: str
    arguments: Selection
    items: tuple[Item, ...]
    others: int = 0
    """The to-dos and reminders that a listing of schedules passes over."""


def requests(declared: dict[str, Request], parse: Any) -> dict[str, Request]:
    """It reads `parse` too, since a rewrite may change an earlier request and not the last."""
    return declared


def request(declared: dict[str, Request], current: str | None) -> Request:
    return declared[str(current)]


def listing(task: str | None, values: dict[str, Value], db: Database) -> Listing:
    selection = selection_of(values)
    items = db.find(selection)
    widens = selection.kind == SCHEDULES and not selection.ids
    others = len(db.find(selection.model_copy(update={"kind": None}))) - len(items) if widens else 0
    return Listing(operation=str(task), arguments=selection, items=items, others=max(others, 0))


class ScheduleSteps:
    def declare(self, pipeline: Pipeline, form: Form) -> Results:
        pipeline.resource("db", Database)
        declare_reading(pipeline, read, gather)
        reads = from_state("task", "values", "found", "doubts")
        add_pure_node(pipeline, status_of, name="completeness", inputs=reads)
        declare_question(pipeline, wording.ask, "items", "found")
        add_joined(pipeline, requests, inputs=from_state("declared"), effect="db")
        add_pure_node(
            pipeline, request, inputs=from_state("declared", "current"), when="completeness.complete"
        )
        conditions = ["completeness.complete", "accumulate.lists"]
        pipeline.node(listing, inputs=from_state("task", "values"), when=conditions, volatile=True)
        return {"lookup": {"found": Found}, "branch": {"request": Request, "listing": Listing}}

    def bind(self, form: Form, resources: Mapping[str, Any]) -> Hooks:
        db = resources["db"]
        return Hooks(partial(_reply, form, db), partial(_revision, db), _finished, _hidden)


class Schedule(Dialogue, steps=ScheduleSteps()):
    """A `Dialogue` whose `open` also takes `db=`."""

    def open(
        self,
        name: str | None = None,
        store: str | os.PathLike[str] | None = None,
        resources: Mapping[str, object] | None = None,
        *,
        model: Model | None = None,
        timezone: str | tzinfo | None = None,
        db: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> Conversation:
        """`db` is a SQLite file: by default `schedule.sqlite` in the store's folder."""
        given = {**(resources or {}), "db": Database(database_path(store, db))}
        return super().open(name, store, given, model=model, timezone=timezone, **options)

    def lookup(self, *fn: Any, **options: Any) -> NoReturn:
        raise InputError("`schedule` takes branches, but no lookups: its rules are fixed.")


def database_path(
    store: str | os.PathLike[str] | None, db: str | os.PathLike[str] | None
) -> str | os.PathLike[str]:
    if db is not None:
        return db
    if folder := folder_of(store):
        return Path(folder) / _FILE
    raise InputError("This store has no folder to keep the schedule in. Name a SQLite file with db= or --db.")


def _revision(db: Database) -> int | None:
    # A save needs no look at the database, so a lock must not lose the turn.
    with suppress(Locked):
        return db.revision()
    return None


def _hidden(reply: Reply) -> Collection[str]:
    return _INTERNAL if reply.task else FORM.slots


def _finished(run: Run | None) -> list[FinishedRequest]:
    """A request's key starts with the position of the entry that began it."""
    if run is None or _EFFECT not in run:
        return []
    effects = {
        each.key: replace(each, request=_id_of(str(each.key))) for each in run.effects if each.node == _EFFECT
    }
    made = {key: revived(Request, each) for key, each in run[_EFFECT].items()}
    return [
        FinishedRequest(
            id=_id_of(key),
            task=each.operation,
            facts=_facts_of(each),
            plan={"request": each},
            effects=(effects[key],) if key in effects else (),
        )
        for key, each in made.items()
        if each.ready
    ]


def _id_of(key: str) -> int:
    return int(key.partition("-")[0])


def _facts_of(made: Request) -> dict[str, Any]:
    """By the form's names for them."""
    facts = dict(made.details or made.selection or ())
    facts |= {name if name == "end_time" else f"new_{name}": value for name, value in made.change or ()}
    named = {name.replace("start_time", "time"): value for name, value in facts.items()}
    return {name: value for name, value in named.items() if value not in (None, False, ())}


def _reply(form: Form, db: Database, run: Run | None) -> Reply:
    reply = reply_to(form, run)
    if run is None:
        opening = "\n".join(wording.say("open", language) for language in ("en", "ko"))
        return reply.model_copy(update={"text": opening})
    has_turns = "accumulate" in run
    state = revived(Agenda, run["accumulate"]) if has_turns else Agenda(language=_language_left(run))
    language, plan = state.language, reply.plan
    is_done = reply.complete and not state.remark
    lines = _accounts(run, state, state.current if is_done else None)
    if view_of(run).carried_out is not None:
        lines = lines or [wording.say("no_write", language)]
    if state.remark:
        # A remark such as "everything is as it was" would contradict what the effects report.
        lines = lines or [wording.say(state.remark, language)]
    elif state.is_open:
        slots = [form.slots[name] for name in state.values if name not in _UNSPOKEN]
        lines += [*noted(slots, state, "; "), run["question"].text]
    elif plan:
        if "listing" in plan:
            # Read again: effects are applied after the nodes have run, and other programs write too.
            with suppress(StoreError):
                plan = {**plan, "listing": listing(state.task, state.values, db)}
        lines += _plan_lines(plan, language)
    text = "\n".join(lines) or wording.say("open", language)
    return reply.model_copy(update={"text": text, "plan": plan, "language": language})


def _plan_lines(plan: dict[str, Any], language: str) -> list[str]:
    """The listing, then the results of a user's own branches."""
    lines = []
    if "listing" in plan:
        found = revived(Listing, plan["listing"])
        lines += wording.listing(found.arguments, found.items, found.others, language)
    own = {name: result for name, result in plan.items() if name not in ("request", "listing")}
    return lines + ([plan_text(own, language)] if own else [])


def _accounts(run: Run, state: Agenda, current: str | None) -> list[str]:
    """What became of the current request, of any other that this run changed, and of all unfinished ones."""
    view = view_of(run)
    trees = (view.artifacts.tree(each, _EFFECT) for each in (view.before, view.state))
    before, after = (dict([] if tree is ABSENT else entries(tree) or []) for tree in trees)
    lines = []
    for effect in run.effects:
        if view.carried_out is None:
            is_news = effect.key == current or before.get(effect.key) != after.get(effect.key)
        else:  # an undo must not report an old receipt as its own doing
            is_news = effect in view.carried_out
        is_unfinished = effect.status not in ("applied", "superseded")
        if effect.node == _EFFECT and (is_unfinished or (is_news and effect.status == "applied")):
            made = revived(Request, plain(after[effect.key])) if effect.key in after else None
            lines += wording.account(effect, made, state.language)
    return lines


def _language_left(run: Run) -> str:
    """After an undo of the only turn, the language that it was in."""
    view = view_of(run)
    language = view.artifacts.field(view.before, "accumulate", ("language",))
    return language if isinstance(language, str) else "en"


schedule = Schedule(FORM)
