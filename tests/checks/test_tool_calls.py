"""Cases about tool calls: their checks, the loop that answers the calls, and the reports."""

import json
import sys

import pytest

from tests.support.agents import AGENT, FIND, REFUND, RESULTS, agent, broken
from tests.support.manual import blocks
from tests.support.server import Http, chat, in_turn, refusal


@pytest.mark.parametrize(
    ("checks", "phrase"),
    [
        ({"must_call": ["refund", "find"]}, None),
        ({"must_call": {"name": "find", "arguments": {"order": 1182, "filter.paid": True}}}, None),
        ({"must_call": [{"name": "refund", "arguments": {"amount": "<=20"}}]}, "expected a call of refund"),
        ({"must_call": []}, "expected no call, got find"),
        ({"must_call": ["find", "refund"], "call_order": "exact"}, None),
        ({"must_call": ["refund"], "call_order": "in_order"}, None),
        ({"must_call": ["refund"], "call_order": "exact"}, "expected exactly refund"),
        ({"must_call": ["refund", "find"], "call_order": "in_order"}, "expected refund, then find"),
        ({"must_not_call": "refund"}, "expected no call of refund"),
        ({"must_not_call": [{"name": "refund", "arguments": {"amount": ">100"}}]}, None),
        ({"expected_output": 'done shipped {"ok": true}'}, None),
        ({"must_call": "find", "max_steps": 2}, "max_steps (2)"),
        ({"must_call": "find", "max_steps": 3}, None),
        ({"must_call": "find", "tool_results": {"find": "x"}}, "a call of refund, for which tool_results has no"),
        ({"must_call": "find", "tool_results": None}, None),
        ({"must_call": "refund", "tool_results": None}, "expected a call of refund, got find"),
    ],
)
def test_checks_see_every_call(project, checks, phrase):
    case = agent(project, FIND, REFUND, **{"tool_results": RESULTS} | checks).case()
    assert case["status"] == ("fail" if phrase else "pass"), case
    assert not phrase or phrase in case["failures"][0]["message"]


def book(**arguments):
    return {"name": "book", "arguments": arguments}


@pytest.mark.parametrize(
    ("calls", "checks", "status"),
    [
        ([book()], {"must_call": ["book", "book"]}, "fail"),
        ([book(), book()], {"must_call": ["book", "book"]}, "pass"),
        ([book(n=1), book(n=2)], {"must_call": ["book", book(n=1)]}, "pass"),
        ([book(n=1), book(n=2)], {"must_call": [book(n="<2"), book(n=1)]}, "fail"),
        ([book(n=">=3.11")], {"must_not_call": [book(n=">=3.11")]}, "fail"),
        ([book(n="150")], {"must_not_call": [book(n=">100")]}, "fail"),
        ([book(n="50")], {"must_not_call": [book(n=">100")]}, "pass"),
    ],
)
def test_each_entry_wants_a_call_of_its_own_and_a_guard_reads_texts(project, calls, checks, status):
    assert agent(project, *calls, tool_results={"book": "ok"}, **checks).case()["status"] == status


def test_a_list_answers_successive_calls(project):
    case = agent(project, FIND, FIND, tool_results={"find": ["a", ["b"]]}, expected_output='done a ["b"]').case()
    assert case["status"] == "pass"
    agent(project, FIND, FIND, tool_results={"find": ["a"]}, must_call="find")("run").expect(0, "call 2 of find")


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"must_call": [{"name": "find", "args": {}}]}, "not 'args'"),
        ({"must_call": True, "expected_patterns": "x"}, "the name of one tool"),
        ({"must_not_call": "find, refund"}, "the name of one tool"),
        ({"must_not_call": [{"name": "find", "arguments": [1]}]}, "not a mapping"),
        ({"must_not_call": []}, "no check"),
        ({"call_order": "exact"}, "no check"),
        ({"must_call": "find", "call_order": "in order"}, "Did you mean 'in_order'?"),
        ({"must_call": "find", "tool_results": ["x"]}, "expected a mapping"),
        ({"must_call": "find", "max_steps": 0}, "whole number"),
        ({"must_call": "find", "history": [{"role": "tool", "content": "x"}]}, "answers no call"),
        ({"must_call": "find", "history": [{"role": "assistant", "tool_calls": [FIND]}]}, "has no result"),
        ({"must_call": "find", "history": [{"role": "assistant", "tool_calls": [{}]}]}, "has no name"),
    ],
)
def test_a_malformed_field_is_a_located_error(project, fields, phrase):
    agent(project, **fields)("run").expect(2, "golden/a.json:", phrase)


