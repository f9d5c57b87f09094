"""Reports in Chromium. These tests are opt-in: PROMPT_REGRESS_TEST_BROWSER names its program."""

import os
import shutil

import pytest

PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def browser():
    if not (program := os.environ.get("PROMPT_REGRESS_TEST_BROWSER")):
        pytest.skip("set PROMPT_REGRESS_TEST_BROWSER=chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which(program) or program)


@pytest.fixture
def show(browser):
    pages, problems = [], []

    def show(project, *command, **options):
        project(*command, "-o", "report.html")
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("pageerror", problems.append)
        page.on("console", problems.append)
        page.goto((project.root / "report.html").as_uri())
        return page

    yield show
    for page in pages:
        page.close()
    assert problems == []


def headings(page):
    return page.locator("article h3").all_text_contents()
