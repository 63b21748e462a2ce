"""Step four: what to ask next. Rules have decided what is missing; this only words it."""

import re
from collections.abc import Mapping

from lineage.errors import ModelError
from lineage.model import Model
from lineage.nodes.accumulate import TRIES_BEFORE_HELP
from lineage.nodes.completeness import Violation, completeness
from lineage.nodes.entries import OWN_LANGUAGES, Record
from lineage.nodes.foreign import translate
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.groups import head_of, owner_of
from lineage.nodes.forms.slot import own_question
from lineage.nodes.helping import Helper
from lineage.nodes.item_wording import with_parts
from lineage.nodes.labels import label_of, task_name
from lineage.nodes.quoting import named_slots, with_values
from lineage.nodes.reader.words import HANGUL
from lineage.nodes.state import Doubt, Repair, Retelling
from lineage.nodes.values import Value
from lineage.nodes.wording import describe, either, fact, help_for, is_count, reason, sentence, together

_ASKS = {"ask", "ask_items", "ask_count", "ask_bool"}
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
    quoted: dict[str, Value] | None = None,
) -> Question:
    """Ask about a doubt, else a violation, else what is missing. With none of them, the text is empty.

    `quoted` has the facts, for a form whose questions name slots in braces.
    """
    drafts = {owner_of(form, each.slot): each.draft for each in doubts[:1] if each.draft}
    declared, form = form, with_parts(form, (quoted or {}) | drafts, language, describe)
    doubts = tuple(doubt for doubt in doubts if doubt.slot in form.slots)
    if retelling is None:
        return _next_question(missing, violations, doubts, tries, task, language, form, model, quoted or {})
    asking = Question(text="")
    if missing or violations or doubts or task is None:
        asking = _next_question(missing, violations, doubts, tries, task, language, form, None, quoted or {})
    lines = understood(form, language, task, retelling.event, retelling.changes, retelling.repair)
    helper = Helper(declared, language, completeness(declared, task, retelling.facts, {}), asking.asked)
    last = asking.text or sentence("done", language, form)
    lines += helper.around(last, retelling.repair, doubts, retelling.event)
    pairs = [
        *retelling.changes.items(),
        *(quoted or retelling.facts).items(),
        *((each.slot, one) for each in doubts for one in each.options),
    ]
    values = [(form.slots[name], value) for name, value in pairs if name in form.slots and value is not None]
    if model is None or not (told := translate(lines, values, language, retelling.sample, model, form)):
        return asking
    return Question(text=asking.text and told[-1], asked=asking.asked, reply="\n".join(told))


def understood(
    form: Form,
    language: str,
    task: str | None,
    event: str | None,
    changes: Mapping[str, Value | None],
    repair: Repair | None = None,
) -> list[str]:
    """The line that says what an entry did, if it did anything. A change to None cleared its slot."""
    parts = []
    kinds = {each.kind for each in repair.asides} if repair else set()
    event = None if event == "unheard" and kinds else event
    # Going back says by itself what it took away.
    changes = {name: value for name, value in changes.items() if value is not None or "back" not in kinds}
    if event == "task" and task and task in form.tasks:
        name = task_name(form, task, language)
        is_spoken = language != "ko" or HANGUL.search(name)
        parts.append(sentence("task" if is_spoken else "understood", language, form, task=name))
    elif event not in (None, "task") and not (changes and event == "refuse"):
        parts.append(sentence(str(event), language, form))
    slots = [(form.slots[name], value) for name, value in changes.items() if name in form.slots]
    filled = [(slot, value) for slot, value in slots if value is not None]
    parts += read_back(filled, language, form)
    parts += [
        sentence("cleared", language, form, label=label_of(slot, language, form))
        for slot, value in slots
        if value is None
    ]
    return [" ".join(parts)] if parts else []


def read_back(values: list[tuple[Slot, Value]], language: str, form: Form | None = None) -> list[str]:
    """The sentence that acknowledges the values, if there are any."""
    facts = together([fact(slot, value, language, form, brief=True) for slot, value in values], language)
    return [sentence("noted", language, form, facts=facts)] if facts else []


