"""A workspace behaves the same in every store."""

import datetime as dt
import time
from decimal import Decimal

import pytest

from lineage import HeadMoved, InputError, RunFailed, StoreError
from lineage.pipelines import travel
from lineage.store.backend import Write
from lineage.store.store import BLOB, Store
from lineage.upkeep.gc import collect_garbage
from tests.store.test_backends import together
from tests.support import Probe, probed, trip

ALL = ["hotel", "plan", "sights"]


def afresh(store):
    """As another process sees it: with nothing remembered."""
    return Store(store.backend)


def test_an_edit_replays_what_it_reaches_and_results_are_shared(store):
    pipeline, probe = trip()
    with pipeline.open("kim", store=store) as work:
        first = work.run()
        assert probe.take() == ALL
        second = work.run({"facts.budget": 200})
        assert probe.take() == ["hotel", "plan"] and second["sights"] == first["sights"]
    with pipeline.open("kim", store=afresh(store)) as work, pipeline.open("lee", store=store) as other:
        assert work.run().id == second.id and work.verify() == []
        assert work.run({"facts.budget": 100})["plan"] == other.run()["plan"] == first["plan"]
    assert probe.take() == []


def test_pins_rerolls_undo_and_forks(store):
    pipeline, probe = trip()
    with pipeline.open("kim", store=store) as work:
        first = work.run()
        probe.take()
        assert "a tent" in work.pin("hotel", "a tent")["plan"] and probe.take() == ["plan"]
        assert work.run({"facts.budget": 1}).conflicts == ("hotel",)
        with work.fork("copy") as copy:
            assert copy.reroll("sights")["sights"] != first["sights"] and probe.take() == ["plan", "sights"]
        with pytest.raises(InputError, match="already"):
            work.fork("copy")
        assert work.head["sights"] == first["sights"]
        assert work.undo().conflicts == () and work.undo().id == first.id
        assert work.redo().pinned == ("hotel",) and work.unpin("hotel")["plan"] == first["plan"]
        assert probe.take() == [] and len(work.history()) == 4


def test_a_failed_run_is_resumed_even_after_gc(store):
    pipeline, probe = trip()
    probe.broken.add("hotel")
    with pipeline.open("kim", store=store) as work, pytest.raises(RunFailed):
        work.run({"facts.city": "Rome"})
    probe.broken.clear()
    assert probe.take() == ["hotel", "sights"]
    collect_garbage(store)
    with pipeline.open("kim", store=afresh(store)) as work:
        assert work.head is None
        assert "Rome" in work.resume()["plan"] and probe.take() == ["hotel", "plan"]


def test_idempotency_keys_and_base(store):
    pipeline, probe = trip()
    with pipeline.open("kim", store=store) as work:
        first = work.run({"facts.budget": 1}, idempotency_key="a\0'b")
        second = work.run({"facts.budget": 2}, base=first.id)
        probe.take()
        assert work.run({"facts.budget": 3}, idempotency_key="a\0'b").id == first.id
        with pytest.raises(HeadMoved):
            work.run({"facts.budget": 4}, base=first.id)
        assert work.head.id == second.id and probe.take() == []


def test_workspaces_that_want_one_result_make_it_once(store):
    pipeline, probe = trip()
    probe.hooks["hotel"] = lambda: time.sleep(0.1)

    def plan(number):
        with pipeline.open(f"w{number}", store=store) as work:
            return work.run()["plan"]

    assert len(set(together(12, plan))) == 1 and probe.take() == ALL


def test_effects_follow_the_head_once(store):
    class Board:
        def apply(self, key, old, new, idempotency_key):
            probe(f"{key}: {old} to {new}")
            return {"took": new}

    pipeline, probe = probed()
    pipeline.input("text", str)
    pipeline.resource("board", Board)

    @pipeline.node(effect="board")
    def notes(text: str) -> dict[str, str]:
        return {"note": text}

    with pipeline.open("w", store=store, resources={"board": Board()}) as work:
        assert work.run({"text": "a"}).effects[0].receipt == {"took": "a"}
        work.run({"text": "b"})
    collect_garbage(store)
    with pipeline.open("w", store=afresh(store), resources={"board": Board()}) as work:
        work.run()
        work.undo()
    assert probe.ran == ["note: None to a", "note: a to b", "note: b to a"]


