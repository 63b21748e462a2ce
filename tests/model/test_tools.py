"""The loop of model calls and tools, with what ran counted outside the runtime."""

import asyncio
import sqlite3
import threading
from datetime import date
from functools import partial
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from lineage import DefinitionError, InputError, LimitReached, Model, ModelError, Pipeline, RunFailed, step
from lineage.testing import ScriptedModel, ToolCall


class Log(list):
    """No hash sees what it holds."""

    def fingerprint(self):
        return "log"


RAN, BROKEN = Log(), Log()


@pytest.fixture(autouse=True)
def _fresh():
    RAN.clear()
    BROKEN.clear()


@pytest.fixture(params=["sync", "async"])
def ask(request):
    def ask(model, *arguments, **options):
        method = "text" if len(arguments) == 1 else "structured"
        if request.param == "sync":
            return getattr(model, method)(*arguments, **options)
        return asyncio.run(getattr(model, f"a{method}")(*arguments, **options))

    return ask


def search(query: Annotated[str, Field(description="A word")], limit: int = 2) -> list[str]:
    """Search the catalogue."""
    RAN.append(query)
    if query in BROKEN:
        raise OSError("the catalogue is down")
    if query == "nothing":
        raise ValueError("Try another word.")
    return [query.upper()] * limit


def answers(model):
    return [message["content"] for message in model.calls[-1].messages if message["role"] == "tool"]


def opened(body, model):
    pipeline = Pipeline("agent")
    pipeline.resource("model", Model, default=model)
    pipeline.node(body, name="node")
    return pipeline.open("kim", store=":memory:")


def agent(ask, model, **options):
    ask = Log([ask])

    def body(model: Model) -> str:
        return ask[0](model, "Go.", **{"tools": [search]} | options)

    return opened(body, model)


def test_a_tool_is_described_called_and_answered(ask):
    model = ScriptedModel([ToolCall("search", query="차"), "Found."])
    assert ask(model, "Go.", tools=[search], temperature=0) == "Found."
    assert model.calls[0].tools[0]["function"] == {
        "name": "search",
        "description": "Search the catalogue.",
        "parameters": {
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "A word"},
                "limit": {"type": "integer", "default": 2},
            },
            "required": ["query"],
            "additionalProperties": False,
        },
    }
    _, said, answered = model.calls[1].messages
    assert answered == {
        "role": "tool",
        "tool_call_id": said["tool_calls"][0]["id"],
        "content": '["차", "차"]',
    }
    assert [call.sampling for call in model.calls] == [{"temperature": 0.0}] * 2


class Day(BaseModel):
    day: date


class Shop:
    def price(self, item: str) -> int:
        return len(item)

    @step
    def stock(self, item: str) -> int:
        RAN.append("stock")
        return 7


async def weekday(when: Day) -> Day:
    return Day(day=when.day.replace(year=2030))


def odd(schema: int, /, _x: int, model_config: int, *, field_0: int = 4) -> int:
    return int(f"{schema}{_x}{model_config}{field_0}")


@step
def count(table: str, database: object) -> int:
    """Count rows."""
    return database[table]


def test_every_kind_of_function_serves_and_is_saved_once(ask):
    model = ScriptedModel(
        [
            [
                ToolCall("price", item="tea"),
                ToolCall("stock", item="tea"),
                ToolCall("weekday", when={"day": "2026-01-02"}),
                ToolCall("odd", schema=1, _x="2", model_config=3),
                ToolCall("count", table="a"),
                ToolCall("count", table="a", database={"a": 0}),
            ],
            "Done.",
        ]
    )
    tools = [Shop().price, Shop().stock, weekday, odd, partial(count, database={"a": 5})]
    with agent(ask, model, tools=tools) as work:
        work.run()
    assert answers(model)[:5] == ["3", "7", '{"day": "2030-01-02"}', "1234", "5"]
    assert "takes no 'database'" in answers(model)[5]
    assert model.calls[0].tools[4]["function"]["description"] == "Count rows."
    assert RAN == ["stock"]


@pytest.mark.parametrize(
    ("call", "told", "ran"),
    [
        (ToolCall("serch", query="x"), "no tool 'serch'. The tools are: search", []),
        (ToolCall("search"), "query: Field required", []),
        (ToolCall("search", query="x", limit="many"), "limit: Input should be a valid integer", []),
        (ToolCall("search", query="x", field_1=1), "takes no 'field_1'", []),
        (ToolCall("search", query="nothing"), "Try another word.", ["nothing"]),
    ],
)
def test_a_mistake_goes_back_to_the_model(ask, call, told, ran):
    model = ScriptedModel([call, "Sorry."])
    assert ask(model, "Go.", tools=[search]) == "Sorry."
    assert told in answers(model)[0]
    assert ran == RAN


def unannotated(query) -> str: ...
def no_result(query: str): ...
def starred(*words: str) -> str: ...
def not_data(database: sqlite3.Connection) -> str: ...
def returns_no_data() -> sqlite3.Connection: ...
def misspelt(query: "Strr") -> str: ...  # noqa: F821


