"""`coverage`, and the cases that it suggests."""

import json
import re

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.support.apps import APP, app
from tests.support.team import PROMPT, flaky

RULES = [f"Rule number {n}." for n in range(20)]
NEEDS = {"q0": RULES[2], "q1": RULES[9], "q2": RULES[9], "q3": RULES[17]}


def ruled(call):
    is_right = NEEDS.get(call.query, "") in call.system and not (call.query == "q4" and RULES[12] in call.system)
    return "ok" if is_right else "wrong"


def twenty(project, server, cases=20, top=""):
    server.respond = ruled
    return project.model(server, cases=cases, top=top).write(PROMPT, "\n".join(RULES))


def marks(report):
    return {line["line"]: (line["status"], line["cases"]) for line in report["lines"] if line["status"] != "unguarded"}


RIGHT = {3: ("guarded", ["c0"]), 10: ("guarded", ["c1", "c2"]), 13: ("harmful", ["c4"]), 18: ("guarded", ["c3"])}


def test_each_line_gets_its_mark_with_few_calls(project, server):
    report = twenty(project, server).json("coverage")
    assert marks(report) == RIGHT
    first = {"text": RULES[0], "file": PROMPT, "line": 1, "status": "unguarded", "cases": [], "tokens": 4}
    assert (report["lines"][0], report["unguarded_tokens"]) == (first, 64)
    assert len(server.calls) <= 0.6 * 20 * 20
    project("coverage", "--offline", "--fail-under", "0.15").expect(0, "3 of 20 lines guarded", "does not mean")
    project("coverage", "--offline", "--fail-under", "0.16").expect(1)


def test_it_estimates_stops_and_goes_on(project, server):
    twenty(project, server)("coverage", "--dry-run").expect(0, "100 calls to make")
    assert not server.calls
    project("coverage", "--offline").expect(3, "20 unchecked", "prompt-regress coverage")
    stopped = project("coverage", "--max-calls", "70", "--format", "json").expect(3).json
    assert (len(server.calls), stopped["lines"][2]["status"], stopped["lines"][19]["status"]) == (
        70,
        "guarded",
        "unchecked",
    )
    assert not project.stored_files("coverage")
    resumed = project.json("coverage")
    assert (marks(resumed), resumed["usage"]["replayed"]) == (RIGHT, 70)


def test_chance_guards_nothing(project, server):
    luck = flaky({"q5": 0.5, "q6": 0.5, "q7": 0.7, "q8": 0.3})
    twenty(project, server)
    server.respond = lambda call: ruled(call) if luck(call) == "ok" else "wrong"
    assert marks(project.json("coverage")) == RIGHT


def test_sentences_examples_and_tools_are_instructions(project, server):
    server.respond = lambda call: (
        "ok" if all(w in json.dumps(call.body) for w in ("Second", "shown", "Finds")) else "no"
    )
    long = f"First sentence{', and so on' * 8}. Second sentence. Third."
    project.model(server).write(
        "prompts/v2.yaml",
        f"""
        system: |
          {long}

          {{{{#if vip}}}}
          ---
          {{{{/if}}}}
        messages: [{{role: user, content: example}}, {{role: assistant, content: shown}}]
        tools: [{{name: search, description: Finds things.}}]
        user: "Be quick.\\nTicket: {{{{query}}}}"
        """,
    )
    found = [(one["text"][:21], one["line"], one["status"]) for one in project.json("coverage", "v2")["lines"]]
    assert sorted(found, key=lambda one: one[1]) == [
        ("First sentence, and s", 2, "unguarded"),
        ("Second sentence.", 2, "guarded"),
        ("Third.", 2, "unguarded"),
        ("user: example assista", 7, "guarded"),
        ("description of search", 8, "guarded"),
        ("Be quick.", 9, "unguarded"),
    ]


