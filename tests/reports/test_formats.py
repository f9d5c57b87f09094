import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

NASTY = "a<b> & c | d\n# e `f` *g* [h](http://i) @j \x1b[2J \x00 <!-- ``` _k_"


@pytest.fixture
def nasty(project):
    case = {"id": "<i>|", "category": "x|<y>", "query": NASTY, "expected_intent": "ok", "vars": {"v2": NASTY}}
    return project.puppet("v1", "v2").write("prompts/v2.txt", "v2 ```\n```\n<script>").write("golden/a.json", [case])


@pytest.mark.parametrize("command", [["diff", "v1", "v2"], ["run"]])
def test_markdown_keeps_users_text_as_text(nasty, command):
    tokens = MarkdownIt("commonmark").enable("table").parse(nasty(*command, "--format", "markdown").expect(1).out)
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type for token in inline} == {"text", "strong_open", "strong_close"}
    own = {"<details><summary>More about this run</summary>", "</details>"}
    assert {token.content.strip() for token in tokens if token.type == "html_block"} <= own
    shown = [token.content.replace("\u200b", "").strip() for token in inline]
    assert "x|<y>" in shown
    for label in ("Query", "Reply now"):
        assert f"{label}: {NASTY.encode('unicode_escape').decode()}" in shown
    assert not any("@j" in token.content for token in inline)


def test_markdown_fits_a_comment(project):
    project.scores(**{f"类别{n}": "pf " * 10 for n in range(300)})
    done = project("diff", "v1", "v2", "--format", "markdown").expect(1, "DO NOT PROMOTE", "The rest was cut")
    assert len(done.out.encode()) < 65536
    assert done.out.endswith("</details>\n")


def test_junit_is_well_formed_whatever_the_reply(nasty):
    root = ElementTree.fromstring(nasty("diff", "v1", "v2", "--format", "junit").out)
    assert "a<b> & c | d" in root.find(".//testcase[@name='<i>|']/failure").text


@pytest.mark.parametrize(
    ("scores", "code", "failures", "errors", "skipped"),
    [("pp ff", 0, 0, 0, 1), ("pf fp", 0, 0, 0, 1), ("pf pp", 1, 2, 0, 0), ("pe pp", 3, 0, 2, 0)],
)
def test_junit_is_red_exactly_when_the_exit_code_is(project, scores, code, failures, errors, skipped):
    root = ElementTree.fromstring(project.scores(a=scores)("diff", "v1", "v2", "--format", "junit").expect(code).out)
    assert [int(root.get(key)) for key in ("tests", "failures", "errors", "skipped")] == [3, failures, errors, skipped]


def test_files_by_extension_beside_the_terminal_report(example):
    example("run", "-o", "out/a.json", "-o", "a.md", "-o", "a.XML").expect(1, "DO NOT PROMOTE")
    assert json.loads(example.read("out/a.json"))["verdict"] == "false_improvement"
    assert example.read("a.md").startswith("### FALSE IMPROVEMENT")
    assert len(ElementTree.parse(example.root / "a.XML").getroot()) == 5
    example("run", "-o", "a.pdf").expect(2, ".json")
    example("run", "-o", "a.md/b.json").expect(2, "cannot write")


def test_markdown_shows_the_changed_lines_under_a_heading(example):
    example("diff", "v1", "v4", "--format", "markdown").expect(1, "**Prompt changes, v4 against v1**", "```diff")
