"""Calls and steps on workers are saved, limited and stopped by the run's process."""

from __future__ import annotations

import asyncio
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import pytest

from lineage import LimitReached, Model, Pipeline, RunFailed, step
from lineage.execution.remote import channels, serving
from lineage.execution.steps import Step
from tests.execution.remote.support import Log, dask_client, processes, until
from tests.model.server import ChatServer

pytestmark = pytest.mark.slow
EXECUTORS = {
    "pool": processes,
    "dask": lambda: dask_client(n_workers=1, threads_per_worker=4),
    "in-process": lambda: dask_client(n_workers=1, processes=False, protocol="tcp://"),
}


@pytest.fixture(scope="module", params=EXECUTORS)
def executor(request):
    with EXECUTORS[request.param]() as executor:
        yield executor


@pytest.fixture
def server():
    """It holds back its first reply to the prompt `held` until `go` is set."""

    def answer(request):
        if request.prompt == "held" and not server.holds.is_set():
            server.holds.set()
            server.go.wait(60)
        return f"re {request.prompt}"

    with ChatServer(answer) as server:
        server.holds, server.go = threading.Event(), threading.Event()
        yield server
        server.go.set()


def prompts(server):
    return [request.prompt for request in server.requests]


def opened(body, server, folder, executor, store=":memory:", **options):
    pipeline = Pipeline("calls")
    pipeline.input("topics", list[str], default=list("abc"))
    pipeline.resource("model", Model, default=Model("m", server.url))
    pipeline.resource("log", Log, default=Log(folder))
    pipeline.node(**options)(body)
    return pipeline.open("kim", store=store, executor=executor)


def wait_until_nothing_is_left(executor):
    until(lambda: not any(thread.name == "lineage-channel" for thread in threading.enumerate()))
    if hasattr(executor, "cluster"):
        until(lambda: not executor.cluster.scheduler.extensions["queues"].queues)
    assert not serving.desks


def loop(model: Model, log: Log) -> list[str]:
    log("loop")
    return [model.text(prompt) for prompt in ("same", "same", "held", "last")]


def test_a_limit_is_exact_across_workers_and_threads(executor, server, tmp_path):
    def fan(topics: str, model: Model) -> list[str]:
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(model.text, [f"{topics}{n}" for n in range(4)]))

    with opened(fan, server, tmp_path, executor, each="topics") as work:
        with pytest.raises(LimitReached, match="7 model calls"):
            work.run(max_calls=7)
        assert len(server.requests) == 7
        assert work.resume()["fan"] == [[f"re {topic}{n}" for n in range(4)] for topic in "abc"]
    assert len(server.requests) == 12
    wait_until_nothing_is_left(executor)


@pytest.mark.parametrize("end", ["cancel", "timeout"])
def test_a_stop_keeps_the_reply_that_comes_after_the_run(executor, server, tmp_path, end):
    async def cancel(work):
        task = asyncio.create_task(work.arun())
        await asyncio.to_thread(server.holds.wait, 60)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    with opened(loop, server, tmp_path, executor, timeout=3 if end == "timeout" else None) as work:
        if end == "cancel":
            asyncio.run(cancel(work))
        else:
            with pytest.raises(RunFailed, match="timeout"):
                work.run()
        server.go.set()
        wait_until_nothing_is_left(executor)
        assert prompts(server) == ["same", "same", "held"]
        assert work.resume()["loop"][2] == "re held"
    assert prompts(server) == ["same", "same", "held", "last"]


def test_a_slow_reply_is_not_taken_for_a_lost_worker(executor, server, tmp_path, monkeypatch):
    monkeypatch.setattr(channels, "_ROLL_CALL_SECONDS", 0.02)
    with opened(loop, server, tmp_path, executor) as work, ThreadPoolExecutor(1) as background:
        running = background.submit(work.run)
        assert server.holds.wait(60)
        time.sleep(0.2)
        server.go.set()
        assert running.result().usage.calls == len(server.requests) == 4


