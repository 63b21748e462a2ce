"""The order of a three-way merge of sequences: theirs, with your additions and moves woven in."""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from lineage.data.alignment import Alignment, Items

_ANYWHERE = -1


class Row(NamedTuple):
    """One item's index in each version; `None` where that version lacks it."""

    base: int | None
    yours: int | None
    theirs: int | None


class Weave:
    """`rows` lists what the merge keeps, and what you deleted though they kept it.

    `breaks` says, for yours and theirs, how strong a break precedes each item: 0 inside a line, 1 for a
    line, 2 for a paragraph. What both sides added stands once: in one place, or anywhere if `is_distinctive`.
    """

    def __init__(
        self,
        versions: Sequence[Items],
        is_distinctive: Callable[[int], bool],
        breaks: tuple[Sequence[int], Sequence[int]] | None = None,
    ) -> None:
        base, yours, theirs = versions
        self.to_yours, self.to_theirs = Alignment(base, yours), Alignment(base, theirs)
        self._base, self._yours, self._theirs = base.keys, yours.keys, theirs.keys
        self._your_breaks, self._their_breaks = breaks or ([0] * len(yours.keys), [0] * len(theirs.keys))
        self._your_origin = {new: old for old, new in self.to_yours.pairs.items()}
        self._their_origin = {new: old for old, new in self.to_theirs.pairs.items()}
        self.rows = self._without_doubles(self._woven(), is_distinctive)

    def _woven(self) -> list[Row]:
        stayed = {old for old, _ in self.to_yours.in_order()}
        added = self._additions(stayed)
        rows: list[Row] = []
        for theirs in range(len(self._theirs)):
            rows += added.get(theirs, ())
            base = self._their_origin.get(theirs)
            yours = None if base is None else self.to_yours.pairs.get(base)
            if yours is None or base in stayed:
                rows.append(Row(base, yours, theirs))
        return rows + added.get(len(self._theirs), [])

    def _additions(self, stayed: set[int]) -> dict[int, list[Row]]:
        """What you added, moved, or changed while they dropped it, by the item of theirs that it precedes."""
        added: dict[int, list[Row]] = defaultdict(list)
        run: list[Row] = []
        after, lost = -1, 0
        for yours in range(len(self._yours) + 1):
            base = self._your_origin.get(yours)
            theirs = None if base is None else self.to_theirs.pairs.get(base)
            is_anchor = base in stayed and theirs is not None
            is_lost = base is not None and theirs is None and self._base[base] == self._yours[yours]
            if yours < len(self._yours) and not is_anchor and not is_lost:
                run.append(Row(base, yours, theirs))
                continue
            if run:
                place = self._place(
                    range(yours - len(run), yours), after, lost, theirs if is_anchor else None
                )
                added[place] += run
                run, after, lost = [], place - 1, 0
            if is_anchor and theirs is not None:
                after, lost = theirs, 0
            else:
                lost += 1
        return added

    def _place(self, run: range, after: int, lost: int, before: int | None) -> int:
        """Where a run goes that followed their item `after`, past `lost` items that they dropped."""
        opening = self._your_breaks[run.start]
        if run.start == 0:
            return 0
        if run.stop == len(self._yours) and (lost or opening == 2):
            return len(self._theirs)
        if before is not None and (lost or opening > self._your_breaks[run.stop]):
            return before
        place = after + 1
        while place < len(self._theirs) and place not in self._their_origin:
            if lost <= 0 and self._their_breaks[place] >= opening:
                break
            place, lost = place + 1, lost - 1
        return place

    def _without_doubles(self, rows: list[Row], is_distinctive: Callable[[int], bool]) -> list[Row]:
        """Drop their copy of what you wrote too."""
        known = set(self._base)
        gaps = list(itertools.accumulate(None not in row for row in rows))
        written: dict[tuple[Hashable, int], deque[int]] = defaultdict(deque)
        for index, (base, yours, theirs) in enumerate(rows):
            if yours is None or not self._is_written(base, yours):
                continue
            key = self._yours[yours]
            if theirs is None or self._theirs[theirs] != key:
                if key not in known and is_distinctive(yours):
                    written[key, _ANYWHERE].append(index)
                elif base is None:
                    written[key, gaps[index]].append(index)
        doubles = set()
        for index, (base, yours, theirs) in enumerate(rows):
            if theirs is None or (base is not None and (yours is None or self._is_written(base, yours))):
                continue
            key = self._theirs[theirs]
            if twins := written.get((key, _ANYWHERE)) or (base is None and written.get((key, gaps[index]))):
                twin = twins.popleft()
                around = rows[max(0, twin - 1) : twin + 2]
                is_alone = sum(row.base is None and row.theirs is None for row in around) == 1
                if is_alone and rows[twin].base is None and base is None and gaps[twin] == gaps[index]:
                    # Their copy has its place among their other additions, so it stands for both.
                    rows[index] = Row(None, rows[twin].yours, theirs)
                    doubles.add(twin)
                else:
                    doubles.add(index)
        return [row for index, row in enumerate(rows) if index not in doubles]

    def _is_written(self, base: int | None, yours: int) -> bool:
        return base is None or self._base[base] != self._yours[yours]
