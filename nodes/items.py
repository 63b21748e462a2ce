"""What changes to a repeated group come to, given the items that it holds by then."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from lineage.nodes.entries import Command, ItemChange
from lineage.nodes.forms import Slot
from lineage.nodes.forms.fitting import problem_with
from lineage.nodes.forms.groups import MAX_ITEMS, applies, count_of, head_of, items_in, tidied
from lineage.nodes.state import Doubt, spell
from lineage.nodes.values.types import Item

_MOST_OPTIONS = 3


class Outcome(NamedTuple):
    """The group's new items, or doubts. With neither, the words changed nothing."""

    items: list[Item] | None = None
    doubts: tuple[Doubt, ...] = ()


@dataclass(frozen=True, eq=False)
class _Line:
    """An item, with its count apart. `said` are the parts that the present utterance gave it."""

    parts: Mapping[str, Any]
    count: int | None = None
    said: frozenset[str] = frozenset()
    is_new: bool = False


_Lines = list[_Line]


def resolve(
    group: Slot, held: object, command: Command, now: datetime | None = None, asked: Doubt | None = None
) -> Outcome:
    """Where the words could mean several things, or are unsure, each whole result is offered in turn."""
    if command.problem:
        draft = asked.draft if asked and asked.slot == command.source else None
        doubt = Doubt(slot=str(command.source), words=command.words, problem=command.problem, draft=draft)
        return Outcome(doubts=(doubt,))
    resolver, before = _Resolver(group), items_in(held)
    meanings: dict[tuple[str, ...], list[Item]] = {}
    mended = _mended(group, command, asked)
    for rank in range(1, _MOST_OPTIONS + 1):
        lines = resolver.lines(before)
        for change in () if mended else command.items:
            *_, lines = islice(resolver.apply(lines, change), rank)
        items = mended or resolver.items(lines)
        meanings.setdefault(tuple(sorted(spell([each]) for each in items)), items)
    misfits = [_misfit(group, each, command.words, before, now) for each in meanings.values()]
    options = [each for each, misfit in zip(meanings.values(), misfits, strict=True) if misfit is None]
    if not options:
        return Outcome(doubts=tuple(filter(None, misfits[:1])))
    if options == [before]:
        return Outcome()
    if len(meanings) == 1 and not (command.unsure or resolver.unsure):
        return Outcome(options[0])
    return Outcome(
        doubts=tuple(Doubt(slot=group.name, words=command.words, options=(each,)) for each in options)
    )


def _misfit(
    group: Slot, items: list[Item], words: str, before: list[Item], now: datetime | None
) -> Doubt | None:
    if len(items) > (group.max or MAX_ITEMS):
        return Doubt(slot=group.name, words=words, problem="too_large")
    for n, item in enumerate(items):
        for name, value in item.items():
            is_new = all(each.get(name) != value for each in before)
            if problem := problem_with(group.slots[name], value, now if is_new else None):
                doubt = Doubt(slot=f"{group.name}.{name}", words=spell(value), problem=problem.code)
                if name == head_of(group).name:
                    return doubt
                draft = [*items[:n], {k: v for k, v in item.items() if k != name}, *items[n + 1 :]]
                return doubt.model_copy(update={"slot": f"{group.name}[{n}].{name}", "draft": draft})
    return None


def _mended(group: Slot, command: Command, asked: Doubt | None) -> list[Item] | None:
    """The items that were refused for one part, if the words give nothing but that part."""
    if asked is None or not (draft := items_in(asked.draft)) or len(command.items) != 1:
        return None
    change, counter = command.items[0], count_of(group)
    given = {**change.parts, **({counter.name: change.count} if counter and change.count is not None else {})}
    for n, item in enumerate(draft):
        new = {name: value for name, value in given.items() if item.get(name) != value}
        if change.verb != "remove" and [f"{group.name}[{n}].{name}" for name in new] == [asked.slot]:
            return [*draft[:n], tidied(group, item | new), *draft[n + 1 :]]
    return None


def unneeded_parts(group: Slot, change: ItemChange) -> dict[str, Item]:
    """By `group.part`, what the words give to an item that cannot have it, such as a cola's size."""
    item = {} if change.verb == "remove" else change.which | change.parts
    names = (name for name in item if name in group.slots and not applies(group, name, item))
    return {f"{group.name}.{name}": tidied(group, item) for name in names}


