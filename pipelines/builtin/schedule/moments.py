"""The dates and times of an utterance, each with the part that it plays."""

import calendar
import datetime as dt
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise

from lineage.nodes.values import Duration, Found, Kind, find
from lineage.nodes.values.display import MONTHS
from lineage.nodes.values.zones import zone_spans
from lineage.pipelines.builtin.schedule.phrases import END, START, either
from lineage.pipelines.builtin.schedule.remainder import MOST_PHRASES, Remainder

_KINDS: tuple[Kind, ...] = ("date", "time")
_LONGEST_LEAD = 40
_LEAD = either(
    r"(?:\b(?:not|instead of|rather than|at|on|for|to|from|by|due|until|till|through|before|after|since"
    r"|between|and|but|around|starting) +)+$"
)
_TAIL = either(
    r"(?:'s| o'clock| onwards?| ?(?:이후|이전|전|후|부터|까지|쯤|경|날짜?|사이|말고|[이가] 아니[라고])"
    r"|으로|로|에서|에|[의은는을를이]|이?요|이?야|이?[에예]요|입니다)+(?![가-힣])"
)
_AFTER_A_BARE_HOUR = either(
    r"\W*$| ?,| (?:not|instead|please|on|tomorrow|today|to|would|works|is)\b|으?로",
)
_ROLES = {
    "is_new": (either(r"\bto "), either(r"로$")),
    "is_denied": (either(r"\b(?:not|instead of|rather than) "), either(r"말고|아니")),
    "is_start": (either(r"\b(?:after|since|from|starting) "), either(r"후|부터|onward")),
    "is_limit": (either(r"\b(?:by|due|until|till|through|before) "), either(r"전|까지")),
    "is_excluded": (either(r"\b(?:after|before) "), either(r"전|(?<!이)후")),
}
_SOON = either(
    r"\bin ((?:\w+ ){1,4}(?:hour|minute|min)s?\b(?: and a half)?)",
    rf"{START}((?:\w{{1,3}} ?시간 ?)?(?:\w{{1,3}} ?분|반)?) ?(?:뒤|후|있다가)(?=에|{END})",
)
_AT_AN_HOUR = either(r",? at \d\d?(?= [a-z])")
_RANGE = either(r" ?(?:[-–~]|to|until|till|through|부터|에서) ?")
_JOINED = either(r"[ ,]*(?:at|on|에)? *")
_PERIOD = either(
    rf"{START}(?:(?:for|in|during) )?"
    r"(?:(?:(?:this|the|(?P<next>next|다음|담)|(?P<last>last|지난|저번)|이번) ?|(?=주말))"
    r"(?:(?P<weekend>weekend|주 ?주?말)|week|주|(?P<month>month|달))"
    rf"|(?P<named>(?:1[0-2]|[1-9])월|(?-i:{'|'.join(MONTHS)})))(?:'s|[에의은])?{END}"
)
_DAY_PARTS = {
    "morning|오전|아침": (None, 12),
    "afternoon": (12, 18),
    "오후": (12, None),
    "evening|tonight|night|저녁|밤": (18, None),
}
_MEAL = r"(?:아침|저녁)(?!에|의| (?:일정|스케줄|할|알림|다|전부|모두))"
"""Alone, these name a meal."""
BARE_HOUR = either(
    r"(?:[1-9]|1[01])(?::\d\d)?(?: o'clock)?|[a-z]+|(?:[1-9]|1[01]|[가-힣]{1,2}) ?시[ 반분\d]*"
)
_HOURS_OF = {
    r"\b(?:dinner|supper|(?<!good )(?:evening|night)|tonight)\b|저녁|밤|야식|회식": range(17, 24),
    r"\b(?:lunch|(?<!good )afternoon)\b|점심|오후": range(11, 18),
    r"\b(?:breakfast|(?<!good )morning)\b|아침|조식|새벽|오전": range(4, 12),
}
_ABOUT_A_MEAL = either(r"(?:dinner|supper|lunch|breakfast|[야회조]식) (?!(?:with|at|in|on|for)\b)\w")
"""Dinner shopping need not be at dinner time."""
_HINTS_AT_A_TIME = either(r"morning|afternoon|evening|night|오전|오후|아침|점심|저녁|새벽|밤|낮")


