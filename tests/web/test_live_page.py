"""The page while work goes on, in headless Chromium."""

import os
import threading

import pytest

from lineage import Model, Pipeline
from tests.web.browser import Inspector, expect
from tests.web.shop import PATIENCE, command, finished
from tests.web.test_server import serving

pytestmark = pytest.mark.slow

URL = os.environ.get("LINEAGE_TEST_BASE_URL")


def test_it_follows_the_command_line_and_the_code(browser, folder):
    with serving(target="shop.py", LINEAGE_TOKEN="sesame") as (_, url, _), browser.new_context() as context:
        ui = Inspector(context.new_page(), url.rstrip("/"))
        ui.expected += ["401", "409"]
        page, notices = ui.page, ui.page.locator("#notices")
        (folder / "hold-large").touch()
        ui.open("/#token=sesame").button("Run").click()
        expect(ui.box("labels")).to_have_accessible_name("labels, 4 of 10")
        ui.press("Stop")
        expect(ui.box("labels")).to_have_accessible_name("labels, 6 items left")
        expect(ui.open_node("labels")).to_contain_text("The run ended before this had its result")
        (folder / "hold-large").unlink()
        ui.press("Resume")
        ui.press("Run")
        expect(page.locator("#summary")).to_contain_text("Nothing ran")
        assert ui.marked("executed") == set()

        (folder / "hold-large").touch()
        with command("run", "shop.py", "topic=milk") as process:
            expect(ui.box("labels")).to_have_accessible_name("labels, 4 of 10")
            expect(page.locator("#progress")).to_contain_text(f"process {process.pid}")
            expect(notices).to_be_empty()
            expect(ui.button("Undo")).to_be_disabled()
            expect(ui.open_node("title").locator(".artifact")).to_have_text("NAME MILK")
            expect(ui.open_node("labels")).to_contain_text("4 of 10 items done")
            page.set_viewport_size({"width": 380, "height": 700})
            expect(ui.open_node("order")).to_contain_text("has yet to come to it")
            expect(ui.button("Stop")).to_be_in_viewport()
            ui.press("Stop")
            assert process.wait(PATIENCE) == 1
        page.set_viewport_size({"width": 1280, "height": 720})
        expect(page.locator("#summary")).to_contain_text("5 results kept")
        expect(ui.box("labels")).to_have_accessible_name("labels, out of date")
        expect(ui.box("title")).to_have_accessible_name("title, kept")
        expect(ui.open_node("title")).to_contain_text("title is kept until the run goes on")
        ui.open_node("order")
        (folder / "hold-large").unlink()
        ui.press("Resume")

        (folder / "hold-send").touch()
        ui.button("Approve").dblclick()
        expect(page.locator("#progress")).to_contain_text("Sending effects")
        expect(notices).to_be_empty()
        ui.open()
        expect(ui.open_node("order").locator(".effect")).to_contain_text("sending")
        expect(notices).to_be_empty()
        (folder / "hold-send").unlink()
        expect(page.locator(".effect")).to_contain_text("applied")

        ui.preview("Edit sizes", "[0]")
        assert ui.marked("kept", "preview") >= {"title"}
        (folder / "wording.py").write_text('PROMPT = "Say"')
        expect(ui.box("title")).to_have_accessible_name("title, will replay")
        (folder / "wording.py").write_text("PROMPT = (")
        expect(ui.button("Preview")).to_be_visible()
        ui.press("Cancel")
        expect(notices).to_contain_text("wording.py:1: SyntaxError")
        expect(ui.open_node("title").locator(".artifact")).to_have_text("NAME MILK")
        (folder / "wording.py").write_text('PROMPT = "Call"')
        expect(notices).to_contain_text("Out of date: title. May follow: labels, order. About $0.004")
        assert ui.marked("will", "preview") == {"title"}
        ui.press("Bring up to date")
        expect(notices).to_contain_text("Waiting for your approval")
        digest = page.evaluate(
            "import('/page/state.js').then(({state}) => state.data.outcome.effects[0].digest)"
        )
        finished("approve", "shop.py", "order", digest)
        expect(notices).to_be_empty()
        assert (folder / "ran").read_text().split().count("send") == 2

        ui.press("Pin")
        (folder / "hold-large").touch()
        with command("run", "shop.py", "topic=mate"):
            expect(ui.box("labels")).to_have_accessible_name("labels, 4 of 10")
            expect(page.locator(".artifact")).to_have_text("CALL MATE")
            ui.press("Keep as a change")
            expect(page.locator("#node .error")).to_contain_text("The result changed while you were editing")
            assert ui.posted("/pin") == []

            ui.expected.append("ERR_FAILED")
            page.route("**/activity", lambda route: route.abort())
            page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
            expect(page.locator("#summary")).to_contain_text("A run was going when the server last answered")
            expect(ui.box("labels")).to_have_accessible_name("labels, 4 of 10")
            expect(ui.button("Stop")).to_be_hidden()
            page.unroute("**/activity")
            ui.button("History").click()
            page.get_by_role("button", name="Show run").last.click()
            expect(page.locator("#summary")).to_contain_text("steps ran")
            expect(ui.button("Stop")).to_be_visible()
        ui.check()


def test_a_mended_file_is_read_by_resume_and_a_failure_let_pass_is_said(inspect, tmp_path):
    (numbers := tmp_path / "numbers.txt").write_text("1 two")
    sums = Pipeline("sums")
    sums.file("text", numbers)

    @sums.node
    def parsed(text: str) -> list[int]:
        return [*map(int, text.split())]

    @sums.node(each="number", inputs={"number": "parsed"}, on_error="skip")
    def inverse(number: int) -> float:
        return 1 / number

    ui = inspect(sums)
    ui.expected.append("502")
    ui.press("Run")
    numbers.write_text("1 0")
    ui.press("Resume")
    expect(ui.page.locator("#notices")).to_contain_text("went on without 1 result. inverse[1] failed: Zero")
    ui.page.get_by_label("Find a node").fill("[1]")
    ui.page.keyboard.press("Enter")
    expect(ui.page.locator("#node h2")).to_have_text("inverse[1]")


@pytest.mark.skipif(not URL, reason="LINEAGE_TEST_BASE_URL is not set")
def test_a_real_reply_is_shown_as_it_comes_and_is_the_one_that_is_saved(inspect, tmp_path):
    name, key = os.environ.get("LINEAGE_TEST_MODEL", "default"), os.environ.get("LINEAGE_TEST_API_KEY")
    model = Model(name, URL, key, temperature=0, max_tokens=600, price=(1, 2))
    release = threading.Event()
    writer = Pipeline("writer")
    writer.resource("model", Model, default=model)

    @writer.node(observe=False)
    def essay(model: Model) -> str:
        text = model.text("Say in one paragraph how tea is made.", stop=["\n"])
        assert release.wait(PATIENCE)
        return text

    ui = inspect(writer)
    ui.expected.append("409")
    panel = ui.open_node("essay")
    ui.button("Run").click()
    streamed = panel.locator(".call[data-going] pre").filter(has_text=" ")
    streamed.wait_for(timeout=PATIENCE * 1000)
    start = streamed.text_content().removesuffix("…")
    expect(panel.locator(".call")).to_contain_text(" out · $0.000", timeout=PATIENCE * 1000)
    ui.press("Stop")
    release.set()
    with writer.open("writer", store=tmp_path) as work:
        run = work.resume()  # not streamed
    assert (run.usage.calls, run.usage.saved.calls) == (0, 1) and run["essay"].startswith(start)
