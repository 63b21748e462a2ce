"""An upgrade of lineage executes none of a user's nodes, and keeps their pins and rerolls as they were."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from benchmarks._postgres import sql
from lineage.pipelines import schedule, travel
from tests.promises import priced, stored

V1 = Path(__file__).with_name("v1")


@pytest.fixture(params=["folder", "postgres"])
def store(request, tmp_path):
    priced.RAN.clear()
    folder = shutil.copytree(V1 / "shipped", tmp_path / "store")
    return folder if request.param == "folder" else request.getfixturevalue("tables")


@pytest.fixture
def tables(url):
    sql(url, (V1 / "postgres.sql").read_text(encoding="utf-8"))
    return url


def test_nodes_that_name_money_keep_their_pin_and_their_reroll(store):
    work, model = priced.open_quote(store)
    with work:
        head, run = work.head, work.run()
        assert (run, run.pinned, run.conflicts, work.verify()) == (head, ("deposit",), (), [])
    assert (run["price"].amount, run["deposit"].amount) == (Decimal(800), Decimal(50))
    assert (run["offer"], priced.RAN, model.calls) == ("Third offer", [], [])


def test_a_users_dialogue_keeps_its_lookup_and_its_pinned_branch(store):
    with priced.repair.open("repair", store=store) as chat:
        run = chat.workspace.run()
        assert (run.pinned, run.conflicts, chat.workspace.verify()) == (("visit",), (), [])
        assert (chat.reply.plan, chat.reply.facts["serial"]) == ({"visit": "Come at noon"}, "SN731")
        assert priced.RAN == []
        assert chat.workspace.unpin("visit")["visit"] == "Repair on 2026-07-20, 200, True"
    assert priced.RAN == []


def test_the_memo_asks_its_model_nothing(store):
    work, model = priced.open_memo(store)
    with work:
        run = work.run()
    assert (run.executed, run.pinned, run.conflicts, model.calls) == (
        (),
        ("recommendation_criteria",),
        (),
        [],
    )


def test_travel_and_schedule_keep_their_readings(store, tmp_path):
    with travel.open("trip", store=store) as chat:
        run = chat.workspace.run()
        assert (run.executed, run.conflicts, chat.reply.facts["hasDestination"]) == ((), (), "Tokyo")
    with schedule.open("agenda", store=store, db=tmp_path / "store" / "schedule.sqlite") as chat:
        run = chat.workspace.run()
        assert ([name for name in run.executed if name != "listing"], run.conflicts) == ([], ())
        assert [effect.status for effect in run.effects] == ["applied"] * 5


def test_postgres_tables_keep_an_unfinished_run_and_the_ledger(tables):
    stored.RAN.clear()
    board = stored.Board()
    with stored.opened("kim", tables, board) as work:
        assert (work.run() == work.head, work.verify(), board.calls, stored.RAN) == (True, [], [], [])
    with stored.opened("lee", tables, board) as work:
        assert work.resume()["report"] == "By Hand: APPLES, 배, PLUMS, FIGS"
    assert stored.RAN == ["summary of green figs", "report", "notices"]
