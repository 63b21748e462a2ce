"""Values that are known by their shape wherever they stand: a form's `pattern`, an address, a name."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import cast

from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.own_patterns import matches
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import words
from lineage.nodes.reader.framing import is_everyday
from lineage.nodes.reader.sentence import Sentence
from lineage.nodes.values import Found, Kind

_TOKEN = Pattern(rf"[가-힣]+?(?={words.PARTICLE}{{0,2}}(?![가-힣]))|[^\W_가-힣]+|\S")
_CUT = Pattern(r"\d[-.,/:]\d|[A-Za-z\d][-_@'][A-Za-z\d]")
_GROUPED = Pattern(r"[A-Za-z]{0,4}\d[A-Za-z\d]*(?:[ -][A-Za-z]{0,4}\d[A-Za-z\d]*)+")
_MOST_TOKENS = 16
# A shorter number could as well be an amount or a count.
_TELLING_DIGITS = 6


@lru_cache(maxsize=64)
def with_plain_text(form: Form) -> Form:
    """The form as the reader takes it: names and addresses are text that has a known shape."""
    slots = {name: _as_text(slot) for name, slot in form.slots.items()}
    return (
        form if all(slots[name] is slot for name, slot in form.slots.items()) else replace(form, slots=slots)
    )


def _as_text(slot: Slot) -> Slot:
    if slot.type in ("name", "address"):
        return replace(slot, type="text", _shape="person" if slot.type == "name" else "address")
    if any(part.type in ("name", "address") for part in slot.slots.values()):
        return replace(slot, slots={name: _as_text(part) for name, part in slot.slots.items()})
    return slot


def spotted(sentence: Sentence, slot: Slot) -> Iterator[tuple[Found, bool]]:
    """Each value of the slot, and whether it counts only if the slot was asked for or named."""
    kind = cast(Kind, "text")
    if slot.pattern and slot.type == "text":
        # What a pattern leaves open at either end is the rest of a word, not of the sentence.
        pattern = re.sub(r"^\.\*|(?<!\\)\.\*$", r"\\S*", slot.pattern)
        broad = any(matches(pattern, each) for each in ("hello", "12", "3pm"))
        for start, end, value in _matching(sentence.text, pattern):
            short = value.isalpha() or (value.isdecimal() and len(value) < _TELLING_DIGITS)
            yield Found(kind, start, end, value), broad or short
    elif slot._shape:
        from lineage.nodes.reader.addresses import addresses_in
        from lineage.nodes.reader.people import people_in

        for span in addresses_in(sentence, slot) if slot._shape == "address" else people_in(sentence, slot):
            yield Found(kind, *span, sentence[span]), False


def without_codes(sentence: Sentence) -> str:
    """The text with what surely matches a slot's pattern blanked out, at the same offsets."""
    slots = [slot for slot in sentence.form.slots.values() if slot.pattern]
    codes = [(each.start, each.end) for slot in slots for each, loose in spotted(sentence, slot) if not loose]
    return sentence.without((0, len(sentence.text)), codes)


def spellings(text: str) -> Iterator[str]:
    """As typed; then, for a code, in capitals and without the gaps between its groups of digits."""
    yield text
    if any(map(str.isdigit, text)):
        plain = unicodedata.normalize("NFKC", text)
        yield from (plain, plain.upper())
        if _GROUPED.fullmatch(plain):
            yield re.sub("[ -]", "", plain).upper()


def _matching(text: str, pattern: str) -> Iterator[tuple[int, int, str]]:
    """Runs of whole tokens are tried, so that no value is cut out of a longer one, and anchors hold."""
    tokens = [each.span() for each in _TOKEN.finditer(text)]
    for n, (start, _) in enumerate(tokens):
        if _is_cut(text, start):
            continue
        for first, end in tokens[n : n + _MOST_TOKENS]:
            word, typed = text[first:end], text[start:end]
            alone = text[first - 1 : first] in ("", " ") and text[end : end + 1] in ("", " ")
            if alone and word.isalpha() and not word.isupper() and is_everyday(word):
                break
            if _is_cut(text, end) or not (any(map(str.isdigit, typed)) or (typed.isupper() and typed[1:])):
                continue
            if value := next(
                (each for each in dict.fromkeys(spellings(typed)) if matches(pattern, each)), None
            ):
                yield start, end, value


def _is_cut(text: str, at: int) -> bool:
    return any(_CUT.fullmatch(text, start, start + 3) for start in (at - 2, at - 1) if start >= 0)
