"""Lengths of time. A month counts as 30 days and a year as 365; n nights are n + 1 days."""

import re
from datetime import timedelta
from decimal import Decimal

from lineage.nodes.values.scanning import NUMBER, Hit, Reading, Rule, Utterance, longest, scan
from lineage.nodes.values.types import Duration

_DAY = 86_400
_NOTHING = (Duration(length=timedelta(0)),)
_NIGHT = 0  # nights are counted apart from the length
_UNITS = {
    365 * _DAY: r"years?|yrs?|년",
    30 * _DAY: r"months?|개월|달(?!러)",
    14 * _DAY: r"fortnights?",
    7 * _DAY: r"weeks?|wks?|(?<=\d)w|주일|주(?![차년문])",
    _DAY: r"days?|(?<=\d)d|일(?![차인정본])|날",
    _NIGHT: r"nights?|(?<=\d)n|박(?!스)|밤",
    3600: r"hours?|hrs?|h|시간",
    60: r"minutes?|mins?|(?<=\d)m|분(?![기의])",
    1: r"seconds?|secs?|초",
}
_WORDS = {"a": "1", "an": "1", "couple": "2", "half": "0.5", "반": "0.5", "quarter": "0.25", "무": "0"}
_COUNT = (
    rf"{NUMBER}|\b반|\b무(?=박)"
    r"|\b(?:(?:a )?couple(?: of)?|(?:a )?(?:half|quarter)(?: of)?(?:[ -]an?)?|an?)(?=[ -])"
)
_PART = (
    rf"(?P<count>{_COUNT})(?:(?: ?[-~] ?| to | or |에서 )(?P<other>{NUMBER}))?"
    rf"[ -]?(?:(?:more|extra|full|whole|business|working) )?(?P<unit>{'|'.join(_UNITS.values())})(?![a-z])"
    r"(?P<half> and (?:a )?half\b(?! an?\b)| ?반(?![려드납]))?"
)
_JOINT = r",? ?(?:and |/ ?|& |그리고 |하고 )?"
# Words around a length that make it a date, an age, a rate or a time of day.
_NOT_BEFORE = r"(?:\d ?[월시]|(?:이번|다음|지난|저번|담) ?달|매달|[a-z]) ?(?<![a-z] )"
_NOT_AFTER = (
    r"[ -](?:ago|old|from (?:now|today|tomorrow|yesterday)|past \d)|(?<=minutes) to \d"
    r"|(?<=년) ?\d+ ?월| ?[월화수목금토일]요일|생"
)
_NOT_AFTER_UNLESS_ASKED = (
    r" (?:later|after|before)\b|'s? time| ?(?:후|뒤|전(?![체부]))|에(?!서 \d)|날|부터|까지| ?당\b"
)


def read_durations(text: Utterance) -> list[Hit]:
    hits = [*_sums(text), *scan(text, _PHRASES, "too_large")]
    if not hits and text.asked:
        hits += scan(
            text, [(r"\d", rf"({NUMBER})(?:(?: ?[-~] ?| to | or )({NUMBER}))?", _bare_days)], "too_large"
        )
    return [hit._replace(reading="no_length") if hit.reading == _NOTHING else hit for hit in longest(hits)]


def _sums(text: Utterance) -> list[Hit]:
    groups: list[list[re.Match[str]]] = []
    for part in re.finditer(_PART, text.plain):
        if groups and _continues(text, groups[-1], part):
            groups[-1].append(part)
        else:
            groups.append([part])
    hits = []
    for parts in groups:
        if _is_length(text, parts):
            try:
                reading = _total(parts)
            except (OverflowError, ValueError):
                reading = "too_large"
            hits.append(Hit(parts[0].start(), parts[-1].end(), reading))
    return hits


def _unit(part: re.Match[str]) -> int:
    return next(
        size for size, names in _UNITS.items() if re.compile(names).fullmatch(part.string, *part.span("unit"))
    )


def _continues(text: Utterance, parts: list[re.Match[str]], part: re.Match[str]) -> bool:
    if not re.fullmatch(_JOINT, text.plain[parts[-1].end() : part.start()]) or part["count"] in ("a", "an"):
        return False
    last, unit = _unit(parts[-1]), _unit(part)
    if _NIGHT in (last, unit):
        return len(parts) == 1 and _DAY in (last, unit)
    return unit < last and _unit(parts[0]) != _NIGHT


