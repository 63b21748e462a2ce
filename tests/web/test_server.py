"""`lineage serve`: its checks in this process, and the command on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from lineage.cli import main
from lineage.web import router
from lineage.web.server import application, listen
from tests.model.server import HANG, ChatServer
from tests.web.clients import FIRST, Caller

pytestmark = pytest.mark.slow

TOKEN = "s3cret-t0ken"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LINEAGE_TOKEN", raising=False)


def gated(**options):
    app = application(router("travel", store=":memory:"), "travel", **options)
    return Caller(TestClient(app, base_url="http://127.0.0.1:8000"))


def test_only_loopback_names_are_answered():
    api = gated()
    for host in ("127.0.0.1:8000", "LOCALHOST", "localhost:1", "[::1]:8000"):
        api.get("", headers={"Host": host})
    for host in ("", "other.test", "localhost.other.test", "other.test@localhost", "192.0.2.1", "[::1"):
        api.get("", 403, {"Host": host})
        assert api.client.get("/", headers={"Host": host}).status_code == 403


def test_another_origin_is_refused():
    api = gated()
    for origin in (
        "http://other.test",
        "null",
        "",
        "http://127.0.0.1:8001",
        "http://127.0.0.1:8000.other.test",
    ):
        api.post("/kim/say", {"text": "Rome"}, 403, {"Origin": origin})
    api.post("/kim/say", {"text": FIRST}, 200, {"Origin": "http://127.0.0.1:8000"})
    assert api.said("kim") == [FIRST]


def test_with_a_token_every_route_needs_it(caplog):
    api = gated(token=TOKEN)
    assert api.client.get("/openapi.json").status_code == 401
    spec = api.client.get("/openapi.json", headers=BEARER).json()
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            response = api.client.request(method, path.format(name="kim"))
            assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
            assert operation["security"]
    for wrong in (TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", b"Bearer \xff"):
        assert TOKEN[:-1] not in api.get("", 401, {"Authorization": wrong})["error"]
    api.post("/kim/say", {"text": FIRST}, headers=BEARER)
    assert TOKEN not in api.client.get("/").text + json.dumps(spec) + caplog.text


def test_with_a_token_addresses_and_allowed_names_are_answered():
    api = gated(token=TOKEN, hosts=["Trips.test", "plans.test:8443", ""])
    for host, status in {
        "192.0.2.1:80": 200,
        "trips.test": 200,
        "plans.test:8443": 200,
        "a.test": 403,
        "": 403,
    }.items():
        api.get("", status, BEARER | {"Host": host})


def test_answers_cannot_be_taken_for_a_page_and_errors_have_one_shape():
    api = gated()
    headers = api.client.get("/api/workspaces/kim").headers
    assert (headers["content-type"], headers["x-content-type-options"]) == ("application/json", "nosniff")
    assert "default-src 'self'" in headers["content-security-policy"]
    api.get("/kim/nothing", 404)
    api.get("/kim/say", 405)
    assert "slash" in api.post("/team%2Fkim/say", {"text": "hi"}, 404)["error"]
    for path in ("/page/__init__.py", "/page/..%2Fapi.py", "/docs"):
        assert api.client.get(path).status_code == 404


def test_an_answer_is_not_held_back_for_an_acknowledgement():
    with (
        listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def refusal(*arguments):
    result = CliRunner().invoke(main, ["serve", *arguments, "--json"], catch_exceptions=False)
    assert result.exit_code == 2
    assert json.loads(result.stdout)["error"] in result.stderr
    return result.stderr


def test_a_wrong_call_is_refused_before_listening(monkeypatch):
    monkeypatch.setattr("lineage.web.server.listen", lambda *_: pytest.fail("It listens."))
    for options in (["--host", "0.0.0.0"], ["--host", "::"], ["--host", ""], ["--allow-host", "trips.test"]):
        assert "needs a token" in refusal("travel", *options)
        assert "needs a token" in refusal("travel", *options, "--token", "")
    assert TOKEN not in refusal("travel", "--token", f"{TOKEN} é")
    assert "Did you mean 'travel'" in refusal("travle")


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1:{port}: " in refusal("travel", "--port", str(port))


@pytest.mark.parametrize("module", ["uvicorn", "fastapi"])
def test_a_missing_extra_is_named(module):
    code = f"import sys; sys.modules[{module!r}] = None; from lineage.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "serve", "travel"], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert module in done.stderr and "[web]" in done.stderr


@contextmanager
def serving(*options, target="travel", **environment):
    command = [sys.executable, "-m", "lineage", "serve", target, "--port", "0", "--json", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | environment, text=True, **pipes) as process:
        try:
            printed = ""
            while not printed.rstrip().endswith("}") and (line := process.stdout.readline()):
                printed += line
            url = json.loads(printed)["url"]
            with httpx.Client(base_url=url.partition("?")[0], trust_env=False, timeout=60) as client:
                yield process, url, Caller(client)
        finally:
            process.kill()


def interrupted(process):
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out, "Traceback" in err) == (130, "", False), err
    return err


@pytest.mark.skipif(sys.platform == "win32", reason="Sends SIGINT.")
def test_it_serves_on_loopback_until_ctrl_c():
    with serving("-w", "김 씨", LINEAGE_TOKEN=TOKEN) as (process, url, api):
        assert url.startswith("http://127.0.0.1:") and url.endswith("/?workspace=%EA%B9%80%20%EC%94%A8")
        api.get(f"?token={TOKEN}", 401)
        api.post("/kim/say", iter([b" " * 65536] * 17), 413, BEARER)
        with socket.create_connection(("127.0.0.1", httpx.URL(url).port)) as hasty:
            hasty.sendall(
                b"POST /api/workspaces/kim/say HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
                b"Content-Type: application/json\r\nAuthorization: Bearer %b\r\n\r\n{" % TOKEN.encode()
            )
        run = api.post("/kim/say", {"text": FIRST}, headers=BEARER)["run"]
        assert interrupted(process).split() == ["Interrupted.", "What", "had", "finished", "is", "kept."]
    assert [each["run"] for each in json.loads(CliRunner().invoke(main, ["log", "--json"]).stdout)] == [run]


@pytest.mark.skipif(sys.platform == "win32", reason="Sends SIGINT.")
def test_ctrl_c_does_not_wait_for_a_hung_model_and_the_turn_can_be_retried():
    called = threading.Event()
    with (
        ChatServer(lambda request: called.set() or HANG) as model,
        serving("--model", "m", "--base-url", model.url) as (process, _, api),
        ThreadPoolExecutor(1) as pool,
    ):
        turn = pool.submit(api.post, "/kim/say", {"text": "xyzzy"}, 503, key="1")
        assert called.wait(60)
        interrupted(process)
        assert "stopping" in turn.result()["error"]
    again = Caller(TestClient(application(router("travel"), "travel"), base_url="http://localhost"))
    again.post("/kim/say", {"text": "xyzzy"}, key="1")
    assert again.said("kim") == ["xyzzy"]
