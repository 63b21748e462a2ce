import httpx2
import pytest

from lineage import Pipeline, RunFailed
from lineage.errors import ModelError
from lineage.model import Model
from lineage.model.endpoint import Endpoint
from lineage.model.wire import ResponseReader, named_wait, tokens_in
from tests.model.server import Answer, Raw, delta, failure


def piece(name=None, arguments=None, **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


@pytest.mark.parametrize(
    "pieces",
    [
        [
            piece("f", "", index=0, id="a"),
            piece("f", '{"x"', index=1, id="b"),
            piece(None, '{"x": 1}', index=0),
            piece(None, ": 2}", index=1),
        ],
        [piece("f", '{"x": '), piece(None, "1}"), piece("f", '{"x": 2}')],
        [piece("f", '{"x": 1}', index=0, id="a"), piece("f", '{"x": 2}', index=0, id="b")],
        [piece("f", '{"x"', id="a"), piece("f", ": 1}", id="a"), piece("f", {"x": 2}, id="a")],
    ],
    ids=["interleaved", "no ids or indexes", "one index", "one id"],
)
def test_streamed_tool_calls_are_put_together(pieces):
    chunks = [*(delta(tool_calls=[part], reasoning_content="h") for part in pieces), delta("tool_calls")]
    reply = ResponseReader(Endpoint("http://127.0.0.1", ""), None).read(iter(chunks))
    assert [call["function"] for call in reply.tool_calls] == [
        {"name": "f", "arguments": f'{{"x": {n}}}'} for n in (1, 2)
    ]
    assert len({call["id"] for call in reply.tool_calls}) == 2
    assert reply.extras == {"reasoning_content": "h" * len(pieces)}


@pytest.mark.parametrize(
    ("body", "seconds"),
    [
        ({"details": [{"retryDelay": "5s"}]}, 5),
        ("Please try again in 6.2s.", 6.2),
        ("try again in 1m3s", 63),
        ("Try again in 250ms.", 0.25),
        ("Retry after 2 minutes and 5 seconds", 125),
        ({"retry_after": 3}, 3),
        ("Limit: 60 requests in 1 minute", None),
    ],
)
def test_a_wait_is_found_in_the_body(body, seconds):
    assert named_wait({}, body) == seconds


@pytest.mark.parametrize(
    "cached", [{"prompt_tokens_details": {"cached_tokens": 4}}, {"prompt_cache_hit_tokens": 4}]
)
def test_thinking_and_cached_tokens_are_counted(cached):
    assert tokens_in({"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 1000, **cached}) == (
        10,
        990,
        4,
        0,
    )


@pytest.mark.parametrize(
    "reason", [None, "", "STOP", "eos", "eos_token", "end_turn", "stop_sequence", "COMPLETE"]
)
def test_a_whole_reply_is_taken_by_any_of_its_names(serve, reason):
    assert Model("m", serve([Answer("ok", reason)]).url).text("Hi") == "ok"


def test_a_client_s_own_authorization_is_sent_and_hidden(serve):
    server = serve(lambda request: failure(401, request.headers["authorization"]))
    client = httpx2.Client(headers={"Authorization": "Bearer opensesame"})
    with client, pytest.raises(ModelError, match=r"Bearer \[hidden\]"):
        Model("m", server.url, http_client=client).text("Hi")
    assert server.requests[0].headers["authorization"] == "Bearer opensesame"


def test_a_refused_system_role_is_folded_into_the_prompt(serve):
    server = serve([failure(500, "System role not supported"), "a", "b"])
    model = Model("m", server.url, retries=0)
    assert [model.text("Hi", "Be brief") for _ in range(2)] == ["a", "b"]
    assert server.requests[2].body["messages"] == [{"role": "user", "content": "Be brief\n\nHi"}]


def test_refused_tools_are_an_error_at_once(serve):
    def double(number: int) -> int:
        return 2 * number

    server = serve(lambda _: failure(400, "m does not support tools"))
    with pytest.raises(ModelError, match="takes no tools"):
        Model("m", server.url).structured(int, "Hi", tools=[double])
    assert len(server.requests) == 1


def test_embeddings_come_in_the_order_of_their_texts(serve):
    rows = [{"index": 1, "embedding": [2]}, {"index": 0, "embedding": [1]}]
    model = Model("m", serve([Raw({"data": rows}), Raw({"data": rows[:1]})]).url, retries=0)
    assert model.embed(["a", "b"]) == [[1.0], [2.0]]
    with pytest.raises(ModelError, match="each of 2 texts"):
        model.embed(["a", "b"])


@pytest.mark.slow
def test_a_node_is_not_retried_after_a_401(serve):
    server, pipeline = serve(lambda _: failure(401, "who are you")), Pipeline("p")
    pipeline.resource("model", Model)

    @pipeline.node(retries=2)
    def answer(model: Model) -> str:
        return model.text("Hi")

    resources = {"model": Model("m", server.url)}
    with pipeline.open("w", store=":memory:", resources=resources) as work, pytest.raises(RunFailed):
        work.run({})
    assert len(server.requests) == 1


def test_a_batch_is_not_split_after_a_401(serve):
    server, pipeline = serve(lambda _: failure(401, "who are you")), Pipeline("p")
    pipeline.input("word", list[str], default=list("abcdefgh"))
    pipeline.resource("model", Model)

    @pipeline.node(each="word", batch=8, on_error="skip")
    def label(word: list[str], model: Model) -> list[str]:
        return model.text(" ".join(word)).split()

    run = pipeline.open(store=":memory:", resources={"model": Model("m", base_url=server.url)}).run()
    assert (len(run.failed), len(server.requests)) == (8, 1)
