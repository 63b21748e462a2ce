"""Step one for the schedule: whether an utterance begins a request, goes on with one, or asks for nothing."""

import unicodedata

from lineage.model import Model
from lineage.nodes.entries import Action, Command, Dropped, Reading, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.reader.language import detect_language
from lineage.pipelines.builtin.schedule import phrases, verbs
from lineage.pipelines.builtin.schedule.consulting import with_model
from lineage.pipelines.builtin.schedule.filling import DESTRUCTIVE, fill, opening
from lineage.pipelines.builtin.schedule.statement import Statement, read_as_answer

_NOUNS = ("book", "schedule", "set", "note", "record")  # "Book club was fun today" asks for nothing


def read(turn: Utterance, form: Form, model: Model | None = None) -> Reading:
    turn = turn.model_copy(update={"text": unicodedata.normalize("NFC", turn.text).strip()})
    said = Statement(turn)
    dropped: list[Dropped] = []
    commands = _set_phrase(said)
    if commands is None:
        commands = [] if _is_withheld(said) else _request(said)
        if model is not None:
            commands, dropped, _ = with_model(said, form, model, commands)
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


def _set_phrase(said: Statement) -> list[Command] | None:
    """The reading of words that fill no slot of their own: a yes, a no, small talk. Else `None`."""
    turn, text = said.turn, said.turn.text
    # Nothing but a plain yes deletes everything: "yes, but only the to-dos" is not one.
    if "confirmation" in turn.offered and phrases.YES.fullmatch(text):
        return _only("confirm", text)
    if phrases.CANCEL.fullmatch(text):
        return _only("cancel", text)
    backs_out = "confirmation" in turn.asked or (turn.asked and turn.during in DESTRUCTIVE)
    if (backs_out and phrases.NO.fullmatch(text)) or phrases.NEVER_MIND.fullmatch(text):
        return _only("new_request", text)
    if _is_a_title(said):
        return [Command(action="set", words=text, slots=("title",), value=text)]
    if _is_withheld(said):
        return _only("new_request", text) if turn.asked and said.is_forbidding else None
    if choice := _choice(said):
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
    if verb in ("save", "list"):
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


def _choice(said: Statement) -> list[Command]:
    """The answer to "am or pm?"."""
    offered = [name for name in said.turn.offered if name != "confirmation"]
    if not offered or said.verb.task or any(each.found.start < each.found.end for each in said.moments):
        return []
    return [
        each for each in read_as_answer(said.turn, offered) if each.action in ("select", "confirm", "refuse")
    ]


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
    is_bare = task == "save" and not (said.verb.task or turn.task)
    start = opening(task, said.verb.words, unsure=_is_a_guess(said), may_be_news=is_bare)
    return [*start, *fill(said, task, begins=True)]


def _is_a_guess(said: Statement) -> bool:
    """With no verb, words are surely an item only if they are a name with a time, a deadline or a kind."""
    if said.turn.task or (said.verb.task and said.verb.words.lower() not in _NOUNS):
        return said.verb.is_reported
    if said.task != "save" or (
        phrases.TODO_CUE.search(said.turn.text) and not phrases.NO_PLAN.search(said.turn.text)
    ):
        return said.task == "update"
    is_planned = said.has("time") or said.kind or said.repeats or any(each.is_limit for each in said.moments)
    return said.is_talk if said.verb.task else not (is_planned and said.is_name)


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
        if said.is_talk and "title" not in said.asked and phrases.NO_PLAN.search(said.title or ""):
            return False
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
    if turn.asked and turn.during in DESTRUCTIVE:
        return "save" if said.is_whole and said.has("time") else None
    looks = Statement(turn, "list")
    is_follow_up = turn.during == "list" and not looks.title
    names_a_kind = bool(looks.kind) and not looks.title and not looks.has("time")
    if names_a_kind or (looks.moments and (said.is_question or is_follow_up) and not looks.title):
        return "list"
    new = Statement(turn, "save")
    if _is_a_move(new) and not said.is_question:
        return "update"
    is_plan = new.has("time") or phrases.TODO_CUE.search(turn.text)
    is_idle = (not new.is_name if turn.asked else new.is_talk) and (
        not is_plan or phrases.NO_PLAN.search(turn.text)
    )
    is_talk = said.is_question or said.corrects or is_idle
    return "save" if (new.moments or new.repeats) and not is_talk else None


def _is_a_move(said: Statement) -> bool:
    """A name, and then one moment in place of another: "dentist Friday instead", "치과 금요일로"."""
    text, moments = said.turn.text, said.moments
    replaces = "instead" in text or any(each.is_denied or each.is_new for each in moments)
    return bool(moments and said.title and said.title in text[: moments[0].found.start] and replaces)