def _is_length(text: Utterance, parts: list[re.Match[str]]) -> bool:
    first, start, end = parts[0], parts[0].start(), parts[-1].end()
    stay = any(_unit(part) == _NIGHT for part in parts)
    if (text.before(start, _NOT_BEFORE) and not stay) or (
        text.after(end, _NOT_AFTER) and not (stay and text.korean)
    ):
        return False
    if (first["unit"] == "년" and len(first["count"]) == 4) or text.before(start, r"(?<![\w-])-|[$€£₩]"):
        return False
    if len(parts) == 1:
        per_unit = r"(?:\d|\b(?:dollars|bucks|euros|pounds|won|yen|usd|once|twice|times|hours|what|such)) "
        if first["count"] in ("a", "an") and (
            text.before(start, per_unit) or (_unit(first) in (1, 60) and not text.asked)
        ):
            return False
        if first["count"] == "1" and text.after(
            end, r"(?:에|당)? ?(?:예산[은이]? ?|약 |최대 )?(?:\d+ ?(?:원|달러|엔|유로))"
        ):
            return first["unit"] not in ("날", "박", "달") or bool(
                first["unit"] == "박" and not text.after(end, "[에당]")
            )
        if first["unit"] == "m" and not text.asked:
            return False
    if text.asked or (len(parts) > 1 and stay):
        return not text.after(end, " ?(?:후|뒤)|부터")
    return not text.before(start, r"\bin ") and not text.after(end, _NOT_AFTER_UNLESS_ASKED)


def _total(parts: list[re.Match[str]]) -> Reading:
    readings = []
    for group in ("count", "other"):
        seconds, nights = Decimal(0), None
        for part in parts:
            count = _count(part[group] or part["count"]) + (Decimal("0.5") if part["half"] else 0)
            if _unit(part) == _NIGHT:
                if count != int(count):
                    return "not_whole"
                nights = int(count)
            seconds += count * _unit(part)
        if nights is not None:
            seconds = seconds if len(parts) > 1 else Decimal((nights + 1) * _DAY)
            # A night on the plane makes 3박 5일 a real trip.
            if not nights * _DAY <= seconds <= (nights + 2) * _DAY:
                return "nights_mismatch"
        readings.append(
            Duration(length=timedelta(seconds=float(seconds)), nights=nights if seconds else None)
        )
    return tuple(dict.fromkeys(readings))


def _count(written: str) -> Decimal:
    words = re.split("[ -]", written)
    return Decimal(
        next(
            (
                _WORDS[word]
                for word in ("couple", "half", "quarter", *words)
                if word in words and word in _WORDS
            ),
            written,
        )
    )


def _bare_days(match: re.Match[str], text: Utterance) -> Reading:
    if not text.is_whole_answer(*match.span()) and not (
        text.before(match.start(), r"\b(?:for|about|around|maybe|say|it) ")
        and text.after(match.end(), r"\W*$")
    ):
        return None
    if text.before(match.start(), "[-$€£₩]"):
        return None
    return tuple(Duration(length=timedelta(days=float(days))) for days in match.groups() if days)


def _fixed(cue: str, pattern: str, *lengths: tuple[float, int | None]) -> Rule:
    return cue, pattern, lambda *_: tuple(Duration(length=timedelta(days), nights=n) for days, n in lengths)


_PHRASES = (
    _fixed(
        "당일|trip",
        r"당일 ?(?:치기|여행)|\b당일(?=로|이[요야에]|\W*$)|(?<![\d-])(?<!\d )\b(?:an? )?day[ -]?trip\b",
        (1, 0),
    ),
    _fixed("overnight", r"\bovernight(?= (?:stay|trip)|\W*$)", (2, 1)),
    _fixed("반나절", "반나절", (0.5, None), (0.25, None)),
    _fixed("all|whole", r"\b(?:all|the whole) day\b", (1, None)),
    _fixed("all|whole", r"\b(?:all|the whole) week\b", (7, None)),
    _fixed("weekend", r"\b(?:a|for the|just the) weekend\b", (2, 1), (3, 2)),
    _fixed("weekend", r"\b(?:a )?long weekend\b", (3, 2), (4, 3)),
    (
        r"\dh|\d (?:h|hour)",
        r"(?<![\d.])(\d\d?) ?(?:h|hours?) ?([0-5]\d)(?=\W*$)",
        lambda match, _: (Duration(length=timedelta(hours=int(match[1]), minutes=int(match[2]))),),
    ),
)
