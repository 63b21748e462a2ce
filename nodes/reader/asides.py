"""Asides: the clauses of a message that are about the conversation, and so give no value to any slot."""

import re

from lineage.nodes.entries import AsideKind, Command, Reading, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.forms.form import item_form
from lineage.nodes.forms.groups import groups_of
from lineage.nodes.reader import aside_words, framing, words
from lineage.nodes.reader.faq import faq_for
from lineage.nodes.reader.mentions import find_mentions
from lineage.nodes.reader.sentence import Cue, Sentence, overlap, within
from lineage.nodes.reader.vocabulary import Span, occurrences

_LONGEST = 300
_MOST = 4
_HELP = re.compile("help(?: me)?|도와.*")
_AND = re.compile(r"(?i) and (?=wh|how|can |could |do you|is |are )| 그리고 ")


def read_asides(turn: Utterance, form: Form) -> tuple[list[Command], str]:
    """The asides, and the rest of the message, which is empty if they are all of it."""
    text = turn.text.strip()
    if len(text) > _LONGEST:
        return [], turn.text
    if aside_words.PUZZLED.fullmatch(text):
        return [_aside("repeat", text)], ""
    sentence = Sentence(text, form, turn.asked, turn.at, turn.task or turn.during)
    whole = (0, len(text))
    found: list[Command] = []
    spans: list[Span] = []
    for clause in _clauses(sentence):
        if entry := faq_for(sentence, clause):
            found.append(_aside("faq", sentence[clause], about=entry.about[0]))
            spans += [] if _also_requests(sentence, clause, entry.about) else [clause]
        elif aside := _about_the_talk(sentence, clause):
            if (
                aside.value == "options"
                and not turn.shown
                and turn.offered
                and words.ALTERNATIVE.search(aside.words)
            ):
                continue  # "what else is there?" turns down a host's offer
            found.append(aside)
            spans.append(clause)
    if not spans:
        return found[:_MOST], turn.text
    marked = [(start, end + len(re.split(r"[^?!.,;？]", text[end:])[0])) for start, end in spans]
    rest = " ".join(sentence.without(whole, marked).split()).strip(" ,")
    rest = re.sub(r"(?i)^(?:and|but|so) |,? (?:and|but|so|그리고)$", "", rest)
    if _core(f"{rest} x") == "x" or not words.WORD.search(rest):
        return found[:_MOST], ""
    # Beside other words, "what?" and "can you help?" ask for nothing of their own.
    kept = [each for each in found if each.value != "repeat" and not _HELP.fullmatch(_core(each.words))]
    return kept[:_MOST], rest if kept else turn.text


def _aside(kind: AsideKind, said: str, slots: tuple[str, ...] = (), about: str | None = None) -> Command:
    return Command(action="aside", words=said.strip(), value=kind, slots=slots, replaces=about)


def _clauses(sentence: Sentence) -> list[Span]:
    parts: list[Span] = []
    for start, end in sentence.clauses:
        if parts and sentence.text[start - 3 : start + 3].casefold() == "so far":
            start = parts.pop()[0]
        for joint in _AND.finditer(sentence.text, start, end):
            parts.append((start, joint.start()))
            start = joint.end()
        parts.append((start, end))
    return parts


def _core(text: str) -> str:
    text = " ".join(re.findall(r"[\w'§]+", text.casefold()))
    text = aside_words.KOREAN_OPENERS.sub("", aside_words.CLOSERS.sub("", aside_words.OPENERS.sub("", text)))
    return text.replace(" ", "") if words.HANGUL.search(text) else text


def _about_the_talk(sentence: Sentence, clause: Span) -> Command | None:
    said = sentence[clause]
    cues = [*within(sentence.cues, clause), *_part_cues(sentence, clause)]
    marked = sentence.without(clause, [])
    for cue in cues:
        start, end = (edge - clause[0] for edge in cue.span)
        marked = marked[:start] + "§" * len(marked[start:end]) + marked[end:]
    marked = re.sub(r"§(?: ?§| (?:number|address|name)\b| ?번호)*", "§", marked)
    longest = sorted(cues, key=lambda cue: (len(cue.slots), cue.span[0] - cue.span[1]))
    named = tuple(sorted(longest[0].slots)) if longest else ()
    for core, slots in ((_core(marked), named), (_core(said), ())):
        for kind, patterns in aside_words.ASIDES.items():
            if patterns[bool(words.HANGUL.search(core))].fullmatch(core):
                return None if _is_the_forms(sentence, clause, kind, slots) else _aside(kind, said, slots)
    return None


def _part_cues(sentence: Sentence, clause: Span) -> list[Cue]:
    """Where the clause names a part of a repeated group, as `items.size`."""
    return [
        Cue(cue.span, frozenset(f"{group.name}.{part}" for part in cue.slots))
        for group in groups_of(sentence.form)
        for cue in within(
            Sentence(sentence.text, item_form(sentence.form, group.name), (), sentence.now).cues, clause
        )
    ]


def _is_the_forms(sentence: Sentence, clause: Span, kind: AsideKind, named: tuple[str, ...]) -> bool:
    """Whether the words mean something else here: a choice called "back", or a task "talk to an agent"."""
    form, said = sentence.form, sentence[clause]
    choices = (
        each
        for slot in form.slots.values()
        for part in (slot, *slot.slots.values())
        for key, synonyms in part.choices.items()
        for each in (key, *synonyms)
    )
    core = _core(said)
    if any(re.fullmatch(rf"{re.escape(_core(each))}{words.PARTICLE}?", core) for each in choices):
        return True
    phrases = (each for task in form.tasks.values() for each in task.phrases if len(form.tasks) > 1)
    if any(2 * len(each) > len(core) and occurrences(each, said) for each in phrases):
        return True
    if not all(name in form.slots for name in named):
        return kind in ("skip", "back")
    if kind == "skip" and any(form.slots[name].type == "bool" for name in named or sentence.asked):
        return bool(named or aside_words.DECLINING.match(said))
    # "What hotels are there?" asks for a search.
    if kind == "options" and named and len(form.tasks) > 1:
        return not any(form.slots[name].choices or name in sentence.asked for name in named)
    return False


def _also_requests(sentence: Sentence, clause: Span, about: tuple[str, ...]) -> bool:
    """Whether the clause wants something that has a value of its own, besides touching on the topic."""
    if not words.WISH.search(sentence[clause]) or not framing.REQUESTING.search(sentence[clause]):
        return False
    topic = " ".join(about).casefold()
    mentions = (each.span for each in find_mentions(sentence) if overlap(each.span, clause))
    return any(sentence[span].casefold() not in topic for span in mentions)


def beside(asides: list[Command], reading: Reading) -> Reading:
    """The reading of the rest of a message, with its asides. A yes that comes with one is no plain yes."""
    if not asides and all(each.action != "aside" for each in reading.commands):
        return reading
    known = {each.value for each in asides}
    kept = [each for each in reading.commands if each.action != "aside" or each.value not in known]
    # What is said along with a call for a person is more likely a complaint than an answer.
    kept = [each for each in kept if not (each.unsure and "person" in known)]
    commands = (*(each for each in kept if each.action != "confirm"), *asides)
    return reading.model_copy(update={"commands": commands})
