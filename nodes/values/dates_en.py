"""Dates in English words."""

import re
from datetime import date, timedelta

from lineage.nodes.values import almanac
from lineage.nodes.values.scanning import Reading, Rule, Utterance

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_SHIFTS = {"this": 0, "current": 0, "coming": 0, "upcoming": 0, "next": 1, "following": 1}
_SHIFTS |= {"last": -1, "previous": -1, "past": -1}
_DAYS_AWAY = {
    r"(?:the )?day after (?:tomorrow|tmrw?)": 2,
    r"(?:the )?day before yesterday": -2,
    r"tomm?orr?ow|tmrw?|(?:the )?(?:next|following) day|the day after(?! \w)": 1,
    r"yesterday|last night|(?:the )?previous day|the day before(?! \w)": -1,
    r"today|tonight|this (?:morning|afternoon|evening)": 0,
}
_HOLIDAYS = {
    "christmas eve": (12, 24),
    "christmas": (12, 25),
    "new year's eve": (12, 31),
    "new year's day": (1, 1),
}

_ANY_MONTH, _ANY_WEEKDAY = "|".join(_MONTHS), "|".join(_WEEKDAYS)
_MONTH = (
    r"(?<![a-z])(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)(?![a-z])"
)
_WEEKDAY = (
    r"\b(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|weds?|thu|thurs?|fri|sat|sun)\b"
)
_SHIFT_WORDS = "this|current|coming|upcoming|next|following|last|previous|past"
_SHIFT = rf"\b(?:the |this (?=coming|past))?(?P<shift>{_SHIFT_WORDS})"
_DAY = r"(?<![\d$€£₩])(?<!\d[.:/])(?P<day>\d\d?)(?P<ordinal>st|nd|rd|th)?(?![:/]?\d|\.\d\d?\b)"
# "1986", "'86", and the spoken "nineteen eighty-six", which by now is "19 86".
_YEAR = (
    r"(?:(?: ?, ?| of | in |\.? |[-/.]|(?<=[a-z]))"
    r"(?P<year>(?:19|20|21) ?\d\d|(?<=[a-z][-/])\d\d|'\d\d)(?![:.]?\d)"
    r"(?! ?(?:[ap]m|dollars|won|usd|hours|hrs)\b)|,? (?:of )?(?P<years>this|next|last) year)?"
)
_LEAD = rf"(?:{_WEEKDAY}\.?,? (?:on )?|\b(?P<past>last) )?(?:\bthe )?"
_COUNTED = (
    r" ?(?:[ap]\.?m\b|o'clock|%)| (?:people|persons?|adults?|kids|guests|days?|nights?|weeks?|hours?|of us)\b"
)


def _calendar_day(match: re.Match[str], text: Utterance) -> Reading:
    parts, today = match.groupdict(), text.now.date()
    if match.end() == match.end("day") and text.after(match.end(), _COUNTED):
        return None
    if parts.get("month") == "may" and _may_is_a_verb(match, text):
        return None
    year = month = None
    if parts.get("month"):
        month = _MONTHS.index(parts["month"][:3]) + 1
    if parts.get("year"):
        year = almanac.full_year(parts["year"].strip("'").replace(" ", ""), today)
    elif parts.get("years"):
        year = today.year + _SHIFTS[parts["years"]]
    elif parts.get("shift"):
        shifted = almanac.add_months(today, _SHIFTS[parts["shift"]])
        year, month = shifted.year, shifted.month
    weekday = _weekday(match) if parts.get("weekday") else None
    return almanac.resolve(today, year, month, int(parts["day"]), weekday, past=bool(parts.get("past")))


def _may_is_a_verb(match: re.Match[str], text: Utterance) -> bool:
    if match.start("month") < match.start("day"):
        return not match["ordinal"] and not match["year"] and text.noun_follows(match.end())
    verb_follows = text.noun_follows(match.end()) or text.after(
        match.end(), " (?:be|not|work|do|also|i|we)\\b"
    )
    return match.end() == match.end("month") and " of " not in match[0] and bool(verb_follows)


def _day_alone(match: re.Match[str], text: Utterance) -> Reading:
    """ "The 4th" and "Friday the 4th", but not "the 4th floor"."""
    start, end = match.span()
    if text.noun_follows(end) or text.after(end, r" 1\b(?!:| ?[ap]m)"):
        return None
    if match["weekday"]:
        if not match["ordinal"]:
            # "Friday 5" may be an hour, so it is a day only where the calendar agrees.
            reading = _calendar_day(match, text)
            return reading if isinstance(reading, tuple) and not text.after(end, r" in the| \d") else None
    elif not match["ordinal"]:
        return None
    elif not text.asked:
        in_a_list = text.is_spelled(match.start("day")) and int(match["day"]) <= 3
        if ("the" not in match[0] and not text.before(start, r"\bon ")) or (
            in_a_list and not text.before(start, r"\bon ")
        ):
            return None
    elif (
        text.is_spelled(match.start("day")) and "the" not in match[0] and not text.is_whole_answer(start, end)
    ):
        return None
    return _calendar_day(match, text)


def _weekday(match: re.Match[str]) -> int:
    return _WEEKDAYS.index(match["weekday"][:3])


def _weekday_alone(match: re.Match[str], text: Utterance) -> Reading:
    also_a_word = match["weekday"] in ("sat", "sun", "wed", "weds", "mon")
    answers = text.asked and (text.is_whole_answer(*match.span()) or text.after(match.end(), r" (?:at )?\d"))
    if also_a_word and not (answers or match["shift"] or text.before(match.start(), r"\bon ")):
        return None
    return almanac.named_weekday(text.now.date(), _weekday(match), _SHIFTS.get(match["shift"]))


