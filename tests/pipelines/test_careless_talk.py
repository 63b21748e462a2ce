"""What hesitant and careless people say around a read-back."""

import pytest

from lineage.nodes import Form
from lineage.pipelines import Dialogue

TRANSFER = {"recipient": "name", "amount": "money"}
VISIT = {"name": "name", "start": "datetime"}
PARTS = {
    "dish": {"choices": {"pizza": "피자", "cola": "콜라"}},
    "count": {"type": "int", "min": 1, "max": 20, "default": 1},
    "size": {"choices": {"small": "스몰", "large": "라지"}, "required": {"dish": "pizza"}},
}
ORDER = {"items": {"many": True, "slots": PARTS}}
SEND = "send $50 to Ann"


class Target:
    def __init__(self):
        self.calls = []

    def apply(self, key, old, new, idempotency_key):
        self.calls.append("remove" if new is None else "write")


def talk(slots, *said, confirm=True):
    """The last reply, and what the target was told."""
    desk, target = Dialogue(Form.from_dict({"name": "desk", "confirm": confirm, "slots": slots})), Target()
    desk.pipeline.resource("target", Target, default=target)

    @desk.branch(inputs={"facts": "facts"}, effect="target")
    def record(facts: dict) -> dict[str, str]:
        return {"row": str(facts)}

    with desk.open(store=":memory:") as chat:
        replies = [chat.edit(each) if isinstance(each, dict) else chat.say(each) for each in said]
    return replies[-1], target.calls


@pytest.mark.parametrize("words", ["yes and", "yes, and then", "확인할게요", "확인해 주세요"])
def test_half_a_sentence_or_a_promise_to_check_is_no_yes(words):
    reply, calls = talk(TRANSFER, SEND, words)
    assert (reply.confirming, calls) == (True, [])


@pytest.mark.parametrize("words", ["it's fine", "all good", "그대로 해 주세요", "네 그대로 진행"])
def test_words_that_may_mean_keep_it_cancel_nothing(words):
    assert talk(TRANSFER, SEND, "yes", "cancel it", words)[1] == ["write"]


@pytest.mark.parametrize("words", ["yes, that's fine", "that's right", "네 그대로 취소해 주세요"])
def test_a_yes_cancels(words):
    assert talk(TRANSFER, SEND, "yes", "cancel it", words)[1] == ["write", "remove"]


@pytest.mark.parametrize("words", ["please refund it", "same for Bob", "oops, wrong person", "thanks"])
def test_a_wish_that_is_not_carried_out_gets_more_than_done(words):
    reply, calls = talk(TRANSFER, SEND, "yes", words)
    assert (reply.text.startswith("I've left your request"), calls) == (words != "thanks", ["write"])


@pytest.mark.parametrize("answer", ["네", "ㅇㅇ", "아니요"])
def test_a_cancellation_ends_in_the_language_that_it_was_asked_in(answer):
    reply, _ = talk(TRANSFER, {"recipient": "Ann", "amount": "$5"}, "yes", "취소해 주세요", answer)
    assert reply.language == "ko" and not any(each.isascii() and each.isalpha() for each in reply.text)


def test_what_to_change_is_answered_by_a_bare_figure_or_by_a_kind_of_slot():
    assert talk(TRANSFER, SEND, "no", "70")[0].facts["amount"].amount == 70
    reply, _ = talk(VISIT, "I'm Ann Lee, tomorrow at 3pm", "no", "the time", "4pm")
    assert (reply.facts["start"].hour, reply.confirming) == (16, True)


def test_a_korean_given_name_is_a_recipient_and_one_more_begins_a_request():
    assert talk(TRANSFER, "영희에게 5만원 보내줘")[0].facts["recipient"] == "영희"
    assert "recipient" not in talk(TRANSFER, "누구한테 보내요")[0].facts
    reply, calls = talk(TRANSFER, "영희에게 5만원 보내줘", "네", "철수한테도 보내줘")
    assert (reply.facts, calls) == ({"recipient": "철수"}, ["write"])


@pytest.mark.parametrize("said", [["a large cola"], ["a cola", "make the cola large"]])
def test_a_part_that_an_item_cannot_have_is_remarked_on(said):
    reply, _ = talk(ORDER, *said)
    assert "size for the cola isn't needed" in reply.text
    assert (reply.facts["items"], reply.offered) == ([{"dish": "cola", "count": 1}], {})


def test_a_refused_part_is_asked_for_and_nothing_is_ordered_meanwhile():
    reply, calls = talk(ORDER, "30 colas and a small pizza", "purple", confirm=False)
    assert (reply.asked, reply.facts, calls) == (("items[0].count",), {}, [])
    reply, calls = talk(ORDER, "30 colas and a small pizza", "purple", "25", "3", confirm=False)
    assert ([each["count"] for each in reply.facts["items"]], calls) == ([3, 1], ["write"])
