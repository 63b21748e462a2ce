"""Reading a form that has repeated groups: the items first, and then the rest, as in any form."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from lineage.nodes.entries import Command, ItemChange, Utterance
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.form import item_form
from lineage.nodes.forms.groups import count_of, groups_of, head_of, owner_of, path_of, renamed
from lineage.nodes.reader import framing, item_words, words
from lineage.nodes.reader.accounting import Account
from lineage.nodes.reader.builtin import read_commands
from lineage.nodes.reader.item_phrases import Phrase, change_of, conflicts, phrases_of
from lineage.nodes.reader.item_tokens import Token, tokens_of, uncounted
from lineage.nodes.reader.mentions import find_mentions
from lineage.nodes.reader.remarks import outside_choices
from lineage.nodes.reader.sentence import Sentence, gap, overlap
from lineage.nodes.reader.vocabulary import Span

_LONGEST = 1000
Reader = Callable[[Utterance], list[Command]]


class _Found(NamedTuple):
    command: Command
    spans: list[Span]
    named: bool = True
    """Whether the words name an item or a part. "Make it three" may be about another slot."""


def _outer_turn(turn: Utterance, form: Form) -> Utterance:
    """To the reader of plain slots, a question about a part is one about the group."""
    return turn.model_copy(
        update={"asked": tuple(dict.fromkeys(owner_of(form, name) for name in turn.asked))}
    )


@lru_cache(maxsize=256)
def with_named_parts(form: Form, asked: tuple[str, ...]) -> Form:
    """The form with a slot for each part, under the address that was asked for if one was."""
    addresses = {
        (path.group.name, path.part.name): name
        for name in asked
        if (path := path_of(form, name)) and path.part
    }
    parts = [
        renamed(part, addresses.get((group.name, name), f"{group.name}[0].{name}"))
        for group in groups_of(form)
        for name, part in group.slots.items()
    ]
    return replace(form, slots={**form.slots, **{part.name: part for part in parts}}) if parts else form


def read_with_items(turn: Utterance, form: Form, read: Reader) -> list[Command]:
    """`read` is the reader of plain slots."""
    if not (groups := groups_of(form)):
        return read(turn)

    def read_outer(text: str) -> list[Command]:
        commands = read(_outer_turn(turn, form).model_copy(update={"text": text}))
        names = {group.name for group in groups}
        # To cancel "the order" is to cancel the request, though the group may be called that too.
        clears = () if item_words.CANCELLING.search(text) else ("clear",)
        return [each for each in commands if names.isdisjoint(each.slots) or each.action in clears]

    whole = read_outer(turn.text)
    if len(turn.text) > _LONGEST:
        return whole
    found = _find(turn, form, groups, whole)
    if not found:
        answer = [] if any(each.slots and not each.unsure for each in whole) else _answer(turn, form)
        replies = ("confirm", "refuse") if answer else ()
        return [
            *(each for each in whole if each.action not in replies and not (answer and each.slots)),
            *answer,
        ]
    sentence = Sentence(turn.text, with_named_parts(form, ()), (), turn.at, turn.task or turn.during)
    spans = [span for each in found for span in each.spans]
    rest = sentence.without((0, len(turn.text)), spans)
    others = read_outer(rest) if _says_more(rest, sentence) else []
    others = [each for each in others if each.action != "task" and (each.slots or each.action != "cancel")]
    # What is left of a sentence about items is seldom a name or an address.
    others = [
        each
        for each in others
        if not (each.unsure and each.value == each.words and each.words.lower() == each.words)
    ]
    if not turn.shown or not words.YES.match(turn.text.lstrip()):
        others = [each for each in others if each.action != "confirm"]
    placed = [_placed(each, rest) for each in others]
    checked = [_checked(each, sentence, [*spans, *(span for span, _ in placed)], placed) for each in found]
    commands = [each for each in checked if each]
    unsure = any(each.unsure for each in commands)
    if not commands or (unsure and any(_quotes(each, sentence, spans) for each in whole)):
        return whole
    tasks = [each for each in whole if each.action == "task"] or _task_of(commands, turn, form)
    return [*tasks, *others, *commands]


def _find(turn: Utterance, form: Form, groups: list[Slot], whole: list[Command]) -> list[_Found]:
    """What the words say of each group. Words that two groups could take go to the one that was asked for."""
    asked = {owner_of(form, name) for name in turn.asked}
    stated = [each for each in whole if each.slots and not each.unsure]
    # "Make it three" amends what was asked or given, unless it names another slot.
    known = {*turn.asked, *turn.facts, *Sentence(turn.text, form, (), turn.at).named((0, len(turn.text)))}
    rivals = [each for each in stated if type(each.value) is not int or known.intersection(each.slots)]
    found: list[_Found] = []
    text = turn.text
    for group in sorted(groups, key=lambda each: each.name not in asked):
        others = [each for each in groups if each is not group]
        one = _read_group(turn.model_copy(update={"text": text}), form, group, rivals, others)
        if one and (one.named or not (rivals or found or _answers_offer(turn, whole))):
            found.append(one)
            text = "".join(" " if any(a <= n < b for a, b in one.spans) else c for n, c in enumerate(text))
    return found


def _answers_offer(turn: Utterance, whole: list[Command]) -> bool:
    return bool(turn.offered) and any(each.action == "select" for each in whole)


def _read_group(
    turn: Utterance, form: Form, group: Slot, stated: list[Command], others: list[Slot]
) -> _Found | None:
    paths = [path for name in turn.asked if (path := path_of(form, name)) and path.group is group]
    head, counter = head_of(group), count_of(group)
    parts = tuple(path.part.name for path in paths if path.part and path.position is not None)
    wants_items = bool(paths) and not parts and not turn.shown
    open_head = not head.choices
    asked = tuple(group.slots) if wants_items and open_head and not counter else parts
    tokens = tokens_of(turn.text, form, group, asked, turn.at)
    # What is surely another slot's value is no count: "4명".
    theirs = [span for each in stated for span in _spans(each, turn.text) if type(each.value) is not str]
    tokens = [each for each in tokens if each.kind != "count" or not _counts_other(each, tokens, theirs)]
    claimed = [span for each in stated for span in _spans(each, turn.text)]
    korean = bool(words.HANGUL.search(turn.text))
    if (
        open_head
        and (wants_items or not stated or _counts_something(tokens))
        and not (parts and head.name not in parts)
    ):
        tokens = sorted([*tokens, *_written_heads(turn, form, group, tokens, wants_items)])
    foreign = [
        each.span
        for other in others
        for each in tokens_of(turn.text, form, other, (), turn.at)
        if each.kind == "head"
    ]
    changes, spans, unsure, named = [], [], False, False
    for phrase in phrases_of(tokens, turn.text, group, korean):
        reach = (phrase.tokens[0].span[0], phrase.tokens[-1].span[1] + 1)
        if not phrase.has("head") and any(overlap((reach[0], reach[1] + 1), each) for each in foreign):
            continue
        values = [each for each in phrase.tokens if each.kind == "part" and each.part not in parts]
        if (
            values
            and not phrase.has("head")
            and all(any(overlap(one.span, each) for each in claimed) for one in values)
        ):
            continue
        change = change_of(_with_plural(phrase, turn.text), korean)
        counts = bool(counter and counter.name in parts) or phrase.has("change", "amend", "into")
        if change and (phrase.has("head", "part") or change.verb == "remove" or counts):
            changes.append(change)
            spans += [each.span for each in phrase.tokens]
            unsure |= phrase.unsure or conflicts(phrase, change) or any(each.unsure for each in phrase.tokens)
            named |= phrase.has("head", "part")
    if not changes:
        return None
    joints = [each.span for each in tokens if each.kind == "and" and each.part]
    cited = turn.text[min(spans)[0] : max(spans)[1]]
    command = Command(action="items", words=cited, slots=(group.name,), items=tuple(changes), unsure=unsure)
    return _Found(command, [*spans, *joints], named)


def _spans(command: Command, text: str) -> list[Span]:
    start = text.find(command.words)
    return [(start, start + len(command.words))] if start >= 0 else []


def _counts_something(tokens: list[Token]) -> bool:
    """ "Add 2 erasers" is no answer to a question for an address."""
    kinds = {each.kind for each in tokens}
    return bool(kinds & {"more", "change"} and kinds & {"count", "a"})


def _counts_other(count: Token, tokens: list[Token], theirs: list[Span]) -> bool:
    beside = (each for each in tokens if each.kind in ("head", "part") and gap(each.span, count.span) < 2)
    return not any(beside) and any(overlap(count.span, span) for span in theirs)


def _with_plural(phrase: Phrase, text: str) -> Phrase:
    """ "The pizzas" are all of them."""
    heads = [each for each in phrase.tokens if each.kind == "head" and isinstance(each.value, str)]
    plural = [each for each in heads[:1] if text[each.span[1] - 1] == "s" and not each.value.endswith("s")]
    if plural and phrase.has("the") and not phrase.has("ordinal"):
        return replace(phrase, tokens=[Token(plural[0].span, "every"), *phrase.tokens])
    return phrase


def _written_heads(
    turn: Utterance, form: Form, group: Slot, tokens: list[Token], asked: bool
) -> Iterator[Token]:
    """Where an item's name is free text, it is what stands between the tokens, read as an answer."""
    if not asked and not any(each.kind in ("more", "remove", "gone", "change") for each in tokens):
        return
    head, parts = head_of(group), uncounted(form, group.name)
    cues = [cue.span for cue in Sentence(turn.text, parts, (), turn.at).cues]
    edges = sorted([(0, 0), *(each.span for each in tokens), *cues, (len(turn.text), len(turn.text))])
    alone = Form(form.name, {head.name: head})
    for (_, start), (end, _) in pairwise(edges):
        between = turn.text[start:end]
        if words.QUESTION.search(between) or not _says_more(between, Sentence(between, parts, (), turn.at)):
            continue
        answer = Utterance(text=between.strip(), at=turn.at, asked=(head.name,))
        for command in read_commands(answer, alone)[:1]:
            for low, high in _spans(command, between) if command.action == "set" and command.value else ():
                yield Token((start + low, start + high), "head", command.value, head.name, command.unsure)


