"""The figures and word stems by which code compares two sentences, in English and Korean."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import pairwise

_SCALES = {"thousand": 3, "k": 3, "million": 6, "m": 6, "billion": 9, "bn": 9, "천": 3, "만": 4, "억": 8}
_TOKEN = re.compile(
    r"(?P<currency>[$€£₩¥])?(?P<number>\d{1,3}(?:,\d{3}){1,9}(?!\d)(?:\.\d{1,9})?|\d{1,30}(?:\.\d{1,9})?)"
    r"(?P<scale> ?(?:thousand|million|billion)\b|(?:k|m|bn)\b|[천만억])?"
    r"(?P<share> ?(?:%|per ?cent\b|퍼센트))?"
    r"|(?P<hangul>[가-힣]+)|(?P<word>[^\W\d_가-힣]+)",
    re.IGNORECASE,
)
_ENDING = re.compile(r"(?<=...)(?:ing|ed|ies|es|(?<!s)s|ly|e|y)$")
_PARTICLE = re.compile(r"(?<=.)(?:입니다|이다|에서|으로|[은는이가을를의에로와과도])$")
_COMMON = re.compile(
    r"an?|the|and|or|but|of|to|in|on|at|by|for|with|from|as|is|are|was|were|be|been|it|its|this|that|these|"
    r"those|we|our|they|their|you|your|has|have|had|will|would|should|must|can|may|which|also|than|so|s|t|"
    r"there|every|each|"
    r"합니다|한다|있습니다|있다|됩니다|입니다|그리고|및"
)
_CLAUSE_END = re.compile(r"([,;:]\s(?:(?:and|but|while)\s)?|\s(?:and|but|while|그리고)\s)")


class Terms:
    """A figure is written as its value, so that `$1.2 million` and `1,200,000` are the same."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.figures: dict[str, str] = {}
        """Each as it was written."""
        self.names: set[str] = set()
        self.striking: set[str] = set()
        """The figures that are unlikely to stand for two things in one text."""
        order = [term for token in _TOKEN.finditer(text) if (term := self._read(token))]
        self.all = set(order)
        self.words = self.all - self.figures.keys()
        self.counts = {pair for pair in pairwise(order) if pair[0] in self.figures}
        """Each figure with the word after it."""

    def _read(self, token: re.Match[str]) -> str:
        if token["number"]:
            figure = _figure(token)
            value = Decimal(figure.rstrip("%"))
            self.figures[figure] = token[0]
            if token["currency"] or (value > 100 and not 1900 < value < 2100):
                self.striking.add(figure)
            return figure
        if _COMMON.fullmatch(token[0].lower()):
            return ""
        if token["hangul"]:
            return _PARTICLE.sub("", token[0])[:2]
        stem = _ENDING.sub("", token[0].lower())[:6]
        if token[0][0].isupper() and token.start():
            self.names.add(stem)
        return stem

    def with_figures(self, swaps: Mapping[str, str]) -> str:
        def swapped(token: re.Match[str]) -> str:
            new = swaps.get(_figure(token)) if token["number"] else None
            if new and token["currency"] and new[0].isdigit():
                return token["currency"] + new
            return new or token[0]

        return _TOKEN.sub(swapped, self.text)

    def without(self, terms: set[str], rare: set[str]) -> str:
        """The text without the clauses that say little but `terms`, or hold two of the `rare` ones."""
        body = self.text.rstrip(".!?")
        parts = ["", *_CLAUSE_END.split(body)]
        kept = [
            piece
            for joint, clause in zip(parts[::2], parts[1::2], strict=True)
            if share(own := Terms(clause).all, terms) < 0.6 and len(own & rare) < 2
            for piece in (joint, clause)
        ]
        rest = "".join(kept[1:])
        return (
            rest and (rest[0].upper() if body[0].isupper() else rest[0]) + rest[1:] + self.text[len(body) :]
        )

    def clauses(self) -> list[set[str]]:
        """The terms of each part that says something by itself."""
        parts = [Terms(part).all for part in _CLAUSE_END.split(self.text)[::2]]
        return [part for part in parts if len(part) > 1] or [self.all]


def _figure(token: re.Match[str]) -> str:
    power = _SCALES.get((token["scale"] or "").strip().lower(), 0)
    value = Decimal(token["number"].replace(",", "")).scaleb(power).normalize()
    return f"{value:f}{'%' if token['share'] else ''}"


def share(part: set[str], within: Iterable[str]) -> float:
    return len(part.intersection(within)) / len(part) if part else 0.0


def likeness(one: Terms, other: Terms) -> float:
    return 2 * len(one.all & other.all) / (len(one.all) + len(other.all) or 1)


def is_korean(text: str) -> bool:
    return 4 * len(re.findall("[가-힣]", text)) > len(re.findall(r"[^\W\d_]", text))
