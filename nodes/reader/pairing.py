"""Several values for several slots of one type."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date

from lineage.nodes.reader.mentions import Mention
from lineage.nodes.reader.sentence import Sentence, overlap

_OTHER_DAY = re.compile(r"[이가]? ?(?:말고|아니라|아니고|대신) ((\d\d?)일)(?!간| ?[뒤후동])")


def share_out(sentence: Sentence, mentions: list[Mention]) -> list[Mention]:
    mentions = [end for mention in mentions for end in _ends(sentence, mention)]
    mentions = [*mentions, *_new_days(sentence, mentions)]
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
    roles = sentence.vocabulary.roles
    dated = sorted((roles[name], name) for name in roles if sentence.form.slots[name].type == "date")
    is_range = re.search(
        r"(?<![\d-])\d\d?(?:\w\w|일)? ?(?:[-–~]|to|until|부터) ?(?:the )?\d\d?(?![\d-])",
        sentence[mention.span],
    )
    if (
        found.kind != "date"
        or len(found.alternatives) != 1
        or not is_range
        or [role for role, _ in dated] != ["from", "to"]
    ):
        return [mention]
    return [
        replace(mention, readings={name: replace(found, value=value, alternatives=())})
        for (_, name), value in zip(dated, (found.value, *found.alternatives), strict=True)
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
