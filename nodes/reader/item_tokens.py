"""An utterance as what it says of a group's items: values of parts, counts, and the small words between."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.form import item_form
from lineage.nodes.forms.groups import count_of, groups_of, head_of
from lineage.nodes.reader import freetext, item_words, words
from lineage.nodes.reader.mentions import find_mentions, typed_for
from lineage.nodes.reader.remarks import about_slots
from lineage.nodes.reader.sentence import Sentence, overlap
from lineage.nodes.reader.vocabulary import Span, occurrences
from lineage.nodes.values import ANY, Kind, find

# No item is counted in these.
_MEASURES: tuple[Kind, ...] = ("money", "duration", "date", "time", "phone")


class Token(NamedTuple):
    """`kind` is "head", "part", "count", "ordinal", or a key of `item_words.MARKS` or `PARTICLES`."""

    span: Span
    kind: str
    value: Any = None
    part: str = ""
    unsure: bool = False


@lru_cache(maxsize=256)
def uncounted(form: Form, group: str) -> Form:
    """The form of one item, less its count, which is told by where it stands and not by a name."""
    count = count_of(form.slots[group])
    parts = {name: part for name, part in form.slots[group].slots.items() if part is not count}
    return replace(item_form(form, group), slots=parts, tasks={})


def tokens_of(text: str, form: Form, group: Slot, asked: tuple[str, ...], now: datetime) -> list[Token]:
    """In order, and never overlapping. `asked` are the parts that a bare value may be for."""
    sentence = Sentence(text, uncounted(form, group.name), asked, now)
    tokens: list[Token] = []
    taken: set[int] = set()

    def claim(found: Iterator[Token]) -> None:
        for token in found:
            if taken.isdisjoint(range(*token.span)):
                taken.update(range(*token.span))
                tokens.append(token)

    claim(_parts(sentence, head_of(group).name))
    claim(Token(each.span(), "the") for each in item_words.AMONG.finditer(text))
    rests = item_words.MARKS["rest"].finditer(text)
    claim(
        Token(each.span(), "rest", bool(item_words.SINGLE.search(each[0])) and each[0][-1] != "s")
        for each in rests
    )
    claim(_marks(sentence.text, ("all",)))
    claim(Token(each.span(), "ordinal", n) for n, word in words.ORDINALS for each in word.finditer(text))
    claim(Token(each.span(), "rough", unsure=True) for each in item_words.ROUGH.finditer(text))
    claim(Token(each.span(), "count", 2, unsure=True) for each in item_words.COUPLE.finditer(text))
    claim(_counts(sentence.text, now, {token.span[1] for token in tokens}))
    claim(_particles(text, [each for each in tokens if each.kind != "rough"]))
    if not head_of(group).choices:
        claim(Token(each.span(), "and", part="particle") for each in item_words.NAME_AND.finditer(text))
    claim(_marks(sentence.text, tuple(item_words.MARKS)))
    claim(_particles(text, [each for each in tokens if each.kind == "it"]))
    return _attached(_with_pronouns(sorted(tokens), text), text, is_open=not head_of(group).choices)


def names_item(text: str, form: Form) -> bool:
    """Whether the text has one of the choices that name a group's items."""
    heads = map(head_of, groups_of(form))
    spellings = (
        each for head in heads for key, synonyms in head.choices.items() for each in (key, *synonyms)
    )
    return any(occurrences(each, text) for each in spellings)


def _marks(text: str, kinds: tuple[str, ...]) -> Iterator[Token]:
    for kind in kinds:
        for each in item_words.MARKS[kind].finditer(text):
            yield Token(each.span(), kind, bool(item_words.STRONG.search(each[0])))


def _parts(sentence: Sentence, head: str) -> Iterator[Token]:
    """What the reader of any form finds, in the form of one item."""
    slots = sentence.form.slots
    mentions = [each for each in find_mentions(sentence) if each.readings]
    for mention in mentions:
        name, found = next(iter(mention.readings.items()))
        doubtful = len(mention.readings) > 1 or bool(found.alternatives)
        if found.value is not None:
            value = typed_for(slots[name], found.value)
            yield Token(
                mention.span,
                "head" if name == head else "part",
                [value] if slots[name].many else value,
                name,
                doubtful,
            )
    for span, command in (*freetext.labelled(sentence, mentions), *about_slots(sentence, mentions)):
        if (
            command.action == "set"
            and not isinstance(command.value, bool | list)
            and command.value is not ANY
        ):
            name = command.slots[0]
            yield Token(span, "head" if name == head else "part", command.value, name, command.unsure)
    # "With ice" says that a yes-or-no part holds.
    for cue in sentence.cues:
        if len(cue.slots) == 1 and slots[name := min(cue.slots)].type == "bool":
            yield Token(cue.span, "part", True, name)


