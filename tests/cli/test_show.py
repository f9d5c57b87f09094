"""`show`."""

from tests.support.agents import broken
from tests.support.apps import app
from tests.support.judge import graded


def test_show_has_the_request_the_reply_and_each_check(project, server):
    turns = [{"query": "one", "expected_format": "json", "expected_patterns": "ok"}, {"query": "two"}]
    case = {"id": "c", "turns": turns, "expected_schema_keys": "a", "history": [{"role": "user", "content": "Hi"}]}
    project.model(server, settings="params = { temperature = 0 }").write("golden/cases.json", [case])
    project("show", "c").expect(3, "first prompt", "no recording", "not run")
    assert not server.calls
    project("run")
    report = project.json("show", "c")
    sent = [(message["role"], message["content"]) for message in server.calls[-1].body["messages"]]
    said = [(one["kind"].replace("reply", "assistant"), one["text"]) for one in report["transcript"]]
    assert said == [("params", '{"model": "m", "temperature": 0}'), *sent, ("assistant", "ok")]
    assert [(one["turn"], one["check"], one["status"]) for one in report["checks"]] == [
        (1, "expected_format", "fail"),
        (1, "expected_patterns", "pass"),
        (2, "expected_schema_keys", "fail"),
    ]
    project("show", "d").expect(2, "no case has the id")
    project.write("golden/cases.json", [case | {"tags": "holdout"}])("show", "c").expect(2, "held out")


def test_show_says_when_the_judge_was_not_asked(project, server):
    cases = [
        {"id": "a", "query": "good", "judge": "relevance"},
        {"id": "b", "query": "q", "judge": "x", "max_length": 0},
    ]
    graded(project, server, cases)("run")
    statuses = [[check["status"] for check in project.json("show", id)["checks"]] for id in "ab"]
    assert statuses == [["pass"], ["not run", "fail"]]


def test_show_has_an_agents_steps_and_an_applications_requests(project, server, tmp_path):
    agent = broken(type(project)(tmp_path / "agent"))
    agent("show", next(iter(agent.cases())), "v2").expect(0, 'refund {"amount": 25}', "[result]")
    app(project, server)("run")
    project("show", "c0").expect(0, "Mind q0.", '{"model": "own"}', "[model]")
