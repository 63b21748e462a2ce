"""Step one for the schedule: which operation an utterance asks for, and on what."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from lineage.model import Model
from lineage.nodes.entries import Action, Command, Dropped, Reading, Utterance
from lineage.nodes.followups import with_followups
from lineage.nodes.forms import Form
from lineage.nodes.reader.builtin import read_commands
from lineage.nodes.reader.language import detect_language
from lineage.nodes.reader.translated import read_with_model
from lineage.nodes.values import Value
from lineage.pipelines.agenda import phrases
from lineage.pipelines.agenda.moments import Moment, moments_in
from lineage.pipelines.agenda.remainder import Remainder

_SAFE_TASKS = ("save", "list")


def read(turn: Utterance, form: Form, model: Model | None = None) -> Reading:
    """A model may help to read a save or a listing. It has no say in what is changed or deleted."""
    turn = turn.model_copy(update={"text": unicodedata.normalize("NFC", turn.text).strip()})
    reader = _Reader(turn)
    commands = _answer_to_offer(turn, form, reader) or reader.commands()
    dropped: list[Dropped] = []
    is_safe = reader.task in (None, *_SAFE_TASKS) and all(
        each.slots or each.action in ("task", "new_request") for each in commands
    )
    if model is not None and is_safe and (reader.task or turn.during in (None, *_SAFE_TASKS)):
        had_task = any(each.action == "task" for each in commands)
        commands, dropped = read_with_model(turn, _for_a_model(form), model, commands)
        if not had_task and any(each.action == "task" for each in commands):
            commands.insert(0, Command(action="new_request", words=""))
    titles = [each.words for each in commands if {"title", "new_title"} & set(each.slots)]
    language, is_sentence = detect_language(turn.text, titles)
    return Reading(
        commands=tuple(commands),
        language=reader.language or language,
        sentence=bool(reader.language) or is_sentence,
        reader="built-in" if model is None else "model",
        dropped=tuple(dropped),
    )


@lru_cache(maxsize=4)
def _for_a_model(form: Form) -> Form:
    slots = {name: form.slots[name] for name in ("title", "date", "time", "kind")}
    tasks = {
        name: replace(task, optional=tuple(slot for slot in task.optional if slot in slots))
        for name, task in form.tasks.items()
        if name in _SAFE_TASKS
    }
    return Form(form.name, slots, tasks)


def _answer_to_offer(turn: Utterance, form: Form, reader: "_Reader") -> list[Command]:
    if "confirmation" in turn.offered:
        # Nothing but a plain yes deletes everything: "yes, but only the to-dos" is not one.
        said = (
            "confirm"
            if phrases.YES.fullmatch(turn.text)
            else "refuse"
            if phrases.NO.fullmatch(turn.text)
            else None
        )
        return [Command(action="confirm" if said == "confirm" else "refuse", words=turn.text)] if said else []
    if not turn.offered or reader.moments:
        return []
    alone = Form(form.name, {name: form.slots[name] for name in turn.offered})
    bare = turn.model_copy(update={"during": None, "task": None})
    commands = with_followups(bare, alone, read_commands(bare, alone))
    return [each for each in commands if each.action in ("select", "confirm", "refuse")]


class _Reader:
    """Takes the verb, the ids and the moments out of the words. What is left is the title."""

    def __init__(self, turn: Utterance) -> None:
        self.turn, self.rest = turn, Remainder(turn.text)
        self.corrects = bool(self.rest.take(phrases.CORRECTION))
        self.verb, self.verb_words = self._take_verb()
        self.language = None if not self.verb else "ko" if re.search("[가-힣]", self.verb_words) else "en"
        self.task: str | None = turn.task or self.verb or turn.during
        self.ids = self._take_ids() if self.task != "save" else []
        amends = self.verb == "update" or self.corrects
        spans = self.task in ("list", "delete")
        self.moments = moments_in(self.rest, turn, loosely=amends, periods=spans)

    def commands(self) -> list[Command]:
        turn = self.turn
        if phrases.CANCEL.fullmatch(turn.text):
            return [Command(action="cancel", words=turn.text)]
        if phrases.NEVER_MIND.fullmatch(turn.text):
            return [Command(action="new_request", words=turn.text)]
        new_title = self._take_new_title()
        everything = self.task != "save" and bool(self.rest.take(phrases.EVERYTHING, at_edge=True))
        points_back = self.task != "save" and bool(self.rest.take(phrases.THAT_ONE, at_edge=True))
        kind, new_kind = self._take_kinds()
        title = self.rest.title(selects=self.task not in (None, "save"))
        if self.verb is None and (title is None or phrases.CHATTER.fullmatch(title) or "?" in title):
            title = None
        is_aimed = bool(self.ids or title or everything)
        if self.verb == "delete" and points_back and not (is_aimed or self.moments) and turn.during == "save":
            return [Command(action="cancel", words=turn.text)]

        opening = self._opening(title, is_aimed, points_back)
        if opening is None:
            self.task = None
            return []
        if not (opening or self.verb or self.corrects or {"title", "new_time"} & set(turn.asked)):
            title = None  # stray words in the answer to another question
        found: list[Command] = []
        if self.task == "save":
            title, kind = new_title or title, new_kind or kind
            if kind is None and title and (opening or not self.corrects):
                kind = next((each for each, cue in phrases.KIND_CUES if cue.search(turn.text)), None)
                kind = (
                    None
                    if kind == "todo"
                    and any(each.found.kind == "time" and not each.is_limit for each in self.moments)
                    else kind
                )
        elif self.task == "update":
            found += [*_set("new_title", new_title), *_set("new_kind", new_kind)]
        if title and self.task == "update" and not opening and "new_time" in turn.asked:
            found, title = [*found, *_set("new_title", title)], None
        found += _set("title", title)
        found += _set("kind", kind)
        found += _set("everything", everything or None)
        found += _set("ids", list(self.ids) or None)
        return [*opening, *found, *self._placed(is_new=bool(opening), points_back=points_back)]

    def _opening(self, title: str | None, is_aimed: bool, points_back: bool) -> list[Command] | None:
        """The commands that begin a request; none if the words go on with one; `None` for small talk."""
        turn, verb = self.turn, self.turn.task or self.verb
        verb = "get" if verb == "list" and self.ids else "list" if verb == "get" and not self.ids else verb
        verb = "get" if turn.task == "get" else verb
        is_whole = bool(title and self.moments)
        is_answer = bool(turn.asked) and not (is_whole and "title" not in turn.asked)
        if (
            verb == "update"
            and not is_aimed
            and not any(each.is_old for each in self.moments)
            and turn.during
        ):
            self.task = "update" if turn.during == "get" else turn.during
            return [self._task_command()] if turn.during == "get" else []
        if verb == "delete" and points_back and not is_aimed and turn.during == "get":
            return [self._task_command()]
        if verb and verb == turn.during and verb != "list":
            renews = bool(self.ids) and "ids" not in turn.asked and verb == self.verb
            if (is_answer and not renews and "confirmation" not in turn.asked) or (
                self.corrects and not is_whole
            ):
                return []
        if verb is None:
            if is_whole and not self.corrects and not is_answer:
                verb = "save"
            elif turn.during and (is_answer or self.corrects or self._is_bare_change(title)):
                return []
            elif self.moments:
                verb = "save"
            else:
                return None
        self.task = verb
        return [Command(action="new_request", words=""), self._task_command()]

    def _is_bare_change(self, title: str | None) -> bool:
        """ "11시로", but not "11시": a bare value could as well begin the next request."""
        return title is None and any(each.is_new for each in self.moments)

    def _task_command(self) -> Command:
        return Command(action="task", words=self.verb_words, value=self.task)

    def _take_verb(self) -> tuple[str | None, str]:
        for task, pattern in phrases.VERBS:
            if words := self.rest.take(pattern):
                return task, words
        return None, ""

    def _take_ids(self) -> list[int]:
        words = self.rest.take_all(phrases.IDS)
        if not words and (
            self.verb in ("get", "list", "delete") or "ids" in self.turn.asked or self.turn.task
        ):
            words = self.rest.take_all(phrases.BARE_IDS)
        elif not words and self.verb == "update":
            words = self.rest.take_all(phrases.LEADING_ID)
        return list(dict.fromkeys(int(number) for each in words for number in re.findall(r"\d{1,18}", each)))

    def _take_new_title(self) -> str | None:
        is_renaming = bool(phrases.RENAME.search(self.verb_words)) or bool(self.rest.take(phrases.THE_TITLE))
        return self.rest.take_target() if is_renaming else None

    def _take_kinds(self) -> tuple[str | None, str | None]:
        named = next((kind for kind, pattern in phrases.KIND_VERBS if pattern.search(self.verb_words)), None)
        new_kind = None
        for kind, pattern in phrases.KINDS:
            while words := self.rest.take(pattern, at_edge=True):
                if self.verb == "update" and phrases.INTO.search(words) and kind != "schedule":
                    new_kind = kind
                elif named in (None, "schedule"):
                    named = kind
        return named, new_kind

    def _placed(self, *, is_new: bool, points_back: bool) -> Iterator[Command]:
        """Each date and time, in the slot that the operation has for it."""
        moments = [each for each in self.moments if not each.is_denied]
        is_aimed = self.ids or points_back or (not is_new and "ids" not in self.turn.asked)
        has_new = any(each.is_new for each in moments)
        filled: set[str] = set()
        for moment in moments:
            kind = moment.found.kind
            same = [each for each in moments if each.found.kind == kind]
            if self.task == "update":
                is_target = moment.is_new or (
                    not moment.is_old and (is_aimed and not has_new or is_aimed and len(same) == 1)
                )
                slot = f"new_{kind}" if is_target else kind
                slot = "end_time" if slot == "new_time" and slot in filled else slot
            elif self.task == "save":
                slot = (
                    "end_time"
                    if kind == "time" and (kind in filled or moment.is_end and len(same) == 1 and not is_new)
                    else kind
                )
                if moment.is_old and not is_new and len(same) > 1:
                    continue
            else:
                slot = _bound(moment, same)
            yield _command(slot, moment, again=slot in filled)
            filled.add(slot)


def _bound(moment: Moment, same: list[Moment]) -> str:
    is_range = len(same) > 1 and same[1].is_end
    if moment.found.kind == "date":
        return "until" if moment.is_end or moment.is_limit else "date"
    if moment.is_end or moment.is_limit:
        return "before"
    return "after" if moment.is_start or is_range else "time"


def _command(slot: str, moment: Moment, *, again: bool) -> Command:
    """A second value for one slot is asked about, never taken in silence."""
    found = moment.found
    return Command(
        action="set",
        words=moment.words,
        slots=(slot,),
        value=found.value,
        alternatives=found.alternatives,
        problem=found.problem,
        unsure=again,
    )


def _set(slot: str, value: Value | None, action: Action = "set") -> list[Command]:
    return [] if value is None else [Command(action=action, words=str(value), slots=(slot,), value=value)]
