"""Retries, and conversations side by side. Order is forced with events; a timeout only ends a failure."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier, Event

import psutil
import pytest
from fastapi.testclient import TestClient

from lineage import ModelError
from lineage.pipelines import travel
from lineage.testing import ScriptedModel
from tests.web.clients import FIRST, SECOND, Caller, app_of, mounted

pytestmark = pytest.mark.slow

PATIENCE = 60


def model_that(hook):
    def answer(prompt):
        hook(prompt)
        return {"commands": []}

    return ScriptedModel(answer)


@contextmanager
def on_one_loop(store, callers, **options):
    with TestClient(app_of(travel, store, **options)) as client, ThreadPoolExecutor(callers) as pool:
        yield Caller(client), pool


def test_a_retry_gets_the_first_answer_even_later_and_from_another_server(tmp_path):
    api = mounted(travel, tmp_path)
    first = api.post("/kim/say", {"text": FIRST}, key="1")
    assert api.post("/kim/say", {"text": FIRST}, key="1") == first
    api.post("/kim/say", {"text": SECOND}, key="2")
    assert mounted(travel, tmp_path).post("/kim/say", {"text": FIRST}, key="1") == first
    assert api.said("kim") == [FIRST, SECOND]


def test_a_key_belongs_to_one_workspace_and_a_refusal_does_not_use_it_up():
    api = mounted(travel)
    api.post("/kim/say", {"text": FIRST}, key="1")
    api.post("/lee/say", {"text": " "}, 400, key="1")
    api.post("/lee/say", {"text": "Rome"}, key="1")
    api.post("/lee/say", {"text": "Rome"})
    assert api.said("lee") == ["Rome", "Rome"]


def test_retries_that_arrive_while_the_first_is_running_add_no_turn(tmp_path):
    arrived = Barrier(8, timeout=PATIENCE)
    model = model_that(lambda prompt: None)
    with on_one_loop(tmp_path, 8, model=model, authorize=lambda *_: arrived.wait() >= 0) as (api, pool):
        answers = list(pool.map(lambda _: api.post("/kim/say", {"text": "xyzzy"}, key="1"), range(8)))
    assert all(answer == answers[0] for answer in answers)
    assert len(model.calls) == answers[0]["usage"]["calls"] > 0
    assert mounted(travel, tmp_path).said("kim") == ["xyzzy"]


def test_a_retry_after_a_failed_model_call_finishes_the_one_turn():
    is_up = Event()

    def flaky(prompt):
        if not is_up.is_set():
            raise ModelError("The model is down.")

    api = mounted(travel, model=model_that(flaky))
    for _ in range(2):
        assert api.post("/kim/say", {"text": "xyzzy"}, 502, key="1")["failed"] == ["parse[0]"]
    is_up.set()
    answer = api.post("/kim/say", {"text": "xyzzy"}, key="1")
    assert api.post("/kim/say", {"text": "xyzzy"}, key="1")["run"] == answer["run"]
    assert api.said("kim") == ["xyzzy"]


def test_turns_sent_at_once_to_one_conversation_are_all_kept(tmp_path):
    texts = [f"{nights} nights" for nights in range(2, 14)]
    with on_one_loop(tmp_path, len(texts)) as (api, pool):
        list(pool.map(lambda text: api.post("/kim/say", {"text": text}), texts))
        assert sorted(api.said("kim")) == sorted(texts)


def test_of_edits_sent_at_once_on_one_base_one_wins(tmp_path):
    with on_one_loop(tmp_path, 6) as (api, pool):
        base = api.post("/kim/say", {"text": FIRST})["run"]
        edits = [{"facts": {"hasBudget": f"${n}00"}, "base": base} for n in range(1, 7)]
        answers = list(pool.map(lambda edit: api.post("/kim/edit", edit, (200, 409)), edits))
    assert sum("error" not in answer for answer in answers) == 1


def test_a_turn_that_waits_for_its_model_holds_no_file_of_the_database(tmp_path):
    all_waiting, release = Barrier(61, timeout=PATIENCE), Event()

    def slow(prompt):
        if not release.is_set():
            all_waiting.wait()
            assert release.wait(PATIENCE)

    with on_one_loop(tmp_path, 60, model=model_that(slow)) as (api, pool):
        turns = [pool.submit(api.post, f"/{n}/say", {"text": f"plugh {n}"}) for n in range(60)]
        all_waiting.wait()
        held = [file for file in psutil.Process().open_files() if str(tmp_path / "cache.db") in file.path]
        release.set()
        assert all(turn.result(PATIENCE)["run"] for turn in turns)
    assert 0 < len(held) <= 2 * 17 + 1  # two for each reader and the writer, and the log's index


def test_sixty_slow_model_calls_delay_no_other_conversation(tmp_path):
    """Sixty is more than the threads of the framework's pool, or of asyncio's."""
    all_waiting, release = Barrier(61, timeout=PATIENCE), Event()

    def slow(prompt):
        if "plugh" in prompt and not release.is_set():
            all_waiting.wait()
            assert release.wait(PATIENCE)

    with on_one_loop(tmp_path, 60, model=model_that(slow), authorize=lambda *_: True) as (api, pool):
        held = [pool.submit(api.post, f"/slow-{n}/say", {"text": f"plugh {n}"}) for n in range(60)]
        try:
            all_waiting.wait()
            assert api.post("/quick/say", {"text": "xyzzy"})["usage"]["calls"] > 0
            assert api.get("/slow-0/activity")["nodes"]["parse[0]"] == "started"
            assert api.get("/slow-0?run=unfinished")["unfinished"] == "say"
            assert len(api.get("")["workspaces"]) == 61
            assert not any(each.done() for each in held)
        finally:
            release.set()
        assert all(each.result()["run"] for each in held)
        assert api.get("/slow-0/activity")["running"] is False
