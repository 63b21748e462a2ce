import asyncio
import cProfile
import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lineage import Pipeline, RunFailed, step
from tests.execution.observing.support import follows_prompt, prompt, write
from tests.execution.remote.support import dask_client, logged, processes
from tests.support import probed

POOL = ThreadPoolExecutor(1)


def on_a_thread():
    found = []
    thread = threading.Thread(target=lambda: found.append(prompt()))
    thread.start(), thread.join()
    return found[0]


def in_an_inner_pipeline():
    inner = Pipeline("inner")

    @inner.node
    def text() -> str:
        return prompt()

    with inner.open(store="inner") as work:
        return work.run()["text"]


@pytest.mark.parametrize(
    "reader",
    [
        on_a_thread,
        lambda: POOL.submit(prompt).result(),
        lambda: asyncio.run(asyncio.to_thread(prompt)),
        step(prompt),
        in_an_inner_pipeline,
    ],
)
@pytest.mark.parametrize("options", [{}, {"timeout": 30}])
def test_a_read_anywhere_inside_the_node(reading, reader, options):
    follows_prompt(*reading(options=options, out=reader, other=lambda: 1))


def test_an_inner_result_that_was_reused_counts(reading):
    write("prompt.txt", "one")
    in_an_inner_pipeline()
    follows_prompt(*reading(out=in_an_inner_pipeline))


def test_a_shared_pool_and_an_executor_keep_nodes_apart(reading):
    with ThreadPoolExecutor(2) as executor:
        readers = {"out": lambda: POOL.submit(prompt).result(), "other": lambda: POOL.submit(int).result()}
        follows_prompt(*reading(executor=executor, **readers))


@pytest.mark.parametrize("on_callers_loop", [False, True])
def test_async_nodes_that_take_turns_keep_their_reads_apart(on_callers_loop):
    pipeline, probe = probed()
    pipeline.input("names", list[str], default=["a", "b", "c"])

    @pipeline.node(each="name", inputs={"name": "names"})
    async def texts(name: str, probe) -> str:
        probe(name)
        await asyncio.sleep(0.01)
        parts = await asyncio.gather(asyncio.to_thread(Path(name).read_text), asyncio.sleep(0.01, ""))
        return "".join(parts) + Path(name).read_text()

    with pipeline.open(store=":memory:") as work:
        run = (lambda: asyncio.run(work.arun())) if on_callers_loop else work.run
        for name in "abc":
            write(name, name)
        run(), probe.take()
        write("b", "B")
        assert (run()["texts"], probe.take()) == (["aa", "BB", "cc"], ["b"])


def failing_after_steps(*, rewrites=False):
    pipeline, probe = probed()

    @step
    def load() -> str:
        write("loads", "")
        return prompt()

    @step
    def rewrite() -> None:
        write("prompt.txt", "rewritten")

    @pipeline.node
    def out(probe) -> str:
        text = load()
        if rewrites:
            rewrite()
        probe("out")
        return text

    write("prompt.txt", "one")
    probe.broken.add("out")
    work = pipeline.open(store="store")
    with pytest.raises(RunFailed):
        work.run()
    probe.broken.clear(), Path("loads").unlink()
    return work, probe


def test_a_saved_step_brings_what_it_read():
    work, probe = failing_after_steps()
    with work:
        assert work.resume()["out"] == "one"
        assert not Path("loads").exists()
        follows_prompt(work, probe)


def test_a_saved_step_runs_again_if_what_it_read_has_changed():
    work, probe = failing_after_steps()
    with work:
        write("prompt.txt", "two")
        assert work.resume()["out"] == "two"
        probe.take(), work.run()
        assert probe.take() == []


def test_a_saved_step_stands_if_a_later_step_made_the_change():
    work, _ = failing_after_steps(rewrites=True)
    with work:
        assert work.resume()["out"] == "one"
        assert not Path("loads").exists()


