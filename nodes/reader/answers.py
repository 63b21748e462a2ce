"""Words that are known to be for one slot: an edit, an offer, or what a model cites."""

import re
from datetime import datetime
from typing import cast

from lineage.nodes.entries import Command, Utterance
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.own_patterns import matches
from lineage.nodes.reader import words
from lineage.nodes.reader.builtin import read_commands
from lineage.nodes.reader.spotting import spellings
from lineage.nodes.values import ANY, Scalar, Value, find


def read_answer(slot: Slot, text: str, now: datetime) -> Command | None:
    """A "set" of the slot to what the words say, or None if they say nothing that it could hold."""
    text = text.strip()
    if not text:
        return None
    if slot.type in ("text", "place", "name", "address"):
        separator = ";" if "address" in (slot.type, slot._shape) else ","
        items = [item.strip() for item in text.split(separator) if item.strip()] if slot.many else [text]
        if slot.pattern:
            items = [next((s for s in spellings(item) if matches(slot.pattern, s)), item) for item in items]
        names: list[Scalar] = [_known_place(item, now) if slot.type == "place" else item for item in items]
        return _setting(slot, text, names if slot.many else names[0])
    if text in slot.choices:
        return _setting(slot, text, list[Scalar]([text]) if slot.many else text)
    alone = Form(slot.name, {slot.name: slot})
    commands = read_commands(Utterance(text=text, at=now, asked=(slot.name,)), alone, checked=False)
    commands = [command for command in commands if command.slots and command.action != "remove"]
    if not commands:
        return None
    if slot.many and commands[0].value is not ANY and not any(each.problem for each in commands):
        return _setting(slot, text, [cast(Scalar, each.value) for each in commands])
    return commands[0]


def means_any(text: str) -> bool:
    return bool(re.fullmatch(r"any|상관없음", text.strip(), re.I) or words.ANYTHING.fullmatch(text.strip()))


def _setting(slot: Slot, text: str, value: Value) -> Command:
    return Command(action="set", words=text, slots=(slot.name,), value=value)


def _known_place(text: str, now: datetime) -> str:
    """The English name, if the words are a known place and nothing more."""
    for found in find("place", text, now=now, asked=True):
        if found.start == 0 and re.fullmatch(rf"{words.PARTICLE}?\W*", text[found.end :]):
            return str(found.value)
    return text
