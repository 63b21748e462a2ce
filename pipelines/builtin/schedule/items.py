"""The things in a schedule, and requests about them. Stores and the audit table hold these by field name."""

import datetime as dt
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from pydantic import Field

from lineage.nodes.entries import Record

Kind: TypeAlias = Literal["personal_schedule", "group_schedule", "todo", "reminder"]
Operation: TypeAlias = Literal["save", "list", "get", "update", "delete", "unknown"]
SCHEDULES = "schedule"
"""In a selection, both kinds of schedule."""
_CHANGING_SLOTS = {
    "kind": "new_kind",
    "title": "new_title",
    "date": "new_date",
    "start_time": "new_time",
    "end_time": "end_time",
}


class Details(Record):
    kind: Kind
    title: str = Field(min_length=1)
    date: dt.date
    start_time: dt.time | None = None
    end_time: dt.time | None = None


class Item(Details):
    id: int
    version: int

    def details(self) -> Details:
        return Details(**{name: getattr(self, name) for name in Details.model_fields})


class Selection(Record):
    """Which items are meant. `ids` outrank the rest; otherwise every part that is given must hold."""

    ids: tuple[int, ...] = ()
    kind: Kind | Literal["schedule"] | None = None
    title: str | None = None
    date: dt.date | None = None
    until: dt.date | None = None
    time: dt.time | None = None
    after: dt.time | None = None
    before: dt.time | None = None
    everything: bool = False

    def facts(self) -> dict[str, Any]:
        """As the form's slots, for the rules."""
        given = {name: value for name, value in self if value not in (None, (), False)}
        return given | ({"ids": list(self.ids)} if self.ids else {})


class Change(Record):
    """What is left out stays as it is."""

    kind: Kind | None = None
    title: str | None = Field(None, min_length=1)
    date: dt.date | None = None
    start_time: dt.time | None = None
    end_time: dt.time | None = None

    @classmethod
    def of(cls, facts: Mapping[str, Any]) -> "Change":
        return cls(**{field: facts.get(slot) for field, slot in _CHANGING_SLOTS.items()})

    def facts(self) -> dict[str, Any]:
        """As the form's slots, for the rules."""
        return {_CHANGING_SLOTS[name]: value for name, value in self if value is not None}

    def applied_to(self, old: Details) -> Details:
        changes = {name: value for name, value in self if value is not None}
        if self.start_time and not self.end_time and old.start_time and old.end_time:
            start, old_start, old_end = (
                dt.datetime.combine(dt.date(2000, 1, 1), each)
                for each in (self.start_time, old.start_time, old.end_time)
            )
            changes["end_time"] = (start + (old_end - old_start)).time()
        return old.model_copy(update=changes)


class Request(Record):
    """One request, whole. Only a `ready` one does anything beyond being audited."""

    operation: Operation
    ready: bool = True
    said: tuple[str, ...] = ()
    details: Details | None = None
    selection: Selection | None = None
    change: Change | None = None
    found: tuple[Item, ...] = ()
    """The items that an update or a delete is about, as they were when it was made."""
    confirmation: str | None = None
    facts: dict[str, str] = Field(default_factory=dict)
    """What had been understood of a request that is not ready."""

    @property
    def writes(self) -> bool:
        return self.ready and self.operation in ("save", "update", "delete")

    @property
    def kind(self) -> str:
        chosen = self.details.kind if self.details else self.selection and self.selection.kind
        return str(chosen or (self.found[0].kind if self.found else self.facts.get("kind", "unknown")))


class Written(Record):
    """One item before and after a call. `None` stands for absent."""

    before: Item | None
    after: Item | None


class Receipt(Record):
    operation: Operation
    written: tuple[Written, ...] = ()
