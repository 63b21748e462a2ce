"""The dates and times of an utterance, each with the part that it plays."""

import calendar
import datetime as dt
import re
from dataclasses import dataclass

from lineage.nodes.entries import Utterance
from lineage.nodes.values import Found, Kind, find
from lineage.pipelines.agenda import phrases
from lineage.pipelines.agenda.remainder import Remainder

_KINDS: tuple[Kind, ...] = ("date", "time")


@dataclass
class Moment:
    found: Found
    words: str
    is_new: bool = False
    """ "To 11", "11시로"."""
    is_old: bool = False
    """It says which item is meant: a new value, or a title, follows it."""
    is_denied: bool = False
    is_start: bool = False
    is_end: bool = False
    """The second half of a range."""
    is_limit: bool = False
    """ "By Friday", "5시 전에"."""


def moments_in(rest: Remainder, turn: Utterance, *, loosely: bool, periods: bool) -> list[Moment]:
    """Takes them out of `rest`. `loosely`, a bare number is an hour; with `periods`, "this week" is a range."""
    text = rest.visible
    found = [each for kind in _KINDS for each in find(kind, text, now=turn.at)]
    for kind in _KINDS:
        is_asked = any(name.endswith(kind) for name in turn.asked) or (
            kind == "date" and "until" in turn.asked
        )
        if is_asked or (kind == "time" and (loosely or periods)):
            loose = [each for each in find(kind, text, now=turn.at, asked=True) if _stands_alone(each, text)]
            found += [each for each in loose if not any(_overlap(each, other) for other in found)]
    found += _start_of_range(found, text, turn.at)
    found.sort(key=lambda each: each.start)
    moments = [_with_role(each, text, rest) for each in found]
    for first, second in zip(moments, moments[1:], strict=False):
        between = text[first.found.end : second.found.start]
        if first.found.kind == second.found.kind:
            is_range = bool(phrases.RANGE.fullmatch(between)) and not (loosely and second.is_new)
            second.is_end, second.is_new = is_range, second.is_new and not is_range
            first.is_old = second.is_new
        elif phrases.JOINED.fullmatch(between):
            first.is_denied = second.is_denied = first.is_denied or second.is_denied
            is_korean = second.is_new and not phrases.NEW_BEFORE.search(text[: second.found.start])
            first.is_new, second.is_new = (
                first.is_new or (is_korean and not first.is_old),
                first.is_new or second.is_new,
            )
        if second.is_end:
            rest.cut(first.found.end, second.found.start)
    return moments + (_period(rest, turn.at.date()) if periods else [])


def _with_role(found: Found, text: str, rest: Remainder) -> Moment:
    before = phrases.BEFORE_A_MOMENT.search(text, max(found.start - 40, 0), found.start)
    after = phrases.AFTER_A_MOMENT.match(text, found.end)
    start, end = before.start() if before else found.start, after.end() if after else found.end
    rest.cut(start, end)
    lead, tail = text[start : found.start], text[found.end : end]
    roles = {
        role: bool(ahead.search(lead) or behind.search(tail))
        for role, (ahead, behind) in phrases.ROLES.items()
    }
    return Moment(found, rest.text[found.start : found.end], **roles)


def _stands_alone(found: Found, text: str) -> bool:
    """A number in "room 12 cleaning" is no hour."""
    before, after = text[: found.start].rpartition("\n")[2], text[found.end :].partition("\n")[0]
    is_led = not before.strip(" ,") or phrases.BEFORE_A_MOMENT.search(before[-40:])
    return bool(is_led and phrases.AFTER_A_BARE_HOUR.match(after))


def _overlap(one: Found, other: Found) -> bool:
    return one.start < other.end and other.start < one.end


def _start_of_range(found: list[Found], text: str, now: dt.datetime) -> list[Found]:
    """The 10 of "10-11am"."""
    starts = []
    for each in found:
        hour = re.search(r"(?<![\d:/-])(\d\d?) ?[-–~] ?$", text[max(each.start - 8, 0) : each.start])
        if hour and isinstance(each.value, dt.time) and int(hour[1]) < 24:
            start = each.start - len(hour[0])
            options = [value for value in (int(hour[1]) + 12, int(hour[1])) if value <= each.value.hour]
            first = Found(
                "time", start, start + len(hour[1]), dt.time(options[0] if options else int(hour[1]))
            )
            starts += [] if any(_overlap(first, other) for other in found) else [first]
    return starts


def _period(rest: Remainder, today: dt.date) -> list[Moment]:
    match = phrases.PERIOD.search(rest.visible)
    if match is None:
        return []
    step = 1 if match["next"] else -1 if match["last"] else 0
    if match["month"] or match["named"]:
        year, month = divmod(today.year * 12 + today.month - 1 + step, 12)
        month = phrases.month_number(match["named"]) if match["named"] else month + 1
        first, last = dt.date(year, month, 1), dt.date(year, month, calendar.monthrange(year, month)[1])
    else:
        monday = today + dt.timedelta(days=7 * step - today.weekday())
        first, last = monday + dt.timedelta(days=5 if match["weekend"] else 0), monday + dt.timedelta(days=6)
    words = rest.cut(*match.span()).strip()
    return [Moment(Found("date", *match.span(), day), words, is_end=day is last) for day in (first, last)]
