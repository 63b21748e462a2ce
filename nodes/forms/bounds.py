"""The first and last day that a date may be: a date, or a count from today."""

from __future__ import annotations

import calendar
from contextlib import suppress
from datetime import date, datetime, timedelta

from lineage.nodes.patterns import Pattern
from lineage.nodes.values import show

_COUNTED = Pattern(r"(?:today ?(?=[+-]))?([+-]?) ?(\d{1,5}) ?(day|week|month|year)s?")
_NAMED = {"today": "+0 days", "tomorrow": "+1 days", "yesterday": "-1 days"}
_DAYS, _MONTHS = {"days": 1, "weeks": 7}, {"months": 1, "years": 12}
_KOREAN = {"days": "일", "weeks": "주", "months": "개월", "years": "년"}
_KOREAN_NAMED = {"today": "오늘", "tomorrow": "내일", "yesterday": "어제", "now": "지금"}


def read_bound(text: str) -> str | None:
    """In one spelling: "2026-03-31", "+90 days" or "now". None if the text is no bound."""
    text = " ".join(text.lower().replace("−", "-").split())
    if match := _COUNTED.fullmatch(text):
        return f"{match[1] or '+'}{int(match[2])} {match[3]}s"
    with suppress(ValueError):
        return date.fromisoformat(text).isoformat()
    return text if text == "now" else _NAMED.get(text)


def is_fixed(bound: str) -> bool:
    return bound[0].isdigit()


def day_of(bound: str, today: date) -> date:
    if bound == "now" or is_fixed(bound):
        return today if bound == "now" else date.fromisoformat(bound)
    count, unit = bound.split()
    try:
        if unit in _DAYS:
            return today + timedelta(days=int(count) * _DAYS[unit])
        year, month = divmod(today.year * 12 + today.month - 1 + int(count) * _MONTHS[unit], 12)
        return date(year, month + 1, min(today.day, calendar.monthrange(year, month + 1)[1]))
    except (OverflowError, ValueError):
        return date.max if int(count) > 0 else date.min


def side_of(value: date, bound: str, now: datetime | None) -> int:
    """-1 before the bound, 1 after it, and 0 on it or if it counts from a `now` that is not known."""
    if not bound or (now is None and not is_fixed(bound)):
        return 0
    if bound == "now" and now and isinstance(value, datetime):
        start = now.replace(second=0, microsecond=0)
        return (value > now) - (value < start)
    day, edge = value.toordinal(), day_of(bound, now.date() if now else date.min).toordinal()
    return (day > edge) - (day < edge)


def bound_in_words(bound: str, language: str) -> str:
    if not bound or is_fixed(bound):
        return bound and show(date.fromisoformat(bound), language)
    name = next((name for name, each in _NAMED.items() if each == bound), bound)
    if name in _KOREAN_NAMED:
        return _KOREAN_NAMED[name] if language == "ko" else name
    count, unit = bound[1:].split()
    if language == "ko":
        return f"{count}{_KOREAN[unit]} {'후' if bound[0] == '+' else '전'}"
    return f"{count} {unit[:-1] if count == '1' else unit} {'from today' if bound[0] == '+' else 'ago'}"
