import asyncio
from datetime import date
from typing import Literal

import pytest
from pydantic import BaseModel

from lineage.errors import InputError, LimitReached, ModelError
from lineage.model import Model
from lineage.testing import ScriptedModel


class Note(BaseModel):
    """Any object fits, so junk that slipped through would show."""

    text: str = ""


class Tree(BaseModel):
    children: list["Tree"]


@pytest.mark.parametrize(
    "wrapping",
    [
        "JSON",
        "```json\nJSON\n```",
        "```JSON```",
        'Like {"text": "this"}:\n```\nJSON\n```\nDone.',
        '<think>maybe {"text": "no"}</think>\nJSON',
        'maybe {"text": "no"}</think>```json\nJSON\n```',
        "Here [1] is {the} answer: JSON. Again: JSON",
    ],
)
def test_json_is_found_in_its_wrapping(wrapping):
    reply = wrapping.replace("JSON", r'{"text": "a } \" ```"}')
    assert ScriptedModel([reply]).structured(Note, "?").text == 'a } " ```'


@pytest.mark.parametrize(
    "junk",
    [
        "Sorry.",
        '{"inner": {"text": "a"}, "cut',
        '{"inner": {"text": "a"}, oops}',
        '{"text": "a"} or {"text": "b"}',
        '[{"text": "a"}]',
        '{"n": NaN}',
        "[" * 100_000,
        Note.model_json_schema(),
    ],
    ids=range(8),
)
def test_junk_is_never_returned(junk):
    with pytest.raises(ModelError, match="no acceptable answer in 1 attempt"):
        ScriptedModel([junk]).structured(Note, "?", attempts=1)


@pytest.mark.parametrize(
    ("schema", "reply", "value"),
    [
        (list[Note], {"value": [{"text": "a"}]}, [Note(text="a")]),
        (list[int], [1], [1]),
        (bool, "false", False),
        (int | None, {"value": None}, None),
        (Literal["a", "b"], '"b"', "b"),
        (date, {"value": "2026-07-19"}, date(2026, 7, 19)),
        (dict[str, int], {"value": 1}, {"value": 1}),
        (Tree, {"children": [{"children": []}]}, Tree(children=[Tree(children=[])])),
    ],
)
def test_any_type_is_asked_for_as_an_object(serve, schema, reply, value):
    server = serve([reply])
    assert Model("m", server.url).structured(schema, "?") == value
    assert server.requests[0].body["response_format"]["json_schema"]["schema"]["type"] == "object"


def raising(kind):
    def check(draft):
        if draft == "bad":
            raise kind("too rude")

    return check


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        (raising(ValueError), "too rude"),
        (raising(AssertionError), "too rude"),
        (lambda draft: "too rude" if draft == "bad" else None, "too rude"),
        (lambda draft: draft != "bad", "did not pass"),
    ],
)
def test_a_rejected_draft_goes_back_with_the_reason(serve, meter, check, reason):
    server = serve(["bad", "good", "bad", "bad", "bad"])
    model = Model("m", server.url)
    assert model.text("Hi", check=check) == "good"
    _, draft, complaint = server.requests[1].body["messages"]
    assert draft == {"role": "assistant", "content": "bad"} and reason in complaint["content"]
    with pytest.raises(ModelError, match=f"3 attempts.*{reason}"):
        model.text("Hi", check=check)
    assert len(meter.calls) == 5


def test_schema_and_check_share_the_attempts():
    async def check(note):
        return note.text == "b"

    model = ScriptedModel([{"text": 1}, {"text": "a"}, {"text": "b"}, {"text": "b"}])
    assert asyncio.run(model.astructured(Note, "?", check=check)) == Note(text="b")
    assert "text: Input should be a valid string" in model.calls[1].prompt
    with pytest.raises(InputError, match="async check"):
        model.structured(Note, "?", check=check)


def test_a_bug_in_a_check_is_not_sent_to_the_model():
    model = ScriptedModel(["a", "b"])
    with pytest.raises(ZeroDivisionError):
        model.text("?", check=lambda _: 1 / 0)
    assert len(model.calls) == 1


def test_a_limit_stops_the_drafts(meter):
    meter.budget.max_calls = 2
    model = ScriptedModel(lambda _: "bad")
    with pytest.raises(LimitReached):
        model.text("?", check=lambda _: False, attempts=9)
    assert len(model.calls) == len(meter.calls) == 2


def test_the_caller_s_messages_are_not_changed():
    messages = [{"role": "system", "content": "Be kind"}, {"role": "user", "content": "?"}]
    model = ScriptedModel(["no", "1"])
    assert model.structured(int, messages) == 1
    assert [message["content"] for message in messages] == ["Be kind", "?"]
    assert [message["role"] for message in model.calls[0].messages] == ["system", "user"]


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.text(None),
        lambda model: model.text([]),
        lambda model: model.text(["Hi"]),
        lambda model: model.text("\ud800"),
        lambda model: model.text([{"role": "user", "content": object()}]),
        lambda model: model.text("Hi", system=1),
        lambda model: model.text("Hi", attempts=0),
        lambda model: model.text("Hi", check="short"),
        lambda model: model.structured("Name a city", Note),
        lambda model: model.structured({"type": "object"}, "Hi"),
        lambda model: model.structured(ScriptedModel, "Hi"),
        lambda model: model.structured(Note(), "Hi"),
    ],
)
def test_a_wrong_call_costs_nothing(call):
    model = ScriptedModel(["1"])
    with pytest.raises(InputError):
        call(model)
    assert model.calls == []
