"""Steps two and three for the schedule: the facts, and the requests that a conversation has made."""

import datetime as dt
import re
from typing import Any

from pydantic import Field

from lineage.base.hashing import tagged_hash
from lineage.nodes.accumulate import accumulate
from lineage.nodes.completeness import Status
from lineage.nodes.entries import FactEdit, Reading, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.state import Doubt, State, spell
from lineage.nodes.values import ANY, Value
from lineage.pipelines.builtin.schedule import phrases
from lineage.pipelines.builtin.schedule.database import Database
from lineage.pipelines.builtin.schedule.guard import Found, confirmation_of, verdict
from lineage.pipelines.builtin.schedule.items import SCHEDULES, Change, Details, Item, Request, Selection

CONFIRMATION = "confirmation"
_CHANGEABLE = ("title", "date", "time", "kind")


class Agenda(State):
    declared: dict[str, Request] = Field(default_factory=dict)
    """The requests that the last entry may have changed, by the entry that began each."""
    current: str | None = None
    said: tuple[str, ...] = ()
    is_open: bool = False
    """The current request, or an amendment of it, waits for an answer."""
    remark: str | None = None
    """The sentence that answers an entry which made no request."""
    seen: int | None = None
    """The database's revision that the current request searches."""
    items: tuple[Item, ...] = ()
    found: Found | None = None
    lists: bool = False
    """For `when=`: the current request reads the database."""
    needs_yes: bool = False
    """The reader was not sure of the current request, so it is put to the user before it is done."""


def gather(
    state: Agenda | None,
    entry: Utterance | FactEdit,
    reading: Reading | None,
    position: int,
    form: Form,
    db: Database,
) -> Agenda:
    """It reads the database only as it stood at the entry, so a replay finds what the turn found."""
    before = state or Agenda()
    before = _with(
        before, declared={key: each for key, each in before.declared.items() if key == before.current}
    )
    entry = _as_a_change(entry, before) if isinstance(entry, FactEdit) else entry
    facts = accumulate(state and before, entry, reading, position, form)
    now = Agenda(**{**dict(before), **dict(facts), "remark": None})
    said = (entry.text,) if isinstance(entry, Utterance) else ()
    # An undone request may have had this position in the log. The revision gives this one another key.
    own_key = f"{position}-{entry.seen or 0}"

    tasks = [each for each in (reading.commands if reading else ()) if each.action == "task"]
    is_guess = any(each.unsure or (each.alternatives and _is_news(now, entry, db)) for each in tasks)

    if now.task is None:
        return _closed(before, now, said, own_key)
    if now.event == "unheard" and not before.is_open:
        return _aside(now, said, own_key)
    if before.current is None or (now.request, now.task) != (before.request, before.task):
        now = _with(now, current=own_key, said=said, seen=entry.seen, needs_yes=is_guess)
        return _declared(_searched(_pointed(now, before), form, db), own_key, form)
    now = _with(
        now, said=now.said + said, doubts=_unsettled(before, now), needs_yes=now.needs_yes or is_guess
    )
    if not _keeps_its_view(before, now):
        now = _with(now, seen=entry.seen)
    return _declared(_searched(now, form, db), own_key, form)


def status_of(
    task: str | None, values: dict[str, Value], found: Found | None, doubts: tuple[Doubt, ...], form: Form
) -> Status:
    """Nothing is done while any words are in doubt."""
    status = verdict(form, task, _definite(values), found)
    return status.model_copy(update={"complete": False, "incomplete": True}) if doubts else status


def selection_of(values: dict[str, Value]) -> Selection:
    given = _definite(values)
    return Selection(**{name: given[name] for name in Selection.model_fields if name in given})


def _with(state: Agenda, **fields: object) -> Agenda:
    return state.model_copy(update=fields)


def _is_news(now: Agenda, entry: Utterance | FactEdit, db: Database) -> bool:
    """Whether a title is that of an item of the day with more words, as "치과 불참" may be."""
    title, day = str(now.values.get("title", "")), now.values.get("date")
    if entry.seen is None or not isinstance(day, dt.date):
        return False
    items = db.find(Selection(date=day), entry.seen)
    return any(len(item.title) < len(title) and _has_words(title, item.title) for item in items)


def _as_a_change(edit: FactEdit, before: Agenda) -> FactEdit:
    """After an update, `time=11:00` moves the item, as it does after a save."""
    if before.task != "update" or not before.items or edit.task not in (None, "update"):
        return edit
    facts = {f"new_{name}" if name in _CHANGEABLE else name: value for name, value in edit.facts.items()}
    return edit.model_copy(update={"facts": facts})


def _closed(before: Agenda, now: Agenda, said: tuple[str, ...], own_key: str) -> Agenda:
    """No request is under way any more. "Cancel" takes back one that was done, unless a question is open."""
    now = _with(now, current=None, said=(), is_open=False, items=(), found=None, lists=False, needs_yes=False)
    last = before.declared.get(before.current or "")
    if now.event == "cancel" and last and last.writes and not before.is_open:
        withdrawn = last.model_copy(update={"ready": False, "said": last.said + said})
        return _with(now, declared={**now.declared, str(before.current): withdrawn}, remark="cancelled")
    now = _aside(now, said, own_key)
    if before.is_open:
        return _with(now, remark="dropped")
    return _with(now, remark="untouched") if now.event in ("cancel", "new_request") else now


def _aside(now: Agenda, said: tuple[str, ...], own_key: str) -> Agenda:
    """Words that make no request are audited all the same."""
    facts = {name: spell(now.values[name]) for name in now.changed if name in now.values}
    request = Request(operation="unknown", ready=False, said=said, facts=facts)
    return _with(now, declared={**now.declared, own_key: request}, remark=_remark_on(" ".join(said)))


