"""Each case is a conversation, then what is said next, then every fact that this changes."""

import pytest

from lineage import Model
from lineage.nodes.state import spell
from tests.model.server import ChatServer
from tests.pipelines.forms import facts, talk

TRIP = ("travel", "Tokyo with friends for food, 3 nights, $1000 per person")
KOREAN = ("travel", "친구랑 도쿄 맛집 3박 4일 인당 100만원")
STAY = ("hotel", "August 3 | August 6 | 2 | 1 | yes | arrival time 3pm")
ARRIVING = ("hotel", "August 3")
PIZZA = ("pizza", "2 large pizzas with ham and olives at 7pm")
VISIT = ("clinic", "Ann Lee | first visit | tomorrow | Acme")
TICKET = ("ticket", "00417 | 010-0234-5678 | a@b.co | it broke")

CASES = [
    (TRIP, "not Tokyo, Osaka", "hasDestination=Osaka"),
    (TRIP, "Osaka instead of Tokyo", "hasDestination=Osaka"),
    (KOREAN, "도쿄 말고 오사카", "hasDestination=Osaka"),
    (KOREAN, "친구 말고 가족이랑", "hasCompanionType=Family"),
    (TRIP, "make it a day longer", "hasDuration=5 days, 4 nights"),
    (TRIP, "add another night", "hasDuration=5 days, 4 nights"),
    (TRIP, "add another day", "hasDuration=5 days, 4 nights"),
    (KOREAN, "1박 추가", "hasDuration=5 days, 4 nights"),
    (KOREAN, "하루 줄여줘", "hasDuration=3 days, 2 nights"),
    (TRIP, "forget the budget", "hasBudget=-"),
    (TRIP, "raise the budget by $200", "hasBudget=1200 USD per person"),
    (TRIP, "double the budget", "hasBudget=2000 USD per person"),
    (KOREAN, "예산 반으로 줄여줘", "hasBudget=500000 KRW per person"),
    (STAY, "check out a day later", "check_out=2026-08-07"),
    (STAY, "check-in a day earlier", "check_in=2026-08-02"),
    (STAY, "push the check-out back by two days", "check_out=2026-08-08"),
    (STAY, "체크아웃 하루 미뤄줘", "check_out=2026-08-07"),
    (STAY, "add another night", "check_out=2026-08-07"),
    (STAY, "stay two more nights", "check_out=2026-08-08"),
    (STAY, "one night less", "check_out=2026-08-05"),
    (STAY, "make it a day longer", "check_out=2026-08-07"),
    (STAY, "extend it by a week", "check_out=2026-08-13"),
    (STAY, "2박 더", "check_out=2026-08-08"),
    (STAY, "하루 더 묵을게요", "check_out=2026-08-07"),
    (STAY, "하루 줄여줘", "check_out=2026-08-05"),
    (STAY, "we can't stay two more nights", ""),
    (STAY, "how much is it for two more nights?", ""),
    (STAY, "how much is another night?", ""),
    (STAY, "1박 추가하면 얼마예요?", ""),
    (STAY, "how about another night?", "check_out=2026-08-07"),
    (STAY, "can we stay two more nights?", "check_out=2026-08-08"),
    (TRIP, "knock $100 off the budget", "hasBudget=900 USD per person"),
    (TRIP, "take a day off the trip", "hasDuration=3 days, 2 nights"),
    (TRIP, "I can take 6 days off", "hasDuration=6 days"),
    (STAY, "add another adult", "adults=3"),
    (STAY, "한 시간 뒤로", "arrival=16:00"),
    (STAY, "30분 일찍", "arrival=14:30"),
    (STAY, "ten hours later", ""),
    (STAY, "don't make it an hour later", ""),
    (STAY, "1 more adult and check out 1 day later", "check_out=2026-08-07; adults=3"),
    (PIZZA, "저녁 7시 반으로 해줘", "when=19:30"),
    (PIZZA, "double the ham", ""),
    (PIZZA, "half an hour later", "when=19:30"),
    (VISIT, "a day later", "day=2026-07-21"),
    (VISIT, "make it a week later", "day=2026-07-27"),
    (VISIT, "하루 뒤로", "day=2026-07-21"),
    (VISIT, "the day after tomorrow", "day=2026-07-21"),
    (STAY, "not 2 adults, 3", "adults=3"),
    (VISIT, "not Acme, Globex", "insurer=Globex"),
    (VISIT, "it's Anne Lee, not Ann Lee", "patient=Anne Lee"),
    (TICKET, "00417 말고 00418", "code=00418"),
    # Negation is not assertion.
    (PIZZA, "no seafood", ""),
    (KOREAN, "여권 없어", "hasPassport=false"),
    (KOREAN, "오사카는 안 갈래", ""),
    # Where words could be for two slots, the user says which.
    (STAY, "a day later", ""),
    (STAY, "a day later | check-out", "check_out=2026-08-07"),
    (STAY, "a day later | yes", "check_in=2026-08-04"),
    (STAY, "a day later | no | yes", "check_out=2026-08-07"),
    (STAY, "8월 4일 | 체크아웃이요", "check_out=2026-08-04"),
    (STAY, "arrival? 7 | pm", "arrival=19:00"),
    (STAY, "arrival? 7 | 아침", "arrival=07:00"),
    (ARRIVING, "two days later", "check_out=2026-08-05"),
    (ARRIVING, "for 3 nights", "check_out=2026-08-06"),
    (STAY, "내일부터 2박", "check_in=2026-07-20; check_out=2026-07-22"),
    (STAY, "arrival? 7 | 4 adults | the first", "adults=4; arrival=19:00"),
    (ARRIVING, "그 다음날", "check_out=2026-08-04"),
    (("hotel", "tomorrow"), "3일 뒤", ""),
    (("hotel", "tomorrow"), "3일 뒤 | the first", "check_out=2026-07-23"),
    (ARRIVING, "adults+children? 2 and 1", "adults=2; children=1"),
    # Zero, no and anything are answers.
    (ARRIVING, "children? 0", "children=0"),
    (ARRIVING, "children? 없어요", "children=0"),
    (ARRIVING, "breakfast? no thanks", "breakfast=false"),
    (ARRIVING, "any day is fine", "check_out=any"),
    (PIZZA, "add onions", "toppings=ham, olive, onion"),
    (PIZZA, "햄 말고 양파", "toppings=olive, onion"),
    (PIZZA, "only ham", "toppings=ham"),
    (TICKET, "wrong number, it's 010-0999-0000", "phone=010-0999-0000"),
    # A lapsed value leaves, and comes back.
    (VISIT, "actually it's a follow-up", "visit=return; insurer=-"),
    (VISIT, "follow-up | no, first visit", ""),
    (VISIT, "start over", "patient=-; visit=-; day=-; insurer=-"),
    (TRIP, "thanks, have a nice day", ""),
    (KOREAN, "오늘 날씨 좋네", ""),
]


