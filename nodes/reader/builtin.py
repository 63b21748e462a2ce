"""The reader that needs no model. All it knows of a subject is in the form, and when in doubt it asks."""

from collections.abc import Iterator
from dataclasses import replace

from lineage.nodes.entries import Action, Command, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.reader import freetext, intent, words
from lineage.nodes.reader.mentions import Mention, find_mentions, is_denied, typed_for
from lineage.nodes.reader.sentence import Sentence, overlap
from lineage.nodes.reader.vocabulary import Span
from lineage.nodes.values import ANY

_ADJUSTABLE = ("int", "number", "money", "duration")
_MOST_OPTIONS = 8


def read_commands(turn: Utterance, form: Form) -> list[Command]:
    sentence = Sentence(turn.text, form, turn.asked, turn.at)
    mentions = _pair_off(sentence, find_mentions(sentence))
    restarts = list(intent.restart(sentence))
    tasks = list(intent.task(sentence, turn))
    stated = list(_about_slots(sentence, mentions))
    texts = list(freetext.labelled(sentence, mentions))
    used = [span for span, _ in (*restarts, *stated, *texts)]
    if not tasks or tasks[0].value == turn.during:
        texts += _open_answer(sentence, mentions, [command for _, command in (*stated, *texts)], used)
    mentions = [
        each for each in mentions if not any(overlap(each.span, span) for span, _ in (*texts, *restarts))
    ]
    commands = [*_values(sentence, mentions), *(command for _, command in (*stated, *texts))]
    commands += _bare_yes_or_no(sentence, commands)
    if not commands and not turn.offered:
        commands += _nothing(sentence)
    opening = [*(command for _, command in restarts), *tasks, *intent.reply_to_offer(sentence, turn)]
    return opening + commands


def _pair_off(sentence: Sentence, mentions: list[Mention]) -> list[Mention]:
    """As many values as slots were asked for go to them in order: "2 and 3"."""
    open_ = [mention for mention in mentions if len(mention.readings) > 1]
    slots = [name for name in sentence.asked if all(name in mention.readings for mention in open_)]
    if len(open_) < 2 or len(open_) != len(slots):
        return mentions
    chosen = {mention.span: name for mention, name in zip(open_, slots, strict=True)}
    return [
        replace(each, readings={chosen[each.span]: each.readings[chosen[each.span]]})
        if each.span in chosen
        else each
        for each in mentions
    ]


def _action(sentence: Sentence, mention: Mention, slot_name: str) -> Action:
    slot = sentence.form.slots[slot_name]
    before, after = sentence.before(mention.span), sentence.after(mention.span)
    if is_denied(sentence, mention.span):
        return "remove"
    if (
        slot.choices
        and (words.LESSER_BEFORE.search(before) or words.LESSER_AFTER.match(after))
        and not slot.many
    ):
        return "remove"
    if slot.many:
        return "set" if words.ONLY.search(before[-12:] + sentence[mention.span] + after[:2]) else "add"
    if slot.type in _ADJUSTABLE and not (words.TO_BEFORE.search(before) or words.TO_AFTER.match(after)):
        close = " ".join([*before.split()[-1:], sentence[mention.span], *after.split()[:2]])
        around = before if before.rstrip().endswith(" by") else close
        if words.LESS.search(around):
            return "decrease"
        if words.MORE.search(around):
            return "increase"
    return "set"


def _values(sentence: Sentence, mentions: list[Mention]) -> list[Command]:
    found: list[tuple[Span, Command]] = []
    for mention in mentions:
        # One command has one value, so of slots that read the words differently the first asked speaks.
        order = [name for name in (*sentence.asked, *sentence.form.slots) if name in mention.readings]
        first = mention.readings[order[0]]
        slot = sentence.form.slots[order[0]]
        command = Command(
            action=_action(sentence, mention, order[0]),
            words=sentence[mention.span],
            slots=tuple(dict.fromkeys(order)),
            value=typed_for(slot, first.value),
            alternatives=first.alternatives,
            problem=first.problem,
        )
        found.append((mention.span, command))
    return _settle_rivals(sentence, found)


