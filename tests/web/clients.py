"""Callers of the API, in this process, and a small pipeline for them to call."""

import json
from datetime import date
from typing import Any

from fastapi import FastAPI
from fastapi.testclient import TestClient

from lineage import Pipeline
from lineage.web import router

JSON = {"Content-Type": "application/json"}
FIRST, SECOND = "친구랑 도쿄 가려고. 맛집이 제일 중요해.", "3박 4일이고 인당 100만원 정도."


class Caller:
    """Checks each answer's status, and that it is strict JSON. A crash in a route fails the test."""

    def __init__(self, client, prefix=""):
        self.client, self.root = client, f"{prefix}/api/workspaces"

    def get(self, path, status=200, headers=None):
        return answer_of(self.client.get(self.root + path, headers=headers), status)

    def post(self, path, body=None, status=200, headers=None, key=None):
        content = json.dumps(body or {}) if isinstance(body, dict | None) else body
        headers = JSON | (headers or {}) | ({"Idempotency-Key": key} if key else {})
        return answer_of(self.client.post(self.root + path, content=content, headers=headers), status)

    def said(self, name):
        return [entry.get("text") for entry in self.get(f"/{name}")["dialogue"]["entries"]]


def answer_of(response, status):
    assert response.status_code in (status if isinstance(status, tuple) else (status,)), response.text
    answer = json.loads(response.content.decode(), parse_constant=lambda word: {}[word])
    assert ("error" in answer) == (response.status_code >= 400)
    return answer


def app_of(target, store=":memory:", prefix="", **options):
    app = FastAPI()
    app.include_router(router(target, store=store, **options), prefix=prefix)
    return app


def mounted(target, store=":memory:", prefix="", **options):
    return Caller(TestClient(app_of(target, store, prefix, **options)), prefix)


def post_office(ran=None):
    """`ran` gets the name of each body that runs. The resource `outbox` is an `Outbox`."""
    ran = [] if ran is None else ran
    office = Pipeline("office")
    office.input("words", list[str], default=["a", "b"])
    office.input("day", date, default=date(2026, 7, 19))
    office.input("extra", Any, default=None)
    office.resource("outbox", Outbox)

    @office.node(each="word", inputs={"word": "words"})
    def loud(word: str) -> str:
        ran.append("loud")
        if word == "boom":
            raise ValueError("no booms")
        return word.upper()

    @office.node
    def stamp(day: date, extra: Any) -> Any:
        ran.append("stamp")
        return [day.strftime("%A"), extra]

    @office.node(effect="outbox", approval=True)
    def letters(loud: list[str]) -> dict[str, str]:
        ran.append("letters")
        return {"letter": " ".join(loud)}

    return office


class Outbox:
    def __init__(self):
        self.sent = []

    def apply(self, key, old, new, idempotency_key):
        self.sent.append(new)
        return len(self.sent)
