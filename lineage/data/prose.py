"""Text taken apart for a merge, into sentences and what stands between them, and put together again."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lineage.base.sentences import split_sentences
from lineage.data.alignment import Features, Items
from lineage.data.weaving import Row

_MARKER = re.compile(r"\s*(?:(?:[-*+•]|\d{1,3}[.)])[ \t]+(?=\S))?")
_NUMBERED = re.compile(r"^([ \t]*+)(\d+)", re.MULTILINE)
_WORD = re.compile(r"\d+(?:[.,]\d+)*|[\u3040-\ud7a3]+|[^\W_\u3040-\ud7a3]+")
_FULL_STOP = re.compile(r"[.!?…。！？]\W{0,3}$")
_STEM = 5


def words_of(text: str) -> Features:
    """Stems, so that a word matches its other forms. Korean goes by pairs of letters."""
    stems = []
    for word in _WORD.findall(text.lower()):
        if word[0] >= "\u3040":
            stems += [word[start : start + 2] for start in range(max(1, len(word) - 1))]
        else:
            stems.append(word[:_STEM].removesuffix("s") or word if word.isalpha() else word)
    return dict.fromkeys(stems, 1.0)


class Prose:
    """Each sentence has a *lead*: the white space and list marker before it, which merge apart from it."""

    def __init__(self, text: str) -> None:
        self.leads: list[str] = []
        self.sentences: list[str] = []
        self.tail = ""
        for piece in split_sentences(text):
            marker = _MARKER.match(piece)
            start = marker.end() if marker else 0
            sentence = piece[start:].rstrip()
            self.tail += piece[:start]
            if sentence:
                self.leads.append(self.tail)
                self.sentences.append(sentence)
                self.tail = piece[start + len(sentence) :]
        self.keys = [" ".join(sentence.split()) for sentence in self.sentences]
        self.breaks = [_strength(lead) for lead in self.leads]
        self.items = Items(self.keys, lambda index: words_of(self.sentences[index]))

    def is_distinctive(self, index: int) -> bool:
        """Fences, tables' rows and lines of code are repeated with good reason."""
        sentence = self.sentences[index]
        is_listed = bool(self.leads[index].strip()) or sentence.startswith("#")
        return is_listed or bool(_FULL_STOP.search(sentence[-4:]))

    def leads_among(self, kept: set[int | None]) -> dict[int | None, tuple[int | None, str]]:
        """For each kept sentence, the kept one before it, and its lead. A dropped one hands on its break."""
        found: dict[int | None, tuple[int | None, str]] = {}
        previous, carried = -1, ""
        for index, lead in enumerate(self.leads):
            if index == 0 or _strength(lead) >= _strength(carried):
                is_opening = index > 0 and previous < 0 and not _strength(lead)
                carried = carried if is_opening else lead
            elif _strength(lead):
                carried = carried[: carried.rfind("\n") + 1] + lead[lead.rfind("\n") + 1 :]
            if index in kept:
                found[index] = (previous, carried)
                previous, carried = index, ""
        return found


def _strength(lead: str) -> int:
    return min(2, lead.count("\n"))


def join(versions: Sequence[Prose], merged: Sequence[tuple[Row, str]]) -> str:
    """The merged sentences, each led as in the version where it follows the same sentence."""
    base, yours, theirs = versions
    leads = [prose.leads_among({row[side] for row, _ in merged}) for side, prose in enumerate(versions)]
    parts: list[str] = []
    above = Row(-1, -1, -1)
    for row, sentence in merged:
        own = {side: leads[side][row[side]] for side in range(3) if row[side] is not None}
        fitting = {side: lead for side, (previous, lead) in own.items() if previous == above[side]}
        if 1 in fitting and (2 not in fitting or 0 not in own or fitting[1] != own[0][1]):
            lead = fitting[1]
        else:
            lead = own[2 if 2 in own else 1][1]
        if not parts:
            is_first = 0 in (row.yours, row.theirs) and lead in (*yours.leads[:1], *theirs.leads[:1])
            lead = lead if is_first else lead[lead.rfind("\n") + 1 :] if _strength(lead) else lead.lstrip()
        elif not fitting.keys() & {1, 2}:
            lead = _bridge(versions, above, row, lead)
        parts += [lead, sentence]
        above = row
    if all(_renumbered(prose.leads) == prose.leads for prose in (yours, theirs)):
        parts[::2] = _renumbered(parts[::2])
    return "".join(parts) + (theirs.tail if yours.tail == base.tail else yours.tail)


def _renumbered(leads: list[str]) -> list[str]:
    """When both sides add to a numbered list, a number would stand twice."""
    last: dict[str, int] = {}
    renumbered = []
    for lead in leads:
        if numbered := _NUMBERED.search(lead):
            indent, number = numbered[1], int(numbered[2])
            if 1 < number <= last.get(indent, 0):
                number = last[indent] + 1
                lead = f"{lead[: numbered.start(2)]}{number}{lead[numbered.end(2) :]}"
            last[indent] = number
        renumbered.append(lead)
    return renumbered


def _bridge(versions: Sequence[Prose], above: Row, row: Row, lead: str) -> str:
    """The lead between two sentences that are neighbours in no version."""
    if _strength(lead):
        return lead
    prose, index = (versions[1], above.yours) if above.yours is not None else (versions[2], above.theirs)
    assert index is not None
    following = prose.leads[index + 1] if index + 1 < len(prose.leads) else prose.tail
    line_break = following[: following.rfind("\n") + 1]
    if not lead[:1].isspace():  # it opened a text, so it has no lead of its own
        return (line_break or ("\n" if lead.strip() else " ")) + lead
    is_line = not _FULL_STOP.search(prose.sentences[index][-4:])
    return line_break if is_line and line_break else lead
