"""PostgreSQL as an operator meets it: tables, roles, settings, and the other doors."""

import itertools
import json
import os
import subprocess
import sys
import threading

import pytest

from benchmarks._postgres import scratch_schema, sql, with_settings
from lineage import DefinitionError, InputError, StoreError
from lineage.pipelines import schedule, travel
from lineage.store.backend import Write
from lineage.store.connect import connect
from lineage.upkeep.transfer import export_workspace, import_workspace
from tests.support import trip

pytestmark = pytest.mark.slow

TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1"


def lineage(*arguments, cwd=None, **environment):
    command = [sys.executable, "-m", "lineage", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=os.environ | environment)


def test_opening_and_reading_create_nothing(url):
    pipeline, _ = trip()
    with pipeline.open("kim", store=url) as work:
        assert (work.head, work.history()) == (None, []) and work.preview().will_run
        work.delete()
        assert lineage("list", "--store", url).returncode == 0 and sql(url, TABLES) == []
        work.run()
    assert sql(url, TABLES) == [(f"lineage_{name}",) for name in ("format", "heartbeats", "leases", "rows")]


def test_a_newer_format_is_refused_and_left_alone(url):
    pipeline, _ = trip()
    with pipeline.open("kim", store=url) as work:
        work.run()
    sql(url, "UPDATE lineage_format SET version = 99")
    before = sql(url, "SELECT * FROM lineage_rows ORDER BY key")
    done = lineage("say", "travel", "Tokyo", "--store", url)
    assert done.returncode and "format version 99" in done.stderr and "Traceback" not in done.stderr
    assert sql(url, "SELECT * FROM lineage_rows ORDER BY key") == before


def test_two_schemas_are_two_stores(url, server_url):
    pipeline, _ = trip()
    with scratch_schema(server_url) as other, pipeline.open("kim", store=url) as work:
        with connect(other).backend.exclusive():
            work.run()
        with pipeline.open("kim", store=other) as work:
            assert work.head is None


def test_a_role_that_may_only_read(own_server):
    pipeline, probe = trip()
    with scratch_schema(own_server.url) as url, pipeline.open("kim", store=url) as work:
        run = work.run()
        probe.take()
        sql(url, "CREATE ROLE reader LOGIN PASSWORD 'r' IN ROLE pg_read_all_data")
        with pipeline.open("kim", store=with_settings(url, user="reader", password="r")) as reading:
            assert reading.head["plan"] == run["plan"] and reading.verify() == []
            assert reading.preview({"facts.budget": 1}).will_run == ("hotel",)
            with pytest.raises(StoreError, match="permission denied"):
                reading.run({"facts.budget": 1})
    assert probe.take() == []


def test_a_database_in_sql_ascii(own_server):
    sql(own_server.url, "CREATE DATABASE plain ENCODING SQL_ASCII TEMPLATE template0")
    store = connect(with_settings(own_server.url, dbname="plain"))
    store.backend.write(Write(puts={"a": b"1"}))
    assert store.backend.get_many(["a"]) == {"a": b"1"}


def test_a_stricter_isolation_level_does_not_hide_gc_from_a_waiting_writer(own_server):
    sql(own_server.url, "CREATE DATABASE strict")
    sql(own_server.url, "ALTER DATABASE strict SET default_transaction_isolation = 'repeatable read'")
    backend = connect(with_settings(own_server.url, dbname="strict")).backend
    write = Write(adds={"blob": b"1"})
    backend.write(write)
    writer = threading.Thread(target=backend.write, args=(write,))
    with backend.exclusive():
        writer.start()
        writer.join(0.3)
        backend.write(Write(deletes=["blob"]))
    writer.join()
    assert backend.get("blob") == b"1"


