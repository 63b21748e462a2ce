"""What changed between two sets of values, as text that a model and `read_changes` can both follow.

In costs:
- Replaced: A visit costs $71.
  With: A visit costs $83.
- Added: Parking is free.
In trip.stops:
- Withdrawn: Rome
"""

from __future__ import annotations

import json
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lineage.base.sentences import split_sentences
from lineage.data.encoding import Tree, to_json
from lineage.data.rendering import jsonable

_HEADING = re.compile(r"In (.+):")
_ENTRY = re.compile(r"(- Added|- Withdrawn|- Replaced|With): (.+)")
_MARKER = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+(?=\S)")
_LONGEST_SENTENCE = 80  # words
_LONGEST_WORD = 200  # characters
_LOOKAHEAD = 12  # how many new entries are tried as the replacement of an old one
_ALIKE = 0.4
_ABSENT = object()


class Change(NamedTuple):
    """`old` is empty if something was added, `new` if it was withdrawn, and both if only the form changed."""

    place: str
    old: str = ""
    new: str = ""


def changes_text(old: Mapping[str, Tree], new: Mapping[str, Tree]) -> str:
    """Text differs by sentence, models and dicts by field, and lists by item. Empty if nothing differs."""
    changes: list[Change] = []
    for name in {**old, **new}:
        if name in old and name in new and to_json(old[name]) == to_json(new[name]):
            continue
        before, after = (jsonable(side[name]) if name in side else _ABSENT for side in (old, new))
        changes += list(_differences(name, before, after)) or [Change(name)]
    return write_changes(changes)


def write_changes(changes: Sequence[Change]) -> str:
    lines: list[str] = []
    place = None
    for change in changes:
        if change.place != place:
            place = change.place
            lines.append(f"In {' '.join(place.split())}:")
        if change.old and change.new:
            lines += [f"- Replaced: {change.old}", f"  With: {change.new}"]
        elif change.old or change.new:
            lines.append(f"- Withdrawn: {change.old}" if change.old else f"- Added: {change.new}")
        else:
            lines.append("- Only the order or the layout changed.")
    return "\n".join(lines)


def read_changes(text: str) -> list[Change]:
    """What was added, replaced and withdrawn, by the lines of `changes_text` anywhere in `text`."""
    changes: list[Change] = []
    place = ""
    for line in map(str.strip, text.splitlines()):
        if entry := _ENTRY.fullmatch(line):
            verb, words = entry.groups()
            if verb == "- Added":
                changes.append(Change(place, new=words))
            elif verb != "With":
                changes.append(Change(place, old=words))
            elif changes and not changes[-1].new:
                changes[-1] = changes[-1]._replace(new=words)
        elif heading := _HEADING.search(line):
            place = heading[1]
    return changes


def _differences(place: str, old: Any, new: Any) -> Iterator[Change]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _differences(f"{place}.{key}", old.get(key, _ABSENT), new.get(key, _ABSENT))
    elif isinstance(old, list) and isinstance(new, list):
        for left, right in _unmatched([_line(item) for item in old], [_line(item) for item in new]):
            if left is None or right is None:
                before, after = (
                    _ABSENT if left is None else old[left],
                    _ABSENT if right is None else new[right],
                )
                yield from _differences(place, before, after)
            else:
                yield from _differences(f"{place}[{_label(new[right], right)}]", old[left], new[right])
    else:
        was, now = _statements(old), _statements(new)
        for left, right in _unmatched(was, now):
            pair = "" if left is None else was[left], "" if right is None else now[right]
            yield Change(place, *_clipped(*pair))


def _label(item: Any, position: int) -> str:
    """A record's first field tells a reader which one is meant, as its position does not."""
    first = next(iter(item.values()), None) if isinstance(item, dict) else None
    return f"{position}, {first}" if isinstance(first, str) and 0 < len(first) <= 40 else str(position)


def _line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _statements(value: Any) -> list[str]:
    """Each on one line, and without a list's marker, so that renumbering changes nothing."""
    if value is _ABSENT:
        return []
    statements: list[str] = []
    for sentence in split_sentences(value) if isinstance(value, str) else [_line(value)]:
        marker = _MARKER.match(sentence)
        statements += _pieces(sentence[marker.end() if marker else 0 :].split())
    return statements


def _pieces(words: list[str]) -> Iterator[str]:
    """An endless sentence is cut where its own words say, so that a change moves no cut far from it."""
    start = 0
    if len(words) > _LONGEST_SENTENCE:
        for end in range(2, len(words)):
            chance = zlib.crc32(" ".join(words[end - 2 : end]).encode("utf-8", "surrogatepass"))
            if chance % 24 == 0 or end - start == _LONGEST_SENTENCE:
                yield " ".join(words[start:end])
                start = end
    if words:
        yield " ".join(words[start:])


def _clipped(old: str, new: str) -> tuple[str, str]:
    """Of text without spaces, such as encoded bytes, only the surroundings of the difference."""
    if max(map(len, f"{old} {new}".split())) <= _LONGEST_WORD:
        return old, new
    margin = _LONGEST_WORD // 4
    start, tail = (max(0, length - margin) for length in _same_ends(old, new))

    def clip(text: str) -> str:
        return text and "…" * bool(start) + text[start : len(text) - tail] + "…" * bool(tail)

    return clip(old), clip(new)


def _same_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many entries both begin with, and how many more both end with."""
    most = min(len(old), len(new))
    start = next((index for index in range(most) if old[index] != new[index]), most)
    return start, next((back for back in range(most - start) if old[~back] != new[~back]), most - start)


def _unmatched(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int | None, int | None]]:
    """Positions of the entries that only one side has, paired where one took the other's place.

    Entries are counted rather than aligned, which takes linear time and passes over what only moved.
    """
    start, tail = _same_ends(old, new)
    lefts, rights = range(start, len(old) - tail), range(start, len(new) - tail)
    kept = Counter(old[index] for index in lefts) & Counter(new[index] for index in rights)
    gaps: defaultdict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, (entries, positions) in enumerate([(old, lefts), (new, rights)]):
        left_to_find, passed = kept.copy(), 0
        for index in positions:
            if left_to_find[entries[index]]:
                left_to_find[entries[index]] -= 1
                passed += 1
            else:
                gaps[passed][side].append(index)
    for _, (gone, come) in sorted(gaps.items()):
        yield from _paired({index: _words(old[index]) for index in gone}, {i: _words(new[i]) for i in come})


def _words(entry: str) -> set[str]:
    return set(re.findall(r"\w+", entry.casefold()))


def _paired(gone: dict[int, set[str]], come: dict[int, set[str]]) -> Iterator[tuple[int | None, int | None]]:
    rights, done = list(come), 0
    for left, words in gone.items():
        near = [come[right] for right in rights[done : done + _LOOKAHEAD]]
        scores = [2 * len(words & other) / (len(words) + len(other) or 1) for other in near]
        if scores and max(scores) >= _ALIKE:
            best = done + scores.index(max(scores))
        elif near and len(gone) == len(come) and len(words) + len(near[0]) <= 8:
            best = done  # short values, such as names and numbers, have no words to share
        else:
            yield left, None
            continue
        yield from ((None, right) for right in rights[done:best])
        yield left, rights[best]
        done = best + 1
    yield from ((None, right) for right in rights[done:])