def _next_question(
    missing: tuple[str, ...],
    violations: tuple[Violation, ...],
    doubts: tuple[Doubt, ...],
    tries: dict[str, int],
    task: str | None,
    language: str,
    form: Form,
    model: Model | None,
    values: Mapping[str, Value],
) -> Question:
    """Reasons and offers are never reworded."""
    if doubts and doubts[0].options:
        return _offer(doubts[0], form, language)
    if doubts and (half := doubts[0].half) is not None:
        shown = describe(half, language)
        text = sentence(str(doubts[0].problem), language, form, day=shown, time=shown)
        return Question(text=text, asked=(doubts[0].slot,))
    doubts = tuple(each for each in doubts if each.half is None)
    reasons = [
        reason(each.problem, each.words, form.slots[_unnumbered(each)], language, form)
        for each in doubts
        if each.problem
    ]
    reasons += dict.fromkeys(_objection(each, form, language) for each in violations)
    wanted = (*(each.slot for each in doubts), *(each.slot for each in violations), *missing)
    slot = next((form.slots[name] for name in wanted if name in form.slots), None)
    if slot is None:
        return Question(text=" ".join(reasons) or _which_task(form, task, language))
    ask = _ask(slot, language, form, values)
    # The form's own wording of a stock question is meant as it stands, and values are not a model's to alter.
    if not (form.phrases.keys() & _ASKS or named_slots(own_question(slot, language) or "", form)):
        ask = _reword(ask, slot, language, form, model)
    stuck = tries.get(slot.name, 0) >= TRIES_BEFORE_HELP or (doubts and doubts[0].problem == "choice")
    parts = [*reasons, ask, *([help_for(slot, language, form)] if stuck else [])]
    return Question(text=" ".join(parts), asked=(slot.name,))


def _unnumbered(doubt: Doubt) -> str:
    """The question that follows says which item a refused part is of."""
    return re.sub(r"\[\d+\](?=\.[^.]+$)", "", doubt.slot) if doubt.draft else doubt.slot


def _objection(violation: Violation, form: Form, language: str) -> str:
    """A rule's or a lookup's message, unless it is in English and the reply is in Korean."""
    message, slot = violation.message, form.slots.get(violation.slot)
    if language != "ko" or HANGUL.search(message):
        return message + ("" if message.endswith((".", "!", "?")) else ".")
    if slot is None:
        return sentence("rejected_request", language, form)
    return sentence("rejected", language, form, label=label_of(slot, language, form))


def _ask(slot: Slot, language: str, form: Form, values: Mapping[str, Value]) -> str:
    key = "ask_bool" if slot.type == "bool" else "ask_count" if is_count(slot, language) else "ask"
    key = "ask_items" if slot.slots and head_of(slot).choices else key
    key = key if key in form.phrases or "ask" not in form.phrases else "ask"
    own = with_values(own_question(slot, language) or "", form, values, language)
    return own or sentence(key, language, form, label=label_of(slot, language, form))


def _offer(doubt: Doubt, form: Form, language: str) -> Question:
    slot = form.slots[doubt.slot]
    options = either([describe(option, language, slot) for option in doubt.options], language)
    key = "offer" if len(doubt.options) == 1 else "offers"
    key = "offer_items" if slot.slots else key
    text = sentence(key, language, form, options=options, label=label_of(slot, language, form))
    if others := [label_of(form.slots[name], language, form) for name in doubt.others if name in form.slots]:
        text += " " + sentence("or_slot", language, form, label=either(others[:_LISTED], language))
    return Question(text=text, asked=(slot.name,))


def _which_task(form: Form, task: str | None, language: str) -> str:
    if task is not None:
        return sentence("open", language, form)
    names = [task_name(form, name, language) for name in form.tasks]
    if language == "ko" and not all(map(HANGUL.search, names)):
        return sentence("open", language, form)
    return sentence("which_task", language, form, options=either(names, language))


def _reword(template: str, slot: Slot, language: str, form: Form, model: Model | None) -> str:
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
    faithful = _is_about(draft, slot, label_of(slot, language, form))
    return draft if asks and plain and in_language and faithful else template


def _is_about(draft: str, slot: Slot, label: str) -> bool:
    """A bare answer goes to the slot that was asked, so a wording must not drift to another subject."""
    names = " ".join([label, *slot.words]).casefold()
    stems = [word[:2] if HANGUL.match(word) else word[:5] for word in re.findall(r"\w{2,}", names)]
    return any(re.search(rf"\b{stem}", draft.casefold()) for stem in stems if stem not in ("of", "the"))
