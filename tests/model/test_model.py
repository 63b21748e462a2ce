import asyncio
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from lineage.errors import InputError, ModelError
from lineage.model import Model
from tests.model.server import failure

URL = "http://127.0.0.1:8080/v1"


def test_the_request_holds_the_messages_and_every_parameter(serve):
    server = serve(["<think>hm</think>\n\nHello"])
    model = Model("m", server.url, temperature=0, top_k=4, extra_body={"min_p": 0.1})
    assert model.text("Hi", "Be brief") == "Hello"
    sampling = {"temperature": 0, "top_k": 4, "min_p": 0.1}
    messages = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Hi"}]
    assert server.requests[0].body == {"model": "m", "messages": messages, **sampling}
    assert model.fingerprint() == {"name": "m", "base_url": server.url, **sampling}


def test_the_environment_gives_the_address_and_key(serve, monkeypatch):
    server = serve(["ok"])
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/")
    monkeypatch.setenv("OPENAI_API_KEY", "from-environment\n")
    assert Model("m").text("Hi") == "ok"
    assert server.requests[0].headers["authorization"] == "Bearer from-environment"
    assert Model("m").fingerprint() == Model("m", server.url, "other", timeout=1, retries=0).fingerprint()


def test_what_changes_answers_changes_the_fingerprint():
    models = [Model("m", URL), Model("n", URL), Model("m", URL + "2"), Model("m", URL + "?api-version=2")]
    models += [Model("m", URL, **{name: 1}) for name in ("temperature", "top_p", "max_tokens", "seed", "x")]
    assert len({repr(model.fingerprint()) for model in models}) == len(models)
    same = Model("m", URL, temperature=0, a=1, b=2), Model("m", URL, b=2, a=1, temperature=0.0, seed=None)
    assert repr(same[0].fingerprint()) == repr(same[1].fingerprint())


def test_credentials_in_the_address_are_used_and_never_shown(serve):
    server = serve(lambda request: failure(401, f"{request.path} {request.headers['authorization']} hunter2"))
    model = Model("m", server.url.replace("//", "//kim:hunter2@") + "?api-key=opensesame&api-version=1")
    with pytest.raises(ModelError) as raised:
        model.text("Hi")
    assert server.requests[0].path == "/v1/chat/completions?api-key=opensesame&api-version=1"
    assert model.fingerprint()["base_url"] == server.url + "?api-version=1"
    basic = server.requests[0].headers["authorization"].removeprefix("Basic ")
    assert not [word for word in ("hunter2", "opensesame", basic) if word in f"{raised.value} {model!r}"]


def test_no_key_and_no_address_is_an_error_before_any_request(monkeypatch, meter):
    monkeypatch.setattr("lineage.model.transport.Transport._send", lambda *_: pytest.fail("sent"))
    with pytest.raises(ModelError, match="OPENAI_API_KEY"):
        Model("m").text("Hi")
    assert meter.calls == []


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"name": ""}, "name"),
        ({"base_url": "localhost:8080"}, "base_url"),
        ({"base_url": "sk-secret"}, "base_url"),
        ({"base_url": "http://kim:secret/x@localhost"}, "base_url"),
        ({"api_key": "sk-secret\nmore"}, "api_key"),
        ({"temperature": "hot"}, "temperature"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"timeout": 0}, "timeout"),
        ({"retries": -1}, "retries"),
        ({"max_retries": 1}, "Use retries"),
        ({"openai_api_key": "secret"}, "Use api_key"),
        ({"extra_headers": {"Authorization": "secret"}}, "http_client"),
        ({"stream": True}, "stream"),
        ({"stop": {"a"}}, "stop"),
        ({"http_client": "proxy"}, "http_client"),
    ],
)
def test_a_wrong_argument_is_named(arguments, reason):
    with pytest.raises(InputError, match=reason) as raised:
        Model(**{"name": "m", **arguments})
    assert "secret" not in str(raised.value)


def test_openai_is_not_imported_until_a_request():
    code = (
        "import sys, lineage; from lineage.model import Model; from lineage.testing import ScriptedModel\n"
        "Model('m').fingerprint(); ScriptedModel(['1']).structured(int, 'x')\n"
        "assert not {'openai', 'httpx2'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_one_model_serves_many_threads_and_event_loops(serve):
    model = Model("m", serve(lambda request: request.prompt).url)

    async def pair(prompt):
        return await asyncio.gather(model.atext(prompt + "a"), model.atext(prompt + "b"))

    def work(prompt):
        return [model.text(prompt), *asyncio.run(pair(prompt))]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, map(str, range(24)))) == [[f"{n}", f"{n}a", f"{n}b"] for n in range(24)]


def test_a_pickle_carries_a_given_key_but_not_the_environment_s(serve, monkeypatch):
    server = serve(lambda request: request.headers["authorization"])
    monkeypatch.setenv("OPENAI_API_KEY", "parent")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    models = [Model("m", seed=1), Model("m", api_key="given")]
    assert [model.text("Hi") for model in models] == ["Bearer parent", "Bearer given"]
    data = pickle.dumps(models)
    assert b"parent" not in data
    monkeypatch.setenv("OPENAI_API_KEY", "worker")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/elsewhere")
    copies = pickle.loads(data)
    assert [model.text("Hi") for model in copies] == ["Bearer worker", "Bearer given"]
    assert copies[0].fingerprint() == models[0].fingerprint()
    assert {request.path for request in server.requests} == {"/v1/chat/completions"}


def test_an_own_http_client_is_used_and_left_open():
    mock = httpx2.MockTransport(
        lambda _: httpx2.Response(200, json={"choices": [{"message": {"content": "mocked"}}]})
    )
    with httpx2.Client(transport=mock) as client:
        model = Model("m", http_client=client)
        assert model.text("Hi") == asyncio.run(model.atext("Hi")) == "mocked"
        del model
        assert not client.is_closed
    model = Model("m", http_client=httpx2.AsyncClient(transport=mock))
    assert [asyncio.run(model.atext("Hi")) for _ in range(2)] == ["mocked"] * 2
    with pytest.raises(InputError, match="atext"):
        model.text("Hi")
