"""What an utterance does to the whole request: picks its task, answers an offer, or starts anew."""

import re
from collections import Counter
from collections.abc import Iterator

from lineage.nodes.entries import Action, Command, Utterance
from lineage.nodes.reader import words
from lineage.nodes.reader.sentence import Sentence
from lineage.nodes.reader.vocabulary import Span, occurrences


def restart(sentence: Sentence) -> Iterator[tuple[Span, Command]]:
    subjects = "|".join(map(re.escape, sorted(sentence.vocabulary.subject))) or "request"
    another = re.search(rf"{words.ANOTHER}(?:{subjects})(?![a-z]|지)", sentence.text, re.IGNORECASE)
    # "New patient" may be one of the form's choices, and "another day" is about a slot.
    if another and (another[0].casefold() in _synonyms(sentence) or _names_slot(sentence, another.end())):
        another = None
    if match := words.CANCEL.search(sentence.text):
        yield match.span(), Command(action="cancel", words=match[0].strip())
    elif (match := words.START_OVER.search(sentence.text) or another) and not words.DENIED_BEFORE.search(
        sentence.before(match.span())
    ):
        yield match.span(), Command(action="new_request", words=match[0])


def _synonyms(sentence: Sentence) -> set[str]:
    slots = sentence.form.slots.values()
    return {word.casefold() for slot in slots for synonyms in slot.choices.values() for word in synonyms}


def _names_slot(sentence: Sentence, end: int) -> bool:
    return any(len(cue.slots) == 1 and cue.span[0] < end <= cue.span[1] for cue in sentence.cues)


def task(sentence: Sentence, turn: Utterance) -> Iterator[Command]:
    """The one task that the words fit best. Once a task is under way, a stray word does not end it."""
    if turn.task or len(sentence.form.tasks) < 2:
        return
    scores: Counter[str] = Counter()
    cited: dict[str, str] = {}
    phrases = [(phrase, {each.name}, 6) for each in sentence.form.tasks.values() for phrase in each.phrases]
    for word, owners in sentence.vocabulary.task_words.items():
        if len(owners) < len(sentence.form.tasks):
            weak = word in sentence.vocabulary.cues or word not in sentence.vocabulary.subject
            phrases.append((word, set(owners), 1 if weak else 2))
    for phrase, names, weight in phrases:
        for span in occurrences(phrase, sentence.text)[:1]:
            if words.DENIED_BEFORE.search(sentence.before(span)) or re.match(
                r"\S*\s?말고", sentence.after(span)
            ):
                continue
            for name in sorted(names):
                scores[name] += weight * len(phrase.split())
                cited.setdefault(name, sentence[span])
    (best, score), (_, second) = [*scores.most_common(2), ("", 0), ("", 0)][:2]
    if score > second and score >= (2 if turn.during else 1):
        yield Command(action="task", words=cited[best], value=best)


def yes_or_no(sentence: Sentence) -> tuple[bool, str] | None:
    """The answer that the utterance opens with, and its words."""
    text = sentence.text.lstrip()
    if re.match(
        r"(?:no (?:idea|preference|problem)|not sure|i (?:don't|do not) (?:know|care|mind))", text, re.I
    ):
        return None
    if match := words.NO.match(text):
        return False, match[0]
    if (match := words.YES.match(text)) and not re.match(r"\s*(?:not|no|never)\b", text[match.end() :], re.I):
        return True, match[0]
    return None


def reply_to_offer(sentence: Sentence, turn: Utterance) -> Iterator[Command]:
    if any(len(options) > 1 for options in turn.offered.values()):
        for index, pattern in words.ORDINALS:
            if match := pattern.search(sentence.text):
                yield Command(action="select", words=match[0], value=index)
                return
    if said := yes_or_no(sentence):
        action: Action = "confirm" if said[0] else "refuse"
        yield Command(action=action, words=said[1])
