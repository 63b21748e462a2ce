"""`revising_memo`: the graph of `memo`, in which each node revises its last text."""

from collections.abc import Callable
from contextlib import suppress

from lineage.data.changes import read_changes
from lineage.data.previous import Previous
from lineage.errors import ModelError
from lineage.model import Model
from lineage.pipeline import Pipeline, definition_of
from lineage.pipelines.builtin.memo import graph, prompts

Last = Previous[str] | None

revising_memo = Pipeline("revising_memo")
revising_memo.resource("model", Model | None)
for _name, _source in definition_of(graph.memo).graph().inputs.items():
    revising_memo.input(_name, str, default=_source.default)


def _size(changes: str) -> int:
    return sum(len(change.new or change.old) for change in read_changes(changes))


def _revised(write: Callable[..., str], previous: Last, model: Model | None, *material: str) -> str:
    """`write` is the node of `memo`. It takes over if most of the material changed, or revising fails."""
    if model and previous and 2 * _size(previous.changes) < sum(map(len, material)):
        instruction = f"What the text was written from has changed.\n{previous.changes}"
        with suppress(ModelError):
            return model.revise(previous.value, instruction, system=prompts.SYSTEM)
    return write(*material, model)


@revising_memo.node
def utilization_context(utilization_source: str, model: Model | None, previous: Last) -> str:
    return _revised(graph.utilization_context, previous, model, utilization_source)


@revising_memo.node
def reimbursement_context(reimbursement_source: str, model: Model | None, previous: Last) -> str:
    return _revised(graph.reimbursement_context, previous, model, reimbursement_source)


@revising_memo.node
def operations_context(
    staffing_source: str, technology_source: str, scheduling_source: str, model: Model | None, previous: Last
) -> str:
    return _revised(
        graph.operations_context, previous, model, staffing_source, technology_source, scheduling_source
    )


@revising_memo.node
def access_cost_context(access_source: str, cost_source: str, model: Model | None, previous: Last) -> str:
    return _revised(graph.access_cost_context, previous, model, access_source, cost_source)


@revising_memo.node
def claim_matrix(
    utilization_context: str,
    reimbursement_context: str,
    operations_context: str,
    access_cost_context: str,
    model: Model | None,
    previous: Last,
) -> str:
    return _revised(
        graph.claim_matrix,
        previous,
        model,
        utilization_context,
        reimbursement_context,
        operations_context,
        access_cost_context,
    )


@revising_memo.node
def tension_analysis(access_cost_context: str, model: Model | None, previous: Last) -> str:
    return _revised(graph.tension_analysis, previous, model, access_cost_context)


@revising_memo.node
def recommendation_criteria(
    claim_matrix: str, tension_analysis: str, model: Model | None, previous: Last
) -> str:
    return _revised(graph.recommendation_criteria, previous, model, claim_matrix, tension_analysis)


@revising_memo.node
def implementation_plan(
    recommendation_criteria: str, operations_context: str, model: Model | None, previous: Last
) -> str:
    return _revised(graph.implementation_plan, previous, model, recommendation_criteria, operations_context)


@revising_memo.node
def final_memo(
    claim_matrix: str,
    tension_analysis: str,
    recommendation_criteria: str,
    implementation_plan: str,
    model: Model | None,
    previous: Last,
) -> str:
    return _revised(
        graph.final_memo,
        previous,
        model,
        claim_matrix,
        tension_analysis,
        recommendation_criteria,
        implementation_plan,
    )


@revising_memo.node
def provider_recruiting_note(recruiting_source: str, model: Model | None, previous: Last) -> str:
    return _revised(graph.provider_recruiting_note, previous, model, recruiting_source)
