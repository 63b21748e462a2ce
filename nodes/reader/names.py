"""Names inside English sentences, given to text slots by the words before and after them."""

import re
from collections.abc import Collection, Iterator

from lineage.nodes.forms import Slot
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import words
from lineage.nodes.reader.english import is_common, stem
from lineage.nodes.reader.kinds import NAMED, kind_of
from lineage.nodes.reader.mentions import is_denied
from lineage.nodes.reader.sentence import Sentence, gap, overlap, within
from lineage.nodes.reader.vocabulary import Span, content_words

_TOKEN = Pattern(r"(?:[A-Z]\.){2,}|(?:St|Dr|Mt|Mrs?|Ms|Jr|[A-Z])\.(?= [A-Z])|[^\W_]+(?:['&/+-][^\W_]+)*|&")
# What may stand between the capitalised words of one name; the loose ones only in an answer.
_JOINT = Pattern(r":? (?:(?:of|the|de|la|del|da|di|le|el|van|von|n|&|-|\d+\w*) ){0,2}")
_LOOSE_JOINT = Pattern(r" (?:and|by|for|on|a|to|with)(?: the| a)? ")
_REGION = Pattern(r",? (?:[A-Z]{2}|D\.C\.)(?!\w)|, [A-Z][a-z]+(?: [A-Z][a-z]+)?(?![\w'])")
# The words before a name, and the kinds of slot that they point to, likeliest first.
_BEFORE: tuple[tuple[str, tuple[str, ...]], ...] = (
    (rf"{words.NAMING.pattern.removesuffix(' $')}|\b(?:play|watch|rent|hear|listen to)", ("name",)),
    (r"\b(?:in|near|around|within|visit|visiting)(?: the)?|\b(?:city|area) (?:of|is)", ("town",)),
    (r"\b(?:from|out of|leav\w+|depart\w*)(?: the)?", ("town", "thing", "person")),
    (r"\b(?:to|into|towards?|(?:leav|head|depart)\w+ for)", ("town", "person")),
    (r"\bat(?: the)?", ("name", "town")),
    (r"\b(?:by|with|featuring|features|has|stars)", ("person",)),
    (r"\b(?:some|an?|serves?|serving|into)", ("category",)),
)
# What may stand between a slot's name and its value, with the slot first and with it last.
_LINK_BEFORE = Pattern(r" (?:(?:is|be|as|by|of|like|called|named|should|will|would) ){0,2}[\"']?")
_LINK_AFTER = Pattern(r" (?:as (?:the|an?) )?")
# An utterance with one of these is a sentence, however many capitals it has.
_NO_NAME = Pattern(r"[?가-힣]|^(?:In|To|From|At|Not|Try|For|Find|I|I'\w+) |^(?:No|Yes)\W\W|[a-z]{4}\. ")
# A full stop that belongs to the name.
_ABBREVIATED = Pattern(r"\b(?:[A-Z]|Jr|Co|Inc)\.$")
_NEXT_VALUE = Pattern(r"(?:,|\b(?:at|on|for)) $")
_PHRASE_END = Pattern(r"\s(?:at|on|in|by|and|for the|for \d|please|instead|from|with)\b")
# After these, "A and B" is two things; elsewhere it may be one name.
_PREPOSITION = Pattern(r"\b(?:in|from|to|near|for|about|into) $", re.I)
_ARRIVING = Pattern(r"\b(?:arriv|visit|land|end)", re.I)
# Korean has no capitals, but this particle follows only people.
_TO_WHOM = Pattern(r"(?<![가-힣])([가-힣]{2,4})(?:에게|한테)(?!서| 말고)")
_GRAMMAR = words.FUNCTION_WORDS | words.CHATTER
_SORTS = words.word_set("type kind style genre category")


def whole_answer(sentence: Sentence, taken: list[Span]) -> Span | None:
    """All of an utterance that is one name and nothing else, whatever its words would mean alone."""
    text = sentence.text.strip().rstrip("!")
    text = text if _ABBREVIATED.search(text) else text.rstrip(".")
    start = sentence.text.find(text)
    span, tokens = (start, start + len(text)), words.WORD.findall(text)
    if len(tokens) < 2 or _NO_NAME.search(text) or words.LEAD_IN.sub("", text) != text:
        return None
    if any(pattern.fullmatch(text) for pattern in (words.START_OVER, words.CANCEL, words.ANYTHING)):
        return None
    # "Acme at 7" and "Acme tomorrow" go on to another slot, as "Ann Friday" does not.
    if any(sentence[each].islower() or _NEXT_VALUE.search(text[: each[0] - start]) for each in taken):
        return None
    left = [
        word for word in words.WORD.findall(sentence.without(span, taken)) if word.casefold() not in _GRAMMAR
    ]
    small = [word for word in tokens if word.islower() and word[0].isalpha()]
    capitals = sum(word[0].isupper() for word in left)
    if (
        not capitals
        or any(word in _GRAMMAR - words.IN_NAMES for word in small)
        or tokens[-1] in words.IN_NAMES
    ):
        return None
    # "Acme plan" is a name and its noun; "Looking for Acme" is a sentence.
    framed = tokens[0].islower() or (
        is_common(tokens[0]) and tokens[1] in words.IN_NAMES and tokens[1] != "of"
    )
    noun = capitals < 2 and any(stem(word) in sentence.vocabulary.stems for word in small)
    return None if framed or noun or len(small) > max(capitals, 2) else span


