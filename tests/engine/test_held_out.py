"""Errors quote what went wrong, so each source of one could show a held-out case's text."""

import json

import pytest

from tests.support.apps import with_body
from tests.support.server import chat, refusal

QUERY, REPLY = "Is the ZEBRA tariff still on sale?", "The ZEBRA tariff ended in spring."
FILES = ("out.txt", "out.json", "out.md", "out.xml", "out.html")
CASES = "golden/cases.json"


def hold_out(project, **fields):
    cases = json.loads(project.read(CASES))
    cases[0] |= {"query": QUERY, "tags": ["holdout"], **fields}
    return project.write(CASES, cases)


def everything_from(project, *arguments):
    done = project(*arguments, "--all", *(word for file in FILES for word in ("-o", file)))
    assert done.code in (1, 3), done.text
    return done.text + "".join(map(project.read, FILES))


def assert_hidden(project):
    assert "ZEBRA" in project("run", "--show-holdout").text
    assert "ZEBRA" not in everything_from(project, "run")
    project.repository()
    for command in (["stage"], ["accept"], ["review"], ["run", "--shard", "1/1"], ["lint"]):
        assert "ZEBRA" not in project(*command).text, command


def test_an_unreadable_verdict(project, server):
    server.respond = lambda call: (
        f"I cannot judge {REPLY}" if "ZEBRA" in call.query and "criteria" in call.query else "ok"
    )
    assert_hidden(hold_out(project.model(server, cases=2, top='judge = "local"'), judge="polite"))


@pytest.mark.parametrize("status", [400, 401, 500])
def test_a_provider_that_echoes_the_input_also_where_that_stops_the_other_cases(project, server, status):
    server.respond = lambda call: refusal(status, f"bad input: {call.query[:24]}") if "ZEBRA" in call.query else "ok"
    assert_hidden(hold_out(project.model(server, cases=3, settings="retries = 0\nconcurrency = 1")))


def test_an_echo_in_escapes(project, server):
    server.respond = lambda call: refusal(401, f"bad input: {json.dumps(call.query)}")
    hold_out(project.model(server, cases=3, settings="concurrency = 1"), query="退款政策是什么")
    assert "u9000" not in everything_from(project, "run")


def test_an_error_that_quotes_nothing_is_shown_once_for_all(project, server):
    server.respond = lambda call: refusal(401, "the key has expired")
    hold_out(project.model(server, cases=3))("run").expect(3, "3 cases could not be checked", "the key has expired")


def test_an_error_in_a_fresh_sample(project, server):
    hold_out(project.model(server, cases=2, settings="retries = 0"))("accept").expect(0)
    answers = iter(["wrong"])
    server.respond = lambda call: next(answers, refusal(500, call.query)) if "ZEBRA" in call.query else "ok"
    project.write("prompts/v1.txt", "second prompt")
    assert "ZEBRA" not in everything_from(project, "run")
    project("run", "--show-holdout").expect(3, "could not be confirmed", "ZEBRA")


@pytest.mark.parametrize(
    "body",
    [
        "if 'tariff' in query: raise KeyError(query)",
        "print(query, file=sys.stderr, flush=True)\nif query == 'q1': os._exit(1)",
        "if 'tariff' in query: query += str(time.time_ns()); ask('Mind q0', query); raise KeyError(query)",
    ],
    ids=["traceback", "last words in another case", "varying request"],
)
def test_an_application(project, server, body):
    with_body(project, server, f"{body}\nreturn ask('Mind q0', query)").replace("prompt-regress.toml", "y = 2", "y = 1")
    assert_hidden(hold_out(project))


def test_the_changed_requests_of_an_application(project, server):
    hold_out(with_body(project, server, "return ask('Mind q0 on ' + query, query)"))("accept").expect(0)
    project.repository().replace("shop/main.py", "Mind q0 on", "Forget").git("add", "-A")
    assert "ZEBRA" not in everything_from(project, "run", "--staged")
    assert "ZEBRA" not in everything_from(project, "run")
    assert "ZEBRA" not in project("blame").text


@pytest.mark.parametrize("how", ["raise KeyError(reply.text)", "raise SystemExit(reply.text)"])
def test_a_custom_check_also_in_the_hook(project, how):
    hold_out(project.scores(a="pp pp"), vars={"reply": REPLY}, expected_patterns="tariff", custom="mine.py:check")
    project.write("mine.py", "check = lambda reply: True")("accept").expect(0)
    project.repository().install_hook()
    project.write("mine.py", f"def check(reply):\n    {how.replace('.text', '')}")
    assert "ZEBRA" not in project.commit_all().expect(1).text + project("stage").text
    assert "ZEBRA" not in everything_from(project, "run")
    assert "ZEBRA" in project("run", "--show-holdout").text


def test_a_simulator_that_fails(project):
    hold_out(project.scores(a="pp pp")).write("simulators/default.py", "simulate = lambda r: {'a 2': 'ok'}[r.query]")
    assert_hidden(project)


def test_tool_calls(project, server):
    hold_out(project.model(server, cases=2), must_not_call="find")("accept").expect(0)
    find = {"id": "1", "type": "function", "function": {"name": "find", "arguments": json.dumps({"for": QUERY})}}
    server.respond = lambda call: (
        chat("ok", "tool_calls", tool_calls=[find]) if "ZEBRA" in call.query and "second" in call.system else "ok"
    )
    assert_hidden(project.write("prompts/v1.txt", "second prompt"))
    assert "ZEBRA" not in project("blame").text


def test_a_hidden_outage_is_not_taken_for_a_model_that_is_gone(project, server):
    project.model(server, cases=2, settings="retries = 0")("accept").expect(0)
    hold_out(project).replace("prompt-regress.toml", 'model = "m"', 'model = "next"')
    server.respond = lambda call: refusal(503, call.query) if call.body["model"] == "m" else "ok"
    for flags in (["--show-holdout"], []):
        assert [gap["kind"] for gap in project.json("run", *flags)["gaps"]] == ["error"]
