"""Values that no table knows: text, and unknown places. They must look like what their slot holds."""

import re
from collections.abc import Iterator
from itertools import takewhile

from lineage.nodes.entries import Command
from lineage.nodes.forms import Slot
from lineage.nodes.forms.own_patterns import matches
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import framing, words
from lineage.nodes.reader.addresses import address_end
from lineage.nodes.reader.framing import is_everyday
from lineage.nodes.reader.kinds import shape_of
from lineage.nodes.reader.mentions import Mention, is_denied
from lineage.nodes.reader.people import SURNAMES
from lineage.nodes.reader.sentence import Sentence, overlap
from lineage.nodes.reader.vocabulary import Span

_LABELLED = Pattern(r"(?: ?[:=] ?| (?:is|will be|should be) |'s |[은는] |(?<=under) (?=[A-Z]))(?=\S)", re.I)
_CHANGED = Pattern(r" to |[을를] ", re.IGNORECASE)
_COMMAND = Pattern(r"\W{0,3}(?:please |let's |actually,? ){0,3}(?:forget|start over|never ?mind)", re.I)
# A code is known by its digits, so it needs no "is" after its label.
_CODE = Pattern(r" ?#?((?=[A-Za-z-]{0,20}\d)[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*)(?![A-Za-z0-9])")
_QUOTED = Pattern(r"[\"“]([^\"“”]{1,200})[\"”]")
# A phrase with one of these is a sentence.
_FINITE = words.table(
    r"i|we|you|u|he|she|they|it|me|my|is|are|am|was|do|does|can|will|have|has|not|no|let|\w{1,9}'(?:t|m|re"
    r"|ll|ve|d)"
    r"|(?:it|that|let|there|what)'?s|im|dont|cant|sorry|wait",
    r"(?<![가-힣])[안못왜뭐] |[가-힣][은는가] ",
)
_PARTICLE = Pattern(r"(?<=[가-힣]{2})(?:에서|으로|에게|한테|님께|[로에을를님씨])?요?$")
_INFLECTED = Pattern(r"(?:ing|ed|ly)$")
# Unlike "Ming", "Ted" and "Kelly", these are seldom names.
_PARTICIPLE = Pattern(r"(?:\w{4}ing|[aeiou]\w{0,3}(?<!a)[^aeflm]ed|(?:ous|al|ite|est)ly)$")
# Korean has no capitals, so among other words a name is known by these.
_GONE_TO = Pattern(
    r"(?:에|으?로)? (?:\w{1,6} )?(?:가(?:려|고|요|자|는|볼|보|$)|갈|갑|여행|놀러|떠나|다녀)|에게|한테"
)
_INSTEAD = Pattern(r"(?:말고|대신|아니라) $")
_ALSO_NAMES = ("Will", "An", "So", "Do", "Max", "Min", "Hope")
_NAMES = ("person", "name")
_MOST_WORDS = 6


