import shutil
import subprocess

import pytest


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_page(browser):
    """Opens a file. The test fails if a script does, or if the page asks for anything else."""
    context, faults = browser.new_context(has_touch=True), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda asked: asked.is_navigation_request() or faults.append(asked.url))

    def open_at(path, width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield open_at
    context.close()
    assert not faults


@pytest.fixture
def printed(tmp_path):
    """The text on each sheet of paper."""
    if not shutil.which("pdftotext"):
        pytest.skip("Poppler is not installed")

    def sheets_of(page):
        page.pdf(path=tmp_path / "page.pdf", format="A4", prefer_css_page_size=True)
        command = ["pdftotext", "-layout", tmp_path / "page.pdf", "-"]
        return subprocess.check_output(command, text=True).split("\f")[:-1]

    return sheets_of
