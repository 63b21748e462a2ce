"""The inspector's page, in headless Chromium."""

import threading

import pytest

from lineage import Pipeline, ask, record_call
from lineage.pipelines import travel
from tests.web.browser import expect

pytestmark = pytest.mark.slow

FIRST, SECOND = "친구랑 도쿄 가려고. 맛집이 제일 중요해.", "3박 4일이고 인당 100만원 정도."
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture
def planned(tmp_path):
    """The travel dialogue, complete, as another program would hold it."""
    with travel.open("travel", store=tmp_path) as chat:
        chat.say(FIRST)
        chat.say(SECOND)
        yield chat


class World:
    """What the nodes of `essay` did, and what happens to them."""

    def __init__(self):
        self.ran, self.sent = [], []
        self.is_down = False
        self.is_cut_off = False
        self.gate = threading.Event()
        self.gate.set()

    def fingerprint(self):
        return "world"

    def enter(self, name):
        self.ran.append(name)
        assert self.gate.wait(30)
        if self.is_down:
            raise OSError("the model is down")

    def apply(self, key, old, new, idempotency_key):
        if self.is_cut_off:
            raise TimeoutError
        self.sent.append(new)


@pytest.fixture
def world():
    return World()


@pytest.fixture
def essay(world):
    essay = Pipeline("essay")
    essay.input("topic", str, default="tea")
    essay.input("sizes", list[int], default=[1, 2])
    essay.resource("world", World, default=world)

    @essay.node
    def draft(topic: str, world: World) -> str:
        world.enter("draft")
        record_call("writer", f"Write on {topic}", "Done.", input_tokens=30, output_tokens=12)
        return f"All about {topic} today"

    @essay.node(each="size", inputs={"size": "sizes"})
    def doubled(size: int) -> int:
        return size * 2

    @essay.node(effect="world", approval=True)
    def letters(draft: str) -> dict[str, str]:
        return {"editor": draft}

    return essay


def test_a_budget_edit_is_previewed_and_then_marks_what_it_replayed(inspect):
    ui = inspect(travel)
    ui.say(FIRST)
    missing = ui.page.locator("[data-missing]")
    assert [each.get_attribute("data-slot") for each in missing.all()] == ["hasDuration", "hasBudget"]
    ui.say(SECOND)
    ui.preview("Edit 예산 범위", "200만원")
    assert ui.marked("will", "preview") == {"accumulate", "completeness", "budget_plan"}
    assert ui.marked("may", "preview") == {"execute_plan"}
    assert ui.posted("/travel/edit") == []
    expect(ui.page.locator(".read")).to_contain_text("예산 범위 is read as")
    expect(ui.page.locator(".read strong")).to_contain_text("2,000,000원")

    ui.press("Apply")
    assert ui.marked("executed") == {"accumulate", "completeness", "budget_plan", "execute_plan"}
    assert ui.marked("reused") == {"parse", "itinerary", "checklist"}
    assert ui.marked("skipped") == {"question"}
    expect(ui.box("itinerary")).to_have_accessible_name("itinerary, reused")
    changes = [*ui.posted("/say"), *ui.posted("/travel/edit")]
    assert len({request.headers["idempotency-key"] for request in changes}) == 3

    panel = ui.open_node("budget_plan")
    expect(panel).to_contain_text("facts.hasBudget changed")
    assert panel.locator("del").all_inner_texts()[:4] == [
        "1,000,000원",
        "350,000원",
        "250,000원",
        "200,000원",
    ]
    assert panel.locator("ins").all_inner_texts()[:4] == [
        "2,000,000원",
        "700,000원",
        "500,000원",
        "400,000원",
    ]
    ui.open_node("parse").get_by_role("button", name="parse[1]").click()
    expect(panel.locator("h2")).to_have_text("parse[1]")
    ui.press("History")
    expect(ui.page.locator(".runs .what")).to_have_text(["Edited 예산 범위", f"“{SECOND}”", f"“{FIRST}”"])
    expect(ui.page.locator(".comparison details[open] summary")).to_have_text(["execute_plan"])