def test_the_names_stay_variables_for_older_projects(project):
    agent(project, must_call="the boss, twice", max_steps="few", expected_patterns="done")
    project.write("prompts/v1.txt", "v1 {{must_call}}")("run").expect(0, "max_steps is ignored")
    assert project.case()["status"] == "pass"


def test_calls_that_cannot_be_read_are_no_pass(project):
    assert agent(project, "refund", must_not_call="refund").case()["status"] == "error"


def test_defaults_turns_and_spreadsheets(project):
    agent(project).write(
        "golden/a.json",
        {
            "defaults": {"tool_results": RESULTS, "plan": [FIND], "must_not_call": "refund", "call_order": "exact"},
            "cases": [
                {"id": "default", "query": "q"},
                {"id": "turns", "turns": [{"query": "a", "must_call": "find"}, {"query": "b", "must_call": []}]},
                {"id": "whole", "turns": ["a", "c"], "must_call": "find"},
                {"id": "late", "turns": ["a", {"query": "d", "must_call": "find"}]},
            ],
        },
    )
    project.write(
        "golden/b.csv",
        "id,query,Must call,Tool results,Max steps,vars\n"
        'sheet,q,"find\nrefund","find: a\nrefund: b",3,"{plan: [{name: find}, {name: refund}]}"\n'
        'cell,r,"[{""name"": ""find"", ""arguments"": {""n"": 1}}]",,,{plan: [{name: find}]}\n',
    )
    assert {id for id, case in project.cases().items() if case["status"] != "pass"} == {"late", "cell"}


HISTORY = [
    {"role": "user", "content": "earlier"},
    {"role": "assistant", "tool_calls": [{"id": "h", "name": "find", "arguments": {"order": "7"}}]},
    {"role": "tool", "content": "lost"},
]
CHAT_CALLS = [
    {"id": "a", "type": "function", "function": {"name": "find", "arguments": '{"order":"1"}'}, "signature": "s"},
    {"id": "b", "type": "function", "function": {"name": "refund", "arguments": ""}},
]
BLOCKS = [
    {"type": "thinking", "thinking": "hm", "signature": "s"},
    {"type": "tool_use", "id": "a", "name": "find", "input": {"order": "1"}},
    {"type": "tool_use", "id": "b", "name": "refund", "input": {}},
]
ITEMS = [
    {"type": "reasoning", "id": "r", "encrypted_content": "s"},
    {"type": "function_call", "id": "fc1", "call_id": "a", "name": "find", "arguments": '{"order":"1"}'},
    {"type": "function_call", "id": "fc2", "call_id": "b", "name": "refund", "arguments": "{}"},
]
ANSWERS = {"a": "shipped", "b": '{"ok": true}'}
# For each api: its reply with calls, its final reply, the history's result as sent, and what follows the query.
ROUND_TRIPS = {
    "openai": (
        chat(None, "tool_calls", tool_calls=CHAT_CALLS, reasoning_content="hm"),
        chat("ok"),
        {"role": "tool", "tool_call_id": "h", "content": "lost"},
        [
            {"role": "assistant", "content": None, "tool_calls": CHAT_CALLS, "reasoning_content": "hm"},
            *({"role": "tool", "tool_call_id": id, "content": text} for id, text in ANSWERS.items()),
        ],
    ),
    "anthropic": (
        Http(200, {"content": BLOCKS, "stop_reason": "tool_use"}),
        Http(200, {"content": [{"type": "text", "text": "ok"}], "stop_reason": "end_turn"}),
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "h", "content": "lost"}]},
        [
            {"role": "assistant", "content": BLOCKS},
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": id, "content": t} for id, t in ANSWERS.items()],
            },
        ],
    ),
    "openai-responses": (
        Http(200, {"status": "completed", "output": ITEMS}),
        Http(200, {"output": [{"type": "message", "content": [{"type": "output_text", "text": "ok"}]}]}),
        {"type": "function_call_output", "call_id": "h", "output": "lost"},
        [*ITEMS, *({"type": "function_call_output", "call_id": id, "output": text} for id, text in ANSWERS.items())],
    ),
}


def on_model(project, server, api="openai", **case):
    project.model(server, settings="retries = 0").replace("prompt-regress.toml", '"openai"', f'"{api}"')
    case = {"id": "a", "query": "q", "tool_results": RESULTS, "must_call": ["find", "refund"], **case}
    return project.write("golden/cases.json", [case])


def calling_once(call):
    return "ok" if call.body["messages"][-1]["role"] == "tool" else ROUND_TRIPS["openai"][0]


