"""Korean numbers: Sino-Korean (백오십만, 1억 2천만) and native (열여섯, 이틀).

Their syllables also begin many ordinary words, so a number counts only where what follows confirms it.
"""

import re
from collections.abc import Iterator
from decimal import Decimal

from lineage.nodes.values.numerals import LITERAL, Numeral, Tally, literal_value
from lineage.nodes.values.text import Text, is_hangul
from lineage.nodes.values.types import Kind

_DIGITS = {syllable: value for value, syllable in enumerate("영일이삼사오육칠팔구")}
_SCALES = {"십": 10, "백": 100, "천": 10**3, "만": 10**4, "억": 10**8, "조": 10**12}
_TENS = {"열": 10, "스물": 20, "스무": 20, "서른": 30, "마흔": 40, "쉰": 50, "예순": 60, "일흔": 70}
_TENS |= {"여든": 80, "아흔": 90}
_UNITS = {"하나": 1, "한": 1, "둘": 2, "두": 2, "셋": 3, "세": 3, "석": 3, "넷": 4, "네": 4, "넉": 4}
_UNITS |= {"다섯": 5, "여섯": 6, "일곱": 7, "여덟": 8, "아홉": 9}
# Words that hold their own unit. 날 marks a count of days, which unlike 3일 is never a day of the month.
_DAYS = {
    "하루": 1,
    "이틀": 2,
    "사흘": 3,
    "나흘": 4,
    "닷새": 5,
    "엿새": 6,
    "이레": 7,
    "여드레": 8,
    "아흐레": 9,
}
_WITH_UNIT = {word: (count, "날") for word, count in (_DAYS | {"열흘": 10, "보름": 15}).items()}
_WITH_UNIT |= {"하룻밤": (1, "박"), "유월": (6, "월"), "시월": (10, "월")}

_CURRENCIES = "달러|유로|위안|파운드|엔|바트|페소|프랑|센트"
_AFTER_ONE_SYLLABLE = f"개월|주일|인당|인분|인실|퍼센트|킬로|{_CURRENCIES}|[월박일분초년주인층]"
_TIME_UNITS = "[일월년박분초]|개월|시간"
_AFTER_SINO = f"{_AFTER_ONE_SYLLABLE}|시간|미터|[원불동명개살세시번회장대권점호]"
_AFTER_NATIVE = "시간|사람|군데|마리|가지|자리|켤레|그릇|[명분개살시달주밤번장대권병잔곳방칸벌채]"
# Ordinary words that look like a number, with or without a counter.
_LOOKALIKES = frozenset(
    """
    이분 구분 일일 일주 이주 사주 구주 사인 오인 구인 사초 오일 이월 만일 만세 만점 만개 만주 만년
    만인 만대 만장 만회 만호 천주 천장 천명 천불 천사 만사 백사 백구 백인 백주 백호 천호 백분 천만
    이천 사천 오만 이만 구만 일만 영월 영주 영일 영인 영년 한번 한대 세대 세분 세주 한방 한가지
    열대 열병 두장
    """.split()  # noqa: SIM905
)

_PIECE = re.compile(rf"{LITERAL}|[{''.join(_DIGITS)}{''.join(_SCALES)}]")
_NATIVE = re.compile(rf"(?:({'|'.join(_TENS)})(?: ?(?={'|'.join(_UNITS)}))?)?({'|'.join(_UNITS)})?")
_FIRST_SYLLABLES = frozenset(word[0] for word in (*_DIGITS, *_SCALES, *_TENS, *_UNITS, *_WITH_UNIT))
_AFTER_A_COUNT = r"(?:\d|[일이삼사오육칠팔구십한두세네섯곱덟홉열유시]) ?(?:[박월년시분]|시간) ?"


def numerals(text: Text, kind: Kind, asked: bool) -> Iterator[Numeral]:
    """The numbers in `text` that are written, wholly or partly, in Hangul."""
    done = 0
    for start, character in enumerate(text.plain):
        if start < done or not (
            character.isdigit() or (character in _FIRST_SYLLABLES and _opens(text, start))
        ):
            continue
        numeral = _with_unit(text, start) or _native(text, start, asked) or _sino(text, start, kind, asked)
        if numeral:
            done = numeral.end
            yield numeral


def _opens(text: Text, start: int) -> bool:
    previous = text.plain[start - 1 : start]
    if is_hangul(previous):
        return bool(text.before(start, rf"{_AFTER_A_COUNT}|인당|\b[약총]|오전|오후|저녁|아침|마이너스|에서"))
    return not previous.isalnum() and not text.before(start, r"\b[몇수] ")


def _with_unit(text: Text, start: int) -> Numeral | None:
    for word, (count, unit) in _WITH_UNIT.items():
        end = start + len(word)
        if text.plain.startswith(word, start) and (
            text.word_ends(end) or text.after(end, "[후뒤전당더치밤]")
        ):
            return Numeral(start, end, Decimal(count), suffix=unit)
    return None


def _counter(text: Text, end: int, counters: str) -> re.Match[str] | None:
    counter = text.after(end, f" ?({counters})")
    goes_on = r"[반당후뒤전경]|[일이삼사오육칠팔구십]+[일월분초]"
    return (
        counter if counter and (text.word_ends(counter.end()) or text.after(counter.end(), goes_on)) else None
    )


