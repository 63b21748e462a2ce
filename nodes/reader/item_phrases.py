"""From tokens to changes: an utterance is cut into phrases, each about one item."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from lineage.nodes.entries import ItemChange
from lineage.nodes.forms import Slot
from lineage.nodes.reader.item_tokens import Token

_VALUES = ("head", "part", "count")
_POINTERS = ("it", "all", "rest", "ordinal")
_NOUNS = (*_VALUES, *_POINTERS, "a")
_VERBS = ("remove", "gone", "less", "change", "more")
_PIVOTS = ("to", "instead", "reverse", "topic", "object")


@dataclass
class Phrase:
    tokens: list[Token] = field(default_factory=list)
    joint: str = ""
    """The words that join it to the phrase before."""
    borrowed: set[str] = field(default_factory=set)
    """The verbs of a neighbour that hold for it too: "drop the cola and the salad"."""
    unsure: bool = False

    def has(self, *kinds: str) -> bool:
        return _has(self.tokens, *kinds) or not self.borrowed.isdisjoint(kinds)


def _has(tokens: Iterable[Token], *kinds: str) -> bool:
    return any(each.kind in kinds for each in tokens)


def phrases_of(tokens: list[Token], text: str, group: Slot, korean: bool) -> list[Phrase]:
    phrases = [Phrase()]
    for token in tokens:
        said = text[slice(*token.span)]
        if token.kind == "and":
            phrases.append(Phrase(joint=said))
            continue
        if _begins_another(phrases[-1], token, group, korean):
            phrases.append(Phrase(_taken_along(phrases[-1], korean) if token.kind == "head" else [], " "))
        phrases[-1].tokens.append(token)
        if token.kind in _VERBS and said.endswith("고") and token.span[0] and _ends(phrases[-1], group):
            phrases.append(Phrase())
    for phrase in phrases:
        # The "for" of "a pizza for four people" belongs to what follows.
        while phrase.tokens and phrase.tokens[-1].kind in ("to", "the", "a"):
            phrase.tokens.pop()
    phrases = _joined([each for each in phrases if each.tokens], group)
    _share_verbs(phrases, korean)
    return phrases


def _ends(phrase: Phrase, group: Slot) -> bool:
    """ "콜라는 빼고" is a phrase, but "양파 빼고" is said of the item that follows."""
    return phrase.has("head", *_POINTERS) or not any(_is_extra(each, group) for each in phrase.tokens)


def _is_extra(token: Token, group: Slot) -> bool:
    return token.kind == "part" and (group.slots[token.part].many or group.slots[token.part].type == "bool")


def _begins_another(phrase: Phrase, token: Token, group: Slot, korean: bool) -> bool:
    """Whether a token can only be about the next item, though no "and" says so: "피자 두 판 콜라 하나"."""
    if token.kind not in (*_VALUES, "rest") or _is_extra(token, group):
        return False
    pivots = [n for n, each in enumerate(phrase.tokens) if each.kind in (*_PIVOTS, "change")]
    since = phrase.tokens[pivots[-1] :] if pivots else phrase.tokens
    if korean and _has(since, "into"):
        return token.kind != "count" or _has(phrase.tokens, "count")
    if korean and pivots and _has(since, *_VALUES) and token.kind in ("head", "rest"):
        return _has(phrase.tokens, "head") and phrase.tokens[pivots[-1]].kind != "instead"
    repeats = any(each.kind == token.kind and each.part == token.part for each in since)
    return repeats and (korean or not _has(since, "change"))


def _taken_along(phrase: Phrase, korean: bool) -> list[Token]:
    """The words before an item's name that are its own: "two pizzas | a large cola", "두 판 | 라지 피자"."""
    along: list[Token] = []
    while phrase.tokens[-1].kind in (("part",) if korean else ("part", "count", "a", "the")):
        if korean and not _has(phrase.tokens, "count"):
            break
        along.insert(0, phrase.tokens.pop())
    return along


def _joined(phrases: list[Phrase], group: Slot) -> list[Phrase]:
    """Parts that stand alone belong to the item before them, and a lone "actually" to the one after."""
    joined: list[Phrase] = []
    for phrase in phrases:
        last = joined[-1] if joined else Phrase()
        held = {each.part for each in last.tokens if each.kind == "part" and not _is_extra(each, group)}
        bare = all(each.kind in ("part", "to", "into") and each.part not in held for each in phrase.tokens)
        denies_more = last.has("remove") and all(_is_extra(each, group) for each in phrase.tokens)
        goes_on = bare and (denies_more or not last.has("gone", "remove"))
        if last.tokens and not last.has(*_NOUNS):
            last.tokens = [each for each in last.tokens if each.kind in ("amend", "more")] + phrase.tokens
        elif last.tokens and (goes_on or (not phrase.has(*_NOUNS) and phrase.has("more", "instead"))):
            last.tokens += phrase.tokens
        else:
            joined.append(phrase)
    return [each for each in joined if each.has(*_NOUNS)]


