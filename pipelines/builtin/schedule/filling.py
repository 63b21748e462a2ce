"""From what an utterance holds to the slots of the operation that it is for."""

import datetime as dt
from collections.abc import Iterator

from lineage.nodes.entries import Command
from lineage.nodes.values import Scalar, Value
from lineage.pipelines.builtin.schedule import phrases
from lineage.pipelines.builtin.schedule.moments import Moment
from lineage.pipelines.builtin.schedule.statement import Statement

DESTRUCTIVE = ("update", "delete")


def opening(
    task: str, words: str, *, unsure: bool, anew: bool = True, may_be_news: bool = False
) -> list[Command]:
    """A task that is `unsure` waits for the user's yes. One that `may_be_news` does if it names an item."""
    rivals = ("update",) if may_be_news else ()
    chosen = Command(action="task", words=words, value=task, unsure=unsure, alternatives=rivals)
    return [Command(action="new_request", words=""), chosen] if anew else [chosen]


def fill(said: Statement, task: str, *, begins: bool) -> list[Command]:
    """`begins`: the words open the request, rather than answer or amend it."""
    moments = [each for each in said.moments if not each.is_denied]
    if not said.repeats:
        return _filled(said, task, moments, begins)
    slot = "new_date" if task == "update" else "date"
    refusal = Command(action="set", words=said.repeats, slots=(slot,), problem="repeats")
    return [*_filled(said, task, [each for each in moments if each.kind != "date"], begins), refusal]


def _filled(said: Statement, task: str, moments: list[Moment], begins: bool) -> list[Command]:
    if task == "save":
        # "Hold on a second" answers the question for a title, but is hardly one.
        doubted = ("title",) if said.is_stalling and not begins and not said.verb.task else ()
        return [*_setting(_to_save(said, begins), doubted), *_commands(_saving(moments, begins))]
    if task == "update":
        return [*_setting(_to_update(said, begins)), *_commands(_updating(said, moments, begins))]
    commands = [*_setting(_to_select(said, task, begins)), *_commands(_selecting(moments, said.asked))]
    commands += _open_end(moments, task, said.asked)
    return commands if begins else [*_outdated(said, commands), *commands]


def _to_save(said: Statement, begins: bool) -> dict[str, Value | None]:
    is_named = begins or "title" in said.asked or said.is_whole or said.has_quotation
    kind = said.new_kind or said.kind
    if kind is None and said.title and (begins or "title" in said.asked):
        kind = _implied_kind(said)
    return {"title": said.new_title or (said.title if is_named else None), "kind": kind}


def _implied_kind(said: Statement) -> str | None:
    """Something timed is a personal schedule, unless the words say otherwise."""
    has_deadline = any(each.is_limit and not each.is_end for each in said.moments)
    if has_deadline or (phrases.TODO_CUE.search(said.turn.text) and not said.has("time")):
        return "todo"
    return "group_schedule" if phrases.GROUP_CUE.search(said.turn.text) else None


def _to_update(said: Statement, begins: bool) -> dict[str, Value | None]:
    gives_title = said.has_quotation and not begins and "ids" not in said.asked
    return {
        "ids": list[Scalar](said.ids) or None,
        "that": (begins and said.points_back and not said.ids and not said.title) or None,
        "title": None if gives_title else said.title,
        "kind": said.kind,
        "new_title": said.title if gives_title else said.new_title,
        "new_kind": said.new_kind,
    }


def _to_select(said: Statement, task: str, begins: bool) -> dict[str, Value | None]:
    is_aimed = bool(said.ids or said.title or said.moments or said.everything)
    is_singular = bool(said.title or said.names_one or said.points_back) and not said.everything
    return {
        "ids": list[Scalar](said.ids) or None,
        "that": (begins and said.points_back and not is_aimed) or None,
        "one": (task == "delete" and is_singular and not said.ids) or None,
        "title": said.title if said.verb.task or said.turn.task else None,
        "kind": said.kind,
        "everything": said.everything or None,
    }


