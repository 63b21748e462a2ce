"""How a new value combines with the one that a slot holds."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from lineage.nodes.entries import Command
from lineage.nodes.forms import Slot
from lineage.nodes.values import TOTAL, Duration, Money, Value


def inherit(new: Value, old: Value | None) -> Value:
    """An amount keeps the currency and the "per person" that it does not restate."""
    if not isinstance(new, Money):
        return new
    held = old if isinstance(old, Money) else new
    return Money(
        amount=_plain(new.amount),
        currency=new.currency or held.currency,
        per=None if new.per == TOTAL else new.per or held.per,
        upper=None if new.upper is None else _plain(new.upper),
    )


def _plain(amount: Decimal) -> Decimal:
    """One spelling for each amount, so that 1E+6 and 1000000.0 have the digest of 1000000."""
    text = format(amount, "f")
    return Decimal(text.rstrip("0").rstrip(".") if "." in text else text)


def adjust(old: Value | None, change: Value, sign: int) -> Value | None:
    """`old` plus or minus `change`, or None if that makes no sense."""
    if isinstance(old, Money) and isinstance(change, Money):
        step = sign * change.amount
        if old.amount + step < 0 or (old.currency and change.currency not in (None, old.currency)):
            return None
        return old.model_copy(update={"amount": old.amount + step, "upper": old.upper and old.upper + step})
    if isinstance(old, Duration) and isinstance(change, Duration):
        # "One more night" is read as a stay of two days, but it adds one.
        extra = sign * (timedelta(days=change.nights) if change.nights else change.length)
        if old.length + extra <= timedelta(0):
            return None
        nights = None if old.nights is None else max(old.nights + extra.days, 0)
        return Duration(length=old.length + extra, nights=nights)
    if isinstance(old, date | time) and isinstance(change, Duration):
        return _shift(old, sign * change.length)
    if isinstance(old, int | Decimal) and isinstance(change, int | Decimal):
        return old + sign * change
    return None


def _shift(old: date | time, step: timedelta) -> date | time | None:
    """A time may not cross midnight, since its day is another slot's business."""
    try:
        if isinstance(old, date):
            return old + step
        start = datetime.combine(date(2000, 1, 1), old)
        return (start + step).time() if (start + step).date() == start.date() else None
    except OverflowError:
        return None


def scale(old: Value | None, factor: Decimal) -> Value | None:
    if isinstance(old, Money):
        return old.model_copy(
            update={"amount": old.amount * factor, "upper": old.upper and old.upper * factor}
        )
    if isinstance(old, Duration) and old.nights is None and factor > 0:
        return Duration(length=old.length * float(factor)) if old.length.days * factor < 10**8 else None
    if isinstance(old, Decimal):
        return _plain(old * factor)
    return int(old * factor) if isinstance(old, int) and not old * factor % 1 else None


def changed(old: Value | None, command: Command) -> Value | None:
    """What a command that changes a value makes of `old`, or None if that makes no sense."""
    if command.action == "scale":
        return scale(old, Decimal(str(command.value)))
    sign = -1 if command.action == "decrease" else 1
    if isinstance(old, date) and isinstance(command.value, Duration):
        from lineage.nodes.values.dates import months_away

        if day := months_away(old, command.words, sign):
            return day
    return None if command.value is None else adjust(old, command.value, sign)


def outcomes(slot: Slot, command: Command, values: Mapping[str, Value], at: datetime) -> tuple[Value, ...]:
    """What a change could make of the slot. An empty date or time counts from now, or from another."""
    starts: list[Value | None]
    if slot.name in values:
        starts = [values[slot.name]]
    elif slot.type == "datetime":
        # "In two days" leaves the hour open.
        in_days = isinstance(command.value, Duration) and not command.value.length.seconds
        starts = [at.date() if in_days else at.replace(second=0, microsecond=0)]
    elif slot.type in ("date", "time"):
        now = at.date() if slot.type == "date" else at.time().replace(second=0, microsecond=0)
        others = [each for each in values.values() if type(each) is type(now)][-1:]
        # "Two days later" for a check-out cannot mean a day before the check-in.
        from_now: Any = changed(now, command)
        starts = [*others] if others and (from_now is None or from_now <= others[0]) else [*others, now]
    else:
        return () if command.action == "scale" or command.value is None else (command.value,)
    results = [changed(start, command) for start in starts]
    return tuple(each for n, each in enumerate(results) if each is not None and each not in results[:n])