@pytest.fixture(scope="module", params=["built-in", "with a model"])
def model(request):
    """The model finds nothing, so the same facts are due."""
    with ChatServer(lambda asked: {"facts": []} if "Message:" in asked.prompt else "Some advice.") as server:
        yield None if request.param == "built-in" else Model("m", server.url)


@pytest.mark.slow
@pytest.mark.parametrize(("start", "said", "expected"), CASES)
def test_what_is_said_changes_these_facts_and_no_other(model, start, said, expected):
    name, script = start
    before, after = talk(name, script).facts, talk(name, f"{script} | {said}", model=model).facts
    changed = [each for each in {**before, **after} if before.get(each) != after.get(each)]
    assert "; ".join(f"{each}={spell(after.get(each, '-'))}" for each in changed) == expected


@pytest.mark.parametrize(
    ("name", "script", "phrases"),
    [
        ("pizza", "large | pineapple", ["is not a choice", "ham, olive, onion or seafood"]),
        ("pizza", "라지 | 파인애플", ["선택지에 없어요", "햄, 올리브, 양파, 해산물"]),
        ("hotel", "August 3 | August 6 | 20", ["at most 8"]),
        ("hotel", "8월 3일 | 8월 6일 | 스무 명 | 글쎄요", ["성인을 알려", "예를 들면"]),
        ("hotel", "2월 30일", ["없는 날짜"]),
        ("pizza", "large | no seafood", ["All right.", "toppings?"]),
        ("ticket", "00417 | hmm | well", ['the phone? For example: "202-555-0143".']),
    ],
)
def test_an_answer_that_gives_no_value_is_told_why_and_then_helped(model, name, script, phrases):
    text = talk(name, script, model=model).text
    assert all(phrase in text for phrase in phrases), text


def test_a_question_about_two_slots_names_both():
    text = talk("hotel", f"{STAY[1]} | a day later").text
    assert "check-in" in text and "check-out" in text


def test_a_shift_of_an_empty_date_counts_from_the_turn():
    assert facts(talk("clinic", "Ann | follow-up | 3일 뒤")).endswith("day=2026-07-22")


def test_a_second_doubt_is_asked_after_the_first():
    reply = talk("hotel", "check-in 3/4/2027, arrival time at 7 | the first")
    assert reply.offered.keys() == {"arrival"} and "check_in" in reply.facts
