"""Real Chromium, and the real server on a loopback port."""

import os
import shutil
import threading
from contextlib import contextmanager

import pytest

try:
    from playwright.sync_api import expect, sync_playwright
except ImportError:
    expect = sync_playwright = None

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def unavailable(reason):
    stop = pytest.fail if os.environ.get("LINEAGE_TEST_BROWSER") == "required" else pytest.skip
    stop(f"The page's tests need a browser: {reason}.")


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        unavailable(f"none of {', '.join(BROWSERS)} is on the PATH")
    if sync_playwright is None:
        unavailable("playwright is not installed")
    expect.set_options(timeout=15_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def serving(target, store, token=None, **options):
    """Yields the server's origin."""
    import uvicorn

    from lineage.web import router
    from lineage.web.server import application, listen

    app = application(router(target, store=store, **options), "test", token=token)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2))
    app.state.lineage_is_stopping = lambda: server.should_exit
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class Inspector:
    """The page as a user handles it, with a record of its requests and complaints."""

    def __init__(self, page, origin):
        self.page, self.origin = page, origin
        self.requests, self.complaints = [], []
        self.expected = []
        """Parts of the complaints that a test provokes: Chromium logs each refused request."""
        page.set_default_timeout(15_000)
        page.on("request", lambda request: self.requests.append(request))
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("console", self._hear)
        self.warnings = 0
        """How often the browser asked before it left the page."""
        page.on("dialog", self._leave)

    def _leave(self, dialog):
        self.warnings += 1
        dialog.accept()

    def _hear(self, line):
        if line.type == "error":
            self.complaints.append(line.text)

    def open(self, address="/"):
        self.page.goto(self.origin + address)
        self.page.locator("[data-node]").first.wait_for(state="attached")
        return self

    def settle(self):
        self.page.locator("body:not([data-busy])").wait_for()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()
        self.settle()

    def say(self, text):
        self.page.get_by_label("Message").fill(text)
        self.page.get_by_label("Message").press("Enter")
        self.settle()

    def preview(self, edit_button, text):
        self.press(edit_button)
        self.page.get_by_role("textbox", name=edit_button).fill(text)
        self.press("Preview")
        self.button("Apply").wait_for()

    def box(self, name):
        return self.page.locator(f'[data-node="{name}"]')

    def open_node(self, name):
        self.box(name).click()
        self.page.locator("#node h2").get_by_text(name, exact=True).wait_for()
        return self.page.locator("#node")

    def marked(self, value, attribute="status"):
        boxes = self.page.locator(f'[data-node][data-{attribute}="{value}"]')
        return set(boxes.evaluate_all("boxes => boxes.map(box => box.dataset.node)"))

    def posted(self, route):
        return [each for each in self.requests if each.method == "POST" and each.url.endswith(route)]

    def check(self):
        assert [each.url for each in self.requests if not each.url.startswith(self.origin + "/")] == []
        unexpected = [text for text in self.complaints if not any(part in text for part in self.expected)]
        assert not unexpected, unexpected
