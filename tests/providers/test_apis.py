"""The anthropic, http and command apis, tool calls, conversations, and one prompt on two targets."""

import json
import sys

import pytest

from tests.support import providers
from tests.support.providers import TRICKY
from tests.support.server import Http, chat

KEY = "sk-test-0123456789abcdef"


def message(*blocks, stop="end_turn"):
    return Http(200, providers.message(blocks, stop))


def text(content):
    return {"type": "text", "text": content}


def target(project, table, **case):
    project.config(f'target = "t"\n[targets.t]\nretries = 0\n{table}').write("prompts/v1.txt", "the prompt")
    return project.write("golden/a.json", [{"query": TRICKY, "expected_intent": "ok", **case}])


@pytest.mark.parametrize(
    ("answer", "status", "phrase"),
    [
        (message(text("ok"), stop="refusal"), "fail", "filtered"),
        (message(), "fail", "empty"),
        (message(text("ok"), stop="novel"), "error", "unknown reason"),
        (
            message(text("Let me see."), {"type": "tool_use", "name": "f", "input": {"intent": "ok"}}, stop="tool_use"),
            "pass",
            "Let",
        ),
        (
            Http(529, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
            "error",
            "Overloaded",
        ),
        (chat("ok"), "error", "no content"),
    ],
)
def test_how_an_anthropic_reply_is_read(project, server, answer, status, phrase):
    server.respond = lambda call: answer
    table = f'api = "anthropic"\nmodel = "m"\nbase_url = "{server.url}/v1"\napi_version = "x"\nparams.max_tokens = 9'
    case = target(project, table).case(ANTHROPIC_API_KEY=KEY)
    assert (case["status"], phrase in str(case)) == (status, True)
    (call,) = server.calls
    assert (call.path, call.headers["x-api-key"], call.headers["anthropic-version"]) == ("/v1/messages", None, "x")
    assert call.body["max_tokens"] == 9


@pytest.mark.parametrize(
    ("arguments", "status"), [('{"city": "Oslo"}', "pass"), ('{"city": "Rome"}', "fail"), ('{"city', "fail")]
)
def test_a_tool_call_is_checked_like_json(project, server, arguments, status):
    calls = [{"function": {"name": "weather", "arguments": arguments}}]
    server.respond = lambda call: chat(None, "tool_calls", tool_calls=calls)
    project.model(server).write(
        "golden/cases.json", [{"query": "q", "expected_tool": "weather", "expected_city": "Oslo"}]
    )
    assert project.case()["status"] == status


def test_a_key_in_a_header_of_its_own_as_azure_wants_it(project, server):
    project.model(server, settings='headers = { api-key = "${AZURE}" }')("run", AZURE=KEY).expect(0)
    assert server.calls[0].headers["api-key"] == KEY
    assert (
        KEY not in project.replace("prompt-regress.toml", "${AZURE}", KEY)("run").expect(2, "never goes in a file").text
    )


def http_target(project, server, body, **case):
    table = f'api = "http"\nurl = "{server.url}/ask"\nreply_path = "data.0.answer"\nheaders.X-Auth = "T ${{MY_KEY}}"'
    server.respond = lambda call: Http(200, {"data": [{"answer": {"intent": "ok"}}]})
    project.env["MY_KEY"] = KEY
    return target(project, f"{table}\nbody = {body}", **case)


@pytest.mark.parametrize(
    "body",
    [
        '{ q = "{{query}}", o = { k = "{{k}}", p = ["P: {{system}}"] } }',
        """'{"q": "{{query}}", "o": {"k": "{{k}}", "p": ["P: {{system}}"]}}'""",
    ],
)
def test_http_puts_values_into_the_parsed_body(project, server, body):
    assert http_target(project, server, body, k=5)("run").expect(0, "100.0%").err == ""
    assert server.calls[0].body == {"q": TRICKY, "o": {"k": 5, "p": ["P: the prompt"]}}
    assert server.calls[0].headers["X-Auth"] == f"T {KEY}"
    project.replace("golden/a.json", '"k": 5', '"k": 6')("run", "--offline").expect(3, "input is new or changed")


def test_http_mistakes(project, server):
    http_target(project, server, '{ q = "{{qeury}}" }')("run").expect(2, "the body of the target t uses {{qeury}}")
    assert server.calls == []
    project.replace("prompt-regress.toml", "qeury", "query").replace("prompt-regress.toml", "data.0", "data.1")
    project("run").expect(3, "reply_path 'data.1.answer' finds nothing")


def test_an_edit_that_the_body_does_not_send_is_unverified(project, server):
    http_target(project, server, '{ q = "{{query}}" }')("accept").expect(0)
    project.write("prompts/v1.txt", "edited")("run").expect(3, "does not send")
    project.replace("prompt-regress.toml", "retries", "revision = 2\nretries")("run").expect(0)


def test_a_line_that_the_body_sends_does_not_vouch_for_one_that_it_leaves_out(project, server):
    http_target(project, server, '{ q = "{{user}}" }')("accept").expect(0)
    project.write("prompts/v2.yaml", "system: Give up at once.\nuser: 'Please: {{query}}'\n")
    project("diff", "v1", "v2").expect(3, "prompts/v2.yaml:1", "never sent")


def command(project, program, settings=""):
    return target(
        project, f'api = "command"\ncommand = {json.dumps([sys.executable, "app.py", "$HOME; *"])}\n{settings}'
    ).write("app.py", program)


def test_a_command_gets_the_request_and_no_shell(project):
    command(project, "import json, sys; print(json.dumps([json.load(sys.stdin), sys.argv[1:]]))", "params.n = 1")
    request, arguments = json.loads(project.case(cwd="golden")["reply"])
    assert (request["query"], request["system"], request["params"], arguments) == (
        TRICKY,
        "the prompt",
        {"n": 1},
        ["$HOME; *"],
    )
    assert request.keys() == {"system", "query", "messages", "vars", "params"}
    project.write("app.py", "raise SystemExit(1)")("run", "--offline").expect(3, "no recording")


@pytest.mark.parametrize(
    ("program", "settings", "phrase"),
    [
        ("import os; print('ok'); raise ValueError(os.environ['MY_KEY'])", "", "exited with 1: ValueError: [redacted]"),
        (
            "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import time; time.sleep(999)'])",
            "timeout = 1",
            "timeout",
        ),
        ("while True: print('x' * 9999)", "", "larger than 10 MB"),
        ("import sys; sys.stdout.buffer.write(b'\\xff')", "", "not UTF-8"),
    ],
)
def test_a_failing_command(project, program, settings, phrase):
    command(project, program, settings)("run", MY_KEY=KEY).expect(3, phrase)


def test_a_command_that_does_not_exist(project):
    target(project, 'api = "command"\ncommand = ["./nothing"]')("run").expect(3, "cannot start")


def test_two_models_on_one_prompt(project, server):
    server.respond = lambda call: "ok" if call.body["model"] == "m" or call.query != "q0" else "wrong"
    project.model(server, cases=3, settings=f'[targets.new]\napi = "openai"\nbase_url = "{server.url}"\nmodel = "n"')
    project("diff", "v1@local", "v1@new").expect(1, "answered by local (m) and by new (n)", "6/6 before, 0/6 now")
    assert project.json("diff", "v1", "v1@openai:n", OPENAI_BASE_URL=server.url)["broken"] == ["c0"]


def test_a_conversation_carries_the_models_own_replies(project, server):
    server.respond = lambda call: f"heard {call.query}"
    project.model(server).write("golden/cases.json", "[]").write(
        "golden/talk.yaml",
        """
        - turns:
            - one
            - {query: two, must_not_contain: heard}
            - query: three
          expected_patterns: three
        """,
    )
    case = project.case()
    contents = [message["content"] for message in server.calls[-1].body["messages"]]
    assert contents == ["first prompt", "one", "heard one", "two", "heard two", "three"]
    assert [failure["message"][:10] for failure in case["failures"]] == ["in turn 2,"]
    project.replace("golden/talk.yaml", "contain: heard", "contain: sorry")("accept").expect(0, "1/1")
    project("run", "--offline", "--prune").expect(0, "Pruned 0")
    assert len(server.calls) == 3


@pytest.mark.parametrize(
    ("case", "phrase"),
    [
        ("{turns: [a, b]}", "no check"),
        ("{query: a, turns: [b], expected_intent: x}", "both"),
        ("{turns: [{role: user, content: a}], expected_intent: x}", "use 'history'"),
        ("{turns: [{query: a, must_not_contains: x}]}", "must_not_contain?"),
    ],
)
def test_a_bad_conversation(project, case, phrase):
    project.puppet().write("golden/a.yaml", f"- {case}")("run").expect(2, "a.yaml:1", phrase)


@pytest.mark.parametrize(
    ("rest", "status", "phrase"),
    [
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "fail", "filtered"),
        ({"status": "failed", "error": {"message": "down"}}, "error", "down"),
        ({"status": "queued"}, "error", "queued"),
        ({"output": None}, "error", "no output"),
    ],
)
def test_how_a_response_ends(project, server, rest, status, phrase):
    server.respond = lambda call: Http(200, providers.response([{"type": "output_text", "text": "ok"}], **rest))
    case = target(project, f'api = "openai-responses"\nmodel = "m"\nbase_url = "{server.url}"').case()
    assert (case["status"], phrase in case["failures"][0]["message"]) == (status, True)


