"""No text makes a reader fail or report something malformed."""

import random
import re

import pytest

from lineage.nodes.values import as_amount, find, show
from tests.nodes.values.test_readers import CASES, WEDNESDAY

WORDS = sorted({word for cases in CASES.values() for text in cases for word in re.findall(r"\w+|\S", text)})
PIECES = [
    *WORDS,
    *[
        "0",
        "00",
        "12",
        "31",
        "99",
        "9999",
        "½",
        "²",
        "٣",
        "\x00",
        "�",
        "㈜",
        "조",
        "점",
        "영",
        "월",
        "째",
        "ago",
        "half",
        "point",
        "trillion",
    ],
]


def check(kind, text, asked):
    done = 0
    for found in find(kind, text, now=WEDNESDAY, asked=asked):
        assert done <= found.start < found.end <= len(text), text
        assert (found.value is None) == (found.problem is not None), text
        done = found.end
        if found.value is not None:
            assert show(found.value, "ko") and show(found.value, "en")
            assert abs(as_amount(found.value) or 0) < 2**63, text


def jumble(chance, pieces):
    return "".join(chance.choice(PIECES) + chance.choice(("", " ", " ")) for _ in range(pieces))


@pytest.mark.slow
@pytest.mark.parametrize("kind", CASES)
def test_jumbled_words(kind):
    chance = random.Random(kind)
    for _ in range(300):
        check(kind, jumble(chance, chance.randint(0, 10)), asked=chance.random() < 0.5)


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("piece", ["9", "만", "one ", "a@", "1-"])
def test_long_repetitions(kind, piece):
    check(kind, piece * (4000 // len(piece)), asked=True)
