"""Values in a sentence, and which slots each may be meant for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import cast, get_args

from lineage.nodes.forms import Slot
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import words
from lineage.nodes.reader.english import HEADCOUNT, is_common, stem
from lineage.nodes.reader.framing import is_framing
from lineage.nodes.reader.sentence import Cue, Sentence, gap, within
from lineage.nodes.reader.spotting import spotted, without_codes
from lineage.nodes.reader.vocabulary import Span, first_word, name_words, occurrences
from lineage.nodes.values import Duration, Found, Kind, Scalar, beside_dates, find

_NEAR = 30
_AMOUNTS = ("money", "duration")
_COUNTS = ("int", "number")
# A bare number above this is not taken for a count of days.
_MOST_BARE_DAYS = 90
# "Make it 3" changes some number, though it does not say which.
_AMENDMENT = Pattern(r"\bmake (?:it|that) [\d,.]+\W*$", re.I)
_AMENDED = Pattern(r"\b(?:make|change) (?:it|that) (?:to )?$", re.I)
# The words after a number, among which is the noun that it counts.
_NOUN_PHRASE = Pattern(
    r"(?:[ -]+(?!(?:and|for|in|on|at|with|to|that|from|[a-z]{3,6}day|tomorrow|tonight)\b)[A-Za-z]+){1,3}"
)
_HEADCOUNT_BEFORE = Pattern(r"\b(?:for|party of|group of|we are|will be)(?: just| only)? $", re.I)
_YEAR = Pattern(r"(?<!\w)'(\d\d)\b|\b(this|last) year|\b(\w+) years? (?:ago|back)", re.I)
# 에서 is both "from" and "in"; it is "from" if one of these follows.
_ELSEWHERE = Pattern(r"^\s?부터|출발|까지|로(?![가-힣])|\s가[려고는자]|\s갈")


@dataclass(frozen=True)
class Mention:
    """Words that are a value, and what they would be to each slot that could take them."""

    span: Span
    readings: dict[str, Found]
    loose: bool = False
    """A bare number, or a reading that counts only because the slot was asked for or named."""
    denied: bool = False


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
    mentions: list[Mention] = []
    for mention in sorted(kept, key=lambda mention: mention.span):
        if sentence.is_inquiry(mention.span, mention.readings):
            continue
        # In "not 2 adults, 3" the second value is for the slot of the first.
        replaced = set(mentions[-1].readings) if mentions and mentions[-1].denied else set()
        mention = _narrow(sentence, mention, replaced)
        # Where something comes from is understood, even by a form that has no slot for it.
        if mention.readings or not mention.loose:
            mentions.append(replace(mention, denied=is_denied(sentence, mention.span)))
    return spread_denial(sentence, mentions)


def is_denied(sentence: Sentence, span: Span) -> bool:
    before, after = sentence.before(span), sentence.after(span)
    return bool(
        words.DENIED_BEFORE.search(before)
        or words.DENIED_AFTER.match(after)
        or words.ALL_BUT.search(sentence.text[max(0, span[0] - 30) : span[0]])
    )


def spread_denial(sentence: Sentence, mentions: list[Mention]) -> list[Mention]:
    """ "No ham, onions or olives" denies all three. English denies first, and Korean last."""
    lists: list[list[Mention]] = []
    commas = 0
    for mention in mentions:
        last = lists[-1][-1] if lists else None
        between = sentence.text[last.span[1] : mention.span[0]] if last else ""
        alike = last is not None and not last.readings.keys().isdisjoint(mention.readings)
        if alike and words.AND_OR.fullmatch(between):
            # Commas are part of a list only once an "and" or an "or" closes it.
            lists[-commas - 1 :] = [[each for part in lists[-commas - 1 :] for each in part] + [mention]]
            commas = 0
        else:
            commas = commas + 1 if alike and between == ", " else 0
            lists.append([mention])
    edge = -1 if words.HANGUL.search(sentence.text) else 0
    return [replace(each, denied=each.denied or items[edge].denied) for items in lists for each in items]


def _candidates(sentence: Sentence) -> Iterator[tuple[str, Found, bool]]:
    named = {name for cue in sentence.cues for name in cue.slots}
    amends = _AMENDMENT.search(sentence.text)
    slots = sentence.form.slots.values()
    if any(
        sentence.form.slots[name].type in (*_COUNTS, *_AMOUNTS, "date", "time", "datetime")
        for name in sentence.asked
    ):
        amends = None
    for slot in slots:
        yield from ((slot.name, found, loose) for found, loose in spotted(sentence, slot))
        for found in choices_in(slot, sentence.text, sentence.now):
            spelt = sentence.text[found.start : found.end]
            yield (
                slot.name,
                found,
                str(found.value).isdecimal()
                or (len(spelt.encode()) < 3 and not (spelt.isupper() and spelt[1:]))
                or _is_everyday(spelt),
            )
    for kind in get_args(Kind):
        takers = [slot.name for slot in slots if slot.type == kind]
        if not takers:
            continue
        strict = _values(sentence, kind)
        for found in strict:
            yield from ((name, found, kind in _COUNTS) for name in takers)
        expected = [
            name
            for name in takers
            if name in sentence.asked or name in named or (amends and kind in _AMOUNTS)
        ]
        for found in _values(sentence, kind, asked=True) if expected else ():
            pronoun = strict and sentence.text[found.start : found.end] == "one"
            if found not in strict and not _implausible(found) and not pronoun:
                yield from ((name, found, True) for name in expected)


def _values(sentence: Sentence, kind: Kind, asked: bool = False) -> list[Found]:
    found = find(kind, sentence.text, now=sentence.now, asked=asked)
    if kind == "money" and any(getattr(each.value, "upper", None) for each in found):
        # "500 won to 1234567890" is no range to a form that has such account numbers.
        found = find(kind, without_codes(sentence), now=sentence.now, asked=asked)
    has_dates = any(slot.type == "date" for slot in sentence.form.slots.values())
    return beside_dates(found, sentence.text, sentence.now) if kind == "time" and has_dates else found


def _is_everyday(spelling: str) -> bool:
    return spelling.casefold() in words.FUNCTION_WORDS | {"yes", "no", "none", "other", "true", "false"}


def _implausible(found: Found) -> bool:
    return isinstance(found.value, Duration) and found.value.length.days > _MOST_BARE_DAYS


def choices_in(slot: Slot, text: str, now: datetime) -> Iterator[Found]:
    if not slot.choices:
        return
    labels = slot.choice_labels
    choices = [(key, *synonyms, *labels.get(key, {}).values()) for key, synonyms in slot.choices.items()]
    folded = text.casefold()
    for key, spelling, opening in _spellings(*choices):
        if opening in folded:
            yield from (Found(cast(Kind, "choice"), *span, key) for span in occurrences(spelling, text))
    numbered = {int(key): key for key in slot.choices if key.isdecimal() and key == str(int(key))}
    if numbered:
        yield from (found for found in _years(text, now) if _is_year(slot, found))
        for found in find("int", text, now=now, asked=True):
            if isinstance(found.value, int) and not text[found.start : found.end].startswith("0"):
                yield replace(found, value=numbered.get(found.value, str(found.value)))


@lru_cache(maxsize=256)
def _spellings(*choices: tuple[str, ...]) -> list[tuple[str, str, str]]:
    """Takes each key with its other names. Gives the key, a spelling, and that spelling's first word."""
    keys = [key for key, *_ in choices]
    return [
        (key, spelling, first_word(spelling))
        for key, *names in choices
        for spelling in dict.fromkeys((key, " ".join(name_words(key)), *names, *_short_for(key, keys)))
    ]


