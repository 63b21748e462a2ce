"""Times of day. With no am or pm, 8 to 12 is taken as said and 1 to 7 has both readings, afternoon first."""

import re
from datetime import time

from lineage.nodes.values.scanning import Hit, Reading, Rule, Utterance, longest, scan
from lineage.nodes.values.zones import with_zones

# For each part of the day, the first hour of the twelve that it can mean.
_PARTS = {
    **dict.fromkeys(("a", "morning", "오전", "아침", "새벽"), 0),
    **dict.fromkeys(("p", "afternoon", "오후"), 12),
    **dict.fromkeys(("noon", "midday", "낮", "점심"), 8),
    **dict.fromkeys(("evening", "저녁"), 13),
    **dict.fromkeys(("night", "tonight", "midnight", "밤", "심야"), 17),
}
_PART = "morning|afternoon|evening|tonight|night"
_MERIDIEM = r"[ap](?= ?\.? ?m\b)|(?<=:\d\d)[ap]\b"
_ENGLISH = (
    rf"(?:\b(?P<lead>{_PART}|오전|오후|아침|저녁|새벽|밤),? ?(?:(?:at|around|about|by) ){{0,2}})?"
    r"(?:\b(?P<offset>half|(?:a )?quarter|\d\d?(?= min| past| after)|(?<!from )(?<!between )(?:5|10|20|25))"
    r"(?P<unit> min(?:ute)?s?)?"
    r"(?:[ -](?P<way>past|after|to|till?|before)[ -]|(?<=half) ))?"
    r"(?<![\d$€£₩#])(?<!\d[.,:/])(?P<hour>\d\d??|noon|midnight)"
    r"(?:(?P<mark>[:.h -]| oh? |)(?P<minute>\d\d|(?<=[oh] )\d)(?::(?P<second>\d\d))?)?(?![.,:/]?\d)"
    r"""(?P<clock> ?o['" ]{0,2}clock)?"""
    rf"(?: ?(?P<meridiem>{_MERIDIEM})(?: ?\.? ?m\b(?:(?<=\.m)\.)?)?)?"
    rf"(?: (?:in the |at |this |tomorrow |(?:on )?[a-z]+day )?(?P<part>{_PART}|noon|midday|midnight)\b)?"
)
# Other words that begin with 분: a quarter, a numbered field, section or class, and a length.
_NO_MINUTES = (
    r"[1-4] ?분기(?![준상차])|\d ?분(?:야|반|과(?! ?(?:\d\d? ?시|오전|오후)))"
    r"|\d\d? ?분(?:량|짜리|간(?![가-힣]))"
)
_KOREAN = (
    r"(?:(?P<lead>오전|오후|아침|점심|저녁|새벽|심야|낮|밤)(?:에는?|은|는|으?로)? ?(?:한 |약 )?)?"
    r"(?<![\d.])(?P<hour>\d\d?)(?: ?[-~] ?(?P<other>\d\d?))? ?시(?![간즌리작])"
    rf"(?: ?(?P<half>반)(?![려드납])| ?(?!{_NO_MINUTES})(?P<minute>\d\d?) ?분)?"
    r"(?: ?(?P<second>\d\d?) ?초)?"
    r"(?P<early>(?<=분) ?전(?![에까화]))?(?: ?정각)?"
)
_RANGE_END = (
    r" ?(?:-|~|to|till?|until|and|or) ?(\d\d?)(?::\d\d)? ?(?:([ap])\.?m\b|in the (morning|afternoon|evening))"
)
_NOT_AN_HOUR_AFTER = (
    r"\b(?:(?:jan|feb|mar|apr|may(?!be)|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?|of|the|this|which|are) "
)
_NAMED = r"(?<![a-z])(?:(noon|mid[ -]?day)|mid[ -]?night)\b|\b(?:(정오)|자정)"


def read_times(text: Utterance) -> list[Hit]:
    rules: list[Rule] = [
        (r"\d|noon|midnight", _ENGLISH, _english),
        (r"\d ?시", _KOREAN, _korean),
        ("noon|mid|정오|자정", _NAMED, lambda match, _: (time(12 if match[1] or match[2] else 0),)),
    ]
    return with_zones(text, longest(scan(text, rules, "no_such_time")))


def _hours(written: str, part: str | None) -> list[int]:
    """What a written hour can be on the 24-hour clock."""
    hour = int(written)
    if hour > 24 or (hour > 12 and part and _PARTS[part] == 0):
        raise ValueError(written)
    if hour > 12 or hour == 0:
        return [hour % 24]
    if part is None:
        return [hour] if hour >= 8 or written.startswith("0") else [hour + 12, hour]
    if hour == 12 and part in ("morning", "아침", "오전"):
        return [0, 12]
    first = _PARTS[part]
    return [(first + (hour - first) % 12) % 24]


def _open_hours(written: str, text: Utterance, start: int) -> list[int]:
    """An hour with no part of the day beside it. One named close by casts doubt on 8 to 11."""
    hours = _hours(written, None)
    evening = r"(?:\b(?:tonight|evening)\b|저녁|밤)\D{0,24}"
    named = text.before(start, evening) or text.after(start, r"\d\d? ?시\D{0,4}(?:저녁|밤)(?! ?\d)")
    doubted = written in ("8", "9", "10", "11") and named
    return [hours[0] + 12, *hours] if doubted else hours


