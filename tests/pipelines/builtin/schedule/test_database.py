import contextlib
import datetime as dt
import itertools
import json
import random
import sqlite3

import pytest

from lineage import EffectConflict, InputError, StoreError
from lineage.pipelines import schedule
from lineage.pipelines.builtin.schedule import database
from lineage.pipelines.builtin.schedule.database import Database, Locked
from lineage.pipelines.builtin.schedule.guard import confirmation_of
from lineage.pipelines.builtin.schedule.items import Change, Details, Request, Selection
from tests.pipelines.builtin.schedule.storage import actions, items, sql

DAY = dt.date(2031, 3, 4)
SAVE = 'Save "Review" on 2031-03-04 at 10:00'
_numbers = itertools.count()


@pytest.fixture
def db(tmp_path):
    return Database(tmp_path / "schedule.sqlite")


def save(title="Review", kind="personal_schedule", **rest):
    return Request(operation="save", details=Details(kind=kind, title=title, date=DAY, **rest))


def about(db, number, **change):
    selection = Selection(ids=(number,))
    operation, change = ("update", Change(**change)) if change else ("delete", None)
    return Request(operation=operation, selection=selection, change=change, found=db.find(selection))


def apply(db, record, old, new):
    return db.apply(record, old, new, f"{record}:{next(_numbers)}:call")


def statuses(chat):
    return [effect.status for effect in chat.workspace.head.effects]


def test_the_kind_decides_the_table_and_an_id_moves_with_its_item(db):
    assert (db.find(Selection()), db.revision(), db.path.exists()) == ((), 0, False)
    for kind in ("personal_schedule", "todo", "group_schedule", "reminder"):
        apply(db, kind, None, save(kind=kind, start_time=dt.time(9, 5)))
    apply(db, "move", None, about(db, 1, kind="todo"))
    ids = [sql(db.path, f"SELECT id FROM {table}") for table in ("schedules", "todos", "reminders")]
    assert (ids, items(db.path)[1]) == ([[(3,)], [(1,), (2,)], [(4,)]], ("Review", "2031-03-04", "09:05"))


@pytest.mark.parametrize(
    "title",
    [
        'Kim\'s "day"',
        "'); DROP TABLE schedules; --",
        "🎉 👩‍👩‍👧 생일",
        "\0a\0b",
        "%_\\",
        "007",
        "가" * 200_000,
    ],
    ids=["quotes", "sql", "emoji", "nul", "wildcards", "digits", "long"],
)
def test_a_title_stays_text(db, title):
    apply(db, "other", None, save("plain"))
    apply(db, "a", None, request := save(title))
    assert [item.title for item in db.find(Selection(title=title))] == [title] == [items(db.path)[2][0]]
    [[whole]] = sql(db.path, "SELECT request FROM structured_requests WHERE id = 2")
    assert Request.model_validate_json(whole) == request
    apply(db, "b", None, deletion := about(db, 2))
    apply(db, "b", deletion, None)
    assert items(db.path)[2][0] == title


def test_a_repeated_call_returns_its_receipt_and_writes_nothing(db):
    first, second = (db.apply("a", None, save(), "a:1:call") for _ in range(2))
    assert (first, len(items(db.path)), actions(db.path)) == (second, 1, ["made"])


def test_every_request_is_audited_for_good(db):
    unknown = Request(operation="unknown", ready=False, said=("날씨 어때?",))
    for record, old, new in (("u", None, unknown), ("a", None, save()), ("a", save(), save("B"))):
        apply(db, record, old, new)
    apply(db, "a", save("B"), None)
    for statement in (
        "DELETE FROM structured_requests",
        "UPDATE structured_requests SET request = ''",
        "REPLACE INTO structured_requests VALUES (1, '', '', '', '', '', '', '')",
        "REPLACE INTO structured_requests SELECT NULL, '', idempotency_key, action, '', '', '', ''"
        " FROM structured_requests",
    ):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            sql(db.path, statement)
    assert actions(db.path) == ["made", "made", "amended", "withdrawn"]
    [(kind, whole)] = sql(db.path, "SELECT kind, request FROM structured_requests WHERE id = 1")
    assert (kind, json.loads(whole)["said"]) == ("unknown", ["날씨 어때?"])


