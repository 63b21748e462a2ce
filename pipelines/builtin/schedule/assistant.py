"""`schedule`: the five steps, with the requests made so far as an effect on the database."""

import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path
from typing import Any

from lineage.data.paths import ABSENT, entries
from lineage.errors import InputError, StoreError
from lineage.history.run import Run, view_of
from lineage.logs import add_fold, add_pure_node, add_reader
from lineage.model import Model
from lineage.nodes.entries import Record, Utterance, revived
from lineage.nodes.plan import plan_text
from lineage.nodes.values import Value
from lineage.nodes.wording import describe, sentence
from lineage.pipelines.builtin.schedule import wording
from lineage.pipelines.builtin.schedule.database import Database, Locked
from lineage.pipelines.builtin.schedule.guard import FORM, Found
from lineage.pipelines.builtin.schedule.items import SCHEDULES, Item, Request, Selection
from lineage.pipelines.builtin.schedule.reading import read
from lineage.pipelines.builtin.schedule.requests import CONFIRMATION, Agenda, gather, selection_of, status_of
from lineage.pipelines.conversation import Conversation
from lineage.pipelines.dialogue import Dialogue
from lineage.pipelines.reply import Reply, reply_to
from lineage.store.connect import folder_of

_FILE = "schedule.sqlite"
_EFFECT = "requests"
_UNSPOKEN = (CONFIRMATION, "everything", "one", "that", "kind", "ids")


class Listing(Record):
    operation: str
    arguments: Selection
    items: tuple[Item, ...]
    others: int = 0
    """The to-dos and reminders that a listing of schedules passes over."""


def requests(declared: dict[str, Request]) -> dict[str, Request]:
    return declared


def request(declared: dict[str, Request], current: str | None) -> Request:
    return declared[str(current)]


def listing(task: str | None, values: dict[str, Value], db: Database) -> Listing:
    selection = selection_of(values)
    items = db.find(selection)
    widens = selection.kind == SCHEDULES and not selection.ids
    others = len(db.find(selection.model_copy(update={"kind": None}))) - len(items) if widens else 0
    return Listing(operation=str(task), arguments=selection, items=items, others=max(others, 0))


class Schedule(Dialogue):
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
        database = Database(database_path(store, db))
        given = {**(resources or {}), "db": database}
        plain = super().open(name, store, given, model=model, timezone=timezone, **options)
        return _Scheduling(plain, database)

    def _declare_steps(self) -> None:
        pipeline = self.pipeline
        pipeline.resource("db", Database)
        add_reader(pipeline, read, name="parse", log="turns", entry="turn", only=Utterance)
        add_fold(pipeline, gather, name="accumulate", over="parse")
        add_pure_node(
            pipeline, status_of, name="completeness", inputs=_state("task", "values", "found", "doubts")
        )
        reads = _state("doubts", "tries", "task", "language", "items", "found")
        reads |= {name: f"completeness.{name}" for name in ("missing", "violations")}
        pipeline.node(wording.ask, name="question", inputs=reads, when="completeness.incomplete")
        add_pure_node(pipeline, requests, inputs=_state("declared"), effect="db")
        add_pure_node(pipeline, request, inputs=_state("declared", "current"), when="completeness.complete")
        conditions = ["completeness.complete", "accumulate.lists"]
        pipeline.node(listing, inputs=_state("task", "values"), when=conditions, volatile=True)
        self._results["lookup"]["found"] = Found
        self._results["branch"] |= {"request": Request, "listing": Listing}

    def _declare_completeness(self) -> None:
        raise InputError("`schedule` takes branches, but no lookups: its rules are fixed.")


def _state(*fields: str) -> dict[str, str]:
    return {field: f"accumulate.{field}" for field in fields}


def database_path(
    store: str | os.PathLike[str] | None, db: str | os.PathLike[str] | None
) -> str | os.PathLike[str]:
    if db is not None:
        return db
    if folder := folder_of(store):
        return Path(folder) / _FILE
    raise InputError("This store has no folder to keep the schedule in. Name a SQLite file with db= or --db.")


class _Scheduling(Conversation):
    def __init__(self, plain: Conversation, db: Database) -> None:
        super().__init__(plain._form, plain.workspace, plain._zone)
        self._db = db

    def _seen(self) -> int | None:
        # A save needs no look at the database, so a lock must not lose the turn.
        with suppress(Locked):
            return self._db.revision()
        return None

    def _reply(self, run: Run | None) -> Reply:
        reply = reply_to(self._form, run if run and run.id else None)
        if run is None:
            opening = "\n".join(wording.say("open", language) for language in ("en", "ko"))
            return reply.model_copy(update={"text": opening})
        has_turns = "accumulate" in run
        state = revived(Agenda, run["accumulate"]) if has_turns else Agenda(language=_language_left(run))
        language, plan = state.language, reply.plan
        is_done = reply.complete and not state.remark
        lines = _accounts(run, state, state.current if is_done else None)
        if state.remark:
            # A remark such as "everything is as it was" would contradict the ledger's news.
            lines = lines or [wording.say(state.remark, language)]
        elif state.is_open:
            lines += [*self._noted(state), run["question"].text]
        elif plan:
            plan = self._with_present_listing(plan, state)
            lines += _plan_lines(plan, language)
        text = "\n".join(lines) or wording.say("open", language)
        return reply.model_copy(update={"text": text, "plan": plan, "language": language})

    def _with_present_listing(self, plan: dict[str, Any], state: Agenda) -> dict[str, Any]:
        """Effects are applied after the nodes have run, and others write too, so it is read again."""
        if "listing" in plan:
            with suppress(StoreError):
                return {**plan, "listing": listing(state.task, state.values, self._db)}
        return plan

    def _noted(self, state: Agenda) -> list[str]:
        language = state.language
        slots = [self._form.slots[name] for name in state.values if name not in _UNSPOKEN]
        facts = "; ".join(
            f"{slot.label(language)}: {describe(state.values[slot.name], language, slot)}" for slot in slots
        )
        return [sentence("noted", language, facts=facts[0].upper() + facts[1:])] if facts else []


def _plan_lines(plan: dict[str, Any], language: str) -> list[str]:
    """The listing, then the results of a user's own branches."""
    lines = []
    if "listing" in plan:
        found = revived(Listing, plan["listing"])
        lines += wording.listing(found.arguments, found.items, found.others, language)
    own = {name: result for name, result in plan.items() if name not in ("request", "listing")}
    return lines + ([plan_text(own, language)] if own else [])


def _accounts(run: Run, state: Agenda, current: str | None) -> list[str]:
    """The ledger's word on the current request, on any other that this run changed, and on all unfinished."""
    view = view_of(run)
    trees = (view.artifacts.tree(each, _EFFECT) for each in (view.before, view.state))
    before, after = (dict([] if tree is ABSENT else entries(tree) or []) for tree in trees)
    lines = []
    for effect in run.effects:
        is_news = effect.key == current or before.get(effect.key) != after.get(effect.key)
        is_unfinished = effect.status not in ("applied", "superseded")
        if effect.node == _EFFECT and (is_unfinished or (is_news and effect.status == "applied")):
            lines += wording.account(effect, state.declared.get(str(effect.key)), state.language)
    return lines


def _language_left(run: Run) -> str:
    """After an undo of the only turn, the language that it was in."""
    view = view_of(run)
    language = view.artifacts.field(view.before, "accumulate", ("language",))
    return language if isinstance(language, str) else "en"


schedule = Schedule(FORM)
