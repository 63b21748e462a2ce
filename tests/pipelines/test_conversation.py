import asyncio
from datetime import date

import pytest

from lineage.errors import InputError
from lineage.nodes import Form
from lineage.nodes.wording import with_particle
from lineage.pipelines import Dialogue, travel

SUNDAY = "2026-07-19T09:00+09:00"


def parsed(reply):
    return [name for name in reply.run.executed if name.startswith("parse")]


def test_the_opening_question_writes_nothing(desk):
    assert desk.reply.asked == ("patient",) and "patient's name" in desk.reply.text
    assert desk.reply.run is None and desk.workspace.head is None and desk.turns == ()


@pytest.mark.parametrize(
    ("turns", "facts"),
    [
        (
            ["Hi, my name is John Smith, first visit, tomorrow"],
            {"patient": "John Smith", "visit": "first", "day": date(2026, 7, 20)},
        ),
        (["환자 이름은 김민수이고 재진이에요"], {"patient": "김민수", "visit": "return"}),
        (["I'd like to book an appointment", "thanks", "My name is Will"], {"patient": "Will"}),
        (["Ann", "1 adult, 0 children"], {"patient": "Ann", "adults": 1, "children": 0}),
        (["Ann", "성인 2명 아이 3명"], {"patient": "Ann", "adults": 2, "children": 3}),
        (
            ["Ann", "a fever and a cough", "no cough", "add rash"],
            {"patient": "Ann", "symptoms": ["fever", "rash"]},
        ),
        (["Ann", "010-0234-5678"], {"patient": "Ann", "call-back": "010-0234-5678"}),
        (
            ["Ann", "follow-up", "3/4/2027", "the second one"],
            {"patient": "Ann", "visit": "return", "day": date(2027, 4, 3)},
        ),
        (["Ann", "follow-up", "start over"], {}),
    ],
)
def test_any_form_is_read(desk, turns, facts):
    for text in turns:
        reply = desk.say(text, at=SUNDAY)
    assert reply.facts == facts


def test_an_invalid_value_gets_its_reason_and_then_an_example(desk):
    desk.edit({"patient": "Ann", "visit": "return"})
    first, second = desk.say("February 30"), desk.say("soonish")
    assert "no such date" in first.text and "For example" not in first.text
    assert "For example" in second.text
    assert "at most 9" in desk.say("12 adults").text


def test_rewriting_parses_one_turn_and_counts_turns_not_edits(desk):
    desk.say("Ann")
    desk.edit({"adults": 2})
    for text in ("first visit", "2027-01-05", "Acme"):
        desk.say(text)
    assert "parse[1]" in desk.preview_rewrite(1, "follow-up").will_run
    reply = desk.rewrite(1, "follow-up")
    assert parsed(reply) == ["parse[1]"]
    assert reply.facts == {"patient": "Ann", "visit": "return", "day": date(2027, 1, 5), "adults": 2}
    assert [turn.text for turn in desk.turns][:2] == ["Ann", "follow-up"]
    assert desk.undo().facts["insurer"] == "Acme"
    with pytest.raises(InputError, match="from 0 to 3"):
        desk.rewrite(4, "x")


def test_each_fact_knows_where_it_came_from(desk):
    desk.say("Ann")
    desk.edit({"adults": 2})
    sources = desk.say("it is a follow-up").run["accumulate"].sources
    assert [(each.entry, each.turn, each.words) for each in sources.values()] == [
        (0, 0, "Ann"),
        (2, 1, "follow-up"),
        (1, None, None),
    ]


def test_a_yes_lapses_when_a_rewrite_changes_what_was_shown(chat):
    chat.say("I'm going to Rome alone for the food")
    assert chat.say("maybe 3 days").offered == {"hasDuration": ("3 days",)}
    assert chat.say("yes").facts["hasDuration"].length.days == 3
    reply = chat.rewrite(1, "maybe 5 days")
    assert "hasDuration" not in reply.facts and "5 days" in reply.text


