"""A `datetime` slot of which only the day or the time was said. The half waits in a doubt for the other."""

from collections.abc import Iterable
from datetime import date, datetime, time
from typing import Any

from lineage.nodes.forms import Slot
from lineage.nodes.forms.fitting import Problem, problem_with
from lineage.nodes.state import Doubt
from lineage.nodes.values import Value
from lineage.nodes.values.moments import combined


def is_half(slot: Slot, value: object) -> bool:
    return slot.type == "datetime" and type(value) in (date, time)


def waiting_half(slot: Slot, doubts: Iterable[Doubt]) -> Value | None:
    """The latest half that these doubts keep for the slot."""
    halves = [each.half for each in doubts if each.slot == slot.name and each.half is not None]
    return halves[-1] if halves else None


def offered_moment(slot: Slot, half: Value, doubts: Iterable[Doubt]) -> Value | None:
    """The one datetime on offer that has this half: "5 pm", after "Friday at 5 am or 5 pm?"."""
    offered = [each for doubt in doubts if doubt.slot == slot.name for each in doubt.options]
    moments = [each for each in offered if isinstance(each, datetime)]
    # The other half stands if it was never in doubt.
    wholes = {made_whole(half, each, None) for each in moments}
    fitting = [each for each in moments if half in (each.date(), each.time())]
    return fitting[0] if len(fitting) == 1 else moments[0] if len(wholes) == 1 else None


def made_whole(half: Any, other: object, now: datetime | None) -> date | time | None:
    """With the other half of `other`, if that has it. None for an hour that the clocks skip."""
    zone = now.tzinfo if now else None
    if isinstance(other, datetime):
        zone, other = other.tzinfo, other.time() if type(half) is date else other.date()
    if {type(half), type(other)} != {date, time}:
        return half if isinstance(half, date | time) else None
    pair: Any = (half, other) if type(half) is date else (other, half)
    return combined(pair[0], pair[1], zone)


def half_problem(slot: Slot, half: Value, now: datetime | None) -> Problem | None:
    """A day that is out of bounds is refused before its time is asked for."""
    if type(half) is not date:
        return None
    ends = [datetime.combine(half, each, now.tzinfo if now else None) for each in (time.min, time.max)]
    problems = [problem_with(slot, [end] if slot.many else end, now) for end in ends]
    return problems[0] if all(problems) else None


def lacking(options: tuple[Value, ...], waiting: Value | None) -> tuple[Value, ...]:
    """Of readings that are a day or an hour, those that the waiting half lacks."""
    return (
        tuple(each for each in options if type(each) is not type(waiting)) or options if waiting else options
    )


def half_doubt(slot: Slot, half: Value, words: str) -> Doubt:
    return Doubt(
        slot=slot.name, words=words, problem="needs_time" if type(half) is date else "needs_day", half=half
    )


def with_halves(doubts: list[Doubt], before: Iterable[Doubt], settled: set[str]) -> list[Doubt]:
    """The doubts, and after them the latest half of each slot that is still open."""
    halves = {each.slot: each for each in (*before, *doubts) if each.half is not None}
    return [each for each in doubts if each.half is None] + [halves[k] for k in halves if k not in settled]