def _native(text: Text, start: int, asked: bool) -> Numeral | None:
    match = _NATIVE.match(text.plain, start)
    if not match or not match[0]:
        return None
    end, value = match.end(), Decimal(_TENS.get(match[1], 0) + _UNITS.get(match[2], 0))
    if counter := _counter(text, end, _AFTER_NATIVE):
        if text.plain[start : counter.end()] in _LOOKALIKES and not (
            asked and text.is_whole_answer(start, counter.end())
        ):
            return None
        # 두 분 is two people, where 2분 is two minutes.
        return (
            Numeral(start, counter.end(), value, suffix="명")
            if counter[1] == "분"
            else Numeral(start, end, value)
        )
    needs_counter = (match[2] or match[1]) in ("한", "두", "세", "석", "네", "넉", "스무")
    also_a_word = match[0] in ("열", "쉰") or text.after(start, "하나[도요만]|둘 다|둘째|셋째|넷째|..째")
    # 하나요 also asks "do you ...?", which after a count of something else it does not.
    if text.after(start, r"하나요(?! ?\?)") and text.before(
        start, r"(?:\d|하나|둘|셋|넷|명)[가-힣]{0,2},? \w+ "
    ):
        also_a_word = None
    if (
        needs_counter
        or not text.word_ends(end)
        or (also_a_word and not (asked and text.is_whole_answer(start, end)))
    ):
        return None
    return Numeral(start, end, value)


def _sino(text: Text, start: int, kind: Kind, asked: bool) -> Numeral | None:
    readings = _sino_prefixes(text, start)
    # 이십일 is 21, but where days are wanted it is 20일 unless a unit follows.
    closes_in_il = len(readings) > 1 and text.plain[readings[-1].end - 1] == "일"
    if closes_in_il and kind in ("date", "duration") and not _counter(text, readings[-1].end, _TIME_UNITS):
        readings.pop()
    for numeral in reversed(readings):
        if _confirmed(text, numeral, asked):
            return numeral
        # Never settle for the front of a word's syllables: the 삼 of 삼천포.
        if text.plain[numeral.end - 1] in _SCALES and not text.before(numeral.end - 1, r"[ \d]"):
            break
    return None


def _sino_prefixes(text: Text, start: int) -> list[Numeral]:
    """Each front part of the run of numerals at `start` that is a number, shortest first."""
    tally, position, readings = Tally(), start, list[Numeral]()
    detached = False
    while piece := _PIECE.match(text.plain, position):
        word, end = piece[0], piece.end()
        if word in _SCALES:
            needs_digits = word == "조" and not text.plain[start].isdigit()
            if needs_digits or (word == "억" and not tally):
                break
            if not tally.multiply(_SCALES[word]):
                # 100만 200만: what came after the last space begins another number.
                space = text.plain.rfind(" ", start, end)
                return [reading for reading in readings if reading.end <= space]
            detached = False
        elif not tally.add(_DIGITS[word] if word in _DIGITS else literal_value(word)):
            break
        if not detached:
            readings.append(Numeral(start, end, tally.value, tally.scales))
        if decimals := text.after(
            end, r" ?점 ?([영일이삼사오육칠팔구]{1,12}?)(?=이[다야에고]|[^영일이삼사오육칠팔구]|$)"
        ):
            fraction = Decimal("0." + "".join(str(_DIGITS[syllable]) for syllable in decimals[1]))
            if decimals[1] != "이" and (
                text.word_ends(decimals.end()) or _counter(text, decimals.end(), _AFTER_SINO)
            ):
                return [Numeral(start, decimals.end(), tally.value + fraction)]
        position = end + text.plain.startswith(" ", end)
        # In 100만 2명 the 2 stands alone, unless a scale comes after it.
        detached = position > end and _SCALES.get(word, 0) >= 100
    return readings


def _confirmed(text: Text, numeral: Numeral, asked: bool) -> bool:
    start, end = numeral.start, numeral.end
    written = text.plain[start:end]
    if not any(map(is_hangul, written)):
        return False
    one_digit = written in _DIGITS
    counter = _counter(text, end, _AFTER_ONE_SYLLABLE if one_digit else _AFTER_SINO)
    if written[0].isdigit() and written[-1] in _SCALES and written[-2] != " " and not counter:
        return text.word_ends(end) or (written[-1] != "조" and not text.after(end, "[큼화]"))
    if counter:
        if written == "이" and counter[0].startswith(" ") and counter[1] in "분주일년월층":
            return asked and text.is_whole_answer(start, counter.end())
        word = text.plain[start : counter.end()]
        if written + counter[1] == "만일":
            return False
        in_a_date = text.before(start, _AFTER_A_COUNT) or text.after(counter.end(), r" ?\S{1,3}일|\s[후뒤]")
        return (
            word not in _LOOKALIKES
            or bool(in_a_date)
            or (asked and text.is_whole_answer(start, counter.end()))
        )
    # A closing 이 is a particle in 백만이 and 오십이야.
    closes_in_i = len(written) > 1 and written[-1] == "이"
    if closes_in_i and (written[:-1].rstrip()[-1] != "십" or text.after(end, "[야요에고면랑다었라나]")):
        return False
    if not text.word_ends(end) or (written == "이" and text.after(end, r" \w")):
        return False
    if len(written) > 1 and written not in _LOOKALIKES:
        return True
    if text.before(start, "마이너스 ?|영하 ?"):
        return True
    stated = text.before(start, "[은는] ") and text.after(end, r"입니다|이에요|이다|\W*$")
    return asked and (text.is_whole_answer(start, end) or bool(stated))
