"""Words that refer to earlier facts: "a day later", "another night", "not 0417, 0418", "pm".

A reading may not look at the facts, so these become commands that `accumulate` resolves against them.
"""

import re
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from functools import cache

from lineage.nodes.entries import Action, Command, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader.accounting import Account
from lineage.nodes.reader.builtin import read_commands
from lineage.nodes.reader.freetext import looks_right
from lineage.nodes.reader.sentence import Sentence, overlap
from lineage.nodes.values import Duration, Money, find

# Follow-ups are short, so longer text is not searched for them.
_LONGEST = 300
_DAY = timedelta(days=1)
_LATER = Pattern(
    r"\s{0,3}(?:later\b(?! than)|after that"
    r"|만?\s{0,3}(?:더 )?(?:미[뤄루룰]|늦[춰추게]|연기|[뒤후](?:로|에?요?\W*$)))",
    re.I,
)
_EARLIER = Pattern(
    r"\s{0,3}(?:(?:earlier|sooner)\b(?! than)|만?\s{0,3}(?:더 )?(?:앞?당[겨기길]|일찍|빨리|앞으로))", re.I
)
_DIRECTION = Pattern(f"{_LATER.pattern}|{_EARLIER.pattern}", re.I)
_POSTPONE = Pattern(r"\b(?:postpone|delay|push\b.*\bback|move\b.*\bback|push\b.*\bby)\b(?!.*\bto\b)", re.I)
_ADVANCE = Pattern(r"\b(?:bring|move|pull)\b.*\b(?:forward|up|earlier)\b(?!.*\bto\b)", re.I)
_NEXT_DAY = Pattern(
    r"\bthe (?:day (?:after|(before))|next day|following day)(?=\W*$)|그? ?다음 ?날|그 ?(전날)", re.I
)
_REVERSED = Pattern(r"other way a?round|\b(?:swap|switch|reverse|flip) (?:them|those)|반대로?|거꾸로", re.I)
_SAME_DAY = Pattern(r"\bsame (?:day|date)\b|같은 ?날|당일", re.I)
_ANOTHER = Pattern(r"\b(?:add|stay|plus|and|bring|for|need|want)\s+(another)\s+(\w+)", re.I)
_NIGHT = Pattern(r"\b(?:another|an extra|one more) night\b|(?:1박|하룻밤) ?(?:더|추가|연장)", re.I)
_TAKING = Pattern("off|subtract|deduct", re.I)
_TAKE_OFF = (
    r"\b(?:knock|shave|trim|chop|cut) (?:off {0}|{0} off\b)|\btake (?:off {0}|{0} off (?:the|it)\b)"
    r"|\b(?:subtract|deduct) {0}"
)
_SCALE = Pattern(
    r"\bdouble(?= the | my | our )|두 ?배|2배|(\bhalve\b|\bhalf (?:of )?that\b|그 절?반|\bin half\b"
    r"|(?<!시)(?<!시 )절?반으로)",
    re.I,
)
_RELATIVE = Pattern(
    r"\b(?:more|less|fewer|extra|add|longer|shorter|extend|shorten)\b|더|추가|연장|늘[려리]|줄[여이]|\?", re.I
)
_REFUSED = Pattern(r"\b(?:not|don't|can't|cannot|never)\b|지 ?(?:마|말)", re.I)
_OLD, _NEW = r"(?P<old>[^,!?]{1,60}?)", r"(?P<new>[^,!?]{1,60}?)"
_SWAPS = [
    Pattern(rf"(?:(?:no|sorry|actually|oh|oops|[아앗어]|아니요?|죄송해요),? ){{0,2}}{pattern}[.!]*", re.I)
    for pattern in (
        rf"(?:it's |it is )?not {_OLD}(?:, but| but|,) (?:it's )?{_NEW}",
        rf"(?:.{{0,40}}(?:\bis|it's|meant) )?{_NEW},? (?:not|instead of) {_OLD}",
        rf"(?:change|replace) {_OLD} (?:to|with) {_NEW}",
        rf"{_OLD}(?: ?말고|[이가]? 아니라| 대신) {_NEW}(?:입니다|이에요|예요|이요|이야|요|으?로 [해바].*)?",
    )
]
_HALF_DAYS = (
    (Pattern(r"\ba\.?m\b|morning|오전|아침|새벽", re.I), "0"),
    (Pattern(r"\bp\.?m\b|afternoon|evening|night|오후|저녁|밤", re.I), "1"),
)


