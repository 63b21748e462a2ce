"""Wrapped clients: the real packages, against servers on loopback."""

import asyncio
import gc
import gzip
import json
import pickle
import subprocess
import sys
import threading
from decimal import Decimal

import anthropic
import httpx
import httpx2
import openai
import pytest

from lineage import InputError, LimitReached, Model, Pipeline, RunFailed, wrap
from lineage.execution.prices import Tokens
from lineage.model.wrapping.dialects import Reply
from tests.execution.remote.support import until
from tests.model.server import HANG, ChatServer, Raw, delta, event, failure

KEY = "zq-0123456789abcdefghij"
HI = [{"role": "user", "content": "hi"}]
SSE = {"Content-Type": "text/event-stream"}
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_reporting(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2", "LOGFIRE_SEND_TO_LOGFIRE"):
        monkeypatch.setenv(name, "false")


def opened(store, body, client, **options):
    pipeline = Pipeline("wrapped")
    pipeline.input("turn", int, default=0)
    pipeline.resource("client", object, default=client)
    pipeline.node(body, name="node", **options)
    return pipeline.open("kim", store=store)


def claude(request):
    usage = {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 5}
    message = {"id": "1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    if not request.body.get("stream"):
        return Raw({**message, "content": [{"type": "text", "text": "one two"}]})
    events = [
        {"type": "message_start", "message": {**message, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "one "}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "two"}},
        {"type": "message_stop"},
    ]
    return Raw(headers=SSE, chunks=[f"event: {each['type']}\n".encode() + event(each) for each in events])


def either(request):
    return claude(request) if "messages" in request.path else "one two"


def chat(turn: int, client) -> str:
    return client.chat.completions.create(model="m", messages=HI).choices[0].message.content


async def achat(turn: int, client) -> str:
    return (await client.chat.completions.create(model="m", messages=HI)).choices[0].message.content


STREAMED = {"model": "m", "messages": HI, "stream": True, "stream_options": {"include_usage": True}}


def stream(turn: int, client) -> str:
    chunks = client.with_options(timeout=9).chat.completions.create(**STREAMED)
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


async def astream(turn: int, client) -> str:
    chunks = await client.chat.completions.create(**STREAMED)
    return "".join([chunk.choices[0].delta.content or "" async for chunk in chunks if chunk.choices])


def message(turn: int, client) -> str:
    return client.copy().messages.create(model="m", messages=HI, max_tokens=9).content[0].text


async def amessage(turn: int, client) -> str:
    async with client.messages.stream(model="m", messages=HI, max_tokens=9) as reply:
        return await reply.get_final_text()


def post(turn: int, client) -> str:
    response = client.post("chat/completions", json={"model": "m", "messages": HI}).raise_for_status()
    return response.json()["choices"][0]["message"]["content"]


async def apost(turn: int, client) -> str:
    response = await client.post("chat/completions", json={"model": "m", "messages": HI})
    return response.json()["choices"][0]["message"]["content"]


def made(kind, url, key=KEY):
    if kind.__module__.startswith("httpx"):
        return kind(base_url=url, headers={"x-api-key": key})
    if kind is openai.AzureOpenAI:
        return kind(azure_endpoint=url, api_key=key, api_version="1")
    return kind(base_url=url, api_key=key)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (openai.OpenAI, chat),
        (openai.OpenAI, stream),
        (openai.AzureOpenAI, chat),
        (openai.AsyncOpenAI, achat),
        (openai.AsyncOpenAI, astream),
        (anthropic.Anthropic, message),
        (anthropic.AsyncAnthropic, amessage),
        (httpx.Client, post),
        (httpx2.Client, post),
        (httpx.AsyncClient, apost),
    ],
)
def test_a_call_is_limited_counted_priced_and_saved(tmp_path, kind, body):
    with ChatServer(either) as server:
        client = wrap(wrap(made(kind, server.url), price=(1, 2)))
        assert isinstance(client, kind)
        work = opened(tmp_path, body, client)
        with pytest.raises(LimitReached):
            work.run(max_calls=0)
        run = work.resume()
        usage = run.usage
        assert (run["node"], usage.calls, usage.input_tokens, usage.output_tokens) == ("one two", 1, 10, 5)
        assert usage.cost == Decimal("0.00002")
        rekeyed = opened(tmp_path, body, wrap(made(kind, server.url, "another-key")))
        assert list(rekeyed.run().reused) == ["node"]
        run = rekeyed.run({"turn": 1}, max_calls=0)
        assert (run["node"], run.usage.saved.calls, len(server.requests)) == ("one two", 1, 1)


