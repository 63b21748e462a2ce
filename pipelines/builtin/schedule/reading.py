"""Step one for the schedule: whether an utterance begins a request, goes on with one, or asks for nothing."""

import unicodedata
from dataclasses import replace
from functools import lru_cache

from lineage.model import Model
from lineage.nodes.entries import Action, Command, Dropped, Reading, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.reader.builtin import read_commands
from lineage.nodes.reader.followups import with_followups
from lineage.nodes.reader.language import detect_language
from lineage.nodes.reader.translated import read_with_model
from lineage.pipelines.builtin.schedule import phrases, verbs
from lineage.pipelines.builtin.schedule.filling import fill
from lineage.pipelines.builtin.schedule.statement import Statement

_SAFE_TASKS = ("save", "list")
_DESTRUCTIVE = ("update", "delete")


def read(turn: Utterance, form: Form, model: Model | None = None) -> Reading:
    """A model may help to read a save or a listing. It has no say in what is changed or deleted."""
    turn = turn.model_copy(update={"text": unicodedata.normalize("NFC", turn.text).strip()})
    said = Statement(turn)
    dropped: list[Dropped] = []
    commands = _set_phrase(said, form)
    if commands is None:
        commands = _request(said)
        if model is not None and _could_use_help(said, commands):
            commands, dropped = _helped(said, form, model, commands)
    titles = [each.words for each in commands if {"title", "new_title"} & set(each.slots)]
    language, is_sentence = detect_language(turn.text, titles)
    spoken = None if _is_a_title(said) else said.verb.language
    return Reading(
        commands=tuple(commands),
        language=spoken or language,
        sentence=bool(spoken) or is_sentence,
        reader="built-in" if model is None else "model",
        dropped=tuple(dropped),
    )


def _set_phrase(said: Statement, form: Form) -> list[Command] | None:
    """The reading of words that fill no slot of their own: a yes, a no, small talk. Else `None`."""
    turn, text = said.turn, said.turn.text
    # Nothing but a plain yes deletes everything: "yes, but only the to-dos" is not one.
    if "confirmation" in turn.offered and phrases.YES.fullmatch(text):
        return _only("confirm", text)
    if phrases.CANCEL.fullmatch(text):
        return _only("cancel", text)
    backs_out = turn.asked and turn.during in _DESTRUCTIVE and phrases.NO.fullmatch(text)
    if backs_out or phrases.NEVER_MIND.fullmatch(text):
        return _only("new_request", text)
    if _is_a_title(said):
        return [Command(action="set", words=text, slots=("title",), value=text)]
    if _is_withheld(said):
        return _only("new_request", text) if turn.asked and said.is_forbidding else []
    if choice := _choice(said, form):
        return choice
    return [] if phrases.CHATTER.fullmatch(text) else None


def _only(action: Action, words: str) -> list[Command]:
    return [Command(action=action, words=words)]


def _is_a_title(said: Statement) -> bool:
    """Asked for a title, "Delete old files" is one. "Delete #3" and "치과 삭제해줘" are requests."""
    if "title" not in said.turn.asked or not said.verb.task or not said.title:
        return False
    is_request = phrases.ASKING.search(said.verb.words) or verbs.PLAIN_SAVE.search(said.verb.words)
    return not (is_request or said.is_question or said.ids or said.moments or said.everything)


def _is_withheld(said: Statement) -> bool:
    """The words deny an operation, ask about it, or put a condition on it."""
    verb = said.verb.task
    if verb in _SAFE_TASKS:
        return False
    if said.task == "delete" and (said.is_question or said.is_qualified or said.is_no_selection):
        return verb is not None or bool(said.turn.asked) or said.corrects or said.speaks_of_an_operation
    if said.task == "update" and (verb or said.turn.asked or said.corrects):
        has_condition = said.is_qualified and bool(said.title)
        if said.is_question or has_condition:
            return True
    if said.new_title or ("title" in said.asked and not (said.is_forbidding or said.is_question)):
        return False
    return said.is_forbidding or (verb is None and said.speaks_of_an_operation)


def _choice(said: Statement, form: Form) -> list[Command]:
    """The answer to "am or pm?"."""
    offered = [name for name in said.turn.offered if name != "confirmation"]
    if not offered or said.verb.task or any(each.found.start < each.found.end for each in said.moments):
        return []
    alone = Form(form.name, {name: form.slots[name] for name in offered})
    bare = said.turn.model_copy(update={"during": None, "task": None})
    commands = with_followups(bare, alone, read_commands(bare, alone))
    return [each for each in commands if each.action in ("select", "confirm", "refuse")]


def _request(said: Statement) -> list[Command]:
    turn = said.turn
    is_just_that = said.points_back and not (said.ids or said.title or said.moments or said.everything)
    if said.verb.task == "delete" and is_just_that and turn.during == "save":
        # The conversation does not know the new item's id, so it deletes it by withdrawing the request.
        return _only("cancel", turn.text)
    if turn.during and turn.task in (None, turn.during) and _goes_on(said):
        return fill(said, turn.during, begins=False)
    task = _task_begun(said)
    if task is None:
        return []
    said = said if task == said.task else Statement(turn, task)
    opening = [
        Command(action="new_request", words=""),
        Command(action="task", words=said.verb.words, value=task),
    ]
    return [*opening, *fill(said, task, begins=True)]


