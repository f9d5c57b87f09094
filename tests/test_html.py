"""The HTML report. The tests in a browser are opt-in: PROMPT_REGRESS_TEST_BROWSER names Chromium's program."""

import json
import os
import shlex
import shutil

import pytest
from test_attachments import RED_TEXT, attaching
from test_judge import graded
from test_noise import scripted
from test_tool_calls import broken

NASTY = '</script><img src=x onerror="window.owned=1"> a<b> & <!-- c'


def test_it_is_one_file_with_the_verdict_before_all_else(example):
    page = example("diff", "v1", "v4", "--format", "html").expect(1).out
    assert page.index("FALSE IMPROVEMENT</h1>") < page.index("rose from 57.5% to 67.5%") < page.index("<svg")
    assert not any(mark in page for mark in ("src=", "href=", "url(", "@import", "http:", "https:"))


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


def test_the_first_call_that_differs_is_marked(project, show):
    page = show(broken(project), "diff", "v1", "v2")
    assert page.locator(".calls mark").all_inner_texts() == ["no further call", 'refund {"amount": 25}']


def headings(page):
    return page.locator("article h3").all_text_contents()


def test_broken_cases_come_first_with_their_differences(show, example):
    page = show(example, "diff", "v1", "v4")
    assert [heading[:11] for heading in headings(page)[:6]] == [
        *(f"brokenNQ_0{n}" for n in range(1, 5)),
        "brokenSI_02",
        "fixedEA_02e",
    ]
    first = page.locator("article").first
    assert first.locator("mark").all_text_contents() == ["negation_check", "0.9", "policy_lookup", "0.95"]
    assert first.locator(".failure").inner_text() == 'intent: expected "negation_check", got "policy_lookup"'
    assert "routing takes priority" in page.locator(".diff ins").last.inner_text()


def test_the_picture_shows_the_overall_line_rise_as_the_critical_one_falls(show, example):
    page = show(example, "diff", "v1", "v4")
    overall, fell = (
        [dot.bounding_box()["y"] for dot in page.locator(f"figure > svg .{line} .dot").all()]
        for line in ("overall", "fell")
    )
    assert fell[0] < overall[1] < overall[0] < fell[1]
    assert page.locator(".cell.regressed").all_text_contents() == ["▼ 2/6"]


def test_filters_search_and_the_choice_of_comparison(show, example):
    page = show(example, "run")
    page.select_option("#status", "broken")
    assert len(headings(page)) == 8
    page.select_option("#comparison", label="v4 against v1: false improvement")
    page.select_option("#category", label="negation")
    assert len(headings(page)) == 4
    page.fill("#search", "WARRANTY")
    assert (len(headings(page)), page.inner_text("#count")) == (1, "1 of 40")
    page.select_option("#status", "known failure")
    assert page.inner_text("#cases") == "No case matches."


def test_users_text_stays_text_and_the_review_command_works(show, project):
    case = {
        "id": "-it's $(a) <i>",
        "category": NASTY,
        "query": NASTY,
        "expected_intent": "ok",
        "vars": {"v2": NASTY + "\x1b"},
    }
    project.puppet("v1", "v2").write("prompts/v2.txt", f"v2 {NASTY}").write("golden/a.json", [case])
    page = show(project, "diff", "v1", "v2")
    assert (page.evaluate("window.owned"), page.locator("img, i").count()) == (None, 0)
    assert (page.inner_text(".query"), page.locator("pre").last.inner_text()) == (NASTY, NASTY + "\\u001b")
    project(*shlex.split(page.inner_text(".command code").replace("say why", "fine"))[1:]).expect(0)
    assert show(project, "diff", "v1", "v2").locator(".badge").all_text_contents() == ["passing", "overruled"]


def test_flaky_cases(show, project, server):
    page = show(scripted(project, server, {("new", "q0"): "fp"}), "diff", "v1", "v2")
    assert headings(page)[0].startswith("brokenflakyc0")
    assert "4/4 before, 4/4 now" in page.locator("article").first.inner_text()


def test_the_judges_reasons_with_nothing_to_compare(show, project, server):
    page = show(graded(project, server, [{"query": "bad", "judge": ["relevance", "It is kind."]}]), "run")
    assert page.inner_text(".failure") == "judge says no: It is kind. — because 2"


def test_an_edit_in_place_is_drawn_against_its_accepted_results(show, example):
    example("accept", "v1").expect(0)
    page = show(example.write("prompts/v1.yaml", example.read("prompts/v4.yaml")), "run", "v1")
    assert page.locator("figure > svg .fell .value").all_text_contents() == ["6/6", "2/6"]


def test_on_a_phone_in_the_dark_and_in_print(show, example):
    page = show(example, "run", viewport={"width": 360, "height": 700}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    ink = "getComputedStyle(document.body).color"
    assert page.evaluate(ink) == "rgb(230, 234, 240)"
    page.emulate_media(media="print")
    assert (page.evaluate(ink), page.is_visible(".filters")) == ("rgb(27, 35, 48)", False)


def test_of_ten_thousand_cases_only_a_page_is_in_the_document(show, project):
    page = show(project.scores(a="pp " * 9999 + "pf"), "diff", "v1", "v2")
    assert (len(headings(page)), headings(page)[0]) == (50, "brokena10000a")
    page.click("#more")
    assert len(headings(page)) == 100
    page.fill("#search", "a 9876")
    assert headings(page) == ["passinga9876a"]
    assert len(json.loads(page.text_content("#data"))["cases"]) == 10_000


def test_images_are_shown_unless_they_are_held_out(project, show):
    attaching(project.puppet(), "media/a.jpg", "golden/bill.pdf")
    page = show(project, "run")
    assert page.locator(".attachments img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 64
    assert page.inner_text(".attachments code") == "golden/bill.pdf"
    assert RED_TEXT not in attaching(project, "media/a.jpg", tags="holdout")("run", "--format", "html").out