@pytest.mark.parametrize("table", ["structured_requests", "schedules"])
def test_the_item_and_its_audit_row_are_one_transaction(db, table):
    apply(db, "a", None, save())
    sql(db.path, f"CREATE TRIGGER full BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'full'); END")
    with pytest.raises(StoreError, match="full"):
        apply(db, "b", None, save())
    assert (list(items(db.path)), actions(db.path), db.revision()) == ([1], ["made"], 1)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE schedules SET title = 'theirs'",
        "DELETE FROM schedules",
        "REPLACE INTO schedules (id, title, date) VALUES (1, 'theirs', '2031-01-01')",
        "UPDATE schedules SET id = 9",
    ],
)
def test_a_change_with_plain_sql_is_a_conflict(db, statement):
    apply(db, "a", None, save())
    stale = [("a", save(), save("B")), ("a", save(), None)]
    stale += [("b", None, about(db, 1)), ("c", None, about(db, 1, title="C"))]
    sql(db.path, statement)
    theirs = items(db.path)
    for call in stale:
        with pytest.raises(EffectConflict, match="#1 has been"):
            apply(db, *call)
    assert (items(db.path), actions(db.path)) == (theirs, ["made", *["refused"] * 4])
    assert {item.id: item.title for item in db.find(Selection())} == {k: v[0] for k, v in theirs.items()}


def test_rows_inserted_with_plain_sql_share_the_series_of_ids(db):
    apply(db, "a", None, save())
    for table in ("todos", "schedules", "reminders"):
        sql(db.path, f"INSERT INTO {table} (title, date) VALUES (?, '2031-03-04')", table)
    with pytest.raises(sqlite3.IntegrityError, match="another table"):
        sql(db.path, "INSERT INTO todos (id, title, date) VALUES (1, 'twin', '2031-03-04')")
    apply(db, "b", None, save("last"))
    apply(db, "c", None, deletion := about(db, 2))
    apply(db, "c", deletion, None)
    titles = [item.title for item in db.find(Selection())]
    assert titles == ["Review", "todos", "schedules", "reminders", "last"]


def test_a_change_keeps_the_users_own_columns_and_the_past_stays_readable(db):
    apply(db, "a", None, first := save(start_time=dt.time(9, 0, 30)))
    sql(db.path, "ALTER TABLE schedules ADD COLUMN note TEXT")
    apply(db, "a", first, save("B"))
    sql(db.path, "UPDATE schedules SET note = 'mine'")
    apply(db, "b", None, about(db, 1, title="C"))
    assert sql(db.path, "SELECT title, note FROM schedules") == [("C", "mine")]
    assert [db.find(Selection(), revision)[0].title for revision in (1, 2, 4)] == ["Review", "B", "C"]


def test_storage_guards_deletes_by_itself(db):
    for record in "ab":
        apply(db, record, None, save(start_time=dt.time(17)))
    found, other_day = db.find(Selection()), DAY + dt.timedelta(1)
    for parts in (
        {},
        {"selection": Selection(after=dt.time(17))},
        {"selection": Selection(title="Review")},
        {"selection": Selection(until=DAY)},
        {"selection": Selection(ids=(1,))},
        {"selection": Selection(date=other_day)},
        {"selection": Selection(everything=True)},
        {"selection": Selection(everything=True), "confirmation": confirmation_of(found[:1])},
        {"selection": Selection(everything=True, title="Review"), "confirmation": confirmation_of(found)},
        {"operation": "update"},
        {"operation": "save"},
    ):
        with pytest.raises(InputError):
            apply(db, "d", None, Request(**{"operation": "delete", "found": found, **parts}))
    misdated = tuple(item.model_copy(update={"date": other_day}) for item in found)
    with pytest.raises(EffectConflict):
        apply(db, "d", None, Request(operation="delete", selection=Selection(date=other_day), found=misdated))
    apply(db, "later", None, save())
    agreed = {"selection": Selection(everything=True), "confirmation": confirmation_of(found)}
    apply(db, "d", None, Request(operation="delete", found=found, **agreed))
    assert list(items(db.path)) == [3]


def test_files_that_are_not_ours_are_left_as_they_are(tmp_path):
    newer, foreign, text = (tmp_path / name for name in ("newer", "foreign", "text"))
    apply(Database(newer), "a", None, save())
    assert sql(newer, "PRAGMA user_version") == [(1,)]
    sql(newer, "PRAGMA user_version = 2")
    sql(foreign, "CREATE TABLE schedules (id)")
    text.write_text("my notes\n" * 50)
    for path, message in (
        (newer, "schema version 2"),
        (foreign, "another program"),
        (text, "not a database"),
    ):
        before = path.read_bytes()
        with pytest.raises(StoreError, match=message):
            apply(Database(path), "b", None, save())
        with pytest.raises(StoreError, match=message):
            Database(path).find(Selection())
        assert path.read_bytes() == before
    for path in (tmp_path, text / "locked" / "db", tmp_path / ("x" * 300)):
        with pytest.raises(StoreError, match="cannot be used") as caught:
            apply(Database(path), "b", None, save())
        assert not isinstance(caught.value, Locked)


