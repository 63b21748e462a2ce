import json
import random
import re
import subprocess
import sys
from datetime import timedelta
from decimal import Decimal

import pytest

from lineage.errors import InputError
from lineage.nodes import ANY, Duration, Money
from lineage.pipelines import Dialogue, travel
from tests.pipelines.models import Scribe

FIRST, SECOND = "친구랑 도쿄 가려고. 맛집이 제일 중요해.", "3박 4일이고 인당 100만원 정도."
STORIES = [
    (FIRST, ("Tokyo", "Friend", "Gastronomy"), SECOND, (4, 3, 1_000_000, "KRW", "person"), "200만원"),
    (
        "부모님 모시고 제주도 가요. 쉬는 게 중요해요",
        ("Jeju", "Family", "Relaxation"),
        "2박 3일, 예산은 팔십만 원",
        (3, 2, 800_000, "KRW", None),
        "95만원",
    ),
    (
        "여자친구랑 파리 갈 건데 맛집보다 쇼핑이야",
        ("Paris", "Partner", "Shopping"),
        "일주일 동안 3000유로",
        (7, None, 3000, "EUR", None),
        "4000",
    ),
    (
        "친구랑 와가두구 가려고. 관광 위주로",
        ("와가두구", "Friend", "Sightseeing"),
        "열흘, 250만원",
        (10, None, 2_500_000, "KRW", None),
        "3백만원",
    ),
    (
        "I'm going to Tokyo with friends. Food matters most.",
        ("Tokyo", "Friend", "Gastronomy"),
        "4 days and 3 nights, about $1,000 per person.",
        (4, 3, 1000, "USD", "person"),
        "$2,000",
    ),
    (
        "Flying from Seoul to Lisbon alone, mostly for the sights",
        ("Lisbon", "Solo", "Sightseeing"),
        "a week on 900 euros",
        (7, None, 900, "EUR", None),
        1200,
    ),
    (
        "My wife and I want to visit Ouagadougou to relax",
        ("Ouagadougou", "Partner", "Relaxation"),
        "five days, £750",
        (5, None, 750, "GBP", None),
        "£99.99",
    ),
]


@pytest.fixture(params=["built-in", "model"])
def server(request):
    with Scribe() as server:
        server.used = server.model if request.param == "model" else None
        yield server


@pytest.mark.slow
@pytest.mark.parametrize(("first", "heard", "second", "amounts", "new_budget"), STORIES)
def test_two_turns_an_edit_and_back(tmp_path, server, first, heard, second, amounts, new_budget):
    with travel.open("kim", store=tmp_path, model=server.used) as chat:
        reply = chat.say(first)
    assert reply.facts == dict(zip(("hasDestination", "hasCompanionType", "hasPriority"), heard, strict=True))
    assert (reply.missing, reply.asked) == (("hasDuration", "hasBudget"), ("hasDuration",))
    assert reply.plan is None

    days, nights, amount, currency, per = amounts
    budget = Money(amount=amount, currency=currency, per=per)
    with travel.open("kim", store=tmp_path, model=server.used) as chat:
        planned = chat.say(second)
        assert planned.facts["hasDuration"] == Duration(length=timedelta(days=days), nights=nights)
        assert planned.facts["hasBudget"] == budget
        assert list(planned.plan) == ["itinerary", "budget_plan", "checklist"]
        assert "parse[0]" in planned.run.reused

        calls = len(server.requests)
        edited = chat.edit({"hasBudget": new_budget})
        assert edited.run.executed == ("accumulate", "completeness", "budget_plan", "execute_plan")
        assert (edited.facts["hasBudget"].currency, edited.facts["hasBudget"].per) == (currency, per)
        assert edited.plan["budget_plan"] != planned.plan["budget_plan"]
        for name in ("itinerary", "checklist"):
            assert edited.run.digest(name) == planned.run.digest(name)
            assert edited.run.identity(name) == planned.run.identity(name)

        assert chat.edit({"hasBudget": str(amount)}).plan == planned.plan
        assert len(server.requests) - calls == (1 if server.used else 0)


@pytest.mark.slow
def test_a_new_process_does_not_parse_again(tmp_path):
    with travel.open("kim", store=tmp_path) as chat:
        chat.say(FIRST)
    code = (
        "import sys; from lineage.pipelines import travel\n"
        "reply = travel.open('kim', store=sys.argv[1]).say(sys.argv[2])\n"
        "print(reply.complete, [name for name in reply.run.executed if 'parse' in name])"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path, SECOND], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True ['parse[1]']\n", "")


@pytest.mark.parametrize(
    ("abroad", "word", "answer", "home"),
    [
        ("해외여행이야", "여권", "여권 없어", "국내여행으로 바꿀게"),
        ("It's an overseas trip", "passport", "no", "make it domestic"),
    ],
)
def test_the_passport_comes_and_goes_with_the_kind(chat, abroad, word, answer, home):
    chat.say(FIRST)
    chat.say(SECOND)
    reply = chat.say(abroad)
    assert reply.missing == ("hasPassport",) and word in reply.text and reply.plan is None
    assert chat.edit({"hasTripKind": "domestic"}).complete
    chat.undo()
    assert chat.say(answer).facts["hasPassport"] is False
    reply = chat.say(home)
    assert reply.complete and "hasPassport" not in reply.facts and word not in reply.plan["checklist"]
    assert chat.say(abroad).facts["hasPassport"] is False


