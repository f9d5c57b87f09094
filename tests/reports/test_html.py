"""The HTML report of one set of cases."""

import json
import random
import re
import shlex
import shutil
from itertools import accumulate, pairwise

import pytest

from prompt_regress.reports import html
from prompt_regress.reports.html.intervals import intervals_markup
from tests.support.agents import broken
from tests.support.apps import SOURCE, supervised, with_body
from tests.support.attachments import RED_TEXT, attaching
from tests.support.browser import PHONE, headings
from tests.support.intervals import wide
from tests.support.judge import graded
from tests.support.prose import fair, is_judge, prose, serve, snub, writer
from tests.support.pull_requests import CASES
from tests.support.scripted import scripted
from tests.support.server import chat
from tests.support.team import PROMPT, edit

NASTY = '</script><img src=x onerror="window.owned=1"> a<b> & <!-- c'


def test_it_is_one_file_with_the_verdict_before_all_else(example):
    page = example("diff", "v1", "v4", "--format", "html").expect(1).out
    assert page.index("FALSE IMPROVEMENT</h1>") < page.index("rose from 57.5% to 67.5%") < page.index("<svg")
    assert not re.search(r'src=|href=(?!"#)|url\(|@import|https?:', page)


def test_the_first_call_that_differs_is_marked(project, show):
    page = show(broken(project), "diff", "v1", "v2")
    assert page.locator(".calls mark").all_inner_texts() == ["no further call", 'refund {"amount": 25}']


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
    page.fill(".command input", "-it's fine")
    project(*shlex.split(page.inner_text(".command code"))[1:]).expect(0)
    assert show(project, "diff", "v1", "v2").locator(".badge").all_text_contents() == ["passing", "overruled"]


def test_flaky_cases(show, project, server):
    scripted(project, server, {("new", "q0"): "fp"})
    page = show(project.config(f"threshold = 0.16\n{project.read('prompt-regress.toml')}"), "diff", "v1", "v2")
    assert headings(page)[0].startswith("flakyc0")
    assert page.locator(".badge.broken, .cell.regressed").count() == 0
    assert page.inner_text(".cell >> nth=1").startswith("≈")
    assert re.search(r"(\d+)/\1 before, \1/\1 now", page.locator("article").first.inner_text())


def test_the_judges_reasons_with_nothing_to_compare(show, project, server):
    page = show(graded(project, server, [{"query": "bad", "judge": ["relevance", "It is kind."]}]), "run")
    assert page.inner_text(".failure") == "judge says no: It is kind. — because 2"


def test_an_edit_in_place_is_drawn_against_its_accepted_results(show, example):
    example("accept", "v1").expect(0)
    page = show(example.write("prompts/v1.yaml", example.read("prompts/v4.yaml")), "run", "v1")
    assert page.locator("figure > svg .fell .value").all_text_contents() == ["6/6", "2/6"]
    assert page.locator("svg .small").all_text_contents() == ["accepted", "now"]


def test_on_a_phone_in_the_dark_and_in_print(show, example):
    page = show(example, "run", viewport=PHONE, color_scheme="dark")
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


def test_a_cell_a_point_and_a_versions_row_lead_to_their_cases(show, example):
    page = show(example, "run")

    def listed():
        return page.inner_text("#comparison option:checked").partition(":")[0], page.inner_text("#count")

    page.click('.cell[data-side="v4"][data-category="negation"]')
    assert (listed(), page.locator("#cases").bounding_box()["y"] < 720) == (("v4 against v1", "6 of 40"), True)
    page.click('.dot[data-side="v3"]:not([data-category])')
    assert listed() == ("v3 against v1", "40")
    page.click('.standings tr[data-side="v5"] .label')
    assert listed() == ("v5 against v1", "40")
    page.press('.dot[data-side="v2"][data-category="simple_intent"]', "Enter")
    assert listed() == ("v2 against v1", "10 of 40")


