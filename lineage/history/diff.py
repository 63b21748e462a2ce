"""How artifacts differ between two runs."""

from __future__ import annotations

import difflib
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from lineage.data.rendering import as_text
from lineage.history.view import RunView

_MOST_WORDS, _MOST_LINES = 20_000, 4000


def word_edits(old: str, new: str) -> list[tuple[str, str]]:
    """The text in pieces, each `same`, `removed` or `added`, with the spacing that follows its words."""
    before, after = (re.findall(r"\s*\S+\s*", text) for text in (old, new))
    pieces = []
    for action, i, j, k, m in _matcher(old, new).get_opcodes():
        if action == "equal":
            pieces.append(("same", "".join(after[k:m])))
        else:
            removed = "".join(before[i:j])
            pieces += [("removed", removed.rstrip() if k < m else removed), ("added", "".join(after[k:m]))]
    return [piece for piece in pieces if piece[1]]


def churn(old: str, new: str) -> float:
    return 0.0 if old == new else 1 - _matcher(old, new).ratio()


def _matcher(old: str, new: str) -> difflib.SequenceMatcher[str]:
    before, after = old.split(), new.split()
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    if len(before) + len(after) > _MOST_WORDS:
        ends = difflib.Match(len(before), len(after), 0)
        vars(matcher)["matching_blocks"] = [*_blocks_by_line(old, new), ends]
    return matcher


def _blocks_by_line(old: str, new: str) -> Iterator[difflib.Match]:
    """Matching all words with all takes hours for a folder, so only those of changed lines are matched."""
    lines = [[words for line in text.split("\n") if (words := tuple(line.split()))] for text in (old, new)]
    at_old = at_new = 0
    for action, i, j, k, m in line_matcher(*lines).get_opcodes():
        before, after = [*chain(*lines[0][i:j])], [*chain(*lines[1][k:m])]
        if action == "equal":
            yield difflib.Match(at_old, at_new, len(before))
        else:
            matcher = difflib.SequenceMatcher(None, before, after, len(before) + len(after) > _MOST_WORDS)
            for a, b, size in matcher.get_matching_blocks()[:-1]:
                yield difflib.Match(at_old + a, at_new + b, size)
        at_old, at_new = at_old + len(before), at_new + len(after)


def line_matcher(old: Sequence[Hashable], new: Sequence[Hashable]) -> difflib.SequenceMatcher[Hashable]:
    """In a long text, lines that are everywhere, such as blank ones, start no match."""
    return difflib.SequenceMatcher(None, old, new, autojunk=len(old) + len(new) > _MOST_LINES)


@dataclass(frozen=True)
class Change:
    changed: bool
    _old: str = field(default="", repr=False)
    _new: str = field(default="", repr=False)

    @cached_property
    def churn(self) -> float:
        """0 for the same words, 1 for none in common."""
        return churn(self._old, self._new)

    @cached_property
    def text(self) -> str:
        """The new text with `[-removed-]` and `{+added+}` words marked; empty if nothing changed."""
        marks = {"same": "{}{}", "removed": "[-{}-]{}", "added": "{{+{}+}}{}"}
        return "".join(
            marks[kind].format(piece.rstrip(), piece[len(piece.rstrip()) :])
            for kind, piece in word_edits(self._old, self._new)
        )


class Diff(Mapping[str, Change]):
    """By input, node and item of either run. What one of them lacks counts as empty there."""

    def __init__(self, old: RunView, new: RunView) -> None:
        self._views = old, new

    def __getitem__(self, name: str) -> Change:
        if name not in self._views[0]:
            self._views[1].record(name)
        digests = [view.record(name).digest if name in view else None for view in self._views]
        if digests[0] == digests[1]:
            return Change(False)
        return Change(True, *(text_of(view, name) for view in self._views))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    @cached_property
    def _names(self) -> dict[str, None]:
        names: dict[str, None] = {}
        for view in reversed(self._views):
            names.update(dict.fromkeys(view.outline.inputs))
            for node in view.outline.parents:
                names.update(dict.fromkeys([node, *view.names_of(node)]))
        return names


def text_of(view: RunView, name: str) -> str:
    return as_text(view.summary(name)) if name in view and view.record(name).digest else ""
