"""The check of one claim: a model says what words mean, and code works out whatever it can."""

import re
import unicodedata
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any, Literal, NamedTuple, cast

from pydantic import BaseModel

from lineage.nodes.entries import Command, Reason, Utterance
from lineage.nodes.forms import Slot
from lineage.nodes.forms.fitting import item_problem
from lineage.nodes.reader import words
from lineage.nodes.reader.answers import read_answer
from lineage.nodes.reader.framing import is_everyday
from lineage.nodes.reader.kinds import kind_of
from lineage.nodes.relations import amends, computable, relation
from lineage.nodes.values import ANY, Duration, Found, Kind, Money, Scalar, find
from lineage.nodes.values.dictation import contact_said, digits_of, has_figures, respelt
from lineage.nodes.values.moments import combined

_LONGEST = 2_000
# A count that nobody spelt out ("my wife and I") is believed up to this.
_MOST_COUNTED = 12
_MEASURES = ("int", "number", "money", "duration", "date", "time")
_LETTER = "a-zA-ZÀ-ɏ"
_ROUGHLY = r"around|roughly|approximately|tops|o'clock|약|정도|쯤|[명개분]"
_FROM_TODAY = (
    r"(?i)\b(?:to(?:day|night|morrow)|tmrw|yesterday|now|this|in|next(?! day))\b|오늘|내일|낼|모레|어제"
)
_OF_TIME = r"(?i)\d|hour|day|night|week|month|year|since|until|morning|noon|[일주달월년박밤]|시간|부터|까지"
_BARE_CLOCK = r"(?<![\d:])(?:[1-9]|1[0-2])(?::\d\d)?"


class Claim(BaseModel):
    slot: str
    words: str
    value: str
    action: Literal["set", "remove", "clear", "any", "increase", "decrease", "scale", "same", "swap"] = "set"
    of: str = ""


class Checked(NamedTuple):
    command: Command
    proven: bool
    """Whether code found the value in the words. Otherwise it is the model's interpretation of them."""


def spans_of(part: str, text: str) -> list[tuple[int, int]]:
    """Where the words stand, whole: "art" is not in "start". A Korean particle may follow."""
    part = part.strip()
    if not words.WORD.search(part) or len(part) > _LONGEST:
        return []
    body = r"\s+".join(re.sub("['’]", "['’]", re.escape(each)) for each in part.split())
    for edge in (f"[{_LETTER}]", r"\d"):
        body = f"(?<!{edge}){body}" if re.match(edge, part[0]) else body
        body = f"{body}(?!{edge})" if re.match(edge, part[-1]) else body
    return [
        match.span() for match in islice(re.finditer(body, text, re.IGNORECASE), 4 if len(part) < 100 else 1)
    ]


def is_small_talk(text: str) -> bool:
    return all(
        word in words.FUNCTION_WORDS | words.CHATTER or (not word.isascii() and is_everyday(word))
        for word in words.WORD.findall(text.casefold())
    )


def says_no_more(rest: str, slot: Slot) -> bool:
    """Whether what is left of a citation only frames a value, or names its slot."""
    names = " ".join([slot.label("en"), *slot.labels.values(), *slot.words]).casefold().split()
    own = "|".join([_ROUGHLY, *(re.escape(name.removesuffix("s")) + "s?" for name in names)])
    return all(
        re.fullmatch(rf"(?:{own})?{words.PARTICLE}?", word)
        or (word in words.FUNCTION_WORDS and word not in ("i", "me", "you", "and", "with", "not", "that"))
        for word in words.WORD.findall(rest.casefold())
    )


def check(claim: Claim, slot: Slot, turn: Utterance, *, foreign: bool = False) -> Checked | Reason:
    """The command that a claim comes to, or why it is dropped. `foreign`: code cannot read this language."""
    claim = claim.model_copy(update={"words": claim.words.strip(), "value": claim.value.strip()})
    if not spans_of(claim.words, turn.text):
        turn = turn.model_copy(update={"text": unicodedata.normalize("NFKC", turn.text)})
    if not spans_of(claim.words, turn.text):
        return "not_said"
    return _Check(claim, slot, turn, foreign).outcome()