def test_a_dialogue(store):
    with travel.open("김", store=store) as chat:
        chat.say("친구랑 도쿄 가려고. 맛집이 제일 중요해.")
    with travel.open("김", store=afresh(store)) as chat:
        reply = chat.say("3박 4일이고 인당 100만원 정도.")
        assert reply.complete and reply.facts["hasDestination"] == "Tokyo"
        assert chat.edit({"hasBudget": "200만원"}).facts["hasBudget"].amount == 2_000_000
        assert chat.undo().plan == reply.plan and chat.workspace.verify() == []


def test_delete_frees_only_what_no_one_else_reaches(store):
    pipeline, probe = trip()
    with pipeline.open("kim", store=store) as kim, pipeline.open("lee", store=store) as lee:
        kim.run()
        kept = set(store.backend.keys(""))
        lee.run({"facts.city": "Secret"}, idempotency_key="k")
        assert collect_garbage(store).rows == 0
        lee.delete()
        assert set(store.backend.keys("")) == kept and lee.head is None and kim.verify() == []
        probe.take()
        lee.run({"facts.city": "Secret"})
        assert probe.take() == ["plan", "sights"]
        kim.delete()
        lee.delete()
    assert list(store.backend.keys("")) == []


def test_gc_is_safe_beside_runs(store):
    pipeline, _ = trip()

    def act(number):
        for turn in range(6):
            with pipeline.open(f"w{number}", store=store) as work:
                work.run({"facts.budget": turn % 2})
                assert work.verify() == []
                work.delete()

    together(3, act)


def test_damage_is_never_served(store):
    pipeline, _ = trip()
    with pipeline.open("kim", store=store) as work:
        first, second = work.run(), work.run({"facts.budget": 5})
    store.backend.write(Write(puts={BLOB + second.digest("plan"): b'"forged"'}))
    with pipeline.open("kim", store=afresh(store)) as work, pytest.raises(StoreError, match="damaged"):
        work.head["plan"]
    header = store.backend.get(BLOB + first.id)
    store.backend.write(Write(puts={BLOB + first.id: header.replace(b'"run', b'"ran')}))
    with pipeline.open("kim", store=afresh(store)) as work, pytest.raises(StoreError, match="damaged"):
        work.head["sights"]


@pytest.mark.parametrize("name", ["'; DROP TABLE lineage_rows; --", "a\0%s\\/..", "여행🧳" * 333], ids=len)
def test_odd_names_and_values(store, name):
    pipeline, probe = probed()
    kind = tuple[str, bytes, Decimal, dt.date, int]
    pipeline.input("items", dict[str, kind])

    @pipeline.node(each="items")
    def echo(items: kind, probe: Probe) -> kind:
        probe("echo")
        return items

    items = {name: (name + "\ud800", bytes(range(256)), Decimal("1.50"), dt.date.min, 10**40)}
    with pipeline.open(name, store=store) as work:
        work.run({"items": items})
    with pipeline.open(name, store=afresh(store)) as work:
        assert work.run()["echo"] == items and work.verify() == []
    assert probe.take() == ["echo"] and [ref.name for ref in store.refs()] == [name]


def test_a_large_value_and_a_large_fan_out(store):
    pipeline, probe = probed()
    pipeline.input("text", str)
    pipeline.input("numbers", list[int])

    @pipeline.node(each="numbers")
    def doubled(numbers: int, probe: Probe) -> int:
        probe("doubled")
        return 2 * numbers

    text = "0123456789" * 1_000_000
    with pipeline.open("w", store=store) as work:
        work.run({"text": text, "numbers": list(range(1500))})
    with pipeline.open("w", store=afresh(store)) as work:
        run = work.run({"numbers": list(range(1, 1501))})
        assert run["text"] == text and run["doubled"] == list(range(2, 3001, 2))
    assert len(probe.take()) == 1501
