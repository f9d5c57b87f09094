import json

import pytest


@pytest.mark.parametrize(
    ("scores", "config", "verdict", "blocking"),
    [
        ({"a": "pp pp"}, "", "pass", []),
        ({"a": "pf pp", "b": "fp fp"}, "", "false_improvement", ["a"]),
        ({"a": "pf pp", "b": "fp pp"}, "", "regression", ["a"]),
        ({"a": "pf fp pp"}, "", "pass", []),
        # Exactly ten points is within 0.10, also where floats say otherwise (0.8 - 0.7 > 0.1).
        ({"a": "pf " + "pp " * 7 + "ff ff"}, "", "pass", []),
        ({"a": "pf " * 3 + "pp " * 27}, "", "pass", []),
        ({"a": "pf " + "pp " * 8}, "", "regression", ["a"]),
        ({"a": "pf " * 3 + "pp " * 7}, "threshold = 0.3", "pass", []),
        ({"a": "pf " + "pp " * 9}, "thresholds = { a = 0.05 }", "regression", ["a"]),
        ({"a": "pf pp", "b": "pp " * 8}, 'critical = ["b"]', "pass", []),
        ({"a": "pf pf", "b": "pp " * 8}, 'critical = ["b"]', "regression", []),
        ({"a": "pf " + "pp " * 19}, "strict = true", "regression", []),
        ({"a": "pp ff ff"}, "min_score = 0.5", "regression", []),
        ({"a": "pp ff"}, "min_score = 0.5", "pass", []),
        ({"a": "pp pe ff"}, "min_score = 0.5", "unverified", []),
        # An outage is no regression, and hides no certain one.
        ({"a": "pe pe pp"}, "", "unverified", []),
        ({"a": "ef pp"}, "", "unverified", []),
        ({"a": "pf fe pp"}, "", "unverified", []),
        ({"a": "pf pe pp"}, "", "regression", ["a"]),
        ({"a": "ff ff"}, "", "unverified", []),
        ({"a": "ff", "b": "pp"}, "", "pass", []),
        ({"a": "ff", "b": "pp"}, 'critical = ["a"]', "unverified", []),
        ({"a": "ff", "b": "pp"}, 'critical = ["a"]\nknown_failures = { a = "later" }', "pass", []),
        ({"a": "pf ff", "b": "pp " * 9}, 'known_failures = { a = "later" }', "regression", ["a"]),
    ],
)
def test_verdict_and_exit_code(project, scores, config, verdict, blocking):
    done = project.scores(**scores).config(config)("diff", "v1", "v2", "--format", "json")
    assert (done.json["verdict"], done.json["blocking"]) == (verdict, blocking)
    assert done.code == {"pass": 0, "unverified": 3}.get(verdict, 1)


def test_flags_override_the_config(project):
    project.scores(a="pf " + "pp " * 9)
    project("diff", "v1", "v2").expect(0, "a1", "1 case broke, which does not block")
    project("diff", "v1", "v2", "--threshold", "5%").expect(1)
    project("diff", "v1", "v2", "--threshold", "0").expect(1)
    project("diff", "v1", "v2", "--strict").expect(1, "strict mode")
    project("diff", "v1", "v2", "--threshold", "10").expect(2, "write 0.10")


def test_a_category_that_is_not_critical_only_warns(project):
    project.scores(a="pf pp", b="pp " * 8).config('critical = "b"')
    project("diff", "v1", "v2").expect(0, "REGRESSION (warning)", "a1")


def test_known_failures(project):
    project.scores(a="ff", b="fp", c="pp", d="fe").config('known_failures = { b = "later" }')
    assert project.json("diff", "v1", "v2")["known_failures"] == ["a"]
    project("diff", "v1", "v2").expect(3, "KNOWN FAILURE", "FIXED")


def test_the_floor_ignores_filtered_runs_and_holds_without_a_reference(project):
    project.scores(a="pp ff ff").config("min_score = 0.5")
    project("diff", "v1", "v2", "--category", "a").expect(0, "(filtered)")
    project("run", "v1").expect(1, "under min_score")


def test_errors_stay_in_the_total(project):
    report = project.scores(a="pp pe").json("diff", "v1", "v2")
    assert report["candidate"]["categories"] == {"a": {"passed": 1, "errors": 1, "total": 2}}
    assert report["broken"] == []


def test_a_simulator_that_ignores_the_edit_proves_nothing(project):
    project.puppet("v1", "v2").write("golden/a.yaml", "- {query: hi, expected_intent: ok}")
    project("diff", "v1", "v2").expect(3, "does not react to this edit", "Teach the simulator")
    project.write("prompts/v2.txt", "v1 prompt")("diff", "v1", "v2").expect(0)


def test_one_version_is_not_compared(project):
    project.scores(a="pp ff")("run", "v1").expect(0, "NOT COMPARED", "v1 fails 1 case", 'got "wrong one"')
    assert project.json("run", "v1")["verdict"] == "not_compared"
    assert "accept" not in project.scores(a="ff")("run", "v1").expect(0, "No case passes").out


def test_the_baseline_is_the_first_version_in_natural_order(project):
    project.scores(a="pp").puppet("v10")
    (project.root / "prompts/v1.txt").unlink()
    versions = project.json("run")["versions"]
    assert list(versions) == ["v2", "v10"]
    assert versions["v2"]["vs_baseline"] == "not_compared"


def test_the_order_of_cases_changes_nothing(project):
    project.scores(a="pf fp pp", b="pf pf ff")
    cases = [{k: v for k, v in case.items() if k != "id"} for case in json.loads(project.read("golden/cases.json"))]
    first = project.write("golden/cases.json", cases)("diff", "v1", "v2")
    assert project.write("golden/cases.json", cases[::-1])("diff", "v1", "v2") == first
