"""Workers that die, keys, and the command line."""

import gc
import json
import logging
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from distributed import Client

from lineage import Model, Pipeline, RunFailed
from lineage.cli import main
from tests.execution.remote.support import Log, dask_client, logged, processes, until
from tests.model.server import ChatServer, failure
from tests.support import stored_bytes

pytestmark = pytest.mark.slow

WORKERS_KEY, OUR_KEY, GIVEN_KEY = (f"sk-{name}-0123456789abcdef" for name in ("workers", "ours", "given"))
ITEMS = list(range(12))


@pytest.fixture(scope="module")
def client():
    with dask_client(env={"OPENAI_API_KEY": WORKERS_KEY}, silence_logs=logging.INFO) as client:
        yield client


def gated(folder):
    """Items from 4 on wait for the test. Like a model, each answers differently every time."""
    pipeline, log = logged(folder)
    pipeline.input("items", list[int])

    @pipeline.node(each="items", on_error="skip")
    def samples(items: int, log: Log) -> str:
        log(str(items))
        if items >= 4:
            log.wait_at_gate()
        return os.urandom(8).hex()

    @pipeline.node
    def joined(samples: list[str]) -> str:
        return " ".join(samples)

    return pipeline, log


def interrupted(work, log, harm):
    """Runs, and calls `harm` with a busy worker's pid."""
    with ThreadPoolExecutor(1) as background:
        running = background.submit(work.run, {"items": ITEMS})
        try:
            harm(until(lambda: [pid for name, pid in log.rows() if int(name) >= 4])[0])
        finally:
            log.open_gate()
        return running.result()


def kill(pid):
    assert pid != os.getpid()
    os.kill(pid, signal.SIGKILL)


def assert_whole(work, run):
    assert len(run["samples"]) == len(ITEMS) and run["joined"] == " ".join(run["samples"])
    assert work.verify() == []


def test_a_broken_process_pool_is_a_clear_error_and_resume_finishes(tmp_path):
    pipeline, log = gated(tmp_path)
    with (
        processes() as pool,
        # Two at a time, so that the first items have finished before a waiting one is sent.
        pipeline.open(store=tmp_path / "store", executor=pool, workers=2) as work,
        pytest.raises(RunFailed, match=r"executor gave no result for it \(BrokenProcessPool") as caught,
    ):
        interrupted(work, log, kill)
    finished = [name.removeprefix("samples[")[:-1] for name in caught.value.run.executed]
    with pipeline.open(store=tmp_path / "store") as work:
        assert_whole(work, work.resume())
    assert finished and all(log.names().count(name) == 1 for name in finished)


def test_a_closed_client_is_a_clear_error_and_resume_finishes(client, tmp_path):
    pipeline, log = gated(tmp_path)
    other = Client(client.scheduler.address, set_as_default=False)
    with pipeline.open(store=tmp_path / "store", executor=other) as work:
        with pytest.raises(RunFailed, match="executor gave no result"):
            interrupted(work, log, lambda _: other.close())
        with pytest.raises(RunFailed, match=r"executor gave no result.*[Cc]losed"):
            work.resume()
    with pipeline.open(store=tmp_path / "store", executor=client) as work:
        assert_whole(work, work.resume())


def test_a_pool_that_has_shut_down_is_a_clear_error(tmp_path):
    pipeline, _ = gated(tmp_path)
    (pool := ThreadPoolExecutor()).shutdown()
    with pipeline.open(store=":memory:", executor=pool) as work, pytest.raises(RunFailed, match="shutdown"):
        work.run({"items": [1]})


def test_which_key_is_used_and_that_none_is_shown(client, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", OUR_KEY)
    pipeline, shown = Pipeline("keys"), []
    pipeline.resource("model", Model)

    @pipeline.node
    def asked(model: Model) -> str:
        return model.text("Hi")

    with ChatServer(lambda request: failure(401, f"Wrong: {request.headers['authorization']}")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for model in (Model("m"), Model("m", api_key=GIVEN_KEY)):
            with (
                pipeline.open(store=tmp_path, resources={"model": model}, executor=client) as work,
                pytest.raises(RunFailed, match="401") as caught,
            ):
                work.run()
            shown += [caught.value, caught.value.__cause__.__notes__]
    sent = [request.headers["authorization"] for request in server.requests]
    assert sent == [f"Bearer {WORKERS_KEY}", f"Bearer {GIVEN_KEY}"]
    shown += [client.get_scheduler_logs(), client.get_worker_logs(), client.get_events(), caplog.text]
    text = str([*shown, list(client.cluster.scheduler.transition_log), stored_bytes(tmp_path)])
    assert "asked-" in text and "0123456789abcdef" not in text


def lineage(folder, *arguments):
    command = [sys.executable, "-m", "lineage", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_command_line_runs_a_file_that_the_workers_lack(client, tmp_path):
    (tmp_path / "aid.py").write_text("def double(n):\n    return 2 * n\n")
    (tmp_path / "job.py").write_text(
        "import os\nfrom lineage import Pipeline\njob = Pipeline('job')\njob.input('n', int)\n"
        "@job.node\ndef result(n: int) -> list[int]:\n"
        "    import aid\n    return [aid.double(n), os.getpid()]\n"
    )
    done = lineage(tmp_path, "run", "job.py", "n=21", "--json", "--executor", client.scheduler.address)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["executed"] == ["result"]
    with Pipeline("job").open(store=tmp_path / ".lineage") as work:
        value, pid = work.head["result"]
    assert value == 42 and pid in client.run(os.getpid).values()


def refusal(tmp_path, address):
    gc.collect()  # a refused Dask client blocks the thread that finalizes it, which may be the next client's
    result = CliRunner().invoke(main, ["run", "memo", "--store", str(tmp_path), "--executor", address])
    assert result.exit_code == 2, result.output
    return result.stderr


def test_a_dead_or_malformed_address(tmp_path, monkeypatch):
    monkeypatch.setattr("lineage.cli.invocation._CONNECT_SECONDS", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        assert f"no Dask scheduler answers at {address!r}" in refusal(tmp_path, address)
    for malformed in ("", "tcp://127.0.0.1:port", "nonsense://127.0.0.1:1"):
        assert "--executor" in refusal(tmp_path, malformed)


def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "[dask]" in refusal(tmp_path, "tcp://127.0.0.1:1")


def test_a_killed_worker_costs_the_run_nothing(client, tmp_path):
    pipeline, log = gated(tmp_path)
    with pipeline.open(store=tmp_path / "store", executor=client) as work:
        run = interrupted(work, log, kill)
        assert_whole(work, run)
    assert len(run.executed) == len(ITEMS) + 1 and len(log.rows()) > len(ITEMS)
