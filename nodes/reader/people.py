"""People's names inside a sentence: the speaker's own, and that of whom something is for."""

import re
from collections.abc import Iterator

from lineage.nodes.forms import Slot
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import words
from lineage.nodes.reader.framing import is_everyday
from lineage.nodes.reader.sentence import Sentence
from lineage.nodes.reader.vocabulary import Span, name_words
from lineage.nodes.values import find

SURNAMES = (
    "김이박최정강조윤장임한오서신권황안송류유전홍고문양손배백허남심노하곽성차주우구민진"
    "지엄채원천방공현함변염여추도소석선설마길연위표명기반왕금옥육인맹제모탁국어은편용"
)
_OWN = words.SPEAKER | words.word_set(
    "name full booking reservation contact user sender 이름 성함 성명 예약자 고객"
)
_ADDRESSEE = words.word_set("to recipient payee receiver beneficiary 받는 받을 받으실 수취인 수령인 예금주")
_PART = words.word_set("first last given family surname middle")
_TOLD = r"\b(?:my (?:full )?name(?: is|'s)|(?:the )?name's|under the name(?: of)?|in the name of) "
_BEFORE_OWN = Pattern(rf"(?P<told>{_TOLD})|\b(?:i'm|i am|this is|call me|under) ", re.IGNORECASE)
_BEFORE_ADDRESSEE = Pattern(r"(?P<told>(?!))|\b(?:to|pay|send) ", re.IGNORECASE)
_WORD = Pattern(
    r" ?((?:(?:Dr|Mr|Mrs|Ms|Jr|St|[A-Z])\.(?= [A-Z]))|[^\W\d_가-힣]+(?:['-][^\W\d_가-힣]+){0,3})(?![\w@])"
)
_KOREAN_NAME = rf"(?:남궁|황보|제갈|선우|독고|[{SURNAMES}])[가-힣]{{1,2}}?"
_IS = r"(?:입니다|이에요|예요|이고요?|이구요|인데요?|이요|이야|이?라고)"
_KOREAN_OWN = Pattern(
    rf"(?:(?<![가-힣])(?:저는|전|나는|(?:제|내) 이름은) |^(?:안녕하세요[,.]? )?(?=[가-힣]{{3,4}}{_IS}))"
    rf"({_KOREAN_NAME})(?={_IS})|(?<![가-힣])({_KOREAN_NAME})(?= ?이름으로|이?라고 (?:합니다|해요))"
)
_KOREAN_ADDRESSEE = Pattern(
    rf"(?<![가-힣])(?:({_KOREAN_NAME})(?= ?(?:님|씨)? ?(?:에게|한테|께|앞으로))"
    # A given name has no surname to tell it by, but these particles follow only people.
    r"|(?!누구|아무|[그이저]분|[걔얘쟤너])([가-힣]{2,3}?)(?= ?(?:님|씨)? ?(?:에게|한테)(?!서| 말고)))"
)
_NO_NAMES = words.FUNCTION_WORDS | words.CHATTER | {"not", "spelt", "spelled", "wrong"}
_VERBS = ("calling", "booking", "looking", "speaking")
_PARTICLES = words.word_set("de la del da di le el van der den von bin al")
_MOST_WORDS = 6


def people_in(sentence: Sentence, slot: Slot) -> Iterator[Span]:
    called = {word for text in (slot.name, *slot.labels.values()) for word in name_words(text)}
    if called & _PART:
        return
    if called & _ADDRESSEE:
        english, korean = _BEFORE_ADDRESSEE, _KOREAN_ADDRESSEE
    elif called & (_OWN - {"name", "이름"}) or set(name_words(slot.name)) <= _OWN:
        english, korean = _BEFORE_OWN, _KOREAN_OWN
    else:
        return
    for match in english.finditer(sentence.text):
        if span := _name_at(sentence, match.end(), is_told=bool(match["told"])):
            yield span
    for match in korean.finditer(sentence.text):
        name = match[match.lastindex or 0]
        is_own_word = any(cue.span[0] == match.start(match.lastindex or 0) for cue in sentence.cues)
        # With nothing before it, "정기권입니다" is a name only in answer to a question for one.
        bare = match[0] == name and match.lastindex == 1 and korean is _KOREAN_OWN
        if not is_everyday(name) and not is_own_word and (not bare or slot.name in sentence.asked):
            yield match.span(match.lastindex or 0)


def _name_at(sentence: Sentence, start: int, *, is_told: bool) -> Span | None:
    """Words in capitals; after "my name is", also in small letters."""
    text, end = sentence.text, start
    dates = {each.start for each in find("date", text, now=sentence.now)}
    small = is_told and text[start : start + 1].islower()
    for _ in range(_MOST_WORDS):
        if not (match := _WORD.match(text, end)) or (
            match.start(1) in dates and not (is_told and end == start)
        ):
            break
        word, following = match[1], text[match.end() + 1 : match.end() + 2]
        joins = end > start and word in _PARTICLES and (following.isupper() or word in ("de", "van"))
        capital = word[0].isupper() and word != "I" and not word.startswith("I'")
        if not (joins or capital or (small and word not in _NO_NAMES and not word.endswith(_VERBS))):
            break
        end = match.end() - 2 * word.endswith("'s")
    name = text[start:end]
    if not name or is_told:
        return (start, end) if name else None
    # "I'm Vegan" and "to Paris" name nobody.
    is_place = any(each.end - each.start == len(name) for each in find("place", name, now=sentence.now))
    return None if is_place or all(map(is_everyday, name.split())) else (start, end)
