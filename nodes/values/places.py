"""Well-known destinations, from places.tsv. The value is the English name."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lineage.nodes.values.scanning import Hit
from lineage.nodes.values.text import Text, is_hangul

_GOING_TO = (
    r"\b(?:(?:go|going|fly|flying|flights?|trip|travel"
    r"|travell?ing|head|heading|off|holiday|vacation) (?:to|in)"
    r"|visit|visiting|destination is) "
)
_KOREAN_GOING = r"(?:에|으?로)? ?(?:여행|가[고려는자요기족]|[갈간갑갔]|놀러|출장|떠)|에서|까지"
_KOREAN_COMPOUND = (
    r"여행|출장|행\b|[시도섬]\b|[시도섬][에로는가]|쪽|가[고려는자요기]|[갈간갑갔]|아니|대신|어때"
)


class _Place(NamedTuple):
    english: str
    korean: str
    country: str


class _Name(NamedTuple):
    place: _Place
    caution: str  # see the head of places.tsv


@cache
def _names() -> dict[str, _Name]:
    names = {}
    for line in Path(__file__).with_name("places.tsv").read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            continue
        english, korean, country, *aliases = line.split("\t")
        place = _Place(english.rstrip("?!"), korean.rstrip("?!"), country)
        for name in (english, korean, *aliases):
            bare = name.rstrip("?!^")
            for spelling in (bare.lower(), bare.lower().replace(" ", "")):
                names[spelling] = _Name(place, name[len(bare) :])
    return names


@cache
def _longest_name() -> int:
    return max(map(len, _names()))


def place_name(english: str, language: str) -> str:
    """A known place's name in `language`. Any other stays as it is."""
    name = _names().get(english.lower())
    return name.place.korean if name and language == "ko" and name.place.english == english else english


def read_places(text: Text, asked: bool) -> list[Hit]:
    kept: list[tuple[int, int, _Place]] = []
    text_without_accents = _without_accents(text)
    for start, end, place in _mentions(text_without_accents, asked):
        # "Kyoto, Japan" and 일본 교토 name one place.
        if kept and text.plain[kept[-1][1] : start] in (" ", ", ", ",", " in ", "의 "):
            first, _, earlier = kept[-1]
            if place.english == earlier.country or place.country == earlier.english:
                kept[-1] = first, end, earlier if place.english == earlier.country else place
                continue
        kept.append((start, end, place))
    return [Hit(start, end, (place.english,)) for start, end, place in kept]


def _without_accents(text: Text) -> Text:
    plain = "".join(unicodedata.normalize("NFD", c)[0] if "À" <= c <= "ỿ" else c for c in text.plain)
    return Text(text.source, plain, text.starts, text.ends)


def _mentions(text: Text, asked: bool) -> Iterator[tuple[int, int, _Place]]:
    names, longest, done = _names(), _longest_name(), 0
    for word in re.finditer(r"\b\w", text.plain):
        start = word.start()
        if start < done:
            continue
        for end in range(min(len(text.plain), start + longest), start, -1):
            name = names.get(text.plain[start:end])
            if name and _stands_alone(text, start, end) and _is_meant(text, start, end, name.caution, asked):
                done = end
                yield start, end, name.place
                break


def _stands_alone(text: Text, start: int, end: int) -> bool:
    if is_hangul(text.plain[start]):
        a_currency = text.after(end, r" (?:달러|엔|위안|파운드|페소)")
        return not a_currency and (text.word_ends(end) or bool(text.after(end, _KOREAN_COMPOUND)))
    # New Mexico and North Korea are other places.
    return not text.after(end, r"[a-z\d@_]|\.[a-z]{2,3}\b") and not text.before(
        start, r"\bnew |\bnorth |[@/]|\w\."
    )


def _is_meant(text: Text, start: int, end: int, caution: str, asked: bool) -> bool:
    if not caution or (asked and text.is_whole_answer(start, end)):
        return True
    typed = text.typed(start, end)
    if caution == "^":
        return (typed.isupper() and (len(text.source) < 5 or not text.source.isupper())) or bool(
            typed != "us" and text.before(start, _GOING_TO)
        )
    if caution == "!":
        return False
    if is_hangul(text.plain[start]):
        return bool(text.after(end, _KOREAN_GOING)) or (
            asked and bool(text.after(end, "으?로|[이가] 좋| ?말고"))
        )
    if (
        asked
        and typed.istitle()
        and not text.noun_follows(end)
        and (text.before(start, "[a-z] ") or text.after(end, " (?:for|in|with) "))
    ):
        return True
    if text.before(start, _GOING_TO):
        return typed.istitle() or not text.noun_follows(end)
    return typed.istitle() and bool(
        text.before(start, r"\b(?:to|in|from|about|or|and|not|it) " if asked else r"\b(?:to|in|from) ")
    )
