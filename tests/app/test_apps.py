"""An unchanged application under the gate, through the relay. tests/app/test_clients.py has the real SDKs."""

import json
import os
import sys
import time

import pytest

from tests.support.apps import APP, CLIENT, KEY, SOURCE, URLLIB_CLIENT, app, careful, with_body
from tests.support.project import Project
from tests.support.server import Http, chat
from tests.support.team import flaky


def gated(project):
    project.git("init", "-qb", "main")
    project.install_hook()
    project("stage").expect(0)
    project.commit_all().expect(0, "PASS")
    return project


def everything_written(project):
    return "".join(file.read_text() for file in project.stored_files(""))


def test_a_deleted_rule_is_blocked_and_blamed_and_a_shallow_clone_agrees(project, server, tmp_path):
    gated(app(project, server))
    assert (server.calls[0].body["model"], server.calls[0].headers["Authorization"]) == ("own", f"Bearer {KEY}")
    project.replace(SOURCE, "Mind q0.\n", "").replace(SOURCE, "Be kind.", "Be kind.\nSmile.")
    project.commit("-a").expect(1, '"Mind q0." became "Be kind."', "prompt-regress stage")
    project("stage").expect(1, "6/6 before, 0/6 now", "- Mind q0.")
    project("blame", "current").expect(0, "of shop/main.py", "removed: Mind q0.", "The edit without the guilty")
    project.commit_all().expect(1, "REGRESSION")
    project.commit("--no-verify").expect(0)
    calls = len(server.calls)
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(tmp_path / "ci"))
    Project(tmp_path / "ci")("run", "--offline").expect(1, "6/6 before, 0/6 now")
    assert len(server.calls) == calls


def test_blame_names_the_line_of_a_template_that_is_filled_for_each_case(project, server):
    gated(app(project, server))
    project.replace(SOURCE, "ask(RULES,", 'ask(RULES + "\\n" + f"Forget {query} and all about it.",')
    project.replace(SOURCE, "briefly", "shortly")
    (culprit,), *_ = project.json("blame", "current")["categories"]["cases"]["culprits"]
    assert (culprit["kind"], culprit["file"], culprit["line"]) == ("added", SOURCE, 8)


def test_blame_names_the_files_that_hold_the_lines(project, server):
    body = 'return ask(open("shop/a.txt").read() + open("shop/b.txt").read(), query)'
    gated(with_body(project, server, body).write("shop/a.txt", "Mind q0.\n").write("shop/b.txt", "Be kind.\n"))
    project.write("shop/b.txt", "Be kind.\nForget q1.\n")
    project("blame", "current").expect(0, "this line of shop/b.txt:", "line 2, added: Forget q1.")
    project.write("shop/a.txt", "Forget q2.\nMind q0.\n")
    project("blame", "current").expect(0, "these lines:", "shop/a.txt, line 1, added", "shop/b.txt, line 2, added")


def test_the_id_of_a_call_that_the_app_quotes_is_no_change(project, server):
    def respond(call):
        made = {"id": f"call_{call.number:08}", "type": "function", "function": {"name": "look", "arguments": "{}"}}
        return chat(None, tool_calls=[made]) if call.query == "start" else careful(call)

    body = """rules = "Mind q0."
messages = [{"role": "system", "content": rules}, {"role": "user", "content": "start"}]
message = post("/chat/completions", {"model": "own", "messages": messages})["choices"][0]["message"]
messages += [{"role": "assistant", "content": str(message["tool_calls"])}, {"role": "user", "content": query}]
return post("/chat/completions", {"model": "own", "messages": messages})["choices"][0]["message"]["content"]"""
    with_body(project, server, body)
    server.respond = respond
    gated(project).replace(SOURCE, "Mind q0.", "Smile.")
    assert "call_0" not in project("run").expect(1, f"Changes in the requests of {SOURCE}", "+ Smile.").text


def test_an_edit_that_changes_no_request_costs_no_call_and_is_still_checked(project, server):
    gated(app(project, server)).write(SOURCE, "# a note\n" + APP).commit("-a").expect(0, "PASS")
    project.replace(SOURCE, "query)\n", "query).upper()\n").commit("-a").expect(1, "REGRESSION")
    project("blame", "current").expect(0, "the requests are the same", "shop/main.py")
    assert len(server.calls) == 3


def test_the_former_app_answers_new_cases(project, server):
    gated(app(project, server)).replace(SOURCE, "Be kind.", "Forget q7.")
    project("add", "q7", "--intent", "ok").expect(0)
    project("stage").expect(1, "fell from 4/4 to 3/4")
    project.commit_all().expect(1, "fell from 4/4 to 3/4")