class _Check(NamedTuple):
    claim: Claim
    slot: Slot
    turn: Utterance
    foreign: bool

    def outcome(self) -> Checked | Reason:
        claim, slot = self.claim, self.slot
        if claim.action in ("clear", "any"):
            return self._made(None if claim.action == "clear" else ANY, False)
        if claim.action in ("same", "swap"):
            return self._made(None, False, source=claim.of or claim.value)
        if claim.action == "scale":
            factor = re.fullmatch(r"(\d{1,4}(?:\.\d{1,9})?)(?:/([1-9]\d?))?", claim.value)
            if not factor or not Decimal(factor[1]) or slot.type not in _MEASURES[:4]:
                return "does_not_fit"
            return self._made(Decimal(factor[1]) / int(factor[2] or 1), False)
        if slot.type == "datetime" and claim.action in ("set", "remove"):
            return self._moment()
        if slot.type in (*_MEASURES, "datetime"):
            return self._measure()
        if claim.action in ("increase", "decrease") and not slot.many:
            return "does_not_fit"
        return self._option() if slot.type in ("choice", "bool") else self._quotation()

    def _made(self, value: Any, proven: bool, **more: Any) -> Checked:
        renamed = {"any": "set", "same": "copy"}
        if self.slot.many:
            renamed |= {"set": "add", "increase": "add", "decrease": "remove"}
        action = renamed.get(self.claim.action, self.claim.action)
        fields: dict[str, Any] = {"action": action, "words": self.claim.words, "value": value}
        if action in ("increase", "decrease", "scale") and self.claim.of not in ("", self.slot.name):
            fields["source"] = self.claim.of
        return Checked(Command(slots=(self.slot.name,), **fields | more), proven)

    def _related(self, value: Scalar, step: Scalar | None = None) -> Checked | None:
        """A value that comes of the recorded facts, as a command that will follow them."""
        found = self.claim.action == "set" and relation(self.slot, value, self.turn.facts, step)
        return self._made(found[1], True, action=found[0], source=found[2]) if found else None

    def _read(self, text: str) -> list[Any]:
        read = read_answer(self.slot, text, self.turn.at)
        if read is None or read.value in (None, ANY) or read.action not in ("set", "add"):
            return []
        return read.value if isinstance(read.value, list) else [read.value, *read.alternatives]

    def _option(self) -> Checked | Reason:
        slot, cited, value = self.slot, self.claim.words, self.claim.value.casefold()
        spellings: dict[str, Any] = {"true": True, "yes": True, "false": False, "no": False}
        if slot.type == "choice":
            spellings = {each.casefold(): key for key, synonyms in slot.choices.items() for each in synonyms}
            spellings |= {key.casefold(): key for key in slot.choices}
        if cited.casefold() in spellings and (slot.type == "choice" or slot.name in self.turn.asked):
            return self._made(spellings[cited.casefold()], True)
        meant = [spellings[value]] if value in spellings else self._read(self.claim.value)
        if len(meant) != 1:
            return "does_not_fit"
        read = self._read(cited) if slot.type == "choice" or slot.name in self.turn.asked else []
        return self._made(meant[0], meant[0] in read)

    def _quotation(self) -> Checked | Reason:
        """Text, places, phone numbers and email addresses are in the user's words, or are dropped."""
        slot, cited, value, turn = self.slot, self.claim.words, self.claim.value, self.turn
        meant = self._read(value) or [value]
        quoted = [turn.text[start:end] for start, end in spans_of(value, turn.text)]
        if slot.type in ("phone", "email"):
            read = [str(each.value) for each in self._found(slot.type) if each.value]
            quoted = contact_said(value, cited, read, phone=slot.type == "phone")
        elif slot.type == "place":
            translated = self.foreign and not quoted and find("place", value, now=turn.at)
            known = translated or any(each.value in meant for each in self._found("place"))
            quoted = meant if known else self._read("".join(quoted[:1]))
        elif quoted and kind_of(slot) == "int" and len(counts := find("int", value, now=turn.at)) == 1:
            quoted = [quoted[0][counts[0].start : counts[0].end]]
        if not quoted and slot.pattern:
            quoted = [each for each in self._read(cited) if each == value]
        if not quoted and amends(turn.facts.get(slot.name), value, cited):
            quoted = [value]
        if not quoted and (related := self._related(meant[0])):
            return related
        if not quoted and slot.type in ("text", "place"):
            quoted = respelt(value, cited, turn.at)
        if item_problem(slot, quoted[0] if quoted else value):
            return "does_not_fit"
        return self._made(quoted[0], True) if quoted else "unsupported"

    def _found(self, kind: Kind) -> list[Found]:
        """What code reads at the citation, placed relative to it. "$40" may be part of "$40 a head"."""
        text, found = self.turn.text, []
        for start, end in spans_of(self.claim.words, text):
            left = max(start - 60, 0)
            for each in find(kind, text[left : end + 60], now=self.turn.at, asked=True):
                first, last = each.start + left - start, each.end + left - start
                inside = first >= 0 and last <= end - start
                # "From $200 to $250" is a change as often as a range.
                wider = kind in ("phone", "time") or (each.value and not getattr(each.value, "upper", None))
                if first < end - start and last > 0 and (inside or wider):
                    found.append(Found(kind, first, last, each.value, each.alternatives, each.problem))
        return found or find(kind, self.claim.words, now=self.turn.at, asked=True)

    def _measure(self) -> Checked | Reason:
        claim, slot, cited = self.claim, self.slot, self.claim.words
        moves = claim.action in ("increase", "decrease") and slot.type in ("date", "time", "datetime")
        kind = cast(Kind, "duration" if moves else slot.type)
        given = find(kind, claim.value, now=self.turn.at, asked=True)
        meant: Any = given[0].value if given else None
        if kind == "time" and meant and re.fullmatch(r"\d\d:\d\d(?::00)?", claim.value):
            meant = next((each for each in _readings(given[0]) if f"{each}".startswith(claim.value)), meant)
        found = self._found(kind)
        rests = [f"{cited[: max(each.start, 0)]} {cited[each.end :]}" for each in found]
        whole = [each for each, rest in zip(found, rests, strict=True) if says_no_more(rest, slot)]
        for each in found:
            if each.problem == "other_zone":
                return self._made(None, True, problem=each.problem)
            if same := _among(meant, each):
                return self._made(self._completed(same[0], meant, each in whole), True)
        first = next((each.value for each in (*whole, *found)), None)
        if meant is not None and (related := self._counted_from_a_fact(meant, first, bool(whole))):
            return related
        if whole and meant is not None and self._is_left_open(whole[0], meant):
            return self._made(meant, True)
        if whole:
            value = self._completed(whole[0].value, meant, True)
            return self._made(value, True, alternatives=whole[0].alternatives, problem=whole[0].problem)
        if meant is None or (not moves and item_problem(slot, meant)):
            return "does_not_fit"
        return self._interpretation(meant, found)

    def _moment(self) -> Checked | Reason:
        """The day and the time are checked apart, so that a half which nobody said is left out."""
        now, halves = self.turn.at, []
        value = re.sub(r"(?<=\d)T(?=\d)|(?<=:\d\d)(?:Z|[+-]\d\d:?\d\d)$", " ", self.claim.value)
        said = {each.kind for each in self._found("datetime")}
        kinds: tuple[Literal["date", "time"], ...] = ("date", "time")
        for kind in kinds:
            given = find(kind, value, now=now)
            if given and (not said or said & {kind, "datetime"} or self.foreign):
                claim = self.claim.model_copy(update={"value": value[given[0].start : given[0].end]})
                half = self._replace(claim=claim, slot=replace(self.slot, type=kind))._measure()
                if isinstance(half, Checked) and not half.command.source:
                    halves.append(half)
        if len(halves) < 2 or any(each.command.problem for each in halves):
            return max(halves, key=lambda each: bool(each.command.problem), default="unsupported")
        day, clock = (cast(Any, each.command.value) for each in halves)
        proven, moment = all(each.proven for each in halves), combined(day, clock, now.tzinfo)
        read = [each for each in self._found("datetime") if each.kind == "datetime" and each.value]
        if read and not proven and not self.foreign:
            return self._made(read[0].value, True, alternatives=read[0].alternatives)
        return self._made(moment, proven, unsure=any(each.command.unsure for each in halves))

    def _completed(self, read: Any, meant: Any, whole: bool) -> Any:
        """Code's amount, with the currency and the "per" that it could not see."""
        if not isinstance(read, Money) or not isinstance(meant, Money):
            return read
        held = getattr(self.turn.facts.get(self.slot.name), "currency", None)
        named = meant.currency if self.foreign or not (whole or held) else None
        currency = named or read.currency or (None if held else meant.currency)
        return read.model_copy(update={"currency": currency, "per": read.per or meant.per})

    def _counted_from_a_fact(self, meant: Any, read: Any, whole: bool) -> Checked | None:
        """Code counts "two days later" from today, and whoever knows of a pickup from that."""
        cited, now = self.claim.words, self.turn.at
        if self.foreign or (read is not None and re.search(_FROM_TODAY, cited)):
            return None
        if isinstance(read, date) and read != now.date():
            return self._related(meant, Duration(length=abs(read - now.date())))
        if self.slot.type in ("date", "time") and (steps := find("duration", cited, now=now)):
            return self._related(meant, steps[0].value)
        return None if whole else self._related(meant, read)

    def _is_left_open(self, read: Found, meant: Any) -> bool:
        """Whether the model's value differs from code's only in something that the words do not say."""
        cited, value = self.claim.words, read.value
        if isinstance(value, time):
            bare = re.fullmatch(_BARE_CLOCK, cited) and read.start >= 0 and read.end <= len(cited)
            return bool(bare) and (value.hour % 12, value.minute) == (meant.hour % 12, meant.minute)
        if isinstance(value, date) and not re.search(_FROM_TODAY, cited):
            days = [each for each in self.turn.facts.values() if isinstance(each, date)]
            if abs(meant.year - value.year) == 1 and (meant.month, meant.day) == (value.month, value.day):
                days.append(meant)
            elif cited.isalpha() and abs((meant - value).days) == 7:
                return True
            nows = [datetime.combine(day, time(), self.turn.at.tzinfo) for day in days]
            reread = [each for now in nows for each in find("date", cited, now=now, asked=True)]
            return any(_among(meant, each) for each in reread)
        if isinstance(value, Money) and value.currency is None and meant.currency == "KRW":
            return bool(meant.amount == value.amount * 10_000)  # Koreans leave out 만 as well as 원
        grouped = self.foreign and re.search(r"\d[.,]\d{3}\b", cited)
        return bool(grouped) and digits_of(getattr(meant, "amount", meant)) == digits_of(cited)

    def _interpretation(self, meant: Any, found: list[Found]) -> Checked | Reason:
        """Words that code reads in part or not at all. A number must still come from somewhere."""
        cited = self.claim.words
        if isinstance(meant, Money | int | Decimal):
            amount = meant.amount if isinstance(meant, Money) else Decimal(meant)
            said = [each.value for each in find("number", cited, now=self.turn.at, asked=True)]
            counted = isinstance(meant, int) and 0 <= meant <= _MOST_COUNTED
            # "Two grand", "3万円": the figures were said, and the scale in words that code does not know.
            priced = any(getattr(each.value, "currency", None) for each in found)
            spelt = has_figures(amount, said or [cited], partly=self.foreign) and (self.foreign or not priced)
            said += [each.value for each in found if isinstance(each.value, Money)]
            if not (counted or spelt or computable(amount, said, self.turn.facts.values())):
                partly = len(found) == 1 and found[0].value is not None
                return self._made(found[0].value, True, unsure=True) if partly else "unsupported"
        elif isinstance(meant, Duration) and not (self.foreign or found or re.search(_OF_TIME, cited)):
            return "unsupported"
        return self._made(meant, False)


def _readings(found: Found) -> tuple[Any, ...]:
    return () if found.value is None else (found.value, *found.alternatives)


def _among(meant: Any, found: Found) -> list[Any]:
    return [each for each in _readings(found) if agree(meant, each)]


def agree(one: Any, other: Any) -> bool:
    """Whether two values are the same, but for details that one of them lacks."""
    if isinstance(one, str) and isinstance(other, str):
        return one.casefold() == other.casefold()
    sizes = [getattr(each, "amount", getattr(each, "length", each)) for each in (one, other)]
    return bool(sizes[0] == sizes[1])