def _counts(text: str, now: datetime, ends: set[int]) -> Iterator[Token]:
    """`ends` are where values end, since Korean may go on with no space: "콜라하나"."""
    measures = [(each.start, each.end) for kind in _MEASURES for each in find(kind, text, now=now)]
    found: list[tuple[Span, Any]] = [
        (each.span(), int(each[1] or each[2])) for each in item_words.TIMES.finditer(text)
    ]
    for numeral in item_words.NATIVE.finditer(text):
        opens = numeral.start() in ends or not words.HANGUL.match(text[numeral.start() - 1 : numeral.start()])
        if opens and (numeral["alone"] or item_words.COUNTER.match(text, numeral.end())):
            spelt = numeral[0].replace(" ", "") + ("" if numeral["alone"] else " 개")
            found += [(numeral.span(), each.value) for each in find("int", spelt, now=now, asked=True)]
    found += [((each.start, each.end), each.value) for each in find("int", text, now=now, asked=True)]
    found += [(each.span(), 1) for each in item_words.ONE.finditer(text)]
    for (start, end), value in found:
        counter = item_words.COUNTER.match(text, end)
        # The "하나 주" of "하나 주세요" is no week.
        if item_words.NATIVE.fullmatch(text, start, end) or not any(
            overlap((start, end), each) for each in measures
        ):
            yield Token((start, counter.end() if counter else end), "count", value, unsure=value is None)


def _attached(tokens: list[Token], text: str, is_open: bool) -> list[Token]:
    """Without the numbers that count something else: "for 4 guests", "a pizza for two", "at 7"."""
    kept = []
    for n, token in enumerate(tokens):
        before = tokens[n - 1] if n and not text[tokens[n - 1].span[1] : token.span[0]].strip() else None
        gap = text[token.span[1] : tokens[n + 1].span[0] if tokens[n + 1 :] else len(text)].strip()
        if token.kind not in ("count", "a") or words.HANGUL.search(text) or (is_open and gap):
            kept.append(token)
        elif tokens[n + 1 :] and tokens[n + 1].kind not in ("and", "to", "a", "instead"):
            kept += [token] if gap in ("", "of") or _is_describing(gap) else []
        elif token.kind == "count" and gap.casefold() in ("", "please", "thanks", "of"):
            said = text[slice(*before.span)].casefold() if before else ""
            kept += [token] if said not in ("for", "with") and (before or not n) else []
    return kept


def _is_describing(gap: str) -> bool:
    """One word between a number and an item, as in "two nice pizzas". It is left to be accounted for."""
    return gap.isalpha() and gap.casefold() not in words.FUNCTION_WORDS


def _particles(text: str, hosts: list[Token]) -> Iterator[Token]:
    for host in hosts:
        for kind, pattern in item_words.PARTICLES.items():
            if match := pattern.match(text, host.span[1]):
                yield Token(match.span(), kind, part="particle")


def _with_pronouns(tokens: list[Token], text: str) -> list[Token]:
    """In "the large one" and "that one", "one" counts nothing. In "a large one" it does."""
    result = list(tokens)
    for n, token in enumerate(tokens[1:], 1):
        if token.kind != "count" or not item_words.ONE.fullmatch(said := text[slice(*token.span)]):
            continue
        opening = [each.kind for each in reversed(tokens[:n]) if each.kind not in ("part", "ordinal", "head")]
        follows = tokens[n - 1].kind != "the" and not text[tokens[n - 1].span[1] : token.span[0]].strip()
        points = opening[:1] == ["the"] or opening[:2] == ["a", "it"] or said.endswith("s")
        ends = all(each.kind not in ("head", "part") for each in tokens[n + 1 : n + 2])
        if [each.kind for each in tokens[n - 2 : n + 2]] == ["change", "it", "count"]:
            continue
        if said.endswith("s") and opening[:1] in (["count"], ["more"]):
            result[n] = Token(token.span, "ones")
        elif follows and (points or (tokens[n - 1].kind in ("it", "ordinal") and ends)):
            result[n] = Token(token.span, "it", said.endswith("s"))
    return result
