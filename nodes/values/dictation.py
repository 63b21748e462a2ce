"""Whether a contact, a text or an amount was said, however it was written or spelt out."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from difflib import SequenceMatcher

from lineage.nodes.values.finder import find
from lineage.nodes.values.types import Kind

_DIGIT_NAMES = "zero|oh|공|영 one|일 two|이 three|삼 four|사 five|오 six|육 seven|칠 eight|팔 nine|구"
_STANDARDISED: tuple[Kind, ...] = ("number", "date", "time", "money", "duration")
_ALIKE = 0.75
_SIGN_NAMES = r"(?i)\b(?:at|dot|dash|hyphen|underscore)\b|골뱅이|닷|점"


def digits_of(written: object) -> str:
    return re.sub(r"\D", "", unicodedata.normalize("NFKC", str(written)))


def _letters_of(address: str) -> str:
    return re.sub(r"[\W_]", "", address.casefold())


def contact_said(contact: str, words: str, read: list[str], *, phone: bool) -> list[str]:
    """What to keep of a claimed contact: one that code `read` in the words, or itself if it was dictated."""
    bare = digits_of if phone else _letters_of
    if read:
        return [each for each in read if bare(each) == bare(contact)] or read[:1]
    if not phone:
        return [contact] if bare(re.sub(_SIGN_NAMES, "", words)) == bare(contact) else []
    for digit, names in enumerate(_DIGIT_NAMES.split()):
        words = re.sub(rf"(?i)(?<![a-z])(?:{names})(?![a-z]|요|에요)", str(digit), words)
    return [contact] if bare(words) == bare(contact) and len(bare(contact)) > 6 else []


def respelt(text: str, words: str, now: datetime) -> list[str]:
    """What to keep of a text that is another spelling of the words: "the 3rd", and not its date."""
    if _letters_of(text) == _letters_of(words):
        return [text if re.fullmatch(r"\w(?:\W+\w)+", words) else words]  # K-A-T-E is Kate
    for kind in _STANDARDISED:
        meant, said = find(kind, text, now=now), find(kind, words, now=now, asked=True)
        if said and [(each.start, each.end) for each in meant] == [(0, len(text))]:
            values = [getattr(each, "amount", each) for each in (said[0].value, *said[0].alternatives)]
            if kind == "date" or getattr(meant[0].value, "amount", meant[0].value) in values:
                return [text if kind == "number" else words]
    parts = re.findall(r"\w+", text.casefold())
    if parts and set(parts) <= set(re.findall(r"\w+", words.casefold())):
        return [text]
    alike = SequenceMatcher(None, _letters_of(text[:200]), _letters_of(words[:200])).ratio() >= _ALIKE
    return [words] if alike else []


def has_figures(amount: Decimal, said: Iterable[object], *, partly: bool) -> bool:
    """Whether the amount has the figures that were said, zeros aside; or, if `partly`, begins with them."""
    written, wanted = (digits_of(each).replace("0", "") for each in ("".join(map(str, said)), f"{amount:f}"))
    return wanted.startswith(written) if partly else written == wanted != ""