def _settle_rivals(sentence: Sentence, found: list[tuple[Span, Command]]) -> list[Command]:
    """Two values for one slot: a correction or an emphasis picks one; otherwise the user must."""
    rivals: dict[tuple[str, ...], list[tuple[Span, Command]]] = {}
    commands = []
    for span, command in found:
        if (
            command.action == "set"
            and not sentence.form.slots[command.slots[0]].many
            and len(command.slots) == 1
        ):
            rivals.setdefault(command.slots, []).append((span, command))
        else:
            commands.append(command)
    for group in rivals.values():
        (first, _), (last, latest) = group[0], group[-1]
        clauses = {sentence.clause(span) for span, _ in group}
        emphatic = {clause for clause in clauses if words.EMPHASIS.search(sentence[clause])}
        stressed = [pair for pair in group if sentence.clause(pair[0]) in emphatic]
        changed = words.CORRECTION.search(sentence.text) and words.TO_BEFORE.search(sentence.before(last))
        if changed or words.CORRECTION.search(sentence.text[first[1] :]):
            commands.append(latest)
            continue
        leader, *others = [command for _, command in stressed or group]
        values = dict.fromkeys([*leader.alternatives, *(other.value for other in others)])
        distinct = [each for each in values if each not in (leader.value, None)][:_MOST_OPTIONS]
        commands.append(leader.model_copy(update={"alternatives": tuple(distinct)}))
    return commands


def _about_slots(sentence: Sentence, mentions: list[Mention]) -> Iterator[tuple[Span, Command]]:
    """What is said of a slot without a value: any will do, forget it, or (a bool) whether it holds."""
    filled = {
        name for mention in mentions if not is_denied(sentence, mention.span) for name in mention.readings
    }
    for clause in sentence.clauses:
        if not sentence.cues and not words.ANYTHING.search(sentence[clause].strip()):
            continue
        inside = [mention for mention in mentions if overlap(mention.span, clause)]
        text = sentence.without(clause, [mention.span for mention in inside]).strip()
        cited = sentence[clause].strip()
        named = {
            name: span
            for name, span in sentence.named(clause).items()
            if not any(name in each.readings or overlap(each.span, span) for each in inside)
        }
        if words.ANYTHING.search(text):
            waiting = tuple(name for name in sentence.asked if name not in filled)
            targets: list[tuple[str, ...]] = [(name,) for name in named]
            for slots in filter(None, targets or [waiting]):
                yield clause, Command(action="set", words=cited, slots=slots, value=ANY)
            continue
        for name, span in named.items():
            if words.FORGET.search(text):
                yield clause, Command(action="clear", words=cited, slots=(name,))
            elif sentence.form.slots[name].type == "bool" and not sentence.is_question(clause):
                holds = _holds(sentence, span)
                if holds is not None:
                    yield span, Command(action="set", words=cited, slots=(name,), value=holds)


def _holds(sentence: Sentence, span: Span) -> bool | None:
    before = sentence.before(span).rsplit(" and ", 1)[-1]
    after = sentence.after(span).split(" and ", 1)[0]
    around = after if words.HANGUL.search(sentence[span]) else f"{before} {after}"
    if words.UNSURE.search(before + after):
        return None
    if words.NEGATION.search(around):
        return False
    return True if words.AFFIRMATION.search(around) else None


def _open_answer(
    sentence: Sentence, mentions: list[Mention], commands: list[Command], used: list[Span]
) -> list[tuple[Span, Command]]:
    denied = [each for each in mentions if is_denied(sentence, each.span)]
    filled = {name for each in mentions if each not in denied for name in each.readings}
    filled |= {name for command in commands for name in command.slots}
    # "Not Tokyo, Timbuktu" answers the question that it raises.
    wanted = dict.fromkeys([*(name for each in denied for name in each.readings), *sentence.asked])
    slots = [sentence.form.slots[name] for name in wanted if name not in filled]
    slots = [slot for slot in slots if slot.type in ("text", "place")]
    found = freetext.answer(sentence, slots[0], mentions, used) if slots else None
    if not found:
        return []
    span, command = found
    return [(span, command.model_copy(update={"slots": tuple(slot.name for slot in slots)}))]


def _bare_yes_or_no(sentence: Sentence, commands: list[Command]) -> list[Command]:
    """A yes or no answers an asked bool, unless it opens a correction of something else."""
    said = intent.yes_or_no(sentence)
    if said is None or (
        not said[0] and any(command.action != "add" for command in commands) and _corrects(sentence)
    ):
        return []
    filled = {name for command in commands for name in command.slots}
    slots = tuple(
        name for name in sentence.asked if sentence.form.slots[name].type == "bool" and name not in filled
    )
    return [Command(action="set", words=said[1], slots=slots, value=said[0])] if slots else []


def _nothing(sentence: Sentence) -> list[Command]:
    """ "None" is an empty list, or a count of zero."""
    if len(sentence.asked) != 1 or not words.NOTHING.fullmatch(sentence.text):
        return []
    slot = sentence.form.slots[sentence.asked[0]]
    if not slot.many and slot.type != "int":
        return []
    return [
        Command(action="set", words=sentence.text.strip(), slots=(slot.name,), value=[] if slot.many else 0)
    ]


def _corrects(sentence: Sentence) -> bool:
    """Whether the opening no is the only negation, as in "no, make it Friday"."""
    return not words.NEGATION.search(sentence.text.lstrip()[3:])
