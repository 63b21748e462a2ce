"""A text as numbered sentences, and edits to them. What no edit touches keeps its bytes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel

from lineage.base.sentences import split_sentences
from lineage.model.revising.terms import Terms

_LEAD = re.compile(r"\s*(?:>[ \t]*)*(?:(?P<item>[-*+•]|\d{1,3}[.)])[ \t]+|(?P<heading>#{1,6})[ \t]+)?")
_LABEL = re.compile(r"\s*\[\d+\]\s+")
_FULL_STOP = re.compile(r"[.!?…。！？][\"'”’)\]*_`]*$")


class Edit(BaseModel):
    action: Literal["replace", "add", "delete"]
    sentence: int
    text: str


class Edits(BaseModel):
    edits: list[Edit]
    rewrite: bool = False


@dataclass
class Sentence:
    lead: str
    """Indentation, and the mark of a list's item, a heading or a quotation."""
    body: str
    gap: str

    @classmethod
    def of(cls, written: str) -> Sentence:
        kept = written.rstrip()
        lead = _lead(kept)[0]
        return cls(lead, kept[len(lead) :], written[len(kept) :])

    def is_repeated_by(self, text: str) -> bool:
        other = Sentence.of(_unlabelled(text))
        return other.body.split() == self.body.split() and other.lead.strip() in ("", self.lead.strip())

    @property
    def item(self) -> str:
        return _lead(self.lead)["item"] or ""

    @property
    def is_heading(self) -> bool:
        return bool(_lead(self.lead)["heading"])

    @property
    def is_prose(self) -> bool:
        return not self.is_heading and bool(_FULL_STOP.search(self.body[-8:]))


def _lead(text: str) -> re.Match[str]:
    found = _LEAD.match(text)
    assert found is not None
    return found


