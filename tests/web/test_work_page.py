"""Agents, questions, revisions, groups and data, in headless Chromium."""

import datetime as dt
import json
import os
import sqlite3
import threading
from contextlib import closing
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from lineage import Model, Pipeline, Previous, ask
from tests.model.server import ChatServer, Raw, delta, event
from tests.web.browser import expect
from tests.web.shop import PATIENCE

pytestmark = pytest.mark.slow


class Letters:
    def __init__(self, path):
        self.path = path

    def fingerprint(self):
        return "letters"

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.path)) as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS letters (body)")
            return db.execute(query, values).fetchall()

    def apply(self, key, old, new, idempotency_key):
        self.sql("INSERT INTO letters VALUES (?)", new["body"])


class Line(BaseModel):
    item: str
    count: int = 1


class Review(BaseModel):
    approved: bool
    tone: Literal["warm", "plain"] = "plain"
    stars: int = Field(ge=1, le=5, description="How good is the answer?")
    send_on: dt.date
    refund: Decimal | None = None
    channels: list[Literal["mail", "phone"]]
    lines: list[Line]
    note: str = Field("", pattern="^[^!]*$")
    free_gift: Line | None = None
    sample: Line = Line(item="leaf", count=2)
    copies: list[str] = Field(default_factory=lambda: ["desk"])
    serial: int = 2**53 + 1
    urgent: bool | None = True


