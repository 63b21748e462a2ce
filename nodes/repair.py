"""What asides do to the state, and how often one question has been answered in vain."""

import re
from collections.abc import Collection
from typing import NamedTuple

from lineage.nodes.entries import Command, Reading, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.forms.slot import condition_of
from lineage.nodes.reader import aside_words, framing, words
from lineage.nodes.reader.vocabulary import occurrences, vocabulary
from lineage.nodes.state import Aside, Doubt, Repair, Retelling, State
from lineage.nodes.values import Value

TRIES_BEFORE_HANDOFF = 3
_SAID_AGAIN = ("options", "why", "summary", "faq")


class Mended(NamedTuple):
    repair: Repair
    changes: dict[str, Value | None]
    """None clears a slot."""
    doubts: list[Doubt]
    """Those that stay open, and one with no options for a slot that is to be asked for again."""


def at_rest(repair: Repair) -> Repair:
    """What is carried over to the next entry."""
    return repair.model_copy(update={"asides": (), "was_try": False})


def with_repair(retelling: Retelling, state: State) -> Retelling:
    facts = state.values if state.repair.asides else {}
    return retelling.model_copy(update={"repair": state.repair, "facts": facts})


def _only_asides(reading: Reading) -> bool:
    return bool(reading.commands) and all(each.action == "aside" for each in reading.commands)


def mend(before: State, turn: Utterance, reading: Reading, form: Form, touched: Collection[str]) -> Mended:
    """`touched` are the slots that the rest of the message set or cleared."""
    asides: list[Aside] = []
    changes: dict[str, Value | None] = {}
    doubts = list(before.doubts) if _only_asides(reading) else []
    for command in (each for each in reading.commands if each.action == "aside"):
        kind = str(command.value)
        slot = _about(command, turn)
        if kind == "repeat":
            asides += [each for each in before.repair.asides if each.kind in _SAID_AGAIN]
        elif kind == "back":
            slot = None if touched else next(iter(command.slots), None) or _last_answered(before)
            if slot in form.slots and slot is not None:
                changes[slot] = before.repair.earlier.get(slot)
                doubts = [] if changes[slot] else [Doubt(slot=slot, words=command.words)]
                kind = "undone" if changes[slot] else kind
        elif kind == "skip" and doubts and slot in (None, doubts[0].slot):
            slot, kind = doubts.pop(0).slot, "passed"
        elif kind == "skip" and (slot := slot or next(iter(turn.asked), None)) and slot not in touched:
            changes |= {slot: None} if _is_optional(slot, form, before.task) else {}
        asides.append(Aside(kind=kind, slot=slot, about=command.replaces))
    if not any(each.kind == "repeat" for each in asides):
        # The slot is asked for again, but what was wrong with its last answer has been said.
        doubts = [each.model_copy(update={"problem": None}) if _is_told(each) else each for each in doubts]
    if _only_opens(before, turn, reading, form):
        asides.append(Aside(kind="opening"))
    groups = {name: before.values.get(name) for name in touched if form.slots[name].slots}
    earlier = {name: value for name, value in (before.repair.earlier | groups).items() if name not in changes}
    repair = _counted(before.repair, turn, asides, touched)
    return Mended(
        repair.model_copy(update={"asides": tuple(dict.fromkeys(asides)), "earlier": earlier}),
        changes,
        doubts,
    )


def _is_told(doubt: Doubt) -> bool:
    return doubt.half is None


def _about(command: Command, turn: Utterance) -> str | None:
    """The slot that the words name, or that a host asked for. None stands for our own open question."""
    asked = [name for name in turn.asked if re.sub(r"\[\d+\]", "", name) in command.slots]
    named = asked or command.slots
    return next(iter(named or (turn.asked if turn.question is None else ())), None)


def _last_answered(state: State) -> str | None:
    """Of the facts that the user gave, and no host, the latest."""
    given = [name for name, source in reversed(state.sources.items()) if source.turn is not None]
    return max(given, key=lambda name: state.sources[name].entry, default=None)


def _is_optional(name: str, form: Form, task: str | None) -> bool:
    listed = task in form.tasks and name in form.tasks[str(task)].optional
    return listed and not condition_of(form.slots[name])


def _only_opens(before: State, turn: Utterance, reading: Reading, form: Form) -> bool:
    """ "Hello" or "I'd like a table" at the start of a request is no failure to answer."""
    is_start = before.turns == 0 or any(each.kind == "opening" for each in before.repair.asides)
    if not is_start or before.turns > 1 or any(each.action != "task" for each in reading.commands):
        return False
    wishes = (aside_words.GREETING, words.WISH, framing.REQUESTING)
    subject = vocabulary(form).subject | words.REQUESTS
    return any(each.search(turn.text) for each in wishes) or any(occurrences(w, turn.text) for w in subject)


def _counted(before: Repair, turn: Utterance, asides: list[Aside], touched: Collection[str]) -> Repair:
    """A try is counted whether it failed or not: it did if the same slot is then asked for again."""
    slot = next(iter(turn.asked), None)
    tries = before.tries if slot == before.slot else 0
    kinds = {each.kind for each in asides}
    if kinds & {"back", "undone"}:
        return Repair()
    is_try = slot is not None and (slot in touched if touched else kinds <= {"skip"})
    return Repair(slot=slot, tries=min(tries + is_try, TRIES_BEFORE_HANDOFF), was_try=is_try)


def is_stuck(repair: Repair, asked: tuple[str, ...], doubts: tuple[Doubt, ...], event: str | None) -> bool:
    """Whether the last try was the third to fail. One that left an offer or half a value has not."""
    hopeful = event is None and any(each.options or not _is_told(each) for each in doubts[:1])
    again = repair.was_try and repair.slot in asked and event not in ("new_request", "cancel", "task")
    return again and repair.tries >= TRIES_BEFORE_HANDOFF and not hopeful


def needs_person(state: State, asked: tuple[str, ...]) -> bool:
    wanted = any(each.kind == "person" for each in state.repair.asides)
    return wanted or is_stuck(state.repair, asked, state.doubts, state.event)
