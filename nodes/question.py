"""Step four: what to ask next. Rules have decided what is missing; this only words it."""

import re
from collections.abc import Mapping

from lineage.errors import ModelError
from lineage.model import Model
from lineage.nodes.accumulate import TRIES_BEFORE_HELP
from lineage.nodes.completeness import Violation
from lineage.nodes.entries import OWN_LANGUAGES, Record
from lineage.nodes.foreign import translate
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.slot import own_question
from lineage.nodes.reader.vocabulary import name_words
from lineage.nodes.reader.words import HANGUL
from lineage.nodes.state import Doubt, Retelling
from lineage.nodes.values import Value
from lineage.nodes.wording import describe, either, help_for, reason, sentence

# Answers of these types show which slot they are for, so two different ones can be asked for at once.
_TELLING = ("duration", "money", "date", "time", "email", "phone")
_LISTED = 6
_SYSTEM = (
    "You reword a form's question so that it sounds natural. Ask for the same things and nothing else. "
    "State no facts. Answer with one or two short questions in {language}, and nothing more."
)


class Question(Record):
    text: str
    asked: tuple[str, ...] = ()
    reply: str | None = None
    """The whole reply but for the plan, if a model put it into the user's language."""


def question(
    missing: tuple[str, ...],
    violations: tuple[Violation, ...],
    doubts: tuple[Doubt, ...],
    tries: dict[str, int],
    task: str | None,
    language: str,
    form: Form,
    model: Model | None = None,
    retelling: Retelling | None = None,
) -> Question:
    """Ask about a doubt, else a violation, else what is missing. With none of them, the text is empty."""
    doubts = tuple(doubt for doubt in doubts if doubt.slot in form.slots)
    if retelling is None:
        return _next_question(missing, violations, doubts, tries, task, language, form, model)
    asking = Question(text="")
    if missing or violations or doubts or task is None:
        asking = _next_question(missing, violations, doubts, tries, task, language, form, None)
    lines = understood(form, language, task, retelling.event, retelling.changes)
    lines.append(asking.text or sentence("done", language))
    pairs = [*retelling.changes.items(), *((each.slot, one) for each in doubts for one in each.options)]
    values = [(form.slots[name], value) for name, value in pairs if name in form.slots and value is not None]
    if model is None or not (told := translate(lines, values, language, retelling.sample, model)):
        return asking
    return Question(text=asking.text and told[-1], asked=asking.asked, reply="\n".join(told))


def understood(
    form: Form, language: str, task: str | None, event: str | None, changes: Mapping[str, Value | None]
) -> list[str]:
    """The line that says what an entry did, if it did anything. A change to None cleared its slot."""
    parts = []
    if event == "task" and task and task in form.tasks:
        parts.append(sentence("task", language, task=task_name(form, task, language)))
    elif event not in (None, "task") and not (changes and event == "refuse"):
        parts.append(sentence(str(event), language))
    slots = [(form.slots[name], value) for name, value in changes.items() if name in form.slots]
    filled = [(slot, value) for slot, value in slots if value is not None]
    parts += read_back(filled, language, ", " if language == "ko" else "; ")
    parts += [
        sentence("cleared", language, label=slot.label(language)) for slot, value in slots if value is None
    ]
    return [" ".join(parts)] if parts else []


def read_back(values: list[tuple[Slot, Value]], language: str, separator: str) -> list[str]:
    """The sentence that repeats the values, if there are any."""
    facts = separator.join(
        f"{slot.label(language)}: {describe(value, language, slot)}" for slot, value in values
    )
    return [sentence("noted", language, facts=facts[0].upper() + facts[1:])] if facts else []


