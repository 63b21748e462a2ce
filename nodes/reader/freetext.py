"""Values that no table knows: text, and unknown places. They count only where asked for or labelled."""

import re
from collections.abc import Iterator

from lineage.nodes.entries import Command
from lineage.nodes.forms import Slot
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import words
from lineage.nodes.reader.english import is_common, stem
from lineage.nodes.reader.kinds import kind_of
from lineage.nodes.reader.mentions import Mention, is_denied
from lineage.nodes.reader.sentence import Sentence, overlap, within
from lineage.nodes.reader.vocabulary import Span, name_words

_LABELLED = Pattern(r"(?:\s*[:=]\s*|\s+(?:is|will be|should be)\s+|'s\s+|[은는]\s+)(?=\S)", re.IGNORECASE)
_CHANGED = Pattern(r"\s+to\s+|[을를]\s+", re.IGNORECASE)
_HEADING_FOR = Pattern(r"\b(?:to|visit|visiting|in|about|thinking(?: of)?)\s+(?:the\s+)?$", re.IGNORECASE)
_GOING = Pattern(r"\s(?:가(?:려|고|요|자|는|볼|보|$)|갈|갑|여행|놀러|떠나|다녀)")
_NEXT_STATEMENT = Pattern(r"\s+and (?:my|the|i|it)\b", re.I)
# "Ann Lee and I have a fever": a name ends where another statement begins.
_LEADING_NAME = Pattern(r"\W*(?:I'm |I am |[Ii]t's |[Tt]his is )?(?:[A-Z]\w+ ){1,4}(?=and (?:I|my|we)\b)")
_ASKING = Pattern(r"\s*(?:wh|how|can|could|do|is|are)", re.I)
_COMMAND = Pattern(r"\W*(?:please |let's |actually,? )*(?:forget|start over|never ?mind)", re.I)
# A slot that is called one of these holds a few words, not an account.
_SHORT_TEXT = Pattern(r"name|number|code|이름|성함|번호", re.I)
_CODE_SLOT = Pattern(r"(?:number|code|\bid|reference|번호|코드)$", re.I)
# A code is known by its digits, so it needs no "is" after its label.
_CODE = Pattern(r" ?#?((?=[A-Za-z-]*\d)[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*)(?![A-Za-z0-9])")
# "The name is wrong" gives no new name.
_COMPLAINT = Pattern(r"(?:not .*|(?:\w+ )?(?:wrong|incorrect(?:ly)?|misspel\w+|missing)|틀[렸려]\w*|잘못.*)")
_JOINERS = ("of", "and", "the")
_LONGEST_NAME = 5


def labelled(sentence: Sentence, mentions: list[Mention]) -> Iterator[tuple[Span, Command]]:
    """ "The insurer is Acme", "보험사는 삼성화재"."""
    for clause in sentence.clauses:
        for name, (_, end) in sentence.named(clause).items():
            slot = sentence.form.slots[name]
            link = _LABELLED.match(sentence.text, end, clause[1])
            if not link and words.CORRECTION.search(sentence[clause]):
                link = _CHANGED.match(sentence.text, end, clause[1])
            if not link and _is_code(slot) and (code := _CODE.match(sentence.text, end, clause[1])):
                # "Order 2 routers" gives no order number.
                if (
                    len(code[1]) > 2
                    and not words.UNIT.match(sentence.text, code.end())
                    and not is_prose(sentence)
                ):
                    yield code.span(1), Command(action="set", words=code[1], slots=(name,), value=code[1])
                continue
            if slot.type not in ("text", "place") or not link:
                continue
            rest = _NEXT_STATEMENT.split(sentence.text[link.end() : clause[1]])[0]
            span = (link.end(), link.end() + len(rest))
            if any(name in mention.readings and overlap(mention.span, span) for mention in mentions):
                continue
            value = _trim(rest)
            if (
                not _is_chatter(value)
                and not (value.islower() and is_common(value))
                and not _COMPLAINT.fullmatch(value)
                and not value.startswith("and ")
                and not words.ANYTHING.search(value)
            ):
                yield span, Command(action="set", words=value, slots=(name,), value=value)


def answer(
    sentence: Sentence, slot: Slot, mentions: list[Mention], used: list[Span]
) -> tuple[Span, Command] | None:
    """The words that answer the question for a text or place slot, outside those already `used`."""
    free = [
        clause
        for clause in sentence.clauses
        if not any(overlap(clause, span) for span in used) and not _is_chatter(sentence[clause])
    ]
    span = (
        _place(sentence, slot, free, mentions)
        if slot.type == "place"
        else _text(sentence, slot, free, mentions)
    )
    value = _trim(sentence[span]) if span else ""
    # "I lost it" is no code.
    if not span or not value or (_is_code(slot) and " " in value and not re.search(r"\d|[A-Z]{2}", value)):
        return None
    return span, Command(action="set", words=value, slots=(slot.name,), value=value)


def _text(sentence: Sentence, slot: Slot, clauses: list[Span], mentions: list[Mention]) -> Span | None:
    """The first run of clauses that are not there to give other slots their values."""
    run: list[Span] = []
    for clause in clauses:
        named = sentence.named(clause)
        inside = [
            mention.span
            for mention in mentions
            if overlap(mention.span, clause) and (not mention.loose or named.keys() & mention.readings)
        ]
        rest = sentence.without(
            clause, [*_whole_words(sentence, inside), *(cue.span for cue in sentence.cues)]
        )
        content = [word for word in words.WORD.findall(rest) if not _is_filler(sentence, word)]
        asks = sentence.is_question(clause) and _ASKING.match(rest)
        # "Friday Harbor" is a name, though "Friday works" is a date.
        for_others = inside and len(content) < 2 and not (content and content[0].istitle())
        lacks = any(
            slot.name in cue.slots and is_denied(sentence, cue.span) for cue in within(sentence.cues, clause)
        )
        aside = words.ASIDE.search(sentence[clause]) and not _takes_prose(slot)
        if (
            asks
            or aside
            or for_others
            or (lacks and not content)
            or (words.WISH.search(words.TAIL.sub("", rest)) and not (content and _takes_prose(slot)))
        ):
            if run:
                break
        else:
            run.append(clause)
    if not run:
        return None
    name = _LEADING_NAME.match(sentence[run[0]])
    return run[0][0], (run[0][0] + name.end() - 1 if name else run[-1][1])


