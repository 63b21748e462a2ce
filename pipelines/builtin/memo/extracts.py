"""The memo without a model: each part is assembled from sentences of what it reads."""

import re
from collections.abc import Iterable, Mapping

NOTICE = "(No model was used: this text is extracted and assembled from the sources.)"

_MOST_PER_SOURCE = 12
_MARKER = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+")
_HEADING = re.compile(r"^#{1,6} +")
_OWN_REMARK = re.compile(r"\((?:None|Left out): .*\)")
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Za-z]\.)(?<!\b(?:Dr|Mr|Ms|St|No|vs)\.)(?<=[.!?])\s+(?![a-z])|(?<=[。！？])"
)
_CONTRAST = re.compile(r"\b(?:but|yet|however|although|though|despite|whereas|while|against)\b", re.I)
_DEMAND = re.compile(r"\b(?:must|should|shall|needs?|requires?|required|cannot)\b", re.I)


def context(sources: Mapping[str, str]) -> str:
    """The findings of each source, under its title."""
    return _noted("\n\n".join(f"### {title}\n{_findings(text)}" for title, text in sources.items()))


def matrix(contexts: Mapping[str, str]) -> str:
    """One line for each claim, with its area and whether a figure backs it."""
    claims = (
        f"[{area}, {'with' if _has_figure(claim) else 'no'} figure] {claim}"
        for area, text in contexts.items()
        for claim in _sentences(text)
    )
    return _noted(_bullets(claims, "the sources make no claim"))


def tensions(access_cost: str) -> str:
    """The findings that draw a contrast, apart from those that are stated flatly."""
    findings = _sentences(access_cost)
    contrasts = _bullets(filter(_CONTRAST.search, findings), "no finding draws a contrast")
    others = _bullets((each for each in findings if not _CONTRAST.search(each)), "there is no other finding")
    return _noted(f"### Trade-offs\n{contrasts}\n\n### To weigh with them\n{others}")


def criteria(claims: str, tension: str) -> str:
    """What the claims demand, and the trade-offs to settle. Failing both, the first claims."""
    stated = [re.sub(r"^\[[^]]*\] ", "", claim) for claim in _sentences(claims)]
    found = [f"Provide for this: {claim}" for claim in stated if _DEMAND.search(claim)]
    found += [
        f"Settle this: {each}"
        for each in _sentences(tension)
        if _CONTRAST.search(each) and not (each in stated and _DEMAND.search(each))
    ]
    found = found or [f"Take into account: {claim}" for claim in stated[:3]]
    return _noted(_bullets(found, "the sources suggest no criterion"))


def plan(criteria: str, operations: str) -> str:
    """A step for every criterion, word for word, and then the operational findings that no step covers."""
    steps = "\n".join(f"{number}. {step}" for number, step in enumerate(_steps(criteria), 1))
    rest = _bullets((each for each in _sentences(operations) if each not in steps), "there are no others")
    steps = steps or "(None: there are no criteria.)"
    return _noted(f"### Steps\n{steps}\n\n### Operating conditions\n{rest}")


def assembled(title: str, sections: Mapping[str, str]) -> str:
    parts = (f"## {heading}\n{_body(text)}" for heading, text in sections.items())
    return _noted("\n\n".join([f"# {title}", *parts]))


def _noted(text: str) -> str:
    return f"{NOTICE}\n\n{text}"


def _body(text: str) -> str:
    return text.replace(NOTICE, "").strip()


def _bullets(items: Iterable[str], if_none: str) -> str:
    return "\n".join(f"- {item}" for item in items) or f"(None: {if_none}.)"


def _has_figure(sentence: str) -> bool:
    return any(map(str.isdigit, sentence))


def _findings(source: str) -> str:
    """Of a long source, the sentences with most of a figure, a demand and a contrast, in their order."""
    sentences = list(dict.fromkeys(_sentences(source) or _steps(source)))
    ranked = sorted(
        sentences, key=lambda s: -(_has_figure(s) + bool(_DEMAND.search(s)) + bool(_CONTRAST.search(s)))
    )
    kept = set(ranked[:_MOST_PER_SOURCE])
    listed = _bullets(filter(kept.__contains__, sentences), "the source is empty")
    return listed if len(kept) == len(ranked) else f"{listed}\n\n(Left out: {len(ranked) - len(kept)} more.)"


def _blocks(text: str) -> list[str]:
    """Paragraphs and list items, each on one line, without the remarks that this module adds."""
    blocks: list[list[str]] = [[]]
    for line in _body(text).splitlines():
        marker = _MARKER.match(line)
        if marker or not line.strip() or _HEADING.match(line):
            blocks.append([])
        blocks[-1].append(line[marker.end() if marker else 0 :].strip())
        if _HEADING.match(line):
            blocks.append([])
    joined = (" ".join(block).strip() for block in blocks)
    return [block for block in joined if block and not _OWN_REMARK.fullmatch(block)]


def _prose(text: str) -> list[str]:
    return [block for block in _blocks(text) if not _HEADING.match(block)]


def _steps(text: str) -> list[str]:
    """Headings count only where they are all that was written."""
    return _prose(text) or [_HEADING.sub("", block) for block in _blocks(text)]


def _sentences(text: str) -> list[str]:
    parts = (part.strip() for block in _prose(text) for part in _SENTENCE_END.split(block))
    return [part for part in parts if part]
