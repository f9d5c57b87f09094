"""The config's and the flags' limits on what one command spends."""

import pytest

from tests.support.apps import app
from tests.support.server import Http, chat

PRICE = "price = { input = 1000, output = 0 }"


def costing_a_cent(call):
    return Http(200, chat("ok").body | {"usage": {"prompt_tokens": 10, "completion_tokens": 1}})


def test_max_calls_in_the_config_holds_for_each_command_and_the_flag_wins(project, server):
    project.model(server, cases=10, top="max_calls = 3")("run").expect(3, "max_calls = 3 is spent")
    assert len(server.calls) == 3
    project("run", "--max-calls", "5").expect(3, "--max-calls 5 is spent")
    assert len(server.calls) == 8
    project("run").expect(0, "8 replayed")


def test_max_cost_stops_calls_and_the_next_run_goes_on(project, server):
    server.respond = costing_a_cent
    project.model(server, cases=20, settings=PRICE, top="max_cost = 0.05")("run").expect(3, "max_cost = 0.05 is spent")
    assert len(server.calls) == 5
    project("run", "--max-cost", "0.115").expect(3, "--max-cost 0.115 is spent")
    assert len(server.calls) == 17
    project("run").expect(0, "17 replayed")


def test_a_reply_without_counts_is_charged_by_estimate(project, server):
    server.respond = lambda call: Http(200, {"choices": chat("ok").body["choices"]})
    project.model(server, cases=20, settings=PRICE)("run", "--max-cost", "0.03").expect(3, "--max-cost 0.03")
    assert 1 <= len(server.calls) <= 3


def test_suites_share_the_budget(project, server):
    project.model(server, top="max_calls = 3", settings="[suites.a]\nprompt = 'a.txt'\n[suites.b]\nprompt = 'b.txt'")
    for name in ("golden/cases.json", "prompts/v1.txt"):
        (project.root / name).unlink()
    for name in "ab":
        cases = [{"query": f"q{n}", "expected_intent": "ok"} for n in range(2)]
        project.write(f"{name}.txt", name).write(f"golden/{name}/cases.json", cases)
    project("run").expect(3, "max_calls = 3 is spent")
    assert len(server.calls) == 3


def graded(project, server, key, check, price):
    table = f'[targets.grader]\napi = "openai"\nbase_url = "{server.url}/v1"\nmodel = "g"\n{price}'
    project.model(server, top=f'{key} = "grader"\nmax_cost = 0.02', settings=f"price = {{ input = 0 }}\n{table}")
    return project.write(
        "golden/cases.json", [{"query": f"q{n}", **check(n)} for n in range(200 if key != "judge" else 6)]
    )


def test_a_missing_price_is_an_error_before_any_call(project, server):
    project.model(server)("run", "--max-cost", "1").expect(2, "--max-cost 1 cannot be kept", "'local' has no price")
    graded(project, server, "judge", lambda n: {"judge": "It is kind."}, "")("run").expect(2, "'grader' has no price")
    assert not server.calls


def test_a_replay_needs_no_price(project, server):
    project.model(server)("run").expect(0)
    project("run", "--max-cost", "1").expect(0, "1 replayed")


def test_the_judge_counts(project, server):
    server.respond = costing_a_cent
    graded(project, server, "judge", lambda n: {"judge": "It is kind."}, PRICE)("run").expect(3)
    assert sum(call.body["model"] == "g" for call in server.calls) == 2


def test_embeddings_count(project, server):
    def respond(call):
        if "input" not in call.body:
            return "ok"
        data = [{"index": n, "embedding": [1.0, 0.0]} for n in range(len(call.body["input"]))]
        return Http(200, {"data": data, "usage": {"prompt_tokens": 10}})

    server.respond = respond
    graded(project, server, "embeddings", lambda n: {"expected_similar": f"t{n}"}, PRICE)
    project("run").expect(3, "max_cost = 0.02 is spent")
    assert sum("input" in call.body for call in server.calls) == 2


def test_an_applications_calls_count(project, server):
    app(project, server)("run", "--max-cost", "1").expect(2, "'prod' has no price")
    app(project, server, settings=PRICE)
    server.respond = costing_a_cent
    project("run", "--max-cost", "0.01").expect(3, "--max-cost 0.01 is spent")
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ("max_cost = '$5'", "max_cost: expected an amount"),
        ("max_cost = nan", "max_cost: expected an amount"),
        ("max_calls = -1", "max_calls: expected a whole number"),
        ("[suites.a]\nmax_cost = 1", "All suites share one budget"),
    ],
)
def test_a_bad_limit_is_refused(project, server, top, message):
    project.model(server, top=top)("run").expect(2, message)
