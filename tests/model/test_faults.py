import asyncio
import itertools
import json
import socket
import threading
import time
import traceback
from email.utils import formatdate

import pytest
from pydantic import BaseModel, Field

from lineage.errors import LimitReached, ModelError
from lineage.model import Model
from lineage.model.recovery import Recovery
from tests.model.server import HANG, Answer, Raw, delta, event, failure

KEY = "sk-proj-Qw7Er9Ty2Ui4Op6As8Df0Gh1Jk3Lz5Xc"


class City(BaseModel):
    name: str


@pytest.fixture(params=["sync", "async"])
def ask(request):
    def ask(model, schema=None, prompt="Hi"):
        if request.param == "sync":
            return model.structured(schema, prompt) if schema else model.text(prompt)
        return asyncio.run(model.astructured(schema, prompt) if schema else model.atext(prompt))

    return ask


@pytest.mark.parametrize("status", [408, 409, 429, 500, 502, 503])
def test_a_refused_request_is_retried_as_the_same_call(serve, ask, meter, status):
    server = serve([failure(status, "busy"), failure(status, "busy"), "ok"])
    meter.budget.max_calls = 1
    model = Model("m", server.url)
    assert ask(model) == "ok"
    assert [(call.got, call.input_tokens, call.output_tokens) for call in meter.calls] == [("ok", 10, 5)]
    with pytest.raises(LimitReached):
        ask(model)
    assert (len(server.requests), len(meter.calls)) == (3, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("response", "reason", "requests", "calls"),
    [
        (failure(503, "overloaded"), "503: overloaded", 3, 1),
        (failure(429, "pay up", "insufficient_quota"), "pay up", 1, 1),
        (failure(429, "later", headers={"Retry-After": "3600"}), "wait of 3600 s", 1, 1),
        (failure(429, "Request too large for m"), "too large", 1, 1),
        (failure(429, "Try again in 3m20s."), "wait of 200 s", 1, 1),
        (failure(429, "full"), "429: full", 3, 1),
        (
            Raw({"error": {"message": "Failed", "metadata": {"raw": '{"error": "no GPU"}'}}}, 404),
            "no GPU",
            1,
            1,
        ),
        (Raw({"choices": [{"finish_reason": "content_filter"}]}), "content filter", 1, 1),
        (Answer("half", "content_filter: RECITATION"), "content filter.*RECITATION", 1, 1),
        (Answer("half", "model_length"), "truncated", 1, 1),
        (Answer("half", "insufficient_system_resource"), "did not finish.*insufficient", 1, 1),
        (Answer("half", "repetition"), "did not finish.*repetition", 1, 1),
        (failure(400, "too big", "exceed_context_size_error"), "too big", 1, 1),
        (failure(401, "who are you"), "who are you.*OPENAI_API_KEY", 1, 1),
        (failure(404, "no such model"), "no such model", 1, 1),
        (Raw("<h1>Bad\n\x1b[2Jgateway</h1>" + "x " * 9000, 502), r"Bad \[2Jgateway", 3, 1),
        (Answer(None, refusal="I cannot"), "refused to answer: I cannot", 1, 1),
        (Answer('{"name": "A"}', "length"), "truncated.*max_tokens", 1, 1),
        (Answer('{"name": "A"}', "content_filter"), "content filter", 1, 1),
        (Answer(None), "empty", 3, 3),
        (" \n", "empty", 3, 3),
        ("<think>never ends", "empty", 3, 3),
        (Raw("<html>Log in</html>"), "not a chat completion: <html>Log in", 3, 3),
        (Raw(""), "not a chat completion", 3, 3),
        (Raw(b"\xff\xfe\xfd"), "not a chat completion", 3, 3),
        (Raw([1]), "not a chat completion", 3, 3),
        (Raw({"choices": None}), "not a chat completion", 3, 3),
        (Raw({"choices": [{"message": None}]}), "not a chat completion", 3, 3),
        (Raw({"error": {"message": "upstream died"}}), "upstream died", 3, 3),
        (Raw('{"cho', headers={"Content-Length": "99"}), "broke off", 3, 3),
        (Raw(chunks=[delta(content="half")]), "broke off", 3, 3),
        (Raw(chunks=[delta(content="half"), event({"error": "out of memory"})]), "out of memory", 3, 3),
    ],
)
@pytest.mark.parametrize("schema", [None, City])
def test_a_lasting_fault_is_a_bounded_clear_error(
    serve, ask, meter, schema, response, reason, requests, calls
):
    server = serve(lambda _: response)
    meter.budget.max_calls = calls
    with pytest.raises(ModelError, match=reason) as raised:
        ask(Model("m", server.url), schema)
    assert len(str(raised.value)) < 700
    assert (len(server.requests), len(meter.calls)) == (requests, calls)
    assert meter.budget.refusal(), "usage and max_calls must count alike"


