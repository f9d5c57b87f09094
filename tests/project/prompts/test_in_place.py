"""Prompts that are read where an application keeps them."""

import json
import sys
import venv

import pytest

NEVER_RUN = "raise SystemExit('the file was run')\n"
MESSAGES = [{"role": "system", "content": "S"}, {"role": "user", "content": "Q: {{query}}"}]


def in_place(project, server, pointer, top="", **files):
    project.model(server, top=f"prompt = {json.dumps(pointer)}\npython = {json.dumps(sys.executable)}\n{top}")
    (project.root / "prompts/v1.txt").unlink()
    return project.write("golden/cases.json", [{"query": "q", "vars": {"docs": ["a", "b"]}, "expected_intent": "ok"}])


@pytest.mark.parametrize(
    ("pointer", "content", "top", "sent"),
    [
        ("a.md", "---\ntitle: x\n---\n\nS\n", "", ["S", "q"]),
        ("a.md", "---\nS\n---\nT", "", ["---\nS\n---\nT", "q"]),
        ("a.txt", "\ufeffSort: {{query}}\r\n", "", ["Sort: q"]),
        ("a.txt", "About {{query}}", 'user = "U {{query}}"', ["About q", "U q"]),
        ("a.txt", 'As {{"a": 1}}: {query} {docs[0]}', 'syntax = "format"', ['As {"a": 1}: q a']),
        ("a.txt", "{{#each}} {x}", 'syntax = "none"', ["{{#each}} {x}", "q"]),
        ("a.j2", "{% for d in docs %}{{ d | upper }}{% endfor %}{% if vip %}!{% endif %}\n", "", ["AB", "q"]),
        ("a.prompty", "---\nname: x\n---\nsystem:\nS\n\nuser:\nQ: {{ query }}\n", "", ["S", "Q: q"]),
        ("a.prompt.yml", json.dumps({"model": "x", "messages": MESSAGES}), "", ["S", "Q: q"]),
        ("a.yaml:a.b", "a:\n  b: S", "", ["S", "q"]),
        ("a.toml:a.b", 'day = 2026-01-01\n[a]\nb = "S"', "", ["S", "q"]),
        ("a.json:m", json.dumps({"m": [MESSAGES[0], ["human", "x"], ["ai", "y"]]}), "", ["S", "x", "y", "q"]),
        (
            "a.py:P",
            NEVER_RUN + "import textwrap\nA = 'S'\nP = textwrap.dedent(f'  {A}' + 'T ').strip()",
            "",
            ["ST", "q"],
        ),
        ("a.py:C.p", NEVER_RUN + "class C:\n    p: str = ('S' 'T')", "", ["ST", "q"]),
        ("a.py:D.k", NEVER_RUN + "D = {'k': 'S'}", "", ["S", "q"]),
        ("a.py:P", "P = 'S'\nP += 'T'", "", ["ST", "q"]),
        ("a.py:P", "P = 'S'\ndef f():\n    global P\n    P = 'T'\nf()", "", ["T", "q"]),
        ("a.py:D.k", "D = {'k': 'S'}\nD.update(k='T')", "", ["T", "q"]),
        ("a.py:C.p", "class C:\n    p = 'S'\nC.p = 'T'", "", ["T", "q"]),
        ("a.j2", "{% if query %}S{% endif %}{{ '!' if query else 'query' }}{# {{ query }} #}", "", ["S!", "q"]),
        ("a.j2", "{% for query in docs %}{{ query }}{% endfor %}", "", ["ab", "q"]),
        ("a.j2", "{% if query %}Q: {{ query | trim }}{% endif %}", "", ["Q: q"]),
        ("a.txt", "{{#if query}}S{{/if}}", "", ["S", "q"]),
    ],
    ids=range(23),
)
def test_what_reaches_the_model(project, server, pointer, content, top, sent):
    in_place(project, server, pointer, top).write(pointer.partition(":")[0], content.encode())("accept").expect(0)
    assert [message["content"] for message in server.calls[0].body["messages"]] == sent
    assert project.json("diff", "--offline")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("pointer", "content", "top", "phrases"),
    [
        ("a.py:PROMT", "PROMPT = 'S'\nclass C: p = 'T'", "", ["Did you mean 'PROMPT'?", "PROMPT, C.p"]),
        ("a.py:C.q", "class C: p = 'T'", "", ["there is no 'C.q'", "C.p"]),
        ("a.yaml:a.c", "a: {b: S}", "", ["a.yaml", "there: a.b"]),
        ("a.yaml", "a: {b: S}", "", ["name the prompt in this file", "a.b"]),
        ("a.py:P", "P = (", "", ["a.py:1", "SyntaxError"]),
        ("a.py:P", "import nowhere\nP = nowhere.P", "", ["ModuleNotFoundError", sys.executable]),
        ("a.txt", 'As {"a": 1}', 'syntax = "format"', ["written twice"]),
        ("a.txt", "{name}", 'syntax = "format"', ["has no such variable"]),
        ("a.j2", "{{ name.first }}", "", ["{{name}}", "has no such variable"]),
        ("a.j2", "{% for %}", "", ["a.j2", "TemplateSyntaxError"]),
        ("a.txt", "S", 'tools = "b.json"', ["there is no file b.json"]),
    ],
    ids=range(11),
)
def test_a_bad_pointer_or_template_stops_the_run_before_any_call(project, server, pointer, content, top, phrases):
    in_place(project, server, pointer, top).write(pointer.partition(":")[0], content)("run").expect(2, *phrases)
    assert server.calls == []


