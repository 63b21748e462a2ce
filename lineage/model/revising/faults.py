"""What code can tell by itself: which sentences say what was changed, and what a text does not say yet."""

from __future__ import annotations

from collections import Counter
from typing import Literal, NamedTuple

from lineage.data.changes import Change, read_changes
from lineage.model.revising.edits import Page
from lineage.model.revising.terms import Terms, is_korean, likeness, share


class Shift:
    """One change, with the terms that it took away and those that it brought."""

    def __init__(self, change: Change, *, is_guess: bool = False) -> None:
        self.change, self.is_guess = change, is_guess
        self.old, self.new = Terms(change.old), Terms(change.new)
        self.gone, self.come = self.old.all - self.new.all, self.new.all - self.old.all
        self.gone_figures = self.gone & self.old.figures.keys()
        self.come_figures = self.come & self.new.figures.keys()
        self.context = (self.old.words & self.new.words if change.new else self.old.words) - self.gone_figures

    def swaps(self) -> dict[str, str]:
        """Each old figure with the new one as it is written, if they pair off."""
        old = [figure for figure in self.old.figures if figure in self.gone]
        new = [written for figure, written in self.new.figures.items() if figure in self.come]
        return dict(zip(old, new, strict=True)) if len(old) == len(new) else {}


class Fault(NamedTuple):
    kind: Literal["outdated", "withdrawn", "missing"]
    shift: Shift
    sentence: int
    """The one that is stale, or the one that an addition would best follow."""
    is_sure: bool = False
    """Otherwise a model may overrule it."""


