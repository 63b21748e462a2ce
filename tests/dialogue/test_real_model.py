"""A dialogue against a real server: set LINEAGE_TEST_BASE_URL and LINEAGE_TEST_MODEL.

These hold however weak the model is: it may cause a question, but never a wrong fact.
"""

import os

import pytest

from lineage import Model
from tests.dialogue.forms import dialogue, talk

URL = os.environ.get("LINEAGE_TEST_BASE_URL")

pytestmark = pytest.mark.skipif(not URL, reason="LINEAGE_TEST_BASE_URL is not set")


@pytest.fixture
def model():
    name, key = os.environ.get("LINEAGE_TEST_MODEL", "default"), os.environ.get("LINEAGE_TEST_API_KEY")
    return Model(name, URL, key, temperature=0, max_tokens=600)


def test_the_server_takes_the_schema_and_an_edit_needs_no_reading(model):
    with dialogue("pizza").open("a", store=":memory:", model=model) as chat:
        reply = chat.say("large")
        reading, usage = reply.run["parse[0]"], reply.run.usage["parse[0]"]
        assert reading.reader == "model" and usage.calls >= 1 and usage.output_tokens > 0
        assert "unreadable" not in [each.reason for each in reading.dropped]
        assert reply.facts == {"size": "large"} or "large" in reply.offered["size"]
        reply = chat.edit({"size": "small", "toppings": "ham", "count": 2, "when": "7pm"})
        assert reply.complete and reply.run.usage.calls == 0


@pytest.mark.parametrize(("name", "text"), [("travel", "Hello, thanks!"), ("bank", "안녕하세요")])
def test_small_talk_gives_no_fact(model, name, text):
    reply = talk(name, text, model=model)
    assert reply.facts == {} and reply.task == talk(name, text).task and reply.text