def test_a_statement_whose_answer_was_lost_is_not_applied_twice(url, monkeypatch):
    from psycopg import OperationalError

    from lineage.store.postgres import backend, server

    rows_of, turns = server.rows_of, itertools.count()

    def every_other_is_lost(db, statement, values=()):
        rows = rows_of(db, statement, values)
        if values and next(turns) % 2 == 0:
            raise OperationalError("connection lost")
        return rows

    for module in (backend, server):
        monkeypatch.setattr(module, "rows_of", every_other_is_lost)
    pipeline, probe = trip()
    with pipeline.open("kim", store=url) as work:
        run = work.run()
        with work.fork("copy") as copy:
            assert [each.id for each in copy.history()] == [run.id] and copy.verify() == []
    assert probe.take() == ["hotel", "plan", "sights"] and next(turns) > 10


def test_a_write_too_large_for_the_server_is_refused(url):
    with pytest.raises(StoreError, match="at most 1 GB"):
        connect(url).backend.write(Write(puts=dict.fromkeys(map(str, range(1001)), bytes(10**6))))


@pytest.mark.parametrize("route", list(itertools.permutations(range(3))), ids=str)
def test_a_workspace_moves_between_stores_with_its_identities(url, tmp_path, route):
    stores = [connect([":memory:", tmp_path / "store", url][index]) for index in route]
    pipeline, probe = trip()
    with pipeline.open("kim", store=stores[0]) as work:
        runs = [work.run(), work.run({"facts.budget": 2}), work.pin("sights", ["Ueno"])]
    probe.take()
    for source, target in itertools.pairwise(stores):
        export_workspace(source, "kim", tmp_path / "kim.jsonl")
        import_workspace(target, tmp_path / "kim.jsonl")
        with pipeline.open("kim", store=target) as work:
            facts = [[(r.id, r.identity("plan"), r["plan"]) for r in each] for each in (runs, work.history())]
            assert facts[0] == facts[1] and work.run().id == runs[-1].id and work.verify() == []
    assert probe.take() == []


def test_export_and_import_on_the_command_line(url, tmp_path):
    with travel.open("kim", store=tmp_path / "a") as chat:
        said = chat.say("Tokyo with friends").run
    for source, target in itertools.pairwise([tmp_path / "a", url, tmp_path / "b"]):
        for command, store in (("export", source), ("import", target)):
            done = lineage(command, tmp_path / "kim.jsonl", "--store", store)
            assert done.returncode == 0, done.stderr
    with travel.open("kim", store=tmp_path / "b") as chat:
        head = chat.workspace.head
        assert (head.id, head.identity("question")) == (said.id, said.identity("question"))


def test_schedule_needs_a_database_of_its_own(url, tmp_path):
    with pytest.raises(InputError, match="db="):
        schedule.open("kim", store=url)
    with schedule.open("kim", store=url, db=tmp_path / "agenda.sqlite") as chat:
        chat.say("lunch with Ana tomorrow at noon")
        assert len(chat.turns) == 1


def test_the_router(url):
    fastapi = pytest.importorskip("fastapi")
    from fastapi.testclient import TestClient

    from lineage.web import router

    app = fastapi.FastAPI()
    app.include_router(router(travel, store=url))
    with TestClient(app) as client:
        for text in ("I want to go to Tokyo", "with friends"):
            reply = client.post("/api/workspaces/kim/say", json={"text": text}).json()
        assert reply["facts"] == {"hasDestination": "Tokyo", "hasCompanionType": "Friend"}
        assert "kim" in json.dumps(client.get("/api/workspaces").json())
    with travel.open("kim", store=url) as chat:
        assert chat.workspace.head.id == reply["run"]


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(DefinitionError, match=r"pip install .*\[postgres\]"):
        travel.open("kim", store="postgresql://127.0.0.1/unused")


def test_no_setting_outlasts_a_transaction(url):
    """Behind a pooler, a session is shared with other clients, and is another one each time."""
    backend = connect(url).backend
    backend.write(Write(puts={"a": b"1"}))
    backend.release(backend.claim(["a"]))
    with backend.exclusive():
        backend.write(Write(deletes=["a"]))
    (session,) = backend._server._idle
    changed = "SELECT name FROM pg_settings WHERE source = 'session' AND name != 'transaction_isolation'"
    assert session.execute(changed).fetchall() == []
    session.execute("SET default_transaction_isolation = 'serializable'")
    backend.write(Write(puts={"a": b"2"}))
    assert backend.get("a") == b"2"
