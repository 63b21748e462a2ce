"""Time zones named beside a time. A slot holds the user's own clock, so a time in another is refused."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime, timedelta

from lineage.nodes.values.places import read_places
from lineage.nodes.values.scanning import Hit, Utterance
from lineage.nodes.values.text import Text

_REACH = 32  # far enough for a date to stand between a time and its zone
# Hours from UTC. None is for a name whose offset depends on the season or the speaker.
_OFFSETS: dict[str, float | None] = {"utc": 0, "gmt": 0, "z": 0, "zulu": 0, "cet": 1, "cest": 2, "eet": 2}
_OFFSETS |= {"eest": 3, "msk": 3, "sgt": 8, "hkt": 8, "awst": 8, "kst": 9, "jst": 9, "acst": 9.5, "aest": 10}
_OFFSETS |= {"aedt": 11, "nzst": 12, "nzdt": 13, "edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6}
_OFFSETS |= {"mst": -7, "pdt": -7, "pst": -8, "akst": -9, "hst": -10, "brt": -3, "bst": 1, "ist": 5.5}
_OFFSETS |= dict.fromkeys(("et", "pt", "ct", "mt", "ast", "ict", "pht", "wib", "gst", "sast", "aoe"))
_PLACES = {"Seoul": 9, "South Korea": 9, "Tokyo": 9, "Japan": 9}
_REGION = "eastern|central|mountain|pacific|atlantic|(?:east|west) coast"
_KOREAN_TIME = r" ?(?:현지 ?)?(?:시간|시각|표준시)(?:대)?(?: ?기준)?(?:으?로는?)?"
_NAMED = (
    rf"(?<![a-z])(?P<name>{'|'.join(_OFFSETS)})(?P<shift> ?[+-] ?\d\d?(?::?\d\d)?)?(?![a-z])"
    r"(?: time\b| ?기준(?:으로)?)?"
    r"|(?<=\d:\d\d)(?P<bare> ?\+\d\d:?\d\d| -\d{4})\b"
    r"|\b(?:africa|america|asia|australia|europe|pacific|us)/[a-z_]{3,20}"
    rf"|\b(?:us )?(?:{_REGION})(?: european)?(?:(?: standard| daylight| summer)? time\b|(?P<alone>)\b)"
    r"|\b(?:your|their|his|her|korean|japanese|chinese|indian|british|european|universal) time\b"
    rf"|(?:\b미국? ?)?\b(?:동부|서부|중부|태평양|현지|그쪽|유럽|그리니치|협정 ?세계){_KOREAN_TIME}"
)
_JOINT = r",? ?\(?(?:in |at )?"


def with_zones(text: Utterance, times: list[Hit]) -> list[Hit]:
    """The times, each with the words of its zone. One that is not on the clock of `now` is a problem."""
    zones = sorted(_zones(text, times)) if times else []
    marked = []
    for hit in times:
        index = bisect_left(zones, (hit.start,))
        for start, end, is_own in zones[max(index - 1, 0) : index + 1]:
            if max(start - hit.end, hit.start - end) > _REACH:
                continue
            if re.fullmatch(_JOINT, text.plain[min(end, hit.end) : max(start, hit.start)]):
                end += text.plain.startswith(")", end)
                hit = hit._replace(start=min(start, hit.start), end=max(end, hit.end))
            hit = hit if is_own else hit._replace(reading="other_zone")
        marked.append(hit)
    return marked


def zone_spans(source: str, now: datetime) -> list[tuple[int, int]]:
    """Where `source` names a zone in words that can be nothing else."""
    text = Utterance(**vars(Text.fold(source)), now=now, asked=False, korean=False, scales={})
    return [(text.starts[start], text.ends[end - 1]) for start, end, _ in _zones(text, [])]


def _zones(text: Utterance, times: list[Hit]) -> Iterator[tuple[int, int, bool]]:
    """Where each zone is named, and whether it is the user's own."""
    ends = {hit.end for hit in times}
    for match in re.finditer(_NAMED, text.plain):
        start, end = match.span()
        follows_a_time = start in ends or start - 1 in ends
        # "PT" is also a workout, and "Central" a station.
        if match["alone"] is not None and (not follows_a_time or text.noun_follows(end)):
            continue
        if len(match["name"] or "any") < 3 and (not follows_a_time or text.korean):
            continue
        hours = 0 if match["bare"] else _OFFSETS.get(match["name"])
        if hours is not None and (
            shift := re.search(r"(\d\d?):?(\d\d)?$", match["shift"] or match["bare"] or "")
        ):
            hours += (int(shift[1]) + int(shift[2] or 0) / 60) * (-1 if "-" in match[0] else 1)
        hours = 9 if match[0] in ("korean time", "japanese time", "asia/seoul", "asia/tokyo") else hours
        yield start, end, _is_own(text, hours, match[0])
    if re.search("time|시간|시각|표준시|기준", text.plain):
        yield from _of_places(text)


def _of_places(text: Utterance) -> Iterator[tuple[int, int, bool]]:
    """ "London time", 뉴욕 시간으로."""
    for clock in re.finditer(
        rf"(?: standard| local)? time\b(?: ?zone)?|{_KOREAN_TIME}| ?기준(?:으로)?", text.plain
    ):
        lead = text.before(clock.start(), r"(?:\b[^\W\d]+ ){0,2}\b[^\W\d]+")
        for word in re.finditer(r"\w+", lead[0]) if lead else ():
            start = clock.start() - len(word.string) + word.start()
            name = Text.fold(text.typed(start, clock.start()))
            place = next(
                (hit for hit in read_places(name, True) if hit.end - hit.start == len(name.plain)), None
            )
            if place and place.reading:
                english = str(place.reading[0])
                yield start, clock.end(), _is_own(text, _PLACES.get(english), english)
                break
        else:
            # A town that the table lacks shows by its capital.
            town = text.before(clock.start(), r"(?<=[\dm] )[a-z]+(?: [a-z]+)?")
            if town and "time" in clock[0] and text.typed(*town.span()).istitle() and town[0] != "local":
                yield town.start(), clock.end(), _is_own(text, None, town[0])


def _is_own(text: Utterance, hours: float | None, name: str) -> bool:
    if hours is not None:
        return text.now.utcoffset() == timedelta(hours=hours)
    return f"/{text.now.tzinfo}".lower().endswith(f"/{name.lower().replace(' ', '_')}")
