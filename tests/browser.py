"""A real browser, for the tests of pages."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def new_page():
    """Yield a page in headless Chromium, which waits long enough for a busy machine."""
    chromium = shutil.which("chromium")
    assert chromium, "this test needs Chromium on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(90_000)
        yield page
