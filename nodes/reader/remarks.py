"""What is said about a slot without giving it a value of its type."""

import re
from collections.abc import Iterator

from lineage.nodes.entries import Command
from lineage.nodes.forms import Slot
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import words
from lineage.nodes.reader.english import is_common, stem
from lineage.nodes.reader.framing import is_everyday
from lineage.nodes.reader.mentions import Mention
from lineage.nodes.reader.sentence import Sentence, overlap
from lineage.nodes.reader.vocabulary import Span
from lineage.nodes.values import ANY, Value

_ANY_BEFORE = Pattern(r"\b(?:on|from|with|in|at|by|for|of|take|use) any (?:\w+ )?$", re.IGNORECASE)
_NONE_BEFORE = Pattern(r"(?:\b(?:no|without(?: any)?|zero)|n't (?:have|need|want)(?: any)?) $", re.IGNORECASE)
_DO_NOT = Pattern(r"n't\b|\bnot\b|지 ?[마말]", re.IGNORECASE)
_ADD = Pattern(r"^\W*(?:please |also )?add ", re.IGNORECASE)
_NOT_WITHOUT = Pattern(r"(?:n't|\bnot) (?:\w+ ){0,2}(?:skip|without)\b", re.IGNORECASE)
_NONE_AFTER = Pattern(rf"{words.PARTICLE}? ?없")


def about_slots(sentence: Sentence, mentions: list[Mention]) -> Iterator[tuple[Span, Command]]:
    """What is said of a slot without a value: any will do, forget it, or (a bool) whether it holds."""
    filled = {name for mention in mentions if not mention.denied for name in mention.readings}
    for clause in sentence.clauses:
        if not sentence.cues and not words.ANYTHING.search(sentence[clause].strip()):
            continue
        inside = [mention for mention in mentions if overlap(mention.span, clause)]
        text = sentence.without(clause, [mention.span for mention in inside]).strip()
        cited = sentence[clause].strip()
        named = {
            name: span
            for name, span in sentence.named(clause).items()
            if not any(name in each.readings or overlap(each.span, span) for each in inside)
        }
        if words.ANYTHING.search(text) and not words.ALL_BUT.search(sentence.text[clause[0] : clause[1] + 5]):
            waiting = tuple(name for name in sentence.asked if name not in filled)
            targets: list[tuple[str, ...]] = [(name,) for name in named]
            for slots in filter(None, targets or [waiting]):
                yield clause, Command(action="set", words=cited, slots=slots, value=ANY)
            continue
        for name, span in named.items():
            nothing = _none_of(sentence.form.slots[name])
            lacks = _NONE_BEFORE.search(sentence.before(span)) or _NONE_AFTER.match(sentence.after(span))
            if lacks and nothing is not None and name not in filled:
                yield span, Command(action="set", words=cited, slots=(name,), value=nothing)
            elif _ANY_BEFORE.search(sentence.before(span)) and sentence.form.slots[name].choices:
                yield span, Command(action="set", words=cited, slots=(name,), value=ANY)
            elif sentence.form.slots[name].type == "bool" and _does_without(sentence, span):
                yield span, Command(action="set", words=cited, slots=(name,), value=False)
            elif words.FORGET.search(sentence.after(span) if words.HANGUL.search(sentence[span]) else text):
                if _DO_NOT.search(text):
                    continue
                yield clause, Command(action="clear", words=cited, slots=(name,))
            elif sentence.form.slots[name].type == "bool" and not sentence.is_inquiry(clause):
                holds = _holds(sentence, span)
                if holds is not None:
                    yield span, Command(action="set", words=cited, slots=(name,), value=holds)


def _does_without(sentence: Sentence, span: Span) -> bool:
    korean = words.HANGUL.search(sentence[span])
    around = sentence.after(span) if korean else sentence.before(span).rsplit(" and ", 1)[-1]
    return bool(words.DO_WITHOUT.search(around)) and not _DO_NOT.search(around)


def _holds(sentence: Sentence, span: Span) -> bool | None:
    before = sentence.before(span).rsplit(" and ", 1)[-1]
    after = sentence.after(span).split(" and ", 1)[0]
    around = after if words.HANGUL.search(sentence[span]) else f"{before} {after}"
    if words.UNSURE.search(before + after) or _NOT_WITHOUT.search(before):
        return None
    if words.NEGATION.search(around):
        return False
    return True if words.AFFIRMATION.search(around) or words.REQUEST.search(before) else None


def _none_of(slot: Slot) -> Value | None:
    """What "no children" or "no toppings" gives the slot, if it can hold that."""
    if slot.many:
        return []
    return (
        0 if slot.type == "int" else next((key for key in slot.choices if key.lower() in ("none", "0")), None)
    )


def outside_choices(sentence: Sentence) -> list[Command]:
    """A short answer that is no choice of the asked slot, or of the only list, so that the reply says so."""
    slots = [sentence.form.slots[name] for name in sentence.asked]
    if _ADD.match(sentence.text):
        slots = [slot for slot in sentence.form.slots.values() if slot.many]
    spoken = words.WORD.findall(_ADD.sub("", sentence.text))
    strange = [word for word in spoken if not is_common(word) and stem(word) not in sentence.vocabulary.stems]
    if (
        len(slots) != 1
        or not slots[0].choices
        or len(strange) != 1
        or len(spoken) > 3
        or "?" in sentence.text
    ):
        return []
    chatter = is_everyday(strange[0]) or words.KOREAN_PREDICATE.search(strange[0])
    if chatter or words.NEGATION.search(sentence.text):
        return []
    return [Command(action="set", words=strange[0], slots=(slots[0].name,), problem="choice")]
