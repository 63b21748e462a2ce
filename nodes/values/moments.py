"""A day with a time of day. Either half may be said alone, and is then found as a `date` or a `time`."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time, tzinfo
from itertools import product
from typing import Any

from lineage.nodes.patterns import Pattern
from lineage.nodes.values.types import Duration, Found, Kind

Finder = Callable[[Kind, str, datetime, bool], list[Found]]
"""Reads the dates, times or durations of a text."""
_ISO = Pattern(
    r"(?<!\d)\d{4}-\d\d-\d\d(?:T| (?=[\d:.]{5,15}[Z+]))\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?"
    r"(?:Z|[+-]\d\d:?\d\d)?(?![\d:])"
)
_LENGTH = r"(?:[\w.-]{1,12} ){0,4}(?:hours?|hrs?|min(?:ute)?s?)\b(?: and a half)?"
_FROM_NOW = Pattern(
    rf"\bin ({_LENGTH})(?: from now)?|\b((?:an?|\d{{1,3}}|[a-z]{{3,8}}) (?:hour|minute)s?) from now"
    r"|(?<![가-힣\d])(\w{1,3} ?(?:시간(?: ?반| ?\w{1,3} ?분)?|분)) ?[후뒤]에",
    re.IGNORECASE,
)
_JOINT = Pattern(r"[,\sT]{0,3}(?:(?:at|on|around|about|by|@|에|의|날)\s?){0,2}", re.IGNORECASE)


def find_moments(text: str, now: datetime, asked: bool, find: Finder) -> list[Found]:
    exact = []
    for match in _ISO.finditer(text):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(match[0])
            moment = moment.replace(tzinfo=moment.tzinfo or now.tzinfo).astimezone(now.tzinfo)
            exact.append(Found("datetime", *match.span(), moment))
            text = text.replace(match[0], ";" * len(match[0]), 1)
    for each in list(_from_now(text, now, find)):
        exact.append(each)
        text = text[: each.start] + ";" * (each.end - each.start) + text[each.end :]
    found: list[Found] = []
    for half in _halves(text, now, asked, find):
        last = found[-1] if found else None
        is_pair = last is not None and {last.kind, half.kind} == {"date", "time"}
        if last and is_pair and _JOINT.fullmatch(text, min(last.end, half.start), half.start):
            found[-1] = _joined(last, half, now.tzinfo)
        else:
            found.append(half)
    return sorted([*exact, *found], key=lambda each: each.start)


def combined(day: date, clock: time, zone: tzinfo | None) -> datetime | None:
    """None for an hour that the clocks skip."""
    moment = datetime.combine(day, clock, zone)
    with suppress(OverflowError):
        return moment if moment.astimezone(UTC).astimezone(zone).time() == clock else None
    return None


def _from_now(text: str, now: datetime, find: Finder) -> Iterator[Found]:
    """ "In two hours", "30분 뒤에". Whole days leave the hour open, and are read as dates."""
    for match in _FROM_NOW.finditer(text):
        said = match[match.lastindex or 0]
        for each in find("duration", said, now, False):
            is_whole = each.end - each.start == len(said)
            if is_whole and isinstance(each.value, Duration) and not each.value.length.days:
                with suppress(OverflowError):
                    moment = now.astimezone(UTC).replace(second=0, microsecond=0) + each.value.length
                    yield Found("datetime", *match.span(), moment.astimezone(now.tzinfo))


def _halves(text: str, now: datetime, asked: bool, find: Finder) -> list[Found]:
    halves: list[Found] = []
    for loosely in (False, True) if asked else (False,):
        clocks = find("time", text, now, loosely)
        days = find("date", text, now, loosely)
        for new in (*clocks, *days) if loosely else (*days, *clocks):
            rival = next((each for each in halves if each.start < new.end and new.start < each.end), None)
            if rival is None:
                halves.append(new)
            elif (
                loosely and rival in clocks and new.kind == "date" and new.value and text.strip().isdecimal()
            ):
                # A bare "15" is an hour or a day, whichever is lacking.
                halves[0] = (
                    replace(rival, alternatives=(*rival.alternatives, new.value)) if rival.value else new
                )
    return sorted(halves, key=lambda each: each.start)


def _joined(first: Found, second: Found, zone: tzinfo | None) -> Found:
    whole = Found("datetime", first.start, second.end, None)
    if problem := first.problem or second.problem:
        return replace(whole, problem=problem)
    readings: dict[str, Any] = {each.kind: (each.value, *each.alternatives) for each in (first, second)}
    moments = [
        each for pair in product(readings["date"], readings["time"]) if (each := combined(*pair, zone))
    ]
    if not moments:
        return replace(whole, problem="no_such_time")
    return replace(whole, value=moments[0], alternatives=tuple(moments[1:]))
