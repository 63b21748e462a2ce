"""Targets and questions over HTTP."""

import pytest
from fastapi.testclient import TestClient

import lineage
from lineage.web import schemas
from tests.web.clients import Caller, app_of


@pytest.fixture
def desk():
    ran, inner, outer = [], lineage.Pipeline("review"), lineage.Pipeline("desk")
    inner.input("topics", list[str], default=["tea", "rice"])

    @inner.node(each="topics")
    def draft(topics: str) -> str:
        ran.append(topics)
        return topics.upper()

    @inner.node(each="draft")
    def stars(draft: str) -> int:
        return lineage.ask(int, f"How is {draft}?")

    outer.include(inner, "a")
    return Caller(TestClient(app_of(outer))), ran


def test_a_run_that_waits_is_accepted_and_answers_carry_it_on(desk):
    api, ran = desk
    first, second = schemas.Waiting(**(waiting := api.post("/kim/run", status=202))).questions
    assert (first.node, first.text, first.answer_schema) == ("a/stars[0]", "How is TEA?", {"type": "integer"})
    assert (
        api.get("/kim")["questions"] == waiting["questions"] and api.get("")["workspaces"][0]["waiting"] == 2
    )
    assert "waits" in api.get("/kim/node?node=a/stars[0]&run=unfinished")["why"]
    for _ in range(2):
        assert "still open" in api.post("/kim/answer", {"id": first.id, "value": "x"}, 400, key="1")["error"]
    for _ in range(2):
        left = api.post("/kim/answer", {"id": first.id, "value": 4}, 202, key="1")["questions"]
        assert [question["id"] for question in left] == [second.id]
    last = {"id": second.id, "value": 2, "by": "lee"}
    done = api.post("/kim/answer", last, key="2")
    assert done == api.post("/kim/answer", last, key="2") and done["results"] == {"a/stars": [4, 2]}
    assert "no open question" in api.post("/kim/answer", last, 400)["error"]
    assert "lee answered" in done["why"]["a/stars[1]"]
    assert (sorted(ran), api.get("/kim")["questions"]) == (["rice", "tea"], [])


def test_the_spec_has_the_wait_on_each_route_that_runs_nodes(desk):
    paths = desk[0].client.app.openapi()["paths"]
    waits = {
        path.rpartition("/")[2] for path in paths if "202" in paths[path].get("post", {}).get("responses", ())
    }
    assert waits == {"run", "edit", "pin", "unpin", "reroll", "resume", "answer"}


def test_targets_limit_a_run_an_edit_and_their_previews(desk):
    api, ran = desk
    only = {"targets": ["a/draft"]}
    assert api.post("/kim/preview/run", only)["will_run"] == ["a/draft[0]", "a/draft[1]"]
    assert api.post("/kim/run", only)["put_off"] == ["a/stars[0]", "a/stars[1]"]
    edit = {"facts": {"a/topics.1": "corn"}, **only}
    assert api.post("/kim/preview/edit", edit)["will_run"] == api.post("/kim/edit", edit)["executed"]
    assert sorted(ran) == ["corn", "rice", "tea"]
    assert "'a/draft'" in api.post("/kim/run", {"targets": ["a/drat"]}, 400)["error"]