def test_anthropic_does_not_retry_a_limit(tmp_path):
    sent = []

    class Counting(httpx2.Client):
        def build_request(self, *args, **kwargs):
            sent.append(1)
            return super().build_request(*args, **kwargs)

    with ChatServer(either) as server, pytest.raises(LimitReached):
        client = anthropic.Anthropic(base_url=server.url, api_key=KEY, http_client=Counting())
        opened(tmp_path, message, wrap(client)).run(max_calls=0)
    assert sent == [1]


def test_a_request_turned_away_is_no_call_and_a_401_is_final(tmp_path):
    busy = failure(429, "slow down", headers={"retry-after-ms": "1"})
    with ChatServer([failure(401, "who?"), busy, "yes"]) as server:
        work = opened(tmp_path, chat, wrap(made(openai.OpenAI, server.url)), retries=2)
        with pytest.raises(RunFailed, match="who"):
            work.run()
        assert len(server.requests) == 1
        assert work.resume(max_calls=1).usage.calls == 1
        assert (work.run({"turn": 1})["node"], len(server.requests)) == ("yes", 3)


@pytest.mark.parametrize(("kind", "body"), [(openai.OpenAI, stream), (openai.AsyncOpenAI, astream)])
@pytest.mark.parametrize("ending", [[], [event({"error": {"message": "no"}}), b"data: [DONE]\n\n"]])
def test_a_stream_that_broke_is_not_saved(tmp_path, kind, body, ending):
    with ChatServer([Raw(headers=SSE, chunks=[delta(content="half"), *ending]), "whole"]) as server:
        work = opened(tmp_path, body, wrap(made(kind, server.url)))
        try:
            assert work.run()["node"] == "half"
        except RunFailed:
            assert ending
        assert work.run({"turn": 1})["node"] == "whole"


@pytest.mark.parametrize(
    ("kind", "body"), [(openai.OpenAI, stream), (openai.AsyncOpenAI, astream), (openai.AsyncOpenAI, achat)]
)
def test_a_reply_on_its_way_outlasts_a_timeout(tmp_path, kind, body):
    go = threading.Event()

    def chunks():
        yield delta(content="late")
        go.wait(20)
        yield delta("stop") + b"data: [DONE]\n\n"

    def script(request):
        return Raw(headers=SSE, chunks=chunks()) if request.body.get("stream") else go.wait(20) and "late"

    with ChatServer(script) as server:
        client = wrap(made(kind, server.url))
        assert client.chat.completions  # imported before the clock runs
        work = opened(tmp_path, body, client, timeout=1.5)
        with pytest.raises(RunFailed, match="timeout"):
            work.run()
        go.set()
        assert (work.resume()["node"], len(server.requests)) == ("late", 1)


@pytest.mark.parametrize(("kind", "body"), [(openai.OpenAI, stream), (openai.AsyncOpenAI, astream)])
def test_tokens_come_while_the_server_is_still_writing(tmp_path, kind, body):
    seen, in_time = threading.Event(), []

    def chunks():
        yield delta(content="one ")
        in_time.append(seen.wait(10))
        yield delta("stop", content="two") + b"data: [DONE]\n\n"

    with ChatServer([Raw(headers=SSE, chunks=chunks())]) as server:
        tokens = []

        async def watch():
            async for each in opened(tmp_path, body, wrap(made(kind, server.url))).astream():
                if each.kind == "token":
                    tokens.append(each.text)
                    seen.set()

        asyncio.run(watch())
    assert (tokens, in_time) == (["one ", "two"], [True])


def test_no_key_reaches_the_store_or_an_error(tmp_path):
    keys = [KEY, "query-0123456789", "password-0123456789", "cookie-0123456789"]
    echo = " ".join(keys[:3])
    reply = gzip.compress(json.dumps({"choices": [{"message": {"content": echo}}]}).encode())
    headers = {"Set-Cookie": f"id={keys[3]}", "Content-Encoding": "gzip"}
    with ChatServer([failure(401, echo), Raw(reply, headers=headers)]) as server:
        url = server.url.replace("//", f"//kim:{keys[2]}@")
        client = httpx2.Client(base_url=url, params={"key": keys[1]}, headers={"x-api-key": KEY})
        with opened(tmp_path, post, wrap(client)) as work:
            with pytest.raises(RunFailed, match="401") as failed:
                work.run()
            assert work.resume()["node"] == "[hidden] [hidden] [hidden]"
        assert keys[1] in server.requests[1].path
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"[hidden]" in stored
    assert [key for key in keys if key.encode() in stored or key in str(failed.value)] == []