def with_followups(turn: Utterance, form: Form, commands: list[Command]) -> list[Command]:
    """Add the follow-ups, and drop commands that misread their words, as "a day" in "a day later"."""
    if len(turn.text) > _LONGEST:
        return commands
    sentence = Sentence(turn.text, form, turn.asked, turn.at)
    changes = [*_shifts(sentence), *_one_more(sentence), *_scaled(sentence), *_between_slots(sentence)]
    commands = [_taken_off(each, turn.text) for each in commands]
    for change in changes or _longer_stay(turn, form):
        stated = [each for each in commands if each.slots]
        # The words are part of something longer, such as free text or "the day after tomorrow".
        taken = any(_is_inside(change, each) or _in_doubt(change, each) for each in stated)
        if change.slots and not taken:
            commands = _apart_from(change, commands, turn.text)
            commands += _checked(sentence, [change], [*commands, *changes])
    if turn.shown and (ordinal := next((each for each in commands if each.action == "select"), None)):
        # In answer to our own "which?", "the first" is not a day of the month.
        commands = _apart_from(ordinal, commands, turn.text)
    unanswered = turn.shown and not any(each.slots or each.action == "select" for each in commands)
    if unanswered and (picked := _pick(sentence, turn)):
        return [picked]
    return [*commands, *_checked(sentence, list(_stay(sentence, commands)), commands), *_swap(sentence)]


def _apart_from(change: Command, commands: list[Command], text: str) -> list[Command]:
    """The commands that give no slot a value from the change's words."""
    start = text.find(change.words)
    span = (start, start + len(change.words))

    def reuses(words: str) -> bool:
        overlaps = [overlap(match.span(), span) for match in re.finditer(re.escape(words), text)]
        return bool(overlaps) and all(overlaps)

    return [each for each in commands if not each.slots or not reuses(each.words)]


def _is_inside(change: Command, other: Command) -> bool:
    return change.words in other.words and other.words not in change.words


def _checked(sentence: Sentence, changes: list[Command], others: list[Command]) -> list[Command]:
    if not changes:
        return []
    read = [sentence.placed(each) for each in (*changes, *others) if each.slots]
    account = Account(sentence, read, [span for span, _ in read])
    return [command for _, command in account.checked(read[: len(changes)])]


def _in_doubt(change: Command, other: Command) -> bool:
    """Whether other words of the turn leave the slot ambiguous, so it has no value to change yet."""
    return (
        bool(other.alternatives and set(other.slots) & set(change.slots)) and other.words not in change.words
    )


def _targets(sentence: Sentence, span: tuple[int, int], *kinds: str) -> tuple[str, ...]:
    """The slots of those types that the clause names, else those that were asked, else all."""
    names = [name for name, slot in sentence.form.slots.items() if slot.type in kinds and not slot.many]
    start, end = sentence.clause(span)
    cues = [cue.slots & set(names) for cue in sentence.cues if start <= cue.span[0] < end]
    named = min(filter(None, cues), key=len, default=frozenset())
    wanted = named & set(sentence.asked) or named or sentence.asked
    return tuple([name for name in names if name in wanted] or names)