def _says_more(rest: str, sentence: Sentence) -> bool:
    """Whether anything but framing is left, so that "I'd like ... please" is not taken for someone's name."""
    spoken = words.WORD.findall(rest)
    answers = words.YES.match(rest.lstrip()) or words.START_OVER.search(rest) or words.ANYTHING.search(rest)
    unknown = any(not framing.is_framing(each, attached=True) or each[:1].isdigit() for each in spoken)
    return bool(
        answers or unknown or Sentence(rest, sentence.form, (), sentence.now).cues or _chooses(rest, sentence)
    )


def _chooses(rest: str, sentence: Sentence) -> bool:
    return any(each.readings for each in find_mentions(Sentence(rest, sentence.form, (), sentence.now)))


def _placed(command: Command, rest: str) -> tuple[Span, Command]:
    return next(iter(_spans(command, rest)), (0, 0)), command


def _checked(found: _Found, sentence: Sentence, explained: list[Span], others: list[Any]) -> Command | None:
    """The command, unsure unless every word is accounted for. None if it is not worth an offer."""
    values = [(span, found.command.model_copy(update={"action": "add"})) for span in found.spans]
    account = Account(sentence, [*values, *others], explained)
    own = [each for each in account.clauses if any(overlap(each.span, span) for span in found.spans)]
    removes = any(each.verb == "remove" for each in found.command.items)
    inquires = all(each.asks and words.QUESTION.search(account.rest, *each.span) for each in own)
    if inquires or (removes and any(each.denied for each in own)):
        return None
    left = any(each.left for each in account.clauses) or bool(item_words.AVAILABILITY.search(sentence.text))
    sure = all(account.is_sure(span, command) for span, command in values)
    return found.command.model_copy(update={"unsure": found.command.unsure or left or not sure})