def _short_for(key: str, keys: list[str]) -> list[str]:
    """ "Front" for "Front door", when there is a "Back door" too."""
    first, *rest = key.split()
    if len(rest) != 1 or is_common(first):
        return []
    others = [other.split() for other in keys if other != key]
    alike = any(other[1:] == rest for other in others)
    return [first] if alike and not any(first in other for other in others) else []


def _narrow(sentence: Sentence, mention: Mention, replaced: set[str]) -> Mention:
    """Keep the slots that the words around the value point to; failing that, those that were asked."""
    names = set(mention.readings)
    clause = sentence.clause(mention.span)
    cued = _nearest(sentence, mention, sentence.cues, clause) or _nearest(
        sentence, mention, sentence.hints, clause
    )
    if mention.loose and _is_count(sentence, mention):
        cued = _counted(sentence, mention, cued)
    cued = cued or names & replaced
    if mention.loose and not cued:
        names = _answered(sentence, mention)
    names = _by_role(sentence, mention.span, names, cued)
    for preferred in (cued, set(sentence.asked), set(sentence.task_slots)):
        names = names & preferred or names
    return replace(
        mention, readings={name: found for name, found in mention.readings.items() if name in names}
    )


def _answered(sentence: Sentence, mention: Mention) -> set[str]:
    """The slots that a value with no sign of its own is for: those asked, or after "make it" any."""
    names = set(mention.readings) & set(sentence.asked)
    before, after = sentence.before(mention.span), sentence.after(mention.span)
    # "Make that 5" is about the last answer, and "make it 5" may answer the new question.
    if (not names or before.endswith("that ")) and not words.WORD.search(after) and _AMENDED.search(before):
        return set(mention.readings) - names or names
    # A number that counts something else ("2 adults", "20 minutes") is no answer.
    counts = any(sentence.form.slots[name].type in ("int", "number", "choice") for name in names)
    noun = re.match(r"\s?([^\W\d_]+)", after)
    other = noun and not counts and not is_framing(noun[1], attached=True)
    measures = noun and words.UNIT.match(after) and stem(noun[1]) not in sentence.vocabulary.own
    return set() if other or measures else names