def test_a_rewritten_turn_keeps_its_old_reply_and_a_missing_fact_shows_its_rule(inspect, planned):
    ui = inspect(travel)
    ui.preview("Edit turn 0", FIRST.replace("도쿄", "오사카"))
    assert ui.marked("will", "preview") == {"parse"}
    ui.press("Apply")
    expect(ui.page.locator('[data-slot="hasDestination"]')).to_contain_text("오사카")
    expect(ui.page.locator(".reply[data-past]")).to_contain_text(["도쿄", "From before the rewrite"])

    ui.press("Edit 여행 종류")
    ui.press("해외")
    ui.press("Apply")
    expect(ui.page.locator("[data-missing]")).to_contain_text('needs(R, "hasPassport") :-')


def test_an_edit_on_a_moved_head_is_explained_and_keeps_its_text(inspect, planned):
    ui = inspect(travel)
    ui.expected.append("409")
    ui.preview("Edit 예산 범위", "200만원")
    planned.edit({"hasDestination": "Paris"})
    expect(ui.page.locator('[data-slot="hasDestination"]')).to_contain_text("파리")
    ui.press("Apply")
    expect(ui.page.locator(".editor")).to_contain_text("The workspace changed while you were editing")
    expect(ui.page.locator(".editor textarea")).to_have_value("200만원")
    assert planned.reply.facts["hasBudget"].amount == 1_000_000
    ui.press("Apply")
    assert planned.reply.facts["hasBudget"].amount == 2_000_000


def test_enter_during_composition_does_not_send(inspect):
    ui = inspect(travel)
    field = ui.page.get_by_label("Message")
    field.fill("도쿄")
    for composing in ({"isComposing": True}, {"keyCode": 229}):
        field.dispatch_event("keydown", {"key": "Enter", **composing})
    expect(field).to_have_value("도쿄")
    field.dispatch_event("keydown", {"key": "Enter"})
    expect(field).to_have_value("")
    ui.settle()
    assert len(ui.posted("/say")) == 1


def test_a_turn_that_got_no_answer_keeps_its_text_and_its_key(inspect):
    ui = inspect(travel)
    ui.expected.append("ERR_FAILED")
    # The route stays on: taking it off can strand a request that the page makes at that moment.
    fates = iter(["abort", "continue_"])
    ui.page.route("**/say", lambda route: getattr(route, next(fates))())
    ui.say(FIRST)
    expect(ui.page.get_by_label("Message")).to_have_value(FIRST)
    ui.press("Send")
    expect(ui.page.locator(".turn .bubble")).to_have_text([FIRST])
    lost, repeated = ui.posted("/say")
    assert lost.headers["idempotency-key"] == repeated.headers["idempotency-key"]


def test_markup_stays_text(inspect):
    ui = inspect(travel)
    ui.say(MARKUP)
    expect(ui.page.locator(".turn .bubble")).to_have_text(MARKUP)
    assert ui.page.locator("main img, main b").count() == 0

    def echo(text: str) -> str:
        return text

    name = "<b>name<img src=x>"
    marked_up = Pipeline("echo")
    marked_up.input("text", str)
    marked_up.node(echo, name=name)
    ui = inspect(marked_up)
    ui.page.get_by_role("textbox", name="text").fill(MARKUP)
    ui.press("Run")
    expect(ui.box(name).locator(".name")).to_have_text(name)
    expect(ui.open_node(name).locator(".artifact")).to_have_text(MARKUP)
    ui.preview("Edit text", f"{MARKUP} <b>more</b>")
    ui.press("Apply")
    ui.press("History")
    expect(ui.page.locator("dialog ins").first).to_have_text("<b>more</b>")
    assert ui.page.locator(":is(main, dialog, #notices) :is(img, b)").count() == 0


