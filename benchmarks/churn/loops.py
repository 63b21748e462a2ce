"""The baselines that revise by prompting. Each takes the texts before the edit, and returns what it rewrote.

All are told to change only what is needed. None is offered a word for "no change": a small model then
answers that to everything.
"""

import re

from benchmarks.churn.tasks import MEMO, READS, SOURCES, Task, Texts
from lineage import Model
from lineage.pipelines.builtin.memo.prompts import ask

_REVISE = (
    "Bring {name} up to date with the current material above. Change only what that material makes "
    "necessary: carry over what was added, update what was replaced, and drop what was withdrawn. "
    "Keep all other wording exactly, and leave out whatever is not about its subject. "
    "Reply with its whole revised text, and nothing else."
)
_CHOOSE = (
    "Which artifacts must be revised because of this change? Change only what is needed: name those made "
    "from what changed, directly or through another artifact, and no others. "
    "Reply with their names alone, or with NONE."
)
_MEMO_IN_WORDS = f"{MEMO}, the policy memo on expanding telehealth,"


def loop(model: Model, task: Task, old: Texts) -> Texts:
    return {MEMO: _revise(model, MEMO, old[MEMO], _given(task, old), {})}


def loop_with_note(model: Model, task: Task, old: Texts) -> Texts:
    return {MEMO: _revise(model, MEMO, old[MEMO], _given(task, old), {"What changed": task.note(old)})}


def stronger_loop(model: Model, task: Task, old: Texts) -> Texts:
    """Sees every artifact and what each is made from, picks any, and revises those, parents first."""
    texts, note = task.applied(old), {"What changed": task.note(old)}
    layout = "\n".join(f"{name} is made from {', '.join(parents)}" for name, parents in READS.items())
    overview = {name: texts[name] for name in (*READS, task.edited)} | {"Dependencies": layout} | note
    chosen = ask(model, overview, _CHOOSE)
    rewrites: dict[str, str] = {}
    for name, parents in READS.items():
        # A hand edit is safe from this loop, as it is from the graph.
        if name != task.edited and re.search(name.replace("_", r"\\?[_ -]"), chosen, re.IGNORECASE):
            material = {parent: rewrites.get(parent, texts[parent]) for parent in parents}
            rewrites[name] = _revise(model, name, texts[name], material, note)
    return rewrites


def _given(task: Task, old: Texts) -> dict[str, str]:
    """All current sources, and an artifact that was edited by hand."""
    texts = task.applied(old)
    return {name: texts[name] for name in (*SOURCES, task.edited)}


def _revise(model: Model, name: str, old: str, material: dict[str, str], note: dict[str, str]) -> str:
    """The note comes last, where a small model heeds it best."""
    request = _REVISE.format(name=_MEMO_IN_WORDS if name == MEMO else name)
    reply = ask(model, material | {f"{name}, as it stands": old} | note, request)
    return old if reply.strip() == old.strip() else reply
