"""What templates leave out or leave unfilled."""

import json
import sys

import pytest

GUARDED = [{"id": f"c{n}", "query": f"q{n}", "must_not_contain": "bad", "vars": {"shop": "A", "n": n}} for n in (0, 1)]


def prompted(project, server, prompt, cases=GUARDED):
    project.model(server, top=f"python = {json.dumps(sys.executable)}")
    (project.root / "prompts/v1.txt").unlink()
    return project.write("prompts/v1.yaml", {"system": "S"} | prompt).write("golden/cases.json", cases)


def gaps(project, *arguments):
    return [gap["kind"] for gap in project.json("run", *arguments)["gaps"]]


def test_a_query_that_is_not_sent_is_unverified_everywhere(project, server):
    prompted(project, server, {"user": "Ticket: {{query}}"})("accept").expect(0)
    project.repository().install_hook()
    project.replace("prompts/v1.yaml", "{{query}}", "{query}")
    for command in (["run"], ["run", "--case", "c0"], ["diff"], ["diff", "HEAD:"], ["accept", "--force"], ["stage"]):
        project(*command).expect(3, "does not send the query", "{query} as text", "`syntax`")
    project.commit_all().expect(1, "does not send the query")
    project.write("prompts/v1.yaml", {"system": "S", "user": "Ticket: {query}", "syntax": "format"})("stage").expect(0)


def test_which_prompts_send_the_query(project, server):
    unsent = [
        {"user": "{{ query | trim }}"},
        {"user": "{{n}}: ${query}"},
        {"user": "Answer for {{shop}}."},
        {"user": "{{#if query}}Go on.{{/if}}"},
        {"user": "{{#if vip}}{{query}}{{/if}}."},
        {"user": "{query}", "syntax": "none"},
        {"user": "{query}", "syntax": "jinja"},
        {"user": "Q: {{query}}", "syntax": "format"},
        {"user": "{% if query %}Go on.{% endif %}{# {{ query }} #}", "syntax": "jinja"},
    ]
    harmless = [
        {"user": "Double {{n}}."},
        {"user": "{n}", "system": "Reply as {{query: ...}}", "syntax": "format"},
        {"user": "Go on.", "system": "Answer {{query}}"},
        {"user": "{{#if shop}}{{query}}{{/if}}"},
        {"user": "{% set q = query | trim %}{{ q }}", "syntax": "jinja"},
    ]
    prompted(project, server, {})
    for number, prompt in enumerate([*unsent, *harmless], 2):
        project.write(f"prompts/v{number}.yaml", {"system": "S"} | prompt)
    found = [gap["message"].split()[0] for gap in project.json("run")["gaps"] if gap["kind"] == "query_not_sent"]
    assert found == [f"v{number}" for number in range(2, len(unsent) + 2)]


@pytest.mark.parametrize(("user", "expected"), [("Go on.", ["query_not_sent"]), ("Double {{n}}.", [])])
def test_one_case_needs_some_input(project, server, user, expected):
    assert gaps(prompted(project, server, {"user": user}, GUARDED[:1])) == expected


def test_a_simulator_and_a_command_read_the_query_themselves(project, server):
    command = json.dumps([sys.executable, "-c", "import json; print(json.loads(input())['query'])"])
    prompted(project, server, {"user": "Go on."}).write("simulators/default.py", "def simulate(r): return r.query")
    project.config(f'[targets.own]\napi = "command"\ncommand = {command}')
    assert gaps(project, "--target", "simulator") == gaps(project, "--target", "own") == []


def test_an_http_body_must_send_the_query(project, server):
    bodies = {"a": "{query}", "b": "{{system}}", "c": "{{query}}", "d": "{{messages}}", "e": "{{n}}", "f": "{{user}}"}
    tables = (f'[targets.{k}]\napi = "http"\nurl = "{server.url}"\nbody = {{q = "{v}"}}\n' for k, v in bodies.items())
    prompted(project, server, {}).config("".join(tables))
    assert [name for name in bodies if gaps(project, "--target", name) == ["query_not_sent"]] == ["a", "b"]
    project("run", "--target", "a").expect(3, "The body of a does not send the query", "`syntax`")


