"""Several values for several slots of one type."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import pairwise

from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import words
from lineage.nodes.reader.mentions import Mention
from lineage.nodes.reader.sentence import Sentence, overlap
from lineage.nodes.values import Found

# Two days of one month; the lookarounds keep out an ISO date.
_DAYS = Pattern(r"(?<![\d-])\d\d?(?:\w\w|일)? ?(?:[-–~]|to|until|부터) ?(?:the )?\d\d?(?![\d-])")
_MOVES = Pattern(
    r"\b(?:chang|mov|switch|shift|push|reschedul|postpon|extend)(?!.*\b(?:to|dates)\b).* from (?:the )?$",
    re.I,
)
_AND_A = Pattern(r"\b(?:and|with|plus) (an?) $", re.I)
_OTHER_DAY = Pattern(r"[이가]? ?(?:말고|아니라|아니고|대신) ((\d\d?)일)(?!간| ?[뒤후동])")


def share_out(sentence: Sentence, mentions: list[Mention]) -> list[Mention]:
    mentions = [end for mention in mentions for end in _ends(sentence, mention)]
    mentions = [*_starts(sentence, mentions), *_new_days(sentence, mentions), *_singles(sentence, mentions)]
    mentions.sort(key=lambda each: each.span)
    # A slot that has a value of its own is not what the other values are for.
    settled = {
        name for each in mentions if len(each.readings) == 1 and not each.denied for name in each.readings
    }
    mentions = [
        replace(
            each,
            readings={name: found for name, found in each.readings.items() if name not in settled}
            or each.readings,
        )
        for each in mentions
    ]
    return _pair_off(sentence, mentions)


def _starts(sentence: Sentence, mentions: list[Mention]) -> list[Mention]:
    """The two sides of "Aug 3-6" are the start and the end, whichever was asked for."""
    mentions, ends = list(mentions), _start_and_end(sentence)
    for index, pair in enumerate(pairwise(tuple(mentions)) if ends else ()):
        joined = words.RANGE.fullmatch(sentence.text, pair[0].span[1], pair[1].span[0])
        dates = [found for each in pair for found in list(each.readings.values())[:1] if found.kind == "date"]
        if not joined or len(dates) != 2 or pair[0].denied:
            continue
        # "Move it from the 3rd to the 6th" changes one date: the one named, or the one that was the 3rd.
        moves = _MOVES.search(sentence.before(pair[0].span))
        named = [name for name in ends if name in sentence.named(sentence.clause(pair[0].span))] or ends
        for side, found in enumerate(dates):
            readings = dict.fromkeys(named if moves else [ends[side]], found)
            mentions[index + side] = replace(pair[side], readings=readings, denied=bool(moves) and side == 0)
    return mentions


def _start_and_end(sentence: Sentence) -> tuple[str, ...]:
    roles = sentence.vocabulary.roles
    dated = sorted((roles[name], name) for name in roles if sentence.form.slots[name].type == "date")
    return tuple(name for _, name in dated) if [role for role, _ in dated] == ["from", "to"] else ()


def _singles(sentence: Sentence, mentions: list[Mention]) -> Iterator[Mention]:
    """After a count, "and a child" is a count of one."""
    counted = {name for each in mentions for name, found in each.readings.items() if found.kind == "int"}
    for cue in sentence.cues if counted else ():
        names = [name for name in cue.slots - counted if sentence.form.slots[name].type == "int"]
        if len(names) == 1 and (
            article := _AND_A.search(sentence.text, max(0, cue.span[0] - 9), cue.span[0])
        ):
            counted.update(names)
            yield Mention(article.span(1), {names[0]: Found("int", *article.span(1), 1)}, loose=True)


def _new_days(sentence: Sentence, mentions: list[Mention]) -> Iterator[Mention]:
    """In "8월 6일 말고 7일" the day is of the month that was just named."""
    for mention in mentions:
        name, found = next(iter(mention.readings.items()))
        day = _OTHER_DAY.match(sentence.text, mention.span[1])
        if not (day and mention.denied and isinstance(found.value, date)):
            continue
        if not any(overlap(day.span(1), each.span) for each in mentions):
            with suppress(ValueError):
                yield Mention(day.span(1), {name: replace(found, value=found.value.replace(day=int(day[2])))})


def _ends(sentence: Sentence, mention: Mention) -> list[Mention]:
    """A range of dates is two values, if the form has a start and an end."""
    found = next(iter(mention.readings.values()))
    ends = _start_and_end(sentence)
    is_range = _DAYS.search(sentence[mention.span])
    if found.kind != "date" or len(found.alternatives) != 1 or not is_range or not ends:
        return [mention]
    return [
        replace(mention, readings={name: replace(found, value=value, alternatives=())})
        for name, value in zip(ends, (found.value, *found.alternatives), strict=True)
    ]


def _pair_off(sentence: Sentence, mentions: list[Mention]) -> list[Mention]:
    """As many values as slots were asked for go to them in order: "2 and 3"."""
    open_ = [mention for mention in mentions if len(mention.readings) > 1]
    slots = [name for name in sentence.asked if all(name in mention.readings for mention in open_)]
    if len(open_) < 2 or len(open_) != len(slots):
        return mentions
    chosen = {mention.span: name for mention, name in zip(open_, slots, strict=True)}
    return [
        replace(each, readings={chosen[each.span]: each.readings[chosen[each.span]]})
        if each.span in chosen
        else each
        for each in mentions
    ]
