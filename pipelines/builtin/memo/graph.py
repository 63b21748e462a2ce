"""The graph of `memo`, after Rosen and Rosen, "From Agent Loops to Deterministic Graphs"."""

from lineage.model import Model
from lineage.pipeline import Pipeline
from lineage.pipelines.builtin.memo import extracts, prompts, sources
from lineage.pipelines.builtin.memo.prompts import ask

memo = Pipeline("memo")
memo.resource("model", Model | None)
memo.input("utilization_source", str, default=sources.UTILIZATION)
memo.input("reimbursement_source", str, default=sources.REIMBURSEMENT)
memo.input("staffing_source", str, default=sources.STAFFING)
memo.input("technology_source", str, default=sources.TECHNOLOGY)
memo.input("scheduling_source", str, default=sources.SCHEDULING)
memo.input("access_source", str, default=sources.ACCESS)
memo.input("cost_source", str, default=sources.COST)
memo.input("recruiting_source", str, default=sources.RECRUITING)


def _context(model: Model | None, material: dict[str, str]) -> str:
    return ask(model, material, prompts.CONTEXT) if model else extracts.context(material)


@memo.node
def utilization_context(utilization_source: str, model: Model | None) -> str:
    return _context(model, {"Utilization": utilization_source})


@memo.node
def reimbursement_context(reimbursement_source: str, model: Model | None) -> str:
    return _context(model, {"Reimbursement": reimbursement_source})


@memo.node
def operations_context(
    staffing_source: str, technology_source: str, scheduling_source: str, model: Model | None
) -> str:
    material = {"Staffing": staffing_source, "Technology": technology_source, "Scheduling": scheduling_source}
    return _context(model, material)


@memo.node
def access_cost_context(access_source: str, cost_source: str, model: Model | None) -> str:
    return _context(model, {"Access": access_source, "Cost": cost_source})


@memo.node
def claim_matrix(
    utilization_context: str,
    reimbursement_context: str,
    operations_context: str,
    access_cost_context: str,
    model: Model | None,
) -> str:
    material = {
        "Utilization": utilization_context,
        "Reimbursement": reimbursement_context,
        "Operations": operations_context,
        "Access and cost": access_cost_context,
    }
    return ask(model, material, prompts.MATRIX) if model else extracts.matrix(material)


@memo.node
def tension_analysis(access_cost_context: str, model: Model | None) -> str:
    material = {"Access and cost": access_cost_context}
    return ask(model, material, prompts.TENSIONS) if model else extracts.tensions(access_cost_context)


@memo.node
def recommendation_criteria(claim_matrix: str, tension_analysis: str, model: Model | None) -> str:
    if model:
        return ask(model, {"Claims": claim_matrix, "Tensions": tension_analysis}, prompts.CRITERIA)
    return extracts.criteria(claim_matrix, tension_analysis)


@memo.node
def implementation_plan(recommendation_criteria: str, operations_context: str, model: Model | None) -> str:
    if model:
        material = {"Operations": operations_context, "Criteria": recommendation_criteria}
        return ask(model, material, prompts.PLAN)
    return extracts.plan(recommendation_criteria, operations_context)


@memo.node
def final_memo(
    claim_matrix: str,
    tension_analysis: str,
    recommendation_criteria: str,
    implementation_plan: str,
    model: Model | None,
) -> str:
    evidence = {"Claims": claim_matrix, "Tensions": tension_analysis}
    advice = {"Criteria": recommendation_criteria, "Plan": implementation_plan}
    if model:
        return ask(model, evidence | advice, prompts.MEMO)
    return extracts.assembled("Policy memo: expanding telehealth", advice | evidence)


@memo.node
def provider_recruiting_note(recruiting_source: str, model: Model | None) -> str:
    material = {"Recruiting": recruiting_source}
    return ask(model, material, prompts.RECRUITING) if model else extracts.context(material)