def test_the_address_holds_the_view(show, example, browser):
    def seen(page):
        controls = [page.input_value(f"#{id}") for id in ("comparison", "category", "status", "search")]
        return controls, page.inner_text("[data-comparison]:visible h2"), headings(page)

    page = show(example, "run")
    first = seen(page)
    page.select_option("#comparison", label="v4 against v1: false improvement")
    page.select_option("#category", label="negation")
    page.select_option("#status", "broken")
    page.fill("#search", "a")
    chosen = seen(page)
    assert "v4.yaml" in chosen[1] and len(chosen[2]) == 4
    page.reload()
    assert seen(page) == chosen
    page.goto("about:blank")
    page.go_back()
    assert seen(page) == chosen
    with browser.new_page() as other:
        other.goto(page.locator("article h3 a").nth(1).evaluate("link => link.href"))
        assert seen(other)[1:] == (chosen[1], chosen[2][1:2])
    for _ in range(4):
        page.go_back()
    assert seen(page) == first


def test_the_address_keeps_its_suite(show, project):
    project.config("[suites.a]\n[suites.b]").write("simulators/default.py", "simulate = lambda request: 'ok'")
    for name in "ab":
        cases = [{"id": f"{name}{n}", "query": f"q{n}", "min_length": 1} for n in range(2)]
        project.write(f"prompts/{name}/v1.txt", "p").write(f"golden/{name}/c.json", cases)
    page = show(project, "run")
    page.click(".suites a >> text=b")
    page.wait_for_selector("article >> text=b0")
    page.fill("#search", "q1")
    page.reload()
    assert headings(page) == ["passingb1c"]


@pytest.mark.parametrize(
    "words", [[f"word{n} " for n in range(500)], [chr(0x4E00 + n) for n in range(700)]], ids=["English", "Chinese"]
)
def test_the_changes_in_a_long_reply_are_marked_and_in_sight(show, project, words):
    changed = ["改" + word[len(word.strip()) :] if n in (5, 300, 495) else word for n, word in enumerate(words)]
    case = {"query": "q", "must_not_contain": "改", "vars": {"v1": "".join(words), "v2": "".join(changed)}}
    page = show(project.puppet("v1", "v2").write("golden/a.json", [case]), "diff", "v1", "v2")
    before, after = page.locator(".replies pre").all()
    assert before.locator("mark").all_inner_texts() == [words[n].strip() for n in (5, 300, 495)]
    assert after.locator("mark").all_inner_texts() == ["改"] * 3
    assert after.evaluate("box => box.scrollHeight === box.clientHeight && box.clientHeight < 400")
    while after.locator(".fold").count():
        after.locator(".fold").first.press("Enter")
        assert after.locator(":focus").count() == 1
    assert after.text_content() == "".join(changed)


def test_the_marks_are_those_of_a_shortest_edit(show, project):
    rng = random.Random(1)
    pairs = [[rng.choices("abc", k=rng.randrange(9)) for _ in "ab"] for _ in range(300)]
    page = show(project.scores(a="pp"), "run")
    for (a, b), flags in zip(pairs, page.evaluate("pairs => pairs.map(p => differences(...p))", pairs), strict=True):
        kept = [
            [word for word, differs in zip(*side, strict=True) if not differs]
            for side in zip((a, b), flags, strict=True)
        ]
        longest = [0] * (len(b) + 1)
        for word in a:
            longest = list(
                accumulate([0, *(max(longest[n + 1], longest[n] + (word == b[n])) for n in range(len(b)))], max)
            )
        assert (kept[0], len(kept[0])) == (kept[1], longest[-1])


def test_the_prompts_diff_has_words_marked_and_line_numbers(show, example):
    example.write("prompts/v6.yaml", example.read("prompts/v4.yaml").replace("too vague to", "too short to"))
    page = show(example, "diff", "v4", "v6")
    assert page.locator(".diff mark").all_inner_texts() == ["vague", "short"]
    assert [page.get_attribute(f".diff {tag}", "data-line") for tag in ("del", "ins")] == ["15", "15"]
    assert not page.is_visible("text=You classify customer queries")
    page.click(".diff summary >> nth=0")
    assert page.is_visible("text=You classify customer queries")