@pytest.mark.parametrize("api", ROUND_TRIPS)
def test_messages_go_back_whole_even_from_a_recording(project, server, api):
    calling, final, old_result, expected = ROUND_TRIPS[api]
    server.respond = in_turn(calling, refusal(500), final)
    assert on_model(project, server, api, history=HISTORY).case()["status"] == "error"
    assert project.case()["status"] == "pass"
    assert server.calls[1].body == server.calls[2].body
    sent = server.calls[2].body["input" if api == "openai-responses" else "messages"]
    assert sent[-len(expected) - 2 :] == [old_result, {"role": "user", "content": "q"}, *expected]
    project("run", "--prune").expect(0)
    assert project.case("--offline")["tool_calls"][0] == {
        "name": "find",
        "arguments": {"order": "1"},
        "result": "shipped",
    }
    assert len(server.calls) == 3


def test_results_are_input_and_checks_are_not(project, server):
    server.respond = calling_once
    on_model(project, server)("accept", "v1").expect(0)
    assert "signature" not in "".join(file.read_text() for file in project.stored_files("baselines"))
    report = on_model(project, server, must_call=["refund"]).json("run", "--offline")
    assert (report["verdict"], report["versions"]["v1"]["new"]) == ("pass", [])
    on_model(project, server, tool_results=RESULTS | {"find": "lost"})("run", "--offline").expect(3)
    assert project.json("run")["versions"]["v1"]["new"] == ["a"]
    assert len(server.calls) == 3


def test_every_step_costs(project, server):
    server.respond = calling_once
    on_model(project, server)("accept", "v1").expect(0)
    report = project.write("prompts/v1.txt", "edited").json("diff", "v1")
    assert [side["tokens_in"] for side in report["usage"]["sides"].values()] == [200, 200]


def test_a_command_calls_tools_and_a_changed_check_needs_no_call(project):
    program = f"""{AGENT}
import json, sys, types
reply = simulate(types.SimpleNamespace(**json.load(sys.stdin)))
print(reply if isinstance(reply, str) else json.dumps(reply, indent=1))
"""
    project.config(f'target = "t"\n[targets.t]\napi = "command"\ncommand = {json.dumps([sys.executable, "a.py"])}')
    agent(project.write("a.py", program), FIND, tool_results=RESULTS, must_call="find")
    assert project.case()["reply"] == "done shipped"
    assert agent(project, FIND, tool_results=RESULTS, must_call="refund").case("--offline")["status"] == "fail"


def test_recordings_of_the_first_format_keep_their_calls(project, server):
    server.respond = lambda call: chat("Let me see.", "tool_calls", tool_calls=CHAT_CALLS)
    before = on_model(project, server, tool_results=None).case()
    (file,) = project.stored_files("recordings")
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    old = [{key: row[key] for key in row.keys() - {"prose", "calls", "original"}} for row in rows]
    file.write_text("".join(json.dumps(row) + "\n" for row in [old[0] | {"format": 1}, *old[1:]]))
    assert project.case("--offline") == before
    assert before["status"] == "pass"


def test_a_model_that_only_writes_of_a_call_made_none(project, server):
    server.respond = lambda call: json.dumps({"tool_calls": [FIND, REFUND]})
    on_model(project, server)
    assert [project.case()["status"], project.case("--offline")["status"]] == ["fail", "fail"]


def test_reports_mark_the_first_difference(project):
    broken(project)("diff", "v1", "v2").expect(1, "calls of v1:", "> no further call", '> refund {"amount": 25}')
    project("diff", "v1", "v2", "--format", "markdown").expect(1, '**refund {"amount": 25}** (first difference)')
    project("diff", "v1", "v2", "--format", "html").expect(1, '"calls"')
    about = project.json("diff", "v1", "v2")["broken_calls"]["a"]
    assert (len(about["baseline"]), len(about["candidate"]), about["first_difference"]) == (1, 2, 1)


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json", "junit"])
def test_held_out_calls_stay_hidden(project, format):
    assert "refund" not in broken(project, tags="holdout")("diff", "v1", "v2", "--format", format).expect(1).text


def test_the_manuals_cases_load(project):
    for number, (_, block) in enumerate(blocks("docs/tool-calls.md", "yaml")):
        project.write(f"golden/{number}.yaml", block)
    ((_, simulator),) = blocks("docs/tool-calls.md", "python")
    project.write("prompts/v1.txt", "p").write("simulators/default.py", simulator)
    assert [case["tool_calls"][0]["name"] for case in project.cases().values()] == ["order_status"] * 2
