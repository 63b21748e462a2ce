"""A conversation's finished requests, read from a run, and what a new entry records of them."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from lineage.data.decoding import plain
from lineage.data.paths import ABSENT
from lineage.errors import InputError
from lineage.history.run import Run, view_of
from lineage.history.view import RunView
from lineage.nodes.completeness import completeness
from lineage.nodes.consent import Consent
from lineage.nodes.entries import FactEdit, Standing, Terms, Utterance, revived
from lineage.nodes.forms import Form
from lineage.nodes.forms.spec import needs_confirmation
from lineage.nodes.question import Question
from lineage.nodes.reader import words
from lineage.nodes.reader.moves import asked_of_request, request_meant
from lineage.nodes.requests import is_as_agreed, turned_to
from lineage.nodes.state import Parked, State
from lineage.pipelines.reply import by_template
from lineage.store.ledger import Effect

GATE = "consent"
FILED = ["completeness", "execute_plan"]


class FinishedRequest(BaseModel):
    """As it was finished, or with `confirm`, as it was last confirmed."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: int
    task: str | None
    facts: dict[str, Any]
    plan: dict[str, Any]
    effects: tuple[Effect, ...] = ()


def finished_requests(run: Run | None) -> list[FinishedRequest]:
    if run is None:
        return []
    effects: dict[int, list[Effect]] = {}
    for effect in run.effects:
        effects.setdefault(effect.request, []).append(effect)
    found = (finished(run, scope, tuple(effects.get(scope, ()))) for scope in view_of(run).scopes.counting())
    return [each for each in found if each]


def finished(run: Run, scope: int, effects: tuple[Effect, ...] = ()) -> FinishedRequest | None:
    view = view_of(run)
    if (terms := terms_of(view, scope)) is None:
        return None
    status = _value(view, "completeness", scope)
    facts = Terms(values=status["facts"]).values if isinstance(status, dict) else status.facts
    plan = _value(view, "execute_plan", scope)
    return FinishedRequest(id=scope, task=terms.task, facts=facts, plan=plan, effects=effects)


def terms_of(view: RunView, scope: int) -> Terms | None:
    """None if the request was never finished, or has been cancelled."""
    plan = view.state.get(view.scopes.name("execute_plan", scope))
    if plan is None or plan.digest is None:
        return None
    state = revived(State, _value(view, "accumulate", scope))
    return Terms(scope=scope, task=state.task, values=state.values, sources=state.sources)


def consent_in(run: Run | None) -> Consent | None:
    is_gated = run is not None and GATE in run and view_of(run).scopes.is_gated
    return revived(Consent, run[GATE]) if run and is_gated else None


def standing_after(
    head: Run | None, state: State | None = None, *, answers_us: bool = True
) -> Standing | None:
    """`answers_us` is false when the host has asked a question of its own, which a yes would be for."""
    if head is None or "accumulate" not in head or not (graph := view_of(head).graph) or not graph.scoping:
        return None
    view, state, gate = view_of(head), state or revived(State, head["accumulate"]), consent_in(head)
    agreed = terms_of(view, state.scope)
    is_finished = gate.sealed if gate and gate.needed else agreed is not None and view.scopes.is_open
    is_shown = answers_us and not state.doubts and state.remark != "what_to_change"
    interrupted = _interrupted(view, state)
    standing = Standing(
        scope=state.scope,
        agreed=agreed,
        finished=is_finished,
        shown=gate.token if gate and is_shown else None,
        revisited=state.away_from is not None,
        resumes=interrupted.scope if interrupted and is_finished else None,
    )
    return None if standing == Standing() and not state.begun else standing


def standing_for_edit(head: Run | None) -> Standing | None:
    """An edit is for the request on show, and answers no question."""
    standing = standing_after(head, answers_us=False)
    return standing and standing.model_copy(update={"resumes": None})


def pressed(head: Run | None, token: str) -> FactEdit | None:
    """The entry for a host's button, or None if that very yes was the last thing to happen."""
    if not isinstance(token, str) or not token:
        raise InputError(f"confirm takes the token of a reply that is confirming, not {token!r:.60}.")
    gate, standing = consent_in(head), standing_for_edit(head) or Standing()
    if gate and gate.token == token:
        return FactEdit(facts={}, standing=standing.model_copy(update={"shown": token}), confirms=True)
    if head and gate and gate.acts and revived(State, head["accumulate"]).yes == token:
        return None
    if gate and gate.token:
        raise InputError(
            "The request has changed since that read-back. Show the latest reply, and use its token."
        )
    raise InputError("Nothing is waiting to be confirmed.")


def resumed(form: Form, head: Run) -> tuple[State, Question] | None:
    """The request that was interrupted for the present one, and its open question."""
    state = revived(State, head["accumulate"])
    if (parked := _interrupted(view_of(head), state)) is None:
        return None
    state = turned_to(state, parked, form)
    return state, by_template(form, state, completeness(form, state.task, state.values, {}))


def _interrupted(view: RunView, state: State) -> Parked | None:
    unfinished = (each for each in state.parked[::-1] if not is_as_agreed(each, terms_of(view, each.scope)))
    return next(unfinished, None)


def with_target(turn: Utterance, form: Form, head: Run | None, before: int | None = None) -> Utterance:
    """With the earlier request that it asks to change or cancel. A rewritten turn is at `before`."""
    standing = turn.standing
    if head is None or standing is None:
        return turn
    view, target = view_of(head), None
    if (move := asked_of_request(turn.text, form)) in ("change", "cancel"):
        scopes = (each for each in view.scopes.counting() if before is None or each < before)
        requests = [terms for scope in scopes if (terms := terms_of(view, scope))]
        target = request_meant(turn, form, requests)
        if target is None and requests and not (standing.agreed or turn.facts):
            # Nothing is under way, so it may be the last one. A guess must not cancel it unasked.
            last = requests[-1]
            is_safe = move == "change" or (last.task in form.tasks and needs_confirmation(form, last.task))
            target = last if is_safe and not words.CANCEL.search(turn.text) else None
    target = None if target and target.scope == standing.scope else target
    return turn.model_copy(update={"standing": standing.model_copy(update={"target": target})})


def rewritten(turn: Utterance, text: str, form: Form, head: Run, position: int) -> Utterance:
    """If the new words leave a request, what counts is how it stands now, not how it stood then."""
    standing = turn.standing
    if standing and standing.agreed:
        agreed = terms_of(view_of(head), standing.scope)
        standing = standing.model_copy(update={"agreed": agreed})
    return with_target(turn.model_copy(update={"text": text, "standing": standing}), form, head, position)


def _value(view: RunView, node: str, scope: int) -> Any:
    tree = view.artifacts.tree(view.state, view.scopes.name(node, scope))
    kind = view.graph.type_of(node) if view.graph else None
    return None if tree is ABSENT else kind.view(tree) if kind else plain(tree)
