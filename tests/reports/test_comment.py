import re
import shlex
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from tests.support.pull_requests import branch, change_cases, on_main
from tests.support.server import refusal
from tests.support.team import CONFIG, edit, obedient

HARM = "break q0. break q1. break q2. break q10."


def reports(project, code, *flags, **env):
    """Return the comment, once JUnit is seen to agree with the exit code."""
    project("run", *flags, "-o", "../c.md", "-o", "../c.xml", "-o", "../c.html", **env).expect(code)
    junit = ElementTree.XML(project.read("../c.xml"))
    assert (junit.get("failures") != "0" or junit.get("errors") != "0") == bool(code)
    return project.read("../c.md")


def commands(comment):
    return [shlex.split(token.content)[1:] for token in MarkdownIt().parse(comment) if token.info == "sh"]


def assert_in_order(text, *phrases):
    places = [text.index(phrase) for phrase in phrases]
    assert places == sorted(places)


def test_harm_comes_first_and_its_approval_can_be_copied(project, server):
    edit(branch(on_main(project, server)), HARM)
    base = project.git("rev-parse", "main").strip()
    comment = reports(project, 1, "--against", base)
    assert comment.startswith("### REGRESSION: refund got worse: 7 of its 10 cases pass, down from 10.\n")
    assert_in_order(
        comment, "Query: q0", "Reply before: ok", "Reply now:", "Why it fails", "```sh", "| refund |", "```diff"
    )
    assert_in_order(comment, "3 cases fail like this. The others: r1 (q1), r2 (q2)", "Query: q10", "<details>")
    assert not re.search(r"[0-9a-f]{40}|\b(gap|ships|protected|anchor)\b", comment)
    assert "the version in use" not in project.read("../c.html")
    approve, blame = commands(comment)
    assert blame[0] == "blame"
    project(*approve).expect(0)
    first_line = reports(project, 0).splitlines()[0]
    assert "Approved: refund falls from 10/10 to 7/10, because: why this is intended." in first_line
    assert "1 case that passed before fails now (in other)" in first_line


def test_a_pass_says_what_was_ruled_out(project, server):
    edit(branch(on_main(project, server)), "Be kind.")
    comment = reports(project, 0)
    assert comment.startswith("### PASS: none of the 20 cases that passed before fails now.")
    assert "| Before: main | Now: this change |" in comment


def test_deleted_cases_and_loosened_rules_stay_in_sight_once_approved(project, server):
    change_cases(branch(on_main(project, server)), lambda case: None if case["id"] == "r0" else case)
    project.replace(CONFIG, 'critical = ["refund"]', 'critical = ["other"]')
    comment = reports(project, 3)
    assert comment.startswith("### UNVERIFIED: a person has to approve that the change deletes or skips 1 case")
    assert "prompt-regress approve" in project.read("../c.html") and "prompt-regress approve" in project.read(
        "../c.xml"
    )
    project(*commands(comment)[0]).expect(0)
    assert_in_order(reports(project, 0), "Approved:", "deletes or skips 1 case: r0", "more lenient", "| overall |")


def test_a_fork_gets_no_score(project, server):
    edit(branch(on_main(project, server, settings='api_key_env = "KEY"')), "Be kind.")
    comment = reports(project, 3, KEY="")
    assert comment.startswith("### UNVERIFIED: nothing was checked")
    assert "maintainer" in comment and not re.search(r"%|\||\d/\d", comment)
    assert "<figure>" not in project.read("../c.html")


def test_an_unanswered_case_is_not_shown_as_a_failure(project, server):
    def respond(call):
        return refusal(400) if call.query in ("q0", "q1") and "kind" in str(call.body) else obedient(call)

    edit(branch(on_main(project, server, respond=respond)), "Be kind.")
    comment = reports(project, 3)
    assert "2 of 20 cases could not be checked" in comment.splitlines()[0]
    assert "| 8/8, and 2 not checked |  |" in comment and "80.0%" not in comment


def test_with_suites_the_first_line_says_what_got_worse_or_is_deleted(project, server):
    branch(on_main(project, server), "main")
    for folder, file in (("golden", "cases.json"), ("prompts", "v1.txt")):
        (project.root / folder / "bot").mkdir()
        project.git("mv", f"{folder}/{file}", f"{folder}/bot")
    project.replace(CONFIG, "[targets.local]", "[suites.bot]\n[suites.mail]\n[targets.local]")
    project.write("prompts/mail/v1.txt", "mail").write("golden/mail/c.json", [{"query": "m", "expected_intent": "ok"}])
    reports(project, 0)
    project.commit_all()
    branch(project).write("prompts/bot/v1.txt", HARM)
    assert reports(project, 1).startswith("### REGRESSION: bot: refund got worse: 7 of its 10 cases pass")
    project.git("checkout", "prompts")
    project.git("rm", "-rqf", "prompts/mail", "golden/mail")
    comment = reports(project.replace(CONFIG, "[suites.mail]", ""), 3)
    assert comment.startswith("### UNVERIFIED: the change deletes the suite mail.")
    project(*commands(comment)[0]).expect(0)
    assert "Approved: mail" in reports(project, 0).splitlines()[0]


def test_a_critical_loss_is_named_even_where_the_overall_score_rose(project):
    project.scores(refund="pf pf pp", other="fp fp fp fp")
    first_line = project("diff", "v1", "v2", "--format", "markdown").expect(1).out.splitlines()[0]
    assert first_line.startswith("### FALSE IMPROVEMENT: refund got worse: 1 of its 3 cases passes, down from 3.")
    assert "rose from 42.9% to 71.4%" in first_line


def test_with_suites_the_hook_names_the_approval_that_its_pass_rests_on(project, server):
    branch(on_main(project, server), "main")
    for folder, file in (("golden", "cases.json"), ("prompts", "v1.txt")):
        (project.root / folder / "bot").mkdir()
        project.git("mv", f"{folder}/{file}", f"{folder}/bot")
    project.replace(CONFIG, "[targets.local]", "[suites.bot]\n[targets.local]").commit_all()
    branch(project).write("prompts/bot/v1.txt", HARM)
    project(*commands(reports(project, 1))[0]).expect(0)
    project("run").expect(0)
    project.git("add", "-A")
    project("run", "--staged").expect(0, "PASS", "Approved: refund falls from 10/10 to 7/10")