def test_tokens_arrive_while_the_node_runs(executor, server, tmp_path):
    async def watch(work):
        async for event in work.astream():
            if event.kind == "token":
                seen.append(len(server.requests))
                server.go.set()

    seen = []
    with opened(loop, server, tmp_path, executor) as work:
        asyncio.run(watch(work))
    assert seen[0] <= 3 and len(seen) == 8


@dataclass
class Found:
    word: str


def test_steps_travel_and_are_found_again_without_the_executor(executor, server, tmp_path):
    folder = str(tmp_path)

    @step
    def find(word: str, like: Found | None = None) -> Found:
        with open(f"{folder}/ran.log", "a") as file:
            file.write(f"{word} 0\n")
        return Found(word)

    def search(model: Model) -> str:
        return find("x").word + model.text("a") + find("y").word + model.text("b")

    for calls, where in ((0, executor), (1, executor)):
        with opened(search, server, tmp_path, where, tmp_path / "s") as work, pytest.raises(LimitReached):
            work.run(max_calls=calls)
    assert Log(tmp_path).names() == ["x", "y"]
    with opened(search, server, tmp_path, None, tmp_path / "s") as work:
        assert work.resume()["search"] == "xre ayre b"
    assert Log(tmp_path).names() == ["x", "y"] and prompts(server) == ["a", "b"]


def test_a_node_without_calls_never_connects(executor, server, tmp_path, monkeypatch):
    def quiet(log: Log) -> int:
        return 1 // (log("quiet") - 1)

    served = []
    monkeypatch.setattr(serving.Switchboard, "_serve", lambda _, line: served.append(line) or line.close())
    with opened(quiet, server, tmp_path, executor, retries=1) as work:
        assert work.run()["quiet"] == 1
    assert served == []
    wait_until_nothing_is_left(executor)


@pytest.mark.parametrize(("kind", "place"), [("pool", "folder"), ("dask", "postgres")])
def test_a_killed_worker_loses_only_the_call_in_flight(server, tmp_path, request, kind, place):
    store = tmp_path / "s" if place == "folder" else request.getfixturevalue("url")
    with EXECUTORS[kind]() as executor, ThreadPoolExecutor(1) as background:
        with opened(loop, server, tmp_path, executor, store) as work:
            running = background.submit(work.run)
            assert server.holds.wait(60)
            os.kill(Log(tmp_path).rows()[0][1], signal.SIGKILL)
            assert isinstance(running.exception(), RunFailed if kind == "pool" else type(None))
        wait_until_nothing_is_left(executor)
    with opened(loop, server, tmp_path, None, store) as work:
        assert work.run()["loop"] == ["re same", "re same", "re held", "re last"]
    assert prompts(server) == ["same", "same", "held", "held", "last"]


def test_a_worker_that_cannot_reach_the_run_reports_afterwards(server, tmp_path, monkeypatch):
    hold, nowhere = serving.Switchboard.hold, channels.SocketAddress(str(tmp_path / "absent"), b"key")
    monkeypatch.setattr(serving.Switchboard, "hold", lambda self: hold(self) and nowhere)
    server.go.set()
    with processes(count=1) as pool, opened(loop, server, tmp_path, pool) as work:
        with pytest.raises(LimitReached):
            work.run(max_calls=1)
        assert len(server.requests) == 1
        usage = work.resume().usage
    assert (usage.calls, usage.input_tokens, len(server.requests)) == (4, 40, 5)


def test_a_tool_travels_with_the_types_that_only_its_annotations_name(executor, server, tmp_path):
    def spell(found: Found) -> str:
        return found.word

    def use() -> str:
        tool = Step(spell, "tool")
        return tool.run([tool.hints["found"]("x")], {})

    with opened(use, server, tmp_path, executor) as work:
        assert work.run()["use"] == "x"