def _remark_on(text: str) -> str:
    if phrases.SPOKEN_OF.search(text):
        return "untouched" if phrases.FORBIDDING.search(text) else "unsure"
    if phrases.THANKS.search(text):
        return "welcome"
    if phrases.GREETING.search(text):
        return "open"
    return "anything_else" if phrases.CHATTER.fullmatch(text) else "unheard"


def _pointed(now: Agenda, before: Agenda) -> Agenda:
    """The "it" of "delete it" is what the last request showed or changed. Else the guard asks."""
    if not now.values.get("that") or before.is_open or before.task not in ("get", "update"):
        return now
    ids = [item.id for item in before.items] or list(selection_of(before.values).ids)
    return _with(now, values={**now.values, "ids": ids})


def _unsettled(before: Agenda, now: Agenda) -> tuple[Doubt, ...]:
    """A doubt stays until its slot has a value. If "after 5" lapsed, the whole day would be deleted."""
    settled = {*now.changed, *(doubt.slot for doubt in now.doubts), CONFIRMATION}
    settled |= {*now.values, "title"} if now.event == "refuse" else set()
    return (*now.doubts, *(doubt for doubt in before.doubts if doubt.slot not in settled))


def _keeps_its_view(before: Agenda, now: Agenda) -> bool:
    """What a request has deleted is gone from later revisions, and a yes is to what was counted."""
    has_counted = before.found is not None and before.found.count is not None
    is_the_same = selection_of(now.values) == selection_of(before.values)
    return before.declared[str(before.current)].writes or (has_counted and is_the_same)


def _searched(now: Agenda, form: Form, db: Database) -> Agenda:
    """With the items that an update or a delete is about, and the confirmation that they need."""
    doubts = tuple(doubt for doubt in now.doubts if doubt.slot != CONFIRMATION)
    is_aimed = {"date", "ids"}.isdisjoint(verdict(form, now.task, _definite(now.values), None).missing)
    searches = now.task in ("update", "delete") and is_aimed and not doubts
    items, found = _search(now, db) if searches else ((), None)
    values = {name: value for name, value in now.values.items() if name != CONFIRMATION}
    status, token = verdict(form, now.task, _definite(values), found), confirmation_of(items)
    asks = CONFIRMATION in status.missing
    if now.needs_yes and status.complete and not doubts and (items or now.task == "save"):
        # This yes is to the change as well as to the items.
        asks, token = True, f"{token}:{tagged_hash('facts', *map(spell, values.values()))[:16]}"
    is_confirmed = now.values.get(CONFIRMATION) == token
    if is_confirmed:
        values = now.values
    elif asks:
        doubts = (Doubt(slot=CONFIRMATION, words="", options=(token,)),)
    needs_yes = now.needs_yes and not is_confirmed
    return _with(now, values=values, doubts=doubts, items=items, found=found, needs_yes=needs_yes)


def _search(now: Agenda, db: Database) -> tuple[tuple[Item, ...], Found]:
    if now.seen is None:
        return (), Found(unreadable=True)
    selection = selection_of(now.values)
    items = db.find(selection, now.seen)
    if not selection.ids:
        items = tuple(item for item in items if _has_words(item.title, selection.title))
        return items, Found.of(items, ())
    found = Found.of(items, selection.ids)
    if now.task == "delete":
        # The 3 of "3번 출구 미팅" is not an id, so an item must match the other words too.
        kind = None if selection.kind == SCHEDULES else selection.kind
        rest = selection.model_copy(update={"ids": (), "kind": kind, "everything": False})
        fitting = {item.id for item in db.find(rest, now.seen)} if rest.facts() else set(selection.ids)
        items = tuple(item for item in items if item.id in fitting)
    return items, found


def _has_words(title: str, words: str | None) -> bool:
    """The database finds "art" in "party". Korean compounds have no such edges, and are let through."""
    letters = "".join((words or "").casefold().split())
    spaced = r"\s*".join(map(re.escape, letters))
    return not letters or bool(re.search(rf"(?<![a-z0-9]){spaced}(?![a-z0-9])", title.casefold()))


def _declared(now: Agenda, own_key: str, form: Form) -> Agenda:
    is_ready = status_of(now.task, now.values, now.found, now.doubts, form).complete
    earlier = now.declared.get(str(now.current))
    # Until an amendment is complete, the request stays as it was last applied.
    key = own_key if earlier and earlier.writes and not is_ready else str(now.current)
    declared = {**now.declared, key: _request(now, is_ready)}
    return _with(now, declared=declared, is_open=not is_ready, lists=now.task in ("list", "get"))


def _definite(values: dict[str, Value]) -> dict[str, Any]:
    """An answer of "any date" is no date: it must not pass the guard."""
    return {name: value for name, value in values.items() if value is not ANY and value != []}


def _request(now: Agenda, is_ready: bool) -> Request:
    values = _definite(now.values)
    parts: dict[str, Any] = {"operation": now.task, "said": now.said}
    if not is_ready:
        return Request(**parts, ready=False, facts={name: spell(value) for name, value in values.items()})
    if now.task == "save":
        kind: Any = "personal_schedule" if values.get("kind", SCHEDULES) == SCHEDULES else values["kind"]
        times = {"start_time": values.get("time"), "end_time": values.get("end_time")}
        details = Details(kind=kind, title=values["title"], date=values["date"], **times)
        return Request(**parts, details=details)
    return Request(
        **parts,
        selection=selection_of(now.values),
        change=Change.of(values) if now.task == "update" else None,
        found=now.items,
        confirmation=values.get(CONFIRMATION),
    )
