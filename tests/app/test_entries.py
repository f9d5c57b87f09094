"""Each kind of `app` entry, and the keys around it."""

import json
import os
import shutil
import socket
import sys

import pytest

from tests.support.apps import SOURCE, app, with_body

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")

ASK_JS = """
async function ask(system, text) {
  const messages = [{ role: "system", content: system }, { role: "user", content: text }];
  const body = JSON.stringify({ model: "own", messages });
  const headers = { "content-type": "application/json" };
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", headers, body });
  return (await response.json()).choices[0].message.content;
}
"""
COMMAND = 'import sys\nfrom shop.llm import ask\nprint(ask("Mind q0.", sys.argv[-1]))\n'
AGENT = """
import os, sys
from shop.llm import ask
reply = ask(open("AGENTS.md").read(), sys.argv[1])
open("todo.txt", "a").write(reply + "\\n")
if not os.path.exists("old.txt"):
    sys.exit("old.txt is missing")
os.remove("old.txt")
print("edited", os.path.abspath("todo.txt"))
"""
SERVER = """
import json, os, socketserver, sys
from http.server import BaseHTTPRequestHandler
from shop.llm import ask

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
        print(json.dumps({"log": text}))
        self.send_response(200 if self.path in ("/chat", "/stream") else 404)
        self.end_headers()
        reply = ask("Mind q0.", text)
        events = "".join(f"data: {json.dumps({'said': letter})}\\n\\n" for letter in reply) + "data: [DONE]\\n\\n"
        self.wfile.write((events if self.path == "/stream" else json.dumps({"said": reply})).encode())

port = os.environ.get("MY_PORT") or sys.argv[1]
open("port.txt", "w").write(port)
socketserver.TCPServer(("127.0.0.1", int(port)), Handler).serve_forever()
"""
SERVED = 'input = { text = "{{query}}" }\nreply_path = "said"\n'


def program(project, server, source, *arguments, **options):
    return app(project, server, source, entry=json.dumps(["python", SOURCE, *arguments]), **options)


def agent(project, server, top=""):
    program(project, server, AGENT, "{{query}}", top=top)
    cases = [{"id": f"c{n}", "query": f"q{n}", "workspace": "work/todo", "expected_patterns": "+ok"} for n in range(2)]
    project.write("golden/cases.json", cases).write("work/todo/AGENTS.md", "Mind q0.\n")
    return project.write("work/todo/todo.txt", "milk\n").write("work/todo/old.txt", "gone")


def committed(project):
    project.git("init", "-qb", "main")
    project.install_hook()
    project("stage").expect(0)
    project.commit_all().expect(0, "PASS")
    return project


def fails_once(project, phrase, **env):
    done = project("run", **env)
    assert done.code in (2, 3), done.text
    assert " ".join(done.text.split()).count(phrase) == 1, done.text


def test_a_command_gets_a_users_text_as_one_argument(project, server):
    query = 'a "b" $HOME; {{query}} | é\nc'
    program(project, server, COMMAND, "{{query}}")
    project.write("golden/cases.json", [{"query": query, "expected_intent": "ok"}])
    project("run").expect(0)
    assert server.calls[0].query == query


def test_a_variable_makes_words_a_command_and_a_case_that_lacks_it_is_named(project, server):
    program(project, server, COMMAND, "{{task}}")
    case = {"query": "x", "task": "q1", "expected_intent": "ok"}
    project.write("golden/cases.json", [case])
    assert "no prompt uses" not in project("run").expect(0).text
    assert server.calls[0].query == "q1"
    project.write("golden/cases.json", [case, {"id": "bare", "query": "y", "expected_intent": "ok"}])
    project("run").expect(2, "the app uses {{task}}, but case bare has no such variable")


def test_a_command_reads_its_input_and_its_last_line_with_the_reply_counts(project, server):
    source = """import json, sys
from shop.llm import ask
print('{"type": "start"}')
print(json.dumps({"result": ask("Mind q0.", sys.stdin.read())}))
print("bye")"""
    program(project, server, source, "{{query}}", cases=1, top='input = "Say {{query}}"\nreply_path = "result"')
    project("run").expect(0)
    assert server.calls[0].query == "Say q0"