def looks_right(sentence: Sentence, slot: Slot, span: Span) -> bool | None:
    """True if the words look like a value of the slot, False if they may be one, None if they are talk."""
    text, shape = sentence[span], shape_of(slot)
    spoken = words.WORD.findall(text)
    if sentence[max(0, span[0] - 1), span[0]] in ('"', "“"):
        return True
    if all(map(is_everyday, spoken)) and text not in _ALSO_NAMES:
        phrase = shape in ("phrase", "account") and len(spoken) > 1
        return False if (text.istitle() or phrase) and not _is_talk(text) else None
    if slot.pattern and len(spoken) == 1 and matches(slot.pattern, text):
        return True
    known = all(word.isascii() or words.HANGUL.search(word) for word in spoken)
    if shape == "account":
        return known and not framing.HEDGE.match(text) and not words.ADDRESSING.search(text)
    speaks = _FINITE.search(text) or any(map(words.KOREAN_PREDICATE.search, spoken))
    if shape in ("code", "address") and any(map(str.isdigit, text)):
        small = sum(word.islower() and word.isalpha() for word in spoken)
        return not speaks and (not text.isdigit() if shape == "address" else small < 2)
    capitals = (
        all(not word[0].islower() or word in words.IN_NAMES for word in spoken) and text != text.lower()
    )
    if shape in _NAMES and capitals:
        # Any sentence begins with a capital: "Ask Karen".
        if shape == "person" and span[0] == 0 and is_everyday(spoken[0]) and spoken[0] not in _ALSO_NAMES:
            return False
        if len(spoken) == 1 and shape == "person" and _PARTICIPLE.search(text):
            return _is_introduced(sentence, span)
        return len(spoken) <= 2 * _MOST_WORDS and not (text.isupper() and speaks)
    if speaks or len(spoken) > _MOST_WORDS:
        return False if shape == "phrase" or len(text) < 4 else None
    if shape == "phrase" or (shape == "code" and len(spoken) == 1 and text.isupper()):
        return known and not _is_talk(text)
    if shape not in _NAMES or not known or text[0].isdigit():
        return False
    if words.HANGUL.search(text):
        whole = text.replace(" ", "")
        if shape == "person":
            return (len(whole) == 3 and whole[0] in SURNAMES) or _is_introduced(sentence, span)
        return not any(map(is_everyday, spoken)) and len(spoken) < 3
    # Little in small letters tells a name from talk, short of being told that it is one.
    odd = not any(is_everyday(word) or _INFLECTED.search(word) for word in spoken)
    told = _is_introduced(sentence, span) or (slot.type == "place" and min(map(len, spoken)) > 2)
    return (odd and told) or bool(words.NAMING.search(sentence.before(span)))


def _is_introduced(sentence: Sentence, span: Span) -> bool:
    labels = (cue for cue in sentence.cues if _LABELLED.fullmatch(sentence.text, cue.span[1], span[0]))
    return any(labels) or sentence.after(span).startswith(("에게", "한테", "라고", "이라고"))


def _is_talk(text: str) -> bool:
    spoken = words.WORD.findall(text.casefold())
    return bool(_FINITE.search(text) or words.SMALL_TALK.search(text) or words.CHATTER.intersection(spoken))


def setting(sentence: Sentence, span: Span, name: str) -> tuple[Span, Command]:
    return span, Command(action="set", words=sentence[span], slots=(name,), value=sentence[span])


def labelled(sentence: Sentence, mentions: list[Mention]) -> Iterator[tuple[Span, Command]]:
    """ "The insurer is Acme", "보험사는 삼성화재"."""
    for clause in sentence.clauses:
        for name, (_, end) in sentence.named(clause).items():
            slot = sentence.form.slots[name]
            link = _LABELLED.match(sentence.text, end, clause[1])
            if not link and words.CORRECTION.search(sentence[clause]):
                link = _CHANGED.match(sentence.text, end, clause[1])
            if link and slot.type in ("text", "place"):
                span = _trim(sentence, (link.end(), clause[1]))
                known = any(name in each.readings and overlap(each.span, span) for each in mentions)
                if not known and not words.ANYTHING.search(sentence[span]):
                    yield setting(sentence, span, name)
            elif shape_of(slot) == "code" and (code := _CODE.match(sentence.text, end, clause[1])):
                # "Order 2 routers" gives no order number.
                counts = len(code[1]) < 3 or words.UNIT.match(sentence.text, code.end())
                known = any(name in each.readings for each in mentions)
                if not counts and not known and not is_prose(sentence):
                    yield setting(sentence, code.span(1), name)


