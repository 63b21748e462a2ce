"""PostgreSQL under processes that race, die and freeze, and a server that restarts."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks._postgres import scratch_schema, sql
from lineage import StoreError
from lineage.store.format import FORMAT_VERSION
from tests.store.worker import chain

leases = pytest.importorskip("lineage.store.postgres.leases", reason="needs the extra `postgres`")
from lineage.store.postgres.backend import PostgresBackend  # noqa: E402

pytestmark = pytest.mark.slow

EDIT = '{"n": 1}'


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ran():
    return Path("ran").read_text().split() if Path("ran").exists() else []


def until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def go(*children):
    for child in children:
        assert child.stdout.readline() == "ready\n", child.stderr.read()
    for child in children:
        print(file=child.stdin, flush=True)
    return children


def results(child):
    out, errors = child.communicate(timeout=60)
    assert (child.returncode, errors) == (0, "")
    return [json.loads(line) for line in out.splitlines()]


def held_in_second(child):
    Path("hold-second").touch()
    go(child)
    until(lambda: "second" in ran())
    return child


def test_processes_create_the_tables_at_once_and_all_their_edits_apply(url, spawn):
    edits = [[json.dumps({f"notes.{who}{n}": 1}) for n in range(8)] for who in "abcd"]
    for child in go(*(spawn(url, "shared", *each) for each in edits)):
        assert len(results(child)) == 8
    with chain.open("shared", store=url) as work:
        assert work.head["total"] == len(work.history()) == 32 and work.verify() == []
    assert ran() == ["first", "second"] and sql(url, "SELECT * FROM lineage_format") == [(FORMAT_VERSION,)]
    assert sql(url, "SELECT * FROM lineage_leases") == []


def test_a_node_that_outlasts_a_lease_runs_once(url, spawn):
    others = [spawn(url, name, EDIT) for name in "ab"]
    holder = held_in_second(spawn(url, "a", EDIT))
    go(*others)
    time.sleep(leases.LEASE_SECONDS + 1)
    Path("hold-second").unlink()
    assert [results(child) for child in (holder, *others)] == [[[1, holder.pid, holder.pid]]] * 3
    assert ran() == ["first", "second"]


def test_a_killed_holder_is_taken_over_within_five_seconds(url, spawn):
    holder = held_in_second(spawn(url, "a", EDIT))
    holder.kill()
    holder.wait()
    ((killed_at,),) = sql(url, "SELECT now()")
    Path("hold-second").unlink()
    # Read from the tables rather than timed, so that a busy machine cannot fail it.
    terms = sql(url, "SELECT expires FROM lineage_leases UNION SELECT expires FROM lineage_heartbeats")
    assert (max(terms)[0] - killed_at).total_seconds() < 4.5
    with chain.open("a", store=url) as work:
        assert work.resume()["second"] == [1, holder.pid, os.getpid()] and work.verify() == []
    assert ran() == ["first", "second", "second"]


def test_a_frozen_holder_cannot_move_the_head_later(url, spawn):
    holder = held_in_second(spawn(url, "a", EDIT))
    holder.send_signal(signal.SIGSTOP)
    Path("hold-second").unlink()
    with chain.open("a", store=url) as work:
        taken_over = work.run({"n": 2})
        holder.send_signal(signal.SIGCONT)
        assert holder.communicate(timeout=60)[1].startswith("HeadMoved")
        assert [run.id for run in work.history()] == [work.head.id] == [taken_over.id]
        assert work.verify() == []


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_run_outlives_a_restart_of_the_server(own_server, spawn, mode):
    with scratch_schema(own_server.url) as url:
        busy = spawn(url, "busy", *(json.dumps({f"notes.k{n}": 1}) for n in range(80)))
        with chain.open("busy", store=url) as work:
            work.run()
        Path("ran").unlink()
        holder = held_in_second(spawn(url, "a", EDIT))
        go(busy)
        assert busy.stdout.readline()  # it is in the midst of its writes
        own_server.stop(mode)
        Path("hold-second").unlink()
        own_server.start()
        assert results(holder) == [[1, holder.pid, holder.pid]]
        results(busy)
        with chain.open("busy", store=url) as work:
            assert [run["total"] for run in work.history()] == list(range(81)) and work.verify() == []
    assert ran() == ["first", "second"]


def test_a_run_that_gave_up_on_the_server_is_resumed(own_server, monkeypatch):
    monkeypatch.setattr("lineage.store.postgres.server.RECONNECT_SECONDS", 0.1)
    with scratch_schema(own_server.url) as url, chain.open("a", store=url) as work:
        Path("hold-second").touch()
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(work.run, {"n": 1})
            until(lambda: "second" in ran())
            own_server.stop("immediate")
            Path("hold-second").unlink()
            error = running.exception()
        time.sleep(1)  # the heartbeat gives up too, with the claims still in the table
        own_server.start()
        assert isinstance(error, StoreError) and "cannot be used" in str(error)
        # What it could not release must run out, even though its process is at work again.
        backend, other = work._timeline.store.backend, PostgresBackend(url)
        names = [name for (name,) in sql(url, "SELECT name FROM lineage_leases")]
        assert len(names) == 2 and backend.claim(["more"]) == ["more"]
        until(lambda: other.claim(names) == names)
        other.release(names)
        backend.release(["more"])
        assert work.resume()["second"][0] == 1 and work.verify() == []
    assert ran() == ["first", "second", "second"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_has_its_own_connections_and_claims(url):
    with chain.open("a", store=url) as work:
        work.run()
        backend = work._timeline.store.backend
        assert backend.claim(["parent's"])
        if not (pid := os.fork()):
            try:
                backend.release(["parent's"])
                for n in range(10):
                    work.run({f"notes.child{n}": 1})
                os._exit(len(backend.claim(["parent's"])))
            finally:
                os._exit(2)
        for n in range(10):
            work.run({f"notes.parent{n}": 1})
        assert os.waitpid(pid, 0)[1] == 0 and work.head["total"] == 20
        backend.release(["parent's"])