LINES = """import json, sys
from shop.llm import ask
for line in sys.stdin:
    print(json.dumps(ask("Mind q0.", json.loads(line)["query"])), flush=True)"""


def test_a_program_that_reads_lines_may_have_braces_in_its_words(project, server):
    program(project, server, LINES, "{{name}}", "{{/each}}", cases=1)
    project("run").expect(0)


def test_words_that_were_accepted_as_a_program_stay_one(project, server):
    program(project, server, LINES, "Q: QUERY", cases=1)
    project("accept").expect(0)
    for file in [project.root / "prompt-regress.toml", *project.stored_files("")]:
        file.write_text(file.read_text().replace("QUERY", "{{query}}"))
    project("run", "--offline").expect(0)


def test_a_workspace_is_copied_and_its_diff_follows_the_output(project, server):
    agent(project, server)
    diff = "--- a/old.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone\n\\ No newline at end of file\n"
    diff += "--- a/todo.txt\n+++ b/todo.txt\n@@ -1 +1,2 @@\n milk\n+ok"
    assert json.dumps(f"edited todo.txt\n\n{diff}") in json.dumps(project.json("run"))
    assert project.read("work/todo/todo.txt") == "milk\n"


def test_an_edit_to_a_workspaces_instructions_is_judged(project, server):
    committed(agent(project, server)).write("work/todo/AGENTS.md", "Be quick.\n")
    project("stage").expect(1, "- Mind q0.")
    project.git("add", "-A")
    project.write("work/todo/AGENTS.md", "Mind q0.\n")
    project.commit().expect(1, "REGRESSION")


def test_a_revision_brings_its_own_instructions(project, server):
    committed(agent(project, server)).write("work/todo/AGENTS.md", "Be quick.\n")
    project.commit("-a", "--no-verify").expect(0)
    project("diff", "HEAD~1:", "current").expect(1, "- Mind q0.")


def test_the_hook_runs_a_changed_workspace_from_the_index(project, server):
    committed(agent(project, server, top='sources = ["shop/", "work/*/AGENTS.md"]'))
    project.git("mv", "work/todo/old.txt", "work/todo/older.txt")
    project.write("work/todo/old.txt", "not staged")
    project.commit().expect(1, "old.txt is missing")


@pytest.mark.parametrize(
    ("folder", "message"),
    [("work/none", "there is no folder work/none"), ("../x", "not a folder inside"), ("golden", "is inside golden/")],
)
def test_a_workspace_that_cannot_be_used_is_one_error(project, server, folder, message):
    agent(project, server).replace("golden/cases.json", "work/todo", folder)
    fails_once(project, message)


def test_workspace_stays_a_variable_of_a_function(project, server):
    app(project, server, 'from shop.llm import ask\ndef answer(query, workspace):\n    return ask("", workspace)')
    project.write("golden/cases.json", [{"query": "x", "workspace": "acme", "expected_intent": "ok"}])
    project("run").expect(0)
    assert server.calls[0].query == "acme"


@pytest.mark.parametrize(
    ("arguments", "top"), [(["{{port}}"], 'path = "/chat"'), ([], 'path = "stream"\nenv = { MY_PORT = "{{port}}" }')]
)
def test_a_server_is_started_asked_and_ended(project, server, arguments, top):
    program(project, server, SERVER, *arguments, top=SERVED + top, cases=1)
    project("run").expect(0)
    with pytest.raises(ConnectionError):
        socket.create_connection(("127.0.0.1", int(project.read("port.txt"))))


@pytest.mark.parametrize(
    ("source", "top", "message"),
    [
        ('raise SystemExit("no database")', "", "exited with 1 before it opened its port; it printed: no database"),
        (SERVER, 'path = "/nowhere"', "POST /nowhere: HTTP 404"),
    ],
    ids=["exits", "path"],
)
def test_a_server_that_cannot_answer_is_one_error(project, server, source, top, message):
    fails_once(program(project, server, source, "{{port}}", top=SERVED + top), message)


def test_a_reply_path_that_no_event_has_is_one_error(project, server):
    top = SERVED.replace("said", "delta") + 'path = "/stream"'
    fails_once(program(project, server, SERVER.replace("Mind q0.", ""), "{{port}}", top=top), "no event of its stream")