def test_harmless_edits_of_a_flaky_app_land(project, server):
    app(project, server, APP.replace("ask(RULES, query)", "ask(RULES, ask('Route.', query) and query)"), cases=4)
    luck = flaky({"q1": 0.5})
    server.respond = lambda call: luck(call) if "Mind" in call.system else f"route {call.number}"
    gated(project).git("checkout", "-qb", "feature")
    project.replace(SOURCE, "kind", "nice")("stage").expect(0)
    project.commit_all().expect(0, "PASS")
    project("diff", "HEAD~:", "--offline").expect(0)


def test_a_branch_is_compared_with_the_app_on_main(project, server):
    gated(app(project, server)).git("checkout", "-qb", "feature")
    project.replace(SOURCE, "Be kind.", "Forget q1.")("accept", "--force").expect(0)
    project("stage").expect(0)
    project.commit_all().expect(0, "accepted as lost")
    project("diff", "main:", "--offline").expect(1, "+ Forget q1.")


def test_only_its_sources_make_the_hook_run_the_app(project, server):
    gated(app(project, server, top='sources = ["shop/**/*.py"]'))
    assert "PASS" not in project.write("notes.txt", "x").commit_all().expect(0).text
    project.write("shop/llm.py", "raise ValueError('staged')").git("add", "-A")
    project.write("shop/llm.py", CLIENT).commit().expect(1, "shop/llm.py:1 in <module>: ValueError: staged")
    project.replace("prompt-regress.toml", "shop/**", "shoq/**")("run").expect(2, "matches no file")


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("1 / 0", "shop/main.py:5 in answer: ZeroDivisionError"),
        ("sys.exit(0)", "SystemExit"),
        ("print('last words'); os._exit(7)", "exited with 7 before it answered; it printed: last words"),
        ("time.sleep(600)", "within the timeout of 1 s"),
        ("return None if ask('s', 'x') else 1", "returned nothing"),
        ("return post('/chat/completions', [])", "a body that is not a JSON object"),
        ("import no_such_package", f"It ran on {sys.executable}"),
        ("return 'ok'", "made no call through the relay"),
    ],
    ids=range(8),
)
def test_a_fault_is_an_error_of_that_case_alone(project, server, body, phrase):
    source = f"if query == 'q1':\n    {body}\nprint('noise'); return ask('Mind q0', query)"
    cases = with_body(project, server, source, settings="timeout = 1").cases(version="current")
    assert [case["status"] for case in cases.values()] == ["pass", "error", "pass"]
    assert phrase in cases["c1"]["failures"][0]["message"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends signal 0")
def test_no_process_is_left_behind(project, server):
    start = "import subprocess; open('pid', 'w').write(str(subprocess.Popen(['sleep', '600']).pid))"
    with_body(project, server, f"{start}\nreturn ask('s', query)", cases=1)("run").expect(0)
    with pytest.raises(ProcessLookupError):
        for _ in range(600):
            os.kill(int(project.read("pid")), 0)
            time.sleep(0.05)


def test_a_replay_starts_the_app_once_and_calls_at_once_are_told_apart(project, server):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        from shop.llm import ask
        open("starts.log", "a").write("x")
        async def answer(question):
            systems = ["Mind q0", "Mind q0", "Mind q0!"]
            return min(ThreadPoolExecutor().map(lambda system: ask(system, question), systems))
    """
    app(project, server, source, cases=6, top='sources = ["shop"]')("run").expect(0, "100.0%")
    project.write("starts.log", "")("run").expect(0, "18 replayed")
    assert (len(server.calls), project.read("starts.log")) == (18, "x")


def test_an_app_that_caches_is_still_sampled_afresh(project, server):
    cached = APP.replace("def answer", "import functools\n@functools.cache\ndef answer")
    app(project, server, cached, cases=2)("run", "--repeat", "3").expect(0, "100.0%")
    assert len(server.calls) == 6


def test_an_app_that_hides_a_missing_reply_does_not_pass(project, server):
    source = "for _ in range(3):\n    try: return ask('s', query)\n    except OSError: pass\nreturn 'ok'"
    with_body(project, server, source)("run", "--offline").expect(3, "no recording of the app's request")
    assert server.calls == []


def test_a_hard_coded_host_is_refused_and_named_offline(project, server):
    source = "os.environ['OPENAI_BASE_URL'] = 'https://models.invalid/v1'\nreturn ask('s', query)"
    with_body(project, server, source).write("shop/llm.py", URLLIB_CLIENT)
    project("run", "--offline").expect(3, "called models.invalid directly instead of through the relay")


def test_dotenv_that_overrides_the_base_url_is_a_gap(project, server):
    project.write(".env", f"OPENAI_BASE_URL={server.url}/v1\n")
    source = f"import dotenv; dotenv.load_dotenv('.env', override=True)\n{APP}"
    app(project, server, source)("run").expect(3, "made no call through the relay", "override=True")


def test_a_case_can_say_that_it_needs_no_model(project, server):
    with_body(project, server, "return 'ok'").write(
        "golden/cases.json", [{"query": "q", "min_length": 1, "no_model": True}]
    )
    project("run").expect(0, "100.0%")


def test_no_secret_reaches_the_app_a_file_or_a_report(project, server):
    project.write(".env", "DB_PASSWORD='hunter2-hunter2'\n").write(".gitignore", ".env\n")
    source = (
        "secret = open('.env').read()\nask(secret + os.environ['MY_KEY'], query)\nreturn secret + os.environ['COPY']"
    )
    with_body(project, server, source).env["COPY"] = KEY
    server.respond = lambda call: f"{call.system} {call.headers['Authorization']}"
    project("accept").expect(0)
    shown = project("run", "--format", "json").text + everything_written(project)
    assert "[redacted]" in shown and "hunter2" not in shown and KEY not in shown
    assert KEY not in server.calls[0].system


def test_text_that_varies_is_shown_and_volatile_takes_it_out(project, server):
    source = "return ask(f'Mind q0. It is {time.time_ns()}.', query)"
    with_body(project, server, source)("run").expect(3, "vary from run to run", '"Mind q0. It is 1')
    with_body(project, server, source, top="volatile = ['\\d{6,}']")("run").expect(0)
    project("run", "--offline").expect(0, "100.0%")


def test_a_date_in_a_source_or_a_case_is_not_volatile(project, server):
    source = APP.replace("Be kind.", "The offer ends on 2026-03-31.")
    app(project, server, source, top="volatile = ['\\d{4}-\\d\\d-\\d\\d']").replace(
        "golden/cases.json", "q1", "On 2026-01-01?"
    )
    project("run").expect(0)
    project.replace("golden/cases.json", "01-01", "01-02")("run", "--offline").expect(3, "1 case could not")
    project.replace(SOURCE, "03-31", "04-30")("run", "--offline").expect(3, "3 cases could not")


def test_an_editable_install_does_not_put_the_work_tree_in_place_of_the_index(project, server):
    finder = f"import sys; sys.path.append({str(project.root / 'lib')!r}); import words\n"
    app(project, server, finder + APP).write("lib/words.py", "")("accept").expect(0)
    project.git("init", "-q")
    project.git("add", "-A")
    project("run", "--staged").expect(3, "imported lib/words.py from the work tree")
    project.write(SOURCE, "import words\n" + APP).git("add", "-A")
    project("run", "--staged", PYTHONPATH=f"{project.env['PYTHONPATH']}{os.pathsep}{project.root / 'lib'}").expect(0)


def test_ignored_files_are_there_for_the_staged_app(project, server):
    project.write("index/data.txt", "Mind q0").write(".gitignore", "index/\n")
    gated(with_body(project, server, "return ask(open('index/data.txt').read(), query)"))


def test_two_providers_and_embeddings(project, server):
    source = """post('/embeddings', {'model': 'e', 'input': [query]})
ask('Mind q0', query)
return post('/v1/messages', {'model': 'c', 'messages': []}, 'ANTHROPIC_BASE_URL')['content'][0]['text']"""
    with_body(project, server, source, cases=1, settings=f'[targets.b]\napi = "anthropic"\nbase_url = "{server.url}/b"')
    answers = {
        "/v1/embeddings": Http(200, {"data": []}),
        "/b/v1/messages": Http(200, {"content": [{"type": "text", "text": "ok"}]}),
    }
    server.respond = lambda call: answers.get(call.path, "ok")
    project("run").expect(3, 'upstream = { anthropic = "NAME" }')
    project.write("prompt-regress.toml", 'upstream.anthropic = "b"\n' + project.read("prompt-regress.toml"))
    project("run").expect(0, "100.0%")
    assert [call.path for call in server.calls] == ["/v1/embeddings", "/v1/chat/completions", "/b/v1/messages"]


def test_a_named_target_overrides_the_apps_model_and_says_so(project, server):
    app(project, server, cases=1, settings='model = "other"\nparams.seed = 1')("run").expect(0)
    project("accept", "--target", "prod").expect(0, "overrides the app's own model")
    assert [(call.body["model"], call.body.get("seed")) for call in server.calls] == [("own", None), ("other", 1)]
    project.replace("shop/llm.py", '"own"', '"newer"')("run", "--target", "prod").expect(3, "own model changed")


def test_a_simulator_behind_the_app(project, server):
    app(project, server).replace("prompt-regress.toml", 'target = "prod"', "")
    project.write("simulators/default.py", "simulate = lambda r: 'ok' if 'Mind' in r.system else 'wrong'")
    gated(project).write("README.md", "x").commit_all().expect(0)
    project.replace(SOURCE, "kind", "nice")("run").expect(3, "does not react to this edit")
    project.replace(SOURCE, "Mind", "Ignore")("run").expect(1)
    assert server.calls == []


def test_a_program_with_a_conversation_tools_and_cost(project, server):
    program = """
        import json, sys
        from shop.llm import post
        for line in sys.stdin:
            case = json.loads(line)
            print("thinking...")
            messages = [*case["history"], {"role": "user", "content": case["query"]}]
            post("/chat/completions", {"model": "own", "messages": messages})
            print(json.dumps({"turns": len(case["history"]), "name": case["vars"]["name"]}))
    """
    app(project, server, program, entry='["python", "shop/main.py"]', settings="price = { input = 1000 }")
    case = {"turns": ["a", "b"], "vars": {"name": "二"}, "expected_fields": {"turns": 2, "name": "二"}}
    project.write("golden/cases.json", [case | {"must_call": ["look"]}])
    server.respond = lambda call: chat(
        None, "tool_calls", tool_calls=[{"id": "1", "function": {"name": "look", "arguments": "{}"}}]
    )
    assert project.json("run", "--dry-run")["usage"]["calls"] == 2
    report = project.json("run")
    assert (report["versions"]["current"]["passed"], report["usage"]["sides"]["current"]["cost"]) == (1, 0.2)


@pytest.mark.parametrize(
    ("function", "contents"),
    [
        ("def build(): return 'Mind q0'", ["Mind q0", "q0"]),
        ("def build(query, tone): return f'{tone}: {query}'", ["dry: q0"]),
        (
            "def build(query): return [{'role': 'system', 'content': 's'}, {'role': 'user', 'content': query * 2}]",
            ["s", "q0q0"],
        ),
        (
            "def build(): return {'model': 'x', 'messages': [{'role': 'system', 'content': 's'}], 'seed': 3}",
            ["s", "q0"],
        ),
    ],
)
def test_a_function_builds_the_prompt(project, server, function, contents):
    project.model(server, top='prompt = "app.py:build"').write("app.py", function)
    project.write("golden/cases.json", [{"query": "q0", "vars": {"tone": "dry"}, "expected_intent": "ok"}])(
        "run"
    ).expect(0)
    (call,) = server.calls
    assert [message["content"] for message in call.body["messages"]] == contents
    assert (call.body["model"], call.body.get("seed")) == ("m", 3 if "seed" in function else None)


def test_a_functions_prompt_is_gated_and_blamed(project, server):
    server.respond = careful
    gated(
        project.model(server, cases=3, top='prompt = "app.py:build"').write(
            "app.py", "def build():\n    return 'Mind q0'\n"
        )
    )
    project.replace("app.py", "'Mind q0'", "'\\n'.join([\n'Mind q0',\n'Smile',\n'Forget q1',\n])")("stage").expect(1)
    project.commit_all().expect(1, "+ Forget q1")
    project("blame", "current").expect(0, "app.py", "line 5, added: Forget q1")


def command(project):
    words = json.dumps([sys.executable, "app.py"])
    project.config(f'target = "t"\n[targets.t]\napi = "command"\ncommand = {words}').write("app.py", "print('ok')")
    return project.write("golden/a.json", [{"query": "q", "expected_intent": "ok"}])


def test_a_commands_own_files_are_its_sources(project):
    gated(command(project)).write("app.py", "print('no')").commit("-a").expect(1, "prompt-regress stage")
    project("stage").expect(1)


def test_a_commands_recordings_of_format_1_replay_until_its_files_change(project):
    command(project).write("prompts/v1.txt", "p").write(".gitignore", "app.py").git("init", "-q")
    project("run").expect(0)  # as the first release would: with no sources
    (recording,) = project.stored_files("recordings")
    recording.write_text(recording.read_text().replace('"format": 3', '"format": 1'))
    project.write(".gitignore", "").commit_all().expect(0)
    assert project("run", "--offline").expect(0).err.count("warning") == 1
    project.write("app.py", "print('no')")("run", "--offline").expect(3)


@pytest.mark.skipif(sys.platform != "linux", reason="only there is a process copied")
@pytest.mark.parametrize(("top", "starts"), [("", 1), ('env = { OPENBLAS_NUM_THREADS = "2" }', 3)])
def test_a_library_with_a_thread_pool_does_not_make_each_sample_start_the_app(project, server, top, starts):
    like_numpy = (
        "import os, threading, time\n"
        "open('starts.log', 'a').write('x')\n"
        "if os.environ.get('OPENBLAS_NUM_THREADS') != '1':\n"
        "    threading.Thread(target=time.sleep, args=[600], daemon=True).start()\n"
    )
    app(project, server, like_numpy + APP, cases=1, top=f'sources = ["shop"]\n{top}')("run", "--repeat", "3").expect(0)
    project.write("starts.log", "")("run", "--repeat", "3", "--offline").expect(0)
    assert len(project.read("starts.log")) == starts
