"""Text as sentences, in English and Korean, prose and Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_FENCE = re.compile(r"[ \t]*(`{3,}+(?!.*`)|~{3,})")
# A heading, a table's row, a rule or an underline.
_WHOLE_LINE = re.compile(r"[ \t]*(?:#{1,6}(?:\s|$)|\||[-=*_]{3,}\s*$)")
_MARKER = r"(?:[-*+•]|\(?(?:\d{1,3}|[a-zA-Z가나다라마바사])[.)])[ \t]+"
_ITEM = re.compile(rf"[ \t>]*(?:\*\*)?{_MARKER}")
_LABEL = re.compile(r"[ \t]*(?:\*\*)?(?:[A-Z가-힣][\w-]{0,20} ?){1,3}+(?:\*\*)?:")
_CLOSERS = "\"'”’)\\]»」』*_`"
_END = re.compile(rf"(?<![.!?…])([.!?…]++)[{_CLOSERS}]*+(?:\[\^?\d+\])*+\s+|[。！？]++[{_CLOSERS}]*+\s*")
_ENDED = re.compile(rf"[.!?…。！？:][{_CLOSERS}]*$")
_LAST_WORD = re.compile(r"[A-Za-z0-9.]*$")
_TITLES = re.compile(
    r"Mrs?|Ms|Dr|Prof|St|Mt|Gen|Gov|Sen|Rev|Capt|Dept|vs|[Cc]f|[Ee]\.g|[Ii]\.e|[Aa]pprox|incl"
)
_BEFORE_NUMBERS = re.compile(
    r"nos?|figs?|eq|sec|ch|vol|pp?|art|est|ca|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec",
    re.IGNORECASE,
)
_DOTTED_DATE = re.compile(r"\d{4}\. ?\d\d?\.(?: ?\d\d?\.)?")
_INITIALS = re.compile(r"[A-Z](?:\.[A-Z])*")
# As in "Option B", where the letter is no initial.
_LETTERED = re.compile(r"(?:[A-Z][a-z]+|[가-힣]) [A-Z]$")
_ONLY_LETTERS = re.compile(r"(?:[A-Z]\d*[.!?] ?){1,4}+(?![A-Z][a-z])")
_OPENERS = re.compile(r"(?:The|This|That|These|It|We|They|He|She|I|You|An?|In|If|But|Our|There)\s")
_QUOTING = re.compile(r"(?:이?라고|하고|이?라며|하며|이?라는)\s")
# A line this wide that stops short of a full stop was probably wrapped.
_WRAPPED_WIDTH = 55


def split_sentences(text: str) -> list[str]:
    """The sentences of `text`, each with the white space after it, so that they join to `text` again.

    A heading, a table's row and a line of fenced code are one sentence each. A list's marker belongs to the
    item's first sentence. A sentence that is wrapped over several lines stays whole.
    """
    sentences: list[str] = []
    for block, is_prose in _blocks(text):
        sentences += _split_prose(block) if is_prose else [block]
    return sentences


def _blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Runs of lines that no sentence crosses, and whether each is prose."""
    lines: list[str] = []
    fence = ""
    is_prose = started = False
    for line in _LINE.findall(text):
        if line.isspace():
            lines.append(line)
            continue
        mark = _FENCE.match(line)
        stands_alone = bool(fence or mark or _WHOLE_LINE.match(line))
        if started and (stands_alone or not is_prose or not _continues(lines[-1], line)):
            yield "".join(lines), is_prose
            lines = []
        lines.append(line)
        is_prose, started = not stands_alone, True
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence) and not line[mark.end() :].strip():
            fence = ""
    if lines:
        yield "".join(lines), is_prose


def _continues(above: str, line: str) -> bool:
    above, start = above.rstrip(), line.lstrip(" \t>")[:1]
    if not above or _ITEM.match(line) or _LABEL.match(line):
        return False
    if above.endswith((",", ".")):  # a full stop may be an abbreviation's
        return True
    width = len(above) + sum(letter >= "\u1100" for letter in above)
    if start.islower():
        return width >= _WRAPPED_WIDTH // 2 or bool(_END.search(f"{above} {line} "))
    return width >= _WRAPPED_WIDTH and not _ENDED.search(above[-8:])


def _split_prose(block: str) -> Iterator[str]:
    start = 0
    marker = _ITEM.match(block)
    if marker and _ONLY_LETTERS.match(block, marker.end()) and marker[0][0].isupper():
        marker = None
    for end in _END.finditer(block, marker.end() if marker else 0):
        if end.end() < len(block) and _ends_sentence(block, end):
            yield block[start : end.end()]
            start = end.end()
    yield block[start:]


def _ends_sentence(block: str, end: re.Match[str]) -> bool:
    if end[1] is None:
        return True
    following = block[end.end()]
    last_word = _LAST_WORD.search(block[max(0, end.start() - 12) : end.start()])
    word = last_word[0] if last_word else ""
    if end[0].rstrip() != ".":
        return not following.islower() and not _QUOTING.match(block, end.end())
    if _TITLES.fullmatch(word):
        return False
    if following.isdigit() and _BEFORE_NUMBERS.fullmatch(word):
        return False
    if word.isdigit() and _in_dotted_date(block, end.start()):
        return "\n" in end[0]
    if _INITIALS.fullmatch(word):
        if _OPENERS.match(block, end.end()) or "\n" in end[0] or _ONLY_LETTERS.match(block, end.end()):
            return True
        return len(word) == 1 and bool(_LETTERED.search(block[max(0, end.start() - 24) : end.start()]))
    # A small letter starts a sentence too, unless what precedes it looks shortened.
    return not (
        following.islower() and ("." in word or word.lower() in ("etc", "inc", "ltd", "co", "corp", "al"))
    )


def _in_dotted_date(block: str, position: int) -> bool:
    """Korean writes a date as 2025. 3. 1."""
    dates = _DOTTED_DATE.finditer(block, max(0, position - 12), position + 9)
    return any(date.start() < position < date.end() for date in dates)
