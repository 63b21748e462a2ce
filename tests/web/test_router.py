"""`lineage.web.router`, in an app of the user's."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner
from fastapi import HTTPException, Response
from fastapi.testclient import TestClient

from lineage import InputError, Pipeline
from lineage.cli import main
from lineage.pipelines import travel
from lineage.web import router
from tests.engine.test_merged_pins import letters, text
from tests.web.clients import FIRST, SECOND, Caller, Outbox, app_of, mounted, post_office


@pytest.mark.slow
@pytest.mark.parametrize("prefix", ["", "/v1/trips"])
@pytest.mark.parametrize("target", [travel, "travel"], ids=["dialogue", "name"])
def test_a_conversation_in_memory_lasts_between_requests(target, prefix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    api = mounted(target, prefix=prefix)
    assert api.post("/kim/say", {"text": FIRST})["missing"] == ["hasDuration", "hasBudget"]
    before = api.post("/kim/say", {"text": SECOND})
    after = api.post("/kim/edit", {"facts": {"hasBudget": "200만원"}})
    assert before["complete"] and after["facts"]["hasBudget"]["amount"] == "2000000"
    assert {"parse[0]", "parse[1]"} <= set(after["reused"])
    assert api.post("/kim/edit", {"facts": {"hasBudget": None}})["missing"] == ["hasBudget"]
    assert (api.said("kim"), api.said("lee")) == ([FIRST, SECOND, None, None], [])
    assert [each["name"] for each in api.get("")["workspaces"]] == ["kim"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_facts_of_an_answer_can_be_sent_back():
    api = mounted(travel)
    facts = api.post("/kim/say", {"text": f"{FIRST} {SECOND}"})["facts"]
    assert len(facts) == 5
    assert api.post("/lee/edit", {"facts": facts})["facts"] == facts


@pytest.mark.slow
def test_a_pipeline_is_edited_pinned_approved_and_undone():
    ran, outbox = [], Outbox()
    api = mounted(post_office(ran), resources={"outbox": outbox})
    first = api.post("/w/run")
    ran.clear()
    assert api.post("/w/preview/edit", {"facts": {"day": "2026-07-20"}})["will_run"] == ["stamp"]
    second = api.post("/w/edit", {"facts": {"day": "2026-07-20"}})
    assert (ran, second["results"]["stamp"]) == (["stamp"], ["Monday", None])
    assert set(api.get(f"/w/compare?old={first['run'][:8]}")["changed"]) == {"day", "stamp"}
    assert api.post("/w/undo")["run"] == first["run"]
    assert api.post("/w/redo")["run"] == second["run"]
    assert api.post("/w/pin", {"node": "loud[0]", "value": "Z"})["pinned"] == ["loud[0]"]
    api.post("/w/approve", {"node": "letters", "digest": first["effects"][0]["digest"]}, 400)
    api.post("/w/approve", {"node": "letters", "digest": api.get("/w/node?node=letters")["digest"]})
    assert outbox.sent == ["Z B"]
    assert api.post("/w/unpin", {"node": "loud[0]"})["pinned"] == []
    assert api.post("/w/reroll", {"node": "stamp"})["executed"] == ["stamp"]
    assert api.client.post("/api/workspaces/w/say", json={"text": "hi"}).status_code == 404


def test_a_pin_is_merged_and_its_conflict_has_three_versions():
    api = mounted(letters([]))
    api.post("/w/edit", {"facts": {"price": {"x": 1}}})
    api.post("/w/pin", {"node": "cover", "value": text("one", "Dear Kim"), "merge": True})
    [clash] = api.post("/w/edit", {"facts": {"price.x": 2}})["clashes"]["cover"]
    assert [clash[version].split()[2] for version in ("base", "yours", "theirs")] == ["1", "one", "2"]


def test_a_failed_run_answers_with_what_finished():
    api = mounted(post_office(), resources={"outbox": Outbox()})
    failed = api.post("/w/edit", {"facts": {"words": ["a", "boom"]}}, 502)
    assert failed["failed"] == ["loud[1]"] and "loud[0]" in failed["executed"]
    assert "no booms" in failed["error"]
    activity = {"head": None, "unfinished": True, "running": False, "nodes": {}}
    assert activity.items() <= api.get("/w/activity").items()


@pytest.mark.slow
def test_schedule_writes_to_the_database_it_is_given(tmp_path):
    api = mounted("schedule", db=tmp_path / "mine.sqlite")
    for _ in range(2):
        reply = api.post("/kim/say", {"text": "meeting tomorrow 3pm", "at": "2026-07-19T09:00Z"}, key="k")
        assert reply["text"].startswith("Saved: #1 meeting")
    with closing(sqlite3.connect(tmp_path / "mine.sqlite")) as db:
        assert "2026-07-20" in "".join(db.iterdump())


@pytest.mark.slow
def test_two_targets_share_an_app_and_a_store(tmp_path):
    with post_office().open("travel", tmp_path, {"outbox": Outbox()}) as namesake:
        namesake.run()
    app = app_of("travel", tmp_path, "/a")
    app.include_router(router("memo", store=tmp_path), prefix="/b")
    trips, memos = (Caller(TestClient(app), prefix) for prefix in ("/a", "/b"))
    trips.post("/kim/say", {"text": FIRST})
    assert "belongs to the pipeline 'travel'" in memos.post("/kim/run", status=409)["error"]
    assert memos.get("")["workspaces"] == []


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        (3, {}, "The target is a Pipeline"),
        ("travle", {}, "Did you mean 'travel'"),
        ("travel", {"authorize": True}, "authorize="),
        ("travel", {"on_event": 3}, "on_event="),
        ("travel", {"timezone": "Mars"}, "no time zone"),
        ("schedule", {}, "db="),
    ],
)
def test_a_wrong_argument_is_refused_at_once(target, options, words):
    with pytest.raises(InputError, match=words):
        router(target, store=":memory:", **options)


def test_async_nodes_run_on_the_loop_of_the_app():
    loops, pipeline = [], Pipeline("p")

    @pipeline.node
    async def one() -> int:
        loops.append(asyncio.get_running_loop())
        return 1

    with TestClient(app_of(pipeline)) as client:
        Caller(client).post("/w/run")
        assert loops == [client.portal.call(asyncio.get_running_loop)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("route", "body", "arguments"),
    [
        ("say", {"text": SECOND}, [SECOND]),
        ("edit", {"facts": {"hasBudget": "200만원"}}, ["hasBudget=200만원"]),
        ("rewrite", {"turn": 0, "text": "Lisbon"}, ["0", "Lisbon"]),
    ],
)
def test_an_answer_is_what_the_command_line_prints(route, body, arguments, tmp_path):
    with travel.open("kim", store=tmp_path / "web") as chat:
        chat.say(f"{FIRST} 3박 4일.")
    shutil.copytree(tmp_path / "web", tmp_path / "cli")
    answer = mounted("travel", tmp_path / "web").post(f"/kim/{route}", body)
    place = ["-w", "kim", "--store", str(tmp_path / "cli"), "--json"]
    printed = json.loads(CliRunner().invoke(main, [route, "travel", *arguments, *place]).stdout)
    # A run's id covers the time at which it was made.
    assert len(answer["run"]) == len(printed["run"]) == 64
    assert list((answer | {"run": ""}).items()) == list((printed | {"run": ""}).items())


def only_own(request, workspace):
    return workspace.startswith(request.headers.get("x-user", "?"))


async def only_own_async(request, workspace):
    return only_own(request, workspace)


def raising(request, workspace):
    if not only_own(request, workspace):
        raise HTTPException(403, "Not yours.")
    return True


def returning_a_refusal(request, workspace):
    return only_own(request, workspace) or Response(status_code=403)


@pytest.mark.slow
@pytest.mark.parametrize(
    "authorize",
    [only_own, only_own_async, lambda *given: only_own_async(*given), raising, returning_a_refusal],
)
def test_authorize_covers_every_route_the_listing_and_forks(authorize):
    api, kim, lee = mounted(travel, authorize=authorize), {"x-user": "kim"}, {"x-user": "lee"}
    head = api.post("/kim/say", {"text": FIRST}, headers=kim)["run"]
    api.post("/lee/say", {"text": FIRST}, headers=lee)
    paths = [(path, *methods) for path, methods in api.client.app.openapi()["paths"].items() if "{" in path]
    assert len(paths) >= 21
    for path, method in paths:
        refusal = getattr(api, method)(
            path.replace("/api/workspaces/{name}", "/kim"), status=403, headers=lee
        )
        assert list(refusal) == ["error"]
    api.post("/lee/fork", {"name": "kim-2"}, 403, lee)
    api.post("/lee/fork", {"name": "lee-2"}, 200, lee)
    assert [each["name"] for each in api.get("", headers=lee)["workspaces"]] == ["lee", "lee-2"]
    assert [(each["name"], each["head"]) for each in api.get("", headers=kim)["workspaces"]] == [
        ("kim", head)
    ]
    assert api.get("")["workspaces"] == []


@pytest.mark.slow
def test_an_edit_on_a_moved_head_gets_409_and_changes_nothing():
    api = mounted(travel)
    old = api.post("/kim/say", {"text": FIRST})["run"]
    edit = {"facts": {"hasBudget": "200만원"}, "base": old}
    new = api.post("/kim/edit", edit, key="k")["run"]
    assert new[:12] in api.post("/kim/edit", edit, 409)["error"]
    api.post("/kim/say", {"text": SECOND, "base": old}, 409)
    api.post("/kim/rewrite", {"turn": 0, "text": "Rome", "base": old}, 409)
    assert api.post("/kim/edit", edit, key="k")["run"] == new  # a retry is no conflict with itself
    assert [run["run"] for run in api.get("/kim/runs")["runs"]] == [old, new]
