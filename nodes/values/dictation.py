"""Whether a phone number or an email address was said, however it was written or spelt out."""

import re
import unicodedata

_DIGIT_NAMES = "zero|oh|공|영 one|일 two|이 three|삼 four|사 five|오 six|육 seven|칠 eight|팔 nine|구"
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