def _saving(moments: list[Moment], begins: bool) -> Iterator[tuple[str, Moment]]:
    for moment in moments:
        rivals = [each for each in moments if each.kind == moment.kind and each is not moment]
        is_replaced = not moment.is_new and not moment.is_end and any(each.is_new for each in rivals)
        ends = moment.is_end or (moment.is_limit and not begins and not rivals)
        if begins or not is_replaced:
            yield "end_time" if moment.kind == "time" and ends else moment.kind, moment


def _updating(said: Statement, moments: list[Moment], begins: bool) -> Iterator[tuple[str, Moment]]:
    """Once the item is known, a moment is what it changes to. Until then, only one that is marked so."""
    is_known = bool(said.ids) or said.points_back or (not begins and "ids" not in said.asked)
    for moment in moments:
        is_replaced = any(each.is_new and each.kind == moment.kind for each in moments)
        if moment.kind == "time" and moment.is_end:
            yield "end_time", moment
        elif moment.is_new or (is_known and not is_replaced):
            yield f"new_{moment.kind}", moment
        elif not is_known:
            yield moment.kind, moment


def _selecting(moments: list[Moment], asked: set[str]) -> Iterator[tuple[str, Moment]]:
    for moment in moments:
        is_last = moment.is_end or moment.is_limit
        if moment.kind == "date":
            is_alone = sum(each.kind == "date" for each in moments) == 1
            yield "until" if is_last or ("until" in asked and is_alone) else "date", moment
        elif len(bounds := asked & {"after", "before"}) == 1 and not (is_last or moment.is_start):
            yield bounds.pop(), moment
        else:
            yield "before" if is_last else "after" if moment.is_start else "time", moment


def _open_end(moments: list[Moment], task: str, asked: set[str]) -> list[Command]:
    """For "from Monday on". A listing goes on for ever; a delete asks where to stop."""
    days = [each for each in moments if each.kind == "date"]
    if len(days) != 1 or not days[0].is_start or asked:
        return []
    value = dt.date.max if task == "list" else None
    return [Command(action="set", words=days[0].words, slots=("until",), value=value)]


def _outdated(said: Statement, commands: list[Command]) -> list[Command]:
    """What an answer or a correction replaces: "no, tomorrow" must not keep the end of "this week"."""
    given = {slot for each in commands for slot in each.slots}
    stale = {"ids"} if "date" in given else set()
    if said.corrects and not said.asked:
        stale |= {"until"} if "date" in given else set()
        stale |= {"title", "date", "until", "time", "after", "before", "kind"} if "ids" in given else set()
    return [Command(action="clear", words="", slots=(slot,)) for slot in sorted(stale - given)]


def _commands(placed: Iterator[tuple[str, Moment]]) -> Iterator[Command]:
    """A second value for one slot is asked about, never taken in silence."""
    filled = set()
    for slot, moment in placed:
        found = moment.found
        yield Command(
            action="set",
            words=moment.words,
            slots=(slot,),
            value=_inside(moment, slot),
            alternatives=found.alternatives,
            problem=found.problem,
            unsure=slot in filled,
        )
        filled.add(slot)


def _inside(moment: Moment, slot: str) -> Value | None:
    """Ranges of days include their ends, so "before Friday" ends on Thursday."""
    value = moment.found.value
    if moment.is_excluded and isinstance(value, dt.date) and dt.date.min < value < dt.date.max:
        if slot == "until":
            return value - dt.timedelta(days=1)
        if slot == "date" and moment.is_start:
            return value + dt.timedelta(days=1)
    return value


def _setting(values: dict[str, Value | None], doubted: tuple[str, ...] = ()) -> list[Command]:
    return [
        Command(action="set", words=str(value), slots=(slot,), value=value, unsure=slot in doubted)
        for slot, value in values.items()
        if value is not None
    ]