def test_an_agent_is_watched_stopped_and_resumed_and_its_question_answered(inspect, tmp_path):
    goes_on, may_ask, searches, reviews = threading.Event(), threading.Event(), [], []

    def streamed(*pieces):
        for piece in pieces:
            yield piece if isinstance(piece, bytes) else (piece.wait(PATIENCE) and b"")
        yield event({"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 500}})
        yield b"data: [DONE]\n\n"

    def reply(request):
        function = {"name": "search", "arguments": json.dumps({"query": "sencha"})}
        call = delta("tool_calls", tool_calls=[{"index": 0, "id": "1", "function": function}])
        words = delta(content="Sencha costs "), goes_on, delta("stop", content="nine dollars.")
        pieces = words if request.body["messages"][-1]["role"] == "tool" else [call]
        assert request.body["stream"]
        return Raw(headers={"Content-Type": "text/event-stream"}, chunks=streamed(*pieces))

    def search(query: str) -> list[str]:
        """Search the catalogue."""
        searches.append(query)
        return ["Sencha, $9"]

    letters, desk = Letters(tmp_path / "letters.sqlite"), Pipeline("desk")
    desk.input("question", str, default="What does sencha cost?")
    desk.resource("letters", Letters, default=letters)

    @desk.node(observe=False, version=1)
    def answer(question: str, model: Model) -> str:
        text = model.text(question, tools=[search])
        assert may_ask.wait(PATIENCE)
        reviews.append(ask(Review, f"May this go out?\n{text}"))
        return text

    @desk.node(effect="letters", approval=True)
    def letter(answer: str) -> dict[str, dict[str, str]]:
        return {"kim": {"body": f"Dear Kim,\n{answer}"}}

    with ChatServer(reply) as server:
        desk.resource("model", Model, default=Model("m", server.url, price=(2, 4)))
        ui = inspect(desk)
        ui.expected += ["400", "409"]
        page, panel = ui.page, ui.open_node("answer")
        ui.button("Run").click()
        calls = panel.locator(".call")
        expect(calls).to_contain_text(["1000 in, 500 out · $0.004", "tool search", "Sencha costs"])
        expect(calls.nth(1)).to_contain_text("Sencha, $9")
        expect(page.locator("#progress")).to_contain_text("1,500 tokens, $0.004")
        ui.press("Stop")
        goes_on.set()
        ui.button("Resume").click()
        expect(calls).to_contain_text(["saved, not paid again", "saved, not run again", "nine dollars."])
        expect(page.locator("#progress")).to_contain_text("saved 2 calls, 3,000 tokens, $0.008")
        may_ask.set()

        form = page.get_by_label("Question of answer")
        expect(form).to_contain_text("May this go out?\nSencha costs nine dollars.")
        expect(ui.box("answer")).to_have_accessible_name("answer, waiting, needs an answer")
        ui.press("Answer")
        expect(form.get_by_role("alert")).to_have_text("Approved is needed.")
        for label in ("Yes", "phone"):
            form.get_by_label(label).check()
        ui.press("Add to Lines")
        form.get_by_label("Give Free gift").check()
        form.get_by_label("Urgent").select_option("")
        for position, item in enumerate(["tin", "cup", "bud"]):
            form.get_by_label("Item").nth(position).fill(item)
        for label, text in {"Stars": "4", "Send On": "2031-03-04", "Refund": "1.10", "Note": "Hi!"}.items():
            form.get_by_label(label).fill(text)
        ui.press("Answer")
        expect(form.get_by_role("alert")).to_contain_text("note")
        expect(form.get_by_role("alert")).to_be_in_viewport(ratio=0.9)
        form.get_by_label("Note").fill("")
        ui.press("Answer")
        expect(form).to_be_hidden()

    given = {"approved": True, "stars": 4, "send_on": "2031-03-04", "refund": "1.10", "channels": ["phone"]}
    given |= {"free_gift": Line(item="cup"), "sample": Line(item="bud", count=2), "urgent": None}
    assert reviews == [Review(**given, lines=[Line(item="tin")])] and str(reviews[0].refund) == "1.10"
    assert (searches, len(server.requests)) == (["sencha"], 2)
    expect(panel.get_by_label("Calls and steps")).to_contain_text("tool search · saved, not run again")
    assert ui.open_node("letter").locator(".effect pre").inner_text().splitlines() == [
        "body:",
        "  Dear Kim,",
        "  Sencha costs nine dollars.",
    ]
    ui.press("Approve")
    assert letters.sql("SELECT * FROM letters") == [("Dear Kim,\nSencha costs nine dollars.",)]
    assert ui.open().warnings == 0


def test_a_revision_shows_its_changes_and_a_merge_its_conflict(inspect):
    brief = Pipeline("brief")
    brief.input("plan", str, default="A visit costs $71. We open in May.")

    @brief.node
    def first(plan: str) -> bool:
        return plan[0].isupper()

    @brief.node
    def memo(plan: str, first: bool, previous: Previous[str] | None) -> str:
        return previous.value.replace(previous.inputs["plan"], plan) if previous else f"Dear all. {plan}"

    ui = inspect(brief)
    ui.press("Run")
    panel = ui.open_node("memo")
    ui.press("Pin")
    ui.page.get_by_label("Pinned value").fill("Hello team. A visit costs $70. We open in May.")
    ui.press("Keep as a change")
    ui.preview("Edit plan", "A visit costs $83. We open in June.")
    expect(ui.page.locator(".editor")).to_contain_text("memo keeps your hand edit")
    ui.press("Apply")
    revision = panel.get_by_label("Revision 1")
    expect(revision.locator(".changes ins")).to_have_text(["A visit costs $83.", "We open in June."])
    expect(revision.locator(".diff del")).to_have_text(["$71.", "May."])
    expect(panel.locator(".clash dd")).to_contain_text(["$71", "$70", "$83"])
    expect(ui.page.locator("#notices")).to_contain_text("both changed 1 place. Your version stands.")
    ui.expected.append("502")
    ui.preview("Edit plan", "")
    ui.press("Apply")
    expect(panel.locator(".why").last).to_have_text(
        "memo was skipped: it waits for first, which has no result."
    )
    expect(panel.locator(".clash, .diff")).to_have_count(0)
    ui.press("Cancel")
    ui.press("Keep mine")
    expect(ui.page.locator("#notices")).to_be_empty()
    expect(panel.locator(".artifact")).to_have_text("Hello team. A visit costs $70. We open in June.")
    assert ui.open().warnings == 0
    ui.preview("Edit plan", "Not applied")
    assert ui.open().warnings == 1


class Document(BaseModel):
    text: str


def test_groups_fold_and_one_document_of_a_large_input_is_edited(inspect, tmp_path, monkeypatch):
    np, pd, pa = map(pytest.importorskip, ("numpy", "pandas", "pyarrow"))
    (style := tmp_path / "style.txt").write_text("plain")
    monkeypatch.setenv("SHOP_REGION", "north-sea")
    index, library, ran = Pipeline("index"), Pipeline("library"), []
    index.input("docs", dict[str, Document])
    index.input("scale", float)

    @index.node(each="doc", inputs={"doc": "docs"}, version=1)
    def length(doc: Document) -> int:
        ran.append(doc.text[:5])
        return len(doc.text)

    @index.node
    def table(length: dict[str, int], scale: float) -> pd.DataFrame:
        return pd.DataFrame({"name": list(length), "share": [each * scale for each in length.values()]})

    docs = {f"notes {n}.md": Document(text=f"{n:5}" * 12_000) for n in range(20)}
    library.input("docs", dict[str, Document], default=docs)
    library.input("weights", np.ndarray, default=np.arange(6.0).reshape(2, 3))

    @library.node(inputs={"length": "index/length"})
    def scale(length: dict[str, int]) -> float:
        return 1 / sum(length.values())

    @library.node(inputs={"table": "index/table"})
    def report(table: pd.DataFrame) -> pa.Table:
        return pa.table({"style": [style.read_text()], "region": [len(os.environ["SHOP_REGION"])]})

    library.include(index, "index", inputs={"docs": "docs", "scale": "scale"})
    ui = inspect(library)
    page = ui.page
    ui.press("Run")
    expect(page.locator('[data-input="weights"]')).to_contain_text("array of float64, shape (2, 3)")
    expect(ui.button("Edit weights").or_(ui.button("Edit docs"))).to_have_count(0)
    expect(ui.open_node("weights").locator(".sample tr")).to_have_text(["0.01.02.0", "3.04.05.0"])
    panel = ui.open_node("index/table")
    expect(panel.locator(".artifact")).to_contain_text("data frame of 20 rows")
    expect(panel.locator(".sample tr").nth(1)).to_contain_text("notes 0.md0.05")

    ui.press("Fold index")  # though a path leaves it and comes back
    expect(ui.box("index/")).to_have_accessible_name("index/, 2 of 2 executed")
    expect(ui.box("index/table")).to_have_count(0)
    page.get_by_label("Find in docs").fill("17")
    ui.preview("Edit docs[notes 17.md]", '{"text": "short"}')
    assert ui.marked("will", "preview") == {"index/"}
    style.write_text("warm")
    ui.press("Apply")
    assert ran[20:] == ["short"]
    page.get_by_label("Find a node").fill("s 17")
    page.keyboard.press("Enter")
    expect(panel.locator(".artifact")).to_have_text("5")
    expect(ui.box("index/")).to_have_attribute("aria-current", "true")
    page.get_by_label("Find a node").fill("")
    ui.box("index/").click()
    expect(ui.box("index/length")).to_have_accessible_name("index/length, 19 reused, 1 executed")

    read = ui.open_node("report").get_by_label("Files and variables")
    expect(read.locator("li", has_text="style.txt")).to_contain_text("changed")
    expect(read).to_contain_text("environment variable SHOP_REGION")
    expect(panel.locator(".sample td")).to_have_text(["warm", "9"])
    assert "north-sea" not in page.content() and str(tmp_path) not in panel.inner_text()
