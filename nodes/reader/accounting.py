"""Whether the reader is sure: every word around a value must be a value, the form's own, or framing."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from lineage.nodes.entries import Command
from lineage.nodes.forms.bounds import day_of
from lineage.nodes.reader import framing, words
from lineage.nodes.reader.sentence import Sentence, overlap, within
from lineage.nodes.reader.tasks import seeks
from lineage.nodes.reader.vocabulary import Span, name_words
from lineage.nodes.values import ANY, Duration

Placed = tuple[Span, Command]
_A_MOMENT = timedelta(minutes=15)
_MEASURES = ("int", "number", "money", "duration", "date", "time", "datetime")
_TAKING_AWAY = ("remove", "clear", "replace", "cancel", "new_request", "decrease")


@dataclass(frozen=True)
class Clause:
    span: Span
    left: list[str]
    """The words that nothing explains."""
    qualified: bool
    """By a hedge, a past tense that was not asked for, another person, or a stray negation."""
    asks: bool
    requests: bool
    denied: list[Span]
    """What negated verbs reach."""
    slots: frozenset[str]


class Account:
    """The clauses of a sentence, once the words of `values` are explained and `read` has placed negations."""

    def __init__(self, sentence: Sentence, read: list[Placed], values: Iterable[Span]) -> None:
        self.sentence, self.read = sentence, read
        whole = (0, len(sentence.text))
        phrases = [
            match.span()
            for pattern in (framing.PHRASES, words.ANYTHING)
            for match in pattern.finditer(sentence.text)
        ]
        if not any(sentence.form.slots[name].type in ("date", "time", "datetime") for name in sentence.asked):
            phrases += [match.span(1) for match in framing.WANTED.finditer(sentence.text)]
        self.rest = sentence.without(whole, [*values, *phrases])
        self.clauses = [self._clause(span) for span in sentence.clauses]

    def _clause(self, span: Span) -> Clause:
        sentence, (start, end) = self.sentence, span
        inside = [command for place, command in self.read if overlap(place, span)]
        cues = within(sentence.cues, span)
        denials = list(framing.DENIAL.finditer(self.rest, start, end))
        # A bare "no" opens a correction, if one follows.
        last = max((place[0] for place, command in self.read if command.slots), default=0)
        loose = [
            each for each in denials if not (framing.INTERJECTION.fullmatch(each[0]) and each.end() <= last)
        ]
        marks = [
            match
            for pattern in (framing.HEDGE, framing.PAST, framing.OTHERS)
            for match in pattern.finditer(self.rest, start, end)
            if not any(each.start() <= match.start() and match.end() <= each.end() for each in denials)
            and not any(overlap(match.span(), cue.span) for cue in cues)
        ]
        recalled = any(map(self._is_about_the_past, inside))
        doubts = [each for each in marks if not (recalled and framing.TENSE.fullmatch(each[0]))]
        spare = len(loose) - sum(map(_is_negative, inside))
        explained = [each.span() for each in (*denials, *marks)] + [cue.span for cue in cues]
        text = sentence.without(span, explained, self.rest)
        edge = f" {sentence[span]}"
        left = [
            word[0]
            for word in words.WORD.finditer(text)
            if not framing.is_framing(word[0], sentence.vocabulary.own, attached=edge[word.start()] != " ")
        ]
        asks = sentence.is_question(span) or bool(framing.ASKING.search(self.rest[start:end].rstrip()))
        # A question is how one asks for a search.
        searches = asks and sentence.task is not None and seeks(sentence.task)
        requests = searches or bool(framing.REQUESTING.search(sentence[span]))
        inquires = words.QUESTION.search(self.rest[start:end]) and not searches
        informs = inquires or framing.WONDERING.match(sentence[span])
        return Clause(
            span=span,
            left=left,
            qualified=bool(doubts) or spare > 0,
            asks=asks and (not requests or bool(informs)),
            requests=requests,
            denied=[
                (each.end(), end) if each[0].isascii() else (start, each.start())
                for each in denials
                if framing.WIDE_DENIAL.fullmatch(each[0])
            ],
            slots=frozenset().union(*(each.slots for each in inside), *(cue.slots for cue in cues)),
        )

    def is_sure(self, span: Span, command: Command) -> bool:
        """Whether the command's own clause is accounted for, and the rest of the message leaves it alone."""
        own = [each for each in self.clauses if overlap(each.span, span)]
        plain = self._is_plain_answer(span, command) or self._is_unmistakable(command, own)
        if any((each.left and not plain) or each.qualified or each.asks for each in own):
            return False
        if command.action == "remove":
            return True
        slots = set(command.slots)
        named = any(cue.slots & slots for each in own for cue in within(self.sentence.cues, each.span))
        wanted = named or self._is_asked(command)
        if slots and not _is_negative(command) and self._is_beside_the_point(span, command, own, wanted):
            return False
        others = [each for each in self.clauses if not overlap(each.span, span)]
        # Another name in the message may be the one that is meant.
        if self._type(command) == "text" and any(word.istitle() for each in others for word in each.left[1:]):
            return False
        # What is said elsewhere may be about this value, unless it is about another slot.
        near = [each for each in others if each.slots & slots or not each.slots]
        if named or any(each.requests for each in own):
            near = [each for each in near if each.span > span and not each.left and not each.asks]
        # "Right, how much is it?" only takes note.
        nods = (command.value is True or command.action == "confirm") and command.words[:2].lower() != "ye"
        if any(each.qualified or self._is_foreign(each) or (nods and each.asks) for each in near):
            return False
        stated = wanted or not slots or any(each.requests for each in self.clauses)
        return stated or not any(each.left for each in others)

    def _is_plain_answer(self, span: Span, command: Command) -> bool:
        """Whether a form asks for one measure and nothing else, and a plain statement gives just one.

        A larger form has a subject, and there unknown words may be off it: "my bus leaves at 4pm".
        """
        alone = len(self.sentence.form.slots) == len(self.read) == 1 and self._is_asked(command)
        if not alone or self._type(command) not in _MEASURES or command.action != "set":
            return False
        left = " ".join(word for each in self.clauses for word in each.left)
        past = framing.UNKNOWN_PAST.search(left) and not self._is_about_the_past(command)
        return not (past or framing.ASIDE.search(left) or framing.REMARK.match(self.sentence.after(span)))

    def _is_unmistakable(self, command: Command, own: list[Clause]) -> bool:
        """Whether a code or an address is given for a slot that was asked for or named."""
        slot = self.sentence.form.slots[command.slots[0]] if len(command.slots) == 1 else None
        if not slot or not (slot.pattern or slot._shape == "address") or command.action != "set":
            return False
        wanted = self._is_asked(command) or any(slot.name in self.sentence.named(each.span) for each in own)
        return wanted and any(map(str.isdigit, command.words))

    def _is_asked(self, command: Command) -> bool:
        return any(name in self.sentence.asked for name in command.slots)

    def _is_about_the_past(self, command: Command) -> bool:
        """Whether the command answers a question about the past, or is for a slot that takes no later day."""
        sentence, today = self.sentence, self.sentence.now.date()
        for slot in (sentence.form.slots[name] for name in command.slots if name in sentence.asked):
            own = sentence.task.questions.get(slot.name) if sentence.task else None
            texts = [
                *(own or slot.questions).values(),
                *slot.labels.values(),
                " ".join(name_words(slot.name)),
            ]
            if any(map(framing.BYGONE.search, texts)) or (
                slot.latest and day_of(slot.latest, today) <= today
            ):
                return True
        return False

    def _is_gone(self, command: Command) -> bool:
        return type(command.value) is date and command.value < self.sentence.now.date()

    def stands(self, span: Span, reply: Command, *, strictly: bool) -> bool:
        """Whether a reply to an offer counts. A host's offer is also taken by praise, in any words."""
        if strictly:
            return self.is_sure(span, reply)
        own = [each for each in self.clauses if overlap(each.span, span)]
        echoes = len(self.clauses) == 1 and own and own[0].asks
        return not echoes and (reply.action == "refuse" or len(own) != 1 or not own[0].qualified)

    def _is_beside_the_point(self, span: Span, command: Command, own: list[Clause], wanted: bool) -> bool:
        """Whether everyday words alone show that the value is mentioned, and not chosen."""
        replaces = any(each.action == "remove" and each.slots == command.slots for _, each in self.read)
        denied = not replaces and any(overlap(span, reach) for each in own for reach in each.denied)
        gone = self._is_gone(command) and not wanted
        aged = self._type(command) == "int" and framing.AGED.search(self.sentence.before(span))
        if aged and self.sentence.vocabulary.own.isdisjoint(("age", "old", "나이")):
            return True
        timed = self._type(command) in ("date", "time", "datetime")
        deferred = timed and any(framing.DEFERRING.search(self.rest, *each.span) for each in own)
        spent = self._type(command) == "money" and "budget" not in command.slots[0].casefold()
        held = any(framing.ENGAGED.search(self.rest, *each.span) and not each.requests for each in own)
        brief = isinstance(command.value, Duration) and command.value.length < _A_MOMENT
        if brief and command.action == "set":
            return denied or not wanted or any(framing.STALLING.search(self.sentence[e.span]) for e in own)
        return denied or gone or deferred or (held and (timed or spent))

    def _type(self, command: Command) -> str | None:
        return self.sentence.form.slots[command.slots[0]].type if command.slots else None

    def _is_foreign(self, clause: Clause) -> bool:
        """Whether the clause is in an unknown language, in which it could be saying anything."""
        letters = [word for word in clause.left if word.isalpha() and not words.HANGUL.search(word)]
        spoken = words.WORD.findall(self.rest[slice(*clause.span)])
        return not all(map(str.isascii, letters)) or (len(letters) > 1 and len(letters) > 0.7 * len(spoken))

    def checked(self, read: Iterable[Placed]) -> list[Placed]:
        """A doubtful value is offered to the user. What cannot be offered, such as a removal, is left out."""
        kept = []
        for span, command in read:
            if self.is_sure(span, command):
                kept.append((span, command))
            elif (command.value is not None and command.action not in ("remove", "lasts")) or command.problem:
                kept.append((span, command.model_copy(update={"unsure": True})))
        return kept


def _is_negative(command: Command) -> bool:
    nothing = command.value in (ANY, False, []) or str(command.value).lower() in ("none", "0")
    return command.action in _TAKING_AWAY or nothing
