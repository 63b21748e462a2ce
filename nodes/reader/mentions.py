"""Values in a sentence, and which slots each may be meant for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import cast, get_args

from lineage.nodes.forms import Slot
from lineage.nodes.reader import words
from lineage.nodes.reader.sentence import Cue, Sentence, gap, within
from lineage.nodes.reader.vocabulary import Span, name_words, occurrences
from lineage.nodes.values import Duration, Found, Kind, Scalar, find

_NEAR = 30
_COUNTS = ("int", "number")
# A bare number above this is not taken for a count of days.
_MOST_BARE_DAYS = 90


@dataclass(frozen=True)
class Mention:
    """Words that are a value, and what they would be to each slot that could take them."""

    span: Span
    readings: dict[str, Found]
    loose: bool = False
    """A bare number, or a reading that counts only because the slot was asked for or named."""


def find_mentions(sentence: Sentence) -> list[Mention]:
    """In order, and never overlapping: the longest reading of any words wins, then the strictest."""
    merged: dict[tuple[Span, bool], dict[str, Found]] = {}
    for name, found, loose in _candidates(sentence):
        readings = merged.setdefault(((found.start, found.end), loose), {})
        earlier = readings.setdefault(name, found)
        if earlier.value != found.value and found.value is not None:
            readings[name] = replace(earlier, alternatives=(*earlier.alternatives, found.value))
    ranked = sorted(merged, key=lambda key: (key[0][0] - key[0][1], key[1], key[0]))
    kept: list[Mention] = []
    taken: set[int] = set()
    for span, loose in ranked:
        if taken.isdisjoint(range(*span)):
            taken.update(range(*span))
            kept.append(Mention(span, merged[span, loose], loose))
    narrowed = (_narrow(sentence, mention) for mention in sorted(kept, key=lambda mention: mention.span))
    return [mention for mention in narrowed if mention.readings]


def is_denied(sentence: Sentence, span: Span) -> bool:
    before, after = sentence.before(span), sentence.after(span)
    return bool(words.DENIED_BEFORE.search(before) or words.DENIED_AFTER.match(after))


def _candidates(sentence: Sentence) -> Iterator[tuple[str, Found, bool]]:
    named = {name for cue in sentence.cues for name in cue.slots}
    slots = sentence.form.slots.values()
    for slot in slots:
        for found in choices_in(slot, sentence.text, sentence.now):
            spelt = sentence.text[found.start : found.end]
            yield slot.name, found, spelt.isdigit() or len(spelt.encode()) < 3 or _is_everyday(spelt)
    for kind in get_args(Kind):
        takers = [slot.name for slot in slots if slot.type == kind]
        if not takers:
            continue
        strict = find(kind, sentence.text, now=sentence.now)
        for found in strict:
            yield from ((name, found, kind in _COUNTS) for name in takers)
        expected = [name for name in takers if name in sentence.asked or name in named]
        for found in find(kind, sentence.text, now=sentence.now, asked=True) if expected else ():
            if found not in strict and not _implausible(found):
                yield from ((name, found, True) for name in expected)


def _is_everyday(spelling: str) -> bool:
    return spelling.casefold() in words.FUNCTION_WORDS | {"yes", "no", "none", "other", "true", "false"}


def _implausible(found: Found) -> bool:
    return isinstance(found.value, Duration) and found.value.length.days > _MOST_BARE_DAYS


def choices_in(slot: Slot, text: str, now: datetime) -> Iterator[Found]:
    for key, synonyms in slot.choices.items():
        spellings = (key, " ".join(name_words(key)), *synonyms, *slot.choice_labels.get(key, {}).values())
        for spelling in dict.fromkeys(spellings):
            for start, end in occurrences(spelling, text):
                yield Found(cast(Kind, "choice"), start, end, key)
    numbered = {int(key): key for key in slot.choices if key.isdecimal() and key == str(int(key))}
    if numbered:
        for found in find("int", text, now=now, asked=True):
            if isinstance(found.value, int) and not text[found.start : found.end].startswith("0"):
                yield replace(found, value=numbered.get(found.value, str(found.value)))


def _narrow(sentence: Sentence, mention: Mention) -> Mention:
    """Keep the slots that the words around the value point to; failing that, those that were asked."""
    names = set(mention.readings)
    clause = sentence.clause(mention.span)
    cued = _nearest(sentence, mention, sentence.cues, clause) or _nearest(
        sentence, mention, sentence.hints, clause
    )
    if mention.loose and not cued:
        # A number that counts something else ("2 adults") is no answer to what was asked.
        counted = re.match(r"\s*([^\W\d_]+)", sentence.after(mention.span))
        fits = (
            counted is None
            or _is_glue(counted[1])
            or any(
                sentence.form.slots[name].type in ("int", "number", "choice")
                for name in names & set(sentence.asked)
            )
        )
        names &= set(sentence.asked) if fits else set()
    names = _by_role(sentence, mention.span, names, cued)
    for preferred in (cued, set(sentence.asked)):
        names = names & preferred or names
    return replace(
        mention, readings={name: found for name, found in mention.readings.items() if name in names}
    )


def _is_glue(word: str) -> bool:
    word = word.casefold()
    return word in words.FUNCTION_WORDS | words.CHATTER or bool(
        re.fullmatch(words.PARTICLE, word) or words.KOREAN_CHATTER.fullmatch(word) or word.startswith("정도")
    )


def _nearest(sentence: Sentence, mention: Mention, cues: list[Cue], clause: Span) -> set[str]:
    names = set(mention.readings)
    near = [
        cue
        for cue in within(cues, clause)
        if cue.slots & names
        and gap(cue.span, mention.span) <= _NEAR
        and (len(cue.slots) == 1 or not mention.loose or cue.slots <= names)
    ]

    # English puts the noun after its number ("2 adults"); Korean puts it before ("성인 2명").
    def distance(cue: Cue) -> tuple[bool, bool, int]:
        follows, apart = cue.span[0] >= mention.span[1], gap(cue.span, mention.span)
        usual = follows != bool(words.HANGUL.search(sentence[cue.span]))
        return (
            len(names) > 1 and names <= cue.slots,
            not (usual and apart <= 2),
            apart + 3 * (follows and apart > 2),
        )

    return names & min(near, key=distance).slots if near else set()


def _by_role(sentence: Sentence, span: Span, names: set[str], cued: set[str]) -> set[str]:
    before, after = sentence.before(span), sentence.after(span)
    roles = sentence.vocabulary.roles
    if words.FROM_BEFORE.search(before) or (words.FROM_AFTER.match(after) and _leads_elsewhere(after)):
        # Where something comes from is not where it goes, even if the form asks only for the latter.
        return {name for name in names if roles.get(name) == "from"} or {
            name for name in names if roles.get(name) != "to"
        }
    if not cued and (words.TO_BEFORE.search(before) or words.TO_AFTER.match(after)):
        return {name for name in names if roles.get(name) == "to"} or names
    return names


def _leads_elsewhere(after: str) -> bool:
    """에서 is both "from" and "in"."""
    return bool(re.search(r"^\s?부터|출발|까지|로(?![가-힣])|\s가[려고는자]|\s갈", after))


def typed_for(slot: Slot, value: Scalar | None) -> Scalar | None:
    if slot.type == "number" and isinstance(value, int | float) and not isinstance(value, bool):
        return Decimal(str(value))
    return value
