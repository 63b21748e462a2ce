import asyncio
import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel, Field

from lineage.errors import InputError, ModelError
from lineage.model import Model
from lineage.testing import ScriptedModel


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