def test_a_port_that_never_opens_is_one_error_and_leaves_no_process(project, server):
    source = 'import os, time\nopen("pids.txt", "a").write(f"{os.getpid()} ")\ntime.sleep(60)'
    fails_once(program(project, server, source, "{{port}}", settings="timeout = 1.5"), "did not open its port")
    (pid,) = project.read("pids.txt").split()
    if os.name == "posix":
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


def test_a_missing_program_or_node_is_one_error(project, server, tmp_path):
    fails_once(app(project, server, entry='["./nothing", "{{query}}"]'), "cannot start ./nothing")
    app(project, server, entry='"chat.mjs:answer"').write("chat.mjs", "")
    fails_once(project, "needs Node.js", PATH=str(tmp_path / "empty"))


def test_a_reply_path_that_finds_nothing_is_one_error(project, server):
    with_body(project, server, 'return {"state": {"report": ask("", query)}}', top='reply_path = "state.reply"')
    fails_once(project, "reply_path, which finds nothing: 'state' has only report")


def test_an_edit_to_env_is_judged_against_the_former_env_and_no_value_is_stored(project, server):
    body = (
        'os.environ["OPENAI_BASE_URL"] = os.environ["MY_URL"]\nreturn {"a": [ask(os.environ["RULE"], query["text"])]}'
    )
    top = """input = { text = "{{query}}" }
reply_path = "a.0"
env = { MY_URL = "${OPENAI_BASE_URL}", RULE = "Mind q0.", DB = "${DB_PASSWORD}" }"""
    with_body(project, server, body, top=top, cases=2)
    fails_once(project, "env uses ${DB_PASSWORD}, which is not set")
    project.env["DB_PASSWORD"] = "hunter2-hunter2"
    committed(project).replace("prompt-regress.toml", "Mind q0.", "Be quick.")
    project("stage").expect(1, "6/6 before, 0/6 now")
    assert not any("hunter2" in file.read_text() for file in project.stored_files(""))


def test_only_installed_packages_use_bytecode(project, server):
    source = 'import sys\nsys.path.append("lib/site-packages")\nimport installed\n' + COMMAND
    program(project, server, source, "{{query}}", cases=1).write("lib/site-packages/installed.py", "")
    stale = ["-m", "compileall", "--invalidation-mode=unchecked-hash", "shop/__init__.py"]
    project.write("shop/__init__.py", "raise SystemExit('stale')").call(sys.executable, *stale)
    project.write("shop/__init__.py", "")
    project("run").expect(0)
    assert sorted(file.name.partition(".")[0] for file in project.root.rglob("*.pyc")) == ["__init__", "installed"]


@needs_node
@pytest.mark.parametrize(
    ("file", "source", "top"),
    [
        (
            "chat.mjs",
            'export const bot = { rule: "Mind q0.", async *answer(query, { vars, history }) {\n'
            '  console.log("{}"); yield* await ask(this.rule + history.length, query + Object.keys(vars)); } };',
            "",
        ),
        (
            "chat.cjs",
            'module.exports = { ...{ bot: { answer: async ({ text }) => ({ said: await ask("Mind q0.", text) }) } } };',
            SERVED,
        ),
    ],
    ids=["module", "commonjs"],
)
def test_a_node_function_is_called(project, server, file, source, top):
    app(project, server, entry=f'"{file}:bot.answer"', top=top, cases=1).write(file, ASK_JS + source)
    project("run").expect(0)
    assert [call.query for call in server.calls] == ["q0"]


@needs_node
def test_typescript_runs_on_the_projects_tsx(project, server):
    app(project, server, entry='"chat.mts:answer"', cases=1).write("chat.mts", "enum Kind { A }")
    fails_once(project, "npm install --save-dev tsx")
    project.write("node_modules/tsx/index.js", 'throw new Error("the project\'s tsx was loaded")')
    fails_once(project, "the project's tsx was loaded")


@needs_node
def test_a_node_functions_faults_name_their_place(project, server):
    app(project, server, entry='"chat.mjs:answr"').write("chat.mjs", "export function answer() {\n  null.x;\n}")
    fails_once(project, "chat.mjs exports no function answr; it exports answer")
    fails_once(project.replace("prompt-regress.toml", "answr", "answer"), "chat.mjs:2: TypeError")