def find_names(
    sentence: Sentence, taken: list[Span], filled: set[str], offered: Collection[str]
) -> Iterator[tuple[Span, str]]:
    """Each name, and its slot. One with no sign of its slot counts only as the answer to a question."""
    slots = [slot for slot in sentence.form.slots.values() if kind_of(slot) in NAMED]
    slots = [slot for slot in slots if slot.name not in filled]
    unplaced: list[Span] = []
    people = [slot for slot in slots if kind_of(slot) == "person"]
    if len(people) == 1 and (to_whom := _TO_WHOM.search(sentence.text)):
        slots.remove(people[0])
        yield to_whom.span(1), people[0].name
    runs = [
        (span, capitals)
        for span, capitals in (_runs(sentence, taken) if slots else ())
        if not (is_denied(sentence, span) or sentence.is_inquiry(span))
    ]
    named = [slot for slot in slots if (slot.name,) == sentence.asked and kind_of(slot) == "name"]
    for span, capitals in runs:
        alone = named if capitals and sum(each for _, each in runs) == 1 else []
        slot = (
            (_cued(sentence, span, slots, ()) or alone[0])
            if alone
            else _signed(sentence, span, capitals, slots)
        )
        if slot:
            slots.remove(slot)
            yield span, slot.name
        else:
            unplaced.append(span)
    waiting = [slot for name in sentence.asked for slot in slots if slot.name == name]
    proper = [span for span in unplaced if not sentence[span].islower() and not _opens(sentence, span[0])]
    if sentence.asked:
        unplaced = proper or [span for span in unplaced if not sentence[span].islower()] or unplaced
    else:
        waiting, unplaced = _unasked(sentence, slots, offered), proper
    for span, slot in zip(unplaced, waiting, strict=False):
        yield span, slot.name


def _unasked(sentence: Sentence, slots: list[Slot], offered: Collection[str]) -> list[Slot]:
    """The slot of a name that comes by itself: another of what was offered, or the task's only name."""
    if offered and words.APPROVAL.search(sentence.text) and not words.ALTERNATIVE.search(sentence.text):
        rivals = [slot for slot in slots if slot.name in offered and kind_of(slot) == "name"]
        if rivals:
            return rivals[:1]
    own = [name for name in sentence.task_slots if kind_of(sentence.form.slots[name]) in NAMED]
    wishes = words.REQUEST.search(sentence.text) or sentence.cues
    return [slot for slot in slots if [slot.name] == own and kind_of(slot) == "town" and wishes]


def _opens(sentence: Sentence, position: int) -> bool:
    return bool(re.search(r"(?:^|[.!?])\W*$", sentence.text[max(0, position - 8) : position]))


def _runs(sentence: Sentence, taken: list[Span]) -> Iterator[tuple[Span, bool]]:
    """Runs of capitalised words, and runs of uncommon ones; with whether they are the former."""
    runs: list[tuple[Span, bool]] = []
    done = 0
    for token in _TOKEN.finditer(sentence.text):
        word, (start, end) = token[0], token.span()
        if not word[0].isalpha() or words.HANGUL.search(word) or any(overlap(token.span(), t) for t in taken):
            continue
        known = is_common(word) or stem(word) in sentence.vocabulary.stems
        capital = word[0].isupper() and not re.fullmatch(r"I(?:'\w+)?|OK", word)
        if capital and _opens(sentence, start):
            capital = not known
        if known and not capital:
            continue
        (first, last), alike = runs[-1] if runs else ((0, 0), None)
        between = sentence.text[last:start]
        if alike == capital and (between == " " or (capital and _joins(sentence, (first, last), between))):
            runs[-1] = (first, end), capital
        elif alike and not capital and between == " " and not is_common(word) and sentence.asked:
            runs[-1] = (first, end), True
        elif not runs or start >= last:
            runs.append(((start, end), capital))
    for span, capital in runs:
        if span[0] < done:
            continue
        if words.NAMING.search(sentence.before(span)):
            # What a thing is called runs to the end of the phrase, in any case and in any words.
            rest = _PHRASE_END.split(sentence.after(span))[0]
            done = min([span[1] + len(rest.rstrip()), *(each[0] for each in taken if each[0] >= span[1])])
            yield (span[0], span[0] + len(re.sub(r"(?: for)?\W*$", "", sentence.text[span[0] : done]))), True
        elif not all(
            is_common(word) or stem(word) in sentence.vocabulary.stems for word in sentence[span].split()
        ):
            yield _with_number(sentence, span, taken), capital
        elif capital and (" " in sentence[span] or (sentence.asked and _is_plain(sentence, sentence[span]))):
            yield span, capital


