import importlib
import os

import pytest

from benchmarks._postgres import Postgres, scratch_schema, why_unavailable

os.environ["COCOINDEX_DISABLE_USAGE_TRACKING"] = "1"


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """A test that needs PostgreSQL or a peer is slow without saying so."""
    for item in items:
        if {"server_url", "own_server"} & set(item.fixturenames) or item.get_closest_marker("peer"):
            item.add_marker(pytest.mark.slow)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("peer"):
        (module,) = mark.args
        try:
            importlib.import_module(module)
        except ModuleNotFoundError:
            stop = pytest.fail if os.environ.get("LINEAGE_TEST_PEERS") == "required" else pytest.skip
            stop(f"{module} is not installed; `make peers` installs it and runs this test.")


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch):
    """No test sees the developer's key, model server or store."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "LINEAGE_STORE"):
        monkeypatch.delenv(name, raising=False)


def _skip_unless_available(*, needs_server):
    if reason := why_unavailable(needs_server=needs_server):
        pytest.skip(reason)


@pytest.fixture(scope="session")
def own_server():
    """One that tests may stop, and that asks every role but `postgres` for its password."""
    _skip_unless_available(needs_server=True)
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def server_url(request):
    _skip_unless_available(needs_server=False)
    return os.environ.get("LINEAGE_TEST_POSTGRES") or request.getfixturevalue("own_server").url


@pytest.fixture
def url(server_url):
    with scratch_schema(server_url) as address:
        yield address


@pytest.fixture(params=["memory", "folder", pytest.param("postgres", marks=pytest.mark.slow)])
def location(request, tmp_path):
    """Each kind of store."""
    if request.param == "postgres":
        return request.getfixturevalue("url")
    return tmp_path / "store" if request.param == "folder" else ":memory:"