def _share_verbs(phrases: list[Phrase], korean: bool) -> None:
    """English puts a verb before the items that it is for, and Korean after them."""
    ordered = phrases[::-1] if korean else phrases
    for giver, taker in pairwise(ordered):
        joint = (giver if korean else taker).joint
        verbs = {kind for kind in _VERBS if giver.has(kind)}
        if giver.has("remove", "gone") and not _takes_away_items(giver):
            verbs -= {"remove", "gone"}
        if taker.has(*_VERBS, "amend", "instead") or joint in ("", ".", "!", "?", ";", "\n"):
            continue
        counted = taker.has("count", "a") and not giver.has("count", "a")
        if verbs & {"remove", "gone", "less"} and (counted or (joint == "," and not taker.has("the"))):
            # "No cola, a salad" and "drop the cola and a salad" may go either way.
            taker.unsure = joint != ","
        elif verbs != {"change"} or taker.has("the", "rest", "into", "topic") or not taker.has("head"):
            taker.borrowed = verbs
        elif not korean:
            taker.borrowed = {"amend"}


def _takes_away_items(phrase: Phrase) -> bool:
    return bool(phrase.borrowed) or not _denied(phrase)


def _denied(phrase: Phrase) -> list[Token]:
    """The parts that a negation is about, where it is not about the item: "a pizza without olives"."""
    tokens = phrase.tokens
    for n, token in enumerate(tokens):
        if token.kind == "remove":
            reach = tokens[n + 1 :]
            first = [each for each in reach if each.kind != "the"][:1]
            parts = _leading_parts(reach)
            beyond = reach[reach.index(parts[-1]) + 1 :] if parts else []
            names_item = (
                beyond[:1] and beyond[0].kind in ("head", "it") and beyond[0].span[0] <= parts[-1].span[1] + 1
            )
            return parts if _has(first, "part") and not names_item else []
        if token.kind == "gone" and not _has(tokens[n - 1 : n], "head"):
            parts = _leading_parts(tokens[:n][::-1])
            return parts if parts and isinstance(parts[0].value, bool | list) else []
    return []


def _leading_parts(tokens: list[Token]) -> list[Token]:
    parts: list[Token] = []
    for token in tokens:
        if token.kind == "part" and not (parts and token.part != parts[0].part):
            parts.append(token)
        elif token.kind not in (("topic", "object") if parts else ("the", "topic", "object")):
            break
    return parts


def change_of(phrase: Phrase, korean: bool) -> ItemChange | None:
    """None if the phrase asks for nothing."""
    denied = _denied(phrase)
    tokens = [
        each._replace(value=False) if each in denied and each.value is True else each
        for each in phrase.tokens
    ]
    without = _parts(each for each in denied if not isinstance(each.value, bool))
    tokens = [each for each in tokens if each not in denied or isinstance(each.value, bool)]
    if phrase.has("less") or (phrase.has("remove", "gone") and not denied):
        if not (_has(tokens, "head", *_POINTERS) or (_has(tokens, "part") and _has(tokens, "count"))):
            return None
        fewer = 1 if phrase.has("a", "less") else None
        return ItemChange(verb="remove", **_target(tokens, fewer))
    old, new = _korean_sides(phrase, tokens) if korean else _english_sides(phrase, tokens)
    count = _count(new, 1 if _has(new, "head") and _has(new, "a") else None)
    given: dict[str, Any] = {"parts": _parts(new), "count": count, "without": without}
    # In "change my order to add a salad", the last verb counts.
    verbs = [n for n, each in enumerate(tokens) if each.kind == "more" and not _has(tokens[:n], *_NOUNS)]
    if not korean and verbs and not _has(tokens[verbs[-1] :], "change"):
        tokens = tokens[verbs[-1] :]
    changes = _has(tokens, "change") or "change" in phrase.borrowed
    if phrase.has("more") and not changes and not _has(tokens, "the", *_POINTERS[1:]):
        adding = {
            **given,
            "parts": _parts(tokens),
            "count": _count(tokens, 1 if _has(tokens, "a", "more") else None),
        }
        strong = any(each.kind == "more" and each.value for each in tokens)
        whole = _has(tokens, "count") and not _has(tokens, "to", "topic", "it") and not without
        extras = any(isinstance(each, list | bool) for each in adding["parts"].values())
        if _has(tokens, "head") or (strong and whole and adding["parts"] and not extras):
            return ItemChange(verb="add", **adding)
    if not (given["parts"] or without or count is not None):
        return None
    if phrase.has("change", "instead", "reverse"):
        return ItemChange(verb="change", **_target(old, 1 if _has(old, "a") else None), **given)
    if (
        _has(new, "head")
        and not _has(old, *_NOUNS)
        and not (phrase.has("amend") or (without and count is None))
    ):
        return ItemChange(verb="name", **given)
    return ItemChange(verb="answer", **_target(old, None), **given)


