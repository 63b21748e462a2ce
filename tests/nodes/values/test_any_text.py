"""No text makes a reader fail or report something malformed."""

import random
import re
import time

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


@pytest.mark.slow
def test_no_long_text_takes_a_reader_long():
    """A pattern that is quadratic takes tens of seconds here, and a linear one hundredths."""
    chance = random.Random(13)
    pieces = [" ", "1 ", "1만", "9", "july ", ".", "-", "일", "3pm time ", "tonight 1am "]
    for piece in [*pieces, *(jumble(chance, 2) or "?" for _ in range(10))]:
        started = time.process_time()
        for kind in CASES:
            check(kind, f"x{piece * (20_000 // len(piece))}x", asked=True)
        assert time.process_time() - started < 10, piece


def test_both_ends_of_a_table_of_numbers_are_read():
    text = f"$5 for {'17, ' * 2000}and $9"
    assert [text[each.start : each.end] for each in find("money", text, now=WEDNESDAY)] == ["$5", "$9"]
    assert len(find("int", text, now=WEDNESDAY)) <= 500