def test_a_card_has_all_that_the_model_saw_and_a_failure_at_its_turn(show, project):
    turns = [{"query": "one", "expected_patterns": "never"}, {"query": "two", "expected_patterns": "ok"}]
    case = {"turns": turns, "history": [{"role": "user", "content": "I am Bo"}], "vars": {"plan": "pro"}}
    page = show(project.puppet().write("golden/a.json", [case]), "run")
    assert page.locator(".given").all_inner_texts() == ["plan: pro", "user, earlier: I am Bo"]
    assert page.locator(".side").all_inner_texts() == ["✕ v1: fail", "✓ v1: pass"]
    assert [one.locator(".failure").count() for one in page.locator(".replies").all()] == [1, 0]
    assert "v1 prompt" in page.text_content(".diff")


def test_new_cases_leave_the_pictures_as_the_headline_is(show, example):
    example("accept", "v1").expect(0)
    more = [
        {"query": f"Is item {n} not covered?", "category": "negation", "expected_intent": "negation_check"}
        for n in range(3)
    ]
    example.write("golden/more.json", more).write("simulators/v1.py", example.read("simulators/default.py"))
    example.replace(
        "simulators/v1.py",
        "    return reply\n\n\ndef reasoning_against",
        "    return reply | {'intent': 'x'} if 'plans' in words else reply\n\n\ndef reasoning_against",
    )
    page = show(example, "diff", "v1")
    before, after = re.search(r"negation \(critical\) fell from (\S+) to (\S+)\b", page.inner_text(".reason")).groups()
    assert page.locator('.cell[data-category="negation"]').all_inner_texts() == [before, f"▼ {after}"]
    assert page.locator("figure > svg .fell .value").all_text_contents() == [before, after]
    assert "since they are new: 3 cases" in page.inner_text(".legend")


def crowded(project, versions):
    names = [f"2026-12-{day:02}-shorter-answers" for day in range(1, versions + 1)]
    cases = [
        {"query": f"q{n}", "category": f"customer_support_billing_questions_about_topic_{n}", "expected_output": "ok"}
        for n in range(40)
    ]
    return project.puppet(*names).write("golden/a.json", cases), names


def test_long_names_can_be_told_apart(show, project):
    page = show(crowded(project, 8)[0], "run")
    assert len(set(page.locator(".heat tbody th").all_inner_texts())) == 40
    labels = page.locator("svg .upright")
    assert len(set(labels.evaluate_all("all => all.map(one => one.childNodes[1].data)"))) == 8
    boxes = [one.bounding_box() for one in labels.all()]
    assert all(left["x"] + left["width"] <= right["x"] for left, right in pairwise(boxes))


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
@pytest.mark.parametrize("versions", [5, 8])
def test_every_column_is_printed_on_a4(show, project, versions):
    show(crowded(project, versions)[0], "run").pdf(path=project.root / "a.pdf", format="A4")
    assert project.call("pdftotext", "a.pdf", "-").out.split().count("1/1") == 40 * versions


def test_it_names_the_baseline_and_what_the_others_are_compared_with(show, example):
    example("accept", "--force").expect(0)
    page = show(example, "run")
    assert "The baseline, the version in use, is v1." in page.inner_text("header")
    assert page.inner_text(".standings td:last-child").startswith("baseline")
    assert page.locator(".heat thead small").all_inner_texts() == ["baseline", "", "", "", ""]
    assert "▼\xa0regressed against the baseline v1." in page.inner_text(".legend")
    assert "no worse than when it was accepted" in page.inner_text(".standings")


def test_an_app_that_regressed_is_not_called_the_baseline(show, project, server):
    page = show(supervised(project, server).replace(SOURCE, "over.", "over.\nWork alone."), "run")
    assert page.locator(".heat thead th").all_text_contents() == ["before", "now"]
    assert page.locator("article >> nth=0 >> .replies > div > .side").all_inner_texts()[:2] == [
        "✓ before: pass",
        "✕ now: fail",
    ]
    assert "regressed against the last accepted results" in page.inner_text(".legend")