def conflicts(phrase: Phrase, change: ItemChange) -> bool:
    """Whether the phrase has a value that the change has no place for, such as a second count."""
    used: list[Any] = [change.count, change.how_many]
    for value in (*change.parts.values(), *change.which.values(), *change.without.values()):
        used += value if isinstance(value, list) else [value]
    said = [each.value for each in phrase.tokens if each.kind in _VALUES and not isinstance(each.value, bool)]
    return any(one not in used for each in said for one in (each if isinstance(each, list) else [each]))


def _english_sides(phrase: Phrase, tokens: list[Token]) -> tuple[list[Token], list[Token]]:
    """The words that pick an item out, and those that say what it is to be."""
    nouns = [n for n, each in enumerate(tokens) if each.kind in _NOUNS]
    inner = [(n, each.kind) for n, each in enumerate(tokens) if nouns and nouns[0] < n < nouns[-1]]
    for n, kind in inner:
        if kind == "reverse" or (
            kind == "to"
            and _has(tokens[n:], "the", *_POINTERS)
            and not _has(tokens[:n], "the", "head", *_POINTERS)
        ):
            return tokens[n:], tokens[:n]
    points = phrase.has("change") or _has(tokens, "the", *_POINTERS) or not _has(tokens, "head")
    if not points:
        return [], tokens
    for n, kind in inner:
        if kind == "to" and (phrase.has("change") or _has(tokens[:n], "the", *_POINTERS)):
            return tokens[:n], tokens[n:]
    return _after_subject(tokens)


def _after_subject(tokens: list[Token]) -> tuple[list[Token], list[Token]]:
    """With no word between them, the sides part after the item's name or a pronoun: "make one | large"."""
    kinds = [each.kind for each in tokens]
    ends = [
        n + 1
        for n, kind in enumerate(kinds)
        if kind in ("head", *_POINTERS) and _has(tokens[n + 1 :], *_VALUES)
    ]
    if ends:
        end = ends[0]
        if kinds[end - 1] in ("ordinal", "all", "rest") and not _has(tokens[end : end + 1], "a", "count"):
            end = next((each for each in ends[1:]), end)
        return tokens[:end], tokens[end:]
    if _has(tokens, "head") and not _has(tokens, *_POINTERS):
        return [], tokens
    # "One large" and "a large one" pick by number.
    picking = (*_POINTERS, *(("count",) if _has(tokens, "part") else ()))
    return [each for each in tokens if each.kind in picking], [
        each for each in tokens if each.kind not in picking
    ]


def _korean_sides(phrase: Phrase, tokens: list[Token]) -> tuple[list[Token], list[Token]]:
    for kinds in (("instead",), ("topic", "object") if phrase.has("change") else ("topic",)):
        for n, token in reversed(list(enumerate(tokens))):
            if token.kind in kinds and _has(tokens[:n], *_NOUNS) and _has(tokens[n:], *_VALUES):
                return tokens[:n], tokens[n:]
    if _has(tokens, "head") and not (phrase.has("change") or _has(tokens, *_POINTERS)):
        return [], tokens
    into = [n - 1 for n, each in enumerate(tokens) if each.kind == "into"]
    if (
        into
        and _has(tokens[: into[0]], "head")
        and (tokens[into[0]].kind != "count" or not _has(tokens, "part"))
    ):
        return tokens[: into[0]], tokens[into[0] :]
    return _after_subject(tokens)


def _target(tokens: list[Token], how_many: int | None) -> dict[str, Any]:
    plural = any(each.kind == "every" or (each.kind == "it" and each.value) for each in tokens)
    single = any(each.kind == "rest" and each.value for each in tokens)
    count = _count(tokens, 1 if single else how_many)
    scope = (
        "rest" if _has(tokens, "rest") else "all" if (_has(tokens, "all") or plural) and not count else None
    )
    position = next((each.value for each in tokens if each.kind == "ordinal"), None)
    return {"which": _parts(tokens), "how_many": count, "scope": scope, "position": position}


def _count(tokens: list[Token], otherwise: int | None) -> int | None:
    return next((each.value for each in reversed(tokens) if each.kind == "count"), otherwise)


def _parts(tokens: Iterable[Token]) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    for token in (each for each in tokens if each.kind in ("head", "part")):
        held = parts.get(token.part)
        parts[token.part] = [*held, *token.value] if isinstance(held, list) else token.value
    return parts