@dataclass
class Moment:
    found: Found
    words: str
    is_new: bool = False
    """As in "to 11" and "11시로"."""
    is_denied: bool = False
    is_start: bool = False
    """As in "after 5", or the first half of a range."""
    is_end: bool = False
    """The second half of a range."""
    is_limit: bool = False
    """As in "by Friday" and "5시 전에"."""
    is_excluded: bool = False
    """As in "before Friday", which leaves Friday out."""

    @property
    def kind(self) -> str:
        return self.found.kind


def take_moments(
    rest: Remainder, now: dt.datetime, expected: Collection[str], moves: bool, selects: bool
) -> list[Moment]:
    """A bare number may be of an `expected` kind. If the request `moves` an item, "10 to 11" is no range."""
    text = rest.visible
    found = [each for kind in _KINDS for each in find(kind, text, now=now)[:MOST_PHRASES]]
    found += [] if found or moves or selects else _from_now(text, now)
    found += [each for each in _hours_after_dates(found, text, now) if not _overlaps(each, found)]
    for kind in _KINDS:
        loose = find(kind, text, now=now, asked=True)[:MOST_PHRASES] if kind in expected else []
        found += [each for each in loose if _stands_alone(each, text) and not _overlaps(each, found)]
    found += [each for each in _range_starts(found, text) if not _overlaps(each, found)]
    moments = [_with_role(each, text, rest) for each in sorted(found, key=lambda each: each.start)]
    for each in moments:
        each.found = _by_day_part(each.found, text, is_sure=not _ABOUT_A_MEAL.search(rest.visible))
    for span in zone_spans(text, now) if any(each.problem == "other_zone" for each in found) else ():
        rest.cut(*span)
    for first, second in pairwise(moments):
        between = text[first.found.end : second.found.start]
        if first.kind != second.kind:
            if _JOINED.fullmatch(between):
                _share_roles(first, second)
        elif _is_range(first, between, text) and not (moves and _is_a_move(first, second)):
            first.is_start = second.is_end = True
            first.is_new = second.is_new = first.is_new or (second.is_new and second.is_limit)
            rest.cut(first.found.end, second.found.start)
    return moments


def take_spans(rest: Remainder, today: dt.date, moments: list[Moment]) -> list[Moment]:
    """The bounds of "next week" or "tomorrow morning", for a request that selects items."""
    has_time = any(each.kind == "time" for each in moments)
    return _period(rest, today) + ([] if has_time else _day_part(rest, moments))


def _by_day_part(found: Found, text: str, *, is_sure: bool) -> Found:
    """A bare hour is in the part of the day that other words name: "8시 저녁 약속", "breakfast at 7"."""
    hour, around = found.value, text[max(found.start - _LONGEST_LEAD, 0) : found.end + _LONGEST_LEAD]
    if not isinstance(hour, dt.time) or not BARE_HOUR.fullmatch(text, found.start, found.end):
        return found
    parts = [hours for names, hours in _HOURS_OF.items() if either(names).search(around)]
    fitting = [each for each in parts[0] if each % 12 == hour.hour % 12] if len(parts) == 1 else []
    others = () if is_sure or not fitting else (hour.replace(hour=(fitting[0] + 12) % 24),)
    return replace(found, value=hour.replace(hour=fitting[0]), alternatives=others) if fitting else found


def _is_range(first: Moment, between: str, text: str) -> bool:
    """Not "Monday and Wednesday", which leaves Tuesday out."""
    if between.strip() == "and":
        return text[: first.found.start].lower().endswith("between ")
    return bool(_RANGE.fullmatch(between))


def _is_a_move(first: Moment, second: Moment) -> bool:
    """As in "from 10 to 11" and "10시에서 11시로", but not "to 2-4pm" or "2시부터 4시까지로"."""
    return second.is_new and not first.is_new and not second.is_limit


def _share_roles(first: Moment, second: Moment) -> None:
    """A date and a time side by side are one moment: "to Friday at 9", "모레 2시로"."""
    first.is_denied = second.is_denied = first.is_denied or second.is_denied
    first.is_new = second.is_new = first.is_new or second.is_new


