"""Dates: those written in digits, and those counted from another. The words are in dates_en and dates_ko."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise

from lineage.nodes.values import almanac, dates_en, dates_ko
from lineage.nodes.values.scanning import NUMBER, Hit, Reading, Rule, Utterance, longest, scan

# Months and days.
_STEPS = {
    **dict.fromkeys(("year", "년"), (12, 0)),
    **dict.fromkeys(("month", "개월", "달"), (1, 0)),
    "fortnight": (0, 14),
    **dict.fromkeys(("week", "주일", "주"), (0, 7)),
    **dict.fromkeys(("day", "일", "날"), (0, 1)),
}
_STEP = rf"({NUMBER}|\b(?:a couple of|half a|a)(?= )) ?({'|'.join(_STEPS)})s?(?![a-z])( and a half| ?반)?"
_STEPS_IN_A_ROW = rf"(?:{_STEP}(?:,? ?(?:and |하고 |그리고 )?(?=\d))?){{1,4}}"
_OFFSET = (
    rf"(?P<within>\bin )?(?P<steps>{_STEPS_IN_A_ROW})(?:'s?)?"
    r"(?: (?P<way>ago|later|hence|time|from now|from|after|before)\b"
    r"| ?(?P<korean>후|뒤|이후|전(?![체부화]))|)"
)
_LONE_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|.(?:요일|욜)"
_EDGE = r"(?<![\d$€£₩#])(?<!\d[-./:])"
_END = r"(?![-./:]?\d)"


def read_dates(text: Utterance) -> list[Hit]:
    rules = [*_NUMERIC, *dates_en.RULES, *(dates_ko.RULES if text.korean else ())]
    named = _join_weekdays(text, longest(scan(text, rules, "no_such_date")))
    return longest([*_range_ends(text, named), *_offsets(text, named), *named])


def _join_weekdays(text: Utterance, hits: list[Hit]) -> list[Hit]:
    """Read a lone weekday by the date beside it: "March 10 (Tuesday)", "next Monday to Wednesday"."""
    joined: list[Hit] = []
    for hit in hits:
        if joined and (earlier := _days(joined[-1])) and (later := _days(hit)):
            last = joined[-1]
            edges = last.start, last.end, hit.start, hit.end
            first, gap, second = (text.plain[a:b] for a, b in pairwise(edges))
            first_is_weekday, second_is_weekday = (re.fullmatch(_LONE_WEEKDAY, s) for s in (first, second))
            if second_is_weekday and gap.strip() in ("to", "until", "till", "through", "-", "~", "부터"):
                ends = (day + timedelta((later[0] - day).days % 7 or 7) for day in earlier if day.year < 9999)
                hit = hit._replace(reading=tuple(ends))
            elif gap in (" ", ", ", " (", "(") and bool(first_is_weekday) != bool(second_is_weekday):
                days, named = (later, earlier) if first_is_weekday else (earlier, later)
                fitting = tuple(day for day in days if day.weekday() == named[0].weekday())
                hit = Hit(joined.pop().start, hit.end, fitting or "weekday_mismatch")
        joined.append(hit)
    return joined


def _days(hit: Hit) -> list[date]:
    return [day for day in hit.reading or () if isinstance(day, date)]


def _offsets(text: Utterance, named: list[Hit]) -> Iterator[Hit]:
    """ "In two weeks", "3 days before Friday", 내일부터 이틀 뒤."""
    if not re.search("day|week|fortnight|month|year|[후뒤전]", text.plain):
        return
    starting, ending = {hit.start: hit for hit in named}, {hit.end: hit for hit in named}
    for match in re.finditer(_OFFSET, text.plain):
        (start, end), way = match.span(), match["way"] or match["korean"]
        anchor = None
        if way in ("from", "after", "before"):
            anchor = starting.get(end + 1) or (starting.get(end + 5) if text.after(end, " the ") else None)
            if not anchor or (way == "from" and text.before(start, r"\bfor ")):
                continue
            end = anchor.end
        elif match["korean"]:
            if text.before(start, r"\d ?[월박] ?|(?:이번|다음|지난) ?달 ?"):
                continue  # 3월 5일 전에
            link = text.before(start, "(?:으?로부터|부터|에서)? ")
            if link and (anchor := ending.get(link.start())):
                start = anchor.start
        elif not match["within"] and way in (None, "time"):
            continue
        origins = anchor.reading if anchor else (text.now.date(),)
        sign = -1 if way in ("ago", "before", "전") else 1
        try:
            moved = tuple(_moved(day, match["steps"], sign) for day in origins or () if isinstance(day, date))
            yield Hit(start, end, moved or origins)
        except (ValueError, OverflowError):
            yield Hit(start, end, "no_such_date")


def _moved(day: date, steps: str, sign: int) -> date:
    months = days = Decimal(0)
    for written, unit, half in re.findall(_STEP, steps):
        count = Decimal({"a": "1", "a couple of": "2", "half a": "0.5"}.get(written, written))
        count += Decimal("0.5") if half else 0
        months += count * _STEPS[unit][0]
        days += count * _STEPS[unit][1]
    return almanac.add_months(day, sign * int(months)) + sign * timedelta(round(days + months % 1 * 30))


def _range_ends(text: Utterance, named: list[Hit]) -> Iterator[Hit]:
    """The 5 of "March 3-5" and of 3월 3일부터 5일까지, which takes its month from the start."""
    pattern = (
        r"(?: ?[-~] ?| (?:to|till?|until|through|and|or) |(?:부터|에서) ?(?=\d+ ?일까지))"
        rf"((?:the )?(\d\d?)(?:st|nd|rd|th| ?일)?){_END}"
    )
    for hit in named:
        first = hit.reading[0] if isinstance(hit.reading, tuple) and len(hit.reading) == 1 else None
        if isinstance(first, date) and text.before(hit.end, r"\d(?:st|nd|rd|th| ?일)?"):
            last = text.after(hit.end, pattern)
            if last and not text.noun_follows(last.end()):
                yield Hit(*last.span(1), almanac.resolve(first, None, None, int(last[2])))


def _year_first(match: re.Match[str], text: Utterance) -> Reading:
    return (date(int(match["year"]), int(match["month"]), int(match["day"])),)


def _either_order(match: re.Match[str], text: Utterance) -> Reading:
    """3/4/2026 and 3/4. Korean puts the month first; in English it is open unless one order is impossible."""
    today, first, second, year = text.now.date(), int(match["first"]), int(match["second"]), match["year"]
    if year and len(year) == 2 and text.korean:
        return (date(almanac.full_year(match["first"], today), second, int(year)),)
    if not year and not _is_short_date(match, text):
        return None
    orders = [(first, second), (second, first)]
    if text.korean and not year:
        orders.pop()
    elif match["mark"] == "." and year:
        orders.reverse()
    readings = [
        almanac.resolve(today, almanac.full_year(year, today) if year else None, *order) for order in orders
    ]
    days = tuple(day for reading in readings if isinstance(reading, tuple) for day in reading)
    if year and len(year) == 2 and match["mark"] != "/":
        # 26.03.10 may also put the year first.
        year_first = almanac.resolve(today, almanac.full_year(match["first"], today), second, int(year))
        days += year_first if isinstance(year_first, tuple) and len(match["first"]) == 2 else ()
    return days or ("no_such_date" if text.asked or match["mark"] == "/" or len(year or "") == 4 else None)


def _is_short_date(match: re.Match[str], text: Utterance) -> bool:
    """Two numbers alone may be a fraction, a decimal or a range."""
    if match["mark"] != "/":
        return text.asked and text.is_whole_answer(*match.span())
    if match[0] == "24/7" or text.noun_follows(match.end()):
        return False
    cue = text.before(match.start(), r"\b(?:on|by|from|until|till|to|due) |~ ?") or text.after(
        match.end(), "에|부터|까지| ?~"
    )
    return text.asked or bool(cue)


def _bare_day(match: re.Match[str], text: Utterance) -> Reading:
    if text.asked and text.is_whole_answer(*match.span()) and not text.is_spelled(match.start()):
        return almanac.resolve(text.now.date(), None, None, int(match[0]))
    return None


_NUMERIC: tuple[Rule, ...] = (
    (
        r"\d{4}[-./]",
        rf"{_EDGE}(?P<year>[12]\d{{3}})([-./]) ?(?P<month>\d\d?)\2 ?(?P<day>\d\d?)(?![./:]?\d)",
        _year_first,
    ),
    (r"\d{8}", rf"{_EDGE}(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[012])(?P<day>[0-3]\d){_END}", _year_first),
    (
        r"\d[-./]\d",
        r"(?<![\d$€£₩#])(?<!\d[./:])(?P<first>\d\d?)(?P<mark>[-./])(?P<second>\d\d?)"
        r"(?:(?P=mark)(?P<year>[12]\d{3}|\d\d))?(?![./:]?\d)",
        _either_order,
    ),
    (r"\d", rf"{_EDGE}\d\d?{_END}", _bare_day),
)
