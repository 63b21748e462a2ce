"""What the readers of numeric kinds share: text with every number in digits, and a table of patterns."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from lineage.nodes.values import numerals_en
from lineage.nodes.values.text import Edit, Text, is_hangul
from lineage.nodes.values.types import Kind, Problem, Scalar

# Not a piece of a date, a time, a version or an address.
NUMBER = r"(?<!\d)(?<!\d[.,:/])\d{1,40}(?:\.\d{1,12})?(?![.,:/]?\d)"
_SPACED = r"(?<![\d+#])(?<!\d[.,:/])(?<!\d{3} )[1-9]\d{0,2}(?:[ ']\d{3}){1,5}(?!\d|[ -]\d{4}| \d{3}|[:/]\d)"
_TAKES_A_NUMBER = (
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?|room|table|gate|number|no\.|party of) "
)
# Hundredths of anything below this fit the 64-bit integers of the rules.
LIMIT = 10**16

# The possible values, likeliest first; or what is wrong; or None when the words turn out to be no value.
Reading = tuple[Scalar, ...] | Problem | None


class Hit(NamedTuple):
    """A reading of `plain[start:end]`."""

    start: int
    end: int
    reading: Reading


@dataclass(frozen=True)
class Utterance(Text):
    """Folded text in which "twenty-one" and 이십일 are both 21."""

    now: datetime
    asked: bool
    korean: bool
    scales: dict[int, tuple[int, ...]]  # by where the number starts in the source

    @classmethod
    def read(cls, source: str, kind: Kind, now: datetime, asked: bool) -> "Utterance":
        text = Text.fold(source)
        korean = any(map(is_hangul, text.plain))
        if kind in ("int", "number", "money"):
            text = text.edited(_spaced_thousands(text))
        scales: dict[int, tuple[int, ...]] = {}
        for language in ("ko", "en") if korean else ("en",):
            if language == "ko":
                from lineage.nodes.values import numerals_ko

                numerals = list(numerals_ko.numerals(text, kind, asked))
            else:
                numerals = list(numerals_en.numerals(text, kind))
            scales |= {text.starts[numeral.start]: numeral.scales for numeral in numerals}
            text = text.edited((numeral.start, numeral.end, numeral.digits()) for numeral in numerals)
        return cls(source, text.plain, text.starts, text.ends, now, asked, korean, scales)

    def scales_at(self, position: int) -> tuple[int, ...]:
        return self.scales.get(self.starts[position], ())

    def range_start(self, low: Decimal, high: Decimal, high_position: int) -> Decimal:
        """The lower end of a range, which may lean on the scale of the upper: "1-2k", 100~150만."""
        return max((low * s for s in self.scales_at(high_position) if low * s <= high), default=low)

    def is_spelled(self, position: int) -> bool:
        return not self.source[self.starts[position]].isdigit()


def _spaced_thousands(text: Text) -> Iterator[Edit]:
    """12 500 and 12'500 as 12500. An ordinary space may also part two numbers: "July 20 500 dollars"."""
    for match in re.finditer(_SPACED, text.plain):
        start, end = match.span()
        labels = text.before(start, _TAKES_A_NUMBER) or text.after(end, "[만억k]")
        counts = text.before(start, "[$€£₩]") and text.after(end, " ?(?:people|guests|persons|명)")
        if " " not in text.typed(start, end) or not (labels or counts):
            yield start, end, re.sub("[ ']", "", match[0])


# A cheap pattern that must occur in the text before the costly one is compiled; the costly one; its reader.
Rule = tuple[str, str, Callable[[re.Match[str], Utterance], Reading]]


def scan(text: Utterance, rules: Iterable[Rule], invalid: Problem) -> Iterator[Hit]:
    """Every match of every rule. One whose value cannot be built has the problem `invalid`."""
    for cue, pattern, read in rules:
        if not re.search(cue, text.plain):
            continue
        compiled, position = re.compile(pattern), 0
        while match := compiled.search(text.plain, position):
            try:
                reading = read(match, text)
            except (ValueError, ArithmeticError):
                reading = invalid
            if reading:
                yield Hit(*match.span(), reading)
            # A refused match may hide a good one that starts inside it.
            position = match.end() if reading else match.start() + 1


def longest(hits: Iterable[Hit]) -> list[Hit]:
    """Of hits that overlap, the longest; of equals, the first given."""
    taken: set[int] = set()
    kept = []
    for hit in sorted(hits, key=lambda hit: hit.start - hit.end):
        if taken.isdisjoint(range(hit.start, hit.end)):
            taken.update(range(hit.start, hit.end))
            kept.append(hit)
    return sorted(kept, key=lambda hit: hit.start)