@pytest.mark.parametrize(("width", "cases"), [(360, 10), (360, 100), (1100, 1000)])
def test_the_cells_of_five_versions_hold_their_figures(show, project, width, cases):
    entries = [
        {"query": f"q{n}", "expected_patterns": "ok", "vars": {"v2": "ok" if n % 5 else "no"}} for n in range(cases)
    ]
    project.puppet("v1", "v2", "v3", "v4", "v5").write("golden/a.json", entries)
    page = show(project, "run", viewport=PHONE | {"width": width})
    assert page.inner_text(".regressed") == f"▼ {cases * 4 // 5}/{cases}"
    boxes = page.locator(".cell, .heat td" + ", .pictures .scroll" * (width == 360))
    assert boxes.evaluate_all("all => all.filter(one => one.scrollWidth > one.clientWidth).length") == 0


def test_with_the_keyboard_a_link_skips_to_the_filters_and_the_focus_stays_in_view(show, project):
    def focused():
        assert 0 <= page.locator(":focus").bounding_box(timeout=2000)["y"] < 720
        return page.evaluate("document.activeElement.id || document.activeElement.textContent")

    page = show(project.scores(a="pp " * 110), "diff", "v1", "v2")
    page.keyboard.press("Tab")
    assert focused() == "skip"
    page.keyboard.press("Enter")
    assert (focused(), "#" in page.url) == ("category", False)
    for first in ("a51", "a101"):
        page.press("#more", "Enter")
        assert focused() == first
    page.keyboard.press("Enter")
    page.wait_for_selector("#all")
    assert (focused(), headings(page)) == ("list", ["passinga101a"])
    page.press("#all", "Enter")
    assert (focused(), len(headings(page))) == ("list", 50)


def test_the_search_finds_a_word_in_the_history_or_the_variables(show, project):
    extras = {"a": {"history": [{"role": "user", "content": "I am Bo"}]}, "b": {"vars": {"plan": {"tier": "Gold"}}}}
    cases = [{"id": id, "query": id, "min_length": 1, **extra} for id, extra in extras.items()]
    page = show(project.puppet().write("golden/c.json", cases), "run")
    for word, id in (("am bo", "a"), ("gold", "b")):
        page.fill("#search", word)
        assert page.locator("article h3 a").all_inner_texts() == [id]


def test_no_overrule_is_offered_where_the_judge_failed(show, project, server):
    graded(project, server, [{"query": "a", "judge": "It is kind."}, {"query": "b", "min_length": 9}])
    server.respond = lambda call: "nonsense"
    page = show(project, "run")
    assert page.locator("article:has(.command) h3 a").all_inner_texts() == ["b"]


def test_replies_that_the_judge_failed_to_compare_are_errors_and_are_summed_up_once(show, project, server):
    prose(project, server).write("prompts/v2.txt", "Be brief.")
    serve(server, pick=lambda asked: "neither" if asked["question"] < "q7" else "same")
    page = show(project, "diff", "v1", "v2")
    assert [page.locator(one).count() for one in (".badge.error", "article .failure", ".command")] == [7, 7, 3]
    (reason,) = page.locator(".reasons li").all_inner_texts()
    assert "7 cases" in reason


def copied(page):
    """By the keyboard alone."""
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.focus("article h3 a")
    while page.evaluate("document.activeElement.className") != "copy":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("text=Copied")
    return shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:]


def test_an_overrule_is_copied_shown_and_undone(show, project):
    project.scores(a="pf").replace("golden/cases.json", '"a1"', '"two  spaces"')
    page = show(project, "diff", "v1", "v2")
    assert "two  spaces" in page.inner_text(".command code")
    page.fill(".command input", "a fair answer")
    project(*copied(page)).expect(0)
    page = show(project, "diff", "v1", "v2")
    assert (page.inner_text("h1")[-4:], page.get_attribute("header", "class")) == ("PASS", "warn")
    assert "This pass rests on a person's word: 1 case" in page.inner_text("header")
    failed, overruled = page.locator(".failure").all_inner_texts()
    assert (failed[:8], overruled) == ("pattern:", "overruled by a person: a fair answer")
    project(*copied(page)).expect(0)
    project("diff", "v1", "v2").expect(1)


