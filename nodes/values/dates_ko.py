"""Dates in Korean words."""

import re
from datetime import date, timedelta

from lineage.nodes.values import almanac
from lineage.nodes.values.display import KOREAN_WEEKDAYS
from lineage.nodes.values.scanning import Reading, Rule, Utterance

_SHIFTS = {
    "다다음": 2,
    "다담": 2,
    "다음": 1,
    "담": 1,
    "차": 1,
    "익": 1,
    "내": 1,
    "이번": 0,
    "요번": 0,
    "금": 0,
    "이": 0,
}
_SHIFTS |= {"지지난": -2, "저저번": -2, "지난": -1, "저번": -1, "오는": 0, "돌아오는": 0}
_YEARS = {"내후년": 2, "내년": 1, "다음 해": 1, "올해": 0, "금년": 0, "재작년": -2, "작년": -1, "지난해": -1}
_YEARS |= {"명년": 1, "익년": 1}
_MONTHS_AWAY = {"익익월": 2, "익월": 1, "내월": 1, "금월": 0, "당월": 0, "전월": -1}
_DAYS_AWAY = {
    "내일 모레": 2,
    "내일모레": 2,
    "낼모레": 2,
    "모레": 2,
    "그글피": 4,
    "글피": 3,
    "내일": 1,
    "낼": 1,
}
_DAYS_AWAY |= {
    "다음 날": 1,
    "다음날": 1,
    "이튿날": 1,
    "오늘": 0,
    "금일": 0,
    "어제": -1,
    "어저께": -1,
    "어젯밤": -1,
}
_DAYS_AWAY |= {"명후일": 2, "명일": 1, "익일": 1, "작일": -1, "재작일": -2}
_DAYS_AWAY |= {"전날": -1, "그저께": -2, "그제": -2, "그끄저께": -3, "그끄제": -3}
_ORDINALS = {"첫": 1, "둘": 2, "두": 2, "셋": 3, "세": 3, "넷": 4, "네": 4, "다섯": 5, "마지막": -1}

_SHIFT = rf"\b(?P<shift>{'|'.join(_SHIFTS)})"
_WEEKDAY = rf"(?P<weekday>[{KOREAN_WEEKDAYS}])(?:요일|욜)"
_YEAR = rf"(?:(?:(?<!\d)(?P<year>\d{{4}}|\d\d) ?년도?|(?P<years>{'|'.join(_YEARS)})),? ?|(?P<past>지난) )?"
_MONTH = (
    rf"(?:{_YEAR}(?<![\d.])(?P<month>\d\d?) ?월달?|{_SHIFT} ?달|\b(?P<months>{'|'.join(_MONTHS_AWAY)}))의? ?"
)
_DAY = r"(?<![\d.])(?P<day>\d\d?) ?일"
_TAIL = (
    r"(?:,? ?(?P<late_year>(?:19|20)\d\d)(?: ?년|(?=에|\W*$)))?"
    rf"(?:,? ?\(?(?P<weekday>[{KOREAN_WEEKDAYS}])(?:요일\)?|\)))?"
)
_A_LENGTH = " ?(?:간|동안|정도|쯤|짜리|후|뒤|이내|만에|째|차|치|일정|여행|코스)"


def _year_and_month(match: re.Match[str], text: Utterance) -> tuple[int | None, int | None]:
    parts, today = match.groupdict(), text.now.date()
    if away := parts.get("shift") or parts.get("months"):
        shifted = almanac.add_months(today, (_SHIFTS | _MONTHS_AWAY)[away])
        return shifted.year, shifted.month
    month = int(parts["month"]) if parts.get("month") else None
    if written := parts.get("year") or (month and parts.get("late_year")):
        return almanac.full_year(written, today), month
    return (today.year + _YEARS[parts["years"]] if parts.get("years") else None), month


def _calendar_day(match: re.Match[str], text: Utterance) -> Reading:
    parts = match.groupdict()
    weekday = KOREAN_WEEKDAYS.index(parts["weekday"]) if parts.get("weekday") else None
    if text.before(match.start(), "음력 ?"):
        return None
    year, month = _year_and_month(match, text)
    return almanac.resolve(text.now.date(), year, month, int(parts["day"]), weekday, bool(parts.get("past")))