def test_a_run_is_shown_live_and_a_failed_one_is_resumed_or_discarded(inspect, essay, world):
    ui = inspect(essay)
    ui.expected.append("502")
    world.gate.clear()
    world.is_down = True
    ui.button("Run").click()
    expect(ui.box("draft")).to_have_attribute("data-status", "running")
    world.gate.set()
    ui.settle()
    assert ui.marked("failed") == {"draft"}
    expect(ui.open_node("draft")).to_contain_text("the model is down")
    world.is_down = False
    ui.press("Resume")
    assert (ui.marked("failed"), world.ran) == (set(), ["draft", "draft"])

    world.is_down = True
    ui.preview("Edit topic", "coffee")
    ui.press("Apply")
    expect(ui.page.locator(".editor textarea")).to_have_value("coffee")
    ui.press("Discard")
    ui.press("Cancel")
    expect(ui.page.locator('[data-input="topic"]')).to_contain_text("tea")
    assert ui.marked("failed") == set()


def test_typed_text_is_kept_and_a_failed_edit_is_cancelled_or_resumed(inspect, essay, world):
    ui = inspect(essay)
    ui.expected.append("502")
    editor, topic = ui.page.locator("#inputs .editor"), ui.page.locator('[data-input="topic"] .excerpt')
    ui.press("Run")
    world.is_down = True
    ui.preview("Edit topic", "coffee")
    ui.press("Apply")
    expect(editor).to_contain_text("the model is down")
    ui.press("Cancel")
    ui.preview("Edit sizes", '["3"]')
    expect(editor.locator(".read")).to_have_text("sizes is read as - 3")
    ui.press("Apply")
    expect(topic).to_have_text("tea")
    ui.preview("Edit topic", "milk")
    ui.press("Apply")
    world.is_down = False
    ui.press("Resume")
    expect(topic).to_have_text("milk")
    assert world.ran == ["draft"] * 4

    ui.preview("Edit topic", "half a thought")
    ui.preview("Edit sizes", "[7]")
    ui.open_node("draft")
    ui.press("Pin")
    ui.page.get_by_label("Pinned value").fill("half a pin")
    ui.open_node("doubled")
    ui.press("History")
    ui.page.get_by_role("button", name="Show run").last.click()
    expect(ui.page.locator("#notices")).to_contain_text("from the history")
    expect(ui.open_node("draft").locator(".artifact")).to_have_text("All about tea today")
    expect(ui.page.locator(".editor")).to_have_count(0)
    ui.press("Back to the latest")
    expect(editor.locator("textarea")).to_have_value("[7]")
    expect(ui.page.get_by_label("Pinned value")).to_have_value("half a pin")
    ui.press("Edit topic")
    expect(editor.locator("textarea")).to_have_value("half a thought")

    ui.press("Fork")
    expect(ui.page.locator("dialog")).to_contain_text("Not sent yet: editor (letters)")
    ui.page.get_by_label("Name of the copy").fill("copy")
    ui.page.keyboard.press("Enter")
    expect(ui.page.locator("#workspace")).to_have_text("copy")
    expect(ui.open_node("letters").locator(".effect")).to_contain_text("it goes out twice")


def test_a_failed_node_can_be_pinned_with_plain_text(inspect, essay, world):
    ui = inspect(essay)
    ui.expected.append("502")
    world.is_down = True
    ui.press("Run")
    ui.press("Open draft")
    ui.press("Pin")
    ui.page.get_by_label("Pinned value").fill("By hand")
    ui.press("Pin this value")
    assert (ui.marked("pinned"), ui.marked("failed"), world.ran) == ({"draft"}, set(), ["draft"])


