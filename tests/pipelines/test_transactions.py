"""Confirmation and several requests, as whole conversations, judged by what reaches the target."""

import runpy
from datetime import date
from pathlib import Path

import pytest

from lineage import InputError
from lineage.nodes import Form
from lineage.pipelines import Dialogue, schedule
from lineage.testing import ScriptedModel
from lineage.workspace import timeline_of

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "transfer.py"))
AT = "2026-07-20T09:00+09:00"
FRIDAY, SATURDAY, SUNDAY = "2026-07-24", "2026-07-25", "2026-07-26"


@pytest.fixture
def bank(tmp_path):
    return EXAMPLE["Bank"](tmp_path / "bank.sqlite")


@pytest.fixture
def chat(bank):
    with EXAMPLE["transfer"].open(store=":memory:", resources={"bank": bank}) as opened:
        yield opened
        assert opened.workspace.verify() == []


class Restaurant:
    def __init__(self):
        self.calls, self.rows, self.is_down, self.price = [], {}, False, 10

    def apply(self, key, old, new, idempotency_key):
        if self.is_down:
            raise OSError("down")
        self.calls.append((key, old, new))
        record = idempotency_key.partition(":")[0]
        self.rows[record] = (key, new)
        self.rows = {each: row for each, row in self.rows.items() if row[1] is not None}
        return {"status": "ok", "reference": f"R-{len(self.calls)}"}

    def booked(self):
        return sorted(self.rows.values())


def table(*, confirm=False, approval=False, priced=False, **options):
    slots = {"day": {"type": "date"}, "guests": {"type": "int"}}
    dialogue, target = (
        Dialogue(Form.from_dict({"name": "table", "confirm": confirm, "slots": slots})),
        Restaurant(),
    )
    dialogue.pipeline.resource("target", Restaurant)

    @dialogue.branch(
        inputs={"day": "facts.day", "guests": "facts.guests"}, effect="target", approval=approval
    )
    def booking(day: date, guests: int) -> dict[str, int]:
        return {str(day): guests}

    def price(target: Restaurant) -> int:
        return target.price

    if priced:
        dialogue.branch(price, volatile=True)
    return dialogue.open(resources={"target": target}, **{"store": ":memory:", **options}), target


def say(chat, *texts):
    return [chat.say(text, at=AT) for text in texts][-1]


def test_a_transfer_is_read_back_with_its_fee_and_sealed_by_a_yes(chat, bank):
    reply = say(chat, "send $50 to Ann")
    assert (reply.confirming, reply.complete, reply.plan, chat.requests) == (True, False, None, [])
    assert "$0.50" in reply.text and "waits_for_yes(R) :-" in reply.run.why("payment")
    assert "$60" in say(chat, "yes, but make it 60").text and chat.reply.confirming
    assert "change" in say(chat, "no").text
    assert say(chat, "yes").confirming and bank.transfers() == []  # that yes answered no read-back
    reply = say(chat, "yes")
    assert reply.complete and reply.run.effects[0].receipt in reply.text
    assert "may_apply(R) :-" in reply.run.why("consent") and "said_yes" in reply.run.why("payment")
    later = say(
        chat, "my rent is $1,200", "make it 80", "월세가 120만원이에요", "never mind", "go back", "yes"
    )
    assert (later.facts, later.plan, later.complete) == (reply.facts, reply.plan, True)
    assert say(chat, "start over").facts == {}
    assert bank.transfers() == [("ann", "60")] and [each.facts for each in chat.requests] == [reply.facts]


def test_nothing_but_a_plain_yes_acts(chat, bank):
    facts = say(chat, "엄마한테 50만원 보내줘").facts
    for text in (
        *(
            "네?",
            "글쎄요",
            "네 잠깐만요",
            "수수료 없으면 네",
            "맞나요",
            "yes?",
            "maybe",
            "I think so",
            "ok...",
        ),
        *("yes if the fee is under $5", "sure, tomorrow", "thanks", "yes, and what do you have so far?"),
    ):
        reply = say(chat, text)
        assert (reply.confirming, reply.facts, bank.transfers()) == (True, facts, []), text
    assert chat.say("yes", asked=["amount"]).confirming  # it answers the host's own question
    say(chat, "다시 말해 주세요")
    reply = say(chat, "네, 보내 주세요")
    assert bank.transfers() == [("mom", "500000")] and "fee" not in reply.text


def test_a_model_is_not_asked_about_a_yes():
    model = ScriptedModel(lambda request: {"facts": []})
    chat, target = table(confirm=True, model=model)
    say(chat, "Friday for 4 guests")
    calls = len(model.calls)
    assert say(chat, "yes please").complete and len(model.calls) == calls and len(target.calls) == 1


