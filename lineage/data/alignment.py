"""Which item of one sequence became which item of another: kept, moved, reworded or replaced."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

Features = dict[str, float]
Pair = tuple[int, int]

# How alike two items must be to be the same one: anywhere, and between the same neighbours.
_ALIKE_ANYWHERE = 0.35
_ALIKE_IN_PLACE = 0.12
# These bound the comparisons made for one item, which keeps the whole linear.
_RARE_FEATURES = 5
_MOST_SHARING = 6
_WINDOW = 12


class Items(NamedTuple):
    """A sequence. Equal items have equal `keys`, and similar ones share `features`."""

    keys: Sequence[Hashable]
    features: Callable[[int], Features]


class Alignment:
    """`pairs` maps an index in `old` to its counterpart's in `new`, one to one."""

    def __init__(self, old: Items, new: Items) -> None:
        self._old, self._new = old, new
        self.pairs: dict[int, int] = {}
        self._pair_ends(range(len(old.keys)), range(len(new.keys)))
        self._pair_unique()
        self._pair_alike()
        for olds, news in self._gaps():
            self._pair_ends(olds, news)
        for olds, news in self._gaps():
            self._pair_in_order(olds, news)
        for olds, news in self._gaps():
            if len(olds) == len(news):
                self.pairs.update(zip(olds, news, strict=True))
            elif len(olds) == 1:
                self.pairs[olds[0]] = max(news, key=functools.partial(self.likeness, olds[0]))

    def in_order(self) -> list[Pair]:
        """The most pairs that keep their order. The others were moved."""
        pairs = sorted(self.pairs.items())
        ends: list[int] = []
        lengths = []
        for _, new in pairs:
            length = bisect.bisect_left(ends, new)
            ends[length : length + 1] = [new]
            lengths.append(length)
        chain: list[Pair] = []
        for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
            if length == len(ends) - len(chain) - 1:
                chain.append(pair)
        return chain[::-1]

    def likeness(self, old: int, new: int) -> float:
        """From 0 to 1. A feature counts for less the more items have it."""
        if self._old.keys[old] == self._new.keys[new]:
            return 1.0
        (first, first_total), (second, second_total) = self._weighted[0][old], self._weighted[1][new]
        shared = sum(first[feature] + second[feature] for feature in sorted(first.keys() & second.keys()))
        return 0.99 * shared / (first_total + second_total) if shared else 0.0

    @functools.cached_property
    def _weighted(self) -> list[list[tuple[Features, float]]]:
        sides = [list(map(items.features, range(len(items.keys)))) for items in (self._old, self._new)]
        old_counts, new_counts = (Counter(itertools.chain.from_iterable(side)) for side in sides)
        size = max(map(len, sides)) + 1
        rarity = {feature: math.log(size / count) for feature, count in (old_counts | new_counts).items()}

        def weigh(features: Features) -> tuple[Features, float]:
            weights = {feature: weight * rarity[feature] for feature, weight in features.items()}
            return weights, sum(weights.values())

        return [list(map(weigh, side)) for side in sides]

    def _unpaired(self) -> tuple[list[int], list[int]]:
        taken = set(self.pairs.values())
        return (
            [old for old in range(len(self._old.keys)) if old not in self.pairs],
            [new for new in range(len(self._new.keys)) if new not in taken],
        )

    def _gaps(self) -> Iterator[tuple[list[int], list[int]]]:
        """The unpaired items of both sides that lie between the same two pairs."""
        taken = set(self.pairs.values())
        anchors = [(-1, -1), *self.in_order(), (len(self._old.keys), len(self._new.keys))]
        for (old_start, new_start), (old_end, new_end) in itertools.pairwise(anchors):
            olds = [old for old in range(old_start + 1, old_end) if old not in self.pairs]
            news = [new for new in range(new_start + 1, new_end) if new not in taken]
            if olds and news:
                yield olds, news

    def _pair_ends(self, olds: Sequence[int], news: Sequence[int]) -> None:
        room = min(len(olds), len(news))
        for step in (1, -1):
            for old, new in zip(olds[::step], news[::step], strict=False):
                if not room or self._old.keys[old] != self._new.keys[new]:
                    break
                self.pairs[old] = new
                room -= 1

    def _pair_unique(self) -> None:
        old_counts, new_counts = Counter(self._old.keys), Counter(self._new.keys)
        olds, news = self._unpaired()
        places = {self._new.keys[new]: new for new in news}
        for old in olds:
            key = self._old.keys[old]
            if old_counts[key] == new_counts[key] == 1 and key in places:
                self.pairs[old] = places[key]

    def _pair_alike(self) -> None:
        """The most alike first, wherever they are. Only their place tells repeated items apart."""
        olds, news = self._unpaired()
        repeated = {self._old.keys[old] for old in olds} & {self._new.keys[new] for new in news}
        olds = [old for old in olds if self._old.keys[old] not in repeated]
        news = [new for new in news if self._new.keys[new] not in repeated]
        if not olds or not news:
            return
        holders = defaultdict(list)
        for new in news:
            for feature in self._weighted[1][new][0]:
                holders[feature].append(new)
        scored = []
        for old in olds:
            sharing = sorted((holders[f] for f in self._weighted[0][old][0] if f in holders), key=len)
            rare = [group for group in sharing[:_RARE_FEATURES] if len(group) <= _MOST_SHARING]
            for new in set().union(*rare):
                if (likeness := self.likeness(old, new)) >= _ALIKE_ANYWHERE:
                    scored.append((-likeness, abs(old - new), old, new))
        taken = set()
        for _, _, old, new in sorted(scored):
            if old not in self.pairs and new not in taken:
                self.pairs[old] = new
                taken.add(new)

    def _pair_in_order(self, olds: list[int], news: list[int]) -> None:
        """Pair a window at a time, trusting only its first half while more follows."""
        i = j = 0
        while i < len(olds) and j < len(news):
            if self._old.keys[olds[i]] == self._new.keys[news[j]]:
                found = [(0, 0)]
            else:
                found = self._best_chain(olds[i : i + _WINDOW], news[j : j + _WINDOW])
                if i + _WINDOW < len(olds) or j + _WINDOW < len(news):
                    found = [pair for pair in found if max(pair) < _WINDOW // 2] or found[:1]
                else:
                    self.pairs.update((olds[i + a], news[j + b]) for a, b in found)
                    return
            self.pairs.update((olds[i + a], news[j + b]) for a, b in found)
            if found:
                i, j = i + found[-1][0] + 1, j + found[-1][1] + 1
            else:  # move on in the side that has more left
                surplus = (len(olds) - i) - (len(news) - j)
                i += _WINDOW // 2 if surplus > -_WINDOW // 2 else 0
                j += _WINDOW // 2 if surplus < _WINDOW // 2 else 0

    def _best_chain(self, olds: list[int], news: list[int]) -> list[Pair]:
        """The positions of the pairs, in order, that are most alike in sum."""
        nothing: tuple[float, tuple[Pair, ...]] = (0.0, ())
        above = [nothing] * (len(news) + 1)
        for a, old in enumerate(olds):
            row = [nothing]
            for b, new in enumerate(news):
                best = row[b] if row[b][0] >= above[b + 1][0] else above[b + 1]
                likeness = self.likeness(old, new)
                # Of equally good chains, the one that shifts items least.
                score = above[b][0] + likeness - abs(a - b) * 1e-6
                if likeness >= _ALIKE_IN_PLACE and score > best[0]:
                    best = (score, (*above[b][1], (a, b)))
                row.append(best)
            above = row
        return list(above[-1][1])