class Review:
    """Compares drafts of one text with the changes that an instruction lists."""

    def __init__(self, page: Page, instruction: str) -> None:
        changes = read_changes(instruction)
        self.lists_changes = bool(changes)
        self._original = page
        self._is_korean = is_korean(page.text)
        self._spread = Counter(term for terms in page.terms.values() for term in terms.all)
        self.shifts = _distinct(changes) if changes else _guessed(page, instruction)
        self._stood = {fault.shift for fault in self._stale(page)}

    def faults(self, page: Page) -> list[Fault]:
        missing = [shift for shift in self.shifts if self._is_due(shift) and not self.carries(page, shift)]
        stale = self._stale(page)
        pending = {fault.shift for fault in stale}
        return stale + [
            Fault("missing", shift, best_place(page, shift.new)) for shift in missing if shift not in pending
        ]

    def _stale(self, page: Page) -> list[Fault]:
        return [
            Fault(
                "outdated" if shift.change.new else "withdrawn", shift, number, is_sure and not shift.is_guess
            )
            for number, terms in page.terms.items()
            for shift in self.shifts
            if (is_sure := self.staleness(terms, shift)) is not None
        ]

    def suggestion(self, page: Page, fault: Fault) -> str | None:
        """What a stale sentence could become: empty if it could go, and `None` if code cannot tell."""
        sentence, shift = page.terms[fault.sentence], fault.shift
        if fault.kind == "missing":
            return None
        if shift.change.new:
            text = sentence.with_figures(shift.swaps())
        else:
            text = sentence.without(shift.old.all, self._rare(shift.old.all))
        return text if self.staleness(Terms(text), shift) is None else None

    def is_fit_to_add(self, sentence: Terms) -> bool:
        """Neither stale, nor a scrap of what was to be added."""
        return not any(
            self.staleness(sentence, shift)
            or (sentence.all <= shift.new.all and 0 < share(shift.new.all, sentence.all) < 0.3)
            for shift in self.shifts
        )

    def staleness(self, sentence: Terms, shift: Shift) -> bool | None:
        """True if the sentence surely says what the change took away, and False if it probably does."""
        if not shift.old.all & sentence.all or self._is_current(sentence, shift):
            return None
        context = len(shift.context & sentence.words)
        is_near = context >= 2 and share(shift.context, sentence.words) >= 0.5
        gives_the_new = shift.come_figures and shift.come_figures <= sentence.all
        if not gives_the_new and (figures := shift.gone_figures & sentence.figures.keys()):
            is_striking = bool(figures & shift.old.striking & sentence.striking)
            counts_the_same = any(figure in figures for figure, _ in shift.old.counts & sentence.counts)
            if is_striking or counts_the_same or context >= 2 or not shift.context:
                return is_near and (is_striking or share(sentence.words, shift.old.words) >= 0.5)
        if not shift.change.new:
            if likeness(sentence, shift.old) >= 0.8:
                return True
            return False if self._echoes(sentence, shift.old) else None
        if not shift.gone:
            is_behind = bool(shift.come) and share(shift.come, sentence.all) < 0.5
            return False if is_behind and likeness(sentence, shift.old) >= 0.6 else None
        gone, come = shift.gone - shift.gone_figures, shift.come - shift.come_figures
        is_named = not shift.context or gone <= shift.old.names
        is_behind = share(gone, sentence.all) >= 0.6 and share(come, sentence.all) < 0.5
        return False if is_behind and (is_near or is_named) else None

    def _is_current(self, sentence: Terms, shift: Shift) -> bool:
        """Whether another change brought what this one took away, as when two figures trade places."""
        doubted = shift.gone & sentence.all
        return bool(doubted) and any(
            doubted <= other.new.all and likeness(sentence, other.new) >= likeness(sentence, shift.old)
            for other in self.shifts
            if other is not shift
        )

    def _echoes(self, sentence: Terms, statement: Terms) -> bool:
        """Whether it repeats a clause, or says little else. Words that run through the text prove nothing."""
        shared = sentence.all & statement.all
        rare = self._rare(shared)
        return (len(rare) >= 2 and share(sentence.all, shared) >= 0.6) or any(
            share(clause, shared) >= (0.6 if len(clause & rare) >= 3 else 0.75) and clause & rare
            for clause in statement.clauses()
        )

    def _rare(self, terms: set[str]) -> set[str]:
        return {term for term in terms if self._spread[term] <= max(2, len(self._original.terms) // 6)}

    def _is_due(self, shift: Shift) -> bool:
        """A text need not take up the new form of something that it never said."""
        return bool(shift.come) and (not shift.gone or (shift in self._stood and bool(shift.come_figures)))

    def carries(self, page: Page, shift: Shift) -> bool:
        if not shift.come_figures <= {figure for terms in page.terms.values() for figure in terms.figures}:
            return False
        if shift.gone or shift.is_guess:
            return True
        known = {terms.text for terms in self._original.terms.values()}
        written = {term for terms in page.terms.values() if terms.text not in known for term in terms.all}
        if is_korean(shift.new.text) != self._is_korean:
            return bool(written)
        points = [clause for clause in shift.new.clauses() if clause & shift.come]
        return all(
            share(point & shift.come, written) >= 0.5
            or any(share(point, terms.all) >= 0.8 for terms in page.terms.values())
            for point in points
        )


def _distinct(changes: list[Change]) -> list[Shift]:
    """One change may arrive through several inputs, and a sentence may only have moved between them."""
    shifts: dict[tuple[frozenset[str], frozenset[str]], Shift] = {}
    for change in changes:
        if not (change.old or change.new).startswith("#"):
            shift = Shift(change)
            shifts.setdefault((frozenset(shift.old.all), frozenset(shift.new.all)), shift)
    return [shift for (old, new), shift in shifts.items() if (old and new) or (new, old) not in shifts]


def _guessed(page: Page, instruction: str) -> list[Shift]:
    """In free words, a figure that the text has is probably replaced by one that it lacks."""
    asked = Terms(instruction)
    known = {figure for terms in page.terms.values() for figure in terms.figures}
    old = [figure for figure in asked.figures if figure in known]
    new = [figure for figure in asked.figures if figure not in known]
    if len(old) == len(new) == 1 and old[0].endswith("%") == new[0].endswith("%"):
        return [Shift(Change("", asked.figures[old[0]], asked.figures[new[0]]), is_guess=True)]
    if any(figure in asked.striking for figure in new):
        words = " ".join(asked.figures[figure] for figure in new if figure in asked.striking)
        return [Shift(Change("", new=words), is_guess=True)]
    return []


def nearest(page: Page, terms: Terms) -> int:
    """The sentence that has most in common with `terms`, or 0 if none has anything."""
    score, number = max((likeness(each, terms), -number) for number, each in page.terms.items())
    return -number if score else 0


def best_place(page: Page, new: Terms) -> int:
    prose = [number for number, each in page.sentences.items() if each.is_prose or each.item]
    places = [(likeness(page.terms[number], new), number) for number in prose or page.sentences]
    return page.end_of_list(max(places)[1]) if places else 0
