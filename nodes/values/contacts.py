"""Email addresses and telephone numbers, kept as typed."""

import re
import unicodedata
from collections.abc import Iterator

from lineage.nodes.values.scanning import Hit
from lineage.nodes.values.text import Text, is_hangul

_LIKE_AN_EMAIL = r"(?<![\w.%+-])(?a:[\w%+][\w.%+'-]{0,63}@[\w.@-]{0,254})"
_EMAIL = r"(?a)[\w%+'-]+(?:\.[\w%+'-]+)*@(?:[a-z\d](?:[a-z\d-]*[a-z\d])?\.)+[a-z][a-z\d-]+"
_PHONE = (
    r"(?<![\da-z@./$€£₩#_-])(?<!\d[,:])(?:\+\d{1,3}[ .-]?)?(?:\(\d{1,4}\)[ .-]?|\d{2,3}\))?"
    r"(?:(?:\d{2,4} )?\d{1,8}(?:[-.]\d{1,8}){1,5}|\d{1,20}(?: \d{2,8}(?![-.:/]?\d)){0,5})(?![\d@]|[-.,:/]\d)"
)
_NOT_A_PHONE = r"(?:19|20)\d\d[-.]\d\d?[-.]\d\d?|\d\d?[-.]\d\d?[-.]\d{4}|\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}"
_UNMISTAKABLE = r"[+(].*|0\d.{7,}|(?:1[-. ])?\d{3}[-. ]\d{3}[-. ]\d{4}|1[568]\d\d-\d{4}"
# Digits said one by one, as in 공일공 1234 5678.
_SPOKEN = r"(?<![가-힣])[공영][공영일이삼사오육칠팔구]{1,3}(?=[ -]?\d)"
_DIGITS = str.maketrans("공영일이삼사오육칠팔구", "00123456789")
# Meant for an address, though no part of it can be used.
_BROKEN_EMAIL = r"(?a)\W*([\w.+-]+ at [\w-]+ dot [a-z]+|@[\w.-]+)\W*"
_CUE = r"(?:\b(?:phone|call|text|mobile|cell|tel|reach|contact)\b|전화|연락처|폰)\D{0,20}"


def read_emails(text: Text, asked: bool) -> Iterator[Hit]:
    if asked and (broken := re.fullmatch(_BROKEN_EMAIL, text.plain)):
        yield Hit(*broken.span(1), "bad_email")
    if "@" not in text.plain:
        return
    # A Korean word may run into the address, as in 메일은kim@example.com이에요.
    spaced = "".join(" " if is_hangul(character) else character for character in text.plain)
    for match in re.finditer(_LIKE_AN_EMAIL, spaced):
        start, end = match.start(), match.start() + len(match[0].rstrip(".-"))
        if re.fullmatch(_EMAIL, text.plain[start:end]) and not spaced[end : end + 1].isalpha():
            yield Hit(start, end, (_as_typed(text, start, end),))
        elif asked:
            yield Hit(start, end, "bad_email")


def read_phones(text: Text, asked: bool) -> Iterator[Hit]:
    digits = re.sub(_SPOKEN, lambda match: match[0].translate(_DIGITS), text.plain)
    for match in re.finditer(_PHONE, digits):
        start, end = match.span()
        if text.noun_follows(end) and (last := re.search(r" \d\d?$", match[0])):
            end = start + last.start()  # "... 5678 12 people"
        written = digits[start:end]
        if re.fullmatch(_NOT_A_PHONE, written) or text.after(end, r"[a-w]| ?(?:원|won\b|dollars\b)"):
            continue
        if 7 <= sum(map(str.isdigit, written)) <= 15:
            if asked or re.fullmatch(_UNMISTAKABLE, written) or text.before(start, _CUE):
                yield Hit(start, end, (_as_typed(text, start, end).translate(_DIGITS),))
        elif asked and text.is_whole_answer(start, end):
            yield Hit(start, end, "bad_phone")


def _as_typed(text: Text, start: int, end: int) -> str:
    visible = "".join(c for c in text.typed(start, end) if unicodedata.category(c) != "Cf")
    return unicodedata.normalize("NFKC", visible)
