"""`import` of promptfoo's tests. Each assertion must pass and fail on the replies on which it does there."""

import pytest
import yaml

from tests.support.promptfoo import MEANINGS


def test_each_assertion_keeps_its_meaning(project):
    tests, expected = [], {}
    for kind, value, passing, failing in MEANINGS:
        for reply in passing + failing:
            query = f"{kind} {value} on {reply!r}".replace("{{", "")
            tests.append({"vars": {"question": query, "reply": reply}, "assert": [{"type": kind, "value": value}]})
            expected[query] = "pass" if reply in passing else "fail"
    project.puppet().config("").write("promptfooconfig.json", {"defaultTest": {"vars": {"name": "Bo"}}, "tests": tests})
    assert "Not carried" not in project("import", "promptfooconfig.json").expect(0).text
    assert {case["query"]: case["status"] for case in project.cases().values()} == expected
    project("import", "promptfooconfig.json").expect(0, "Added no case")


@pytest.mark.parametrize(
    ("test", "named"),
    [
        ({"assert": [{"type": "javascript", "value": "true"}]}, "javascript"),
        ({"assert": [{"type": "not-is-json"}]}, "not-is-json"),
        ({"assert": [{"type": "contains", "value": "a", "transform": "output.a"}]}, "contains with transform"),
        ({"assert": [{"type": "contains", "value": "{{ a | upper }}"}]}, "a template with more than variables"),
        ({"assert": [{"type": "contains", "value": "file://a.js"}]}, "a reference to a.js"),
        ({"assert": [{"type": "llm-rubric", "value": "Polite"}]}, "until the config has `judge`"),
        ({"options": {"transform": "output.a"}}, "the option transform"),
        ({"threshold": 0.5}, "a test's threshold"),
    ],
)
def test_what_has_no_equal_is_named_and_its_case_skipped(project, test, named):
    config = {"defaultTest": {"assert": [{"type": "contains", "value": "ok"}]}, "prompts": ["p"]}
    project.puppet().config("").write("p.yaml", config | {"tests": [{"vars": {"q": "a"}} | test, {"vars": {"q": "b"}}]})
    project("import", "p.yaml").expect(0, named, "p.yaml, test 1", "Not carried over: prompts")
    report = project.json("run")
    assert (len(report["skipped"]), [case["query"] for case in report["versions"]["v1"]["cases"]]) == (1, ["b"])


def test_references_lists_and_csv(project):
    project.puppet().config('judge = "openai:m"\nembeddings = "openai:e"')
    project.write("evals/p.yaml", "tests:\n  - file://more/*.yaml\n  - file://t.csv\n")
    project.write("evals/more/doc.txt", "The policy.\n").write(
        "evals/more/a.yaml",
        """
        - description: Two languages
          vars: {text: Hi, language: [da, fr], doc: "file://doc.txt"}
          assert: [{type: llm-rubric, value: "It is in {{language}}"}, {type: contains, value: x, weight: 0}]
        """,
    )
    rows = "text,__expected1,__expected2,__description,__metadata:by\nA,icontains:bonjour,similar(0.9):Hello,First,me\n"
    project.write("evals/t.csv", f"{rows}B,Note: this,,,\n")("import", "evals/p.yaml").expect(0, "Added 4")
    danish, french, first, second = yaml.safe_load(project.read("golden/imported.yaml"))
    assert (danish["judge"], french["vars"]) == (["It is in da"], {"language": "fr", "doc": "The policy."})
    assert "expected_regex" not in danish
    assert (first["name"], first["metadata"]) == ("First", {"by": "me"})
    assert first["expected_similar"] == {"text": "Hello", "threshold": 0.9}
    assert second["expected_regex"] == [r"(?#raw)\ANote: this\Z"]


def test_variables_use_each_other_and_defaults_stand_beside_the_config(project):
    default = {"vars": {"who": "file://who.txt"}, "assert": [{"type": "contains", "value": "file://who.txt"}]}
    project.puppet().config("").write("evals/p.yaml", {"defaultTest": default, "tests": "file://more/a.yaml"})
    tests = [{"vars": {"query": "{{hello}}!", "hello": "Hi {{ who }}"}}, {"vars": {"query": "{{query}}"}}]
    project.write("evals/who.txt", "Bo").write("evals/more/a.yaml", tests)("import", "evals/p.yaml").expect(0)
    filled, circular = yaml.safe_load(project.read("golden/imported.yaml"))
    assert (filled["query"], filled["expected_regex"]) == ("Hi Bo!", ["(?#raw)Bo"])
    assert "use each other" in circular["skip"]
