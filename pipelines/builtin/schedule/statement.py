"""What one utterance holds: its verb, ids, moments and kind are taken out, and the rest is a title."""

import re
from collections.abc import Collection

from lineage.nodes.entries import Command, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import framing, words
from lineage.nodes.reader.builtin import read_commands
from lineage.nodes.reader.english import stem
from lineage.nodes.reader.followups import with_followups
from lineage.pipelines.builtin.schedule import phrases, verbs
from lineage.pipelines.builtin.schedule.guard import FORM
from lineage.pipelines.builtin.schedule.items import SCHEDULES
from lineage.pipelines.builtin.schedule.moments import Moment, take_moments, take_spans
from lineage.pipelines.builtin.schedule.remainder import Remainder

_TIME_SLOTS = {"time", "end_time", "new_time", "after", "before"}
_DATE_SLOTS = {"date", "until", "new_date"}


class Statement:
    """The words are read as a part of `task`: by default the one they name, else the one under way."""

    def __init__(self, turn: Utterance, task: str | None = None) -> None:
        self.turn, self._rest = turn, Remainder(turn.text)
        rest = self._rest
        self._unquoted = rest.visible
        self.corrects = bool(rest.take(phrases.CORRECTION))
        self.verb = verbs.take_verb(rest)
        self.task = task or turn.task or self.verb.task or turn.during or "save"
        self.asked = set(turn.asked if self.task == turn.during else ())
        selects = self.task != "save"

        self.new_title = self._take_new_title()
        self.ids = self._take_ids() if selects else []
        self.repeats = "" if self.task == "list" else " ".join(rest.take_all(phrases.REPEAT))
        self.moments = self._take_moments()
        self.is_qualified = bool(phrases.QUALIFYING.search(rest.visible)) or self._denies_a_part()
        self.is_no_selection = bool(
            phrases.NOT_A_WHOLE_ITEM.search(rest.visible) or phrases.ID_RANGE.search(self._unquoted)
        )
        self.names_one = bool(phrases.JUST_ONE.search(rest.visible))
        self.everything = selects and rest.take_at_edge(phrases.EVERYTHING)
        self.points_back = selects and rest.take_at_edge(phrases.THAT_ONE)
        self.kind, self.new_kind = self._take_kinds()
        self.has_quotation = rest.has_quotation
        told = phrases.HAVING.sub("", rest.visible)
        self.title = self._take_title()
        self.is_talk = bool(self.title and phrases.TALK.search(told))
        self.is_stalling = "title" in self.asked and (self.is_talk or self._has(words.SMALL_TALK))

    @property
    def is_question(self) -> bool:
        """Not "could you delete it?", which is a request."""
        return bool(re.search("[?？]", self._unquoted)) and not phrases.POLITE_QUESTION.search(self._unquoted)

    @property
    def is_forbidding(self) -> bool:
        return bool(phrases.FORBIDDING.search(self._unquoted))

    @property
    def is_denial(self) -> bool:
        return not self.corrects and bool(words.NEGATION.search(self._unquoted))

    @property
    def speaks_of_an_operation(self) -> bool:
        return bool(phrases.SPOKEN_OF.search(self._unquoted))

    @property
    def is_whole(self) -> bool:
        """It could be saved as it stands."""
        return bool(self.title) and self.has("date")

    @property
    def is_name(self) -> bool:
        """Whether the title names something: it has a word that is no framing, and none that comments."""
        said = words.WORD.findall(self.title or "")
        comments = self._has(words.APPROVAL, framing.DENIAL) or not words.CHATTER.isdisjoint(said[-1:])
        is_noun = not (
            comments or phrases.NO_NOUN.search(self.title or "") or all(map(framing.is_framing, said))
        )
        return not self.is_talk and (is_noun or self.has_quotation or not said)

    def _has(self, *tables: Pattern) -> bool:
        said = words.WORD.findall(self.title or "")
        return any(each.fullmatch(form) for word in said for form in (word, stem(word)) for each in tables)

    def has(self, kind: str) -> bool:
        return any(each.kind == kind for each in self.moments)

    def _take_new_title(self) -> str | None:
        if verbs.RENAMING.search(self.verb.words):
            is_direct = self.verb.words.lower().endswith(" it")
            return self._rest.take_name(*([phrases.CALLED] if is_direct else phrases.NEW_NAME))
        amends = self.task == "update" or (self.task == "save" and not self.verb.task and not self.asked)
        if amends and self._rest.take(phrases.THE_TITLE):
            return self._rest.take_name(*phrases.NEW_NAME)
        return None

    def _take_ids(self) -> list[int]:
        taken = self._rest.take_all(phrases.IDS)
        if not taken and self.verb.task == "update":
            taken = self._rest.take_all(phrases.LEADING_ID)
        elif not taken and self._may_have_bare_ids():
            taken = self._rest.take_all(phrases.BARE_IDS)
        return list(dict.fromkeys(int(number) for each in taken for number in re.findall(r"\d+", each)))

    def _may_have_bare_ids(self) -> bool:
        corrects_a_get = self.corrects and self.task == "get"
        return bool(self.verb.task or self.turn.task or "ids" in self.asked or corrects_a_get)

    def _take_moments(self) -> list[Moment]:
        moves = self.task == "update" or (self.corrects and self.task == "save")
        spans = self.task in ("list", "delete")
        expected = {"date"} if self.asked & _DATE_SLOTS and not self.verb.task else set()
        expected |= {"time"} if moves or spans or self.asked & _TIME_SLOTS else set()
        moments = take_moments(self._rest, self.turn.at, expected, moves, spans)
        if self.task == "update" and not any(each.is_new for each in moments):
            replaces = not self.verb.task and (self.corrects or any(each.is_denied for each in moments))
            for each in moments:
                is_deferred = verbs.DEFERRING.search(self.verb.words) and re.search(
                    r"\b(?:for|until) ", self._unquoted[: each.found.start]
                )
                is_told = self.verb.is_reported and each.found.start >= self.verb.start
                each.is_new = bool(is_deferred or is_told or (replaces and not self.asked))
        return moments + (take_spans(self._rest, self.turn.at.date(), moments) if spans else [])

    def _denies_a_part(self) -> bool:
        """As "tomorrow, not at 10" does. "Not Monday, Tuesday" only puts one day for another."""
        denied = {each.kind for each in self.moments if each.is_denied}
        kept = [each for each in self.moments if not each.is_denied]
        is_range = any(each.is_start or each.is_end or each.is_limit for each in kept)
        return bool(denied) and (is_range or not denied <= {each.kind for each in kept})

    def _take_kinds(self) -> tuple[str | None, str | None]:
        named, new_kind = [], None
        for kind, pattern in phrases.KINDS:
            for match in self._rest.at_edges(pattern):
                if self.task == "save" and self._is_in_title(kind, match):
                    continue
                taken = self._rest.cut(*match.span())
                if self.task == "update" and kind != SCHEDULES and phrases.INTO.search(taken):
                    new_kind = kind
                else:
                    named.append(kind)
        if self.task == "save" and verbs.REMINDING.search(self.verb.words):
            named.append("reminder")
        if self.task == "list" and len(set(named)) > 1:
            return None, None
        return next((kind for kind in named if kind != SCHEDULES), next(iter(named), None)), new_kind

    def _is_in_title(self, kind: str, match: re.Match[str]) -> bool:
        """As in "schedule review" and "일정 회의", but not "to my schedule" or "치과 일정"."""
        if kind != SCHEDULES or phrases.FILED_UNDER.search(match[0]):
            return False
        is_introduction = phrases.INTRODUCING.match(self._rest.visible, match.end())
        return not (is_introduction and (self._rest.begins_part(match) or not match[0].isascii()))

    def _take_title(self) -> str | None:
        rest = self._rest
        if self._is_framed_answer():
            return None
        if self.task != "save" or (self.corrects and not self.verb.task and not self.has("date")):
            return rest.selecting_title()
        if self.kind == "reminder" and (match := phrases.REPORTED_COMMAND.search(rest.visible)):
            rest.reword(*match.span(), f"{match['stem']}기")
        if "title" in self.asked:
            rest.take(phrases.AS_PARTICLE)
        is_bare = not self.verb.task and "title" not in self.asked and rest.selecting_title() is None
        return None if is_bare else rest.naming_title()

    def _is_framed_answer(self) -> bool:
        """Whether the shared reader accounts for every word around the day or hour that was asked for."""
        if self.task == "delete" or self.verb.task or not self.moments or "title" in self.asked:
            return False
        is_asked = self.asked & (_DATE_SLOTS | _TIME_SLOTS) and not phrases.NO_PLAN.search(self._unquoted)
        read = read_as_answer(self.turn, ("date", "time")) if is_asked else []
        return bool(read) and all(each.action == "set" and not each.unsure for each in read)


def read_as_answer(turn: Utterance, slots: Collection[str]) -> list[Command]:
    """What the shared reader makes of the words, on a form of only these slots."""
    alone = Form(FORM.name, {name: slot for name, slot in FORM.slots.items() if name in slots})
    asked = tuple(name for name in turn.asked if name in slots) or tuple(slots)
    bare = turn.model_copy(update={"during": None, "task": None, "asked": asked})
    return with_followups(bare, alone, read_commands(bare, alone))
