"""Checking what `say` is given, and recording with it the context in which it is to be read."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timezone, tzinfo
from typing import Any, TypeAlias, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from lineage.errors import InputError, suggest
from lineage.history.run import Run
from lineage.nodes.edits import check_task
from lineage.nodes.entries import MAX_UTTERANCE, OWN_LANGUAGES, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.forms.groups import items_in, owner_of
from lineage.nodes.question import Question
from lineage.nodes.state import State, shown_digest, spell
from lineage.pipelines.reply import open_question, own_offer
from lineage.pipelines.requests import resumed, standing_after, with_target

Offered: TypeAlias = Mapping[str, str | Iterable[str]]
T = TypeVar("T")
_LONGEST = 300
_MOST_RECORDED = 50


def time_zone(zone: str | tzinfo | None) -> tzinfo | None:
    if zone is None or isinstance(zone, tzinfo):
        return zone
    try:
        return ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, TypeError, OSError):
        raise InputError(
            f"There is no time zone {zone!r}.{suggest(zone, sorted(available_timezones()))}"
        ) from None


def moment(at: datetime | str | None, zone: tzinfo | None) -> datetime:
    """The time of a turn: in the conversation's zone, else its own, else the machine's."""
    try:
        when = (
            datetime.fromisoformat(at)
            if isinstance(at, str)
            else at or datetime.now(zone).replace(microsecond=0)
        )
        if when.tzinfo is None:
            when = when.replace(tzinfo=zone) if zone else when.astimezone()
        elif zone:
            when = when.astimezone(zone)
    except (ValueError, AttributeError, OverflowError):
        raise InputError(f"at={at!r} is not a time. Give one such as 2026-07-19T09:00+09:00.") from None
    # Other libraries' zones cannot be stored, but their offset can.
    offset = when.utcoffset()
    return (
        when if isinstance(when.tzinfo, ZoneInfo) or offset is None else when.replace(tzinfo=timezone(offset))
    )


def checked_text(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"An utterance is a string, not a {type(text).__name__}.")
    if len(text) > MAX_UTTERANCE:
        raise InputError(f"The utterance has {len(text):,} characters; the limit is {MAX_UTTERANCE:,}.")
    if not text.strip():
        raise InputError("The utterance is empty.")
    return text


def utterance_after(
    form: Form,
    text: str,
    at: datetime,
    task: str | None,
    asked: Iterable[str] | None,
    offered: Offered | None,
) -> Callable[[Run | None], Utterance]:
    """Checks the arguments now. The result places the utterance after the run whose reply it answers."""
    text, task = checked_text(text), check_task(form, task)
    if not isinstance(asked, Iterable | None) or not isinstance(offered, Mapping | None):
        raise InputError("asked= takes slot names, and offered= a dict of slot name to words.")
    slots = tuple(
        name
        for name in ([asked] if isinstance(asked, str) else asked or ())
        if owner_of(form, name) in form.slots
    )
    offers = {name: _options(words) for name, words in (offered or {}).items() if name in form.slots}
    offers = {name: options for name, options in offers.items() if options}

    def after(head: Run | None) -> Utterance:
        state, question = open_question(form, head)
        stood = standing_after(head, state, answers_us=not (asked or offered))
        if head and stood and stood.resumes is not None:
            state, question = resumed(form, head) or (state, question)
        ours = question.asked if question else _figures_to_change(form, state)
        turn = Utterance(
            standing=stood,
            text=text,
            at=at,
            task=task,
            during=state.task,
            asked=ours if asked is None else slots,
            offered=own_offer(state) if offered is None else offers,
            shown=shown_digest(state.doubts) if offered is None else None,
            facts=_bounded(state.values),
            question=question.text[:_LONGEST] if question and _is_ours(question, asked, slots) else None,
            pending=_bounded(
                {name: _options(each) for name, each in state.offers.items() if name not in offers}
            ),
            foreign=None if state.language in OWN_LANGUAGES else state.language,
        )
        return with_target(turn, form, head)

    return after


def _figures_to_change(form: Form, state: State) -> tuple[str, ...]:
    """A bare "70" answers "what would you like to change?" if the request has only one figure."""
    slots = (form.slots[name] for name in state.values if name in form.slots)
    figures = tuple(slot.name for slot in slots if slot.type in ("int", "number", "money"))
    return figures if state.remark == "what_to_change" and len(figures) == 1 else ()


def _is_ours(question: Question, asked: object, slots: tuple[str, ...]) -> bool:
    """Whether the user answers this question, and not one of the host's."""
    return asked is None or (bool(slots) and slots == question.asked)


def _bounded(values: Mapping[str, T]) -> dict[str, T]:
    """Every turn stores these, so long values are left out rather than cut to something that is not so."""
    short = [
        (name, value)
        for name, value in values.items()
        if items_in(value) or len(", ".join(_options(value))) <= _LONGEST
    ]
    return dict(short[:_MOST_RECORDED])


def _options(words: Any) -> tuple[str, ...]:
    return tuple(
        spell(each) for each in (words if isinstance(words, list | tuple) else [words]) if each is not None
    )
