"""With no model, what the reader cannot account for is put to the user, and never stored."""

import pytest

from tests.nodes.reader.support import changes, chat, say


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("guest", "nice to meet you"),
        ("guest", "hold on a second"),
        ("guest", "오늘 너무 덥네요"),
        ("guest", "Loading"),
        ("guest", "이따가"),
        ("guest", "Whoops"),
        ("guest", "Ouch"),
        ("adults", "I'm 7"),
        ("adults", "I live on floor 3"),
        ("check_in", "I came last time on July 3, 2026"),
        ("budget", "last time I paid $50"),
        ("budget", "$500 is a lot"),
        ("budget", "50만원은 너무 비싸요"),
        ("check_in", "I work on Friday"),
        ("check_in", "maybe Friday"),
        ("check_in", "I do not think Friday"),
        ("check_in", "Friday would be bad"),
        ("check_in", "금요일은 좀 그래요"),
        ("breakfast", "네?"),
        ("breakfast", "ok let me think"),
        ("breakfast", "yes and no"),
    ],
)
def test_a_doubt_is_not_stored(asked, said):
    assert changes("inn", said, asked) == ""


@pytest.mark.parametrize("said", ["my van is broken", "밴이 고장났어요"])
def test_a_fault_is_no_choice(said):
    assert changes("hire", said, "vehicle") == ""


@pytest.mark.parametrize(
    "said",
    [
        *("give me 5 minutes", "just a minute", "5분만요", "I'll be back in 5 minutes"),
        *("the queue lasted 2 hours", "2 hours is a lot", "I'm busy for 2 hours", "2시간 걸어 다녔어요"),
    ],
)
def test_talk_gives_no_length(said):
    assert changes("parking", said, "length") == ""


@pytest.mark.parametrize(
    ("form", "asked", "said", "expected"),
    [
        ("inn", "guest", "It's Dana Park, thanks", "guest=Dana Park"),
        ("inn", "guest", "Mohammed", "guest=Mohammed"),
        ("inn", "budget", "I'm thinking of $500", "budget=500 USD"),
        ("inn", "budget", "$200 no wait $250", "budget=250 USD"),
        ("inn", "budget", "50만원 정도", "budget=500000 KRW"),
        ("inn", "check_in", "금요일에 가려고", "check_in=2026-07-17"),
        ("claim", "day", "it was on July 3, 2026", "day=2026-07-03"),
        ("claim", "inspection", "I came on July 3, 2026", "inspection=2026-07-03"),
        ("claim", "inspection", "지난주 금요일에 갔어요", "inspection=2026-07-10"),
        ("ticket", "product", "my router is broken", "product=router"),
        ("campsite", "arrival", "마지막으로 그 곳에 금요일 두명 예약해주세요", "arrival=2026-07-17"),
        ("parking", "length", "I'll be shopping for 3 days", "length=3 days"),
        ("parking", "length", "10 minutes please", "length=10 minutes"),
        ("parking", "length", "사흘 동안 떠날 겁니다", "length=3 days"),
    ],
)
def test_everyday_framing_is_no_doubt(form, asked, said, expected):
    assert changes(form, said, asked) == expected


@pytest.mark.parametrize(
    "said", ["I came last Friday", "지난주 금요일에 갔어요", "I visited on July 3, 2026"]
)
@pytest.mark.parametrize(
    ("form", "asked"), [("appointment", "day"), ("inn", "check_in"), ("claim", "repair")]
)
def test_a_past_tense_answers_no_question_about_the_future(form, asked, said):
    assert changes(form, said, asked) == ""


@pytest.mark.parametrize(("answer", "facts"), [("yes", {"guest": "dana park"}), ("no", {})])
def test_the_user_settles_a_doubt(answer, facts):
    with chat("inn") as talk:
        reply = say(talk, "dana park", "guest")
        assert (reply.facts, reply.offered) == ({}, {"guest": ("dana park",)})
        assert talk.say(answer).facts == facts
