"""What the first release wrote must open in every later one. Mend the code, never the files in `v1/`."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from click.testing import CliRunner

from lineage.cli import main
from lineage.nodes import Duration, Money
from lineage.pipelines import ScheduleTools, schedule, travel
from lineage.store.format import FORMAT_VERSION
from tests.promises.stored import RAN, Board, Brief, described, opened

HERE = Path(__file__).parent
V1 = HERE / "v1"
AT = "2026-07-19T09:00+09:00"
NOTICE = "By Hand: APPLES, 배 (2026-07-26)"


def command(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture
def store(tmp_path):
    RAN.clear()
    return shutil.copytree(V1 / "store", tmp_path / "store")


@pytest.fixture(params=["folder", "export file"])
def kims_store(request, store, tmp_path):
    if request.param == "folder":
        return store
    command("import", V1 / "export.jsonl", "--store", tmp_path / "imported")
    return tmp_path / "imported"


@pytest.fixture
def agenda(tmp_path):
    return shutil.copytree(V1 / "schedule", tmp_path / "schedule")


def test_each_format_version_has_fixtures_with_no_path_in_them():
    for version in range(1, FORMAT_VERSION + 1):
        folder = HERE / f"v{version}"
        assert (folder / "store" / "lineage-format").read_text().strip() == str(version)
        for file in filter(Path.is_file, folder.rglob("*")):
            assert not re.search(rb"/(home|Users|root|tmp|var|work)/|[A-Z]:\\\\", file.read_bytes()), file


def test_the_store_lists_its_workspaces_and_survives_gc(store):
    command("gc", "--store", store)
    assert [each["name"] for each in command("list", "--store", store)] == ["kim", "lee", "trip"]
    for name in ("kim", "lee", "trip"):
        command("verify", "-w", name, "--store", store)


def test_values_history_and_hashes_are_as_written(kims_store):
    with opened("kim", kims_store, Board()) as work:
        assert work.verify() == []
        assert described(work) == json.loads((V1 / "runs.json").read_text())
        first, pinned, head, undone = work.history()
        assert work.head == head
    due, fee = date(2026, 7, 26), Decimal("1.50")
    assert head["brief"] == Brief(title="farm news", due=due, fee=fee, tags={"a", "b"}, pages=(1, 2))
    assert (head["documents"], head["urgent"]) == ({"a": "red apples", "b": "노란 배"}, False)
    assert (head["summary"], head["notices"]) == ({"a": "APPLES", "b": "배"}, {"weekly": NOTICE})
    assert [first["report"], pinned["report"]] == ["Orchard News: APPLES, 배", "By Hand: APPLES, 배"]
    assert (head.pinned, head.conflicts, head.skipped) == (("heading",), ("heading",), ("alarm",))
    assert undone["alarm"] == "By Hand: APPLES, 배!"
    assert (first.usage.calls, first.usage["summary[a]"].input_tokens) == (2, 8)
    assert "brief.due" in head.why("notices")


def test_a_model_call_keeps_its_trace(kims_store):
    shown = json.dumps(command("show", "summary[a]", "--trace", "-w", "kim", "--store", kims_store))
    assert all(text in shown for text in ("Be brief.", "Summarise in a word: red apples", "APPLES"))


def test_it_replays_without_executing_or_acting(kims_store):
    board = Board()
    with opened("kim", kims_store, board) as work:
        head, run = work.head, work.run()
        assert (run, run.executed) == (head, ())
        assert [(each.key, each.status, each.receipt) for each in run.effects] == [
            ("weekly", "applied", {"posted": NOTICE})
        ]
        assert work.run({"urgent": True}, idempotency_key="third") == head
        assert work.redo()["alarm"] == "By Hand: APPLES, 배!"
    assert (RAN, board.calls) == ([], [])


def test_an_edit_reuses_old_results_and_carries_on_the_ledger(kims_store):
    board = Board()
    with opened("kim", kims_store, board) as work:
        work.run({"brief.title": "orchard news", "brief.due": "2026-07-19"})
        assert work.unpin("heading")["report"] == "Orchard News: APPLES, 배"
        assert work.verify() == []
    assert RAN == []
    assert board.calls[0] == ("weekly", NOTICE, "By Hand: APPLES, 배 (2026-07-19)")


def test_an_unfinished_run_resumes_with_what_it_had_finished(store):
    with opened("lee", store, Board()) as work:
        assert list(work.head["documents"]) == ["a", "b"]
        assert work.resume()["report"] == "By Hand: APPLES, 배, PLUMS, FIGS"
        assert work.verify() == []
    assert RAN == ["summary of green figs", "report", "notices"]


def test_a_conversation_keeps_its_turns_and_facts_and_goes_on(store):
    facts = {
        "hasDestination": "Tokyo",
        "hasCompanionType": "Friend",
        "hasPriority": "Gastronomy",
        "hasDuration": Duration(length=timedelta(days=4), nights=3),
        "hasBudget": Money(amount=2_000_000, currency="KRW", per="person"),
    }
    with travel.open("trip", store=store) as chat:
        said = ["친구랑 도쿄 가려고. 맛집이 제일 중요해.", "3박 4일이고 인당 100만원 정도."]
        assert [(turn.text, turn.at.isoformat()) for turn in chat.turns] == [
            (text, "2026-07-19T09:00:00+09:00") for text in said
        ]
        assert (chat.reply.facts, chat.reply.complete) == (facts, True)
        assert (len(chat.workspace.history()), chat.workspace.verify()) == (3, [])
        reply = chat.say("도쿄 말고 오사카")
        assert (reply.facts, reply.complete) == (facts | {"hasDestination": "Osaka"}, True)
        assert {"parse[0]", "parse[1]"} <= set(reply.run.reused)
        assert chat.workspace.verify() == []


def rows(agenda, query):
    with closing(sqlite3.connect(agenda / "schedule.sqlite")) as database:
        return database.execute(query).fetchall()


def items(agenda):
    tables = ("todos", "reminders", "schedules")
    return [row for name in tables for row in rows(agenda, f"SELECT id, title, date, start_time FROM {name}")]


ITEMS = [
    (1, "buy milk", "2026-07-24", None),
    (2, "take pills", "2026-07-20", "09:00"),
    (4, "개인 코칭", "2026-07-20", "11:00"),
]
AUDIT = "SELECT action FROM structured_requests ORDER BY id"


def test_the_schedule_database_opens_alone(agenda):
    assert rows(agenda, "PRAGMA user_version") == [(1,)]
    assert items(agenda) == ITEMS
    assert rows(agenda, AUDIT) == [("made",)] * 5 + [("amended",)]
    tools = ScheduleTools(agenda / "schedule.sqlite")
    assert tools.call("get_schedule", {"id": 4})["items"][0]["title"] == "개인 코칭"
    assert tools.call("save_schedule", {"title": "Review", "date": "2031-03-04"})["items"][0]["id"] == 5


def test_the_schedule_conversation_writes_nothing_again_and_still_owns_its_rows(agenda):
    audit = rows(agenda, AUDIT)
    with schedule.open("kim", store=agenda) as chat:
        assert (len(chat.turns), chat.turns[-1].text, chat.workspace.verify()) == (6, "아니 11시로", [])
        run = chat.workspace.run()
        assert not [name for name in run.executed if name.startswith("parse")]
        assert [effect.status for effect in run.effects] == ["applied"] * 5
        assert (items(agenda), rows(agenda, AUDIT)) == (ITEMS, audit)
        chat.say("아니 9시로", at=AT)
    assert items(agenda) == [*ITEMS[:2], (4, "개인 코칭", "2026-07-20", "09:00")]