def test_retry_after_is_honoured_in_each_of_its_forms(serve, monkeypatch):
    pauses = []
    monkeypatch.setattr(Recovery, "_pause", lambda _, seconds: pauses.append(seconds))
    forms = [
        {"Retry-After": "7"},
        {"retry-after-ms": "250"},
        {"Retry-After": formatdate(time.time() + 100, usegmt=True)},
        {"Retry-After": "nan"},
    ]
    server = serve([*(failure(503, "slow down", headers=form) for form in forms), "ok"])
    assert Model("m", server.url, retries=4).text("Hi") == "ok"
    assert pauses[:2] == [7, 0.25] and 50 < pauses[2] <= 100 and pauses[3] < 1


@pytest.mark.slow
@pytest.mark.parametrize("response", [HANG, Raw(chunks=itertools.repeat(b" "), pause=0.02)])
def test_a_hang_or_a_trickle_times_out_and_counts(serve, ask, meter, response):
    with pytest.raises(ModelError, match=r"timed out.*0\.2 s"):
        ask(Model("m", serve(lambda _: response).url, timeout=0.2, retries=1))
    assert ["timed out" in call.error for call in meter.calls] == [True, True]


def test_a_closed_port_is_named(ask):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        with pytest.raises(ModelError, match=f"{url} could not be reached"):
            ask(Model("m", url, timeout=2))


def test_an_empty_or_malformed_reply_is_recovered(serve, ask):
    server = serve([Raw("oops"), "", "{'name'", {"name": "Oslo"}])
    assert ask(Model("m", server.url), City) == City(name="Oslo")
    assert all(message["content"] for message in server.requests[-1].body["messages"])


@pytest.mark.parametrize("usage", [None, (None, "many"), (-1, 1.5)])
def test_missing_usage_counts_as_a_call_of_no_tokens(serve, ask, meter, usage):
    assert ask(Model("m", serve([Answer("ok", usage=usage)]).url)) == "ok"
    assert [(call.input_tokens, call.output_tokens) for call in meter.calls] == [(0, 0)]


@pytest.mark.parametrize(
    "refusal",
    [
        failure(400, "response_format is unknown"),
        failure(422, "No"),
        failure(500, "Failed to parse input at pos 2"),
    ],
)
def test_a_rejected_response_format_is_dropped_and_remembered(serve, ask, meter, refusal):
    server = serve(lambda request: refusal if "response_format" in request.body else {"name": "Oslo"})
    model = Model("m", server.url, retries=0)
    assert ask(model, City) == ask(model, City) == City(name="Oslo")
    formats = [request.body.get("response_format", {}).get("type") for request in server.requests]
    assert formats == ["json_schema", "json_object", None, None]
    assert '"name"' in server.requests[-1].prompt
    assert len(meter.calls) == 2


def test_digit_classes_are_spelt_out_for_the_server(serve):
    class Code(BaseModel):
        pattern: str = Field(pattern=r"^\d[a\d]\\d$")

    server = serve([{"pattern": r"12\d"}])
    assert Model("m", server.url).structured(Code, "?").pattern == r"12\d"
    sent = server.requests[0].body["response_format"]["json_schema"]["schema"]
    assert sent["properties"]["pattern"]["pattern"] == r"^[0-9][a0-9]\\d$"


def test_an_unrelated_rejection_does_not_cost_later_calls_their_schema(serve, ask):
    server = serve([failure(400, "No")] * 3 + [{"name": "Oslo"}])
    model = Model("m", server.url)
    with pytest.raises(ModelError):
        ask(model, City)
    ask(model, City)
    assert server.requests[-1].body["response_format"]["type"] == "json_schema"


def test_max_tokens_is_renamed_for_a_model_that_wants_it(serve, ask):
    server = serve([failure(400, "'max_tokens' is unsupported; use 'max_completion_tokens'"), "a", "b"])
    model = Model("m", server.url, max_tokens=9)
    assert [ask(model), ask(model)] == ["a", "b"]
    assert [request.body.get("max_completion_tokens") for request in server.requests] == [None, 9, 9]
    assert "max_tokens" not in server.requests[-1].body


