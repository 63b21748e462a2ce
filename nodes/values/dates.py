"""Dates: those written in digits, and those counted from another. The words are in dates_en and dates_ko."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import pairwise

from lineage.nodes.values import almanac, dates_en, dates_ko
from lineage.nodes.values.scanning import NUMBER, Hit, Reading, Rule, Utterance, longest, scan
from lineage.nodes.values.times import read_times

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
_DAY_NEXT_TO = (
    r"(?:\bthe |(?<![\w-] )\b)"
    r"(?:(?:day|night|evening|morning) (?:before|prior to|(?P<after>after|following))|eve of) (?:the )?"
)
_KOREAN_NEIGHBOURS = {"전전날": -2, "전날": -1, "전 날": -1, "전일": -1, "다다음 날": 2, "다다음날": 2}
_KOREAN_NEIGHBOURS |= dict.fromkeys(("다음 날", "다음날", "담날", "이튿날", "익일"), 1)
_NIGHT = r"(?<!mid)(?<!mid[ -])night|evening|밤|심야|저녁"
_MIDNIGHT = r"mid[ -]?night|자정|\b24(?: ?시|:00)"
_DAWN = time(6)
_REACH = 40  # how far a time may stand from its date
_EDGE = r"(?<![\d$€£₩#])(?<!\d[-./:])"
_END = r"(?![-./:]?\d)"


def read_dates(text: Utterance) -> list[Hit]:
    rules = [*_NUMERIC, *dates_en.RULES, *(dates_ko.RULES if text.korean else ())]
    named = _join_weekdays(text, longest(scan(text, rules, "no_such_date")))
    hits = longest([*_range_ends(text, named), *_offsets(text, named), *_neighbours(text, named), *named])
    return _past_midnight(text, hits)


def months_away(day: date, words: str, sign: int) -> date | None:
    """`day` moved on the calendar by the months or years in `words`; None if they name none."""
    text = Utterance.read(words, "date", datetime.combine(day, time()), asked=True)
    steps = re.search(_STEPS_IN_A_ROW, re.sub(r"\banother\b", "a", text.plain).replace(" more ", " "))
    if not steps or not any(_STEPS[unit][0] for _, unit, _ in re.findall(_STEP, steps[0])):
        return None
    try:
        return _moved(day, steps[0], sign)
    except (ValueError, OverflowError):
        return None


def _past_midnight(text: Utterance, hits: list[Hit]) -> list[Hit]:
    """The small hours of a day's night fall on the next date: "tonight at 1am", 금요일 밤 12시."""
    if not hits or not re.search(f"{_NIGHT}|{_MIDNIGHT}|새벽", text.plain):
        return hits
    moved, today = list(hits), text.now.date()
    for clock in read_times(text):
        hour = clock.reading[0] if isinstance(clock.reading, tuple) else None
        if not isinstance(hour, time) or hour >= _DAWN:
            continue
        after = bisect_left(hits, clock.start, key=lambda hit: hit.start)
        gaps = {
            index: max(hits[index].start - clock.end, clock.start - hits[index].end)
            for index in range(max(after - 1, 0), min(after + 1, len(hits)))
        }
        index = min(gaps, key=gaps.__getitem__)
        hit, days = hits[index], tuple(day for day in _days(hits[index]) if day < date.max)
        if gaps[index] > _REACH or not days:
            continue
        following = tuple(day + timedelta(1) for day in days)
        said = f"{text.plain[hit.start : hit.end + 8]} {text.plain[clock.start : clock.end]}"
        is_today, has_passed = days == (today,), hour < text.now.time()
        if re.search(_NIGHT, said):
            # Said at half past midnight, "tonight at 2" is still this date.
            moved[index] = hit._replace(reading=days if is_today and not has_passed else following)
        elif re.search(_MIDNIGHT, said):
            # Friday's midnight is its end to most people, and its start to some.
            moved[index] = hit._replace(
                reading=following if is_today or text.after(clock.start, "24") else following + days
            )
        elif "새벽" in said and is_today and has_passed:
            moved[index] = hit._replace(reading=following + days)
    return moved


def _neighbours(text: Utterance, named: list[Hit]) -> Iterator[Hit]:
    """ "The day before Friday", "the Monday after July 30", 8월 10일 다음 날."""
    for earlier, hit in zip([None, *named], named, strict=False):
        days = [day for day in _days(hit) if 1 < day.year < 9999]
        if lead := text.before(hit.start, _DAY_NEXT_TO):
            step = timedelta(1 if lead["after"] else -1)
            yield Hit(lead.start(), hit.end, tuple(day + step for day in days) or hit.reading)
        elif tail := text.after(hit.end, rf"의? ?(?:그 |바로 )?({'|'.join(_KOREAN_NEIGHBOURS)})"):
            step = timedelta(_KOREAN_NEIGHBOURS[tail[1]])
            yield Hit(hit.start, tail.end(), tuple(day + step for day in days) or hit.reading)
        elif earlier and (weekdays := _days(earlier)) and days:
            lead = text.before(hit.start, rf"\bthe (?:1th |last )?({_LONE_WEEKDAY}) (before|after) (?:the )?")
            if lead:
                sign, wanted = 1 if lead[2] == "after" else -1, weekdays[0].weekday()
                nearest = (day + sign * timedelta(sign * (wanted - day.weekday()) % 7 or 7) for day in days)
                yield Hit(lead.start(), hit.end, tuple(nearest))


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
            elif second in _KOREAN_NEIGHBOURS:
                pass  # 금요일 전날 is no Friday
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
    offsets = re.compile(_OFFSET)
    for match in offsets.finditer(text.plain):
        # In 8월 10일 이틀 전, the 10일 is no step: it closes the date that the steps count from.
        first = re.match(r"\d\d? ?일(?= ?\d)", match[0])
        if first and match.start() + first.end() in ending:
            match = offsets.search(text.plain, match.start() + first.end(), match.end()) or match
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
            link = text.before(start, "(?:으?로부터|부터|에서|보다|의| 기준(?:으로)?)? ")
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
