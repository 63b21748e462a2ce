import pytest

from lineage.testing import ScriptedModel


@pytest.mark.parametrize(
    "thinking",
    [
        "Let me think. Maybe Lyon.\n</think>\n\n",
        "</think>",
        "Maybe Lyon.</think>",
        "Maybe Lyon. </think> ",
        'Not "Lyon"</thinking>\r\n',
        "리옹일까?\n</think>\n",
        "I end with `</think>`, as in\n```\n</think>\n```\n</think>\n",
        'A stray " and a stray `\n</reasoning>\n',
    ],
)
def test_thinking_that_has_only_its_closing_tag_is_cut(thinking):
    assert ScriptedModel([f"{thinking}Paris"]).text("Capital?") == "Paris"


@pytest.mark.parametrize(
    "answer",
    [
        "The tag </think> ends a thought.",
        "</think> is a closing tag.",
        "It ends with </think>",
        "Write `</think>` there.",
        "Write '</think>' there.",
        "The closing tag (</think>) comes last.",
        "The tag is:\n</think>\nAnd no other.",
        "So:\n```xml\nthought\n</think>\n```\nThat is all.",
        '{"reply": "Lyon.</think>Paris"}',
        "For example\n<think>\nHm.\n</think>\nParis",
        "태그 </think>는 생각을 끝냅니다.",
    ],
)
def test_an_answer_that_speaks_of_the_tag_is_whole(answer):
    assert ScriptedModel([answer]).text("Which tag?") == answer