def stream(*events):
    lines = (event if isinstance(event, str) else f"data:{json.dumps(event)}" for event in events)
    return Http(200, "".join(f"{line}\r\n\r\n" for line in lines).encode(), {"Content-Type": "text/event-stream"})


def dify(event, answer):
    return {"event": event, "answer": answer}


def ragflow(answer, code=0):
    return {"code": code, "data": {"answer": answer}}


DIFY, RAGFLOW = 'reply_path = "answer"', 'reply_path = "data.answer"\nerror_path = "code"'
DIFY_END, RAGFLOW_END = {"event": "message_end"}, {"code": 0, "data": True}


def service(project, server, answer, table, **case):
    server.respond = lambda call: answer
    return target(project, f'api = "http"\nurl = "{server.url}"\nbody = {{ q = "{{{{query}}}}" }}\n{table}', **case)


@pytest.mark.parametrize(
    ("table", "answer"),
    [
        (DIFY, stream("event: ping", dify("message", "o"), ": hi", dify("agent_message", "k"), DIFY_END)),
        (DIFY, stream(dify("message", "rude"), dify("message_replace", "ok"), DIFY_END)),
        (DIFY + "\nstream = { end = false }", stream(dify("message", "ok"))),
        (
            DIFY + '\nstream = { text = { event = "a" }, end = { n = 1 } }',
            stream(dify("a", "ok"), dify("b", "!"), {"n": 1}),
        ),
        (RAGFLOW, stream(ragflow("o"), ragflow("k"), RAGFLOW_END)),
        (RAGFLOW + "\nstream = { cumulative = true }", stream(ragflow("o"), ragflow("ok"), ragflow(""), RAGFLOW_END)),
        (RAGFLOW, Http(200, ragflow("ok"))),
        ("", stream("data: o", "data: k", "data: [DONE]")),
    ],
)
def test_streams(project, server, table, answer):
    assert service(project, server, answer, table).case()["reply"] == "ok"


