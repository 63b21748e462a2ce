"""The reader that needs no model. All it knows of a subject is in the form, and when in doubt it asks."""

import re
from datetime import time

from lineage.nodes.entries import Action, Command, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.reader import framing, freetext, intent, words
from lineage.nodes.reader.accounting import Account, Placed
from lineage.nodes.reader.kinds import NAMED, as_read, as_written, kind_of, shape_of
from lineage.nodes.reader.mentions import Mention, find_mentions, is_denied, typed_for
from lineage.nodes.reader.names import find_names, whole_answer
from lineage.nodes.reader.pairing import share_out
from lineage.nodes.reader.remarks import about_slots
from lineage.nodes.reader.sentence import Sentence, overlap
from lineage.nodes.reader.tasks import pick_task, task_of_values
from lineage.nodes.reader.vocabulary import Span, occurrences
from lineage.nodes.values import find

_ADJUSTABLE = ("int", "number", "money", "duration")
_MOST_OPTIONS = 8
_LONGEST = 1000
_SPACES = re.compile(r"(\s)\s+")


def read_commands(turn: Utterance, form: Form, *, checked: bool = True) -> list[Command]:
    """What the words ask for. Unless words are known to be for their slot, what is in doubt is `unsure`."""
    if len(turn.text) > _LONGEST or _SPACES.search(turn.text):
        return _skim(turn, form)
    typed = as_read(form) if all(name in as_read(form).slots for name in turn.asked) else form
    commands = [as_written(command, form) for command in _read(turn, typed, checked)]
    if not commands and len(turn.asked) == 1 and typed is not form:
        # A text slot takes "when the part arrives", though it is called a date.
        return [command for command in _read(turn, form, checked) if command.slots == turn.asked]
    return commands


def _skim(turn: Utterance, form: Form) -> list[Command]:
    """Of a long message only the ends are read, so nothing is sure, unless an account was asked for."""
    text = _SPACES.sub(r"\1", turn.text)
    if len(text) <= _LONGEST:
        return read_commands(turn.model_copy(update={"text": text}), form)
    if accounts := [
        name for name in turn.asked if name in form.slots and shape_of(form.slots[name]) == "account"
    ]:
        return [Command(action="set", words=turn.text.strip(), slots=(accounts[0],), value=turn.text.strip())]
    half = _LONGEST // 2
    ends = f"{text[:half].rpartition(' ')[0]}\n{text[-half:].partition(' ')[2]}"
    read = read_commands(turn.model_copy(update={"text": ends}), form)
    return [each.model_copy(update={"unsure": True}) for each in read if each.action in ("set", "add")]


def _read(turn: Utterance, form: Form, checked: bool) -> list[Command]:
    sentence = Sentence(turn.text, form, turn.asked, turn.at, turn.task or turn.during)
    if title := _title(sentence):
        return [command for _, command in _plausible(sentence, [title], turn)]
    picked = pick_task(sentence, turn)
    task = turn.task or (str(picked.value) if picked else turn.during)
    if picked:
        sentence = Sentence(turn.text, form, turn.asked, turn.at, task)
    found = find_mentions(sentence)
    mentions = share_out(sentence, [each for each in found if each.readings])
    if not picked and (picked := task_of_values(sentence, turn, mentions)):
        task = str(picked.value)
    prose = freetext.is_prose(sentence)
    restarts = [] if prose else list(intent.restart(sentence, bool(turn.offered)))
    stated = [] if prose else list(about_slots(sentence, mentions))
    texts = _names(sentence, turn, mentions, [command for _, command in stated])
    named = {name for _, command in texts for name in command.slots}
    texts += [each for each in freetext.labelled(sentence, mentions) if each[1].slots[0] not in named]
    texts = _plausible(sentence, texts, turn)
    used = [span for span, _ in (*restarts, *stated, *texts)]
    if task == turn.during or turn.task:
        answer = _open_answer(sentence, mentions, [command for _, command in (*stated, *texts)], used)
        texts += _plausible(sentence, answer, turn)
    spoken_for = [span for span, _ in (*texts, *restarts)]
    mentions = [each for each in mentions if not any(overlap(each.span, span) for span in spoken_for)]
    read = [*_values(sentence, mentions), *stated, *texts]
    answers = _bare_yes_or_no(sentence, [command for _, command in read])
    if not read and not answers and not turn.offered:
        answers = _count_without_number(sentence)
    replies = list(intent.reply_to_offer(sentence, turn, task, [*(each for _, each in read), *answers]))
    read += map(sentence.placed, answers)
    if checked:
        said = [
            sentence.placed(each)
            for each in (*answers, *replies)
            if turn.shown or each.words != sentence.text.strip()
            # "I don't" refuses an offer, but it also denies what follows it.
            if turn.shown or each.action != "refuse" or not framing.WIDE_DENIAL.search(each.words)
        ]
        whole = [span for span, _ in map(sentence.placed, answers)]
        # "2 routers" says which product, to a form that does not count them.
        chosen = [
            each.span[0] for each in mentions if any(form.slots[name].choices for name in each.readings)
        ]
        counts = [each.span() for each in re.finditer(r"\b\d{1,2} ", sentence.text) if each.end() in chosen]
        explained = [
            *counts,
            *spoken_for,
            *(each.span for each in (*found, *mentions)),
            *(span for span, _ in said),
            *whole,
            *_nights(sentence),
        ]
        account = Account(sentence, [*restarts, *read, *said], explained)
        restarts, read = account.checked(restarts), account.checked(read)
        replies = [
            each for each in replies if account.stands(*sentence.placed(each), strictly=bool(turn.shown))
        ]
    opening = [*(command for _, command in restarts), *([picked] if picked else [])]
    return [*opening, *replies, *_settle_rivals(sentence, read)]


