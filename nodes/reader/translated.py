"""Reading with a model: it settles every doubt, and what the built-in reader is sure of fills its gaps."""

from typing import Any, NamedTuple

from lineage.model import Model
from lineage.nodes.briefing import consult
from lineage.nodes.entries import Command, Dropped, Reason, Utterance
from lineage.nodes.foreign import foreign_language
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.groups import path_of
from lineage.nodes.forms.slot import condition_of
from lineage.nodes.reader import words
from lineage.nodes.reader.answers import read_answer
from lineage.nodes.reader.claimed_asides import with_claimed_aside
from lineage.nodes.reader.claims import Checked, Claim, agree, check, is_small_talk, says_no_more, spans_of
from lineage.nodes.reader.item_claims import hear_items
from lineage.nodes.values import ANY

_MOST_CLAIMS = 64
_VALUED = ("set", "add")


class Heard(NamedTuple):
    commands: list[Command]
    dropped: list[Dropped]
    foreign: str | None = None
    """The message's language, if it is neither English nor Korean."""


def is_sure(command: Command) -> bool:
    # `accumulate` tells which slot a change or a denial is for, by what the slots hold.
    which = len(command.slots) > 1 and command.action in _VALUED
    return not (command.unsure or command.alternatives or command.problem or which)


def read_with_model(turn: Utterance, form: Form, model: Model, plain: list[Command]) -> Heard:
    """`plain` is the built-in reading. It stands, doubts and all, if the model's reply is unusable."""
    answer = consult(model, turn, form, Claim)
    if answer is None:
        return Heard(plain, [Dropped(slot="", value="", words="", reason="unreadable")])
    foreign = foreign_language(turn, form, answer.language)
    # Words of another language may look like English ones, so there only the model reads.
    sure = [] if foreign else list(filter(is_sure, plain))
    claims = answer.facts[:_MOST_CLAIMS]
    of_items, dropped = hear_items(turn, form, claims, sure, bool(foreign))
    claims = [each for each in claims if not path_of(form, each.slot)]
    hearing = _Hearing(turn, form, [each for each in sure if not each.items], claims, bool(foreign))
    commands = [*hearing.settle(), *(each for each in sure if each.items), *of_items]
    hearing.dropped += dropped
    if not foreign and not commands:
        # "7" is surely the answer, though am or pm is open, and "February 30" is surely no date.
        commands = [each for each in plain if not each.unsure]
    commands = with_claimed_aside(answer, turn, form, commands)
    return Heard([*_task(answer, turn, form, commands), *commands], hearing.dropped, foreign)


def _task(answer: Any, turn: Utterance, form: Form, commands: list[Command]) -> list[Command]:
    """A task must be cited like a fact. It neither overrules a sure reading nor interrupts an answer."""
    task, cited = getattr(answer, "task", ""), getattr(answer, "task_words", "")
    if task not in form.tasks or turn.task or any(each.action == "task" for each in commands):
        return []
    answers = [each for each in commands if turn.during and set(each.slots) & set(turn.asked)]
    if not spans_of(cited, turn.text) or any(_overlap(each.words, cited) for each in answers):
        return []
    return [Command(action="task", words=cited, value=task)]


def _overlap(one: str, other: str) -> bool:
    return bool(spans_of(one, other) or spans_of(other, one))


