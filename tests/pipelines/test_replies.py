"""Replies are recorded as they are given, and nothing that was said is lost without a word."""

import sqlite3
from contextlib import closing

import pytest

from lineage import ModelError, RunFailed
from lineage.nodes import Form
from lineage.pipelines import Dialogue, schedule, travel
from lineage.store.backend import Write
from lineage.store.connect import connect
from lineage.store.store import BLOB, Store, seal, workspace_key
from lineage.upkeep.gc import collect_garbage
from lineage.upkeep.transfer import export_workspace, import_workspace
from lineage.views.chat import dialogue_data
from lineage.workspace import timeline_of
from tests.pipelines.forms import SUNDAY

ERRANDS = ["Add dentist on Friday at 3pm", "Move #1 to Saturday at 9am", "Show my schedule", "Delete #1"]


def shown(chat):
    timeline = timeline_of(chat.workspace)
    return dialogue_data(chat, timeline, timeline.head())


def replies(chat):
    return [each["reply"] for each in shown(chat)["entries"]]


def asides(chat, *fields):
    return [tuple(each.get(name) for name in fields) for each in shown(chat)["asides"]]


def shop(broken):
    """Its branch fails for the values in `broken`."""
    slots = {"guests": {"type": "int"}, "day": {"type": "date", "required": False}}
    dialogue = Dialogue(Form.from_dict({"name": "shop", "slots": slots}))

    @dialogue.branch(inputs={"guests": "facts.guests"})
    def table(guests: int) -> int:
        if guests in broken:
            raise ModelError("down")
        return guests

    return dialogue.open(store=":memory:")


def test_replies_outlast_later_changes_and_travel_with_the_workspace(tmp_path):
    store, db = connect(":memory:"), tmp_path / "db"
    chat = schedule.open("a", store=store, db=db)
    given = [chat.say(line, at=SUNDAY, idempotency_key=line).text for line in ERRANDS]
    assert given[0].startswith("Saved: #1") and "dentist" in given[2]
    assert replies(chat) == given
    assert [chat.say(line, at=SUNDAY, idempotency_key=line).text for line in ERRANDS] == given

    chat.workspace.fork("b")
    export_workspace(store, "a", tmp_path / "a.jsonl")
    import_workspace(other := connect(":memory:"), tmp_path / "a.jsonl")
    chat.workspace.delete()
    collect_garbage(other)
    for name, place in (("b", store), ("a", other)):
        copy = schedule.open(name, store=Store(place.backend), db=db)
        assert (replies(copy), asides(copy), copy.workspace.verify()) == (given, [], [])
        copy.workspace.delete()
        assert list(place.backend.keys(BLOB)) == []


@pytest.mark.slow
def test_replies_from_before_a_rewrite_stay_and_are_marked():
    chat = travel.open(store=":memory:")
    given = [chat.say(f"{nights} nights").text for nights in range(2, 47)]
    answer = chat.rewrite(1, "Tokyo").text
    given.append(chat.say("with friends").text)
    entries = shown(chat)["entries"]
    assert replies(chat) == given
    assert [each["before_rewrite"] for each in entries] == [False, *[True] * 44, False]
    assert (entries[1]["text"], entries[1]["first_said"]) == ("Tokyo", "3 nights")
    assert asides(chat, "after", "action", "turn", "reply") == [(45, "rewritten", 1, answer)]
    chat.undo(), chat.undo()
    assert not any(each["before_rewrite"] for each in shown(chat)["entries"])
    assert asides(chat, "text", "undone")[:2] == [("Tokyo", True), ("with friends", True)]


@pytest.mark.parametrize("has_effects", [False, True])
def test_a_reply_costs_no_write_and_enters_no_hash(has_effects, tmp_path, monkeypatch):
    def turn(is_recorded):
        store, writes = connect(":memory:"), []
        chat = schedule.open(store=store, db=tmp_path / "db") if has_effects else travel.open(store=store)
        if not is_recorded:
            timeline_of(chat.workspace).narrate(None)
        write = store.backend.write
        monkeypatch.setattr(store.backend, "write", lambda rows: writes.append(1) or write(rows))
        run = chat.say("hello", at=SUNDAY).run
        assert (replies(chat) != [None]) == is_recorded
        return len(writes), run.identity("completeness"), run.executed

    assert turn(True) == turn(False)


