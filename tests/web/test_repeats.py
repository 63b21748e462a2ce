"""Idempotency keys, on every route that changes something."""

import pytest

from lineage import StoreError
from lineage.base.hashing import tagged_hash
from lineage.nodes import Form
from lineage.pipelines import Dialogue, travel
from lineage.store.backend import Write
from lineage.store.connect import connect
from lineage.store.store import REQUEST, seal
from tests.support import trip
from tests.web.clients import FIRST, SECOND, Outbox, mounted, post_office


def send(api, route, body, key):
    response = api.client.post(f"{api.root}/kim/{route}", json=body, headers={"Idempotency-Key": key})
    assert response.status_code == 200, response.text
    return response.json(), [name for name in response.headers if name.startswith("idempotent-")]


def sent_twice(api, store, route, body, key):
    def rows():
        return store.backend.get_many(list(store.backend.keys("")))

    first, marks = send(api, route, body, key)
    before = rows()
    assert (marks, send(api, route, body, key)) == ([], (first, ["idempotent-replayed"])), route
    _, marks = send(api, "fork" if route == "undo" else "undo", {"name": "x"} if route == "undo" else {}, key)
    assert marks == ["idempotent-replayed", "idempotent-request-differs"] and rows() == before, route
    return first


class FlakyOutbox(Outbox):
    def apply(self, key, old, new, idempotency_key):
        super().apply(key, old, new, idempotency_key)
        raise TimeoutError


def test_each_route_of_a_pipeline_acts_once():
    store, outbox = connect(":memory:"), FlakyOutbox()
    api = mounted(post_office(), store, resources={"outbox": outbox})
    for route, body in {
        "run": {},
        "edit": {"facts": {"words": ["c"]}},
        "pin": {"node": "stamp", "value": 1},
        "unpin": {"node": "stamp"},
        "reroll": {"node": "stamp"},
        "undo": {},
        "redo": {},
        "fork": {"name": "lee"},
        "resume": {},
    }.items():
        last = sent_twice(api, store, route, body, route)
    sent_twice(api, store, "approve", {"node": "letters", "digest": last["effects"][0]["digest"]}, "approve")
    sent_twice(api, store, "settle", {"node": "letters", "key": "letter", "applied": True}, "settle")
    assert outbox.sent == ["C"]


def test_each_route_of_a_dialogue_acts_once():
    store = connect(":memory:")
    api = mounted(travel, store)
    first = sent_twice(api, store, "say", {"text": FIRST}, "say")
    assert send(api, "say", {"text": SECOND}, "say") == (
        first,
        ["idempotent-replayed", "idempotent-request-differs"],
    )
    for route, body in {
        "undo": {},
        "redo": {},
        "edit": {"facts": {"hasBudget": "$900"}},
        "rewrite": {"turn": 0, "text": SECOND},
        "reparse": {},
    }.items():
        sent_twice(api, store, route, body, route)


def test_a_button_confirms_once():
    store = connect(":memory:")
    api = mounted(
        Dialogue(Form.from_dict({"name": "a", "confirm": True, "slots": {"b": {"type": "int"}}})), store
    )
    token = api.post("/kim/say", {"text": "4"})["token"]
    assert sent_twice(api, store, "confirm", {"token": token}, "confirm")["complete"]


def test_a_key_is_written_with_its_change(monkeypatch):
    store = connect(":memory:")
    work = trip()[0].open(store=store)
    _, second, _ = (work.run({"facts.budget": budget}) for budget in range(3))
    write = store.backend.write

    def dies_afterwards(rows):
        write(rows)
        raise StoreError("gone")

    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(store.backend, "write", dies_afterwards)
        work.undo(idempotency_key="k")
    assert work.undo(idempotency_key="k").repeated and work.head == second


def test_another_request_under_the_key_of_a_failed_one_is_marked():
    pipeline, probe = trip()
    work, probe.broken = pipeline.open(store=":memory:"), {"plan"}
    with pytest.raises(Exception, match="plan is broken"):
        work.run({"facts.budget": 1}, idempotency_key="k")
    probe.broken = set()
    run = work.run({"facts.budget": 2}, idempotency_key="k")
    assert (run["facts"].budget, run.request_differs) == (1, True)
    assert not work.run({"facts.budget": 1}, idempotency_key="k").request_differs


def test_a_key_of_the_first_release_still_answers():
    store = connect(":memory:")
    work = trip()[0].open(store=store)
    first = work.run()
    key = f"{REQUEST}{store.refs()[0].uid}/{tagged_hash('request', 'old')}"
    store.backend.write(Write(puts={key: seal(key, [first.id, True])}))
    again = work.run({"facts.budget": 1}, idempotency_key="old")
    assert (again, again.repeated, again.request_differs, work.head) == (first, True, False, first)
