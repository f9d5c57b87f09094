"""`diff` with several candidates, `run --watch`, `show`, and the hook for merges."""

import signal
import sys
import threading
from contextlib import contextmanager

import pytest

from tests.support.agents import broken
from tests.support.apps import SOURCE, app
from tests.support.judge import graded
from tests.support.team import CONFIG, PROMPT, edit, land, obedient, team


def three_models(project, server):
    server.respond = obedient
    table = '[targets.{0}]\napi = "openai"\nbase_url = "{1}"\nmodel = "{0}"\nprice = {{ input = {2} }}\n'
    others = "".join(table.format(name, server.url, price) for name, price in (("mid", 4), ("small", 2), ("worse", 1)))
    return project.model(server, cases=5, settings=f"price = {{ input = 8 }}\n{others}")


def test_the_cheapest_candidate_that_passes_is_named(project, server):
    sides = ("v1", "v1@mid", "v1@worse", "v1@small")
    done = three_models(project, server)("diff", *sides, "-o", "r.md", "-o", "r.html", "-o", "r.xml")
    advice = "The cheapest that passes is v1@small, at 25% of the cost of v1."
    done.expect(1, advice, "REGRESSION: v1@worse (1 of 3 candidates)")
    assert ["v1@small", "PASS", "5/5", "100.0%", "500", "50"] in [line.split()[:6] for line in done.out.splitlines()]
    assert advice in project.read("r.html") and "0.0010" in project.read("r.md") and "<failure" in project.read("r.xml")
    report = project.json("diff", *sides, "--offline")
    assert (report["verdict"], report["cheapest"], list(report["candidates"])) == (
        "regression",
        "v1@small",
        [*sides[1:]],
    )
    alone = project.json("diff", "v1", "v1@worse", "--offline")
    assert report["candidates"]["v1@worse"] | {"usage": None} == alone | {"usage": None}
    project.replace(CONFIG, "price = { input = 4 }", "")("diff", "@local", "@mid", "@small").expect(0, "cannot be told")


def test_a_target_that_is_given_twice(project, server):
    three_models(project, server)("run", "--target", "mid", "--target", "small").expect(0, "only small counts")
    assert {call.body["model"] for call in server.calls} == {"small"}
    assert "twice" not in project("run", "--target", "small").text


@contextmanager
def watching(project, *flags):
    """Gives a function that waits for the next run's output."""
    with project.start("run", "--watch", *flags, stderr=-2) as process:
        timer = threading.Timer(60, process.kill)
        timer.start()

        def next_run():
            lines = []
            while not (line := process.stdout.readline()).startswith("Watching"):
                assert line, "".join(lines)
                lines.append(line)
            return "".join(lines)

        try:
            yield next_run
        finally:
            process.send_signal(signal.SIGTERM)
            timer.cancel()


def test_watch_runs_again_on_each_save_and_outlives_an_error(project):
    project.scores(a="pp pp").write("simulators/default.py", "from helper import simulate")
    project.write("helper.py", "simulate = lambda request: 'ok' + request.system")
    with watching(project, "-o", "golden/../r.html") as next_run:
        assert "PASS" in next_run()
        project.write("golden/new.yaml", "- query: [")
        assert "error: golden/new.yaml" in next_run()
        project.write("golden/new.yaml", "- {query: q, min_length: 1}")
        assert "3 cases" in next_run()
        project.write("notes.txt", "no file of the suite").write("golden/new.yaml~", "")
        project.write("helper.py", "simulate = lambda request: 'ok' if 'v1' in request.system else 'no'")
        output = next_run()
        assert "Changed: helper.py\n" in output and "REGRESSION" in output


def test_watch_calls_only_within_its_budget(project, server):
    with watching(project.model(server, cases=2)) as next_run:
        assert "UNVERIFIED" in next_run() and not server.calls
    with watching(project, "--max-calls", "3") as next_run:
        assert "2 calls made" in next_run()
        edit(project, "More.")
        assert "is spent" in next_run() and len(server.calls) == 3


def test_watch_sees_an_applications_sources(project, server):
    with watching(app(project, server), "--max-calls", "99") as next_run:
        assert "3/3" in next_run()
        project.replace(SOURCE, "Mind q0.", "")
        assert "2/3" in next_run()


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


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_a_merge_without_a_conflict_is_judged(project, server):
    def respond(call):
        return "wrong" if "First." in call.system and "Last." in call.system else "ok"

    team(project, server, cases=3, respond=respond)
    land(edit(project, "\n\n\nMiddle."))
    project.git("checkout", "-qb", "other")
    edit(project, "Last.")("run").expect(0)
    project.commit_all().expect(0)
    project.git("checkout", "-q", "main")
    project.replace(PROMPT, "first prompt", "First.")("run").expect(0)
    project.commit_all().expect(0)
    project.call("git", "merge", "--no-edit", "other").expect(1, "prompt-regress stage")
    project("stage").expect(1)
    land(project.replace(PROMPT, "Last.", "End."))
    assert len(project.git("log", "-1", "--format=%p").split()) == 2
    project("hook", "uninstall").expect(0)
    assert not list((project.root / ".git/hooks").glob("pre-*commit"))


def test_someone_elses_hook_for_merges_stays(project):
    project.scores(a="pp").repository().write(".git/hooks/pre-merge-commit", "#!/bin/sh\n")
    project("hook", "install").expect(0, "To check merges too")
    assert project.read(".git/hooks/pre-merge-commit") == "#!/bin/sh\n"