def _times(hours: list[int], minute: int, second: int, offset: int = 0) -> tuple[time, ...]:
    if minute > 59 or abs(offset) > 59:
        raise ValueError(minute)
    return tuple(time(*divmod((hour * 60 + minute + offset) % 1440, 60), second) for hour in hours)


def _english(match: re.Match[str], text: Utterance) -> Reading:
    if match["lead"] and text.before(match.start(), r"\b(?:good|per|a|\d+)[ -]|/"):
        return None
    if not _is_a_time(match, text):
        return None
    hour = {"noon": "12", "midnight": "0"}.get(match["hour"], match["hour"])
    part = match["meridiem"] or match["part"] or match["lead"] or _part_of_range(match, text)
    hours = _hours(hour, part) if part else _open_hours(hour, text, match.start())
    offset = {"half": 30, "quarter": 15, "a quarter": 15, None: 0}.get(match["offset"])
    if offset is None:
        offset = int(match["offset"])
    backwards = match["way"] in ("to", "til", "till", "before")
    times = _times(
        hours, int(match["minute"] or 0), int(match["second"] or 0), -offset if backwards else offset
    )
    if backwards and match["offset"].isdigit() and not match["unit"] and offset < int(hour):
        # "5 to 7" may also be a range.
        return *times, *_times(_hours(match["offset"], part), 0, 0)
    return times


def _is_a_time(match: re.Match[str], text: Utterance) -> bool:
    start, end = match.span()
    if text.after(end, r"(?!ish|z\b|utc|gmt|[a-z][sd]t\b)[a-gi-z]| ?시") or text.before(
        start, r"(?<!\d)t|[a-su-z]|\d{3}-|\d-\d\d?-|[+]"
    ):
        return False
    if match["mark"] == "-" and not text.is_spelled(match.start("hour")):
        return False
    if match["mark"] == " " and text.is_spelled(match.start("hour")) != text.is_spelled(
        match.start("minute")
    ):
        return False
    if match["mark"] == " " and text.before(match.start("hour"), _NOT_AN_HOUR_AFTER):
        return False  # "March 3 10 am"
    if match["meridiem"] or match["clock"] or match["mark"] == ":":
        return True
    if match["part"]:
        # "2 night stay" and "2 morning flights" count things.
        return not text.before(match.start("part"), r"\d ") or match["part"] in (
            "tonight",
            "noon",
            "midday",
            "midnight",
        )
    if match["hour"].isalpha():
        return bool(match["offset"])
    if text.after(end, r" (?:utc|gmt|[ecmpkj][sd]t|ces?t)\b") and int(match["hour"]) <= 24:
        return True
    if text.noun_follows(end) and not (match["minute"] and text.after(end, r" ?(?:h|hrs|hours)\b")):
        return False
    if int(match["hour"]) > 24 or int(match["minute"] or 0) > 59:
        return text.asked and text.is_whole_answer(start, end)
    if match["lead"] or (match["offset"] and (match["way"] == "past" or not match["offset"].isdigit())):
        return True
    if _part_of_range(match, text) or text.before(start, r"\bat (?:about |around )?|@ ?"):
        return match["mark"] != "" or match["hour"].startswith("0") or text.asked
    return (
        text.asked
        and not text.before(start, _NOT_AN_HOUR_AFTER)
        and not (
            text.before(start, r"\bfor ")
            and re.search(r"\d", text.plain[max(0, start - 48) : start] + text.plain[end : end + 48])
        )
    )


def _part_of_range(match: re.Match[str], text: Utterance) -> str | None:
    """The half of the day that "9" has in "9 to 11 pm"."""
    last = text.after(match.end(), _RANGE_END)
    if not last or not match["hour"].isdigit() or int(match["hour"]) > 12:
        return None
    afternoon = _PARTS[last[2] or last[3]] >= 12
    crosses = int(match["hour"]) % 12 > int(last[1]) % 12
    return "p" if afternoon != crosses else "a"


def _korean(match: re.Match[str], text: Utterance) -> Reading:
    part = match["lead"]
    # 저녁 7시부터 9시까지: the end stays in the part of the day where the start is.
    opening = r"(오전|오후|아침|저녁|새벽|밤) ?(\d\d?) ?시(?: ?반| ?\d\d? ?분)? ?"
    opening += r"(?:부터|에서|말고|아니고|이?나|~|-) ?"
    if (
        not part
        and (first := text.before(match.start(), opening))
        and int(first[2]) < int(match["hour"]) < 12
    ):
        part = first[1]
    hours = [hour for written in match.group("hour", "other") if written for hour in _hours(written, part)]
    if not part and not match["other"]:
        hours = _open_hours(match["hour"], text, match.start())
    minute, second = 30 if match["half"] else int(match["minute"] or 0), int(match["second"] or 0)
    return _times(hours, 0, second, -minute) if match["early"] else _times(hours, minute, second)
