"""Plain numbers. A range such as "2-3" is one finding with both ends as readings."""

import re
from collections.abc import Iterator
from decimal import Decimal

from lineage.nodes.values.scanning import LIMIT, NUMBER, Hit, Reading, Utterance, scan

_PATTERN = (
    rf"(?P<minus>(?<![\w)-])-|\b(?:minus|negative) |(?:마이너스|영하) ?)?(?P<low>{NUMBER})"
    rf"(?: ?[-~] ?(?P<high>{NUMBER}))?"
)
_DETERMINER = r"\b(?:the|this|that|which|no|any|some|each|every|another|other|either|my|your|an?)"


def read_numbers(text: Utterance) -> Iterator[Hit]:
    return scan(text, [(r"\d", _PATTERN, _number)], "too_large")


def read_ints(text: Utterance) -> Iterator[Hit]:
    for hit in read_numbers(text):
        if isinstance(hit.reading, tuple):
            whole = tuple(int(n) for n in hit.reading if isinstance(n, Decimal) and n == int(n))
            hit = hit._replace(reading=whole if len(whole) == len(hit.reading) else "not_whole")
        yield hit


def _number(match: re.Match[str], text: Utterance) -> Reading:
    start, end = match.span()
    if text.before(start, r"[a-z_@#]|[a-z\d]-") or text.after(
        end, r"-\d|[_@]|(?:st|nd|rd|th)\b| ?[ap]\.?m\b"
    ):
        return None
    if text.after(end, "[a-z]") and not (text.asked and text.after(end, r"(?![mb]\b)[a-z]+\b")):
        return None
    if text.typed(start, end).lower() == "one" and _is_pronoun(text, start, end):
        return None
    ends = [Decimal(match["low"]) * (-1 if match["minus"] else 1)]
    if match["high"]:
        high = Decimal(match["high"])
        if high <= ends[0] or match["high"].startswith("0") or len(match["low"]) == 3 < len(match["high"]):
            return None  # a code or a telephone number
        ends = [text.range_start(ends[0], high, match.start("high")), high]
    return "too_large" if any(abs(number) >= LIMIT for number in ends) else tuple(ends)


def _is_pronoun(text: Utterance, start: int, end: int) -> bool:
    if text.after(end, r"[ -](?:way|another|moment|sec|second|more thing|of (?!us))\b|'s"):
        return True
    if text.before(start, r"\ban? ") and text.noun_follows(end):
        return False  # "a one hour slot"
    if text.before(start, rf"{_DETERMINER} "):
        return not (text.asked and text.before(start, r"\b(?:just the|make that|no) "))
    if text.before(start, r"\b(?:for|just|only|of|is|be|it|to) "):
        return False
    if text.before(start, rf"{_DETERMINER} (?:\w+ ){{1,2}}") and not text.noun_follows(end):
        return True
    return not text.asked and (
        not text.noun_follows(end) or bool(text.after(end, " (?:may|might|must|near)"))
    )
