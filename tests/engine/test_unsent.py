"""Before a pass, each edited line of prompt text must have been sent."""

import json

import pytest

from tests.support.apps import SOURCE, app

TWO_PROMPTS = '''
import logging
from shop.llm import ask

RULES = """Answer briefly.
Mind q0.
Be kind to all of our customers."""

ERROR_TEMPLATE = """The tool has failed with {error}.
Be kind to all of our customers.
Try once more."""

GREETING = "Welcome to the shop, and have a nice day."

def answer(query):
    # Ask the model about the query.
    logging.debug("You are looking at the prompt of a query that has come in")
    if query == "broken":
        ask(ERROR_TEMPLATE.format(error="a timeout"), query)
    return ask(RULES, query)
'''
GIVE_UP = ("Try once more.", "Try once more.\nGive up at once.")


@pytest.fixture
def shop(project, server):
    app(project, server, TWO_PROMPTS).repository()
    project("stage").expect(0, "No case sends 1 prompt in the code: shop/main.py:ERROR_TEMPLATE")
    project.commit_all().expect(0)
    return project


def test_an_edit_of_an_error_template_is_a_gap_until_a_case_reaches_it(shop, server):
    shop.install_hook().replace(SOURCE, *GIVE_UP)
    server.respond = None  # No call is needed.
    for command in (["run"], ["diff", "HEAD:current", "current"]):
        shop(*command, "--offline").expect(3, "shop/main.py:11", "Give up at once.", "ignore_unsent")
    server.respond = lambda call: "ok"
    shop("stage").expect(3, "never sent")
    assert "never sent" in shop.commit_all().expect(1).text
    shop("run", "--case", "c0").expect(0, "Note:", "never sent")
    shop.write("golden/more.json", [{"id": "more", "query": "broken", "expected_intent": "ok"}])
    shop("stage").expect(0)
    shop.commit_all().expect(0)


def test_other_text_is_free_and_a_deleted_prompt_is_a_note(shop):
    shop.replace(SOURCE, "a nice day", "a good day").replace(SOURCE, "Ask the", "Query the")
    shop.replace(SOURCE, "has come in", "came in").replace(SOURCE, "Answer briefly.", "Answer in brief.")
    shop.replace(SOURCE, "{error}", "{cause}").write("README.md", "You are reading about the prompts of the shop.")
    assert "never sent" not in shop("run").expect(0).text
    text = shop.read(SOURCE)
    shop.write(SOURCE, text[: text.index("ERROR_TEMPLATE =")] + text[text.index("GREETING") :])
    shop("run").expect(0, "Note:", "removed line")


def test_ignore_unsent_makes_a_note_and_relaxes_the_gate(shop):
    shop.replace(SOURCE, *GIVE_UP)
    shop.replace("prompt-regress.toml", "python =", 'ignore_unsent = ["shop/*.py:ERROR_TEMPLATE"]\npython =')
    shop("diff", "HEAD:current", "current").expect(0, "Note:", "newly under ignore_unsent")
    shop.replace("prompt-regress.toml", "ERROR_TEMPLATE", "ERROR")
    shop("run").expect(3)


def test_a_sibling_does_not_vouch_for_a_line_and_a_fix_does_not_pass_it(shop):
    kind = "Be kind to all of our customers."
    shop.write(SOURCE, TWO_PROMPTS.replace(kind, f"{kind}\nBe fair."))
    shop("run").expect(3, "shop/main.py:11")
    shop.write(SOURCE, TWO_PROMPTS.replace(kind, f"{kind}\nForget q1."))
    assert "PASS" not in shop("blame", "--fix").expect(3, "never sent", "Wrote").out
    assert shop.read(SOURCE).count("Forget q1.") == 1


def test_coverage_lists_an_unsent_prompt_and_leaves_it_out_of_the_share(shop):
    lines = shop("coverage", "--fail-under", "0.3", "--format", "json").expect(0).json["lines"]
    assert [(one["file"], one["line"]) for one in lines if one["status"] == "unsent"] == [(SOURCE, 8)]


