"""What one kind of dialogue does its own way, and the way of a plain form."""

from collections.abc import Callable, Collection, Mapping
from functools import partial, wraps
from typing import Any, NamedTuple, Protocol

from lineage.history.run import Run
from lineage.logs import add_fold, add_pure_node, add_reader
from lineage.nodes.completeness import LOOKUP, completeness
from lineage.nodes.consent import consent
from lineage.nodes.entries import Utterance
from lineage.nodes.forms import Form
from lineage.nodes.forms.form import worded_for
from lineage.nodes.forms.rule_names import reads_today
from lineage.nodes.parse import parse
from lineage.nodes.question import Question, question
from lineage.nodes.quoting import quotes_facts
from lineage.nodes.requests import asks_to_confirm, follow
from lineage.pipeline import Pipeline, definition_of
from lineage.pipelines.outcome import reply_with_outcome
from lineage.pipelines.reply import Reply
from lineage.pipelines.requests import FILED, GATE, FinishedRequest, finished_requests
from lineage.pipelines.transcript import TURNS

Results = dict[str, dict[str, Any]]
"""Under "lookup" and "branch", the type that each one returns."""


class Hooks(NamedTuple):
    """What a conversation asks of its steps outside a run."""

    reply: Callable[[Run | None], Reply]
    seen: Callable[[], int | None] = lambda: None
    """The outside world's revision, which is recorded with each new entry of the log."""
    requests: Callable[[Run | None], list[FinishedRequest]] = finished_requests
    hidden: Callable[[Reply], Collection[str]] = lambda reply: ()
    """The slots that mean nothing to the user just now."""


class Steps(Protocol):
    def declare(self, pipeline: Pipeline, form: Form) -> Results:
        """Declare `parse`, `accumulate`, `completeness` and `question`, with any lookups and branches."""

    def bind(self, form: Form, resources: Mapping[str, Any]) -> Hooks:
        """For one conversation."""


class FormSteps:
    def declare(self, pipeline: Pipeline, form: Form) -> Results:
        declare_reading(pipeline, parse, follow, scoped=(GATE if asks_to_confirm(form) else None, FILED))
        declare_completeness(pipeline, form, {})
        has_own_words = any(task.questions for task in form.tasks.values())
        ask = _task_question if has_own_words else question
        declare_question(pipeline, ask, "retelling", when="needs_words", quotes=quotes_facts(form))
        return {"lookup": {}, "branch": {}}

    def bind(self, form: Form, resources: Mapping[str, Any]) -> Hooks:
        return Hooks(partial(reply_with_outcome, form))


@wraps(question)
def _task_question(**reads: Any) -> Question:
    return question(**{**reads, "form": worded_for(reads["form"], reads["task"])})


def from_state(*fields: str) -> dict[str, Any]:
    return {field: f"accumulate.{field}" for field in fields}


def declare_reading(
    pipeline: Pipeline, read: Callable[..., Any], fold: Callable[..., Any], **options: Any
) -> None:
    add_reader(pipeline, read, name="parse", log=TURNS, entry="turn", only=Utterance)
    add_fold(pipeline, fold, name="accumulate", over="parse", **options)


def declare_completeness(pipeline: Pipeline, form: Form, lookup_slots: Mapping[str, tuple[str, ...]]) -> None:
    reads = from_state("task", "values", "retelling") | (from_state("language") if form.messages else {})
    reads |= {LOOKUP + name: (name,) for name in lookup_slots}
    fixed: dict[str, Any] = {} if form.messages else {"language": "en"}
    if reads_today(form):
        reads |= from_state("sources")
    else:
        fixed["sources"] = None
    step = partial(completeness, lookup_slots=dict(lookup_slots), **fixed)
    redeclare(pipeline, "completeness", step, inputs=reads)


def declare_question(
    pipeline: Pipeline,
    ask: Callable[..., Any],
    *more_state: str,
    when: str = "incomplete",
    quotes: bool = False,
) -> None:
    reads = from_state("doubts", "tries", "task", "language", *more_state)
    reads |= {name: f"completeness.{name}" for name in ("missing", "violations")}
    reads |= {"quoted": "completeness.values"} if quotes else {}
    pipeline.node(ask, name="question", inputs=reads, when=f"completeness.{when}")


def declare_consent(pipeline: Pipeline) -> None:
    reads = from_state("scope", "task", "agreed", "yes", "phase")
    reads |= {"given": "accumulate.values", "values": "completeness.values", "plan": "execute_plan"}
    redeclare(pipeline, GATE, consent, inputs=reads)


def redeclare(pipeline: Pipeline, name: str, fn: Callable[..., Any], **options: Any) -> None:
    """Each new lookup or branch is one more node for a step to read."""
    definition_of(pipeline).remove(name)
    add_pure_node(pipeline, fn, name=name, **options)
