"""Values as people read them, and as rules do."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

from lineage.nodes.values.types import TOTAL, Duration, Item, Money, NoPreference, Value

_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}
_KOREAN_CURRENCIES = {
    "KRW": "원",
    "USD": "달러",
    "JPY": "엔",
    "EUR": "유로",
    "GBP": "파운드",
    "CNY": "위안",
}
_KOREAN_PER = {
    "person": "1인당",
    "night": "1박당",
    "day": "하루",
    "week": "주당",
    "month": "매월",
    "year": "매년",
    TOTAL: "총액",
}
# Not strftime: its names follow the process's locale, and a reply must be the same everywhere.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
KOREAN_WEEKDAYS = "월화수목금토일"


def show(value: Value | Item, language: str) -> str:
    """`value` as a reply words it: in Korean for "ko", otherwise in English."""
    korean = language == "ko"
    match value:
        case NoPreference():
            return "상관없음" if korean else "no preference"
        case bool():
            return (("no", "yes"), ("아니요", "예"))[korean][value]
        case int() | float() | Decimal():
            return _digits(value, ",")
        case Money():
            return _show_money(value, korean)
        case Duration():
            return _show_duration(value, korean)
        case datetime():
            return (
                f"{show(value.date(), language)}{' ' if korean else ' at '}{_show_time(value.time(), korean)}"
            )
        case date() if korean:
            return f"{value.year}년 {value.month}월 {value.day}일 ({KOREAN_WEEKDAYS[value.weekday()]})"
        case date():
            return f"{WEEKDAYS[value.weekday()]}, {MONTHS[value.month - 1]} {value.day}, {value.year}"
        case time():
            return _show_time(value, korean)
        case dict():
            return "(" + ", ".join(f"{name}: {show(part, language)}" for name, part in value.items()) + ")"
        case list() | tuple():
            return ", ".join(show(item, language) for item in value) or ("없음" if korean else "none")
    return str(value)


def as_text(value: Value | Item) -> str:
    """`value` in the Value column of `present`: the same in every language."""
    match value:
        case NoPreference():
            return "any"
        case bool():
            return "true" if value else "false"
        case int() | float() | Decimal():
            return _digits(value)
        case Money():
            span = "-".join(_digits(end) for end in (value.amount, value.upper) if end is not None)
            per = value.per if value.per in (None, TOTAL) else f"per {value.per}"
            return " ".join(filter(None, (span, value.currency, per)))
        case Duration():
            return _show_duration(value, korean=False)
        case datetime():
            return value.isoformat("T", "seconds" if value.second else "minutes")
        case time():
            return value.isoformat("seconds" if value.second else "minutes")
        case list() | tuple():
            return ", ".join(map(as_text, value))
        case dict():
            return "(" + ", ".join(f"{name}: {as_text(part)}" for name, part in value.items()) + ")"
    return str(value)


def as_amount(value: Value) -> int | None:
    """An integer that keeps the order of values of one type, or None for a type with no order.

    An int is itself and a date its ordinal; times and durations count minutes, numbers and money hundredths.
    A datetime counts minutes on its own clock, so that a 1440th of it is its date.
    """
    match value:
        case bool():
            return None
        case int():
            return value
        case float() | Decimal():
            exact = Decimal(str(value))
            return round(exact * 100) if exact.is_finite() else None
        case Money():
            return round(value.amount * 100)
        case Duration():
            return value.length // timedelta(minutes=1)
        case datetime():
            return (value.toordinal() * 24 + value.hour) * 60 + value.minute
        case date():
            return value.toordinal()
        case time():
            return value.hour * 60 + value.minute
    return None


def currency_name(code: str, language: str) -> str:
    return _KOREAN_CURRENCIES.get(code, code) if language == "ko" else code


def _digits(number: int | float | Decimal, separator: str = "") -> str:
    text = format(Decimal(str(number)), f"{separator}f")
    return text.rstrip("0").rstrip(".") if "." in text else text


def _show_money(money: Money, korean: bool) -> str:
    ends = [_digits(end, ",") for end in (money.amount, money.upper) if end is not None]
    ends = [end + "0" if end[-2:-1] == "." else end for end in ends]
    code = money.currency or ""
    if korean:
        text = "~".join(ends) + _KOREAN_CURRENCIES.get(code, f" {code}".rstrip())
        per = " ".join(_KOREAN_PER.get(unit, f"{unit}당") for unit in (money.per or "").split(" per "))
        return f"{text} ({per})" if money.per else text
    if code in _SYMBOLS:
        text = "–".join(
            (_SYMBOLS[code] + end).replace(f"{_SYMBOLS[code]}-", f"-{_SYMBOLS[code]}") for end in ends
        )
    else:
        text = f"{'–'.join(ends)} {code}".rstrip()
    if money.per == TOTAL:
        return f"{text} in total"
    return f"{text} per {money.per}" if money.per else text


def _show_duration(duration: Duration, korean: bool) -> str:
    length, nights = duration.length, duration.nights
    minutes, seconds = divmod(length.seconds, 60)
    parts = (
        (length.days, "day", "일"),
        (minutes // 60, "hour", "시간"),
        (minutes % 60, "minute", "분"),
        (seconds + Decimal(length.microseconds) / 1_000_000, "second", "초"),
    )
    shown = [part for part in parts if part[0]] or [parts[2]]
    if korean:
        if nights == 0 and length == timedelta(days=1):
            return "당일치기"
        text = " ".join(_digits(count) + unit for count, _, unit in shown)
        return f"{nights}박 {text}" if nights else text
    text = " ".join(_counted(count, unit) for count, unit, _ in shown)
    return f"{text}, {_counted(nights, 'night')}" if nights else text


def _counted(count: int | Decimal, unit: str) -> str:
    return f"{_digits(count)} {unit}{'' if count == 1 else 's'}"


def _show_time(value: time, korean: bool) -> str:
    hour, afternoon = value.hour % 12 or 12, value.hour >= 12
    if korean:
        rest = "".join(f" {n}{unit}" for n, unit in ((value.minute, "분"), (value.second, "초")) if n)
        return f"{'오후' if afternoon else '오전'} {hour}시{rest}"
    seconds = f":{value.second:02}" if value.second else ""
    return f"{hour}:{value.minute:02}{seconds} {'pm' if afternoon else 'am'}"