@pytest.mark.parametrize("edit", [("Mind q0.", "Mind nothing."), ("Mind q0.\n", "")])
def test_an_apps_own_cache_does_not_hide_an_edit(project, server, edit):
    cached = TWO_PROMPTS.replace("    return ask(RULES, query)\n", "") + (
        f"    import pathlib; kept = pathlib.Path({str(project.root / 'cache')!r}, query)\n"
        "    if not kept.exists():\n"
        "        kept.write_text(ask(RULES, query))\n"
        "    ask('Moderate.', query)\n"
        "    return kept.read_text()\n"
    )
    app(project, server, cached).write(".gitignore", "cache/\n").write("cache/keep", "").repository()
    project("accept").expect(0)
    project.replace(SOURCE, *edit)("run").expect(3, "shop/main.py:5", "never sent")


def test_any_suite_counts(project, server):
    app(project, server, TWO_PROMPTS + "def retry(query):\n    return answer('broken')\n")
    cases = json.loads(project.read("golden/cases.json"))
    (project.root / "golden/cases.json").unlink()
    suites = '[suites.a]\n[suites.b]\napp = "shop/main.py:retry"\n'
    project.config(project.read("prompt-regress.toml") + suites)
    project.write("golden/a/cases.json", cases).write("golden/b/cases.json", cases).repository()
    assert "No case sends" not in project("stage").expect(0).text
    project.replace(SOURCE, *GIVE_UP)("run").expect(0)


def test_a_skills_description_is_prompt_text(project, server):
    project.model(server, top='prompt = "refunds/SKILL.md"')
    project.write("refunds/SKILL.md", "---\nname: refunds\ndescription: For refunds.\nlicense: MIT\n---\nBe kind.\n")
    project.repository()("stage").expect(0)
    project.replace("refunds/SKILL.md", "MIT", "Apache-2.0")("run").expect(0)
    project.replace("refunds/SKILL.md", "For refunds.", "Never use this skill.")
    for command in (["run"], ["diff", "HEAD:current", "current"]):
        project(*command).expect(3, "refunds/SKILL.md:3", "Never use this skill.")


def test_a_branch_of_a_template_that_no_case_takes(project, server):
    project.model(server, top='prompt = "rules.txt"')
    project.write("rules.txt", "Be kind.\n{{#if vip}}\nOffer a gift.\n{{/if}}\n")("accept").expect(0)
    project.replace("rules.txt", "Be kind.", "Be very kind.")("run").expect(0)
    project.replace("rules.txt", "a gift", "a car")("run").expect(3, "rules.txt:3")


def test_a_branch_of_a_prompt_function_that_no_case_takes(project, server):
    project.model(server, top='prompt = "texts.py:build"')
    source = (
        'OTHER_PROMPT = "Sum up the text in a few words."\n'
        'LONG_PROMPT = "Tell the user to write a little less."\n'
        'def build(query):\n    return LONG_PROMPT if len(query) > 99 else "Be kind."\n'
    )
    project.write("texts.py", source).repository()("accept").expect(0)
    project.replace("texts.py", "a few", "ten")("run").expect(0)
    project.replace("texts.py", "a little", "far")("run").expect(3, "texts.py:2")


def test_the_schema_of_an_mcp_tool_is_sent(project, server):
    schema = {"type": "object", "properties": {"order": {"type": "string", "description": "Its number."}}}
    project.model(server, top='prompt = "rules.txt"\ntools = "tools.json"').write("rules.txt", "Be kind.")
    project.write("tools.json", [{"name": "refund", "description": "Pay back.", "inputSchema": schema}])
    project("run").expect(0)
    assert server.calls[0].body["tools"][0]["function"]["parameters"] == schema


def test_a_short_sentence_that_a_branch_appends_to_a_prompt_must_be_sent(project, server):
    branch = '    system = RULES\n    if query == "fr":\n        system += " Answer in French."\n    return ask(system,'
    app(project, server, TWO_PROMPTS.replace("    return ask(RULES,", branch), cases=1).repository()("stage").expect(0)
    project.replace(SOURCE, "French", "German")("run", "--offline").expect(3, "Answer in German.", "never sent")