class _Hearing:
    """One reply of the model, claim by claim."""

    def __init__(
        self, turn: Utterance, form: Form, sure: list[Command], claims: list[Claim], foreign: bool
    ) -> None:
        self.turn, self.form, self.sure, self.claims, self.foreign = turn, form, sure, claims, foreign
        self.dropped: list[Dropped] = []
        self.believed: list[Command] = []

    def settle(self) -> list[Command]:
        for claim in (each for whole in self.claims for each in self._items(whole)):
            slot = self.form.slots.get(claim.slot)
            if reason := self._weigh(claim, slot) if slot else "unknown_slot":
                self._drop(claim, reason)
        return [*self.sure, *_swaps_joined(self.believed)]

    def _items(self, claim: Claim) -> list[Claim]:
        slot = self.form.slots.get(claim.slot)
        if not (slot and slot.many and slot.choices and "," in claim.value):
            return [claim]
        return [claim.model_copy(update={"value": each}) for each in claim.value.split(",")[:_MOST_CLAIMS]]

    def _drop(self, claim: Claim, reason: Reason) -> None:
        self.dropped.append(Dropped(slot=claim.slot, value=claim.value, words=claim.words, reason=reason))

    def _weigh(self, claim: Claim, slot: Slot) -> Reason | None:
        # "Pick up on Friday and deliver the next day" builds on a fact of this very message.
        stated = {each.slots[0]: each.value for each in self.believed if each.action == "set" and each.value}
        turn = self.turn.model_copy(update={"facts": self.turn.facts | stated})
        checked = check(claim, slot, turn, foreign=self.foreign)
        named = isinstance(checked, Checked) and checked.proven and checked.command.action in _VALUED
        if checked != "not_said" and not (named and not self.turn.shown) and self._answers_offer(claim, slot):
            return None
        if not isinstance(checked, Checked):
            return checked
        command, source = checked.command, self.form.slots.get(checked.command.source or slot.name)
        if source is None or (source.type != slot.type and {source.type, slot.type} != {"text", "place"}):
            return "does_not_fit"
        if command.action == "set" and not checked.proven and command.value == turn.facts.get(slot.name):
            return None  # a fact that is only repeated would outlive a rewrite of the turn that gave it
        if self._is_baseless(checked, slot):
            return "unsupported"
        if self._is_a_guess(checked, slot):
            command = command.model_copy(update={"unsure": True})
        return self._reconcile(command, checked.proven, slot)

    def _answers_offer(self, claim: Claim, slot: Slot) -> bool:
        """A selection, unlike a value, stops counting if a rewrite changes what was offered."""
        options = (self.turn.pending | self.turn.offered).get(slot.name, ())
        read = [read_answer(slot, each, self.turn.at) for each in (claim.value, *options) if options]
        values = [each and each.value for each in read]
        same = [n for n, each in enumerate(values[1:]) if each is not None and agree(each, values[0])]
        if not same or claim.action not in ("set", "remove") or (claim.action == "remove" and options[1:]):
            return False
        said = {each.action for each in self.sure}
        if claim.action == "remove":
            self.believed.append(Command(action="refuse", words=claim.words, slots=(slot.name,)))
            return bool(self.turn.shown)
        if "refuse" in said:
            self._drop(claim, "disagrees")
        elif "select" not in said and ("confirm" not in said or options[1:]):
            self.sure = [each for each in self.sure if each.action != "confirm" or not self.turn.shown]
            self.believed.append(
                Command(action="select", words=claim.words, slots=(slot.name,), value=same[0])
            )
        return True

    def _names(self, slot: Slot) -> bool:
        labels = " ".join([slot.label("en"), *slot.labels.values(), *slot.words]).casefold().split()
        text = self.turn.text.casefold()
        return any(word[:5] in text for word in labels if not is_small_talk(word))

    def _is_baseless(self, checked: Checked, slot: Slot) -> bool:
        """Whether the words are small talk, or surely about something else."""
        command, asked = checked.command, slot.name in self.turn.asked
        if command.action in _VALUED and slot.type in ("text", "place") and isinstance(command.value, str):
            text = command.value
            idle = text.casefold() in words.FUNCTION_WORDS if asked else is_small_talk(text)
            name = text.istitle() and len(text) > 1 and text.casefold() not in words.CHATTER
            return (idle and not name) or self._is_anothers(command, slot)
        if checked.proven or self.foreign:
            return False
        if command.action == "clear" or command.value is ANY:
            read = any(slot.name in each.slots and _overlap(each.words, command.words) for each in self.sure)
            idle = command.words.casefold() in words.FUNCTION_WORDS - {"any"}
            return idle or not (asked or read or self._names(slot) or " " in command.words)
        start = self.turn.text.casefold().find(command.words.casefold())
        denied = slot.type == "choice" and words.DENIED_BEFORE.search(self.turn.text[:start][-80:])
        idle = slot.type in ("bool", "choice") and not asked and is_small_talk(command.words)
        return command.action in _VALUED and bool(denied or idle or self._is_anothers(command, slot))

    def _is_anothers(self, command: Command, slot: Slot) -> bool:
        """Whether the words are surely a value of another type, in a slot that does not imply this one."""
        cited = command.value if slot.type == "text" and isinstance(command.value, str) else command.words
        owners = [
            self.form.slots[each.slots[0]]
            for each in self.sure
            if each.action in _VALUED and each.slots and spans_of(cited, each.words)
        ]
        others = [each for each in owners if each.type not in (slot.type, "text")]
        return slot not in owners and any(slot.name not in condition_of(each) for each in others)

    def _is_a_guess(self, checked: Checked, slot: Slot) -> bool:
        """Whether the claim has the marks of a model that fills slots for the sake of it."""
        command, asked = checked.command, slot.name in self.turn.asked
        if command.action not in _VALUED or command.value is ANY:
            return False
        if slot.type in ("text", "place"):
            whole = words.WORD.findall(str(command.value)) == words.WORD.findall(self.turn.text)
            prose = self.turn.text.count(" ") > 1 and not self.turn.text.istitle()
            return whole and ("?" in self.turn.text or is_small_talk(self.turn.text) or (prose and not asked))
        lone = len(command.words.split()) == 1 and command.words.isascii() and not self.foreign
        return slot.type == "bool" and lone and not (asked or self._names(slot) or self._is_implied(slot))

    def _is_implied(self, slot: Slot) -> bool:
        claimed = [self.form.slots[each.slot] for each in self.claims if each.slot in self.form.slots]
        return any(slot.name in condition_of(each) for each in claimed)

    def _reconcile(self, new: Command, proven: bool, slot: Slot) -> Reason | None:
        """Put a claim beside the sure readings and the earlier claims, asking where two really differ."""
        claimed = {each.slot for each in self.claims}
        for old in [each for each in self.sure if each.slots]:
            shared = _overlap(old.words, new.words)
            if slot.name not in old.slots:
                # The model may give words to another slot, but a long citation takes nothing away.
                taken = spans_of(new.words, old.words) or (shared and not proven and new.words.count(" ") < 2)
                if taken and claimed.isdisjoint(old.slots):
                    self.sure.remove(old)
            elif old.action in ("replace", "lasts") or len(old.slots) > 1:
                self.sure.remove(old)
            elif shared and not slot.many and "remove" not in (old.action, new.action):
                if _says_it_better(old, new, proven, slot):
                    return None if new.action in ("set", old.action) else "disagrees"
                if proven or new.action != "set":
                    self.sure.remove(old)
        for pool in (self.sure, self.believed):
            for n, old in enumerate(pool):
                if old.slots == new.slots and {old.action, new.action} <= {*_VALUED, "remove"}:
                    if merged := _merged(old, new, slot):
                        pool[n : n + 1] = merged
                        return None if merged == [old] else "disagrees"
                elif old == new:
                    return None
        self.believed.append(new)
        return None


