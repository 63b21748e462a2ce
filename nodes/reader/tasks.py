"""Which task an utterance is about: by its words, else by what the host asked or offered."""

import re
from collections import Counter
from functools import lru_cache

from lineage.nodes.entries import Command, Utterance
from lineage.nodes.forms import Form, Task
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import words
from lineage.nodes.reader.english import ACTIONS, HEADCOUNT, SEEKING, stem
from lineage.nodes.reader.mentions import Mention
from lineage.nodes.reader.sentence import Sentence
from lineage.nodes.reader.vocabulary import Span, content_words, name_words, occurrences

# What a word counts for a task: one of its phrases, its verb, its name, its description.
_PHRASE, _VERB, _NAME, _HINT = 6, 3, 2, 1
# A yes that praises nothing agrees to the next step, which the host must have proposed.
_GO_ON = Pattern(
    r"\W*(?:yes|yeah|yep|yup|sure|please)\b(?!.*\b(?:that(?:'s| is| one)|this|sounds|good|works?|will do"
    r"|fine|perfect|great)\b)",
    re.I,
)


def pick_task(sentence: Sentence, turn: Utterance) -> Command | None:
    """Once a task is under way, a stray word does not end it."""
    form = sentence.form
    if turn.task or len(form.tasks) < 2:
        return None
    current = current_task(form, turn)
    scores, strongest, cited = _scores(
        sentence, busy=current is not None and bool(turn.asked or is_recap(form, turn))
    )
    top = max(scores.values(), default=0)
    best = [name for name in form.tasks if scores[name] == top]
    if current is None and len(best) > 1 and _on_subject(sentence):
        # One looks for a thing before doing anything with it.
        best = [name for name in best if seeks(form.tasks[name])] or best
        top = _HINT
    # Words of descriptions choose a first task, but "who is in it?" does not leave one.
    hinted = current and stem(cited.get(best[0], "")) not in SEEKING and words.QUESTION.search(sentence.text)
    if len(best) == 1 and top >= (_NAME if current else _HINT) and (not hinted or strongest[best[0]] > _HINT):
        return Command(action="task", words=cited.get(best[0], sentence.text), value=best[0])
    if current and not turn.asked and not turn.offered and _GO_ON.match(sentence.text):
        current = _sequel(form, form.tasks.get(current)) or current
    return Command(action="task", words=sentence.text, value=current) if current != turn.during else None


def task_of_values(sentence: Sentence, turn: Utterance, mentions: list[Mention]) -> Command | None:
    """After a search, a value that only the next step has a use for asks for that step."""
    sequel = _sequel(sentence.form, sentence.form.tasks.get(turn.during or ""))
    if not sequel or turn.task or turn.asked or words.ALTERNATIVE.search(sentence.text):
        return None
    own = set(sentence.form.tasks[sequel].slots) - set(sentence.task_slots)
    for mention in mentions:
        if not mention.denied and set(mention.readings) <= own:
            return Command(action="task", words=sentence[mention.span], value=sequel)
    return None


def current_task(form: Form, turn: Utterance) -> str | None:
    return turn.task or _hosts_task(form, turn) or turn.during


def is_recap(form: Form, turn: Utterance) -> bool:
    """Whether the host offers values for the task's own slots, rather than a result of it."""
    task = form.tasks.get(current_task(form, turn) or "")
    return bool(turn.offered and task and set(turn.offered) <= set(task.slots))


def _hosts_task(form: Form, turn: Utterance) -> str | None:
    """The only task that needs what was asked, or whose every need was read back."""
    asked, offered = set(turn.asked), set(turn.offered)
    if turn.during not in form.tasks or asked & set(form.tasks[turn.during or ""].slots) == asked != set():
        return None
    fitting = [
        task.name
        for task in form.tasks.values()
        if (asked and asked <= set(task.required))
        or (not seeks(task) and set(task.required) < offered <= set(task.slots))
        or (not seeks(task) and len(offered) > 2 and set(task.required) == offered)
    ]
    return fitting[0] if len(fitting) == 1 else None


def seeks(task: Task) -> bool:
    return any(stem(verb) in SEEKING for verb in name_words(task.name)[:1])


def _sequel(form: Form, task: Task | None) -> str | None:
    """What a bare yes agrees to after a search: the one task that acts on its result."""
    acting = [each.name for each in form.tasks.values() if not seeks(each)]
    return acting[0] if task and seeks(task) and len(acting) == 1 else None


def _on_subject(sentence: Sentence) -> bool:
    spoken = set(map(stem, words.WORD.findall(sentence.text)))
    return bool(spoken & (sentence.vocabulary.stems | SEEKING) or words.WISH.search(sentence.text))


@lru_cache(maxsize=64)
def _weights(form: Form) -> dict[str, dict[str, int]]:
    """The stem of each word that tells tasks apart, and what it counts for each."""
    weights: dict[str, dict[str, int]] = {}
    for task in form.tasks.values():
        shared = {name for other in form.tasks.values() if other is not task for name in other.slots}
        slot_words = {stem(word) for name in shared for word in name_words(name)}
        named = [stem(word) for word in name_words(task.name)]
        own = dict.fromkeys(map(stem, content_words(task.description)), _HINT)
        own |= {
            stem(word): _HINT if stem(word) in slot_words or word in HEADCOUNT else _NAME
            for word in content_words(*name_words(task.name))
        }
        if seeks(task):
            own = {word: weight for word, weight in own.items() if word not in SEEKING}
            own |= dict.fromkeys(SEEKING - {"get"}, _HINT)
        elif named and named[0] in own:
            group = next((group for group in ACTIONS if named[0] in group), frozenset(named[:1]))
            own |= dict.fromkeys(group, _VERB) | {named[0]: _VERB + 1}
        for word, weight in own.items():
            weights.setdefault(word, {})[task.name] = weight
    return {
        word: each
        for word, each in weights.items()
        if len(each) < len(form.tasks) or max(each.values()) > _VERB
    }


def _scores(sentence: Sentence, busy: bool) -> tuple[Counter[str], Counter[str], dict[str, str]]:
    weights = _weights(sentence.form)
    found: dict[str, tuple[Span, dict[str, int]]] = {}
    for task in sentence.form.tasks.values():
        for phrase in task.phrases:
            for span in occurrences(phrase, sentence.text)[:1]:
                found[f"{task.name} {phrase}"] = span, {task.name: _PHRASE * len(phrase.split())}
    tokens = list(re.finditer(r"[^\W_]+", sentence.text))
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        # A name may run together what people write apart: "check up", "sign-off".
        for word in (stem(token[0]), stem(token[0] + following[0]) if following else ""):
            if word in weights and not (busy and word in SEEKING) and not sentence.is_inquiry(token.span()):
                found.setdefault(word, (token.span(), weights[word]))
    for word in filter(words.HANGUL.search, weights):
        for span in occurrences(word, sentence.text)[:1]:
            found[word] = span, weights[word]
    scores: Counter[str] = Counter()
    strongest: Counter[str] = Counter()
    cited: dict[str, str] = {}
    for span, counts in found.values():
        if not (
            words.DENIED_BEFORE.search(sentence.before(span)) or re.match(r"\S*\s?말고", sentence.after(span))
        ):
            scores.update(counts)
            strongest |= Counter(counts)
            cited = dict.fromkeys(counts, sentence[span]) | cited
    return scores, strongest, cited
