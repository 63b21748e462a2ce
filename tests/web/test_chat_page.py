"""The conversation and its facts, in headless Chromium."""

import sqlite3
import threading
from contextlib import closing

import pytest

from lineage.nodes import Form
from lineage.pipelines import Dialogue, schedule
from tests.pipelines.test_groups import PARTS
from tests.pipelines.test_replies import ERRANDS
from tests.web.browser import expect

pytestmark = pytest.mark.slow


class Kitchen:
    def __init__(self):
        self.orders, self.is_down, self.gate = [], False, threading.Event()
        self.gate.set()

    def fingerprint(self):
        return "kitchen"

    def check(self):
        assert self.gate.wait(30)
        if self.is_down:
            raise OSError("the kitchen is down")

    def apply(self, key, old, new, idempotency_key):
        self.orders.append(new)
        return "K-7"


def diner(kitchen, slots, **settings):
    dialogue = Dialogue(Form.from_dict({"name": "diner", "slots": slots, **settings}))
    dialogue.pipeline.resource("kitchen", Kitchen, default=kitchen)

    @dialogue.branch(effect="kitchen")
    def ticket(facts: dict, kitchen: Kitchen) -> dict[str, str]:
        kitchen.check()
        return {"order": repr(facts)}

    return dialogue


def test_schedule_keeps_its_replies_and_tells_what_undo_did(inspect, tmp_path):
    def sql(query):
        with closing(sqlite3.connect(tmp_path / "schedule.sqlite")) as db, db:
            return db.execute(query).fetchall()

    ui = inspect(schedule)
    replies, field = ui.page.locator(".reply .bubble"), ui.page.get_by_label("Message")
    expect(ui.page.locator("#slots")).to_have_text("No request is under way.")
    given = replies.all_inner_texts()
    for line in ERRANDS:
        ui.say(line)
        expect(replies).to_have_count(len(given) + 1)
        given.append(replies.last.inner_text())
    expect(ui.open().page.locator(".reply .bubble")).to_have_text(given)
    assert "Saved: #1" in given[1] and "#1 dentist" in given[3] and sql("SELECT * FROM schedules") == []
    expect(ui.page.locator(".request")).to_have_count(4)
    expect(ui.page.locator('[data-slot="confirmation"], [data-slot="that"]')).to_have_count(0)

    ui.press("Undo")
    expect(ui.page.locator("#turns")).to_contain_text("Restored: #1 dentist")
    expect(ui.page.locator(".lapsed")).to_contain_text(["Delete #1"])
    sql("UPDATE schedules SET title = 'doctor'")
    ui.press("Redo")
    expect(replies.last).to_contain_text("There is a conflict")
    assert sql("SELECT title FROM schedules") == [("doctor",)]

    field.focus()
    keyboard = ui.page.context.new_cdp_session(ui.page)
    keyboard.send("Input.insertText", {"text": "내일 10시 치과 저장해"})
    for syllable in ("ㅈ", "주", "줘"):
        keyboard.send("Input.imeSetComposition", {"text": syllable, "selectionStart": 1, "selectionEnd": 1})
    keyboard.send(
        "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
    )
    keyboard.send("Input.insertText", {"text": "줘"})
    expect(field).to_have_value("내일 10시 치과 저장해줘")
    assert len(ui.posted("/say")) == len(ERRANDS)
    field.press("Enter")
    expect(replies.last).to_contain_text("저장했어요: #2 치과")


def test_an_order_is_edited_by_item_confirmed_and_cancelled(inspect):
    kitchen = Kitchen()
    ui = inspect(diner(kitchen, {"items": {"many": True, "slots": PARTS}}, confirm=True))
    ui.say("2 pizzas and a salad")
    expect(ui.page.locator('[data-slot="items[0].size"]')).to_contain_text("missing")
    for editor, text in (
        ("Edit size of item 1", "large"),
        ("Add to items", "cola"),
        ("Edit dish of item 2", ""),
    ):
        ui.preview(editor, text)
        ui.press("Apply")
    expect(ui.page.locator('[data-slot="items"] > .value')).to_have_text("2 pizzas (large), 1 cola")
    expect(ui.page.locator("#completeness")).to_have_text("waits for a yes")
    assert kitchen.orders == []

    ui.press("Confirm")
    expect(ui.page.locator(".reply").last).to_contain_text("K-7")
    expect(ui.page.locator(".request")).to_contain_text(["2 pizzas (large), 1 cola"])
    assert len(kitchen.orders) == len(ui.posted("/confirm")) == 1
    ui.say("cancel my order")
    ui.press("Confirm")
    expect(ui.page.locator("#completeness")).to_contain_text("cancelled")
    ui.say("let me talk to a person")
    expect(ui.page.locator(".reply .badge")).to_have_text(["cancelled", "needs a person"])
    assert kitchen.orders[1:] == [None]


def test_a_stopped_turn_does_not_show_the_last_turns_skip_as_its_own(inspect):
    kitchen = Kitchen()
    ui = inspect(diner(kitchen, {"guests": {"type": "int"}}))
    ui.expected.append("409")
    ui.say("hello")
    expect(panel := ui.open_node("ticket")).to_contain_text("was skipped")
    kitchen.gate.clear()
    ui.page.get_by_label("Message").fill("2 guests")
    ui.button("Send").click()
    expect(ui.box("ticket")).to_have_attribute("data-status", "running")
    ui.press("Stop")
    kitchen.gate.set()
    expect(ui.box("ticket")).to_have_accessible_name("ticket, out of date")
    expect(panel.locator(".why")).to_have_text(["out of date"])


def test_no_message_is_lost_or_doubled(inspect):
    kitchen = Kitchen()
    ui = inspect(diner(kitchen, {"guests": {"type": "int"}, "day": {"type": "date", "required": False}}))
    ui.expected += ["502", "ERR_FAILED", "ERR_ABORTED"]
    field, waiting, turns = (
        ui.page.get_by_label("Message"),
        *map(ui.page.locator, (".unfinished", ".turn .bubble")),
    )

    kitchen.gate.clear()
    field.fill("2 guests")
    field.press("Enter")
    expect(ui.box("ticket")).to_have_attribute("data-status", "running")
    ui.open()
    expect(waiting).to_have_text("2 guestsWorking…")
    kitchen.gate.set()
    expect(turns).to_have_text(["2 guests"])

    kitchen.is_down = True
    ui.say("3 guests")
    expect(field).to_have_value("")
    ui.open()
    expect(waiting).to_contain_text("3 guestsNot gone through yet")
    field.fill("half a th")
    assert (ui.warnings, ui.open().warnings) == (0, 1)
    kitchen.is_down = False
    ui.say("4 guests")
    expect(ui.page.locator(".lapsed")).to_contain_text("3 guestsDid not go through")

    kitchen.is_down = True
    ui.preview("Edit guests", "9")
    ui.press("Apply")
    ui.press("Cancel")
    kitchen.is_down = False
    ui.preview("Edit day", "2031-03-04")
    ui.press("Apply")
    expect(ui.page.locator('[data-slot="day"]')).to_contain_text("2031")
    expect(ui.page.locator('[data-slot="guests"] .value')).to_have_text("4")

    def lose_the_first_answer(route):
        response = route.fetch()
        route.abort() if len(ui.posted("/say")) == 4 else route.fulfill(response=response)

    ui.page.route("**/say", lose_the_first_answer)
    for count in (1, 2):
        ui.say("5 guests")
        expect(turns).to_have_text(["2 guests", "4 guests", *["5 guests"] * count])
        expect(field).to_have_value("")
        expect(ui.page.locator("#say-error")).to_have_text("")