def _quotes(command: Command, sentence: Sentence, spans: list[Span]) -> bool:
    """Whether the words of the items lie inside a text that is surely another slot's: "12 Pizza Street"."""
    is_text = command.slots and isinstance(command.value, str) and not command.unsure
    return bool(is_text) and any(
        a <= min(spans)[0] + 4 and max(spans)[1] <= b for a, b in _spans(command, sentence.text)
    )


def _task_of(commands: list[Command], turn: Utterance, form: Form) -> list[Command]:
    having = [name for name, task in form.tasks.items() if commands[0].slots[0] in task.slots]
    chosen = turn.task or turn.during or commands[0].unsure or len(having) != 1
    return [] if chosen else [Command(action="task", words=commands[0].words, value=having[0])]


def _answer(turn: Utterance, form: Form) -> list[Command]:
    """A bare answer to a question about a part, read as one to any slot is."""
    paths = [path for name in turn.asked if (path := path_of(form, name))]
    if not paths or turn.shown:
        return []
    group, position, asked = paths[0]
    part, parts = asked if asked and position is not None else head_of(group), item_form(form, group.name)
    inner = Utterance(text=turn.text, at=turn.at, asked=(part.name,))
    commands = [each for each in read_commands(inner, parts) if each.slots == (part.name,)]
    if not commands and len(turn.text) < _LONGEST // 10:
        commands = outside_choices(Sentence(turn.text, parts, inner.asked, turn.at))
    if problems := [each for each in commands if each.problem]:
        name = f"{group.name}.{part.name}" if position is None else turn.asked[0]
        return [problems[0].model_copy(update={"action": "items", "slots": (group.name,), "source": name})]
    values: list[Any] = [
        each.value for each in commands if each.action in ("set", "add") and each.value is not None
    ]
    if not values or position is None:
        return []
    value = (
        values if part.many and not isinstance(values[0], list) and commands[0].action == "add" else values[0]
    )
    given: dict[str, Any] = {"count": value} if part is count_of(group) else {"parts": {part.name: value}}
    unsure = any(each.unsure or each.alternatives for each in commands)
    change = ItemChange(verb="answer", **given)
    return [
        Command(action="items", words=commands[0].words, slots=(group.name,), items=(change,), unsure=unsure)
    ]
