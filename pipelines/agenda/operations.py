"""The schedule's operations, for programs and agents. Each is validated, guarded and audited."""

import datetime as dt
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictInt, StringConstraints

from lineage.errors import InputError
from lineage.pipelines.agenda.database import Database
from lineage.pipelines.agenda.guard import FORM, Found, confirmation_of, verdict
from lineage.pipelines.agenda.items import Change, Details, Item, Kind, Receipt, Request, Selection

Result = dict[str, Any]


def _wall_clock(time: dt.time) -> dt.time:
    if time.tzinfo or time.second or time.microsecond:
        raise ValueError("give a local time as HH:MM")
    return time


Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]
Day = Annotated[dt.date, Field(description="YYYY-MM-DD")]
Time = Annotated[dt.time, AfterValidator(_wall_clock), Field(description="HH:MM, 24-hour")]
AnyKind = Annotated[Kind | Literal["schedule"], Field(description="'schedule' means both kinds of schedule")]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Save(Arguments):
    title: Title
    date: Day
    start_time: Time | None = None
    end_time: Time | None = None
    kind: Kind = "personal_schedule"


class Filter(Arguments):
    kind: AnyKind | None = None
    date: Day | None = Field(None, description="The day, or the first day of a range: YYYY-MM-DD")
    until: Day | None = Field(None, description="The last day of a range: YYYY-MM-DD")
    title: Title | None = Field(None, description="Words that the title contains")


class Get(Arguments):
    id: StrictInt


class Update(Get):
    title: Title | None = None
    date: Day | None = None
    start_time: Time | None = None
    end_time: Time | None = None
    kind: Kind | None = None


class Delete(Filter):
    ids: tuple[StrictInt, ...] = ()
    time: Time | None = None
    everything: bool = False
    confirmation: str | None = Field(None, description="From an earlier result, once the user has agreed")


def save_schedule(db: Database, arguments: Save, key: str) -> Result:
    """Save a schedule, a to-do or a reminder."""
    return _items(_apply(db, key, Request(operation="save", details=Details(**dict(arguments)))))


def list_schedules(db: Database, arguments: Filter, key: str) -> Result:
    """List schedules, to-dos and reminders, by kind and date range. With no arguments, all of them."""
    selection = Selection(**dict(arguments))
    _check(db, key, Request(operation="list", selection=selection), Found())
    _apply(db, key, Request(operation="list", selection=selection))
    return {"items": [dumped(item) for item in db.find(selection)]}


def get_schedule(db: Database, arguments: Get, key: str) -> Result:
    """Get one item by its id."""
    request = _finding(db, key, Request(operation="get", selection=Selection(ids=(arguments.id,))))
    _apply(db, key, request)
    return {"items": [dumped(item) for item in request.found]}


def update_schedule(db: Database, arguments: Update, key: str) -> Result:
    """Change one item. Fields that are left out stay as they are."""
    change = Change(**arguments.model_dump(exclude={"id"}))
    request = Request(operation="update", selection=Selection(ids=(arguments.id,)), change=change)
    return _items(_apply(db, key, _finding(db, key, request)))


def delete_schedules(db: Database, arguments: Delete, key: str) -> Result:
    """Delete items by ids, or by date. A time or title only narrows a date.

    With `everything`, the first call deletes nothing and returns a count and a confirmation. Tell the user
    the count, and call again with that confirmation only if they agree.
    """
    selection = Selection(**arguments.model_dump(exclude={"confirmation"}))
    request = Request(operation="delete", selection=selection, confirmation=arguments.confirmation)
    request = _finding(db, key, request)
    if not request.ready:
        _apply(db, key, request)
        return {"deleted": [], "count": len(request.found), "confirmation": confirmation_of(request.found)}
    return {"deleted": [dumped(each.before) for each in _apply(db, key, request).written if each.before]}


OPERATIONS = (save_schedule, list_schedules, get_schedule, update_schedule, delete_schedules)
_REFUSALS = {
    "date": "Deleting needs ids or a date. A time or a title alone deletes nothing.",
    "new_time": "Give at least one field to change.",
    "backwards": "`until` is before `date`.",
}


def dumped(item: Item) -> Result:
    times = {name: f"{value:%H:%M}" for name, value in item if isinstance(value, dt.time)}
    return {"id": item.id} | item.details().model_dump(mode="json") | times


def _finding(db: Database, key: str, request: Request) -> Request:
    """With the items that it is about. It is not ready if it still has to be confirmed."""
    selection = request.selection or Selection()
    request = request.model_copy(update={"found": db.find(selection)})
    is_ready = _check(db, key, request, Found.of(request.found, selection.ids))
    return request.model_copy(update={"ready": is_ready})


def _check(db: Database, key: str, request: Request, found: Found) -> bool:
    """Ask the dialogue's own rules. A refused request is audited too."""
    facts = (request.selection or Selection()).facts()
    facts |= request.change.facts() if request.change else {}
    if request.confirmation == confirmation_of(request.found):
        facts["confirmation"] = request.confirmation
    status = verdict(FORM, request.operation, facts, found)
    faults = [
        each
        for each in (*(each.message for each in status.violations), *status.missing)
        if each != "confirmation"
    ]
    if faults:
        _apply(db, key, request.model_copy(update={"ready": False, "found": ()}))
        unknown = f"There is no item with the id {', '.join(map(str, found.unknown))}."
        raise InputError(unknown if found.unknown else _REFUSALS[faults[0]])
    return status.complete


def _apply(db: Database, key: str, request: Request) -> Receipt:
    return db.apply(key, None, request, key)


def _items(receipt: Receipt) -> Result:
    return {"items": [dumped(each.after) for each in receipt.written if each.after]}
