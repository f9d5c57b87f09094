"""Cases about tool calls: their checks, the loop that answers the calls, and the reports."""

import json
import sys

import pytest
from fake_server import Http, chat, refusal

# Makes the calls that the variable named like the prompt's first word lists, one at a time, then repeats the results.
AGENT = """
def simulate(request):
    plan = request.vars.get(request.system.split()[0], request.vars.get("plan", []))
    results = [message["content"] for message in request.messages if message["role"] == "tool"]
    return {"tool_calls": [plan[len(results)]]} if plan[len(results):] else "done " + " ".join(results)
"""
FIND = {"name": "find", "arguments": {"order": "1182", "filter": {"paid": True}}}
REFUND = {"name": "refund", "arguments": {"amount": 25}}
RESULTS = {"find": "shipped", "refund": {"ok": True}}


def agent(project, *plan, **case):
    project.write("prompts/v1.txt", "v1 prompt").write("simulators/default.py", AGENT)
    return project.write("golden/a.json", [{"id": "a", "query": "q", "vars": {"plan": plan}, **case}])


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