def test_an_applications_lines_are_found_in_its_source(project, server):
    app(project, server, APP.replace("ask(RULES,", 'ask(RULES + f"\\nThe customer has asked about {query} today.",'))
    found = [(one["text"], one["file"], one["line"], one["cases"]) for one in project.json("coverage")["lines"]]
    assert found == [
        ("Answer briefly.", "shop/main.py", 3, []),
        ("Mind q0.", "shop/main.py", 4, ["c0"]),
        ("Be kind.", "shop/main.py", 5, []),
        ("The customer has asked about q0 today.", "shop/main.py", 8, []),
    ]


def test_an_edit_of_an_unguarded_line_is_pointed_out(project, server):
    twenty(project, server)("accept").expect(0)
    project.replace(PROMPT, RULES[1], "Another rule.")
    assert "no case guarded" not in project("run").text
    project.replace(PROMPT, "Another rule.", RULES[1])("coverage").expect(0)
    project.replace(PROMPT, RULES[2], f"{RULES[2]} Really.").replace(PROMPT, RULES[3], f"{RULES[3]}\nNew.")
    assert "no case guarded" not in project("run").text
    project.replace(PROMPT, RULES[1], "Another rule.")
    for command in (["run"], ["diff", "--format", "markdown"], ["diff", "--format", "html"]):
        assert project(*command).expect(0, RULES[1]).text.count("This edit touches 1 line that no case guarded") == 1


def test_users_text_stays_text(project):
    project.scores(a="pp").write("prompts/v1.txt", "v1 <img src=x> | **b**\n\x1b[2J rest")
    text = project("coverage", "-o", "c.html", "-o", "c.md").expect(0).text
    assert "\x1b" not in text
    for page in (project.read("c.html"), MarkdownIt().enable("table").render(project.read("c.md"))):
        assert "&lt;img src=x&gt; | **b**" in page


@pytest.mark.parametrize("format", ["text", "json", "markdown", "html"])
def test_each_suite_has_its_part(project, format):
    project.config("[suites.a]\n[suites.b]").write("simulators/default.py", "simulate = lambda request: request.system")
    for name in "ab":
        project.write(f"prompts/{name}/v1.txt", f"Only in {name}\nok")
        project.write(f"golden/{name}/a.yaml", "- {query: q, expected_patterns: ok}")
    project("coverage", "--format", format).expect(0, "Only in a", "Only in b")


def test_a_suggested_case_is_kept_only_if_it_proves_itself(project, server):
    def test(query, must_contain="", criterion=""):
        return {"query": query, "must_contain": must_contain, "must_not_contain": "", "criterion": criterion}

    proposals = {
        "Sign off.": [test("passes anyway", "ok"), test("bye", "regards", "It is signed."), test("never", "nothing")],
        "Be warm.": [test("hello", "not this", "It is warm.")],
        "Be lucky.": [test("coin", "heads")],
    }
    tosses = iter(["heads", "tails"])

    def respond(call):
        if "You write tests" in call.system:
            return json.dumps({"tests": proposals[json.loads(call.query)["rule"]]})
        if "You grade" in call.system:
            return json.dumps({"1": {"reason": "r", "pass": "dear" in json.loads(call.query)["reply"]}})
        if call.query == "coin":
            return next(tosses, "heads")
        return (
            "ok"
            + " regards" * ("Sign" in call.system and call.query == "bye")
            + " dear" * ("warm" in call.system and call.query == "hello")
        )

    server.respond = respond
    project.model(server).write(PROMPT, "\n".join(proposals))("coverage", "--suggest").expect(2, "judge")
    project.model(server, top='judge = "local"').write(PROMPT, "\n".join(proposals))
    report = project.json("coverage", "--suggest")
    assert report["suggested"] == {"proposed": 5, "kept": 2, "file": "golden/suggested.yaml"}
    free, judged = yaml.safe_load(project.read("golden/suggested.yaml"))
    assert re.fullmatch("suggested-[0-9a-f]{8}", free.pop("id"))
    assert free == {
        "query": "bye",
        "expected_patterns": ["regards"],
        "tags": ["unreviewed"],
        "metadata": {"guards": "Sign off."},
    }
    assert judged["judge"] == ["It is warm."]
    assert project.json("coverage")["lines"] == report["lines"]
