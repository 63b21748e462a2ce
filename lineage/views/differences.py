"""Two texts as one, with the words that differ marked."""

from __future__ import annotations

import difflib

from lineage.history.diff import word_edits
from lineage.views.runs import Data

LONGEST_TEXT = 200_000
_MOST_WORDS_TO_MATCH = 5_000


def change_data(old: str, new: str) -> Data:
    """`pieces` are pairs of `same`, `removed` or `added`, and text."""
    if old == new:
        return {"changed": False, "pieces": []}
    # Matching words is quadratic at worst, and a page must not wait for minutes.
    if (
        max(len(parts) for text in (old, new) for parts in (text.split(), text.splitlines()))
        > _MOST_WORDS_TO_MATCH
    ):
        return {"changed": True, "pieces": [("removed", old[:LONGEST_TEXT]), ("added", new[:LONGEST_TEXT])]}
    return {"changed": True, "pieces": _edits_by_line(old, new)}


def _edits_by_line(old: str, new: str) -> list[tuple[str, str]]:
    """Lines are paired first, so that a figure is not matched with the same figure on another line."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    pieces: list[tuple[str, str]] = []
    for action, i, j, k, m in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if action == "equal":
            pieces.append(("same", "".join(after[k:m])))
            continue
        blocks = [("".join(before[i:j]), "".join(after[k:m]))]
        for was, now in zip(before[i:j], after[k:m], strict=True) if j - i == m - k else blocks:
            has_words = was.strip() and now.strip()
            pieces += word_edits(was, now) if has_words else [("removed", was), ("added", now)]
    return [piece for piece in pieces if piece[1]]
