"""Checking a fact edit before it enters the log."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, cast

from pydantic import BaseModel, TypeAdapter, ValidationError

from lineage.errors import InputError, suggest
from lineage.nodes.entries import MAX_UTTERANCE, FactEdit, Utterance
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.fitting import problem_with, with_currency
from lineage.nodes.forms.groups import MAX_ITEMS, path_of, renamed, tidied
from lineage.nodes.forms.slot import PYTHON_TYPES
from lineage.nodes.forms.spec import chosen_task, slot_named
from lineage.nodes.halves import is_half
from lineage.nodes.items import resolve
from lineage.nodes.reader.answers import means_any, read_answer
from lineage.nodes.reader.items import read_with_items
from lineage.nodes.values import ANY, Duration, Money, Value
from lineage.nodes.values.types import Item
from lineage.nodes.wording import describe, either, help_for, reason


def check_task(form: Form, task: str | None) -> str | None:
    return None if task is None else chosen_task(form, task)


def fact_edit(form: Form, facts: Mapping[str, object], task: str | None, now: datetime) -> FactEdit:
    """The log entry for an edit, with words read into typed values."""
    if not isinstance(facts, Mapping):
        raise InputError(f"An edit maps slot names to values; this is a {type(facts).__name__}.")
    values: dict[str, Value | None] = {}
    for name, given in facts.items():
        if name not in form.slots and (path := isinstance(name, str) and path_of(form, name)):
            raise InputError(f"{name}: an edit gives the whole list, under {path.group.name!r}.")
        slot = slot_named(form, name)
        if slot.slots and given is not None:
            values[name] = _items(form, slot, given, now)
        else:
            values[name] = None if given is None else _checked(slot, given, now)
    return FactEdit(facts=values, task=check_task(form, task), at=now)


def _items(form: Form, group: Slot, given: object, now: datetime) -> list[Item]:
    """A group is given as a list of dicts or models, or in words."""
    if isinstance(given, str):
        turn = Utterance(text=given, at=now, asked=(group.name,))
        read = [each for each in read_with_items(turn, form, lambda _: []) if each.slots == (group.name,)]
        if not read or not (said := resolve(group, None, read[0]).items):
            raise InputError(
                f"{group.name}: {given[:60]!r} is not surely a list of items. Give a list of dicts."
            )
        return said
    if not isinstance(given, list | tuple):
        raise InputError(f"{group.name}: a group takes a list of dicts, not a {type(given).__name__}.")
    if len(given) > (most := group.max or MAX_ITEMS):
        raise InputError(f"{group.name}: {len(given):,} items are past the limit of {most}.")
    return [_item(group, f"{group.name}[{n}]", each, now) for n, each in enumerate(given)]


def _item(group: Slot, address: str, given: object, now: datetime) -> Item:
    given = dict(given) if isinstance(given, BaseModel) else given
    if not isinstance(given, Mapping):
        raise InputError(f"{address}: an item is a dict of {', '.join(group.slots)}, not {given!r:.60}.")
    parts = {}
    for name, value in given.items():
        if name not in group.slots:
            raise InputError(f"{address}: an item has no part {name!r}.{suggest(name, group.slots)}")
        if value is not None:
            plain = value.value if isinstance(value, Enum) else value
            parts[name] = _checked(renamed(group.slots[name], f"{address}.{name}"), plain, now)
    return tidied(group, parts)


def _checked(slot: Slot, given: object, now: datetime) -> Value:
    if given is ANY or given == {"any": True}:
        return ANY
    if slot.type == "datetime" and isinstance(given, datetime):
        given = given.isoformat()  # read like words, which puts it in the conversation's zone
    if slot.many and isinstance(given, list | tuple):
        items = [_checked(slot, item, now) for item in given]
        value: object = [each for item in items for each in (item if isinstance(item, list) else [item])]
    elif isinstance(given, str):
        value = _from_words(slot, given, now)
    else:
        value = [_from_data(slot, given)] if slot.many else _from_data(slot, given)
    value = with_currency(slot, value, given if isinstance(given, str) else None)
    if problem := problem_with(slot, value, now):
        raise _refusal(slot, problem.code, str(problem.value))
    return cast(Value, value)


def _from_words(slot: Slot, text: str, now: datetime) -> object:
    if len(text) > MAX_UTTERANCE:
        raise InputError(f"{slot.name}: the value is longer than the limit of {MAX_UTTERANCE:,} characters.")
    if slot.type != "text" and text not in slot.choices and means_any(text):
        return ANY
    command = read_answer(slot, text, now)
    if command is None and slot.type == "duration" and text.startswith("P"):
        return _from_data(slot, {"length": text})
    if command is None or command.value is None:
        raise _refusal(slot, (command and command.problem) or ("choice" if slot.choices else "type"), text)
    if command.action not in ("set", "add"):
        raise InputError(f"{slot.name}: {text!r} is a change, not a value. Give the new value itself.")
    if is_half(slot, command.value):
        raise InputError(f"{slot.name}: {text!r} is not a day with a time. {help_for(slot, 'en')}")
    if command.alternatives:
        options = [describe(each, "en", slot) for each in (command.value, *command.alternatives)]
        raise InputError(f"{slot.name}: {text!r} could mean {either(options, 'en')}. Say which.")
    return command.value


def _from_data(slot: Slot, given: Any) -> object:
    """Take the nearest plain data for the type: a number for money, JSON for a `Duration`."""
    number = isinstance(given, int | float | Decimal) and not isinstance(given, bool)
    try:
        if number and slot.type in ("money", "number"):
            return Money(amount=Decimal(str(given))) if slot.type == "money" else Decimal(str(given))
        if slot.type == "duration" and (number or isinstance(given, timedelta)):
            return Duration(length=timedelta(days=float(given)) if number else given)
        if number and (slot.type == "choice" or slot.pattern):
            return str(given)
        if isinstance(given, Mapping) and slot.type in ("money", "duration"):
            return TypeAdapter(PYTHON_TYPES[slot.type]).validate_python(given)
    except (ValidationError, ValueError, OverflowError):
        raise _refusal(slot, "type", str(given)) from None
    return given


def _refusal(slot: Slot, problem: str, words: str) -> InputError:
    nearest = suggest(words, slot.choices) if problem == "choice" else ""
    advice = nearest if nearest.startswith(" Did") else f" {help_for(slot, 'en')}"
    return InputError(f"{slot.name}: {reason(problem, words, slot, 'en')}{advice}")
