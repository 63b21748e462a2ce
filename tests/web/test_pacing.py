import threading

import pytest

from lineage.execution.threads import in_thread
from lineage.web import pacing


@pytest.fixture
def endless_head_start(monkeypatch):
    monkeypatch.setattr(pacing, "_LONGEST_HEAD_START", 600)


def test_requests_that_wait_hold_up_no_other(endless_head_start):
    pool, all_are_in = pacing.PacedThreads(), threading.Barrier(20, timeout=30)
    futures = [in_thread(all_are_in.wait, pool) for _ in range(20)]
    assert sorted(future.result(30) for future in futures) == list(range(20))


def test_a_request_that_computes_for_long_holds_up_no_other():
    pool, is_answered = pacing.PacedThreads(), threading.Event()

    def compute():
        while not is_answered.is_set():
            pass

    try:
        slow = in_thread(compute, pool)
        assert in_thread(lambda: "quick", pool).result(30) == "quick" and not slow.done()
    finally:
        is_answered.set()


def test_requests_that_compute_take_turns_even_if_one_fails(endless_head_start, monkeypatch):
    monkeypatch.setattr(pacing, "_BUSY_SHARE", -1)
    pool, order, all_are_sent = pacing.PacedThreads(), [], threading.Event()

    def request(number):
        order.append(number)
        all_are_sent.wait(30)
        order.append(number)
        return 1 / number

    futures = [in_thread(lambda number=number: request(number), pool) for number in range(5)]
    all_are_sent.set()
    assert [future.exception(30) is None for future in futures] == [False, True, True, True, True]
    assert order == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
