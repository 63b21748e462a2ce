"""The schedule's operations, for programs and agents. Each is validated, guarded and audited."""

import datetime as dt
import re
import uuid
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)

from lineage.errors import InputError
from lineage.pipelines.builtin.schedule.database import Database
from lineage.pipelines.builtin.schedule.guard import FORM, Found, confirmation_of, verdict
from lineage.pipelines.builtin.schedule.items import Change, Details, Item, Kind, Receipt, Request, Selection

Result = dict[str, Any]


def _written_as(shape: str, pattern: str) -> BeforeValidator:
    """Left to itself, pydantic reads a number as a timestamp, and takes a time with a zone."""

    def check(value: object) -> str:
        if not re.fullmatch(pattern, str(value)):
            raise ValueError(f"write it as {shape}")
        return str(value)

    return BeforeValidator(check)


Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]
Day = Annotated[dt.date, _written_as("YYYY-MM-DD", r"\d{4}-\d\d-\d\d"), Field(description="YYYY-MM-DD")]
Time = Annotated[
    dt.time,
    _written_as("HH:MM, in local time", r"\d\d:\d\d(:00)?"),
    # JSON Schema's own format "time" demands seconds and a zone.
    WithJsonSchema({"type": "string", "pattern": "^[0-2][0-9]:[0-5][0-9]$", "description": "HH:MM, 24-hour"}),
]
AnyKind = Annotated[Kind | Literal["schedule"], Field(description="'schedule' means both kinds of schedule")]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """Models write null for what they leave out."""
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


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
    everything: StrictBool = False
    confirmation: str | None = Field(
        None, max_length=100, description="From an earlier result, once the user has agreed"
    )


def save_schedule(db: Database, arguments: Save, key: str) -> Result:
    """Save a schedule, a to-do or a reminder."""
    return _items(_apply(db, key, Request(operation="save", details=Details(**dict(arguments)))))


def list_schedules(db: Database, arguments: Filter, key: str) -> Result:
    """List schedules, to-dos and reminders, by kind and date range. With no arguments, all of them."""
    selection = Selection(**dict(arguments))
    request = Request(operation="list", selection=selection)
    _check(db, request, Found())
    _audit(db, request)
    return {"items": [dumped(item) for item in db.find(selection)]}


def get_schedule(db: Database, arguments: Get, key: str) -> Result:
    """Get one item by its id."""
    request = _finding(db, Request(operation="get", selection=Selection(ids=(arguments.id,))))
    _audit(db, request)
    return {"items": [dumped(item) for item in request.found]}


def update_schedule(db: Database, arguments: Update, key: str) -> Result:
    """Change one item. Fields that are left out stay as they are."""
    change = Change(**arguments.model_dump(exclude={"id"}))
    request = Request(operation="update", selection=Selection(ids=(arguments.id,)), change=change)
    return _items(db.receipt(key) or _apply(db, key, _finding(db, request)))


def delete_schedules(db: Database, arguments: Delete, key: str) -> Result:
    """Delete items by ids, or by date. A time or title only narrows a date.

    With `everything`, the first call deletes nothing and returns a count and a confirmation. Tell the user
    the count, and call again with that confirmation only if they agree.
    """
    selection = Selection(**arguments.model_dump(exclude={"confirmation"}))
    request = Request(operation="delete", selection=selection, confirmation=arguments.confirmation)
    if receipt := db.receipt(key):
        return _deleted(receipt)
    request = _finding(db, request)
    if not request.ready:
        _audit(db, request)
        return {"deleted": [], "count": len(request.found), "confirmation": confirmation_of(request.found)}
    return _deleted(_apply(db, key, request))


OPERATIONS = (save_schedule, list_schedules, get_schedule, update_schedule, delete_schedules)
_REFUSALS = {
    "date": "Deleting needs ids or a date. A time or a title alone deletes nothing.",
    "new_time": "Give at least one field to change.",
    "backwards": "`until` is before `date`.",
}


def dumped(item: Item) -> Result:
    times = {name: f"{value:%H:%M}" for name, value in item if isinstance(value, dt.time)}
    return {"id": item.id} | item.details().model_dump(mode="json") | times


def _finding(db: Database, request: Request) -> Request:
    """With the items that it is about. It is not ready if it still has to be confirmed."""
    selection = request.selection or Selection()
    request = request.model_copy(update={"found": db.find(selection)})
    is_ready = _check(db, request, Found.of(request.found, selection.ids))
    return request.model_copy(update={"ready": is_ready})


def _check(db: Database, request: Request, found: Found) -> bool:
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
        _audit(db, request.model_copy(update={"ready": False, "found": ()}))
        unknown = f"There is no item with the id {', '.join(map(str, found.unknown))}."
        raise InputError(unknown if found.unknown else _REFUSALS.get(faults[0], f"Check {faults[0]}."))
    return status.complete


def _apply(db: Database, key: str, request: Request) -> Receipt:
    return db.apply(key, None, request, key)


def _audit(db: Database, request: Request) -> None:
    """Under a key of its own: a call that wrote nothing is judged afresh when it is retried."""
    _apply(db, uuid.uuid4().hex, request)


def _deleted(receipt: Receipt) -> Result:
    return {"deleted": [dumped(each.before) for each in receipt.written if each.before]}


def _items(receipt: Receipt) -> Result:
    return {"items": [dumped(each.after) for each in receipt.written if each.after]}
