"""An utterance as what it says of a group's items: values of parts, counts, and the small words between."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.groups import count_of, head_of, item_form
from lineage.nodes.reader import freetext, item_words, words
from lineage.nodes.reader.mentions import find_mentions, typed_for
from lineage.nodes.reader.remarks import about_slots
from lineage.nodes.reader.sentence import Sentence, overlap
from lineage.nodes.reader.vocabulary import Span
from lineage.nodes.values import ANY, find

# No item is counted in these.
_MEASURES = ("money", "duration", "date", "time", "phone")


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
    claim(_marks(sentence.text, ("all", "rest")))
    claim(Token(each.span(), "ordinal", n) for n, word in words.ORDINALS for each in word.finditer(text))
    claim(Token(each.span(), "rough", unsure=True) for each in item_words.ROUGH.finditer(text))
    claim(_counts(sentence.text, now, {token.span[1] for token in tokens}))
    claim(_particles(text, [each for each in tokens if each.kind != "rough"]))
    claim(_marks(sentence.text, tuple(item_words.MARKS)))
    claim(_particles(text, [each for each in tokens if each.kind == "it"]))
    return _with_pronouns(sorted(tokens), text)


def _marks(text: str, kinds: tuple[str, ...]) -> Iterator[Token]:
    for kind in kinds:
        for each in item_words.MARKS[kind].finditer(text):
            yield Token(each.span(), kind, bool(item_words.PLURAL.search(each[0])))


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
    measures = [(each.start, each.end) for kind in _MEASURES for each in find(kind, text, now=now)]  # type: ignore[arg-type]
    found = [(each.span(), int(each[1] or each[2])) for each in item_words.TIMES.finditer(text)]
    for numeral in item_words.NATIVE.finditer(text):
        start = numeral.end() - len(numeral[0].lstrip())
        opens = start in ends or not words.HANGUL.match(text[start - 1 : start])
        if opens and item_words.COUNTER.match(text, numeral.end()):
            read = find("int", f"{numeral[0].replace(' ', '')} 개", now=now, asked=True)
            found += [((start, numeral.end()), each.value) for each in read]  # type: ignore[misc]
    # A value that ends where a numeral begins hides it: "콜라하나".
    for start in (0, *sorted(end for end in ends if words.HANGUL.match(text, end))):
        for each in find("int", text[start : start + 20] if start else text, now=now, asked=True):
            if not start or not each.start:
                found.append(((start + each.start, start + each.end), each.value))  # type: ignore[arg-type]
    found += [(each.span(), 1) for each in item_words.ONE.finditer(text)]
    for (start, end), value in found:
        counter = item_words.COUNTER.match(text, end)
        if not any(overlap((start, end), each) for each in measures):
            yield Token((start, counter.end() if counter else end), "count", value, unsure=value is None)


def _particles(text: str, hosts: list[Token]) -> Iterator[Token]:
    for host in hosts:
        for kind, pattern in item_words.PARTICLES.items():
            if match := pattern.match(text, host.span[1]):
                yield Token(match.span(), kind, part="particle")


def _with_pronouns(tokens: list[Token], text: str) -> list[Token]:
    """In "the large one", "one" counts nothing."""
    result = list(tokens)
    for n, token in enumerate(tokens[1:], 1):
        if token.kind == "count" and item_words.ONE.fullmatch(text[slice(*token.span)]):
            before, following = tokens[n - 1], [each.kind for each in tokens[n + 1 : n + 2]]
            close = not text[before.span[1] : token.span[0]].strip()
            counts = following in (["head"], ["part"]) and before.kind in ("part", "it")
            if (
                close
                and before.kind in ("part", "ordinal", "it", "head")
                and not (counts and _is_open(tokens, n))
            ):
                result[n] = Token(token.span, "it", text[token.span[1] - 1] == "s")
    return result


def _is_open(tokens: list[Token], n: int) -> bool:
    """Whether no "the" opens the phrase that the token is in."""
    earlier = (each.kind for each in reversed(tokens[:n]) if each.kind not in ("part", "ordinal"))
    return next(earlier, "") != "the"
