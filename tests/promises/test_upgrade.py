"""An upgrade of lineage executes none of a user's nodes, and keeps their pins and rerolls as they were."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from benchmarks._postgres import sql
from lineage.history.run import view_of
from lineage.pipelines import schedule, travel
from lineage.store.connect import connect
from lineage.store.format import FORMAT_VERSION
from lineage.upkeep.gc import collect_garbage
from lineage.upkeep.transfer import import_workspace
from lineage.views.chat import dialogue_data
from lineage.workspace import timeline_of
from tests.promises import agent, library, priced, stored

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
        assert set(run.executed) <= {"accumulate", "completeness", "question"}  # whose revisions were raised
        assert (run.conflicts, chat.reply.facts["hasDestination"]) == ((), "Tokyo")
    with schedule.open("agenda", store=store, db=tmp_path / "store" / "schedule.sqlite") as chat:
        run = chat.workspace.run()
        assert (
            set(run.executed) <= {"accumulate", "completeness", "listing", "requests", "request"}
            and not run.conflicts
        )
        assert [effect.status for effect in run.effects] == ["applied"] * 5


def test_a_schedules_requests_keep_their_digest_for_the_nodes_that_read_them(store, tmp_path):
    with schedule.open("agenda", store=store, db=tmp_path / "store" / "schedule.sqlite") as chat:
        before = view_of(chat.workspace.head).state.get("requests").digest
        run = chat.workspace.run()
        assert view_of(run).state.get("requests").digest == before
        assert (chat.workspace.run(), chat.workspace.verify()) == (run, [])
        assert len(chat.say("dentist tomorrow at 3pm").run["requests"]) == len(run["requests"]) + 1
        assert chat.undo().run["requests"] == run["requests"]


def test_postgres_tables_keep_an_unfinished_run_and_the_ledger(tables):
    stored.RAN.clear()
    board = stored.Board()
    with stored.opened("kim", tables, board) as work:
        assert (work.run() == work.head, work.verify(), board.calls, stored.RAN) == (True, [], [], [])
    with stored.opened("lee", tables, board) as work:
        assert work.resume()["report"] == "By Hand: APPLES, 배, PLUMS, FIGS"
    assert stored.RAN == ["summary of green figs", "report", "notices"]


def test_an_older_store_gets_the_new_version_at_its_first_write_and_not_before(store):
    def version():
        if isinstance(store, Path):
            return int((store / "lineage-format").read_text())
        return sql(store, "SELECT version FROM lineage_format")[0][0]

    work, _ = priced.open_quote(store, "A longer stay")
    with work:
        assert (work.head.usage.cost, version()) == (None, 1)
        assert work.run({"stay.nights": 2})["offer"] == "A longer stay"
        assert (version(), work.verify()) == (FORMAT_VERSION, [])


@pytest.mark.parametrize("kept_in", ["folder", "export file", "postgres"])
def test_saved_replies_and_steps_of_format_2_are_used(kept_in, tmp_path, request):
    fixtures, store = V1.with_name("v2"), tmp_path / "store"
    if kept_in == "folder":
        shutil.copytree(fixtures / "store", store)
    elif kept_in == "export file":
        import_workspace(connect(store), fixtures / "export.jsonl")
    else:
        sql(store := request.getfixturevalue("url"), (fixtures / "postgres.sql").read_text(encoding="utf-8"))
    agent.RAN.clear()
    work, model = agent.opened(store, "Four and five.")
    with work:
        assert (work.head["answer"], work.head.usage.cost > 0) == ("There are five.", True)
        assert (work.resume()["answer"], len(model.calls), agent.RAN) == ("Four and five.", 1, [])
        assert (work.head.usage.calls, work.verify()) == (3, [])


@pytest.fixture(params=["folder", "export file"])
def library_store(request, tmp_path):
    fixtures, store = V1.with_name("v2") / "library", tmp_path / "store"
    library.RAN.clear()
    if request.param == "folder":
        shutil.copytree(fixtures / "store", store)
    else:
        for file in fixtures.glob("*.jsonl"):
            import_workspace(connect(store), file)
    collect_garbage(connect(store))
    return store


def test_collections_pins_and_questions_of_format_2_are_carried_on(library_store):
    notes = ["first", *library.NOTES[:4], "note five", *library.NOTES[5:]]
    with library.opened(library.library, library_store, table := library.Table()) as work:
        assert (work.head["shelf"], work.head["padded"]) == (7, ["-" * 1000] * 70)
        assert [question.text for question in work.questions] == ["Which shelf is B on?"]
        run = work.answer(work.questions[0].id, 9)
        assert (run["shelf"], run["blurb"]) == (9, "Hello. This is B, revision 1. It has notes.")
        assert run["double"] == dict.fromkeys(map(str, range(33)), 2) | {"7": 8}
        assert run["word"] == [note.split() for note in notes]
        assert (run["vector"][5], run["weights"].tolist()) == ([b"note", b"five"], [[1, 0], [0, 1]])
        assert (library.RAN, table.calls, len(run.effects)) == ([], [], 34)
        work.run({"note.0": "note 1st"})
        assert (library.RAN, work.verify()) == (["note 1st", "1st"], [])
    assert table.calls == [("first", 5, None), ("note 1st", None, 8)]


def test_requests_and_replies_of_format_2_are_carried_on(library_store):
    with library.opened(library.table, library_store, table := library.Table()) as chat:
        shown = dialogue_data(chat, timeline_of(chat.workspace), view_of(chat.workspace.head))
        assert "R-table" in shown["entries"][1]["reply"] and chat.reply.confirming
        chat.say("yes")
        assert [request.facts for request in chat.requests] == [{"guests": 4}, {"guests": 3}]
        assert (table.calls, chat.workspace.verify()) == ([("table", None, 3)], [])