class _Resolver:
    def __init__(self, group: Slot) -> None:
        self.group, self.head, self.counter = group, head_of(group).name, count_of(group)
        self.unsure = False

    def lines(self, items: list[Item]) -> _Lines:
        """In a group that has no count, like items in a row are one line."""
        lines: _Lines = []
        for item in items:
            parts: dict[str, Any] = dict(item)
            if self.counter:
                lines.append(_Line(parts, parts.pop(self.counter.name, None)))
            elif lines and lines[-1].parts == parts:
                lines[-1] = replace(lines[-1], count=self._size(lines[-1]) + 1)
            else:
                lines.append(_Line(parts))
        return lines

    def items(self, lines: _Lines) -> list[Item]:
        if self.counter:
            counted = ({**each.parts, self.counter.name: each.count} for each in self._merged(lines))
            return [tidied(self.group, each) for each in counted]
        copies = (min(self._size(each), MAX_ITEMS + 1) for each in lines)
        return [
            tidied(self.group, each.parts) for each, n in zip(lines, copies, strict=True) for _ in range(n)
        ]

    def _merged(self, lines: _Lines) -> _Lines:
        """A line that was made like another is counted with it."""
        merged: _Lines = []
        for line in lines:
            alike = (
                n for n, each in enumerate(merged) if (each.said or line.said) and each.parts == line.parts
            )
            if (n := next(alike, None)) is None or min(self._size(line), self._size(merged[n])) < 1:
                merged.append(line)
            else:
                merged[n] = replace(merged[n], count=self._size(merged[n]) + self._size(line))
        return merged

    def _size(self, line: _Line) -> int:
        size = self.counter.default if self.counter and line.count is None else line.count
        return size if isinstance(size, int) else 1

    def apply(self, lines: _Lines, change: ItemChange) -> Iterator[_Lines]:
        """Each thing that the change may mean; the lines as they are, if it means nothing."""
        if change.verb == "add":
            yield self._add(lines, change)
        elif change.verb == "name":
            yield from self._name(lines, change)
        elif found := self._targets(lines, change):
            for targets in found:
                yield self._alter(lines, targets, change)
        elif unneeded_parts(self.group, change) and any(self._matches(each, change.which) for each in lines):
            yield lines
        elif change.verb != "remove" and self.head in (parts := change.which | change.parts):
            # There is nothing to change, so the item may be wanted.
            self.unsure |= change.verb == "change"
            count = change.how_many if change.count is None else change.count
            yield self._add(lines, ItemChange(verb="add", parts=parts, count=count))
        elif change.verb == "answer" and not lines:
            yield self._add(lines, change)
        else:
            yield lines

    def _add(self, lines: _Lines, change: ItemChange) -> _Lines:
        parts = dict(change.parts)
        if self.head not in parts and (like := [each for each in lines if self._takes(each, parts)]):
            self.unsure |= len({str(each.parts.get(self.head)) for each in like}) > 1
            parts = {**like[-1].parts, **parts}
        new = _Line(tidied(self.group, parts), change.count, frozenset(parts), is_new=True)
        for line in lines if self.counter and self._size(new) > 0 else ():
            if line.parts == new.parts:
                more = replace(line, count=self._size(line) + self._size(new), is_new=True)
                return [more if each is line else each for each in lines]
        return [*lines, new]

    def _name(self, lines: _Lines, change: ItemChange) -> Iterator[_Lines]:
        """An item that is only named is a new one, unless the group has one that the words fit."""
        same = [
            line
            for line in lines
            if not line.is_new
            and self._matches(line, {self.head: change.parts.get(self.head)})
            and self._matches(line, {k: v for k, v in change.parts.items() if k in line.parts})
        ]
        wanted = [name for name in change.parts if self.group.slots[name].required]
        lacking = [line for line in same if any(self._lacks(line, name) for name in wanted)]
        if not same:
            yield self._add(lines, change)
        elif lacking and self._size(lacking[0]) >= (change.count or 0):
            some = change.model_copy(update={"how_many": change.count, "count": None})
            yield self._alter(lines, lacking[:1], some)
        else:
            meanings = [self._alter(lines, (lacking or same)[-1:], change)]
            if change.count is not None and self._is_counted(same[-1]):
                # "A cola" is more likely one more, and "three colas" the new total.
                meanings.insert(change.count > 1, self._add(lines, change))
            yield from meanings

    def _is_counted(self, line: _Line) -> bool:
        return not self.counter or line.count is not None or self.counter.default is not None

    def _matches(self, line: _Line, parts: Mapping[str, Any]) -> bool:
        return all(_holds(line.parts.get(name), value) for name, value in parts.items())

    def _takes(self, line: _Line, parts: Mapping[str, Any]) -> bool:
        return all(applies(self.group, name, {**line.parts, **parts}) for name in parts)

    def _lacks(self, line: _Line, name: str) -> bool:
        return name not in line.parts and applies(self.group, name, line.parts)

    def _targets(self, lines: _Lines, change: ItemChange) -> list[_Lines]:
        """The sets of lines that the change may be for. There are several if the words do not tell."""
        found = [each for each in lines if self._matches(each, change.which)]
        if self.head in change.parts and self.head not in change.which:
            named = [each for each in found if self._matches(each, {self.head: change.parts[self.head]})]
            headless = [each for each in found if self.head not in each.parts]
            found = named or headless or (found if change.verb == "change" else [])
        elif self.head not in change.parts:
            found = [each for each in found if self._takes(each, change.parts)]
        found = [each for each in found if any(k in each.parts for k in change.without)] or found
        if not found or change.scope == "all":
            return [found] if found else []
        if change.position is not None and len(found) > 1:
            return [[found[change.position]]] if change.position < len(found) else []
        if change.position is not None:
            return [found] if change.position < self._size(found[0]) else []
        given = [name for name in change.parts if name != self.head] or list(change.parts)
        lacking = [
            each
            for each in found
            if any(self._lacks(each, name) for name in given)
            or (change.count is not None and not self._is_counted(each))
        ]
        for preferred in (
            [each for each in found if each.is_new and not change.which],
            [each for each in found if each.said.isdisjoint(given)],
            lacking,
            [each for each in found if not self._matches(each, change.parts)],
        ):
            found = [each for each in found if each in preferred] or found
        if change.scope == "rest" or (change.how_many or 0) >= max(2, sum(map(self._size, found))):
            return [found]
        if change.verb == "answer" and found[0] in lacking:
            # Items are asked about in order, so the answer is for the first that lacks the part.
            return [found if (change.how_many or 0) > self._size(found[0]) else found[:1]]
        return [[each] for each in reversed(found)]

    def _alter(self, lines: _Lines, targets: _Lines, change: ItemChange) -> _Lines:
        """With `how_many`, that many are split off and changed."""
        left = 1 if change.position is not None and self._is_sole(lines, change) else change.how_many
        result = []
        for line in lines:
            size = self._size(line)
            taken = 0 if line not in targets else size if left is None else min(left, size)
            if taken and change.how_many and not line.said.isdisjoint(set(change.parts) - {self.head}):
                # "One large and one small", of a single pizza.
                self.unsure = True
                result += [line, self._changed(replace(line, count=change.how_many), change)]
                left = 0
                continue
            self.unsure |= bool(taken) and any(
                name in line.said and line.parts.get(name, value) != value and not isinstance(value, list)
                for name, value in change.parts.items()
            )
            if line in targets and left is not None and line is targets[-1] and change.verb != "remove":
                self.unsure |= left > size and self._is_counted(line)
                taken = left
            left = None if left is None else left - taken
            part = (
                line
                if (taken == size and self._is_counted(line)) or left is None
                else replace(line, count=taken)
            )
            altered = [self._changed(part, change)] if taken and change.verb != "remove" else []
            rest = [replace(line, count=size - taken) if taken else line] if taken < size else []
            result += [*rest, *altered] if change.position else [*altered, *rest]
        return result

    def _is_sole(self, lines: _Lines, change: ItemChange) -> bool:
        """Whether "the second" counts within one line, there being no other that it could be."""
        return (
            sum(self._matches(each, change.which) and self._takes(each, change.parts) for each in lines) == 1
        )

    def _changed(self, line: _Line, change: ItemChange) -> _Line:
        parts = dict(line.parts)
        for name, value in change.without.items():
            held = parts.get(name)
            if isinstance(held, list) and isinstance(value, list):
                parts[name] = [each for each in held if each not in value]
            elif _holds(held, value):
                del parts[name]
        for name, value in change.parts.items():
            held = parts.get(name)
            if isinstance(held, list) and isinstance(value, list):
                parts[name] = [*held, *(each for each in value if each not in held)]
            elif name != self.head or not _holds(held, value):
                parts[name] = value
        count = line.count if change.count is None else change.count
        return replace(line, parts=tidied(self.group, parts), count=count, said=line.said | set(change.parts))


def _holds(held: object, value: object) -> bool:
    if isinstance(held, list) and isinstance(value, list):
        return all(each in held for each in value)
    if isinstance(held, str) and isinstance(value, str):
        one, other = sorted((held.casefold(), value.casefold()), key=len)
        return other in (one, f"{one}s", f"{one}es") and (held == value or len(one) > 2 or one == other)
    return held == value
