"""An utterance from which known phrases are taken one by one. What is left is a title, as it was typed."""

import re
from collections.abc import Iterator
from itertools import islice

from lineage.nodes.patterns import Pattern
from lineage.pipelines.builtin.schedule import phrases

_CUT = "\n"
_HIDDEN = "□"
_QUOTED = Pattern(r"""(?<![^\s:])(?:"[^"]+"|'[^']+'|“[^”“]+”|‘[^’‘]+’|「[^」「]+」)(?![A-Za-z0-9])""")
MOST_PHRASES = 24
"""Of one sort, in one utterance. More are left in the title."""
_LONGEST_TAIL = 80
"""Tails are sought only this far from the end, so that the search stays linear."""


class Remainder:
    def __init__(self, text: str) -> None:
        self.text = re.sub(r"[\s\x00-\x1f]", " ", text)
        self.visible = _QUOTED.sub(lambda match: _HIDDEN * len(match[0]), self.text).replace("’", "'")
        """What patterns see: a quotation is no date and no verb, and what was taken is a line break."""

    @property
    def has_quotation(self) -> bool:
        return _HIDDEN in self.visible

    def cut(self, start: int, end: int) -> str:
        self.visible = self.visible[:start] + _CUT * (end - start) + self.visible[end:]
        return self.text[start:end]

    def take(self, pattern: Pattern) -> str:
        match = pattern.search(self.visible)
        return self.cut(*match.span()) if match else ""

    def take_all(self, pattern: Pattern) -> list[str]:
        return [self.cut(*match.span()) for match in pattern.finditer(self.visible)]

    def at_edges(self, pattern: Pattern) -> Iterator[re.Match[str]]:
        """The matches that are not in the middle of a title."""
        for match in islice(pattern.finditer(self.visible), MOST_PHRASES):
            if self.begins_part(match) or self.ends_part(match):
                yield match

    def take_at_edge(self, pattern: Pattern) -> bool:
        return bool([self.cut(*match.span()) for match in self.at_edges(pattern)])

    def begins_part(self, match: re.Match[str]) -> bool:
        return _is_filler(self.visible[: match.start()].rpartition(_CUT)[2])

    def ends_part(self, match: re.Match[str]) -> bool:
        return _is_filler(self.visible[match.end() :].partition(_CUT)[0])

    def take_name(self, *patterns: Pattern) -> str | None:
        """The group `name` of the first pattern that matches."""
        for pattern in patterns:
            if match := pattern.search(self.visible):
                self.cut(*match.span())
                return _unquoted(self.text[slice(*match.span("name"))].strip()) or None
        return None

    def reword(self, start: int, end: int, words: str) -> None:
        self.text = self.text[:start] + words + self.text[end:]
        self.visible = self.visible[:start] + words + self.visible[end:]

    def selecting_title(self) -> str | None:
        """The words that pick out an item, without the small words around each part."""
        spans = (self._trimmed(*part, phrases.SELECTING_EDGES) for part in self._parts())
        return self._joined([self._without(phrases.SELECTING_PARTICLE, *span) for span in spans])

    def naming_title(self) -> str | None:
        """A new title. Only its two ends are trimmed: "lunch tomorrow at Joe's" keeps its "at"."""
        self.take(phrases.FULL_STOP)
        trimmed = [(part, self._trimmed(*part, phrases.NAMING_EDGES)) for part in self._parts()]
        kept = [(part, span) for part, span in trimmed if span[0] < span[1] and not self._is_stray(*span)]
        if not kept:
            return None
        spans = [(part[0], span[1]) for part, span in kept]
        spans[0] = kept[0][1]
        spans[-1] = self._without(phrases.OBJECT_PARTICLE, *spans[-1])
        return self._joined(spans)

    def _parts(self) -> list[tuple[int, int]]:
        return [match.span() for match in re.finditer(f"[^{_CUT}]+", self.visible)]

    def _is_stray(self, start: int, end: int) -> bool:
        return bool(phrases.STRAY.fullmatch(self.visible[start:end]))

    def _trimmed(self, start: int, end: int, edges: tuple[Pattern, ...]) -> tuple[int, int]:
        first, last = _inside(self.visible[start:end], edges)
        return start + first, start + last

    def _without(self, particle: Pattern, start: int, end: int) -> tuple[int, int]:
        match = particle.search(self.visible[start:end])
        return start, start + match.start() if match else end

    def _joined(self, spans: list[tuple[int, int]]) -> str | None:
        parts = (self.text[start:end].strip() for start, end in spans)
        return _unquoted(" ".join(filter(None, parts))) or None


def _inside(part: str, edges: tuple[Pattern, ...]) -> tuple[int, int]:
    lead = edges[0].match(part)
    start = lead.end() if lead else 0
    tail = edges[1].search(part, max(start, len(part) - _LONGEST_TAIL))
    return start, tail.start() if tail else len(part)


def _is_filler(part: str) -> bool:
    start, end = _inside(part, phrases.SELECTING_EDGES)
    return start >= end


def _unquoted(title: str) -> str:
    return title[1:-1].strip() if _QUOTED.fullmatch(title) else title