def test_foreign_syntax_is_one_warning_and_one_finding_each(project):
    system = (
        'A {"a": {"b": 1}} {text}\n{% if vip %}B{% endif %}\n{{Product Name}} {{docs[0]}} {{docs[0]}} {shop} {{doc}}'
    )
    cases = [case | {"vars": {"shop": "A", "doc": "file://policy.txt"}} for case in GUARDED]
    project.puppet().write("prompts/v1.txt", system).write("golden/cases.json", cases)
    project.write("prompts/v2.md", "---\ntitle: x\n---\nS").write("prompts/v3.yaml", "system: file://policy.txt")
    project.write("prompts/v4.yaml", {"system": system, "syntax": "none", "user": "{{query}} {{doc}} {shop}"})
    warnings = [line for line in project("run").err.splitlines() if line.startswith("warning")]
    starts = ["v1.txt:2: {% if vip %}", "v1.txt:3: {shop}", "v1.txt:3: {{Product Name}}", "v1.txt:3: {{docs[0]}}"]
    starts += ["v2.md:1: the front matter", "v3.yaml:1: file://policy.txt", "in 2 cases, the variable 'doc'"]
    assert len(warnings) == len(starts) and all(map(str.__contains__, warnings, starts)), warnings
    assert project("lint", "--format", "json").expect(1).out.count('"foreign_syntax"') == len(starts)

    for name in ("v1.txt", "v2.md", "v3.yaml"):
        (project.root / "prompts" / name).unlink()
    assert project("run").err == ""


def test_variables_are_filled_into_checks(project):
    rows = [
        ({"must_not_contain": "{{word}}"}, "a.b", "fail"),
        ({"must_not_contain": "{{word}}"}, "{{word}}", "fail"),
        ({"must_not_contain": "{{other}}"}, "{{other}}", "fail"),
        ({"must_not_contain": ["{{word}}", "{{empty}}"]}, "fine", "pass"),
        ({"must_not_contain": "{{words}}"}, "two", "fail"),
        ({"must_not_contain": "{{query}}"}, "q5", "fail"),
        ({"must_not_match": "^{{word}}$"}, "a.b", "fail"),
        ({"must_not_match": ["^{{word}}$", "{{empty}}"]}, "axb", "pass"),
        ({"expected_patterns": "order {{ order.id }}"}, "order 7", "pass"),
        ({"expected_patterns": "{{word}}"}, "{{word}}", "fail"),
        ({"expected_any": ["{{empty}}", "{{words}}"]}, "two", "pass"),
        ({"expected_output": "{{word}}"}, "a.b", "pass"),
        ({"expected_regex": "x?" * 150 + "{{word}}"}, "a.b", "pass"),
        ({"expected_id": "{{order.id}}"}, '{"id": 7}', "pass"),
        ({"expected_fields": {"a.id": "<={{order.id}}"}}, '{"a": {"id": 6}}', "pass"),
    ]
    variables = {"empty": "", "words": ["one", "two"], "order": {"id": 7}}
    cases = [
        {"id": f"c{n}", "query": f"q{n}", "word": "a.b", "vars": variables | {"reply": reply}, **check}
        for n, (check, reply, _) in enumerate(rows)
    ]
    project.puppet().write("golden/cases.json", cases)
    assert [case["status"] for case in project.cases().values()] == [status for _, _, status in rows]
    assert project("run").err == "" and "'word'" not in project("lint").out
    project.write("golden/cases.json", [{"query": "q", "vars": variables, "expected_patterns": "{{empty}}"}])
    project("run").expect(2, "golden/cases.json:2", "would check nothing")
