"""Schemathesis, against the app in this process: no crash, and no answer that the spec lacks."""

import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi import checks

from lineage.web import router
from lineage.web.server import application
from tests.web.clients import FIRST, SECOND, Caller, Outbox, post_office

pytestmark = pytest.mark.slow

# Not `positive_data_acceptance`: no schema can say which slots, nodes and runs exist.
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
    checks.negative_data_rejection,
]
EXAMPLES = 8


def dialogue():
    steps = [("say", {"text": FIRST}), ("say", {"text": SECOND}), ("edit", {"facts": {"hasBudget": "$90"}})]
    return router("travel", store=":memory:"), steps, "execute_plan", {"hasBudget": "$70"}


def pipeline():
    steps = [("run", {}), ("edit", {"facts": {"words": ["c", "d"]}})]
    return router(post_office(), ":memory:", {"outbox": Outbox()}), steps, "letters", {"words": ["e"]}


@pytest.fixture(params=[dialogue, pipeline])
def served(request):
    routes, steps, node, facts = request.param()
    app = application(routes, "test")
    api = Caller(TestClient(app, base_url="http://localhost"))
    runs = [api.post(f"/kim/{route}", body)["run"] for route, body in steps]
    schema = schemathesis.openapi.from_dict(app.openapi())
    schema.app = app
    return api, [each.ok() for each in schema.get_all_operations()], runs, node, facts


def test_generated_requests_get_answers_that_fit_the_spec(served):
    _, operations, *_ = served
    statuses = set()
    for operation in operations:
        modes = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

        @seed(7)
        @settings(
            max_examples=EXAMPLES,
            phases=[Phase.generate],
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of(modes), st.sampled_from([True, True, False]))
        def ask(case, exists):
            if exists and case.path_parameters and case.meta.generation.mode is GenerationMode.POSITIVE:
                case.path_parameters["name"] = "kim"
            statuses.add(case.call_and_validate(base_url="http://localhost", checks=CHECKS).status_code)

        ask()
    assert {200, 400, 404, 422} <= statuses


def test_the_answer_of_every_route_that_succeeds_fits_the_spec(served):
    """Generated names seldom hit a node or a run, so here each route is given what it needs."""
    api, operations, runs, node, facts = served
    rewrite = {"turn": 0, "text": "Lisbon with family, for the food"}
    detail = api.get(f"/kim/node?node={node}")
    queries = {"node": {"node": node}, "compare": {"old": runs[0]}}
    bodies = {
        "say": {"text": "5 nights"},
        "rewrite": rewrite,
        "edit": {"facts": facts},
        "fork": {"name": "lee"},
        "pin": {"node": node, "value": detail["value"]},
        "unpin": {"node": node},
        "reroll": {"node": node},
    }
    for operation in operations:
        route = operation.path.rpartition("/")[2]
        if route in ("settle", "answer", "confirm") or (route == "approve" and not detail["effects"]):
            continue
        bodies["approve"] = {"node": node, "digest": api.get(f"/kim/node?node={node}")["digest"]}
        body = {"body": bodies.get(route, {})} if operation.method.lower() == "post" else {}
        case = operation.Case(path_parameters={"name": "kim"}, query=queries.get(route), **body)
        response = case.call_and_validate(base_url="http://localhost", checks=CHECKS)
        assert response.status_code == 200, (route, response.text)


def test_a_fork_with_the_key_of_another_route_gets_an_answer_that_fits_the_spec(served):
    api, operations, *_ = served
    for route, body in (("run", {}), ("fork", {"name": "lee"})):
        operation = next(each for each in operations if each.path.endswith(f"/{route}"))
        case = operation.Case(path_parameters={"name": "kim"}, headers={"Idempotency-Key": "k"}, body=body)
        response = case.call_and_validate(base_url="http://localhost", checks=CHECKS)
    assert (response.status_code, response.headers["idempotent-request-differs"]) == (200, ["true"])
    assert [each["name"] for each in api.get("")["workspaces"]] == ["kim"]
