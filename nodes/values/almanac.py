"""Calendar arithmetic behind the date readers. Weeks run from Monday to Sunday."""

from calendar import monthrange
from contextlib import suppress
from datetime import date, timedelta

from lineage.nodes.values.scanning import Reading


def add_months(day: date, months: int) -> date:
    """The same day of another month, or that month's last."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def month_end(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def in_week(today: date, weeks: int, weekday: int) -> date:
    return today + timedelta(weeks=weeks, days=weekday - today.weekday())


def named_weekday(today: date, weekday: int, shift: int | None) -> tuple[date, ...]:
    """ "Friday" (`shift` None), "this Friday" (0), "next Friday" (1) or "last Friday" (-1)."""
    coming = today + timedelta((weekday - today.weekday()) % 7)
    if shift is None:
        return (coming, coming + timedelta(7)) if coming == today else (coming,)
    if shift == 0:
        return (coming,)
    if shift < 0:
        return (coming - timedelta(7),)
    # While this week's is still to come, speakers disagree about which is the next.
    following = in_week(today, 1, weekday)
    return (following,) if coming == today else (following, coming)


def nth_weekday(month: date, nth: int, weekday: int) -> date:
    """The `nth` such weekday in the month of `month`; -1 is the last."""
    if nth < 0:
        last = month_end(month)
        return last - timedelta((last.weekday() - weekday) % 7)
    return month.replace(day=1 + (weekday - month.replace(day=1).weekday()) % 7 + 7 * (nth - 1))


def full_year(written: str, today: date) -> int:
    """A year of two digits is at most twenty years ahead."""
    year = int(written)
    return year if len(written) > 2 else today.year + 20 - (today.year + 20 - year) % 100


def resolve(
    today: date, year: int | None, month: int | None, day: int, weekday: int | None = None, past: bool = False
) -> Reading:
    """The day with these parts. Where some are left out: the next such day, or with `past` the last."""
    if year is not None and month is not None:
        months = [(year, month)]
    elif month is not None:
        months = [(today.year + years, month) for years in range(-8, 9)]
    else:
        nearby = (add_months(today, shift) for shift in range(-2, 3))
        months = [(other.year, other.month) for other in nearby]
    days = []
    for parts in months:
        with suppress(ValueError):
            days.append(date(*parts, day))
    if not days:
        return "no_such_date"
    if year is None:
        ahead, behind = [d for d in days if d >= today][:1], [d for d in days if d < today][-1:]
        # A weekday can show that a recent day is meant.
        recent = [d for d in behind if weekday is not None and (today - d).days < 183]
        days = behind if past else ahead + recent
    fitting = [d for d in days if weekday in (None, d.weekday())]
    return (fitting[0],) if fitting else "weekday_mismatch"