def _goes_on(said: Statement) -> bool:
    """Whether the words belong to the request under way. If in doubt they do not, and inherit nothing."""
    turn = said.turn
    if said.verb.task == "update":
        return turn.during in ("save", "update") and not _says_which(said)
    if said.verb.task is None:
        return _answers(said) if turn.asked else _amends(said)
    if said.verb.task != turn.during:
        return False
    if turn.during == "save":
        brings_title = bool(said.title) and ("title" not in turn.asked or said.is_whole)
        return (bool(turn.asked) or said.corrects) and not brings_title
    if turn.asked:
        # "내일 거 삭제해줘" only gives the date that was asked for.
        is_more = said.ids or said.title or said.kind or said.everything or said.has("time")
        return "date" in turn.asked and said.has("date") and not is_more
    return said.corrects and bool(said.ids)


def _says_which(said: Statement) -> bool:
    """An update that names its item, by id, title or present date, is not about the last one."""
    has_new = bool(said.new_title or said.new_kind) or any(each.is_new for each in said.moments)
    has_old = any(not (each.is_new or each.is_denied or each.is_end) for each in said.moments)
    return bool(said.ids or said.title) or (has_new and has_old and not said.points_back)


def _answers(said: Statement) -> bool:
    """Words with no verb, while a question is open."""
    if said.task == "save":
        return not said.is_whole or ("title" in said.asked and not said.has("time"))
    if "confirmation" in said.asked:
        return bool(said.kind) and not (said.title or said.moments or said.ids)
    if said.task == "delete" and "date" in said.asked and _is_a_bare_number(said):
        return False
    return not said.title or (said.task == "update" and said.has_quotation)


def _amends(said: Statement) -> bool:
    """Words with no verb, after a request is done: "no, 11", "11시로", but not "11시"."""
    if said.task == "delete" and _is_a_bare_number(said):
        return False
    if said.task not in ("save", "update"):
        return said.corrects and not said.title and said.task != "list"
    if said.title:
        is_restated = said.task == "save" and said.is_whole and said.has("time")
        return said.corrects and (is_restated or said.has_quotation)
    is_marked = said.new_title or any(each.is_new or each.is_denied for each in said.moments)
    return said.corrects or bool(is_marked and not said.is_question)


def _is_a_bare_number(said: Statement) -> bool:
    """The 3 of "no, 3" could be an id, an hour or a day of the month. A delete does not guess."""
    is_numeric = all(each.words.isdigit() for each in said.moments)
    return not said.ids and is_numeric and bool(phrases.BARE_NUMBER.fullmatch(said.turn.text))


def _task_begun(said: Statement) -> str | None:
    turn, task = said.turn, said.turn.task or said.verb.task
    if task == "list" and not turn.task and (said.ids or (said.points_back and not said.moments)):
        return "get"
    if task == "save" and said.verb.words.startswith("알려") and not said.title and not said.has("time"):
        return "list"  # "내일 알려줘" has nothing to remind of
    if task is not None:
        return task
    if turn.asked and turn.during in _DESTRUCTIVE:
        return "save" if said.is_whole and said.has("time") else None
    looks = Statement(turn, "list")
    is_follow_up = turn.during == "list" and not looks.title
    names_a_kind = bool(looks.kind) and not looks.title and not looks.has("time")
    if names_a_kind or (looks.moments and (said.is_question or is_follow_up) and not looks.title):
        return "list"
    new = Statement(turn, "save")
    is_plan = new.has("time") or phrases.TODO_CUE.search(turn.text)
    is_talk = said.is_question or said.corrects or (phrases.REMARK.search(new.title or "") and not is_plan)
    return "save" if new.moments and not is_talk else None


def _could_use_help(said: Statement, commands: list[Command]) -> bool:
    """A save that the reader has whole, or a listing with no words left over, needs no model."""
    begun = next((each.value for each in commands if each.action == "task"), None)
    if begun is not None:
        is_plain = said.is_whole if begun == "save" else not said.title
        return begun in _SAFE_TASKS and not (is_plain and (said.verb.task or said.has("time")))
    if said.turn.asked:
        return said.turn.during == "save" and not commands
    return not commands and said.verb.task is None


def _helped(
    said: Statement, form: Form, model: Model, plain: list[Command]
) -> tuple[list[Command], list[Dropped]]:
    """A model adds to the reading. It overrules nothing, and cannot amend a request that is done."""
    commands, dropped, _ = read_with_model(said.turn, _for_a_model(form), model, plain)
    filled = {slot for each in plain for slot in each.slots}
    facts = [each for each in commands if each.action == "set" and filled.isdisjoint(each.slots)]
    if plain:
        return [*plain, *facts], dropped
    if tasks := [each for each in commands if each.action == "task"]:
        return [Command(action="new_request", words=""), *tasks, *facts], dropped
    return facts if said.turn.asked else [], dropped


@lru_cache(maxsize=4)
def _for_a_model(form: Form) -> Form:
    slots = {name: form.slots[name] for name in ("title", "date", "time", "kind")}
    tasks = {
        name: replace(task, optional=tuple(slot for slot in task.optional if slot in slots))
        for name, task in form.tasks.items()
        if name in _SAFE_TASKS
    }
    return Form(form.name, slots, tasks)
