"""The contract of `lineage.store.backend`, for every backend."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lineage.store.backend import Overtaken, Write


@pytest.fixture
def backend(store):
    return store.backend


def together(count, act):
    start = threading.Barrier(count)
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda number: (start.wait(), act(number))[1], range(count)))


def test_an_empty_store_reads_as_empty(backend):
    assert (backend.get("a"), backend.get_many(["a"]), list(backend.keys(""))) == (None, {}, [])


def test_bytes_come_back_as_they_went_in(backend):
    rows = {"empty": b"", "every": bytes(range(256)), "it's %s {a,b}\\": b"\\x00", "NULL": b"NULL"}
    assert backend.write(Write(puts=rows)) == {}
    assert {key: backend.get(key) for key in rows} == rows
    found = backend.get_many([*rows, "absent"])
    assert found == rows and {type(value) for value in found.values()} == {bytes}
    assert backend.get_many([]) == {} and backend.write(Write()) == {}


def test_puts_replace_and_deletes_come_last(backend):
    backend.write(Write(puts={"a": b"1", "b": b"1", "c": b"1"}))
    backend.write(Write(puts={"a": b"2", "d": b"2", "e": b"2"}, adds={"d": b"3"}, deletes=["b", "e", "f"]))
    assert backend.get_many(list("abcdef")) == {"a": b"2", "c": b"1", "d": b"2"}


@pytest.mark.parametrize("guard", [{"a": b"0"}, {"a": None}, {"none": b""}, {"a": b"1", "empty": None}])
def test_a_failed_guard_writes_nothing(backend, guard):
    rows = {"a": b"1", "empty": b""}
    backend.write(Write(puts=rows))
    with pytest.raises(Overtaken):
        backend.write(Write(puts={"a": b"2"}, adds={"b": b"2"}, deletes=["empty"], guards=guard))
    assert backend.get_many(list(backend.keys(""))) == rows
    backend.write(Write(puts={"a": b"2"}, guards={**rows, "none": None}))
    assert backend.get("a") == b"2"


def test_guards_lose_no_update(backend):
    def count(_):
        for _ in range(10):
            while True:
                seen = backend.get("n")
                try:
                    backend.write(Write(puts={"n": b"%d" % (int(seen or 0) + 1)}, guards={"n": seen}))
                    break
                except Overtaken:
                    continue

    together(6, count)
    assert backend.get("n") == b"60"


def test_the_first_writer_wins_and_the_others_are_told(backend):
    keys = [f"k{n}" for n in range(50)]
    told = together(6, lambda n: backend.write(Write(adds=dict.fromkeys(keys[:: (-1) ** n], b"%d" % n))))
    stored = backend.get_many(keys)
    (winner,) = set(stored.values())
    assert told == [{} if b"%d" % n == winner else stored for n in range(6)]
    assert backend.write(Write(adds=stored)) == {}


def test_a_reader_never_sees_half_a_write(backend):
    keys = [f"k{n}" for n in range(20)]

    def act(number):
        for turn in range(30):
            if number % 2:
                backend.write(Write(puts=dict.fromkeys(keys, b"%d %d" % (number, turn))))
            else:
                assert len(set(backend.get_many(keys).values())) <= 1

    together(4, act)


@pytest.mark.slow
def test_keys_are_listed_by_prefix_however_many(backend):
    many = [f"a/{n}" for n in range(10_050)]
    backend.write(Write(puts=dict.fromkeys([*many, "a", "a0", "A/1", "a_", "b/1"], b"")))
    assert sorted(backend.keys("a/")) == sorted(many)
    assert list(backend.keys("a_")) == ["a_"] and list(backend.keys("%")) == []
    assert len(backend.get_many(many)) == len(many)


def test_a_claim_has_one_holder_until_it_is_released(backend):
    names = [f"n{n}" for n in range(20)]
    taken = together(6, lambda _: backend.claim(names))
    assert sorted(name for each in taken for name in each) == sorted(names)
    assert backend.claim(["n0", "new"]) == ["new"]
    backend.release(["n0", "never claimed"])
    assert backend.claim(names) == ["n0"]
    backend.release([*names, "new"])


@pytest.mark.slow
def test_exclusive_keeps_other_writers_waiting(backend):
    writer = threading.Thread(target=backend.write, args=(Write(puts={"a": b"other"}),))
    with backend.exclusive():
        writer.start()
        writer.join(0.2)
        assert writer.is_alive() and backend.get("a") is None
        backend.write(Write(puts={"a": b"mine", "b": b"mine"}))
    writer.join()
    assert backend.get_many(["a", "b"]) == {"a": b"other", "b": b"mine"}


def test_an_error_inside_exclusive_lets_writers_go_on(backend):
    with pytest.raises(ZeroDivisionError), backend.exclusive():
        raise ZeroDivisionError
    together(2, lambda n: backend.write(Write(puts={f"k{n}": b""})))
    assert sorted(backend.keys("")) == ["k0", "k1"]
