"""Rules that take one line of code each, and whose loss no other test would show."""

import json
from collections import Counter

from tests.support.server import refusal


def answering(server, script):
    """`script` maps a prompt and a query to its successive answers, such as "fp"; the last one repeats."""
    asked = Counter()

    def respond(call):
        answers = script(call.system, call.query)
        with server.lock:
            turn = asked[call.system, call.query]
            asked[call.system, call.query] += 1
        return {"p": "ok", "f": "wrong", "e": refusal(500)}[answers[min(turn, len(answers) - 1)]]

    server.respond = respond


def test_min_score_blocks_an_accepted_version_only_if_it_ships(project):
    project.scores(a="pp ff").config("min_score = 0.9")("accept", "--force").expect(0)
    report = project("run", "--format", "json").expect(1).json
    verdicts = {version: about["vs_reference"] for version, about in report["versions"].items()}
    assert verdicts == {"v1": "regression", "v2": "pass"}


def test_a_run_by_tag_does_not_report_cases_that_are_gone(project):
    kept = {"id": "kept", "query": "one", "expected_patterns": "ok", "tags": ["smoke"]}
    gone = {"id": "gone", "query": "two", "expected_patterns": "ok"}
    project.puppet().write("golden/cases.json", [kept, gone])("accept").expect(0)
    project.write("golden/cases.json", [kept])
    assert [gap["kind"] for gap in project("run", "--format", "json").expect(3).json["gaps"]] == ["case_gone"]
    report = project("run", "--tag", "smoke", "--format", "json").expect(0).json
    assert (report["verdict"], report["gaps"]) == ("pass", [])


def test_a_broken_case_that_the_threshold_bears_does_not_convict_a_flaky_neighbour(project, server):
    # One of ten may break. The neighbour fails in the first pass and in one fresh sample, and then never again.
    answering(server, lambda system, query: {"q0": "f", "q1": "ffp"}.get(query, "p") if system == "new" else "p")
    project.model(server, cases=10).write("prompts/v2.txt", "new")
    project("diff", "v1", "v2", "--no-confirm").expect(1)
    report = project("diff", "v1", "v2", "--format", "json").expect(0).json
    assert [report[key] for key in ("verdict", "broken", "flaky", "blocking")] == ["pass", ["c0", "c1"], ["c1"], []]


def test_blame_checks_its_answer_in_fresh_samples(project, server):
    def script(system, query):
        if "Guilty" not in system:
            return "p"
        return "f" if "Innocent" in system else "ppf"  # by luck, taking the innocent line back seems to help

    answering(server, script)
    project.model(server, settings="concurrency = 1").write("prompts/v2.txt", "first prompt\nInnocent\nGuilty\n")
    report = project("blame", "v1", "v2", "--format", "json").expect(0).json
    assert (report["categories"]["cases"]["lines"], report["without"]["verdict"]) == (["Guilty"], "pass")


def test_accepted_results_count_no_more_samples_than_the_run_takes(project, server):
    answering(server, lambda system, query: "fp" if query == "q0" else "p")
    project.model(server, cases=2, settings="concurrency = 1")("accept", "--repeat", "5").expect(0)
    for repeat, status in (("1", "fail"), ("2", "fail"), ("5", "pass")):
        report = project("diff", "v1", "--repeat", repeat, "--offline", "--format", "json").expect(0).json
        assert report["baseline"]["cases"] == report["candidate"]["cases"]
        assert (report["baseline"]["cases"][0]["status"], report["broken"]) == (status, [])


def test_failures_between_successes_do_not_stop_the_run(project, server):
    answering(server, lambda system, query: "p" if int(query[1:]) % 2 else "e")
    project.model(server, cases=120, settings="concurrency = 1\nretries = 0")
    result = project("run", "--format", "json").expect(3).json["versions"]["v1"]
    assert (result["passed"], result["errors"]) == (60, 60)


def test_prune_keeps_what_the_judge_said_about_another_target(project, server):
    def respond(call):
        if call.body["model"] == "judge":
            return json.dumps({"1": {"reason": "fine", "pass": True}})
        return f"{call.body['model']} answers {call.query}"

    server.respond = respond
    table = '[targets.{0}]\napi = "openai"\nbase_url = "{1}"\nmodel = "{0}"\n'
    tables = "".join(table.format(name, server.url) for name in ("one", "other", "judge"))
    project.config(f'target = "one"\njudge = "judge"\n{tables}').write("prompts/v1.txt", "prompt")
    cases = [{"query": query, "judge": ["It is polite."]} for query in ("kept", "dropped")]
    for target in ("one", "other"):
        project.write("golden/cases.json", cases)("run", "--target", target).expect(0)
    project.write("golden/cases.json", cases[:1])("run", "--prune").expect(0, "Pruned 2 recorded replies")
    project.write("golden/cases.json", cases)("run", "--offline").expect(3)
    report = project("run", "--target", "other", "--offline", "--format", "json").expect(0).json
    assert report["versions"]["v1"]["passed"] == 2
