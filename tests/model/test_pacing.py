import asyncio
import heapq
import itertools
import math
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lineage.errors import ModelError
from lineage.execution.calls import Stopped
from lineage.model import Model, pacing
from lineage.model.pacing import Limits, Pace
from lineage.model.recovery import MOST_TURNED_AWAY
from tests.execution.remote.support import until
from tests.model.server import failure

NO_LIMITS = Limits()


def wait_at(kind, allowed, taken, now, busy):
    """How long a server that has taken requests at those times would have the next one wait."""
    if kind == "at once":
        return float(busy >= allowed)
    if kind == "bucket":
        full = -math.inf
        for moment in taken:
            full = max(full, moment) + 60 / allowed
        return max(0, full + 60 / allowed - 60 - now - 1e-6)
    if len(taken) < allowed:
        return 0
    oldest = taken[-allowed]
    return max(0, (oldest if kind == "sliding" else oldest // 60 * 60) + 60 - now)


def simulate(kind, allowed, names_wait, latency, callers=1000, limits=NO_LIMITS):
    """1,000 calls in virtual time. Returns the share of requests turned away, and the seconds taken."""
    pace, rng, order = Pace(), random.Random(1), itertools.count()
    now, left, away, busy, taken, ends, line = 17.0, 1000 - callers, 0, 0, [], [], [0] * callers
    while line or ends:
        delay = pace.delay(now, limits) if line else math.inf
        if delay < 1e-9:
            wait = wait_at(kind, allowed, taken, now, busy)
            if not wait:
                taken.append(now)
                busy += 1
            lasts = (0.02 if wait else latency) * rng.uniform(0.5, 1.5)
            heapq.heappush(ends, (now + lasts, next(order), pace.start(now), wait, line.pop(0)))
        elif not ends or now + delay < ends[0][0]:
            now += delay
        else:
            now, _, turn, wait, refusals = heapq.heappop(ends)
            if wait:
                pace.turned_away(turn, now, math.ceil(wait) if names_wait else None)
                assert refusals < MOST_TURNED_AWAY
                line.append(refusals + 1)
                away += 1
            else:
                pace.succeeded(turn, now)
                busy -= 1
                line += [0] * (left > 0)
                left -= 1
    assert len(taken) == 1000 and pace.strikes <= 2
    return away / (1000 + away), now - 17


@pytest.mark.slow
@pytest.mark.parametrize("names_wait", [False, True])
@pytest.mark.parametrize("latency", [0.2, 5])
@pytest.mark.parametrize(
    ("kind", "allowed"), [("at once", 4), *itertools.product(["fixed", "sliding", "bucket"], [20, 60, 500])]
)
def test_few_are_turned_away_and_little_time_is_lost(monkeypatch, kind, allowed, names_wait, latency):
    monkeypatch.setattr(pacing, "FIRST_HOLD", 0.5)
    share, seconds = simulate(kind, allowed, names_wait, latency)
    assert share < 0.2
    assert seconds < 1.5 * 1000 / allowed * (latency if kind == "at once" else 60) + 30


def test_with_the_limit_given_none_is_turned_away():
    assert simulate("sliding", 60, False, 1, limits=Limits(requests_per_minute=60))[0] == 0
    assert simulate("at once", 4, False, 1, limits=Limits(concurrency=4))[0] == 0


def four_at_once():
    places = threading.Semaphore(4)

    def respond(request):
        if not places.acquire(blocking=False):
            return failure(429, "full")
        time.sleep(0.02)
        places.release()
        return request.prompt

    return respond


@pytest.mark.slow
def test_gathered_calls_all_finish_at_a_narrow_server(serve):
    model, prompts = Model("m", serve(four_at_once()).url), list(map(str, range(100)))

    async def gather():
        return await asyncio.gather(*map(model.atext, prompts))

    assert asyncio.run(gather()) == prompts


@pytest.mark.slow
def test_models_of_one_name_and_server_share_a_limit(serve):
    server = serve(four_at_once())
    models = [Model("m", server.url, concurrency=4), Model("m", server.url, seed=1)]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda n: models[n % 2].text("Hi"), range(32)))
    assert len(server.requests) == 32


@pytest.mark.slow
def test_a_server_that_takes_nothing_ends_every_call(serve):
    server = serve(lambda _: failure(429, "never"))
    model = Model("m", server.url)
    with ThreadPoolExecutor(20) as pool:
        errors = [call.exception() for call in [pool.submit(model.text, "Hi") for _ in range(20)]]
    assert all(isinstance(error, ModelError) and "never" in str(error) for error in errors)
    assert len(server.requests) <= 80


def test_a_waiting_call_notices_a_stop_and_claims_nothing(serve, meter):
    server = serve(lambda _: "ok")
    model = Model("m", server.url, requests_per_minute=0.1)
    model.text("Hi")
    threading.Timer(0.05, meter.context.fail, ["stop"]).start()
    with pytest.raises(Stopped):
        model.text("Hi")
    assert (len(server.requests), len(meter.calls)) == (1, 1)


@pytest.mark.slow
def test_a_long_line_polls_rarely_and_still_stops():
    gate, checks, stop = pacing.Gate(), [0] * 300, threading.Event()
    gate.limit(gate, Limits(concurrency=1))
    gate.enter(lambda: None, lambda: None)

    def wait(place):
        def check():
            checks[place] += 1
            if stop.is_set():
                raise Stopped

        with pytest.raises(Stopped):
            gate.enter(check, lambda: None)

    with ThreadPoolExecutor(len(checks)) as pool:
        waits = [pool.submit(wait, place) for place in range(len(checks))]
        try:
            until(lambda: all(checks))
            rounds = max(checks) + 4
            until(lambda: max(checks) >= rounds)
            polls_at_the_back = sum(checks[200:])
        finally:
            stop.set()
    assert [each.exception() for each in waits] == [None] * len(checks)
    assert polls_at_the_back < 100 * rounds / 2