def answer(
    sentence: Sentence, slot: Slot, mentions: list[Mention], used: list[Span]
) -> tuple[Span, Command] | None:
    """The first run of clauses, outside those already `used`, that may answer the question for the slot."""
    shape = shape_of(slot)
    if shape != "account" and (quoted := _QUOTED.search(sentence.text)):
        return setting(sentence, quoted.span(1), slot.name)
    values = [
        each.span for each in mentions if not each.loose or each.readings.keys() & _named(sentence, each)
    ]
    found: list[tuple[Span, bool | None]] = []
    for clause in sentence.clauses:
        span = _trim(sentence, clause)
        left = _unexplained(sentence, span, values)
        # "Friday Harbor" is a name, though "Friday works" is a date.
        for_others = any(overlap(each, clause) for each in values) and len(left) < (
            1 if shape in _NAMES else 2
        )
        if shape in _NAMES and left and not (sentence[span].istitle() and slot.type == "text"):
            capitals = [each for each in left if sentence[each][0].isupper()]
            left = capitals if capitals and capitals[0][0] > span[0] else left
            whole, span = span, _without_particle(sentence, slot, (left[0][0], left[-1][1]))
            among_others = (left[0][0], left[-1][1]) != whole
            for_others = for_others or (among_others and not _stands_out(sentence, span))
        elif shape == "address" and left and any(map(str.isdigit, sentence[left[0]])):
            span = left[0][0], span[1]
        asks = sentence.is_question(clause) and framing.ASKING.search(sentence[clause])
        skipped = (
            for_others or asks or is_denied(sentence, span) or any(overlap(clause, each) for each in used)
        )
        found.append((span, None if skipped else looks_right(sentence, slot, span)))
    best = True if shape != "account" and any(verdict for _, verdict in found) else None
    fits = [verdict is not None and verdict >= bool(best) for _, verdict in found]
    if True not in fits:
        return None
    first = fits.index(True)
    last = (
        len(fits) - fits[::-1].index(True)
        if shape == "account"
        else first + len([*takewhile(bool, fits[first:])])
    )
    span = found[first][0][0], found[last - 1][0][1]
    if any(overlap(span, each) for each in used) or ("\n" in sentence[span] and shape in _NAMES):
        span = found[first][0]
    if slot._shape == "address":
        span = span[0], address_end(sentence, span[1], True)
    return setting(sentence, span, slot.name)


def _stands_out(sentence: Sentence, span: Span) -> bool:
    marked = _GONE_TO.match(sentence.after(span)) or _INSTEAD.search(sentence.before(span))
    return bool(marked) or sentence[span][0].isupper() or sentence.before(span).endswith(" to ")


def _named(sentence: Sentence, mention: Mention) -> set[str]:
    return set(sentence.named(sentence.clause(mention.span)))


def _unexplained(sentence: Sentence, clause: Span, values: list[Span]) -> list[Span]:
    """The words of a clause that are not framing, nor a value or the form's, nor attached to one."""
    taken = [*values, *(cue.span for cue in sentence.cues)]
    return [
        word.span()
        for word in words.WORD.finditer(sentence.text, *clause)
        if not any(overlap(word.span(), each) for each in taken)
        and not (framing.is_framing(word[0], sentence.vocabulary.own) or is_everyday(word[0]))
    ]


def is_prose(sentence: Sentence) -> bool:
    """Whether the utterance is an account that was asked for, so that "start over" in it is no command."""
    return (
        any(shape_of(sentence.form.slots[name]) == "account" for name in sentence.asked)
        and len(words.WORD.findall(sentence.text)) > 4
        and bool(_unexplained(sentence, (0, len(sentence.text)), []))
        and not words.HANGUL.search(sentence.text)
        and not _COMMAND.match(sentence.text)
    )


def _trim(sentence: Sentence, span: Span) -> Span:
    """Without "it's" and "please", or their like."""
    rest = words.LEAD_IN.sub("", sentence[span].lstrip())
    start = span[1] - len(rest)
    return start, start + len(words.TAIL.sub("", rest.rstrip()).rstrip())


def _without_particle(sentence: Sentence, slot: Slot, span: Span) -> Span:
    bare = _PARTICLE.sub("", sentence[span])
    # A person's name has three syllables, of which the last may sound like a particle.
    keeps = words.KOREAN_PREDICATE.search(sentence[span]) or (slot.type == "text" and len(bare) < 3)
    return span if keeps else (span[0], span[0] + len(bare))