def _next_question(
    missing: tuple[str, ...],
    violations: tuple[Violation, ...],
    doubts: tuple[Doubt, ...],
    tries: dict[str, int],
    task: str | None,
    language: str,
    form: Form,
    model: Model | None,
) -> Question:
    """Reasons and offers are never reworded."""
    if doubts and doubts[0].options:
        return _offer(doubts[0], form, language)
    reasons = [
        reason(each.problem, each.words, form.slots[each.slot], language) for each in doubts if each.problem
    ]
    reasons += [each.message + ("" if each.message.endswith((".", "!", "?")) else ".") for each in violations]
    wrong = [
        name
        for name in (*(each.slot for each in doubts), *(each.slot for each in violations))
        if name in form.slots
    ]
    asked = [form.slots[name] for name in wrong[:1]] or _next_slots(form, missing)
    if not asked:
        return Question(text=" ".join(reasons) or _which_task(form, task, language))
    stuck = [slot for slot in asked if tries.get(slot.name, 0) >= TRIES_BEFORE_HELP][:1]
    if doubts and doubts[0].problem == "choice":
        stuck = asked
    # One thing at a time for a user who is stuck, so that it is clear what the example is of.
    asked = stuck or asked
    ask = " ".join(_ask(slot, language) for slot in asked)
    rest = [form.slots[name].label(language) for name in missing if all(name != slot.name for slot in asked)]
    parts = [*reasons, _reword(ask, asked, language, model), *(help_for(slot, language) for slot in stuck)]
    if rest and len(rest) <= _LISTED:
        parts.append(sentence("rest", language, labels=", ".join(rest)))
    return Question(text=" ".join(parts), asked=tuple(slot.name for slot in asked))


def _next_slots(form: Form, missing: tuple[str, ...]) -> list[Slot]:
    slots = [form.slots[name] for name in missing[:2]]
    together = len({slot.type for slot in slots} & set(_TELLING)) == 2
    return slots if together else slots[:1]


def _ask(slot: Slot, language: str) -> str:
    counts = slot.type == "int" and re.fullmatch(r"\w+[^su]s|children|people", slot.label(language))
    key = "ask_bool" if slot.type == "bool" else "ask_count" if counts else "ask"
    return own_question(slot, language) or sentence(key, language, label=slot.label(language))


def _offer(doubt: Doubt, form: Form, language: str) -> Question:
    slot = form.slots[doubt.slot]
    options = either([describe(option, language, slot) for option in doubt.options], language)
    key = "offer" if len(doubt.options) == 1 else "offers"
    text = sentence(key, language, options=options, label=slot.label(language))
    if others := [form.slots[name].label(language) for name in doubt.others if name in form.slots]:
        text += " " + sentence("or_slot", language, label=either(others[:_LISTED], language))
    return Question(text=text, asked=(slot.name,))


def task_name(form: Form, task: str, language: str) -> str:
    phrases = form.tasks[task].phrases
    korean = [phrase for phrase in phrases if HANGUL.search(phrase)] if language == "ko" else []
    return korean[0] if korean else " ".join(name_words(task))


def _which_task(form: Form, task: str | None, language: str) -> str:
    if task is not None:
        return sentence("open", language)
    names = [task_name(form, name, language) for name in form.tasks]
    return sentence("which_task", language, options=either(names, language))


def _reword(template: str, asked: list[Slot], language: str, model: Model | None) -> str:
    if model is None or language not in OWN_LANGUAGES:
        return template
    system = _SYSTEM.format(language="Korean" if language == "ko" else "English")
    try:
        draft = model.text(template, system=system, attempts=1).strip().strip('"')
    except ModelError:
        # The turn has been understood by now, and is not worth losing over its wording.
        return template
    asks = re.search(r"[?？]|please|주세요", draft, re.IGNORECASE)
    plain = len(draft) <= 2 * len(template) + 200 and not re.search(r"[{}<>`\x00-\x09\x0b-\x1f]", draft)
    in_language = bool(HANGUL.search(draft)) == (language == "ko")
    faithful = all(_is_about(draft, slot, language) for slot in asked)
    return draft if asks and plain and in_language and faithful else template


def _is_about(draft: str, slot: Slot, language: str) -> bool:
    """A bare answer goes to the slot that was asked, so a wording must not drift to another subject."""
    names = " ".join([slot.label(language), *slot.words]).casefold()
    stems = [word[:2] if HANGUL.match(word) else word[:5] for word in re.findall(r"\w{2,}", names)]
    return any(re.search(rf"\b{stem}", draft.casefold()) for stem in stems if stem not in ("of", "the"))