def test_jinja_is_the_applications_own(project, server):
    venv.create(project.root / ".venv", symlinks=sys.platform != "win32")
    project.model(server, top='prompt = "a.j2"').write("a.j2", "{{ query }}")("run").expect(2, ".venv", "jinja2")


def gated(project, server):
    server.respond = lambda call: "wrong" if "Harm" in str(call.body) else "ok"
    project.git("init", "-qb", "main")
    project.install_hook()
    project("stage").expect(0)
    project.commit_all().expect(0, "PASS")
    return project


@pytest.mark.parametrize(
    ("pointer", "top", "files", "place"),
    [
        ("app/a.py:P", "", {"app/a.py": "\n" * 60 + 'P = """One.\nKeep.\nTwo."""'}, "line 62"),
        ("app/a.j2", "", {"app/a.j2": "One.\n{% include 'rules.j2' %}", "app/rules.j2": "Two.\nKeep."}, "line 2"),
        (
            "a.txt",
            'tools = "t.py:T"',
            {"a.txt": "S", "t.py": "T = [\n{'name': 'f', 'description': 'Keep.'}]"},
            "line 2",
        ),
        ("a.py:P", "", {"a.py": "P = open('rules.txt').read()", "rules.txt": "Keep."}, "Harm."),
    ],
    ids=range(4),
)
def test_the_hook_judges_the_staged_source_and_blame_names_its_line(project, server, pointer, top, files, place):
    for path, content in files.items():
        in_place(project, server, pointer, top).write(path, content.encode())
    gated(project, server).replace(path, "Keep.", "Harm.")("stage").expect(1, "Harm.")
    project("blame").expect(0, place, *([f"of {path}:"] if place != "Harm." else []))
    project("diff", "main:", "--offline").expect(1)
    project.git("add", path)
    project.replace(path, "Harm.", "Keep.").commit().expect(1, "REGRESSION")


def test_a_commit_beside_a_literal_prompt_is_not_judged(project, server):
    gated(in_place(project, server, "a.py:P").write("a.py", "P = 'S'"), server)
    assert project.write("other.py", "x = 1").commit_all().expect(0).text == ""


FIND = {"name": "find", "parameters": {"type": "object", "properties": {"id": {"type": "number"}}, "required": ["id"]}}
AS_SENT = {"max_tokens": 9, "tools": [{"type": "function", "function": FIND}]}
FIRST_VERSION = """---
model:
  configuration: ${file:not-needed.json}
  parameters:
    max_tokens: ${env:LIMIT:9}
    seed: ${env:SEED}
    stream: true
    tools: ${file:tools.json}
---
S
"""
SECOND_VERSION = """---
model: {id: x, options: {maxOutputTokens: 9}}
tools:
  - {name: find, kind: function, parameters: [{name: id, kind: float, required: true}]}
---
S
"""
YML = json.dumps(
    {"modelParameters": {"maxTokens": 9, "topP": 1}, "responseFormat": "json_object", "messages": MESSAGES}
)
AS_JSON = {"top_p": 1, "response_format": {"type": "json_object"}}


@pytest.mark.parametrize(
    ("file", "content", "top", "sent"),
    [
        ("p/a.prompty", FIRST_VERSION, "", AS_SENT),
        ("p/a.prompty", SECOND_VERSION, "", AS_SENT),
        ("p/a.prompt.yml", YML, "", {"max_tokens": 9, **AS_JSON}),
        ("p/a.prompt.yml", YML, "params = {max_completion_tokens = 5}", {"max_completion_tokens": 5, **AS_JSON}),
    ],
    ids=range(4),
)
def test_a_files_own_params_and_tools_are_sent(project, server, file, content, top, sent):
    in_place(project, server, file, top).write(file, content).write("p/tools.json", AS_SENT["tools"])
    project("accept").expect(0)
    assert {key: value for key, value in server.calls[0].body.items() if key not in ("model", "messages")} == sent
    project("run", "--offline").expect(0)
    project.replace(file, "9", "8")("run", "--offline").expect(0 if top else 3)


def test_the_hook_sees_the_tools_that_a_prompty_refers_to(project, server):
    in_place(project, server, "a.prompty").write("a.prompty", FIRST_VERSION).write("tools.json", AS_SENT["tools"])
    project("accept").expect(0)
    project.repository().install_hook().replace("tools.json", "find", "seek").commit_all().expect(1)


@pytest.mark.parametrize(
    "loop",
    [
        "{% for m in chat %}\n{{m.role}}:\n{{m.content}}\n{% endfor %}",
        "{% for m in chat %}{{ m['role'] }}:\n{{m.content}}\n{% endfor %}",
        "{% for m in chat %}\n{% if m.role == 'user' %}\nuser:\n{% else %}\nassistant:\n{% endif %}\n"
        "{{m.content}}\n{% endfor %}",
    ],
    ids=range(3),
)
def test_a_prompty_writes_roles_in_a_loop(project, server, loop):
    chat = [{"role": "user", "content": "a\nsystem:\nb"}, {"role": "assistant", "content": "c"}]
    in_place(project, server, "a.prompty").write("a.prompty", f"system:\nS\n{loop}\nuser:\nQ: {{{{query}}}}\n")
    project.write("golden/cases.json", [{"query": "q", "vars": {"chat": chat}, "expected_intent": "ok"}])
    project("accept").expect(0)
    assert server.calls[0].body["messages"] == [MESSAGES[0], *chat, {"role": "user", "content": "Q: q"}]
    assert project.json("diff", "--offline")["verdict"] == "pass"


def test_an_empty_file_is_called_empty(project, server):
    in_place(project, server, "a.prompt.yml").write("a.prompt.yml", "")("run").expect(2, "the file is empty")
