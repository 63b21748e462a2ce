"""Languages that only a model knows."""

import re

from lineage.nodes.entries import Utterance
from lineage.nodes.reader.english import is_common
from lineage.nodes.reader.words import HANGUL, WORD

UNNAMED = "und"
"""The ISO code of a language that was not identified."""
_OTHER_SCRIPT = r"[^\W\d_a-zA-ZÀ-ɏᄀ-ᇿㄱ-ㆎ가-힣µ²³ªº]"


def foreign_language(turn: Utterance, named: str) -> str | None:
    """The message's language, if it is neither English nor Korean. The model's word must be plausible."""
    code = named.strip().lower().partition("-")[0]
    code = code if re.fullmatch("[a-z]{2}", code) else ""
    if code in ("en", "ko") or HANGUL.search(turn.text):
        return None
    tokens = WORD.findall(re.sub(r"\S*@\S*", " ", turn.text[:500]))
    # Capitals after the first word mark names, which belong to no language.
    spoken = [each for n, each in enumerate(tokens) if each.isalpha() and (not n or not each.istitle())]
    english = sum(each.isascii() and is_common(each) for each in spoken)
    if re.search(_OTHER_SCRIPT, turn.text) and not english:
        return code or turn.foreign or UNNAMED
    if not spoken or (english > 0.6 * len(spoken) and len(spoken) > 1):
        return None
    if code and (len(spoken) > 1 or code == turn.foreign or (not spoken[0].istitle() and not english)):
        return code
    accented = any(not each.isascii() and each.islower() for each in spoken)
    return (turn.foreign or UNNAMED) if accented and 3 * english <= len(spoken) > 1 else None
