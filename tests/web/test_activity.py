"""What is running, here or in another process; stopping it; and code that changes under a server."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from fastapi.testclient import TestClient

from lineage import Model, Pipeline
from lineage.engine import activity
from lineage.store.connect import connect
from lineage.store.disk import DiskBackend
from lineage.store.store import ACTIVITY
from lineage.testing import ScriptedModel, ToolCall
from tests.web.clients import Caller, app_of, mounted
from tests.web.shop import PATIENCE, command, finished, until
from tests.web.test_server import interrupted, serving

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def own_modules(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    for name in ("shop", "wording"):
        sys.modules.pop(name, None)


def going(api, name="shop"):
    return api.get(f"/{name}/activity")["going"] or {}


@pytest.mark.parametrize("kind", ["folder", "postgres"])
def test_a_run_in_another_process_is_seen_stopped_and_not_taken_for_alive_once_killed(folder, kind, request):
    store = request.getfixturevalue("url") if kind == "postgres" else str(folder / "store")
    api = mounted("shop.py", store)
    head = api.post("/shop/run")["run"]
    (folder / "hold-large").touch()
    (folder / "hold-order").touch()
    with command("run", "shop.py", "topic=milk", "--store", store) as process:
        until(lambda: going(api).get("counts") == {"labels": [4, 10]})
        until(lambda: api.get("/shop?run=latest")["outcome"]["saved"]["nodes"] == 5)
        now = api.get("/shop/activity")
        assert (now["going"]["host"], now["going"]["pid"]) == (socket.gethostname(), process.pid)
        assert [now["nodes"][name] for name in ("title", "labels", "order")] == [
            "executed",
            "started",
            "queued",
        ]
        title = api.get("/shop/node?node=title&run=latest")
        assert (title["value"], title["status"]) == ("NAME MILK", "executed")
        for name in ("order", "labels", "labels[7]"):
            api.get(f"/shop/node?node={name}&run=latest", 404)
        api.post("/shop/undo", {"unfinished": True}, 409)
        assert api.post("/shop/stop", {"id": "an earlier run"}) == {"stopped": False}
        assert api.post("/shop/stop") == {"stopped": True}
        assert "was stopped" in process.communicate(timeout=PATIENCE)[0]
    stopped = api.get("/shop?run=latest")
    assert (stopped["head"], stopped["outcome"]["saved"]["nodes"]) == (head, 5)
    assert stopped["outdated"]["will_run"] == [f"labels[{size}]" for size in range(4, 10)]

    (folder / "hold-large").unlink()
    with command("resume", "shop.py", "--store", store) as process:
        until(
            lambda: (
                {"labels": "executed", "order": "started"}.items()
                <= api.get("/shop/activity")["nodes"].items()
            )
        )
        assert api.get("/shop/node?node=labels&run=latest")["value"][::9] == ["NAME MILK 0", "NAME MILK 9"]
        process.kill()
    until(lambda: not api.get("/shop/activity")["running"])
    assert list(connect(store).backend.keys(ACTIVITY)) == []
    (folder / "hold-order").unlink()
    assert api.post("/shop/resume")["executed"] == ["order"]
    assert (folder / "ran").read_text().split().count("small") == 8
    api.post("/shop/undo", {"unfinished": True}, 409)


def test_a_stop_starts_no_further_call_and_the_request_that_ran_gets_409(location):
    entered, release = Event(), Event()

    def search(query: str) -> str:
        """Search."""
        entered.set()
        assert release.wait(PATIENCE)
        return "found"

    model = ScriptedModel(lambda prompt: "Done" if "found" in prompt else ToolCall("search", query="tea"))
    agent = Pipeline("agent")
    agent.resource("model", Model)

    @agent.node(observe=False)
    def answer(model: Model) -> str:
        return model.text("Look it up", tools=[search])

    with (
        TestClient(app_of(agent, location, resources={"model": model})) as client,
        ThreadPoolExecutor() as pool,
    ):
        api = Caller(client)
        assert api.post("/w/stop") == {"stopped": False}
        run = pool.submit(api.post, "/w/run", status=409)
        assert entered.wait(PATIENCE)
        call, tool = going(api, "w")["calls"]["answer"]
        assert (call["sent"], call["going"], tool["name"], tool["going"]) == (
            "Look it up",
            False,
            "search",
            True,
        )
        assert api.post("/w/stop") == {"stopped": True}
        assert run.result()["stopped"]
        release.set()
        assert api.get("/w?run=latest")["outcome"]["failed"] == []
        assert len(model.calls) == 1
        assert api.post("/w/resume")["results"] == {"answer": "Done"}
        assert len(model.calls) == 2


def test_a_quick_run_writes_nothing_of_its_activity(tmp_path, monkeypatch):
    written, write = [], DiskBackend.write
    monkeypatch.setattr(activity, "QUICK_SECONDS", PATIENCE)
    monkeypatch.setattr(DiskBackend, "write", lambda *given: written.append(given[1]) or write(*given))
    quick = Pipeline("quick")

    @quick.node
    def one() -> int:
        return 1

    mounted(quick, tmp_path).post("/w/run")
    assert written and not [key for each in written for key in (*each.puts, *each.deletes) if ACTIVITY in key]


def test_changed_code_is_loaded_and_a_file_that_does_not_load_stops_only_what_would_run_it(folder):
    wording = folder / "wording.py"
    with serving(target="shop.py") as (process, _, api):
        cost = api.post("/shop/run")["usage"]["cost"]
        assert api.get("/shop")["outdated"]["will_run"] == []
        wording.write_text('PROMPT = "Call"')
        outdated = api.get("/shop")["outdated"]
        assert [outdated[key] for key in ("will_run", "may_run", "cost")] == [
            ["title"],
            ["labels", "order"],
            cost,
        ]
        finished("run", "shop.py")
        assert api.post("/shop/run")["executed"] == []

        wording.write_text("import lacking\nPROMPT = lacking.PROMPT")
        for route in ("run", "preview/run", "resume"):
            assert "wording.py:1: ModuleNotFoundError" in api.post(f"/shop/{route}", status=409)["error"]
        assert api.get("/shop/node?node=title")["value"] == "CALL TEA"
        (folder / "lacking.py").write_text("PROMPT = 'Dub'")
        (folder / "shop.py").write_text(
            (code := (folder / "shop.py").read_text()).replace("{title} {size}", "{1 / 0}")
        )
        assert "division by zero" in api.post("/shop/run", status=502)["error"]
        (folder / "shop.py").write_text(code)
        api.post("/shop/resume")
        assert api.get("/shop/node?node=labels[0]")["value"] == "DUB TEA 0"

        with api.client.stream(
            "GET", f"{api.root}/shop/activity", headers={"Accept": "text/event-stream"}
        ) as stream:
            events = (json.loads(line.removeprefix("data:")) for line in stream.iter_lines() if line)
            assert next(events)["code"]["error"] is None
            wording.write_text("(")
            assert "SyntaxError" in next(events)["code"]["error"]
            assert "ERROR" not in interrupted(process)


def test_a_server_that_does_not_reload_does_not_revert_a_newer_head(folder):
    with serving("--no-reload", target="shop.py") as (_, _, api):
        api.post("/shop/run")
        (folder / "wording.py").write_text('PROMPT = "Call it"')
        assert api.post("/shop/run")["executed"] == []
        finished("run", "shop.py")
        assert "newer code" in api.post("/shop/run", status=409)["error"]
        assert api.get("/shop/node?node=title")["value"] == "CALL IT TEA"
