"""What a request may write, given what the database holds. No SQL is needed to decide that."""

import datetime as dt
from collections.abc import Callable, Mapping
from typing import NamedTuple

from lineage.errors import EffectConflict, InputError
from lineage.pipelines.builtin.schedule.guard import confirmation_of
from lineage.pipelines.builtin.schedule.items import Details, Item, Request, Selection

NEVER_EXISTED = 0
"""In the place of a version."""


class Write(NamedTuple):
    """What one request has done to one item, as versions of it."""

    before: int
    after: int


class Step(NamedTuple):
    """What is to become of one item."""

    id: int
    present: Item | None
    before: int
    """The version that the request first found, to which taking it back leads."""
    wanted: Details | None
    takes_back: bool


def steps_of(
    old: Request | None,
    new: Request | None,
    earlier: Mapping[int, Write],
    next_id: int,
    look_up: Callable[[int], tuple[int, Item | None]],
) -> list[Step]:
    """`earlier` is what the request has written so far; `look_up` gives an id's version and item."""
    if new and new.writes and new.operation == "delete":
        _guard(new)
    own_id = next((number for number, write in earlier.items() if write.before == NEVER_EXISTED), next_id)
    left, wanted = _wanted(old, own_id), _wanted(new, own_id)
    if left and not earlier:
        raise EffectConflict("This database has no record of the request; it may have been replaced.")
    found = {item.id: item for item in new.found} if new else {}
    steps = []
    for number in {**left, **wanted}:
        version, present = look_up(number)
        mine = earlier.get(number)
        if number not in wanted and (mine is None or mine.before == mine.after):
            continue
        # A forked workspace shares this request's writes, so the version does not show who wrote last.
        if number in left:
            is_intact = bool(mine and mine.after == version) and left[number] == (
                present and present.details()
            )
        else:
            is_intact = present == found.get(number) if number in found else version == NEVER_EXISTED
        if not is_intact:
            what = "changed" if present else "deleted"
            raise EffectConflict(f"#{number} has been {what} by another request since, and is left as it is.")
        before = mine.before if mine and number in left else version
        steps.append(Step(number, present, before, wanted.get(number), number not in wanted))
    return steps


def _wanted(request: Request | None, own_id: int) -> dict[int, Details | None]:
    """By id. Only a delete can ask for an item to be absent, so nothing else gets round the guard."""
    if request is None or not request.writes:
        return {}
    if request.operation == "delete":
        return dict.fromkeys(item.id for item in request.found)
    if request.operation == "save" and request.details:
        return {own_id: _to_the_minute(request.details)}
    if request.operation == "update" and request.change:
        return {item.id: _to_the_minute(request.change.applied_to(item.details())) for item in request.found}
    raise InputError(f"The request to {request.operation} does not say what to write.")


def _to_the_minute(details: Details) -> Details:
    times = {name: dt.time(each.hour, each.minute) for name, each in details if isinstance(each, dt.time)}
    return details.model_copy(update=times)


def _guard(request: Request) -> None:
    """The rules have decided this already. Storage does not take their word for it."""
    selection, found = request.selection or Selection(), request.found
    if selection.ids:
        is_allowed = all(item.id in selection.ids for item in found)
    elif selection.date:
        is_allowed = all(selection.date <= item.date <= (selection.until or selection.date) for item in found)
    else:
        is_wholesale = selection.everything and not selection.facts().keys() - {"everything", "kind"}
        is_allowed = is_wholesale and (not found or request.confirmation == confirmation_of(found))
    if not is_allowed:
        raise InputError(
            "Deleting needs ids or a date; deleting everything needs a confirmation of the count."
        )