def _nights(sentence: Sentence) -> list[Span]:
    """The length of a stay is a value to a form that has its two dates, as a follow-up."""
    lengths = find("duration", sentence.text, now=sentence.now) if sentence.vocabulary.stay else []
    return [(each.start, each.end) for each in lengths if getattr(each.value, "nights", None)]


def _title(sentence: Sentence) -> Placed | None:
    """The answer to a question for a name, if the utterance is nothing but a name."""
    if len(sentence.asked) != 1 or kind_of(sentence.form.slots[sentence.asked[0]]) not in NAMED:
        return None
    span = whole_answer(sentence, [mention.span for mention in find_mentions(sentence)])
    return span and freetext.setting(sentence, span, sentence.asked[0])


def _plausible(sentence: Sentence, texts: list[Placed], turn: Utterance) -> list[Placed]:
    """Without the texts that are talk, and with those in doubt that do not look like their slot's values."""
    kept = []
    for span, command in texts:
        name = command.slots[0]
        repeats = command.words.casefold() in map(str.casefold, turn.offered.get(name, ()))
        verdict = repeats or freetext.looks_right(sentence, sentence.form.slots[name], span)
        if verdict is not None:
            kept.append((span, command.model_copy(update={"unsure": not verdict})))
    return kept


def _names(
    sentence: Sentence, turn: Utterance, mentions: list[Mention], stated: list[Command]
) -> list[Placed]:
    """The names in the sentence. Words that repeat an offer are that offer's value."""
    found = [
        (span, name)
        for name, options in turn.offered.items()
        if name in sentence.form.slots and kind_of(sentence.form.slots[name]) in NAMED
        for option in options
        for span in occurrences(option, sentence.text)[:1]
        if not is_denied(sentence, span) and not sentence.is_inquiry(span)
    ]
    taken = [*(mention.span for mention in mentions), *(span for span, _ in found)]
    filled = {*(name for _, name in found), *(name for command in stated for name in command.slots)}
    found += find_names(sentence, taken, filled, turn.offered)
    return [freetext.setting(sentence, span, name) for span, name in found]


def _action(sentence: Sentence, mention: Mention, slot_name: str) -> Action:
    slot = sentence.form.slots[slot_name]
    before, after = sentence.before(mention.span), sentence.after(mention.span)
    if slot.type == "int" and words.STAYS_AWAY.match(after):
        return "decrease"
    if mention.denied:
        return "decrease" if slot.type == "int" and words.TAKE_AWAY.search(before) else "remove"
    if (
        slot.choices
        and (words.LESSER_BEFORE.search(before) or words.LESSER_AFTER.match(after))
        and not slot.many
    ):
        return "remove"
    if slot.many:
        return "set" if words.ONLY.search(before[-12:] + sentence[mention.span] + after[:2]) else "add"
    if words.AGAIN.search(before):
        return "set"
    if slot.type in _ADJUSTABLE and not (words.TO_BEFORE.search(before) or words.TO_AFTER.match(after)):
        close = " ".join([*before.split()[-1:], sentence[mention.span], *after.split()[:2]])
        around = before if before.rstrip().endswith(" by") else close
        if words.LESS.search(around):
            return "decrease"
        if words.MORE.search(around):
            return "increase"
    return "set"


def _values(sentence: Sentence, mentions: list[Mention]) -> list[Placed]:
    found: list[Placed] = []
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
    return found


def _settle_rivals(sentence: Sentence, found: list[Placed]) -> list[Command]:
    """Two values for one slot: a correction or an emphasis picks one; otherwise the user must."""
    rivals: dict[tuple[object, ...], list[Placed]] = {}
    commands = []
    for span, command in found:
        if (
            command.action == "set"
            and not sentence.form.slots[command.slots[0]].many
            and len(command.slots) == 1
        ):
            # A day and a time that are said apart make one datetime.
            is_clock = (
                sentence.form.slots[command.slots[0]].type == "datetime" and type(command.value) is time
            )
            rivals.setdefault((command.slots, is_clock), []).append((span, command))
        else:
            commands.append(command)
    for group in rivals.values():
        (first, _), (last, latest) = group[0], group[-1]
        if not latest.unsure:
            # What is stated outweighs what was only mentioned before it.
            group = [pair for pair in group if not pair[1].unsure]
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


def _open_answer(
    sentence: Sentence, mentions: list[Mention], commands: list[Command], used: list[Span]
) -> list[Placed]:
    denied = [each for each in mentions if each.denied]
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
    both = {"yes", "no"} <= set(words.WORD.findall(sentence.text.casefold())) and not commands
    return [Command(action="set", words=said[1], slots=slots, value=said[0], unsure=both)] if slots else []


def _count_without_number(sentence: Sentence) -> list[Command]:
    """ "None" is an empty list, or a count of zero; "just me" is one person."""
    if len(sentence.asked) != 1:
        return []
    slot, said = sentence.form.slots[sentence.asked[0]], sentence.text.strip()
    if (slot.many or slot.type == "int") and words.NOTHING.fullmatch(said):
        return [Command(action="set", words=said, slots=(slot.name,), value=[] if slot.many else 0)]
    if (
        slot.type == "int"
        and slot.name in sentence.vocabulary.cues.get("person", ())
        and words.ALONE.fullmatch(said)
    ):
        return [Command(action="set", words=said, slots=(slot.name,), value=1)]
    return []


def _corrects(sentence: Sentence) -> bool:
    """Whether the opening no is the only negation, as in "no, make it Friday"."""
    return not words.NEGATION.search(sentence.text.lstrip()[3:])