@pytest.mark.parametrize(
    "tool", [unannotated, no_result, starred, not_data, returns_no_data, misspelt, search]
)
def test_a_bad_tool_is_refused_by_name_before_any_call(ask, tool):
    model = ScriptedModel(["Hello."])
    with pytest.raises(DefinitionError, match=tool.__name__):
        ask(model, "Go.", tools=[search, tool])
    assert model.calls == []


@pytest.mark.parametrize(
    "options", [{"tools": search}, {"max_steps": 0}, {"timeout": 3}, {"stream": True}, {"temperature": "hot"}]
)
def test_a_bad_option_is_refused_by_name(ask, options):
    with pytest.raises(InputError, match=next(iter(options))):
        ask(ScriptedModel(), "Go.", **options)


def test_calls_of_one_reply_run_side_by_side(ask):
    barrier = threading.Barrier(3, timeout=10)

    def meet(name: str) -> str:
        barrier.wait()
        return name

    model = ScriptedModel([[ToolCall("meet", name=name) for name in "aab"], "Met."])
    ask(model, "Go.", tools=[meet])
    assert answers(model) == list("aab")


def test_a_failed_tool_fails_the_node_and_loses_none_of_its_neighbours(ask):
    model = ScriptedModel(
        [[ToolCall("search", query=query) for query in ("b", "a", "a", "nothing")]] * 2 + ["Done."]
    )
    BROKEN.append("b")
    with agent(ask, model) as work:
        with pytest.raises(RunFailed, match="catalogue is down"):
            work.run()
        assert sorted(RAN) == ["a", "a", "b", "nothing"]
        BROKEN.clear()
        assert work.resume()["node"] == "Done."
    assert RAN[4:] == ["b"]


def test_a_limit_in_mid_loop_repeats_nothing(ask):
    model = ScriptedModel([*(ToolCall("search", query=query) for query in "abab"), "Done."])
    with agent(ask, model) as work:
        with pytest.raises(LimitReached):
            work.run(max_calls=3)
        assert work.run(max_calls=3)["node"] == "Done."
    assert (list("abab"), 5) == (RAN, len(model.calls))


def test_past_max_steps_the_last_tools_do_not_run_and_no_reply_is_used_again(ask):
    model = ScriptedModel([*(ToolCall("search", query=query) for query in "abc"), "Done."])
    with agent(ask, model, max_steps=3) as work:
        with pytest.raises(RunFailed, match=r"max_steps=3.*still calling search"):
            work.run()
        assert work.resume()["node"] == "Done."
    assert RAN == ["a", "b"]
    assert [len(call.messages) for call in model.calls] == [1, 3, 5, 1]


def test_max_steps_does_not_bound_attempts_without_tools(ask):
    assert ask(ScriptedModel([""] * 11 + ["At last."]), "Go.", attempts=12) == "At last."


def test_when_attempts_run_out_only_the_drafts_are_asked_afresh(ask):
    model = ScriptedModel([ToolCall("search", query="a"), "bad", "bad", "good"])
    with agent(ask, model, attempts=2, check=lambda draft: draft == "good") as work:
        with pytest.raises(RunFailed, match="2 attempts"):
            work.run()
        assert work.resume()["node"] == "good"
    assert [len(call.messages) for call in model.calls] == [1, 3, 5, 3]
    assert RAN == ["a"]


def test_a_servers_fault_rejects_nothing_before_it(ask):
    model = ScriptedModel([ToolCall("search", query="a"), "bad", ModelError("503"), "good"])
    with agent(ask, model, check=lambda draft: draft == "good") as work:
        with pytest.raises(RunFailed, match="503"):
            work.run()
        assert work.resume()["node"] == "good"
    assert [len(call.messages) for call in model.calls] == [1, 3, 5, 5]


TOOL = '''
from lineage import Model, step
{mark}
def find(word: str) -> str:
    """Finds a word."""
    return word.upper()

def node(model: Model) -> str:
    return model.text("Go.", tools=[find])
'''


@pytest.mark.parametrize("mark", ["", "@step"])
@pytest.mark.parametrize(
    ("old", "new", "replays", "paid"),
    [
        ("upper()", "upper()  # loud", False, 0),
        ("Finds", "Looks up", True, 2),
        ("word: str", "word: str | None", True, 2),
        ("upper()", "lower()", True, 1),
        ("upper()", "upper().strip()", True, 0),
    ],
)
def test_an_edited_tool_replays_its_node_and_pays_for_what_differs(tmp_path, mark, old, new, replays, paid):
    model = ScriptedModel(lambda prompt: ToolCall("find", word="Tea") if prompt == "Go." else prompt)
    for index, source in enumerate([TOOL, TOOL.replace(old, new)]):
        model.calls.clear()
        (path := tmp_path / f"tools{index}.py").write_text(source.format(mark=mark))
        exec(compile(path.read_text(), path, "exec"), names := {"__name__": "edited"})
        pipeline = Pipeline("agent")
        pipeline.resource("model", Model, default=model)
        pipeline.node(names["node"])
        with pipeline.open("kim", store=tmp_path / "store") as work:
            run = work.run()
    assert ("node" in run.executed, len(model.calls)) == (replays, paid)
