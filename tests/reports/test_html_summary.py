"""The HTML report of several suites or candidates."""

import re

import pytest

from tests.support.browser import PHONE, headings
from tests.support.prose import prose, serve
from tests.support.team import CONFIG, three_models

SIDES = ("v1", "v1@mid", "v1@worse", "v1@small")


def with_suites(project, names):
    project.config("".join(f"[suites.{name}]\n" for name in names))
    project.write("simulators/default.py", "simulate = lambda request: request.system + request.query")
    for name in names:
        project.write(f"prompts/{name}/v1.txt", "ok").write(f"golden/{name}/c.json", cases(name, 3))
    return project


def cases(name, count):
    return [{"id": f"{name}{n}", "query": f"q{n}", "expected_patterns": "ok"} for n in range(count)]


def row(page, name):
    return page.locator(".summary tbody", has=page.get_by_role("link", name=name, exact=True))


def is_amber(page):
    return "warn" in page.locator("header").first.get_attribute("class")


def test_a_pass_that_rests_on_deleted_cases_says_so(show, project):
    with_suites(project, "ab")("accept").expect(0)
    assert not is_amber(show(project.repository(), "diff", "HEAD:"))
    project.write("golden/b/c.json", cases("b", 2))("accept").expect(0)
    page = show(project, "diff", "HEAD:", viewport=PHONE)
    assert "PASS" in page.inner_text("h1") and is_amber(page)
    assert "1 case deleted or skipped (b2)" in row(page, "b").inner_text()
    assert "deleted" not in row(page, "a").inner_text()


def test_a_candidate_that_passes_by_an_overrule_says_so(show, project):
    project.scores(a="pf pp").write("prompts/v3.txt", "v2 again")
    project("review", "v2", "--case", "a1", "--verdict", "pass", "--reason", "fair enough").expect(0)
    page = show(project, "diff", "v1", "v2", "v3")
    assert "PASS" in page.inner_text("h1") and is_amber(page)
    assert re.search("Overruled by a person.*fair enough", row(page, "v2").inner_text())


@pytest.mark.parametrize("width", [360, 1100])
def test_the_cheapest_that_passes_is_the_headline(show, project, server, width):
    three_models(project, server).replace(CONFIG, "input = 8", "input = 500")
    page = show(project, "diff", *SIDES, viewport=PHONE | {"width": width})
    assert page.inner_text("h1") == "The cheapest that passes is v1@small, at 0.4% of the cost of v1."
    assert page.inner_text("p.verdict").startswith("REGRESSION: v1@worse")
    assert page.inner_text(".cheapest a") == page.inner_text("#suite > h2") == "v1@small"
    *each, total = re.findall(r"\b\d\.\d{4,}", page.inner_text(".summary"))
    assert each == ["0.2500", "0.0020", "0.000500", "0.0010"] and float(total) > 0.25
    assert set(re.findall(r"\b\d\.\d{4,}", page.inner_text("#suite"))) == {"0.2500", "0.0010"}
    assert "-99.6%" in page.inner_text(".figures")
    boxes = [one.bounding_box() for one in page.locator(".cost").all()]
    assert len(boxes) == 5 and all(box["x"] + box["width"] < width - 20 for box in boxes)


def test_without_a_cheapest_the_verdict_is_the_headline(show, project, server):
    page = show(three_models(project, server).replace(CONFIG, "price = { input = 4 }", ""), "diff", *SIDES)
    assert "REGRESSION" in page.inner_text("h1") and page.locator(".cheapest").count() == 0
    assert page.inner_text(".summary").count("cannot be told") == 1


def test_each_suite_has_its_cheapest(show, project):
    with_suites(project, "ab")
    for name, prompts in {"a": ("ok!", "no"), "b": ("no", "ok!")}.items():
        project.write(f"prompts/{name}/v2.txt", prompts[0]).write(f"prompts/{name}/v3.txt", prompts[1])
    page = show(project, "diff", "v1", "v2", "v3")
    assert page.locator(".cheapest a").all_inner_texts() == ["a: v2", "b: v3"]
    assert page.inner_text("h1") == "a: The cheapest that passes is v2.\nb: The cheapest that passes is v3."


def test_a_suite_that_is_clicked_comes_into_view_and_its_row_is_marked(show, project):
    page = show(with_suites(project, "abcdefgh"), "run", viewport=PHONE)
    assert page.evaluate("scrollY") == 0
    for name in "aggb":
        page.get_by_role("link", name=name, exact=True).click()
        page.wait_for_selector(f"#suite:focus > h2:text-is('{name}')", timeout=5000)
        assert 0 <= page.locator("#suite > h2").bounding_box()["y"] < 100
        assert page.locator("[aria-current] a").all_inner_texts() == [name]
    page.go_back()
    page.wait_for_selector("[aria-current] a:text-is('g')", timeout=5000)


def test_what_changed_in_the_replies_is_shown_for_each_suite(show, project, server):
    prose(project, server)
    serve(
        server,
        lambda call: f"{call.query} " + "I am happy to help. " * (1 if "curt" in call.system else 9),
        lambda _: "same",
    )
    for file in ("prompts/v1.txt", "golden/cases.json"):
        (project.root / file).unlink()
    project.config(project.read(CONFIG) + "[suites.a]\n[suites.b]")
    for name, edit in {"a": "Help!", "b": "Be curt."}.items():
        project.write(f"golden/{name}/c.json", [{"id": f"{name}{n}", "query": f"q{n}"} for n in range(24)])
        project.write(f"prompts/{name}/v1.txt", "Help.").write(f"prompts/{name}/v2.txt", edit)
    page = show(project, "diff", "v1", "v2")
    assert "length fell" in row(page, "b").inner_text() and page.locator(".shift").count() == 0
    page.get_by_role("link", name="b", exact=True).click()
    page.wait_for_selector("#suite:focus .shift")
    name = page.inner_text(".pair button")
    page.click(".pair button")
    page.reload()
    assert headings(page) == [f"passing{name}c"] and name.startswith("b")
