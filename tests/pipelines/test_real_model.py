"""A dialogue against a real server: set LINEAGE_TEST_BASE_URL and LINEAGE_TEST_MODEL.

These hold however weak the model is. The form has one slot, to keep a slow server's answers short.
"""

import os

import pytest

from lineage import Model
from lineage.nodes import Form
from lineage.pipelines import Dialogue

URL = os.environ.get("LINEAGE_TEST_BASE_URL")

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not URL, reason="LINEAGE_TEST_BASE_URL is not set")]


class Brief(Model):
    """A weak model rewords a question for as long as it may, so it is given little room."""

    def text(self, *arguments, **options):
        return served(Model, max_tokens=24).text(*arguments, **options)


def served(kind, max_tokens):
    name, key = os.environ.get("LINEAGE_TEST_MODEL", "default"), os.environ.get("LINEAGE_TEST_API_KEY")
    return kind(name, URL, key, temperature=0, max_tokens=max_tokens)


@pytest.fixture
def chat():
    model = served(Brief, max_tokens=200)
    form = Form.from_dict({"name": "cup", "slots": {"size": {"choices": ["small", "large"]}}})
    with Dialogue(form).open("a", store=":memory:", model=model) as chat:
        yield chat


def test_the_server_takes_the_schema_and_an_edit_needs_no_model(chat):
    reply = chat.say("large")
    reading, usage = reply.run["parse[0]"], reply.run.usage["parse[0]"]
    assert reading.reader == "model" and usage.calls >= 1 and usage.output_tokens > 0
    assert "unreadable" not in [each.reason for each in reading.dropped]
    assert reply.facts == {"size": "large"} or "large" in reply.offered["size"]
    reply = chat.edit({"size": "small"})
    assert reply.complete and reply.run.usage.calls == 0


def test_small_talk_gives_no_fact_and_the_question_stays_on_its_subject(chat):
    reply = chat.say("Hello, thanks!")
    assert (reply.facts, reply.asked) == ({}, ("size",)) and "size" in reply.text.casefold()
