"""What an utterance does to the whole request: picks its task, answers an offer, or starts anew."""

import re
from collections.abc import Iterator

from lineage.nodes.entries import Action, Command, Utterance
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import words
from lineage.nodes.reader.mentions import is_denied
from lineage.nodes.reader.sentence import Sentence
from lineage.nodes.reader.tasks import is_recap
from lineage.nodes.reader.vocabulary import Span

# These open with a yes or a no, and are neither.
_NO_ANSWER = Pattern(r"no (?:idea|preference|problem)|not sure|i (?:don't|do not) (?:know|care|mind)", re.I)
_UNDECIDED = Pattern(r"(?:아직 )?(?:잘 )?(?:모르|몰라|[안못] ?정[했한]|결정)")
_NEGATED = Pattern(r"\s*(?:not|no|never)\b", re.I)
_PLAIN_YES = Pattern(r"\W*ye", re.I)


def restart(sentence: Sentence, offering: bool) -> Iterator[tuple[Span, Command]]:
    subjects = "|".join(map(re.escape, sorted(sentence.vocabulary.subject | words.REQUESTS)))
    another = Pattern(rf"{words.ANOTHER}(?:{subjects})(?![a-z]|지)", re.IGNORECASE).search(sentence.text)
    # "New patient" may be one of the form's choices, and "another day" is about a slot.
    if another and (another[0].casefold() in _synonyms(sentence) or _names_slot(sentence, another.end())):
        another = None
    # Beside an offer, "another one" asks for an alternative.
    if another and (offering or not words.NEW_ONE.search(sentence.before(another.span()) + another[0])):
        another = None
    if match := words.CANCEL.search(sentence.text):
        yield match.span(), Command(action="cancel", words=match[0].strip())
    elif (match := words.START_OVER.search(sentence.text) or another) and not is_denied(
        sentence, match.span()
    ):
        yield match.span(), Command(action="new_request", words=match[0])


def _synonyms(sentence: Sentence) -> set[str]:
    slots = sentence.form.slots.values()
    return {word.casefold() for slot in slots for synonyms in slot.choices.values() for word in synonyms}


def _names_slot(sentence: Sentence, end: int) -> bool:
    return any(len(cue.slots) == 1 and cue.span[0] < end <= cue.span[1] for cue in sentence.cues)


def yes_or_no(sentence: Sentence) -> tuple[bool, str] | None:
    """The answer that the utterance opens with, and its words."""
    text = sentence.text.lstrip()
    if _NO_ANSWER.match(text) or _UNDECIDED.match(text):
        return None
    if match := words.NO.match(text):
        return False, match[0]
    if (match := words.YES.match(text)) and not _NEGATED.match(text, match.end()):
        return True, match[0]
    return None


def reply_to_offer(
    sentence: Sentence, turn: Utterance, task: str | None, stated: list[Command]
) -> Iterator[Command]:
    """`task` is the one that the utterance turns to, and `stated` what it says of slots."""
    if any(len(options) > 1 for options in turn.offered.values()):
        for index, pattern in words.ORDINALS:
            if match := pattern.search(sentence.text):
                yield Command(action="select", words=match[0], value=index)
                return
    said = yes_or_no(sentence)
    if not turn.shown:
        said = _to_hosts_offer(sentence, turn, task, stated, said)
    if said:
        action: Action = "confirm" if said[0] else "refuse"
        yield Command(action=action, words=said[1])


def _to_hosts_offer(
    sentence: Sentence,
    turn: Utterance,
    task: str | None,
    stated: list[Command],
    said: tuple[bool, str] | None,
) -> tuple[bool, str] | None:
    """A host's offer stands for some turns, and is taken up by praise or by acting on it, as by yes."""
    text, recap = sentence.text, is_recap(sentence.form, turn)
    if said and not said[0]:
        # "No, at six" corrects one value and leaves the others on offer.
        return None if stated and turn.offered else said
    if task and task != turn.during and turn.during:
        return None if words.ALTERNATIVE.search(text) and not said else (True, text.strip())
    approval = next(
        (
            match[0]
            for match in words.APPROVAL.finditer(text)
            if not words.NEGATION.search(sentence.before(match.span()))
            and not sentence.is_inquiry(match.span())
            and not words.REQUEST.search(sentence.before(match.span()))
        ),
        None,
    )
    if recap and not stated:
        return said or ((True, approval) if approval else None)
    asks = "?" in text or any(
        words.QUESTION.match(sentence[each].strip()) or sentence.is_inquiry(each) for each in sentence.clauses
    )
    if words.ALTERNATIVE.search(text) or (asks and not _PLAIN_YES.match(text)):
        return None
    amends = any(name in sentence.task_slots for command in stated for name in command.slots)
    if amends and not recap and not _PLAIN_YES.match(text):
        return None
    return said or ((True, approval) if approval and not amends and not turn.asked else None)
