"""A conversation's answer, made from a run by templates, so that it says only what is recorded."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, field_serializer

from lineage.history.run import Run, view_of
from lineage.nodes.accumulate import opening_state
from lineage.nodes.completeness import Status, Violation, completeness
from lineage.nodes.entries import revived
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.form import worded_for
from lineage.nodes.forms.groups import path_of
from lineage.nodes.forms.slot import own_question
from lineage.nodes.helping import Helper
from lineage.nodes.item_wording import with_parts
from lineage.nodes.labels import label_of
from lineage.nodes.plan import plan_text
from lineage.nodes.question import Question, question, read_back, understood
from lineage.nodes.repair import needs_person
from lineage.nodes.state import State, spell
from lineage.nodes.wording import describe, sentence


class Reply(BaseModel):
    """Where a conversation stands. `plan` is None until it is `complete`, and `run` before the first turn."""

    model_config = ConfigDict(
        frozen=True, arbitrary_types_allowed=True, defer_build=True, ser_json_bytes="base64"
    )

    text: str
    language: str
    task: str | None
    facts: dict[str, Any]
    missing: tuple[str, ...]
    violations: tuple[Violation, ...]
    asked: tuple[str, ...]
    offered: dict[str, tuple[str, ...]]
    complete: bool
    plan: dict[str, Any] | None
    run: Run | None
    confirming: bool = False
    """A complete request, or its cancellation, waits for a yes."""
    token: str | None = None
    """Stands for what is read back. `Conversation.confirm` takes it."""
    event: Literal["handoff", "cancelled"] | None = None
    """For the host: the user needs a person, or has cancelled the request."""

    @field_serializer("run")
    def _run_as_id(self, run: Run | None) -> str | None:
        return None if run is None else run.id

    def __str__(self) -> str:
        return self.text


def standing(form: Form, run: Run | None) -> tuple[State, Status, Question | None]:
    """The facts, the verdict and the open question after a run, or before any."""
    state, asking = open_question(form, run)
    return state, _status(form, run, state), asking


def open_question(form: Form, run: Run | None) -> tuple[State, Question | None]:
    if run is None or "accumulate" not in run:
        state = opening_state(form)
        return state, by_template(form, state, _status(form, run, state))
    state = revived(State, run["accumulate"])
    if state.spoken:
        state = state.model_copy(update={"language": state.spoken})
    if view_of(run).scopes.gate("sealed"):
        return state, None
    if "question" in run:
        asking = revived(Question, run["question"])
        return state, asking if asking.text else None
    # A doubt about a change does not take the plan away, but is still asked about.
    return state, by_template(form, state, _status(form, run, state)) if state.doubts else None


def _status(form: Form, run: Run | None, state: State) -> Status:
    if run is None or "accumulate" not in run:
        return completeness(form, state.task, {}, {}).model_copy(update={"complete": False})
    return revived(Status, run["completeness"])


def by_template(form: Form, state: State, status: Status) -> Question:
    return question(
        status.missing,
        status.violations,
        state.doubts,
        state.tries,
        state.task,
        state.language,
        worded_for(form, state.task),
        quoted=status.values,
    )


def own_offer(state: State) -> dict[str, tuple[str, ...]]:
    return {doubt.slot: tuple(map(spell, doubt.options)) for doubt in state.doubts[:1] if doubt.options}


def reply_to(
    form: Form,
    run: Run | None,
    ending: str | None = None,
    stands: tuple[State, Status, Question | None] | None = None,
) -> Reply:
    """`ending` takes the place of the question, or of the plan. `stands` is the run's `standing`."""
    run = run if run and run.id else None  # an undo of the first turn gives a run with no id
    state, status, asking = stands or standing(form, run)
    plan = run["execute_plan"] if run is not None and "execute_plan" in run else None
    changes = {name: state.values.get(name) for name in state.changed if name not in status.lapsed}
    event = None if ending and state.event == "cancel" else state.event
    lines = understood(form, state.language, state.task, event, {} if ending else changes, state.repair)
    lines += (unneeded := not_needed(form, state, status))
    asked = asking.asked if asking else ()
    last = ending or (asking.text if asking else sentence("done", state.language, form))
    lines += Helper(form, state.language, status, asked).around(last, state.repair, state.doubts, state.event)
    if asking and (run is None or "accumulate" not in run):
        lines = _opening(form, asking)
    retold = run is not None and "question" in run and revived(Question, run["question"]).reply
    text = retold if retold and not (unneeded or ending) else "\n".join(lines)
    if plan and not (asking or ending):
        text += f"\n\n{plan_text(plan, state.language)}"
    return Reply(
        text=text,
        language=state.language,
        task=state.task,
        facts=status.facts,
        missing=status.missing,
        violations=status.violations,
        asked=asked,
        offered=own_offer(state),
        complete=status.complete,
        plan=plan,
        run=run,
        event="handoff" if needs_person(state, asked) else "cancelled" if state.event == "cancel" else None,
    )


def not_needed(form: Form, state: State, status: Status) -> list[str]:
    """For each value that was just given though its slot's condition is false."""
    slots = [form.slots[name] for name in state.changed if name in status.lapsed and name in form.slots]
    for name, item in state.unneeded.items():
        if (path := path_of(form, name)) and path.part:
            parts = with_parts(form, {path.group.name: [item]}, state.language, describe).slots
            slots.append(parts[f"{path.group.name}[0].{path.part.name}"])
    labels = [label_of(slot, state.language, form) for slot in slots]
    return [sentence("not_needed", state.language, form, label=label) for label in labels]


def _opening(form: Form, asking: Question) -> list[str]:
    """Nobody has spoken yet, so a form that has its question in both languages opens in both."""
    slots = [form.slots[name] for name in asking.asked]
    both = [[own_question(slot, each) for slot in slots] for each in ("en", "ko")]
    if slots and all(map(all, both)):
        return [" ".join(map(str, questions)) for questions in both]
    return [asking.text]


def noted(slots: list[Slot], state: State, separator: str) -> list[str]:
    """The sentence that reads the slots' values back, if there are any."""
    return read_back([(slot, state.values[slot.name]) for slot in slots], state.language)
