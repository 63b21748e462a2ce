"""The schedule with a model: it settles the doubts, and a change that only it has read waits for a yes."""

import datetime as dt
from dataclasses import replace
from functools import lru_cache

from lineage.model import Model
from lineage.nodes.entries import Command
from lineage.nodes.forms import Form
from lineage.nodes.reader.translated import Heard, is_sure, read_with_model
from lineage.pipelines.builtin.schedule.filling import DESTRUCTIVE, fill, opening
from lineage.pipelines.builtin.schedule.moments import BARE_HOUR
from lineage.pipelines.builtin.schedule.statement import Statement

# What a model may add to a save or a listing that the built-in reader is sure of.
_ADDABLE = ("title", "date", "time", "end_time", "until")


def with_model(said: Statement, form: Form, model: Model, plain: list[Command]) -> Heard:
    """`plain` is the built-in reading. It stands if the model's reply is unusable."""
    heard = read_with_model(said.turn, _for_a_model(form), model, [])
    if any(each.reason == "unreadable" for each in heard.dropped):
        return heard._replace(commands=plain)
    plain = [] if heard.foreign else plain
    facts = [each for each in heard.commands if each.action in ("set", "add", "select")]
    begun, task = _task_in(plain), _task_in(heard.commands)
    # "Cancel culture talk tomorrow" begins like a delete, so the model may be right to differ.
    titles = {str(each.value).casefold() for each in facts if each.slots == ("title",)}
    # The built-in title is whatever was left over, so the model may know better which item is meant.
    renames = task in DESTRUCTIVE and titles - {(said.title or "").casefold()}
    is_other = renames or task not in (None, begun, "list", "get")
    differs = bool(is_other and begun and said.title and facts and not said.ids)
    if differs or not plain or any(each.action == "task" and each.unsure for each in plain):
        return heard._replace(commands=_as_meant(said, said.turn.task or task, facts, begun, differs))
    if task == begun == "save":
        plain = [*opening("save", said.verb.words, unsure=False), *(each for each in plain if each.slots)]
    return heard._replace(commands=_completed(said, plain, facts))


def _task_in(commands: list[Command]) -> str | None:
    return next((str(each.value) for each in commands if each.action == "task"), None)


def _completed(said: Statement, plain: list[Command], facts: list[Command]) -> list[Command]:
    """A request that the built-in reader is sure of, with its doubts settled and its gaps filled."""
    if (_task_in(plain) or (said.turn.asked and said.turn.during)) not in ("save", "list"):
        return plain
    firm = [
        each
        for each in plain
        if each.problem or (is_sure(each) and not (said.is_talk and "title" in each.slots))
    ]
    firm = [each for each in firm if not any(_is_its_evening(each, other) for other in facts)]
    news = _except([each for each in facts if each.slots[0] in _ADDABLE], firm)
    kept = [each for each in plain if not (each.unsure and "title" in each.slots)]
    return [*_except(kept, news), *news]


def _is_its_evening(own: Command, claimed: Command) -> bool:
    """A bare 8 is taken as 08:00 only for want of anything better."""
    hour, later = own.value, claimed.value
    is_bare = own.slots == claimed.slots and BARE_HOUR.fullmatch(own.words)
    return bool(
        is_bare
        and isinstance(hour, dt.time)
        and hour.hour < 12
        and later == hour.replace(hour=hour.hour + 12)
    )


def _as_meant(
    said: Statement, task: str | None, facts: list[Command], begun: str | None, differs: bool
) -> list[Command]:
    """The model's request. The built-in reader, which took the words for `begun`, only fills its gaps."""
    turn, given = said.turn, {each.slots[0] for each in facts}
    task = task or (begun if "title" in given else None)
    goes_on = bool(turn.asked and facts) and task in (None, turn.during) and not begun
    if task == "update" and turn.during == "save" and given and all(name[:4] == "new_" for name in given):
        goes_on, facts = True, [each.model_copy(update={"slots": (each.slots[0][4:],)}) for each in facts]
    meant = turn.during if goes_on else task
    if meant is None:
        return []
    own = fill(Statement(turn, meant), meant, begins=not goes_on)
    refusals = [each for each in own if each.problem in ("repeats", "other_zone")]
    gaps = [each for each in own if meant == begun and "title" not in each.slots]
    targets = [(each.slots[0][4:], each.value) for each in gaps if each.slots[0] in ("new_date", "new_time")]
    facts = [each for each in facts if (each.slots[0], each.value) not in targets]
    if meant == "delete" and "title" in given:
        gaps.append(Command(action="set", words="", slots=("one",), value=True))
    denies = meant == "save" and not goes_on and (said.is_forbidding or said.is_denial)
    asks = task in DESTRUCTIVE or meant in DESTRUCTIVE or differs or denies
    start = opening(meant, "", unsure=asks, anew=not goes_on)
    return [*start, *_except([*_except(gaps, facts), *facts], refusals), *refusals]


def _except(commands: list[Command], others: list[Command]) -> list[Command]:
    filled = {slot for each in others for slot in each.slots}
    return [each for each in commands if filled.isdisjoint(each.slots)]


@lru_cache(maxsize=4)
def _for_a_model(form: Form) -> Form:
    """Without the slots that only code may fill, such as the confirmation."""
    slots = {name: slot for name, slot in form.slots.items() if name not in ("confirmation", "one", "that")}
    tasks = {
        name: replace(task, optional=tuple(slot for slot in task.optional if slot in slots))
        for name, task in form.tasks.items()
    }
    return Form(form.name, slots, tasks)
