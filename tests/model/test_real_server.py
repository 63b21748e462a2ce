"""The protocol against a real server: set LINEAGE_TEST_BASE_URL and LINEAGE_TEST_MODEL.

LINEAGE_TEST_API_KEY gives a key if one is needed. Nothing here depends on the model being any good.
"""

import asyncio
import os
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from lineage.errors import ModelError
from lineage.model import Model

URL = os.environ.get("LINEAGE_TEST_BASE_URL")
QUESTION = "What is the capital of France? Answer in one sentence."

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not URL, reason="LINEAGE_TEST_BASE_URL is not set")]


def real(max_tokens=200):
    name, key = os.environ.get("LINEAGE_TEST_MODEL", "default"), os.environ.get("LINEAGE_TEST_API_KEY")
    return Model(name, URL, key, temperature=0, max_tokens=max_tokens)


class Review(BaseModel):
    mood: Literal["good", "bad"]
    recommended: bool


class Year(BaseModel):
    digits: str = Field(pattern=r"^\d{4}$")


def test_text_is_metered(meter):
    text = real().text(QUESTION)
    (call,) = meter.calls
    assert call.got == text and call.input_tokens > 0 and call.output_tokens > 0


def test_streamed_pieces_make_up_the_reply(meter, tokens):
    assert asyncio.run(real().atext(QUESTION)) == "".join(tokens)
    assert len(tokens) > 1 and meter.calls[0].output_tokens > 0


def test_typed_values():
    assert isinstance(real().structured(Review, "Classify: I loved this hotel."), Review)
    assert asyncio.run(real().astructured(Literal["yes", "no"], "Is snow cold?")) in ("yes", "no")


def test_a_pattern_with_a_digit_class(meter):
    assert real().structured(Year, "In which year did the Berlin Wall fall?").digits.isdigit()


def test_a_rejected_draft_is_written_again(meter):
    verdicts = iter(["Say it in other words.", None])
    assert real().text(QUESTION, check=lambda _: next(verdicts)) == meter.calls[1].got


def test_truncation_is_an_error():
    with pytest.raises(ModelError, match="truncated"):
        real(max_tokens=2).text("Tell a long story.")