def _with_month(match: re.Match[str], text: Utterance) -> Reading:
    # 다음 달 3일 동안 is a length.
    return None if text.after(match.end(), " ?(?:간|동안|짜리)(?!다)") else _calendar_day(match, text)


def _day_alone(match: re.Match[str], text: Utterance) -> Reading:
    """5일 is the 5th or five days."""
    if text.before(match.start(), r"(?:\d|무) ?(?:박|개월|주일?|년) ?") or text.after(match.end(), _A_LENGTH):
        return None
    if text.after(match.end(), r" ?(?:\d+ ?(?:날|일|주일?) ?[전후뒤]|전날|다음 ?날)"):
        return _calendar_day(match, text)
    evident = match["weekday"] or match["past"] or text.after(match.end(), " ?날|에(?!서|요)|부터|까지")
    return _calendar_day(match, text) if evident or text.asked else None


def _within_month(match: re.Match[str], text: Utterance) -> Reading:
    """다음 달 첫째 금요일, 3월 말일."""
    today = text.now.date()
    year, month = _year_and_month(match, text)
    for each in [year] if year else [today.year, today.year + 1]:
        first = date(each, month or 0, 1)
        if match["weekday"]:
            nth = _ORDINALS.get(match["nth"]) or int(match["nth"])
            day = almanac.nth_weekday(first, nth, KOREAN_WEEKDAYS.index(match["weekday"]))
        else:
            day = almanac.month_end(first)
        if day >= today:
            break
    if match["week"] and match["nth"] != "마지막":
        # Whether the month's opening days make a first week is open.
        by_week = almanac.in_week(first, nth - 1, day.weekday())
        return (day, by_week) if by_week.month == day.month else (day,)
    return (day,)


def _weekday(match: re.Match[str], text: Utterance) -> Reading:
    today, weekday = text.now.date(), KOREAN_WEEKDAYS.index(match["weekday"])
    shift = _SHIFTS.get(match["shift"])
    if match["weeks"]:
        return (almanac.in_week(today, int(match["weeks"]), weekday),)
    if shift is not None and (match["week"] or abs(shift) > 1):
        return (almanac.in_week(today, shift, weekday),)
    return almanac.named_weekday(today, weekday, shift)


def _weekend(match: re.Match[str], text: Utterance) -> Reading:
    weeks = _SHIFTS[match["shift"]]
    days = (almanac.in_week(text.now.date(), weeks, weekday) for weekday in (5, 6))
    return tuple(day for day in days if weeks or day >= text.now.date())


def _days_away(match: re.Match[str], text: Utterance) -> Reading:
    if not text.word_ends(match.end()) and not text.after(
        match.end(), r"아침|점심|저녁|밤|낮|오[전후]|새벽|자정|정오|중|출발"
    ):
        return None
    # 낼 is also "will pay".
    if match[0] == "낼" and (text.after(match.end(), " ?(?:수|거|게|것|돈|까)") or not text.asked):
        return None
    return (text.now.date() + timedelta(_DAYS_AWAY[match[0]]),)


RULES: tuple[Rule, ...] = (
    ("[월달]", rf"{_MONTH}{_DAY}{_TAIL}", _with_month),
    (r"\d ?[-~]", rf"{_MONTH}(?P<day>\d\d?)(?= ?[-~] ?\d\d? ?일)", _with_month),
    (r"\d ?일", rf"(?:(?P<past>지난) )?{_DAY}{_TAIL}", _day_alone),
    (
        "째|마지막|말일",
        rf"{_MONTH}(?:(?P<nth>{'|'.join(_ORDINALS)}|[1-5])"
        rf" ?(?:번?째)? ?(?P<week>주)? ?{_WEEKDAY}|말일|마지막 ?날)",
        _within_month,
    ),
    (
        "요일|욜",
        rf"(?:{_SHIFT} ?(?P<week>주)?[의에]? ?|(?P<weeks>\d\d?) ?주일? ?[후뒤] ?)?{_WEEKDAY}",
        _weekday,
    ),
    ("주말", rf"{_SHIFT} ?(?:주 ?)?주말", _weekend),
    ("", rf"\b(?:{'|'.join(_DAYS_AWAY)})", _days_away),
)
