import asyncio
import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel, Field

from lineage.errors import InputError, ModelError
from lineage.model import Model
from lineage.testing import ScriptedModel
from tests.model.test_tools import opened


class City(BaseModel):
    name: str = Field(alias="cityName")


def test_replies_come_in_order_and_then_run_out(meter):
    model = ScriptedModel(["one two", City(cityName="A"), {"cityName": "B"}, TimeoutError("slow")])
    assert isinstance(model, Model)
    assert model.text("Count", "Be brief") == "one two"
    assert [model.structured(City, "?").name, asyncio.run(model.astructured(City, "?")).name] == ["A", "B"]
    with pytest.raises(TimeoutError, match="slow"):
        model.text("?")
    with pytest.raises(ModelError, match=r"run out.*had 4.*'More'"):
        model.text("More")
    assert (model.calls[0].prompt, model.calls[0].system) == ("Count", "Be brief")
    assert (meter.calls[0].input_tokens, meter.calls[0].output_tokens) == (3, 2)
    assert [bool(call.error) for call in meter.calls] == [False, False, False, True, True]


def test_a_function_answers_and_its_tokens_stream(tokens):
    assert ScriptedModel(str.upper).text([{"role": "user", "content": " a b\n"}]) == " A B\n"
    assert tokens == [" A ", "B\n"]


def test_each_reply_is_given_once_across_threads():
    model = ScriptedModel(str(number) for number in range(300))
    with ThreadPoolExecutor(8) as pool:
        assert sorted(map(int, pool.map(model.text, ["?"] * 300))) == list(range(300))
    assert len(model.calls) == 300


def test_the_fingerprint_goes_by_name_alone(monkeypatch):
    used = ScriptedModel(["a"])
    used.text("?")
    monkeypatch.setenv("OPENAI_BASE_URL", "not an address")
    assert used.fingerprint() == ScriptedModel(str).fingerprint() != ScriptedModel(name="b").fingerprint()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_on_from_the_same_place(duplicate):
    model = ScriptedModel(["a", "b"])
    model.text("?")
    twin = duplicate(model)
    assert twin.text("?") == model.text("?") == "b"
    assert len(twin.calls) == 2


@pytest.mark.parametrize("script", ["reply", {"a": 1}, City(cityName="A"), 3])
def test_a_single_reply_is_not_a_script(script):
    with pytest.raises(InputError, match="list"):
        ScriptedModel(script)


def test_gathered_calls_take_a_lists_replies_in_order():
    async def body(model: Model) -> list[str]:
        return await asyncio.gather(*(model.atext(f"Say {number}.") for number in range(40)))

    replies = [str(number) for number in range(40)]
    with opened(body, ScriptedModel(replies)) as work:
        assert work.run()["node"] == replies


def test_a_reply_on_its_way_is_kept_when_its_node_is_cancelled():
    async def main():
        asked, cancelled = asyncio.Event(), asyncio.Event()

        async def script(prompt):
            asked.set()
            await cancelled.wait()
            return "Late."

        async def body(model: Model) -> str:
            return await model.atext("Hello?")

        model = ScriptedModel(script)
        with opened(body, model) as work:
            running = asyncio.create_task(work.arun())
            await asked.wait()
            running.cancel()
            with pytest.raises(asyncio.CancelledError):
                await running
            cancelled.set()
            return (await work.arun())["node"], len(model.calls)

    assert asyncio.run(main()) == ("Late.", 1)


def test_a_price_is_by_the_word():
    def body(model: Model) -> str:
        return model.text("One two three")

    with opened(body, ScriptedModel(["four"], price=(1_000_000, 2_000_000))) as work:
        assert work.run().usage.cost == 5


@pytest.mark.slow
def test_the_default_name_loads_no_price_tables():
    program = """
import sys
from lineage import Model, Pipeline
from lineage.testing import ScriptedModel

pipeline = Pipeline("plain")
pipeline.resource("model", Model, default=ScriptedModel(["Hi."]))

@pipeline.node
def greeting(model: Model) -> str:
    return model.text("Hello.")

with pipeline.open(store=":memory:") as work:
    print(work.run().usage.calls, "genai_prices" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["1", "False"]