def test_pin_conflict_release_and_reroll(inspect, essay, world):
    ui = inspect(essay)
    ui.press("Run")
    panel = ui.open_node("draft")
    panel.get_by_text("writer · 30 in, 12 out").click()
    expect(panel.get_by_text("Write on tea")).to_be_visible()
    ui.press("Pin")
    ui.page.get_by_label("Pinned value").fill("My own words")
    ui.press("Pin this value")
    assert ui.marked("pinned") == {"draft"}
    ui.preview("Edit topic", "milk")
    expect(ui.page.locator("#inputs .editor")).to_contain_text("draft keeps your hand edit, and may come")
    ui.press("Apply")
    expect(ui.page.locator("#notices")).to_contain_text("Open the node to keep it, change it or release it")
    ui.press("Keep mine")
    assert (ui.marked("pinned"), ui.marked("conflict")) == ({"draft"}, set())
    ui.preview("Edit topic", "coffee")
    ui.press("Apply")
    assert (ui.marked("conflict"), world.ran) == ({"draft"}, ["draft"])
    ui.press("Release")
    expect(panel.locator(".artifact")).to_have_text("All about coffee today")
    ui.press("Reroll")
    assert world.ran == ["draft"] * 3

    ui.open_node("doubled").get_by_role("button", name="doubled[1]").click()
    ui.press("Pin")
    ui.page.get_by_label("Pinned value").fill("nine")
    ui.press("Pin this value")
    expect(panel).to_contain_text("This is not JSON")
    ui.page.get_by_label("Pinned value").fill(str(2**53 + 1))
    ui.press("Pin this value")
    expect(panel.locator(".artifact")).to_have_text(str(2**53 + 1))
    ui.preview("Edit sizes", "[1]")
    ui.press("Apply")
    ui.press("Release doubled[1]")
    assert ui.marked("conflict") == set()


def test_an_effect_is_approved_as_displayed_and_settled(inspect, essay, world, tmp_path):
    ui = inspect(essay)
    ui.press("Run")
    expect(ui.box("letters")).to_have_accessible_name("letters, executed, needs approval")
    ui.press("Open letters")
    world.is_cut_off = True
    ui.press("Approve")
    ui.press("It did not")
    world.is_cut_off = False
    assert world.sent == []
    ui.press("Approve")
    assert world.sent == ["All about tea today"]
    with essay.open("essay", store=tmp_path) as work:
        assert ui.posted("/approve")[-1].post_data_json["digest"] == work.head.digest("letters")


def test_history_undo_redo_and_workspaces(inspect, essay, world):
    ui = inspect(essay)
    ui.press("Run")
    ui.preview("Edit sizes", "[1, 2, 3]")
    ui.press("Apply")
    expect(ui.page.locator("#summary")).to_contain_text("saved 1 call, 42 tokens")
    ui.press("History")
    comparison = ui.page.get_by_label("Comparison")
    expect(comparison.locator("summary")).to_have_text(["doubled[2]", "sizes"])
    expect(comparison.locator("details[open] summary")).to_have_text(["doubled[2]"])
    expect(ui.page.locator(".runs .what")).to_have_text(["Edited sizes", "Run"])
    expect(comparison.locator("tr").last).to_contain_text("1 call, 42 tokens")
    ui.page.get_by_role("radio", name="From").first.check()
    expect(comparison).to_contain_text("0 changed")
    ui.page.get_by_role("button", name="Show run").last.click()
    expect(ui.box("draft")).to_have_attribute("data-status", "executed")
    expect(ui.button("Edit sizes")).to_be_disabled()
    ui.press("Back to the latest")

    sizes = ui.page.locator('[data-input="sizes"] .excerpt')
    ui.press("Undo")
    expect(sizes).to_have_text("- 1 - 2")
    ui.press("Redo")
    ui.press("Fork")
    ui.page.get_by_label("Name of the copy").fill("사본 & co")
    ui.page.keyboard.press("Enter")
    expect(ui.page.locator("#workspace")).to_have_text("사본 & co")
    expect(sizes).to_have_text("- 1 - 2 - 3")
    ui.page.locator("#workspace").click()
    expect(ui.page.get_by_role("link")).to_have_text(["essay", "사본 & co"])
    ui.page.get_by_label("New workspace").fill("fresh")
    ui.button("Create").click()
    expect(ui.page.locator("#summary")).to_have_text("Press Run to start.")
    assert world.ran == ["draft"]


def test_the_keyboard_reaches_and_opens_nodes(inspect, planned):
    ui = inspect(travel)
    ui.button("Fit").focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", "Enter"):
        ui.page.keyboard.press(key)
    expect(ui.page.locator("#node h2")).to_have_text("accumulate")
    ui.page.keyboard.press("Escape")
    expect(ui.page.locator("#node")).to_be_hidden()
    expect(ui.box("accumulate")).to_be_focused()
    ui.page.keyboard.type("/check\n")
    expect(ui.page.locator("#node h2")).to_have_text("checklist")
    assert ui.page.locator("#near-edges path").count() == 3


