"""The words that a form gives the reader: how its slots, choices and tasks are named."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

from lineage.nodes.forms import Form, Slot
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader.english import SYNONYMS, is_common, stem
from lineage.nodes.reader.words import FUNCTION_WORDS, HANGUL, PARTICLE, ROLES, SPEAKER, STAY, WORD

Span = tuple[int, int]
_NAME_BREAK = Pattern(r"[_.\-\s]+|(?<=[a-z0-9])(?=[A-Z])")
_FAULTS = Pattern(r"(?i)repair|problem|issue|fault|support|수리|문제|증상")
_EMPTY_WORDS = FUNCTION_WORDS | {"여부", "whether", "name", "type", "kind", "number", "new", "good"}


def name_words(name: str) -> list[str]:
    return [word.casefold() for word in _NAME_BREAK.split(name) if word]


def content_words(*texts: str) -> set[str]:
    words = (word.removesuffix("'s") for text in texts for word in WORD.findall(text.casefold()))
    return {word for word in words if word not in _EMPTY_WORDS and len(word) > 1}


@lru_cache(maxsize=8192)
def _pattern(phrase: str) -> Pattern:
    if not HANGUL.search(phrase):
        body = r"[\s_-]+".join(map(re.escape, re.split(r"[\s_-]+", phrase)))
        plural = "(?:'?s|es)?" if len(phrase) > 2 and phrase[-1].isalpha() else ""
        digits = r"(?![.,:/]\d)" if phrase[-1].isdigit() else ""
        return Pattern(rf"(?<![\w'])(?<!\d[.,:/]){body}{plural}(?![a-z0-9']){digits}", re.IGNORECASE)
    # One syllable begins too many other words to be trusted with anything but a particle after it.
    ending = rf"(?=(?:{PARTICLE}{{0,2}}|나[고요])(?![가-힣]))" if len(phrase) == 1 else ""
    start = "(?:(?<![가-힣])|(?<=[한두세네섯곱덟홉]))" if phrase in "명분개" else "(?<![가-힣])"
    return Pattern(start + r"\s*".join(map(re.escape, phrase.split())) + ending, re.IGNORECASE)


@lru_cache(maxsize=8192)
def first_word(phrase: str) -> str:
    return re.split(r"[\s_-]", phrase.strip())[0].casefold()


def occurrences(phrase: str, text: str) -> list[Span]:
    # Compiling is the slow part, and most of a form's phrases are not in the text.
    if first_word(phrase) not in text.casefold() or not (phrase := phrase.strip()):
        return []
    return [match.span() for match in _pattern(phrase).finditer(text)]


def occurring(phrases: Collection[str], text: str) -> Iterator[tuple[str, Span]]:
    """The `occurrences` of each phrase."""
    for phrase in compress(phrases, map(text.casefold().__contains__, map(first_word, phrases))):
        for span in occurrences(phrase, text):
            yield phrase, span


@dataclass(frozen=True)
class Vocabulary:
    cues: Mapping[str, frozenset[str]]
    """A word or label, to the slots that it may name."""
    hints: Mapping[str, frozenset[str]]
    """The same for words of descriptions, which only tell apart slots that a value fits equally."""
    roles: Mapping[str, str]
    stay: tuple[str, str] | None
    """The dates of arriving and of leaving, if they come in that order."""
    stems: frozenset[str]
    """The stems of all the words with which the form describes itself."""
    own: frozenset[str]
    """Those, and the stems of its labels and questions."""
    subject: frozenset[str]
    """Words for the request as a whole."""


@lru_cache(maxsize=64)
def vocabulary(form: Form) -> Vocabulary:
    slots, tasks = form.slots.values(), form.tasks.values()
    subject = content_words(
        *name_words(form.name),
        *(phrase for task in tasks for phrase in (*name_words(task.name), *task.phrases)),
    )
    # "Trip" in "trip kind" names the request, not the slot.
    whole = content_words(
        *name_words(form.name), *(p for task in tasks for p in task.phrases if " " not in p)
    )
    described = [form.description, *(task.description for task in tasks)]
    described += [text for slot in slots for text in (*name_words(slot.name), slot.description)]
    roles = {slot.name: role for slot in slots for role, words in ROLES.items() if words & _called(slot)}
    worded = [
        text for slot in slots for text in (*slot.labels.values(), *slot.words, *slot.questions.values())
    ]
    # Elsewhere, "I'm travelling on Friday" rules the day out.
    if any(
        (slot.name in roles and slot.type != "bool") or "city" in slot.description.lower() for slot in slots
    ):
        worded.append("arrive depart leave fly travel trip return")
    # Elsewhere, "my van is broken" rules the van out.
    if _FAULTS.search(" ".join([*subject, *described, *worded])):
        worded.append("broken 고장")
    if any(slot._shape == "address" for slot in slots):
        worded.append("deliver delivery ship send live 배달 배송 보내 살아")
    if any(slot._shape == "person" for slot in slots) and any(slot.type == "money" for slot in slots):
        worded.append("pay send transfer 보내 송금 이체")
    own, stay = subject | content_words(*described, *worded), _stay(form)
    return Vocabulary(
        cues=_index((slot.name, _cues(slot, whole)) for slot in slots),
        hints=_index((slot.name, content_words(slot.description)) for slot in slots),
        roles=roles | dict(zip(stay or (), ROLES, strict=False)),
        stay=stay,
        stems=frozenset(map(stem, subject | content_words(*described))),
        own=frozenset(map(stem, own)) | {word[:2] for word in own if HANGUL.match(word)},
        subject=frozenset(subject),
    )


def _called(slot: Slot) -> set[str]:
    return {word for text in (slot.name, *slot.labels.values()) for word in name_words(text)}


def _stay(form: Form) -> tuple[str, str] | None:
    dates = [slot for slot in form.slots.values() if slot.type == "date"]
    if len(dates) == 2 and all(ends & _called(slot) for ends, slot in zip(STAY, dates, strict=True)):
        return dates[0].name, dates[1].name
    return None


def _cues(slot: Slot, subject: set[str]) -> set[str]:
    whole = (*slot.labels.values(), *slot.words, " ".join(name_words(slot.name)))
    parts = content_words(*slot.labels.values(), *name_words(slot.name)) - subject
    if slot.type == "bool":
        # Any mention of a bool may set it, so "available" alone must not stand for "lift available".
        parts = {word for word in parts if not is_common(word)} or parts
    if any(label.casefold().endswith(" name") for label in slot.labels.values()):
        parts.add("the name")
    if slot.type == "text" and _called(slot) & SPEAKER:
        parts |= {"my name", "under"}
    if slot._shape == "address":
        parts |= {"address", "주소"}
    singular = {word[:-1] for word in parts if re.fullmatch(r"[a-z]{2,}[^su]s", word)}
    counted = slot.type in ("int", "number", "bool") or any(map(str.isdecimal, slot.choices))
    alike = {word for group in SYNONYMS if counted and group & (parts | singular) for word in group}
    return {text.casefold() for text in whole} | parts | singular | alike


def _index(pairs: Iterable[tuple[str, set[str]]]) -> dict[str, frozenset[str]]:
    owners = defaultdict(set)
    for owner, words in pairs:
        for word in sorted(words):
            owners[word].add(owner)
    return {word: frozenset(names) for word, names in owners.items()}