def _is_plain(sentence: Sentence, word: str) -> bool:
    return word.casefold() not in _GRAMMAR and stem(word) not in sentence.vocabulary.stems


def _joins(sentence: Sentence, run: Span, between: str) -> bool:
    if _JOINT.fullmatch(between):
        return True
    place = _PREPOSITION.search(sentence.before(run))
    if between == ", ":
        return bool(_REGION.match(sentence.text, run[1]) and (place or sentence.asked))
    return not place and between != " to " and bool(_LOOSE_JOINT.fullmatch(between)) and bool(sentence.asked)


def _with_number(sentence: Sentence, span: Span, taken: list[Span]) -> Span:
    """With a house number that no other slot has a use for."""
    number = re.search(r"(?<![\w:$])\d+\w* $", sentence.before(span))
    wider = (span[0] - len(number[0]), span[1]) if number else span
    return span if any(overlap(wider, each) for each in taken) else wider


def _signed(sentence: Sentence, span: Span, capitals: bool, slots: list[Slot]) -> Slot | None:
    before, after = re.sub(r"the city of $", "", sentence.before(span)), sentence.after(span)
    asked = [slot for slot in slots if slot.name in sentence.asked]
    follower = stem(next(iter(words.WORD.findall(after)), ""))
    kinds = next((kinds for cue, kinds in _BEFORE if re.search(rf"(?:{cue}) [\"']?$", before, re.I)), ())
    for slot in slots:
        heads = {*map(stem, content_words(slot.description) | _SORTS | sentence.vocabulary.subject)}
        modifies = follower in heads
        sort = kind_of(slot) == "category" or (
            kind_of(slot) == "thing" and f"{slot.name} of " in slot.description.lower()
        )
        if sort and modifies and (kinds[:1] != ("town",) or not capitals):
            return slot
    if (capitals or "name" in kinds) and (cued := _cued(sentence, span, slots, kinds)):
        return cued
    if words.NAMING.search(before) or (before.endswith("some ") and not after.strip()):
        capitals = True
    if not capitals and not (kinds[:1] in (("town",), ("name",)) and asked):
        return None
    role = "from" if "thing" in kinds else "to" if kinds == ("town", "person") else None
    if (
        role == "to"
        and "to" not in sentence.vocabulary.roles.values()
        and any(kind_of(each) == "name" for each in asked)
    ):
        kinds = ("name", *kinds)
    for pool in (asked, slots) if len(asked) == 1 and not role and kinds != ("town",) else (slots,):
        for kind in kinds:
            fitting = [slot for slot in pool if kind_of(slot) == kind and (capitals or slot in asked)]
            if chosen := _one_of(sentence, fitting, role, before):
                return chosen
    return None


def _cued(sentence: Sentence, span: Span, slots: list[Slot], kinds: tuple[str, ...]) -> Slot | None:
    """The slot that is named right beside the name: "written by X", "the X series"."""
    clause = sentence.clause(span)
    hints = [
        cue for cue in within(sentence.hints, (clause[0], span[0])) if sentence[cue.span].endswith("ing")
    ]
    for cue in sorted([*within(sentence.cues, clause), *hints], key=lambda cue: gap(cue.span, span)):
        slot = next((slot for slot in slots if cue.slots == {slot.name}), None)
        if slot is None or overlap(cue.span, span):
            continue
        if cue.span[0] > span[0]:
            if _LINK_AFTER.fullmatch(sentence.text, span[1], cue.span[0]) and not (
                kinds and kind_of(slot) == "town"
            ):
                return slot
        elif (link := _LINK_BEFORE.fullmatch(sentence.text, cue.span[1], span[0])) and (
            not link[0].endswith("by ") or kind_of(slot) == "person"
        ):
            return slot
    return None


def _one_of(sentence: Sentence, slots: list[Slot], role: str | None, before: str) -> Slot | None:
    roles = sentence.vocabulary.roles
    if role:
        slots = [slot for slot in slots if roles.get(slot.name) == role] or [
            slot for slot in slots if slot.name not in roles
        ]
    elif len(slots) > 1 and kind_of(slots[0]) == "town":
        role = "to" if _ARRIVING.search(before) else "from"
        slots = [slot for slot in slots if roles.get(slot.name) == role] or slots
    elif len(slots) > 1 and kind_of(slots[0]) == "person":
        # A work is "by" the one who made it, and "with" those who are in it.
        maker = before.rstrip().endswith("by")
        slots = [slot for slot in slots if (" in " in slot.description) != maker] or slots
    for preferred in (sentence.asked, sentence.task_slots):
        slots = [slot for slot in slots if slot.name in preferred] or slots
    return slots[0] if len(slots) == 1 else None