@pytest.mark.parametrize("change", ["edit", "rewrite"])
def test_a_changed_request_keeps_its_effects_until_a_new_yes(change):
    chat, target = table(confirm=True)
    say(chat, "Friday for 4 guests", "yes", "my sister has 2 kids")
    reply = chat.edit({"guests": 6}) if change == "edit" else chat.rewrite(0, "Friday for 6 guests")
    assert reply.confirming and reply.facts["guests"] == 6 and chat.requests[0].facts["guests"] == 4
    assert target.calls == [(FRIDAY, None, 4)]
    say(chat, "yes")
    assert target.calls[1:] == [(FRIDAY, 4, 6)]
    for _ in range(4):
        chat.undo()
    assert target.calls[2:] == [(FRIDAY, 6, 4), (FRIDAY, 4, None)] and chat.reply.confirming


def test_a_yes_is_to_the_price_that_was_shown():
    chat, target = table(confirm=True, priced=True)
    say(chat, "Friday for 4 guests")
    target.price = 12
    reply = say(chat, "yes")
    assert reply.confirming and "12" in reply.text and target.calls == []
    say(chat, "yes")
    target.price = 99
    assert say(chat, "thanks").plan["price"] == 12 and len(target.calls) == 1


def test_a_button_is_bound_to_what_was_shown():
    chat, target = table(confirm=True)
    with pytest.raises(InputError, match="Nothing is waiting"):
        chat.confirm("0")
    old, new = say(chat, "Friday for 4 guests").token, say(chat, "make it 5").token
    with pytest.raises(InputError, match="has changed"):
        chat.confirm(old)
    assert chat.confirm(new).complete and chat.confirm(new).complete
    assert target.calls == [(FRIDAY, None, 5)] and len(chat.turns) == 2


def test_an_earlier_transfer_is_changed_and_cancelled_each_with_its_own_yes(chat, bank):
    say(chat, "send $50 to Ann", "yes", "another one", "$20 to Bob", "yes")
    assert say(chat, "change the transfer to Ann", "make it $90").confirming
    assert bank.transfers() == [("ann", "50"), ("bob", "20")]
    say(chat, "yes", "cancel the transfer to Bob", "no", "can I cancel it later?", "don't cancel it")
    assert bank.transfers() == [("ann", "90"), ("bob", "20")] and not chat.reply.confirming
    assert say(chat, "첫 번째 이체 취소해 주세요").event is None
    assert say(chat, "네").event == "cancelled" and bank.transfers() == [("bob", "20")]
    assert [each.facts["payee"] for each in chat.requests] == ["bob"]
    chat.undo()
    assert bank.transfers() == [("ann", "90"), ("bob", "20")]


def test_a_later_request_can_be_changed_once_the_first_is_cancelled(chat, bank):
    say(chat, "send $50 to Ann", "yes", "send $20 to Bob", "yes", "cancel the transfer to Ann", "yes")
    say(chat, "change the transfer to Bob", "$30", "yes")
    assert bank.transfers() == [("bob", "30")]


def test_a_yes_cancels_only_the_request_that_it_was_asked_about(chat, bank):
    say(chat, "send $50 to Ann", "yes", "send $20 to Bob", "yes", "cancel the transfer to Bob", "yes")
    chat.rewrite(4, "cancel the transfer to Ann")
    assert bank.transfers() == [("ann", "50")]
    reply = chat.rewrite(4, "thanks")
    assert reply.confirming and "Done" not in reply.text and bank.transfers() == [("ann", "50")]


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("I'd like to book another table", ("day", "guests")),
        ("Book a table for Saturday as well", ("guests",)),
        ("one for Saturday as well", ("guests",)),
        ("예약 하나 더 할게요", ("day", "guests")),
        ("하나 더", ("day", "guests")),
    ],
)
def test_another_request_leaves_the_first_standing(text, missing):
    chat, target = table()
    assert say(chat, "book a table on Friday for 4 guests", text).missing == missing
    assert target.calls == [(FRIDAY, None, 4)]
    chat.edit({"day": date(2026, 7, 24), "guests": 2})
    assert target.booked() == [(FRIDAY, 2), (FRIDAY, 4)]
    assert [each.plan for each in chat.requests] == [{"booking": {FRIDAY: 4}}, {"booking": {FRIDAY: 2}}]
    assert say(chat, "cancel").event == "cancelled" and target.booked() == [(FRIDAY, 4)]


@pytest.mark.parametrize("confirm", [False, True])
@pytest.mark.parametrize("turns", [["cancel"], ["Sunday", "cancel my table"], ["start over"]])
def test_dropping_a_new_request_leaves_the_finished_one(confirm, turns):
    chat, target = table(confirm=confirm)
    say(chat, "Friday for 4 guests", "yes", "another one", *turns, "yes")
    assert target.calls == [(FRIDAY, None, 4)] and len(chat.requests) == 1