def test_a_graph_of_2000_nodes_can_be_searched_panned_and_fitted(inspect):
    def step(x: int) -> int:
        return x + 1

    large = Pipeline("large")
    large.input("seed", int, default=0)
    for n in range(2000):
        large.node(step, name=f"n{n}", inputs={"x": f"n{n - 40}" if n >= 40 else "seed"})
    ui = inspect(large)
    ui.press("Run")
    assert len(ui.marked("executed")) == 2000
    last = ui.box("n1999")
    expect(last).not_to_be_in_viewport()
    ui.page.keyboard.type("/n1999\n")
    expect(ui.page.locator("#node .artifact")).to_have_text("50")
    expect(last).to_be_in_viewport()
    before = last.bounding_box()
    ui.page.mouse.move(700, 400)
    ui.page.mouse.down()
    ui.page.mouse.move(600, 400, steps=2)
    ui.page.mouse.up()
    assert last.bounding_box()["x"] == pytest.approx(before["x"] - 100, abs=1)
    ui.press("Fit")
    for name in ("seed", "n1960", "n1999"):
        expect(ui.box(name)).to_be_in_viewport()


def test_a_narrow_window_in_dark_and_light(inspect, planned):
    planned.say("x" * 300)
    ui = inspect(travel, viewport={"width": 380, "height": 700}, color_scheme="dark")
    ui.open_node("accumulate")
    ui.preview("Edit turn 0", "y" * 300)
    ui.press("Zoom in")
    expect(ui.page.locator("#overview")).to_be_hidden()
    assert min(ui.page.locator("button:visible").evaluate_all("all => all.map(b => b.offsetHeight)")) >= 44
    ui.press("History")
    expect(ui.page.get_by_label("Comparison")).to_contain_text("changed")
    scrolling = ui.page.locator("html, dialog, .scroll, .history > *")
    assert not any(scrolling.evaluate_all("all => all.map(each => each.scrollWidth > each.clientWidth)"))
    ui.press("Close")
    body = ui.page.locator("body")
    expect(body).to_have_css("background-color", "rgb(24, 28, 35)")
    ui.press("Dark theme")
    ui.open()
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_hidden_tab_stops_following(inspect, planned):
    ui = inspect(travel)
    set_hidden = """value => {
        Object.defineProperty(document, "hidden", {value, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    ui.page.evaluate(set_hidden, True)
    ui.page.wait_for_timeout(300)
    seen = len(ui.requests)
    planned.edit({"hasDestination": "Paris"})
    ui.page.wait_for_timeout(600)
    assert len(ui.requests) == seen
    ui.page.evaluate(set_hidden, False)
    expect(ui.page.locator('[data-slot="hasDestination"]')).to_contain_text("파리")


def test_the_token_is_asked_for_or_taken_from_the_address(inspect):
    ui = inspect(travel, address=None, token="open-sesame")
    ui.expected.append("401")
    ui.page.goto(ui.origin)
    field = ui.page.get_by_label("Token", exact=True)
    field.fill("wrong")
    field.press("Enter")
    expect(ui.page.get_by_text("That token was refused.")).to_be_visible()
    field.fill("open-sesame")
    field.press("Enter")
    expect(ui.box("parse")).to_be_visible()
    ui.open()

    ui = inspect(travel, address=None, token="open-sesame")
    ui.expected.append("401")
    ui.open("/?workspace=kim#token=open-sesame")
    assert ui.page.url == f"{ui.origin}/?workspace=kim"


def test_a_run_that_waits_shows_its_question_as_text(inspect):
    def review() -> bool:
        return ask(bool, MARKUP)

    inner, outer = Pipeline("inner"), Pipeline("outer")
    inner.node(review)
    outer.include(inner, "a")
    ui = inspect(outer)
    ui.press("Run")
    expect(ui.page.locator(".asked .words")).to_have_text(MARKUP)
    ui.button("a/review").click()
    expect(ui.page.get_by_text("a/review waits for your answer")).to_be_visible()