def test_errors_are_counted_and_are_no_fall(show, project):
    project.scores(a="pp " * 40).write("prompts/v2.txt", "v2 prompt")
    fault = """
    def simulate(request):
        assert request.system < "v2" or int(request.query[2:]) > 30, request.query
        return "ok" + request.system
    """
    page = show(project.write("simulators/default.py", fault), "diff", "v1", "v2")
    assert page.inner_text(".caveat") == "30 of 40 cases could not be checked."
    assert (page.locator(".reasons li:visible").count(), page.inner_text("header summary")) == (5, "25 more reasons")
    before, after = (dot.bounding_box() for dot in page.locator("figure > svg .overall .dot").all())
    assert before["y"] + before["height"] / 2 == pytest.approx(after["y"] + after["height"] / 2, abs=1)
    assert page.locator("figure > svg .overall .value").all_text_contents() == ["100.0%", "10/10 ?"]


def test_broken_cases_are_among_the_failing(show, project):
    page = show(project.scores(a="pf ff pp fp"), "diff", "v1", "v2")
    page.select_option("#status", "failing")
    assert headings(page) == ["brokena1a", "failinga2a"]


def test_an_apps_requests_stand_side_by_side_and_a_step_that_is_gone_is_named(show, project, server):
    page = show(supervised(project, server).replace(SOURCE, "over.", "over.\nWork alone."), "run")
    card = page.locator("article").first
    before, after = (card.locator(f".parting .request .{side}") for side in ("before", "after"))
    assert (before.locator("mark").count(), after.locator("mark").all_text_contents()) == (0, ["Work alone.\n"])
    assert "Hand questions over." in before.inner_text()
    assert before.bounding_box()["y"] == after.bounding_box()["y"]
    assert page.locator("del").count() == 0
    card.get_by_text("this step no longer runs").click()
    card.get_by_text("Cite a source.").wait_for()


def test_a_card_names_only_the_lines_of_its_own_requests(show, project, server):
    body = "return ask({'q0': 'Mind q0.', 'q1': 'Be kind.'}[query], query)"
    with_body(project, server, body, cases=2).repository()("accept").expect(0)
    page = show(project.replace(SOURCE, "Mind q0", "Smile").replace(SOURCE, "Be kind", "Forget q1"), "run")
    assert page.locator(".of-all-cases ins").all_inner_texts() == ["Smile.", "Forget q1."]
    page.get_by_role("link", name="c1").click()
    page.locator(".of-all-cases").wait_for(state="hidden")
    assert page.locator("ins:visible").all_inner_texts() == ["Forget q1."]


LONG_RUN = """messages = [{"role": "system", "content": "Work."}, {"role": "user", "content": query}]
for n in range(12):
    message = post("/chat/completions", {"model": "own", "messages": messages})["choices"][0]["message"]
    if not message.get("tool_calls"):
        return message["content"]
    result = "stock: 5" if n == 6 else f"page {n}"
    messages += [message, {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": result}]"""


def test_a_long_run_opens_where_a_tools_result_differs_also_in_print(show, project, server):
    def respond(call):
        messages = call.body["messages"]
        made = {"id": f"call_{call.number:08}", "type": "function", "function": {"name": "look", "arguments": "{}"}}
        last = "ok" if "stock: 5" in json.dumps(messages) else "wrong"
        return chat(None, tool_calls=[made]) if len(messages) < 20 else last

    with_body(project, server, LONG_RUN, cases=1)
    server.respond = respond
    project.repository()("accept").expect(0)
    page = show(project.replace(SOURCE, "stock: 5", "stock: 0"), "run")
    assert page.locator(".equal > summary").all_inner_texts() == ["7 equal steps"]
    assert page.locator(".step[open] summary").inner_text().endswith("the runs part here: a tool's result differs")
    for media in ("screen", "print"):
        page.emulate_media(media=media)
        assert page.locator(".step mark:visible").all_text_contents() == ["stock: 5\n", "stock: 0\n"]