def _is_count(sentence: Sentence, mention: Mention) -> bool:
    return not words.HANGUL.search(sentence.text) and all(
        type(found.value) is int or str(found.value).isdecimal() for found in mention.readings.values()
    )


def _counted(sentence: Sentence, mention: Mention, cued: set[str]) -> set[str]:
    """The slots that a number counts: by the noun after it, or "for two", or a slot named before it."""
    names, (start, end) = set(mention.readings), mention.span
    before, after = sentence.before(mention.span), sentence.after(mention.span)
    phrase = _NOUN_PHRASE.match(after)
    for cue in within(sentence.cues, (end, end + phrase.end())) if phrase else ():
        if cue.slots & names:
            return names & (cued & cue.slots or cue.slots)
    if years := {name for name in names if _is_year(sentence.form.slots[name], mention.readings[name])}:
        return years
    if phrase and not is_common(noun := phrase[0].replace("-", " ").split()[0].casefold()):
        # "Bookcases" are counted by a slot of books.
        cues = sentence.vocabulary.cues.items()
        return names & {
            name for word, slots in cues if len(word) > 2 and noun.startswith(word) for name in slots
        }
    if _HEADCOUNT_BEFORE.search(before) or after.startswith((" of us", " more ")):
        heads = {name for word in HEADCOUNT for name in sentence.vocabulary.cues.get(word, ())}
        if not (names - heads) & set(sentence.asked) or heads & set(sentence.asked):
            return names & heads or cued
    named_before = any(cue.slots & cued for cue in within(sentence.cues, (start - len(before), start)))
    return cued if (named_before and sentence[mention.span].casefold() != "one") or not phrase else set()


def _is_year(slot: Slot, found: Found) -> bool:
    return found.value in slot.choices and bool(re.fullmatch(r"(?:19|20)\d\d", str(found.value)))


def _years(text: str, now: datetime) -> Iterator[Found]:
    for match in _YEAR.finditer(text):
        count = [found.value for found in find("int", match[3] or "", now=now, asked=True)]
        ago = (now.year - int(match[1])) % 100 if match[1] else count[0] if count else match[2] != "this"
        if isinstance(ago, int):
            yield Found(cast(Kind, "choice"), *match.span(), str(now.year - ago))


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
    if (stay := sentence.vocabulary.stay) and names >= set(stay):
        # A journey begins with leaving, but a stay ends with it.
        for name, (english, korean) in zip(stay, words.STAY_ENDS, strict=True):
            if english.search(before) or korean.match(after):
                return {name}
    if words.FROM_BEFORE.search(before) or (words.FROM_AFTER.match(after) and _ELSEWHERE.search(after)):
        # Where something comes from is not where it goes, even if the form asks only for the latter.
        return {name for name in names if roles.get(name) == "from"} or {
            name for name in names if roles.get(name) != "to"
        }
    if not cued and (words.TO_BEFORE.search(before) or words.TO_AFTER.match(after)):
        return {name for name in names if roles.get(name) == "to"} or names
    return names


def typed_for(slot: Slot, value: Scalar | None) -> Scalar | None:
    if slot.type == "number" and isinstance(value, int | float) and not isinstance(value, bool):
        return Decimal(str(value))
    return value
