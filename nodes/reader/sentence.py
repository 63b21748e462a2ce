"""An utterance laid out for reading: its clauses, and where it names the form's slots."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from operator import itemgetter

from lineage.nodes.entries import Command
from lineage.nodes.forms import Form
from lineage.nodes.reader.english import stem
from lineage.nodes.reader.vocabulary import Span, occurring, vocabulary
from lineage.nodes.reader.words import CLAUSE_END, INQUIRY


@dataclass(frozen=True)
class Cue:
    span: Span
    slots: frozenset[str]


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def gap(one: Span, other: Span) -> int:
    return max(one[0] - other[1], other[0] - one[1], 0)


def within(cues: list[Cue], span: Span) -> list[Cue]:
    """Those of the cues, which are in order, that start inside the span."""
    first, last = (bisect_left(cues, edge, key=lambda cue: cue.span[0]) for edge in span)
    return cues[first:last]


@lru_cache(maxsize=4)  # each part of the reader lays out the same text
def _cues_and_hints(form: Form, text: str) -> tuple[list[Cue], list[Cue]]:
    return _locate(vocabulary(form).cues, text), _locate(vocabulary(form).hints, text)


def _locate(phrases: Mapping[str, frozenset[str]], text: str) -> list[Cue]:
    if not phrases:
        return []
    found = [(span, phrases[each]) for each, span in occurring(phrases, text)]
    seen = {span for span, _ in found}
    by_stem = dict(zip(map(stem, phrases), phrases.values(), strict=True))
    tokens = list(re.finditer(r"[A-Za-z]+", text))
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        root = stem(token[0])
        if token.span() not in seen and len(root) > 3 and root in by_stem:
            found.append((token.span(), by_stem[root]))
        elif following and (joined := root + following[0].casefold()) in phrases:
            found.append(((token.start(), following.end()), phrases[joined]))
    return [Cue(*pair) for pair in sorted(found, key=itemgetter(0))]


class Sentence:
    def __init__(
        self, text: str, form: Form, asked: Iterable[str], now: datetime, task: str | None = None
    ) -> None:
        self.text = text.replace("’", "'")
        self.form = form
        self.now = now
        self.asked = tuple(name for name in asked if name in form.slots)
        self.task = form.tasks.get(task or "") or next(
            iter(form.tasks.values()) if len(form.tasks) == 1 else iter(()), None
        )
        self.task_slots = form.tasks[task].slots if task and task in form.tasks else ()
        self.vocabulary = vocabulary(form)
        self.cues, self.hints = map(list, _cues_and_hints(form, self.text))
        breaks = [match.span() for match in CLAUSE_END.finditer(self.text)]
        starts, ends = [0, *(end for _, end in breaks)], [*(start for start, _ in breaks), len(text)]
        self.clauses = [span for span in zip(starts, ends, strict=True) if self[span].strip()]

    def __getitem__(self, span: Span) -> str:
        return self.text[span[0] : span[1]]

    def clause(self, span: Span) -> Span:
        """The clause around a span; several joined, if it crosses a comma as a date may."""
        first = bisect_right(self.clauses, span[0], key=itemgetter(1))
        touched = self.clauses[first : bisect_left(self.clauses, span[1], key=itemgetter(0))] or [span]
        return min(span[0], touched[0][0]), max(span[1], touched[-1][1])

    def before(self, span: Span) -> str:
        return self.text[max(self.clause(span)[0], span[0] - 80) : span[0]]

    def after(self, span: Span) -> str:
        return self.text[span[1] : min(self.clause(span)[1], span[1] + 80)]

    def placed(self, command: Command) -> tuple[Span, Command]:
        start = max(0, self.text.find(command.words))
        return (start, start + len(command.words)), command

    def named(self, clause: Span) -> dict[str, Span]:
        """The slots that a clause names unmistakably, each with the longest words that do."""
        cues = [cue for cue in within(self.cues, clause) if len(cue.slots) == 1]
        cues.sort(key=lambda cue: cue.span[1] - cue.span[0])
        return {name: cue.span for cue in cues for name in cue.slots}

    def is_question(self, clause: Span) -> bool:
        return "?" in self.text[clause[1] : clause[1] + 2] or "？" in self[clause]

    def is_inquiry(self, span: Span, slots: Iterable[str] | None = None) -> bool:
        """Whether the words are in a question about something, and no answer: "is it open on Sunday?"."""
        answers = self.asked if slots is None else set(slots) & set(self.asked)
        return not answers and bool(INQUIRY.search(self.before(span) + self[span]))

    def without(self, clause: Span, spans: Iterable[Span], text: str = "") -> str:
        """The clause with those spans blanked out, at the same offsets."""
        letters = list((text or self.text)[slice(*clause)])
        for start, end in spans:
            for index in range(max(start, clause[0]), min(end, clause[1])):
                letters[index - clause[0]] = " "
        return "".join(letters)