def test_where_the_requests_are_equal_the_code_is_the_cause(show, project, server):
    page = show(supervised(project, server).replace(SOURCE, "[route], query)", "[route], query)[1:]"), "run")
    assert page.locator(".of-all-cases p").inner_text().endswith(f"the code is the cause. Changed: {SOURCE}")
    assert "the code is the cause" in page.locator("article").first.inner_text()
    assert "No line differs" not in page.content()


@pytest.mark.parametrize(
    ("width", "scheme", "media"), [(1100, "light", "screen"), (360, "dark", "screen"), (700, "dark", "print")]
)
def test_intervals_are_drawn_against_the_threshold(browser, width, scheme, media):
    with browser.new_page(viewport={"width": width, "height": 700}) as page:
        page.emulate_media(color_scheme=scheme, media=media)
        page.set_content(html.page("", intervals_markup(wide()), ""))

        def edges(name, part):
            shape = page.get_by_role("row", name=name).locator(part)
            return shape.evaluate("shape => [shape.getBBox().x, shape.getBBox().x + shape.getBBox().width]")

        threshold, zero = edges("refund", ".threshold")[0], edges("refund", ".zero")[0]
        refund, billing, overall = (edges(name, ".span") for name in ("refund", "billing", "overall"))
        assert 0 < refund[0] < refund[1] < threshold < overall[0] < zero < overall[1]
        assert billing[0] < threshold < billing[1]
        assert page.get_by_role("cell", name="-15.0 to +15.0 not ruled out").is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_intervals_follow_the_choice_of_comparison(show, example):
    page = show(example, "run")
    page.select_option("#comparison", label="v4 against v1: false improvement")
    assert page.locator(".intervals:visible figcaption").inner_text() == "Change in points, v4 against v1"
    assert page.locator(".intervals:visible .bad th").all_inner_texts() == ["negation"]


def test_each_candidate_has_its_intervals(show, example):
    page = show(example, "diff", "v1", "v2", "v4")
    for side in ("v2", "v4"):
        page.get_by_role("link", name=side, exact=True).click()
        page.get_by_text(f"Change in points, {side} against v1").wait_for(timeout=5000)
        assert page.locator(".intervals:visible").count() == 1


# Replies that no check describes


def curt(project, server, top="", words="Read the docs."):
    """v2 shortens and fences the replies to all but the last 4 of 24 cases. The judge sees no harm."""

    def write(call):
        if "curt" in call.system and (number := int(call.query[1:])) < 20:
            return f"```\n{words} {call.query}{'!' * number}\n```"
        return f"Thank you for asking about {call.query}. " + "I am happy to help. " * (6 + int(call.query[1:]) % 5)

    prose(project, server, cases=24, top=top).write("prompts/v2.txt", "Be curt.")
    serve(server, write, lambda _: "same")
    return project


def test_a_pass_shows_its_shifts_phrases_and_pairs(show, project, server):
    page = show(curt(project, server), "diff", "v1", "v2")
    assert "PASS" in page.inner_text("h1") and "Shifted: length fell" in page.inner_text("header")
    length, fence = (page.locator(".shift", has_text=trait) for trait in ("length fell", "code_fence rose"))
    before, now = (path.bounding_box() for path in length.locator("path").all())
    assert now["x"] + now["width"] / 2 < before["x"] + before["width"] / 2 and now["x"] < before["x"]
    whole, part = (fence.locator(bar).bounding_box()["width"] for bar in (".now .bar", ".now .bar div"))
    assert part / whole == pytest.approx(20 / 24, abs=0.01)
    assert "read the docs" in page.inner_text(".came") and "happy to help" in page.inner_text(".went")
    assert page.locator(".pair .preference").all_inner_texts() == ["judge says no worse than before: One is curt."] * 3
    name = page.inner_text(".pair button")
    page.click(".pair button")
    assert headings(page) == [f"passing{name}help"]


def test_the_filter_for_changed_replies_is_in_the_address(show, project, server):
    page = show(curt(project, server), "diff", "v1", "v2")
    page.click("text=List the changed replies")
    page.reload()
    assert (page.is_checked("#changed"), page.inner_text("#count")) == (True, "20 of 24")
    page.fill("#search", "q2")
    assert headings(page) == ["passingc2help"]
    page.uncheck("#changed")
    assert len(headings(page)) == 5


