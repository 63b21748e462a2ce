"""Facts inside a form's own questions: `ask: "Where should it go, {name}?"`."""

import re
from collections.abc import Mapping

from lineage.nodes.forms import Form
from lineage.nodes.phrases import PARTICLES, PLACEHOLDER
from lineage.nodes.values import ANY, Value
from lineage.nodes.wording import describe, with_particle


def named_slots(text: str, form: Form) -> list[str]:
    return [match[1] for match in PLACEHOLDER.finditer(text) if _is_slot(match, form)]


def quotes_facts(form: Form) -> bool:
    """Only then does the question depend on the facts, and have to be worded again when they change."""
    slots = [each for slot in form.slots.values() for each in (slot, *slot.slots.values())]
    own = [texts for task in form.tasks.values() for texts in task.questions.values()]
    questions = [*(slot.questions for slot in slots), *own]
    has_group = any(slot.slots for slot in form.slots.values())
    return has_group or any(named_slots(text, form) for texts in questions for text in texts.values())


def with_values(text: str, form: Form, values: Mapping[str, Value], language: str) -> str | None:
    """The text with its slots' values. None if it makes no sense without one that is empty."""
    for name in set(named_slots(text, form)):
        if values.get(name, ANY) is ANY:
            # A name that only addresses the user can be left out.
            mark = rf"\{{{re.escape(name)}\}}"
            text = re.sub(rf", {mark}(?=[?.!,])", "", text)
            text = re.sub(rf"^{mark} ?(?:고객)?[님씨]?, (.)", lambda match: match[1].upper(), text)
            if name in named_slots(text, form):
                return None

    def shown(match: re.Match[str]) -> str:
        if not _is_slot(match, form):
            return match[0]
        return with_particle(
            describe(values[match[1]], language, form.slots[match[1]]), PARTICLES.get(match[2])
        )

    return PLACEHOLDER.sub(shown, text)


def _is_slot(match: re.Match[str], form: Form) -> bool:
    return match[1] in form.slots and (match[2] is None or match[2] in PARTICLES)