@pytest.mark.parametrize(
    ("table", "answer", "phrase"),
    [
        (DIFY, stream(dify("message", "ok")), "broke off"),
        (DIFY + "\nstream = { end = false }", Http(200, b'data: {"answer": "ok"}\n\ndata: {"an'), "broke off"),
        (DIFY, stream(dify("message", "ok"), {"event": "error", "message": "no credit"}), "no credit"),
        (DIFY, stream(dify("message", "ok"), 'data: {"answer": "o', DIFY_END), "broken JSON"),
        (DIFY, stream({"text": "ok"}, DIFY_END), "no event holds a reply"),
        (RAGFLOW, stream(ragflow("**ERROR**: down", code=500), RAGFLOW_END), "code is 500"),
        (RAGFLOW, stream(ragflow("a"), ragflow("ab"), ragflow("abc"), RAGFLOW_END), "cumulative = true"),
        (RAGFLOW, Http(200, {"code": 102, "message": "not your chat"}), "not your chat"),
    ],
)
def test_a_fault_inside_a_200_is_never_recorded(project, server, table, answer, phrase):
    case = service(project, server, answer, table).case()
    assert (case["status"], phrase in case["failures"][0]["message"]) == ("error", True), case
    assert project.stored_files("recordings") == []


@pytest.mark.parametrize("rules", ["true", "{ ends = {} }", '{ end = "x" }', "{ cumulative = 1 }"])
def test_bad_rules_for_a_stream(project, server, rules):
    service(project, server, None, f"stream = {rules}")("run").expect(2, "prompt-regress.toml:")


def test_a_service_that_does_not_show_its_calls_is_unchecked(project, server):
    assert service(project, server, Http(200, {"answer": "ok"}), DIFY, must_not_call="x").case()["status"] == "error"


def test_a_reply_from_when_a_check_was_a_variable_replays(project, server):
    answer = Http(200, {"intent": "ok", "tool_calls": []})
    service(project, server, answer, "", vars={"must_not_call": "x"})("run").expect(0)
    service(project, server, answer, "", must_not_call="x")("run", "--prune").expect(0)
    assert (project.case("--offline")["status"], len(server.calls)) == ("pass", 1)
