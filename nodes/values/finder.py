"""The one door to the readers."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from importlib import import_module
from typing import cast

from lineage.nodes.patterns import Pattern
from lineage.nodes.values.scanning import Hit, Utterance
from lineage.nodes.values.text import Text
from lineage.nodes.values.types import Found, Kind, Problem

# The module and function of each reader. A form pays to load only the kinds it has.
_READERS: dict[Kind, tuple[str, str]] = {
    "int": ("numbers", "read_ints"),
    "number": ("numbers", "read_numbers"),
    "money": ("money", "read_money"),
    "duration": ("durations", "read_durations"),
    "date": ("dates", "read_dates"),
    "time": ("times", "read_times"),
    "email": ("contacts", "read_emails"),
    "phone": ("contacts", "read_phones"),
    "place": ("places", "read_places"),
}
_MOST_NUMERALS = 500
_MARGIN = 16
_NUMERAL = Pattern(
    r"\d{1,24}|[½¼¾영일이삼사오육칠팔구십백천만억한두세네열]|하[나루]|[둘셋넷]|[다여]섯|여덟|아홉"
    r"|(?<![a-z])(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|first|second|third"
    r"|[a-z]{3,5}(?:teen|ty)|hundred|thousand|[mb]illion|half)(?![a-z])",
    re.IGNORECASE,
)


def find(kind: Kind, text: str, *, now: datetime, asked: bool = False) -> list[Found]:
    """Every value of `kind` in `text`, English or Korean, in order and without overlap.

    Relative dates count from the day that `now` has in its own zone. `asked` says that a value of this kind
    was just asked for, so looser readings count: a bare "500" is money, "3" is days, "15" is the 15th.
    Kinds are read apart, so the same words may be found as two kinds: "$20" is money and holds a number.
    Of a text with more than 500 numerals, which is a table and no answer, only the two ends are read.
    """
    if kind == "datetime":
        from lineage.nodes.values.moments import find_moments

        return find_moments(text, now, asked, _find_part)
    if kind not in _READERS:
        raise ValueError(f"no reader for {kind!r}; the kinds are {', '.join(_READERS)}")
    if (ends := _ends(text)) is None:
        return _find(kind, text, now, asked)
    head, tail = ends
    # A value at either cut may be only part of what was written.
    first = [each for each in _find(kind, text[:head], now, asked) if each.end < head - _MARGIN]
    last = [each for each in _find(kind, text[tail:], now, asked) if each.start > _MARGIN]
    return first + [replace(each, start=each.start + tail, end=each.end + tail) for each in last]


def beside_dates(times: list[Found], text: str, now: datetime) -> list[Found]:
    """The times without the words that are a date as well, as in "tonight at 8" and "9 tomorrow morning"."""
    days = find("date", text, now=now) if times else []
    starting, ending = {day.start: day for day in days}, {day.end: day for day in days}
    trimmed = []
    for each in times:
        start, end = each.start, each.end
        if (day := starting.get(start)) and day.end < end:
            start = end - len(text[day.end : end].lstrip(", "))
        elif day := next((ending[at] for at in range(start + 1, end + 1) if at in ending), None):
            end = start + len(text[start : day.start].rstrip()) if day.start > start else end
        trimmed.append(replace(each, start=start, end=end))
    return trimmed


def _find_part(kind: Kind, text: str, now: datetime, asked: bool) -> list[Found]:
    found = find(kind, text, now=now, asked=asked)
    return (
        [each for each in beside_dates(found, text, now) if each.start < each.end]
        if kind == "time"
        else found
    )


@lru_cache(maxsize=4)
def _ends(text: str) -> tuple[int, int] | None:
    """Where the opening numerals end and the closing ones begin, if there are too many to read them all."""
    if len(text) <= _MOST_NUMERALS:
        return None
    starts = [match.start() for match in _NUMERAL.finditer(text)]
    half = _MOST_NUMERALS // 2
    return (starts[half], starts[-half]) if len(starts) > _MOST_NUMERALS else None


def _find(kind: Kind, text: str, now: datetime, asked: bool) -> list[Found]:
    module, function = _READERS[kind]
    read = getattr(import_module(f"{__package__}.{module}"), function)
    hits: Iterable[Hit]
    if kind in ("email", "phone", "place"):
        folded = Text.fold(text)
        hits = read(folded, asked)
    else:
        folded = Utterance.read(text, kind, now, asked)
        hits = read(folded)
    found: list[Found] = []
    for hit in hits:
        start, end = folded.starts[hit.start], folded.ends[hit.end - 1]
        if not hit.reading or (found and start < found[-1].end):
            continue
        if isinstance(hit.reading, str):
            found.append(Found(kind, start, end, None, problem=cast(Problem, hit.reading)))
        else:
            value, *others = dict.fromkeys(hit.reading)
            found.append(Found(kind, start, end, value, tuple(others)))
    return found
