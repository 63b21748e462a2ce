"""An utterance from which known phrases are taken one by one. What is left is a title, as it was typed."""

import re

from lineage.pipelines.agenda import phrases

_CUT = "\n"
_QUOTED = re.compile(r"""(?<![^\s:])(?:"[^"]+"|'[^']+'|“[^”]+”|‘[^’]+’|「[^」]+」)(?![A-Za-z0-9])""")
_HIDDEN = "□"


class Remainder:
    def __init__(self, text: str) -> None:
        self.text = re.sub(r"[\s\x00-\x1f]", " ", text)
        self.visible = _QUOTED.sub(lambda match: _HIDDEN * len(match[0]), self.text).replace("’", "'")
        """What patterns see: a quotation is no date and no verb, and what was taken is a line break."""

    def cut(self, start: int, end: int) -> str:
        self.visible = self.visible[:start] + _CUT * (end - start) + self.visible[end:]
        return self.text[start:end]

    def take(self, pattern: re.Pattern[str], *, at_edge: bool = False) -> str:
        """The first match. With `at_edge`, not one from the middle of a title."""
        for match in pattern.finditer(self.visible):
            before = self.visible[: match.start()].rpartition(_CUT)[2]
            after = self.visible[match.end() :].partition(_CUT)[0]
            if match[0].strip() and not (at_edge and _trimmed(before) and _trimmed(after)):
                return self.cut(*match.span())
        return ""

    def take_all(self, pattern: re.Pattern[str]) -> list[str]:
        return list(iter(lambda: self.take(pattern), ""))

    def take_target(self) -> str | None:
        """What something is renamed to."""
        for pattern in phrases.NEW_NAME:
            if match := pattern.search(self.visible):
                name = _unquoted(self.text[slice(*match.span("name"))].strip())
                self.cut(*match.span())
                return name or None
        return None

    def title(self, *, selects: bool) -> str | None:
        """`selects`: the words pick out an item, so the particle that ends them is not part of its title."""
        parts = []
        for match in re.finditer(f"[^{_CUT}]+", self.visible):
            start, end = _span(match[0], selects=selects)
            parts.append(self.text[match.start() + start : match.start() + end])
        return _unquoted(" ".join(filter(None, parts))) or None


def _span(part: str, *, selects: bool = False) -> tuple[int, int]:
    lead = phrases.LEAD.match(part)
    start = lead.end() if lead else 0
    # Matched from the end of a bounded tail, so that the search stays linear.
    tail = phrases.TAIL.search(part, max(start, len(part) - 80))
    end = tail.start() if tail else len(part)
    particle = (phrases.SELECTING_PARTICLE if selects else phrases.OBJECT_PARTICLE).search(part, start, end)
    return start, particle.start() if particle else end


def _trimmed(part: str) -> str:
    return part[slice(*_span(part))]


def _unquoted(title: str) -> str:
    return title[1:-1].strip() if _QUOTED.fullmatch(title) else title