def _shifts(sentence: Sentence) -> Iterator[Command]:
    if not any(slot.type in ("date", "time", "datetime") for slot in sentence.form.slots.values()):
        return
    text = sentence.text
    if match := _NEXT_DAY.search(text):
        yield _shift(sentence, match.span(), _DAY, later=not (match[1] or match[2]))
    # "Two days later" would be read as a date. Blanking out "later" leaves a duration, at the same offsets.
    bare = _DIRECTION.sub(lambda match: "," * len(match[0]), text)
    bare = re.sub(r"(?i)\bin(?= [\w ]+,,)", ",,", bare)
    for found in find("duration", bare, now=sentence.now):
        span = (found.start, found.end)
        before = text[sentence.clause(span)[0] : found.start]
        if not isinstance(found.value, Duration) or found.value.nights or _REFUSED.search(before):
            continue
        later, earlier = _LATER.match(text, found.end), _EARLIER.match(text, found.end)
        if marker := later or earlier:
            yield _shift(sentence, (found.start, marker.end()), found.value.length, later=bool(later))
        elif _POSTPONE.search(before) or _ADVANCE.search(before):
            yield _shift(sentence, span, found.value.length, later=bool(_POSTPONE.search(before)))


def _shift(sentence: Sentence, span: tuple[int, int], length: timedelta, *, later: bool) -> Command:
    action: Action = "increase" if later else "decrease"
    slots = _targets(sentence, span, "time" if length % _DAY else "date", "datetime")
    return Command(action=action, words=sentence[span].strip(), slots=slots, value=Duration(length=length))


def _one_more(sentence: Sentence) -> Iterator[Command]:
    if _REFUSED.search(sentence.text):
        return
    if match := _NIGHT.search(sentence.text):
        # With no length of stay in the form, one more night moves the later of its dates.
        dates = [name for name, slot in sentence.form.slots.items() if slot.type == "date"]
        slots = _targets(sentence, match.span(), "duration") or tuple(dates[1:][-1:])
        yield Command(action="increase", words=match[0], slots=slots, value=Duration(length=_DAY))
    elif match := _ANOTHER.search(sentence.text):
        words = sentence.text[match.start(1) : match.end()]
        counted = {name for cue in sentence.cues if cue.span[0] == match.start(2) for name in cue.slots}
        if slots := tuple(name for name in _targets(sentence, match.span(), "int") if name in counted):
            yield Command(action="increase", words=words, slots=slots, value=1)
        elif match[2].casefold() in ("day", "week") and match[0].casefold().startswith(("add", "stay")):
            length = Duration(length=_DAY * (7 if match[2].casefold() == "week" else 1))
            slots = _targets(sentence, match.span(), "duration")
            yield Command(action="increase", words=words, slots=slots, value=length)


def _dates_of_a_stay(form: Form) -> tuple[str, ...]:
    """The first and last day, in a form that has two dates and no length."""
    dates = tuple(name for name, slot in form.slots.items() if slot.type == "date" and not slot.many)
    return dates if len(dates) == 2 and all(slot.type != "duration" for slot in form.slots.values()) else ()


@cache
def _length_form() -> Form:
    return Form.from_dict({"name": "stay", "slots": {"length": "duration"}})


def _longer_stay(turn: Utterance, form: Form) -> Iterator[Command]:
    """Whatever would change a length ("two more nights", "하루 줄여줘") moves the last day instead."""
    dates = _dates_of_a_stay(form)
    if not dates or not _RELATIVE.search(turn.text) or _REFUSED.search(turn.text):
        return
    for read in read_commands(Utterance(text=turn.text, at=turn.at), _length_form()):
        if read.action in ("increase", "decrease") and isinstance(read.value, Duration):
            length = _DAY * read.value.nights if read.value.nights else read.value.length
            if not length % _DAY:
                yield read.model_copy(update={"slots": dates[1:], "value": Duration(length=length)})


def _taken_off(command: Command, text: str) -> Command:
    """In "knock $100 off" the amount is the change, not the new value."""
    amount = command.action == "set" and isinstance(command.value, Money | Duration | int | Decimal)
    may_be = amount and _TAKING.search(text)  # the pattern below is compiled anew for each amount
    if may_be and re.search(_TAKE_OFF.format(re.escape(command.words)), text, re.I):
        return command.model_copy(update={"action": "decrease"})
    return command


