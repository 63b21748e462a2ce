"""Steps two and three for the schedule: the facts, and the requests that a conversation has made."""

from typing import Any

from pydantic import Field

from lineage.nodes.accumulate import accumulate
from lineage.nodes.entries import FactEdit, Reading, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.state import Doubt, State, spell
from lineage.nodes.status import Status
from lineage.nodes.values import ANY, Value
from lineage.pipelines.agenda.database import Database
from lineage.pipelines.agenda.guard import Found, confirmation_of, verdict
from lineage.pipelines.agenda.items import SCHEDULES, Change, Details, Item, Request, Selection

CONFIRMATION = "confirmation"


class Agenda(State):
    declared: dict[str, Request] = Field(default_factory=dict)
    """Every request so far, by the entry that began it. Starting the next one removes nothing."""
    current: str | None = None
    said: tuple[str, ...] = ()
    seen: int | None = None
    """The database's revision that the current request searches."""
    items: tuple[Item, ...] = ()
    found: Found | None = None
    lists: bool = False
    """For `when=`: the current request reads the database."""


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
    now = Agenda(**{**dict(before), **dict(accumulate(state, entry, reading, position, form))})
    said = (entry.text,) if isinstance(entry, Utterance) else ()
    # The revision keeps the key apart from that of a request which was undone at the same place.
    own_key, declared = f"{position}-{entry.seen or 0}", dict(before.declared)
    previous = declared.get(before.current or "")
    is_open = previous is not None and not previous.ready

    if previous and (now.event == "cancel" or (now.event == "refuse" and _confirming(before))):
        if now.event == "cancel" or is_open:
            declared[str(before.current)] = previous.model_copy(
                update={"ready": False, "said": previous.said + said}
            )
        return Agenda(
            **{name: getattr(now, name) for name in ("turns", "language", "language_settled")},
            request=position,
            event="cancel",
            declared=declared,
        )
    if now.task is None or (now.event == "unheard" and not is_open and not before.doubts):
        declared[own_key] = Request(operation="unknown", ready=False, said=said, facts=_spelt(now))
        rest = {"current": None, "said": (), "items": (), "found": None} if now.task is None else {}
        return now.model_copy(update={"declared": declared, **rest})

    if before.current is None or (now.request, now.task) != (before.request, before.task):
        now, previous = now.model_copy(update={"current": own_key, "said": ()}), None
    has_acted = previous is not None and previous.writes
    now = now.model_copy(update={"said": now.said + said})
    # What the request has deleted or changed is gone from later revisions, and a "yes" is to what was counted.
    is_settled = previous and before.found and before.found.count is not None
    if not (has_acted or (is_settled and _selection(now) == _selection(before))):
        now = now.model_copy(update={"seen": entry.seen})
    now = _searched(now, form, db)
    request = _request(now, status_of(now.task, now.values, now.found, now.doubts, form).complete)
    # An amendment that is still open leaves what was done standing.
    declared[own_key if has_acted and not request.ready else str(now.current)] = request
    return now.model_copy(update={"declared": declared, "lists": now.task in ("list", "get")})


def status_of(
    task: str | None, values: dict[str, Value], found: Found | None, doubts: tuple[Doubt, ...], form: Form
) -> Status:
    """Nothing is done while any words are in doubt."""
    status = verdict(form, task, _definite(values), found)
    return status.model_copy(update={"complete": False, "incomplete": True}) if doubts else status


def _confirming(state: Agenda) -> bool:
    return bool(state.doubts) and state.doubts[0].slot == CONFIRMATION


def _searched(now: Agenda, form: Form, db: Database) -> Agenda:
    """With the items that an update or a delete is about, and the confirmation that they need."""
    doubts = tuple(doubt for doubt in now.doubts if doubt.slot != CONFIRMATION)
    items: tuple[Item, ...] = ()
    found = None
    is_aimed = not {"date", "ids"} & set(verdict(form, now.task, _definite(now.values), None).missing)
    if now.task in ("update", "delete") and is_aimed and not doubts:
        selection = _selection(now)
        items = () if now.seen is None else db.find(selection, now.seen)
        found = Found(unreadable=True) if now.seen is None else Found.of(items, selection.ids)
    token = confirmation_of(items)
    values = {name: value for name, value in now.values.items() if name != CONFIRMATION or value == token}
    if CONFIRMATION in verdict(form, now.task, _definite(values), found).missing:
        doubts = (Doubt(slot=CONFIRMATION, words="", options=(token,)),)
    return now.model_copy(update={"values": values, "doubts": doubts, "items": items, "found": found})


def _definite(values: dict[str, Value]) -> dict[str, Any]:
    """ "Any date" is no date: it must not pass the guard."""
    return {name: value for name, value in values.items() if value is not ANY and value != []}


def _selection(state: State) -> Selection:
    return selection_of(state.values)


def selection_of(values: dict[str, Value]) -> Selection:
    return Selection(
        **{name: value for name, value in _definite(values).items() if name in Selection.model_fields}
    )


def _request(now: Agenda, is_ready: bool) -> Request:
    values = _definite(now.values)
    parts: dict[str, Any] = {"operation": now.task, "said": now.said}
    if not is_ready:
        return Request(**parts, ready=False, facts={name: spell(value) for name, value in values.items()})
    if now.task == "save":
        kind: Any = "personal_schedule" if values.get("kind", SCHEDULES) == SCHEDULES else values["kind"]
        times = {"start_time": values.get("time"), "end_time": values.get("end_time")}
        return Request(
            **parts, details=Details(kind=kind, title=values["title"], date=values["date"], **times)
        )
    change = Change.of(values) if now.task == "update" else None
    return Request(
        **parts,
        selection=_selection(now),
        change=change,
        found=now.items,
        confirmation=values.get(CONFIRMATION),
    )


def _spelt(now: Agenda) -> dict[str, str]:
    return {name: spell(now.values[name]) for name in now.changed if name in now.values}