@pytest.mark.slow
def test_a_tool_that_reads(reading):
    from lineage import Model
    from tests.model.server import ChatServer, Raw

    def look() -> str:
        """Gives the text."""
        return prompt()

    def answer(request):
        if (last := request.body["messages"][-1])["role"] == "tool":
            return last["content"].strip('"')
        call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        return Raw({"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]})

    with ChatServer(answer) as server:
        url = server.url
        follows_prompt(*reading(out=lambda: Model("m", url).text("Look", tools=[look])))
        assert len(server.requests) == 3


@pytest.mark.slow
@pytest.mark.parametrize("executor", [lambda: processes(count=1), lambda: dask_client(n_workers=1)])
def test_reads_on_a_worker(project, tmp_path, executor):
    pipeline, log = logged(tmp_path / "log")
    path = str(project / "prompt.txt")

    @pipeline.node
    def out(log) -> str:
        log("out")
        return Path(path).read_text()

    @pipeline.node
    def other(log) -> str:
        return str(log("other"))

    with executor() as workers, pipeline.open(store=":memory:", executor=workers) as work:
        for text in ("one", "one", "two"):
            write(path, text)
            assert work.run()["out"] == text
    assert log.names() == ["other", "out", "out"]


@pytest.mark.filterwarnings("ignore")
def test_a_process_that_a_node_starts_is_a_blind_spot(reading):
    def elsewhere():
        process = multiprocessing.get_context("spawn").Process(target=int)
        process.start(), process.join()

    work, _ = reading(out=elsewhere)
    work.run()
    assert "starts another process" in work.run().why("out")


class Base:
    def word(self):
        return "base"


class Hot(Base):
    def word(self):
        return "one"


def edited(self):
    return "two"


def dispatching():
    """No name in a node leads to the method that runs."""
    pipeline, probe = probed()
    pipeline.resource("speaker", Base, default=Hot())

    def speak(speaker: Base, probe) -> str:
        probe("speak")
        return [speaker.word() for _ in range(500)][-1]

    for name in "abc":
        pipeline.node(speak, name=name)
    return pipeline, probe


def follows_method(monkeypatch, executor=None):
    pipeline, probe = dispatching()
    with pipeline.open(store=":memory:", executor=executor) as work:
        work.run(), probe.take(), work.run()
        assert probe.take() == []
        monkeypatch.setattr(Hot, "word", edited)
        run = work.run()
        assert [run[name] for name in "abc"] == ["two"] * 3


def test_a_hot_function_is_seen_by_every_node(monkeypatch):
    follows_method(monkeypatch)


@pytest.mark.parametrize("calls", [1000, 30_000])
def test_a_function_that_another_node_made_hot_is_seen_by_one_that_was_waiting(monkeypatch, calls):
    pipeline, probe = probed()
    pipeline.resource("speaker", Base, default=Hot())
    meeting = threading.Barrier(2, timeout=30)
    probe.hooks["meet"] = meeting.wait

    @pipeline.node
    def busy(speaker: Base, probe) -> str:
        probe("meet")
        words = [speaker.word() for _ in range(calls)]
        probe("meet")
        return words[-1]

    @pipeline.node
    def late(speaker: Base, probe) -> str:
        probe("meet"), probe("meet")
        return speaker.word()

    with pipeline.open(store=":memory:") as work:
        work.run(), probe.hooks.clear()
        monkeypatch.setattr(Hot, "word", edited)
        assert work.run()["late"] == "two"


def test_beside_a_debugger(monkeypatch):
    seen = []

    def trace(frame, *_):
        seen.append(frame.f_code.co_name)

    with ThreadPoolExecutor(1, initializer=sys.settrace, initargs=(trace,)) as executor:
        follows_method(monkeypatch, executor)
        assert executor.submit(sys.gettrace).result() is trace
    assert seen.count("word") >= 1500


def test_beside_a_profiler(monkeypatch):
    profile = cProfile.Profile()
    with ThreadPoolExecutor(1, initializer=profile.enable) as executor:
        follows_method(monkeypatch, executor)
        executor.submit(profile.disable).result()
    assert {each.callcount for each in profile.getstats() if each.code is edited.__code__} == {1500}


def test_beside_coverage(monkeypatch):
    import coverage

    measure = coverage.Coverage(data_file=None, include=[__file__], config_file=False)
    measure.start()
    try:
        with ThreadPoolExecutor(1) as executor:
            follows_method(monkeypatch, executor)
    finally:
        measure.stop()
    assert edited.__code__.co_firstlineno + 1 in measure.get_data().lines(__file__)


STARTING_TOGETHER = """
import sys, time
from lineage import Pipeline

pipeline = Pipeline("together")
pipeline.input("number", list[int], default=list(range(16)))

@pipeline.node(each="number")
def double(number: int) -> int:
    return 2 * number

sys.addaudithook(lambda event, _: event == "sys.settrace" and time.sleep(0.01))
print(sum(pipeline.open(store=":memory:").run()["double"]))
"""


@pytest.mark.slow
def test_nodes_that_begin_to_be_watched_at_the_same_moment_all_run():
    done = subprocess.run([sys.executable, "-c", STARTING_TOGETHER], capture_output=True, text=True)
    assert done.stdout == "240\n", done.stderr