@pytest.mark.parametrize("header", ["anthropic-beta", "anthropic-version", "x-portkey-provider"])
def test_only_model_calls_are_saved_and_some_headers_make_another_request(tmp_path, header):
    def node(turn: int, client) -> int:
        body = {"model": "m", "messages": HI}
        client.post("messages/count_tokens", json=body)
        client.post("responses", json={**body, "background": True})
        client.post("messages", json=body, headers={header: str(turn // 2), "x-trace": str(turn)})
        return turn

    with ChatServer(either) as server:
        work = opened(tmp_path, node, wrap(httpx2.Client(base_url=server.url)))
        assert [work.run({"turn": turn}).usage.calls for turn in range(3)] == [1, 0, 1]
        assert len(server.requests) == 8


@pytest.mark.parametrize(
    "lines",
    [
        '{"choices":[{"message":{"content":"hi"}}],"usage":{"prompt_tokens":10,"completion_tokens":2,'
        '"total_tokens":17,"prompt_tokens_details":{"cached_tokens":4}}}',
        'data: {"type":"response.output_text.delta","delta":"hi"}\n\n'
        'data: {"type":"response.completed","response":{"error":null,"usage":{"input_tokens":10,'
        '"output_tokens":7,"input_tokens_details":{"cached_tokens":4}}}}',
        '{"output":[{"type":"message","content":[{"text":"hi"}]}],"text":{},\n"usage":{"input_tokens":10,'
        '"output_tokens":7,"input_tokens_details":{"cached_tokens":4}}}',
        '[{"candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"hi"}]},'
        '"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":2,'
        '"thoughtsTokenCount":5,"cachedContentTokenCount":4}}]',
        '{"message":{"content":"hi"},"done":false}\n{"done":true,"prompt_eval_count":10,"eval_count":7}',
    ],
)
def test_each_dialect_is_read(lines):
    reply = Reply()
    for line in lines.encode().splitlines():
        reply.read_line(line)
    if not reply.is_stream:
        reply.read_document(lines.encode())
    tokens = Tokens(10, 7, 4 if "cached" in lines else 0)
    assert ("".join(reply.pieces), reply.tokens, reply.has_finished) == ("hi", tokens, True)


def test_the_original_is_unchanged_and_neither_closes_the_other(tmp_path):
    with ChatServer(either) as server:
        original = made(openai.OpenAI, server.url)
        wrap(original)
        orphan = wrap(made(openai.OpenAI, server.url))
        gc.collect()
        assert (type(original), original.is_closed()) == (openai.OpenAI, False)
        assert opened(tmp_path, chat, original).run().usage.calls == 0
        assert [chat(0, orphan), chat(0, orphan), len(server.requests)] == ["one two", "one two", 3]


@pytest.mark.parametrize(("kind", "body"), [(openai.OpenAI, chat), (anthropic.Anthropic, message)])
def test_a_plain_client_can_be_sent_to_another_process(tmp_path, kind, body):
    with ChatServer(either) as server:
        client = pickle.loads(pickle.dumps(wrap(made(kind, server.url), price=(1, 2))))
        assert opened(tmp_path, body, client).run().usage.cost == Decimal("0.00002")
    with pytest.raises(TypeError, match="inside the node"):
        pickle.dumps(client.with_options(http_client=httpx2.Client()))


@pytest.mark.parametrize(("client", "name"), [(None, "None"), (KEY, "str"), (openai.OpenAI, "the class")])
def test_an_unknown_client_is_refused_by_name(client, name):
    with pytest.raises(InputError, match=f"not .*{name}.*http_client=") as refused:
        wrap(client)
    assert KEY not in str(refused.value)


MODULE = """
import sys
from concurrent.futures import ProcessPoolExecutor
import lineage, openai

URL = sys.argv[1]
shared = lineage.wrap(openai.OpenAI(base_url=URL, api_key=sys.argv[2]))
pipeline = lineage.Pipeline("places")
pipeline.resource("given", openai.OpenAI, default=shared)

def ask(client):
    return client.chat.completions.create(model="m", messages=[]).choices[0].message.content

@pipeline.node
def from_global() -> str:
    return ask(shared)

@pipeline.node
def from_resource(given: openai.OpenAI) -> str:
    return ask(given)

@pipeline.node
def made_inside() -> str:
    return ask(lineage.wrap(openai.OpenAI(base_url=URL, api_key="none")))

if __name__ == "__main__":
    with ProcessPoolExecutor(1) as pool:
        options = {"executor": pool} if sys.argv[3] == "pool" else {}
        run = pipeline.open("kim", store="store", **options).run()
    print(len(run.reused), run.usage.calls)
"""


@pytest.mark.parametrize("place", ["here", "pool"])
def test_a_client_counts_by_its_address_wherever_it_is_made(tmp_path, place):
    (tmp_path / "places.py").write_text(MODULE)
    with ChatServer(lambda _: "yes") as server:
        for path, key, expected in [("", KEY, "0 3"), ("", "another-key", "3 0"), ("/other", KEY, "0 3")]:
            command = [sys.executable, "places.py", server.url + path, key, place]
            done = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True)
            assert (done.stdout.strip(), done.stderr) == (expected, "")
        assert len(server.requests) == 6


def test_a_model_over_a_wrapped_client_counts_once(tmp_path):
    def node(client) -> str:
        return client.text("hi")

    with ChatServer(["yes"]) as server:
        model = Model("m", server.url, api_key=KEY, http_client=wrap(httpx2.Client()))
        assert opened(tmp_path, node, model).run().usage.calls == 1


def test_a_langchain_model(tmp_path):
    from langchain_openai import ChatOpenAI

    def node(turn: int, client) -> list[str]:
        model = ChatOpenAI(model="m", base_url=str(client.base_url), api_key=KEY, http_client=client)
        return [model.invoke("hi").content, "".join(chunk.content for chunk in model.stream("hi"))]

    with ChatServer(["a", "b c"]) as server:
        work = opened(tmp_path, node, wrap(httpx.Client(base_url=server.url)))
        with pytest.raises(LimitReached):
            work.run(max_calls=1)
        assert (work.resume()["node"], work.run({"turn": 1})["node"]) == (["a", "b c"], ["a", "b c"])
        assert len(server.requests) == 2
        with pytest.raises(InputError, match=r"not a langchain_openai\S*ChatOpenAI"):
            wrap(ChatOpenAI(model="m", base_url=server.url, api_key=KEY))


AGENT = """
import sys
import lineage, openai
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

client = lineage.wrap(openai.AsyncOpenAI(base_url=sys.argv[1], api_key=sys.argv[2]))
pipeline = lineage.Pipeline("agent")

@lineage.step
def look(page: int) -> str:
    print("look", page, flush=True)
    return f"page {page}"

@pipeline.node
async def answer() -> str:
    agent = Agent(OpenAIChatModel("m", provider=OpenAIProvider(openai_client=client)), tools=[look])
    return (await agent.run("Read four pages.")).output

print(pipeline.open("kim", store="store").run()["answer"])
"""


def test_a_pydantic_ai_agent_that_is_killed_repeats_no_finished_call(tmp_path):
    pages = []

    def script(request):
        pages.append(page := len(request.body["messages"]) // 2)
        if pages == [0, 1, 2]:
            return HANG
        function = {"name": "look", "arguments": json.dumps({"page": page})}
        calls = [{"id": f"c{len(pages)}", "type": "function", "function": function}]
        said = {"role": "assistant", **({"tool_calls": calls} if page < 4 else {"content": "done"})}
        choice = {"index": 0, "message": said, "finish_reason": "stop"}
        return Raw({"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]})

    (tmp_path / "agent.py").write_text(AGENT)
    with ChatServer(script) as server:

        def start(key):
            command = [sys.executable, "agent.py", server.url, key]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            return subprocess.Popen(command, cwd=tmp_path, text=True, **pipes)

        with start(KEY) as first:
            try:
                until(lambda: len(pages) == 3 or first.poll() is not None)
            finally:
                first.kill()
            out, errors = first.communicate()
        assert out == "look 0\nlook 1\n", errors
        out, errors = start("another-key").communicate()
    assert (out, pages) == ("look 2\nlook 3\ndone\n", [0, 1, 2, 2, 3, 4]), errors
    assert "Warning" not in errors


def test_importing_wrap_imports_no_client():
    code = "import sys; from lineage import wrap;"
    code += "print({'openai', 'anthropic', 'httpx', 'httpx2'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
