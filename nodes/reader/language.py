"""Which language an utterance is in."""

from collections.abc import Iterable

from lineage.nodes.reader.framing import is_everyday
from lineage.nodes.reader.words import FUNCTION_WORDS, HANGUL, KOREAN_PREDICATE, WORD


def detect_language(text: str, names: Iterable[str] = ()) -> tuple[str | None, bool]:
    """The language, and whether the text is a sentence of it. `names` belong to no language."""
    script = "ko" if HANGUL.search(text) else "en" if any(map(str.isalpha, text)) else None
    for name in names:
        text = text.replace(name, " ")
    words = WORD.findall(text.casefold())
    korean = [word for word in words if HANGUL.search(word)]
    latin = [word for word in words if word.isascii() and word[0].isalpha()]
    grammar = sum(word in FUNCTION_WORDS for word in latin)
    if grammar > len(korean) or (len(latin) > 2 and not korean):
        return "en", len(latin) > 1
    spoken = any(
        (is_everyday(word) and not word[0].isdigit())
        or KOREAN_PREDICATE.search(word)
        or word.endswith(("요", "야", "랑"))
        for word in korean
    )
    return script, spoken or sum(not word[0].isdigit() for word in korean) > 1