def test_tokens_stream_to_the_listener(serve, ask, meter, tokens):
    assert ask(Model("m", serve(["one two\u2028셋"]).url)) == "one two\u2028셋"
    assert tokens == ["one ", "two\u2028", "셋"]
    assert meter.calls[0].output_tokens == 5


def test_a_stream_may_be_cut_anywhere(serve, ask, tokens):
    data = b": ping\r\n\r\n" + delta(content="도쿄").replace(b"\n", b"\r\n") + delta("stop")
    response = Raw(chunks=[bytes([byte]) for byte in data], pause=0.0005)
    assert ask(Model("m", serve([response]).url)) == "".join(tokens) == "도쿄"


@pytest.mark.parametrize("field", ["stream", "stream_options"])
@pytest.mark.parametrize("message", ["{} is not supported", "Bad request"])
def test_rejected_streaming_falls_back(serve, ask, meter, tokens, field, message):
    server = serve(lambda request: failure(400, message.format(field)) if field in request.body else "a b")
    assert ask(Model("m", server.url, retries=0)) == "a b"
    assert tokens == (["a b"] if field == "stream" else ["a ", "b"])
    assert len(meter.calls) == 1


def test_ignored_streaming_gives_one_piece(serve, ask, tokens):
    server = serve([Answer("a b", streams=False)])
    assert ask(Model("m", server.url)) == "a b"
    assert (tokens, len(server.requests)) == (["a b"], 1)


@pytest.mark.parametrize(("response", "got"), [("late", "late"), (failure(503, "busy"), "")])
def test_a_cancelled_call_keeps_its_reply_and_sends_no_more(serve, meter, response, got):
    cancelled, released = threading.Event(), threading.Event()
    server = serve(lambda _: cancelled.wait(10) and response)
    meter.context.release = lambda _: released.set()

    async def cancel():
        task = asyncio.create_task(Model("m", server.url).atext("Hi"))
        while not server.requests:
            await asyncio.sleep(0.01)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    cancelled.set()
    assert released.wait(10)
    assert ([call.got for call in meter.calls], len(server.requests)) == ([got], 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "echo", [KEY, f"Bearer%20{KEY}", "sk-proj-Qw7E********z5Xc", "***z5Xc", "sk-...z5Xc", KEY[8:20], "z5Xc"]
)
@pytest.mark.parametrize(
    "respond", [lambda text: failure(401, text), Raw, lambda text: Answer(None, refusal=text)]
)
def test_an_echoed_key_is_in_no_error_or_trace(serve, ask, meter, echo, respond):
    server = serve([respond(f"Incorrect key: {echo}. Try another")])
    with pytest.raises(ModelError, match=r"Incorrect key.*Try another") as raised:
        ask(Model("m", server.url, KEY, retries=0))
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert raised.value.__cause__ is None and raised.value.__context__ is None
    shown = "".join(traceback.format_exception(raised.value)) + repr(meter.calls)
    assert "Qw7E" not in shown and "z5Xc" not in shown


def test_a_key_in_a_prompt_or_reply_is_not_recorded(serve, ask, meter):
    answer = ask(Model("m", serve([f"It is {KEY}"]).url, KEY), prompt=f"Repeat {KEY}")
    assert answer == "It is [hidden]"
    assert KEY not in repr(meter.calls)


def test_a_placeholder_key_leaves_replies_alone(serve):
    assert Model("m", serve(["Install ollama."]).url, "ollama").text("Hi") == "Install ollama."


def test_half_a_surrogate_pair_is_replaced(serve):
    body = json.dumps({"choices": [{"message": {"content": "a\ud83d"}}]})
    assert Model("m", serve([Raw(body)]).url).text("Hi") == "a\ufffd"


@pytest.mark.parametrize(
    "respell",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b', "delta"', b',\ndata: "delta"'),
        lambda data: data.replace(b"\n\n", b"\n"),
        lambda data: data.rstrip(),
    ],
    ids=["byte order mark", "CR", "data on several lines", "no blank lines", "no last line end"],
)
def test_an_event_stream_is_read_however_it_is_spelt(serve, ask, tokens, respell):
    data = respell(delta(content="one ") + delta(content="둘") + delta("stop"))
    assert ask(Model("m", serve([Raw(data)]).url, retries=0)) == "one 둘"
    assert tokens == ["one ", "둘"]
