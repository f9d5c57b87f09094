import pytest


def sent(project, server, prompt, case):
    project.model(server).write("prompts/v1.yaml", prompt).write("golden/cases.json", "[]")
    (project.root / "prompts/v1.txt").unlink()
    project.write("golden/a.yaml", f"- {{expected_intent: ok, {case}}}")("run").expect(0)
    (call,) = server.calls
    return [message["content"] for message in call.body["messages"]]


@pytest.mark.parametrize(
    ("prompt", "case", "contents"),
    [
        ("system: s", "query: 'x^{{2}} {{#if a}} {{a}}', a: b", ["s", "x^{{2}} {{#if a}} {{a}}"]),
        ("""system: 'Answer as {"a":{"b":1}} {{"c":1}}'""", "query: q", ['Answer as {"a":{"b":1}} {{"c":1}}', "q"]),
        ("""system: '{"n":{{n}}}'""", "query: q, vars: {n: 1.10}", ['{"n":1.10}', "q"]),
        ("system: '{{ items }}'", "query: q, vars: {items: [tea, jam]}", ['["tea", "jam"]', "q"]),
        ("system: s\nuser: '{{u.name}}: {{query}}'", "query: 007, vars: {u: {name: 李}}", ["s", "李: 007"]),
        ("system: '{{#if a}}A{{#if b}}B{{else}}C{{/if}}{{else}}{{c}}{{/if}}'", "query: q, a: 1, b: false", ["AC", "q"]),
        ("system: '{{#if a}}{{a}}{{/if}}.'", "query: q", [".", "q"]),
        (
            "system: s",
            "query: q, history: [{role: user, content: a}, {role: assistant, content: '{{b}}'}]",
            ["s", "a", "{{b}}", "q"],
        ),
    ],
)
def test_what_reaches_the_model(project, server, prompt, case, contents):
    assert sent(project, server, prompt, case) == contents


@pytest.mark.parametrize(
    ("prompt", "phrases"),
    [
        ("system: |\n  one\n  {{#if a}} two", ["v2.yaml:3", "never closed"]),
        ("system: '{{#each a}}'", ["v2.yaml:1", "not supported"]),
        ("system: '{{/if}}'", ["closes nothing"]),
        ("system: '{{else}}'", ["no {{#if}}"]),
        ("system: s\nparms: {}", ["v2.yaml:2", "Did you mean 'params'?"]),
        ("label: x", ["no 'system'"]),
        ("You are a bot", ["name the file .txt"]),
        ("system: s\nversion: v1", ["also in prompts/v1.txt"]),
        ("system: '{{name}}'", ["golden/cases.json:2", "prompts/v2.yaml uses {{name}}"]),
    ],
)
def test_a_bad_prompt_stops_the_run_before_any_call(project, server, prompt, phrases):
    project.model(server).write("prompts/v2.yaml", prompt)("run").expect(2, *phrases)
    assert server.calls == []


def test_version_overrides_the_file_name_as_typed(project):
    project.scores(a="pp").write("prompts/next.yaml", "version: 1.10\nsystem: v2 again")
    assert "1.10" in project.json("run")["versions"]
