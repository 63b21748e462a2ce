"""The gate before a request's effects: `rules/consent.dl` decides whether they may be applied."""

import functools
from importlib import resources
from typing import Any

from lineage.base.document import Place
from lineage.base.hashing import digest_of
from lineage.data.encoding import encode, to_json
from lineage.graph.structure import EveryClass
from lineage.nodes.entries import Record, Terms
from lineage.nodes.forms import Form
from lineage.nodes.forms.spec import needs_confirmation
from lineage.nodes.reader.moves import cancelling_token
from lineage.nodes.values import Value
from lineage.rules.checker import check
from lineage.rules.parser import parse
from lineage.rules.proof import Prover
from lineage.rules.syntax import Row

_REQUEST = "this request"
_VERDICTS = {
    "may_apply": "Effects may be applied, by",
    "waits_for_yes": "Nothing more is applied until the user says yes, by",
    "sealed": "The effects that were confirmed stand, by",
}


class Consent(Record):
    needed: bool
    acts: bool
    """The branches' present results are those to apply."""
    sealed: bool
    holds: bool
    """The request is not as it was confirmed, so nothing more of it may be created."""
    token: str | None
    """Of the content that waits for a yes."""
    why: str


def consent(
    form: Form,
    scope: int,
    task: str | None,
    given: dict[str, Value],
    values: dict[str, Value],
    plan: Any,
    agreed: Terms | None,
    yes: str | None,
    phase: str | None,
) -> Consent:
    """`given` is what the user gave, and `values` what is read back. `plan` is None until it is complete."""
    token = digest_of(to_json(encode([scope, task, values, plan], EveryClass())))[:24]
    needed = any(needs_confirmation(form, each) for each in _tasks(form, task, agreed))
    holding = {
        "complete": plan is not None,
        "needs_yes": needed,
        "confirmed_before": not phase and agreed and (agreed.task, agreed.values) == (task, given),
        "cancelled": phase == "cancelled",
        "cancel_asked": phase == "cancelling",
    }
    facts: dict[str, list[Row]] = {name: [(_REQUEST,)] for name, holds in holding.items() if holds}
    facts |= {"content": [(_REQUEST, token)], "said_yes": [(_REQUEST, yes)] if yes and not phase else []}
    found = _prover().prove(facts, [(name, (_REQUEST,)) for name in _VERDICTS])
    proofs = {name: proof for (name, _), proof in found.items()}
    lines = ["Nothing more is applied until the request is complete and confirmed."]
    for name, proof in list(proofs.items())[:1]:
        lines = [_VERDICTS[name], *(f"  {rule.place}: {rule.text}" for rule in proof.rules), "because"]
        lines += ["  " + str(fact).replace(f'"{_REQUEST}"', "R") for fact in proof.facts]
    if yes and not phase and "may_apply" not in proofs:
        lines.append(f'The last yes was to "{yes}", and the content is now "{token}".')
    token = cancelling_token(token) if phase == "cancelling" else token
    return Consent(
        needed=needed,
        acts="may_apply" in proofs,
        sealed="sealed" in proofs,
        holds=proofs.keys().isdisjoint({"may_apply", "sealed"}),
        token=token if "waits_for_yes" in proofs else None,
        why="\n".join(lines),
    )


def _tasks(form: Form, task: str | None, agreed: Terms | None) -> list[str]:
    """A confirmed request does not escape by losing its task."""
    named = [each for each in (task, agreed and agreed.task) if each in form.tasks]
    return list(map(str, named)) or list(form.tasks)


@functools.cache
def _prover() -> Prover:
    text = resources.files("lineage.rules").joinpath("consent.dl").read_text(encoding="utf-8")
    program = parse(text, Place("consent.dl", 1))
    check(program)
    return Prover(program)
