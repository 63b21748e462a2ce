import pytest
from click.testing import CliRunner

from benchmarks._postgres import sql
from benchmarks.postgres import compare
from benchmarks.postgres.crowd import crowd
from benchmarks.postgres.proxy import Proxy
from benchmarks.postgres.trips import round_trips

pytestmark = pytest.mark.slow


def test_the_proxy_counts_a_statement_once_however_long(url):
    import psycopg

    with Proxy(url) as proxy, psycopg.connect(proxy.url, autocommit=True) as db:
        before = proxy.trips
        for size in (1, 1_000_000, 1):
            db.execute("SELECT %s::text", ["x" * size])
        assert proxy.trips - before == 3


def test_round_trips_do_not_grow_with_the_graph(server_url):
    """The larger graph takes no snapshot in that many runs, so a new process reads all their headers."""
    small, large = (round_trips(server_url, "chain", size, history=90) for size in (10, 500))
    assert large["warm"] <= small["warm"] and large["new"] <= small["new"] + 2


def test_a_fan_outs_items_are_read_in_few_round_trips(server_url):
    small, large = (round_trips(server_url, "fan-out", size, history=3) for size in (10, 500))
    assert large["warm"] <= small["warm"] + 4 and large["new"] <= small["new"] + 6


def test_two_servers_lose_no_turn_and_execute_nothing_twice(url):
    result = crowd(url, conversations=4, servers=2, at_once=3, postmaster=None)
    assert [result[key] for key in ("turns", "errors", "lost_turns", "executed_twice")] == [20, 0, 0, 0]
    assert result["executions"] == 2 + 4 * 3  # the warm-up's, and a stay and two budgets each
    assert sql(url, "SELECT * FROM lineage_leases") == []


def test_without_a_server_the_part_is_skipped(monkeypatch):
    monkeypatch.setattr("benchmarks._postgres._binaries", lambda: None)
    done = CliRunner().invoke(compare.command)
    assert done.exit_code == 0 and "Skipped" in done.output
