"""No piece of a password is shown or stored, however the address is written."""

import logging
import socket
import traceback
from urllib.parse import quote

import pytest

from benchmarks._postgres import sql
from lineage import StoreError
from tests.store.test_postgres import lineage
from tests.support import trip

pytestmark = pytest.mark.slow

PASSWORD = "zebra!:quartz"
AWKWARD = "zebra@/%?&# quartz"


def shows_password(*things):
    return any(piece in str(thing) for thing in things for piece in ("zebra", "quartz", "987654"))


@pytest.fixture(scope="module")
def place(own_server):
    for role, password in {"plain": PASSWORD, "awkward": AWKWARD}.items():
        sql(own_server.url, f"CREATE ROLE {role} LOGIN PASSWORD '{password}'")
        sql(own_server.url, f"CREATE SCHEMA AUTHORIZATION {role}")
    return f"127.0.0.1:{own_server.port}"


@pytest.fixture
def closed():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize(
    "address",
    [
        f"postgresql://plain:{PASSWORD}@HERE/postgres",
        f"postgres://awkward:{quote(AWKWARD, safe='')}@HERE/postgres",
        f"postgresql+psycopg://HERE/postgres?user=plain&password={PASSWORD}",
        f" postgresql://awkward@HERE/postgres?password={quote(AWKWARD, safe='')}\n",
    ],
    ids=range(4),
)
def test_a_right_password(place, address, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "psycopg")
    url, (pipeline, _) = address.replace("HERE", place), trip()
    with pipeline.open("kim", store=url) as work:
        run, store = work.run(), work._timeline.store
        assert not shows_password(repr(work), repr(run), store, store.backend, store.backend.label)
    rows = sql(url.strip().replace("+psycopg", ""), "SELECT * FROM lineage_rows")
    assert rows and not shows_password(rows, caplog.text)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://plain:zebra@HERE/postgres",
        "postgresql://plain@HERE/postgres?password=zebra",
        f"postgresql://plain:{PASSWORD}@HERE/absent",
        "postgresql://plain:zebra@CLOSED/postgres",
        "postgresql://plain:zebra@HERE/postgres?sslmode=wrong",
        "postgresql://plain:zebra@HERE/postgres?connect_timeout=soon",
        "postgresql://plain:zebra@HERE/postgres?unknown=1",
        f"postgresql://awkward:{AWKWARD}@HERE/postgres",
        "postgresql://plain:zebra@quartz@HERE/postgres",
        "postgresql://127.0.0.1:zebra/quartz@HERE/postgres",
        "postgresql://plain:zebra%ffquartz@HERE/postgres",
        "postgresql://plain:zebra%quartz@HERE/postgres",
        "postgresql://plain:zebra\udcff@HERE/postgres",
        "postgresql://plain%3Azebra@HERE/postgres",
        "postgresql://127.0.0.1:zebra/postgres",
        "postgresql://127.0.0.1:987654/postgres",
        "postgresql://plain:zebra@[::1/postgres",
        "postgresql://plain@HERE/postgres&password=zebra",
        "postgresql://plain@HERE/postgres?password=zebra&quartz",
        "postgresql://127.0.0.1?password=zebra@HERE",
        "postgresql:/plain:zebra@HERE/postgres",
        "postgresql//plain:zebra@HERE/postgres",
        "POSTGRESQL://plain:zebra@HERE/postgres",
        "jdbc:postgresql://HERE/postgres?password=zebra",
        "plain:zebra@HERE/postgres",
        "host=127.0.0.1 password=zebra",
    ],
    ids=ascii,
)
def test_a_wrong_address(place, closed, address, caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.DEBUG, "psycopg")
    url, (pipeline, _) = address.replace("HERE", place).replace("CLOSED", closed), trip()
    with pytest.raises(StoreError) as caught:
        pipeline.open("kim", store=url).run()
    error = caught.value
    assert not shows_password(traceback.format_exception(error), repr(error), caplog.text)
    assert (error.__cause__, error.__context__) == (None, None) and list(tmp_path.iterdir()) == []


def test_the_command_line(place, closed, tmp_path):
    url = f"postgresql://plain:{PASSWORD}@{place}/postgres"
    calls = [
        lineage("say", "travel", "Tokyo", "-w", "cli", "--json", LINEAGE_STORE=url),
        lineage("export", tmp_path / "cli.jsonl", "-w", "cli", "--store", url),
        lineage("log", "-w", "absent", "--store", url),
        lineage("list", "--json", LINEAGE_STORE=url.replace(place, closed)),
        lineage("say", "--help", LINEAGE_STORE=url),
    ]
    assert [bool(call.returncode) for call in calls] == [False, False, True, True, False]
    printed = [call.stdout + call.stderr for call in calls]
    assert f"postgresql://plain@{place}/postgres" in printed[2] and "Traceback" not in str(printed)
    assert not shows_password(printed, (tmp_path / "cli.jsonl").read_text())