def _with_role(found: Found, text: str, rest: Remainder) -> Moment:
    before = _LEAD.search(text, max(found.start - _LONGEST_LEAD, 0), found.start)
    after = _TAIL.match(text, found.end)
    start, end = before.start() if before else found.start, after.end() if after else found.end
    rest.cut(start, end)
    lead, tail = text[start : found.start], text[found.end : end]
    roles = {
        role: bool(ahead.search(lead) or behind.search(tail)) for role, (ahead, behind) in _ROLES.items()
    }
    return Moment(found, rest.text[found.start : found.end], **roles)


def _stands_alone(found: Found, text: str) -> bool:
    """A number in "room 12 cleaning" is no hour."""
    before, after = text[: found.start].rpartition("\n")[2], text[found.end :].partition("\n")[0]
    is_led = before.strip(" ,") in ("", "it", "that") or _LEAD.search(before[-_LONGEST_LEAD:])
    return bool(is_led and _AFTER_A_BARE_HOUR.match(after))


def _overlaps(one: Found, others: list[Found]) -> bool:
    return any(one.start < other.end and other.start < one.end for other in others)


def _from_now(text: str, now: dt.datetime) -> list[Found]:
    """The day and the time of "in 2 hours" and "30분 뒤"."""
    match = _SOON.search(text)
    said = (match[1] or match[2] or "").strip() if match else ""
    for each in find("duration", said, now=now, asked=True):
        is_whole = each.end - each.start == len(said)
        if match and is_whole and isinstance(each.value, Duration) and each.value.length.days < 7:
            then, span = now + each.value.length, match.span()
            return [Found("date", *span, then.date()), Found("time", *span, dt.time(then.hour, then.minute))]
    return []


def _hours_after_dates(found: list[Found], text: str, now: dt.datetime) -> list[Found]:
    """In "tomorrow at 10 yoga", the 10 counts nothing, though a noun follows it."""
    ends = [match.end() for each in found[:2] if (match := _AT_AN_HOUR.match(text, each.end))]
    return [hour for end in ends for hour in find("time", text[:end], now=now) if hour.end == end]


def _range_starts(found: list[Found], text: str) -> list[Found]:
    """The 10 of "10-11am": the latest such hour that is not after the end."""
    starts = []
    for end in found:
        match = re.search(r"(?<![\d:/-])(\d\d?) ?[-–~] ?$", text[max(end.start - 8, 0) : end.start])
        if match and isinstance(end.value, dt.time) and (hour := int(match[1])) < 24:
            start = end.start - len(match[0])
            value = dt.time(hour + 12 if hour + 12 <= end.value.hour else hour)
            starts.append(Found("time", start, start + len(match[1]), value))
    return starts


def _period(rest: Remainder, today: dt.date) -> list[Moment]:
    match = _PERIOD.search(rest.visible)
    if match is None:
        return []
    step = 1 if match["next"] else -1 if match["last"] else 0
    if match["month"] or match["named"]:
        year, index = divmod(today.year * 12 + today.month - 1 + step, 12)
        month = _month_number(match["named"]) if match["named"] else index + 1
        first, last = dt.date(year, month, 1), dt.date(year, month, calendar.monthrange(year, month)[1])
    else:
        monday = today + dt.timedelta(days=7 * step - today.weekday())
        first, last = monday + dt.timedelta(days=5 if match["weekend"] else 0), monday + dt.timedelta(days=6)
    words = rest.cut(*match.span()).strip()
    return [Moment(Found("date", *match.span(), day), words, is_end=day is last) for day in (first, last)]


def _month_number(name: str) -> int:
    return MONTHS.index(name) + 1 if name in MONTHS else int(name.removesuffix("월"))


def _day_part(rest: Remainder, days: list[Moment]) -> list[Moment]:
    """A date's own words may hold the part of the day, as "tonight" does. It must still narrow the day."""
    said = " ".join(each.words for each in days)
    for names, (first, last) in _DAY_PARTS.items():
        pattern = either(rf"{START}(?!{_MEAL})(?:in the |this )?(?:{names})(?:'s|에는?|의)?{END}")
        if rest.take(pattern) or either(names).search(said):
            return [
                Moment(Found("time", 0, 0, dt.time(hour)), said, is_start=hour == first, is_end=hour == last)
                for hour in (first, last)
                if hour is not None
            ]
    is_vague = _HINTS_AT_A_TIME.search(said)
    return [Moment(Found("time", 0, 0, None), said)] if is_vague else []