@pytest.mark.parametrize(
    ("text", "booked"),
    [
        ("change it to Friday", [(FRIDAY, 2), (FRIDAY, 4)]),
        ("금요일로 바꿔 주세요", [(FRIDAY, 2), (FRIDAY, 4)]),
        ("I want to move my Friday booking to Saturday", [(SATURDAY, 4), (SUNDAY, 2)]),
        ("금요일 예약을 토요일로 바꿔 주세요", [(SATURDAY, 4), (SUNDAY, 2)]),
    ],
)
def test_the_new_value_does_not_say_which_request_is_to_change(text, booked):
    chat, target = table(confirm=True)
    say(chat, "Friday for 4 guests", "yes", "another one on Sunday for 2 guests", "yes", text, "yes")
    assert target.booked() == booked


def test_a_rewrite_reaches_an_earlier_request_and_the_later_one_goes_on():
    chat, target = table()
    say(chat, "Friday for 4 guests", "another one", "Sunday")
    assert "guests" in chat.rewrite(0, "Saturday for 6 guests").text.splitlines()[-1]
    say(chat, "2")
    assert target.booked() == [(SATURDAY, 6), (SUNDAY, 2)]


def test_a_request_goes_with_the_words_that_began_it():
    chat, target = table()
    say(chat, "Friday for 4 guests", "another one on Sunday for 2 guests")
    chat.rewrite(1, "thanks")
    assert target.booked() == [(FRIDAY, 4)] and len(chat.requests) == 1


def test_the_reply_follows_the_ledger():
    chat, target = table()
    target.is_down = True
    text = say(chat, "Friday for 4 guests").text
    assert "tried again" in text and "Done" not in text
    target.is_down = False
    assert "Done. Your reference is R-1." in chat.resume().text
    target.is_down = True
    reply = say(chat, "cancel")
    assert reply.event is None and "cancelled" not in reply.text
    target.is_down = False
    assert chat.resume().event == "cancelled"


def test_what_failed_is_not_tried_again_once_the_request_has_changed():
    chat, target = table(confirm=True)
    target.is_down = True
    say(chat, "Friday for 4 guests", "yes")
    target.is_down = False
    chat.edit({"guests": 5})
    assert chat.resume().confirming and target.calls == []
    say(chat, "yes")
    assert target.booked() == [(FRIDAY, 5)]


def test_each_request_needs_its_own_approval_and_none_stands_in_for_a_yes():
    chat, target = table(confirm=True, approval=True)
    first = say(chat, "Friday for 4 guests").run.digest("booking")
    chat.workspace.approve("booking", first)
    assert "approval" in say(chat, "yes").text and target.calls == []
    second = say(chat, "another one", "Sunday for 2 guests", "yes").run.digest("booking")
    chat.workspace.approve("booking", second)
    assert target.booked() == [(SUNDAY, 2)] and "earlier request" in chat.reply.text
    chat.workspace.approve("booking", first)
    assert target.booked() == [(FRIDAY, 4), (SUNDAY, 2)]
    assert "can't be taken back" in say(chat, "cancel my booking", "yes").text


def test_only_the_task_that_asks_for_it_is_confirmed():
    slots = {"amount": {"type": "money"}, "month": {"choices": ["June", "July"]}}
    tasks = {"pay": {"required": ["amount"], "confirm": True}, "statement": {"required": ["month"]}}
    with Dialogue(Form.from_dict({"name": "bank", "slots": slots, "tasks": tasks})).open(
        store=":memory:"
    ) as chat:
        assert say(chat, "pay $5").confirming and say(chat, "yes").complete
        assert say(chat, "my statement for June").complete
        assert [each.task for each in chat.requests] == ["pay", "statement"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["form", "schedule"])
def test_a_request_takes_the_same_room_however_many_came_before(kind, tmp_path):
    chat = table()[0] if kind == "form" else schedule.open(store=":memory:", db=tmp_path / "db")
    text = "another one on Friday for {} guests" if kind == "form" else "Add meeting number{} tomorrow at 3pm"
    store, sizes = timeline_of(chat.workspace).store, []
    for number in range(10, 34):
        run = say(chat, text.format(number)).run
        changes = store.changes(store.header(run.id).changes)
        blobs = {
            store.header(run.id).changes,
            *(blob for each in changes.values() if each for blob in each.blobs()),
        }
        sizes.append(sum(len(store.blob(each)) for each in blobs))
    assert len(chat.requests) == 24 and sizes[-1] < 1.05 * sizes[3]


@pytest.mark.parametrize("amount", ["$0", "-$5", "$50-60", "any amount"])
def test_the_example_reads_back_only_an_amount_that_can_be_sent(chat, amount):
    chat.edit({"payee": "ann"})
    reply = chat.say(amount)
    assert (reply.confirming, reply.asked) == (False, ("amount",))