def test_a_replaced_database_is_not_written_by_old_requests(db):
    apply(db, "a", None, save())
    db.path.unlink()
    apply(db, "b", None, save("theirs"))
    with pytest.raises(EffectConflict, match="replaced"):
        apply(db, "a", save(), None)
    assert items(db.path)[1][0] == "theirs"


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_lock_leaves_the_save_pending_until_resume(db, tmp_path, monkeypatch, earlier):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0.05)
    chat = schedule.open("a", store=tmp_path)
    for _ in range(earlier):
        apply(db, "other", None, save())
    with contextlib.closing(sqlite3.connect(db.path, isolation_level=None)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        assert "Saved" not in chat.say(SAVE).text
        assert statuses(chat) == ["pending"] and "locked" in chat.workspace.head.effects[0].reason
    assert "Saved" in chat.resume().text
    assert (len(items(db.path)), actions(db.path)) == (earlier + 1, ["made"] * (earlier + 1))


@pytest.mark.slow
def test_requests_that_rest_on_each_other_can_be_undone_and_redone(db, tmp_path):
    chat, seen = schedule.open("a", store=tmp_path), [{}]
    for text in (SAVE, "no, at 11:00", "change #1 to 14:00", "change #1 to 15:00", "delete #1"):
        chat.say(text)
        seen.append(items(db.path))
    assert [each[1][2] for each in seen[1:-1]] == ["10:00", "11:00", "14:00", "15:00"]
    for move, expected in [(chat.undo, seen[-2::-1]), (chat.workspace.redo, seen[1:])] * 2:
        for each in expected:
            move()
            assert items(db.path) == each


@pytest.mark.parametrize("texts", [[SAVE], [SAVE, "change #1 to 14:00"]])
def test_a_fork_does_not_bring_back_what_its_source_took_back(db, tmp_path, texts):
    chat = schedule.open("a", store=tmp_path)
    for text in texts:
        chat.say(text)
    chat.workspace.fork("b")
    chat.undo()
    left, fork = items(db.path), schedule.open("b", store=tmp_path)
    fork.rewrite(len(texts) - 1, texts[-1].replace(":00", ":30"))
    fork.workspace.approve("requests", fork.workspace.head.digest("requests"))
    assert (statuses(fork)[-1], items(db.path)) == ("conflict", left)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_no_conversation_overwrites_or_brings_back_what_another_changed(seed, db, tmp_path):
    """Only a new request that names a row may change another's; an old one only as it last left the row."""
    rng, minutes = random.Random(seed), (f"{h}:{m:02}" for h in range(13, 23) for m in range(60))
    chats = {name: schedule.open(name, store=tmp_path) for name in "ab"}
    # Every time is used once, so a row's content tells who wrote it.
    known = {name: set() for name in chats}
    deleter, changes = {}, 0
    for _ in range(40):
        name = rng.choice("ab")
        chat, before = chats[name], items(db.path)
        number = rng.choice([*before] or [1])
        saving = f'Save "Review" on 2031-03-04 at {next(minutes)}'
        texts = [saving, f"change #{number} to {next(minutes)}", f"delete #{number}"]
        move = rng.choice([*texts, *texts[:2], "amend", "undo", "undo", "redo", "rewrite", "run", "resume"])
        with contextlib.suppress(InputError):
            if move in texts:
                known[name] |= {before[number]} if move != saving and before else set()
                chat.say(move)
            elif move == "amend":
                chat.say(f"no, at {next(minutes)}")
            elif move == "rewrite":
                chat.rewrite(rng.randrange(len(chat.turns) or 1), saving)
            elif chat.turns or move != "run":
                getattr(chat.workspace, move)()
        after = items(db.path)
        for each in {*before, *after}:
            if before.get(each) == after.get(each):
                continue
            changes += 1
            assert move != "run", "a replay wrote"
            assert before[each] in known[name] if each in before else deleter.get(each, name) == name
            if each in after:
                known[name].add(after[each])
            else:
                deleter[each] = name
    assert changes >= 5
