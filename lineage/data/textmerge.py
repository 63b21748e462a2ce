"""Three-way merge of text, by sentence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lineage.data.prose import Prose, join, words_of
from lineage.data.weaving import Row, Weave

# How many sentences on each side may be a part of the same statement, and the share of words that shows it.
_REACH = 3
_MOSTLY = 0.7


@dataclass
class Sentence:
    """One place in each version, empty where that has nothing, and what the merge keeps of it."""

    row: Row
    base: str
    yours: str
    theirs: str
    kept: str
    is_clash: bool

    @property
    def is_only_theirs(self) -> bool:
        return bool(self.kept) and not self.base and not self.yours


def merge_text(texts: Sequence[str]) -> tuple[str, list[tuple[int, Sentence]]]:
    """The merge of base, yours and theirs, and the sentences that clash, each with its number in it."""
    versions = list(map(Prose, texts))
    breaks = (versions[1].breaks, versions[2].breaks)
    weave = Weave([prose.items for prose in versions], versions[1].is_distinctive, breaks)
    sentences = [_sentence(versions, row) for row in weave.rows]
    for index, sentence in enumerate(sentences):
        if sentence.yours and (sentence.is_clash or not (sentence.base or sentence.theirs)):
            _take_in_neighbours(sentences, index)
    merged: list[tuple[Row, str]] = []
    clashes = []
    for sentence in sentences:
        if sentence.is_clash:
            clashes.append((len(merged) + 1, sentence))
        if sentence.kept:
            merged.append((sentence.row, sentence.kept))
    return join(versions, merged), clashes


def _sentence(versions: Sequence[Prose], row: Row) -> Sentence:
    sides = list(zip(versions, row, strict=True))
    base, yours, theirs = ("" if at is None else prose.sentences[at] for prose, at in sides)
    old, mine, other = ("" if at is None else prose.keys[at] for prose, at in sides)
    # Wrapping a sentence anew gives way to a change in its words.
    kept = theirs if yours == base or mine == old != other else yours
    return Sentence(row, base, yours, theirs, kept, len({old, mine, other}) == 3)


def _take_in_neighbours(sentences: list[Sentence], index: int) -> None:
    """What they split off your sentence, joined it to, or added in nearly your words would say it twice."""
    mine = sentences[index]
    for other, is_before in _neighbours(sentences, index):
        if other.is_only_theirs and (_is_split_off(mine, other) if mine.base else _is_echo(mine, other)):
            other.kept = ""
        elif mine.base and not mine.theirs and _is_joined_to(mine, other):
            other.kept = other.yours
        else:
            continue
        parts = [other.theirs, mine.theirs] if is_before else [mine.theirs, other.theirs]
        mine.theirs, mine.is_clash = " ".join(filter(None, parts)), True


def _neighbours(sentences: list[Sentence], index: int) -> Iterator[tuple[Sentence, bool]]:
    """Outwards on each side, as far as the first sentence of the base."""
    before = sentences[max(0, index - _REACH) : index][::-1]
    for side in (before, sentences[index + 1 : index + 1 + _REACH]):
        for other in side:
            yield other, side is before
            if other.base:
                break


def _words(text: str) -> set[str]:
    return set(words_of(text))


def _is_mostly_in(words: set[str], text: str) -> bool:
    return bool(words) and len(words & _words(text)) >= _MOSTLY * len(words)


def _is_split_off(mine: Sentence, other: Sentence) -> bool:
    return bool(mine.theirs) and _is_mostly_in(_words(other.theirs) - _words(mine.theirs), mine.base)


def _is_joined_to(mine: Sentence, other: Sentence) -> bool:
    is_changed_by_them = bool(other.base) and other.yours == other.base != other.kept
    return is_changed_by_them and _is_mostly_in(_words(mine.base) - _words(other.base), other.theirs)


def _is_echo(mine: Sentence, other: Sentence) -> bool:
    fewer, more = sorted((_words(mine.yours), _words(other.theirs)), key=len)
    return len(fewer) > 2 and fewer <= more and len(fewer) >= _MOSTLY * len(more)