@pytest.mark.parametrize(
    ("text", "changed"),
    [
        ("도쿄 말고 오사카", {"hasDestination": "Osaka"}),
        ("not Tokyo, Ouagadougou", {"hasDestination": "Ouagadougou"}),
        ("change it from Tokyo to Rome", {"hasDestination": "Rome"}),
        ("With my family, not friends", {"hasCompanionType": "Family"}),
        ("make it a day longer", {"hasDuration": Duration(length=timedelta(days=5), nights=4)}),
        ("하루 줄여줘", {"hasDuration": Duration(length=timedelta(days=3), nights=2)}),
        ("50만원 올려줘", {"hasBudget": Money(amount=1_500_000, currency="KRW", per="person")}),
        ("예산을 300만원으로 올려줘", {"hasBudget": Money(amount=3_000_000, currency="KRW", per="person")}),
        ("forget the budget", {"hasBudget": None}),
        ("예산은 상관없어", {"hasBudget": ANY}),
        ("no shopping", {}),
        ("고마워!", {}),
    ],
)
def test_a_correction_changes_its_slot_and_no_other(chat, text, changed):
    chat.say(FIRST)
    before = chat.say(SECOND).facts
    assert chat.say(text).facts == {
        slot: value for slot, value in (before | changed).items() if value is not None
    }


@pytest.mark.parametrize(
    "text",
    [
        "hello",
        "I want to plan a trip",
        "what's the weather like?",
        "I like turtles",
        "여행 가고 싶어",
        "오늘 날씨 좋네",
        "뭐라고?",
    ],
)
def test_small_talk_is_no_destination(chat, text):
    assert chat.say(text).facts == {}


def test_replies_keep_the_language_and_say_what_was_understood(chat):
    assert "친구" in chat.say("친구랑 가려고").text
    reply = chat.say("Tokyo")
    assert reply.language == "ko" and reply.text.startswith("도쿄 확인했어요.")
    assert chat.edit({"hasPriority": "I want to go shopping"}).language == "ko"
    assert "3일 맞나요" in chat.say("아마 3일").text
    assert "3 days" in chat.say("yes, that is right").text


@pytest.mark.parametrize("text", ["해외여행 아니야", "해외여행은 아니고", "it's not an international trip"])
def test_a_denial_is_no_assertion(chat, text):
    assert chat.say(text).facts == {}
    chat.edit({"hasTripKind": "international"})
    assert chat.say(text).facts == {}


@pytest.mark.parametrize(
    ("text", "destination"),
    [
        ("Food matters most", None),
        ("With friends, nothing fancy", None),
        ("Travelling with my wife", None),
        ("Somewhere warm with friends", None),
        ("맛집 위주로 가려고", None),
        ("3박 4일 코스로 부탁해", None),
        ("친구 세 명이랑 맛집 탐방", None),
        ("Zzyzx with friends", "Zzyzx"),
        ("Zzyzx, alone", "Zzyzx"),
        ("port moresby please", "Port Moresby"),
        ("엘도라도에 친구랑 가려고", "엘도라도"),
        ("도쿄 말고 엘도라도", "엘도라도"),
        ("엘도라도요", "엘도라도"),
    ],
)
def test_leftover_words_are_a_place_only_where_a_name_would_stand(chat, text, destination):
    heard = chat.say(text).facts.get("hasDestination")
    assert (heard and heard.title()) == destination


def test_no_preference_still_gives_a_plan(chat):
    reply = chat.edit(dict.fromkeys(chat.reply.missing, ANY))
    assert len(reply.plan) == 3 and "None" not in reply.text


def test_the_split_adds_up(chat):
    chat.say("I'm going to Rome alone for the food, 5 days, $1")
    generator = random.Random(7)
    for _ in range(25):
        amount = Decimal(generator.randrange(10 ** generator.randint(1, 9))) / generator.choice((1, 100))
        lines = chat.edit({"hasBudget": amount}).plan["budget_plan"].splitlines()[1:]
        *parts, total = [Decimal(re.search(r"\$([\d,.]+)", line)[1].replace(",", "")) for line in lines]
        assert sum(parts) == total == amount and min(parts) >= 0


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"hasBudgt": 1}, "Did you mean 'hasBudget'"),
        ({"hasCompanionType": "Famly"}, "Did you mean 'Family'"),
        ({"hasBudget": "plenty"}, "hasBudget.*plenty"),
        ({"hasBudget": -5}, "at least 0"),
        ({"hasDuration": "3박 7일"}, "don't match"),
        ({"hasDestination": "Rome", "hasPassport": 3}, "hasPassport"),
    ],
)
def test_a_wrong_edit_changes_nothing(chat, facts, message):
    before = chat.say(FIRST)
    with pytest.raises(InputError, match=message):
        chat.edit(facts)
    assert chat.reply.run.id == before.run.id


def test_a_reply_dumps_to_json(chat):
    chat.say(FIRST)
    chat.say(SECOND)
    reply = chat.edit({"hasPriority": ANY})
    dumped = json.loads(reply.model_dump_json())
    assert dumped["run"] == reply.run.id
    assert dumped["facts"]["hasBudget"]["amount"] == "1000000"
    assert dumped["facts"]["hasDuration"] == {"length": "P4D", "nights": 3}
    assert dumped["facts"]["hasPriority"] == {"any": True}
    assert chat.edit(dumped["facts"]).facts == reply.facts


def test_travel_is_the_dialogue():
    assert isinstance(travel, Dialogue)