def _stay(sentence: Sentence, commands: list[Command]) -> Iterator[Command]:
    """In a form with two dates and no length, "for 3 nights" gives the second date."""
    dates = _dates_of_a_stay(sentence.form)
    if not dates or _REFUSED.search(sentence.text) or _RELATIVE.search(sentence.text):
        return
    for found in find("duration", sentence.text, now=sentence.now)[:1]:
        words = sentence.text[found.start : found.end]
        taken = any(each.slots == dates[1:] or (each.slots and each.words in words) for each in commands)
        if isinstance(found.value, Duration) and found.value.nights and not taken:
            yield Command(
                action="lasts", words=words, slots=dates, value=Duration(length=_DAY * found.value.nights)
            )


def _scaled(sentence: Sentence) -> Iterator[Command]:
    if (match := _SCALE.search(sentence.text)) and not _REFUSED.search(sentence.text):
        # The slot must be named: "double the cheese" is not about a count.
        named = {name for cue in sentence.cues for name in cue.slots}
        numeric = _targets(sentence, match.span(), "money", "int", "number")
        slots = tuple(
            name for name in numeric if name in named or match[0].endswith("that") or "그" in match[0]
        )
        yield Command(action="scale", words=match[0], slots=slots, value=Decimal("0.5" if match[1] else 2))


def _between_slots(sentence: Sentence) -> Iterator[Command]:
    """ "The other way round" swaps a start and an end, and "the same day" copies the one to the other."""
    roles, slots = sentence.vocabulary.roles, sentence.form.slots
    ends = sorted(roles, key=roles.__getitem__)
    dates = [name for name in slots if slots[name].type == "date"]
    places = [name for name in ends if slots[name].type in ("place", "text")]
    if len(places) == 2 and (match := _REVERSED.search(sentence.text)):
        yield Command(action="swap", words=match[0], slots=(places[1],), source=places[0])
    if len(dates) == 2 and dates[1] in sentence.asked and (match := _SAME_DAY.search(sentence.text)):
        yield Command(action="copy", words=match[0], slots=(dates[1],), source=dates[0])


def _swap(sentence: Sentence) -> Iterator[Command]:
    """Read "not X, Y" for text slots. `accumulate` finds the slot by looking for the one that holds X."""
    slots = tuple(name for name, slot in sentence.form.slots.items() if slot.type == "text")
    text = sentence.text.strip()
    if slots and (match := next(filter(None, (pattern.fullmatch(text) for pattern in _SWAPS)), None)):
        span, _ = sentence.placed(Command(action="set", words=match["new"]))
        verdicts = {name: looks_right(sentence, sentence.form.slots[name], span) for name in slots}
        # Small letters are no reason to doubt a name that replaces one written the same way.
        fitting = tuple(name for name in slots if verdicts[name] in (True, not match["old"].islower()))
        yield Command(action="replace", words=text, slots=fitting, value=match["new"], replaces=match["old"])


def _pick(sentence: Sentence, turn: Utterance) -> Command | None:
    """An answer to "which did you mean?" that names a slot, or a half of the day."""
    text = sentence.text.strip()
    for options in turn.offered.values():
        clocks = [re.fullmatch(r"(?:[\d-]+T)?(\d\d):\d\d(?:[+-][\d:]+)?", option) for option in options]
        halves = [str(int(clock[1] >= "12")) if clock else "" for clock in clocks]
        said = [half for pattern, half in _HALF_DAYS if pattern.search(text) and halves.count(half) == 1]
        if len(said) == 1 and not _REFUSED.search(text):
            return Command(action="select", words=text, value=halves.index(said[0]))
    named = {name for cue in sentence.cues if len(cue.slots) == 1 for name in cue.slots}
    if len(named) == 1 and len(text.split()) <= 5 and not _REFUSED.search(text) and "말고" not in text:
        return Command(action="assign", words=text, value=named.pop())
    return None