def _weekday_of_week(match: re.Match[str], text: Utterance) -> Reading:
    weeks = 1 if match["shift"] in ("coming", "upcoming") else _SHIFTS[match["shift"]]
    return (almanac.in_week(text.now.date(), weeks, _weekday(match)),)


def _weekday_weeks_away(match: re.Match[str], text: Utterance) -> Reading:
    weeks = int(match["weeks"]) if match["weeks"] else 2
    return (almanac.in_week(text.now.date(), weeks, _weekday(match)),)


def _within_month(match: re.Match[str], text: Utterance) -> Reading:
    """ "The first Friday of next month", "the last day of May"."""
    today = text.now.date()
    if match["month"]:
        years = (
            [almanac.full_year(match["year"].strip("'").replace(" ", ""), today)] if match["year"] else None
        )
        years = years or (
            [today.year + _SHIFTS[match["years"]]] if match["years"] else [today.year, today.year + 1]
        )
        months = [date(year, _MONTHS.index(match["month"][:3]) + 1, 1) for year in years]
    else:
        months = [almanac.add_months(today, _SHIFTS[match["shift"] or "this"])]
    nth = int(match["nth"] or -1)
    for month in months:
        if match["weekday"]:
            day = almanac.nth_weekday(month, nth, _weekday(match))
        else:
            day = month.replace(day=nth) if nth > 0 else almanac.month_end(month)
        if day >= today:
            break
    return (day,)


def _weekend(match: re.Match[str], text: Utterance) -> Reading:
    days = (almanac.in_week(text.now.date(), _SHIFTS[match["shift"]], weekday) for weekday in (5, 6))
    return tuple(day for day in days if _SHIFTS[match["shift"]] or day >= text.now.date())


def _days_away(match: re.Match[str], text: Utterance) -> Reading:
    days = next(days for words, days in _DAYS_AWAY.items() if re.fullmatch(words, match[0]))
    return (text.now.date() + timedelta(days),)


def _holiday(match: re.Match[str], text: Utterance) -> Reading:
    if text.noun_follows(match.end()) or not (
        text.asked or text.before(match.start(), r"\b(?:on|before|after) ")
    ):
        return None
    return almanac.resolve(text.now.date(), int(match[2]) if match[2] else None, *_HOLIDAYS[match[1]])


_TO_ANOTHER_DAY = r"(?: ?- ?| (?:to|till?|until|through|and|or) )(?:the )?\d\d?(?:st|nd|rd|th)?"
_YEAR_OF_RANGE = rf"(?={_TO_ANOTHER_DAY},? (?P<year>20\d\d)\b)"
_A_MONTH = rf"\b(?:{_ANY_MONTH})|\d(?:{_ANY_MONTH})"
_A_WEEKDAY = rf"\b(?:{_ANY_WEEKDAY})"

RULES: tuple[Rule, ...] = (
    (rf"(?:{_ANY_MONTH}).{{1,30}}\d{{4}}", rf"{_MONTH}\.? {_DAY}{_YEAR_OF_RANGE}", _calendar_day),
    (_A_MONTH, rf"{_LEAD}{_DAY}(?:(?: day)? of |\.? |[-/.]|){_MONTH}{_YEAR}", _calendar_day),
    (
        _A_MONTH,
        rf"{_LEAD}{_MONTH}(?:\.? (?:the )?|[-/.]|){_DAY}{_YEAR}",
        _calendar_day,
    ),
    (
        rf"\d{{4}}\W+(?:{_ANY_MONTH})",
        rf"\b(?P<year>[12]\d{{3}})(?:[-/.]|,? ){_MONTH}[-/. ]{_DAY}",
        _calendar_day,
    ),
    (
        rf"\d.{{1,20}}\d.{{1,7}}(?:{_ANY_MONTH})",
        rf"{_DAY}(?={_TO_ANOTHER_DAY} (?:of )?{_MONTH}{_YEAR})",
        _calendar_day,
    ),
    ("month", rf"{_LEAD}{_DAY} (?:of |in )?(?:{_SHIFT}|the) month\b", _calendar_day),
    ("month", rf"{_SHIFT} month,? (?:on )?(?:the )?{_DAY}(?<=[a-z])", _calendar_day),
    (rf"\d(?:st|nd|rd|th)|(?:{_ANY_WEEKDAY})\S* (?:the )?\d", rf"{_LEAD}{_DAY}", _day_alone),
    (
        r"(?:day|end) (?:of|in) ",
        rf"\b(?:the )?(?:(?:(?P<nth>\d)(?:st|nd|rd|th)|last) (?:{_WEEKDAY}|day)|end) (?:of|in) "
        rf"(?:(?:{_SHIFT}|the) month|{_MONTH}{_YEAR})",
        _within_month,
    ),
    ("week", rf"{_WEEKDAY},? (?:of |in )?{_SHIFT} week\b", _weekday_of_week),
    ("week", rf"{_SHIFT} week(?:'s|,| -)? (?:on )?{_WEEKDAY}", _weekday_of_week),
    (
        "after next|weeks",
        rf"{_WEEKDAY},? (?:(?:of )?(?:the week )?after next|in (?P<weeks>\d\d?) weeks)",
        _weekday_weeks_away,
    ),
    ("weekend", rf"{_SHIFT} weekend\b", _weekend),
    (_A_WEEKDAY, rf"(?:{_SHIFT} )?{_WEEKDAY}", _weekday_alone),
    ("day|tom|tmr|night|this", rf"\b(?:{'|'.join(_DAYS_AWAY)})\b", _days_away),
    ("christmas|new year", rf"\b({'|'.join(_HOLIDAYS)})(?: day)?(?: (20\d\d))?\b", _holiday),
)
