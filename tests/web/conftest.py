from contextlib import ExitStack

import pytest

from tests.web.browser import Inspector, chromium, serving
from tests.web.shop import CODE


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def inspect(browser, tmp_path):
    """Serves a target and opens its page. No test may leave the origin, or log an error."""
    with ExitStack() as stack:

        def start(target, address="/", token=None, **options):
            origin = stack.enter_context(serving(target, tmp_path, token))
            context = stack.enter_context(
                browser.new_context(**{"viewport": {"width": 1400, "height": 860}, **options})
            )
            ui = Inspector(context.new_page(), origin)
            stack.callback(ui.check)
            return ui.open(address) if address else ui

        yield start


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with `shop.py` in it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.py").write_text(CODE)
    (tmp_path / "wording.py").write_text('PROMPT = "Name"')
    return tmp_path