def is_prose(sentence: Sentence) -> bool:
    """Whether the utterance is an account that was asked for, so that "start over" in it is no command."""
    slots = [sentence.form.slots[name] for name in sentence.asked]
    spoken = words.WORD.findall(sentence.text)
    return (
        any(slot.type == "text" and not kind_of(slot) and _takes_prose(slot) for slot in slots)
        and len(spoken) > 4
        and any(not is_common(word) and stem(word) not in sentence.vocabulary.stems for word in spoken)
        and not words.HANGUL.search(sentence.text)
        and not _COMMAND.match(sentence.text)
    )


def _takes_prose(slot: Slot) -> bool:
    """A wish can be the answer to "what is the problem?", but it is nobody's name."""
    return not _SHORT_TEXT.search(" ".join([slot.name, *slot.labels.values()]))


def _is_code(slot: Slot) -> bool:
    names = (" ".join(name_words(slot.name)), *slot.labels.values())
    return slot.type == "text" and any(map(_CODE_SLOT.search, names))


def _place(sentence: Sentence, slot: Slot, clauses: list[Span], mentions: list[Mention]) -> Span | None:
    """The one run of words that nothing else explains, if it stands where a name would."""
    taken = _whole_words(
        sentence, [*(mention.span for mention in mentions), *(cue.span for cue in sentence.cues)]
    )
    stated = [each for each in mentions if not (each.denied and slot.name in each.readings)]
    for clause in clauses:
        rest = sentence.without(clause, taken)
        found = list(words.WORD.finditer(rest))
        unknown = [match for match in found if not _is_filler(sentence, match[0])]
        if not unknown:
            continue
        start, end = unknown[0].start(), unknown[-1].end()
        name, before, after = rest[start:end], rest[:start], rest[end:]
        parts = name.split()
        if len(parts) > _LONGEST_NAME or "  " in name or not any(map(str.isalpha, name)) or name[0].isdigit():
            continue
        if any(_is_filler(sentence, part) and part.casefold() not in _JOINERS for part in parts):
            continue
        span = (clause[0] + start, clause[0] + end)
        # Beside other values, leftover words are mostly grammar, so they must lead, or be gone to.
        only = not stated or (span[0] == 0 and not sentence.after(span).strip() and len(parts) == 1)
        if words.HANGUL.search(name + after):
            name = _korean_name(name, sentence.after(span), only)
        elif not _stands_as_name(name, sentence.before(span), sentence.after(span), only):
            continue
        if name and not (only and sentence.is_question(clause) and not _HEADING_FOR.search(before)):
            return span[0], span[0] + len(name)
    return None


def _korean_name(name: str, after: str, only: bool) -> str:
    """The name without its particle, or "" if the words are no name."""
    if words.DENIED_AFTER.match(after) or len(name.split()) > 2 or "좋" in after[:4]:
        return ""
    bare = re.sub(r"(?<=\w\w)(?:으로|로|에서|에|을|를)$", "", name) if after.strip() else _trim(name)
    gone_to = _GOING.match(after) or (name == f"{bare}에" and _GOING.search(after))
    if words.KOREAN_PREDICATE.search(bare) or not (only or gone_to):
        return ""
    return re.sub(r"(?<=\w\w)(?:으로|로)?요$", "", bare)


def _stands_as_name(name: str, before: str, after: str, only: bool) -> bool:
    if words.DENIED_BEFORE.search(before):
        return False
    if _HEADING_FOR.search(before):
        return name[0].isupper() or bool(re.search(r"go(?:ing)? to $", before))
    if words.LEAD_IN.sub("", before.lstrip()).strip():
        return False
    ends = not _trim("x" + after)[1:].strip()
    leads = name.istitle() and not name.endswith("ing") and re.match(r"\s+(?:with|for)\b", after)
    return bool(leads) or (ends and only)


def _whole_words(sentence: Sentence, spans: list[Span]) -> list[Span]:
    """Each span with the Korean particles and endings that follow it."""
    ending = Pattern(r"[가-힣]*")
    return [(start, match.end()) for start, end in spans if (match := ending.match(sentence.text, end))]


def _is_filler(sentence: Sentence, word: str) -> bool:
    word = word.casefold()
    stem = re.sub(rf"{words.PARTICLE}$", "", word)
    return _is_small_talk(word) or bool({word, stem} & sentence.vocabulary.subject)


def _is_small_talk(word: str) -> bool:
    return word in words.FUNCTION_WORDS or word in words.CHATTER or bool(words.KOREAN_CHATTER.fullmatch(word))


def _is_chatter(text: str) -> bool:
    if words.STALLING.fullmatch(text):
        return True
    spoken = words.WORD.findall(_trim(text))
    # "Will" and "An" are function words, and also names.
    if len(spoken) == 1 and spoken[0].istitle() and spoken[0].casefold() in ("will", "an", "so", "do"):
        return False
    return all(_is_small_talk(word.casefold()) for word in spoken)


def _trim(text: str) -> str:
    text = words.LEAD_IN.sub("", text.strip())
    return words.TAIL.sub("", text).strip()
