"""What real providers do: refusals, finish reasons and cached tokens."""

import pytest

from tests.support.server import Http, chat, in_turn, refusal


@pytest.mark.parametrize("code", ["invalid_prompt", "content_policy_violation", "tool_use_failed", "anything_else"])
def test_one_refused_input_affects_only_its_case(project, server, code):
    server.respond = lambda call: refusal(400, "not this one", code=code) if call.query == "q0" else "ok"
    cases = project.model(server, cases=10, settings="concurrency = 1").cases()
    assert {id for id, case in cases.items() if case["status"] != "pass"} == {"c0"}


def test_a_refusal_of_every_input_stops_early(project, server):
    server.respond = lambda call: refusal(400, "unknown param")
    project.model(server, cases=200)("run").expect(3, "unknown param")
    assert len(server.calls) < 30


@pytest.mark.parametrize(
    ("reason", "flaw"),
    [
        ("content_filter: PROHIBITED_CONTENT", "filtered"),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", "filtered"),
        ("model_length", "cut off"),
        ("repetition", "cut off"),
    ],
)
def test_real_finish_reasons_fail_the_reply(project, server, reason, flaw):
    server.respond = lambda call: chat("ok", finish=reason)
    assert project.model(server).case()["failures"] == [{"check": "reply", "message": f"the reply was {flaw}"}]
    project("accept").expect(0)


@pytest.mark.parametrize("reason", ["abort", "server_timeout"])
def test_a_server_that_gives_up_is_asked_again(project, server, reason):
    server.respond = in_turn(chat("o", finish=reason), "ok")
    assert project.model(server).case()["status"] == "pass"


def service(project, server, settings):
    project.model(server)
    return project.config(f'target = "t"\n[targets.t]\napi = "http"\nurl = "{server.url}"\nretries = 0\n{settings}')


def test_an_error_inside_a_success_is_never_recorded(project, server):
    server.respond = in_turn(Http(200, {"code": 500, "answer": "ok"}), Http(200, {"code": 0, "answer": "ok"}))
    service(project, server, 'body = { q = "{{query}}" }\nreply_path = "answer"\nerror_path = "code"')
    assert project.case()["status"] == "error"
    assert not project.stored_files("recordings")
    assert project.case()["status"] == "pass"


@pytest.mark.parametrize("status", [200, 401])
def test_a_key_in_a_body_is_in_no_output_or_file(project, server, status):
    server.respond = lambda call: Http(status, {"echo": call.body})
    service(project, server, 'body = { q = "{{query}}", api_key = "${MY_AUTH}" }')
    project.env["MY_AUTH"] = "hunter2hunter2"
    text = project("run", "--format", "json", "-o", "r.html").text + project("accept").text
    assert server.calls[0].body["api_key"] == "hunter2hunter2"
    assert "[redacted]" in text
    assert "hunter2" not in text + "".join(file.read_text() for file in project.root.rglob("*") if file.is_file())


def with_grader(project, server, top, table, check, cases=1):
    grader = f'[targets.grader]\nbase_url = "{server.url}/grader"\nmodel = "g"\n{table}'
    project.model(server, settings=grader, top=top)
    return project.write("golden/cases.json", [{"id": f"c{n}", "query": f"q{n}", **check} for n in range(cases)])


@pytest.mark.parametrize(
    ("is_refused", "errors"), [(lambda texts: "a7" in texts, {"c7"}), (lambda texts: len(texts) > 10, set())]
)
def test_a_refused_batch_of_embeddings_is_taken_apart(project, server, is_refused, errors):
    def respond(call):
        if "input" not in call.body:
            return call.query.replace("q", "a")
        texts = call.body["input"]
        return refusal(400, "no") if is_refused(texts) else Http(200, {"data": [{"embedding": [1, 0]}] * len(texts)})

    server.respond = respond
    with_grader(project, server, 'embeddings = "grader"', 'api = "openai"', {"expected_similar": "x"}, cases=40)
    assert {id for id, case in project.cases().items() if case["status"] != "pass"} == errors


VERDICT = '{"1": {"reason": "fine", "pass": true}}'


def test_a_judge_that_refuses_the_schema_is_asked_without(project, server):
    def respond(call):
        if "grader" not in call.path:
            return f"an answer to {call.query}"
        return refusal(400, "json_schema is not supported") if "response_format" in call.body else VERDICT

    server.respond = respond
    with_grader(project, server, 'judge = "grader"', 'api = "openai"\nconcurrency = 1', {"judge": "fine"}, cases=3)
    assert {case["status"] for case in project.cases().values()} == {"pass"}
    assert sum("response_format" in call.body for call in server.calls) == 1
    assert {case["status"] for case in project.cases("--offline").values()} == {"pass"}


def test_the_judges_schema_joins_its_own_output_config(project, server):
    verdict = Http(200, {"content": [{"type": "text", "text": VERDICT}], "stop_reason": "end_turn"})
    server.respond = lambda call: verdict if "grader" in call.path else "an answer"
    table = 'api = "anthropic"\nparams = { output_config = { effort = "low" } }'
    assert with_grader(project, server, 'judge = "grader"', table, {"judge": "fine"}).case()["status"] == "pass"
    sent = server.calls[-1].body["output_config"]
    assert (sent["effort"], sent["format"]["type"]) == ("low", "json_schema")


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"prompt_tokens": 10_000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 9900}}, 1190),
        ({"input_tokens": 100, "cache_creation_input_tokens": 1000, "output_tokens": 10}, 2200),
        ({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 610}, 5200),
    ],
)
def test_cached_and_reasoning_tokens_have_their_price(project, server, usage, cost):
    server.respond = lambda call: Http(200, chat("ok").body | {"usage": usage})
    project.model(server, settings="price = { input = 1, output = 10, cached = 0.1, cache_write = 2 }")
    assert project.json("run")["usage"]["cost"] == pytest.approx(cost / 1e6)
    project("accept").expect(0)
    sides = project.json("diff", "--offline")["usage"]["sides"]
    assert [side["cost"] for side in sides.values()] == pytest.approx([cost / 1e6] * 2)
