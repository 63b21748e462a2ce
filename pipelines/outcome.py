"""The part of a reply that is about the request as a whole: its read-back, or what the ledger says of it."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

from lineage.effects.status import UNCONFIRMED
from lineage.history.run import Run, view_of
from lineage.nodes.completeness import Status
from lineage.nodes.forms import Form
from lineage.nodes.labels import label_of
from lineage.nodes.plan import leaves, plan_text
from lineage.nodes.state import State
from lineage.nodes.values import Money, Value, show
from lineage.nodes.wording import describe, sentence
from lineage.pipelines.reply import Reply, reply_to, standing
from lineage.pipelines.requests import consent_in, finished, resumed
from lineage.store.ledger import Effect

_WORST_FIRST = ("unknown", "conflict", "pending", "waiting")
_REFERENCE = re.compile(r"(?i)ref|receipt|number|code|confirmation|(?:^|_)(?:id|no)$")
_LONGEST_RECEIPT = 200


def reply_with_outcome(form: Form, run: Run | None) -> Reply:
    if run is None or not run.id or "accumulate" not in run:
        reply = reply_to(form, run)
        left = list(_ledger_lines(form, run, State(language=reply.language), False)) if run else []
        return reply.model_copy(update={"text": "\n".join([*left, reply.text])})
    state, status, asking = stands = standing(form, run)
    say = partial(_say, form, state.language)
    gate = consent_in(run)
    update: dict[str, Any] = {}
    request = finished(run, state.scope) if gate and gate.sealed else None
    if request:
        update = {"complete": True, "plan": request.plan, "missing": (), "violations": ()}
    elif gate and gate.needed:
        update = {"complete": False, "plan": None, "confirming": gate.token is not None}
        update["token"] = None if state.doubts else gate.token
    elif gate is None and view_of(run).scopes.is_gated:
        update = {"complete": False}  # a branch has failed, so there is nothing to read back
    is_finished = update.get("complete", status.complete)

    before = [say(state.remark)] if state.remark in ("revisited", "kept", "one_at_a_time", "sealed") else []
    ledger = list(_ledger_lines(form, run, state, is_finished))
    ending: list[str] | None = None
    if state.phase == "cancelled":
        ending = [*([] if _own_left(run, state) else [say("cancel")]), *ledger, say("anything_else")]
    elif state.event == "cancel" and _own_left(run, state):
        ending = ledger
    elif state.remark == "what_to_change" and not is_finished:
        ending = [say("what_to_change")]
    elif gate and gate.token and not state.doubts:
        ending = [*ledger, *_read_back(form, run, state, status)]
    elif request:
        ending = ledger or [say("confirmed")]
        ending += _results(run, request.plan, state.language) if state.yes else []
    elif not asking and not is_finished:
        ending = [*ledger, say("not_worked_out")]
    reply = reply_to(form, run, "\n".join(ending or ()), stands)
    lines = [*before, *([] if ending else ledger if asking else []), reply.text]
    lines += [*([] if ending or asking else ledger)]
    if state.remark == "what_to_change" and not ending:
        lines, update["asked"] = [say("what_to_change")], ()
    if is_finished and state.parked and (interrupted := resumed(form, run)):
        lines += [say("resuming"), interrupted[1].text] if interrupted[1].asked else [say("still_open")]
    if reply.event == "cancelled" and _own_left(run, state):
        update["event"] = None
    if ending:
        update["asked"] = ()
    return reply.model_copy(update={**update, "text": "\n".join(lines)})


def _own_left(run: Run, state: State) -> bool:
    """Whether the ledger still has something of the present request."""
    own = (each for each in run.effects if each.request == state.scope and each.status != "superseded")
    return any((each.status, each.action) != ("applied", "remove") for each in own)


def _say(form: Form, language: str, key: str, **fields: str) -> str:
    return sentence(key, language, form, **fields)


def _read_back(form: Form, run: Run, state: State, status: Status) -> list[str]:
    say, language = partial(_say, form, state.language), state.language
    if state.phase == "cancelling" and (request := finished(run, state.scope)):
        return [say("cancel_read_back"), *_facts(form, request.facts, language), say("cancel_confirm")]
    plan = run["execute_plan"]
    task = form.tasks.get(state.task or "")
    # Another task's default is no part of this request.
    own = {
        name: each
        for name, each in status.values.items()
        if name in status.facts or not task or name in task.slots
    }
    lines = [*_facts(form, own, language), *_results(run, plan, language)]
    lines += _figures(run, plan, "\n".join(lines), language)
    opening = "change_read_back" if finished(run, state.scope) else "read_back"
    return [say(opening), *lines, say("needs_yes" if state.remark == "needs_yes" else "confirm")]


def _facts(form: Form, facts: Mapping[str, Value], language: str) -> list[str]:
    slots = [(form.slots[name], value) for name, value in facts.items() if name in form.slots]
    return [f"- {label_of(slot, language, form)}: {describe(value, language, slot)}" for slot, value in slots]


def _results(run: Run, plan: Mapping[str, Any], language: str) -> list[str]:
    """What the branches have worked out. An effect's records are for its target, not for the user."""
    own = {name: result for name, result in plan.items() if name not in view_of(run).outline.effects}
    return [plan_text(own, language, for_user=True)] if own else []


def _figures(run: Run, plan: Mapping[str, Any], shown: str, language: str) -> Iterator[str]:
    """But an amount that only the records have, such as a fee, is part of what the user agrees to."""
    for name, value in leaves({node: plan[node] for node in view_of(run).outline.effects if node in plan}):
        if isinstance(value, Money | Decimal | int | float) and not isinstance(value, bool):
            number = show(
                Decimal(str(value.amount if isinstance(value, Money) else value)).normalize(), language
            )
            if number.replace(",", "") not in shown.replace(",", ""):
                yield plan_text({name: value}, language, for_user=True)


def _ledger_lines(form: Form, run: Run, state: State, is_finished: bool) -> Iterator[str]:
    """Of the present request, and of any other that is still not carried out."""
    say = partial(_say, form, state.language)
    effects = [each for each in run.effects if each.status != "superseded" and each.reason != UNCONFIRMED]
    own = [each for each in effects if each.request == state.scope]
    for group, is_own in ((own, True), ([each for each in effects if each.request != state.scope], False)):
        worst = next((each for status in _WORST_FIRST for each in group if each.status == status), None)
        if worst:
            key = "not_withdrawn" if worst.action == "remove" else f"effect_{worst.status}"
            yield say(key) if is_own else say("earlier_request", news=say(key))
    if not own or any(each.status != "applied" for each in own):
        return
    standing_still = [each for each in own if each.action != "remove"]
    if state.event == "cancel" and standing_still:
        yield say("irreversible")
    elif is_finished and standing_still:
        receipts = ", ".join(dict.fromkeys(filter(None, (_receipt(each) for each in standing_still))))
        yield say("receipt", receipt=receipts) if receipts else say("applied")


def _receipt(effect: Effect) -> str:
    found = [(name, value) for name, value in leaves(effect.receipt) if not isinstance(value, bool | bytes)]
    parts = [value for name, value in found if _REFERENCE.search(name)] or [value for _, value in found]
    return " ".join(" ".join(map(str, parts)).split())[:_LONGEST_RECEIPT]
