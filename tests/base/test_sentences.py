import random

import pytest

from lineage.base.sentences import split_sentences


@pytest.mark.parametrize(
    "marked",
    [
        "It costs $3.50. ¦Is that much? ¦No!",
        "Dr. Kim met J. R. Lee at 3 p.m. on Jan. 5. ¦They left the U.S. ¦The rest stayed.",
        "Take Option B. ¦Calls take 20 ms. ¦Ms. Park agrees.",
        "A. ¦B. ¦C.",
        "milk\n¦eggs\n¦green tea\n",
        'He said "Stop." ¦She asked "why?" and left.',
        "예산은 1.5억 원이다. ¦2025. 3. 1. 시작합니다. ¦“정말요?” 라고 물었다.",
        "\n# One. Two\n\n¦1. First. ¦More.\n¦2. Second\n¦  - inner\n\n¦| a. B | c |\n¦|---|---|\n¦After.",
        "Run:\n¦```py\n¦a = 1. B\n\n¦b = 2\n¦```\n¦Done. ¦Yes.",
        "One.\r\n¦Two is\r\nwrapped. ¦Three.\r\n\r\n¦Four",
        "This line is long enough that an editor has wrapped it before\nMonday came. ¦Next.",
        "To: Ann\n¦From: Bob\n¦Short line\n¦Another",
        "one thing. ¦another thing, e.g. this. ¦好。¦是。",
    ],
)
def test_sentences_end_where_marked(marked):
    assert split_sentences(marked.replace("¦", "")) == marked.split("¦")


def test_any_text_joins_again():
    rng = random.Random(0)
    parts = [
        "a",
        "B",
        ". ",
        ".",
        "\n",
        "\r\n",
        "\r",
        " ",
        "```",
        "# ",
        "- ",
        "1. ",
        "다",
        "|",
        '"',
        "?",
        "\x0c",
        "。",
    ]
    for _ in range(2000):
        text = "".join(rng.choices(parts, k=rng.randrange(20)))
        sentences = split_sentences(text)
        assert "".join(sentences) == text
        assert all(sentences)