def _says_it_better(sure: Command, new: Command, proven: bool, slot: Slot) -> bool:
    """Whether a sure reading stands against a claim about the same words: code computes, and trims."""
    if new.source:
        return False
    if sure.action != "set" or new.action != "set":
        return sure.action != "set" or bool(spans_of(new.words, sure.words))
    longer = str(new.value).casefold()
    quoted = proven and isinstance(sure.value, str) and sure.value.casefold() in longer
    return quoted and says_no_more(longer.replace(str(sure.value).casefold(), ""), slot)


def _merged(old: Command, new: Command, slot: Slot) -> list[Command]:
    """What two readings for one slot come to. Empty if they do not bear on each other."""
    removals = [each for each in (old, new) if each.action == "remove"]
    if any(agree(each, new.value) for each in (old.value, *old.alternatives)):
        stated = new if old.action == "remove" else old
        return [*removals, stated.model_copy(update={"unsure": True})] if len(removals) == 1 else [old]
    if removals or slot.many or None in (old.value, new.value):
        return []
    return [old.model_copy(update={"alternatives": (*old.alternatives, new.value, *new.alternatives)})]


def _swaps_joined(commands: list[Command]) -> list[Command]:
    """Two slots that take each other's value are one swap, however the model put it."""
    pairs = {(each.slots[0], each.source) for each in commands if each.action == "copy"}
    joined, swapped = [], set()
    for each in commands:
        if each.action != "swap" and not (each.action == "copy" and (each.source, each.slots[0]) in pairs):
            joined.append(each)
        elif (pair := frozenset((each.slots[0], each.source))) not in swapped:
            swapped.add(pair)
            joined.append(each.model_copy(update={"action": "swap"}))
    return joined
