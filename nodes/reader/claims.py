"""Whether an utterance bears out what a model claims of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from lineage.nodes.entries import Action, Command, Reason, Utterance
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.fitting import problem_with
from lineage.nodes.reader import words
from lineage.nodes.reader.answers import read_answer
from lineage.nodes.reader.sentence import Sentence
from lineage.nodes.values import ANY, Money, Value, as_text

# A longer citation is too vague to show that the value was said.
_MOST_CITED = 6
_NUMBER = re.compile(r"\d(?:[ ().-]{0,2}\d)*")
_STOP = re.compile(r"[.!?;\n]")


class Claim(BaseModel):
    slot: str
    words: str
    value: str
    action: Literal["set", "remove", "clear", "any", "increase", "decrease"] = "set"


def fold(text: str) -> str:
    return " ".join(text.replace("’", "'").casefold().split())


def shares_words(one: str, other: str) -> bool:
    return bool(_locate(one, other) or _locate(other, one))


def _locate(part: str, text: str) -> re.Match[str] | None:
    """Whole words only, so that "art" is not in "start". A Korean particle may follow."""
    if not words.WORD.search(part):
        return None
    return re.search(rf"(?<![a-z0-9]){re.escape(fold(part))}(?![a-z0-9])", fold(text))


def _digits(number: object) -> str:
    return re.sub(r"\D", "", str(number))


def _is_small_talk(text: str) -> bool:
    return all(
        word in words.FUNCTION_WORDS or word in words.CHATTER or words.KOREAN_CHATTER.fullmatch(word)
        for word in words.WORD.findall(text.casefold())
    )


@dataclass(frozen=True)
class Evidence:
    """A turn, with what the built-in reader made of it (`plain`) and all that the model claims."""

    turn: Utterance
    form: Form
    plain: list[Command]
    claims: list[Claim]

    def says(self, cited: str) -> bool:
        return _locate(cited, self.turn.text) is not None

    def asserts(self, cited: str, *, questions: bool = False) -> bool:
        """Whether words that were said are more than small talk, and neither denied nor only asked about."""
        match = _locate(cited, self.turn.text)
        if match is None or _is_small_talk(cited):
            return False
        before, after = match.string[: match.start()][-80:], match.string[match.end() :]
        stop = _STOP.search(match.string, match.end() - 1)
        if stop and stop[0] == "?" and not questions:
            return False
        return not (words.DENIED_BEFORE.search(before) or words.DENIED_AFTER.match(after))

    def _is_aside(self, cited: str) -> bool:
        """Whether the words are part of small talk, as "today" is in "nice weather today"."""
        match, turn = _locate(cited, self.turn.text), self.turn
        return bool(match and Sentence(match.string, self.form, turn.asked, turn.at).is_aside(match.span()))

    def weigh(self, claim: Claim) -> Iterator[Command | Reason]:
        """Yield the commands that a claim leads to, and the reason if it is doubted or dropped."""
        slot = self.form.slots.get(claim.slot)
        if slot is None:
            yield "unknown_slot"
        elif claim.action == "set" and fold(claim.value) in map(fold, self.turn.offered.get(slot.name, ())):
            yield from self._taken_offer(claim, slot)
        elif not self.says(claim.words):
            yield "not_said"
        elif claim.action in ("clear", "any"):
            yield self._without_value(claim, slot)
        else:
            meant = read_answer(slot, claim.value, self.turn.at)
            if (
                meant is None
                or meant.value in (None, ANY)
                or meant.problem
                or problem_with(slot, meant.value)
            ):
                yield "does_not_fit"
            else:
                action: Any = "add" if slot.many and claim.action == "set" else claim.action
                value = (
                    meant.value[0] if action == "remove" and isinstance(meant.value, list) else meant.value
                )
                claimed = Command(action=action, words=claim.words, slots=(slot.name,), value=value)
                yield from self._compare(claimed, slot)

    def _nearby(self, cited: str) -> list[Command]:
        read = [each for each in self.plain if _is_reading(each)]
        return [each for each in read if shares_words(each.words, cited)]

    def _taken_offer(self, claim: Claim, slot: Slot) -> Iterator[Command | Reason]:
        actions = {each.action for each in self.plain}
        if "select" in actions or any(slot.name in each.slots for each in self.plain):
            return  # The built-in reader found the user's choice, and it takes precedence.
        options = [fold(option) for option in self.turn.offered[slot.name]]
        wavers = "?" in self.turn.text or words.UNSURE.search(self.turn.text)
        guessed = len(options) > 1 and not (self.says(claim.words) and not _is_small_talk(claim.words))
        if "refuse" in actions or guessed or (wavers and "confirm" not in actions):
            yield "unsupported"
        elif "confirm" not in actions or len(options) > 1:
            # A selection, unlike a value, stops counting if a rewrite changes what was offered.
            index = options.index(fold(claim.value))
            yield Command(action="select", words=claim.words, slots=(slot.name,), value=index)

    def _without_value(self, claim: Claim, slot: Slot) -> Command | Reason:
        """A claim of "clear" or "any" is refused if the built-in reader read the words otherwise."""
        action: Action = "clear" if claim.action == "clear" else "set"
        value = None if claim.action == "clear" else ANY
        nearby = self._nearby(claim.words)
        known = [*nearby, *(each for each in self.plain if each.slots == (slot.name,) and _is_reading(each))]
        if any((each.action, each.value) != (action, value) or slot.name not in each.slots for each in known):
            return "disagrees"
        about_slot = self._names(slot) or (claim.action == "any" and slot.name in self.turn.asked)
        if not nearby and not (about_slot and self.asserts(claim.words)):
            return "unsupported"
        return Command(action=action, words=claim.words, slots=(slot.name,), value=value)

    def _names(self, slot: Slot) -> bool:
        return any(map(self.says, (slot.label("en"), slot.label("ko"), *slot.words)))

    def _compare(self, claimed: Command, slot: Slot) -> Iterator[Command | Reason]:
        nearby = self._nearby(claimed.words)
        own = [each for each in nearby if slot.name in each.slots]
        alone = (
            None if own or slot.type in ("text", "place") else read_answer(slot, claimed.words, self.turn.at)
        )
        alone = alone if alone and _is_reading(alone) else None
        agreeing = [
            each
            for each in own
            if _agree(claimed, each)
            or (slot.type == "phone" and _digits(claimed.value) == _digits(each.value))
        ]
        for each in agreeing:
            # Keep the built-in reading: it has details such as "per person", and any alternatives.
            disputed = claimed.action == "remove" and each.action in ("set", "add")
            yield each.model_copy(update={"slots": (slot.name,), "unsure": disputed})
        if agreeing:
            return
        if own:
            yield "disagrees"
            yield from self._dispute(own[0], claimed, slot)
        elif alone is not None and (nearby or not _agree(claimed, alone)):
            yield "disagrees"
        elif not self._is_plausible(claimed, slot, nearby):
            yield "unsupported"
        elif rivals := [
            each
            for each in self.plain
            if each.slots == (slot.name,) and each.action == "set" and _is_reading(each)
        ]:
            yield "disagrees"
            yield from self._dispute(rivals[0], claimed, slot)
        elif alone is not None:
            yield claimed.model_copy(update={"value": alone.value, "alternatives": alone.alternatives})
        else:
            yield claimed.model_copy(update={"unsure": self._is_a_guess(claimed, slot)})

    def _dispute(self, read: Command, claimed: Command, slot: Slot) -> Iterator[Command]:
        """Both values are put to the user, unless the model's is text that was never said."""
        if (
            read.action == claimed.action == "set"
            and read.value is not None
            and self._is_quoted(claimed, slot)
        ):
            others = (*read.alternatives, claimed.value)
            yield read.model_copy(update={"slots": (slot.name,), "alternatives": others})

    def _is_quoted(self, claimed: Command, slot: Slot) -> bool:
        """Text, places, phone numbers and emails must be in the user's words. Other types need not."""
        items = claimed.value if isinstance(claimed.value, list) else [claimed.value]
        if slot.type == "phone":
            # Compare whole numbers, so that a claim that lost the leading zero does not match.
            return {_digits(each) for each in items} <= set(map(_digits, _NUMBER.findall(self.turn.text)))
        if slot.type == "email":
            return all(
                re.sub(r"\W", "", fold(str(each))) in re.sub(r"\W", "", fold(claimed.words)) for each in items
            )
        if slot.type not in ("text", "place"):
            return True
        cited = read_answer(slot, claimed.words, self.turn.at)
        translated = cited is not None and cited.value == claimed.value
        said = translated or all(_locate(str(each), claimed.words) for each in items)
        return said and not any(_is_small_talk(str(each)) for each in items)

    def _is_plausible(self, claimed: Command, slot: Slot, nearby: list[Command]) -> bool:
        """Whether to believe a claim about words that the built-in reader did not give this slot."""
        stated = claimed.action == "remove" or self.asserts(
            claimed.words, questions=slot.name in self.turn.asked
        )
        if not stated or _is_small_talk(claimed.words) or not self._is_quoted(claimed, slot):
            return False
        if not (slot.type == "text" and slot.name in self.turn.asked) and self._is_aside(claimed.words):
            return False
        # The citation may span other slots' values. That is fine if the claimed text is none of them.
        named = slot.type in ("text", "place") and not isinstance(claimed.value, list)
        if named and claimed.value is not None and not self._nearby(as_text(claimed.value)):
            return True
        return not nearby

    def _is_a_guess(self, claimed: Command, slot: Slot) -> bool:
        """Whether to ask the user first: the citation is long, shared, or not about this slot."""
        shared = any(
            each.slot != slot.name and fold(each.words) == fold(claimed.words) for each in self.claims
        )
        if slot.type in ("text", "place"):
            whole = fold(str(claimed.value)).strip(".!") == fold(self.turn.text).strip(".!")
            return whole and (shared or slot.name not in self.turn.asked)
        if slot.type == "bool" and slot.name not in self.turn.asked and not self._names(slot):
            return True
        return shared or len(claimed.words.split()) > _MOST_CITED


def _is_reading(command: Command) -> bool:
    """Whether the built-in reader understood the words. "None of the choices" means it did not."""
    return bool(command.slots) and command.action != "replace" and command.problem != "choice"


def _agree(claimed: Command, read: Command) -> bool:
    return any(_same(claimed.value, each) for each in (read.value, *read.alternatives))


def _same(claimed: Value | None, read: Value | None) -> bool:
    if isinstance(claimed, list):
        return read == claimed or read in claimed
    if isinstance(claimed, Money) and isinstance(read, Money):
        return claimed.amount == read.amount and (
            None in (claimed.currency, read.currency) or claimed.currency == read.currency
        )
    if isinstance(claimed, str) and isinstance(read, str):
        return fold(claimed) == fold(read)
    return getattr(claimed, "length", claimed) == getattr(read, "length", read)