class Page:
    """Sentences are numbered from 1, and an addition after sentence 0 opens the text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.sentences = dict(enumerate(map(Sentence.of, split_sentences(text)), 1))
        self.terms = {number: Terms(each.body) for number, each in self.sentences.items()}
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def numbered(self) -> str:
        return "\n".join(
            f"[{number}] {each.lead.lstrip()}{' '.join(each.body.split())}"
            + "\n" * (each.gap.count("\n") > 1)
            for number, each in self.sentences.items()
        ).rstrip()

    def misfit(self, edits: Iterable[Edit]) -> str:
        """Why the edits cannot be applied. Empty if they can."""
        changed: dict[int, Edit] = {}
        for edit in edits:
            is_addition, last = edit.action == "add", len(self.sentences)
            if not 1 - is_addition <= edit.sentence <= last + is_addition:
                return f"There is no sentence {edit.sentence}: they are numbered from 1 to {last}."
            if edit.action != "delete" and not edit.text.strip():
                return f"The edit to {edit.action} at sentence {edit.sentence} has no text."
            if not is_addition and changed.setdefault(edit.sentence, edit) != edit:
                return f"Sentence {edit.sentence} has two edits; give it one."
        return ""

    def end_of_list(self, number: int) -> int:
        """Where an item can join a numbered list without taking another's number."""
        start = self._line_start(number)
        if not self.sentences[start].item[:1].isdigit():
            return number
        while (following := self.sentences.get(self._item_end(start) + 1)) and following.item[:1].isdigit():
            start = self._item_end(start) + 1
        return start

    def edited(self, edits: Iterable[Edit]) -> str:
        sentences = {number: replace(each) for number, each in self.sentences.items()}
        added: defaultdict[int, list[Sentence]] = defaultdict(list)
        deleted = set()
        for edit in edits:
            new = Sentence.of(_unlabelled(edit.text).replace("\r\n", "\n").replace("\n", self._newline))
            if edit.action == "add":
                added[min(edit.sentence, len(sentences))].append(new)
            elif edit.action == "delete":
                deleted.add(edit.sentence)
            else:
                old = sentences[edit.sentence]
                old.body = new.body
                if new.lead.strip() and not (old.item and new.item):
                    old.lead = old.lead[: len(old.lead) - len(old.lead.lstrip())] + new.lead
        after: defaultdict[int, list[Sentence]] = defaultdict(list)
        for number, news in sorted(added.items()):
            for new in news:
                self._place(new, number, sentences, after)
        return _joined(
            (sentence, is_old and number in deleted)
            for number in range(len(sentences) + 1)
            for is_old, group in [(True, [sentences[number]] if number else []), (False, after[number])]
            for sentence in group
        )

    def _place(
        self,
        new: Sentence,
        number: int,
        sentences: dict[int, Sentence],
        after: defaultdict[int, list[Sentence]],
    ) -> None:
        """Lays out a new sentence like its neighbours: as an item, on its own line, or in a paragraph."""
        line, paragraph = self._newline, self._newline * 2
        following = self.sentences.get(number + 1)
        start = self._line_start(number) if number else 0
        if start and sentences[start].item and not new.is_heading:
            number = self._item_end(start)
            items = [each for each in (sentences[start], *after[number]) if each.item]
            lead = items[-1].lead.lstrip("\r\n")
            new.lead = re.sub(r"\d+", lambda found: str(int(found[0]) + 1), lead)
            gap = self._gap_between_items(start)
        elif (
            following and following.item and not new.is_heading and not (start and sentences[start].is_prose)
        ):
            new.lead, gap = following.lead.lstrip("\r\n"), line
            new.gap = line
        elif number and sentences[number].is_prose and new.is_prose and not new.lead:
            gap = " "
        else:
            is_row = new.body.startswith("|") or (number and self.sentences[number].gap == line and following)
            gap = line if is_row else paragraph
        if not number:
            opening = sentences[1]
            new.gap = new.gap or (" " if new.is_prose and opening.is_prose and not new.lead else paragraph)
        else:
            above = after[number][-1] if after[number] else sentences[number]
            if new.gap:  # it heads a list, which keeps its distance from what is above
                gap = above.gap
            new.gap, above.gap = new.gap or above.gap, gap
        after[number].append(new)

    def _gap_between_items(self, start: int) -> str:
        """As in this item's own list, and not what sets that apart from another."""

        def kind(number: int) -> tuple[str, int]:
            return self.sentences[number].item[-1:], _indent(self.sentences[number])

        end = self._item_end(start)
        if start > 1 and kind(self._line_start(start - 1)) == kind(start):
            return self.sentences[start - 1].gap
        if end + 1 in self.sentences and kind(end + 1) == kind(start):
            return self.sentences[end].gap
        return self._newline

    def _line_start(self, number: int) -> int:
        while number > 1 and "\n" not in self.sentences[number - 1].gap:
            number -= 1
        return number

    def _item_end(self, start: int) -> int:
        """An item reaches to the end of its line, and over all that is indented beneath it."""
        number, depth = start, _indent(self.sentences[start])
        while (following := self.sentences.get(number + 1)) and (
            "\n" not in self.sentences[number].gap or _indent(following) > depth
        ):
            number += 1
        return number


def _indent(sentence: Sentence) -> int:
    lead = sentence.lead.lstrip("\r\n")
    return len(lead) - len(lead.lstrip())


def _unlabelled(text: str) -> str:
    label = _LABEL.match(text)
    return text[label.end() if label else 0 :].strip()


def _joined(sentences: Iterable[tuple[Sentence, bool]]) -> str:
    """Without the deleted. The wider of the gaps around one stays, and its line keeps its mark."""
    kept: list[Sentence] = []
    lead, last_gap = "", ""
    for sentence, is_deleted in sentences:
        last_gap = sentence.gap
        if not is_deleted:
            kept.append(replace(sentence, lead=sentence.lead or lead))
            lead = ""
            continue
        lead = "" if "\n" in sentence.gap else sentence.lead or lead
        if kept and sentence.gap.count("\n") > kept[-1].gap.count("\n"):
            kept[-1].gap = sentence.gap
    if kept:
        kept[-1].gap = last_gap
    return "".join(f"{each.lead}{each.body}{each.gap}" for each in kept)