def test_a_hosts_offer_stands_until_it_is_answered(desk):
    desk.say("hmm", asked=[], offered={"day": "2027-01-05", "unknown": "x"})
    assert desk.say("yes", asked=[], offered={}).facts == {"day": date(2027, 1, 5)}
    desk.say("no", asked=[], offered={"insurer": "Acme"})
    assert "insurer" not in desk.say("yes", asked=[]).facts
    assert desk.say("the second", asked=[], offered={"patient": ["Ann", "Bo"]}).facts["patient"] == "Bo"


def test_dates_count_from_the_turns_time_and_zone(clinic):
    with clinic.open("a", store=":memory:", timezone="America/Los_Angeles") as chat:
        assert chat.say("tomorrow", at=SUNDAY).facts["day"] == date(2026, 7, 19)
        assert chat.rewrite(0, "today").facts["day"] == date(2026, 7, 18)
    with pytest.raises(InputError, match="Asia/Seoul"):
        clinic.open("a", store=":memory:", timezone="Asia/Seol")


def test_a_retry_under_one_key_is_one_turn(desk):
    first = desk.say("Ann", at=SUNDAY, idempotency_key="k")
    assert desk.say("Ann", idempotency_key="k").run.id == first.run.id
    assert len(desk.turns) == 1


def test_undoing_the_first_turn_opens_again(desk):
    opening = desk.reply.text
    desk.say("Ann")
    assert desk.undo().text == opening


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": "x" * 20_001}, "20,000"),
        ({"text": " "}, "empty"),
        ({"text": "x", "task": "clinc"}, "'clinic'"),
        ({"text": "x", "at": "noon"}, "not a time"),
    ],
)
def test_a_wrong_call_stores_nothing(desk, arguments, message):
    with pytest.raises(InputError, match=message):
        desk.say(**arguments)
    assert desk.workspace.head is None


def test_a_changed_form_alters_no_reading_until_reparse(tmp_path):
    def shop(choices):
        form = Form.from_dict({"name": "shop", "slots": {"size": {"choices": choices}, "note": "text"}})
        return Dialogue(form).open("a", store=tmp_path)

    with shop({"S": ["regular"], "L": ["big"]}) as chat:
        chat.say("regular")
    with shop({"S": ["tiny"], "L": ["regular"]}) as chat:
        reply = chat.say("no sugar")
        assert reply.facts["size"] == "S" and "parse[0]" in reply.run.conflicts
        assert chat.reparse().facts["size"] == "L"


def test_tasks_share_slots():
    tasks = {
        "book": {"phrases": ["book", "예약"], "required": ["day", "guests"]},
        "move": {"phrases": ["reschedule"], "required": ["day"]},
    }
    form = Form.from_dict({"name": "inn", "slots": {"day": "date", "guests": "int"}, "tasks": tasks})
    with Dialogue(form).open("a", store=":memory:") as chat:
        assert "book or move" in chat.reply.text and not chat.say("hello").complete
        reply = chat.say("I'd like to book for 2027-01-05")
        assert (reply.task, reply.missing) == ("book", ("guests",))
        reply = chat.say("sorry, I meant to reschedule")
        assert (reply.task, reply.complete) == ("move", True)


def test_async_turns():
    async def talk():
        async with travel.open("a", store=":memory:") as chat:
            await chat.asay("Rome")
            await chat.aedit({"hasBudget": "$500"})
            return [event async for event in chat.astream("with my family")], chat.reply

    events, reply = asyncio.run(talk())
    assert list(reply.facts) == ["hasDestination", "hasCompanionType", "hasBudget"]
    assert "parse[1]" in {event.node for event in events}


def test_the_state_does_not_grow_with_the_conversation(chat):
    sizes = [len(chat.say(f"{n} days in Rome").run["accumulate"].model_dump_json()) for n in range(11, 41)]
    assert sizes[-1] <= sizes[10]


@pytest.mark.parametrize(
    ("word", "particle", "expected"),
    [
        ("예산", "을", "예산을"),
        ("여행지", "은", "여행지는"),
        ("서울", "으로", "서울로"),
        ("부산", "으로", "부산으로"),
        ('"12"', "은", '"12"는'),
        ("30", "이", "30이"),
        ("day", "을", "day을(를)"),
    ],
)
def test_particles(word, particle, expected):
    assert with_particle(word, particle) == expected