def test_without_a_record_only_the_present_is_shown():
    store = connect(":memory:")
    chat = travel.open("a", store=store)
    last = [chat.say(line).text for line in ("Tokyo", "3 nights")][-1]
    row = store.row(key := workspace_key("a"))
    del row["told"]  # as the first release wrote it
    store.backend.write(Write(puts={key: seal(key, row)}))
    assert (replies(chat), asides(chat, "after", "action", "reply")) == (
        [None] * 2,
        [(2, "unrecorded", last)],
    )
    new = chat.say("with friends").text
    assert (replies(chat), asides(chat)) == ([None, None, new], [])

    store.backend.write(Write(deletes=[BLOB + store.refs()[0].told]))
    chat = travel.open("a", store=Store(store.backend))
    newer = chat.say("$900").text
    assert replies(chat) == [None, None, None, newer] and "A reply" in chat.workspace.verify()[0]


def test_undo_says_what_it_did_to_the_database(tmp_path):
    chat = schedule.open(store=tmp_path)
    for line in (ERRANDS[0], "Add yoga on Monday at 9am", "thanks"):
        chat.say(line, at=SUNDAY)
    assert chat.undo().text == "That changed nothing in the schedule."
    assert chat.undo().text == "Deleted: #2 yoga, Monday, July 20, 2026 09:00 (personal schedule)"
    chat.workspace.redo()
    assert asides(chat, "action", "reply")[-1][1].startswith("Saved: #2 yoga")
    with closing(sqlite3.connect(tmp_path / "schedule.sqlite")) as db, db:
        db.execute("UPDATE schedules SET title = 'pilates' WHERE id = 2")
    assert "conflict" in chat.edit({"time": "10:00"}).text
    assert chat.undo().text == "That changed nothing in the schedule."
    answer = chat.undo().text
    assert "conflict" in answer and "#2 has been changed" in answer and "Saved" not in answer
    assert asides(chat, "action", "reply")[-1] == ("undo", answer)


def test_a_message_that_is_set_aside_is_named():
    chat = shop({13, 14})
    for text in ("13 guests", "13 guests", "14 guests"):
        with pytest.raises(RunFailed):
            chat.say(text)
        assert [each["text"] for each in shown(chat)["unfinished"]] == [text]
    lines = chat.say("2 guests").text.splitlines()
    assert '"13 guests" did not go through' in lines[0] and '"14 guests"' in lines[1]
    assert chat.reply.text.splitlines() == lines
    assert asides(chat, "action", "text") == [("dropped", "13 guests"), ("dropped", "14 guests")]
    with pytest.raises(RunFailed):
        chat.say("13 guests")
    assert "go through" not in chat.undo().text + chat.say("3 guests").text
    assert asides(chat, "action", "text")[2] == ("discarded", "13 guests")


@pytest.mark.parametrize("fail", [lambda c: c.edit({"guests": 13}), lambda c: c.rewrite(0, "13 guests")])
def test_the_next_edit_builds_on_a_failed_change(fail):
    chat = shop({13})
    chat.say("2 guests")
    for attempt in (fail, lambda chat: chat.edit({"day": "2031-03-04"})):
        with pytest.raises(RunFailed):
            attempt(chat)
    facts = chat.edit({"guests": 3}).facts
    assert (facts["guests"], str(facts["day"]), asides(chat, "reply")) == (3, "2031-03-04", [])


def test_a_failed_turn_outlasts_an_edit_that_did_not_mend_it():
    chat = shop({13})
    for attempt in (lambda: chat.say("13 guests"), lambda: chat.edit({"day": "2031-03-04"})):
        with pytest.raises(RunFailed):
            attempt()
    assert chat.edit({"guests": 2}).facts.keys() == {"guests", "day"}
    assert ([turn.text for turn in chat.turns], chat.workspace.verify()) == (["13 guests"], [])
