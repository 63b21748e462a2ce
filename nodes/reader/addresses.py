"""Street addresses inside a sentence, as English and Korean write them."""

import re
from collections.abc import Iterator

from lineage.nodes.forms import Slot
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import words
from lineage.nodes.reader.framing import is_everyday
from lineage.nodes.reader.sentence import Sentence
from lineage.nodes.reader.vocabulary import Span
from lineage.nodes.values import find

_WAYS = (
    "street|st|avenue|ave|road|rd|boulevard|blvd|lane|ln|drive|dr|court|ct|place|pl|way|terrace|square|sq"
    "|parkway|pkwy|highway|hwy|circle|close|crescent|loop|row|trail|alley|plaza|gardens|mews|broadway"
)
_UNIT = (
    r"(?:(?:apt|apartment|flat|suite|ste|unit|floor|room|building)\.? #?|#)(?:\d[\w-]{0,6}|[a-z]\d{0,4})\b"
)
_NO_NAME = r"(?:to|at|for|on|in|and|or|the|a|of|is|my|by|[ap]m|min(?:ute)?s?|hours?|people)\b"
_STREET = Pattern(
    rf"(?<![\w$€£₩:.-])(?:{_UNIT},? )?(?:p\.? ?o\.? box \d{{1,6}}|\d{{1,6}}[a-z]?(?:[-/]\d{{1,4}})?,? "
    rf"(?:(?:(?!{_NO_NAME})(?:[^\W\d][\w'.-]{{0,24}}|\d{{1,3}}(?:st|nd|rd|th)) ){{1,4}}(?:{_WAYS})|broadway"
    rf"|(?:rue|avenue|calle|via) (?:(?:de|du|des|la|del) ){{0,2}}[\w'-]{{2,24}})\b)"
    rf"(?:\.(?=,| {_UNIT}))?(?: [ns][ew]\b)?|(?<![\w.-])[a-z][a-z-]{{2,24}}-(?:ro|daero|gil) \d{{1,4}}\b"
    rf"|(?<![\w.-])\d{{1,4}},? [a-z]{{2,24}}-(?:ro|daero|gil)\b",
    re.IGNORECASE,
)
_MORE = Pattern(rf"(?:,? |,?\n| in )(?:(?P<unit>{_UNIT}|\d\d?(?:st|nd|rd|th) floor)|(?P<word>[\w'-]+))", re.I)
_POSTCODE = Pattern(r"\d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]?|\d[A-Z][A-Z\d]")
_REGIONS = "서울|부산|대구|인천|광주|대전|울산|세종|경기|강원|충북|충남|전북|전남|경북|경남|제주"
_AREA = rf"(?:(?:{_REGIONS})(?:도|[가-힣]{{0,4}}[시도])?|[가-힣]{{2}}[남북]도|[가-힣]{{1,5}}[시군구읍면]) "
_BUILDING = r"[가-힣A-Za-z\d]{0,12}(?:아파트|빌라|빌딩|타워|오피스텔|맨션|센터)"
_INSIDE = r"(?:지하 ?)?[A-Za-z]?\d{1,4}(?:-\d{1,4})?[동호층]"
_KOREAN = Pattern(
    rf"(?<![가-힣])(?!다시|혹시|[가-힣]*[하되으]면 )(?P<areas>(?:{_AREA}){{0,4}})"
    r"(?:(?P<way>[가-힣][가-힣\d]{0,9}(?<!으)(?:로|길|동|리|\d가))(?: ?\d{1,4}[가-힣]?길)?"
    r" ?\d{1,5}(?:-\d{1,4})?"
    r"(?:번지)?(?![\d:]|,\d{3}| ?(?:[시분명개원만천판잔월일박살동호층]|인분))"
    rf"|(?:[가-힣]{{1,5}}동 )?{_BUILDING}(?= ?{_INSIDE}))"
    rf"(?P<rest>(?:,? ?(?:{_BUILDING}|(?:[가-힣]{{2,10}} )?{_INSIDE}|\([가-힣\d, ]{{2,30}}\))){{0,5}})"
)
_LAST_WORD = Pattern(r",? ([가-힣]{3,12}?)(?:이요|이에요|예요|입니다|으?로 [가-힣 ]{2,10})?[.!]?")
_SENT_THERE = Pattern(r"\s?(?:번지)?(?:으?로|에|까지)")


def addresses_in(sentence: Sentence, slot: Slot) -> Iterator[Span]:
    expected = slot.name in sentence.asked or any(slot.name in cue.slots for cue in sentence.cues)
    for match in _STREET.finditer(sentence.text):
        yield match.start(), address_end(sentence, match.end(), expected)
    for match in _KOREAN.finditer(sentence.text) if words.HANGUL.search(sentence.text) else ():
        # "계좌로 500" has the shape of a road and its number.
        if match["areas"] or match["rest"] or expected or _SENT_THERE.match(sentence.text, match.end()):
            named = _LAST_WORD.fullmatch(sentence.text, match.end())
            is_building = named and not is_everyday(named[1]) and not words.KOREAN_PREDICATE.search(named[1])
            yield match.start(), named.end(1) if named and is_building and expected else match.end()


def address_end(sentence: Sentence, end: int, expected: bool) -> int:
    """Past the flat, the town and the postcode."""
    text = sentence.text
    others = {each.start for kind in ("date", "time") for each in find(kind, text, now=sentence.now)}
    others |= {cue.span[0] for cue in sentence.cues}
    choices = {key.casefold() for slot in sentence.form.slots.values() for key in slot.choices}
    while more := _MORE.match(text, end):
        if word := more["word"]:
            if more.start("word") in others or word.casefold() in choices:
                break
            named = word[0].isupper() and word.casefold() not in words.FUNCTION_WORDS | words.CHATTER
            state = len(word) == 2 and word.isupper() and _POSTCODE.match(text, more.end() + 1)
            plain = expected and text.islower() and word.isalpha() and not is_everyday(word)
            if not (_POSTCODE.fullmatch(word) or state or ((named or plain) and not word.startswith("I'"))):
                break
        end = more.end()
    return end
