"""A caller's mistake gets a clear 4xx, and no answer gives away a key or a folder."""

import json
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from lineage import Model, Pipeline
from lineage.pipelines import travel
from lineage.web.incoming import MAX_BODY_BYTES
from lineage.web.privacy import without_folders
from tests.model.server import ChatServer, failure
from tests.web.clients import FIRST, Outbox, mounted, post_office

pytestmark = pytest.mark.slow


@pytest.fixture
def chat():
    return mounted(travel)


@pytest.fixture
def office():
    return mounted(post_office(), resources={"outbox": Outbox()})


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"", 422, "Send a JSON object"),
        (b'{"text": ', 422, "line 1 column 10"),
        (b'{"text": "\xff"}', 422, "not UTF-8, at byte 10"),
        (b"[]", 422, "body: "),
        (b"null", 422, "body: "),
        (b"{}", 422, "text: Field required"),
        (b'{"text": 3}', 422, "text: "),
        (b'{"text": "a", "txet": 1}', 422, "txet: "),
        (b'{"text": NaN}', 422, "no NaN"),
        (b'{"text": -Infinity}', 422, "no -Infinity"),
        (b'{"text": %b}' % (b"9" * 5000), 422, "too many digits"),
        (b"[" * 200_000, 422, "limit of 100 levels"),
        (b'{"text": " "}', 400, "empty"),
        (b'{"text": "%b"}' % (b"a" * 20_001), 400, "20,000"),
        (b'{"text": "a", "at": "noon"}', 400, "not a time"),
        (b'{"text": "a", "task": "\\ud800"}', 400, "no task"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_body_is_named_and_changes_nothing(chat, body, status, words):
    assert words in chat.post("/kim/say", body, status)["error"]
    assert chat.get("")["workspaces"] == []


def test_a_form_of_another_site_cannot_post(chat):
    chat.post("/kim/say", {"text": "hi"}, 422, {"Content-Type": "text/plain"})
    chat.post("/kim/say", {"text": "hi"}, 200, {"Content-Type": "Application/JSON; charset=utf-8"})


@pytest.mark.parametrize(
    "send", [bytes, lambda body: iter([body[:9], body[9:]])], ids=["declared", "chunked"]
)
def test_the_body_is_limited(chat, send):
    body = b'{"text": "Rome"}'.ljust(MAX_BODY_BYTES)
    assert "1,048,576" in chat.post("/kim/say", send(body + b" "), 413)["error"]
    chat.post("/kim/say", send(body))
    assert chat.said("kim") == ["Rome"]


def test_a_body_declared_too_large_is_refused_unread(chat):
    chat.post("/kim/say", {"text": "Rome"}, 413, {"Content-Length": "9" * 5000})


@pytest.mark.parametrize("depth", [101, 400, 900, 5000])
def test_deep_values_are_refused(chat, office, depth):
    deep = "[" * depth + "]" * depth
    office.post("/w/run")
    assert "100 levels" in office.post("/w/edit", f'{{"facts": {{"extra": {deep}}}}}', (400, 422))["error"]
    assert "100 levels" in office.post("/w/pin", f'{{"node": "stamp", "value": {deep}}}', (400, 422))["error"]
    chat.post("/kim/edit", f'{{"facts": {{"hasBudget": {deep}}}}}', (400, 422))


@pytest.mark.parametrize("text", ["a\ud800", "\\\udfff", "a\0b", "<script>alert(1)</script>", "/etc/a/b"])
def test_odd_text_comes_back_as_it_went_in(chat, office, text):
    assert office.post("/w/edit", {"facts": {"extra": {text: text}}})["results"]["stamp"][1] == {text: text}
    assert office.get("/w/node?node=extra")["value"] == {text: text}
    chat.post("/kim/say", {"text": text})
    assert chat.said("kim") == [text]


def test_a_number_that_overflows_leaves_as_json(office):
    office.post("/w/edit", '{"facts": {"extra": 1e999}}')
    assert "inf" in str(office.get("/w/node?node=extra")["value"]).lower()


@pytest.mark.parametrize("name", ["김 씨", "a\0", "a\nb", "?#%", "...", "..\\up", "runs", "x" * 1000])
def test_odd_names_are_only_names(name, tmp_path):
    api = mounted(travel, tmp_path / "store")
    api.post("/kim/say", {"text": FIRST})
    api.post("/kim/fork", {"name": name})
    assert api.get(f"/{quote(name, safe='')}")["workspace"] == name
    assert [path.name for path in tmp_path.iterdir()] == ["store"]


def test_names_that_no_url_can_hold_are_refused(chat):
    chat.post("/kim/say", {"text": FIRST})
    for name in ("", ".", "..", "a/b", "x" * 1001, "\ud800", "kim"):
        chat.post("/kim/fork", {"name": name}, (400, 422))
    chat.get("/" + "x" * 1001, 422)
    assert "slash" in chat.post("/kim%2Fpreview/edit", {"facts": {"hasBudget": "$5"}}, 404)["error"]
    assert len(chat.get("")["workspaces"]) == 1


def test_what_is_not_there_is_404(chat):
    chat.post("/kim/say", {"text": FIRST})
    for path in (
        "/kim?run=zz",
        "/kim?run=unfinished",
        "/kim/node?node=x",
        "/lee/node?node=x",
        "/kim/compare?old=",
    ):
        chat.get(path, 404)


def everything_about(api, name, node):
    paths = ["", f"/{name}", f"/{name}/runs", f"/{name}/activity", f"/{name}?run=unfinished"]
    paths += [f"/{name}/node?node={node}", f"/{name}/node?node={node}&run=unfinished"]
    return json.dumps([api.get(path, (200, 404)) for path in paths])


def test_a_key_that_the_model_server_quotes_is_not_passed_on(caplog):
    key = "sk-test-0123456789abcdef"
    with ChatServer(lambda request: failure(401, f"Wrong: {request.headers['authorization']}")) as server:
        api = mounted(travel, model=Model("m", server.url, key))
        error = json.dumps(api.post("/kim/say", {"text": "xyzzy"}, 502))
    assert "401" in error and "401" in caplog.text
    assert key not in error + everything_about(api, "kim", "parse[0]") + caplog.text


def test_the_folders_in_a_failure_go_to_the_log_only(tmp_path, caplog):
    pipeline, file = Pipeline("p"), str(tmp_path / "my files" / "prices.csv")

    @pipeline.node
    def prices() -> str:
        raise FileNotFoundError(2, "No such file or directory", file)

    @pipeline.node
    def total(prices: str) -> int:
        return len(prices)

    api = mounted(pipeline)
    answer = api.post("/w/run", status=502)
    assert answer["error"].endswith("No such file or directory: '…/prices.csv'")
    seen = json.dumps(answer) + everything_about(api, "w", "prices") + everything_about(api, "w", "total")
    assert tmp_path.name not in seen and file in caplog.text


def test_a_broken_store_is_503_and_not_named(tmp_path, caplog):
    api = mounted(travel, tmp_path / "store")
    (tmp_path / "store").write_text("in the way")
    assert tmp_path.name not in api.post("/kim/say", {"text": FIRST}, 503)["error"] + str(api.get("", 503))
    assert str(tmp_path / "store") in caplog.text


def test_a_broken_database_is_not_named_in_a_reply(tmp_path):
    api = mounted("schedule", db=tmp_path / "plans.sqlite")
    api.post("/kim/say", {"text": "gym tomorrow 7am"})
    with closing(sqlite3.connect(tmp_path / "plans.sqlite")) as db:
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if not table.startswith("sqlite"):
                db.execute(f"CREATE TRIGGER no_{table} BEFORE INSERT ON {table} BEGIN SELECT missing(); END")
    reply = api.post("/kim/say", {"text": "meeting tomorrow 3pm"})
    assert "…/plans.sqlite" in reply["text"]
    assert tmp_path.name not in str(reply) + everything_about(api, "kim", "requests")
    api.post("/kim/say", {"text": "lunch tomorrow 1pm"})
    assert tmp_path.name not in everything_about(api, "kim", "requests")


@pytest.mark.parametrize(
    ("message", "public"),
    [
        ("Cannot open /srv/app/a.db: locked", "Cannot open …/a.db: locked"),
        ("No file: '/home/Jo Kim/a.txt' or \"/a/b\"", "No file: '…/a.txt' or \"…/b\""),
        (r"No file: 'C:\\Users\\Jo Kim\\a.txt', D:\x\y", "No file: '…/a.txt', …/y"),
        ("http://localhost:8080/v1/chat, 7/19/2026, and/or a/b/c", None),
    ],
)
def test_only_folders_are_taken_out(message, public):
    assert without_folders(message) == (public or message)