@pytest.mark.parametrize("media", ["screen", "print"])
def test_a_block_by_max_change_comes_before_the_scores_and_fits_a_phone(show, project, server, media):
    curt(project, server, top="max_change = { code_fence = 0.1 }", words=NASTY + "x" * 60)
    page = show(project, "diff", "v1", "v2", viewport=PHONE, color_scheme="dark")
    page.emulate_media(media=media)
    assert re.fullmatch(r"Blocks: code_fence rose .* \(max_change allows 10 points\)\.", page.inner_text(".limits"))
    assert page.locator(".limits").bounding_box()["y"] < page.locator(".pictures").bounding_box()["y"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert NASTY in page.inner_text(".pair") and page.locator("img").count() == 0


def test_a_worse_reply_is_broken_until_a_person_overrules_the_judge(show, project, server):
    prose(project, server)("accept").expect(0)
    page = show(edit(snub(project, 1, 2, 3), "Pamper q4."), "run")
    assert headings(page)[:5] == ["brokenc1help", "brokenc2help", "brokenc3help", "fixedc4help", "passingc0help"]
    assert page.locator("article").first.locator(".side").all_inner_texts() == ["✓ v1 as accepted: pass", "✕ v1: worse"]
    said = [f"judge says {words} than before: One is curt." for words in ("worse", "better", "no worse")]
    assert page.locator("article .preference").all_inner_texts()[2:5] == said
    assert page.locator(".cell").all_inner_texts() == ["10/10", "▼ 8/10"]
    assert "fell from 100.0% to 80.0%" in page.inner_text(".reason")
    assert not page.is_visible(".pair")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.is_visible(".pair")
    page.fill(".command input", "short is fine")
    project(*copied(page)).expect(0)
    page = show(project, "run")
    assert "PASS" in page.inner_text("h1")
    page.select_option("#status", "overruled")
    assert "overruled by a person: short is fine" in page.inner_text("article")
    project(*copied(page)).expect(0)
    project("run").expect(1)


def test_each_version_and_candidate_has_the_score_that_compare_gave_it(show, project, server):
    prose(project, server).write("prompts/v2.txt", "Snub q1. Snub q2. Snub q3.").write("prompts/v3.txt", "Snub all.")
    assert show(project, "run").locator(".cell").all_inner_texts() == ["10/10", "▼ 7/10", "▼ 0/10"]
    assert re.search(r"help +10/10 +7/10! +0/10!", project("run").out)
    assert re.search(r"v2 +\| +v3[^#]*10/10.*7/10.* 0/10", project("run", "--format", "markdown").out)
    page = show(project, "diff", "v1", "v2", "v3")
    assert re.findall(r"\d+/10", page.inner_text(".candidates")) == ["10/10", "7/10", "0/10"]
    address = f"{page.url.partition('#')[0]}#v3&changed=yes"
    page.goto("about:blank")  # Or the page would reload by itself, at a time that the test cannot know.
    page.goto(address)
    assert page.is_checked("#changed") and page.locator(".badge.broken").count() == 10


def test_the_judges_reason_stays_text_and_that_of_a_held_out_case_stays_hidden(show, project, server):
    def respond(call):
        if not is_judge(call):
            return writer(call)
        asked = json.loads(call.query)
        return json.dumps({"reason": f"{NASTY} {asked['question']}", "better": fair(asked)})

    prose(project, server).write(CASES, [{"query": "open"}, {"query": "secret", "tags": "holdout"}])
    server.respond = respond
    project.write("prompts/v2.txt", project.read(PROMPT) + "Please.")
    page = show(project, "diff", "v1", "v2")
    reasons = [line.partition(": ")[2] for line in page.locator(".preference").all_inner_texts()]
    assert reasons == [f"{NASTY} open", f"{NASTY} open", "(held out)"]
    assert page.locator("img").count() == 0 and "secret" not in project.read("report.html")
